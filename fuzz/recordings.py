"""Small synthetic recordings of every kind, made with the tests' writer. Their binaries lie under ./root."""

import random
import subprocess
from typing import Any, Callable

from support import kernel_events
from support import perfdata as pd
from support.counts import StatRecording
from support.jitdump import DEBUG_INFO, Dump, MonotonicEvent, eh_frame
from support.scheduler import simulate
from support.tracing import Tracepoint, TraceRecording

APP, CODE, STACK = 0x5000_0000, 0x10000, 0x7000_0000
KERNEL, MODULE = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
TEXT_OFFSETS = range(0x310, 0x4A0, 9)
FRAME_REGISTERS = {"x86_64": 1 << 6 | 1 << 7 | 1 << 8, "aarch64": 0xF << 29}
GUEST_KERNEL, GUEST_USER = 4, 5
TOTALS, TOTALS_MAGIC, FEATURE_RANK, ONE_AS_DOUBLE = 65, 0x544F544B53495242, 240, 0x3FF << 52
SCHEDSTAT_CPU, SCHEDSTAT_DOMAIN, FEATURE_CPU_DOMAINS = 85, 86, 32
EVERY_FIELD = 2**25 - 1 & ~pd.AUX & ~pd.WEIGHT


def with_processes(recording: Any, binary: str = "/bin/app") -> Any:
    recording.kernel_mmap(KERNEL, 0x1000).kernel_mmap(MODULE, 0x1000, "/lib/modules/net.ko")
    recording.comm(10, "app", is_exec=True).mmap(10, APP, 0x2000, binary).mmap(10, CODE, 0x10000, "//anon")
    return recording.fork(10, 10, tid=11).fork(20, 10).comm(20, "child")


def add_features(recording: Any) -> None:
    """What a recorder says of the machine, by the features' numbers."""
    pack, string = recording.pack, recording.string
    cpus = pack("I", 1) + string("0-1")
    recording.features.update({
        4: string("6.1.0"), 5: string("6.1"), 7: pack("II", 2, 2), 8: string("a CPU"), 9: string("Vendor,6,1,1"),
        10: pack("Q", 1 << 20), 11: pack("I", 2) + string("brisk") + string("record"),
        13: 2 * cpus + pack("4I", 0, 0, 1, 0) + cpus + bytes(8), 14: pack("IIQQ", 1, 0, 9, 5) + string("0-1"),
        16: pack("II", 1, 4) + string("cpu"),
        20: pack("6I", 1, 1, 1, 64, 64, 8) + string("Data") + string("32K") + string("0"),
        22: pack("7Q", 1, 1 << 27, 1, 0, 2, 2, 3), 23: pack("Q", 1),
        28: pack("I", 1) + string("branches") + string("32"), 29: pack("IIQQ", 1, 1, 10**18, 5),
        30: pack("I", 1) + string("cpu_core") + string("0-1"),
        31: pack("II", 1, 1) + string("precise") + string("3") + string("cpu"),
    })


def frame_pointers(order: str = "<") -> Any:
    chance = random.Random(1)
    recording = with_processes(pd.Recording(pd.Event(sample_type=pd.BASIC | pd.CPU | pd.CALLCHAIN), order=order))
    recording.build_id("/bin/gone", b"1" * 20).mmap(20, APP + 0x1000, 0x2000, "/bin/gone")
    add_features(recording)
    for number in range(1, 13):
        kernel = [pd.CONTEXT_KERNEL, KERNEL + 0x110, MODULE + 8] * (number % 3 == 0)
        user = [APP + offset for offset in chance.sample(TEXT_OFFSETS, 3)] + [CODE + 0x10] * (number % 2)
        pid, tid = chance.choice([(10, 10), (10, 11), (20, 20)])
        recording.sample(ip=(kernel[1:] + user)[0], pid=pid, tid=tid, time=number * 10**8, cpu=number % 2, period=1000,
                         mode=pd.KERNEL if kernel else pd.USER, callchain=[*kernel, pd.CONTEXT_USER, *user])
        if number % 4 == 0:
            recording.side_band(pd.SWITCH, b"", pid, tid, number * 10**8 + 5, misc=1 << 13)
            recording.side_band(pd.SWITCH, b"", pid, tid, number * 10**8 + 900).round()
    recording.side_band(pd.LOST, recording.words([100, 5]), time=13 * 10**8)
    recording.side_band(pd.THROTTLE, recording.words([13 * 10**8, 100, 100]), time=13 * 10**8)
    recording.side_band(pd.KSYMBOL, recording.pack("QIHH", MODULE + 0x2000, 64, 1, 0) + pd.text("bpf_prog"))
    return recording.exit(20, time=14 * 10**8)


def copied_stacks(architecture: str = "x86_64", binary: str = "/bin/app", step: int = 5) -> Any:
    chance = random.Random(2)
    event = pd.Event(sample_type=pd.BASIC | pd.CALLCHAIN | pd.REGS_USER | pd.STACK_USER,
                     user_registers=FRAME_REGISTERS[architecture], stack_size=96)
    recording = with_processes(pd.Recording(event, architecture=architecture), binary)
    for time, offset in enumerate(TEXT_OFFSETS[::step], 1):
        words = [APP + chance.choice(TEXT_OFFSETS) if at % 2 else STACK + 8 * at + 16 for at in range(12)]
        link = [words[1]] * (architecture == "aarch64")
        recording.sample(ip=APP + offset, time=time, registers=[STACK + 16, *link, STACK, APP + offset],
                         stack=recording.words(words))
    return recording


def groups(order: str = "<") -> Any:
    """A leader that samples every field and reads its member."""
    events = [pd.Event(name, config=index, sample_type=EVERY_FIELD, read_format=pd.FORMAT_GROUP | pd.FORMAT_ID,
                       user_registers=3, interrupt_registers=3, branch_type=8)
              for index, name in enumerate(["cycles", "instructions"])]
    recording = with_processes(pd.Recording(*events, order=order)).group(0, 2)
    recording.features[pd.FEATURE_BRANCH_STACK] = b""
    for time, offset in enumerate(TEXT_OFFSETS[::12], 1):
        recording.sample(ip=APP + offset, time=time, counts=[10 * time, 30 * time], callchain=[APP + offset],
                         branches=[(APP + offset, APP + 0x400, True, 3), (APP + 0x3F0, APP + 0x410)], raw=b"raw",
                         registers=[1, 2], stack=bytes(16), addr=STACK, weight=90, data_source=0x68100142,
                         physical=0x77000, page_size=4096).round()
    return recording


def deferred_stacks() -> Any:
    flags = (pd.SAMPLE_ID_ALL, pd.DEFER_CALLCHAIN)
    recording = with_processes(pd.Recording(pd.Event(sample_type=pd.BASIC | pd.CALLCHAIN, flags=flags)))
    for cookie in 1, 2:
        recording.sample(time=10 * cookie, mode=pd.KERNEL,
                         callchain=[pd.CONTEXT_KERNEL, KERNEL + 0x110, pd.CONTEXT_DEFERRED, cookie])
        recording.side_band(pd.CALLCHAIN_DEFERRED, recording.words([cookie, 1, APP + 0x400]), 10, time=10 * cookie + 1)
    recording.add(pd.AUXTRACE, recording.words([16, 0, 0, 0, 0])).records.append(bytes(16))
    return recording


def totals(order: str = "<") -> Any:
    """What only brisk records: rows of totals, a rank, and time off the CPU."""
    fields = pd.BASIC | pd.IDENTIFIER | pd.CALLCHAIN
    events = pd.Event("cpu-clock", pd.SOFTWARE, 0, fields), pd.Event("offcpu-time", pd.SOFTWARE, 10, fields)
    recording = with_processes(pd.Recording(*events, order=order))
    recording.features[FEATURE_RANK] = recording.pack("III", 1, 2, 4)

    def add_row(kind: int, time: int, *values: int, names: bytes = b"") -> None:
        recording.add(TOTALS, recording.words([TOTALS_MAGIC, 1, kind, time, *values]) + pd.padded(names))

    add_row(1, 1, 1, 0)
    add_row(2, 1, 0, 0, ONE_AS_DOUBLE, names=b"cpu-clock\0ns\0")
    add_row(2, 1, 1, 2**64 - 1, ONE_AS_DOUBLE, names=b"instructions\0\0")
    for time in 10**8, 2 * 10**8:
        for event in 0, 1:
            recording.sample(event, APP + 0x400, time=time - 9, period=10**7, callchain=[APP + 0x400, APP + 0x420])
        add_row(3, time, 10**8, 10**7, 9 * 10**6, 10**6)
        add_row(4, time, 0, 10**7, 10**7, 10**7)
        add_row(4, time, 1, 5000, 10**7, 10**6)
        add_row(5, time, 10, 11, 10**7, 9 * 10**6, 10**6)
    add_row(6, 3 * 10**8, 10, 11, 1, 5000)
    add_row(7, 3 * 10**8, 10**7, 10**6)
    return recording


def rare_records(order: str = "<") -> Any:
    """One of each type that the other recordings lack."""
    recording = with_processes(pd.Recording(pd.Event(sample_type=pd.BASIC | pd.CPU | pd.IDENTIFIER), order=order))
    pack, words = recording.pack, recording.words
    thread = pack("ii", 10, 10)
    from_tool = {
        67: pack("i", -1) + b"2" * 20 + bytes(4) + pd.text("/bin/other"), 69: words([1, 100, 0, 0, 10]),
        70: words([1, 0]), 73: words([1, 10]) + b"app".ljust(16, b"\0"), 74: pack("4H", 0, 2, 0, 1),
        78: words([2, 100]) + pd.text("renamed"), 79: words([1, 2, 3, 4, 5, 1]), 82: b"",
    }
    from_kernel = {
        6: words([5, 100, 100]), 8: thread + words([7]), 11: words([0, 16, 1]), 12: thread, 13: words([3]), 15: thread,
        16: thread + words([2, 1, 2, 3, 4]), 18: pack("HHI", 1, 0, 5) + bytes(8), 19: words([5]) + pd.text("/job"),
        20: pack("QHH", KERNEL + 0x110, 2, 2) + b"\x66\x90\xeb\0", 21: words([1]),
    }
    for kind, body in from_tool.items():
        recording.add(kind, body)
    for kind, body in from_kernel.items():
        recording.side_band(kind, body, 10, time=kind)
    for time, mode in enumerate([pd.USER, pd.HYPERVISOR, GUEST_KERNEL, GUEST_USER], 30):
        recording.sample(ip=APP + 0x400, time=time, mode=mode)
    return recording


def jit_dump(order: str = "<") -> Any:
    lines = [(CODE + 0x10, 3, "/src/subject.c"), (CODE + 0x20, 5, "b.js")]
    frames = eh_frame(0x40, b"\x41\x0e\x10")
    dump = Dump(order=order).load(3, CODE, "JS:*first /src/a.js:1:2", bytes(0x40), lines, frames)
    dump.add(DEBUG_INFO, 4, dump.pack("QQ8sIIQ", 0, 0, b"BRISKFUN", 1, 1, CODE + 0x800) + b"interpreted\0")
    dump.add(DEBUG_INFO, 5, dump.pack("QQ8sIi", CODE + 0x20, 0, b"BRISKINT", 1, 2))
    return dump.load(5, CODE + 0x20, "second", b"\x55\x90\xc3" * 16).move(7, 0, CODE, CODE + 0x100, 0x40).add(3, 9, b"")


def jit(dump: str = "/jit-10.dump") -> Any:
    event = MonotonicEvent(pd.BASIC | pd.CALLCHAIN | pd.REGS_USER | pd.STACK_USER,
                           user_registers=FRAME_REGISTERS["x86_64"], stack_size=32)
    recording = with_processes(pd.Recording(event)).mmap(10, 0x1000, 0x1000, dump, time=2)
    for time, offset in (4, 0x11), (6, 0x21), (6, 5), (8, 0x121), (8, 0x400):
        recording.sample(ip=CODE + offset, time=time, registers=[STACK, STACK, CODE + offset],
                         stack=recording.words([STACK + 16, CODE + 0x22, 0, APP + 0x400]))
    return recording


def system_calls() -> Any:
    entry = Tracepoint("raw_syscalls:sys_enter", "long id; char args[48]", '"NR %ld", REC->id')
    entry.fields[-1] = ("unsigned long args[6]", "args", "48s")
    leaving = Tracepoint("raw_syscalls:sys_exit", "long id; long ret", '"NR %ld = %ld", REC->id, REC->ret')
    path = Tracepoint("probe:vfs_getname", "char pathname[16]", '"%s", REC->pathname')
    recording = with_processes(TraceRecording(entry, leaving, path))
    for time, (number, result) in enumerate([(257, 3), (0, 100), (9, -12), (72, 4), (3, 0), (59, 0)], 1):
        recording.hit(entry, time * 10**6, 10, id=number, args="\3").hit(path, time * 10**6 + 1, 10, pathname="/a")
        recording.hit(leaving, time * 10**6 + 900, 10, id=number, ret=result)
    return recording


def guest_exits() -> Any:
    entry = Tracepoint("kvm:kvm_entry", "unsigned int vcpu_id", '"vcpu %u", REC->vcpu_id')
    leaving = Tracepoint("kvm:kvm_exit", "unsigned int exit_reason; u32 isa",
                         '"%s", __print_symbolic(REC->exit_reason, { 10, "CPUID" }, { 30, "IO" })')
    memory = Tracepoint("kvm:kvm_mmio", "u32 type; u64 gpa", '"%llx", REC->gpa')
    recording = TraceRecording(entry, leaving, memory)
    for time in 1, 2, 3:
        recording.hit(leaving, time * 10**6, 7, exit_reason=10 * time, isa=1)
        recording.hit(memory, time * 10**6 + 5, 7, type=time % 3, gpa=0x80).hit(entry, time * 10**6 + 5000, 7)
    return recording


def power_and_input() -> Any:
    idle, speed = (Tracepoint(f"power:cpu_{name}", "u32 state; u32 cpu_id", '""') for name in ("idle", "frequency"))
    entry = Tracepoint("syscalls:sys_enter_read", "long fd", '""')
    leaving = Tracepoint("syscalls:sys_exit_read", "long ret", '""')
    recording = TraceRecording(idle, speed, entry, leaving, with_stacks=True).comm(7, "reader")
    for time in 10**7, 2 * 10**7:
        recording.hit(idle, time, 0, state=1).hit(speed, time + 1, 0, state=10**6).hit(entry, time + 2, 7, fd=3)
        recording.hit(idle, time + 10**6, 0, state=2**32 - 1).hit(leaving, time + 10**6, 7, stack=[KERNEL], ret=99)
    return recording


def counts() -> Any:
    recording = StatRecording([("task-clock", 1, 1), ("cycles", 0, 0)], cpus=(0, 1), interval=1000)
    for time in 1, 2:
        for event, cpu in (0, 0), (0, 1), (1, 0), (1, 1):
            recording.count(event, 1000 * time, 1000 * time, 800 * time, cpu)
        recording.end(time * 10**9, time == 2)
    return recording


def packed_records(recording: Any, kind: int, records: bytes) -> bytes:
    """One zstd stream, cut into pieces that records straddle."""
    stream = subprocess.run(["zstd", "-c", "--no-check"], input=records, capture_output=True, check=True).stdout
    pieces = [stream[at : at + 200] for at in range(0, len(stream), 200)]
    if kind == pd.COMPRESSED2:
        pieces = [recording.words([len(piece)]) + pd.padded(piece) for piece in pieces]
    recording.features[27] = recording.pack("5I", 1, 1, 3, 4, 1 << 19)
    return b"".join(recording.encode(kind, piece) for piece in pieces)


def compressed(recording: Any, kind: int, form: str) -> bytes:
    return bytes(getattr(recording, form)(packed_records(recording, kind, b"".join(recording.records))))


def scheduler_counters(version: int) -> Any:
    """Two readings of two CPUs, each with one domain."""
    recording, domain_values = pd.Recording(), 45 if version == 17 else 36
    for jiffies in 5, 9:
        for cpu in range(2):
            head = recording.pack("QIHH", jiffies, cpu, version, 0)
            recording.add(SCHEDSTAT_CPU, head + recording.pack("6I3Q", *[jiffies] * 9))
            recording.add(SCHEDSTAT_DOMAIN, pd.padded(head + recording.pack("I", jiffies) * domain_values))
    names = b"".join(map(recording.string, ["MC"] * (version == 17) + ["3", "0-1"]))
    recording.features[FEATURE_CPU_DOMAINS] = recording.pack("II", version, 1) + b"".join(
        recording.pack("3I", cpu, 1, 0) + names for cpu in range(2))
    return recording


# Each name starts with the family of readers that makes most of it.
RECORDINGS: dict[str, Callable[[], Any]] = {
    "samples-fp": lambda: frame_pointers().as_file(),
    "samples-fp-swapped": lambda: frame_pointers(">").as_file(),
    "samples-pipe": lambda: frame_pointers().as_pipe(),
    "samples-zstd": lambda: compressed(frame_pointers(), pd.COMPRESSED, "as_file"),
    "samples-zstd-pipe": lambda: compressed(frame_pointers(), pd.COMPRESSED2, "as_pipe"),
    "samples-zstd-swapped": lambda: compressed(frame_pointers(">"), pd.COMPRESSED, "as_file"),
    "samples-dwarf": lambda: copied_stacks().as_file(),
    "samples-dwarf-arm64": lambda: copied_stacks("aarch64").as_file(),
    "samples-deferred": lambda: deferred_stacks().as_file(),
    "samples-totals": lambda: totals().as_file(),
    "samples-totals-pipe-swapped": lambda: totals(">").as_pipe(),
    "samples-rare": lambda: rare_records().as_file(),
    "samples-rare-swapped": lambda: rare_records(">").as_file(),
    "samples-jit": lambda: jit().as_file(),
    "groups": lambda: groups().as_file(),
    "groups-pipe-swapped": lambda: groups(">").as_pipe(),
    "sched": lambda: simulate(24, tasks=3)[0].as_file(),
    "sched-pipe": lambda: simulate(12, tasks=2)[0].as_pipe(),
    "sched-power": lambda: power_and_input().as_file(),
    "schedstat-15": lambda: scheduler_counters(15).as_file(),
    "schedstat": lambda: scheduler_counters(17).as_file(),
    "locks": lambda: kernel_events.simulate_contention(16, tasks=3)[0].as_file(),
    "allocations": lambda: kernel_events.simulate_allocations(24).as_file(),
    "work": lambda: kernel_events.simulate_work(40, (*kernel_events.WORK, kernel_events.SWITCH))[0].as_file(),
    "syscalls": lambda: system_calls().as_file(),
    "kvm": lambda: guest_exits().as_file(),
    "stat": lambda: counts().as_file(),
}
