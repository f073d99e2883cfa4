"""Exporting a million stacks, against only printing them."""

from harness import Bench


def run(bench: Bench) -> None:
    arguments = "export --format pprof -i {data} -o {scratch}/profile.pb.gz"
    bench.compare(bench.workload("fp"), arguments, 15, "perf script -i {data}")
