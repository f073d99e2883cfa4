"""Tracepoint text, on synthetic recordings and against libtraceevent on every format of the running kernel."""

import ctypes
import ctypes.util
import random
import re
import struct
from pathlib import Path

import pytest

from support import perfdata
from support.scheduler import IS_PREEMPTED, SWITCH, WAKEUP, Scheduler
from support.tracing import Tracepoint, TraceRecording, tracepoint_event, tracing_data

KERNEL_START = 0xFFFFFFFF81000000
RAW_MARK = "[FAILED TO PARSE]"
ALLOCATION = Tracepoint(
    "kmem:kmalloc", "unsigned long call_site; void * owner; int error",
    '"at=%pS in=%ps owner=%s %s", REC->call_site, REC->call_site, REC->owner, REC->error < 0 ? "failed" : "fine"')


def allocation(**options):
    Path("kallsyms").write_text(
        f"{KERNEL_START:x} T _text\n{KERNEL_START + 0x100:x} T grow\n{KERNEL_START + 0x200:x} T _etext\n"
    )
    recording = TraceRecording(ALLOCATION, strings=b'0x5000 : "the owner"\n', **options).kernel_mmap(
        KERNEL_START, 0x200
    )
    return recording.hit(ALLOCATION, 1, 10, call_site=KERNEL_START + 0x110, owner=0x5000, error=-12)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_symbols_strings_and_signs(brisk, order, form):
    Path("perf.data").write_bytes(getattr(allocation(order=order), form)())
    assert brisk("script", "--kallsyms", "kallsyms", "-F", "trace") == "at=grow+0x10 in=grow owner=the owner failed\n"


def test_short_forms(brisk):
    Scheduler({7: "a", 8: "b"}, (SWITCH, WAKEUP)).switch(1, 0, 7).wake(2, 0, 8, target_cpu=1).switch(
        3, 0, 8, IS_PREEMPTED
    ).write()
    assert brisk("script", "-F", "trace", "--short-trace").splitlines()[1:] == [
        "b:8 [0] CPU:001",
        "a:7 [0] R ==> b:8 [0]",
    ]
    allocation().write()
    assert brisk("script", "--kallsyms", "kallsyms", "-F", "trace", "--short-trace").startswith("(grow+0x10) at=grow")


def test_unnamed_tracepoints_take_their_formats_names(brisk):
    recording = allocation()
    recording.events[0].name = None
    recording.write()
    assert brisk("evlist", "--trace-fields") == "kmem:kmalloc: trace_fields: call_site,owner,error\n"


def test_damaged_formats_leave_the_rest_of_each_line(brisk):
    recording = allocation()
    recording.features[perfdata.FEATURE_TRACING_DATA] = recording.features[perfdata.FEATURE_TRACING_DATA][:300]
    recording.write()
    result = brisk.run("script", "-F", "tid,event,trace")
    assert result.stdout.split() == ["10", "kmem:kmalloc:"]
    assert "tracepoints is damaged" in result.stderr and "lacks the format of kmem:kmalloc" in result.stderr


@pytest.fixture(scope="module")
def kernel_formats(tracefs):
    try:
        paths = [path for path in sorted(tracefs.glob("events/*/*/format")) if path.parts[-3] != "ftrace"]
        formats = [(path.parts[-3], path.parts[-2], path.read_text()) for path in paths]
    except OSError:
        formats = []
    return formats or pytest.skip("tracefs cannot be read")


def make_raw(text, choices):
    """Small numbers, since the library ignores signs; the unit test covers those."""
    fields = [
        (name, int(at), int(size)) for name, at, size in re.findall(r"field:(.*?);\s*offset:(\d+);\s*size:(\d+)", text)
    ]
    raw = bytearray(max(at + size for _, at, size in fields))
    for name, at, size in fields:
        if "_loc " in name:
            struct.pack_into("=HH", raw, at, len(raw) - (at + size) * ("__rel_loc" in name), 16)
            raw += b"some text here.\0"
        elif not size:
            raw += b"tail\0\0\0\0"
        elif "[" in name:
            contents = b"abc" if name.startswith("char") else struct.pack("=H", 2) + choices.randbytes(size)
            raw[at:at + size] = contents.ljust(size, b"\0")[:size]
        elif size in (1, 2, 4, 8) and "common_" not in name:
            struct.pack_into("=" + "BH.I...Q"[size - 1], raw, at, 1 if "bool" in name else choices.randrange(1, 9))
    struct.pack_into("=H", raw, 0, int(re.search(r"ID: (\d+)", text)[1]))
    return bytes(raw)


class Library:
    """libtraceevent, through its public functions and structures."""

    class Text(ctypes.Structure):
        _fields_ = [
            ("buffer", ctypes.c_void_p),
            ("size", ctypes.c_uint),
            ("length", ctypes.c_uint),
            ("rest", ctypes.c_char * 16),
        ]

    class Record(ctypes.Structure):
        _fields_ = [
            ("start", ctypes.c_char * 28),
            ("size", ctypes.c_int),
            ("data", ctypes.c_char_p),
            ("rest", ctypes.c_char * 32),
        ]

    def __init__(self):
        self.library = ctypes.CDLL(
            ctypes.util.find_library("traceevent") or pytest.skip("libtraceevent is not installed")
        )
        self.library.tep_alloc.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.library.tep_alloc())
        self.library.tep_set_long_size(self.handle, 8)
        self.library.tep_set_loglevel(0)

    def print(self, system, text, raw):
        self.library.tep_parse_event(self.handle, text.encode(), ctypes.c_ulong(len(text.encode())), system.encode())
        out, record = self.Text(), self.Record(size=len(raw), data=raw + bytes(4096))
        self.library.trace_seq_init(ctypes.byref(out))
        self.library.tep_print_event(self.handle, ctypes.byref(out), ctypes.byref(record), b"%s", b"INFO")
        printed = ctypes.string_at(out.buffer, out.length).decode(errors="surrogateescape")
        self.library.trace_seq_destroy(ctypes.byref(out))
        return printed


# Print formats that the library gets wrong. docs/differences.md has examples.
LIBRARY_FAULTS = {
    "names a flag whose value the kernel left unexpanded": r'\{[^"{}]*\b[A-Z]+_[A-Z_]+\b[^"{}]*, "',
    "names the flag in bit 63 when none is left": r'<< 63\)+, "',
    "prints >c< for %c with a character constant": r"\? '.' : '.'",
    "lacks bitmaps": r"%\*pb",
    "groups a - b + c to the right": r"REC->\w+ - REC->\w+ \+ ",
    "loses a comparison with a conditional": r"REC->\w+ < \(.*\?",
    "leaves a cast to bool out": r"\(bool\)",
    "takes a constant mask for flags that are set": r"__print_flags\(REC->\w+ & \(0x\w+ \|",
}


def test_every_format_of_the_running_kernel(brisk, kernel_formats):
    library, formats, choices = Library(), kernel_formats, random.Random(1)
    raws = [make_raw(text, choices) for _, _, text in formats]
    recording = perfdata.Recording(
        *(
            tracepoint_event(f"{system}:{name}", struct.unpack_from("=H", raw)[0])
            for (system, name, _), raw in zip(formats, raws)
        )
    )
    recording.features[perfdata.FEATURE_TRACING_DATA] = tracing_data([(system, text) for system, _, text in formats])
    for index, raw in enumerate(raws):
        recording.sample(index, pid=987654321, time=1 + index, raw=raw)
    recording.write()
    lines = brisk("script", "-F", "tid,trace").split("987654321 ")[1:]
    assert len(lines) == len(formats)
    agreed, unexplained = 0, []
    for (system, name, text), raw, ours in zip(formats, raws, lines):
        theirs = library.print(system, text, raw)
        if ours.split() == theirs.split():
            agreed += 1
        elif re.search(r"\?(\(\w+=|\s)", ours):  # The library takes a name that it does not know for 0.
            print(system, name, ours, theirs)
        elif RAW_MARK in ours and RAW_MARK not in theirs or RAW_MARK not in theirs and not any(
                re.search(fault, text) for fault in LIBRARY_FAULTS.values()):
            unexplained.append((system, name, ours, theirs))
    assert not unexplained
    assert agreed > 0.9 * len(formats)


@pytest.mark.release_only
@pytest.mark.perf_6_1
def test_perf_reads_our_recording_alike(brisk, perf, tracepoints):
    brisk("record", "-e", "sched:sched_process_e*,raw_syscalls:sys_enter", "true")
    ours = brisk("script")
    assert "sched_process_exec: filename=" in ours and ours == perf("script")
