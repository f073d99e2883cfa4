"""The page as a new user meets it: units, long names, small windows, damage and comparisons."""

from pathlib import Path

import pytest

from support import perfdata as pd
from support.binaries import symbols_of
from support.browser import browser  # noqa: F401
from support.page import DOWN, ESCAPE, RIGHT, Page, show  # noqa: F401
from support.perfdata import Event, Recording
from support.summaries import Source, write_ranks
from support.tools import compile_program
from support.toy_program import BASE, Toy, toy  # noqa: F401

pytestmark = pytest.mark.release_only

LONG = "std::vector<std::pair<std::basic_string<char, std::char_traits<char>>, {}>, std::allocator<int>>::operator="
DEEP = "::".join(f"namespace_number_{level}" for level in range(20)) + "::own_name"
INLINED = """static inline __attribute__((always_inline)) int small(volatile int *x)
{
    return *x * *x + 3;
}
int holder(volatile int *x)
{
    *x = *x * 5 + 1;
    return small(x);
}
int main(void) { int x = 1; return holder(&x); }
"""


@pytest.fixture
def two_events(toy):  # noqa: F811
    """Thread 10 has clock samples in scan and faults in emit. Thread 11 has only clock samples, and is renamed."""
    layout = pd.BASIC | pd.ID | pd.CALLCHAIN
    recording = toy.recording(Event("cpu-clock", type=1, sample_type=layout),
                              Event("page-faults", type=1, config=2, sample_type=layout))
    for step in range(900):
        event, tid, name = [(0, 10, "scan"), (0, 10, "scan"), (0, 11, "emit"), (1, 10, "emit"), (1, 10, "emit"),
                            (1, 10, "scan")][step % 6]
        if step == 450:
            recording.comm(10, "renamed", tid=11, time=10**9 + step * 10**6 - 1)
        recording.sample(event, toy.address(name, 4), tid=tid, time=10**9 + step * 10**6, period=2 if event else 10**6,
                         callchain=[pd.CONTEXT_USER, toy.address(name, 4), toy.address("main", 4)])
    recording.write()


def test_every_figure_has_its_unit_and_the_hottest_is_followed(show, two_events):  # noqa: F811
    page = show()
    assert page.text("#flame-status") == "100.0% · 450 ms of cpu-clock · 450 samples · all"
    assert page.text("#chosen") == "scan"
    page.press(DOWN, focus="#event")
    assert page.text("#flame-status") == "100.0% · 900 page-faults · 450 samples · all"
    assert (page.text("#selection"), page.text("#function-count")) == ("450 samples of page-faults",
                                                                       "3 functions, by page-faults")
    assert page.text("#source-status") == "Shares of the 600 page-faults in emit"
    page.click("#functions td button", "main")
    page.click(".lane-name", "app")
    assert page.text("#chosen") == "main"


def test_a_renamed_thread_has_one_lane_which_stays_while_selected(show, two_events):  # noqa: F811
    page = show()
    assert page.browser.texts(".lane-name") == ["app1066.7%", "renamed1133.3%"]
    page.click(".lane-name", "renamed")
    assert page.text("#selection") == "1 thread · 150 samples of cpu-clock"
    page.press(DOWN, focus="#event")
    assert page.browser.texts(".lane-name[aria-pressed=true]") == ["renamed110.0%"]


def test_escape_works_wherever_the_focus_is(show, two_events):  # noqa: F811
    page = show()
    for focus in "#flame", "#functions td button", "#search", "#theme":
        page.press(RIGHT, focus="#plots")
        assert " to " in page.text("#selection")
        page.press(ESCAPE, focus=focus)
        assert page.text("#selection") == "450 samples of cpu-clock"


def test_long_names_can_be_found_and_told_apart(show):  # noqa: F811
    page = show(input=f"main;{LONG.format('int')} 30\nmain;{LONG.format('double')} 10\nmain;other 60\n")
    page.click("#functions td button", "main")
    assert [row[1] for row in page.rows("#callees")] == ["other", "std::vector<…>::operator= ‹int›",
                                                         "std::vector<…>::operator= ‹double›"]
    page.press("std::vector<…>::operator=", focus="#search")
    assert page.text("#matched") == "Matches: 40.0%" and len(page.samples()) == 2


def test_a_small_window_shows_the_details_and_a_functions_own_name(show, browser):  # noqa: F811
    with browser.window(1280, 720):
        page = show(input=f"main;{DEEP} 50\nmain;{';'.join(f'f{depth}' for depth in range(60))} 5\n")
        browser.run("document.querySelector('header').style.height = '300px'")
        page.press("own_name", focus="#search")
        box = browser.find("#flame .match")
        browser.run("arguments[0].dispatchEvent(new MouseEvent('mouseover', {bubbles: true}))", box)
        assert page.is_in_view("#matched") and page.is_in_view("#flame-status .own")
        assert page.text("#flame-status .own") == "own_name" and box.get_attribute("title") == DEEP
        cut = "const e = document.querySelector(arguments[0]); return e.scrollWidth > e.clientWidth"
        assert [browser.run(cut, f"#functions .{part}") for part in ("scope", "own")] == [True, False]


def test_time_labels_stay_apart_in_a_narrow_window(show, browser, two_events):  # noqa: F811
    with browser.window(520, 720):
        show()
        edges = browser.run("""return [...document.querySelectorAll("#axis span")]
            .flatMap(tick => [tick.getBoundingClientRect().left, tick.getBoundingClientRect().right])""")
    assert len(edges) >= 4 and edges == sorted(edges)


def test_an_inlined_function_shows_its_own_hottest_line(show):  # noqa: F811
    Path("inlined.c").write_text(INLINED)
    program = compile_program(Path("inlined.c"), Path("inlined").resolve(), "-g", "-O0", "-shared", "-fPIC")
    start, size = symbols_of(program)["holder"][:2]
    recording = Recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN)).mmap(10, BASE, 0x10000, program)
    for address in [*range(start, start + size), *[start] * 500]:
        recording.sample(ip=BASE + address, callchain=[pd.CONTEXT_USER, BASE + address])
    recording.write()
    page = show("--inline")
    assert page.text("#listing .hottest .number") == "6"
    page.click("#functions td button", "small")
    assert page.browser.texts("#listing .hottest td")[:2] == ["100.0%", "3"]
    assert page.text("#source-status").endswith(" in small")


def test_the_ranks_verdict_is_brief_and_a_click_shows_the_function(brisk, show, browser):  # noqa: F811
    write_ranks("job", [Source({f"main;{LONG.format('int')}": 100 + 300 * (rank == 2), "main;wait": 400}, rank, 16)
                        for rank in range(16)])
    brisk("merge", "job")
    with browser.window(1280, 720):
        page = show("-i", "perf.brisk")
        assert "Most uneven: std::vector<…>::operator=, where" in page.text("#ranks-verdict")
        assert not page.is_in_view("#chosen")
        page.click("#uneven button", "std::")
        assert page.is_in_view("#chosen") and page.text("#chosen") == "std::vector<…>::operator="


@pytest.mark.parametrize("lost", [40, 200])
def test_a_file_that_was_cut_short_says_so(brisk, browser, two_events, lost):  # noqa: F811
    brisk("html")
    Path("cut.html").write_bytes(Path("report.html").read_bytes()[:-lost])
    assert "damaged or cut short" in Page(browser, "cut.html").text("#loading")


def test_a_comparison(brisk, show):  # noqa: F811
    Path("old").write_text("main;solve 100\nmain;read 100\nmain;gone 50\n")
    Path("new").write_text("main;solve.constprop.0 200\nmain;read 100\n")
    page = show("--diff", "old", "new")
    assert page.text("h1") == "From old to new" and page.figures()["Change"] == "+20.0%"
    assert [(row[5], *row[:3]) for row in page.rows("#functions")] == [
        ("solve", "+100", "100", "66.7%"), ("main", "0", "0", ""), ("read", "0", "100", "33.3%"),
        ("gone", "−50", "50", "")]
    page.click("#flame div", "solve")
    assert page.text("#flame-status").startswith("66.7% · 200 after · was 40.0%, +100")
    assert "#f2634b 100%" in page.browser.find("#flame .chosen").get_attribute("style")
    assert show(input="main;solve 100 200\n").figures()["Change"] == "+100.0%"
    assert "two files" in brisk.fails("html", "--diff", "old") and "with -i" in brisk.fails("html", "old")
    assert "overwrite the input" in brisk.fails("html", "--diff", "old", "new", "-o", "new")


def test_a_comparison_pairs_a_program_that_was_renamed(show, toy, tmp_path):  # noqa: F811
    toy.of_stacks({"main;scan": 10, "main;emit": 10}).write("old")
    Toy(tmp_path, "toy2").of_stacks({"main;scan": 30, "main;emit": 10}).write("new")
    assert [(row[5], row[6], row[0]) for row in show("--diff", "old", "new").rows("#functions")] == [
        ("scan", "toy", "+2 k"), ("main", "toy", "0"), ("emit", "toy", "0")]
