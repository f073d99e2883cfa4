#!/usr/bin/python3
"""Times brisk beside perf. Each file in suites/ is a suite, with a function run(bench)."""

import argparse
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

from harness import ROOT, Bench


def main() -> int:
    known = sorted(path.stem for path in (ROOT / "bench" / "suites").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each command")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "bench", help="where recordings are kept")
    options = parser.parse_intermixed_args()
    if unknown := set(options.suites) - set(known):
        parser.error(f"no suite is named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    if not shutil.which("perf"):
        parser.error("perf is not on PATH; install linux-perf (Debian) or linux-tools-generic (Ubuntu)")
    if b"brisk" in subprocess.run(["perf", "--version"], capture_output=True).stdout:
        parser.error("the perf on PATH is a link to brisk; put the real one first")

    bench = Bench(options.folder.resolve(), options.runs)
    for name in options.suites or known:
        print(f"== {name}", flush=True)
        importlib.import_module(f"suites.{name}").run(bench)
    print(f"{bench.met} of {bench.met + bench.missed} targets met")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
