"""Wall time adds up, and every wait has a stack and a cause, with and without the right to see the kernel."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.mpi import local_options
from support.perfdata import BASIC, SAMPLE_ID_ALL, SWITCH, Event
from support.recorder import paranoid_level, require_kernel_space, summary
from support.tools import Program, compile_program, require_sampling
from support.toy_program import rows_of, toy  # noqa: F401

RECORD = ["record", "--off-cpu", "--call-graph", "unwind"]
CONTEXT_SWITCH = 26
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
PARTS = ("cpu-clock", "offcpu-time", "runnable-time", "unsampled-time")


class Account(Program):
    """brisk and other programs, run in a folder that anyone may enter."""

    def __init__(self, brisk, **options):
        super().__init__(shutil.copy(brisk.path, Path.cwd()))
        self.options = {**options, "env": {**os.environ, "HOME": os.getcwd()}}

    def run(self, *arguments, **options):
        return super().run(*arguments, **self.options, **options)


@pytest.fixture
def open_folder(monkeypatch):
    require_sampling()
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        monkeypatch.chdir(name)
        yield


@pytest.fixture
def ordinary(brisk, open_folder):
    if paranoid_level() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    return Account(brisk, **({} if os.geteuid() else NOBODY))


@pytest.fixture(params=["privileged", "ordinary"])
def anyone(request, brisk, open_folder):
    if request.param == "ordinary":
        return request.getfixturevalue("ordinary")
    require_kernel_space()
    return Account(brisk)


def weight(brisk, pattern, *options):
    lines = [line.rsplit(" ", 1) for line in brisk("fold", *options).splitlines()]
    return sum(int(count) for stack, count in lines if re.search(pattern, stack))


def causes(brisk, *options):
    return json.loads(brisk("waits", "--json", "--top", 100, *options))["causes"]


def test_the_states_add_up_to_each_life(anyone):
    program = compile_program("waits.c", "waits", "-O2")
    anyone(*RECORD, "taskset", "-c", min(os.sched_getaffinity(0)), program)
    totals = summary(anyone)
    workers = [thread for thread in totals["threads"] if thread["tid"] != thread["pid"]]
    assert len(workers) == 3 and totals["processes"][0]["peak_memory_bytes"] > 100_000
    for thread in workers:
        parts = [event["sampled_total"] for event in thread["events"] if event["name"].startswith(PARTS)]
        assert sum(parts) == pytest.approx(thread["wall_ns"], rel=0.02)
    assert weight(anyone, r"compute.*;\[runnable\]$") > 200e6
    anyone("reduce")
    assert anyone("fold", "perf.brisk").count("[runnable]") and weight(anyone, "", "perf.brisk") == weight(anyone, "")


@pytest.mark.parametrize("flags", ["-O2", "-O0"])
def test_a_lock_has_its_name_its_waiters_and_its_holder(anyone, flags):
    anyone(*RECORD, compile_program("waits.c", "waits", flags), "locks")
    found = causes(anyone)
    locks = {cause["name"]: cause for cause in found}
    for name, kind, holder, state in [("table_lock", "mutex", "rebuild_table", "running"),
                                      ("index_lock", "read-write lock", "load_index", "asleep")]:
        lock = locks[name]
        assert lock["kind"] == kind and "query" in lock["waiters"][0]["stack"]
        assert lock["nanoseconds"] >= lock["longest"] > 20e6
        assert any(holder in each["stack"] and each["state"] == state for each in lock["holders"])
    pool = locks["work_arrived"]
    assert pool["kind"] == "condition" and found.index(pool) > found.index(locks["index_lock"])
    assert {"pipe", "socket", "sleep"} <= {cause["kind"] for cause in found}
    assert "mutex table_lock" in anyone("waits")
    for path in "perf.data", anyone("reduce") or "perf.brisk":
        table = anyone("report", "-i", path, "--no-children", "-g", "none", "-s", "sym").split("offcpu-time")[1]
        assert "pthread_cond_wait" in rows_of(table.split("\n", 1)[1])[0][-1]


WOKEN_BEHIND_A_SPINNER = """
    #define _GNU_SOURCE
    #include <pthread.h>
    #include <sched.h>
    #include <stdio.h>
    #include <unistd.h>
    void *spin(void *unused) { for (;;); }
    void *nap(void *unused) {
        unsigned long running, delay;
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }); /* its wake-ups preempt nobody */
        for (int i = 0; i < 150; i++) usleep(3000);
        fscanf(fopen("/proc/thread-self/schedstat", "r"), "%lu %lu", &running, &delay);
        printf("%lu", delay);
    }
    int main() {
        pthread_t thread;
        cpu_set_t one = { 0 };
        CPU_SET(sched_getcpu(), &one);
        sched_setaffinity(0, sizeof(one), &one);
        for (int i = 0; i < 4; i++) pthread_create(&thread, 0, i < 3 ? spin : nap, 0);
        pthread_join(thread, 0);
    }
"""


def test_the_time_from_a_wake_up_to_a_cpu_is_runnable(anyone):
    Path("woken.c").write_text(WOKEN_BEHIND_A_SPINNER)
    Program.find("gcc")("-g", "-pthread", "woken.c", "-o", "woken")
    delay = int(anyone(*RECORD, "./woken"))
    runnable = weight(anyone, r"\[runnable\]$") - weight(anyone, r";spin;.*\[runnable\]$")
    assert delay > 5e7 and runnable == pytest.approx(delay, rel=0.1, abs=5e7)
    assert weight(anyone, r"\[off-cpu\]$") - weight(anyone, r";main;") < 150 * 3e6 * 1.2


def test_time_cuts_a_wait(anyone):
    anyone(*RECORD, "sleep", "0.5")
    lines = anyone("script", "-G", "-F", "time,period,event").splitlines()
    end = float(max((line.split() for line in lines if "offcpu" in line), key=lambda words: int(words[1]))[0][:-1])
    assert weight(anyone, "", "--off-cpu", "--time", f"{end - 0.2:.6f},{end - 0.1:.6f}") == pytest.approx(1e8, rel=1e-3)


def test_a_timeline_has_each_wait_over_its_time(anyone):
    anyone(*RECORD, "sleep", "0.2")
    rows = [row for row in map(json.loads, anyone("export", "--format", "jsonl").splitlines())
            if row["event"] == "offcpu-time"]
    events = json.loads(anyone("export", "--format", "trace-event", "-o", "-"))["traceEvents"]
    slices = [event for event in events if event.get("cat") == "offcpu-time"]
    assert [(event["ph"], round(event["ts"] * 1000), round(event["dur"] * 1000)) for event in slices] == [
        ("X", row["time_ns"] - row["period"], row["period"]) for row in rows]
    assert "nanosleep" in max(slices, key=lambda event: event["dur"])["name"]


def test_short_waits_can_share_a_sample(brisk, spin):
    require_kernel_space()
    brisk(*RECORD, "--off-cpu-thresh", 10000, spin, 1, 2, 40)
    assert weight(brisk, ";rest;", "--off-cpu") >= 70e6
    assert brisk("script", "-G", "-F", "event").count("offcpu-time") < 20
    assert "needs --off-cpu" in brisk.fails("record", "--off-cpu-thresh", 5, "true")


def test_a_running_tree_is_taken_in(brisk):
    require_sampling()
    server = subprocess.Popen([compile_program("waits.c", "waits", "-O2"), "server"], stdout=subprocess.PIPE,
                              start_new_session=True)
    try:
        server.stdout.readline()
        assert "--tree takes them in" in brisk.run("record", "-p", server.pid, "true").stderr
        ended = subprocess.Popen(["true"])
        ended.wait()
        result = brisk.run(*RECORD, "--tree", "-p", f"{server.pid},{ended.pid}", "sleep", "0.3")
        assert f"{ended.pid} has ended" in result.stderr
        assert weight(brisk, "compute") > 0 and weight(brisk, r"wait.*\[off-cpu\]$") > 250e6
        assert "compute" in brisk("flame", "--attach", server.pid, "-o", "-", "--", "sleep", "0.3")
        assert "--attach" in brisk.fails("flame", "-p", server.pid, "--", "sleep", "0.1")
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.communicate()


def test_latency_weighs_by_how_few_threads_ran(brisk, toy):  # noqa: F811
    recording = toy.recording(Event("cpu-clock", type=1, sample_type=BASIC, flags=(SAMPLE_ID_ALL, CONTEXT_SWITCH)))
    for time in range(1, 31):
        if time == 11:
            recording.side_band(SWITCH, b"", pid=10, tid=11, time=time * 10**6 - 5 * 10**5)
        for tid in (10,) if time <= 10 else (10, 11):
            recording.sample(0, toy.address("scan" if time <= 10 else "walk", 4), time=time * 10**6, period=10**6,
                             tid=tid)
    recording.write()
    assert rows_of(brisk("report", "--latency", "-s", "sym")) == [
        ["66.67%", "80.00%", "[.]", "walk"], ["33.33%", "20.00%", "[.]", "scan"]]
    assert rows_of(brisk("report", "-s", "parallelism", "--parallelism", 1)) == [["20.00%", "33.33%", "1"]]
    assert re.search(r"scan \([^)]*33\.33%", brisk("flame", "--latency", "-o", "-"))
    toy.recording(Event("cycles", sample_type=BASIC)).write()
    assert "made with --latency" in brisk.fails("report", "--latency")


def test_one_thread_is_all_serial(brisk, spin):
    require_sampling()
    brisk("record", "--latency", spin, 40)
    assert summary(brisk)["serial_share"] == 1 and "100.0% of" in brisk("summary")


def test_openmp_barriers_have_that_name(anyone):
    anyone(*RECORD, compile_program("barriers.c", "barriers", "-O2", "-fopenmp"))
    anyone("reduce")
    assert weight(anyone, r"\[OpenMP barrier\]", "perf.brisk") > 200e6


@pytest.mark.release_only
def test_ranks_split_their_time_as_mpi_wtime_does(ordinary):
    program = compile_program("slow_rank.c", "slow_rank", "-O1", compiler="mpicc")
    printed = Program.find("mpirun")(*local_options(), "-n", 4, ordinary.path, *RECORD, "-q", "-N", "--per-rank",
                                     "--reduce", "-o", "job", program, **ordinary.options)
    measured = {int(rank): float(seconds) for rank, seconds in map(str.split, printed.splitlines())}
    report = json.loads(ordinary("report", "--ranks", "--json", "-i", "job"))
    for part in report["parts"]:
        assert part["nanoseconds"].get("MPI_Allreduce", 0) / 1e9 == pytest.approx(
            measured[part["rank"]], abs=0.1 * max(measured.values()))
    assert len(report["parts"]) == 4 and report["awaited_rank"] == 2 and "solve" in report["verdict"]
    assert "# The others wait for rank 2" in ordinary("report", "--ranks", "-i", "job")


def test_a_user_who_may_not_see_the_kernel_is_not_told_of_its_names(ordinary):
    assert "kernel functions" not in ordinary.run(*RECORD, "true").stderr
