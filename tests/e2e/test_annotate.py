import gzip
import platform
import re
import struct
from pathlib import Path

import pytest

from support import perfdata
from support.annotation import instruction_rows, instructions, sampled
from support.perfdata import Event, Recording
from support.tools import WORKLOADS, Program, compile_program, require_sampling

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="expects x86-64 instructions")

SOURCE = WORKLOADS / "annotated_loop.c"
BASE = 0x7F0000000000


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().split("\n"), 1) if f"/* {comment} */" in line)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("annotate") / "loop", "-O2", "-g", "-pie", "-fPIE")


@pytest.fixture(scope="session")
def spots(program):
    """Addresses: a shift that was inlined, the call, and the start of the function that it calls."""
    code = instructions(program, "hot_loop")
    shift, call = (next(address for address, text in code if text.startswith(word)) for word in ("shl", "call"))
    return shift, call, instructions(program, "helper")[0][0]


def mapped(path, *events, **options):
    return Recording(*events, **options).comm(10, "loop").mmap(10, BASE, 1 << 24, path)


def record_spots(path, spots):
    """The shift has 1 of hot_loop's 4 samples and 70 of its period of 100. helper has as much again."""
    recording = mapped(path)
    for spot, period in ((0, 70), (1, 10), (1, 10), (1, 10), (2, 100)):
        recording.sample(ip=BASE + spots[spot], period=period)
    recording.write()


@pytest.fixture
def recorded(program, spots):
    record_spots(program, spots)


@pytest.mark.parametrize("options, shift, call", [
    ((), 70, 30), (("-n",), 1, 3), (("--show-total-period",), 70, 30), (("--percent-type", "local-hits"), 25, 75),
    (("--percent-type", "global-period"), 35, 15), (("--percent-type", "global-hits"), 20, 60)])
def test_values(brisk, recorded, spots, options, shift, call):
    assert sampled(brisk("annotate", "--stdio", *options, "hot_loop")) == {spots[0]: [shift], spots[1]: [call]}


def test_instructions_are_those_of_objdump(brisk, recorded, program):
    rows = instruction_rows(brisk("annotate", "--stdio", "-s", "hot_loop"))
    assert [(address, text) for address, _, text in rows] == instructions(program, "hot_loop")


def test_source_lines_have_their_own_numbers(brisk, recorded):
    lines = SOURCE.read_text().split("\n")
    shown = re.findall(r"(?m)^ +: (\d+) +(.*)$", brisk("annotate", "hot_loop"))
    assert {line_of("inlined"), line_of("calls")} <= {int(number) for number, _ in shown}
    assert all(lines[int(number) - 1].strip() == text for number, text in shown)
    assert "helper(sum)" not in brisk("annotate", "--no-source", "hot_loop")


def test_labels_and_arrows(brisk, recorded):
    text = brisk("annotate", "--stdio2", "hot_loop")
    label = re.search(r"↑ j\w+ +([0-9a-f]+)\n", text)[1]
    assert text.index(f" {label}: ") < text.index("↑")
    assert re.search(r"\n 30\.00 +→ call +helper\n", text) and "← ret" in text and "↓ j" in text
    assert re.search(r"mov +sink,%r", text)


def test_line_summary(brisk, recorded):
    text = brisk("annotate", "-l", "hot_loop")
    assert f"   70.00 annotated_loop.c:{line_of('inlined')}\n   30.00 annotated_loop.c:{line_of('calls')}\n" in text
    assert f"<helper> // {SOURCE}:{line_of('calls')}\n" in brisk("annotate", "-l", "-P", "hot_loop")


def test_source_only_needs_no_objdump(brisk, recorded):
    text = brisk("annotate", "--source-only", "--objdump=/missing", "hot_loop")
    shares = re.findall(r"(?m)^ +([\d.]+) : +(\d+)", text)
    assert shares == [("70.00", str(line_of("inlined"))), ("30.00", str(line_of("calls")))]
    assert "/* inlines */  // inlined here: 70.00\n" in text and "long hot_loop(long rounds)" in text


def test_events_side_by_side(brisk, program, spots):
    events = [Event(name, config=i, sample_type=perfdata.BASIC | perfdata.ID) for i, name in enumerate("ab")]
    recording = mapped(program, *events)
    for event, spot in ((0, 0), (1, 0), (1, 1)):
        recording.sample(event, ip=BASE + spots[spot])
    recording.write()
    assert sampled(brisk("annotate", "--group")) == {spots[0]: [100, 50], spots[1]: [0, 50]}
    assert re.findall(r"for (\w) \((\d) samples", brisk("annotate")) == [("a", "1"), ("b", "2")]


def test_choosing_functions(brisk, program, spots):
    mapped(program).sample(ip=BASE + spots[0]).sample(ip=BASE + spots[2], period=9).write()

    def shown(*options):
        return re.findall(r"<(\w+)>:", brisk("annotate", *options))

    assert shown() == ["helper", "hot_loop"]
    assert shown("--percent-limit", "11") == ["helper"] and shown("-S", "hot_loop", "-d", "loop") == ["hot_loop"]
    assert "did you mean hot_loop?" in brisk.fails("annotate", "hot_lop")
    assert "--percent-limit" in brisk.fails("annotate", "--percent-limit", "95")
    assert "filters" in brisk.fails("annotate", "-d", "other")


def test_style_and_bytes(brisk, recorded):
    text = brisk("annotate", "-M", "intel", "--asm-raw", "hot_loop")
    assert "%r" not in text and re.search(r"e8( [0-9a-f]{2}){4} +call", text)
    assert re.search(r"( [0-9a-f]{2}){10} +movabs", brisk("annotate", "--asm-raw", "helper"))


def test_moved_and_hostile_source(brisk, spots):
    Path("old").mkdir()
    source = Path("old/loop.c").resolve()
    source.write_text(SOURCE.read_text().replace("/* calls */", "/* \x1b[2J */"), newline="\r\n")
    record_spots(compile_program(source, "a $(b) 'c", "-O2", "-g", "-pie", "-fPIE"), spots)
    Path("old").rename("home/new")
    result = brisk.run("annotate", "hot_loop")
    assert "--prefix" in result.stderr and sampled(result.stdout)
    for view in ("--stdio", "--source-only"):
        text = brisk("annotate", view, "--prefix=~/new", f"--prefix-strip={len(source.parts) - 2}", "hot_loop")
        assert "helper(sum); /* \\x1b[2J */\n" in text
    assert "needs --prefix" in brisk.fails("annotate", "--prefix-strip=1")


def test_names_from_a_separate_debug_file(brisk, program, spots):
    objcopy = Program.find("objcopy")
    objcopy("--only-keep-debug", program, "loop.debug")
    objcopy("--strip-all", "--add-gnu-debuglink=loop.debug", program, "loop")
    record_spots(Path("loop").resolve(), spots)
    text = brisk("annotate", "hot_loop")
    assert [(address, rest) for address, _, rest in instruction_rows(text)] == instructions(program, "hot_loop")
    assert "/* calls */" in text


def test_missing_tools_and_files(brisk, program, spots, recorded):
    assert "install binutils" in brisk.fails("annotate", env={"PATH": "/missing"})
    assert "cannot run /missing" in brisk.fails("annotate", "--objdump=/missing")
    assert "failed with status 1" in brisk.fails("annotate", "--objdump=false")
    assert "printed no instructions" in brisk.fails("annotate", "--objdump=true")
    record_spots("/gone/loop", spots)
    assert re.search("samples in loop have no names: .*--symfs", brisk.fails("annotate", "hot_loop"))
    record_spots(compile_program(SOURCE, "bare", "-O2", "-pie", "-fPIE"), spots)
    assert "compile with -g" in brisk.fails("annotate", "--source-only")


def test_sample_inside_an_instruction_is_kept_and_noted(brisk, program, spots):
    mapped(program).sample(ip=BASE + spots[1] + 1).write()
    result = brisk.run("annotate")
    assert sampled(result.stdout) == {spots[1]: [100]} and "inside instructions" in result.stderr
    assert not brisk.run("annotate", "-q").stderr


@pytest.mark.threads
def test_many_scattered_functions(brisk):
    body = '__attribute__((aligned(1 << 15))) long f{0}(long x) {{ return x * 1{0}7 + f0(x + 1); }}\n'
    with_zeros = 'void f12(void) { __asm__("nop; nop; .fill 32; nop"); }'
    Path("many.c").write_text("".join(body.format(i) for i in range(12)) + with_zeros)
    library = compile_program(Path("many.c"), "many.so", "-O1", "-shared", "-fPIC")
    code = [instructions(library, f"f{i}") for i in range(13)]
    recording = mapped(library)
    for i, lines in enumerate(code):
        recording.sample(ip=BASE + lines[1][0], period=100 - i)
    recording.write()
    text = brisk("annotate", "--jobs", "3")
    assert [(address, rest) for address, _, rest in instruction_rows(text)] == sum(code, [])
    assert list(sampled(text)) == [lines[1][0] for lines in code]
    Path("counting").write_text('#!/bin/sh\necho >> runs\nexec objdump "$@"\n')
    Path("counting").chmod(0o755)
    assert text == brisk("annotate", "--jobs", "1", "--objdump=./counting")
    assert Path("runs").read_text() == "\n" * 2


@pytest.fixture
def foreign():
    path = compile_program(SOURCE, "arm", "-O2", "-g", "-shared", "-nostdlib", compiler="aarch64-linux-gnu-gcc")
    call = next(at for at, text in instructions(path, "hot_loop", "aarch64-linux-gnu-objdump") if text[:3] == "bl\t")
    mapped(path, architecture="aarch64").sample(ip=BASE + call).write()


def test_other_architecture(brisk, foreign):
    text = brisk("annotate", "--stdio2")
    assert re.search(r"100\.00 +→ bl +helper", text) and re.search(r"↑ b\.\w+ +[0-9a-f]+\n", text)
    assert "binutils-multiarch" in brisk.fails("annotate", env={"PATH": "/missing"})


def test_objdump_under_emulation(brisk, foreign):
    emulator, objdump = Program.find("qemu-x86_64"), Program.find("aarch64-linux-gnu-objdump")
    wrapper = Path("home/objdump-arm")
    wrapper.write_text(f'#!/bin/sh\ntouch ran\nexec {emulator.path} {objdump.path} "$@"\n')
    wrapper.chmod(0o755)
    assert brisk("annotate", "--objdump=~/objdump-arm") == brisk("annotate") and Path("ran").exists()


def test_llvm_objdump(brisk, recorded, spots):
    text = brisk("annotate", "--stdio2", "--objdump", Program.find("llvm-objdump").path, "hot_loop")
    assert re.search(r"30\.00 +→ callq? +helper", text) and "↑" in text


def test_kernel(brisk, spots):
    start, slide = 0xFFFFFFFF81000000, 0x5000000
    Path("text.c").write_text("void _text(void) {}\n" + SOURCE.read_text())
    image = compile_program(Path("text.c"), "vmlinux", "-O2", "-fno-toplevel-reorder", "-fno-reorder-functions",
                            "-nostdlib", "-static", "-fno-pie", "-mcmodel=kernel", f"-Wl,-Ttext={start:#x},-emain")
    address = instructions(image, "hot_loop")[2][0]
    Recording().kernel_mmap(start + slide, 1 << 20).sample(ip=address + slide, mode=perfdata.KERNEL).write()
    assert sampled(brisk("annotate", "-k", "vmlinux")) == {address: [100]}
    Path("symbols").write_text(f"{start + slide:x} T _text\n{address + slide:x} T hot_loop\n")
    assert "-k VMLINUX" in brisk.fails("annotate", "--kallsyms", "symbols")


def test_compressed_module(brisk):
    start = 0xFFFFFFFFC0000000
    module = compile_program(SOURCE, "plain.o", "-O2", "-g", "-r", "-fPIC", "-fno-reorder-functions",
                             "-Wl,--build-id=0x" + "ab" * 20)
    Path("loop.ko.gz").write_bytes(gzip.compress(module.read_bytes()))
    call = next(address for address, text in instructions(module, "hot_loop") if text.startswith("call"))
    recording = Recording().kernel_mmap(0xFFFFFFFF81000000, 1 << 20)
    recording.kernel_mmap(start, 4096, str(Path("loop.ko.gz").resolve())).sample(ip=start + call, mode=perfdata.KERNEL)
    recording.write("without-ids.data")
    recording.build_id(str(Path("loop.ko.gz").resolve()), b"\xab" * 20, perfdata.KERNEL)
    recording.write()
    assert re.search(r"helper\(sum\);.*\n(.*\n)*100\.00 +→ call +helper\n", brisk("annotate", "--stdio2"))
    assert sampled(brisk("annotate", "-i", "without-ids.data", "--symfs=/")) == {call: [100]}


def test_code_in_a_jitdump(brisk, monkeypatch):
    def load(index, address, name, code):
        body = struct.pack("<IIQQQQ", 10, 10, address, address, len(code), index) + name + b"\0" + code
        return struct.pack("<IIQ", 0, 16 + len(body), 2) + body

    caller = bytes.fromhex("48ffc0" "e8f80f0000" "ebf6")
    Path("jit-10.dump").write_bytes(struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 10, 0, 0)
                                    + load(0, BASE, b"js:\x1b[2J", caller) + load(1, BASE + 0x1000, b"leaf", b"\xc3"))
    recording = Recording().comm(10, "node").mmap(10, 0x1000, 4096, Path("jit-10.dump").resolve(), time=1)
    recording.sample(ip=BASE + 3, time=5).write()
    Path("temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("temporary").resolve()))
    assert instruction_rows(brisk("annotate")) == [(BASE, [0], "inc    %rax"),
                                                   (BASE + 3, [100], f"call   {BASE + 0x1000:x} <leaf>"),
                                                   (BASE + 8, [0], f"jmp    {BASE:x} <js:\\x1b[2J>")]
    assert not list(Path("temporary").iterdir())


@pytest.mark.release_only
@pytest.mark.perf_6_1
def test_same_as_perf(brisk, perf, program):
    require_sampling()
    perf("record", "-q", "-o", "perf.data", "-e", "{cpu-clock:u,task-clock:u}", program)
    for options in ((), ("-n",), ("--show-total-period",), ("--percent-type", "local-hits"), ("--asm-raw",)):
        ours, theirs = (tool("annotate", "--stdio", *options, "hot_loop") for tool in (brisk, perf))
        assert sampled(ours) and instruction_rows(ours) == instruction_rows(theirs)
        assert ours.split("\n")[:2] == theirs.split("\n")[:2]
    ours, theirs = (tool("annotate", "--stdio2", "--no-source", "hot_loop").split("\n") for tool in (brisk, perf))
    assert ours[:2] == theirs[:2]
    ours, theirs = ([line.split() for line in lines if line.strip() and "():" not in line] for lines in (ours, theirs))
    assert ours == theirs


@pytest.mark.release_only
def test_opencl_kernel(brisk, monkeypatch):
    require_sampling()
    if not Path("/usr/include/CL/cl.h").exists() or not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        pytest.skip("PoCL or the OpenCL headers are not installed")
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    brisk("record", "-q", "-e", "cpu-clock:u", "--", compile_program("opencl_kernel.c", "client", "-lOpenCL"))
    result = brisk.run("annotate", "_pocl_kernel_spin_workgroup")
    shares = [values[0] for values in sampled(result.stdout).values()]
    assert sum(shares) == pytest.approx(100, abs=0.01 * len(shares)) and "inside instructions" not in result.stderr
    code = instructions(next(Path("home/.cache").rglob("spin.so")), "_pocl_kernel_spin_workgroup")
    assert [address for address, _, _ in instruction_rows(result.stdout)] == [address for address, _ in code]
