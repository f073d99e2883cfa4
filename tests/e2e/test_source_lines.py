"""Inlined functions and source lines, in every form of DWARF, against llvm-symbolizer."""

import os
import random
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support.binaries import build_id_of, code_segment, names_in, sampled, symbols_of
from support.perfdata import BASIC, CALLCHAIN, Event, Recording
from support.tools import WORKLOADS, Program, compile_program
from support.toy_program import toy  # noqa: F401

SOURCE = WORKLOADS / "inlined.c"
SOURCE_FIELDS = ["-F ip,srcline", "-F +srcline --full-source-path", "-F +srccode"]
CHAIN = ["leaf", "middle", "outer"]


def line_of(part):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if part in line)


def build(*flags, compiler="gcc", output="app"):
    return compile_program(SOURCE, output, "-O2", "-Wl,--build-id", *flags, compiler=compiler)


def every_address(path):
    symbols = symbols_of(path)
    places = map(symbols.get, ("outer", "hidden", "main"))
    return [start + distance for start, size in places for distance in range(size)]


def record(path, addresses, **options):
    sampled(path, addresses, recording=Recording(Event(sample_type=BASIC | CALLCHAIN)), **options).write()


def stacks_of(brisk, *options):
    """Each sample's frames as (name, "FILE:LINE"). Only inlined frames have a name."""
    output = brisk("script", "--inline", "-F", "ip,sym,srcline", "--full-source-path", "--no-demangle", *options)
    frame = re.compile(r"^\t *\w+ (.*)(?:\n  (\S+)( \(inlined\))?)?", re.MULTILINE)
    return [[(inlined and name, os.path.normpath(place or "??:0")) for name, place, inlined in frame.findall(block)]
            for block in output.split("\n\n") if block.strip()]


def expected_stacks(path, addresses):
    output = Program.find("llvm-symbolizer")("--no-demangle", "-e", path, input="".join(f"{a:#x}\n" for a in addresses))
    stacks = []
    for lines in map(str.splitlines, output.strip().split("\n\n")):
        places = [os.path.normpath(place.rsplit(":", 1)[0]) for place in lines[1::2]]
        stacks.append(list(zip(lines[:-2:2] + [""], places)))
    assert max(map(len, stacks)) >= len(CHAIN)
    return stacks


def check(brisk, path, change=None):
    """Records, lets `change` alter the files, and expects what llvm-symbolizer saw beforehand."""
    addresses = every_address(path)
    expected = expected_stacks(path, addresses)
    record(path, addresses)
    if change:
        change()
    assert stacks_of(brisk) == expected


def address_in_leaf(path):
    addresses = every_address(path)
    wanted = ("leaf", f"{SOURCE}:{line_of('total +=')}")
    return next(address for address, stack in zip(addresses, expected_stacks(path, addresses)) if stack[0] == wanted)


def inlined_names(brisk, *options):
    return re.findall(r"^\t *\w+ (\S+)", brisk("script", "--inline", "-F", "ip,sym", *options), re.MULTILINE)


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    return build("-g", output=tmp_path_factory.mktemp("source") / "app")


@pytest.fixture(scope="session")
def in_leaf(plain):
    return address_in_leaf(plain)


@pytest.fixture
def app(plain):
    return Path(shutil.copy(plain, "app")).resolve()


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-2"), ("gcc", "-gdwarf-3"), ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5"), ("gcc", "-g -gdwarf64"),
    ("gcc", "-g -flto -fvisibility=default -rdynamic"), ("gcc", "-g -ffunction-sections -Wl,--gc-sections"),
    ("gcc", "-gdwarf-4 -gsplit-dwarf"), ("gcc", "-gdwarf-5 -gsplit-dwarf"),
    ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5 -ffunction-sections"), ("clang", "-gdwarf-5 -gsplit-dwarf"),
    ("i686-linux-gnu-gcc", "-g"), ("aarch64-linux-gnu-gcc", "-g"),
])
def test_forms_of_dwarf(brisk, compiler, flags):
    check(brisk, build(*flags.split(), compiler=compiler))


def test_names_of_inlined_cpp_functions(brisk):
    Path("box.cpp").write_text("""
        volatile int total;
        namespace shop { template <class T> struct Box { static void fill(T n) { total = total * n; } }; }
        int main(int count, char **) { shop::Box<long>::fill(count); }""")
    path = compile_program(Path("box.cpp"), "box", "-O2", "-g", "-Wl,--build-id")
    record(path, [symbols_of(path)["main"][0]])
    assert inlined_names(brisk) == ["shop::Box<long>::fill", "main"]
    assert inlined_names(brisk, "--no-demangle") == ["_ZN4shop3BoxIlE4fillEl", "main"]


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(brisk, app, method):
    def compress():
        if Program.find("objcopy").run(f"--compress-debug-sections={method}", app, status=None).returncode:
            pytest.skip(f"objcopy cannot compress with {method}")

    check(brisk, app, compress)


@pytest.mark.parametrize("version", [4, 5])
def test_a_package_of_split_units(brisk, version):
    Path("first.c").write_text("int first(int n) { return n * n; }\n")
    path = build(f"-gdwarf-{version}", "-gsplit-dwarf", "-ffunction-sections", "first.c", compiler="clang")

    def pack():
        first, inlined = sorted(Path().glob("*.dwo"))
        Program.find("llvm-dwp")(first, inlined, "-o", "app.dwp")
        inlined.unlink()

    check(brisk, path, pack)


def test_a_split_unit_of_another_build_is_not_used(brisk):
    path = build("-g", "-gsplit-dwarf")
    record(path, [address_in_leaf(path)])
    build("-g", "-gsplit-dwarf", "-Dleaf=wrong", output="other")
    os.replace(next(Path().glob("other*.dwo")), next(Path().glob("app*.dwo")))
    assert inlined_names(brisk) == ["outer"]
    assert ".dwo files are missing or are another build's" in brisk.run("script", "--inline").stderr


@pytest.mark.parametrize("flags", [[], ["-5"]])
def test_dwz(brisk, app, in_leaf, flags):
    check(brisk, app, lambda: Program.find("dwz")(*flags, "-m", "common", app, shutil.copy(app, "twin")))
    record(app, [in_leaf])
    Path("common").unlink()
    assert inlined_names(brisk) == ["outer"]
    assert "common is missing" in brisk.run("script", "--inline").stderr


def record_large_program(method, count):
    """Units of 1 MB come before the program's own, and each has a function with a sample."""
    units = "".join(f"""
        .text; .type f{n}, %function; f{n}: .zero 16; .size f{n}, 16
        .section .debug_info; .long 2f - 1f; 1: .short 4; .long .Labbreviations; .byte 8
        .byte 1; .quad f{n}, 16; .byte 2; .long 1 << 20; .zero 1 << 20; .byte 0; 2:
        """ for n in range(count))
    Path("large.s").write_text(units + """
        .section .debug_abbrev; .Labbreviations: .byte 1, 0x11, 1, 0x11, 1, 0x12, 7, 0, 0, 2, 0x34, 0, 2, 4, 0, 0, 0
        .section .note.GNU-stack, ""
        """)
    linking = f"-Wl,--build-id=uuid,--compress-debug-sections={method}"
    path = compile_program(Path("large.s"), "app", SOURCE, "-O2", "-g", linking)
    symbols = symbols_of(path)
    start, size = symbols["outer"]
    record(path, [symbols[f"f{n}"][0] for n in range(count)] * 2 + list(range(start, start + size)))
    return path


@pytest.mark.threads
def test_a_large_compressed_section_on_several_threads_and_without_a_temporary_folder(brisk, monkeypatch):
    record_large_program("zlib", 16)
    alone = brisk.run("script", "--inline", "--jobs", 1)
    assert " leaf+" in alone.stdout and "damaged" not in alone.stderr
    assert brisk.run("script", "--inline", "--jobs", 4).stdout == alone.stdout
    monkeypatch.setenv("TMPDIR", "missing")
    assert brisk.run("script", "--inline", "--jobs", 4).stdout == alone.stdout


@pytest.mark.release_only
@pytest.mark.parametrize("method", ["none", "zlib"])
def test_debug_data_is_not_held_whole(brisk, method):
    path = record_large_program(method, 64)
    result = Program.find("time").run("-f", "%M", brisk.path, "script", "--inline")
    path.unlink()
    assert " leaf+" in result.stdout and int(result.stderr.split()[-1]) < 48 * 1024 and "damaged" not in result.stderr


def test_a_separate_debug_file(brisk, app):
    def split():
        Program.find("objcopy")("--only-keep-debug", "--compress-debug-sections", app, "app.debug")
        Program.find("objcopy")("--strip-debug", "--add-gnu-debuglink=app.debug", app)

    check(brisk, app, split)


@pytest.mark.threads
def test_the_c_library_on_several_threads(brisk):
    path = Path(re.search(r"/\S+/libc\.so\S*", Path("/proc/self/maps").read_text())[0])
    digits = build_id_of(path).hex()
    debug = Path("/usr/lib/debug/.build-id", digits[:2], digits[2:] + ".debug")
    if not debug.exists():
        pytest.skip("the C library's debug file is not installed")
    _, start, size = code_segment(path)
    generator = random.Random(1)
    functions = sorted({(at, length) for at, length in symbols_of(debug).values()
                        if start <= at < start + size and length > 256})
    addresses = [at + generator.randrange(length) for at, length in generator.sample(functions, 100)]
    record(path, addresses * 60)

    def base_names(stacks):
        return [[(name, os.path.basename(place)) for name, place in stack] for stack in stacks]

    assert base_names(stacks_of(brisk, "--jobs", 4)) == base_names(expected_stacks(path, addresses)) * 60


def test_the_text_of_inlined_frames(brisk, app, in_leaf):
    record(app, [in_leaf])
    place, distance = f"\t{in_leaf:16x}", f"+{in_leaf - symbols_of(app)['outer'][0]:#x}"
    assert brisk("script", "-F", "ip,sym,symoff,dso") == f"\n{place} outer{distance} ({app})\n\n"
    assert brisk("script", "-F", "ip,sym,symoff,dso", "--inline") == (
        f"\n{place} leaf{distance} (inlined)\n{place} middle{distance} (inlined)\n{place} outer{distance} ({app})\n\n")
    assert brisk("script", "-F", "ip,sym,dso,srcline", "--inline") == (
        f"\n{place} leaf\n  inlined.c:{line_of('total +=')} (inlined)\n"
        f"{place} middle\n  inlined.c:{line_of('leaf(count)')} (inlined)\n"
        f"{place} outer ({app})\n  inlined.c:{line_of('middle(count)')}\n\n")


def test_a_real_function_keeps_its_elf_name_and_is_not_called_inlined(brisk, app, in_leaf):
    record(app, [in_leaf])
    Program.find("objcopy")("--redefine-sym", "outer=renamed", app)
    assert brisk("script", "-F", "ip,sym,dso", "--inline").split("\n")[3].split()[1:] == ["renamed", f"({app})"]


@pytest.mark.parametrize("options", SOURCE_FIELDS)
def test_source_fields_match_perf(as_perf, toy, options):  # noqa: F811
    recording = toy.recording()
    for name in ("main", "main", "walk", "parse", "hash"):
        recording.sample(ip=toy.address(name, 4))
    recording.write()
    text = as_perf.answers(lambda program: program("script", *options.split()).replace(str(toy.path.parent), "FOLDER"))
    assert "toy.c:4" in text or "int walk(" in text


@pytest.mark.parametrize("options", SOURCE_FIELDS)
@pytest.mark.perf_6_1
def test_source_fields_of_optimised_code_match_perf(brisk, perf, app, options):
    sampled(app, every_address(app)).write()
    expected = perf("script", "-i", "perf.data", *options.split())
    assert brisk("script", *options.split()) == expected
    assert "inlined.c:" in expected or "total +=" in expected


def test_a_place_without_a_line_or_a_name(brisk, app, in_leaf):
    sampled(app, [in_leaf]).write()
    Program.find("objcopy")("--strip-all", app)
    assert brisk("script", "-F", "ip,srcline,srccode").split()[1:] == [f"app[{in_leaf:x}]"]
    assert "needs the field 'ip'" in brisk.fails("script", "-F", "tid,srcline")


@pytest.mark.parametrize("section", ["info", "abbrev", "str", "line", "rnglists", "aranges"])
def test_bad_dwarf_keeps_the_frame(brisk, app, in_leaf, section):
    record(app, [in_leaf])
    Path("noise").write_bytes(b"\xfe" * 700)
    Program.find("objcopy")("--update-section", f".debug_{section}=noise", app)
    assert inlined_names(brisk)[-1] == "outer"
    assert len(stacks_of(brisk)) == 1
    if section in ("info", "abbrev", "line"):
        assert "DWARF data is damaged" in brisk.run("script", "-F", "+srcline").stderr


@pytest.fixture
def debuginfod(plain, monkeypatch):
    """Debian's server on a loopback port, with the program and its source."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Program.find("debuginfod").path, "-F", "-d", ":memory:", "-c", "1", "-p", str(port), plain.parent]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        request = f"GET /buildid/{build_id_of(plain).hex()}/debuginfo HTTP/1.0\r\n\r\n".encode()
        for _ in range(600):
            assert server.poll() is None
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0 and client.send(request) and b" 200" in client.recv(20):
                    break
            time.sleep(0.05)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def test_debuginfod_is_asked_only_when_it_is_named(brisk, app, in_leaf, debuginfod, monkeypatch):
    record(app, [in_leaf])
    Program.find("objcopy")("--strip-all", app)
    assert names_in(brisk, "-G") == ["[unknown]"]
    monkeypatch.setenv("DEBUGINFOD_URLS", debuginfod)
    assert inlined_names(brisk) == CHAIN
    app.unlink()
    assert inlined_names(brisk) == CHAIN
