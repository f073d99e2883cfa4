"""Large nodes: the recorder under the load of 128 busy CPUs, and what 256 CPUs' events cost the program."""

import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import ROOT, Bench

SAMPLES_PER_SECOND = 128 * 4000
MOST_BUSY = 0.5
MOST_DISTORTION = 1.5


class Replay(NamedTuple):
    """Nanoseconds for each sample."""

    wall: float
    all_threads: float
    first_thread: float


def replay_once(bench: Bench, threads: int, stacks: str) -> Replay:
    with tempfile.TemporaryDirectory() as scratch, \
            subprocess.Popen([bench.folder / "job", "60"], stdout=subprocess.DEVNULL) as job:
        output = Path(scratch) / "perf.data"
        try:
            printed = bench.check(f"{ROOT}/build/unwind-load {job.pid} {output} {threads} {stacks}")
        finally:
            job.kill()
        folded = [line.rsplit(b" ", 1) for line in bench.check("brisk fold -i {data}", output).splitlines()]
    whole = sum(int(weight) for stack, weight in folded if re.match(rb"job;_*clone", stack))
    if stacks != "fp" and whole < 0.99 * sum(int(weight) for _, weight in folded):
        raise ChildProcessError("the replayed stacks were not unwound to their start")
    return Replay(*map(float, printed.split()[1:]))


def replay(bench: Bench, threads: int, stacks: str) -> Replay:
    runs: list[Sequence[float]] = [replay_once(bench, threads, stacks) for _ in range(bench.runs)]
    return Replay(*(statistics.median(run[part] for run in runs) for part in range(len(Replay._fields))))


def cpus_for(nanoseconds: float) -> float:
    return nanoseconds * SAMPLES_PER_SECOND / 1e9


def check_load(bench: Bench) -> None:
    subprocess.run(["ninja", "--quiet", "-C", ROOT / "build", "unwind-load"], check=True, stdout=subprocess.DEVNULL)
    alone, shared = replay(bench, 1, "unwind,16384"), replay(bench, 0, "unwind,16384")
    bench.judge(cpus_for(shared.first_thread) <= MOST_BUSY,
                f"unwinding 128 CPUs at 4 kHz: {shared.first_thread:.0f} ns a sample stay on the first thread, which "
                f"is {cpus_for(shared.first_thread):.0%} of a CPU (target {MOST_BUSY:.0%}); all threads take "
                f"{shared.all_threads:.0f} ns, or {cpus_for(shared.all_threads):.1f} CPUs; wall time "
                f"{shared.wall:.0f} ns against {alone.wall:.0f} ns on one thread")
    copied = replay(bench, 1, "fp")
    bench.judge(cpus_for(copied.all_threads) <= MOST_BUSY,
                f"frame pointers on 128 CPUs at 4 kHz: {copied.all_threads:.0f} ns a sample on one thread, which is "
                f"{cpus_for(copied.all_threads):.0%} of a CPU (target {MOST_BUSY:.0%})")


def thread_costs(bench: Bench, cpus: int, options: str) -> list[float]:
    online = bench.folder / "pretended/sys/devices/system/cpu/online"
    online.parent.mkdir(parents=True, exist_ok=True)
    online.write_text(f"0-{cpus - 1}\n")
    machine = f"env LD_PRELOAD=./pretend.so PRETEND_CPUS={cpus} PRETEND_ROOT=pretended"
    command = f"{machine} {bench.brisk} record -q -e cpu-clock -o costs.out {options} taskset -c 0 ./thread_costs"
    return list(map(min, zip(*(map(float, bench.check(command).split()) for _ in range(bench.runs)))))


def check_distortion(bench: Bench, cpus: int) -> None:
    ours, bare = thread_costs(bench, cpus, ""), thread_costs(bench, cpus, "--no-totals -B")
    for name, cost, least in zip(("switch", "start"), ours, bare):
        bench.judge(cost <= MOST_DISTORTION * least,
                    f"a thread {name} on {cpus} CPUs: {cost:.1f} us against {least:.1f} us with only perf's events, "
                    f"{cost / least:.2f}x (target {MOST_DISTORTION}x)")


def run(bench: Bench) -> None:
    check_load(bench)
    bench.check(f"gcc -O2 -pthread {ROOT}/bench/thread_costs.c -o thread_costs")
    bench.check(f"gcc -O1 -shared -fPIC {ROOT}/tests/rig/pretend.c -o pretend.so")
    for cpus in (2, 4, 64, 256):
        check_distortion(bench, cpus)
