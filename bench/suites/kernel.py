"""lock, kmem and kwork on two million generated events each; real recordings would need root."""

import subprocess
import sys

from harness import ROOT, Bench

EVENTS = 2_000_000
COMMANDS = {
    "contention": ["lock contention -i {data}", "lock report -i {data}"],
    "slab": ["kmem -i {data} --caller stat"],
    "pages": ["kmem -i {data} --page --caller stat"],
    "work": ["kwork report -i {data}", "kwork latency -i {data}", "kwork timehist -i {data}"],
}


def run(bench: Bench) -> None:
    for kind, commands in COMMANDS.items():
        data = bench.folder / f"{kind}.data"
        if not data.exists():
            print(f"      generating {kind}", flush=True)
            subprocess.run(
                [sys.executable, "-B", "-m", "support.kernel_events", kind, data, str(EVENTS)],
                cwd=ROOT / "tests", check=True,
            )
        for command in commands:
            # The made-up kernel's symbols are in that cache.
            bench.compare(data, f"--buildid-dir {bench.folder / 'cache'} {command}", 10)
