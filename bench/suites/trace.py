"""800,000 system calls, paired and printed, and summed."""

from harness import Bench


def run(bench: Bench) -> None:
    data = bench.workload("syscalls")
    bench.compare(data, "trace -i {data} -o /dev/null", 5)
    bench.compare(data, "trace -i {data} -o /dev/null -s", 5)
