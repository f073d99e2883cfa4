"""Python frames beside py-spy, which conda-forge has: what they cost, and how right they are."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Bench

PYTHON = os.environ.get("PYTHON", sys.executable)
RATE = 1000
BRISK = f"brisk record -q -e cpu-clock -F {RATE} --call-graph unwind -o {{data}}"
PY_SPY = f"py-spy record --native --rate {RATE} --format raw -o {{data}}"
CALLEES = {"check": r"crc32|adler32|libz", "digest": r"PBKDF2|libcrypto"}


def run_work(bench: Bench, recorder: str, workload: str, folder: Path, fifos: str = "") -> float:
    """Returns the figure that the workload reports."""
    report = folder / "figure"
    report.unlink(missing_ok=True)
    command = f"{PYTHON} {ROOT / 'bench/python_work.py'} {workload} {report} {fifos}"
    # py-spy fails at times when its child has ended, with its profile written.
    subprocess.run(bench.words(f"{recorder} -- {command}" if recorder else command, folder / "profile"),
                   env=bench.environment, capture_output=True, check=recorder != PY_SPY)
    return float(report.read_text())


def compare_slowdown(bench: Bench, workload: str, peers: list[str], folder: Path) -> None:
    orders, answers = folder / "orders", folder / "answers"
    recorder = f"{BRISK} --control fifo:{orders},{answers}"
    rounds = [[run_work(bench, f"{recorder} {option}", workload, folder, f"{orders} {answers}")
               for option in ("--no-python", "")] for _ in range(bench.runs)]
    native, ours = (statistics.median(runs) for runs in zip(*rounds))
    theirs = (run_work(bench, peer, workload, folder) / run_work(bench, "", workload, folder) - 1 for peer in peers)
    bench.judge(ours - native <= 0.02,
                f"Python ({workload}) at {RATE} Hz, the slowdown: {ours:.1%}, of which {ours - native:.1%} for its "
                f"frames (target 2%)" + "".join(f"; py-spy's is {slowdown:.0%}" for slowdown in theirs))


def describe_pairs(folded: str) -> tuple[float, str]:
    """Of the stacks in either native callee, the shares under the other Python function, and under neither."""
    all_weight = wrong = unpaired = 0
    for stack, weight in (line.rsplit(" ", 1) for line in folded.splitlines()):
        for caller, callee in CALLEES.items():
            if re.search(callee, stack) and not re.search(r"_find_and_load|Py_Finalize|;exit;", stack):
                found = set(re.findall(r";(check|digest)[ ;]", stack))
                all_weight += int(weight)
                wrong += int(weight) * bool(found - {caller})
                unpaired += int(weight) * (not found)
    text = f"{wrong / all_weight:.2%} wrongly paired, {unpaired / all_weight:.2%} unpaired"
    return (wrong + unpaired) / all_weight, text


def compare_pairs(bench: Bench, peers: list[str], folder: Path) -> None:
    run_work(bench, BRISK, "pairs", folder)
    share, text = describe_pairs(bench.check("brisk fold -i {data}", folder / "profile").decode())
    for peer in peers:
        run_work(bench, peer, "pairs", folder)
        text += f"; py-spy has {describe_pairs((folder / 'profile').read_text())[1]}"
    bench.judge(share <= 0.005, f"Python's stacks (target 0.5%): {text}")


def run(bench: Bench) -> None:
    peers = [PY_SPY] if shutil.which("py-spy") else []
    if not peers:
        print("skip  the comparison with py-spy: it is not on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("orders", "answers"):
            os.mkfifo(Path(scratch) / name)
        for workload in ("numpy", "pure"):
            compare_slowdown(bench, workload, peers, Path(scratch))
        compare_pairs(bench, peers, Path(scratch))
