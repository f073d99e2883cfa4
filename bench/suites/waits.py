"""What --off-cpu costs a program that switches 20,000 times a second, with and without privileges."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT, Bench

SWITCHES_A_SECOND = 20000
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


def seconds_of(command: str, folder: str, runs: int) -> float:
    """Whatever else runs on the machine only ever adds time."""
    return min(float(subprocess.check_output(command.split(), cwd=folder).split()[1]) for _ in range(runs))


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        shutil.copy(bench.brisk, folder)
        bench.check(f"gcc -O2 -pthread {ROOT}/bench/switches.c -o {folder}/switches")
        program = f"taskset -c {max(os.sched_getaffinity(0))} ./switches"
        idle, busy = (seconds_of(f"{program} {steps}", folder, 1) for steps in (0, 50000))
        program += f" {int(50000 * (1 - idle) / (busy - idle))}"
        alone = seconds_of(program, folder, bench.runs)
        for who, prefix in [("root", ""), ("an ordinary user", NOBODY)] if os.geteuid() == 0 else [("you", "")]:
            for options in "--call-graph unwind", "--call-graph unwind --off-cpu", "-g --off-cpu":
                recorded = seconds_of(f"{prefix} ./brisk record -q -N -o {len(who)}.data {options} {program}", folder,
                                      bench.runs)
                print(f"      {options}, as {who}: {recorded / alone - 1:.0%} slower at "
                      f"{SWITCHES_A_SECOND / alone:,.0f} switches a second")
