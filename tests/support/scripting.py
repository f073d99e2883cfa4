"""A small synthetic recording for the tests of scripts and filters."""

import re
import struct
import textwrap
from pathlib import Path

import pytest

from support import perfdata as pd
from support.tools import BUILD, Program

BASE = 0x400000
FIELDS = pd.BASIC | pd.IDENTIFIER | pd.CPU
PAGE = """\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;
"""
COMMON = """
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;
"""
REQUEST = """name: request
ID: 7
format:""" + COMMON + """
\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;
\tfield:unsigned int mode;\toffset:12;\tsize:4;\tsigned:0;
\tfield:int result;\toffset:16;\tsize:4;\tsigned:1;
\tfield:long size;\toffset:24;\tsize:8;\tsigned:1;
\tfield:u16 sectors[2];\toffset:32;\tsize:4;\tsigned:0;

print fmt: "%s %s", __print_flags(REC->mode, "|", { 1, "READ" }, { 2, "WRITE" }, { 4, "SYNC" }), \
__print_symbolic(REC->result, { 0, "OK" })
"""


def tracing_data(recording, system, text):
    def sized(content):
        return recording.pack("Q", len(content)) + content.encode()

    return b"".join([
        b"\x17\x08Dtracing0.6\0", bytes([recording.order == ">", 8]), recording.pack("I", 4096),
        b"header_page\0", sized(PAGE), b"header_event\0", sized(""), recording.pack("II", 0, 1),
        system.encode() + b"\0", recording.pack("I", 1), sized(text), recording.pack("IIQ", 0, 0, 0),
    ])


def request(path, mode, result, size, order="<"):
    text = path.encode() + b"\0"
    return struct.pack(order + "HBBiIIi4xqHH", 7, 1, 2, 10, len(text) << 16 | 36, mode, result, size, 3, 4) + text


class Demo:
    """`parse` and `main` are the addresses of a program's two functions."""

    def __init__(self, program):
        self.program = program
        symbols = re.findall(r"^(\w+) T (\w+)$", Program.find("nm")(self.program), re.MULTILINE)
        addresses = {name: BASE + int(address, 16) for address, name in symbols}
        self.parse, self.main = addresses["parse"], addresses["main"]

    def empty(self, *events, **options):
        return pd.Recording(*events, **options).comm(10, "app").mmap(10, BASE, 0x4000, self.program)

    def recording(self, order="<", system="demo", text=REQUEST):
        """Three samples of cycles with stacks, and two of a tracepoint."""
        tracepoint = pd.Event(f"{system}:request", pd.TRACEPOINT, 7, FIELDS | pd.RAW)
        recording = self.empty(pd.Event(sample_type=FIELDS | pd.CALLCHAIN), tracepoint, order=order)
        recording.features[pd.FEATURE_TRACING_DATA] = tracing_data(recording, system, text)
        inner, outer = [pd.CONTEXT_USER, self.parse, self.main + 8], [pd.CONTEXT_USER, self.main + 1]
        recording.sample(ip=self.parse, time=1, period=500, callchain=inner)
        recording.sample(1, ip=self.parse, time=2 * 10**9 + 5, cpu=3, raw=request("/etc/motd", 5, 0, 4096, order))
        recording.sample(ip=self.main + 1, time=3 * 10**9, period=300, callchain=outer)
        recording.sample(1, ip=self.main, time=4 * 10**9, raw=request("/missing", 2, -2, -2, order))
        return recording.sample(ip=self.parse, time=5 * 10**9, period=200, callchain=inner)


def script_file(text, language="python"):
    """Skips the test if brisk was built without the language."""
    if not (BUILD / "plugins" / language / f"{language}.so").exists():
        pytest.skip(f"brisk was built without its {language} plug-in")
    path = Path({"python": "script.py", "perl": "script.pl"}[language])
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return path
