"""brisk sched, on recordings whose right answers are known."""

import os
import re
import sys

import pytest

from support import perfdata
from support.scheduler import BLOCKS, IS_PREEMPTED, START, SWITCH, WAKING, Scheduler, simulate
from support.tools import require_sampling

NAMES = {7: "left", 8: "right"}


def latency(brisk, *options):
    """Maps each task to its runtime, switches, average and longest delay."""
    rows = re.findall(
        r"^  (\S+) +\| +(\S+) ms \| +(\d+) \| avg: +(\S+) ms \| max: +(\S+) ms",
        brisk("sched", "latency", *options),
        re.M,
    )
    return {name: tuple(map(float, numbers)) for name, *numbers in rows}


def history(brisk, *options):
    """The task, wait, delay and run time of each line."""
    rows = re.findall(
        r"^ +[\d.]+ \[\d+\] +(\S+) +([\d.]+) +([\d.]+) +([\d.]+) ", brisk("sched", "timehist", *options), re.M
    )
    return [(name, *map(float, numbers)) for name, *numbers in rows]


@pytest.mark.threads
@pytest.mark.parametrize("tracepoints", [(SWITCH, WAKING), None], ids=["waking only", "all"])
def test_latency_is_what_happened(brisk, tracepoints):
    scheduler, delays = simulate(3000, **({"tracepoints": tracepoints} if tracepoints else {}))
    scheduler.write()
    rows = latency(brisk, "-p", "--jobs", "3")
    assert len(rows) == len(delays)
    for tid, expected in delays.items():
        assert rows[f"{scheduler.names[tid]}:{tid}"][1:] == pytest.approx(
            (len(expected), sum(expected) / len(expected) / 1000, max(expected) / 1000), abs=0.00051)
    assert list(latency(brisk, "-p", "-s", "pid")) == sorted(rows, key=lambda name: -int(name.split(":")[1]))


@pytest.mark.release_only
@pytest.mark.parametrize("command", [
    "latency", "latency -p -s switch,pid", "timehist -wMn", "timehist -SM", "timehist -sI", "timehist -s --state",
    "timehist -t 101,102", "map --compact", "script"])
def test_same_text_as_perf(as_perf, command):
    if command.startswith("map") and os.sysconf("SC_NPROCESSORS_CONF") < 2:
        as_perf.perf = None  # its map has only as many columns as this machine has CPUs
    simulate(1500)[0].write()
    order = sorted if command == "latency" else list
    assert as_perf.answers(lambda program: order(program("sched", *command.split()).splitlines())).count("\n") > 10


def test_preemptions(brisk):
    Scheduler(NAMES).wake(0, 0, 7).switch(1000, 0, 7).wake(2000, 0, 8).switch(3000, 0, 8, IS_PREEMPTED).switch(
        8000, 0, 7).switch(9000, 0, 0, BLOCKS).write()
    assert latency(brisk)["left:7"] == (3, 1, 1, 1)
    assert "(1 here); --preemptions" in brisk.run("sched", "latency").stderr
    assert latency(brisk, "--preemptions")["left:7"] == (3, 2, 3, 5)
    assert re.findall(r"left\[7\].* ([A-Z]) $", brisk("sched", "timehist", "--state"), re.M) == ["R", "D"]
    assert re.search(r"left\[7\] +1 +2 +3.000 +0.000 +0.000 +5.000 ", brisk("sched", "timehist", "-s", "--state"))


@pytest.mark.parametrize("version, delays", [("6.1.187", 1), ("7.2", 2), ("brisk-0.1.0", 2)])
def test_preemptions_beside_sched_wakeup_go_by_the_recorder(brisk, version, delays):
    scheduler = Scheduler(NAMES).wake(0, 0, 7).switch(1000, 0, 7).wake(2000, 0, 8).switch(3000, 0, 8, IS_PREEMPTED)
    scheduler.features[perfdata.FEATURE_VERSION] = scheduler.string(version)
    scheduler.switch(8000, 0, 7).switch(9000, 0, 0, BLOCKS).write()
    assert latency(brisk)["left:7"][1] == delays


def test_preemptions_are_delays_in_what_sched_record_writes(brisk):
    Scheduler(NAMES, (SWITCH, WAKING)).wake(0, 0, 7).switch(1000, 0, 7).wake(2000, 0, 8).switch(
        3000, 0, 8, IS_PREEMPTED).switch(8000, 0, 7).switch(9000, 0, 0, BLOCKS).write()
    assert latency(brisk)["left:7"] == (3, 2, 3, 5) and not brisk.run("sched", "latency").stderr
    assert latency(brisk, "--no-preemptions")["left:7"] == (3, 1, 1, 1)
    assert history(brisk)[-1] == ("left[7]", 5, 5, 1)
    assert history(brisk, "--no-preemptions")[-1] == ("left[7]", 5, 0, 1)


def test_a_wakeup_that_overtakes_the_switch(brisk):
    Scheduler(NAMES, (SWITCH, WAKING)).switch(0, 1, 8).wake(0, 0, 7).switch(1000, 0, 7).wake(2000, 1, 7).switch(
        2010, 0, 0).switch(5010, 0, 7).write()
    assert latency(brisk)["left:7"][1:] == (2, 2, 3)


@pytest.mark.parametrize("is_reported", [True, False])
def test_a_gap_is_no_duration(brisk, is_reported):
    scheduler = Scheduler(NAMES).wake(0, 0, 7).switch(1000, 0, 7).wake(2000, 0, 8)
    scheduler.since[0] = 60_000_000
    if is_reported:
        scheduler.lost(START + 59 * 10**9)
    else:
        scheduler.current[0] = 0
        scheduler.wake(59_999_000, 0, 8)
    scheduler.switch(60_000_000, 0, 8).switch(60_001_000, 0, 0).write()
    assert max(max(row[1:]) for row in history(brisk)) == 1
    assert max(row[3] for row in latency(brisk).values()) == 1
    assert ("lost" in brisk.run("sched", "latency").stderr) == is_reported


def test_time_window_cuts_runs_only(brisk):
    Scheduler(NAMES).wake(0, 0, 7).switch(1000, 0, 7).wake(2000, 0, 8).switch(5000, 0, 8).switch(9000, 0, 0).write()
    assert history(brisk, "--time", "10.003,10.006") == [("left[7]", 0, 1, 2), ("right[8]", 0, 3, 1)]


def test_stacks_and_idle_causes(brisk, tmp_path):
    start = 0xFFFFFFFF81000000
    names = ["_text", "__schedule", "schedule", "pipe_read", "vfs_read", "_etext"]
    (tmp_path / "kallsyms").write_text("".join(f"{start + 16 * at:x} T {name}\n" for at, name in enumerate(names)))
    Scheduler(NAMES, with_stacks=True).kernel_mmap(start, 80).switch(0, 0, 7).switch(
        1000, 0, 0, stack=[start + 16 * at + 1 for at in range(1, 5)]).switch(4000, 0, 8).write()
    assert "1.000    pipe_read <- vfs_read\n" in brisk("sched", "timehist", "--kallsyms", "kallsyms")
    assert "pipe_read" not in brisk("sched", "timehist", "--kallsyms", "kallsyms", "--no-call-graph")
    assert re.search(r"3.000 +1  pipe_read <- vfs_read", brisk("sched", "timehist", "--kallsyms", "kallsyms", "-Is"))


def test_map_has_the_recorded_cpus_and_distinct_labels(brisk):
    scheduler = Scheduler({100 + task: "task" for task in range(300)}, cpus=5)
    for task in range(300):
        scheduler.switch(task, 4, 100 + task)
    scheduler.write()
    lines = brisk("sched", "map").splitlines()
    assert lines[0] == " " * 18 + "*A0      10.000000 secs A0 => task:100"
    assert len({line.split()[0] for line in lines}) == 300
    assert brisk("sched", "map", "--cpus", "0-3") == ""


def test_switch_events_of_one_program(brisk):
    context_switch, leaves, is_preempted = 26, 1 << 13, 1 << 14
    event = perfdata.Event("dummy", perfdata.SOFTWARE, 9, flags=(perfdata.SAMPLE_ID_ALL, context_switch))
    recording = perfdata.Recording(event).comm(7, "app", time=START, is_exec=True)
    for time, misc in (1, leaves), (3, 0), (6, leaves | is_preempted), (10, 0):
        recording.side_band(perfdata.SWITCH, b"", 7, time=START + time * 10**6, misc=misc)
    recording.exit(7, time=START + 15 * 10**6).write()
    result = brisk.run("sched", "latency", "--no-preemptions")
    assert re.search(r"app:7 +\| +9.000 ms \| +2 \| +n/a", result.stdout)
    assert "Avg delay, Max delay, Max delay start and Max delay end cannot be filled" in result.stderr
    assert latency(brisk) == {"app:7": (9, 2, 4, 4)}
    assert "brisk sched record" in brisk.fails("sched", "map")


def test_switch_events_of_a_real_program(brisk):
    require_sampling()
    brisk(
        "record",
        "--switch-events",
        "-e",
        "dummy:u",
        sys.executable,
        "-Sc",
        "import time\nfor _ in range(20): time.sleep(0.002)",
    )
    assert int(re.search(r"TOTAL:.* ms \| +(\d+)", brisk("sched", "latency"))[1]) >= 20


@pytest.mark.threads
def test_replay_keeps_the_order_and_the_cpu_time(brisk):
    Scheduler(NAMES).switch(0, 0, 7).wake(20000, 0, 8).switch(20000, 1, 8).switch(20000, 0, 0).switch(
        40000, 1, 0
    ).write()
    text = brisk("sched", "replay", "-r", "2")
    rounds = [tuple(map(float, found)) for found in re.findall(r"^#\d +: (\S+), ravg: \S+, cpu: (\S+)", text, re.M)]
    assert "nr_wakeup_events:     1\n" in text and len(rounds) == 2
    assert all(elapsed >= 39 and cpu >= 40 for elapsed, cpu in rounds)


def test_replay_refuses_too_much(brisk):
    scheduler = Scheduler({100 + task: "task" for task in range(4097)}, (SWITCH,))
    for task in range(4097):
        scheduler.switch(task, 0, 100 + task)
    scheduler.write()
    assert "more than 4096" in brisk.fails("sched", "replay")
    Scheduler(NAMES).switch(0, 0, 7).switch(10**12, 0, 8).write()
    assert "24 hours" in brisk.fails("sched", "replay")


def test_bad_input(brisk):
    perfdata.Recording().sample().write()
    for command in "latency", "map", "timehist", "replay":
        assert "no context switches; record them with" in brisk.fails("sched", command)
    assert "did you mean latency" in brisk.fails("sched", "latnecy")
    Scheduler(NAMES).switch(0, 2**31, 7).write()
    assert "limit is 8192 CPUs" in brisk.fails("sched", "map")
    assert "unknown sort key" in brisk.fails("sched", "lat", "-s", "name")
