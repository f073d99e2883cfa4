"""Writes synthetic perf.data files, from the format's specification.

    recording = Recording(Event("cycles", sample_type=BASIC | CALLCHAIN))
    recording.comm(10, "app").mmap(10, 0x1000, 0x1000, "/bin/app")
    recording.sample(pid=10, ip=0x1100, time=5, callchain=[CONTEXT_USER, 0x1100]).write("perf.data")
"""

import struct
from pathlib import Path

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
 DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE,
 WEIGHT_STRUCT) = (1 << bit for bit in range(25))
BASIC = IP | TID | TIME | PERIOD
FORMAT_ID, FORMAT_GROUP = 4, 8
KERNEL, USER, HYPERVISOR = 1, 2, 3
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = (2**64 - distance for distance in (128, 512, 640))
HARDWARE, SOFTWARE, TRACEPOINT, HW_CACHE, RAW_TYPE = range(5)
MMAP, LOST, COMM, EXIT, THROTTLE, UNTHROTTLE, FORK, _, SAMPLE, MMAP2 = range(1, 11)
SWITCH, KSYMBOL, CALLCHAIN_DEFERRED = 14, 17, 22
HEADER_ATTR, TRACING_DATA, FINISHED_ROUND, AUXTRACE = 64, 66, 68, 71
HEADER_FEATURE, COMPRESSED, COMPRESSED2 = 80, 81, 83
FEATURE_TRACING_DATA, FEATURE_BUILD_ID, FEATURE_HOSTNAME, FEATURE_ARCH, FEATURE_NRCPUS = 1, 2, 3, 6, 7
FEATURE_VERSION, FEATURE_EVENT_DESC, FEATURE_BRANCH_STACK, FEATURE_GROUP_DESC, FEATURE_SAMPLE_TIME = 5, 12, 15, 17, 21
INHERIT, EXCLUDE_KERNEL, PRECISE_LOW, SAMPLE_ID_ALL, EXCLUDE_GUEST, DEFER_CALLCHAIN = 1, 5, 15, 18, 20, 38
BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 17, 1 << 19


def padded(data, alignment=8):
    return data + b"\0" * (-len(data) % alignment)


def text(value):
    return padded((value if isinstance(value, bytes) else str(value).encode()) + b"\0")


class Event:
    """`flags` lists the numbers of the attribute's set bits."""

    def __init__(self, name="cycles", type=HARDWARE, config=0, sample_type=BASIC, period=1000, read_format=0,
                 flags=(SAMPLE_ID_ALL, EXCLUDE_GUEST), branch_type=0, user_registers=0, interrupt_registers=0,
                 stack_size=0, size=128):
        vars(self).update((key, value) for key, value in locals().items() if key != "self")
        self.id = None

    def attribute(self, order):
        flags = sum(1 << (bit if order == "<" else 63 - bit) for bit in self.flags)
        fields = struct.pack(
            order + "IIQQQQQIIQQQQIiQ", self.type, self.size, self.config, self.period, self.sample_type,
            self.read_format, flags, 0, 0, 0, 0, self.branch_type, self.user_registers, self.stack_size, 0,
            self.interrupt_registers)
        return fields.ljust(self.size, b"\0")[: self.size]


class Recording:
    """Several events need ID or IDENTIFIER in their sample types. Methods that add records return self."""

    def __init__(self, *events, order="<", architecture="x86_64"):
        self.events, self.order = list(events or [Event()]), order
        for index, event in enumerate(self.events):
            event.id = 100 + index
        self.records, self.times = [], []
        self.features = {FEATURE_HOSTNAME: self.string("test"), FEATURE_ARCH: self.string(architecture),
                         FEATURE_NRCPUS: self.pack("II", 8, 8)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def string(self, value):
        return self.pack("I", len(text(value))) + text(value)

    def encode(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.encode(kind, body, misc))
        return self

    def ids(self, event, bits, pid, tid, time, cpu, ip=0, addr=0, period=0):
        values = {TID: self.pack("ii", pid, tid), CPU: self.pack("II", cpu, 0)}
        numbers = {IDENTIFIER: event.id, ID: event.id, STREAM_ID: event.id, IP: ip, TIME: time, ADDR: addr,
                   PERIOD: period}
        return b"".join(values.get(bit) or self.words([numbers[bit]]) for bit in bits if event.sample_type & bit)

    def side_band(self, kind, body, pid=0, tid=None, time=0, cpu=0, misc=0):
        event = self.events[0]
        if SAMPLE_ID_ALL in event.flags:
            bits = (TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER)
            body += self.ids(event, bits, pid, pid if tid is None else tid, time, cpu)
        return self.add(kind, body, misc)

    def comm(self, pid, name, tid=None, time=0, is_exec=False):
        tid = pid if tid is None else tid
        return self.side_band(COMM, self.pack("ii", pid, tid) + text(name), pid, tid, time, misc=is_exec << 13)

    def mmap(self, pid, start, length, path, offset=0, time=0, build_id=None, protection=5):
        identity = bytes(24) if build_id is None else (bytes([len(build_id), 0, 0, 0]) + build_id).ljust(24, b"\0")
        body = self.pack("iiQQQ", pid, pid, start, length, offset) + identity + self.pack("II", protection, 2)
        return self.side_band(MMAP2, body + text(path), pid, time=time, misc=USER | (build_id is not None) << 14)

    def kernel_mmap(self, start, length, name="[kernel.kallsyms]_text"):
        offset = start if name.startswith("[kernel.") else 0
        return self.side_band(MMAP, self.pack("iiQQQ", -1, 0, start, length, offset) + text(name), misc=KERNEL)

    def task(self, kind, pid, tid, parent, time):
        return self.side_band(kind, self.pack("iiiiQ", pid, parent, tid, parent, time), pid, tid, time)

    def fork(self, pid, parent, tid=None, time=0):
        return self.task(FORK, pid, pid if tid is None else tid, parent, time)

    def exit(self, pid, tid=None, time=0):
        return self.task(EXIT, pid, pid if tid is None else tid, 1, time)

    def round(self):
        return self.add(FINISHED_ROUND)

    def branches(self, event, entries):
        """Each is (from, to), (from, to, mispredicted) or (from, to, mispredicted, cycles)."""
        data = self.words([len(entries)] + [0] * bool(event.branch_type & BRANCH_HW_INDEX))
        for source, target, mispredicted, cycles in ((*entry, False, 0)[:4] for entry in entries):
            bit = 0 if mispredicted else 1
            flags = 1 << bit | cycles << 4 if self.order == "<" else 1 << 63 - bit | cycles << 44
            data += self.words([source, target, flags])
        return data + self.words([7] * len(entries) * bool(event.branch_type & BRANCH_COUNTERS))

    def sample(self, event=0, ip=0x1000, pid=10, tid=None, time=1, cpu=0, period=1, addr=0, mode=USER, counts=(),
               callchain=(), raw=b"", branches=(), registers=(), stack=b"", weight=0, data_source=0, physical=0,
               page_size=0):
        """`counts` has one value for each event, for a group that is read."""
        event = self.events[event]
        raw = padded(bytes(4) + raw)[4:]
        all_registers = self.words([2, *registers] if registers else [0])
        copied = self.words([len(padded(stack))]) + padded(stack) + self.words([len(stack)] * bool(stack))
        counters = [word for member, count in zip(self.events, counts) for word in (count, member.id)]
        later = {
            READ: self.words([len(counts), *counters]), CALLCHAIN: self.words([len(callchain), *callchain]),
            RAW: self.pack("I", len(raw)) + raw, BRANCH_STACK: self.branches(event, branches),
            REGS_USER: all_registers, STACK_USER: copied, WEIGHT | WEIGHT_STRUCT: self.words([weight]),
            DATA_SRC: self.words([data_source]), TRANSACTION: bytes(8), REGS_INTR: all_registers,
            PHYS_ADDR: self.words([physical]), CGROUP: bytes(8), DATA_PAGE_SIZE: self.words([page_size]),
            CODE_PAGE_SIZE: self.words([page_size]),
        }
        bits = (IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD)
        body = self.ids(event, bits, pid, pid if tid is None else tid, time, cpu, ip, addr, period)
        self.times.append(time)
        return self.add(SAMPLE, body + b"".join(part for bit, part in later.items() if event.sample_type & bit), mode)

    def build_id(self, path, build_id, mode=USER):
        body = self.pack("i", -1) + (build_id.ljust(20, b"\0") + bytes([len(build_id)])).ljust(24, b"\0")
        row = self.encode(0, padded(body + text(path)), mode | 1 << 15)
        self.features[FEATURE_BUILD_ID] = self.features.get(FEATURE_BUILD_ID, b"") + row
        return self

    def group(self, first, size, name="{anon_group}"):
        self.features[FEATURE_GROUP_DESC] = self.pack("I", 1) + self.string(name) + self.pack("II", first, size)
        return self

    def all_features(self):
        features = {}
        if self.events[0].name:
            features[FEATURE_EVENT_DESC] = self.pack("II", len(self.events), self.events[0].size) + b"".join(
                event.attribute(self.order) + self.pack("I", 1) + self.string(event.name) + self.words([event.id])
                for event in self.events)
        if self.times:
            features[FEATURE_SAMPLE_TIME] = self.words([min(self.times), max(self.times)])
        return dict(sorted({**features, **self.features}.items()))

    def data_offset(self):
        return 104 + sum(8 + event.size + 16 for event in self.events)

    def as_file(self, data=None, magic=None):
        data, features = b"".join(self.records) if data is None else data, self.all_features()
        ids = self.words([event.id for event in self.events])
        entries = b"".join(event.attribute(self.order) + self.words([104 + 8 * index, 8])
                           for index, event in enumerate(self.events))
        bitmap = sum(1 << feature for feature in features)
        header = (magic or self.words([0x32454C4946524550])) + self.words(
            [104, self.events[0].size + 16, 104 + len(ids), len(entries), self.data_offset(), len(data), 0, 0]
            + [bitmap >> 64 * word & 2**64 - 1 for word in range(4)])
        table, offset = b"", self.data_offset() + len(data) + 16 * len(features)
        for section in features.values():
            table += self.words([offset, len(section)])
            offset += len(section)
        return header + ids + entries + data + table + b"".join(features.values())

    def as_pipe(self, data=None):
        parts = [self.words([0x32454C4946524550, 16])]
        parts += [self.encode(HEADER_ATTR, event.attribute(self.order) + self.words([event.id]))
                  for event in self.events]
        for feature, section in self.all_features().items():
            if feature == FEATURE_TRACING_DATA:
                parts += [self.encode(TRACING_DATA, self.pack("II", len(padded(section)), 0)), padded(section)]
            else:
                parts.append(self.encode(HEADER_FEATURE, self.words([feature]) + padded(section)))
        return b"".join(parts) + (b"".join(self.records) if data is None else data)

    def write(self, path="perf.data"):
        Path(path).write_bytes(self.as_file())
        return Path(path)
