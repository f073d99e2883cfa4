"""However many threads empty the buffers, the recording is the same."""

import collections
import os
import re

import pytest

from support.recorder import event_named, require_kernel_space, summary

pytestmark = pytest.mark.usefixtures("warm_cache")


def threads_used(errors):
    return int(re.search(r"(\d+) threads? emptied the buffers", errors)[1])


@pytest.mark.threads
@pytest.mark.parametrize("stacks", ["unwind,1024", "dwarf,1024", "fp"])
def test_no_sample_is_lost_doubled_or_torn(brisk, programs, stacks):
    load = programs("mixed_load.c", "-fno-omit-frame-pointer")
    errors = brisk.run("record", "-v", "--threads=4", "-e", "page-faults:u", "-c", 1, "-m", "16M", "--call-graph",
                       stacks, load, 3, 6, 10).stderr
    assert threads_used(errors) == 4
    faults = event_named(summary(brisk), "page-faults")
    assert faults["samples"] == faults["counted_total"]
    by_thread = collections.Counter()
    for line in brisk("fold", "--tid").splitlines():
        if re.search(r";work;fault \d+$", line):
            by_thread[line.split(";")[0]] += int(line.split()[-1])
    assert len(by_thread) == 9 and all(641 <= count <= 645 for count in by_thread.values())


@pytest.mark.threads
def test_waits_and_new_programs_keep_their_order(brisk, spin):
    require_kernel_space()
    script = f"for i in 1 2 3 4; do {spin} 5 5 10 & done; wait"
    brisk("record", "--threads=3", "--off-cpu", "--call-graph", "unwind", "sh", "-c", script)
    waits = brisk("script", "-F", "comm,event,ip,sym").split("\n\n")
    assert 36 <= sum("offcpu-time" in wait and " rest\n" in wait and " main\n" in wait for wait in waits) <= 40


def test_a_light_load_takes_one_thread(brisk, spin):
    assert threads_used(brisk.run("record", "-v", "-F", 99, "--call-graph", "unwind", spin, 30).stderr) == 1


def test_one_thread_for_each_cpu(brisk, spin):
    assert threads_used(brisk.run("record", "-v", "--threads", spin, 1).stderr) == os.cpu_count()
    assert 1 <= threads_used(brisk.run("record", "-v", "--threads=numa", spin, 1).stderr) <= os.cpu_count()
