"""What is said of stacks that end early follows from why they did."""

import re

import pytest

from support.perfdata import BASIC, CALLCHAIN, CONTEXT_USER, Event, Recording
from support.stacks import count_paths, read_stacks
from support.tools import compile_program, require_sampling

POINTERS = "-fno-omit-frame-pointer"
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


def advice(brisk, graph, scene, *flags):
    """The lines on stacks that concern most samples. Only the reader speaks."""
    require_sampling()
    program = compile_program("other_stacks.c", "app", "-O2", "-fomit-frame-pointer", *flags)
    brisk("record", "-e", "cpu-clock:u", "-F", "2000", "--call-graph", graph, program, scene)
    found = re.findall(r"([\d.]+)% of samples have stacks (.*)", brisk.run("script").stderr)
    return [text for share, text in found if float(share) > 20]


@pytest.mark.parametrize("mode", ["unwind", "dwarf"])
@pytest.mark.parametrize("flags", [(), (POINTERS,)], ids=str)
def test_a_fiber_that_reaches_its_root_is_whole(brisk, mode, flags):
    assert advice(brisk, mode, "fiber", *flags) == []
    stacks = read_stacks(brisk, "--no-inline")
    assert count_paths(stacks, "^;[^;]+;in_fiber;spin;$") >= 0.95 * count_paths(stacks, ";spin;$") > 0


@pytest.mark.parametrize("mode", ["unwind", "dwarf"])
@pytest.mark.parametrize("size, scene, flags, said", [
    (8192, "signal", (), "go on in other memory"),
    (8192, 40, (), "cut short at the 8192 bytes that were copied; .*--call-graph {mode},\\d+"),
    (65528, 200, (), "no copy holds the deepest: build with -fno-omit-frame-pointer and record with brisk$"),
    (65528, 200, (POINTERS,), "raise kernel.perf_event_max_stack$"),
    (8192, 40, NO_TABLES, "in app, which has neither unwind tables nor frame pointers"),
], ids=["signal-stack", "deep", "too-deep", "beyond-the-chain", "no-tables"])
def test_advice_names_the_cause(brisk, mode, size, scene, flags, said):
    [text] = advice(brisk, f"{mode},{size}", scene, *flags)
    assert re.search(said.format(mode=mode), text)
    assert ("--call-graph" in text) == ("--call-graph" in said)


def test_a_recording_without_reasons_gets_no_guess(brisk):
    recording = Recording(Event(sample_type=BASIC | CALLCHAIN, stack_size=65528)).mmap(10, 0x1000, 0x1000, "/gone")
    recording.sample(callchain=[CONTEXT_USER, 0x1000, 0x1100]).write()
    said = brisk.run("script").stderr
    assert "for a reason that the recording does not hold" in said and "--call-graph" not in said


def test_alike_chains_keep_their_own_reasons(brisk):
    recording = Recording(Event(sample_type=BASIC | CALLCHAIN, stack_size=8192)).mmap(10, 0x1000, 0x1000, "/gone")
    complete, cut_short = 2 | 1 << 4, 2 | 3 << 4
    for misc in (complete, cut_short, cut_short, cut_short):
        recording.sample(callchain=[CONTEXT_USER, 0x1000, 0x1100], mode=misc)
    recording.write()
    assert "75.0% of samples have stacks cut short" in brisk.run("script").stderr
