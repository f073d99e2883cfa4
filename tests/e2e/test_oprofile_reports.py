"""OProfile's layouts, specifications and refusals, on recordings whose counts are known."""

import ctypes.util
import platform
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.binaries import symbols_of
from support.oprofile import image_rows, symbol_rows
from support.perfdata import BASIC, CPU, Event, Recording
from support.tools import Program, compile_program
from support import toy_program

toy, other_toy = toy_program.toy, toy_program.other_toy

STACKS = {"main;parse": 6, "main;parse;scan": 3, "main;walk;walk;walk": 1}
RULE = "-" * 79


def save(recording, name="current"):
    folder = Path("oprofile_data/samples") / name
    folder.mkdir(parents=True)
    recording.write(folder / "perf.data")
    return folder


@pytest.fixture
def stacks(toy):
    return save(toy.of_stacks(STACKS))


@pytest.fixture
def mixed(toy, other_toy):
    """Process 10 runs toy and spends a quarter in the library. Process 30 runs the library."""
    recording = toy.recording(Event(sample_type=BASIC | CPU))
    other_toy.map_into(recording, 10, 30)
    for pid, cpu, address, count in [(10, 0, toy.address("main"), 3), (10, 1, other_toy.address("copy"), 1),
                                     (30, 1, other_toy.address("compare"), 1)]:
        for _ in range(count):
            recording.sample(ip=address, pid=pid, cpu=cpu)
    return save(recording)


def test_image_summary(brisk, mixed):
    lines = brisk("opreport").splitlines()
    assert re.fullmatch(r"Counted cycles events \(.*\) with a unit mask of 0x00 \(No unit mask\) count 1000", lines[1])
    titles = ["      cycles:1000|", "  samples|      %|", "-" * 18]
    assert lines[2:] == [*titles, "        4 80.0000 toy", *("\t" + title for title in titles),
                         "\t        3 75.0000 toy", "\t        1 25.0000 libother.so", "        1 20.0000 libother.so"]
    assert brisk("opreport", "-nx") == "        3 75.0000 toy\n        1 25.0000 libother.so\n"
    assert "\t        3 60.0000 toy\n" in brisk("opreport", "-%")


def test_symbol_summary(brisk, mixed):
    assert brisk("opreport", "-l", "toy").splitlines()[2:] == [
        "samples  %        image name               symbol name",
        "3        75.0000  toy                      main",
        "1        25.0000  libother.so              copy"]
    assert brisk("opreport", "-lnx", "toy") == "3        100.000  main\n"


@pytest.mark.parametrize("words, names", [
    ("libother.so", "compare copy"), ("image:libother.so", "compare"), ("image-exclude:lib*", "main copy"),
    ("lib-image:toy", "main"), ("lib-image-exclude:*/toy", "compare copy"), ("cpu:0", "main"), ("tgid:30", "compare"),
    ("tid:10", "main copy"), ("event:CPU_CLK_UNHALTED count:1000 unit-mask:0x0 toy", "main copy"),
    ("-i copy,main", "main copy"), ("-e main", "compare copy"), ("-t 50", "main"), ("-s symbol", "compare copy main"),
    ("-r -s symbol", "main copy compare"), ("session:* session-exclude:previous -x", "main compare"),
])
def test_selection(brisk, mixed, words, names):
    assert [key[-1] for key in symbol_rows(brisk("opreport", "-l", *words.split()))] == names.split()


def test_columns_for_cpus(brisk, mixed):
    (mixed / "settings").write_text("version=1\nseparate-cpu=1\n")
    assert brisk("opreport", "-lnx", "-m", "lib").splitlines()[0].split() == "3 100.000 0 0 toy main".split()
    assert image_rows(brisk("opreport", "-m", "cpu,lib")) == {("toy", None): 3, ("libother.so", None): 2}
    (mixed / "settings").write_text("version=2\n")
    assert "newer brisk" in brisk.fails("opreport")


def test_call_graph_counts_recursion_once(brisk, stacks):
    blocks = [block.strip("\n").split("\n") for block in brisk("opreport", "-cn").split(RULE)]
    assert blocks[1] == ["  9        100.000  main", "6        60.0000  parse",
                         "  6        66.6667  parse [self]", "  3        33.3333  scan"]
    assert sorted(blocks[3]) == ["  1        50.0000  main", "  1        50.0000  walk", "  1        50.0000  walk",
                                 "  1        50.0000  walk [self]", "1        10.0000  walk"]


def test_details_and_xml(brisk, toy, stacks):
    start = toy.symbols["parse"][0]
    assert [line.split() for line in brisk("opreport", "-dgan").splitlines()[:2]] == [
        f"{start:08x} 6 6 60.0000 60.0000 toy.c:2 parse".split(),
        f"{start + 4:08x} 6 6 100.000 100.000 toy.c:2".split()]
    root = ElementTree.fromstring(brisk("opreport", "-Xc"))
    names = {data.get("id"): data.get("name") for data in root.iter("symboldata")}
    counts = {names[symbol.get("idref")]: symbol.findtext("count") for symbol in root.findall("binary/symbol")}
    assert counts == {"parse": "6", "scan": "3", "walk": "1", "main": None}


def test_difference(brisk, toy, stacks):
    save(toy.of_stacks({"parse": 3, "scan": 6, "emit": 1}), "previous")
    text = brisk("opreport", "-n", *"toy { session:previous } { }".split())
    assert [line.split()[2:] for line in text.splitlines()] == [
        ["+100.000", "parse"], ["-50.0000", "scan"], ["+++", "walk"], ["---", "emit"]]


def test_source_tree_and_moved_files(brisk, toy, stacks):
    source = toy.path.with_suffix(".c")
    assert brisk("opannotate", "-s", "-o", "tree") == ""
    lines = Path(f"tree{source}").read_text().splitlines()
    assert lines[0] == " " * 15 + ":int main(int x) { return x * 7 + 1; }"
    assert lines[1] == "     6 60.0000 :int parse(int x) { return x * 7 + 1; } /* parse total:      6 60.0000 */"
    assert f' * Total samples for file : "{source}"' in lines[8:]
    assert "the source itself" in brisk.fails("opannotate", "-s", "-o", "/")
    Path("moved").mkdir()
    Path("moved/toy.c").write_text(source.read_text().replace("x", "moved"))
    shutil.copystat(source, "moved/toy.c")
    for view in ("-s", "-sa"):
        assert "int parse(int moved)" in brisk("opannotate", view, "-d", "moved", "-b", source.parent)
    assert "no source file" in brisk.fails("opannotate", "-s", "--exclude-file", "*.c")


def test_image_path(brisk, toy):
    recording = toy.recording().mmap(10, 0x7000_0000, 0x10000, "/gone/tool", build_id=toy.build_id)
    save(recording.sample(ip=toy.address("emit") - toy.base + 0x7000_0000))
    shutil.copy(toy.path, "tool")
    assert "(no symbols)" in brisk("opreport", "-l") and "emit" in brisk("opreport", "-l", "-p", "home,.")


def test_gmon_counts_beyond_16_bits(brisk, toy):
    recording = toy.recording()
    for name, count in {"parse": 70000, "scan": 7}.items():
        for _ in range(count):
            recording.sample(ip=toy.address(name, 4))
    save(recording)
    brisk("opgprof", "toy")
    text = Program.find("gprof")("-bp", toy.path)
    assert re.findall(r"(\d+)\.00 +(\w+)$", text, re.MULTILINE) == [("70000", "parse"), ("7", "scan")]


def test_opgprof_says_how_much_gprof_will_misplace(brisk):
    names = ["plain", "a.isra.0", "other", "c.part.0", "d.cold"]
    # Newer versions of gprof leave out the last function.
    Path("copies.c").write_text("".join(f'static int f{index}(int) asm("{name}"); int f{index}(int x) {{ return x; }}'
                                        for index, name in enumerate([*names, "last"])))
    library = compile_program(Path("copies.c"), "copies", "-shared", "-nostdlib", "-fPIC")
    recording, symbols = Recording().mmap(10, 0x10000, 0x10000, library), symbols_of(library)
    for index, name in enumerate(names):
        for _ in range(2**index):
            recording.sample(ip=0x10000 + symbols[name][0] + 4)
    save(recording)
    warning = brisk.run("opgprof", "copies").stderr
    listed = re.findall(r"\d\.00 +(\S+)$", Program.find("gprof")("-bp", library), re.MULTILINE)
    misplaced = sum(2**index for index, name in enumerate(names) if name not in listed)
    assert f"give {100 * misplaced / 31:.1f}% of the samples to the wrong" in warning and "d.cold" in warning


def test_merge_takes_the_current_session(brisk, toy, stacks):
    save(toy.of_stacks({"emit": 1}), "previous")
    brisk("merge", "oprofile_data")
    assert brisk("fold", "perf.brisk") == brisk("fold", "oprofile_data")


@pytest.mark.parametrize("name", "operf ocount opreport opannotate ophelp opgprof oparchive opimport".split())
def test_version(brisk, name):
    result = brisk.run(name, "--version")
    assert result.stdout.startswith(brisk("version").strip()) and not result.stderr


@pytest.mark.threads
def test_opimport_checks_copies_and_adds(brisk, toy, other_toy):
    toy_program.random_recording(toy, other_toy).write("in")
    assert "nothing to convert" in brisk.run("opimport", "-a", "abi", "-o", "out", "in").stderr
    assert Path("out").read_bytes() == Path("in").read_bytes()
    brisk("opimport", "-o", "out", "in")
    assert image_rows(brisk("opreport", "--recording", "out"))["toy", None] == 1200
    Path("text").write_text("not a recording")
    brisk.fails("opimport", "-o", "other", "text")
    assert not Path("other").exists()


def test_oprofiles_own_files_are_refused(brisk):
    sample = Path("oprofile_data/samples/current/{root}/bin/ls/{dep}/{root}/bin/ls/CYCLES.100000.0.all.all.all")
    sample.parent.mkdir(parents=True)
    sample.write_bytes(b"DAE\n" + bytes(200))
    for words in (["opreport"], ["report", "-i", "oprofile_data"], ["opimport", "-o", "x", sample], ["operf", "true"]):
        assert "OProfile's own format" in brisk.fails(*words)
    assert sample.exists()


@pytest.mark.parametrize("words, message", [
    ("opcontrol --start --vmlinux=x", "operf --system-wide"), ("operf", "name what to profile"),
    ("operf -e cyles:1000 true", "did you mean cycles"), ("operf -e cycles true", "NAME:COUNT"),
    ("operf -e cycles:0 true", "between samples"), ("operf -e cpu-clock:9:7 true", "no unit mask '7'"),
    ("ocount -e cs:0:0:0 true", "nothing is counted"), ("ocount -t true", "needs --process-list"),
    ("ocount -i 5:x true", "MILLISECONDS"), ("ophelp -c i386/skylak", "i386/skylake"),
    ("opreport sesion:x", "did you mean session"), ("opreport session:gone", "holds no samples"),
    ("opreport {a}", "spaces round"), ("opreport -c { } { }", "comparison"), ("opreport nothing", "no sample of"),
    ("opreport event:x", "its events are cycles"), ("opreport cpu:0", "which CPU"), ("opreport -m x", "none of"),
    ("opannotate", "--source, --assembly"), ("opannotate -a -o x", "--source alone"),
    ("opannotate -a --objdump-params=-x", "takes only"), ("oparchive", "--output-directory"),
])
def test_bad_input(brisk, stacks, words, message):
    assert message in brisk.fails(*words.split())


def test_unit_masks_of_another_processor(brisk):
    if platform.machine() != "x86_64" or not ctypes.util.find_library("pfm"):
        pytest.skip("needs libpfm4 for x86")
    listing = brisk.run("ophelp", "-c", "i386/skylake")
    assert re.search(r"^L2_RQSTS: .*\n(\t.*\n)*\t0x\w+: \(name=MISS\)", listing.stdout, re.MULTILINE)
    assert brisk("ophelp", "-c", "skl", "l2_rqsts") == f"{0x24}\n"
    assert brisk("ophelp", "-c", "skl", "-e", "L2_RQSTS:1000:0x3f", "L2_RQSTS:1000:miss") == "0 1 \n"
    assert "did you mean MISS" in brisk.fails("ophelp", "-c", "skl", "-e", "L2_RQSTS:1000:MIS")
    assert ElementTree.fromstring(brisk("ophelp", "-Xc", "skl")).findall("event[@event_name='L2_RQSTS']/unit_masks/*")
