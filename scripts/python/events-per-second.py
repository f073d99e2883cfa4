# description: samples and their total period, by event and second
# args: [seconds]
# record: -T

import sys

from brisk_script import Batch

try:
    interval = round(float(sys.argv[1]) * 1e9) if len(sys.argv) > 1 else 1_000_000_000
except (ValueError, OverflowError):
    interval = 0
if interval <= 0:
    sys.exit(f"'{sys.argv[1]}' is not a positive number of seconds")

origin: int | None = None
start = 0
totals: dict[str, list[int]] = {}


def trace_begin() -> None:
    print(f"{'second':>10} {'samples':>10} {'events':>16}  event")


def process_batch(batch: Batch) -> None:
    global origin, start
    if origin is None:
        origin = batch["time"][0]
    for time, event, period in zip(batch["time"], batch["event"], batch["period"]):
        if time - origin >= start + interval:
            print_interval()
            start = (time - origin) // interval * interval
        total = totals.setdefault(batch.events[event], [0, 0])
        total[0] += 1
        total[1] += period


def print_interval() -> None:
    for event, (samples, periods) in sorted(totals.items()):
        print(f"{start / 1e9:10.3f} {samples:10} {periods:16}  {event}")
    totals.clear()


def trace_end() -> None:
    print_interval()
