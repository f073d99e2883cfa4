"""`script`'s fields, filters and options; `evlist` and `buildid-list`."""

import os
import platform
import shlex
from pathlib import Path

import pytest

from support import perfdata as pd
from support.perfdata import Event, Recording
from support.tools import compile_program, require_sampling

SECOND = 10**9


@pytest.fixture
def small():
    layout = pd.BASIC | pd.ID | pd.CPU
    recording = Recording(Event("cycles", sample_type=layout), Event("cpu-clock", pd.SOFTWARE, sample_type=layout))
    recording.comm(10, "server").fork(10, 10, tid=11).comm(10, "worker 1", tid=11).comm(20, "client")
    recording.mmap(10, 0x1000, 0x1000, "/bin/server").mmap(20, 0x1000, 0x1000, "/bin/client")
    for period, (event, pid, tid, cpu) in enumerate(
        [(0, 10, 10, 0), (1, 10, 11, 1), (0, 20, 20, 2), (1, 20, 20, 0), (0, 10, 11, 1)], 1
    ):
        recording.sample(event, 0x1000 + period, pid, tid, period * SECOND, cpu, period)
    return recording.build_id("/bin/server", bytes(range(20))).build_id("/bin/idle", b"\xab" * 16).write()


@pytest.mark.parametrize(
    "arguments, periods",
    [
        ("-c server,client", "134"),
        ("-c 'worker 1'", "25"),
        ("-p server", "125"),
        ("-p 20", "34"),
        ("--pid 10", "125"),
        ("--tid 11,20", "2345"),
        ("-C 0,2-7", "134"),
        ("--dsos client", "34"),
        ("--dsos /bin/server", "125"),
        ("-S 0x1002 --addr-range 2", "23"),
        ("--time 2,4", "234"),
        ("--time 3.000000001,", "45"),
        ("--time ',1 5,'", "15"),
        ("--time 50%/1", "12"),
        ("--time 50%/2", "345"),
        ("--time 0%-10%,90%-100%", "15"),
        ("--stdio -p server -C 1", "25"),
        ("--switch-on cpu-clock", "345"),
        ("--switch-off cpu-clock --show-on-off-events", "12"),
        ("--comm=client", "34"),
    ],
)
def test_filters(brisk, small, arguments, periods):
    assert "".join(brisk("script", "-F", "period", *shlex.split(arguments)).split()) == periods


def test_names_from_a_file_with_windows_line_ends(brisk, small):
    Path("names").write_bytes(b"\xef\xbb\xbfworker 1\r\n\r\nclient\r\n")
    assert "".join(brisk("script", "-F", "period", "-c", "file://names").split()) == "2345"


@pytest.mark.parametrize("option", ["-c", "-p"])
def test_a_name_matches_on_what_the_kernel_kept_of_it(brisk, option):
    recording = Recording().comm(10, "a-long-program-").comm(20, "a-long")
    recording.sample(pid=10, time=1, period=1).sample(pid=20, time=2, period=2).write()
    assert brisk("script", "-F", "period", option, "a-long-program-name").split() == ["1"]


def test_fields_for_a_kind_that_was_not_recorded_are_noted(brisk, small):
    assert "no events of the kind 'trace'" in brisk.run("script", "-F", "trace:comm").stderr


def test_default_fields(brisk, small):
    assert brisk("script").splitlines()[1] == (
        "        worker 1    11 [001]     2.000000:          2 cpu-clock:              1002 [unknown] (/bin/server)"
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "-F +pid,-period --ns",
        "-F +misc -F -dso",
        "-F hw:comm,ip -F sw:pid,event",
        "-F sw:",
        "-F trace:comm -F sw:pid",
        "-F sw:-cpu",
        "--reltime",
        "--deltatime --ns",
        "-L",
        "--show-task-events --show-mmap-events",
        "--header -I",
        "--header-only",
        "--time 25%-75%",
    ],
)
def test_text_is_perfs(as_perf, small, arguments, monkeypatch):
    # The header shows when the file was written.
    os.utime(small, (0, 10**9))
    monkeypatch.setenv("TZ", "UTC")
    as_perf.prints("script", "--symfs", "home", *arguments.split())


@pytest.mark.parametrize("arguments", ["evlist", "evlist -v", "evlist -F", "buildid-list", "buildid-list -H"])
def test_lists_are_perfs(as_perf, small, arguments):
    as_perf.prints(*arguments.split())


def test_build_ids_within_mappings_are_listed(brisk):
    Recording().mmap(10, 0x1000, 0x1000, "/bin/app", build_id=b"\x12" * 20).sample().write()
    assert brisk("buildid-list") == "12" * 20 + " /bin/app\n"


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("-F peroid", "did you mean period?"),
        ("-F comm,+tid", "not both"),
        ("-F addr", "record with -d"),
        ("-F ip,symoff", "needs the field 'sym'"),
        ("-F tod", "record with -k"),
        ("-F ipc", "hardware trace"),
        ("--addr-range 4", "--symbols"),
        ("-F disk:comm", "no kind of event"),
        ("--time 5,4", "stops before"),
        ("--time 60%/2", "within 0% to 100%"),
        ("--time soon", "START,STOP"),
        ("-C one", "such as 0,2-5"),
        ("--reltime --deltatime", "choose one"),
        ("--switch-on cycle", "did you mean cycles?"),
        ("--itrace", "hardware traces"),
        ("--call-trace", "--call-trace is not supported"),
        ("--jobs 0", "number of threads"),
        ("--symfs nowhere", "not a folder"),
    ],
)
def test_wrong_options_are_explained(brisk, small, arguments, words):
    assert words in brisk.fails("script", *arguments.split())


def test_stack_options(brisk):
    recording = Recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN))
    recording.sample(ip=0xA, callchain=[pd.CONTEXT_KERNEL, 0xA, pd.CONTEXT_USER, 0xB, 0xC]).write()
    assert brisk("script", "-F", "ip").split() == ["a", "b", "c"]
    assert brisk("script", "-F", "ip", "--max-stack", "2").split() == ["a", "b"]
    assert brisk("script", "-F", "ip", "-G") == " " * 16 + "a\n"


def test_modules_keep_their_addresses_under_an_old_kernel_mapping(brisk):
    recording = Recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN))
    recording.kernel_mmap(0xF000, 0x1000, "/lib/modules/1/snd-pcm.ko").kernel_mmap(0x1000, 2**64 - 0x1001)
    recording.sample(callchain=[pd.CONTEXT_KERNEL, 0xF010, 0x2000, 0x20000]).write()
    assert brisk("script", "-F", "ip,dso", "--symfs", "home").split() == [
        "f010",
        "([snd_pcm])",
        "2000",
        "([kernel.kallsyms])",
        "20000",
        "([kernel.kallsyms])",
    ]


def test_the_data_source_column_grows_as_in_perf(as_perf):
    recording = Recording(Event(sample_type=pd.BASIC | pd.DATA_SRC | pd.WEIGHT))
    for time, source in enumerate([0x10268100142, 0x11868100242, 0x10268100144], 1):
        recording.sample(time=time, data_source=source, weight=time)
    recording.write()
    as_perf.prints("script", "-F", "data_src,weight")


def test_each_event_can_go_to_its_own_file(brisk):
    layout = pd.BASIC | pd.ID
    Recording(Event("../up", sample_type=layout), Event("b", sample_type=layout)).sample(0, pid=1).sample(
        1, pid=2
    ).write()
    assert brisk("script", "-F", "tid", "--per-event-dump") == ""
    assert {path.name: path.read_text().strip() for path in Path().glob("*.dump")} == {
        "perf.data..._up.dump": "1",
        "perf.data.b.dump": "2",
    }


@pytest.mark.release_only
@pytest.mark.parametrize(
    "recording_options, fields",
    [
        ("-g", "+pid"),
        ("-z", "+misc"),
        ("--threads", "-period"),
        ("-k 1", "+tod"),
        ("-I --user-regs", "+iregs,+uregs"),
        ("--sample-cpu", "+insn,+insnlen"),
    ],
)
@pytest.mark.perf_6_1
def test_what_perf_records_reads_as_in_perf(brisk, perf, recording_options, fields):
    require_sampling()
    Path("spin.c").write_text("int main(void) { for (volatile int i = 0; i < 20000000; i++); }")
    program = compile_program(Path("spin.c"), "spin")
    perf("record", "-e", "cpu-clock:u", "--no-bpf-event", "-o", "perf.data", *recording_options.split(), "--", program)
    arguments = ["script", "-F", fields, "-S", "main"]
    ours = brisk(*arguments)
    assert "main+0x" in ours and ours == perf(*arguments)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is x86-64 assembly")
def test_the_path_between_branches(brisk):
    Path("path.s").write_text(
        ".globl _start; .type _start, @function; _start: jmp 1f; 1: nop; inc %eax; jmp 1b; .size _start, 7"
    )
    program = compile_program(Path("path.s"), "path", "-nostdlib", "-static", "-Wl,-Ttext=0x401000")
    recording = Recording(Event(sample_type=pd.BASIC | pd.BRANCH_STACK)).mmap(10, 0x401000, 0x1000, program, 0x1000)
    recording.sample(ip=0x401003, branches=[(0x401005, 0x401002, True, 6), (0x401000, 0x401002)]).write()
    assert [" ".join(line.split()) for line in brisk("script", "-F", "insn,brstackinsn").splitlines()] == [
        "insn: ff c0",
        "_start:",
        "0000000000401000 insn: eb 00 # PRED",
        "0000000000401002 insn: 90",
        "0000000000401003 insn: ff c0",
        "0000000000401005 insn: eb fb # MISPRED 6 cycles [6] 0.50 IPC",
        "0000000000401002 insn: 90",
        "0000000000401003 insn: ff c0",
        "",
    ]


def test_a_groups_metrics_come_from_each_samples_own_counts(brisk):
    shared = {"sample_type": pd.BASIC | pd.ID | pd.READ, "read_format": pd.FORMAT_GROUP | pd.FORMAT_ID}
    recording = Recording(Event("cycles", **shared), Event("instructions", config=1, **shared)).group(0, 2)
    recording.sample(time=1, counts=[100, 150]).sample(time=2, counts=[300, 200]).write()
    assert " ".join(brisk("script", "-F", "period,metric").split()) == (
        "100 150 metric: 1.50 insn per cycle 200 50 metric: 0.25 insn per cycle"
    )
