"""brisk lock, on recordings whose right answers are known."""

import json
from pathlib import Path

import pytest

from support.kernel_events import (
    ACQUIRE, ACQUIRED, ADDRESS, BEGIN, CALLERS, CONTENDED, END, HEAP, LOCKDEP, MUTEX, PERCPU, READ, RELEASE, SPIN,
    START, WRITE, Kernel, inside, simulate_contention, simulate_lockdep)
from support.perfdata import FORMAT_ID, READ as READS_COUNTERS


def recording(**options):
    return Kernel(BEGIN, END, with_stacks=True, **options)


def text(program, *words):
    """As in perf, the tables go to standard error."""
    lines = program.run("--buildid-dir", Path("cache").resolve(), "lock", *words).stderr.splitlines()
    return [line for line in lines if not line.startswith("brisk: ")]


def table(brisk, *words):
    return json.loads(brisk("lock", "--kallsyms", "kallsyms", *words, "--json"))


def waits(brisk, *options):
    """Each caller's type, count and total."""
    return [(row["caller"] and row["caller"]["function"], row["type"], row["contended"], row["wait_total"])
            for row in table(brisk, "contention", *options)["callers"]]


@pytest.mark.threads
@pytest.mark.parametrize("options, rows, key", [
    ("", "callers", lambda row: row["caller"]["function"]),
    ("-l", "locks", lambda row: int(row["address"], 16)),
    ("-t", "threads", lambda row: row["tid"]),
], ids=["callers", "locks", "threads"])
def test_the_waits_are_what_happened(brisk, options, rows, key):
    kernel, expected = simulate_contention(6000)
    kernel.write()
    found = table(brisk, "contention", "-F", "acquired,wait_min,wait_max,avg_wait", "--jobs", 3, *options.split())[rows]
    assert len(found) == (8 if rows == "threads" else 30)
    for row in found:
        times = expected[key(row)]
        assert [row[name] for name in ("acquired", "wait_total", "wait_min", "wait_max", "avg_wait")] == [
            len(times), sum(times), min(times), max(times), sum(times) // len(times)]
    assert found == sorted(found, key=lambda row: -row["wait_total"])


@pytest.mark.release_only
@pytest.mark.parametrize("command", [
    "contention", "contention -t", "contention -q -E 3 -F wait_min,contended -k wait_max", "report -k wait_total",
    "report -t -k wait_max", "info -t", "info -m"])
def test_same_text_as_perf(as_perf, command):
    simulate_contention(3000)[0].write()
    assert as_perf.answers(lambda program: text(program, *command.split())).count("\n") >= 2


@pytest.mark.release_only
@pytest.mark.parametrize("command", ["report -F acquired,contended,wait_max -k wait_total", "report -c -F wait_min"])
def test_same_text_as_perf_from_lockdep(as_perf, command):
    simulate_lockdep(3000).write()
    assert "&a_class_of_lock..." in as_perf.answers(lambda program: text(program, *command.split()))


def test_the_text_of_newer_perfs(brisk):
    recording().wait(0, 1500, ADDRESS["tasklist_lock"], SPIN | WRITE).wait(0, 70 * 10**9, HEAP, PERCPU | READ,
                                                                           "caller_1", 101).write()
    assert text(brisk, "contention", "-l") == [
        " contended   total wait     max wait     avg wait            address   symbol",
        "",
        "         1      1.17 m       1.17 m       1.17 m    ffff888000000000    (percpu-rwsem)",
        f"         1      1.50 us      1.50 us      1.50 us   {ADDRESS['tasklist_lock']:x}   tasklist_lock (rwlock)"]
    assert text(brisk, "contention", "-x", ";", "-Y", "rwlock") == [
        "# output: contended; total wait; max wait; avg wait; type; caller",
        "1; 1500; 1500; 1500; rwlock:W; caller_0+0x10"]
    assert text(brisk, "contention", "-v", "-E", 1)[-1] == f"\t\t\t{inside('do_syscall_64')[0]:#x}  do_syscall_64+0x10"
    assert text(brisk, "info") == [
        " Thread ID: comm", "       100: task-0", "       101: task-1", "", "Address of instance: name of class",
        " 0xffff888000000000: caller_1+0x10", f" {ADDRESS['tasklist_lock']:#x}: tasklist_lock"]
    assert not text(brisk, "--output", "saved", "report", "-q") and Path("saved").read_text().count("\n") == 2
    assert brisk("lock", "report", "--output", "-").count("\n") == 4
    assert brisk("lock", "script").count("lock:contention_") == 4
    assert "PERF_RECORD_SAMPLE" in brisk("lock", "-D", "info")


def test_the_caller_is_the_function_that_asked_for_the_lock(brisk):
    kernel = recording()
    for time, outer in enumerate((CALLERS[:3], CALLERS[:3], CALLERS[2::-1])):
        stack = inside("rwsem_down_slowpath", "down_write", *outer)
        kernel.at(100 * time, BEGIN, stack=stack, lock_addr=HEAP, flags=WRITE).at(100 * time + 10, END, lock_addr=HEAP)
    kernel.write()
    assert waits(brisk) == [("caller_0", "rwsem:W", 2, 20), ("caller_2", "rwsem:W", 1, 10)]
    assert waits(brisk, "--stack-skip", 3, "--max-stack", 4) == [("caller_1", "rwsem:W", 3, 30)]


def test_filters(brisk):
    kernel = recording().wait(0, 1, ADDRESS["tasklist_lock"] + 8, SPIN, "caller_1")
    kernel.wait(10, 12, HEAP, READ, "caller_2", 101).wait(20, None, HEAP, WRITE, "caller_3", 102, cpu=1)
    kernel.wait(None, 24, HEAP, tid=102, cpu=0).write()
    for options, total in (
        ("", 7), ("-Y rwsem", 6), ("-Y rwsem:W,spinlock", 5), ("-L tasklist_lock", 1), (f"-L {HEAP:x}", 6),
        ("-S ler_2,ler_3", 6), ("-C 1", 4), ("-p 101", 2), ("--tid 100,102", 5),
    ):
        assert sum(row[3] for row in waits(brisk, *options.split())) == total, options
    assert "nobody waited for a lock with the name or address 'x'" in brisk.run("lock", "con", "-L", "x").stderr


def test_waits_that_overlap(brisk):
    """A mutex that spins and then sleeps, a spinlock within that wait, and two idle CPUs on one lock."""
    kernel = recording().wait(0, None, flags=MUTEX | SPIN).wait(10, None, flags=MUTEX)
    kernel.wait(20, 25, HEAP + 8, caller="caller_1").wait(None, 1000)
    for time, cpu in (2000, 0), (2010, 1):
        kernel.wait(time, time + 100, HEAP + 64, caller="caller_2", tid=0, cpu=cpu)
    kernel.write()
    assert waits(brisk) == [
        ("caller_0", "mutex", 1, 1000), ("caller_2", "spinlock", 2, 200), ("caller_1", "spinlock", 1, 5)]


@pytest.mark.parametrize("flags, is_told", [(MUTEX, True), (SPIN, False)])
def test_a_gap_is_no_wait(brisk, flags, is_told):
    kernel = recording().wait(0, None, flags=flags)
    if is_told:
        kernel.lost(START + 500)
    kernel.wait(10**9, 10**9 + 7, flags=flags).write()
    found = table(brisk, "contention")
    assert (found["callers"][0]["wait_total"], found["callers"][0]["avg_wait"], found["waits_without_end"]) == (7, 7, 1)
    assert "leave out 1 waits whose end was not recorded" in brisk.run("lock", "contention").stderr
    assert len(brisk.run("lock", "contention", "-q").stderr.splitlines()) == 1


def test_lockdep_readers_wait_too(brisk):
    kernel, time = Kernel(*LOCKDEP), 0
    for address, (name, flags, steps) in enumerate((
        ("rcu", 2, [ACQUIRE, ACQUIRE, RELEASE, RELEASE]), ("tried", 1, [ACQUIRE, RELEASE]),
        ("read", 2, [ACQUIRE, CONTENDED, ACQUIRED, RELEASE]), ("killed", 0, [ACQUIRE, RELEASE]),
    )):
        for step in steps:
            time += 10
            kernel.at(time, step, lockdep_addr=HEAP + address, name=name, flags=flags)
    kernel.write()
    assert [(row["name"], row["acquired"], row["contended"], row["wait_total"])
            for row in table(brisk, "report")["locks"]] == [("rcu", 2, 0, 0), ("read", 1, 1, 10), ("tried", 1, 0, 0)]
    assert "'brisk lock report' reads those of lockdep" in brisk.fails("lock", "contention")


def test_other_layouts(brisk):
    expected = [("caller_0", "mutex", 1, 9)]
    recording(order=">").wait(1, 10, flags=MUTEX).write()
    assert waits(brisk) == expected
    piped = brisk("lock", "contention", "--json", "-i", "-", input=recording().wait(1, 10).as_pipe(), text=False)
    assert json.loads(piped)["callers"][0]["wait_total"] == 9
    Kernel(BEGIN, END).wait(1, 10).wait(20, 25, flags=READ).write()
    assert waits(brisk) == [(None, "spinlock", 1, 9), (None, "rwsem:R", 1, 5)]

    kernel = Kernel(BEGIN, END)
    for event in kernel.events:
        event.sample_type |= READS_COUNTERS
        event.read_format = FORMAT_ID
    kernel.wait(1, 10)
    for index, event in zip((-2, -1), kernel.events):
        body = kernel.records[index][8:]
        kernel.records[index] = kernel.encode(9, body[:48] + kernel.words([1, event.id]) + body[48:], 1)
    kernel.write()
    assert waits(brisk) == [(None, "spinlock", 1, 9)]


def test_names_stay_text(brisk):
    recording().comm(100, "a\x1b[2J\nb").wait(1, 10).write()
    for command in "contention -t", "report -t", "info":
        assert r"a\x1b[2J\x0ab" in "".join(text(brisk, *command.split()))


def test_mistakes_are_explained(brisk):
    recording().wait(1, 10).write()
    for words, message in (
        ("contention -b", "brisk lock record"), ("contention -o", "needs BPF"), ("contention -t -l", "choose one"),
        ("contention -Y spin", "'spin' is none of spinlock"), ("report -k wait", "'wait' is none of acquired"),
        ("contention --max-stack 999", "from 1 to 127"), ("contention --stack-skip 8", "must leave some"),
        ("contention -x:", "separator"), ("-i perf.data record true", "does not go with 'record'"),
    ):
        assert message in brisk.fails("lock", *words.split()), words
    recording().wait(1, 10, cpu=9000).write()
    assert "the limit is 8192 CPUs" in brisk.fails("lock", "report")
    Kernel(END).write()
    assert "record them with 'brisk lock record'" in brisk.fails("lock", "report")
