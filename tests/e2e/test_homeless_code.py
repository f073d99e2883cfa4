"""Code that lies in no ordinary file: shared memory, a parent's area, huge pages, a zip, an interpreter's frames."""

import os
import platform
import shutil
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

from support.binaries import symbols_of
from support.jitdump import DEBUG_INFO, Dump, MonotonicEvent
from support.perfdata import BASIC, CALLCHAIN, REGS_USER, STACK_USER, Recording
from support.recorder import background
from support.stacks import count_paths, read_stacks
from support.tools import compile_program, require_sampling

PAGE, HUGE_PAGE = 4096, 2 << 20
PROGRAM, LIBRARY = 0x400000, 0x7F0000000000


@pytest.fixture(scope="session")
def homeless(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("its machine code is for x86-64")
    return compile_program("homeless_code.c", tmp_path_factory.mktemp("homeless") / "homeless_code", "-O1")


def record(brisk, *arguments):
    """The maps are removed, so their names must come from the recorder's copies."""
    require_sampling()
    result = brisk.run("record", "-e", "cpu-clock:u", "-F", "1000", "--call-graph", "unwind", *arguments, status=None)
    if result.returncode == 77:
        pytest.skip("this file system forbids code")
    assert result.returncode == 0, result.stderr
    for path in {word for word in result.stdout.split() if word.endswith(".map")}:
        os.remove(path)


def share(stacks, pattern):
    stacks = [stack for stack in stacks if stack]
    return count_paths(stacks, pattern) / len(stacks)


def names(brisk, *arguments):
    return [line.split(None, 1)[1] for line in brisk("script", "-F", "ip,sym", *arguments).splitlines()]


@pytest.mark.parametrize("way", ["memfd", "shm"])
def test_a_map_names_code_in_shared_memory(brisk, homeless, way):
    record(brisk, homeless, way)
    assert share(read_stacks(brisk), ";managed;$") > 0.7


def test_a_worker_has_its_own_names_and_those_that_it_inherited(brisk, homeless):
    record(brisk, homeless, "worker")
    by_process = {}
    for line in brisk("script", "-G", "-F", "pid,ip,sym").splitlines():
        pid, _, name = line.split(None, 2)
        by_process.setdefault(pid, set()).update({name} & {"before the fork", "of the parent", "of the worker"})
    assert sorted(map(sorted, by_process.values())) == [["before the fork", "of the worker"], ["of the parent"]]


def test_tables_that_reach_the_dump_after_their_samples(brisk, perf, homeless):
    record(brisk, homeless, "buffered")
    assert share(read_stacks(brisk), ";_start;.*;main;.*drive;compile;$") > 0.7
    assert len(perf("script", "-G", "-F", "ip").split()) == len(read_stacks(brisk))


@pytest.mark.parametrize("flags", [(), ("-d",)])
def test_moved_text_keeps_its_names_and_tables(brisk, homeless, flags):
    record(brisk, *flags, homeless, "moved")
    assert share(read_stacks(brisk), ";main;.*drive;moved_spin;$") > 0.7


def test_text_that_was_moved_before_the_recording(brisk, homeless):
    with background(homeless, "moved", "stay", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        record(brisk, "-p", process.pid, "sleep", "0.5")
    assert share(read_stacks(brisk), ";main;.*drive;moved_spin;$") > 0.7


def library(*flags):
    Path("packed.c").write_text("void packed(long n) { volatile long room[9]; for (*room = 0; *room < n; ++*room); }")
    subprocess.run([os.environ.get("CC", "cc"), "-O1", "-shared", "-fPIC", "-fno-stack-protector", *flags, "packed.c",
                    "-o", "packed.so"], check=True)
    return Path("packed.so").resolve(), symbols_of("packed.so")["packed"][0]


@pytest.mark.parametrize("start, size, has_map, expected", [
    (0, 2 * HUGE_PAGE, True, "packed"),
    (0, 3 * HUGE_PAGE + PAGE, False, "packed"),
    (0, 3 * HUGE_PAGE + PAGE, True, "compiled"),
    (0, 16 * PAGE, False, "[unknown]"),
    (-HUGE_PAGE, 8 * HUGE_PAGE, False, "[unknown]"),
])
def test_a_moved_library_is_told_from_a_jit_in_its_place(brisk, start, size, has_map, expected):
    path, address = library()
    Path("root/tmp").mkdir(parents=True)
    shutil.copy(path, "root")
    if has_map:
        Path("root/tmp/perf-10.map").write_text(f"{LIBRARY + address:x} 10 compiled\n")
    recording = Recording().mmap(10, PROGRAM, PAGE, "/program").mmap(10, LIBRARY, 3 * HUGE_PAGE + PAGE, "/packed.so")
    recording.mmap(10, LIBRARY + start, size, "//anon").sample(ip=LIBRARY + address).write()
    assert names(brisk, "--symfs", "root") == [expected]


def zip_with(path):
    """Returns where the library starts, which is on a page."""
    with zipfile.ZipFile("app.apk", "w") as archive:
        archive.writestr("manifest", "text " * 999, zipfile.ZIP_DEFLATED)
        archive.writestr("other", "stored too")
        entry = zipfile.ZipInfo("lib/packed.so")
        padding = -(archive.fp.tell() + 30 + len(entry.filename) + 4) % PAGE
        entry.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
        archive.writestr(entry, path.read_bytes())
    return Path("app.apk").read_bytes().index(b"\x7fELF")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_library_in_a_zip_is_kept_with_its_tables(brisk, homeless, build_id):
    path, address = library(f"-Wl,--build-id={build_id}")
    record(brisk, homeless, "zip", "app.apk", zip_with(path), address)
    os.remove("app.apk")
    stacks = read_stacks(brisk)
    assert share(stacks, ";main;.*drive;packed;$") > 0.7
    assert f"{Path.cwd()}/app.apk!/lib/packed.so" in {stack[0].binary for stack in stacks if stack}


def test_a_library_in_a_zip_as_perf_records_it(brisk):
    path, address = library()
    start, archive = zip_with(path), Path("app.apk").resolve()
    recording = Recording().mmap(10, LIBRARY, 4 * PAGE, archive, offset=start + address // PAGE * PAGE)
    recording.sample(ip=LIBRARY + address % PAGE).write()
    assert names(brisk) == ["packed"]
    archive.write_bytes(archive.read_bytes()[:start + 100])
    assert names(brisk) == ["[unknown]"]


INTERPRETER, METHODS = 0x10000, 0x800000


def describe(dump, time, version, *functions):
    entries = b"".join(dump.pack("Q", address) + name.encode() + b"\0" for address, name in functions)
    dump.add(DEBUG_INFO, time, dump.pack("QQ8sII", 0, 0, b"BRISKFUN", version, len(functions)) + entries)


@pytest.mark.parametrize("order", "<>")
def test_an_interpreters_frames_are_named_by_the_word_that_the_dump_points_out(brisk, order):
    dump = Dump(order=order)
    dump.add(DEBUG_INFO, 3, dump.pack("QQ8sIi", INTERPRETER, 0, b"BRISKINT", 1, -3)).load(3, INTERPRETER, "Interpreter")
    describe(dump, 3, 1, (METHODS, "inner"), (METHODS + 88, "outer"))
    describe(dump, 3, 2, (METHODS + 200, "of a later version"))
    describe(dump, 6, 1, (METHODS, "of a later class"))
    event = MonotonicEvent(BASIC | CALLCHAIN | REGS_USER | STACK_USER, user_registers=0b111 << 6, stack_size=80)
    recording = Recording(event).mmap(10, 0x1000, PAGE, dump.write(), time=2)
    for time, method in (5, METHODS), (5, METHODS + 200), (5, METHODS + 2), (7, METHODS):
        words = [method, 0, 0, 0x7040, INTERPRETER + 9, METHODS + 88, 0, 0, 0, 0]
        registers = [0x7018, 0x7000, INTERPRETER]
        recording.sample(time=time, ip=INTERPRETER, registers=registers, stack=recording.words(words))
    recording.write()
    innermost = "inner", "Interpreter", "Interpreter", "of a later class"
    assert [[frame.name for frame in stack] for stack in read_stacks(brisk)] == [[name, "outer"] for name in innermost]


@pytest.mark.parametrize("name, code, offset", [
    ("method", "89842400c0feff 55 488bec", 0),
    ("method", "4883c410 5d 493ba740030000 0f8701000000 c3", 5),
    ("method", "4883c410 5d 493ba740030000 0f8701000000 c3", 12),
    ("itable stub", "4c8b5808", 0),
])
def test_java_code_without_a_frame_keeps_its_caller(brisk, name, code, offset):
    dump = Dump().load(3, 0x10000, name, bytes.fromhex(code).ljust(32, b"\x90")).load(3, 0x20000, "caller")
    event = MonotonicEvent(BASIC | CALLCHAIN | REGS_USER | STACK_USER, user_registers=0b111 << 6, stack_size=32)
    recording = Recording(event).mmap(10, 0x1000, PAGE, dump.write(), time=2)
    ip, stack = 0x10000 + offset, recording.words([0x20010, 0, 0, 0])
    recording.sample(time=5, ip=ip, registers=[0x7010, 0x7000, ip], stack=stack).write()
    assert [frame.name for frame in read_stacks(brisk)[0]] == [name, "caller"]
