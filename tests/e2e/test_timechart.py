"""brisk timechart: what the SVG says, and how it looks in a browser."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.browser import browser  # noqa: F401
from support.scheduler import BLOCKS, START, SWITCH, WAKEUP, Scheduler, simulate
from support.tracing import Tracepoint, TraceRecording

HOSTILE = "<script>&\"\x01"
IDLE, FREQUENCY = (Tracepoint(f"power:cpu_{name}", "u32 state; u32 cpu_id", '""') for name in ("idle", "frequency"))
UNITS = {"ns": 1e-6, "µs": 1e-3, "ms": 1, "s": 1e3}


def draw(brisk, *options):
    """Maps each section, then each row's label, to the row's tooltips."""
    brisk("timechart", *options)
    sections = {}
    for section in ElementTree.parse("output.svg").findall("{*}g"):
        rows = {row.find("{*}text").text: row for row in section.findall("{*}g[@class='row']")} or {"": section}
        sections[section.get("id")] = {
            label: [title.text for title in row.findall(".//{*}title")] for label, row in rows.items()
        }
    return sections


def total(tooltips, shade):
    """In milliseconds."""
    return sum(
        float(value) * UNITS[unit] for value, unit in re.findall(rf"^{shade}: (\S+) (\S+)", "\n".join(tooltips), re.M)
    )


@pytest.fixture
def story():
    scheduler = Scheduler({7: "left", 8: HOSTILE}, (SWITCH, WAKEUP, IDLE, FREQUENCY))
    scheduler.event(FREQUENCY, 0, 0, state=2000000).event(IDLE, 0, 1, state=2, cpu_id=1).switch(0, 0, 7).wake(
        1000, 0, 8
    )
    scheduler.switch(3000, 0, 8, BLOCKS).event(IDLE, 4000, 1, state=2**32 - 1, cpu_id=1)
    scheduler.wake(8000, 0, 7, common_flags=8).switch(9000, 0, 7).switch(10000, 0, 0).write()


def test_states_wakeups_and_power(brisk, story):
    chart = draw(brisk)
    left, (other,) = chart["tasks"]["left [7]"], [row for label, row in chart["tasks"].items() if "<script>&" in label]
    assert [total(left, shade) for shade in ("Running", "Blocked", "Waiting for a CPU")] == [4, 5, 1]
    assert [total(other, shade) for shade in ("Running", "Sleeping", "Waiting for a CPU")] == [6, 1, 2]
    assert total(chart["cpus"]["CPU 0"], "Running") == 10
    assert total(chart["idle"]["CPU 1"], "Deeper idle") == 4
    assert "2000 MHz" in chart["frequency"]["CPU 0"][0]
    assert chart["wakeups"][""] == ["At 8.000 ms (10.008000 s)\nWoken by an interrupt",
                                    "At 1.000 ms (10.001000 s)\nWoken by left [7]"]


def test_options(brisk, story):
    assert list(draw(brisk, "-p", "left")["tasks"]) == list(draw(brisk, "-p", "7")["tasks"]) == ["left [7]"]
    assert not {"idle", "frequency"} & set(draw(brisk, "-T"))
    assert not {"cpus", "tasks"} & set(draw(brisk, "-P"))
    assert total(draw(brisk, "--highlight", "left")["cpus"]["CPU 0"], "Running, highlighted") == 4
    assert total(draw(brisk, "--highlight", "2000000")["cpus"]["CPU 0"], "Running, highlighted") == 9
    assert len(draw(brisk, "-n", "1", "-w", "2500")["tasks"]) == 1
    assert ElementTree.parse("output.svg").getroot().get("width") == "2500"
    before = Path("output.svg").read_bytes()
    assert "no task in perf.data" in brisk.fails("timechart", "-p", "nobody")
    assert "overwrite the input" in brisk.fails("timechart", "-o", "./perf.data")
    assert "exclude each other" in brisk.fails("timechart", "-P", "-T")
    assert Path("output.svg").read_bytes() == before


def test_topology(brisk):
    scheduler, topology = Scheduler({7: "left"}, cpus=4).switch(0, 3, 7).switch(5, 3, 0), 13
    scheduler.features[topology] = b"".join(
        scheduler.pack("I", len(lists)) + b"".join(map(scheduler.string, lists)) for lists in (["0-3"], ["0,2", "1,3"]))
    scheduler.write()
    assert list(draw(brisk, "-t")["cpus"]) == ["CPU 0", "CPU 2", "CPU 1", "CPU 3"]


def test_lost_events_are_drawn_as_such(brisk):
    Scheduler({7: "left"}).switch(0, 0, 7).lost(START + 10**9).switch(1_000_000, 0, 0).switch(1_001_000, 0, 7).switch(
        1_003_000, 0, 0).write()
    row = draw(brisk)["cpus"]["CPU 0"]
    assert (total(row, "Events lost"), total(row, "Running")) == (1000, 2)


def test_input_and_output(brisk):
    entry, leaving = Tracepoint("syscalls:sys_enter_read", "long fd", '""'), Tracepoint(
        "syscalls:sys_exit_read", "long ret", '""'
    )
    recording = TraceRecording(entry, leaving).comm(7, "reader")
    for call, result in enumerate([100, 200, -11]):
        recording.hit(entry, START + call * 10**7, 7).hit(leaving, START + call * 10**7 + 10**6, 7, ret=result)
    recording.write()
    row = draw(brisk)["io"]["reader [7]"]
    assert (total(row, "Read"), total(row, "Failed call")) == (2, 1) and "read() = 200" in row[1]
    (joined,) = draw(brisk, "--io-skip-eagain", "--io-merge-dist", "20ms")["io"]["reader [7]"]
    assert "2 calls" in joined and "300 bytes" in joined


@pytest.mark.release_only
def test_a_long_recording_stays_small_and_keeps_its_totals(brisk):
    simulate(70000, tracepoints=(SWITCH, WAKEUP))[0].write()
    chart = draw(brisk, "-p", "101,102,103,104,105,106")
    assert Path("output.svg").stat().st_size < 6 << 20 and "merged into stretches" in Path("output.svg").read_text()
    table = brisk("sched", "latency", "-p")
    for label, tooltips in chart["tasks"].items():
        runtime = re.search(rf":{label.split('[')[1][:-1]} +\| +(\S+) ms", table)[1]
        assert total(tooltips, "Running") == pytest.approx(float(runtime), rel=0.01)


@pytest.mark.release_only
def test_in_a_browser(brisk, story, browser):  # noqa: F811
    brisk("timechart")
    browser.open("output.svg")
    assert browser.run("return document.querySelectorAll('script, parsererror').length") == 0
    assert {"Running", "Waiting for a CPU", "Blocked", "Wake-up"} <= set(browser.texts("#legend text"))
    assert browser.texts("#tasks .axis text")[:2] == ["0 ms", "2 ms"]
    assert browser.run("""
        const box = document.querySelector('#tasks .s3').getBoundingClientRect();
        const hit = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return hit.parentNode.querySelector('title').textContent""") == "At 3.000 ms (10.003000 s)\nBlocked: 5 ms"
    fills = browser.run("return [...document.querySelectorAll('#cpus .s0')].map(box => getComputedStyle(box).fill)")
    assert fills[0] == fills[2] != fills[1]
    assert not browser.errors()
