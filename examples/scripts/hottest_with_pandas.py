"""Prints the ten functions with the largest total period, for each event and thread name.

    brisk script -s examples/scripts/hottest_with_pandas.py
"""

from typing import Any

import pandas

KEYS = ["event", "comm", "symbol"]
partial_sums = []


def process_batch(batch: Any) -> None:
    partial_sums.append(batch.to_pandas().groupby(KEYS, observed=True)["period"].sum())


def trace_end() -> None:
    if partial_sums:
        totals = pandas.concat(partial_sums).groupby(KEYS, observed=True).sum().sort_values(ascending=False)
        print(totals.groupby(KEYS[:2], observed=True).head(10).reset_index().to_string(index=False))
