"""A question about one run that gives the places of some events, their total, and a named program's time on the CPU."""

import shutil

import pytest

from support.drop_in import link_as_perf, shell
from support.recorder import event_named, summary, symbols

pytestmark = pytest.mark.usefixtures("warm_cache")

PAGES, PERIOD, SPIN_MILLISECONDS = 5000, 50, 200


def test_time_while_sampling(monkeypatch, programs):
    """Page faults stand in for accesses to memory."""
    perf = link_as_perf(monkeypatch)
    shutil.copy(programs("touch_pages.c"), "toucher")
    shutil.copy(programs("named_spin.c"), "viewer")
    shell(f"perf record -e page-faults -c {PERIOD} -d sh -c './toucher {PAGES}; ./viewer {SPIN_MILLISECONDS} 300' >log")

    in_main = symbols(perf, "--comms", "toucher")["main"]
    assert in_main * PERIOD == pytest.approx(PAGES, abs=3 * PERIOD)
    assert len(set(perf("script", "--comms", "toucher", "-F", "addr").split())) >= in_main
    assert PAGES <= event_named(summary(perf), "page-faults")["counted_total"] < PAGES + 1000

    viewer = summary(perf, "-p", "viewer")
    assert viewer["cpu_ns"] / 1e6 == pytest.approx(SPIN_MILLISECONDS, rel=0.3)
    assert viewer["wall_ns"] - viewer["cpu_ns"] > 250e6
