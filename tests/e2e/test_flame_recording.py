"""`fold` and `flame` on real recordings, `flame -- COMMAND`, and the demo."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.tools import ROOT, Program, compile_program, require_sampling


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    require_sampling()
    return compile_program("two_callers.c", tmp_path_factory.mktemp("flame") / "two_callers", "-O0")


@pytest.fixture(scope="module")
def recordings(brisk, program):
    kinds = {"stacks": ["-g", "-F", "10000"], "flat": ["-e", "cpu-clock,page-faults/period=1/"]}
    environment = {**os.environ, "HOME": str(program.parent)}
    for kind, options in kinds.items():
        brisk("record", "-o", program.parent / kind, *options, program, env=environment)
    return {kind: program.parent / kind for kind in kinds}


def stored_stacks(svg):
    """The weight of each path from the root of a graph, without "all"."""
    graph = json.loads(ElementTree.fromstring(svg).find("{*}script[@id='graph']").text)
    path, weights = [], Counter()
    for at in range(0, len(graph["boxes"]), 6):
        label, depth, _, weight, _, _ = graph["boxes"][at : at + 6]
        path[depth:] = [graph["labels"][label][0]]
        weights[";".join(path[1:])] += weight
    return weights


def weight_under(weights, ending):
    return sum(weight for stack, weight in weights.items() if stack.endswith(ending))


@pytest.mark.parametrize("kind", ["stacks", "flat"])
@pytest.mark.parametrize("options", [[], ["--tid", "--all", "--addrs"]])
def test_a_recording_folds_like_its_text(brisk, recordings, kind, options):
    text = brisk("script", "-i", recordings[kind], "-F", "+pid")
    folded = brisk("fold", "-i", recordings[kind], *options)
    assert folded and folded == brisk("fold", *options, input=text)


@pytest.mark.threads
def test_any_number_of_threads_gives_the_same_bytes(brisk, recordings):
    for command in (["fold", "--tid"], ["flame", "-o", "-"]):
        assert len({brisk(*command, "-i", recordings["stacks"], "--jobs", jobs) for jobs in (1, 2, 16)}) == 1


def test_a_recording_on_standard_input(brisk, recordings):
    expected = brisk("fold", recordings["stacks"])
    with open(recordings["stacks"], "rb") as file:
        assert brisk("fold", stdin=file) == expected
    assert brisk("fold", input=recordings["stacks"].read_bytes(), text=False).decode() == expected


def test_filters_apply(brisk, recordings):
    lines = brisk("fold", "-i", recordings["stacks"], "--symbols", "spin", "--max-stack", "2").splitlines()
    assert {line.split()[0] for line in lines} == {"two_callers;heavy;spin", "two_callers;light;spin"}


def test_recording_and_drawing_in_one_step(brisk, program, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    result = brisk.run("flame", "-o", "-", "-e", "cpu-clock", "--", program, "7", status=7)
    weights = stored_stacks(result.stdout)
    assert weight_under(weights, ";main;heavy;spin") > weight_under(weights, ";light;spin") > 0
    assert "done" in result.stderr and f"{program} 7</title>" in result.stdout
    assert not list((tmp_path / "scratch").iterdir())


def test_a_stripped_binary_keeps_its_functions_apart(brisk, program):
    offsets = {line.split()[-1]: line.split()[0].lstrip("0") for line in Program.find("nm")(program).splitlines()}
    Program.find("objcopy")("--strip-all", "--remove-section=.note.gnu.build-id", program, "bare")
    weights = stored_stacks(brisk("flame", "-o", "-", "--call-graph", "fp", "./bare"))
    for caller in ("heavy", "light"):
        assert weight_under(weights, f"[bare+0x{offsets[caller]}];[bare+0x{offsets['spin']}]")


def test_runtimes_get_their_flags_unless_told_not_to(brisk):
    require_sampling()
    Path("java").write_text('#!/bin/sh\necho "$@"\n')
    Path("java").chmod(0o755)
    words = brisk.run("flame", "./java", "App", status=None).stdout.split()
    assert "-XX:+PreserveFramePointer" in words and words[-1] == "App"
    assert brisk.run("flame", "--no-jit-flags", "./java", "App", status=None).stdout == "App\n"


@pytest.mark.release_only
def test_javascript_functions_are_named(brisk):
    require_sampling()
    script = "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } fib(33); console.log(process.pid);"
    pid = int(brisk("flame", "--", Program.find("node").path, "-e", script))
    assert not Path(f"/tmp/perf-{pid}.map").exists()
    stacks = stored_stacks(Path("flame.svg").read_text())
    assert any(re.search(r";node::Start;.*fib .*fib ", stack) for stack in stacks)
    assert sorted(os.listdir()) == ["flame.svg", "home"]


def test_mistakes_are_caught_before_the_command_runs(brisk):
    Path("perf.data").write_text("a 1\n")
    assert "cannot write" in brisk.fails("flame", "-o", "no/such.svg", "touch", "ran")
    assert "not both" in brisk.fails("flame", "-i", "perf.data", "touch", "ran")
    assert "name it with -i" in brisk.fails("flame", "perf.data")
    assert "needs a command" in brisk.fails("flame", "-F", "99")
    assert sorted(os.listdir()) == ["home", "perf.data"]


def test_a_missing_command_leaves_nothing(brisk):
    require_sampling()
    assert "no-such-program" in brisk.fails("flame", "--", "no-such-program")
    assert os.listdir() == ["home"]


@pytest.mark.release_only
def test_the_demo():
    require_sampling()
    output = subprocess.run([ROOT / "examples/demo/run"], check=True, stdout=subprocess.PIPE, text=True).stdout
    assert re.search(r"%  (\S+)", output)[1].endswith(";main;count_by_division;is_prime")
    graph = Path(re.search(r"Open this in a browser: (.*)", output)[1])
    assert weight_under(stored_stacks(graph.read_text()), ";count_by_sieve;cross_out_multiples")
