"""What the scripts about system calls share."""

import ctypes
import functools
import os
from collections.abc import Iterator
from typing import Any

import brisk_script

SECCOMP_ARCHITECTURES = {"i386": "x86", "i686": "x86", "armv7l": "arm"}


@functools.cache
def syscall_name(number: int) -> str:
    """By the recorded machine's table in libseccomp. Without that library, the number."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return str(number)
    library.seccomp_syscall_resolve_num_arch.restype = ctypes.c_void_p
    machine = brisk_script.architecture or os.uname().machine
    table = library.seccomp_arch_resolve_name(SECCOMP_ARCHITECTURES.get(machine, machine).encode())
    name = library.seccomp_syscall_resolve_num_arch(table, number) if table and number >= 0 else None
    text = ctypes.string_at(name).decode() if name else str(number)
    ctypes.CDLL(None).free(ctypes.c_void_p(name))
    return text


def rows_of(batch: brisk_script.Batch, event: str, names: list[str], wanted: str | None) -> Iterator[tuple[Any, ...]]:
    """The event's named fields, for the threads whose name or process id is `wanted`, or for all."""
    fields = batch.fields.get(event)
    if not fields:
        return iter(())
    rows = zip(*(fields[name] for name in names))
    if wanted is None:
        return rows
    comms, pids = batch["comm"].tolist(), batch["pid"].tolist()
    return (
        row for row, index in zip(rows, fields["common_row"]) if wanted in (batch.comms[comms[index]], str(pids[index]))
    )
