"""Printing samples and drawing a flame graph, without stacks and with frame-pointer stacks."""

from harness import Bench

FLAME = "flame -i {data} -o {scratch}/flame.svg"
SAMPLY = "samply import {data} --save-only -o {scratch}/profile.json"


def run(bench: Bench) -> None:
    bench.compare(bench.workload("flat"), "script -i {data}", 10)
    bench.compare(bench.workload("fp"), "script -i {data}", 15)
    bench.compare(bench.workload("fp"), FLAME, 25, "perf script -i {data}")
    bench.compare(bench.workload("fp"), FLAME, 5, SAMPLY)
