"""brisk kwork, on recordings whose right answers are known."""

import json
from pathlib import Path

import pytest

from support.kernel_events import (
    ADDRESS, HEAP, IRQ_ENTRY, IRQ_EXIT, SOFT_ENTRY, SOFT_EXIT, SOFT_RAISE, START, SWITCH, WORK, WORK_ENTRY, WORK_EXIT,
    WORK_RAISE, Kernel, simulate_work)

MILLISECOND = 10**6


def text(program, *words):
    return program("--buildid-dir", Path("cache").resolve(), "kwork", *words)


def figures(brisk, *words):
    return json.loads(text(brisk, *words, "--json"))


def runs(brisk):
    return [(run["name"], run["cpu"], run["end"] - run["start"], run["delay"])
            for run in figures(brisk, "timehist")["runs"]]


@pytest.mark.threads
def test_the_runs_are_what_happened(brisk):
    kernel, expected = simulate_work(6000)
    kernel.write()
    rows = figures(brisk, "report", "--jobs", 3)["runtimes"]
    assert {(row["name"], row["cpu"]): (row["count"], row["total"], row["max"]) for row in rows} == {
        key: (len(times), sum(times), max(times)) for key, times in expected.items()}
    assert sorted(run[2] for run in runs(brisk)) == sorted(time for times in expected.values() for time in times)


@pytest.mark.release_only
@pytest.mark.parametrize("command", [
    "report", "report -C 1 -s count", "report -n RCU -s max", "report --time 10.1,10.2", "-k irq,workqueue report",
    "latency", "latency -C 0 -s count,max", "timehist", "timehist -n eth0 -C 1", "timehist -g -n RCU -C 0"])
def test_same_text_as_perf(as_perf, command):
    simulate_work(3000, with_stacks=True)[0].write()
    assert as_perf.answers(lambda program: text(program, *command.split())).count("\n") > 5


def test_the_summary(brisk):
    kernel = Kernel(*WORK)
    for time in 0, 9:
        kernel.at(time * MILLISECOND, SOFT_ENTRY, vec=5).at((time + 1) * MILLISECOND, SOFT_EXIT, vec=5)
    kernel.write()
    printed = text(brisk, "report", "-S")
    assert "  (s)5   " in printed and (
        "  Total count            :         2\n  Total runtime   (msec) :     2.000 (20.000% load average)\n"
        "  Total time span (msec) :    10.000\n") in printed


def test_work_that_changes_its_cpu_or_its_function(brisk):
    kernel = Kernel(*WORK)
    for time, function in (0, "vmstat_update"), (100, "flush_to_ldisc"):
        item = {"work": HEAP, "function": ADDRESS[function]}
        kernel.at(time, WORK_RAISE, 101, 0, **item).at(time + 3, WORK_ENTRY, 100, 1, **item)
        kernel.at(time + 10, WORK_EXIT, 100, 0, **item)
    for time, name in (200, "disk"), (300, "mouse"):
        kernel.at(time, IRQ_ENTRY, irq=5, name=name).at(time + 2, IRQ_EXIT, irq=5)
    kernel.write()
    assert runs(brisk) == [("vmstat_update", 1, 7, 3), ("flush_to_ldisc", 1, 7, 3), ("disk", 0, 2, None),
                           ("mouse", 0, 2, None)]
    assert len(figures(brisk, "report")["runtimes"]) == 4
    assert [row["total"] for row in figures(brisk, "latency", "-C", 1)["delays"]] == [3, 3]


def test_a_raise_is_served_once_and_a_gap_is_no_run(brisk):
    kernel = Kernel(*WORK)
    for time, step in enumerate((SOFT_RAISE, SOFT_RAISE, SOFT_ENTRY, SOFT_EXIT, SOFT_ENTRY, SOFT_EXIT, SOFT_ENTRY)):
        kernel.at(time, step, vec=1)
    kernel.at(10, SOFT_ENTRY, cpu=1, vec=9).lost(START + 50).at(60, SOFT_EXIT, vec=1).at(70, SOFT_EXIT, cpu=1, vec=9)
    kernel.write()
    assert runs(brisk) == [("TIMER", 0, 1, 1), ("TIMER", 0, 1, None), ("RCU", 1, 60, None)]
    assert figures(brisk, "report")["skipped"] == {"raise": 0, "entry": 1, "exit": 1}


def test_top(brisk):
    kernel, current = Kernel(*WORK, SWITCH), {0: 0, 1: 0}

    def switch(time, cpu, tid, name):
        kernel.at(time * MILLISECOND, SWITCH, current[cpu], cpu, prev_pid=current[cpu], prev_comm=name, next_pid=tid)
        current[cpu] = tid

    switch(10, 0, 100, "swapper/0")
    for time, step in (12, SOFT_ENTRY), (13, IRQ_ENTRY), (15, IRQ_EXIT), (20, SOFT_EXIT):
        kernel.at(time * MILLISECOND, step)
    for step in (30, 0, 0, "sh"), (50, 1, 100, "swapper/1"), (60, 0, 101, "swapper/0"), (90, 1, 0, "make"):
        switch(*step)
    switch(110, 0, 102, "cc")
    switch(150, 1, 103, "swapper/1")
    kernel.lost(START + 160 * MILLISECOND, cpu=1)
    switch(900, 1, 0, "lost")
    kernel.write()
    assert text(brisk, "top").splitlines() == [
        "",
        "Total  :    200.000 ms, 2 cpus",
        "%Cpu(s):  45.00% id,   1.00% hi,   3.00% si",
        "%Cpu0   [||||||||||||||||||              62.00%]",
        "%Cpu1   [||||||||||||                    40.00%]",
        "",
        "      PID    %CPU           RUNTIME  COMMAND         ",
        "  ----------------------------------------------------",
        "        0   60.00         60.000 ms  swapper/1       ",
        "      100   52.00         52.000 ms  make            ",
        "      101   50.00         50.000 ms  cc              ",
        "        0   30.00         30.000 ms  swapper/0       ",
        ""]
    for words, expected in (
        ("top -s tid", [30, 60, 52, 50]), ("top -C 1", [60, 40]), ("top -n cc", [50]),
        ("-k sched top -n make", [60]), ("top --time 10.02,10.1", [40, 30]),
    ):
        assert [task["runtime"] // MILLISECOND for task in figures(brisk, *words.split())["tasks"]] == expected, words


def test_mistakes_are_explained(brisk):
    Kernel(SOFT_ENTRY, SOFT_EXIT).write()
    for words, message in (
        ("top", "no sched:sched_switch events"), ("-k irq report", "no events of the work that -k names"),
        ("-k soft report", "'soft' is none of irq"), ("latency -s runtime", "none of avg"), ("top -b", "needs no BPF"),
    ):
        assert message in brisk.fails("kwork", *words.split()), words
    assert "record with -g" in brisk.run("kwork", "timehist", "-g").stderr
