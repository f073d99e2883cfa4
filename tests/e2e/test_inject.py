"""`inject -B`, `--sched-stat` and `--aslr`."""

import re
from pathlib import Path

import pytest

from support import perfdata
from support.perfdata import BASIC, CALLCHAIN, CONTEXT_USER, Event
from support.scheduler import SWITCH
from support.toy_program import other_toy, random_recording, toy  # noqa: F401
from support.tracing import Tracepoint, TraceRecording

SLEEP = Tracepoint("sched:sched_stat_sleep", "char comm[16]; pid_t pid; u64 delay", '"pid=%d", REC->pid')
EXIT = Tracepoint("sched:sched_process_exit", "char comm[16]; pid_t pid; int prio", '"pid=%d", REC->pid')
COPY = "-i", "perf.data", "-o", "out.data"
STACKS = "script", "-F", "pid,time,ip,sym,dso"


def mappings_in(brisk):
    text = brisk("script", "--show-mmap-events", "-i", "out.data")
    return re.findall(r"MMAP2 (\d+)/.* <(\w+)>\]: \S+ (.*)", text)


def test_only_the_mappings_that_samples_need_are_kept(brisk, perf, toy, other_toy):  # noqa: F811
    random_recording(toy, other_toy, count=100).mmap(10, 0x9000, 0x1000, "/bin/sh", time=1).write()
    brisk("inject", "-B", *COPY)
    assert sorted(mappings_in(brisk)) == sorted(
        (pid, each.build_id.hex(), str(each.path)) for pid in ("10", "20") for each in (toy, other_toy))
    for program in brisk, perf:
        assert program(*STACKS, "-i", "out.data") == program(*STACKS)
    assert "not both" in brisk.fails("inject", "-B", "--mmap2-buildid-all", *COPY)


def test_a_kept_mapping_is_that_of_its_moment(brisk, perf, toy, other_toy):  # noqa: F811
    """Two libraries take turns at one address, also in a child and after an exec."""
    recording, ip = toy.recording(Event()), toy.address("main")
    steps = [lambda time: recording.mmap(10, toy.base, 0x2000, other_toy.path, time=time),
             lambda time: recording.fork(30, 10, time=time),
             lambda time: recording.mmap(10, toy.base + 0x1000, 0x1000, toy.path, 0x1000, time=time),
             lambda time: recording.comm(30, "new", 30, time, True).mmap(30, toy.base, 0x2000, toy.path, 0, time)]
    for number, step in enumerate([lambda time: None, *steps], 1):
        step(10 * number)
        recording.sample(ip=ip, time=10 * number + 1).sample(ip=ip, pid=30 if number > 2 else 20, time=10 * number + 2)
    recording.write()
    brisk("inject", "-B", *COPY)
    assert brisk("script", "-F", "ip,sym").split()[1::2] == "main main copy main copy copy main copy main main".split()
    for program in brisk, perf:
        assert program(*STACKS, "-i", "out.data").split() == brisk(*STACKS).split()


@pytest.mark.parametrize("field", ["addr", "branches"])
def test_data_and_branches_keep_their_mappings(brisk, toy, other_toy, field):  # noqa: F811
    place = other_toy.address("copy")
    recording = toy.recording(Event(sample_type=BASIC | CALLCHAIN | perfdata.ADDR | perfdata.BRANCH_STACK))
    other_toy.map_into(recording, 10)
    recording.sample(callchain=[CONTEXT_USER], **{field: place if field == "addr" else [(1, place)]})
    recording.write()
    brisk("inject", "-B", *COPY)
    assert [path for _, _, path in mappings_in(brisk)] == [str(other_toy.path)]


def test_a_switch_gets_the_length_of_the_sleep_after_it(brisk, as_perf):
    recording = TraceRecording(SWITCH, SLEEP, EXIT, with_stacks=True).comm(10, "sleeper").comm(11, "waker")

    def sleep(time, tid, length):
        record = recording.hit(SLEEP, time, 11, 1, [9], pid=tid, delay=length).records[-1]
        recording.records[-1] = record[:48] + recording.words([length]) + record[56:]

    recording.hit(SWITCH, 1000, 10, 0, [1, 2], prev_pid=10).hit(SWITCH, 2000, 10, 0, [3, 4], prev_pid=10)
    sleep(5000, 10, 3000)
    sleep(6000, 12, 77)  # its switch was before the recording
    recording.hit(SWITCH, 7000, 10, 0, [5], prev_pid=10)
    sleep(9000, 10, 2000)
    recording.hit(EXIT, 10000, 10, pid=10)
    sleep(11000, 10, 55)
    recording.write()

    def merged(program):
        program("inject", "-s", *COPY)
        return brisk("script", "-i", "out.data", "--ns", "-F", "comm,cpu,time,period,event,ip").split()

    assert as_perf.answers(merged).split() == ("sleeper [000] 0.000005000: 3000 sched:sched_switch: 3 4 "
                                               "sleeper [000] 0.000009000: 2000 sched:sched_switch: 5").split()
    TraceRecording(SWITCH).hit(SWITCH, 1, 10).write()
    assert "lacks the events" in brisk.fails("inject", "-s", *COPY)


def test_a_masked_copy_has_the_names_and_none_of_the_addresses(brisk, perf, toy, other_toy):  # noqa: F811
    kernel, heap, stray = 0xFFFFFFFF93400000, 0x7F1234560000, 0x7FFDEADBEEF0
    fields = perfdata.ADDR | perfdata.BRANCH_STACK | perfdata.REGS_USER | perfdata.PHYS_ADDR | perfdata.WEIGHT
    recording = toy.recording(Event(sample_type=BASIC | CALLCHAIN | fields, user_registers=1, branch_type=8))
    recording.kernel_mmap(kernel, 0x1000).mmap(10, heap, 0x1000, "//anon", heap, protection=3).fork(30, 10, time=2)
    recording.side_band(perfdata.KSYMBOL, recording.pack("QIHH", stray, 16, 1, 0) + perfdata.text("bpf_prog"))
    recording.mmap(10, toy.base, 0x2000, other_toy.path, time=3)
    chain = [perfdata.CONTEXT_KERNEL, kernel + 16, CONTEXT_USER, toy.address("main", 4), stray]
    for time, pid in (1, 10), (4, 10), (5, 30):
        recording.sample(ip=kernel + 16, mode=perfdata.KERNEL, pid=pid, time=time, addr=heap + 8, callchain=chain,
                         branches=[(chain[3], chain[3])], registers=[stray], physical=stray, weight=time)
    recording.write()
    Path("kallsyms").write_text(f"{kernel:x} T _text\n{kernel + 16:x} T schedule\n{kernel + 64:x} T _etext\n")
    brisk("inject", "--aslr", *COPY)
    for address in kernel, heap, stray:
        assert (address >> 16).to_bytes(6, "little") not in Path("out.data").read_bytes()
    assert recording.words([chain[3]]) not in Path("out.data").read_bytes()

    def names(program, path):
        text = program("script", "-i", path, "--kallsyms=kallsyms", "-F", "pid,weight,ip,sym,symoff")
        return re.sub(r"(?m)^\t *\w+ ", "", text).split()

    assert names(brisk, "out.data") == names(perf, "out.data") == names(brisk, "perf.data")
    assert [name for name in names(brisk, "out.data") if "+0x4" in name] == ["main+0x4", "copy+0x4", "main+0x4"]
    TraceRecording(SWITCH).hit(SWITCH, 1, 10).write()
    assert "cannot be hidden" in brisk.fails("inject", "--aslr", *COPY)
