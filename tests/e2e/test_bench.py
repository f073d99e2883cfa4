"""The benchmarks' text and work. No test depends on how fast they are."""

import os
import platform
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.tools import Program

LINES = [
    "sched messaging -g 1 -l 2", "sched messaging -t -p -g 2 -l 1", "sched pipe -l 10", "sched pipe -T -l 10",
    "syscall basic -l 1000", "mem memcpy -s 8MB -f default -l 2", "mem memset -s 8mb -f default",
    "futex wake -t 3 -w 2", "futex wake-parallel -t 4 -w 2", "futex requeue -t 3 -S", "futex requeue -t 4 -B -s",
    "futex requeue -t 4 -q 2 -p",
]


def shape(text):
    """Without what is measured, and the line that perf 6.1 is too old for."""
    text = re.sub(r"PID \d+|0x\w+|\d+(?= ops/sec \]| operations/sec)|(?<=secs = )\d+|[KMG]B/sec", "", text)
    text = re.sub(r"Futex hashing.*\n", "", text)
    return re.sub(r" *\d+\.(\d+)| +\d+(?= ops/sec)", lambda number: "N." + "n" * len(number[1] or ""), text)


@pytest.mark.parametrize("line", LINES)
def test_the_text_is_perfs(as_perf, line):
    for style in ("default", "simple"):
        as_perf.answers(lambda program: shape(program("bench", "-f", style, "-r", 2, *line.split())))


@pytest.mark.release_only
@pytest.mark.parametrize("line", ["futex hash -t 2 -f 4 -r 1", "futex lock-pi -t 2 -r 1"])
def test_the_text_of_timed_runs_is_perfs(as_perf, line):
    as_perf.answers(lambda program: shape(program("bench", *line.split())))


def test_the_figures_agree(brisk):
    start = time.monotonic()
    text = brisk("bench", "sched", "pipe", "-l", 500)
    total, each, rate = (float(re.search(pattern, text)[1]) for pattern in (
        r"time: (\S+)", r"(\S+) usecs/op", r"(\d+) ops/sec"))
    assert total <= each * 500 / 1e6 + 1e-9 <= min(total + 0.001, time.monotonic() - start)
    assert abs(rate - 1e6 / each) <= 1.1


@pytest.mark.release_only
@pytest.mark.parametrize("line, call, count", [
    ("sched messaging -g 2 -l 1", r"write\(.*, 100\b", 2 * 20 * 20),
    ("-r 3 sched pipe -l 7 -s 33", r"write\(.*, 33\b", 3 * 7 * 2),
    ("syscall basic -l 50", r"getppid\(", 50),
    ("syscall getpgid -l 50", r"getpgid\(", 50),
    ("syscall fork -l 4", r"exit_group\(", 4 + 1),
    ("syscall execve -l 4", r'execve\("/bin/true"', 4),
    ("-r 2 futex wake -t 6 -w 3 -S", r"FUTEX_WAKE, 3\b", 2 * 2),
])
def test_the_work_is_what_was_asked_for(brisk, line, call, count):
    strace = Program.find("strace")
    if strace.run("true", status=None).returncode:
        pytest.skip("ptrace is not allowed here")
    strace("-fo", "calls", brisk.path, "bench", *line.split())
    assert len(re.findall(call, Path("calls").read_text())) == count


@pytest.mark.threads
def test_messages_larger_than_a_pipe(brisk):
    for options in ("-n", "-T", "-nT"):
        assert "Executed 3 pipe operations" in brisk("bench", "sched", "pipe", options, "-s", 200_000, "-l", 3)


@pytest.mark.threads
def test_every_way_to_reach_sleepers(brisk):
    for line in ("wake", "wake-parallel", "requeue", "requeue -p"):
        assert "[Run 2]" in brisk("bench", "-r", 2, "futex", *line.split(), "-t", 3)


@pytest.mark.parametrize("suite", ["memcpy", "memset"])
def test_every_function_handles_odd_sizes(brisk, suite):
    """The benchmark checks the bytes itself."""
    names = re.findall(r"\t(\S+) \.\.\. ", brisk("bench", "mem", suite, "-f", "help"))
    assert len(names) == (4 if platform.machine() == "x86_64" else 1)
    for name in names:
        text = brisk("bench", "-f", "simple", "mem", suite, "-f", name, "-s", 1003, "-k", 203)
        assert text.startswith(f"# function '{name}'") and 0 < float(text.split()[-1]) < float("inf")


def test_lists_and_all(brisk):
    assert re.findall(r"(\w+): ", brisk("bench")) == ["sched", "syscall", "mem", "futex", "all"]
    assert re.findall(r"(\w+): ", brisk("bench", "mem")) == ["memcpy", "memset", "all"]
    assert re.findall(r"# Running (\S+) ", brisk("bench", "mem", "all")) == ["mem/memcpy", "mem/memset"]


@pytest.mark.parametrize("line, message", [
    ("numa mem", "'numa' is a benchmark of perf that brisk does not have"),
    ("mem mmap", "'mem mmap' is a benchmark of perf that brisk does not have"),
    ("sched pip", "did you mean"),
    ("-f json sched pipe", "neither default nor simple"),
    ("-r 0 sched pipe", "not a number from 1"),
    ("sched pipe -G one", "two cgroups"),
    ("sched messaging -g 99999999", "more than"),
    ("mem memcpy -s 1M", "not a size"),
    ("mem memcpy -s 0", "above 0"),
    ("mem memcpy -p 8KB", "none of 4KB"),
    ("mem memset -f x", "-f help"),
    ("futex wake-parallel -t 5 -w 2", "cannot divide"),
    ("futex hash -b 3", "power of two"),
])
def test_bad_command_lines(brisk, line, message):
    assert message in brisk.fails("bench", *line.split())


@pytest.mark.parametrize("kind", ["-p", "-t"])
def test_running_out_of_descriptors_ends_all_tasks(brisk, kind):
    said = brisk.fails("bench", "sched", "messaging", kind,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30)))
    assert "ulimit -n" in said


def test_one_process_killed_ends_the_others(brisk):
    with subprocess.Popen([brisk.path, "bench", "sched", "pipe", "-l", str(10**12)], stderr=subprocess.PIPE) as run:
        try:
            children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
            if not children.exists():
                pytest.skip("this kernel does not list children")
            while len(children.read_text().split()) < 2 and run.poll() is None:
                time.sleep(0.05)
            os.kill(int(children.read_text().split()[0]), signal.SIGKILL)
            assert b"a process of the benchmark" in run.communicate(timeout=60)[1] and run.returncode == 1
        finally:
            run.kill()
