"""Writes synthetic jitdump files, from the format's specification."""

import struct
from pathlib import Path

from support.perfdata import BASIC, EXCLUDE_GUEST, SAMPLE_ID_ALL, Event

LOAD, MOVE, DEBUG_INFO, CLOSE, UNWINDING = range(5)
USE_CLOCKID, CLOCKID_OFFSET, CLOCK_MONOTONIC = 25, 92, 1


class MonotonicEvent(Event):
    """As `record -k 1` makes it."""

    def __init__(self, sample_type=BASIC, **options):
        super().__init__(sample_type=sample_type, flags=(SAMPLE_ID_ALL, EXCLUDE_GUEST, USE_CLOCKID), **options)

    def attribute(self, order):
        fields = bytearray(super().attribute(order))
        struct.pack_into(order + "i", fields, CLOCKID_OFFSET, CLOCK_MONOTONIC)
        return bytes(fields)


class Dump:
    """Methods that add records return self. Loads are numbered from 0."""

    def __init__(self, pid=10, order="<", version=1, flags=0):
        self.pid, self.order, self.loads = pid, order, 0
        self.data = struct.pack(order + "6I2Q", 0x4A695444, version, 40, 62, 0xDEADBEEF, pid, 0, flags)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def add(self, kind, time, body):
        self.data += self.pack("IIQ", kind, 16 + len(body), time) + body
        return self

    def load(self, time, address, name, code=bytes(0x100), lines=(), frames=b""):
        """Each line is (address, line, file). `frames` is an .eh_frame."""
        if lines:
            entries = [self.pack("QII", at, line, 0) + file.encode("latin-1") + b"\0" for at, line, file in lines]
            body = self.pack("QQ", address, len(lines)) + b"".join(entries)
            self.add(DEBUG_INFO, time, body + bytes(-len(body) % 8))
        if frames:
            self.add(UNWINDING, time, self.pack("QQQ", len(frames) + 4, 4, 0) + frames + b"\1\xff\xff\xff")
        fields = self.pack("IIQQQQ", self.pid, self.pid, address, address, len(code), self.loads)
        self.loads += 1
        return self.add(LOAD, time, fields + name.encode() + b"\0" + code)

    def move(self, time, index, old, new, size=0x100):
        return self.add(MOVE, time, self.pack("IIQQQQQ", self.pid, self.pid, new, old, new, size, index))

    def write(self):
        path = Path(f"jit-{self.pid}.dump").resolve()
        path.write_bytes(self.data)
        return path


def eh_frame(code_size, instructions):
    """For one x86-64 function, placed after its code as V8 does."""
    common = bytes(4) + b"\1zR\0\1\x78\x10\1\x1b" + b"\x0c\7\x08\x90\1\0\0"
    distance = (code_size + 7) // 8 * 8 + 4 + len(common) + 8
    function = struct.pack("<IiI", 8 + len(common), -distance, code_size) + b"\0" + instructions
    function += bytes(-len(function) % 4)
    return b"".join(struct.pack("<I", len(entry)) + entry for entry in (common, function, b""))


def loads_of(dump):
    """{name: (address, size)}"""
    data, position, loads = dump.read_bytes(), 40, {}
    while position < len(data):
        kind, length = struct.unpack_from("=II", data, position)
        if kind == LOAD:
            loads[data[position + 56:].split(b"\0")[0].decode()] = struct.unpack_from("=QQ", data, position + 32)
        position += length
    return loads
