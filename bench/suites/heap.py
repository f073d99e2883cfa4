"""`record --heap` beside heaptrack: what it costs, and whether the two agree."""

import collections
import math
import re
import shutil
import tempfile
from pathlib import Path

from harness import ROOT, Bench

INTERVAL = 256 * 1024
# Three standard errors, so that twenty-two figures together fall outside in at most one run of seventeen.
ERRORS = 3


def slowdowns(bench: Bench, name: str, command: str, target: float) -> None:
    record = "brisk record -q --no-buildid-cache -o {scratch}/data"
    alone, plain, ours, theirs = bench.measure_in_turn([
        (f"{recorder} {command}", None) for recorder in ("", record, f"{record} --heap", "heaptrack -o {scratch}/data")
    ])
    added, peers = (ours.wall - plain.wall) / alone.wall, theirs.wall / alone.wall - 1
    bench.judge(added <= target and added <= peers / 10,
                f"{name}: --heap adds {added:.1%} to record's {plain.wall / alone.wall - 1:.1%} "
                f"(target {target:.0%}, and a tenth of heaptrack's {peers:.0%}); alone it takes {alone.wall:.2f} s")


def sum_by_site(folded: str) -> collections.Counter[str]:
    """A site is the innermost frame with a plain name. The two tools write templates and stripped code differently."""
    sites: collections.Counter[str] = collections.Counter()
    for stack, weight in (line.rsplit(" ", 1) for line in folded.splitlines()):
        names = (re.fullmatch(r"(?!operator|0x)([\w:]+)(\(.*| \(.*)?", frame) for frame in reversed(stack.split(";")))
        sites[next((name[1] for name in names if name), "")] += int(weight)
    return sites


def agreement(bench: Bench, name: str, command: str, folder: Path) -> None:
    bench.check(f"heaptrack -o {folder}/{name} {command}")
    [trace] = folder.glob(f"{name}.*")
    bench.check(f"heaptrack_print -f {trace} --flamegraph-cost-type peak -F {folder}/stacks")
    theirs = sum_by_site((folder / "stacks").read_text())
    bench.check(f"brisk record -q --heap -o {folder}/data {command}")
    folded = bench.check(f"brisk fold -i {folder}/data --event-filter heap-peak").decode()
    ours = sum_by_site(folded)
    # heaptrack does not see mmap, so what only brisk names, in whole pages, is set aside.
    mapped = sum(size for site, size in ours.items() if site not in theirs and size % 4096 == 0)
    pairs = [(sum(ours.values()) - mapped, sum(theirs.values()))]
    pairs += [(ours[site], size) for site, size in theirs.most_common(10)]
    worst = max(abs(estimate - size) / math.sqrt(INTERVAL * max(size, INTERVAL)) for estimate, size in pairs)
    bench.judge(worst <= ERRORS,
                f"{name}: the peak is {pairs[0][0] / 1e6:.1f} MB (and {mapped / 1e6:.1f} MB mapped) against "
                f"heaptrack's {pairs[0][1] / 1e6:.1f} MB; it and the ten largest sites are within {worst:.1f} "
                f"standard errors (target {ERRORS})")


def run(bench: Bench) -> None:
    if not shutil.which("heaptrack") or not shutil.which("clang++"):
        print("skip  the heap: it needs heaptrack and clang++ on PATH")
        return
    with tempfile.TemporaryDirectory() as scratch:
        bench.check(f"gcc -O2 -g {ROOT}/bench/allocate.c -o {scratch}/allocate")
        for name, command, target in (
            ("allocator", f"{scratch}/allocate", 0.15),
            # heaptrack follows no child, and clang compiles in the process that is started.
            ("compiler", "clang++ -std=c++17 -O2 -c job.cpp -o /dev/null", 0.03),
        ):
            slowdowns(bench, name, command, target)
            agreement(bench, name, command, Path(scratch))
