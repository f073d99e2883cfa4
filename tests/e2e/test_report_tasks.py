"""`report --tasks`, `--mmaps`, `-v` and `--branch-history`, the keys about machines, and `fold --srcline`."""

import pytest

from support import perfdata
from support.perfdata import BASIC, BRANCH_STACK, CALLCHAIN, CONTEXT_USER, CPU, Event, Recording
from support.toy_program import rows_of, toy  # noqa: F401

NAMESPACES, FEATURE_CPU_TOPOLOGY = 16, 13


@pytest.fixture
def family():
    recording = Recording().comm(10, "shell").mmap(10, 0x1000, 0x1000, "/bin/shell", time=1)
    recording.fork(30, 10, time=2).fork(20, 10, time=3).comm(20, "make", time=4).fork(21, 20, time=5)
    recording.mmap(20, 0x5000, 0x2000, "/bin/make", offset=0x1000, time=6).exit(21, time=7)
    return recording.sample(pid=40, time=8).write()


def test_tasks_stand_under_their_parents(brisk, family):
    assert [line.lstrip() for line in brisk("report", "--tasks").splitlines()[1:]] == [
        "0        0       -1 |swapper", "10       10       -1 |shell", "20       20       10 | make",
        "21       21       20 |  make", "30       30       10 | shell"]
    assert "go with none" in brisk.fails("report", "--mmaps", "--stats")


@pytest.mark.parametrize("option", ["--tasks", "--mmaps"])
def test_tasks_and_mappings_are_perfs(as_perf, family, option):
    as_perf.answers(lambda program: sorted(program("report", option).splitlines()))


def test_a_reused_id_makes_no_thread_its_own_ancestor(brisk):
    Recording().fork(2, 1, time=1).fork(1, 2, time=2).fork(3, 3, time=3).write()
    assert [line.split()[1] for line in brisk("report", "--tasks").splitlines()[1:]] == ["0", "2", "1", "3"]


def test_verbose_adds_paths_and_addresses(brisk, toy):  # noqa: F811
    toy.of_stacks({"main;parse": 1}).write()
    assert rows_of(brisk("report", "-v", "--no-children", "-g", "none")) == [
        ["100.00%", "app", str(toy.path), hex(toy.address("parse", 4) - toy.base), "d", "[.]", "parse"]]


def test_sockets(brisk):
    recording = Recording(Event(sample_type=BASIC | CPU))
    siblings = recording.pack("I", 1) + recording.string("0-3")
    recording.features[perfdata.FEATURE_NRCPUS] = recording.pack("II", 4, 4)
    recording.features[FEATURE_CPU_TOPOLOGY] = 2 * siblings + recording.pack("8I", 0, 0, 1, 0, 0, 1, 1, 1)
    for cpu in (0, 1, 1, 2, 3, 99):
        recording.sample(cpu=cpu)
    recording.write()
    assert rows_of(brisk("report", "-F", "sample,socket")) == [["3", "000"], ["2", "001"], ["1", "-001"]]


def test_a_sample_has_the_cgroup_namespace_of_its_time(brisk):
    recording = Recording().sample(time=1)
    for time, inode in ((2, 0xf0000001), (5, 0xf0000002)):
        body = recording.pack("ii", 10, 10) + recording.words([7, *[0] * 12, 4, inode])
        recording.side_band(NAMESPACES, body, 10, time=time).sample(time=time + 1, period=time)
    recording.write()
    assert rows_of(brisk("report", "-F", "period,cgroup_id")) == [
        ["5", "4/0xf0000002"], ["2", "4/0xf0000001"], ["1", "0/0x0"]]


@pytest.mark.parametrize("stacks, callers", [(CALLCHAIN, ";main"), (0, "")])
def test_branch_history_follows_each_sample_back(brisk, toy, stacks, callers):  # noqa: F811
    recording = toy.recording(Event(sample_type=BASIC | BRANCH_STACK | stacks, branch_type=8))
    here, caller = toy.address("hash", 4), toy.address("main", 4)
    for source in ("scan", "scan", "emit"):
        recording.sample(ip=here, callchain=[CONTEXT_USER, here, caller],
                         branches=[(toy.address(source, 4), toy.address("store"))])
    recording.write()
    lines = brisk("report", "-q", "--branch-history", "-g", "folded,function,count").strip().splitlines()
    assert "toy.c:8" in lines[0] and lines[1:] == [f"2 hash;store;scan{callers}", f"1 hash;store;emit{callers}"]
    assert "scan toy.c:3" in brisk("report", "--branch-history")
    toy.of_stacks({"main": 1}).write()
    assert "has no branch stacks" in brisk.fails("report", "--branch-history")


@pytest.mark.parametrize("option", ["--srcline", "--context"])
def test_fold_with_source_lines(brisk, toy, option):  # noqa: F811
    toy.of_stacks({"main;walk": 2}).write()
    expected = "app;main:toy.c:1;walk:toy.c:4 200\n"
    assert brisk("fold", option) == brisk("fold", option, input=brisk("script", "-F", "+srcline")) == expected
    assert "has no source lines" in brisk.run("fold", option, input=brisk("script")).stderr
