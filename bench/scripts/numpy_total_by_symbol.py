"""The same totals as total_by_symbol.py, through process_batch and numpy."""

import numpy
from brisk_script import Batch

totals = numpy.zeros(0, numpy.int64)


def process_batch(batch: Batch) -> None:
    global totals
    sums = numpy.bincount(batch["symbol"], batch["period"], len(batch.symbols)).astype(numpy.int64)
    sums[: len(totals)] += totals
    totals = sums


def trace_end() -> None:
    print(*sorted(totals[totals > 0].tolist(), reverse=True), sep="\n")
