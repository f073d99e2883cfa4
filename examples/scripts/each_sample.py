"""Prints the event, period, time, symbol and thread name of each sample.

    brisk record -e page-faults ls
    brisk script -s examples/scripts/each_sample.py
"""

from typing import Any


def trace_begin() -> None:
    print("in trace_begin")


def process_event(event: dict[str, Any]) -> None:
    sample = event["sample"]
    print(event["ev_name"], sample["period"], sample["time"], event.get("symbol", "Unknown_symbol"), event["comm"])


def trace_end() -> None:
    print("in trace_end")
