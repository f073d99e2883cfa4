"""Tables, flat and with call graphs."""

from harness import Bench


def run(bench: Bench) -> None:
    bench.compare(bench.workload("flat"), "report -i {data} --stdio", 15)
    bench.compare(bench.workload("fp"), "report -i {data} --stdio", 50)
    bench.compare(bench.workload("dwarf"), "report -i {data} --stdio --no-inline", 15)
