"""Machines that this one is not: two kinds of core, AMD, Apple, and hundreds of CPUs."""

import os
import re
import resource
import sys

import pytest

from support.perfdata import BASIC, IDENTIFIER, Event, Recording
from support.recorder import ROUNDS_FOR_A_MINUTE, background, event_named, require_kernel_space, summary, symbols
from support.tools import inherited_events_share_rings

pytestmark = pytest.mark.usefixtures("warm_cache")

MEBIBYTE = 2**20
ON_LARGE_CORE, ON_SMALL_CORE = ("taskset", "-c", 0), ("taskset", "-c", 1)
PINNED = ("sh", "-c", "grep -h perf_event /proc/$PPID/maps")


def event_names(brisk):
    names = (re.sub(r"(?<=/)u$|:u$", "", line) for line in brisk("evlist").splitlines() if not line.startswith("#"))
    return [name for name in names if name != "dummy"]


def descriptor_count(errors):
    return sum(map(int, re.findall(r"(\d+) descriptors", errors)))


def ring_sizes(maps):
    ranges = (line.split()[0].split("-") for line in maps.splitlines())
    return [int(end, 16) - int(start, 16) - resource.getpagesize() for start, end in ranges]


def attached_for(process, milliseconds):
    """The arguments that record a process until it has had that much more CPU time."""
    script = 'used() { cut -d" " -f1 /proc/$0/schedstat; }; end=$(($(used) + $1)); '
    script += 'while [ "$(used)" -lt $end ]; do sleep 0.05; done'
    return "-p", process.pid, "sh", "-c", script, process.pid, milliseconds * 10**6


def whole_stacks(brisk):
    stacks = [line.rsplit(" ", 1) for line in brisk("fold").splitlines()]
    return sum(int(weight) for stack, weight in stacks if ";main;spin" in stack) / sum(int(w) for _, w in stacks)


@pytest.mark.parametrize("cpu, events, expected", [
    (0, [], ["cpu_core/cycles/"]), (1, [], ["cpu_atom/cycles/"]),
    (1, ["-e", "{cycles,page-faults,instructions}"], ["page-faults", "cpu_atom/cycles/", "cpu_atom/instructions/"]),
])
def test_one_kind_of_core(brisk, pretend, spin, cpu, events, expected):
    with background("taskset", "-c", cpu, spin, 10, 10, ROUNDS_FOR_A_MINUTE) as target:
        target.stdout.readline()
        pretend("hybrid")("record", *events, "--count", "branches", "-C", cpu, *attached_for(target, 30))
    assert event_names(brisk) == expected and symbols(brisk)["spin"]


def test_an_event_of_an_absent_kind(pretend):
    machine, target = pretend("hybrid"), ("-C", 0, "-p", os.getpid(), "true")
    assert "cpu_atom/cycles/ on any of the chosen CPUs" in machine.fails("record", "-e", "cpu_atom/cycles/", *target)
    errors = machine.run("record", "-B", "-e", "cpu_atom/cycles/,cpu_core/cycles/", *target).stderr
    assert "cpu_atom/cycles/ is left out" in errors


def test_small_cores_offline(brisk, pretend, spin):
    pretend("hybrid", "small-cores-offline")("record", *ON_LARGE_CORE, spin, 30)
    assert event_names(brisk) == ["cpu_core/cycles/"] and symbols(brisk)["spin"] > 20


@pytest.mark.parametrize("events", [[], ["-e", "cycles:u"]])
def test_one_clock_stands_in_for_the_cycles_of_both_kinds(brisk, pretend, spin, events):
    script = f"taskset -c 0 {spin} 30; exec taskset -c 1 {spin} 30"
    errors = pretend("hybrid", "no-interrupt").run("record", *events, "sh", "-c", script).stderr
    assert ("cpu-clock takes their place" in errors) == bool(events)
    assert event_names(brisk) == ["cpu-clock"]
    assert sum(process["samples"] > 20 for process in summary(brisk)["processes"]) == 2


@pytest.mark.parametrize("traits", [(), ("multiplexed",)])
def test_counts_of_each_kind(brisk, pretend, spin, traits):
    """Here an event is a nanosecond. Multiplexed, the large core counts half the time and the small one a quarter."""
    script = f"taskset -c 0 {spin} 150; taskset -c 1 {spin} 50"
    pretend("hybrid", *traits)("record", "--count", "instructions", "sh", "-c", script, under=ON_LARGE_CORE)
    figures = summary(brisk)
    for name in ("cycles", "instructions"):
        large, small = (event_named(figures, f"cpu_{kind}/{name}/") for kind in ("core", "atom"))
        assert large["counted_total"] > 1.5 * small["counted_total"] > 1.5 * 48e6
        assert large["counted_total"] + small["counted_total"] == pytest.approx(figures["cpu_ns"], rel=0.15)
        both = event_named({"events": figures["joined_events"]}, name)
        assert both["counted_total"] == large["counted_total"] + small["counted_total"]
        for event in (large, small, both):
            assert ("counted_total" in event["estimated"]) == bool(traits)
            assert event["cpu_ns_per_event"] == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize("traits", [(), ("multiplexed",)])
def test_counts_of_each_kind_with_a_buffer_for_each_thread(brisk, pretend, spin, traits):
    pretend("hybrid", *traits)("record", "--per-thread", *ON_SMALL_CORE, spin, 100, under=ON_LARGE_CORE)
    figures = summary(brisk)
    [cycles] = figures["joined_events"]
    assert cycles["counted_total"] == pytest.approx(figures["cpu_ns"], rel=0.15)
    assert ("counted_total" in cycles["estimated"]) == bool(traits)


WANDERER = """
import itertools, os
print(flush=True)
for cpu in itertools.cycle([0, 1]):
    os.sched_setaffinity(0, [cpu])
    sum(range(50000))
"""


def test_time_between_events_is_that_of_the_chosen_cpus(brisk, pretend):
    with background(sys.executable, "-c", WANDERER) as target:
        target.stdout.readline()
        pretend("intel")("record", "-B", "-C", 1, *attached_for(target, 100))
    figures = summary(brisk)
    assert event_named(figures, "cycles")["cpu_ns_per_event"] == pytest.approx(1, rel=0.05)
    assert event_named(figures["threads"][0], "cycles")["cpu_ns_per_event"] is None


def test_the_summary_of_perfs_recording_joins_the_kinds(brisk):
    names = ["cpu_core/cycles/P", "cpu_atom/cycles/P", "cpu_core/cycles/P", "cpu_core/slots/"]
    recording = Recording(*(Event(name, sample_type=BASIC | IDENTIFIER) for name in names)).comm(10, "app")
    for index, period in enumerate((700, 300, 20, 1)):
        recording.sample(event=index, pid=10, time=100 + index, period=period)
    recording.write("perf.data")
    figures = summary(brisk)
    assert [(event["name"], event["samples"], event["sampled_total"]) for event in figures["joined_events"]] == [
        ("cycles:P", 2, 1000)]
    assert [event.get("part_of") for event in figures["events"]] == ["cycles:P", "cycles:P", None, None]
    assert figures["samples"] == 4
    text = brisk("summary")
    assert re.search(r"1,000 .* cycles:P\n.* 700 .*   cpu_core/cycles/P\n.* 300 .*   cpu_atom/cycles/P\n", text)


@pytest.mark.parametrize("kind, traits, watchdog, is_named", [
    ("intel", ["no-free-counter"], 1, True), ("intel", ["no-free-counter"], 0, False), ("hybrid", [], 1, False)])
def test_the_watchdog_is_named_if_it_may_be_the_cause(pretend, kind, traits, watchdog, is_named):
    machine = pretend(kind, *traits, settings={"nmi_watchdog": watchdog})
    errors = machine.run("stat", "-e", "cycles", "true", under=ON_LARGE_CORE).stderr
    assert "<not counted>" in errors and ("kernel.nmi_watchdog=0" in errors) == is_named


@pytest.mark.parametrize("event, precision", [("cycles:pp", 2), ("cycles:P", 2), ("ibs_op//", 0)])
def test_ibs_loses_only_the_filter_that_it_lacks(brisk, pretend, spin, event, precision):
    require_kernel_space()
    pretend("amd")("record", "-e", event, "--call-graph", "unwind", spin, 60)
    attributes = brisk("evlist", "-v")
    assert all(word in attributes for word in ("mmap2: 1", "build_id: 1", "LOST", "ksymbol: 1"))
    assert "exclude_guest" not in attributes and (f"precise_ip: {precision}" in attributes) == bool(precision)
    assert whole_stacks(brisk) > 0.7 and str(spin) in brisk("buildid-list")


def test_mem_record_on_amd(brisk, pretend, spin):
    require_kernel_space()
    pretend("amd")("mem", "record", spin, 20)
    assert str(spin) in brisk("buildid-list")


@pytest.mark.parametrize("event, message", [("cycles:ppu", "cannot tell user from kernel"), ("cycles:ppH", "")])
def test_a_filter_that_was_asked_for_is_not_dropped(pretend, event, message):
    require_kernel_space()
    assert f"cannot open {event}: " in (errors := pretend("amd").fails("record", "-e", event, "true"))
    assert message in errors


def test_an_old_kernel_keeps_what_it_has(brisk, pretend, spin):
    pretend("intel", "linux-5.4")("record", spin, 20)
    attributes = brisk("evlist", "-v")
    assert "build_id" not in attributes and "LOST" not in attributes
    assert all(word in attributes for word in ("mmap2: 1", "ksymbol: 1", "exclude_guest: 1"))
    assert str(spin) in brisk("buildid-list")


def test_unwinding_from_plain_mmap_records(brisk, pretend, spin):
    pretend("intel", "no-mmap2")("record", "--call-graph", "unwind", spin, 60)
    assert "mmap2" not in brisk("evlist", "-v") and whole_stacks(brisk) > 0.7


def test_a_pmu_that_needs_the_guest_filter(pretend):
    machine = pretend("intel", "apple")
    assert "cpu-cycles" in machine("list", "hw") and "yes use hardware events" in machine("doctor")


@pytest.mark.parametrize("level", [3, 4])
def test_debians_ban_is_not_lifted_by_cap_perfmon(pretend, level):
    under = () if os.geteuid() else ("setpriv", "--bounding-set=-sys_admin")
    machine = pretend("intel", "forbidden", settings={"perf_event_paranoid": level})
    for message in (machine.fails("record", "true", under=under), machine("doctor", status=1, under=under)):
        assert f"is {level}, and any measuring needs 2" in message
        assert "CAP_SYS_ADMIN" in message and "CAP_PERFMON" not in message


@pytest.mark.parametrize("variables, bound, most_mebibytes", [
    ({"SLURM_PROCID": "0"}, ON_LARGE_CORE, 25),
    ({"SLURM_PROCID": "0", "SLURM_STEP_TASKS_PER_NODE": "128(x4)"}, (), 33),
    ({"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "8"}, (), 65),
    ({}, ON_LARGE_CORE, 161),
])
def test_ranks_share_the_memory_of_a_node(pretend, monkeypatch, variables, bound, most_mebibytes):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    maps = pretend("intel", cpus=128)("record", "-N", "-F", 499, "--call-graph", "unwind", *PINNED, under=bound)
    assert len(ring_sizes(maps)) >= 128 and sum(ring_sizes(maps)) <= most_mebibytes * MEBIBYTE


def test_a_rank_that_moves_itself_is_followed(brisk, pretend, spin, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "0")
    pretend("intel", cpus=128)("record", "-F", 99, "--call-graph", "unwind", *ON_SMALL_CORE, spin, 300,
                               under=ON_LARGE_CORE)
    assert symbols(brisk)["spin"] > 4 and whole_stacks(brisk) > 0.5


@pytest.mark.parametrize("cpus", [2, 16, 256])
@pytest.mark.parametrize("options", [[], ["--no-totals"], ["-e", "cpu-clock"]])
@pytest.mark.parametrize("traits", [[], ["linux-7.3"]])
def test_a_thread_copies_few_more_events_than_under_perf(pretend, traits, cpus, options):
    errors = pretend("intel", *traits, cpus=cpus).run("record", "-v", *options, "true").stderr
    needs_one_for_each_cpu = traits or not inherited_events_share_rings()
    assert descriptor_count(errors) <= cpus + (7 if needs_one_for_each_cpu else 5)
    # Counts for each thread make the kernel walk every event at each switch.
    most_cpus = 5 if needs_one_for_each_cpu else 64
    assert ("to keep counts apart" in errors) == (cpus <= most_cpus and "--no-totals" not in options)


@pytest.mark.parametrize("options", [[], ["--count", "page-faults:u"]])
def test_threads_get_their_counts_where_only_events_of_one_cpu_may_send_them(brisk, pretend, programs, final_counts,
                                                                             options):
    pretend("intel", "linux-7.3")("record", "-e", "page-faults:u", *options, programs("mixed_load.c"), 3, 2, 10)
    counts = [thread["events"][-1]["counted_total"] for thread in summary(brisk)["threads"]]
    assert sum(640 < count < 700 for count in counts) == 5


def test_the_whole_run_stays_exact_on_many_cpus(brisk, pretend, programs):
    load = programs("mixed_load.c")
    printed = pretend("intel", cpus=256)("record", "-e", "page-faults:u", "-c", 1, load, 3, 2, 10)
    figures = summary(brisk)
    faults = event_named(figures, "page-faults")
    assert faults["counted_total"] == faults["samples"] > 5 * 640 and not faults["estimated"]
    assert figures["cpu_ns"] == pytest.approx(sum(map(int, printed.split())), rel=0.05)
    assert "cpu_ns" not in figures["estimated"] and len(figures["threads"]) == 6
    assert all(event_named(task, "page-faults")["counted_total"] is None for task in figures["processes"])


def test_counts_that_are_asked_for_are_known_for_each_thread(brisk, pretend, programs, final_counts):
    pretend("intel", cpus=256)("record", "--count", "page-faults:u", programs("mixed_load.c"), 3, 2, 10)
    counts = [event_named(thread, "page-faults")["counted_total"] for thread in summary(brisk)["threads"]]
    assert sum(640 < count < 700 for count in counts) == 5


def test_a_child_that_is_long_gone_keeps_its_count(brisk, pretend, spin):
    pretend("intel")("record", "sh", "-c", f"{spin} 50; exec sleep 0.5")
    assert [event_named(task, "cycles")["counted_total"] for task in summary(brisk)["processes"]] == [None, None]


def test_files_are_kept_without_a_watch(brisk, pretend, programs):
    script = f"cp {programs('named_spin.c', '-DNAME=unwatched')} app; ./app 30 100; rm app"
    assert "for binaries" not in pretend("intel", cpus=64).run("record", "-v", "sh", "-c", script).stderr
    assert symbols(brisk)["unwatched"] > 20


@pytest.mark.parametrize("cpus", [61, 256])
def test_an_ordinary_user_gets_the_rings_of_perf(pretend, cpus):
    """The size that is chosen first, for this machine's own allowance is that of its real CPUs."""
    under = ("prlimit", f"--memlock={8 * MEBIBYTE}", *(() if os.geteuid() else ("setpriv", "--bounding-set=-ipc_lock")))
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] in range(8 * MEBIBYTE):
        pytest.skip("the limit on locked memory is below 8 MiB")
    pretend("intel", cpus=cpus, settings={"perf_event_mlock_kb": 516, "perf_event_paranoid": 2})(
        "record", "--call-graph", "unwind", "true", under=under)
    watermark = re.search(r"wakeup_watermark }: (\d+)", pretend("intel")("evlist", "-v"))
    assert 8 * int(watermark[1]) == MEBIBYTE // 2


IDLE_THREADS = """
import bz2, ctypes, decimal, hashlib, json, lzma, mmap, sqlite3, ssl, threading, time, uuid
for _ in range(199):
    threading.Thread(target=time.sleep, args=[60], daemon=True).start()
print(flush=True)
time.sleep(60)
"""


def test_descriptors_of_attaching(pretend):
    with background(sys.executable, "-c", IDLE_THREADS) as target:
        target.stdout.readline()
        machine, words = pretend("intel"), ("record", "-v", "-e", "cpu-clock", "-p", target.pid, "true")
        assert descriptor_count(machine.run(*words).stderr) == 3 * 200
        outcomes = set()
        for limit in range(604, 644, 6):
            result = machine.run(*words, status=None, under=("prlimit", f"--nofile={limit}"))
            outcomes.add(result.returncode)
            assert ("raise 'ulimit -Hn'" in result.stderr) == bool(result.returncode)
            assert not re.search("kptr_restrict|damaged|open files", result.stderr)
            assert result.returncode or "f" * 40 not in machine("buildid-list")
    assert outcomes == {0, 1}


def test_counting_many_running_threads_takes_few_rings(pretend):
    with background(sys.executable, "-c", IDLE_THREADS) as target:
        target.stdout.readline()
        maps = pretend("intel")("record", "-B", "--count", "page-faults", "-p", target.pid, *PINNED)
    assert len(ring_sizes(maps)) == 3 * 2


def test_cputype_counts_on_one_kind_of_core(pretend):
    text = pretend("hybrid").run("stat", "--cputype", "atom", "-e", "cycles,{instructions,branches},cs", "true").stderr
    assert text.count("cpu_atom/") == 3 and "cpu_core" not in text and " cs " in text
