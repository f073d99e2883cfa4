"""Runs libFuzzer on each target in turn, and says which found a fault. `./dev fuzz` calls this."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import GENERATORS, seeds_of
from world import make_world, put

LIMITS = ["-rss_limit_mb=2048", "-timeout=25"]
LONGEST_INPUT = {"recording": 12000, "elf": 16000, "archive": 20000}


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(fuzzer: Path, target: str, seconds: int) -> bool:
    corpus, faults, log = (fuzzer.parent / part / target for part in ("corpus", "faults", "logs"))
    for folder in corpus, faults, log.parent:
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds_of(target)):
        put(f"seeds/{target}/{number}", seed)
    options = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT.get(target, 4096)}", "-close_fd_mask=3",
               f"-artifact_prefix={faults}/", "-print_final_stats=1", "-entropic_scale_per_exec_time=1"]
    environment = {"UBSAN_OPTIONS": "print_stacktrace=1", "ASAN_OPTIONS": "quarantine_size_mb=64:malloc_context_size=8",
                   **os.environ, "BRISK_FUZZ_TARGET": target}
    before = cpu_seconds_of_children()
    with log.open("w") as output:
        status = subprocess.run([fuzzer, *LIMITS, *options, corpus, f"seeds/{target}"], stdin=subprocess.DEVNULL,
                                stderr=output, env=environment).returncode
    text = log.read_text(errors="replace")
    runs, edges = (["0", *re.findall(pattern, text)][-1] for pattern in (r"executed_units: (\d+)", r" cov: (\d+)"))
    print(f"{target:12} {runs:>9} inputs {edges:>6} edges {cpu_seconds_of_children() - before:5.0f} s of CPU  "
          + (f"FAULT: see {log}" if status else "no fault"), flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", usage="%(prog)s [SECONDS] [TARGET...]",
                                     epilog="targets: " + " ".join(GENERATORS))
    parser.add_argument("fuzzer", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("words", nargs="*", help="the seconds for each target (default: 300), and which (default: all)")
    arguments = parser.parse_args()
    fuzzer, words = arguments.fuzzer.resolve(), arguments.words
    seconds = int(words.pop(0)) if words and words[0].isdigit() else 300
    if not seconds or not set(words) <= set(GENERATORS):
        parser.error("give at least one second, and targets among: " + " ".join(GENERATORS))
    passed = []
    for target in words or GENERATORS:
        with tempfile.TemporaryDirectory(prefix="brisk-fuzz-") as folder:
            make_world(Path(folder))
            passed.append(fuzz(fuzzer, target, seconds))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
