"""brisk kvm, on synthetic recordings."""

import re
import struct
from pathlib import Path

import pytest

from support import perfdata
from support.tools import Program, compile_program
from support.tracing import Tracepoint, TraceRecording

GUEST_KERNEL, GUEST_USER = 4, 5
TEXT, MODULE = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
ENTRY = Tracepoint("kvm:kvm_entry", "unsigned int vcpu_id", '"vcpu %u", REC->vcpu_id')
EXIT = Tracepoint(
    "kvm:kvm_exit", "unsigned int exit_reason; u32 isa",
    '"reason %s", REC->isa == 1 ? __print_symbolic(REC->exit_reason, { 10, "CPUID" }, { 12, "HLT" }) : '
    '__print_symbolic(REC->exit_reason, { 0x72, "cpuid" })')
MMIO = Tracepoint("kvm:kvm_mmio", "u32 type; u64 gpa", '""')
PORT = Tracepoint("kvm:kvm_pio", "unsigned int rw; unsigned int port", '""')


def exits(brisk, *options):
    """The name, count, shortest and longest time of each row."""
    rows = re.findall(r"^ *(\S+) +(\d+) +\S+% +\S+% +(\S+)us +(\S+)us", brisk("kvm", "stat", "report", *options), re.M)
    return [(name, *map(float, numbers)) for name, *numbers in rows]


def add_exit(recording, start, length, tid=7, vcpu=0, inner=(), **values):
    """Times are microseconds."""
    recording.hit(EXIT, 1000 * start, tid, **values)
    for time, tracepoint, fields in inner:
        recording.hit(tracepoint, 1000 * (start + time), tid, **fields)
    recording.hit(ENTRY, 1000 * (start + length), tid, vcpu_id=vcpu)


def test_exits_by_reason(brisk):
    recording = TraceRecording(ENTRY, EXIT)
    add_exit(recording, 100, 2, exit_reason=10, isa=1)
    add_exit(recording, 200, 4, exit_reason=10, isa=1)
    add_exit(recording, 300, 50, tid=8, vcpu=1, exit_reason=0x72, isa=2)
    add_exit(recording, 400, 9, exit_reason=99, isa=1)
    recording.hit(EXIT, 500_000, 7, exit_reason=10, isa=1).lost(10**9).hit(ENTRY, 10**9 + 1, 7).write("perf.data.guest")
    assert exits(brisk) == [("CPUID", 2, 2, 4), ("0x63", 1, 9, 9), ("cpuid", 1, 50, 50)]
    assert [row[0] for row in exits(brisk, "-k", "time")] == ["cpuid", "0x63", "CPUID"]
    assert exits(brisk, "--vcpu", "1") == exits(brisk, "-p", "8") == [("cpuid", 1, 50, 50)]
    assert re.findall(r"vcpu 1: .*", brisk("kvm", "stat", "report", "--duration", "10")) == [
        "vcpu 1: cpuid event took 50usec"
    ]
    assert "has no kvm:kvm_mmio" in brisk.fails("kvm", "stat", "report", "--event", "mmio")


def test_exits_by_address_and_port(brisk):
    recording = TraceRecording(ENTRY, EXIT, MMIO, PORT)
    add_exit(recording, 100, 10, inner=[(1, MMIO, dict(type=0, gpa=0x80)), (7, MMIO, dict(type=1, gpa=0x80))])
    add_exit(recording, 200, 10, inner=[(2, MMIO, dict(type=2, gpa=0x80))])
    add_exit(recording, 300, 10, inner=[(4, PORT, dict(rw=1, port=0x3F8))])
    recording.write("perf.data.guest")
    assert exits(brisk, "--event", "mmio") == [("0x80:R", 1, 7, 7), ("0x80:W", 1, 8, 8)]
    assert exits(brisk, "--event", "ioport") == [("0x3f8:POUT", 1, 6, 6)]


def test_arm64_exits(brisk):
    entry = Tracepoint("kvm:kvm_entry", "unsigned long vcpu_pc", '""')
    leaving = Tracepoint(
        "kvm:kvm_exit", "int ret; unsigned int esr_ec",
        '"%s: 0x%04x (%s)", __print_symbolic(REC->ret, {0, "IRQ"}, {2, "TRAP"}), REC->esr_ec, '
        '__print_symbolic(REC->esr_ec, {(0x00), "UNKNOWN"}, {(0x24), "DABT_LOW"})')
    recording = TraceRecording(entry, leaving, architecture="aarch64").hit(leaving, 1000, 7).hit(entry, 2000, 7)
    recording.hit(leaving, 3000, 7, ret=2, esr_ec=0x24).hit(entry, 6000, 7).write("perf.data.guest")
    assert exits(brisk) == [("DABT_LOW", 1, 3, 3), ("IRQ", 1, 1, 1)]
    assert "leave out --vcpu" in brisk.fails("kvm", "stat", "report", "--vcpu", "0")


def write_guest_files(kallsyms, modules, function):
    for path, text in (
        (kallsyms, f"{TEXT:x} T _text\n{TEXT + 16:x} T {function}\n{TEXT + 64:x} T _etext\n{MODULE:x} t poll\t[net]\n"),
        (modules, f"net 4096 0 - Live 0x{MODULE:x}\n"),
    ):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)


def profile(brisk, *options):
    text = brisk("kvm", *options, "report", "--stdio", "-F", "sample,dso,sym")
    return sorted(tuple(line.split()) for line in text.splitlines() if line.strip() and not line.startswith("#"))


@pytest.fixture
def samples():
    recording = perfdata.Recording().comm(10, "vm").comm(20, "vm").sample(ip=TEXT + 20, mode=perfdata.KERNEL)
    recording.sample(ip=TEXT + 20, mode=GUEST_KERNEL).sample(ip=MODULE + 8, mode=GUEST_KERNEL)
    recording.sample(ip=TEXT + 20, mode=GUEST_KERNEL, pid=20)
    for name in "guest", "host", "kvm":
        recording.write(f"perf.data.{name}")


@pytest.mark.threads
def test_guest_symbols(brisk, samples):
    write_guest_files("kallsyms", "modules", "spin")
    guests = [("1", "[net]", "[g]", "poll"), ("2", "[guest.kernel.kallsyms]", "[g]", "spin")]
    host = [("1", "[unknown]", "[k]", f"0x{TEXT + 20:x}")]
    assert profile(brisk, "--guestkallsyms", "kallsyms", "--guestmodules", "modules") == guests
    assert profile(brisk, "--guestkallsyms", "kallsyms") == guests
    assert profile(brisk, "--guestkallsyms", "kallsyms", "--host") == sorted(guests + host)
    assert profile(brisk, "--guestkallsyms", "kallsyms", "--host", "--no-guest") == host
    assert "[g] spin" in brisk("kvm", "--guestkallsyms", "kallsyms", "diff")
    assert "--guestkallsyms: missing" in brisk.fails("kvm", "--guestkallsyms", "missing", "report")


def test_each_mounted_guest_has_its_own_symbols(brisk, samples):
    for pid, function in (10, "first"), (20, "second"):
        write_guest_files(f"guests/{pid}/proc/kallsyms", f"guests/{pid}/proc/modules", function)
    assert profile(brisk, "--guestmount", "guests") == [
        ("1", "[guest.kernel.kallsyms.10]", "[g]", "first"), ("1", "[guest.kernel.kallsyms.20]", "[g]", "second"),
        ("1", "[net]", "[g]", "poll")]
    assert "is not a folder" in brisk.fails("kvm", "--guestmount", "nowhere", "report")


@pytest.mark.parametrize("slide", [0, 0x200000])
def test_guest_vmlinux(brisk, slide):
    Path("kernel.c").write_text("void _text(void) {}\nvoid spin(void) {}\n")
    compile_program(Path("kernel.c"), "vmlinux", "-nostdlib", "-static", "-Wl,-e,spin")
    addresses = {
        name: int(address, 16) + slide
        for address, _, name in map(str.split, Program.find("nm")("vmlinux").splitlines())
    }
    recording = perfdata.Recording()
    if slide:
        place = struct.pack("<iiQQQ", 0, 0, addresses["_text"], 4096, addresses["_text"])
        recording.side_band(perfdata.MMAP, place + perfdata.text("[guest.kernel.kallsyms]_text"), misc=GUEST_KERNEL)
    recording.sample(ip=addresses["spin"], mode=GUEST_KERNEL).write("perf.data.guest")
    assert profile(brisk, "--guestvmlinux", "vmlinux") == [("1", "[guest.kernel.kallsyms]", "[g]", "spin")]


def test_guest_code_in_the_host_process(brisk):
    perfdata.Recording().mmap(10, 0x1000, 0x1000, "/selftest").sample(ip=0x1100, mode=GUEST_USER).write(
        "perf.data.guest"
    )
    assert [profile(brisk, *options)[0][1] for options in ([], ["--guest-code"])] == ["[unknown]", "selftest"]
