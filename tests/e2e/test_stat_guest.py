"""`stat` where it needs hardware counters, or the whole machine."""

import re

import pytest

from support.counts import count_of, counts_by_event, json_rows, metrics_by_name
from support.guest import COUNT_INSTRUCTIONS, Guest

pytestmark = pytest.mark.guest

LOOPS = 100_000_000  # of two instructions each
PAGES = 3000
TOO_MANY = ",".join(["instructions:u"] * 12)


def test_counting_and_multiplexing_on_a_pmu():
    guest = Guest("arm64", "share")
    guest.compile("touch_pages.c", "touch_pages", "-O1")
    work = f"touch_pages 0 {LOOPS}"
    guest.run(f"""
        step plain brisk stat -j -e '{{instructions:u,cycles:u}},inst_retired:u,armv8_pmuv3/event=8/u,r8:u' {work}
        step perf perf stat -j -e instructions:u {work}
        step default brisk stat true
        step many brisk stat -j -e {TOO_MANY} {work}
        step unscaled brisk stat -j --no-scale -e {TOO_MANY} {work}
        step group brisk stat -e '{{{TOO_MANY}}}' true
        step weak brisk stat -j -e '{{{TOO_MANY}}}:W' {work}
        step metrics brisk stat -j -M Pipeline {work}
        step list brisk list hw pmu
    """, *COUNT_INSTRUCTIONS)
    plain = counts_by_event(guest.step("plain").stderr)
    assert list(plain.values()) == pytest.approx([2 * LOOPS] * 5, rel=0.01)
    assert plain["instructions"] == pytest.approx(counts_by_event(guest.step("perf").stderr)["instructions"], rel=0.001)
    assert re.search(r"instructions +# +1\.00  insn per cycle", guest.step("default").stderr)
    for name in ("many", "weak"):
        rows = json_rows(guest.step(name).stderr)
        assert all(20 < row["pcnt-running"] < 80 for row in rows)
        assert [count_of(row) for row in rows] == pytest.approx([2 * LOOPS] * 12, rel=0.05)
    for row in json_rows(guest.step("unscaled").stderr):
        assert count_of(row) == pytest.approx(2 * LOOPS * row["pcnt-running"] / 100, rel=0.05)
    assert "more counters than there are" in guest.step("group", status=1).stderr
    metrics = guest.step("metrics").stderr
    assert [metrics_by_name(metrics)[name] for name in ("IPC", "CPI")] == pytest.approx([1, 1], rel=0.01)
    assert "Branch_Miss_Ratio (branch-misses)" in metrics
    listed = guest.step("list").stdout
    assert "cpu-cycles OR cycles" in listed and "armv8_pmuv3/inst_retired/" in listed and "branch" not in listed


def test_whole_cpus_and_cgroups():
    guest = Guest("amd64", "share")
    guest.compile("touch_pages.c", "touch_pages", "-O1")
    guest.run(f"""
        echo +cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/busy /sys/fs/cgroup/idle
        echo 'echo $$ >/sys/fs/cgroup/busy/cgroup.procs; exec taskset 2 touch_pages {PAGES}' >work
        step all brisk stat -j -a sh work
        step cpus brisk stat -j -a -A -e faults sh work
        step first brisk stat -j -C 0 -e faults sh work
        step cores brisk stat -j -a --per-core -e faults sh work
        step sockets brisk stat -j -a --per-socket -e faults sh work
        step threads brisk stat -j -a --per-thread -e cs sleep 0.1
        step cgroups brisk stat -j -a -e faults,faults,faults -G busy,idle, sh work
        step each brisk stat -j -a -e faults --for-each-cgroup '^(busy|idle)$' sh work
        step filter brisk stat -j -e syscalls:sys_enter_write --filter 'count == 3' dd if=/dev/zero of=x bs=3 count=50
        step endless brisk stat -j -I 10 --interval-count 2 -e cpu-clock
        mkdir -p sys/bus/event_source/devices/box; (cd sys/*/*/*/box; echo 1 >type; echo 1 >cpumask)
        export SYSFS_PATH=$PWD/sys
        step uncore brisk stat record -o uncore.data -x, -a -A -e box/config=2/ sh work
        unset SYSFS_PATH
        for tool in brisk perf; do
            step live-$tool $tool stat -x, record -o $tool.data -a --per-core -e cpu-clock,faults sh work
            for reader in brisk perf; do step $tool-$reader $reader stat -x, report -i $tool.data; done
            step uncore-$tool $tool stat -x, report -i uncore.data
        done
    """, cpus=2)

    def by(key, name):
        return {row[key]: 0 if row["counter-value"].startswith("<") else count_of(row)
                for row in json_rows(guest.step(name).stderr)}

    assert by("event", "all")["page-faults"] > PAGES and by("event", "all")["cpu-clock"] > 0
    assert by("cpu", "cpus")["0"] < PAGES < by("cpu", "cpus")["1"]
    assert by("event", "first")["faults"] < PAGES
    assert by("core", "cores")["S0-D0-C0"] < PAGES < by("core", "cores")["S0-D0-C1"]
    assert by("aggregate-number", "sockets")[2] > PAGES
    assert any(thread.startswith("brisk-") for thread in by("thread", "threads"))
    cgroups = by("cgroup", "cgroups")
    assert cgroups["idle"] == 0 and PAGES < cgroups["busy"] < cgroups[""]
    assert by("cgroup", "each")["idle"] == 0 and by("cgroup", "each")["busy"] > PAGES
    assert by("event", "filter") == {"syscalls:sys_enter_write": 50}
    assert len(by("interval", "endless")) == 2
    uncore = guest.step("uncore").stderr
    assert re.fullmatch(r"CPU1,\d{4},.*\n", uncore) and guest.step("uncore-brisk").stderr == uncore
    assert uncore.split(",")[1] in guest.step("uncore-perf").stderr
    for writer in ("brisk", "perf"):
        for reader in ("brisk", "perf"):
            assert guest.step(f"{writer}-{reader}").stderr == guest.step(f"live-{writer}").stderr
