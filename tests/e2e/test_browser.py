"""The browser of report and annotate, under tmux."""

# flake8: noqa: F811
import os
import re
import signal
from pathlib import Path

import pytest

from support.annotation import instructions
from support.binaries import BASE, PID, code_segment, sampled
from support.perfdata import BASIC, ID, Event, Recording
from support.terminal import terminal  # noqa: F401
from support.tools import compile_program, require_sampling
from support.toy_program import other_toy, random_recording, rows_of, toy  # noqa: F401

STACKS = {"main;parse;scan": 50, "main;parse": 20, "main;emit;scan": 25, "main;emit": 5}
LOADED = {"without": r"\[loading"}
COLOUR = r"\x1b\[(\d+;)*[34][0-8]"
LOOP = """int helper(int x) { return x + 1; }
int total(int count) {
    int sum = 0;
    while (count--)
        sum += helper(count);
    return sum;
}
int main(void) { return total(3); }
"""


@pytest.fixture
def stacks(toy):
    toy.of_stacks(STACKS).write()


@pytest.fixture(scope="session")
def loop(tmp_path_factory):
    source = tmp_path_factory.mktemp("loop") / "loop.c"
    source.write_text(LOOP)
    return compile_program(source, source.with_suffix(""), "-g", "-O0")


def address_of(loop, pattern):
    return next(address for address, text in instructions(loop, "total") if re.match(pattern, text))


def choose(terminal, text):
    terminal.wait(re.escape(text), "Enter choose")
    terminal.press("Home", "/", text, "Enter", "Enter")


@pytest.mark.threads
@pytest.mark.parametrize("options", [[], ["--no-children", "-n", "--sort", "pid,sym"], ["--group"]], ids=str)
def test_the_table_is_that_of_the_text_report(brisk, terminal, toy, other_toy, options):
    random_recording(toy, other_toy, event_count=2).write()
    text = brisk("report", "--stdio", "-g", "none", *options).split("# Samples")[1].split("\n", 1)[1]
    screen = terminal.start("report", *options, height=50).wait("main", **LOADED)
    assert [line[2:].split() for line in screen.splitlines() if "%  " in line] == rows_of(text)
    assert "before the browser" in terminal.press("q").ended()


def test_call_trees_open_and_close(terminal, stacks):
    terminal.start("report", "--no-children").wait(r"^\+ +75.00%.*scan", **LOADED)
    terminal.press("+").wait(r"^- +75.00%", r"^   - 75.00% scan\n      \+ 50.00% parse\n      \+ 25.00% emit")
    terminal.press("Down", "Down", "Enter").wait(r"- 50.00% parse\n +main\n +\+ 25.00% emit")
    terminal.press("E").wait(r"- 25.00% emit\n +main", r"- 5.00% emit\n +main")
    terminal.press("P").wait("Wrote perf.hist.0")
    assert Path("perf.hist.0").read_text().count("main") == 4
    terminal.press("P").wait("Wrote perf.hist.1")
    terminal.press("C").wait("scan", without="main")
    terminal.quit()


def test_the_menu_zooms_into_threads_and_binaries(brisk, terminal, toy, other_toy):
    random_recording(toy, other_toy, has_stacks=False).write()
    terminal.start("report").wait("main", **LOADED)
    screen = terminal.press("/", "compare", "Enter").wait("Symbol: compare", without="main")
    thread = screen.splitlines()[2].split()[1]
    assert terminal.press("Enter").wait("Exit").splitlines()[1:10] == [
        "Annotate compare", f"Zoom into {thread} thread", "Zoom into libother.so DSO", "Browse map details",
        f"Run scripts for samples of thread [{thread}]", "Run scripts for samples of symbol [compare]",
        "Run scripts for all samples", "Switch to another data file in PWD", "Exit"]
    choose(terminal, "Zoom into libother")
    terminal.press("t", "/", "Enter", "F")
    screen = terminal.wait(f"Thread: {thread}, DSO: libother.so, Event", "Shares are of the samples")
    expected = brisk("report", "--stdio", "-c", thread, "-d", "libother.so", "--percentage", "relative")
    assert re.findall(r"([\d.]+%).* (\w+)$", screen, re.MULTILINE) == [(row[0], row[-1]) for row in rows_of(expected)]
    terminal.press(*["Escape"] * 5).wait("Not zoomed in", "main", without="Thread:|DSO:|Symbol:")
    terminal.press("m")
    choose(terminal, "Exit")
    terminal.ended()


def test_tab_switches_events_and_starts_at_one_with_samples(terminal, toy):
    recording = toy.recording(*(Event(name, config=i, sample_type=BASIC | ID) for i, name in enumerate("abc")))
    recording.sample(1, toy.address("parse")).sample(2, toy.address("emit")).write()
    terminal.start("report").wait(r"'b' \(2/3\)", "100.00%.*parse", **LOADED)
    terminal.press("Tab").wait("'c'", "100.00%.*emit", without="parse")
    terminal.press("BTab", "BTab").wait("Samples: 0 of event 'a'")
    terminal.quit()


def test_scripts_maps_and_other_files(terminal, toy, stacks):
    toy.of_stacks({"main;hash": 3}).write("other.data")
    Path("notes.txt").write_text("not a recording")
    terminal.start("report", "--no-children", "-S", "emit", height=40).wait("5.00%", **LOADED)
    terminal.press("m")
    choose(terminal, "Run scripts for samples of symbol")
    terminal.wait("Show individual samples", "events-per-second", without="syscall")
    screen = terminal.press("Enter").wait("--symbols=emit", "(?s:cycles:.*){5}", without="brisk flame")
    assert screen.count("cycles:") == 5 and "scan" not in screen
    terminal.press("q", "m")
    choose(terminal, "Browse map details")
    terminal.wait(rf"^ +{toy.symbols['hash'][0]:x} +\w+ g hash$")
    terminal.press("q", "i").wait("# arch : x86_64")
    terminal.press("q", "s").wait("other.data\nperf.data", without="notes")
    terminal.press("Enter").wait("Samples: 3 ", **LOADED)
    terminal.quit()


def test_the_flame_graph_zooms(terminal, stacks):
    terminal.start("report").wait("main", **LOADED)
    rows = terminal.press("g").wait("│all").splitlines()
    assert rows[5:7] == ["│emit".ljust(30) + "│parse", "│scan".ljust(30) + "│scan"]
    assert re.search(r"\x1b\[48;5;\d+m", terminal.screen("-e"))
    terminal.press("Down", "Down", "Down").wait(r"^70.00% \(70 samples, self 20.00%\)  parse")
    terminal.press("Left", "Enter").wait("^30.00%", "^│emit\n│scan$", without="parse")
    terminal.press("Escape", "/", "scan", "Enter").wait("│parse", "Stacks with 'scan': 75.00%")
    terminal.press("a").wait("^scan ", "75 samples")
    terminal.quit()


@pytest.mark.threads
def test_it_draws_while_the_input_is_still_coming(terminal, toy):
    recording = toy.recording().sample(ip=toy.address("parse"), time=1).round().round()
    first = recording.as_pipe()
    whole = recording.sample(ip=toy.address("emit"), time=2, period=3).as_pipe()
    os.mkfifo("stream")
    terminal.start("report", "-i", "-", before="cat stream |")
    with open("stream", "wb", buffering=0) as stream:
        stream.write(first)
        terminal.wait(r"\[loading\]", "100.00%.*parse")
        terminal.press("m").wait("Annotate parse", without="scripts|Switch")
        stream.write(whole[len(first):])
    terminal.press("q").wait("75.00%.*emit", "25.00%.*parse", **LOADED)
    terminal.quit()


@pytest.mark.parametrize("interrupts", [False, True])
def test_a_silent_pipe_is_not_waited_for(terminal, toy, interrupts):
    os.mkfifo("stream")
    terminal.start("report", "-i", "stream")
    with open("stream", "wb", buffering=0) as stream:
        stream.write(toy.recording().sample(ip=toy.address("parse")).round().round().as_pipe())
        terminal.wait("parse")
        if interrupts:
            terminal.press("C-c").wait("parse", **LOADED)
        terminal.press("q").ended()


def test_a_damaged_file_is_shown_and_fails(terminal, toy):
    recording = toy.recording().sample(ip=toy.address("parse"))
    recording.records.append(recording.pack("IHH", 9, 2, 0) + bytes(32))
    recording.write()
    terminal.start("report").wait("100.00%.*parse", "perf.data", **LOADED)
    assert "brisk: perf.data" in terminal.press("q").ended(1)


def test_names_stay_text_and_columns_line_up(terminal, toy):
    recording = toy.recording().comm(10, "日本語の名前").comm(20, b"\x1b]2;x\x07\xff")
    recording.sample(ip=toy.address("parse"), period=2).sample(ip=toy.address("emit"), pid=20).write()
    terminal.start("report")
    title = terminal.fact("pane_title")
    screen = terminal.wait("emit", **LOADED)
    assert "  日本語の名前      toy " in screen and r"  \x1b]2;x\x07\xff  toy " in screen
    terminal.press("Down", "t").wait(r"Thread: \\x1b")
    assert terminal.fact("pane_title") == title
    terminal.quit()


def test_an_ascii_locale_gets_ascii(terminal, toy):
    toy.of_stacks(STACKS).comm(10, "é").write()
    terminal.start("report", environment="LC_ALL=C").wait("main", **LOADED)
    assert terminal.press("g").wait(r"^\|all", r"^\|<U\+00E9>").isascii()
    terminal.quit()


@pytest.mark.parametrize("environment", ["", "NO_COLOR=1"])
def test_colours(terminal, stacks, environment):
    terminal.start("report", environment=environment).wait("main", **LOADED)
    assert bool(re.search(COLOUR, terminal.screen("-e"))) == (not environment)
    terminal.press("g").wait("│all")
    assert bool(re.search(COLOUR, terminal.screen("-e"))) == (not environment)
    terminal.quit()


def test_resizing(terminal, stacks):
    terminal.start("report").wait("main", **LOADED)
    terminal.press("g").wait("│all")
    for width, height in [(2, 2), (60, 10), (150, 40)]:
        terminal.tmux("resize-window", "-x", width, "-y", height)
        if width > 2:
            screen = terminal.wait(rf"^│emit {{{width * 3 // 10 - 5}}}│parse", "Arrows.*\n\\Z")
            assert len(screen.splitlines()) == height
    terminal.quit()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT, signal.SIGUSR1,
                                    pytest.param(signal.SIGSEGV, marks=pytest.mark.release_only)])
def test_a_signal_leaves_the_terminal_as_it_was(terminal, stacks, number):
    terminal.start("report").wait("main", **LOADED)
    assert terminal.fact("alternate_on") == "1"
    os.kill(terminal.pid, number)
    terminal.ended(128 + number)


def test_suspending(terminal, stacks):
    terminal.start("report", before="set -m;", after="echo suspended; read line; fg").wait("main", **LOADED)
    terminal.press("C-z").wait("before the browser", "suspended")
    terminal.press("Enter").wait("main")
    terminal.press("+").wait("^- ")
    terminal.press("q").ended()


@pytest.mark.parametrize("environment, option, message", [
    ("TERM=dumb", "-n", "cannot show the browser"), ("TERM=nonesuch", "-n", "not known"), ("", "--stdio", "")])
def test_text_on_a_terminal(terminal, stacks, environment, option, message):
    screen = terminal.start("--no-pager", "report", "-g", "none", option, environment=environment).ended()
    assert "# Children" in screen and message in screen


def test_demanding_the_browser_without_a_terminal(brisk, stacks):
    assert "--tui: standard output is not a terminal" in brisk.fails("report", "--tui")
    assert "--stdio" in brisk.fails("annotate", "--tui", "--stdio2")


def test_annotation(terminal, loop):
    call, jump = address_of(loop, "call|bl"), address_of(loop, "jne|b.ne|cbn")
    sampled(loop, [call] * 3 + [jump]).write()
    terminal.start("annotate", height=50).wait("^total ", "4 samples", r"sum \+= helper", "75.00 │.*→ .*helper")
    screen = terminal.press("s", "Tab").wait("25.00 │ +└──↑", r"\w+: ┌─→", without="sum")
    top, bottom = (next(i for i, row in enumerate(screen.splitlines()) if corner in row) for corner in "┌└")
    assert all(row.count("│") == 2 for row in screen.splitlines()[top + 1:bottom])
    terminal.press("t", "t").wait("^Samples", r"^ +3 │", without="75.00")
    terminal.press("H", "Enter").wait("^helper ", "0 samples")
    terminal.press("q", "q").wait(r"100.00% +loop +\[.\] total")
    terminal.press("q").ended()


def test_annotation_of_several_events(terminal, loop):
    events = [Event(name, config=i, sample_type=BASIC | ID) for i, name in enumerate(["cycles", "misses"])]
    call, jump = address_of(loop, "call|bl"), address_of(loop, "jne|b.ne|cbn")
    recording = sampled(loop, [call, jump], recording=Recording(*events).group(0, 2))
    offset, start, _ = code_segment(loop)
    recording.sample(1, BASE + offset % 4096 + call - start, PID).write()
    terminal.start("annotate", "total", height=50)
    terminal.wait("^Percent Percent │ 3 samples.*cycles, misses", "50.00  100.00 │.*helper", "50.00 {9}│.*↑")
    terminal.quit()


def test_annotation_says_what_is_missing(terminal, stacks):
    terminal.start("report", "--objdump", "/nowhere/objdump").wait("main", **LOADED)
    terminal.press("a").wait("Cannot annotate main: .*/nowhere/objdump", "Children")
    terminal.quit()


def test_an_unknown_function_opens_no_browser(terminal, stacks):
    assert "did you mean" in terminal.start("annotate", "scna", width=200).ended(1)


def test_w_shows_the_waits_of_a_recording_that_has_some(brisk, terminal, stacks):
    terminal.start("report", height=50).wait("Samples: 100 ", **LOADED)
    terminal.press("w", "h").wait("open the menu", without="waited for")
    terminal.press("q").quit()
    require_sampling()
    brisk("record", "--off-cpu", "--call-graph", "unwind", "sleep", "0.2")
    first_line = brisk("waits").splitlines()[0]
    terminal.start("report", width=120).wait("Samples: ", **LOADED)
    terminal.press("w").wait(re.escape(first_line), r"0\.\d+ +[\d.]+% .* sleep ")
    terminal.press("q").wait("Samples: ", without="Waited s")
    terminal.quit()
