"""Code without symbols: its rows in tables, and the figures that the commands give for it."""

# flake8: noqa: F811
import json
import re
from pathlib import Path

import pytest

from support.binaries import BASE, PID, code_segment, sampled, symbols_of
from support.perfdata import BASIC, CALLCHAIN, ID, Event, Recording
from support.terminal import terminal  # noqa: F401
from support.tools import Program, compile_program, require_sampling

SOURCE = """
volatile long total;
void exported(void) { total++; }
static void inner(void) { for (long i = 0; i < 100000000; i++) total += i * i; }
static void outer(void) { inner(); exported(); }
int main(void) { outer(); }
"""


class Stripped:
    def __init__(self, folder):
        (folder / "bare.c").write_text(SOURCE)
        self.path = compile_program(folder / "bare.c", folder / "bare", "-O0", "-rdynamic", "-pie", "-fPIE")
        self.starts = {name: start for name, (start, _) in symbols_of(self.path).items()}
        Program.find("strip")(self.path)
        self.offset, self.address, _ = code_segment(self.path)

    def row(self, function):
        return f"[bare+{self.starts[function] - self.address + self.offset:#x}]"

    def ip(self, function, within):
        return BASE + self.offset % 4096 + self.starts[function] + within - self.address

    def write(self):
        """A fifth of the samples are in `inner`. They have half of the cycles, and every sample comes from `outer`."""
        events = [Event(name, config=config, sample_type=BASIC | ID | CALLCHAIN)
                  for config, name in enumerate(["cycles", "instructions"])]
        recording = sampled(self.path, [], recording=Recording(*events))
        samples = [(0, "inner", 5)] * 4 + [(0, "exported", 5)] * 4 + [(1, "exported", 1)] * 12
        for time, (event, function, period) in enumerate(samples, 1):
            ip = self.ip(function, 4 + time % 4)
            recording.sample(event, ip, PID, time=time, period=period,
                             callchain=[(1 << 64) - 512, ip, self.ip("outer", 8), self.ip("main", 8)])
        recording.write()


@pytest.fixture(scope="session")
def stripped(tmp_path_factory):
    return Stripped(tmp_path_factory.mktemp("stripped"))


def shares(brisk, *options, member="percent"):
    table = json.loads(brisk("report", "--json", "--event-filter", "cycles", *options))["tables"][0]
    return {row["keys"]["symbol"]: row["counts"][0][member] for row in table["rows"]}


def test_a_table_has_a_row_for_each_address_or_for_each_function(brisk, stripped):
    stripped.write()
    assert sorted(shares(brisk, "--no-children").values()) == [12.5] * 4 + [50]
    assert shares(brisk, "--no-children", "--join-unnamed") == {stripped.row("inner"): 50, "exported": 50}
    assert shares(brisk, "--join-unnamed", member="children_percent") == {
        stripped.row("inner"): 50, "exported": 50, stripped.row("outer"): 100, "main": 100}
    assert stripped.row("inner") in brisk("flame", "-o", "-")


def test_joined_code_can_be_filtered_and_hidden(brisk, stripped):
    stripped.write()
    assert shares(brisk, "--no-children", "--join-unnamed", "-U") == {"exported": 100}
    assert "50.00%" in brisk("report", "--stdio", "--no-children", "--join-unnamed", "-S", stripped.row("inner"))


@pytest.mark.threads
def test_the_browser_joins_unless_told_not_to(terminal, stripped):
    stripped.write()
    terminal.start("report", "--no-children").wait(rf"50\.00%.*{re.escape(stripped.row('inner'))}")
    terminal.quit()
    terminal.tmux("kill-session")
    Path("tmux.socket").unlink(missing_ok=True)
    terminal.start("report", "--no-children", "--no-join-unnamed").wait(r"12\.50%.* 0x0+[1-9a-f]")


@pytest.mark.threads
def test_top_joins(brisk, stripped):
    require_sampling()
    assert stripped.row("inner") in brisk("top", "--stdio", "-e", "cpu-clock:u", stripped.path)


@pytest.mark.parametrize("command, reads_callers", [
    ("report --stdio --no-children -g none", False), ("report --stdio", True), ("report --stdio --join-unnamed", True),
    ("fold", True), ("script", True), ("doctor -i perf.data", True)])
def test_every_command_gives_the_same_figures(brisk, stripped, command, reads_callers):
    stripped.write()
    result = brisk.run(*command.split())
    callers = ", and 100.0% have such callers" if reads_callers else ""
    assert f"20.0% of samples were taken in code without names in {stripped.path}{callers}: the file is stripped" in (
        result.stdout + result.stderr)


def test_a_summary_keeps_the_figure(brisk, stripped):
    stripped.write()
    brisk("reduce", "-o", "run.brisk")
    assert "20.0% of samples were taken in code without names" in brisk.run("fold", "-i", "run.brisk").stderr


def test_a_table_that_weighs_otherwise_says_so(brisk, stripped):
    stripped.write()
    assert re.search("has 50.0% of the table of cycles, .* and 20.0% of the samples of all events",
                     brisk.run("report", "--stdio").stderr)
    assert re.search(r"^ +20 +4 +20 +0 +0  stripped", brisk("doctor", "-i", "perf.data"), re.M)
    sampled(stripped.path, [stripped.starts["inner"] + 4, stripped.starts["exported"] + 4]).write()
    said = brisk.run("report", "--stdio").stderr
    assert "50.0% of samples were taken" in said and "table" not in said
