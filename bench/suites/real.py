"""Programs that were not written to be profiled: javac, a JVM with its debug data, rustc, and 8,000 processes."""

import shutil

from harness import Bench
from suites.script import FLAME, HTML, REPORT, SAMPLY

SCRIPT = "script -i {data}"


def has(program: str) -> bool:
    if not shutil.which(program):
        print(f"skip  {program} is not on PATH")
    return bool(shutil.which(program))


def run(bench: Bench) -> None:
    if has("javac"):
        javac = bench.workload("javac")
        bench.compare(javac, SCRIPT, 25, f"perf {SCRIPT} --no-inline")
        bench.compare(javac, REPORT, 40, megabytes=192)
        bench.compare(javac, FLAME, 6, SAMPLY)
        bench.compare(javac, HTML, 3, SAMPLY, 192)
        bench.compare(bench.workload("jvm"), FLAME, 0.3, SAMPLY, 192)
    if has("rustc"):
        bench.compare(bench.workload("rustc"), REPORT, 15)
        bench.compare(bench.workload("rustc"), FLAME, 3, SAMPLY)
    bench.compare(bench.workload("processes"), SCRIPT, 10, f"perf {SCRIPT} --no-inline")
    bench.compare(bench.workload("processes"), REPORT, 10)
