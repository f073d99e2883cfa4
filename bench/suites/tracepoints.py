"""The text of 1.6 million system call events."""

from harness import Bench


def run(bench: Bench) -> None:
    bench.compare(bench.workload("syscalls"), "script -i {data}", 20)
