"""c2c on synthetic recordings: perf's tables, and the verdict on sharing whose kind is known."""

import json
import random
import re
from pathlib import Path

import pytest

from support.binaries import symbols_of
from support.perfdata import (ADDR, BASIC, CALLCHAIN, CONTEXT_USER, CPU, DATA_SRC, ID, KERNEL, MMAP2, PHYS_ADDR, USER,
                              WEIGHT, Event, Recording, text)
from support.sysfs import make_sysfs
from support.tools import Program, compile_program, require_sampling
from support.toy_program import FUNCTIONS, THREADS, Toy, toy  # noqa: F401

CPU_TOPOLOGY, NUMA_TOPOLOGY, CACHE, MEM_TOPOLOGY = 13, 14, 20, 22
HEAP, BLOCK = 0x9000_0000, 1 << 27
LOAD, STORE = 2, 4
UNKNOWN, HIT, MISS, L1, FILL_BUFFER, L2, L3, RAM, FAR_RAM, _, FAR_CACHE, _, IO, UNCACHED = (32 << n for n in range(14))
SNOOP_HIT, SNOOP_MISS, MODIFIED, LOCKED, REMOTE, FORWARDED, PEER = (1 << n for n in (21, 22, 23, 25, 37, 38, 39))
NUMBERED_L3, NUMBERED_CACHE, NUMBERED_RAM = (number << 33 for number in (3, 11, 13))
HITM, WRITE = LOAD | L3 | HIT | MODIFIED, STORE | L1 | HIT
SOURCES = [LOAD | HIT | rest for rest in (
    L1, FILL_BUFFER, L2, L2 | PEER, L3, L3 | PEER, L3 | MODIFIED, L3 | MODIFIED | LOCKED, L3 | MODIFIED | 6 << 40,
    FAR_CACHE | MODIFIED, FAR_CACHE | MODIFIED, FAR_CACHE | SNOOP_HIT, FAR_CACHE | PEER, RAM | SNOOP_HIT,
    FAR_RAM | SNOOP_MISS, IO, UNCACHED)]
SOURCES += [LOAD | L3 | MISS, WRITE, WRITE, STORE | L1 | MISS, STORE | UNKNOWN, STORE | UNCACHED | HIT, 1]


def memory_recording(program=None, extra=0, nodes=("0-1,4", "2-3", "5-7"), **options):
    sample_type = BASIC | ID | CPU | ADDR | WEIGHT | DATA_SRC | PHYS_ADDR | extra
    events = [Event(name, config=i, sample_type=sample_type) for i, name in enumerate(("loads", "stores"))]
    recording = program.recording(*events) if program else Recording(*events, **options)
    pack, string = recording.pack, recording.string
    recording.features[CPU_TOPOLOGY] = (pack("I", 1) + string("0-7")) * 2 + pack("II", 0, 0) * 8
    recording.features[NUMA_TOPOLOGY] = pack("I", len(nodes)) + b"".join(
        pack("IQQ", node, 1, 1) + string(cpus) for node, cpus in enumerate(nodes))
    recording.features[MEM_TOPOLOGY] = recording.words([1, BLOCK, len(nodes)]) + b"".join(
        recording.words([node, 8, 8, 3 << 2 * node]) for node in range(len(nodes)))
    for pid in (10, 20):
        recording.mmap(pid, HEAP, 1 << 24, "//anon", offset=HEAP, protection=3)
    return recording


def access(recording, source, address, tid=10, count=1, **fields):
    for _ in range(count):
        recording.sample(int(bool(source & STORE)), **{"tid": tid, "cpu": tid % 8, "time": len(recording.records),
                                                       "addr": address, "data_source": source, **fields})
    return recording


def random_accesses(program, seed, extra, share_with_address):
    chance, recording = random.Random(seed), memory_recording(program, extra)
    names = program.functions
    for _ in range(1500):
        pid, tid, _ = chance.choice(THREADS)
        address = HEAP + 4096 * (pid - 10) + 64 * int(chance.expovariate(0.7)) + chance.choice([0, 8, 60])
        chain = [program.address(name, 4) for name in (chance.choice(names[1:3]), chance.choice(names[3:5]), names[0])]
        access(recording, chance.choice(SOURCES), address * (chance.random() < share_with_address), tid, pid=pid,
               ip=chain[0], cpu=chance.randrange(8), weight=chance.randrange(30, 900),
               period=chance.randrange(1000, 9000),
               physical=address % 4096 + chance.choice([1, 1, 1, 4]) * BLOCK, callchain=[CONTEXT_USER, *chain])
    return recording


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c2c")
    names = ["main", "a_function_with_a_very_long_name_that_is_cut", *FUNCTIONS[2:]]
    program = Toy(tmp_path_factory.mktemp("toy"), "toy", names)
    return {name: random_accesses(program, 1, *rest).write(folder / name)
            for name, *rest in (("flat", 0, 0.98), ("stacks", CALLCHAIN, 1))}


def tables(*options):
    return lambda program: re.split(r"\n=+\n +False Sharing", program("c2c", "report", "--stdio", *options))[0]


def report(brisk, recording, *options):
    recording.write()
    return json.loads(brisk("c2c", "report", "--json", *options))


def verdicts(brisk, recording, *options):
    return [line["verdict"] for line in report(brisk, recording, *options)["lines"]]


@pytest.mark.parametrize("options", ["", "--stats", "-N -d peer -c tid,pid", "-NN -d lcl -c iaddr,tid --full-symbols",
                                     "-d rmt -c dso,pid", "--no-source"])
def test_the_tables_are_perfs(as_perf, files, options):
    as_perf.answers(tables("-i", files["flat"], *options.split()))


@pytest.mark.parametrize("options", ["", "-g caller", "-g fractal,2", "-g none --show-all"])
def test_the_call_graphs_are_perfs(as_perf, files, options):
    as_perf.answers(tables("-i", files["stacks"], *options.split()))


def fight(*threads):
    """Each is (tid, offsets that it loads, offsets that it stores to)."""
    recording = memory_recording()
    for tid, loads, stores in threads:
        for source, offsets in ((HITM, loads), (WRITE, stores)):
            for offset in offsets:
                access(recording, source, HEAP + offset, tid, count=5)
    return recording


@pytest.mark.parametrize("threads, verdict", [
    pytest.param([(11, [0], [0]), (12, [8], [8])], "false sharing", id="a counter for each"),
    pytest.param([(11, [0], [0]), (12, [4], [4]), (13, [8], [8])], "false sharing", id="an array of ints"),
    pytest.param([(11, [0], [0]), (12, [0], [0])], "true sharing", id="one counter"),
    pytest.param([(11, [0], [0, 8]), (12, [0], [0, 8])], "true sharing", id="a lock beside its data"),
    pytest.param([(11, [], [0]), (12, [0], [])], "true sharing", id="producer and consumer"),
    pytest.param([(11, [], [0]), (12, [8], []), (13, [8], [])], "false sharing", id="a constant beside a counter"),
    pytest.param([(11, [0], [0, 8]), (12, [0], [0, 16])], "false and true sharing", id="both"),
    pytest.param([(11, [0], []), (12, [8], [])], "false sharing", id="no stores, apart"),
    pytest.param([(11, [0], []), (12, [0], [])], "unclear", id="no stores, together"),
    pytest.param([(11, [0, 8], [0])], "unclear", id="one thread"),
])
def test_the_verdict(brisk, threads, verdict):
    assert verdicts(brisk, fight(*threads)) == [verdict]
    assert f"Line 0 at {HEAP:#x}, with 100.0% of the contended loads: {verdict}\n" in brisk("c2c", "report")


def test_one_write_to_set_up_is_no_true_sharing(brisk):
    recording = access(fight((11, [0], [0]), (12, [8], [8])), WRITE, HEAP + 8, 10)
    assert verdicts(brisk, recording) == ["false sharing"]


def test_an_atomic_load_is_a_write(brisk):
    recording = memory_recording()
    for tid in (11, 12):
        access(recording, HITM | LOCKED, HEAP, tid)
    assert verdicts(brisk, recording) == ["true sharing"]


def test_each_cpus_idle_thread_is_its_own(brisk):
    recording = memory_recording()
    for cpu in (1, 2):
        access(recording, HITM | LOCKED, 2**64 - 4096 + 8 * cpu, 0, pid=0, cpu=cpu, mode=KERNEL)
    assert verdicts(brisk, recording) == ["false sharing"]


def test_variables_code_and_threads_are_named(brisk):
    Path("app.c").write_text("long room[9999], hits[2] __attribute__((aligned(64)));\nvoid hit(int i) { hits[i]++; }\n")
    program = compile_program(Path("app.c"), "app", "-g", "-O1", "-shared", "-fPIC", "-Wl,-Bsymbolic")
    symbols, base = symbols_of(program), 0x5000_0000
    hits = int(re.search(r"(\w+) B hits", Program.find("nm")(program))[1], 16)
    recording = memory_recording().mmap(10, base, 0x2000, program).comm(10, "one", 11).comm(10, "t\x1bwo", 12)
    recording.mmap(10, base + hits // 4096 * 4096, 4096, "//anon", protection=3)
    for tid in (11, 12):
        for source in (HITM, WRITE):
            access(recording, source, base + hits + 8 * (tid - 11), tid, ip=base + symbols["hit"][0])
    offsets = report(brisk, recording)["lines"][0]["offsets"]
    assert [(each["variable"], each["variable_offset"], each["symbol"], each["threads"]) for each in offsets] == [
        ("hits", 0, "hit", [{"pid": 10, "tid": 11, "comm": "one"}]),
        ("hits", 8, "hit", [{"pid": 10, "tid": 12, "comm": "t\x1bwo"}])]
    said = brisk("c2c", "report", "-c", "tid")
    assert re.search(r"0x8 +2 +1 +1 +hits\+0x8 +12:t\\x1bwo +hit at app.c:2\n", said) and "\x1b" not in said
    first = re.search(r"<hit>:\n *\w+:\t(\w+)", Program.find("objdump")("-d", "--no-show-raw-insn", program))[1]
    assert f"hit at app.c:2: {first}" in brisk("c2c", "report", "--instructions")
    assert "nosuch" in brisk.fails("c2c", "report", "--objdump", "./nosuch")


def test_processes_share_only_shared_mappings(brisk):
    def lines(flags, second_address):
        recording = memory_recording()
        for pid, address in ((10, 0x7000_0000), (20, second_address)):
            body = recording.pack("iiQQQIIQQII", pid, pid, address, 4096, 0, 8, 1, 77, 0, 3, flags) + text("/data")
            recording.side_band(MMAP2, body, pid, misc=USER)
            access(recording, HITM | LOCKED, address + pid, pid, pid=pid)
        return verdicts(brisk, recording)

    assert lines(1, 0x7100_0000) == ["false sharing"]
    assert lines(2, 0x7000_0000) == ["unclear", "unclear"]


@pytest.mark.parametrize("source, traits", [
    (HIT | NUMBERED_CACHE | REMOTE | MODIFIED, {"remote_hitm"}),
    (HIT | NUMBERED_CACHE | REMOTE | FORWARDED, {"remote_hit"}),
    (HIT | FAR_CACHE | NUMBERED_L3 | REMOTE | MODIFIED, {"remote_hitm"}),
    (HIT | NUMBERED_RAM | REMOTE | SNOOP_HIT, {"remote_dram", "dram_shared"}),
    (HIT | L3 | FAR_CACHE | NUMBERED_CACHE | 1 << 43 | MODIFIED, {"local_hitm"}),
    (NUMBERED_L3 | MODIFIED, {"local_hitm"}),
    (MISS | NUMBERED_L3, {"load_misses"}),
])
def test_a_load_has_one_source(brisk, source, traits):
    counts = report(brisk, access(memory_recording(), LOAD | source, HEAP), "--stats")["counts"]
    assert {name for name, count in counts.items() if count} == {"records", "loads", "unmapped", *traits}


def test_the_size_of_a_line(brisk):
    recording = fight((11, [0], [0]), (12, [64], [64]))
    assert verdicts(brisk, recording) == ["unclear", "unclear"]
    assert verdicts(brisk, recording, "--double-cl") == ["false sharing"]
    assert "- Double-Cacheline -" in brisk("c2c", "report", "--double-cl")
    recording.features[CACHE] = recording.pack("6I", 1, 1, 1, 128, 1, 1) + recording.string("0") * 3
    assert verdicts(brisk, recording) == ["false sharing"]


def test_arm_ranks_by_peers(brisk):
    recording = access(memory_recording(architecture="aarch64"), LOAD | L3 | HIT | PEER, HEAP)
    assert len(verdicts(brisk, recording)) == 1
    assert "choose that with --display" in brisk("c2c", "report", "-d", "tot")


def test_small_lines_are_left_out(brisk):
    recording = access(access(memory_recording(), HITM, HEAP, count=1000), HITM, HEAP + 64)
    assert [len(verdicts(brisk, recording, *options)) for options in ((), ["--show-all"])] == [1, 2]


@pytest.mark.threads
def test_a_log_too_long_for_memory_on_any_number_of_threads(brisk):
    recording = memory_recording()
    first = len(recording.records)
    access(access(access(recording, WRITE, HEAP + 8, 12), HITM, HEAP, 11), LOAD | L1 | HIT, HEAP + 64, 11)
    recording.records[first:] = [(b"".join(recording.records[first:]) * 1000)] * 100
    result = report(brisk, recording, "--jobs", 1)
    assert result == report(brisk, recording, "--jobs", 4) and result["counts"]["records"] == 300_000
    (line,) = result["lines"]
    assert (line["verdict"], line["contended"], line["counts"]["stores"]) == ("false sharing", 100_000, 100_000)


def test_what_an_empty_table_means(brisk):
    access(memory_recording(), LOAD | L1 | HIT, HEAP).write()
    assert "no sign of false sharing" in brisk("c2c", "report")
    access(memory_recording(), WRITE, HEAP).write()
    assert "nothing is known about sharing" in brisk("c2c", "report")


def test_bad_input(brisk):
    Recording().sample().write()
    assert "record with `brisk c2c record`" in brisk.fails("c2c", "report")
    recording = fight((11, [0], [0]))
    recording.write()
    for options, message in (("-d x", "none of tot"), ("-c pid,x", "none of pid"), ("-g", "has no call stacks")):
        assert message in brisk.fails("c2c", "report", *options.split())
    for section in ([1, BLOCK, 1, 0, 8, 2**60], [1, BLOCK, 2**60], [1, BLOCK, 1, 5000, 8, 8, 1]):
        recording.features[MEM_TOPOLOGY] = recording.words(section)
        recording.write()
        assert "perf.data: the list of NUMA nodes is damaged" in brisk.fails("c2c", "report")


def test_recording_as_jmh_and_perfs_manual_do(brisk, monkeypatch):
    """The machine's load event is made to be the page fault, which every kernel has."""
    require_sampling()
    monkeypatch.setenv("SYSFS_PATH", str(make_sysfs("intel", "intel")))
    assert "cpu/mem-loads,ldlat=50/P,cpu/mem-stores/P" in brisk("c2c", "record", "-l", 50, "-e", "list")
    pmu = {"type": 1, "formats": {"event": "config:0-7"}, "events": {"mem-loads": "event=2"}}
    monkeypatch.setenv("SYSFS_PATH", str(make_sysfs("sys", {"cpu": pmu})))
    assert brisk("c2c", "record", "-o", "jmh.data", "--", "--delay", 1, "echo", "-g") == "-g\n"
    assert "Trace Event Information" in brisk("c2c", "report", "--stats", "-i", "jmh.data")
    assert "Shared Data Cache Line Table" in brisk("c2c", "report", "--stdio", "-i", "jmh.data")
    brisk("c2c", "record", "-u", "--", "-g", "-k", "mono", "-c", 1, "true")
    attributes = brisk("evlist", "-v")
    assert all(word in attributes for word in ("ADDR", "CPU", "DATA_SRC", "CALLCHAIN", "use_clockid", "exclude_kernel"))
    assert json.loads(brisk("c2c", "report", "--json"))["counts"]["records"] > 5
    if "PHYS_ADDR" in attributes and Path("/sys/devices/system/memory/block_size_bytes").exists():
        assert "# memory nodes (nr " in brisk("report", "--header-only", "-I")
