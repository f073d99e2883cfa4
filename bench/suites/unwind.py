"""DWARF stacks, with and without inlined functions."""

from harness import Bench
from suites.script import FLAME, SAMPLY

PLAIN = "script -i {data} --no-inline"


def run(bench: Bench) -> None:
    job, build = bench.workload("dwarf"), bench.workload("build")
    bench.compare(job, PLAIN, 8)
    bench.compare(build, PLAIN, 5)
    bench.compare(job, "script -i {data}", 15)
    # With inlines perf needs minutes here, so the peer leaves them out.
    bench.compare(build, "script -i {data}", 3, f"perf {PLAIN}")
    bench.compare(job, FLAME, 1.5, SAMPLY)
