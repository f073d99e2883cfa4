"""The perf of a newer Debian, in the folder that $BRISK_NEWER_ROOT names, and its shell tests."""

import os
import platform
import shlex
from pathlib import Path

import pytest

from support.tools import compile_program

SCRIPTS = "usr/lib/perf-core/tests/shell"


def newer_root():
    root = Path(os.environ.get("BRISK_NEWER_ROOT", "/nonexistent"))
    if not (root / SCRIPTS).exists():
        pytest.skip("$BRISK_NEWER_ROOT does not name a folder with Debian's perf 7.2; see docs/compatibility.md")
    return root


def newer_perf_command(root):
    """It runs with its own libraries, which are newer than the machine's."""
    libraries = f"{root}/usr/lib/{platform.machine()}-linux-gnu"
    loader = next(Path(newer_root(), "usr/lib", f"{platform.machine()}-linux-gnu").glob("ld-linux*.so.?")).name
    return ["env", f"PYTHONHOME={root}/usr", f"PERF_EXEC_PATH={root}/usr/lib/perf-core", f"{libraries}/{loader}",
            "--argv0", "perf", "--library-path", libraries, f"{root}/usr/bin/perf"]


def write_launcher(folder, root, link=None, seen_as=None):
    """
    Fills a folder for PATH, which a guest may see under another name. Its `perf` runs the link to brisk if there
    is one, and otherwise the newer perf. What the scripts only profile is the same for both.
    """
    (folder / "workload").mkdir(parents=True, exist_ok=True)
    compile_program("perf_test.c", folder / "workload" / "perf", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread")
    (folder / "perf").write_text(f"""#!/bin/sh
case "$1 $2" in "test "* | "bench internals") exec {shlex.quote(f"{seen_as or folder}/workload/perf")} "$@" ;; esac
exec {shlex.join([str(link)] if link else newer_perf_command(root))} "$@"
""")
    (folder / "perf").chmod(0o755)
