"""Running brisk as root in a throwaway virtual machine. Tests that use this are marked `guest`."""

import functools
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.tools import BUILD, ROOT, Program, compile_program

TRIPLES = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu", "ppc64el": "powerpc64le-linux-gnu",
           "riscv64": "riscv64-linux-gnu", "s390x": "s390x-linux-gnu"}
HOST = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine())

# Makes the arm64 guest's PMU count instructions, at one a nanosecond.
COUNT_INSTRUCTIONS = ("-icount", "shift=0,sleep=off")

# The program is copied because the shared folder is slow and cannot be mapped for sampling.
PROLOGUE = """
cp -n /share/.lib/* /lib/; cp /share/.bin/* /usr/bin/
step() { name=$1; shift; "$@" >/share/$name.out 2>/share/$name.err; echo $? >/share/$name.status; }
"""


@functools.cache
def brisk_for(architecture):
    """Returns the program and the root under which its libraries lie."""
    if architecture == HOST:
        return BUILD / "brisk", Path("/")
    Program.find(f"{TRIPLES[architecture]}-gcc")
    folder = Path(Program(ROOT / "tools" / "cross-build")(architecture, timeout=900).strip())
    return folder / "brisk", folder / "sysroot"


@dataclass
class Step:
    status: int
    stdout: str
    stderr: str


class Guest:
    """`folder` appears as /share. brisk, perf and added programs are on the guest's PATH."""

    def __init__(self, architecture, folder):
        if not shutil.which("cpio") or not shutil.which("qemu-system-x86_64"):
            pytest.skip("QEMU and cpio are not installed")
        self.architecture = architecture
        self.folder = Path(folder).resolve()
        for name in (".bin", ".lib"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        program, self.sysroot = brisk_for(architecture)
        self.add_program(program)

    def add_program(self, path):
        Program.find(f"{TRIPLES[self.architecture]}-objcopy")("-g", path, self.folder / ".bin" / Path(path).name)
        self.add_libraries_of(path)

    def add_libraries_of(self, path):
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", Program.find("readelf")("-d", path)):
            self.add_library(name)

    def add_library(self, name):
        """Also for a library that a program opens with dlopen."""
        copy = self.folder / ".lib" / name
        if not copy.exists():
            triple = TRIPLES[self.architecture]
            places = [self.sysroot / prefix / triple / name for prefix in ("lib", "usr/lib")]
            places.append(Path("/usr", triple, "lib", name))  # the cross compiler's own
            shutil.copy(next(place for place in places if place.exists()), copy)
            self.add_libraries_of(copy)

    def compile(self, source, name, *flags):
        """Builds a C program of tests/workloads for the guest, and puts it on its PATH."""
        compiler = f"{TRIPLES[self.architecture]}-gcc"
        program = compile_program(source, self.folder / ".bin" / name, *flags, compiler=compiler)
        self.add_libraries_of(program)
        return program

    def run(self, script, *qemu_arguments, cpus=1, limit=120, kernel=""):
        """
        Boots, runs the shell script and returns its console. The script must succeed. In it,
        `step NAME COMMAND...` keeps a command's results for `self.step(NAME)`.
        """
        job = self.folder / ".script"
        job.write_text(PROLOGUE + script)
        result = subprocess.run(
            [ROOT / "tests" / "rig" / "guest", self.architecture, job, self.folder, *qemu_arguments],
            env={**os.environ, "SMP": str(cpus), "LIMIT": str(limit), "KERNEL": kernel},
            capture_output=True, text=True, errors="replace",
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def step(self, name, status=0):
        """Checks the exit status, unless that is None."""
        kept = [(self.folder / f"{name}.{part}").read_text(errors="replace") for part in ("status", "out", "err")]
        step = Step(int(kept[0]), kept[1], kept[2])
        assert status is None or step.status == status, step.stderr
        return step
