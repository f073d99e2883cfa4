# description: draw a flame graph; the arguments go to `brisk flame`
# args: [-o FILE]
# record: -g

import os
import subprocess
import sys
from collections import Counter

from brisk_script import Batch

periods: Counter[tuple[int, int, int]] = Counter()
batches: list[Batch] = []  # the last, for its names


def process_batch(batch: Batch) -> None:
    batches[:] = [batch]
    for key, period in zip(zip(batch["event"], batch["comm"], batch["stack"]), batch["period"]):
        periods[key] += period


def folded(names: Batch) -> bytes:
    """Periods of different events cannot be added, so only the first that has samples is drawn."""
    drawn = min(event for event, _, _ in periods)
    lines = []
    for (event, comm, stack), period in periods.items():
        frames = [names.comms[comm], *(names.symbols[symbol] for symbol in reversed(names.stacks[stack]))]
        if event == drawn:
            lines.append(";".join(frame.replace(";", ":").replace("\n", " ") for frame in frames) + f" {period}\n")
    return "".join(lines).encode(errors="surrogateescape")


def trace_end() -> None:
    if not batches:
        sys.exit("the recording has no samples")
    command = [os.readlink("/proc/self/exe"), "flame", "-i", "-", *sys.argv[1:]]
    sys.exit(subprocess.run(command, input=folded(batches[0])).returncode)
