"""`sched stats`, on a folder that stands in for /proc."""

import re
from pathlib import Path

import pytest

SWITCH = Path("proc/sys/kernel/sched_schedstats")
# The command is what changes the counters, and it notes whether they were on.
WORK = "sh", "-c", f"cp later proc/schedstat; cp {SWITCH} seen"


def counters(version, step):
    """Counter N of CPU C grows by (C + 1) * (N + 1) in each step, from just below where 32 bits wrap."""
    def values(cpu, count, wide=99):
        grown = [2**32 - 1 + step * (cpu + 1) * (index + 1) for index in range(count)]
        return " ".join(str(value if index >= wide else value % 2**32) for index, value in enumerate(grown))

    lines = [f"version {version}", f"timestamp {1000 * step}"]
    for cpu in range(2):
        lines += [f"cpu{cpu} {values(cpu, 9, wide=6)}",
                  f"domain0 {'MC ' * (version == 17)}1,00000013 {values(cpu, 45 if version == 17 else 36)}"]
    return "\n".join(lines) + "\n"


@pytest.fixture
def machine(monkeypatch):
    def prepare(version=17, step=2):
        SWITCH.parent.mkdir(parents=True, exist_ok=True)
        SWITCH.write_text("0\n")
        Path("proc/schedstat").write_text(counters(version, 0))
        Path("later").write_text(counters(version, step))
        monkeypatch.setenv("PROCFS_PATH", "proc")
    return prepare


def values_of(text, name):
    return [row.split() for row in re.findall(rf"^{name} +:(.*)", text, re.MULTILINE)]


@pytest.mark.parametrize("version, first_idle", [(15, 1), (16, 9), (17, 12)])
def test_a_file_gives_the_live_report(brisk, machine, version, first_idle):
    machine(version)
    live = brisk("sched", "stats", *WORK)
    assert Path("seen").read_text() == "1\n" and SWITCH.read_text() == "0\n"
    assert values_of(live, "sched_count") == [["9"], ["6"], ["12"]] and "DOMAIN_CPUS: 0-1,4,32\n" in live
    assert values_of(live, "idle_lb_count")[1] == [str(2 * first_idle), "$", f"{1000 / first_idle:.2f}", "$"]
    machine(version)
    brisk("sched", "stats", "record", *WORK)
    assert brisk("sched", "stats", "report") == live
    assert values_of(brisk("sched", "stats", "report", "-C", "1"), "sched_count") == [["12"], ["12"]]


def test_two_runs_side_by_side(brisk, machine):
    for step in 2, 4:
        machine(step=step)
        brisk("sched", "stats", "record", *WORK)
    assert values_of(brisk("sched", "stats", "diff"), "sched_count") == [["9,", "18", "|", "100.00%", "|"]]


def test_the_counters_are_switched_off_again_after_a_signal(brisk, machine):
    machine()
    brisk("sched", "stats", "sh", "-c", "kill $PPID; exec sleep 100", status=143)
    assert SWITCH.read_text() == "0\n"


@pytest.mark.parametrize("text, words", [("version 18\n", "knows 15 to 17"), ("version 15\ncpu0 1\n", "9 counters"),
                                         (counters(17, 1).split("cpu1")[0], "changed between")])
def test_counters_that_make_no_sense_are_refused(brisk, machine, text, words):
    machine()
    Path("later").write_text(text)
    assert words in brisk.fails("sched", "stats", *WORK) and SWITCH.read_text() == "0\n"
