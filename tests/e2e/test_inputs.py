"""Every view takes every kind of input, with one set of filters, and opens on the event that was named first."""

import gzip
import json
import lzma
import random
import re
from pathlib import Path

import pytest

from support.page_data import page_data
from support.perfdata import BASIC, CALLCHAIN, CONTEXT_USER, ID, Event
from support.tools import Program, go_pprof
from support.toy_program import Toy, other_toy, random_recording, rows_of, toy  # noqa: F401

HEADING = "app 1 1.000000: 100 cpu-clock: "
LEAF, MAIN = "\t1175 leaf+0xc (/x/app)", "\t1200 main+0x7 (/x/app)"


def subtitle(brisk, *arguments, **options):
    return re.search(r'id="subtitle"[^>]*>([^<]*)', brisk("flame", "-o", "-", *arguments, **options))[1]


@pytest.fixture
def saved(brisk, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy).write()
    brisk("reduce")
    Path("run.txt").write_text(brisk("script", "-F", "+pid"))
    Path("run.folded").write_text(brisk("fold"))
    Path("run.folded.gz").write_bytes(gzip.compress(Path("run.folded").read_bytes()))
    Path("perf.data.gz").write_bytes(gzip.compress(Path("perf.data").read_bytes()))
    Path("perf.brisk.xz").write_bytes(lzma.compress(Path("perf.brisk").read_bytes()))


@pytest.mark.parametrize("path", ["run.txt", "run.folded", "run.folded.gz", "perf.data.gz", "perf.brisk.xz"])
def test_every_view_takes_every_input(brisk, saved, path):
    table = ["report", "-s", "sym", "-g", "none", "--no-children"]
    assert rows_of(brisk(*table, "-i", path)) == rows_of(brisk(*table)) != []
    assert brisk("fold", "-i", "-", input=Path(path).read_bytes(), text=False).decode() == brisk("fold")
    assert page_data(brisk, "-i", path)["events"][0]["weight"] == page_data(brisk)["events"][0]["weight"]
    changes = [row[1] for row in rows_of(brisk("diff", "perf.data", path))]
    assert len(changes) > 3 and {change.lstrip("+-") for change in changes} == {"0.00%"}
    assert gzip.decompress(brisk("export", "--format", "pprof", "-i", path, "-o", "-", text=False))


@pytest.mark.parametrize("path", ["run.txt", "perf.brisk"])
def test_filters_mean_the_same_for_every_input(brisk, saved, other_toy, path):  # noqa: F811
    full_path = re.search(r"\((\S*libother.so)\)", Path("run.txt").read_text())[1]
    for options in ["-p", "app"], ["-p", "20"], ["-c", "worker"], ["--dsos", full_path], ["-S", "scan"]:
        assert brisk("fold", "-i", path, *options) == brisk("fold", *options) not in ("", brisk("fold"))
    table = ["report", "-g", "none", "--no-children", "--dsos", full_path]
    assert rows_of(brisk(*table, "-i", path)) == rows_of(brisk(*table)) != []
    assert "worker;" in brisk("fold", "-i", path, "-p", "app")


@pytest.mark.parametrize("words, message", [
    (["report", "-s", "srcline"], "needs a recording, and run.folded is folded stacks"),
    (["report", "-s", "pid"], "needs ids"), (["report", "--header"], "--header needs a recording"),
    (["flame", "--dsos", "toy"], "--dsos needs a recording"),
    (["export", "--format", "firefox"], "the format firefox needs a recording")])
def test_what_an_input_lacks_is_named(brisk, saved, words, message):
    assert message in brisk.fails(*words, "-i", "run.folded")


def test_a_summary_keeps_its_notes(brisk, toy):  # noqa: F811
    recording = toy.recording(Event("cycles", sample_type=BASIC))
    for time in range(10):
        recording.sample(0, toy.address("main", 4) if time % 2 else 0x10, time=time + 1)
    recording.write()
    note = "50.0% of samples lie where the recording shows nothing mapped"
    assert note in brisk.run("reduce", "--rank", "0/2", "-o", "0.brisk").stderr
    brisk("reduce", "--rank", "1/2", "-o", "1.brisk")
    brisk("merge", "0.brisk", "1.brisk", "-o", "all.brisk")
    assert note in brisk.run("report", "-i", "all.brisk").stderr
    assert any(note in each["text"] for each in page_data(brisk, "-i", "all.brisk")["notes"])


def test_the_totals_of_a_page_are_those_of_the_whole_run(brisk, toy):  # noqa: F811
    recording = toy.recording(Event("cpu-clock", type=1, sample_type=BASIC))
    for step in range(100):
        recording.sample(0, toy.address("main", 4), time=10**9 + step * 10**6, period=10**6)
    recording.write()
    whole, part = page_data(brisk), page_data(brisk, "--time", "1.0,1.0095")
    assert (part["about"], part["events"][0]["samples"]) == (whole["about"], 10)
    assert whole["about"]["cpu"]["value"] == 10**8


def write_events(toy, samples, path="perf.data"):  # noqa: F811
    """`samples` has a function and a count for each event's name. The last event has the earliest samples."""
    recording = toy.recording(*(Event(name, config=i, sample_type=BASIC | ID | CALLCHAIN)
                                for i, name in enumerate(samples)))
    time = 0
    for index, (function, count) in reversed(list(enumerate(samples.values()))):
        for time in range(time + 1, time + 1 + count):
            stack = [toy.address(function, 4), toy.address("main", 4)]
            recording.sample(index, stack[0], time=time, period=10, callchain=[CONTEXT_USER, *stack])
    recording.write(path)


def test_views_open_on_the_event_that_was_named_first(brisk, toy):  # noqa: F811
    write_events(toy, {"misses": ("scan", 3), "faults": ("walk", 5)})
    brisk("reduce")
    Path("run.txt").write_text(brisk("script", "--header"))
    for path in "perf.data", "perf.brisk", "run.txt":
        assert brisk("fold", path) == "app;main;scan 30\n"
        assert subtitle(brisk, "-i", path) == "3 samples of misses"
        data = page_data(brisk, "-i", path)
        assert data["events"][data["firstEvent"]]["name"] == "misses"
        assert json.loads(brisk("export", "--format", "speedscope", "-i", path, "-o", "-"))["name"].endswith("misses")
    write_events(toy, {"faults": ("walk", 7), "misses": ("scan", 4)}, "after.data")
    assert subtitle(brisk, "--diff", "perf.data", "after.data") == "4 samples of misses, against 3 before"
    write_events(toy, {"faults": ("walk", 7)}, "after.data")
    assert "after.data: no samples of the event 'misses'" in brisk.fails("flame", "--diff", "perf.data", "after.data")


def test_text_without_a_header_opens_on_cpu_time(brisk):
    text = f"{HEADING.replace('cpu-clock', 'page-faults')}\n{MAIN}\n\n{HEADING}\n{LEAF}\n\n"
    assert brisk("fold", input=text) == "app;leaf 100\n"
    assert brisk("fold", input=text.replace("page-faults", "instructions:u")) == "app;main 100\n"


def test_the_events_of_a_hybrid_processor_are_one(brisk, toy):  # noqa: F811
    write_events(toy, {"cpu_core/cycles/u": ("scan", 3), "cpu_atom/cycles/u": ("walk", 5), "faults": ("scan", 1)})
    brisk("reduce")
    Path("run.txt").write_text(brisk("script"))
    for path in "perf.data", "perf.brisk", "run.txt":
        assert brisk("fold", path) == brisk("fold", path, "--event-filter", "cycles") == (
            "app;main;scan 30\napp;main;walk 50\n")
        assert brisk("fold", path, "--event-filter", "cpu_atom/cycles/u") == "app;main;walk 50\n"
        assert subtitle(brisk, "-i", path) == "8 samples of cycles:u"
        data = page_data(brisk, "-i", path)
        assert (data["events"][data["firstEvent"]]["name"], data["events"][data["firstEvent"]]["samples"]) == (
            "cycles:u", 8)
    assert re.findall(r"Event '(.*)'", brisk("diff", "perf.data", "perf.brisk"))[0] == "cycles:u"
    assert re.findall(r"of event '(.*)'", brisk("report")) == ["cpu_core/cycles/u", "cpu_atom/cycles/u", "faults"]
    threads = json.loads(brisk("export", "--format", "firefox", "-o", "-"))["threads"]
    assert len(threads[0]["samples"]["data"]) == 8


def test_pprof_gets_the_program_first(brisk):
    text = f"{HEADING}\n\t10 copy (/lib/liba.so.1)\n{MAIN}\n\t20 start (/lib/libc.so.6)\n\n"
    Path("profile.pb.gz").write_bytes(brisk("export", "--format", "pprof", "-o", "-", input=text.encode(), text=False))
    assert re.search(r"^File: app$", go_pprof("-top", "profile.pb.gz"), re.M)


@pytest.mark.parametrize("name, folded", [
    ("Codec<(Mode)0>::pack", None), ("<(A, B) as T>::f", None), ("f(int)::{lambda()#1}::operator()", None),
    ("(anonymous namespace)::f", None), ("net.(*Conn).Read", None), ("g<void (int)>", None), ("Stubs (1)", None),
    ("Codec<(Mode)0>::pack(int (*)(char)) const", "Codec<(Mode)0>::pack"), ("F::operator()(int)", "F::operator()"),
    ("f(long) [clone ._omp_fn.0]", "f [clone ._omp_fn.0]"), ("A.b(I)[Ljava/lang/String;", "A.b"),
    ("f(int)@plt", "f@plt")])
def test_fold_cuts_only_a_parameter_list(brisk, name, folded):
    assert brisk("fold", input=f"{HEADING}\n\t10 {name}+0x1 (/x/app)\n\n") == f"app;{folded or name} 100\n"


@pytest.mark.parametrize("suffix", ["._omp_fn.0", "._omp_fn.1", ".omp_outlined.2"])
def test_a_parallel_region_has_a_name_of_its_own(brisk, tmp_path, suffix):
    program = Toy(tmp_path, "regions", ["main", "region"])
    Program.find("objcopy")("--redefine-sym", f"region=_Z5solvel{suffix}", program.path)
    recording = program.recording(Event("cycles", sample_type=BASIC))
    recording.sample(0, program.address("region", 4))
    recording.write()
    assert brisk("fold") == f"app;solve{suffix} 1\n"


def test_lines_are_in_byte_order(brisk):
    chance, words = random.Random(1), ["f", "f.cold", "f 2x", "fg", "f<", "g"]
    lines = {";".join(chance.choices(words, k=chance.randint(1, 4))) for _ in range(300)}
    folded = brisk("fold", input="".join(f"{line}; 1\n" for line in lines))
    assert [line.removesuffix(" 1") for line in folded.splitlines()] == sorted(lines)


def test_fractional_weights_stay_what_they_are(brisk):
    text = "main;solve 1.5\nmain;write 0.25\nmain;solve 2\nmain;read 1e-05\n"
    assert brisk("fold", input=text) == "main;read 0.00001\nmain;solve 3.5\nmain;write 0.25\n"
    assert "<title>solve (3.5, 93.33%)" in brisk("flame", "-o", "-", input=text)
    assert "line 2 may part thousands" in brisk.fails("fold", input="main;a 900\nmain;b 1.200\n")


def test_two_counts_are_drawn_as_a_difference(brisk):
    text = "main;parse 10 30\nmain;render 30 10\n"
    assert "<title>parse (30 samples, 75.00%, +50.00 points, was 25.00%)" in brisk("flame", "-o", "-", input=text)
    assert brisk("fold", "--event-filter", "before", input=text) == "main;parse 10\nmain;render 30\n"
    assert brisk("fold", input="main;worker 7 30\nmain;render 10\n") == "main;render 10\nmain;worker 7 30\n"


@pytest.mark.parametrize("title", ["Profile of run 3", "Stacks of the night's run"])
def test_a_title_is_no_stack(brisk, title):
    result = brisk.run("fold", input=f"{title}\nC2 Compiler 4\nC2 Compiler;a 5\n\ufeffmain;b 6\n")
    assert result.stdout == "C2 Compiler 4\nC2 Compiler;a 5\nmain;b 6\n" and "left out line 1" in result.stderr


@pytest.mark.parametrize("lines, note", [
    ([HEADING, LEAF, "Failed to open /x.so, continuing without symbols", MAIN, ""], "line 3"),
    ([HEADING, "Warning:", LEAF, MAIN, ""], "line 2"),
    ([HEADING, "", LEAF, "", MAIN, "", "", ""], None),
    ([HEADING, "", LEAF.expandtabs(), "", MAIN.expandtabs(), "", "", ""], None),
    ([HEADING, f"\x1b[01;31m\x1b[K{LEAF}\x1b[m", MAIN, ""], None),
    ([HEADING, LEAF.expandtabs().replace(" ", "\u00a0"), MAIN, ""], None)])
def test_script_text_as_people_save_it(brisk, lines, note):
    result = brisk.run("fold", input="\n".join(lines) + "\n")
    assert result.stdout == "app;main;leaf 100\n"
    assert note in result.stderr if note else not result.stderr


@pytest.mark.threads
def test_any_number_of_threads_gives_the_same_output(brisk, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy, count=3000, event_count=2).write()
    for words in (["report"], ["report", "-g", "callee,0"], ["fold"], ["flame", "-o", "-"], ["html", "-o", "-"],
                  ["reduce", "-o", "-"], ["export", "--format", "pprof", "-o", "-"],
                  ["export", "--format", "firefox", "-o", "-"]):
        assert len({brisk(*words, "--jobs", jobs, text=False) for jobs in (1, 2, 64)}) == 1, words
