"""Recordings of a make-believe kernel's locks, allocations and deferred work.

As a program, writes one, and the kernel's symbols beside it: kernel_events.py KIND FILE EVENTS.
"""

import heapq
import random
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path

from support import perfdata
from support.scheduler import SWITCH
from support.tracing import Tracepoint, TraceRecording

START = 10**10
TEXT, HEAP = 0xFFFFFFFF81000000, 0xFFFF888000000000
BUILD_ID = bytes(range(20))
CALLERS = [f"caller_{number}" for number in range(40)] + ["a_function_with_a_name_that_is_very_long_indeed"]
WORKERS = ["vmstat_update", "flush_to_ldisc", "a_work_function_with_a_very_long_name"]
LOCKS = ["tasklist_lock", "a_lock_with_a_very_long_name"]
SYMBOLS = [
    "_text", "_stext", "do_syscall_64", "schedule", "irq_exit_rcu", "__do_softirq", "__alloc_pages", "alloc_pages",
    "__get_free_pages", *CALLERS, *WORKERS, "__sched_text_start", "rwsem_down_slowpath", "down_write", "mutex_lock",
    "__sched_text_end", "__lock_text_start", "queued_spin_lock_slowpath", "_raw_spin_lock", "__lock_text_end", "_etext",
    *LOCKS, "_end",
]
ADDRESS = {name: TEXT + 0x1000 * index for index, name in enumerate(SYMBOLS)}

SPIN, READ, WRITE, RT, PERCPU, MUTEX = (1 << bit for bit in range(6))
BEGIN = Tracepoint("lock:contention_begin", "void * lock_addr; unsigned int flags", '"%p", REC->lock_addr')
END = Tracepoint("lock:contention_end", "void * lock_addr; int ret", '"%p", REC->lock_addr')
ACQUIRE = Tracepoint("lock:lock_acquire", "unsigned int flags; char name[32]; void * lockdep_addr", '"%s", REC->name')
ACQUIRED, CONTENDED, RELEASE = (
    Tracepoint(f"lock:lock_{name}", "char name[32]; void * lockdep_addr", '"%s", REC->name')
    for name in ("acquired", "contended", "release"))
LOCKDEP = ACQUIRE, ACQUIRED, CONTENDED, RELEASE

KMALLOC, CACHE_ALLOC = (
    Tracepoint(f"kmem:{name}", "unsigned long call_site; void * ptr; u64 bytes_req; u64 bytes_alloc; "
               "unsigned long gfp_flags; int node", '"ptr=%p", REC->ptr') for name in ("kmalloc", "kmem_cache_alloc"))
KFREE, CACHE_FREE = (Tracepoint(f"kmem:{name}", "unsigned long call_site; void * ptr", '"ptr=%p", REC->ptr')
                     for name in ("kfree", "kmem_cache_free"))
PAGE_ALLOC = Tracepoint(
    "kmem:mm_page_alloc", "unsigned long pfn; unsigned int order; unsigned long gfp_flags; int migratetype",
    '"pfn=%lu gfp_flags=%s", REC->pfn, REC->gfp_flags ? __print_flags(REC->gfp_flags, "|", {0xcc0, "GFP_KERNEL"}, '
    '{0x820, "GFP_ATOMIC"}, {0x100, "__GFP_ZERO"}, {0x40000, "__GFP_COMP"}) : "none"')
PAGE_FREE = Tracepoint("kmem:mm_page_free", "unsigned long pfn; unsigned int order", '"pfn=%lu", REC->pfn')
SLAB, PAGES = (KMALLOC, KFREE, CACHE_ALLOC, CACHE_FREE), (PAGE_ALLOC, PAGE_FREE)

IRQ_ENTRY = Tracepoint("irq:irq_handler_entry", "int irq; char name[16]", '"irq=%d", REC->irq')
IRQ_EXIT = Tracepoint("irq:irq_handler_exit", "int irq; int ret", '"irq=%d", REC->irq')
SOFT_RAISE, SOFT_ENTRY, SOFT_EXIT = (
    Tracepoint(f"irq:softirq_{name}", "unsigned int vec",
               '"vec=%u [action=%s]", REC->vec, __print_symbolic(REC->vec, { 0, "HI" }, { 1, "TIMER" }, '
               '{ 2, "NET_TX" }, { 3, "NET_RX" }, { 7, "SCHED" }, { 9, "RCU" })')
    for name in ("raise", "entry", "exit"))
WORK_RAISE = Tracepoint("workqueue:workqueue_activate_work", "void * work", '"%p", REC->work')
WORK_ENTRY, WORK_EXIT = (Tracepoint(f"workqueue:workqueue_execute_{name}", "void * work; void * function",
                                    '"%p", REC->work') for name in ("start", "end"))
WORK = IRQ_ENTRY, IRQ_EXIT, SOFT_RAISE, SOFT_ENTRY, SOFT_EXIT, WORK_RAISE, WORK_ENTRY, WORK_EXIT


def inside(*names):
    return [ADDRESS[name] + 0x10 for name in names]


class Kernel(TraceRecording):
    """Times are nanoseconds after START. Threads 100 and up are named task-0 and so on."""

    def __init__(self, *tracepoints, tasks=4, **options):
        super().__init__(*tracepoints, **options)
        self.kernel_mmap(TEXT, ADDRESS["_etext"] - TEXT).build_id("[kernel.kallsyms]", BUILD_ID, perfdata.KERNEL)
        for task in range(tasks):
            self.comm(100 + task, f"task-{task}")
        self.drained = len(self.records)

    def at(self, time, tracepoint, tid=100, cpu=0, **values):
        return self.hit(tracepoint, START + time, tid, cpu, **values)

    def wait(self, begin, end, lock=HEAP, flags=SPIN, caller="caller_0", tid=100, cpu=0):
        """Either time may be None."""
        inner = ["queued_spin_lock_slowpath"] * 4 + ["_raw_spin_lock"]
        stack = inside(*inner, caller, "do_syscall_64")
        for time, tracepoint in (begin, BEGIN), (end, END):
            if time is not None:
                self.at(time, tracepoint, tid, cpu, stack=stack, lock_addr=lock, flags=flags)
        return self

    def drain(self):
        """Ends a round as a recorder does, with one CPU's records after another's."""
        self.records[self.drained:] = sorted(self.records[self.drained:], key=lambda record: record[40:44])
        self.drained = len(self.round().records)

    def play(self, actors, events):
        """An actor yields the nanoseconds that it waits, and is sent the time at which it goes on."""
        queue = [(next(actor), number, actor) for number, actor in enumerate(actors)]
        heapq.heapify(queue)
        while len(self.times) < events:
            time, number, actor = queue[0]
            heapq.heapreplace(queue, (time + actor.send(time), number, actor))
            if len(self.records) > self.drained + 20000:
                self.drain()
        return self

    def write(self, path="perf.data"):
        """The symbols go into `kallsyms`, and into the build-id cache `cache`, both beside the recording."""
        folder = Path(path).parent
        lines = "".join(f"{ADDRESS[name]:x} {'D' if name in LOCKS else 'T'} {name}\n" for name in SYMBOLS)
        cache, name = folder / "cache", BUILD_ID.hex()
        for place in folder, cache / "[kernel.kallsyms]" / name, cache / ".build-id" / name[:2] / name[2:]:
            place.mkdir(parents=True, exist_ok=True)
            (place / "kallsyms").write_text(lines)
        return super().write(path)


def simulate_contention(events, tasks=8, seed=1):
    """Returns the recording, and the waits by lock, thread and caller."""
    choices, waits = random.Random(seed), defaultdict(list)
    kernel = Kernel(BEGIN, END, tasks=tasks, with_stacks=True)
    locks = [(HEAP + 64 * number, choices.choice([SPIN, READ, WRITE, MUTEX])) for number in range(30)]

    def task(tid):
        time = yield tid
        while True:
            number = choices.randrange(len(locks))
            (lock, flags), caller = locks[number], CALLERS[number]
            kernel.wait(time, None, lock, flags, caller, tid, tid % 2)
            end = yield choices.randrange(100, 10**choices.randrange(3, 8))
            kernel.wait(None, end, lock, flags, caller, tid, tid % 2)
            for key in lock, tid, caller:
                waits[key].append(end - time)
            time = yield choices.randrange(1, 10000)

    return kernel.play([task(100 + number) for number in range(tasks)], events), waits


def simulate_lockdep(events, tasks=8, seed=1):
    choices, kernel = random.Random(seed), Kernel(*LOCKDEP, tasks=tasks)

    def task(tid):
        time = yield tid
        while True:
            number = min(choices.randrange(30), choices.randrange(30))
            lock = {"tid": tid, "cpu": tid % 2, "lockdep_addr": HEAP + 64 * number,
                    "name": f"&a_class_of_lock{'s' * (number // 3)}"}
            for tracepoint in ACQUIRE, *[CONTENDED] * (choices.random() < 0.3), ACQUIRED, RELEASE:
                kernel.at(time, tracepoint, **lock)
                time = yield choices.randrange(100, 50000)

    return kernel.play([task(100 + number) for number in range(tasks)], events)


def simulate_allocations(events, tracepoints=SLAB + PAGES, seed=1):
    choices, kernel = random.Random(seed), Kernel(*tracepoints, with_stacks=PAGE_ALLOC in tracepoints)
    fresh = count(1)

    def allocator(allocate, free):
        live, spare = [], []
        time = yield 1
        while True:
            cpu = int(choices.random() < 0.2)
            if live and choices.random() < 0.49:
                index = -1 - min(int(choices.expovariate(0.05)), len(live) - 1)
                spare.append(live.pop(index))
                free(time, cpu, spare[-1])
            else:
                live.append(spare.pop() if spare else next(fresh))
                allocate(time, cpu, live[-1], choices.randrange(len(CALLERS)))
            time = yield choices.randrange(100, 2000)

    def allocate_object(time, cpu, slot, site):
        size = 32 << slot % 5
        kernel.at(time, (KMALLOC, CACHE_ALLOC)[slot % 2], cpu=cpu, call_site=inside(CALLERS[site])[0],
                  ptr=HEAP + 512 * slot, bytes_req=size - site % 16, bytes_alloc=size, node=-1)

    def free_object(time, cpu, slot):
        kernel.at(time, (KFREE, CACHE_FREE)[slot % 2], cpu=cpu, ptr=HEAP + 512 * slot)

    def allocate_pages(time, cpu, slot, site):
        stack = inside("__alloc_pages", "alloc_pages", CALLERS[site], "do_syscall_64")
        kernel.at(time, PAGE_ALLOC, cpu=cpu, stack=stack, pfn=8 * slot, order=slot % 3,
                  gfp_flags=(0xCC0, 0x40DC0, 0x820)[site % 3])

    def free_pages(time, cpu, slot):
        kernel.at(time, PAGE_FREE, cpu=cpu, pfn=8 * slot, order=slot % 3)

    kinds = [(allocate_object, free_object)] * (KMALLOC in tracepoints)
    kinds += [(allocate_pages, free_pages)] * (PAGE_ALLOC in tracepoints)
    return kernel.play([allocator(*kind) for kind in kinds], events)


def simulate_work(events, tracepoints=WORK, cpus=2, seed=1, **options):
    """Returns the recording, and the run times by name and CPU."""
    choices, runs = random.Random(seed), defaultdict(list)
    kernel = Kernel(*tracepoints, cpus=cpus, **options)
    kinds = [("eth0", None, IRQ_ENTRY, IRQ_EXIT, {"irq": 11, "name": "eth0"})]
    kinds += [(name, SOFT_RAISE, SOFT_ENTRY, SOFT_EXIT, {"vec": vector})
              for name, vector in (("TIMER", 1), ("NET_RX", 3), ("SCHED", 7), ("RCU", 9))]
    kinds += [(name, WORK_RAISE, WORK_ENTRY, WORK_EXIT, {"work": HEAP + 64 * number, "function": ADDRESS[name]})
              for number, name in enumerate(WORKERS)]

    def processor(cpu):
        time, tid = (yield 1 + cpu), 0
        while True:
            name, raising, entering, leaving, values = choices.choice(kinds)
            values = {**values, "work": values.get("work", 0) + 4096 * cpu,
                      "stack": inside("__do_softirq", "irq_exit_rcu", "caller_1", "do_syscall_64")}
            if choices.random() < 0.3:
                following = choices.choice([other for other in (0, 100 + cpu, 102 + cpu) if other != tid])
                names = [f"task-{task - 100}" if task else f"swapper/{cpu}" for task in (tid, following)]
                kernel.at(time, SWITCH, tid, cpu, prev_pid=tid, prev_comm=names[0], next_pid=following,
                          next_comm=names[1], prev_state=1)
                time, tid = (yield choices.randrange(1000, 900000)), following
            kernel.at(time, raising, tid, cpu, **values)
            entry = yield choices.randrange(1000, 90000)
            kernel.at(entry, entering, tid, cpu, **values)
            end = yield choices.randrange(1000, 300000)
            kernel.at(end, leaving, tid, cpu, **values)
            runs[name, cpu].append(end - entry)
            time = yield choices.randrange(1000, 900000)

    return kernel.play([processor(cpu) for cpu in range(cpus)], events), runs


KINDS = {
    "contention": lambda events: simulate_contention(events)[0],
    "lockdep": simulate_lockdep,
    "slab": lambda events: simulate_allocations(events, SLAB),
    "pages": lambda events: simulate_allocations(events, PAGES),
    "work": lambda events: simulate_work(events, (*WORK, SWITCH))[0],
}

if __name__ == "__main__":
    KINDS[sys.argv[1]](int(sys.argv[3])).write(sys.argv[2])
