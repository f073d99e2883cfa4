"""`brisk html`, as a browser shows it. Every figure on the page is held against stacks whose counts are known."""

import re
from pathlib import Path

import pytest

from support import perfdata as pd
from support.browser import browser  # noqa: F401
from support.page import DOWN, ENTER, ESCAPE, LEFT, RIGHT, SHIFT, TAB, UP, show  # noqa: F401
from support.perfdata import Event, Recording
from support.summaries import Source, write_ranks
from support.toy_program import other_toy, random_recording, rows_of, toy  # noqa: F401

# Thread 10 runs in the first half of a second, and thread 11 in the second half.
PHASES = {
    10: {"main;parse;scan": 300, "main;parse": 100, "main;walk;walk;scan": 200},
    11: {"main;emit;store": 250, "main;emit": 150},
}
HOSTILE = '</script><img src=x onerror="document.title=1">&amp;\\'


@pytest.fixture
def phases(toy):  # noqa: F811
    recording = toy.recording(Event("cpu-clock", pd.SOFTWARE, sample_type=pd.BASIC | pd.CALLCHAIN))
    for half, (tid, stacks) in enumerate(PHASES.items()):
        chains = [[toy.address(name, 4) for name in reversed(stack.split(";"))]
                  for stack, count in stacks.items() for _ in range(count)]
        for index, chain in enumerate(chains):
            recording.sample(ip=chain[0], tid=tid, time=10**9 + half * 6 * 10**8 + index * 4 * 10**8 // len(chains),
                             period=10**6, callchain=[pd.CONTEXT_USER, *chain])
    recording.write()
    return recording


in_browser = pytest.mark.release_only
FIRST_HALF = {"scan": 500, "parse": 100, "main": 0, "walk": 0}
SECOND_HALF = {"store": 250, "emit": 150, "main": 0}


@in_browser
def test_summary_functions_and_their_neighbours(show, phases):  # noqa: F811
    page = show("--title", "Two halves")
    assert page.text("h1") == page.browser.driver.title == "Two halves"
    assert {"Samples": "1,000", "Threads": "2", "CPU time": "≈ 1 s", "Lost": "0"}.items() <= page.figures().items()
    assert page.rows("#functions") == [
        ["50.0%", "50.0%", "500", "scan", "toy"], ["25.0%", "25.0%", "250", "store", "toy"],
        ["15.0%", "40.0%", "150", "emit", "toy"], ["10.0%", "40.0%", "100", "parse", "toy"],
        ["", "100.0%", "0", "main", "toy"], ["", "20.0%", "0", "walk", "toy"]]
    assert (page.text("#chosen"), page.rows("#callers")) == ("scan", [["60.0%", "parse"], ["40.0%", "walk"]])
    page.click("#callers button", "walk")
    assert sorted(page.rows("#callees")) == [["100.0%", "scan"], ["100.0%", "walk"]]
    page.click("#callers button", "main")
    assert page.rows("#callees")[2] == ["20.0%", "walk"] and page.text("#functions .chosen .wide") == "main"

    page.click("#functions th button", "Function")
    assert list(page.samples()) == ["emit", "main", "parse", "scan", "store", "walk"]
    page.click("#functions th button", "Function")
    assert list(page.samples()) == ["walk", "store", "scan", "parse", "main", "emit"]
    page.click("#functions th button", "Total")
    assert list(page.samples())[:2] == ["main", "scan"] and page.text("[aria-sort=descending]") == "Total"


@in_browser
def test_the_timeline_filters_all_the_rest(show, phases):  # noqa: F811
    page = show()
    assert page.browser.texts(".lane-name") == ["app1060.0%", "worker1140.0%"]
    plots = page.browser.find("#plots")
    page.browser.actions().click_and_hold(plots).move_by_offset(plots.size["width"] // 2 + 5, 0).release().perform()
    assert page.text("#selection").endswith(" s · 400 samples of cpu-clock") and page.samples() == SECOND_HALF
    assert page.boxes() == [["all", 100], ["worker", 100], ["main", 100], ["emit", 100], ["store", 63]]
    assert page.rows("#callers") == [["100.0%", "emit"]]
    assert page.text("#source-status").endswith("250 ms of cpu-clock in store")
    page.click(".lane-name", "app")
    assert page.samples() == {} and page.text("#flame-status") == "The selection has no samples of cpu-clock."
    page.browser.find("#clear").click()
    assert page.text("#selection") == "1,000 samples of cpu-clock"
    page.click(".lane-name", "app")
    assert page.samples() == FIRST_HALF


@in_browser
def test_flame_graph_zoom_and_search(show, phases):  # noqa: F811
    page = show()
    assert page.boxes() == [["all", 100], ["app", 60], ["main", 60], ["parse", 40], ["scan", 30], ["walk", 20],
                            ["walk", 20], ["scan", 20], ["worker", 40], ["main", 40], ["emit", 40], ["store", 25]]
    page.click("#flame div", "parse")
    assert page.boxes()[3:] == [["parse", 100], ["scan", 75]] and page.text("#chosen") == "parse"
    assert page.text("#flame-status") == "40.0% · 400 ms of cpu-clock · 400 samples · toy · parse"
    page.browser.find("#unzoom").click()
    page.press("/", "WAL")
    assert page.browser.texts("#flame .match") == ["walk", "walk"] and list(page.samples()) == ["walk"]
    assert page.text("#matched") == "Matches: 20.0%"


@in_browser
def test_keyboard_alone(show, phases):  # noqa: F811
    page, stops = show(), []
    for _ in range(13):
        page.press(TAB)
        stops.append(page.focused())
    assert stops == ["theme", "app1060.0%", "plots", "search", "flame", "Self", "Total", "Samples", "Function",
                     "Binary", "scan", "parse", "listing"]
    page.press(DOWN, ENTER, focus=".lane-name")
    assert page.samples() == SECOND_HALF
    page.press(ESCAPE, TAB, RIGHT)
    first_tenth = page.samples()
    assert set(first_tenth) == {"scan", "parse", "main"} and first_tenth["parse"] == 0
    page.browser.actions().key_down(SHIFT).send_keys(RIGHT * 12).key_up(SHIFT).perform()
    assert page.samples() == FIRST_HALF
    page.press(ESCAPE)
    page.press(UP, RIGHT, UP, UP, ENTER, focus="#flame")
    assert page.boxes()[3:] == [["emit", 100], ["store", 63]]
    page.press(ESCAPE)
    assert len(page.boxes()) == 12
    page.press(DOWN, focus="#functions .chosen button")
    assert page.text("#chosen") == page.focused() == "parse"


@in_browser
def test_source_lines(show, phases):  # noqa: F811
    page = show("--source-functions", 2)
    assert page.browser.texts("#functions .has-source") == ["scan", "store"]
    assert page.text("#listing h3").endswith("toy.c")
    assert page.rows("#listing")[-1] == ["100.0%", "3", "int scan(int x) { return x * 7 + 1; }"]
    page.click("#functions td button", "emit")
    assert page.text("#source-status").startswith("None for this function")
    assert not show("--source-functions", 0).browser.find("#source").is_displayed()


@in_browser
def test_light_and_dark(show, phases):  # noqa: F811
    page = show()

    def brightness():
        return int(re.findall(r"\d+", page.browser.find("body").value_of_css_property("background-color"))[0])

    assert brightness() > 200
    page.browser.find("#theme").click()
    assert brightness() < 50
    if page.browser.name != "chromium":
        return
    emulate = page.browser.driver.execute_cdp_cmd
    emulate("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]})
    try:
        show()
        assert brightness() < 50
    finally:
        emulate("Emulation.setEmulatedMedia", {"features": []})


@in_browser
def test_each_event_has_the_shares_that_report_gives(brisk, show, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy, count=3000, event_count=2).write()
    page = show("--event-filter", "instructions")
    tables = brisk("report", "-g", "none", "--sort", "sym", "--fields", "overhead,overhead_children,sym")
    for event in "instructions", "cycles":
        table = rows_of(tables.split(f"of event '{event}'")[1].split("# Samples")[0])
        shown = {row[3]: [float(cell.strip("%") or 0) for cell in row[:2]] for row in page.rows("#functions")}
        assert shown == {row[3]: pytest.approx([float(cell[:-1]) for cell in row[:2]], abs=0.056) for row in table}
        page.press(UP, focus="#event")


@in_browser
def test_names_stay_text_and_nothing_is_fetched(show):  # noqa: F811
    Path("root/tmp").mkdir(parents=True)
    Path("root/tmp/perf-10.map").write_text(f"100 100 {HOSTILE}\n")
    recording = Recording(Event(HOSTILE)).comm(10, "<b>x").mmap(10, 0, 0x1000, "//anon")
    recording.mmap(10, 0x1000, 0x1000, "/<i>")
    recording.features[pd.FEATURE_HOSTNAME] = recording.string(HOSTILE)
    for time in range(200):
        recording.sample(ip=0x1100 if time % 4 == 0 else 0x101, time=1 + time * 1000)
    recording.write()
    page = show("--symfs", "root", "--title", HOSTILE)
    assert page.browser.driver.title == page.text("h1") == page.text("#chosen") == page.text("#machine") == HOSTILE
    assert [HOSTILE, 75] in page.boxes() and page.text(".lane-name").startswith("<b>x")
    assert "/<i>" in page.text("#notes")
    assert page.browser.run("return document.querySelectorAll('img, b, #notes i, [src], [href]').length") == 0
    assert page.browser.run("return performance.getEntriesByType('resource').length") == 0
    assert "default-src 'none'" in page.browser.find("[http-equiv]").get_attribute("content")


@in_browser
def test_rank_imbalance(brisk, show):  # noqa: F811
    write_ranks("job", [Source({"main;even": 900, "main;solve": solve, "main;wait": 500 - solve}, rank, 5,
                               host=f"<i>{rank}", period=10**6) for rank, solve in enumerate([100, 100, 499, 101])])
    brisk("merge", "job")
    page = show("-i", "perf.brisk")
    assert page.figures()["Ranks"] == "4" and "rank 4 is missing" in page.text("#notes")
    assert page.text("#ranks-verdict") == (
        "Every rank has 1.4 s. Most uneven: solve, where rank 2 on <i>2 has 499 ms and the mean is 200 ms.")
    assert "|".join(page.rows("#uneven")[0]) == "solve|299 ms|200 ms|172.6 ms|100 ms|499 ms|rank 2 on <i>2|"
    assert page.samples() == {"even": 3600, "wait": 1200, "solve": 800, "main": 0}
    page.click("#uneven button", "solve")
    assert page.text("#chosen") == "solve" and not page.browser.find("#timeline").is_displayed()


@in_browser
def test_of_many_ranks_the_extremes_are_shown(brisk, show):  # noqa: F811
    write_ranks("job", [Source({"main": 1 + rank}, rank) for rank in range(40)])
    brisk("merge", "job")
    page = show("-i", "perf.brisk")
    assert page.text("#ranks-verdict").startswith("The busiest is rank 39 on node with 40 µs, 95.1% above")
    names = [text for text in page.browser.texts("#rank-bars span") if "rank" in text]
    assert (names[0], names[12], names[-1]) == ("rank 39 on node", "24 ranks in between", "rank 0 on node")


@in_browser
def test_a_tracepoint_without_stacks_says_so(show):  # noqa: F811
    Recording(Event("sched:sched_switch", pd.TRACEPOINT)).comm(10, "app").sample().write()
    page = show()
    assert page.boxes() == [["all", 100], ["app", 100]] and "record with -g" in page.text("#function-count")


@in_browser
def test_damage_is_said_on_the_page(show, phases):  # noqa: F811
    phases.records[-500] = bytes(len(phases.records[-500]))
    phases.write()
    page = show(status=1)
    assert page.figures()["Samples"] == "500" and "perf.data" in page.text("#quality.warns #notes")


@pytest.mark.threads
def test_the_page_is_the_same_on_any_number_of_threads_and_can_be_mailed(brisk, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy, count=6000, event_count=2).write()
    (page,) = {brisk("html", "--jobs", jobs, "-o", "-") for jobs in (1, 4)}
    assert max(len(line.encode()) for line in page.splitlines()) <= 998


def test_a_summary_gives_a_page_without_its_binaries(brisk):
    write_ranks("job", [Source({"main;solve": 1 + rank}, rank) for rank in range(2)])
    assert "`brisk merge` joins them" in brisk.fails("html", "-i", "job")
    brisk("merge", "job")
    assert "<title>perf.brisk</title>" in brisk("html", "-i", "perf.brisk", "-o", "-")
    assert "perf.brisk has no source" in brisk.fails("html", "-i", "perf.brisk", "--source-functions", 3)


@pytest.mark.parametrize("words, message", [
    ("-o perf.data", "would overwrite the input"), ("-i absent", "absent"), ("--comms nobody", "no samples to show"),
    ("--event-filter cpu-clok", "there are samples of cpu-clock"), ("--prefix-strip 1", "needs --prefix"),
    ("-o /dev/full", "No space left")])
def test_a_failure_leaves_nothing(brisk, phases, words, message):
    assert message in brisk.fails("html", *words.split())
    assert sorted(path.name for path in Path().iterdir()) == ["home", "perf.data"]


@in_browser
def test_a_wait_covers_its_time_and_has_its_cause(show, toy):  # noqa: F811
    layout = pd.BASIC | pd.ID | pd.CALLCHAIN
    recording = toy.recording(Event("cpu-clock", type=1, sample_type=layout), *(
        Event(name, type=1, config=10, sample_type=layout) for name in ("offcpu-time", "unsampled-time")))

    def add(event, function, time, period):
        stack = [toy.address(function, 4), toy.address("main", 4)]
        recording.sample(event, stack[0], time=10**9 + time, period=period, callchain=[pd.CONTEXT_USER, *stack])

    for step in range(1000):
        add(0, "scan", step * 10**5, 10**5)
    add(1, "store", 10**9, 9 * 10**8)
    recording.write()
    page = show()
    assert page.rows("#causes") == [["90.0%", "900 ms", "900 ms", "1", "other", "store in main"]]
    assert "store < main" in page.text("#parties") and ["[off-cpu]", 90] in page.boxes()
    assert len(page.browser.texts("#plots path")) == 3
    page.press(RIGHT, *[RIGHT] * 10, focus="#plots")
    assert ["[off-cpu]", 100] in page.boxes()


@in_browser
def test_a_selection_of_the_live_heap_shows_what_was_live_then(show, toy):  # noqa: F811
    names = "heap-allocated", "heap-freed", "heap-leaked"
    recording = toy.recording(*(Event(name, pd.SOFTWARE, sample_type=pd.BASIC | pd.CALLCHAIN | pd.IDENTIFIER)
                                for name in names))
    changes = [(0, 0, "parse", 3), (100, 0, "scan", 1), (500, 1, "parse", 3), (600, 0, "emit", 1), (999, 2, "scan", 1),
               (999, 2, "emit", 1)]
    for time, event, name, kibibytes in changes:
        for _ in range(256):
            recording.sample(event=event, ip=toy.address(name, 4), tid=10, time=10**9 + time * 10**6,
                             period=kibibytes * 4, callchain=[pd.CONTEXT_USER, toy.address(name, 4)])
    recording.write()
    page = show()
    assert page.figures()["heap-live, sampled"] == "4 KiB"
    page.click("#event option", "heap-live")
    assert {row[3]: row[0] for row in page.rows("#functions")} == {"parse": "75.0%", "scan": "25.0%"}
    page.press(LEFT, focus="#plots")
    assert {row[3]: row[0] for row in page.rows("#functions")} == {"emit": "50.0%", "scan": "50.0%"}
