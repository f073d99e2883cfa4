"""Options, sort keys and fields that perf has gained since 6.1, and the forms in which tools write them."""

import json
import re
import struct
import subprocess
from pathlib import Path

import pytest

from support import perfdata
from support.counts import FEATURE_CPU_TOPOLOGY, FEATURE_NRCPUS, STAT, STAT_CONFIG, StatRecording
from support.perfdata import BASIC, CALLCHAIN, CONTEXT_USER, ID, Event
from support.scheduler import MIGRATE, Scheduler
from support.tools import Program, compile_program, require_sampling
from support.toy_program import rows_of, toy  # noqa: F401

CGROUP_RECORD, FEATURE_VERSION, FEATURE_CACHE, FEATURE_CPU_PMU_CAPS = 19, 5, 20, 28


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    require_sampling()
    source = tmp_path_factory.mktemp("app") / "app.c"
    source.write_text("""#include <time.h>
        __attribute__((noinline)) void inner(void) { for (volatile int i = 0; i < 100000; i++); }
        int main(void) { while (clock() < CLOCKS_PER_SEC / 20) inner(); }""")
    return compile_program(source, source.with_suffix(""), "-O1", "-g", "-Wl,--build-id")


def attributes(brisk, app, *options):
    brisk("record", "-e", "cpu-clock", *options, app)
    return brisk("evlist", "-v").splitlines()[0]


def test_values_as_tools_write_them(brisk, app):
    assert re.search(r"sample_freq \}: 999,", attributes(brisk, app, "-F 999", "-z=3"))
    assert "level = 3" in brisk("report", "--header-only")
    assert "not a whole number" in brisk.fails("record", "-F 1 2", "true")


def test_a_separator_may_still_be_a_blank_or_an_equals_sign(brisk, toy):  # noqa: F811
    toy.of_stacks({"main": 1}).write()
    for separator in " =":
        text = brisk("report", f"-t{separator}", "-q", "-s", "comm,dso", "-g", "none", "--no-children")
        assert separator.join(["app", "toy"]) in re.sub(" +", " ", text).replace(" =", "=")


def test_options_that_tune_perf_change_no_attribute(brisk, app):
    tuning = "--aio=2 --mmap-flush 16K --affinity=cpu --proc-map-timeout 9 --num-thread-synthesize 2 --tail-synthesize"
    assert attributes(brisk, app, *tuning.split(), "--no-buildid-mmap") == attributes(brisk, app)


def test_data_sources_and_mappings_apart_from_addresses(brisk, app):
    text = attributes(brisk, app, "--sample-mem-info", "--data-mmap")
    assert "DATA_SRC" in text and "ADDR" not in text and "mmap_data: 1" in text
    assert "mmap_data" not in attributes(brisk, app, "-d", "--no-data-mmap")


def test_deferred_stacks_are_whole_on_any_kernel(brisk, app):
    brisk("record", "-e", "cpu-clock", "--call-graph", "fp,defer", app)
    assert " inner+" in brisk("script")
    assert "only with fp" in brisk.fails("record", "--call-graph", "dwarf,defer", "true")


@pytest.mark.parametrize("what, kinds", [("no", set()), ("task", {"COMM"}), ("mmap", {"COMM", "MMAP2"})])
def test_synth_chooses_what_is_described(brisk, app, what, kinds):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as waiting:
        waiting.stdin.write(b"up")
        waiting.stdin.flush()
        waiting.stdout.read(2)
        brisk("record", "-e", "cpu-clock", "--synth", what, "-p", waiting.pid, "true")
    text = brisk("script", "--show-task-events", "--show-mmap-events")
    assert set(re.findall(rf"PERF_RECORD_(COMM|MMAP2).*\b{waiting.pid}/{waiting.pid}", text)) == kinds


def test_converted_call_chains_have_the_same_frames(brisk, perf, app):
    brisk("record", "-e", "cpu-clock", "--call-graph", "dwarf", "-R", app)
    brisk("inject", "--convert-callchain", "-i", "perf.data", "-o", "small.data")
    fields = "script", "-F", "time,addr,ip,sym", "--no-inline"
    before = brisk(*fields)
    assert " main\n" in before and brisk(*fields, "-i", "small.data") == before
    assert perf(*fields, "-i", "small.data").count(" main\n") == before.count(" main\n")
    assert Path("small.data").stat().st_size < Path("perf.data").stat().st_size / 4
    assert "no copies of stacks" in brisk.fails("inject", "--convert-callchain", "-i", "small.data", "-o", "again")


def test_inject_puts_build_ids_into_mappings(brisk, toy):  # noqa: F811
    toy.of_stacks({"main": 1}).write()
    for known, expected in (([], toy.build_id.hex()), ([f"--known-build-ids={'ab' * 20} {toy.path}"], "ab" * 20)):
        brisk("inject", "--mmap2-buildid-all", *known, "-i", "perf.data", "-o", "out.data")
        assert f"<{expected}>" in brisk("script", "--show-mmap-events", "-i", "out.data")
        assert brisk("buildid-list", "-i", "out.data").split() == [expected, str(toy.path)]
    assert "not a build-id" in brisk.fails("inject", "-b", "--known-build-ids=x y", "-i", "perf.data", "-o", "bad")


def test_offsets_in_binaries_and_functions(brisk, toy):  # noqa: F811
    toy.of_stacks({"main;walk": 2}).write()
    assert f"({toy.path}+{toy.symbols['walk'][0] + 4:#x})" in brisk("script", "-F", "ip,dsoff", "-G")
    assert rows_of(brisk("report", "-s", "symoff", "-g", "none", "--no-children")) == [["100.00%", "[.]", "walk+0x4"]]


def test_disassembly_is_objdumps(brisk, toy):  # noqa: F811
    listing = Program.find("objdump")("-d", "--no-show-raw-insn", "--disassemble=walk", toy.path)
    instructions = re.findall(r"^ +([0-9a-f]+):\t(.*)", listing, re.MULTILINE)
    recording = toy.recording(Event())
    for address, _ in instructions:
        recording.sample(ip=toy.base + int(address, 16))
    lines = brisk("script", "-F", "ip,disasm", "-i", recording.write()).splitlines()
    assert lines and [line.split()[1:] for line in lines] == [text.split() for _, text in instructions]


def test_the_cgroup_of_each_sample(brisk, toy):  # noqa: F811
    recording = toy.recording(Event(sample_type=BASIC | perfdata.CGROUP)).sample(time=1)
    recording.side_band(CGROUP_RECORD, bytes(8) + b"/jobs\0\0\0", time=2).sample(time=3).write()
    assert brisk("script", "-F", "comm,cgroup,ip").split() == ["app", "unknown", "1000", "app", "/jobs", "1000"]


def test_names_without_digits_share_a_row(brisk, toy):  # noqa: F811
    toy.recording(Event()).comm(30, "pool-1").comm(31, "pool-22").sample(pid=30).sample(pid=31).write()
    assert rows_of(brisk("report", "-s", "comm_nodigit")) == [["100.00%", "pool-<N>"]]
    assert "is not supported" in brisk.fails("report", "-s", "typeoff")


def test_report_counts_between_two_events(brisk, toy):  # noqa: F811
    recording = toy.recording(*(Event(name, config=i, sample_type=BASIC | ID) for i, name in enumerate("abc")))
    for time, step in enumerate("main b walk walk c scan b emit".split(), 1):
        is_edge = step in "bc"
        recording.sample("abc".index(step) if is_edge else 0, toy.address("hash" if is_edge else step), time=time)
    report = "report", "-i", recording.write(), "-F", "sample,sym", "--switch-on", "b", "--switch-off", "c"
    assert sorted(rows_of(brisk(*report))) == [["1", "[.]", "emit"], ["2", "[.]", "walk"]]
    assert brisk(*report, "--show-on-off-events").count("hash") == 2


def test_report_by_socket_and_in_stored_order(brisk, toy):  # noqa: F811
    recording = toy.recording(Event(sample_type=BASIC | perfdata.CPU))
    recording.features.update({number: section for number, section in StatRecording([], range(8)).features.items()
                               if number in (FEATURE_NRCPUS, FEATURE_CPU_TOPOLOGY)})
    recording.sample(cpu=1, time=9).sample(cpu=5, time=9).comm(10, "later", time=5).write()
    assert rows_of(brisk("report", "-s", "cpu,comm", "--socket-filter", "1")) == [["100.00%", "005", "later"]]
    assert rows_of(brisk("report", "-s", "comm", "--disable-order")) == [["100.00%", "app"]]
    assert "no such CPU" in brisk.fails("report", "--socket-filter", "2")


@pytest.mark.parametrize("command", ["script", "annotate --stdio", "diff perf.data perf.data", "buildid-list",
                                     "data convert --to-json /dev/null", "inject -b -o /dev/null"])
def test_verbose_says_more_beside_the_same_text(brisk, toy, command):  # noqa: F811
    toy.of_stacks({"main;walk": 2}).write()
    result = brisk.run(*command.split(), "-v")
    assert result.stdout == brisk(*command.split()) and "perf.data has the event cycles" in result.stderr
    assert command.startswith(("buildid-list", "inject")) or f"was read from {toy.path}" in result.stderr


def test_other_commands_dump_as_report_does(brisk, toy):  # noqa: F811
    toy.of_stacks({"main": 1}).write()
    dump = brisk("report", "-D")
    assert brisk("annotate", "-D") == brisk("sched", "-D", "latency") == dump
    assert brisk("diff", "-D", "perf.data", "perf.data") == 2 * dump


def test_annotate_skips_empty_columns(brisk, toy):  # noqa: F811
    events = [Event(name, config=i, sample_type=BASIC | ID | CALLCHAIN) for i, name in enumerate(["full", "void"])]
    toy.recording(*events).sample(0, toy.address("walk"), callchain=[CONTEXT_USER]).write()
    assert "void" in brisk("annotate", "--stdio", "--group")
    assert "void" not in brisk("annotate", "--stdio", "--group", "--skip-empty")


def test_priorities_and_the_wait_before_a_migration(brisk):
    recording = Scheduler({1: "low", 2: "high"}).switch(0, 0, 1).wake(1000, 0, 2, prio=9)
    recording.event(MIGRATE, 3000, 0, comm="high", pid=2, prio=9, dest_cpu=1)
    recording.switch(4000, 1, 2).switch(9000, 1, 0, prev_prio=9).switch(9500, 0, 0, prev_prio=120).write()
    rows = brisk("sched", "timehist", "--show-prio", "-P", "--prio", "1-99").splitlines()[3:]
    assert [row.split()[2:] for row in rows] == [["high[2]", "9", "0.000", "3.000", "5.000", "2.000"]]
    for names in (["--task-name", "high"], ["--task-name", "ig", "--fuzzy-name"]):
        lines = brisk("sched", "map", *names).splitlines()
        assert [line.split()[:2] for line in lines] == [["-", "*A0"], ["-", "*."]]


@pytest.mark.parametrize("version, grouping, labels", [
    ("7.2.1", 6, ["S0-D0-C0", "S0-D0-C1"]), ("6.8.12", 5, ["S0-D0-C0", "S0-D0-C1"]), ("6.12.9", 9, ["N0"]),
    ("7.2.1", 5, ["S0-D0-L3-ID0", "S0-D0-L3-ID3"])])
def test_newer_perfs_number_their_groupings_anew(brisk, version, grouping, labels):
    recording = StatRecording([("cycles", 0, 0)], range(4))
    caches = [struct.pack("4I", 3, 64, 1, 1) + b"".join(map(recording.string, ["Unified", "1K", cpus]))
              for cpus in ("0-2", "3")]
    recording.features[FEATURE_VERSION] = recording.string(version)
    recording.features[FEATURE_CACHE] = struct.pack("II", 1, 2) + b"".join(caches)
    recording.add(STAT_CONFIG, recording.words([4, 0, grouping, 1, 0, 2, 1, 3, 5]))
    for cpu in range(4):
        recording.count(0, 10, cpu=cpu)
    text = brisk.run("stat", "report", "-x,", "-i", recording.end().write()).stderr
    assert [line.split(",")[0] for line in text.splitlines()] == labels


def test_the_list_as_json(brisk):
    events = json.loads(brisk("list", "--json", "sw"))
    assert {event["EventName"] for event in events} == set(brisk("list", "--raw-dump", "sw").split())
    brisk("list", "-j", "--unit", "software", "-o", "list.json")
    assert {event["Unit"] for event in json.loads(Path("list.json").read_text())} == {"software"}


def test_check_answers_by_its_status(brisk):
    assert brisk("check", "feature", "libelf,ZSTD").count("[ on  ]") == 2
    assert brisk("check", "feature", "-q", "dwarf") == ""
    assert "[ OFF ]" in brisk("check", "feature", "libelf,bpf", status=1)
    assert "no feature 'nonesuch'" in brisk.fails("check", "feature", "nonesuch")


def test_kallsyms_finds_symbols_of_the_kernel_and_its_modules(brisk):
    Path("list").write_text("ffffffff81000000 T _text\nffffffff81000040 T schedule\nffffffff81000100 T after\n"
                            "ffffffffc0000000 t open\t[fat]\nffffffffc0000020 t close\t[fat]\n")
    assert [line.split(" (")[0] for line in brisk("kallsyms", "--kallsyms=list", "schedule", "open", "x").splitlines()
            ] == ["schedule: [kernel] [kernel.kallsyms] 0xffffffff81000040-0xffffffff81000100",
                  "open: [fat] [fat] 0xffffffffc0000000-0xffffffffc0000020", "x: not found"]


def test_stitching_restores_the_outer_end_of_a_deep_stack(brisk, toy):  # noqa: F811
    kinds = 1 | 1 << 11 | perfdata.BRANCH_HW_INDEX  # call stacks of user space
    recording = toy.recording(Event(sample_type=BASIC | CALLCHAIN | perfdata.BRANCH_STACK, branch_type=kinds))
    recording.features[FEATURE_CPU_PMU_CAPS] = b"\1\0\0\0" + recording.string("branches") + recording.string("3")
    stacks = ["main parse scan", "main parse scan walk visit", "main parse scan walk visit emit store",
              "main hash hash hash hash hash"]
    for time, stack in enumerate(map(str.split, stacks), 1):
        calls = [(toy.address(caller, 4), toy.address(callee), 0) for caller, callee in zip(stack, stack[1:])]
        kept, ip = calls[:-4:-1], toy.address(stack[-1], 4)
        recording.branches = lambda *_: recording.words([len(kept), len(calls) % 3, *sum(kept, ())])
        recording.sample(ip=ip, time=time, callchain=[CONTEXT_USER, ip])

    def outermost(*options):
        return [stack.split()[-1] for stack in brisk("script", "-F", "ip,sym", *options).strip().split("\n\n")]

    recording.write()
    assert outermost() == ["main", "parse", "walk", "hash"]
    assert outermost("--stitch-lbr") == ["main", "main", "main", "hash"]


def test_the_stacks_of_a_reference_event_are_shown(brisk, toy):  # noqa: F811
    layout, chain = BASIC | perfdata.IDENTIFIER, [CONTEXT_USER, toy.address("walk"), toy.address("main", 4)]
    recording = toy.recording(Event("plain", sample_type=layout), Event("deep", sample_type=layout | CALLCHAIN))
    recording.sample(0, chain[1]).sample(1, chain[1], callchain=chain).write()
    assert "---main" in brisk("report", "--show-ref-call-graph").split("'deep'")[1]


def test_script_counts_records_that_come_too_late(brisk, toy):  # noqa: F811
    toy.recording(Event()).sample(time=50).round().sample(time=60).round().round().sample(time=9).write()
    assert brisk("script", "-d") == "Misordered timestamps: 1\n"


def test_top_hides_rows_with_few_samples(brisk, app):
    top = "top", "-e", "cpu-clock", "-d", "60", "-f"
    assert "inner" in brisk(*top, 2, app) and "inner" not in brisk(*top, 10**6, app)


def test_the_cycles_of_blocks(brisk, toy):  # noqa: F811
    at = toy.address
    branches = [(at("walk", 8), at("emit"), False, 10), (at("scan", 4), at("walk"), False, 30),
                (at("walk", 8), at("scan"), False, 50), (at("main", 4), at("walk"), False, 7)]
    toy.recording(Event(sample_type=BASIC | perfdata.BRANCH_STACK)).sample(branches=branches).write()
    assert rows_of(brisk("report", "--total-cycles")) == [
        "66.67% 60 50.00% 30 [toy.c:4 -> toy.c:4] toy".split(), "33.33% 30 50.00% 30 [toy.c:3 -> toy.c:3] toy".split()]
    assert len(rows_of(brisk("report", "--total-cycles", "--percent-limit", "50"))) == 1


def test_mean_weights(brisk, toy):  # noqa: F811
    recording = toy.recording(Event(sample_type=BASIC | perfdata.WEIGHT_STRUCT))
    for function, cost, latency in ("walk", 10, 1), ("walk", 15, 2), ("scan", 20, 0):
        recording.sample(ip=toy.address(function), weight=cost | latency << 32 | 3 << 48)
    assert rows_of(brisk("report", "-F", "weight1,weight2,weight3,sym", "-i", recording.write())) == [
        ["20.0", "0.0", "3.0", "[.]", "scan"], ["12.5", "1.5", "3.0", "[.]", "walk"]]


def test_perf_7_stores_readings_of_events_that_it_never_opened(brisk):
    duration = "duration_time", 2**32 - 2, 1
    recording = StatRecording([duration, duration, ("faults", 1, 2), ("cycles", 0, 0)]).count(2, 49)
    recording.add(STAT, struct.pack("QiIQQQ", 0, -1, 0, 0, 0, 0)).end(time=1234).write()
    rows = [line.split(",") for line in brisk.run("stat", "report", "-x,").stderr.splitlines()]
    assert [(row[2], row[0]) for row in rows] == [("duration_time", "1234"), ("faults", "49"),
                                                  ("cycles", "<not supported>")]


def accesses():
    """The weights are 10, 30, 5 and 3."""
    load, store, l1_hit, miss = 2, 4, 0b1010 << 26, 0b100 << 26
    recording = perfdata.Recording(Event(sample_type=BASIC | perfdata.ADDR | perfdata.DATA_SRC | perfdata.WEIGHT))
    for pid, weight, source in (5, 10, load | 1 << 33), (5, 30, store | 2 << 33), (5, 5, load | 13 << 33), (6, 3, load):
        recording.sample(pid=pid, weight=weight, data_source=source | (l1_hit if pid == 5 else miss) | (pid - 5) << 33)
    return recording


def test_kinds_of_access_as_columns(brisk):
    """The text is perf 7.2's."""
    accesses().write()
    text = brisk("mem", "report", "--stdio", "-F", "overhead,op,cache,memory,dtlb,comm")
    assert "\n".join(line.rstrip() for line in text.splitlines()).count("""
#           --- Mem Op ---  ------- Cache -------  --- Memory ---  --- D-TLB ----
# Overhead     Load  Store       L1     L2  Other      RAM  Other   L1-Hit   Miss  Command
# ........  ..............  .....................  ..............  ..............  .......
#
    93.75%    31.2%  62.5%    20.8%  62.5%  10.4%    10.4%  83.3%    93.8%   0.0%  :5
     6.25%     6.2%   0.0%     6.2%   0.0%   0.0%     0.0%   6.2%     0.0%   6.2%  :6""") == 1
    assert re.search(r'"op_store": ?30\b', brisk("report", "--mem-mode", "--json", "-F", "op,comm"))
    assert rows_of(brisk("report", "--mem-mode", "-H", "-s", "dso,comm,op"))[0][:3] == ["100.00%", "37.5%", "62.5%"]


def test_a_level_that_is_given_only_as_a_bit_is_no_other(brisk):
    accesses().sample(weight=48, data_source=0x42 << 5).write()
    assert " L3 " in brisk("mem", "report", "--stdio", "-F", "cache,comm")


def test_retire_latencies(brisk, toy):  # noqa: F811
    recording = toy.recording(Event(sample_type=BASIC | perfdata.WEIGHT_STRUCT))
    for cycles in 7, 7, 300:
        recording.sample(weight=1 | 2 << 32 | cycles << 48)
    recording.write()
    assert brisk("script", "-F", "retire_lat").split() == ["7", "7", "300"]
    assert rows_of(brisk("report", "-s", "local_retire_lat")) == [["66.67%", "7"], ["33.33%", "300"]]
    assert rows_of(brisk("report", "-s", "retire_lat")) == [["66.67%", "14"], ["33.33%", "300"]]


def test_the_path_between_branches_is_disassembled(brisk, toy):  # noqa: F811
    listing = Program.find("objdump")("-d", "--no-show-raw-insn", "--disassemble=walk", toy.path)
    path = [(toy.base + int(at, 16), text) for at, text in re.findall(r"^ +([0-9a-f]+):\t(.*)", listing, re.MULTILINE)]
    branches = [(path[-1][0], toy.address("main")), (toy.address("scan"), path[0][0])]
    recording = toy.recording(Event(sample_type=BASIC | perfdata.BRANCH_STACK, branch_type=8))
    recording.sample(ip=toy.address("main"), branches=branches).write()
    text = brisk("script", "-F", "ip,brstackdisasm")
    shown = [(int(at, 16), rest.split()) for at, rest in re.findall(r"(?m)^\t([0-9a-f]{16})\t([^#\n]*)", text)]
    assert shown[1:-1] == [(at, rest.split()) for at, rest in path] and text.count("# PRED") == 2


def test_top_asks_for_branches_and_shows_graphs(pretend, app):
    """The pretended machine's lists of branches are empty; test_report_tasks.py has what report makes of full ones."""
    top = "top", "--branch-history", "-e", "cycles:u", "-d", "60", app
    text = pretend("intel", "empty-branches")(*top)
    assert re.search(r"app\.c:2 .*inner.*\n[ |]*\n[ |]*-+.*inner app\.c:2", text)
    assert "branch" in pretend("intel").fails(*top)


def test_a_starter_script_gets_the_name_that_is_given(brisk, toy):  # noqa: F811
    toy.of_stacks({"main": 1}).write()
    brisk("script", "-g", "mine.py")
    assert "def process_event" in Path("mine.py").read_text()
    assert "unknown language" in brisk.fails("script", "-g", "mine.rb")


def test_rates_for_each_second_on_a_cpu(brisk, app):
    text = brisk.run("stat", "-x,", "-M", "page_faults_per_second", app).stderr
    faults, milliseconds = (float(re.search(rf"(?m)^([\d.]+),\w*,{name}", text)[1]) for name in ("page-", "task-"))
    assert float(re.search(r"([\d.]+),faults/sec", text)[1]) == pytest.approx(1000 * faults / milliseconds, rel=0.01)


@pytest.fixture
def optimised():
    Path("sum.c").write_text("""int g(int x) { volatile int y = x; return y; }
        int f(int a, int b) { int t = g(a); t += g(t + b); return t + b; }
        int main(int count, char **words) { return f(count, 3); }""")
    return lambda level: compile_program(Path("sum.c"), "sum", level, "-g", "-fno-inline", "-Wl,--build-id")


@pytest.mark.perf_6_1
@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_the_ranges_of_variables_are_perfs(brisk, perf, optimised, level):
    ours, theirs = (re.findall(r"\[(?:VAL|INV)\].*", program("probe", "-x", optimised(level), "-V", "f", "--range"))
                    for program in (brisk, perf))
    assert ours == theirs and len(ours) == 3


@pytest.mark.parametrize("place", ["root{}", "root/usr/lib/debug{}.debug"])
def test_probe_finds_debug_data_under_symfs(brisk, optimised, place):
    program = optimised("-O0")
    wanted, kept = brisk("probe", "-x", program, "-V", "f"), Path(place.format(program))
    kept.parent.mkdir(parents=True)
    kept.write_bytes(program.read_bytes())
    Program.find("strip")("-g", program)
    assert "debug" in brisk.fails("probe", "-x", program, "-V", "f")
    assert brisk("probe", "-x", program, "--symfs", "root", "-V", "f") == wanted


def test_probes_for_a_boot_configuration(brisk, optimised):
    Path("net.c").write_text("int poll(int x) { return x; }")
    module = compile_program(Path("net.c"), "net.ko", "-c", "-O1")
    text = brisk("probe", "-m", module, "--bootconfig", "-D", "poll%return r=$retval", "-D", "in=poll")
    assert text.splitlines() == [
        "ftrace.event.kprobes.poll__return.probes = 'net:poll+0%return r=$retval'",
        "ftrace.event.kprobes.in.probes = 'net:poll+0'"]
    assert "leave out -x" in brisk.fails("probe", "-x", optimised("-O0"), "--bootconfig", "-D", "f")
