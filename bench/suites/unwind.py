"""DWARF stacks, with and without inlined functions."""

from harness import Bench
from suites.script import FLAME, SAMPLY

PLAIN = "script -i {data} --no-inline"


def run(bench: Bench) -> None:
    job, build = bench.workload("dwarf"), bench.workload("build")
    bench.compare(job, PLAIN, 15)
    bench.compare(build, PLAIN, 15)
    bench.compare(job, "script -i {data}", 20)
    # With inlines perf needs minutes here, so the peer leaves them out.
    bench.compare(build, "script -i {data}", 10, f"perf {PLAIN}")
    bench.compare(job, FLAME, 3, SAMPLY)
