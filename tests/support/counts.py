"""Reading what `stat` prints, and writing what `stat record` stores."""

import json

from support.perfdata import FEATURE_NRCPUS, IDENTIFIER, Event, Recording

THREAD_MAP, CPU_MAP, STAT_CONFIG, STAT, STAT_ROUND = range(73, 78)
FEATURE_CMDLINE, FEATURE_CPU_TOPOLOGY, FEATURE_NUMA_TOPOLOGY, FEATURE_STAT = 11, 13, 14, 19


def json_rows(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def count_of(row):
    return float(row["counter-value"])


def counts_by_event(text):
    """The counts of `stat -j`, under the events' names without modifiers."""
    return {row["event"].removesuffix(":u"): count_of(row)
            for row in json_rows(text) if not row.get("counter-value", "<").startswith("<")}


def metrics_by_name(text):
    return {row["metric-unit"].split("  ")[-1]: row["metric-value"] for row in json_rows(text) if row["metric-unit"]}


class StatRecording(Recording):
    """Each event is (name, type, config). Two CPUs make a core, and two cores a socket and a node."""

    def __init__(self, events, cpus=(-1,), threads=(-1,), interval=0, order="<"):
        super().__init__(*(Event(*event, sample_type=IDENTIFIER, period=0, flags=()) for event in events), order=order)
        count = max(max(cpus) + 1, 1)
        # perf finds the section's later parts by assuming that its strings are padded to 64 bytes.
        siblings = self.pack("II64s", 1, 64, f"0-{count - 1}".encode())
        nodes = [self.pack("IQQ", cpu // 4, 1, 1) + self.string(f"{cpu}-{min(cpu + 3, count - 1)}")
                 for cpu in range(0, count, 4)]
        self.features.update({
            FEATURE_NRCPUS: self.pack("II", count, count),
            FEATURE_CMDLINE: self.pack("I", 1) + self.string("work"),
            FEATURE_CPU_TOPOLOGY: 2 * siblings + b"".join(self.pack("II", cpu // 2 % 2, cpu // 4)
                                                          for cpu in range(count)) + siblings + bytes(4 * count),
            FEATURE_NUMA_TOPOLOGY: self.pack("I", len(nodes)) + b"".join(nodes),
            FEATURE_STAT: b"",
        })
        self.add(THREAD_MAP, self.words([len(threads)]) + b"".join(self.pack("q16s", tid, b"app") for tid in threads))
        self.add(CPU_MAP, self.pack(f"HH{len(cpus)}h", 0, len(cpus), *cpus) + bytes(-(4 + 2 * len(cpus)) % 8))
        self.add(STAT_CONFIG, self.words([3, 0, 1, 1, interval, 2, 1]))

    def count(self, event, value, enabled=1000, running=1000, cpu=-1, thread=0):
        return self.add(STAT, self.pack("QiIQQQ", self.events[event].id, cpu, thread, value, enabled, running))

    def end(self, time=10**9, is_final=True):
        return self.add(STAT_ROUND, self.words([is_final, time]))
