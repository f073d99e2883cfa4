"""Every form of perf.data gives the same samples, in perf's order."""

import random
import subprocess
from pathlib import Path

import pytest

from support import perfdata as pd
from support.perfdata import Event, Recording
from support.tools import Program

EVERYTHING = (
    pd.BASIC
    | pd.IDENTIFIER
    | pd.ADDR
    | pd.STREAM_ID
    | pd.CPU
    | pd.CALLCHAIN
    | pd.RAW
    | pd.BRANCH_STACK
    | pd.REGS_USER
    | pd.WEIGHT_STRUCT
    | pd.DATA_SRC
    | pd.TRANSACTION
    | pd.REGS_INTR
    | pd.PHYS_ADDR
    | pd.CGROUP
    | pd.DATA_PAGE_SIZE
    | pd.CODE_PAGE_SIZE
)
FIELDS = "comm,pid,tid,cpu,time,period,event,addr,weight,ins_lat,ip,dso,iregs,uregs,brstack,phys_addr,data_page_size"
EXPECTED = (
    "app    10/11    [003]     1.500000:        250 cycles:             50a0              90               7\n"
    "\tffffffff81000010 ([kernel.kallsyms])\n"
    "\t            2100 (/bin/app)\n"
    " ABI:2    AX:0x1    BX:0x2  ABI:2    AX:0x1    BX:0x2 "
    " 0x1100(/bin/app)/0x9000([unknown])/M/-/-/5/            77000 4K\n"
)


def rich_recording(order="<", size=128, branch_type=0):
    event = Event(sample_type=EVERYTHING, user_registers=3, interrupt_registers=3, size=size, branch_type=branch_type)
    recording = Recording(event, order=order).kernel_mmap(0xFFFFFFFF81000000, 0x1000)
    recording.comm(10, "app").fork(10, 10, tid=11).mmap(10, 0x1000, 0x1000, "/bin/app", offset=0x2000)
    return recording.sample(
        tid=11,
        cpu=3,
        time=1_500_000_000,
        period=250,
        addr=0x50A0,
        raw=b"abcde",
        registers=[1, 2],
        callchain=[pd.CONTEXT_KERNEL, 0xFFFFFFFF81000010, pd.CONTEXT_USER, 0x1100],
        branches=[(0x1100, 0x9000, True, 5)],
        weight=90 | 7 << 32,
        physical=0x77000,
        page_size=4096,
    )


def script(brisk, *arguments, **options):
    return brisk("script", "--symfs", "home", *arguments, **options)


def times(brisk, *arguments, **options):
    return [
        int(line.strip(" :").split(".")[1])
        for line in script(brisk, "-F", "time", "--ns", *arguments, **options).splitlines()
    ]


def compressed(recording, kind, piece_size):
    """One zstd stream, cut into pieces wherever they fall."""
    stream = Program.find("zstd")("-c", input=b"".join(recording.records), text=False)
    pieces = [stream[at : at + piece_size] for at in range(0, len(stream), piece_size)]
    if kind == pd.COMPRESSED2:
        pieces = [recording.words([len(piece)]) + pd.padded(piece) for piece in pieces]
    return b"".join(recording.encode(kind, piece) for piece in pieces)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe", "file on a pipe", "old magic", "zstd", "zstd2", "zstd2 pipe"])
def test_each_form_and_byte_order(brisk, form, order):
    recording = rich_recording(order)
    data = compressed(recording, pd.COMPRESSED2 if "2" in form else pd.COMPRESSED, 37) if "zstd" in form else None
    is_pipe_mode = form in ("pipe", "zstd2 pipe")
    content = recording.as_pipe(data) if is_pipe_mode else recording.as_file(data, b"PERFFILE" * (form == "old magic"))
    Path("perf.data").write_bytes(content)
    options = {"input": content} if "pipe" in form else {}
    assert script(brisk, "-F", FIELDS, text=False, **options).decode() == EXPECTED


def test_perf_agrees_on_the_synthetic_recording(as_perf):
    rich_recording().write()
    assert as_perf.said(lambda perf: script(perf, "-F", FIELDS)) == EXPECTED


@pytest.mark.parametrize("size", [104, 136, 144, 512])
@pytest.mark.parametrize("order", "<>")
def test_attributes_of_other_sizes_and_what_is_not_known_are_skipped(brisk, size, order):
    recording = rich_recording(order, size, pd.BRANCH_HW_INDEX | pd.BRANCH_COUNTERS)
    recording.records[1:1] = [recording.encode(kind, bytes(24)) for kind in (40, 86, 200, 32770)]
    recording.features[33] = recording.features[200] = b"from the future"
    recording.write()
    result = brisk.run("script", "--symfs", "home", "-F", FIELDS)
    assert result.stdout == EXPECTED and "perf.data" not in result.stderr


def test_the_oldest_recordings(brisk):
    event = Event(None, pd.SOFTWARE, sample_type=pd.IP | pd.TID, size=64, flags=[pd.EXCLUDE_GUEST])
    recording = Recording(event).comm(10, "old").sample(ip=0x8048000)
    recording.features, recording.times = {}, []
    Path("perf.data").write_bytes(recording.as_file(magic=b"PERFFILE"))
    assert script(brisk) == "             old    10       1000 cpu-clock:           8048000 [unknown] ([unknown])\n"


@pytest.mark.parametrize("order", "<>")
def test_names_come_from_attributes_where_none_is_stored(brisk, order):
    flags = [pd.SAMPLE_ID_ALL, pd.EXCLUDE_KERNEL, 6, pd.PRECISE_LOW + (order == ">")]
    events = [Event(None, *kind, flags=flags) for kind in [(0, 1), (1, 2), (3, 0x10002), (4, 0x1C2)]]
    Recording(*events, order=order).write()
    assert brisk("evlist").splitlines() == ["instructions:up", "page-faults:up", "LLC-load-misses:up", "raw 0x1c2:up"]


def test_events_with_different_layouts(brisk):
    recording = Recording(
        Event("short", sample_type=pd.IDENTIFIER | pd.IP | pd.TID | pd.TIME, period=77),
        Event("long", pd.SOFTWARE, sample_type=pd.IDENTIFIER | pd.BASIC | pd.CPU | pd.ADDR),
    )
    recording.sample(1, time=1, period=5, ip=0xB).sample(0, time=2, ip=0xA).write()
    assert script(brisk, "-F", "event,period,ip").split() == ["5", "long:", "b", "77", "short:", "a"]


@pytest.mark.parametrize("order", "<>")
def test_a_group_gives_the_increase_of_each_member_that_counted(brisk, order):
    shared = {"sample_type": pd.BASIC | pd.ID | pd.READ, "read_format": pd.FORMAT_GROUP | pd.FORMAT_ID}
    recording = Recording(Event("a", **shared), Event("b", **shared), order=order).group(0, 2)
    recording.sample(time=1, counts=[10, 3]).sample(time=2, counts=[25, 3]).sample(time=3, counts=[26, 9]).write()
    assert script(brisk, "-F", "event,period").split() == "10 a: 3 b: 15 a: 1 a: 6 b:".split()
    assert brisk("evlist", "-g") == "{a,b}\n"


def test_a_threads_folder_is_merged_by_time(brisk):
    Path("perf.data").mkdir()
    Recording().comm(10, "app").write("perf.data/data")
    for number, own in enumerate([[1, 4, 6], [], [2, 3, 5]]):
        part = Recording()
        for time in own:
            part.sample(time=time).round()
        Path(f"perf.data/data.{number}").write_bytes(b"".join(part.records))
    assert times(brisk) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("pipe", [False, True])
def test_hardware_traces_are_skipped_with_one_line(brisk, pipe):
    recording = Recording()
    for time in (1, 2):
        recording.add(pd.AUXTRACE, recording.words([100_000, 0, 0, 0, 0])).records.append(b"\xff" * 100_000)
        recording.sample(time=time)
    result = brisk.run(
        "script", "-F", "tid", "-i-", input=recording.as_pipe() if pipe else recording.as_file(), text=False
    )
    assert result.stdout.split() == [b"10", b"10"] and result.stderr.count(b"hardware trace") == 1


def test_a_deferred_user_chain_joins_its_samples(brisk):
    recording = Recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN, flags=[pd.SAMPLE_ID_ALL, pd.DEFER_CALLCHAIN]))
    for time, cookie in [(1, 55), (2, 55), (4, 56)]:
        recording.sample(time=time, callchain=[pd.CONTEXT_KERNEL, 0xF0 + time, pd.CONTEXT_DEFERRED, cookie])
    recording.side_band(pd.CALLCHAIN_DEFERRED, recording.words([55, 2, 0xA, 0xB]), pid=10, time=3).write()
    assert [stack.split() for stack in script(brisk, "-F", "ip").strip().split("\n\n")] == [
        ["f1", "a", "b"],
        ["f2", "a", "b"],
        ["f4"],
    ]


def test_rounds_release_up_to_the_previous_rounds_newest_time(brisk):
    recording = Recording()
    for own in [[5, 9, 6], [7, 12, 11], [3, 10], [0, 8]]:
        for time in own:
            recording.sample(time=time)
        recording.round()
    recording.write()
    assert times(brisk) == [5, 6, 7, 9, 3, 10, 11, 12, 0, 8]


def test_processes_that_map_one_file_keep_their_own_addresses(brisk):
    """They share the file's frames wherever only offsets are shown."""
    recording, bases = Recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN)), [0x10000, 0x50000]
    for pid, base in enumerate(bases, 1):
        recording.mmap(pid, base, 0x1000, "/lib/gone.so", 0x2000, pid)
        recording.sample(pid=pid, time=9, ip=base + 16, callchain=[pd.CONTEXT_USER, base + 16, base + 32])
    recording.write()
    assert brisk("script", "-F", "ip").split() == ["2010", "2020"] * 2
    assert brisk("script", "-F", "ip", "-G").split() == ["10010", "50010"]
    assert all(f"{base + 32:#x}" in brisk("report", "--no-children", "-g", "caller") for base in bases)


def test_ties_keep_their_order_of_arrival(brisk):
    Recording().sample(pid=1, time=5).sample(pid=2, time=9).sample(pid=3, time=5).sample(pid=4, time=5).write()
    assert script(brisk, "-F", "tid").split() == ["1", "3", "4", "2"]


def busy_recording(seed, count):
    """Processes that fork, rename themselves, remap and exit, with late and tied times."""
    generator, recording, pids = random.Random(seed), Recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN)), [1]
    for step in range(1, count):
        time, pid, choice = step * 2 + generator.randrange(60), generator.choice(pids), generator.random()
        if choice < 0.01:
            pids.append(generator.choice([new for new in range(2, 40) if new != pid]))
            recording.fork(pids[-1], pid, time=time)
        elif choice < 0.02:
            recording.comm(pid, f"name{step}", time=time, is_exec=True)
        elif choice < 0.1:
            start, length = generator.randrange(1, 30) << 12, generator.randrange(1, 9) << 12
            recording.mmap(pid, start, length, f"/lib/{step}.so", generator.randrange(4) << 12, time)
        elif choice < 0.13:
            recording.round()
        else:
            chain = [generator.randrange(1, 320) << 9 for _ in range(generator.randrange(1, 5))]
            recording.sample(pid=pid, time=time, ip=chain[0], callchain=[pd.CONTEXT_USER, *chain])
    return recording


@pytest.mark.parametrize("seed", range(5))
def test_order_threads_and_mappings_are_perfs(as_perf, seed):
    busy_recording(seed, 1500).write()
    arguments = ["--ns", "--show-task-events", "--show-mmap-events"] + ["--show-round-events"] * (seed == 4)
    as_perf.answers(lambda program: script(program, *arguments))


@pytest.mark.threads
@pytest.mark.parametrize("arguments", [["script"], ["script", "--deltatime"], ["fold"]], ids=" ".join)
def test_output_is_the_same_at_any_number_of_threads(brisk, arguments):
    recording = busy_recording(9, 12000)
    recording.write()
    outputs = {brisk(*arguments, "-i", "perf.data", "--jobs", jobs, text=False) for jobs in (1, 2, 16)}
    outputs.add(brisk(*arguments, "-i", "-", "--jobs", 3, input=recording.as_pipe(), text=False))
    assert len(outputs) == 1 and len(outputs.pop()) > 10000


@pytest.mark.threads
@pytest.mark.parametrize("cpus", [2, 5])
def test_long_rounds_that_are_scanned_ahead_come_in_order(brisk, cpus):
    """Each round fills several blocks, and short ones follow it. One record of each is too late for its turn."""
    generator, recording = random.Random(cpus), Recording(Event(sample_type=pd.BASIC | pd.RAW))
    clocks, waiting, expected, limit = [100] * cpus, [], [], 0
    for size in [3000, 2, 2] * 4:
        arrived = [1] * (limit > 0)
        for cpu in range(cpus):
            for _ in range(size // cpus + 1):
                clocks[cpu] += generator.randrange(8)
                arrived.append(clocks[cpu])
        for time in arrived:
            waiting.append((time, len(expected) + len(waiting) + 1))
            recording.sample(pid=waiting[-1][1], time=time, raw=bytes(300))
        recording.round()
        waiting.sort()
        expected += [pid for time, pid in waiting if time <= limit]
        waiting, limit = [entry for entry in waiting if entry[0] > limit], waiting[-1][0]
    recording.write()
    for jobs in 1, 4:
        got = brisk("script", "-F", "pid", "--jobs", jobs).split()
        assert list(map(int, got)) == expected + [pid for _, pid in waiting]


@pytest.mark.threads
@pytest.mark.parametrize("arguments", [["flame", "-o", "-"], ["report", "-g", "caller,0.001"]], ids=" ".join)
def test_a_large_tree_is_the_same_at_any_number_of_threads(brisk, arguments):
    generator = random.Random(1)
    stacks = [[generator.randrange(3 if depth < 4 else 9000) for depth in range(12)] for _ in range(7000)]
    Path("stacks").write_text("".join(";".join(f"f{name}" for name in stack) + " 1\n" for stack in stacks))
    assert len({brisk(*arguments, "-i", "stacks", "--jobs", jobs) for jobs in (1, 2, 7)}) == 1


@pytest.mark.release_only
@pytest.mark.parametrize("pipe", [False, True])
def test_memory_is_bounded_without_rounds(brisk, pipe):
    """Three CPUs' samples, 200 MB in all, one CPU after the other."""
    recording, count = Recording(Event(sample_type=pd.BASIC | pd.RAW)), 2000
    for cpu in range(3):
        for index in range(count):
            recording.sample(time=1 + 3 * index + cpu, raw=bytes(33000))
    Path("perf.data").write_bytes(recording.as_pipe() if pipe else recording.as_file())
    measured = [Program.find("time").path, "-o", "peak", "-f", "%M", brisk.path, "script", "-F", "time", "--ns", "-i-"]
    with subprocess.Popen(["cat", "perf.data"], stdout=subprocess.PIPE) as cat, open("perf.data") as file:
        lines = subprocess.check_output(measured, stdin=cat.stdout if pipe else file).splitlines()
    Path("perf.data").unlink()
    assert len(lines) == 3 * count and lines == sorted(lines)
    assert int(Path("peak").read_text()) < 100 * 1024


def test_a_live_stream_is_printed_as_its_rounds_arrive(brisk):
    recording = Recording().sample(pid=7, time=1).round().sample(pid=8, time=2).round()
    with subprocess.Popen([brisk.path, "script", "-F", "tid"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(recording.as_pipe())
        child.stdin.flush()
        assert child.stdout.readline().strip() == b"7"
        child.stdin.close()
        assert child.stdout.read().strip() == b"8"
