"""Totals by symbol from a Python script: unchanged, and through process_batch."""

import shlex

from harness import ROOT, Bench


def arguments(script: str) -> str:
    return f"script -i {{data}} -s {shlex.quote(str(ROOT / 'bench' / 'scripts' / script))}"


def run(bench: Bench) -> None:
    each, batch, with_numpy = (arguments(f"{form}total_by_symbol.py") for form in ("", "batch_", "numpy_"))
    for name, target in (("flat", 5), ("fp", 4)):
        data = bench.workload(name)
        ours = [bench.check(f"brisk {script}", data).split() for script in (each, batch, with_numpy)]
        # perf lumps some PLT entries together, so of its totals only the sum and the largest must agree.
        sums = {(sum(map(int, lines)), *lines[:3]) for lines in (*ours, bench.check(f"perf {each}", data).split())}
        bench.judge(ours[0] == ours[1] == ours[2] and len(sums) == 1, f"{name}: the scripts give the same totals")
        bench.compare(data, each, target)
        bench.compare(data, batch, 40, f"perf {each}")
        (cost,) = bench.measure_in_turn([(f"brisk {with_numpy}", data)])
        print(f"      {name}: the same with numpy, and the time to import it: {cost.wall:.3f} s", flush=True)
