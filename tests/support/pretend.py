"""Runs brisk as if on another machine: see tests/rig/pretend.c."""

import os
import tempfile
from pathlib import Path

import pytest

from support.sysfs import MACHINES, make_sysfs
from support.tools import ROOT, Program, compile_program, require_sampling


def pretended_environment(library, folder, kind, *traits, cpus=None, settings=None, pmus=None, variables=None):
    """`kind` is a key of sysfs.MACHINES, whose PMUs `pmus` may replace. `settings` are those of /proc/sys/kernel."""
    root, pmus = Path(tempfile.mkdtemp(dir=folder)).resolve(), pmus or MACHINES[kind]
    if "small-cores-offline" in traits:
        pmus, cpus = {**pmus, "cpu_atom": {**pmus["cpu_atom"], "cpus": ""}}, 1
    sysfs = make_sysfs(root / "sys", pmus)
    (sysfs / "devices/system/cpu/online").write_text(f"0-{(cpus or 2) - 1}\n")
    (root / "proc/sys/kernel").mkdir(parents=True)
    for name, value in (settings or {}).items():
        (root / "proc/sys/kernel" / name).write_text(f"{value}\n")
    return {"LD_PRELOAD": str(library), "PRETEND": " ".join([kind, *traits]), "PRETEND_ROOT": str(root),
            "PRETEND_CPUS": str(cpus or 2), "SYSFS_PATH": str(sysfs), **(variables or {})}


class PretendedBrisk(Program):
    def __init__(self, path, variables):
        super().__init__("env")
        self.variables, self.program = variables, path

    def run(self, *arguments, under=(), **options):
        """`under` is a command, such as taskset, that starts brisk and sees the real machine."""
        sanitizer = f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        return super().run(*under, "env", sanitizer, *variables, self.program, *arguments, **options)


@pytest.fixture(scope="session")
def pretend(brisk, tmp_path_factory):
    """pretend("hybrid", "multiplexed") gives a brisk on such a machine."""
    require_sampling()
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("a pretended machine runs on CPUs 0 and 1")
    folder = tmp_path_factory.mktemp("pretend")
    library = compile_program(ROOT / "tests/rig/pretend.c", folder / "pretend.so", "-O1", "-shared", "-fPIC")
    return lambda *machine, **details: PretendedBrisk(
        brisk.path, pretended_environment(library, folder, *machine, **details))
