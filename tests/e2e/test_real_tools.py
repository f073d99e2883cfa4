"""Tools that were written for perf, run on brisk's recordings or with brisk linked as perf."""

import glob
import os
import re
import shutil
from pathlib import Path

import pytest

from support.drop_in import link_as_perf
from support.tools import Program, compile_program, require_sampling

pytestmark = pytest.mark.release_only


def installed(name, *patterns, advice=""):
    """Distributions keep some of them off PATH."""
    found = [shutil.which(name), *(path for pattern in patterns for path in sorted(glob.glob(f"{pattern}/{name}")))]
    return Program(next(filter(None, found), None) or pytest.skip(f"{name} is not installed{advice}"))


@pytest.fixture
def link(monkeypatch):
    require_sampling()
    return link_as_perf(monkeypatch)


@pytest.fixture
def app():
    Path("app.c").write_text("""#include <time.h>
        __attribute__((noinline)) void hot_loop(void) { for (volatile int i = 0; i < 100000; i++); }
        int main(void) { while (clock() < CLOCKS_PER_SEC / 10) hot_loop(); }""")
    return compile_program(Path("app.c"), "app", "-O1", "-g", "-Wl,--emit-relocs,--build-id")


def test_perf2bolt_counts_the_samples_of_the_hot_function(link, app):
    perf2bolt = installed("perf2bolt", "/usr/lib/llvm-*/bin")
    link("record", "-o", "perf.data", "-e", "cpu-clock:u", app)
    perf2bolt("-nl", "-p", "perf.data", "-o", "app.fdata", app)
    counts = re.findall(r"^1 hot_loop \w+ (\d+)$", Path("app.fdata").read_text(), re.MULTILINE)
    assert sum(map(int, counts)) == link("script", "-F", "ip,sym").count("hot_loop") > 0


def test_hotspots_parser_unwinds_the_recording(link, app):
    parser = installed("hotspot-perfparser", "/usr/lib/*/libexec", "/usr/libexec",
                       advice="; it takes minutes, so only ./dev test --guest installs it")
    link("record", "-o", "perf.data", "-e", "cpu-clock:u", "--call-graph", "dwarf", app)
    stream = parser("--input", "perf.data", text=False)
    assert b"hot_loop" in stream and b"__libc_start" in stream
    assert f"samples: {len(link('script', '-F', 'tid').split())}\n" in parser("--input", "perf.data", "--print-stats")


def test_0x_draws_the_hot_function(link):
    zero_x = installed("0x")
    # It runs perf through sudo, which would choose its own PATH. A process may sample its own children.
    Path("bin/sudo").write_text('#!/bin/sh\n[ "$1" != -E ] || shift\nexec "$@"\n')
    Path("bin/sudo").chmod(0o755)
    Path("app.js").write_text("function hotLoop() { let x = 0; for (let i = 0; i < 1e6; i++) x += i % 7; return x }\n"
                              "while (process.cpuUsage().user < 4e5) hotLoop()\n")
    zero_x("--kernel-tracing", "--output-dir", "out", "app.js", timeout=300)
    assert "hotLoop" in Path("out/flamegraph.html").read_text()


def test_a_script_that_perf_installs_is_found_by_name(link, app):
    roots = os.environ.get("PERF_EXEC_PATH"), "/usr/lib/perf-core", "/usr/libexec/perf-core"
    if not any(Path(root, "scripts/python/stackcollapse.py").exists() for root in filter(None, roots)):
        pytest.skip("perf's scripts are not installed")
    link("script", "record", "stackcollapse", "-g", "-o", "perf.data", "-e", "cpu-clock:u", app)
    assert re.search(r"^app;(.*;)?hot_loop \d+$", link("script", "report", "stackcollapse"), re.MULTILINE)
