"""The short cuts of counting: samples that repeat, frames that stand for a function, and processes that have ended."""

import random
from collections import Counter

import pytest

from support.perfdata import BASIC, CALLCHAIN, CONTEXT_USER, ID, Event
from support.toy_program import BASE, FUNCTIONS, THREADS, other_toy, toy  # noqa: F401

MILLISECOND = 1_000_000


def folded(brisk, *options):
    lines = (line.rsplit(" ", 1) for line in brisk("fold", *options).splitlines())
    return Counter({stack: int(weight) for stack, weight in lines})


@pytest.mark.parametrize("jobs", [1, 2, 64])
@pytest.mark.parametrize("has_stacks", [True, False])
def test_a_repeat_counts_for_its_own_thread_event_and_binary(brisk, toy, other_toy, jobs, has_stacks):  # noqa: F811
    generator, fields = random.Random(7), BASIC | ID | CALLCHAIN * has_stacks
    recording = toy.recording(Event("cycles", sample_type=fields), Event("instructions", config=1, sample_type=fields))
    # Some are deeper than the ledger takes at once, and share all but their outermost frame.
    stacks = [generator.choices(FUNCTIONS[:2], k=generator.choice([1, 3, 6])) for _ in range(8)]
    stacks += [[outermost] + FUNCTIONS[:2] * 50 for outermost in FUNCTIONS[:2]]
    names, renamed = {tid: name for _, tid, name in THREADS}, {}
    expected = [Counter(), Counter()]
    for time in range(1, 12000):
        pid, tid, _ = generator.choice(THREADS)
        if time == 4000:
            names[11] = "renamed"
            recording.comm(10, "renamed", 11, time=time)
        elif time == 8000:
            renamed = dict(zip(FUNCTIONS, other_toy.functions))
            recording.mmap(20, BASE, 0x2080, other_toy.path, time=time).build_id(other_toy.path, other_toy.build_id)
        stack, event, period = generator.choice(stacks), generator.randrange(2), generator.randrange(1, 1 << 40)
        distance = generator.choice([2, 4])
        chain = [toy.address(function, distance) for function in reversed(stack)]
        recording.sample(event, chain[0], pid, tid, time, period=period, callchain=[CONTEXT_USER, *chain])
        shown = [renamed.get(function, function) if pid == 20 else function for function in stack]
        expected[event][";".join([names[tid], *(shown if has_stacks else shown[-1:])])] += period
    recording.write()
    assert [folded(brisk, "--jobs", jobs, "--event-filter", name) for name in ("cycles", "instructions")] == expected
    # A filter makes every sample go the long way.
    report = "report", "--stdio", "-q", "-n", "--show-total-period", "--jobs", jobs
    assert brisk(*report) == brisk(*report, "--time", "0,")


def test_repeats_that_overflow_are_an_error(brisk, toy):  # noqa: F811
    recording = toy.recording()
    for period in [1, 1] + [1 << 62] * 5:
        recording.sample(ip=toy.address("main"), period=period)
    recording.write()
    assert "more than 64 bits" in brisk.run("fold", status=1).stderr


@pytest.mark.parametrize("others, milliseconds", [(1000, 50), (100, 5000)])
def test_a_process_keeps_its_code_for_a_while_after_its_exit(brisk, toy, others, milliseconds):  # noqa: F811
    recording = toy.recording().exit(20, time=1)
    end = milliseconds * MILLISECOND
    for pid in range(100, 100 + others):
        recording.fork(pid, 1, time=end).exit(pid, time=end)
    recording.sample(ip=toy.address("main"), pid=20, time=end + 1).write()
    assert folded(brisk) == {"helper-one;main": 1}


def test_a_process_keeps_its_code_while_a_thread_lives_and_its_name_for_longer(brisk, toy):  # noqa: F811
    recording = toy.recording().exit(10, time=1).exit(20, time=1)
    for pid in range(100, 1100):
        recording.fork(pid, 1, time=pid * MILLISECOND).exit(pid, time=pid * MILLISECOND)
    recording.sample(ip=toy.address("main"), pid=10, tid=11, time=2000 * MILLISECOND)
    recording.sample(ip=1, pid=20, time=2000 * MILLISECOND).write()
    assert folded(brisk) == {"worker;main": 1, "helper-one;[unknown]": 1}
