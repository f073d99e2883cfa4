"""Gives damaged recordings to the real program, under caps on memory and time. `./dev corrupt` calls this."""

import argparse
import collections
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from damage import damaged, parts_of
from readers import MAIN_READERS
from recordings import RECORDINGS
from world import make_world, put

MOST_BYTES, MOST_SECONDS = 2 * 10**9, 5
CAPS = ["prlimit", f"--as={MOST_BYTES}", f"--cpu={MOST_SECONDS}", "--core=0"]
PATIENCE = 60  # seconds after which a command that uses no CPU time has hung
WORKLOAD = Path(__file__).resolve().parents[1] / "tests" / "workloads" / "two_callers.c"
RECORDER_OPTIONS = {
    "fp": "-e cpu-clock -g",
    "dwarf": "-e cpu-clock --call-graph dwarf,1024",
    "zstd": "-e cpu-clock -g -z",
    "pipe": "-e cpu-clock -g -o -",
    "group": "-e {cpu-clock,page-faults}:S -d",
    "tracepoint": "-e cpu-clock -e sched:sched_switch -e sched:sched_process_exit -e kmem:rss_stat/period=20/ -g",
}


class Case(NamedTuple):
    name: str
    file: bytes
    lines: list[str]


class Outcome(NamedTuple):
    fault: str
    status: int
    seconds: float


def run_capped(brisk: Path, words: list[str]) -> Outcome:
    environment = {"PATH": os.environ["PATH"], "HOME": os.path.abspath("home"), "TMPDIR": os.path.abspath("tmp")}
    start = time.monotonic()
    try:
        result = subprocess.run([*CAPS, brisk, *words], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                stderr=subprocess.PIPE, env=environment, timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        return Outcome("hung", 0, PATIENCE)
    status, fault = result.returncode, ""
    if status not in (0, 1, 129):
        fault = f"crashed or ran out of CPU time (status {status})"
    elif b"out of memory" in result.stderr:
        fault = "ran out of memory"
    elif status and not result.stderr.startswith(b"brisk: "):
        fault = "failed without a message"
    return Outcome(fault, status, time.monotonic() - start)


def record_here(brisk: Path) -> dict[str, bytes]:
    """Of a process of our own. A kind that this machine does not allow is named and left out."""
    subprocess.run(["gcc", "-O1", "-g", "-fno-omit-frame-pointer", WORKLOAD, "-o", "workload"], check=True)
    files = {}
    for name, options in RECORDER_OPTIONS.items():
        result = subprocess.run([brisk, "record", "-F", "500", "-o", "recorded", *options.split(), "./workload"],
                                capture_output=True, env={"HOME": os.path.abspath("home")})
        if result.returncode:
            print(f"cannot record '{options}' here: {result.stderr.decode().strip()}")
        else:
            files[f"recorded-{name}"] = result.stdout if name == "pipe" else Path("recorded").read_bytes()
    return files


def synthetic() -> dict[str, bytes]:
    return {name: make() for name, make in RECORDINGS.items()}


def corruptions(files: dict[str, bytes], seeds: range) -> Iterator[Case]:
    parts = {name: parts_of(file) for name, file in files.items()}
    for seed in seeds:
        name = list(files)[seed % len(files)]
        chance = random.Random(seed)
        file = damaged(files[name], chance, parts[name])
        lines = [line.replace("--jobs 1", f"--jobs {chance.choice([1, 2])}") for line in MAIN_READERS]
        if name.startswith("recorded"):
            lines = [line.replace(" --symfs root --kallsyms kallsyms", "") for line in lines]
        yield Case(f"{name}-{seed}", file, lines)


def run_cases(brisk: Path, cases: Iterable[Case], keep: Path) -> tuple[list[str], collections.Counter[str], float]:
    """Returns the faults, the number of runs by their end, and the longest run. A faulty input is kept."""
    faults, longest = [], 0.0
    ends: collections.Counter[str] = collections.Counter()
    for case in cases:
        put("in.data", case.file)
        for line in case.lines:
            outcome = run_capped(brisk, line.split())
            if outcome.seconds > MOST_SECONDS and not outcome.fault:  # the machine may have been busy
                outcome = run_capped(brisk, line.split())
                outcome = outcome._replace(fault=outcome.fault or "was slow twice" * (outcome.seconds > MOST_SECONDS))
            longest = max(longest, outcome.seconds)
            ends["faulty" if outcome.fault else "refused" if outcome.status else "read"] += 1
            if outcome.fault:
                put(str(keep / case.name), case.file)
                faults.append(f"{keep / case.name}: brisk {line}: {outcome.fault}")
                print(faults[-1], flush=True)
    return faults, ends, longest


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev corrupt")
    parser.add_argument("brisk", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("count", nargs="?", type=int, default=10000, help="how many corruptions (default: 10000)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    arguments = parser.parse_args()
    brisk = arguments.brisk.resolve()
    with tempfile.TemporaryDirectory(prefix="brisk-corrupt-") as folder:
        make_world(Path(folder))
        seeds = range(arguments.first, arguments.first + arguments.count)
        cases = corruptions(synthetic() | record_here(brisk), seeds)
        faults, ends, longest = run_cases(brisk, cases, brisk.parent / "corrupted")
    print(f"{ends.total()} runs: {ends['read']} read, {ends['refused']} refused, {ends['faulty']} faulty; "
          f"the longest took {longest:.2f} s")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
