"""Recordings of a make-believe scheduler. As a program, writes one: scheduler.py FILE EVENTS."""

import random
import sys
from collections import defaultdict

from support.tracing import Tracepoint, TraceRecording

YIELDS, SLEEPS, BLOCKS, IS_PREEMPTED = 0, 1, 2, 0x100
SWITCH = Tracepoint(
    "sched:sched_switch",
    "char prev_comm[16]; pid_t prev_pid; int prev_prio; long prev_state; char next_comm[16]; pid_t next_pid; "
    "int next_prio",
    '"prev=%s:%d state=%s%s next=%s:%d", REC->prev_comm, REC->prev_pid, REC->prev_state & 255 ? '
    '__print_flags(REC->prev_state & 255, "|", { 1, "S" }, { 2, "D" }, { 16, "X" }, { 128, "I" }) : "R", '
    'REC->prev_state & 256 ? "+" : "", REC->next_comm, REC->next_pid')
WAKING, WAKEUP = (
    Tracepoint(f"sched:sched_{name}", "char comm[16]; pid_t pid; int prio; int target_cpu",
               '"comm=%s pid=%d", REC->comm, REC->pid') for name in ("waking", "wakeup"))
RUNTIME = Tracepoint("sched:sched_stat_runtime", "char comm[16]; pid_t pid; u64 runtime",
                     '"pid=%d runtime=%Lu", REC->pid, REC->runtime')
MIGRATE = Tracepoint("sched:sched_migrate_task", "char comm[16]; pid_t pid; int prio; int orig_cpu; int dest_cpu",
                     '"pid=%d %d => %d", REC->pid, REC->orig_cpu, REC->dest_cpu')
ALL = SWITCH, WAKING, WAKEUP, RUNTIME, MIGRATE
START = 10**10


class Scheduler(TraceRecording):
    """Times are microseconds after START. `names` maps tids to names."""

    def __init__(self, names, tracepoints=ALL, **options):
        super().__init__(*tracepoints, **options)
        self.names = {0: "swapper", **names}
        self.current, self.since = defaultdict(int), {}
        for tid, name in names.items():
            self.fork(tid, 1).comm(tid, name)
        self.drained = len(self.records)

    def event(self, tracepoint, time, cpu, **values):
        return self.hit(tracepoint, START + 1000 * time, self.current[cpu], cpu, **values)

    def drain(self):
        """Ends a round as a recorder does, with one CPU's records after another's."""
        self.records[self.drained:] = sorted(self.records[self.drained:], key=lambda record: record[40:44])
        self.drained = len(self.round().records)

    def wake(self, time, cpu, tid, **values):
        for tracepoint in WAKING, WAKEUP:
            self.event(tracepoint, time, cpu, comm=self.names[tid], pid=tid, **values)
        return self

    def switch(self, time, cpu, tid, state=SLEEPS, **values):
        leaving = self.current[cpu]
        if leaving:
            self.event(
                RUNTIME, time, cpu, comm=self.names[leaving], pid=leaving, runtime=1000 * (time - self.since[cpu])
            )
        self.event(
            SWITCH,
            time,
            cpu,
            prev_comm=self.names[leaving],
            prev_pid=leaving,
            prev_state=state if leaving else 0,
            next_comm=self.names[tid],
            next_pid=tid,
            **values
        )
        self.current[cpu], self.since[cpu] = tid, time
        return self


def simulate(events, tasks=40, cpus=2, seed=1, tracepoints=ALL):
    """Returns the recording and each task's delays from wake-up to running."""
    choices, delays = random.Random(seed), defaultdict(list)
    scheduler = Scheduler({100 + task: f"worker-{task // 2}" for task in range(tasks)}, tracepoints, cpus=cpus)
    sleeping, queue, homes, time, next_round = list(range(100, 100 + tasks)), [], {}, 0, 0
    while len(scheduler.times) < events:
        time += choices.randrange(1, 40)
        cpu = choices.randrange(cpus)
        if sleeping and len(queue) < 2 and choices.random() < 0.9:
            queue.append((sleeping.pop(choices.randrange(len(sleeping))), time))
            scheduler.wake(time, cpu, queue[-1][0])
        elif queue or scheduler.current[cpu]:
            tid, woken_at = queue.pop(0) if queue else (0, 0)
            if tid and homes.setdefault(tid, cpu) != cpu:
                scheduler.event(
                    MIGRATE, time, cpu, comm=scheduler.names[tid], pid=tid, orig_cpu=homes[tid], dest_cpu=cpu
                )
            homes[tid] = cpu
            delays[tid].append(time - woken_at)
            sleeping += filter(None, [scheduler.current[cpu]])
            scheduler.switch(time, cpu, tid, choices.choice((SLEEPS, SLEEPS, BLOCKS)))
        if len(scheduler.times) > next_round:
            scheduler.drain()
            next_round += 20000
    delays.pop(0, None)
    return scheduler, delays


if __name__ == "__main__":
    simulate(int(sys.argv[2]), tasks=200, cpus=8)[0].write(sys.argv[1])
