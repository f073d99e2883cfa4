"""Synthetic recordings of tracepoints.

    recording = TraceRecording(SWITCH, WAKING)
    recording.hit(WAKING, time=5, tid=10, comm="app", pid=11).write()
"""

import re
import struct

from support import perfdata
from support.perfdata import CALLCHAIN, CPU, IDENTIFIER, IP, PERIOD, RAW, TID, TIME, Event, Recording

CODES = {"int": "i", "pid_t": "i", "long": "q", "u8": "B", "u32": "I", "unsigned int": "I", "u64": "Q", "void *": "Q",
         "unsigned long": "Q", "unsigned short": "H", "unsigned char": "B"}
COMMON = "unsigned short common_type; unsigned char common_flags; unsigned char common_preempt_count; int common_pid"
HEADER_PAGE = (b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
               b"\tfield: local_t commit;\toffset:8;\tsize:%d;\tsigned:1;\n"
               b"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
               b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n")


class Tracepoint:
    """`fields` are C declarations between semicolons, packed without padding."""

    def __init__(self, name, fields, print_format):
        self.name, self.print_format, self.fields = name, print_format, []
        for declaration in f"{COMMON}; {fields}".split("; "):
            kind, field, length = re.fullmatch(r"(.*) (\w+)(?:\[(\d+)\])?", declaration).groups()
            self.fields.append((declaration, field, f"{length}s" if length else CODES[kind]))
        self.layout = "".join(code for _, _, code in self.fields)

    def text(self, number):
        lines, offset = [], 0
        for declaration, _, code in self.fields:
            size = struct.calcsize("<" + code)
            lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{int(code in 'iq')};\n")
            offset += size
        return (f"name: {self.name.split(':')[1]}\nID: {number}\nformat:\n{''.join(lines[:4])}\n{''.join(lines[4:])}\n"
                f"print fmt: {self.print_format}\n")

    def pack(self, order, values):
        return struct.pack(order + self.layout, *(
            values.get(field, "").encode() if code.endswith("s") else values.get(field, 0)
            for _, field, code in self.fields))


def tracing_data(formats, order="<", long_size=8, strings=b""):
    """`formats` holds pairs of a system and the text of a format."""

    def sized(data, code="Q"):
        return struct.pack(order + code, len(data)) + data

    return b"".join([
        b"\x17\x08Dtracing0.6\0", struct.pack(order + "BBI", order == ">", long_size, 4096),
        b"header_page\0", sized(HEADER_PAGE % long_size), b"header_event\0", sized(b""),
        struct.pack(order + "II", 0, len(formats)),
        *(system.encode() + b"\0" + struct.pack(order + "I", 1) + sized(text.encode()) for system, text in formats),
        sized(b"", "I"), sized(strings, "I"), sized(b""),
    ])


def tracepoint_event(name, number, with_stacks=False):
    fields = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | RAW | CALLCHAIN * with_stacks
    return Event(name, perfdata.TRACEPOINT, number, fields, period=1)


class TraceRecording(Recording):
    def __init__(self, *tracepoints, cpus=2, with_stacks=False, strings=b"", **options):
        self.index = {tracepoint: index for index, tracepoint in enumerate(tracepoints)}
        self.with_stacks = with_stacks
        super().__init__(*(tracepoint_event(point.name, 1 + index, with_stacks) for point, index in self.index.items()),
                         **options)
        formats = [(point.name.split(":")[0], point.text(1 + index)) for point, index in self.index.items()]
        self.features[perfdata.FEATURE_TRACING_DATA] = tracing_data(formats, self.order, strings=strings)
        self.features[perfdata.FEATURE_NRCPUS] = self.pack("II", cpus, cpus)

    def hit(self, tracepoint, time, tid, cpu=0, stack=(), **values):
        """Does nothing if the recording lacks the tracepoint."""
        if tracepoint not in self.index:
            return self
        index = self.index[tracepoint]
        raw = tracepoint.pack(self.order, {"common_type": 1 + index, "common_pid": tid, **values})
        raw += bytes(-(4 + len(raw)) % 8)
        chain = self.words([1 + len(stack), perfdata.CONTEXT_KERNEL, *stack]) if self.with_stacks else b""
        start = self.pack("QQiiQIIQ", self.events[index].id, 0, tid, tid, time, cpu, 0, 1)
        self.times.append(time)
        return self.add(perfdata.SAMPLE, start + chain + self.pack("I", len(raw)) + raw, perfdata.KERNEL)

    def lost(self, time, cpu=0, count=100):
        return self.side_band(perfdata.LOST, self.words([self.events[0].id, count]), time=time, cpu=cpu)
