"""The summary format, `reduce`, and the commands that read summaries."""

import hashlib
import json
import random
import re
import struct
from pathlib import Path

import pytest

from support.summaries import HEADER_SIZE, Source, body_of, file_of, write_summary
from support.tools import Program
from support.toy_program import Toy, lines_of, other_toy, random_recording, rows_of, toy  # noqa: F401

GOLDEN = [Source({"main;solve": 300, "main;solve;solve": 2, "main": 1}, 0, 3, host="n0", lost=1),
          Source({"main;solve": 100, "main;wait": 200}, 1, 3, host="n1", period=2**40)]


@pytest.fixture
def reduced(brisk, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy, event_count=2).write()
    brisk("reduce")
    return "perf.brisk"


def test_version_1_stays_readable(brisk):
    golden = write_summary("golden.brisk", *GOLDEN)
    assert hashlib.sha256(golden.read_bytes()).hexdigest() == (
        "36c42c7d06ba4b7036318ecfac191f103c899ba14a2b93415f3bd633a515665d")
    assert brisk("fold", golden).splitlines() == [
        "app;main 1000", f"app;main;solve {300000 + 100 * 2**40}", "app;main;solve;solve 2000",
        f"app;main;wait {200 * 2**40}"]
    assert lines_of(brisk("report", "--header-only", "-i", golden))[:4] == [
        "# Summary of 2 ranks (missing: 2), longest wall time 3.000 s, CPU time ~4.000 s, 1 samples lost",
        f"#   cpu-clock: 603 samples of weight {303000 + 300 * 2**40}, counted 24690",
        "# rank 0 on n0, wall time 3.000 s, CPU time ~2.000 s, 1 samples lost",
        "#   cpu-clock: 303 samples of weight 303000, counted 12345"]


def test_version_2_is_written_as_specified(brisk):
    parts = [write_summary(f"{source.rank}.brisk", source) for source in GOLDEN]
    written = brisk("merge", *parts, "-o", "-", text=False)
    assert written[:12] == b"BRISKSUM\2\0\0\0"
    assert Program.find("zstd")("-d", input=written[HEADER_SIZE:], text=False) == body_of(*GOLDEN, version=2)


@pytest.mark.parametrize("options", [
    [], ["--tid", "--all"], ["--event-filter", "instructions"], ["--comms", "worker"], ["--dsos", "libother.so"],
    ["--symbols", "scan,walk"]])
def test_fold_of_a_summary_is_that_of_its_recording(brisk, reduced, options):
    assert brisk("fold", reduced, *options) == brisk("fold", "perf.data", *options) != ""


@pytest.mark.parametrize("options", [
    ["-g", "caller"], ["--no-children", "-n", "--sort", "pid,sym"], ["--hierarchy"], ["--dsos", "toy", "-g", "none"]])
def test_report_of_a_summary_is_that_of_its_recording(brisk, toy, other_toy, options):  # noqa: F811
    random_recording(toy, other_toy).write()
    brisk("reduce")
    ours, theirs = (rows_of(brisk("report", "-i", path, *options)) for path in ("perf.brisk", "perf.data"))
    assert sorted(ours) == sorted(theirs) != []


def test_diff_takes_summaries_on_either_side(brisk, toy):  # noqa: F811
    for name, stacks in ("old", {"main;parse": 3, "main;emit": 1}), ("new", {"main;parse": 1, "main;emit": 4}):
        brisk("reduce", "-i", toy.of_stacks(stacks).write(f"{name}.data"), "-o", f"{name}.brisk")
    expected = brisk("diff", "old.data", "new.data")
    assert "+55.00%" in expected
    for old, new in ("old.brisk", "new.brisk"), ("old.data", "new.brisk"), ("old.brisk", "new.data"):
        assert brisk("diff", old, new) == expected


def test_a_summary_needs_no_binaries(brisk, tmp_path):
    program = Toy(tmp_path, "gone")
    program.of_stacks({"main;parse": 2}).write()
    brisk("reduce")
    program.path.unlink()
    assert brisk("fold", input=Path("perf.brisk").read_bytes(), text=False) == b"app;main;parse 200\n"
    brisk("flame", "-i", "perf.brisk", "-o", "flame.svg")
    assert "parse" in Path("flame.svg").read_text()


@pytest.mark.threads
def test_reduce_is_the_same_on_any_number_of_threads(brisk, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy, count=6000, event_count=2).write()
    assert len({brisk("reduce", "--jobs", jobs, "-o", "-", text=False) for jobs in (1, 4)}) == 1


def test_reduce_filters_and_labels(brisk, reduced):
    brisk("reduce", "--comms", "worker", "--rank", "3/4", "-o", "part.brisk")
    assert brisk("fold", "part.brisk") == brisk("fold", "perf.data", "--comms", "worker")
    assert "Summary of rank 3 on test" in brisk("report", "--header-only", "-i", "part.brisk")
    assert "'4/4' is not a rank" in brisk.fails("reduce", "--rank", "4/4")


@pytest.mark.parametrize("words, message", [
    (["fold", "--time", "10%/1"], "--time needs a recording"), (["fold", "--addrs"], "--addrs needs a recording"),
    (["fold", "--max-stack", "2"], "--max-stack needs a recording"), (["report", "-C", "1"], "--cpu needs a recording"),
    (["report", "--sort", "srcline"], "'srcline' needs a recording"),
    (["report", "--stats"], "--stats needs a recording"),
    (["report", "--sort", "pid"], "only the names of threads"), (["report", "--tid", "8"], "only the names of threads"),
    (["script"], "it is a summary"), (["reduce"], "it is a summary")])
def test_what_a_summary_lacks_is_refused(brisk, words, message):
    assert message in brisk.fails(*words, "-i", write_summary("all.brisk", *GOLDEN))


@pytest.mark.parametrize("is_pipe", [False, True])
def test_a_summary_remembers_that_its_recording_was_cut(brisk, reduced, toy, other_toy, is_pipe):  # noqa: F811
    whole = random_recording(toy, other_toy).as_pipe() if is_pipe else Path("perf.data").read_bytes()
    Path("whole.data").write_bytes(whole)
    Path("cut.data").write_bytes(whole[:len(whole) // 2 | 1])
    assert "is truncated" in brisk.run("reduce", "-i", "cut.data", "--rank", "1/2", "-o", "cut.brisk").stderr
    assert brisk("fold", "-i", "cut.brisk") == brisk("fold", "-i", "cut.data") != ""
    brisk("reduce", "-i", "whole.data", "--rank", "0/2", "-o", "whole.brisk")
    assert "cut short" not in brisk.run("fold", "-i", "whole.brisk").stderr
    for words in ("merge", "whole.brisk", "cut.brisk", "-o", "all.brisk"), ("report", "--ranks", "-i", "all.brisk"):
        assert re.search(r"recording of rank 1\b.* was cut short", brisk.run(*words).stderr)
    assert "cut.data is damaged" in brisk.fails("merge", "whole.brisk", "cut.data", "-o", "all.brisk")


def test_reduce_loses_nothing_when_it_fails(brisk, reduced):
    recording, summary = Path("perf.data").read_bytes(), Path(reduced).read_bytes()
    assert "perf.data is a recording" in brisk.fails("reduce", "-o", "perf.data")
    middle = len(recording) // 2
    Path("bad.data").write_bytes(recording[:middle] + bytes(1024) + recording[middle + 1024:])
    assert "bad.data is damaged" in brisk.fails("reduce", "-i", "bad.data")
    assert (Path("perf.data").read_bytes(), Path(reduced).read_bytes()) == (recording, summary)
    assert not list(Path().glob(".*part"))


@pytest.mark.parametrize("spoil, message", [
    (lambda data: data[:15], "cut short"), (lambda data: data[:-1], "cut short"),
    (lambda data: data + data, "more follows its end"), (lambda data: data[:-1] + b"?", "checksum is wrong"),
    (lambda data: data[:8] + struct.pack("<I", 3) + data[12:], "version 3, and this brisk reads up to 2"),
    (lambda data: file_of(b"\xff\xff\xff\xff\x0f"), "strings are not valid")])
def test_damage_is_named(brisk, spoil, message):
    Path("bad.brisk").write_bytes(spoil(file_of(body_of(*GOLDEN))))
    error = brisk.fails("report", "-i", "bad.brisk")
    assert "bad.brisk" in error and message in error


def test_any_body_under_a_right_checksum_is_refused_or_merged(brisk):
    chance, body = random.Random(1), body_of(*GOLDEN)
    Path("all").mkdir()
    for position in range(len(body)):
        Path(f"all/cut{position}.brisk").write_bytes(file_of(body[:position]))
        for value in 0, 0xFF, chance.randrange(1, 8):
            changed = body[:position] + bytes([value]) + body[position + 1:]
            Path(f"all/{position}-{value}.brisk").write_bytes(file_of(changed))
    notes = brisk.run("merge", "--skip-bad", "all").stderr
    assert all(f"all/cut{position}.brisk is damaged" in notes for position in range(len(body)))
    readable = [line.split()[3] for line in notes.splitlines() if " is a duplicate" in line]
    for path in chance.sample(readable, 8):
        assert json.loads(brisk("report", "--ranks", "--json", "-i", path))["ranks"] == 2
        brisk("report", "-i", path)
