"""The HTML report of a million stacks: its size, and how soon Chromium has drawn it."""

import importlib
import importlib.util
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Bench

MOST_MB = 5
MOST_SECONDS = 2

# Milliseconds from the start of loading to the first frame of the whole report, and from a key that selects a
# tenth of the time to the frame that shows the result.
TIMES = """
const done = arguments[0], frame = () => new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)));
(async () => {
    while (!performance.getEntriesByName("ready").length) {
        await frame();
    }
    await frame();
    const ready = performance.now();
    document.getElementById("plots").dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
    await frame();
    done([ready, performance.now() - ready]);
})();
"""


def seconds_in_browser(page: Path) -> tuple[float, float]:
    """Each run has a new browser, so that nothing is cached or compiled yet."""
    with tempfile.TemporaryDirectory(dir=page.parent) as profile:
        browser = importlib.import_module("support.browser").Browser("chromium", Path(profile))
        try:
            browser.open(page)
            ready, selection = browser.driver.execute_async_script(TIMES)
        finally:
            browser.driver.quit()
    return ready / 1000, selection / 1000


def run(bench: Bench) -> None:
    data = bench.workload("fp")
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        page = Path(scratch) / "report.html"
        (cost,) = bench.measure_in_turn([(f"brisk html -i {{data}} -o {page}", data)])
        megabytes = page.stat().st_size / 1e6
        bench.judge(megabytes < MOST_MB, f"fp: html: {megabytes:.2f} MB (target {MOST_MB} MB); written in "
                    f"{cost.wall:.3f} s, {cost.megabytes:.0f} MB")
        if not all([*map(shutil.which, ["chromium", "chromedriver"]),
                    *map(importlib.util.find_spec, ["selenium", "pytest"])]):
            print("skip  fp: html in a browser: install chromium, chromium-driver, python3-selenium and python3-pytest")
            return
        sys.path.append(str(ROOT / "tests"))
        runs = [seconds_in_browser(page) for _ in range(bench.runs)]
        ready, selection = (statistics.median(times[part] for times in runs) for part in range(2))
        bench.judge(ready <= MOST_SECONDS, f"fp: html in Chromium: interactive after {ready:.2f} s "
                    f"(target {MOST_SECONDS} s); a new selection takes {selection:.2f} s")
