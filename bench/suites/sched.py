"""The scheduler reports on over a million generated events; a real recording would need root."""

import subprocess
import sys

from harness import ROOT, Bench

EVENTS = 1_200_000


def run(bench: Bench) -> None:
    data = bench.folder / "sched.data"
    if not data.exists():
        print("      generating sched", flush=True)
        subprocess.run(
            [sys.executable, "-B", "-m", "support.scheduler", data, str(EVENTS)], cwd=ROOT / "tests", check=True
        )
    bench.compare(data, "sched -i {data} timehist", 5)
    bench.compare(data, "sched -i {data} latency", 5)
