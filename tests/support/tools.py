"""Running brisk and other programs from tests."""

import contextlib
import ctypes
import functools
import mmap
import os
import platform
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BRISK_BUILD", ROOT / "build"))
WORKLOADS = ROOT / "tests" / "workloads"
GO_CACHE = ROOT / "build" / "go-cache"  # one for all builds, since filling it takes long
SANITIZER_STATUS = 99


class Program:
    def __init__(self, path):
        self.path = str(path)

    @classmethod
    def find(cls, name):
        """Skips the test if the program is not installed."""
        return cls(shutil.which(name) or pytest.skip(f"{name} is not installed"))

    def run(self, *arguments, status=0, text=True, timeout=120, **options):
        """Checks the exit status; None allows any but a crash."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("stderr", subprocess.PIPE)
        if text:
            options.update(encoding="utf-8", errors="surrogateescape")
        result = subprocess.run([self.path, *map(str, arguments)], timeout=timeout, **options)
        if status is None:
            assert result.returncode >= 0 and result.returncode != SANITIZER_STATUS, result.stderr
        else:
            assert result.returncode == status, result.stderr
        return result

    def __call__(self, *arguments, **options):
        """Returns what a successful run prints."""
        return self.run(*arguments, **options).stdout

    def fails(self, *arguments, **options):
        """Returns the message of a run that must fail without crashing."""
        result = self.run(*arguments, status=None, **options)
        assert result.returncode != 0, result.stdout
        return result.stderr


class ReferencePerf(Program):
    """
    As root, perf enters the mount namespace of whatever now has a recorded pid, and made-up recordings have the
    pids of kernel threads. From a root of our own it would then look for files outside, so it loses that right.
    """

    READERS = {"annotate", "archive", "buildid-cache", "buildid-list", "c2c", "diff", "inject", "mem", "report",
               "script"}

    def run(self, *arguments, **options):
        if os.geteuid() or not has_own_mounts() or not self.READERS & set(map(str, arguments[:2])):
            return super().run(*arguments, **options)
        return Program.find("setpriv").run("--bounding-set=-sys_admin", self.path, *arguments, **options)


@functools.cache
def perf_version():
    """Such as (6, 1). None if there is no perf, if it does not run, or if it is brisk under that name."""
    said = Program("perf").run("--version", status=None).stdout if shutil.which("perf") else ""
    found = re.match(r"perf version (\d+)\.(\d+)", said)
    return (int(found[1]), int(found[2])) if found and "brisk" not in said else None


@functools.cache
def has_own_mounts():
    spaces = set()
    for process in ("self", 1, 2):
        with contextlib.suppress(OSError):
            spaces.add(os.readlink(f"/proc/{process}/ns/mnt"))
    return len(spaces) > 1


def compile_program(source, output, *flags, compiler=None):
    """`source` is a path, or the name of a file in tests/workloads."""
    source = source if isinstance(source, Path) else WORKLOADS / source
    compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
    Program.find(compiler)(source, "-o", output, "-pthread", *flags)
    return Path(output).resolve()


def go_pprof(*arguments):
    """Since Go 1.24 the first use compiles pprof, which takes a minute or more."""
    environment = {**os.environ, "GOCACHE": str(GO_CACHE)}
    return Program.find("go")("tool", "pprof", *arguments, env=environment, timeout=1200)


def open_own_clock(flags=0):
    """A cpu-clock of this thread in user mode, switched off. Gives -1 if that is refused."""
    number = {"x86_64": 298, "aarch64": 241}.get(platform.machine())
    attribute = struct.pack("=IIQQQQQ", 1, 64, 0, 0, 0, 0, 0b1100001 | flags).ljust(64, b"\0")
    return ctypes.CDLL(None).syscall(number, attribute, 0, -1, -1, 0) if number else -1


@functools.cache
def inherited_events_share_rings():
    """Whether an inherited event for all CPUs may write to the ring of another."""
    inherit, set_output = 0b10, 0x2405
    with open(open_own_clock()) as owner, open(open_own_clock(inherit)) as writer, \
            mmap.mmap(owner.fileno(), 2 * mmap.PAGESIZE):
        return ctypes.CDLL(None).ioctl(writer.fileno(), set_output, owner.fileno()) == 0


@functools.cache
def can_sample():
    descriptor = open_own_clock()
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def require_sampling():
    if not can_sample():
        pytest.skip("perf_event_open is not allowed here")
