"""The cheapest useful handler, so that a timing shows the cost of the script API itself."""

from typing import Any

totals: dict[str | None, int] = {}


def process_event(event: dict[str, Any]) -> None:
    symbol = event.get("symbol")
    totals[symbol] = totals.get(symbol, 0) + event["sample"]["period"]


def trace_end() -> None:
    print(*sorted(totals.values(), reverse=True), sep="\n")
