"""`diff --fail-above` fails on a real slowdown, and neither on noise nor on a compiler's renaming."""

import json
import random
from pathlib import Path

import numpy
import pytest

STAGES = {"parse": 1000, "hash": 1000, "render": 1000, "solve": 1000, "rare": 4}


def write(path, counts=STAGES, scale=1.0, **changes):
    Path(path).write_text("".join(f"main;{name} {round(count * scale)}\n"
                                  for name, count in {**counts, **changes}.items() if count))
    return path


def gate(brisk, *words, limit="10%"):
    result = brisk.run("diff", "--json", "--fail-above", limit, *words, status=None)
    verdict = json.loads(result.stdout)
    assert result.returncode == 3 * verdict["fails"]
    return ["total"] * verdict["total"]["fails"] + [row["symbol"] for row in verdict["rows"] if row["fails"]]


def test_costs_count_and_not_shares(brisk):
    write("base")
    assert gate(brisk, "base", write("all", scale=1.5))[0] == "total"
    assert gate(brisk, "base", write("one", parse=1300)) == ["parse"]
    assert gate(brisk, "base", write("faster", parse=100)) == []
    assert gate(brisk, "base", write("small", rare=100)) == []
    assert gate(brisk, "base", "one", limit="40") == []
    assert gate(brisk, "--children", "base", "all")[:2] == ["total", "main"]


@pytest.mark.parametrize("suffix", [".constprop.0", ".isra.1", ".part.0.cold", ".llvm.123456", " [clone .cold]"])
def test_a_clone_is_its_function(brisk, suffix):
    write("clone", solve=0, **{f"solve{suffix}": 1000})
    assert gate(brisk, write("base"), "clone") == []
    assert gate(brisk, "base", write("split", solve=400, **{f"solve{suffix}": 600})) == []
    assert [line.split()[1] for line in brisk("diff", "-q", "base", "clone").splitlines()] == ["+0.00%"] * 5


def test_several_runs_give_the_noise_between_runs(brisk):
    def runs(name, *scales):
        return [write(f"{name}{index}", scale=scale) for index, scale in enumerate(scales)]

    assert gate(brisk, *runs("a", 0.8, 1, 1.2), "vs", *runs("b", 1, 1.2, 1.4)) == []
    assert "total" in gate(brisk, *runs("a", 0.99, 1, 1.01), "vs", *runs("b", 1.19, 1.2, 1.21))
    assert "put vs between" in brisk.fails("diff", "--json", "a0", "a1", "b0")


@pytest.mark.release_only
def test_false_alarms_and_misses_are_rare(brisk):
    chance = numpy.random.default_rng(random.Random(1).getrandbits(32))

    def sampled(path, **changes):
        return write(path, {name: chance.poisson(mean) for name, mean in {**STAGES, **changes}.items()})

    assert sum(bool(gate(brisk, sampled("a"), sampled("b"))) for _ in range(100)) <= 1
    assert sum("parse" in gate(brisk, sampled("a"), sampled("b", parse=1300)) for _ in range(100)) >= 95


def test_text_and_markdown_keep_names_as_text(brisk):
    write("after", **{"a|<b>*": 3000})
    text = brisk("diff", "--fail-above", "10", write("base"), "after", status=3)
    assert text.startswith("Slower by more than 10%.") and "+74.9%" in text and "FAILS  a|<b>*" in text
    table = brisk("diff", "--markdown", "--fail-above", "10", "base", "after", status=3)
    assert "| FAILS | a\\|\\<b\\>\\* |\n" in table
    assert "-c " in brisk.fails("diff", "--json", "-c", "ratio", "base", "after").replace("--compute", "-c ")
