# description: count system calls by name
# args: [comm|pid]
# record: -e raw_syscalls:sys_enter

import sys
from collections import Counter

from brisk_script import Batch
from brisk_syscalls import rows_of, syscall_name

wanted = sys.argv[1] if len(sys.argv) > 1 else None
counts: Counter[tuple[int, ...]] = Counter()


def process_batch(batch: Batch) -> None:
    counts.update(rows_of(batch, "raw_syscalls:sys_enter", ["id"], wanted))


def trace_end() -> None:
    if not counts:
        sys.exit("no system calls were found; record them with `brisk script record syscall-counts`")
    print(f"{'count':>10}  system call")
    for (number,), count in counts.most_common():
        print(f"{count:10}  {syscall_name(number)}")
