"""A thread that starts while the events are being opened must be measured, and only once."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from support.recorder import background, wait_until
from support.tools import Program, require_sampling

PAGES = 2000
WORKLOAD = f"""
import mmap, threading
def touch():
    input()
    memory = mmap.mmap(-1, {PAGES} * mmap.PAGESIZE)
    for page in range({PAGES}):
        memory[page * mmap.PAGESIZE] = 1
print(flush=True)
input()
threading.Thread(target=touch).start()
print(flush=True)
"""


def tell(process):
    process.stdin.write("\n")
    process.stdin.flush()


@pytest.mark.release_only  # LeakSanitizer does not work under strace
@pytest.mark.parametrize("command", [["record", "-c", "1", "-m", "512K", "-o", "perf.data"], ["stat", "-x,"]])
def test_a_thread_that_starts_meanwhile(brisk, command):
    """strace stops brisk after its first call of perf_event_open, and so before page-faults is opened."""
    require_sampling()
    strace = Program.find("strace")
    with background(sys.executable, "-c", WORKLOAD, stdin=-1) as workload:
        workload.stdout.readline()
        with background(strace.path, "-o", "calls", "-e", "inject=perf_event_open:signal=SIGSTOP:when=1", brisk.path,
                        *command, "-e", "context-switches:u,page-faults:u", "-p", workload.pid) as tool:
            wait_until(lambda: Path("calls").exists() and "stopped by SIGSTOP" in Path("calls").read_text())
            tell(workload)
            workload.stdout.readline()
            os.killpg(tool.pid, signal.SIGCONT)
            wait_until(lambda: "poll(" in Path("calls").read_text().rpartition("IOC_ENABLE")[2]
                       and "IOC_ENABLE" in Path("calls").read_text())
            tell(workload)
            messages = tool.communicate(timeout=60)[1]
    if command[0] == "stat":
        faults = int(re.search(r"^(\d+),,page-faults", messages, re.MULTILINE)[1])
    else:
        faults = brisk("script", "-F", "event").count("page-faults")
    assert PAGES <= faults < 2 * PAGES
