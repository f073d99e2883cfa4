# description: count failed system calls by name and error
# args: [comm|pid]
# record: -e raw_syscalls:sys_exit

import errno
import sys
from collections import Counter

from brisk_script import Batch
from brisk_syscalls import rows_of, syscall_name

EVENT = "raw_syscalls:sys_exit"
LARGEST_ERROR = 4095  # a lower result is an address

wanted = sys.argv[1] if len(sys.argv) > 1 else None
failures: Counter[tuple[int, ...]] = Counter()
events: set[str] = set()


def process_batch(batch: Batch) -> None:
    events.update(batch.fields)
    failures.update(row for row in rows_of(batch, EVENT, ["id", "ret"], wanted) if -LARGEST_ERROR <= row[1] < 0)


def trace_end() -> None:
    if EVENT not in events:
        sys.exit("no system calls were found; record them with `brisk script record failed-syscalls`")
    print(f"{'count':>10}  {'system call':24} error")
    for (number, result), count in failures.most_common():
        print(f"{count:10}  {syscall_name(number):24} {errno.errorcode.get(-result, -result)}")
