"""A recording ten times as large takes about ten times as long, in the same memory."""

from harness import MEMORY_LIMIT_MB, Bench
from suites.script import FLAME


def run(bench: Bench) -> None:
    small, large = bench.workload("fp"), bench.workload("fp-tenfold")
    growth = large.stat().st_size / small.stat().st_size
    for arguments in ("script -i {data}", FLAME):
        before, after = bench.measure_in_turn([(f"brisk {arguments}", small), (f"brisk {arguments}", large)])
        bench.judge(
            after.wall / before.wall <= 1.25 * growth and after.megabytes <= MEMORY_LIMIT_MB,
            f"{arguments.split()[0]}: {growth:.1f}x the bytes take {after.wall / before.wall:.1f}x the time; "
            f"{after.wall:.2f} s, {after.megabytes:.0f} MB",
        )
