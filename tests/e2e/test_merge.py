"""`merge` and `report --ranks`."""

import json
import random
import resource
import statistics
from pathlib import Path

import pytest

from support.perfdata import BASIC, ID, Event
from support.summaries import PERIOD, Source, folded, random_sources, write_ranks, write_summary
from support.toy_program import other_toy, random_recording, rows_of, toy  # noqa: F401


def merged(brisk, *arguments):
    return brisk("merge", *arguments, "-o", "-", text=False)


@pytest.mark.threads
@pytest.mark.parametrize("seed", range(3))
def test_neither_order_nor_grouping_matters(brisk, seed):
    chance = random.Random(seed)
    sources = random_sources(chance, 9)
    paths = write_ranks("ranks", sources)
    expected = merged(brisk, write_summary("expected.brisk", *sources))
    assert merged(brisk, "ranks", "--jobs", 4) == expected
    while len(paths) > 1:
        chance.shuffle(paths)
        group = [paths.pop() for _ in range(min(len(paths), chance.randint(2, 4)))]
        paths.append(Path(f"group{len(paths)}.brisk"))
        brisk("merge", *group, "-o", paths[-1], "--jobs", chance.randint(1, 3))
    assert paths[0].read_bytes() == expected


@pytest.mark.threads
def test_recordings_merge_as_their_summaries_do(brisk, toy, other_toy):  # noqa: F811
    recordings = [random_recording(toy, other_toy, seed, 200).write(f"{seed}.data") for seed in range(3)]
    for path in recordings:
        brisk("reduce", "-i", path, "-o", path.with_suffix(".brisk"))
    brisk("merge", *recordings, "-o", "all.brisk", "--jobs", 3)
    assert merged(brisk, "2.brisk", "0.data", "1.brisk") == Path("all.brisk").read_bytes()
    assert merged(brisk, "0.data") == Path("0.brisk").read_bytes()
    assert folded(brisk, "all.brisk") == folded(brisk, *recordings)
    assert "the same recording as 0.brisk" in brisk.fails("merge", "0.data", "0.brisk")


@pytest.mark.threads
def test_sums_too_large_for_one_thread_are_handed_in(brisk):
    sources = [Source({f"r{rank};s{stack};" + ";".join("abcdefgh" * 25): 1 for stack in range(170)}, rank)
               for rank in range(2)]
    pair = write_summary("pair.brisk", *sources)
    others = write_ranks("ranks", [Source({"main": rank}, rank) for rank in range(2, 18)])
    assert merged(brisk, pair, *others, "--jobs", 16) == merged(brisk, pair, *others, "--jobs", 1)


def test_an_idle_rank_fits_the_others(brisk, toy):  # noqa: F811
    for count in 0, 3:
        recording = toy.recording(*(Event(name, config=i, sample_type=BASIC | ID) for i, name in enumerate("ab")))
        for _ in range(count):
            recording.sample(1, toy.address("scan"), period=10)
        brisk("reduce", "-i", recording.write(), "--rank", count // 3, "-o", f"{count}.brisk")
    brisk("merge", "0.brisk", "3.brisk")
    assert rows_of(brisk("report", "--ranks", "-i", "perf.brisk")) == [
        ["15", "15", "15", "0", "30", "1", "toy", "scan"]]


def test_a_folder_gives_only_its_inputs(brisk):
    sources = random_sources(random.Random(1), 4)
    write_ranks("job/a", sources[:2])
    write_ranks("job/b", sources[2:])[0].rename("job/no-suffix")
    for name in "rank-0.brisk.old", "rank-0.data.part", "rank-0.data.part.o89xkX", ".hidden.brisk":
        write_summary(f"job/{name}", sources[0])
    Path("job/slurm.out").write_text("done\n")
    Path("job/loop").symlink_to(".")
    for _ in range(2):
        assert brisk.run("merge", "job", "-o", "job/all.brisk").stderr == ""
    assert Path("job/all.brisk").read_bytes() == merged(brisk, write_summary("expected.brisk", *sources))


BAD_INPUTS = {
    "is damaged": lambda path, good: path.write_bytes(good.read_bytes()[:-2]),
    "is not a summary": lambda path, good: path.write_bytes(b""),
    "same recording as ranks/rank-1.brisk": lambda path, good: path.write_bytes(good.read_bytes()),
    "has rank 1, as ranks/rank-1.brisk": lambda path, good: write_summary(path, Source({"x": 1}, 1, 4, id=99)),
    "it has cycles, but": lambda path, good: write_summary(path, Source({"x": 1}, id=99), event="cycles"),
    "its job had 8 ranks": lambda path, good: write_summary(path, Source({"x": 1}, 7, 8)),
    "No such file": lambda path, good: None,
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_a_bad_input_is_named_and_stops_the_merge_unless_skipped(brisk, message):
    paths = write_ranks("ranks", random_sources(random.Random(1), 4))
    BAD_INPUTS[message](Path("spoilt.brisk"), paths[1])
    Path("all.brisk").write_text("earlier")
    first, *_, last = brisk.fails("merge", "spoilt.brisk", "ranks", "-o", "all.brisk").splitlines()
    assert "spoilt.brisk" in first and message in first and "--skip-bad" in last
    assert Path("all.brisk").read_text() == "earlier"
    for inputs in ("spoilt.brisk", "ranks"), ("ranks", "spoilt.brisk"):
        assert "left out: spoilt.brisk" in brisk.run("merge", "--skip-bad", *inputs, "-o", "all.brisk").stderr
        assert Path("all.brisk").read_bytes() == merged(brisk, "ranks")


def test_a_rank_is_a_duplicate_also_inside_a_merged_summary(brisk):
    paths = write_ranks("ranks", random_sources(random.Random(1), 4))
    brisk("merge", *paths[:3], "-o", "most.brisk")
    assert "rank-2.brisk is a duplicate" in brisk.fails("merge", paths[2], "most.brisk")
    assert merged(brisk, "--skip-bad", "ranks", "most.brisk") == merged(brisk, "ranks")
    assert merged(brisk, "--skip-bad", paths[0], paths[0]) == merged(brisk, paths[0])


def test_nothing_to_merge(brisk):
    Path("empty").mkdir()
    assert "name the summaries" in brisk.fails("merge")
    assert "empty has no summaries or recordings" in brisk.fails("merge", "empty")
    assert "none of the 2 inputs" in brisk.fails("merge", "--skip-bad", "empty", "absent")
    assert "not a regular file" in brisk.fails("merge", "/dev/null")
    assert not Path("perf.brisk").exists()


def test_a_failed_write_leaves_nothing(brisk):
    write_ranks("ranks", random_sources(random.Random(1), 2))
    error = brisk.fails("merge", "ranks", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)))
    assert "cannot write perf.brisk" in error
    assert sorted(path.name for path in Path().iterdir()) == ["home", "ranks"]


def test_weights_beyond_64_bits_are_an_error(brisk):
    write_ranks("ranks", [Source({"main": 1}, rank, period=2**63) for rank in range(2)])
    assert "more than 64 bits" in brisk.fails("merge", "ranks")


@pytest.mark.parametrize("ranks, size, message", [
    ([0, 1, 3], 4, "rank 2 is missing"), ([1, 5], 9, "7 ranks are missing: 0,2-4,6-8"),
    ([0, 2], 0, "rank 1 is missing")])
def test_missing_ranks_are_reported(brisk, ranks, size, message):
    write_ranks("ranks", [Source({"main": 1}, rank, size) for rank in ranks])
    assert message in brisk.run("merge", "ranks").stderr
    assert message in brisk.run("report", "--ranks", "-i", "perf.brisk").stderr


def test_a_rank_that_lost_samples_is_named(brisk):
    write_ranks("ranks", [Source({"main": 75}, rank, lost=25 * rank) for rank in range(2)])
    assert "25 of them by rank 1 on node" in brisk.run("merge", "ranks").stderr


@pytest.mark.parametrize("with_callees", [False, True])
def test_rank_statistics(brisk, with_callees):
    sources = random_sources(random.Random(5), 7, stacks=4)
    write_ranks("ranks", sources)
    (event,) = json.loads(brisk("report", "--ranks", "--json", "-i", "ranks", *["--children"] * with_callees))["events"]
    assert len(event["functions"]) == 7
    for row in event["functions"]:
        weights = [PERIOD * sum(count for stack, count in source.stacks.items()
                                if row["name"] in (stack if with_callees else stack[-1])) for source in sources]
        assert (row["minimum"], row["maximum"]) == (min(weights), max(weights))
        assert row["slowest"]["rank"] == weights.index(max(weights))
        assert row["mean"] == pytest.approx(statistics.mean(weights))
        assert row["deviation"] == pytest.approx(statistics.pstdev(weights))


def test_reduce_counts_each_function_as_report_does(brisk, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy).write()
    table = rows_of(brisk("report", "-g", "none", "--sort", "sym", "--fields", "overhead_children,overhead,sym"))
    for column, options in enumerate([["--children"], []]):
        (event,) = json.loads(brisk("report", "--ranks", "--json", "-i", "perf.data", *options))["events"]
        shares = {row["name"]: f"{100 * row['mean'] / event['all']['mean']:.2f}%" for row in event["functions"]}
        assert shares == {row[3]: row[column] for row in table}


def test_the_table_leads_with_the_most_uneven_function(brisk):
    write_ranks("ranks", [Source({"main;even": 900, "main;solve": solve, "main;wait": 500 - solve}, rank, period=10**6)
                          for rank, solve in enumerate([100, 100, 499, 101])])
    text = brisk("report", "--ranks", "-i", "ranks")
    assert "# Most uneven: solve, where rank 2 on node has 0.4990 s, and the mean is 0.2000 s" in text
    assert rows_of(text) == [["0.2990", "0.2000", "0.1726", "0.1000", "0.4990", "2", "app", "solve"],
                             ["0.1000", "0.3000", "0.1726", "0.0010", "0.4000", "0", "app", "wait"],
                             ["0.0000", "0.9000", "0.0000", "0.9000", "0.9000", "0", "app", "even"]]
    assert brisk("report", "--ranks", "-i", "ranks", "-qt,", "-S", "even").split(",")[5:] == ["0", "app", "even\n\n"]
    assert [row[-1] for row in rows_of(brisk("report", "--ranks", "-i", "ranks", "--percent-limit", 30))] == [
        "solve", "even"]
    assert "--sort does not go with --ranks" in brisk.fails("report", "--ranks", "-i", "ranks", "--sort", "dso")


def test_names_stay_text(brisk):
    name = '\x1b[2J"</script>\n'
    write_ranks("ranks", [Source({name: 1 + rank}, rank, host=name) for rank in range(2)])
    assert "\x1b" not in brisk("report", "--ranks", "--header", "-i", "ranks")
    (row,) = json.loads(brisk("report", "--ranks", "--json", "-i", "ranks"))["events"][0]["functions"]
    assert row["name"] == row["slowest"]["host"] == name
