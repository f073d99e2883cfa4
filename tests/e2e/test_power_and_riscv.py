"""Stacks and annotation of ppc64le and riscv64 programs, sampled under qemu-user or in a guest."""

import random
import re
import shutil
import struct
from pathlib import Path

import pytest

from support.annotation import instructions
from support.guest import TRIPLES, Guest
from support.perfdata import BASIC, CALLCHAIN, CONTEXT_USER, REGS_USER, STACK_USER, Event, Recording
from support.stacks import check_scenes, count_paths, path_of, read_stacks
from support.tools import Program, compile_program

FLAGS = ("-O2", "-fno-builtin", "-fomit-frame-pointer")
TABLES = ("-fasynchronous-unwind-tables",)
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
NAMES = {"ppc64el": "ppc64le", "riscv64": "riscv64"}
REGISTER_COUNTS = {"ppc64el": 37, "riscv64": 32}
STACK_BYTES = 32768
BASE = 0x10000000

# Every way in which library_calls.c can be at work, down to the first function that is not its own.
OWN = r"(main|never_returns|with_\w+|format|compare);"
WHOLE = re.compile(rf";main;(never_returns;(with_jump_table;)*|never_returns;with_(large|growing)_frame;(format;)?)"
                   rf"((?!{OWN})[^;]+;)*(compare;((?!{OWN})[^;]+;)*)?$")


def build(architecture, source, *flags):
    return compile_program(source, "app", *flags, compiler=f"{TRIPLES[architecture]}-gcc")


def copying_recording(architecture):
    event = Event(sample_type=BASIC | CALLCHAIN | REGS_USER | STACK_USER, stack_size=STACK_BYTES,
                  user_registers=(1 << REGISTER_COUNTS[architecture]) - 1)
    return Recording(event, architecture=NAMES[architecture])


def sample_under_emulation(architecture, *flags):
    """Takes one sample at each instruction that a round of the program runs."""
    compile_program("self_sampler.c", "sampler.o", "-c", "-O2", compiler=f"{TRIPLES[architecture]}-gcc")
    program = build(architecture, "library_calls.c", "sampler.o", *FLAGS, *flags)
    root, recording = f"/usr/{TRIPLES[architecture]}", copying_recording(architecture)
    printed = Program.find(f"qemu-{NAMES[architecture]}")("-L", root, program, 0)
    for start, size, offset, path in re.findall(r"map (\w+) (\w+) (\w+) (.*)", printed):
        recording.mmap(10, int(start, 16), int(size, 16), root + path if path else program, int(offset, 16))
    head = struct.Struct(f"<{REGISTER_COUNTS[architecture]}QQ")
    with open("samples", "rb") as samples:
        while words := samples.read(head.size):
            *registers, depth = head.unpack(words)
            recording.sample(registers=registers, stack=samples.read(8 * depth))
    recording.write()


def check_library_calls(stacks, most_wrong):
    """Those of the start and the end of the process are left out."""
    paths = [re.sub(r"\.\w+\.\d+;", ";", path_of(stack)) for stack in stacks]
    first, *_, last = (index for index, path in enumerate(paths) if re.search(";with_", path))
    # Newer versions of QEMU bring a vDSO, of which the recording has no copy.
    paths = [path for path in paths[first:last] if not path.endswith(";clock_gettime;[unknown];")]
    wrong = [path for path in paths if not WHOLE.search(path)]
    assert len(paths) > 30 and len(wrong) <= most_wrong * len(paths), wrong


@pytest.mark.parametrize("architecture, flags", [
    ("ppc64el", TABLES), ("riscv64", TABLES), ("riscv64", NO_TABLES),
    ("riscv64", (*NO_TABLES, "-fno-omit-frame-pointer")), ("riscv64", (*NO_TABLES, "-Os", "-msave-restore")),
], ids=str)
def test_stacks_are_whole_at_any_instruction(brisk, architecture, flags):
    sample_under_emulation(architecture, *flags)
    check_library_calls(read_stacks(brisk, "--no-inline"), 0)


def test_riscv_code_without_tables_or_symbols(brisk):
    sample_under_emulation("riscv64", *NO_TABLES, "-Wl,--build-id=none")
    named = brisk("script", "-F", "ip", "--no-inline").split("\n\n")
    Program.find("riscv64-linux-gnu-strip")("app")
    stripped = brisk("script", "-F", "ip", "--no-inline").split("\n\n")
    assert len(named) > 30 and sum(a == b for a, b in zip(named, stripped, strict=True)) >= 0.98 * len(named)


def test_random_riscv_code_does_no_harm(brisk):
    generator, path = random.Random(7), build("riscv64", "library_calls.c", "-static", *NO_TABLES)
    image, recording = bytearray(path.read_bytes()), copying_recording("riscv64").mmap(10, BASE, 1 << 20, path)
    for _ in range(30000):
        image[generator.randrange(0x1000, 0x30000)] = generator.randrange(256)
    path.write_bytes(image)
    for _ in range(300):
        ip, link, *words = (BASE + generator.randrange(0x30000) for _ in range(20))
        recording.sample(registers=[ip, link, *[0x7000] * 30], stack=recording.words(words))
    recording.write()
    assert len(read_stacks(brisk)) == 300


def test_power_back_chain_leads_through_code_without_tables(brisk):
    recording = copying_recording("ppc64el").mmap(10, BASE, 0x1000, "//anon")
    stack = recording.words([0x7020, 0, 7, 7, 0x7040, 0, BASE + 0x200, 7, 0x7060, 0, BASE + 0x300, 7, 0, 0, 0])
    recording.sample(registers=[0, 0x7000, *[0] * 30, BASE + 0x100, 0, 0, 0, BASE + 0x80], stack=stack).write()
    assert [frame.address - BASE for frame in read_stacks(brisk)[0]] == [0x100, 0x1FF, 0x2FF]
    assert "end early" not in brisk.run("script").stderr


def test_riscv_frame_pointers_lead_through_code_without_tables(brisk):
    recording = copying_recording("riscv64").mmap(10, BASE, 0x1000, "//anon")
    stack = recording.words([7, 7, 0x7040, BASE + 0x200, 7, 7, 0x7050, BASE + 0x300, 0, 0])
    recording.sample(registers=[BASE + 0x100, BASE + 0x80, 0x7000, *[0] * 5, 0x7020, *[0] * 23], stack=stack).write()
    assert [frame.address - BASE for frame in read_stacks(brisk)[0]] == [0x100, 0x1FF, 0x2FF]


def test_power_chains_lose_their_false_entry(brisk):
    """The kernel gives the ip, the link register, and the return address from each frame's slot."""
    Path("app.c").write_text("""
        __attribute__((noipa)) int leaf(int n) { return n * n; }
        __attribute__((noipa)) int roomy_leaf(int n) { volatile char room[900]; room[n] = 1; return room[n / 2]; }
        __attribute__((noipa)) int middle(int n) { return leaf(n) + roomy_leaf(n) + 1; }
        int main(int n, char **words) { return middle(n) + 1; }""")
    path = build("ppc64el", Path("app.c"), "-O2")
    code = {name: instructions(path, name, "powerpc64le-linux-gnu-objdump")
            for name in ("leaf", "roomy_leaf", "middle", "main")}
    in_main, (after_leaf, after_roomy) = ([BASE + at + 4 for at, text in code[name] if text.startswith("bl ")]
                                          for name in ("main", "middle"))
    in_roomy = next(BASE + at for at, text in code["roomy_leaf"] if text.startswith("stb"))
    recording = Recording(Event(sample_type=BASIC | CALLCHAIN), architecture="ppc64le").mmap(10, BASE, 0x10000, path)
    in_leaf = BASE + code["leaf"][0][0]
    for chain in ([in_leaf, after_leaf], [after_leaf + 4, after_leaf], [in_roomy, after_roomy, after_leaf]):
        recording.sample(ip=chain[0], callchain=[CONTEXT_USER, *chain, *in_main])
    recording.write()
    paths = [path_of(stack) for stack in read_stacks(brisk)]
    assert paths == [";main;middle;leaf;", ";main;middle;", ";main;middle;roomy_leaf;"]


@pytest.mark.parametrize("architecture, flags, call", [
    ("ppc64el", [], r"bl +helper"), ("riscv64", [], r"jal +(ra,)?helper"),
    ("riscv64", ["-Wl,--no-relax"], r"jalr .*# helper"),
])
def test_annotation(brisk, architecture, flags, call):
    path = build(architecture, "annotated_loop.c", "-O2", "-g", "-shared", "-nostdlib", "-Wl,-Bsymbolic", *flags)
    code = instructions(path, "hot_loop", f"{TRIPLES[architecture]}-objdump")
    address = next(at for at, text in code if "<helper" in text)
    Recording(architecture=NAMES[architecture]).mmap(10, BASE, 0x10000, path).sample(ip=BASE + address).write()
    text = brisk("annotate", "--stdio2")
    assert re.search(rf"100\.00 +→ {call}", text) and re.search(r"↑ b\S+ +(\S+,)?[0-9a-f]+\n", text)
    assert re.search(r"← (blr|ret)", text)


@pytest.mark.guest
@pytest.mark.parametrize("architecture", NAMES)
def test_recordings_of_a_guest(brisk, architecture):
    """The compiler's defaults decide whether there are tables. Its clock counts instructions, whatever our load."""
    guest = Guest(architecture, "share")
    guest.add_library("libarchive.so.13")
    guest.compile("stacks.c", "scenes", *FLAGS)
    guest.compile("library_calls.c", "calls", *FLAGS)
    guest.run("""
        set -e; cd /share
        for mode in dwarf,32768 unwind,32768 fp; do
            brisk record -e cpu-clock -F 500 -m 1024 --call-graph $mode -o /tmp/data sh -c 'scenes 100; calls 1500'
            cp /tmp/data ${mode%,*}.data
        done
        brisk fold --comms calls -i dwarf.data >folded; brisk archive dwarf.data
        perf script -F comm,ip,sym -i unwind.data >by-perf
    """, "-icount", "shift=4,sleep=off", limit=900)
    shutil.rmtree("share/.bin")
    brisk("archive", "--unpack", "share/dwarf.data.tar.bz2")
    for mode in ("dwarf", "unwind"):
        scenes, calls = (read_stacks(brisk, "-i", f"share/{mode}.data", "--no-inline", "--comms", name)
                         for name in ("scenes", "calls"))
        check_scenes(scenes)
        check_library_calls(calls, 0.01)
        assert count_paths(scenes, ";labs(@plt)?;$") == count_paths(scenes, ";main;through_stub;labs(@plt)?;$") > 0
    assert ";main;never_returns;with_large_frame;" in Path("share/folded").read_text()
    assert " never_returns\n" in Path("share/by-perf").read_text()
    if architecture == "ppc64el":
        check_library_calls(read_stacks(brisk, "-i", "share/fp.data", "--comms", "calls"), 0.05)
