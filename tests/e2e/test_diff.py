"""`diff` and `flame --diff`."""

import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.perfdata import Event, Recording
from support.tools import compile_program, require_sampling
from support.toy_program import FUNCTIONS, Toy, lines_of, other_toy, random_recording, rows_of, toy  # noqa: F401

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def files(tmp_path_factory, toy, other_toy):  # noqa: F811
    """The second is so small that it lacks some rows."""
    folder = tmp_path_factory.mktemp("recordings")
    return [random_recording(toy, other_toy, seed, count).write(folder / f"{seed}.data")
            for seed, count in enumerate([200, 12, 300])]


@pytest.mark.release_only
@pytest.mark.parametrize("order, options", [
    ((0, 1), ""),
    ((1, 0), "-c delta -p -F"),
    ((1, 0), "-c ratio -p"),
    ((0, 1), "-c ratio -t ,"),
    ((1, 2), "-c wdiff:2,3 -F"),
    ((0, 1, 2), "-o 2"),
    ((0, 2), "-o 0 -s comm,dso"),
    ((0, 2), "-C app,worker --percentage relative -s comm,sym"),
    ((0, 2), "--time 1.0,1.1:1.1, -q"),
])
def test_tables_are_those_of_perf(as_perf, files, order, options):
    arguments = ["diff", *options.split(), *(files[index] for index in order)]
    as_perf.answers(lambda program: lines_of(program(*arguments).replace(str(files[0].parent), "")))


def test_default_files_and_configuration(brisk, toy):  # noqa: F811
    toy.of_stacks({"main": 1, "parse": 2, "scan": 1}).write("perf.data.old")
    toy.of_stacks({"main": 3, "parse": 1}).write()
    Path("home/.perfconfig").write_text("[diff]\ncompute = ratio\norder = 0\n")
    assert rows_of(brisk("diff", "-b", "-s", "sym")) == [
        ["50.00%", "0.500000", "[.]", "parse"], ["25.00%", "3.000000", "[.]", "main"]]


def test_renamed_programs_pair_up_by_symbol(brisk, toy, other_toy, tmp_path):  # noqa: F811
    renamed = Toy(tmp_path, "toy-after", list(reversed(FUNCTIONS)))
    toy.of_stacks({"main": 6, "main;parse": 4}).write("before")
    renamed.of_stacks({"main": 8, "main;parse": 2}).write("after")
    other_toy.of_stacks({"copy": 1}).write("unrelated")
    result = brisk.run("diff", "-c", "delta", "before", "after")
    assert rows_of(result.stdout) == [
        ["60.00%", "+20.00%", "toy", "[.]", "main"], ["40.00%", "-20.00%", "toy", "[.]", "parse"]]
    assert "toy-after in after has the functions of toy" in result.stderr
    assert len(rows_of(brisk("diff", "--no-pair-binaries", "before", "after"))) == 4
    assert len(rows_of(brisk("diff", "before", "unrelated"))) == 3
    assert [box[0] for box in compared_boxes(brisk, "before", "after")][-1] == (
        "parse (2 samples, 20.00%, -20.00 points, was 40.00%)")


def simulated_run(path, seed, count, first_slowdown=0.0):
    """200 threads with shares of very different sizes, and periods that vary as they do with -F."""
    chance, recording = random.Random(seed), Recording()
    weights = [1 / rank for rank in range(1, 201)]
    weights[0] *= 2 * (1 + first_slowdown)
    count = round(chance.gauss(count * sum(weights) / 7, count**0.5))
    template = recording.sample().records.pop()[:16]
    for tid in chance.choices(range(1, 201), weights, k=count):
        recording.records.append(template + recording.pack("iiQQ", tid, tid, 1, chance.randrange(500, 1500)))
    return recording.write(path)


def marked(text):
    return [row[-1] for row in rows_of(text) if "*" in row]


@pytest.mark.parametrize("method", ["delta", "ratio", "wdiff:1,1"])
def test_chance_marks_about_as_many_rows_as_the_confidence_allows(brisk, method):
    runs = [simulated_run(f"{seed}.data", seed, 20000) for seed in range(6)]
    for confidence, least, most in ((95, 10, 40), (80, 70, 135)):
        outputs = (brisk("diff", "-s", "tid", "-c", method, f"--significance={confidence}", *runs[i : i + 2])
                   for i in (0, 2, 4))
        assert least <= sum(len(marked(output)) for output in outputs) <= most  # of 600


def test_a_simulated_slowdown_is_marked(brisk):
    runs = simulated_run("before", 1, 40000), simulated_run("after", 2, 40000, 0.1)
    for method in ("delta", "ratio"):
        assert "1::1" in marked(brisk("diff", "-s", "tid", "-c", method, "--significance=99.9", *runs))
    assert "Noise" not in brisk("diff", *runs)


@pytest.mark.release_only
def test_a_real_slowdown_is_marked(brisk):
    require_sampling()
    program = compile_program("shares.c", "shares", "-O1", "-fno-ipa-cp")
    for name, slowdown in (("before", 0), ("after", 10)):
        brisk("record", "-q", "-N", "-e", "cpu-clock:u", "-c", 25000, "-o", name, program, slowdown)
    assert "planted" in marked(brisk("diff", "--significance", "before", "after"))


@pytest.mark.parametrize("options, message", [
    ("-c raito", "did you mean ratio"),
    ("-c wdiff:1", "two whole weights"),
    ("-o 2", "only 2"),
    ("--significance=100", "not a confidence"),
    ("-s dos", "did you mean dso"),
    ("missing.data", "missing.data"),
])
def test_bad_options(brisk, files, options, message):
    assert message in brisk.fails("diff", *files[:2], *options.split())


def test_a_mistyped_function_lists_the_near_ones(brisk, files):
    assert "did you mean parse?" in brisk.run("diff", "-S", "prase", *files).stderr


def test_a_missing_event_is_named(brisk):
    Recording().sample().write("perf.data.old")
    Recording(Event("instructions", config=1)).sample().write()
    assert "perf.data lacks the event cycles" in brisk.run("diff", "--significance").stderr


def compared_boxes(brisk, *files):
    """Each box's tooltip, and how much redder than blue it is."""
    brisk("flame", "--diff", *files, "-o", "change.svg")
    groups = ElementTree.parse("change.svg").findall(f"{SVG}g[@id='boxes']/{SVG}g")
    colours = [bytes.fromhex(group[1].get("fill")[1:]) for group in groups]
    return [(group[0].text, round((colour[0] - colour[2]) / 100)) for group, colour in zip(groups, colours)]


def test_flame_graph_of_the_change(brisk):
    Path("before").write_text("main;same 20\nmain;faster 60\nmain;slower 10\nmain;gone 10\n")
    Path("after").write_text("main;same 40\nmain;faster 40\nmain;slower 100\nmain;new 20\n")
    assert compared_boxes(brisk, "before", "after")[2:] == [
        ("faster (40 samples, 20.00%, -40.00 points, was 60.00%)", -2),
        ("new (20 samples, 10.00%, +10.00 points, was 0.00%)", 0),
        ("same (40 samples, 20.00%, +0.00 points, was 20.00%)", 0),
        ("slower (100 samples, 50.00%, +40.00 points, was 10.00%)", 2),
    ]
    picture = ElementTree.parse("change.svg")
    assert "against 100 before (10.00% in stacks that are gone)" in picture.find(f".//{SVG}text[@id='subtitle']").text
    stored = json.loads(picture.find(f"{SVG}script[@id='graph']").text)
    assert [share for share, _ in stored["changes"]] == [1, 1, 0.6, 0, 0.2, 0.1]
    assert "two files" in brisk.fails("flame", "--diff", "before")
    assert "overwrite" in brisk.fails("flame", "--diff", "before", "after", "-o", "after")
