"""Totals by symbol from a Python script: unchanged, and through process_batch."""

import shlex

from harness import ROOT, Bench


def arguments(script: str) -> str:
    return f"script -i {{data}} -s {shlex.quote(str(ROOT / 'bench' / 'scripts' / script))}"


def run(bench: Bench) -> None:
    each, batch = arguments("total_by_symbol.py"), arguments("batch_total_by_symbol.py")
    for name, target in (("flat", 5), ("fp", 4)):
        data = bench.workload(name)
        totals = [bench.check(command, data).split() for command in (f"brisk {each}", f"brisk {batch}", f"perf {each}")]
        # perf lumps some PLT entries together, so of its totals only the sum and the largest must agree.
        sums = {(sum(map(int, lines)), *lines[:3]) for lines in totals}
        bench.judge(totals[0] == totals[1] and len(sums) == 1, f"{name}: the three scripts give the same totals")
        bench.compare(data, each, target)
        bench.compare(data, batch, 40, f"perf {each}")
