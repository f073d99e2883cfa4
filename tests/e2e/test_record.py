"""What `record` writes, as perf and brisk read it."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.recorder import (ROUNDS_FOR_A_MINUTE, background, event_named, has_samples, recording_of,
                              require_kernel_space, summary, symbols, wait_until)
from support.tools import Program

pytestmark = pytest.mark.usefixtures("warm_cache")

KINDS = [
    "", "-g", "--call-graph dwarf,4096", "--call-graph unwind", "--call-graph unwind -R -d -W --user-regs -I", "-z",
    "-e cpu-clock,page-faults -s", "-e {cpu-clock,page-faults}:S", "--per-thread -T", "--overwrite", "-D 1",
    "--switch-events --sample-cpu -k raw", "-e cpu-clock --count cs", "-B --no-totals",
]


def stacks(brisk, *arguments):
    return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in brisk("fold", *arguments).splitlines()}


@pytest.mark.parametrize("options", KINDS)
def test_perf_reads_what_brisk_reads(brisk, perf, spin, options):
    message = brisk.run("record", *options.split(), "--", spin, 40).stderr
    assert re.search(r"Captured and wrote .* MB perf.data \(\d+ samples\)", message)
    fields = ("script", "-G", "-F", "comm,tid,time,event,ip,dso", "--ns")
    theirs = perf.run(*fields)
    assert theirs.stdout.split() == brisk(*fields).split()
    assert "Warning" not in theirs.stderr
    assert symbols(brisk)["spin"] > 20


def test_perf_reports_names_and_header(brisk, perf, spin):
    brisk("record", "-g", spin, 40)
    assert "spin" in perf("report", "--stdio", "--no-children").split("[.] ")[1]
    header = perf("report", "--header-only", "-I")
    assert f"record -g {spin} 40" in header and f"nrcpus online : {os.cpu_count()}" in header
    assert "clockid: monotonic (1)" in header and "sibling threads" in header


def test_samply_reads_it(brisk, spin):
    samply = Program.find("samply")
    brisk("record", "--call-graph", "unwind", spin, 40)
    samply("import", "perf.data", "--save-only", "-o", "profile.json")
    assert "named_spin" in Path("profile.json").read_text()


@pytest.mark.parametrize("options", [[], ["-z"], ["-e", "cpu-clock,sched:sched_process_exit"]])
def test_a_pipe_carries_only_the_recording(brisk, perf, spin, options):
    if "sched:" in "".join(options) and os.geteuid():
        pytest.skip("tracepoints need root")
    result = brisk.run("record", "-o", "-", *options, spin, 40, text=False)
    assert b"running" in result.stderr
    fields = ("script", "-i", "-", "-F", "comm,event,ip,sym")
    ours = brisk(*fields, input=result.stdout, text=False)
    assert ours == perf(*fields, input=result.stdout, text=False) and ours.count(b" spin\n") > 20
    assert not Path("perf.data").exists()


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -USR1 $$", 128 + signal.SIGUSR1)])
def test_exit_status_is_the_commands(brisk, spin, script, status):
    assert brisk.run("record", "-q", "sh", "-c", script, status=status).stderr == ""


def test_the_command_inherits_nothing_of_ours(brisk, spin):
    script = "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; cat"
    assert brisk("record", "sh", "-c", script, input="text") == Program("sh")("-c", script, input="text")


@pytest.mark.threads
def test_attaching_finds_names_and_ends_with_the_process(brisk, spin):
    with background(spin, 10, 10, ROUNDS_FOR_A_MINUTE) as target:
        target.stdout.readline()
        with background(brisk.path, "record", "-p", target.pid, "-e", "cpu-clock", "--count", "cs") as recorder:
            wait_until(lambda: has_samples(brisk))
            target.kill()
            assert recorder.wait(60) == 0
    figures = summary(brisk)
    assert symbols(brisk)["spin"] > 20 and figures["scope"] == "tasks"
    [thread] = figures["threads"]
    assert (thread["tid"], thread["comm"]) == (target.pid, "named_spin")
    assert event_named(thread, "cs")["counted_total"] == event_named(figures, "cs")["counted_total"]
    assert thread["cpu_ns"] == pytest.approx(figures["cpu_ns"], abs=0.02e9)


def test_a_command_limits_the_time_of_an_attachment(brisk, spin):
    with background(spin, 10, 10, ROUNDS_FOR_A_MINUTE) as target:
        brisk("record", "-t", target.pid, "sleep", "0.2")
        assert target.poll() is None
    assert set(brisk("script", "-F", "tid").split()) == {str(target.pid)}


def test_no_inherit_leaves_children_out(brisk, spin):
    brisk("record", "--no-inherit", "sh", "-c", f"{spin} 30; :")
    assert "spin" not in symbols(brisk)
    assert [thread["comm"] for thread in summary(brisk)["threads"]] == ["sh"]


def test_unwinding_while_recording(brisk, perf, programs):
    job = programs("two_callers.c", "-O0", "-fomit-frame-pointer")
    for mode in ("unwind", "dwarf"):
        brisk("record", "-e", "cpu-clock:u", "-c", 250000, "--call-graph", mode, "-o", mode, job)
    sizes = {mode: Path(mode).stat().st_size / summary(brisk, "-i", mode)["samples"] for mode in ("unwind", "dwarf")}
    assert sizes["dwarf"] > 25 * sizes["unwind"] and summary(brisk, "-i", "unwind")["lost"] == 0
    found = stacks(brisk, "-i", "unwind")
    whole = sum(weight for stack, weight in found.items() if re.match(r"\w+;(_start|_*clone|\[l)", stack))
    assert whole >= 0.99 * sum(found.values())
    assert "STACK_USER" not in perf("evlist", "-v", "-i", "unwind")
    assert "heavy" in perf("script", "-i", "unwind")


def test_a_stack_copy_that_is_too_small_is_reported(brisk, spin):
    assert "longer than the 8 bytes" in brisk.run("record", "--call-graph", "unwind,8", spin, 40).stderr


@pytest.mark.parametrize("mode", ["unwind", "dwarf"])
def test_off_cpu_says_where_and_how_long(brisk, perf, spin, mode):
    require_kernel_space()
    brisk("record", "--off-cpu", "--call-graph", mode, spin, 10, 40, 3)
    waited = sum(weight for stack, weight in stacks(brisk, "--off-cpu").items() if ";main;rest;" in stack)
    assert 120e6 * 0.95 <= waited <= summary(brisk)["wall_ns"] - 25e6
    both = stacks(brisk)
    assert sum(weight for stack, weight in both.items() if ";rest;" in stack and stack.endswith("[off-cpu]")) == waited
    assert any(stack.endswith(";main;spin") for stack in both)
    assert "[off-cpu]" in brisk("flame", "-o", "-")
    assert perf("script", "-G", "-F", "event").count("offcpu-time") >= 3


def test_off_cpu_counts_a_wait_that_has_not_ended(brisk, spin):
    require_kernel_space()
    brisk("record", "--off-cpu", "--call-graph", "unwind", "sh", "-c", f"{spin} 0 2000 >out 2>&1 & echo $! >pid; "
          "until grep -q 'spin) S' /proc/$!/stat; do :; done; sleep 0.1")
    os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    assert sum(weight for stack, weight in stacks(brisk, "--off-cpu").items() if ";rest;" in stack) >= 0.09e9


def test_control_switches_the_events(brisk, spin):
    for name in ("commands", "answers"):
        os.mkfifo(name)
    with recording_of(brisk, spin, "-D", -1, "--control", "fifo:commands,answers") as recorder, \
            open("commands", "wb", buffering=0) as commands, open("answers", "rb", buffering=0) as answers:
        def send(line):
            commands.write(line)
            assert answers.read(5) == b"ack\n\0"

        send(b"ping\n")
        assert not has_samples(brisk, least=1)
        send(b"enable\r\n")
        wait_until(lambda: has_samples(brisk))
        for line in (b"disable", b"enable nothing\n", b"dance\n", b"stop\n"):
            send(line)
        assert recorder.wait(60) == 0
        messages = recorder.stderr.read()
    assert "no event 'nothing'" in messages and "'dance' is not a control command" in messages
    figures = summary(brisk)
    assert symbols(brisk)["spin"] > 20
    assert figures["threads"][0]["cpu_ns"] == pytest.approx(figures["cpu_ns"], abs=0.02e9)


def test_each_switched_file_stands_alone(brisk, perf, spin):
    with recording_of(brisk, spin, "--switch-output", "--switch-max-files", 2) as recorder:
        for _ in range(2):
            wait_until(lambda: has_samples(brisk))
            recorder.send_signal(signal.SIGUSR2)
            assert "Dump perf.data.2" in next(line for line in recorder.stderr if "Dump" in line)
        wait_until(lambda: has_samples(brisk))
        recorder.terminate()
        recorder.wait(60)
    files = sorted(Path().glob("perf.data*"))
    assert len(files) == 2 and all(re.fullmatch(r"perf\.data\.\d{16}", file.name) for file in files)
    for file in files:
        assert symbols(perf, "-i", file)["spin"] > 20
        assert summary(brisk, "-i", file)["threads"][0]["comm"] == "named_spin"


@pytest.mark.parametrize("when", ["30ms", "12K"])
def test_switching_by_time_and_size(brisk, spin, when):
    brisk("record", f"--switch-output={when}", "-g", spin, 150)
    assert len(list(Path().glob("perf.data.*"))) > 1


def test_max_size_ends_the_recording(brisk, spin):
    assert "size limit" in brisk.run("record", "--max-size", "20K", spin, 60000).stderr
    assert 20e3 < Path("perf.data").stat().st_size < 1e6 and symbols(brisk)["spin"]


def test_overwrite_keeps_the_last_samples_and_all_names(brisk, spin):
    brisk("record", "--overwrite", "-m", 1, "-e", "cpu-clock:u", spin, 200)
    times = [float(time.rstrip(":")) for time in brisk("script", "-F", "time").split()]
    assert times == sorted(times) and len(times) <= os.cpu_count() * os.sysconf("SC_PAGESIZE") // 40
    assert symbols(brisk)["spin"] > len(times) // 2


def test_a_closed_pipe_ends_the_command(brisk, spin):
    with subprocess.Popen([brisk.path, "record", "-q", "-o", "-", spin, "60000"], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as recorder:
        recorder.stdout.read(16)
        recorder.stdout.close()
        assert recorder.wait(30) == 0


def test_perfconfig_chooses_what_g_means(brisk, spin):
    (Path.home() / ".perfconfig").write_text("[call-graph]\nrecord-mode = dwarf\ndump-size = 1024\n")
    brisk("record", "-g", "true")
    assert "sample_stack_user: 1024" in brisk("evlist", "-v")


@pytest.mark.parametrize("options, message", [
    ("-F 0", "above 0"), ("-F 10 -c 10", "not both"), ("-c 1e3", "whole number"), ("-c -5", "whole number"),
    ("--count nonesuch", "nonesuch"), ("--call-graph dwarf,70000", "8 to 65528"), ("--call-graph fq", "fp, dwarf"),
    ("--call-graph lbr,8", "takes no size"), ("-j sideways", "any_call"), ("-b -j any", "once"),
    ("-m 0", "pages"), ("-m 4,4", "hardware traces"), ("-m 1 --call-graph dwarf", "one copy of the stack"),
    ("-k sundial", "monotonic"), ("-z99", "1 to 22"), ("--max-size 5", "units"), ("--switch-output=soon", "30s"),
    ("--switch-output -o -", "need a file"), ("--switch-output -o /dev/null", "regular file"),
    ("--switch-max-files 2", "--switch-output"), ("-D -1", "--control"), ("--control fd:99", "descriptor 99"),
    ("--control fifo:home", "not a FIFO"), ("--control here", "fifo:"), ("-p x", "not a process id"),
    ("-p 4194304", "no process"), ("-u nobody-at-all", "no user"), ("-C 60000", "not online"),
    ("-G a", "add -a"), ("-G a,b", "2 cgroups for 1 events"), ("--all-user --all-kernel", "not both"),
    ("--overwrite --call-graph unwind", "--overwrite"), ("-e duration_time", "brisk summary"),
    ("-e cpu-clock -b", "branches"), ("--intr-regs=zz", "not a register"), ("--exclude-perf", "tracepoints"),
    ("--strict-freq -F 900000000", "perf_event_max_sample_rate"), ("--threads=0-1/0", "masks are not supported"),
    ("--threads=0", "1 to 1024"),
    ("-o missing/perf.data", "cannot write missing/perf.data"), ("-o home", "Is a directory"),
])
def test_bad_options_start_nothing(brisk, spin, options, message):
    assert message in brisk.fails("record", *options.split(), "--", "touch", "started")
    assert [path.name for path in Path().iterdir()] == ["home"]
