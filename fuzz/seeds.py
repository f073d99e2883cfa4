"""Valid inputs for each target, from the tests' generators."""

import io
import json
import lzma
import random
import shutil
import struct
import subprocess
import tarfile
import zlib
from pathlib import Path
from typing import Callable

from support import summaries
from support.jitdump import eh_frame
from support.scheduler import ALL
from support.tracing import Tracepoint, tracing_data

import recordings
from readers import ALL_RECORDING_READERS, FILE_TARGETS, MAIN_READERS, RECORDING_READERS
from recordings import CODE, KERNEL, MODULE

SUBJECT = Path(__file__).resolve().with_name("subject.c")
KALLSYMS = (f"{KERNEL:x} T _text\n{KERNEL + 0x100:x} T schedule\n{KERNEL + 0x100:x} W alias\n"
            f"{KERNEL + 0x800:x} T _etext\n{MODULE:x} t poll\t[net]\n{MODULE + 0x40:x} d table\t[net]\n")
JIT_MAP = f"{CODE:x} 40 first\n0x{CODE + 0x20:x} 0x100 LazyCompile:*second a.js:1\r\n{CODE:x} 0 Lpkg/Class;::method\n"
OBJECT_MAP = f"{CODE:x} 20 parse\n{CODE + 0x100:x} 40 walk\n"

PRINT_FORMATS = [
    '"%5d|%-5u|%#06x|%.*s|%*s|%c|%llo", REC->n, REC->big, REC->n, 2, REC->comm, 4, __get_str(path), 65, REC->big',
    '"%pS %ps %pI4 %pI6c %pM %pU %*ph %pISpc %*pbl", REC->big, REC->big, REC->raw, REC->raw, REC->raw, REC->raw, '
    '4, REC->raw, REC->raw, 9, REC->raw',
    '"%s %s", __print_flags(REC->n, "|", {1, "A"}, {(1 << 2), "B"}), __print_symbolic(REC->n & ~1, {0, "none"})',
    '"%s %s %s %s", __print_hex(REC->raw, 4), __print_array(REC->raw, 2, 4), __get_bitmask(path), '
    '__print_hex_str(__get_dynamic_array(path), __get_dynamic_array_len(path))',
    '"%d %lu", (unsigned short)(REC->n / 3 % REC->raw[1] >> 2) ? -REC->n : !REC->big, sizeof(long) * (u64)REC->n',
    '"%d %s", ({ int a = REC->n; unsigned long b = a + 1; a < b ? a : b; }), __get_rel_str(name)',
]
EVENTS = [
    "cycles:ppu,instructions:k", "{cs,faults:u}:S", "name{task-clock,r1a8:GH}:W", "L1-dcache-load-misses",
    "cpu/event=0x3c,umask=1,inv,name='a,b',period=9,call-graph=dwarf/k", "uncore_imc/cas_count_read/", "mem-loads",
    "mem:0x1000/8:rw", "sched:sched_*", "sched:sched_switch/max-stack=3/", "duration_time", "%sdt_app:marker",
    "software/config=1,percore,no-inherit/",
]
METRICS = [
    "instructions / cycles", "(a + 2.5e3) * -b % 3 if #smt_on > 0 else min(c, max(d, 1))",
    "d_ratio(m1, m2) | a & b ^ c < 1\ncpu@event\\=1\\,umask\\=2@ + m2\nsource_count(x\\-y) + has_event(z)",
    "strcmp_cpuid_str(0x410fd490) * duration_time",
]
PROBES = [
    "group:event=parse+0x10 count name=$arg1:u32 +8(%di):string", "walk%return $retval", "parse@subject.c:3",
    "subject.c;total*", "%sdt_app:marker@/bin/app", "parse:2-9", "subject.c:5+3", "!_* & (get* | set[a-z])",
    "session:a,b image:*app cpu:0,1 { event:cycles count:10 } { tgid:5 unit-mask:0x1 }",
]
CONFIG = """# comment
[report]
\tchildren = no ; another
\tsort_order = "comm,sym"
\tpercent-limit = 0.5
[call-graph]
\tprint-type = fractal
\tthreshold = 1
[hist "x"]
\tpercentage
"""
EVENT_TABLE = [
    {"EventName": "WALKS.ACTIVE", "EventCode": "0x08,0x09", "UMask": "0x10", "CounterMask": "1", "Invert": "1",
     "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001", "SampleAfterValue": "100003", "BriefDescription": "Walks"},
    {"EventName": "READS", "EventCode": "4", "Unit": "iMC", "PerPkg": "1", "ScaleUnit": "64Bytes", "Compat": "v2"},
    {"MetricName": "IPC", "MetricExpr": "instructions / cycles", "MetricGroup": "A;B", "ScaleUnit": "100%"},
]
DISASSEMBLY = """0000000000000370 <parse>:
 370:\t41 55 \tpush   %r13
 372:\t48 8d 05 00 00 00 00 \tlea    0x0(%rip),%rax        # 6b0 <table+0x8>
 379:\t00 00 \n\t\t\t37a: R_X86_64_PLT32\toutside-0x4
 37b:\t75 f3 \tjne    370 <parse>
 3b2:\te8 6a ff ff ff \tcall   320 <outside@plt>
 3b7:\tc3 \tret
"""
FOLDED = "main;parse;scan_[k] 12\napp;a b<c, d>;e_[j] 3\nmain;walk_[i] 1 2\n"
SCRIPT = """# comment
app 10/11 [001] 12.000001: 1000 cycles:u:
\tffffffff81000110 schedule+0x10 ([kernel.kallsyms])
\t            1100 space::name<int>(long) [clone .cold]+0x4 (/bin/app (deleted))
  subject.c:12
\t            1200 leaf (inlined)
\t               0 [unknown] (/tmp/perf-10.map)

two words 20 12.5: sched:sched_switch: prev_comm=a prev_pid=1
\t1100 Lpkg/Class;::method (/tmp/perf-20.map)

app 10 13.0: 5 cpu-clock:      1100 main+0x1 (/bin/app)
"""


def compile_subject(*flags: str, compiler: str = "gcc") -> bytes:
    small = "-nostdlib -shared -fPIC -Wl,-z,max-page-size=16,-z,noseparate-code,-z,norelro,--build-id".split()
    subprocess.run([compiler, "-O2", "-g", "-w", f"-fdebug-prefix-map={SUBJECT.parent}=/src", *small, *flags,
                    str(SUBJECT), "-o", "tmp/subject"], check=True)
    return Path("tmp/subject").read_bytes()


def changed_by_objcopy(binary: bytes, *options: str) -> bytes:
    Path("tmp/subject").write_bytes(binary)
    subprocess.run(["objcopy", *options, "tmp/subject"], check=True)
    return Path("tmp/subject").read_bytes()


def elf_files() -> list[bytes]:
    app = Path("root/bin/app").read_bytes()
    Path("tmp/embedded").write_bytes(lzma.compress(changed_by_objcopy(app, "--strip-debug"), preset=0))
    files = [
        app, zlib.compress(app, 0, 31), changed_by_objcopy(app, "--compress-debug-sections=zlib"),
        changed_by_objcopy(app, "--strip-all", "--add-section", ".gnu_debugdata=tmp/embedded"),
        changed_by_objcopy(app, "--strip-all", "--add-gnu-debuglink=root/bin/app"),
        compile_subject("-gdwarf-4", "-fno-asynchronous-unwind-tables"), compile_subject("-c"),
        compile_subject("-gsplit-dwarf"),
    ]
    return files + ([compile_subject("-gdwarf-5", compiler="clang")] if shutil.which("clang") else [])


def tracepoints() -> list[bytes]:
    fields = "int n; u64 big; char comm[8]; char raw[28]; u32 path; u32 name"
    texts = [point.text(1) for point in ALL] + [
        Tracepoint("kmem:kmalloc", fields, text).text(1).replace("u32 path", "__data_loc char[] path")
        .replace("u32 name", "__rel_loc char[] name").replace("char raw", "u8 raw") for text in PRINT_FORMATS]
    raw = struct.pack("<8xiQ8s28s4H8s", 5, KERNEL, b"app", b"\2\0\0P\n\0\0\1", 64, 4, 4, 4, b"/ab\0cde")
    section = tracing_data([("sched", texts[0]), ("kmem", texts[-5])], strings=b'0x5 : "text"\n')
    return [bytes([4 * (index < len(ALL)), len(raw)]) + raw + text
            for index, text in enumerate([*(text.encode() for text in texts), section])]


ARM_TELEMETRY = {
    "product_configuration": {"implementer": "0x41", "part_num": "0xd49", "major_revision": 0, "minor_revision": 3},
    "events": {"A": {"code": "0x11", "title": "t", "description": "d"}},
    "metrics": {"m": {"formula": "A / 2", "title": "t", "units": "percent"}, "n": {"formula": "m"}},
    "groups": {"function": {"F": {"events": ["A"]}}, "metrics": {"G": {"metrics": ["n"]}}},
    "methodologies": {"topdown_methodology": {"decision_tree": {
        "root_nodes": ["m"], "metrics": [{"name": "m", "next_items": ["G", "m"]}]}}},
}


def go_table(magic: int, call: bytes) -> bytes:
    """One function, with a call inlined from its third byte on."""
    names, files, values = b"main.f\0main.g\0\0\0", b"a.go\0\0\0\0", b"\0\2\x20\0\0\2\2\x1e\0\0\0\0"
    parts = [names, bytes(4), files, values + call]
    offsets = [72 + sum(map(len, parts[:count])) for count in range(5)]
    record = (struct.pack("<9I", 0, 0, 0, 0, 1, 1, 1, 3, 0) + bytes(4 * (magic & 1)) + b"\0\0\0\4"
              + struct.pack("<7I", 0, 0, 4, 0, 0, 0, offsets[3] + len(values)))
    return (struct.pack("<IHBB8Q", magic, 0, 1, 8, 1, 1, 0x1000, *offsets) + b"".join(parts)
            + struct.pack("<4I", 0, 16, 32, 0) + record)


def unwind_tables() -> list[bytes]:
    expression = b"\x77\x08\x80\0\x3f\x1a\x3b\x2a\x33\x24\x22\x12\x06\x28\1\0\x96"
    programs = [
        b"\x41\x0e\x10\x86\x02\x43\x0d\x06\x0a\x02\x09\x0c\x07\x08\xc6\x41\x0b\x09\x03\x04\x14\x05\x01\x07\x10",
        b"\x0f" + bytes([len(expression)]) + expression + b"\x10\x06\x02\x76\0\x16\x03\x01\x30\x2e\x08\x2d",
    ]
    header = b"\1\x1b\3\x3b" + struct.pack("<iIii", 0xFC, 1, 0, 0x118)
    debug_frame = (struct.pack("<II", 16, 2**32 - 1) + b"\4\0\x08\0\1\x78\x10\x0c\7\x08\x90\1"
                   + struct.pack("<IIQQ", 20 + len(programs[0]), 0, 0, 0x100) + programs[0])
    return [b"\1\0" + debug_frame, bytes([0, len(expression)]) + expression,
            *(bytes([0, len(index)]) + index + eh_frame(0x100, program) for program in programs
              for index in (header, b""))]


def summary_files() -> list[bytes]:
    bodies = [summaries.body_of(*summaries.random_sources(random.Random(count), count, stacks=4)) for count in (1, 3)]
    return [*bodies, summaries.file_of(bodies[0])]


def archives() -> list[bytes]:
    app, data = Path("root/bin/app").read_bytes(), io.BytesIO()
    at = app.index(b"GNU\0", app.index(struct.pack("=III", 4, 20, 3))) + 4
    build_id = app[at : at + 20].hex()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        link = tarfile.TarInfo(f".build-id/{build_id[:2]}/{build_id[2:]}")
        link.type, link.linkname = tarfile.SYMTYPE, f"../../bin/app/{build_id}"
        archive.addfile(link)
        for name, contents in (f"bin/app/{build_id}/elf", app), (f"[kernel.kallsyms]/{'1' * 40}/kallsyms", b"1 T a\n"):
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return [data.getvalue().rstrip(b"\0") + bytes(1024)]


def message(kind: int, body: bytes) -> bytes:
    """As the agent puts it in a lane."""
    body += bytes(-len(body) % 8)
    return struct.pack("=II", kind, 8 + len(body)) + body


def heap_messages() -> list[bytes]:
    """Blocks that are freed or not, and a mapping that is split and moved."""
    def note(action: int, address: int, size: int) -> bytes:
        snapshot = struct.pack("=QQiIII", 1, 2, 3, 0, 1, 16) + bytes(33 * 8 + 40) + struct.pack("=2Q", address, 7)
        return message(3, struct.pack("=3QIi", 5, address, size, action, 1) + snapshot * (action < 3))

    allocate, map_, end_move, free, unmap, begin_move = range(6)
    return [note(allocate, 0x100, 64) + note(allocate, 0x200, 1 << 20) + note(free, 0x100, 0),
            note(map_, 0x1000, 0x8000) + note(unmap, 0x2000, 0x1000) + note(begin_move, 0x3000, 0x2000)
            + note(end_move, 0x10000, 0x4000)]


def agent_messages() -> list[bytes]:
    """A description of some code and a snapshot that uses it, for each form of the table of lines."""
    table = agent_messages.__code__.co_linetable
    frames = b"".join(struct.pack("=4QiI", 0x1000 * depth, 7, 0x9000, 0x7000, 4, depth // 2) for depth in (1, 2))
    snapshot = message(2, struct.pack("=QQiIII", 1, 2, 3, 0, 2, 16) + bytes(33 * 8) + frames + bytes(16))
    headers = (struct.pack("=Qi4I2BH", 7, 10, 200, 2, 4, len(table), 2, 1, minor) for minor in (9, 10, 11))
    return [message(1, header + b"f\0a.py" + table) + snapshot * 2 for header in headers]


def encoded(*texts: str) -> list[bytes]:
    return [text.encode() for text in texts]


# The files, without the last byte that chooses their reader.
GENERATORS: dict[str, Callable[[], list[bytes]]] = {
    "recording": lambda: [make() for make in recordings.RECORDINGS.values()],
    "elf": elf_files,
    "tracepoint": tracepoints,
    "summary": summary_files,
    "jitdump": lambda: [recordings.jit_dump(order).data for order in "<>"],
    "text": lambda: encoded(FOLDED, SCRIPT),
    "unwind": unwind_tables,
    "go": lambda: [go_table(0xFFFFFFF0, struct.pack("<5I", 0, 0, 0, 7, 0)),
                   go_table(0xFFFFFFF1, struct.pack("<4I", 0, 7, 0, 0))],
    "symbol-list": lambda: encoded(JIT_MAP, OBJECT_MAP, KALLSYMS, f"net 4096 1 a,b, Live 0x{MODULE:x} (OE)\n"),
    "event": lambda: encoded(*EVENTS),
    "metric": lambda: encoded(*METRICS),
    "probe": lambda: encoded(*PROBES),
    "schedstat": lambda: [b"version %d\ntimestamp 5\ncpu0%s\ndomain0 %s%s\n" % (version, b" 7" * 9, head, b" 3" * count)
                          for version, head, count in ((15, b"0,13", 36), (17, b"MC 3", 45))],
    "python": lambda: [*agent_messages(), b"class A:\n @d(\n1)\n def f(): '''\n''' # (\n  x = 'a\\'' \\\n"],
    "heap": heap_messages,
    "archive": archives,
    "settings": lambda: encoded(CONFIG, json.dumps(EVENT_TABLE), json.dumps(ARM_TELEMETRY), DISASSEMBLY),
}


def readers_of(recording_name: str) -> list[str]:
    return list(dict.fromkeys(MAIN_READERS + RECORDING_READERS[recording_name.split("-")[0]]))


def for_each_reader(target: str, file: bytes) -> list[bytes]:
    if target not in FILE_TARGETS:
        return [file]
    return [file + bytes([choice]) for choice in range(len(FILE_TARGETS[target][1]))]


def seeds_of(target: str) -> list[bytes]:
    """Call it in the folder that world.py has filled."""
    files = GENERATORS[target]()
    if target != "recording":
        return [seed for file in files for seed in for_each_reader(target, file)]
    return [file + bytes([ALL_RECORDING_READERS.index(line)])
            for name, file in zip(recordings.RECORDINGS, files) for line in readers_of(name)]
