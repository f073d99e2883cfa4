"""Stacks from copied stack memory, branch records and link registers."""

import platform
import random
import re
import shutil
import struct
from pathlib import Path

import pytest

from support import perfdata
from support.guest import Guest
from support.perfdata import BASIC, CALLCHAIN, CONTEXT_KERNEL, CONTEXT_USER, REGS_USER, STACK_USER, Event, Recording
from support.stacks import check_scenes, count_paths, read_stacks
from support.tools import Program, compile_program, require_sampling

FLAGS = ("-O2", "-fno-builtin")
NO_TABLES = "-fno-asynchronous-unwind-tables"
X86_REGISTERS = 1 << 6 | 1 << 7 | 1 << 8  # bp, sp, ip
ARM64_REGISTERS = 0xF << 29  # fp, lr, sp, pc


def record(brisk, *command, graph="dwarf", output="perf.data"):
    require_sampling()
    brisk("record", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", graph, "-o", output, *command)


def unwound(brisk, program):
    record(brisk, program, 15)
    return read_stacks(brisk, "--no-inline")


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return compile_program("stacks.c", tmp_path_factory.mktemp("stacks") / "stacks", *FLAGS, "-g")


@pytest.fixture(scope="session")
def with_frame_pointers(tmp_path_factory):
    output = tmp_path_factory.mktemp("stacks") / "framed"
    return compile_program("stacks.c", output, *FLAGS, "-g", "-fno-omit-frame-pointer")


@pytest.mark.parametrize("needs, flags", [
    ("gcc", ["-no-pie", "-fno-pie"]),
    ("gcc", ["-static"]),
    ("gcc", ["-Wl,--no-eh-frame-hdr"]),
    ("gcc", [NO_TABLES, "-fno-unwind-tables", "-g", "-gz"]),  # .debug_frame
    ("ld.lld", ["-fuse-ld=lld"]),
    ("mold", ["-fuse-ld=mold"]),
], ids=["fixed-address", "static", "no-header-table", "debug-frame", "lld", "mold"])
@pytest.mark.release_only
def test_every_layout_unwinds(brisk, needs, flags):
    Program.find(needs)
    check_scenes(unwound(brisk, compile_program("stacks.c", "app", *FLAGS, *flags)))


@pytest.mark.threads
def test_a_large_table_is_read_in_parts(brisk):
    padding = ".cfi_startproc\n.zero 4\n" + ".cfi_escape 0\n" * 40 + ".cfi_endproc\n"
    Path("large.s").write_text(f'.text\n.rept 20000\n{padding}.endr\n.section .note.GNU-stack, ""\n')
    record(brisk, compile_program("stacks.c", "app", "large.s", *FLAGS), 15)
    check_scenes(read_stacks(brisk, "--no-inline", "--jobs", 4))


@pytest.mark.release_only
def test_debug_frame_in_a_separate_file(brisk):
    program = compile_program("stacks.c", "app", *FLAGS, NO_TABLES, "-fno-unwind-tables", "-g")
    objcopy = Program.find("objcopy")
    objcopy("--only-keep-debug", program, "app.debug")
    objcopy("-g", "--add-gnu-debuglink=app.debug", program)
    check_scenes(unwound(brisk, program))


@pytest.mark.release_only
def test_tables_of_a_file_without_section_headers(brisk, scenes):
    image = bytearray(scenes.read_bytes())
    image[0x28:0x30], image[0x3C:0x40] = bytes(8), bytes(4)
    Path("app").write_bytes(image)
    Path("app").chmod(0o755)
    stacks = [stack for stack in unwound(brisk, "./app") if stack[0].binary.endswith("/app")]
    assert len(stacks) > 50
    assert sum(len(stack) >= 4 for stack in stacks) >= 0.9 * len(stacks)


@pytest.mark.release_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="runs a 32-bit x86 program")
def test_i386(brisk):
    program = compile_program("stacks.c", "app", *FLAGS, "-static", compiler="i686-linux-gnu-gcc")
    try:
        Program(program)(0)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    # The recorder reads the 32-bit vDSO from the process, which must live until then.
    record(brisk, program, 50)
    check_scenes(read_stacks(brisk, "--no-inline"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="assembles 32-bit x86 code")
def test_every_instruction_of_an_i386_function_like_the_vdsos(brisk):
    """It has no table, works before its frame record is made and after it is left, and its caller keeps none."""
    entered, pushed, framed = (0x7010, 0), (0x700C, 0), (0x700C, 0x700C)  # esp and ebp
    steps = [("call thunk", entered), ("add $0x12345, %edi", entered), ("xor %eax, %eax", entered),
             ("push %ebp", entered), ("mov %esp, %ebp", pushed), ("xor %eax, %eax", framed), ("leave", framed),
             ("xor %edx, %edx", entered), ("add $0x12345, %eax", entered), ("ret", entered)]
    start = "caller: .fill 11, 1, 0x90\ncall step0\n.fill 16, 1, 0x90\nthunk: mov (%esp), %eax\nthunk_end: ret\n"
    Path("app.s").write_text(start + "".join(
        f"step{number}: {instruction}\n" for number, (instruction, _) in enumerate(steps)) + ".zero 32\n")
    program = compile_program(Path("app.s"), "app", "-m32", "-nostdlib", "-static", "-Wl,-Ttext=0x401000,-e,0")
    recording, caller = x86_recording(program, architecture="i686"), address_of(program, "caller") + 16

    def sample(name, stack_pointer, frame_pointer, words):
        address = address_of(program, name)
        stack = struct.pack(f"<{len(words)}I", *words).ljust(64, b"\0")
        recording.sample(ip=address, registers=[frame_pointer, stack_pointer, address], stack=stack)

    for number, (_, registers) in enumerate(steps):
        sample(f"step{number}", *registers, [caller] if registers is entered else [0, caller])
    for name in ("thunk", "thunk_end"):
        sample(name, *pushed, [address_of(program, "step1"), caller])
    recording.write()
    outer, inner = caller - 1 - 0x400000, address_of(program, "step1") - 1 - 0x400000
    assert [stack[1:] for stack in addresses(brisk)] == [[outer]] * len(steps) + [[inner, outer]] * 2


@pytest.mark.threads
def test_stacks_are_the_same_at_every_job_count(brisk, scenes):
    record(brisk, scenes, 15)
    check_scenes(read_stacks(brisk, "--no-inline"))
    assert read_stacks(brisk, "--no-inline", "--jobs", 7) == read_stacks(brisk, "--no-inline", "--jobs", 1)


@pytest.mark.perf_6_1
@pytest.mark.release_only
def test_agrees_with_perf(brisk, perf, scenes):
    record(brisk, scenes, 15)
    arguments = ("script", "--no-inline", "-F", "tid,time,ip")
    ours = brisk(*arguments)
    pairs = zip(ours.split("\n\n"), perf(*arguments).replace("\tffffffffffffffff\n", "").split("\n\n"), strict=True)
    same = [mine.split()[: len(theirs.split())] == theirs.split() and len(theirs.split()) > 3 for mine, theirs in pairs]
    assert sum(same) >= 0.95 * len(same)


def test_inlines_are_shown_on_unwound_stacks_unless_declined(brisk, scenes):
    record(brisk, scenes, 10)
    assert count_paths(read_stacks(brisk), ";plain;inlined;spin;$")
    assert not count_paths(read_stacks(brisk, "--no-inline"), ";inlined;")


def test_inlines_on_frame_pointer_stacks_are_those_of_the_call(brisk, with_frame_pointers):
    """The call is the last instruction of the inlined function, so its return address lies outside."""
    record(brisk, with_frame_pointers, 10, graph="fp")
    assert not count_paths(read_stacks(brisk), ";inlined;")
    stacks = read_stacks(brisk, "--inline")
    assert count_paths(stacks, ";plain;inlined;spin;$") == count_paths(stacks, ";plain;(inlined;)?spin;$") > 0


@pytest.mark.release_only
def test_frame_pointers_lead_through_code_without_tables(brisk):
    flags = (NO_TABLES, "-fno-unwind-tables", "-fno-omit-frame-pointer")
    stacks = unwound(brisk, compile_program("stacks.c", "app", *FLAGS, *flags))
    assert count_paths(stacks, "^;_start;.*;main;plain;spin;$") > 20
    assert count_paths(stacks, ";main;signalled;.*;handler;spin;$") > 20


def test_frame_pointers_lead_on_beyond_the_copy(brisk, perf, with_frame_pointers):
    record(brisk, with_frame_pointers, 20, "deep", graph="dwarf,2048")
    stacks = read_stacks(brisk, "--no-inline")
    assert count_paths(stacks, ";main;(descend;){20}spin;$") >= 0.95 * count_paths(stacks, ";spin;$") > 0
    theirs = read_stacks(perf, "--no-inline")
    assert count_paths(theirs, ";spin;$") and not count_paths(theirs, ";spin;.*;spin;")


def test_a_call_that_never_returns_stays_in_its_function(brisk):
    record(brisk, compile_program("library_calls.c", "app", "-O2"), 100, graph="unwind")
    stacks = read_stacks(brisk)
    assert count_paths(stacks, ";main;never_returns;") == count_paths(stacks, ";never_returns;") > 20


def address_of(program, name):
    return int(re.search(rf"^(\w+) . {name}$", Program.find("nm")(program), re.M)[1], 16)


def x86_recording(program=None, **options):
    event = Event(sample_type=BASIC | CALLCHAIN | REGS_USER | STACK_USER, user_registers=X86_REGISTERS, stack_size=64)
    return Recording(event, **options).mmap(10, 0x400000, 0x100000, program or "//anon")


def addresses(brisk, *arguments):
    return [[frame.address for frame in stack] for stack in read_stacks(brisk, "--no-inline", *arguments)]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="describes x86-64 code")
@pytest.mark.parametrize("needs, linker", [("ld.bfd", "bfd"), ("ld.lld", "lld"), ("mold", "mold")])
@pytest.mark.release_only
def test_every_instruction_of_a_plt(brisk, needs, linker):
    """Lazy binding pushes words that are no return address. Only bfd describes that in a table."""
    Program.find(needs)
    flags = ("-no-pie", "-fno-pie", "-fcf-protection=none", "-Wl,-z,lazy", f"-fuse-ld={linker}")
    program = compile_program("stacks.c", "app", *FLAGS, *flags)
    segment = re.search(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", Program.find("readelf")("-lW", program))
    offset, start, size = (int(field, 16) for field in segment.groups())
    recording, caller = x86_recording().mmap(10, start, size, program, offset), address_of(program, "main") + 1
    pushed, jumps = 1 - (linker == "mold"), 0
    for address, operation in re.findall(r"^ +(\w+):\t.*\t(\w+)", Program.find("objdump")("-dj.plt", program), re.M):
        if operation not in ("nopl", "int3", "xchg", "nop"):
            stack = recording.words([3] * pushed + [caller, 0, 0])
            recording.sample(ip=int(address, 16), registers=[0, 0x7000, int(address, 16)], stack=stack)
        jumps += operation == "jmp"
        pushed = pushed + 1 if operation == "push" else 0 if operation == "jmp" and jumps else pushed
    recording.write()
    stacks = read_stacks(brisk, "--no-inline")
    assert len(stacks) > 10 and all(stack[1].name == "main" for stack in stacks)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [39, 48])
def test_arm64_return_addresses_lose_their_signatures(brisk, order, bits):
    event = Event(sample_type=BASIC | CALLCHAIN | REGS_USER | STACK_USER, user_registers=ARM64_REGISTERS, stack_size=64)
    recording, signature = Recording(event, order=order, architecture="aarch64"), 0x7FFFFFFFFFFFFF >> bits << bits
    stack = recording.words([0x7010, 0x400200 | signature, 0x7020, 0x400300 | signature, 0, 0])
    recording.mmap(10, 0x400000, 0x1000, "//anon").sample(registers=[0x7000, 0, 0x7000, 0x400100], stack=stack).write()
    assert addresses(brisk) == [[0x400100, 0x4001FF, 0x4002FF]]


@pytest.mark.parametrize("link, callers", [
    (0x500010, [0x50000F, 0x5001FF]),  # a leaf without a frame
    (0x500200, [0x5001FF]),  # it has saved the register
    (0x400020, [0x5001FF]),  # and has called another function since
])
def test_arm64_link_register_in_code_without_tables(brisk, link, callers):
    event = Event(sample_type=BASIC | CALLCHAIN | REGS_USER | STACK_USER, user_registers=ARM64_REGISTERS, stack_size=64)
    recording = Recording(event, architecture="aarch64").mmap(10, 0x400000, 0x1000, "/gone/leaf.so", 0x400000)
    recording.mmap(10, 0x500000, 0x1000, "//anon")
    recording.sample(registers=[0x7000, link, 0x7000, 0x400100], stack=recording.words([0, 0x500200])).write()
    assert addresses(brisk) == [[0x400100, *callers]]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="describes x86-64 code")
def test_a_variable_is_no_frame_record_when_the_copy_ends_within_a_frame(brisk):
    Path("wide.s").write_text(""".globl main, wide, inside
        main: .cfi_startproc; call wide; ret; .cfi_endproc
        wide: .cfi_startproc; sub $4096, %rsp; .cfi_def_cfa_offset 4104
        inside: nop; ret; .cfi_endproc
    """)
    program = compile_program(Path("wide.s"), "wide", "-no-pie", "-Wl,-z,noexecstack")
    inside, recording = address_of(program, "inside"), x86_recording(program)
    stack = recording.words([0, 0, 0, address_of(program, "main") + 5, 0, 0, 0, 0])
    recording.sample(ip=inside, registers=[0x7010, 0x7000, inside], stack=stack).write()
    assert [len(stack) for stack in addresses(brisk)] == [1]
    assert "cut short" in brisk.run("script").stderr


def test_a_loop_of_frame_pointers_ends(brisk):
    recording = x86_recording()
    stack = recording.words([0x7010, 0x400200, 0x7000, 0x400300])
    recording.sample(registers=[0x7000, 0x7000, 0x400100], stack=stack).write()
    assert addresses(brisk) == [[0x400100, 0x4001FF, 0x4002FF]]
    assert addresses(brisk, "--max-stack", 2) == [[0x400100, 0x4001FF]]


def test_a_sample_without_user_registers_keeps_its_kernel_chain(brisk):
    x86_recording().sample(mode=perfdata.KERNEL, callchain=[CONTEXT_KERNEL, 0xFF10, 0xFF20]).write()
    assert addresses(brisk) == [[0xFF10, 0xFF20]]


def test_an_architecture_without_an_unwinder_is_named(brisk):
    x86_recording(architecture="s390x").sample(ip=0x400100, registers=[1, 2, 3], stack=bytes(64)).write()
    assert addresses(brisk) == [[0x400100]]
    assert "whose architecture brisk cannot unwind" in brisk.run("script").stderr


def test_damaged_tables_and_random_stacks_do_no_harm(brisk, scenes):
    generator, image = random.Random(3), scenes.read_bytes()
    sections = Program.find("readelf")("-SW", scenes)
    start, end = (int(offset, 16) for offset in re.findall(r"\.eh_frame\S* +\w+ +\w+ (\w+)", sections))
    text, recording = address_of(scenes, "main"), x86_recording()
    for pid in range(20, 50):
        damaged = bytearray(image)
        for _ in range(pid):
            damaged[generator.randrange(start, end + 600)] = generator.randrange(256)
        Path(f"app{pid}").write_bytes(damaged)
        recording.mmap(pid, 0x400000, 0x10000, Path(f"app{pid}").resolve())
        for _ in range(40):
            code = [0x400000 + text + generator.randrange(0x600) for _ in range(9)]
            words = [generator.choice([address, 0x7000 + generator.randrange(8) * 8]) for address in code[1:]]
            recording.sample(pid=pid, registers=[0x7010, 0x7000, code[0]], stack=struct.pack("<8Q", *words))
    recording.write()
    assert len(addresses(brisk)) == 30 * 40


def test_branch_call_stacks(brisk, as_perf):
    event = Event(sample_type=BASIC | CALLCHAIN | perfdata.BRANCH_STACK, branch_type=1 | 1 << 11)
    recording = Recording(event).comm(10, "app").mmap(10, 0x400000, 0x1000, "//anon")
    calls = [(0x400210, 0x400100), (0x400310, 0x400200)]
    recording.sample(ip=0x400110, callchain=[CONTEXT_USER, 0x400110, 0x400999], branches=calls)
    recording.sample(mode=perfdata.KERNEL, callchain=[CONTEXT_KERNEL, 0xFF10, CONTEXT_USER, 0x400110], branches=calls)
    recording.sample(mode=perfdata.KERNEL, callchain=[CONTEXT_KERNEL, 0xFF10], branches=calls).write()
    assert addresses(brisk) == [[0x400100, 0x400210, 0x400310], [0xFF10, 0x400100, 0x400210, 0x400310], [0xFF10]]
    as_perf.answers(addresses)


@pytest.mark.guest
def test_arm64_recording_and_archive_unwind_here(brisk):
    guest = Guest("arm64", "share")
    guest.add_library("libarchive.so.13")
    guest.compile("stacks.c", "signed", *FLAGS, "-mbranch-protection=pac-ret", "-fomit-frame-pointer")
    guest.compile("stacks.c", "framed", *FLAGS)
    guest.run("""
        set -e
        brisk record -e cpu-clock:u -F 500 --call-graph dwarf -o /share/dwarf.data signed 200
        brisk record -e cpu-clock:u -F 500 -g -o /share/chains.data framed 200
        cd /share; brisk archive dwarf.data; brisk archive chains.data
    """)
    shutil.rmtree("share/.bin")
    assert "whose file cannot be had" in brisk.run("script", "-i", "share/dwarf.data").stderr
    for name in ("dwarf", "chains"):
        brisk("archive", "--unpack", f"share/{name}.data.tar.bz2")
    check_scenes(read_stacks(brisk, "-i", "share/dwarf.data", "--no-inline"))
    chains = read_stacks(brisk, "-i", "share/chains.data")
    assert not count_paths(chains, ";in_vdso;__kernel_clock_gettime;$")
    assert count_paths(chains, ";labs;$") == count_paths(chains, ";main;through_stub;labs;$") > 0
