"""The table of `stat`, on counts that the tests choose."""

import csv
import os
import random
import re
from pathlib import Path

import pytest

from support.counts import StatRecording, count_of, counts_by_event, json_rows, metrics_by_name
from support.perfdata import HARDWARE, HW_CACHE, SOFTWARE, Recording

MISS = 1 << 16
EVENTS = [
    ("cpu-clock", SOFTWARE, 0), ("faults", SOFTWARE, 2), ("cycles", HARDWARE, 0), ("instructions", HARDWARE, 1),
    ("cache-references", HARDWARE, 2), ("cache-misses", HARDWARE, 3), ("branches", HARDWARE, 4),
    ("branch-misses", HARDWARE, 5), ("stalled-cycles-frontend", HARDWARE, 7), ("stalled-cycles-backend", HARDWARE, 8),
    *((f"{name}-{kind}", HW_CACHE, cache | result) for cache, name in enumerate(("L1d", "L1i", "LLC", "dTLB", "iTLB"))
      for kind, result in (("loads", 0), ("load-misses", MISS))),
]


def report(program, *options):
    return program.run("stat", *options, "report", "-i", "perf.data").stderr


def write_busy_machine(cpus, rounds=1, order="<"):
    generator = random.Random(1)
    recording = StatRecording(EVENTS, cpus=range(cpus), interval=100 * (rounds > 1), order=order)
    for number in range(1, rounds + 1):
        for event in range(len(EVENTS)):
            for cpu in range(cpus):
                running = 10**8 if event < 2 else 4 * 10**7 + event
                value = number * 10**8 - generator.randrange(10**7) * (event + 1) // 3
                recording.count(event, value, number * 10**8, number * running, cpu)
        recording.end(number * 10**8, is_final=rounds == 1)
    recording.write()


@pytest.fixture
def as_perf(as_perf):
    if os.cpu_count() < 2:
        as_perf.perf = None  # it cannot show more CPUs than the machine has that it runs on
    return as_perf


@pytest.mark.parametrize("grouping", ["", "-A", "--per-core", "--per-socket", "--per-die", "--per-node"])
def test_the_table_is_perfs(as_perf, grouping):
    def compare(*style, tidy):
        arguments = ["stat", *style, "report", "-i", "perf.data", *grouping.split()]
        as_perf.answers(lambda program: tidy(program.run(*arguments).stderr).splitlines())

    write_busy_machine(2)
    compare(tidy=str)
    # Its rows of a second ratio lack a field, and its ratios of intervals mix in earlier intervals.
    compare("-x;", tidy=lambda text: re.sub(";;;+", ";;;", text))
    write_busy_machine(2, rounds=3)
    compare(tidy=lambda text: re.sub(" +#.*| +$", "", text, flags=re.MULTILINE))


def test_places_of_a_larger_machine(brisk):
    recording = StatRecording(EVENTS[1:2], cpus=range(8))
    for cpu in range(8):
        recording.count(0, 1 << cpu, cpu=cpu)
    recording.end().write()
    for option, expected in (("--per-core", "S0-D0-C0,2,3 S0-D0-C1,2,12 S1-D0-C0,2,48 S1-D0-C1,2,192"),
                             ("--per-socket", "S0,4,15 S1,4,240"), ("--per-node", "N0,4,15 N1,4,240")):
        assert [line.split(",,")[0] for line in report(brisk, "-x,", option).splitlines()] == expected.split()


def test_an_intervals_ratios_are_its_own(brisk):
    recording = StatRecording(EVENTS[2:4], interval=100).count(0, 100).count(1, 100).end(10**8, is_final=False)
    recording.count(0, 500, 2000, 2000).count(1, 1300, 2000, 2000).end(2 * 10**8, is_final=False).write()
    rows = json_rows(report(brisk, "-j", "--summary"))
    assert [row["metric-value"] for row in rows if row["event"] == "instructions"] == [1, 3, 2.6]


def test_script_prints_the_readings_as_perf_does(as_perf):
    write_busy_machine(2, rounds=2)
    as_perf.prints("script", "-i", "perf.data")


def test_either_byte_order(brisk):
    write_busy_machine(8)
    little = report(brisk, "--per-core")
    write_busy_machine(8, order=">")
    assert report(brisk, "--per-core") == little


def test_multiplexed_counts_are_scaled_and_marked(brisk):
    StatRecording(EVENTS[2:6]).count(0, 500, running=250).count(1, 3000).count(2, 0, running=0).end().write()
    assert report(brisk, "-x,").splitlines() == [
        "2000,,cycles,250,25.00,,", "3000,,instructions,1000,100.00,1.50,insn per cycle",
        "<not counted>,,cache-references,0,0.00,,", "<not supported>,,cache-misses,0,100.00,,"]
    assert "(25.00%)" in report(brisk)
    assert counts_by_event(report(brisk, "-j", "--no-scale"))["cycles"] == 500


def test_time_on_another_kind_of_core_is_not_scaled_up(brisk):
    events = [("cpu_core/cycles/", HARDWARE, 4 << 32), ("cpu_atom/cycles/", HARDWARE, 8 << 32)]
    StatRecording(events, threads=[7]).count(0, 900, running=750).count(1, 100, running=250).end().write()
    assert counts_by_event(report(brisk, "-j")) == {"cpu_core/cycles/": 900, "cpu_atom/cycles/": 100}
    assert counts_by_event(report(brisk, "-j", "--hybrid-merge")) == {"cycles": 1000}


def test_uncore_instances_are_added_up(brisk):
    StatRecording([("reads", 20, 1), ("reads", 21, 1)], cpus=[0]).count(0, 5, cpu=0).count(1, 6, cpu=0).end().write()
    assert counts_by_event(report(brisk, "-j")) == {"reads": 11}


def test_threads_come_busiest_first(brisk):
    StatRecording(EVENTS[1:2], threads=[7, 8]).count(0, 1).count(0, 2, thread=1).end().write()
    rows = json_rows(report(brisk, "-j", "--per-thread"))
    assert [(row["thread"], count_of(row)) for row in rows] == [("app-8", 2), ("app-7", 1)]
    assert "cannot be split by CPU" in brisk.fails("stat", "report", "-i", "perf.data", "-A")


def test_older_files_hold_positions_in_the_list_of_cpus(brisk):
    StatRecording(EVENTS[1:2], cpus=[1, 3]).count(0, 10, cpu=0).count(0, 30, cpu=1).end().write()
    assert [(row["cpu"], count_of(row)) for row in json_rows(report(brisk, "-j", "-A"))] == [("1", 10), ("3", 30)]


def test_metrics_from_a_recording(brisk):
    recording = StatRecording([("cycles:u", HARDWARE, 0), ("instructions:u", HARDWARE, 1), EVENTS[9]])
    recording.count(0, 400).count(1, 1000).count(2, 100).end().write()
    shown = report(brisk, "-j", "-M", "Pipeline")
    assert metrics_by_name(shown) == {"IPC": 2.5, "CPI": 0.4, "Backend_Stalls": 25}
    assert "Frontend_Stalls is not available: stalled-cycles-frontend was not counted" in shown
    assert report(brisk, "-x,", "-M", "IPC,CPI", "--metric-only").startswith("CPI,IPC,")


def test_names_stay_text(brisk):
    name = 'a,"b"\x1b[31m\n'
    StatRecording([(name, SOFTWARE, 2)]).count(0, 1).end().write()
    assert json_rows(report(brisk, "-j"))[0]["event"] == name
    assert [row[2] for row in csv.reader(report(brisk, "-x,").splitlines())] == ['a,"b"\\x1b[31m\\x0a']
    assert "\x1b" not in report(brisk)


def test_a_file_without_counts_is_refused(brisk):
    Recording().sample().write()
    assert "holds no counts" in brisk.fails("stat", "report", "-i", "perf.data")
    StatRecording(EVENTS[:1]).count(0, 1, thread=9).end().write()
    assert "STAT record is damaged" in brisk.fails("stat", "report", "-i", "perf.data")


def test_damaged_files_do_not_crash(brisk):
    recording = StatRecording(EVENTS[:4], cpus=[0, 1], interval=100)
    for event in range(4):
        recording.count(event, 5, cpu=0).count(event, 6, cpu=1)
    whole, generator = recording.end(is_final=False).as_file(), random.Random(3)
    for _ in range(80):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[generator.randrange(recording.data_offset(), len(whole))] = generator.choice((0, 1, 2, 127, 255))
        Path("perf.data").write_bytes(damaged)
        grouping = generator.choice(("-A", "--per-core", "--per-node", "--per-thread", "--summary"))
        brisk.run("stat", "report", "-i", "perf.data", grouping, status=None)
