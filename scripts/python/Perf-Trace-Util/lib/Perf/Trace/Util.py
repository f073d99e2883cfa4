"""Small helpers for scripts: times, running statistics, and the names of system calls and errors."""

from __future__ import annotations

import errno
import os

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from typing import Any

NSECS_PER_SEC = 1_000_000_000

# From <linux/futex.h>.
FUTEX_WAIT, FUTEX_WAKE = 0, 1
FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME = 1 << 7, 1 << 8
FUTEX_CMD_MASK = ~FUTEX_PRIVATE_FLAG & ~FUTEX_CLOCK_REALTIME

try:
    import audit as _audit
except ImportError:
    _audit = None
    # Under perf this notice begins the output of every script that imports Util, so it does here too.
    print(
        "Install the audit-libs-python package to get syscall names.", "For example:",
        "  # apt-get install python-audit (Ubuntu)", "  # yum install audit-libs-python (Fedora)", "  etc.", "",
        sep="\n",
    )


def avg(total: float, n: int) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    return nsecs + NSECS_PER_SEC * secs


def nsecs_secs(nsecs: int) -> int:
    return nsecs // NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> str:
    return "%5d.%09d" % divmod(nsecs, NSECS_PER_SEC)


def add_stats(dict: dict[Any, tuple[float, float, float, int]], key: object, value: float) -> None:
    """Keeps (least, most, average, count). As in perf, the average gives the newest value half the weight."""
    least, most, average, count = dict.get(key, (value, value, value, 0))
    dict[key] = (min(least, value), max(most, value), (average + value) / 2 if count else value, count + 1)


def clear_term() -> None:
    print("\033[H\033[2J")


def syscall_name(id: int) -> str:
    """The number as text, unless the audit module is installed."""
    if not _audit:
        return str(id)
    from brisk_script import architecture

    machine = _audit.audit_name_to_machine(architecture or os.uname().machine)
    return str(machine >= 0 and _audit.audit_syscall_to_name(id, machine) or id)


def strerror(nr: int) -> str:
    return errno.errorcode.get(abs(nr), f"Unknown {nr} errno")
