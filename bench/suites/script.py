"""Printing samples and drawing a flame graph, without stacks and with frame-pointer stacks."""

from harness import Bench

FLAME = "flame -i {data} -o {scratch}/flame.svg"
HTML = "html -i {data} -o {scratch}/report.html"
REPORT = "report -i {data} --stdio --no-inline"
SAMPLY = "samply import {data} --save-only -o {scratch}/profile.json"


def run(bench: Bench) -> None:
    bench.compare(bench.workload("flat"), "script -i {data}", 20)
    bench.compare(bench.workload("fp"), "script -i {data}", 25)
    bench.compare(bench.workload("fp"), FLAME, 50, "perf script -i {data}")
    bench.compare(bench.workload("fp"), FLAME, 15, SAMPLY)
