"""What recording costs: starting up, the recorder's CPU time, the workload's slowdown, and unwinding at once."""

import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness import ROOT, Bench

# Two runs of the fixed work differ by about this much without any recorder.
NOISE = 0.02
COMPLETE_STACK = re.compile(rb"job;(_start|_*clone)")


class Overhead(NamedTuple):
    recorder_cpu: float
    workload_wall: float


def overhead_of(bench: Bench, recorder: str) -> Overhead:
    """The workload reports its own times. The rest of the CPU time is the recorder's."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "times"
        cost = bench.measure(f"{recorder} ./fixed_work {report}")
        wall, cpu = map(float, report.read_text().split())
    return Overhead(cost.cpu - cpu, wall)


def least_of(runs: Sequence[Overhead]) -> Overhead:
    """Whatever else runs on the machine only ever adds time."""
    return Overhead(min(run.recorder_cpu for run in runs), min(run.workload_wall for run in runs))


def compare_overhead(bench: Bench, frequency: int) -> None:
    arguments = f"record -q -e cpu-clock -F {frequency} -g -o {{scratch}}/perf.data"
    recorders = ["", f"brisk {arguments}", f"perf {arguments}"]
    for recorder in recorders[1:]:
        overhead_of(bench, recorder)
    rounds = [[overhead_of(bench, recorder) for recorder in recorders] for _ in range(bench.runs)]
    alone, ours, theirs = (least_of(runs) for runs in zip(*rounds))
    bench.judge(ours.recorder_cpu <= theirs.recorder_cpu,
                f"record at {frequency} Hz, the recorder's CPU time: {ours.recorder_cpu:.3f} s against perf's "
                f"{theirs.recorder_cpu:.3f} s")
    slowdown, perf_slowdown = (run.workload_wall / alone.workload_wall - 1 for run in (ours, theirs))
    bench.judge(slowdown <= perf_slowdown + NOISE,
                f"record at {frequency} Hz, the workload's slowdown: {slowdown:.1%} against perf's "
                f"{perf_slowdown:.1%} (noise {NOISE:.0%})")


def check_unwinding(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        unwound, copied = Path(scratch) / "unwind", Path(scratch) / "dwarf"
        for path in (unwound, copied):
            bench.check(f"brisk record -q -e cpu-clock -F 4000 --call-graph {path.name} -o {{data}} ./job 3", path)
        lost = json.loads(bench.check("brisk summary --json -i {data}", unwound))["lost"]
        stacks = [line.rsplit(b" ", 1) for line in bench.check("brisk fold -i {data}", unwound).splitlines()]
        ratio = copied.stat().st_size / unwound.stat().st_size
    complete = sum(int(weight) for stack, weight in stacks if COMPLETE_STACK.match(stack))
    share = complete / sum(int(weight) for _, weight in stacks)
    bench.judge(lost == 0 and share >= 0.99 and ratio >= 25,
                f"record --call-graph unwind: {lost} lost, {share:.2%} of stacks complete (target 99%), "
                f"a file {ratio:.0f}x smaller than dwarf (target 25x)")


def run(bench: Bench) -> None:
    source = ROOT / "bench" / "fixed_work.c"
    subprocess.run(["gcc", "-O1", "-fno-omit-frame-pointer", source, "-o", bench.folder / "fixed_work"], check=True)
    bench.compare(None, "record -q -o {scratch}/true.data true", 20)
    for frequency in (4000, 40000):
        compare_overhead(bench, frequency)
    check_unwinding(bench)
