"""JIT maps, jitdumps and `inject`, on synthetic files."""

import os
import random
import re
from pathlib import Path

import pytest

from support import perfdata
from support.jitdump import Dump, MonotonicEvent, eh_frame
from support.perfdata import BASIC, CALLCHAIN, REGS_USER, STACK_USER, Event, Recording
from support.stacks import read_stacks
from support.tools import Program, compile_program, require_sampling

CODE = 0x10000


def names(program, *arguments, **options):
    return [line.split(None, 1)[1] for line in program("script", "-F", "ip,sym", *arguments, **options).splitlines()]


def lines(program, *arguments):
    return program("script", "-F", "ip,srcline", *arguments).split()[1::2]


def of_map(text, *offsets):
    """The map lies under ./root."""
    Path("root/tmp").mkdir(parents=True)
    Path("root/tmp/perf-10.map").write_bytes(text)
    recording = Recording().mmap(10, CODE, 0x10000, "//anon")
    for offset in offsets:
        recording.sample(ip=CODE + offset)
    recording.write()
    return "--symfs", "root"


def of_dump(dump, event=None):
    recording = Recording(event or MonotonicEvent()).comm(10, "jit").mmap(10, CODE, 0x10000, "//anon", time=1)
    return recording.mmap(10, 0x1000, 0x1000, dump.write(), time=2)


def sample_at(recording, *moments):
    """Each is (time, offset)."""
    for time, offset in moments:
        recording.sample(time=time, ip=CODE + offset)
    return recording


def test_map_lines_in_every_spelling(brisk):
    text = (b"10000 10 plain\n0x0000000000010010 0x0000000000000010 void S.main(java.lang.String[])\r\n"
            b"1002G 10 bad\n\n10030 10\n-1 -1 negative\n10040 10 " + b"x" * 3_000_000 + b"\n10050\t10\t_Z4lastv")
    expected = ["plain", "void S.main(java.lang.String[])", "[unknown]", "[unknown]", "[unknown]", "_Z4lastv"]
    assert names(brisk, *of_map(text, *range(0, 0x60, 0x10))) == expected


def test_where_lines_of_a_map_overlap_none_is_picked(brisk):
    text = b"10000 20 long\n10200 40 outer\n10000 10 short\n10210 10 inner\n10300 20 again\n10310 20 again\n"
    arguments = of_map(text, 0, 0x10, 0x200, 0x210, 0x220, 0x318)
    assert names(brisk, *arguments) == ["[unknown]", "long", "outer", "[unknown]", "outer", "again"]
    assert "its lines overlap" in brisk.run("script", *arguments).stderr


def test_a_random_map_names_just_the_addresses_with_one_name(brisk):
    generator = random.Random(3)
    rows = [(generator.randrange(4000), generator.choice([1, 2, 5, 9, 40]), generator.choice("aaab c"))
            for _ in range(400)]
    text = "".join(f"{CODE + start:x} {size:x} f{name}x\n" for start, size, name in rows)
    claims = [{f"f{name}x" for start, size, name in rows if start <= offset < start + size} for offset in range(4050)]
    expected = [claim.pop() if len(claim) == 1 else "[unknown]" for claim in claims]
    assert names(brisk, *of_map(text.encode(), *range(4050))) == expected


@pytest.mark.parametrize("kept", [0, -1], ids=["empty", "cut"])
def test_a_map_serves_for_the_lost_end_of_a_dump(brisk, kept):
    dump = Dump().load(3, CODE, "stays").load(4, CODE + 0x100, "replaced").load(5, CODE + 0x300, "last")
    recording = of_dump(dump.load(8, CODE + 0x100, "lost"))
    sample_at(recording, (4, 0x100), (9, 0), (9, 0x100), (9, 0x200)).write()
    for path, contents in {
        Path("jit-10.dump").resolve(): dump.data[:kept],
        "/tmp/perf-10.map": b"10000 100 stays\n10100 100 replaced\n10300 100 last\n10100 100 lost\n10200 9 new\n",
    }.items():
        Path(f"root{path}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"root{path}").write_bytes(contents)
    assert names(brisk, "--symfs", "root") == ["replaced" if kept else "[unknown]", "stays", "[unknown]", "new"]


def test_a_map_under_symfs_may_belong_to_anybody(brisk):
    arguments = of_map(b"10000 10 theirs\n", 0)
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown("root/tmp/perf-10.map", 12345, 12345)
    assert names(brisk, *arguments) == ["theirs"]


def test_a_map_that_is_no_regular_file_is_explained(brisk):
    arguments = of_map(b"", 0)
    os.remove("root/tmp/perf-10.map")
    os.mkfifo("root/tmp/perf-10.map")
    assert "have the runtime write a map or a jitdump" in brisk.run("script", *arguments).stderr


def history(order="<"):
    """An address is used twice, and the second function moves."""
    dump = Dump(order=order).load(10, CODE, "first").load(20, CODE + 0x80, "_Z6secondv")
    dump.move(30, 1, CODE + 0x80, CODE + 0x400)
    moments = [(5, 0x90), (15, 0x90), (25, 0x90), (26, 0x410), (35, 0x410)]
    return sample_at(of_dump(dump), *moments), ["[unknown]", "first", "second", "[unknown]", "second"]


@pytest.mark.threads
@pytest.mark.parametrize("order", "<>")
def test_a_dump_takes_effect_in_time_order(brisk, order):
    recording, expected = history(order)
    sample_at(recording, (36, 0x90)).write()
    assert names(brisk, "--jobs", 3) == [*expected, "[unknown]"]
    assert re.search(r"33\.33% .* second", brisk("report", "--stdio", "--sort", "sym"))


@pytest.mark.threads
def test_random_loads_of_all_sizes_in_a_process_and_its_child(brisk):
    generator, dumps, loads, expected = random.Random(8), {10: Dump(10), 11: Dump(11)}, {10: [], 11: []}, []
    recording = Recording(MonotonicEvent()).mmap(10, 0x1000, 0x1000, Path("jit-10.dump").resolve(), time=1)
    for time in range(2, 6000, 2):
        if time == 3000:
            recording.fork(11, 10, time=time).mmap(11, 0x1000, 0x1000, Path("jit-11.dump").resolve(), time=time)
            loads[11] = list(loads[10])
        pid = generator.choice([10, 11]) if time > 3000 else 10
        start, size = CODE + generator.randrange(60000), generator.choice([1, 30, 200, 512, 513] * 20 + [4096, 9000])
        if time != 3000:
            dumps[pid].load(time, start, f"f{time}", bytes(size))
            loads[pid].append((start, start + size, f"f{time}"))
        address = generator.choice([start - 1, start + size - 1, start + size, CODE + generator.randrange(60000)])
        recording.sample(pid=pid, time=time + 1, ip=address)
        expected.append(next((name for low, end, name in reversed(loads[pid]) if low <= address < end), "[unknown]"))
    for dump in dumps.values():
        dump.write()
    recording.write()
    assert names(brisk, "--jobs", 3) == expected


def test_many_loads_each_take_effect_at_their_time(brisk):
    dump, numbers = Dump(), range(10000)
    dump.data = bytearray(dump.data)
    for number in numbers:
        dump.load(3 + number, CODE + number % 7, f"f{number}", b"\0")
    sample_at(of_dump(dump), *((3 + number, number % 7) for number in numbers[::97])).write()
    assert names(brisk) == [f"f{number}" for number in numbers[::97]]


def test_code_outlasts_mprotect_and_fork_but_not_exec_or_a_library(brisk):
    recording = of_dump(Dump().load(10, CODE, "early").load(30, CODE + 0x100, "late"))
    recording.mmap(10, CODE, 0x10000, "//anon", time=15).fork(11, 10, time=20)
    for time, pid, offset in [(40, 10, 0), (41, 11, 0), (42, 11, 0x100), (43, 10, 0x100), (60, 11, 0), (61, 10, 0)]:
        recording.sample(time=time, pid=pid, ip=CODE + offset)
    recording.comm(11, "other", time=50, is_exec=True).mmap(10, CODE, 0x100, "/gone.so", time=51).write()
    assert names(brisk) == ["early", "early", "[unknown]", "late", "[unknown]", "[unknown]"]


def test_with_another_clock_only_certain_names_are_given(brisk):
    dump = Dump().load(10**15, CODE, "alone").load(10**15, CODE + 0x200, "one").load(10**16, CODE + 0x280, "two")
    sample_at(of_dump(dump, Event()), (5, 0), (6, 0x290)).write()
    assert names(brisk) == ["alone", "[unknown]"]
    assert "perf record -k 1" in brisk.run("script").stderr


def test_counter_times_are_converted(brisk):
    recording = Recording()
    recording.add(79, recording.words([2, 8, 100]))  # 100 + counter * 8 / 4
    recording.mmap(10, 0x1000, 0x1000, Dump(flags=1).load(10, CODE, "one").load(20, CODE, "two").write())
    sample_at(recording, (139, 0), (140, 0)).write()
    assert names(brisk) == ["one", "two"]


@pytest.mark.parametrize("bias", [0, 0x40])
def test_lines_with_and_without_the_usual_bias(brisk, bias):
    entries = [(CODE + bias, 7, "a.js"), (CODE + bias + 0x50, 8, "\xff"), (CODE + bias + 0x60, 9, "b.js")]
    sample_at(of_dump(Dump().load(3, CODE, "f", lines=entries)), (5, 0x4F), (6, 0x50), (7, 0xFF)).write()
    assert lines(brisk) == ["a.js:7", "a.js:8", "b.js:9"]


@pytest.mark.parametrize("name, later_file", [
    ("JS:*get x /a b/my.js:1:13", None), ("LazyCompile:*get x /a b/my.js:1", "\xff")], ids=["node-20", "node-18"])
def test_lines_of_node_whose_file_names_are_rubbish(brisk, name, later_file):
    entries = [(CODE + 0x40 + 8 * line, line, line > 1 and later_file or "\xa0I\0\0\3\0\0\0\0x") for line in (1, 2, 3)]
    sample_at(of_dump(Dump().load(3, CODE, name, lines=entries)), (5, 17)).write()
    assert lines(brisk) == ["my.js:2"]


def with_unwinding():
    event = MonotonicEvent(BASIC | CALLCHAIN | REGS_USER | STACK_USER, user_registers=0b111 << 6, stack_size=64)
    dump = Dump().load(3, CODE, "callee", frames=eh_frame(0x100, b"\x44\x0e\x20")).load(4, CODE + 0x200, "caller")
    recording = of_dump(dump, event)
    for offset, words in (0, [CODE + 0x210]), (8, [CODE + 1, 0, 0, CODE + 0x210]):
        recording.sample(time=5, ip=CODE + offset, registers=[0, 0x7000, CODE + offset], stack=recording.words(words))
    return recording


@pytest.mark.parametrize("injected", [False, True])
def test_unwinding_records(brisk, injected):
    with_unwinding().write()
    if injected:
        brisk("inject", "--jit", "-i", "perf.data", "-o", "out.data")
        os.replace("out.data", "perf.data")
    assert [[frame.name for frame in stack] for stack in read_stacks(brisk)] == [["callee", "caller"]] * 2


def test_a_dump_that_is_cut_damaged_newer_or_gone(brisk):
    dump = Dump().load(3, CODE, "kept")
    whole = len(dump.data)
    sample_at(of_dump(dump.load(4, CODE + 0x100, "lost")), (5, 0), (6, 0x100)).write()
    Path("jit-10.dump").write_bytes(dump.data[:-1])
    assert names(brisk) == ["kept", "[unknown]"] and "lacks its end" in brisk.run("script").stderr
    Path("jit-10.dump").write_bytes(dump.data[:whole] + dump.pack("IIQ", 0, 3, 1))
    assert names(brisk) == ["kept", "[unknown]"]
    assert f"damaged record at offset {whole:#x}" in brisk.run("script").stderr
    Dump(version=9).write()
    assert "version 9 is newer" in brisk.run("script").stderr
    os.remove("jit-10.dump")
    assert "JIT code of process 10 has no names" in brisk.run("script").stderr


def test_where_the_dump_of_v8_lacks_its_end_any_code_may_have_been_replaced(brisk):
    dump = Dump().load(3, CODE + 0x200, "Builtin:Call").load(4, CODE, "old").load(6, CODE + 0x100, "last")
    sample_at(of_dump(dump.load(7, CODE, "new")), (5, 0), (8, 0)).write()
    Path("jit-10.dump").write_bytes(dump.data[:-1])
    assert names(brisk) == ["old", "[unknown]"] and "no names from there on" in brisk.run("script").stderr
    assert names(brisk, "--force") == ["old", "old"]


def test_random_damage_to_dumps_does_no_harm(brisk):
    generator, recording = random.Random(5), with_unwinding()
    for pid in range(20, 120):
        dump = Dump(pid).load(3, CODE, "JS:f a:1:1", bytes(16), [(CODE, 1, "a")], eh_frame(16, b"\x0e\x10"))
        data = bytearray(dump.move(4, 0, CODE, CODE + 8).data)
        for _ in range(3):
            data[generator.randrange(len(data))] = generator.choice([0, 1, 0x7F, 0xFF])
        dump.data = data
        recording.mmap(pid, 0x1000, 0x1000, dump.write(), time=6)
        recording.sample(pid=pid, time=7, registers=[0, 0x7000, CODE + 9], stack=bytes(64))
    recording.write()
    assert brisk("script", "-F", "tid,ip,sym,srcline").count("\n\n") == 102
    brisk.run("inject", "--jit", "-o", "out.data", status=None)


@pytest.mark.parametrize("through_pipes", [False, True])
def test_perf_reads_what_inject_writes(brisk, perf, through_pipes):
    recording, expected = history()
    recording.mmap(10, CODE, 0x10000, "//anon", time=22).write()
    if through_pipes:
        Path("out.data").write_bytes(brisk("inject", "--jit", input=recording.as_pipe(), text=False))
    else:
        brisk("inject", "--jit", "-i", "perf.data", "-o", "out.data")
    os.remove("jit-10.dump")
    theirs = [name.removesuffix("()") for name in names(perf, "-i", "out.data")]  # newer versions add those
    assert theirs == names(brisk, "-i", "out.data") == expected


def test_injected_files_hold_the_code_and_its_lines(brisk, perf):
    dump = Dump().load(3, CODE, "f", b"\x90" * 0x7F + b"\xc3", [(CODE, 700, "a.js"), (CODE + 0x50, 8, "b.js")])
    sample_at(of_dump(dump), (5, 0x4F), (6, 0x50)).write()
    brisk("inject", "--jit", "-i", "perf.data", "-o", "out.data")
    assert lines(brisk, "-i", "out.data") == lines(perf, "-i", "out.data") == ["a.js:700", "b.js:8"]
    (written,) = Path().glob("jitted-10-*.so")
    assert b"\x90" * 0x7F + b"\xc3" in written.read_bytes()
    assert Program.find("readelf").run("-aw", written).stderr == ""


@pytest.mark.release_only
def test_inject_adds_the_build_ids_of_sampled_binaries(brisk, perf):
    require_sampling()
    program = compile_program("stacks.c", "app", "-Wl,--build-id=0x" + "ab" * 20, "-Wl,--no-as-needed", "-lm")
    # One of its scenes stays in the vDSO, which any run could otherwise hit by chance.
    piped = perf("record", "-q", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "-", program, 20, text=False)
    # The program never calls libm, but now and then a sample falls in its start-up code.
    libm_sampled = b"libm.so" in perf("script", "-i", "-", "-F", "ip,dso", input=piped, text=False)
    for option, has_libm in ("-b", libm_sampled), ("--buildid-all", True):
        brisk("inject", option, "-o", "out.data", input=piped, text=False)
        listed = perf("buildid-list", "-i", "out.data")
        assert f"{'ab' * 20} {program}" in listed and ("libm.so" in listed) == has_libm
    assert list(Path("home/.debug/[vdso]").glob("*/vdso"))
    stream = brisk("inject", "-b", input=piped, text=False)
    assert b"ab" * 20 in perf("buildid-list", "-i", "-", input=stream, text=False)
    script = ("script", "-F", "comm,tid,time,period,event,ip,dso", "-i")
    assert perf(*script, "out.data") == perf(*script, "-", input=piped, text=False).decode()
    assert " spin+" in perf("script", "-i", "out.data")


def test_inject_copies_a_sample_that_read_a_group_once(brisk):
    kind = BASIC | perfdata.ID | perfdata.READ
    events = [Event(name, sample_type=kind, read_format=perfdata.FORMAT_ID | perfdata.FORMAT_GROUP) for name in "ab"]
    Recording(*events).group(0, 2).sample(counts=[5, 7]).sample(time=2, counts=[6, 9]).write()
    brisk("inject", "-i", "perf.data", "-o", "out.data")
    assert brisk("script", "-i", "out.data") == brisk("script")
    assert Path("out.data").read_bytes().count(Recording().words([5, 100, 7, 101])) == 1


def test_a_failed_inject_leaves_the_output_alone(brisk):
    Path("out.data").write_text("earlier")
    Recording().sample().add(perfdata.SAMPLE).write()
    assert "perf.data" in brisk.fails("inject", "-i", "perf.data", "-o", "out.data")
    assert "hardware traces" in brisk.fails("inject", "--itrace", "-i", "perf.data", "-o", "out.data")
    assert Path("out.data").read_text() == "earlier"
