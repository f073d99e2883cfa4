"""Synthetic recordings with samples at chosen places in real ELF files."""

import re
import struct
from pathlib import Path

from support.perfdata import MMAP2, USER, Recording, text
from support.tools import Program

PID = 10
BASE = 0x5000_0000


def build_id_of(path):
    found = re.search(r"Build ID: (\w+)", Program.find("readelf").run("-n", path, status=None).stdout)
    return found and bytes.fromhex(found[1])


def symbols_of(path, *flags):
    """Each defined name's address and size."""
    rows = (line.split() for line in Program.find("nm")("-P", "--defined-only", *flags, path).splitlines())
    return {row[0]: (int(row[2], 16), int(row[3], 16) if len(row) > 3 else 0) for row in rows}


def code_segment(path):
    """The offset, address and size of the largest executable segment."""
    found = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ +R.E", Program.find("readelf")("-lW", path))
    return max(([int(number, 16) for number in segment] for segment in found), key=lambda segment: segment[2])


def sampled(path, addresses, name=None, identified=True, inode=None, recording=None):
    """
    A recording of a process that maps the file under `name`, with a sample at each of the file's
    own addresses. `inode` is (major, minor, number, generation).
    """
    recording = recording or Recording()
    offset, address, size = code_segment(path)
    name, skipped = name or Path(path).resolve(), offset % 4096
    mapping = recording.pack("iiQQQ", PID, PID, BASE, size + skipped, offset - skipped)
    identity = struct.pack("<IIQQ", *inode) if inode else bytes(24)
    recording.comm(PID, "app")
    recording.side_band(MMAP2, mapping + identity + recording.pack("II", 5, 2) + text(name), PID, misc=USER)
    if identified:
        recording.build_id(name, build_id_of(path))
    for time, place in enumerate(addresses, 1):
        ip = BASE + skipped + place - address
        recording.sample(pid=PID, ip=ip, time=time, callchain=[ip])
    return recording


def names_in(program, *options, **keywords):
    """The symbol of each sample in perf.data."""
    lines = program("script", "-i", "perf.data", "-F", "ip,sym", *options, **keywords).splitlines()
    return [line.split(maxsplit=1)[1] for line in lines]
