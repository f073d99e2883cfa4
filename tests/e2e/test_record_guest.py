"""Recording whole machines, cgroups and hardware events, in virtual machines."""

import json
import re

import pytest

from support.guest import Guest
from support.recorder import event_named

pytestmark = pytest.mark.guest

WHOLE_MACHINE = """
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/inside
cp /usr/bin/spin /tmp/earlier; cp /usr/bin/spin /tmp/caged
taskset 2 /tmp/earlier 20 20 10000 >/dev/null & earlier=$!
sh -c 'echo $$ >/sys/fs/cgroup/inside/cgroup.procs; exec taskset 1 /tmp/caged 20 20 10000' >/dev/null & caged=$!
sleep 1; rm /tmp/earlier
both() {
    run=$1; shift
    step $run-record brisk record -F 200 -o $run.data "$@"
    step $run-brisk brisk script -G -F comm,cpu,event,ip,sym -i $run.data
    step $run-perf perf script -G -F comm,cpu,event,ip,sym -i $run.data
    step $run-summary brisk summary --json -i $run.data
}
both all -a --call-graph unwind --all-cgroups -- taskset 1 spin 600
step all-cgroups perf report --stdio -g none --no-children --sort cgroup -i all.data
step all-fold brisk fold -i all.data
step all-cached find /root/.debug -name elf
both cpu -C 1 sleep 1
both cgroup -a -e cpu-clock -G inside sleep 1
both user -u 0 --sample-cpu sleep 1
both waits -a --off-cpu sleep 1
both module -a -e 9p:9p_client_req -g -- sh -c 'echo x >/share/touched'
modules=/lib/modules/$(uname -r); mkdir -p $modules; cp /mod/9pnet.ko $modules; echo 9pnet.ko: >$modules/modules.dep
step module-file sh -c 'brisk record -e 9p:9p_client_req touch /share/touched; find /root/.debug -name elf'
step module-stacks brisk script -i module.data
step attributes-brisk sh -c 'brisk record -qa -e cpu-clock --no-totals -B -o b.data true; perf evlist -v -i b.data'
step attributes-perf sh -c 'perf record -qa -e cpu-clock -k 1 -B -o p.data true; perf evlist -v -i p.data'
kill $earlier $caged

mkdir /tmp/small; mount -t tmpfs -o size=48k none /tmp/small
step short brisk record -o short sh -c 'spin 60; spin 60; spin 60; :'
step short-summary brisk summary --json -i short
step full brisk record -g -o /tmp/small/perf.data spin 2000
step full-repair brisk repair -i /tmp/small/perf.data -o repaired
step full-perf perf script -G -F ip,sym -i repaired

echo 'nobody:x:65534:65534::/tmp:/bin/sh' >/tmp/passwd; mkdir -p /etc; cp /tmp/passwd /etc; chmod 777 /tmp
echo 3 >/proc/sys/kernel/perf_event_paranoid; step forbidden su nobody -c 'brisk record true'
echo 1 >/proc/sys/kernel/perf_event_paranoid; step not-all su nobody -c 'brisk record -a true'
"""

HARDWARE = """
step sample brisk record -F 500 --call-graph unwind -o sampled spin 300
step sample-summary brisk summary --json -i sampled
step sample-fold brisk fold -i sampled
step sample-perf perf script -G -F event,ip,sym -i sampled
step shared brisk record -e cpu-clock -F 100 --count $(yes cycles | head -12 | xargs | tr ' ' ,) -o shared spin 1000
step shared-summary brisk summary --json -i shared
step attributes-brisk sh -c 'brisk record -qg -F 100 -e cycles --no-totals -B -o b.data true; perf evlist -v -i b.data'
step attributes-perf sh -c 'perf record -qg -F 100 -e cycles -k 1 -B -o p.data true; perf evlist -v -i p.data'
step branches brisk record -e cycles --call-graph lbr true
"""


def booted(architecture, folder, script, cpus):
    guest = Guest(architecture, folder)
    guest.compile("named_spin.c", "spin", "-O1", "-fomit-frame-pointer")
    guest.run(script, cpus=cpus, limit=600)
    return guest


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return booted("amd64", tmp_path_factory.mktemp("amd64"), WHOLE_MACHINE, 2)


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return booted("arm64", tmp_path_factory.mktemp("arm64"), HARDWARE, 1)


def spinners(guest, name):
    """Who was sampled in `spin`, and on which CPU. Also checks that perf counts the same samples."""
    guest.step(f"{name}-record")
    ours, theirs = (guest.step(f"{name}-{reader}").stdout for reader in ("brisk", "perf"))
    assert [line.split()[:4] for line in ours.splitlines()] == [line.split()[:4] for line in theirs.splitlines()]
    return set(re.findall(r"(\w+) \[00(\d)\].* spin$", ours, re.MULTILINE))


def totals(guest, name):
    return json.loads(guest.step(f"{name}-summary").stdout)


def test_all_cpus(machine):
    assert spinners(machine, "all") == {("earlier", "1"), ("caged", "0"), ("spin", "0")}
    assert re.search(r"^earlier;_start;.*;main;spin", machine.step("all-fold").stdout, re.MULTILINE)
    assert "/inside" in machine.step("all-cgroups").stdout
    # The three are one build, so the cache has it once.
    assert len(re.findall("/(earlier|caged|spin)", machine.step("all-cached").stdout)) == 1
    figures = totals(machine, "all")
    assert figures["scope"] == "system" and 0.25e9 < figures["cpu_ns"] < 2.2 * figures["wall_ns"]
    assert event_named(figures, "cpu-clock")["counted_total"] == pytest.approx(2 * figures["wall_ns"], rel=0.2)
    assert {"earlier", "caged", "spin"} <= {process["comm"] for process in figures["processes"]}


def test_one_cpu(machine):
    assert spinners(machine, "cpu") == {("earlier", "1")}


def test_one_cgroup(machine):
    assert spinners(machine, "cgroup") == {("caged", "0")}


def test_one_user(machine):
    assert spinners(machine, "user") == {("earlier", "1"), ("caged", "0")}


def test_waits_of_the_whole_machine(machine):
    spinners(machine, "waits")
    figures = totals(machine, "waits")
    waited = {task["comm"]: event_named(task, "offcpu-time")["sampled_total"] for task in figures["threads"]}
    assert 0.95e9 < waited["sleep"] < figures["wall_ns"] and waited["caged"] > 0.1e9 and not waited.get("swapper")


def test_modules_have_names(machine):
    spinners(machine, "module")
    assert re.search(r"p9_client_rpc\+0x\w+ \(\[9pnet\]\)", machine.step("module-stacks").stdout)
    assert "/9pnet.ko/" in machine.step("module-file").stdout


def test_attributes_of_the_whole_machine(machine):
    ours, theirs = (machine.step(f"attributes-{tool}").stdout.splitlines() for tool in ("brisk", "perf"))
    assert ours[0] == theirs[0] and len(ours) == len(theirs) == 2


def test_short_lives_on_a_kernel_that_sends_no_final_counts(machine):
    figures = totals(machine, "short")
    times = [process["cpu_ns"] for process in figures["processes"] if process["comm"] == "spin"]
    assert len(times) == 3 and min(times) > 0.04e9 and sum(times) < figures["cpu_ns"]


def test_a_full_disk(machine):
    assert "No space left on device" in machine.step("full", status=1).stderr
    machine.step("full-repair")
    assert machine.step("full-perf").stdout.count(" spin\n") > 20


def test_refusals_name_the_setting(machine):
    assert "perf_event_paranoid is 3" in machine.step("forbidden", status=1).stderr
    assert "whole CPUs needs 0 or less" in machine.step("not-all", status=1).stderr


def test_sampling_and_counting_cycles(arm):
    arm.step("sample")
    figures = totals(arm, "sample")
    cycles = event_named(figures, "cycles")
    assert cycles["samples"] > 50 and cycles["estimated"] == []
    # The emulated CPU has a cycle in each nanosecond.
    assert cycles["counted_total"] == pytest.approx(figures["cpu_ns"], rel=0.3)
    assert event_named(figures["threads"][0], "cycles")["counted_total"] == cycles["counted_total"]
    assert ";main;spin " in arm.step("sample-fold").stdout
    assert len(re.findall(r"cycles:.* spin\n", arm.step("sample-perf").stdout)) > 30


def test_events_that_share_the_pmu_are_scaled(arm):
    arm.step("shared")
    figures = totals(arm, "shared")
    for event in figures["events"][1:]:
        assert "counted_total" in event["estimated"]
        assert event["counted_total"] == pytest.approx(figures["cpu_ns"], rel=0.3)


def test_hardware_attributes(arm):
    assert arm.step("attributes-brisk").stdout == arm.step("attributes-perf").stdout
    assert "branch records" in arm.step("branches", status=1).stderr
