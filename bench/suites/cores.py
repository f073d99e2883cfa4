"""What a second thread gains, and the share of each job that no number of threads can shorten."""

import collections
import re
import tempfile
from pathlib import Path

from harness import Bench
from suites.real import SCRIPT, has
from suites.script import FLAME, HTML, REPORT

# What threads run side by side. Within that they take turns at each of three stages, which overlap one another.
PARALLEL = re.compile(r";(parallel_run|parallel_for|run_thread|run_loop|pieces_write)\b")
STAGE = re.compile(r".*;(scan_block|sequencer_fill|batch_commit)\b")


def serial_share(bench: Bench, data: Path, arguments: str) -> float:
    """From a profile of brisk: what one thread does alone, and the longest of the stages."""
    with tempfile.TemporaryDirectory() as scratch:
        job = f"{bench.brisk} {arguments.replace('{scratch}', scratch)} --jobs 2"
        bench.measure(f"brisk record -q -e cpu-clock -F 10000 --call-graph unwind -N -o {scratch}/own.data {job}", data)
        folded = bench.check(f"brisk fold -i {scratch}/own.data").decode()
    stacks = [(stack, int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in folded.splitlines())]
    stages: collections.Counter[str] = collections.Counter()
    for stack, weight in stacks:
        if stage := STAGE.match(stack):
            stages[stage[1]] += weight
    alone = sum(weight for stack, weight in stacks if not PARALLEL.search(stack) and ";start_thread" not in stack)
    return (alone + max(stages.values())) / sum(weight for _, weight in stacks)


def run(bench: Bench) -> None:
    jobs = [("fp", SCRIPT), ("fp", REPORT)]
    if has("javac"):
        jobs += [("javac", REPORT), ("javac", FLAME), ("javac", HTML)]
    if has("rustc"):
        jobs += [("rustc", FLAME)]
    for name, arguments in jobs:
        data = bench.workload(name)
        bench.compare(data, f"{arguments} --jobs 2", 1.7, f"brisk {arguments} --jobs 1", 192)
        share = serial_share(bench, data, arguments)
        bounds = ", ".join(f"{1 / (share + (1 - share) / cores):.1f}x on {cores}" for cores in (16, 64))
        text = f"{name}: {arguments.split()[0]} is {share:.1%} serial, so at most {bounds} cores"
        if name == "javac" and arguments != HTML:
            bench.judge(share <= 0.05, f"{text} (target 5%)")
        else:
            print(f"      {text}")
