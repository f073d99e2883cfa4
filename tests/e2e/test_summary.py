"""Totals: what `record` measures and `summary` prints."""

import os
import struct
from pathlib import Path

import pytest

from support import perfdata
from support.perfdata import Event, Recording
from support.recorder import event_named, summary

SECOND = 10**9
MAGIC, NONE = int.from_bytes(b"BRISKTOT", "little"), 2**64 - 1
START, COUNTER, SPAN, COUNT, THREAD_TIME, THREAD_COUNT, USAGE = range(1, 8)
EXCLUDE_KERNEL = 5
ONE = struct.unpack("Q", struct.pack("d", 1))[0]

pytestmark = pytest.mark.usefixtures("warm_cache")


@pytest.fixture(scope="session")
def mixed_load(programs):
    return programs("mixed_load.c")


def counted(figures, name="page-faults"):
    return event_named(figures, name)["counted_total"]


@pytest.mark.threads
def test_totals_are_exact(brisk, perf, mixed_load):
    user, system = map(int, brisk("record", "-e", "page-faults", "-c", 100, mixed_load, 3, 2, 80).split())
    figures = summary(brisk, "--interval", "100ms")
    assert figures["cpu_ns"] == pytest.approx(user + system, rel=0.02) and figures["estimated"] == []
    assert figures["user_ns"] + figures["system_ns"] == figures["cpu_ns"] and figures["wall_ns"] > 0.1 * SECOND
    assert figures["user_ns"] == pytest.approx(user, abs=0.02 * SECOND)
    line = perf.run("stat", "-x,", "-e", "page-faults", mixed_load, 3, 2, 80).stderr
    assert counted(figures) == pytest.approx(int(line.split(",")[0]), rel=0.01)
    faults = event_named(figures, "page-faults")
    assert faults["sampled_total"] == 100 * faults["samples"] == 100 * figures["samples"] > 0.9 * counted(figures)
    assert faults["cpu_ns_per_event"] == pytest.approx(figures["cpu_ns"] / counted(figures))
    assert sorted(process["thread_count"] for process in figures["processes"]) == [1, 1, 4]
    assert sum(map(counted, figures["intervals"])) == counted(figures)
    assert sum(interval["cpu_ns"] for interval in figures["intervals"]) == figures["cpu_ns"]
    for parts in ("threads", "processes", "intervals"):
        assert sum(part["samples"] for part in figures[parts]) == figures["samples"]


def test_each_thread_has_its_own_counts(brisk, mixed_load, final_counts):
    brisk("record", "-e", "page-faults", "--count", "minor-faults", mixed_load, 3, 2, 20)
    figures = summary(brisk)
    for worker in figures["threads"][:5]:
        assert counted(worker) == pytest.approx(20 * 64, rel=0.05) == counted(worker, "minor-faults")
        assert 0.019 * SECOND < worker["cpu_ns"] < worker["wall_ns"]
    for parts in ("threads", "processes"):
        assert sum(map(counted, figures[parts])) == counted(figures)


@pytest.mark.release_only
def test_every_thread_and_child_is_seen(brisk, mixed_load):
    brisk("record", "-e", "page-faults", "-c", 1, mixed_load, 1000, 2000, 0)
    figures = summary(brisk)
    assert (len(figures["threads"]), len(figures["processes"]), figures["lost"]) == (3001, 2001, 0)
    assert all(thread["cpu_ns"] and thread["samples"] for thread in figures["threads"])
    assert all(counted(thread) in (thread["samples"], None) for thread in figures["threads"])


def test_final_counts_stay_out_of_the_buffers_of_samples(brisk, mixed_load):
    """The kernel writes them from any CPU, and two writers make a ring lose samples without a trace."""
    brisk("record", "-e", "page-faults,cpu-clock", mixed_load, 2, 2, 0)
    attributes = brisk("evlist", "-v")
    assert "inherit: 1" in attributes and "inherit_stat" not in attributes


def test_narrowing_to_a_process(brisk, spin):
    brisk("record", "-e", "page-faults", "sh", "-c", f"{spin} 60; ls /usr/bin >/dev/null; :")
    [process] = [process for process in summary(brisk)["processes"] if process["comm"] == "named_spin"]
    for wanted in ("named_spin", process["pid"]):
        figures = summary(brisk, "-p", wanted, "--interval", "1h")
        assert figures["processes"] == [process] and counted(figures) == counted(process)
        assert figures["cpu_ns"] == figures["intervals"][0]["cpu_ns"] == process["cpu_ns"] > 0.055 * SECOND
    assert "did you mean named_spin" in brisk.fails("summary", "-p", "named_spun")


def test_an_orphan_is_not_missed(brisk, spin):
    brisk("record", "sh", "-c", f"({spin} 100 &) | cat")
    assert summary(brisk)["cpu_ns"] > 0.095 * SECOND


def records_of(data, start, end):
    while start < end:
        kind, _, size = struct.unpack_from("=IHH", data, start)
        yield kind, data[start + 8:start + size]
        start += size


def test_records_have_the_sizes_that_perf_7_insists_on(brisk):
    piped = brisk("record", "-o", "-", "true", text=False)
    records = list(records_of(piped, 16, len(piped)))
    assert min(len(body) for kind, body in records if kind == 65) == 80 - 8
    [end_mark] = [body[8:] for kind, body in records if kind == 80 and struct.unpack_from("=Q", body) == (32,)]
    assert len(end_mark) == 8 + 8 * os.sysconf("SC_NPROCESSORS_ONLN")


def test_a_copy_of_a_pipe_lacks_its_empty_end_mark(brisk):
    recording = Recording()
    recording.add(80, recording.words([32])).sample()
    brisk("repair", "-", "-o", "perf.data", input=recording.as_pipe(), text=False)
    assert not struct.unpack_from("=Q", Path("perf.data").read_bytes(), 72)[0] >> 32 & 1


def row(recording, kind, time, *fields, text=b"", version=1):
    return recording.add(65, recording.words([MAGIC, version, kind, time, *fields]) + perfdata.padded(text))


def with_totals(order="<", ran=SECOND):
    """Two seconds of process 10, which has the threads 10 and 11."""
    recording = Recording(Event("cycles"), order=order).comm(10, "app").fork(10, 10, tid=11, time=SECOND + 5)
    row(recording, START, SECOND, 1, 0)
    row(recording, COUNTER, SECOND, 0, 0, ONE, text=b"cycles\0\0")
    row(recording, COUNTER, SECOND, 1, NONE, ONE, text=b"mis\x1bses\0\0")
    row(recording, 99, SECOND, 1, 2, 3)
    for second in (2, 3):
        recording.sample(pid=10, tid=11, time=second * SECOND - 5, period=400)
        row(recording, THREAD_TIME, second * SECOND, 10, 11, SECOND, SECOND * 3 // 4, SECOND // 4)
        row(recording, SPAN, second * SECOND, SECOND, SECOND, SECOND * 3 // 4, SECOND // 4, 12345)
        row(recording, COUNT, second * SECOND, 0, 500 * second, SECOND, ran)
    return row(recording, THREAD_COUNT, 3 * SECOND, 10, 11, 0, 2500)


@pytest.mark.parametrize("order", "<>")
def test_the_stored_format(brisk, order):
    with_totals(order).write("perf.data")
    figures = summary(brisk, "--interval", "1s")
    assert [figures[key] for key in ("wall_ns", "cpu_ns", "user_ns", "samples")] == [2e9, 2e9, 1.5e9, 2]
    assert [(event["name"], event["sampled_total"], event["counted_total"]) for event in figures["events"]] == [
        ("cycles", 800, 2500), ("mis\x1bses", 0, 0)]
    assert [counted(interval, "cycles") for interval in figures["intervals"][:2]] == [1000, 1500]
    assert counted(figures["threads"][0], "cycles") == 2500
    text = brisk("summary")
    assert "800.000 us  cycles" in text and "mis\\x1bses" in text and "~" not in text


def test_shares_and_scaled_counts_are_marked(brisk):
    with_totals(ran=SECOND // 2).write("perf.data")
    figures = summary(brisk, "--interval", "0.5s")
    assert counted(figures, "cycles") == 5000 and "counted_total" in figures["events"][0]["estimated"]
    assert figures["intervals"][0]["cpu_ns"] == SECOND // 2 and "cpu_ns" in figures["intervals"][0]["estimated"]
    assert "~5,000" in brisk("summary")


def test_last_moments_are_estimated_from_samples(brisk):
    recording = row(Recording(), START, 1, 1, 0)
    for pid, period in ((7, 1), (8, 3)):
        recording.fork(pid, 1, time=10).sample(pid=pid, time=20, period=period).exit(pid, time=30)
    row(recording, SPAN, 50, 49, 40, 0, 0).write("perf.data")
    threads = summary(brisk)["threads"]
    assert [(thread["cpu_ns"], "cpu_ns" in thread["estimated"]) for thread in threads] == [(30, True), (10, True)]


MILLISECOND = 10**6


def forking_server(event, sees_kernel=True, polled=600):
    """Process 10 uses 600 ms of system time. Its 100 workers use 4 ms each, of which 3 are user time."""
    recording = row(Recording(event), START, 1, 2, 0)
    for pid in range(100, 200):
        start = pid * 10 * MILLISECOND - SECOND + 5
        recording.fork(pid, 10, time=start)
        for step, mode in enumerate([perfdata.USER] * 3 + [perfdata.KERNEL] * sees_kernel):
            recording.sample(pid=pid, time=start + step + 1, period=MILLISECOND, mode=mode)
        recording.exit(pid, time=start + 9)
    for step in range(60 * sees_kernel):
        recording.sample(pid=10, time=SECOND - 100 + step, period=10 * MILLISECOND, mode=perfdata.KERNEL)
    row(recording, THREAD_TIME, SECOND, 10, 10, 600 * MILLISECOND, 0, polled * MILLISECOND)
    row(recording, SPAN, SECOND, SECOND - 1, SECOND, 0, polled * MILLISECOND).write("perf.data")


@pytest.mark.parametrize("polled", [540, 100])
def test_a_server_that_is_not_fully_polled_lends_its_workers_nothing(brisk, polled):
    forking_server(Event("cpu-clock", type=perfdata.SOFTWARE), polled=polled)
    assert summary(brisk)["user_ns"] == 0.3 * SECOND


@pytest.mark.parametrize("event, sees_kernel, expected", [
    (Event("cpu-clock", type=perfdata.SOFTWARE, period=MILLISECOND), True, 0.3 * SECOND),
    (Event("cpu-clock:u", type=perfdata.SOFTWARE, period=MILLISECOND,
           flags=(perfdata.SAMPLE_ID_ALL, EXCLUDE_KERNEL)), False,
     0.3 * SECOND),
    (Event("cycles"), True, 0.3 * SECOND),
    (Event("page-faults", type=perfdata.SOFTWARE, config=2), True, None),
], ids=["clock", "user clock", "cycles", "faults"])
def test_samples_split_the_time_of_threads_that_no_poll_saw(brisk, event, sees_kernel, expected):
    forking_server(event, sees_kernel)
    figures = summary(brisk, "--interval", "2s")
    assert figures["user_ns"] == figures["intervals"][0]["user_ns"] == expected
    assert ("user_ns" in figures["estimated"]) == bool(expected) and figures["threads"][0]["user_ns"] == 0


@pytest.mark.parametrize("increase", [300 + 50, 300 + 50 - 100, 9000], ids=["counted", "polled", "attached"])
def test_a_thread_that_calls_exec_is_counted_once(brisk, increase):
    """The first thread uses 100. The second uses 300, and then 50 more under the id of the first."""
    recording = row(Recording(), START, 1, 1, 0).comm(10, "app", time=2).fork(10, 10, tid=11, time=3)
    row(recording, THREAD_TIME, 400, 10, 10, 100, 100, 0)
    row(recording, THREAD_TIME, 400, 10, 11, 300, 300, 0)
    recording.exit(10, time=410).comm(10, "next", time=420, is_exec=True).exit(10, time=470)
    row(recording, THREAD_TIME, 500, 10, 10, increase, 0, 0)
    row(recording, SPAN, 500, 499, 450, 400, 0).write("perf.data")
    figures = summary(brisk)
    assert [(thread["tid"], thread["cpu_ns"]) for thread in figures["threads"]] == [(11, 300), (10, 150)]
    assert figures["processes"][0]["cpu_ns"] == figures["cpu_ns"] == 450
    assert "cpu_ns" not in figures["processes"][0]["estimated"]


def test_a_process_never_exceeds_the_run(brisk):
    recording = row(Recording(), START, 1, 1, 0)
    row(recording, THREAD_TIME, 500, 10, 10, 500, 500, 0)
    row(recording, THREAD_TIME, 500, 20, 20, 100, 100, 0)
    row(recording, SPAN, 500, 499, 480, 600, 0).write("perf.data")
    processes = summary(brisk)["processes"]
    assert [(task["cpu_ns"], "cpu_ns" in task["estimated"]) for task in processes] == [(400, True), (80, True)]


def test_with_chosen_cpus_a_thread_has_only_its_time_on_them(brisk):
    recording = row(Recording(Event("cpu-clock", type=perfdata.SOFTWARE)), START, 1, 3, 0)
    for pid, polled, sampled in (10, 900, 100), (20, 300, 300):
        row(recording.sample(pid=pid, time=9, period=sampled), THREAD_TIME, 1000, pid, pid, polled, polled, 0)
    row(recording, SPAN, 1000, 999, 400, 400, 0).write("perf.data")
    assert [(task["pid"], task["cpu_ns"]) for task in summary(brisk)["processes"]] == [(20, 300), (10, 100)]


def test_a_reused_pid_is_another_process(brisk):
    recording = row(Recording(), START, 1, 1, 0)
    for start in (10, 50):
        row(recording, THREAD_TIME, start + 30, 7, 7, start, 0, 0)
        recording.fork(7, 1, time=start).comm(7, f"life{start}", time=start + 1).exit(7, time=start + 20)
    recording.write("perf.data")
    assert [(task["comm"], task["cpu_ns"], task["wall_ns"]) for task in summary(brisk)["processes"]] == [
        ("life50", 50, 20), ("life10", 10, 20)]


def test_a_file_from_perf_gives_estimates(brisk):
    recording = Recording(Event("cpu-clock", type=perfdata.SOFTWARE)).comm(10, "app")
    for step in range(11):
        recording.sample(time=SECOND + step * 10**8, period=10**7, mode=perfdata.USER if step else perfdata.KERNEL)
    recording.write("perf.data")
    figures = summary(brisk)
    assert [figures[key] for key in ("wall_ns", "cpu_ns", "user_ns", "system_ns")] == [1e9, 11e7, 1e8, 1e7]
    assert figures["estimated"] == ["wall_ns", "cpu_ns", "user_ns", "system_ns"]
    assert figures["scope"] is None and counted(figures, "cpu-clock") is None


def test_cpu_time_comes_from_switches_or_is_unknown(brisk):
    recording = Recording().comm(10, "app").sample(time=150)
    recording.write("perf.data")
    assert summary(brisk)["cpu_ns"] is None
    for time, leaves in ((100, False), (400, True), (900, False), (950, True)):
        recording.side_band(perfdata.SWITCH, b"", pid=10, time=time, misc=leaves << 13)
    recording.write("perf.data")
    assert summary(brisk)["cpu_ns"] == 350


@pytest.mark.parametrize("fields, version, message", [
    ((START, 1, 1, 0), 2, "use a newer brisk"), ((SPAN, 1, 5), 1, "damaged"),
    ((COUNTER, 1, 7, 0, ONE, 0), 1, "out of turn"), ((COUNTER, 1, 0, 9, ONE, 0), 1, "for no event"),
])
def test_bad_totals_are_refused(brisk, fields, version, message):
    row(Recording().sample(), *fields, version=version).write("perf.data")
    assert message in brisk.fails("summary")
    assert brisk("script")


@pytest.mark.parametrize("interval, message", [("1", "such as 1s"), ("0s", "1ms or more"), ("1ms", "longer")])
def test_bad_intervals(brisk, interval, message):
    Recording().sample(time=1).sample(time=1000 * SECOND).write("perf.data")
    assert message in brisk.fails("summary", "--interval", interval)


def test_changed_totals_never_crash(brisk):
    with_totals().write("whole")
    whole = Path("whole").read_bytes()
    first = whole.index(b"BRISKTOT")
    for offset in range(first, whole.rindex(b"BRISKTOT") + 64, 24):
        Path("perf.data").write_bytes(whole[:offset] + b"\xff" * 8 + whole[offset + 8:])
        brisk("summary", "--interval", "300ms", "-p", "app", status=None)
