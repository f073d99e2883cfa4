"""The attributes that `record` passes to the kernel, beside perf's. docs/record.md lists the differences."""

import os
import re

import pytest

from support.recorder import require_kernel_space

pytestmark = [pytest.mark.release_only, pytest.mark.usefixtures("spin")]

# These turn off what brisk adds, and give perf brisk's clock.
PLAIN = ("-B", "-N", "--no-bpf-event", "-k", "monotonic")


def attributes(perf, recorder, *options):
    output = f"{os.path.basename(recorder.path)}.data"
    recorder("record", "-o", output, *PLAIN, *options, "true")
    lines = [line for line in perf("evlist", "-v", "-i", output).splitlines() if not line.startswith("#")]
    return [set(re.split(r", (?![^{]*})", line)) for line in lines]


@pytest.mark.parametrize("options", [
    "-e cpu-clock", "-e page-faults -c 100", "-e page-faults -c 100 -P", "-e cpu-clock,page-faults:u -F 99",
    "-e {cpu-clock,page-faults}:S", "-e {cpu-clock,page-faults} -g", "-e cpu-clock:S -i --running-time",
    "-e sched:sched_switch,cpu-clock", "-e sched:sched_switch -F 100", "-e cpu-clock --call-graph dwarf,4096",
    "-e cpu-clock --call-graph fp,20 --user-callchains", "-e cpu-clock -d -W --phys-data --data-page-size",
    "-e cpu-clock -s -R --code-page-size", "-e cpu-clock --per-thread", "-e cpu-clock -n --all-user",
    "-e cpu-clock --switch-events --namespaces --all-cgroups --sample-cpu --all-kernel",
    "-e cpu-clock --no-buffering -I --user-regs --sample-identifier", "-e cpu-clock --no-timestamp --no-period",
    "-e cpu-clock/call-graph=fp,period=100000/,page-faults/time=0/", "-e mem:0x1000",
])
@pytest.mark.perf_6_1
def test_they_agree(brisk, perf, options):
    if os.geteuid():
        pytest.skip("some of these need root")
    assert attributes(perf, brisk, "--no-totals", *options.split()) == attributes(perf, perf, *options.split())


@pytest.mark.perf_6_1
def test_totals_add_only_the_running_time(brisk, perf):
    require_kernel_space()
    assert attributes(perf, brisk, "-e", "cpu-clock") == attributes(perf, perf, "-e", "cpu-clock", "--running-time")
