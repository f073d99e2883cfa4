"""A million samples into a pandas table, against a handler in perf that only adds them up."""

from harness import ROOT, Bench

TIMED = """
import sys, time, warnings, pandas
sys.path.insert(0, sys.argv[1])
warnings.simplefilter("ignore")
import brisk
began = time.perf_counter()
brisk.open(sys.argv[2]).samples().to_pandas()
print(time.perf_counter() - began)
"""


def run(bench: Bench) -> None:
    data = bench.workload("flat")
    (bench.folder / "timed.py").write_text(TIMED)
    ours = min(float(bench.check(f"/usr/bin/python3 timed.py {ROOT}/build/python {{data}}", data))
               for _ in range(bench.runs))
    theirs = bench.measure(f"perf script -i {{data}} -s {ROOT}/bench/scripts/total_by_symbol.py", data).wall
    bench.judge(theirs / ours >= 60, f"flat: samples().to_pandas(), after the imports, vs perf's handler: "
                f"{theirs / ours:.0f}x (target 60x); {ours:.3f} s against {theirs:.2f} s")
