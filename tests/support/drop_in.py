"""brisk behind a link named perf."""

import os
from pathlib import Path

from support.tools import BUILD, ROOT, Program


def link_as_perf(monkeypatch):
    """Puts the link first on PATH, for the rest of the test. The interpreters of scripts may leak."""
    link = Path("bin/perf").resolve()
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(BUILD.resolve() / "brisk")
    monkeypatch.setenv("PATH", f"{link.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={ROOT / 'tests/support/interpreters.supp'}:print_suppressions=0")
    return Program(link)


def shell(line, **options):
    """Runs a command line, of which every part must succeed, and returns the finished process."""
    return Program.find("bash").run("-e", "-o", "pipefail", "-c", line, **options)
