"""Stacks, names and lines of Go programs."""

import os
import platform
import random
import re
from pathlib import Path

import pytest

from support.perfdata import BASIC, CALLCHAIN, REGS_USER, STACK_USER, Event, Recording
from support.stacks import count_paths, read_stacks
from support.tools import GO_CACHE, WORKLOADS, Program, require_sampling

SOURCE = WORKLOADS / "go_scenes.go"
BUILDS = {"plain": [], "stripped": ["-ldflags=-s -w"], "stripped-pie": ["-ldflags=-s -w", "-buildmode=pie"]}
ROOTS = r"^;runtime\.(goexit|mstart|rt0_go|mcall|morestack)(\.abi0)?;"

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="Go keeps whole frame chains only there")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Go's cache is kept between runs: filling it takes longer than all these tests."""
    folder = tmp_path_factory.mktemp("go")
    variables = {**os.environ, "GOCACHE": str(GO_CACHE), "CGO_ENABLED": "1"}

    def build(name):
        if not (folder / name).exists():
            Program.find("go")("build", "-o", folder / name, *BUILDS[name], SOURCE, timeout=600, env=variables)
        return folder / name
    return build


def record(brisk, program, graph):
    require_sampling()
    brisk("record", "-e", "cpu-clock:u", "-F", "2000", "--call-graph", graph, program, 50)


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().split("\n"), 1) if line.endswith(comment))


def check_lines_and_inlined_calls(brisk):
    text = brisk("script", "--inline", "-F", "ip,sym,srcline")
    found = re.findall(r" main\.inlinedLeaf\n +go_scenes.go:(\d+).*\n.* main\.spin\n +go_scenes.go:(\d+)", text)
    assert len(found) > 5
    assert {(int(a), int(b)) for a, b in found} == {(line_of("the inlined line"), line_of("the call's line"))}


@pytest.mark.parametrize("build, graph", [
    ("plain", "unwind"), ("stripped", "dwarf"),
    pytest.param("stripped-pie", "unwind,2048", marks=pytest.mark.release_only),
])
def test_stacks_follow_every_switch_and_have_lines(brisk, built, build, graph):
    record(brisk, built(build), graph)
    stacks = read_stacks(brisk, "--no-inline")
    assert count_paths(stacks, ROOTS) >= 0.98 * len(stacks)
    for inner, whole in [
        (r";runtime\.asmcgocall[^;]*;[^;]+;$", r";main\.main;main\.inC;"),
        (r";time\.now[^;]*;__vdso_clock_gettime;$", r";main\.main;main\.inClock;time\.Now;"),
        (r";runtime\.cgocallbackg1;.*;main\.spin;$", r";main\.main;main\.throughC;.*;runtime\.systemstack_switch"),
        (r";main\.descend;main\.spin;$", r";main\.main;main\.deep;(main\.descend;){61}main\.spin;$"),
    ]:
        assert count_paths(stacks, whole) >= 0.9 * count_paths(stacks, inner) > 0, whole
    assert count_paths(stacks, r"^;runtime\.goexit.*;runtime\.systemstack.*;runtime\.gcDrain;")
    assert "end early" not in brisk.run("script").stderr
    check_lines_and_inlined_calls(brisk)


def test_frame_pointers_of_go_get_no_advice(brisk, built):
    """Only the C code between Go and a callback keeps none."""
    record(brisk, built("plain"), "fp")
    stacks = read_stacks(brisk)
    said = re.search(r"([\d.]+)% of samples lack callers", brisk.run("script").stderr)
    assert not said or float(said[1]) <= 100 * count_paths(stacks, ";runtime.cgocallback|;crosscall2") / len(stacks) + 2


def test_a_damaged_table_does_no_harm(brisk, built):
    generator, image = random.Random(5), built("stripped").read_bytes()
    sections = Program.find("readelf")("-SW", built("stripped"))
    (table, table_size), (text, text_size) = (
        [int(field, 16) for field in re.search(rf" \.{name} +\w+ +\w+ (\w+) (\w+)", sections).groups()]
        for name in ("gopclntab", "text"))
    event = Event(sample_type=BASIC | CALLCHAIN | REGS_USER | STACK_USER, user_registers=7 << 6, stack_size=64)
    recording = Recording(event)
    for pid in range(20, 30):
        damaged = bytearray(image)
        for at in [generator.randrange(8, 72), *(generator.randrange(72, table_size) for _ in range(20000))][pid % 2:]:
            damaged[table + at] = generator.randrange(256)
        Path(f"app{pid}").write_bytes(damaged)
        recording.mmap(pid, 0x400000, len(image), Path(f"app{pid}").resolve())
        for _ in range(100):
            ip, *words = (0x400000 + text + generator.randrange(text_size) for _ in range(9))
            recording.sample(pid=pid, registers=[0x7010, 0x7000, ip], stack=recording.words(words))
    recording.write()
    assert len(re.findall(r"^ +2\d $", brisk("script", "-F", "tid,ip,sym,srcline"), re.MULTILINE)) == 1000
