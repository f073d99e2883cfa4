"""The same totals as total_by_symbol.py, through process_batch."""

from brisk_script import Batch

totals: dict[int, int] = {}


def process_batch(batch: Batch) -> None:
    for symbol, period in batch["period"].sum_by(batch["symbol"]).items():
        totals[symbol] = totals.get(symbol, 0) + period


def trace_end() -> None:
    print(*sorted(totals.values(), reverse=True), sep="\n")
