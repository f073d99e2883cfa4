"""Names in the kernel, its modules, BPF programs and the vDSO."""

import gzip
import lzma
import os
import random
import shutil
from pathlib import Path

import pytest

from support.binaries import build_id_of, names_in, symbols_of
from support.perfdata import FEATURE_HOSTNAME, KERNEL, KSYMBOL, Recording, text
from support.tools import WORKLOADS, Program, compile_program

LINKED, MOVED, MODULE = 0xffffffff81000000, 0xffffffff9a000000, 0xffffffffc0100000
FEATURE_OS_RELEASE = 4
KERNEL_ID = bytes(range(1, 21))
UNKNOWN = "[unknown]"
KALLSYMS = f"""\
0000000000000000 A fixed_percpu_data
{LINKED:x} T _stext
{LINKED:x} T _text
{LINKED + 0x100:x} T first_alias
{LINKED + 0x100:x} t last_alias
{LINKED + 0x300:x} W weak
{LINKED + 0x200:x} t out_of_order
{LINKED + 0x210:x} r constant
{LINKED + 0x220:x} t $x
{LINKED + 0x400:x} T _etext
{MODULE + 0x40:x} t second\t[snd_pcm]
{MODULE:x} t first\t[snd_pcm]
"""
KALLSYMS_NAMES = {0x10: "_text", 0x100: "last_alias", 0x230: "out_of_order", 0x3ff: "weak"}


def kernel_recording(addresses, start=LINKED, build_id=KERNEL_ID, module=None, recording=None):
    recording = (recording or Recording()).kernel_mmap(start, 1 << 28)
    recording.features[FEATURE_OS_RELEASE] = recording.string("6.1-test")
    recording.build_id("[kernel.kallsyms]", build_id, KERNEL)
    if module:
        recording.kernel_mmap(MODULE, 0x4000, module)
    for time, address in enumerate(addresses, 1):
        recording.sample(ip=address, time=time, mode=KERNEL)
    return recording


def cache_kallsyms(contents=KALLSYMS):
    entry = Path.home() / ".debug/.build-id" / KERNEL_ID[:1].hex() / KERNEL_ID[1:].hex()
    entry.mkdir(parents=True)
    (entry / "kallsyms").write_text(contents)


@pytest.mark.parametrize("start", [LINKED, MOVED])
def test_cached_kallsyms_is_moved_to_where_the_kernel_was(brisk, start):
    cache_kallsyms()
    kernel_recording([start + distance for distance in KALLSYMS_NAMES], start).write()
    assert names_in(brisk) == list(KALLSYMS_NAMES.values())


@pytest.mark.parametrize("contents", [
    KALLSYMS, KALLSYMS.replace("\n", "\r\n"), KALLSYMS.replace("ffffffff", "FFFFFFFF").rstrip(),
], ids=["plain", "crlf", "upper"])
def test_given_kallsyms(brisk, contents):
    Path("kallsyms").write_text(contents)
    kernel_recording([MOVED + distance for distance in KALLSYMS_NAMES], MOVED).write()
    assert names_in(brisk, "--kallsyms", "kallsyms") == list(KALLSYMS_NAMES.values())


@pytest.mark.threads
@pytest.mark.parametrize("start, is_sorted", [(LINKED, True), (MOVED, True), (LINKED, False)])
def test_a_long_copy_read_in_pieces_names_as_one_read_whole(brisk, start, is_sorted):
    chance, offsets = random.Random(1), [0]
    while len(offsets) < 20000:
        offsets.append(offsets[-1] + chance.choice([0, 0, 16, 48]))
    lines = [f"{LINKED + offset:x} {'r' if 9000 < index < 11000 else chance.choice('tTWr')} function_{index}\n"
             for index, offset in enumerate(offsets)]
    lines = lines if is_sorted else lines[12000:] + lines[:12000]
    modules = [f"{MODULE + 4 * index:x} t part_{index}\t[snd_pcm]\n" for index in range(3000)]
    contents = "".join([f"{LINKED:x} T _text\n", *lines, *modules])
    cache_kallsyms(contents)
    Path("whole").write_text(contents)
    addresses = [*range(start, start + offsets[-1] + 64, 16), MODULE + 8, MODULE + 11000]
    kernel_recording(addresses, start, module="[snd_pcm]").write()
    words = ["script", "-F", "ip,sym,symoff"]
    named = brisk(*words)
    assert named == brisk(*words, "--kallsyms", "whole") and named.count("function_") > len(addresses) - 9
    assert ("part_2750" in named) == (start == LINKED)


@pytest.mark.parametrize("seed", range(4))
def test_damage_to_a_long_copy_spoils_only_names_near_it(brisk, seed):
    chance, count = random.Random(seed), 20000
    lines = [f"{LINKED + 16 * index:x} t function_{index}\n" for index in range(count)]
    scraps = ["", "\n", "\0", "]", " ", "\t[module]", "\r", "x" * 2000, "\n" * 2000, "\0" * 40000]
    damaged = chance.sample(range(count), 200)
    for index in damaged:
        kept = lines[index][:chance.randrange(len(lines[index]))]
        lines[index] = kept + chance.choice(scraps) + "\n"
    cache_kallsyms("".join([f"{LINKED:x} T _text\n", *lines]))
    sampled = sorted(set(range(1, count, 7)) - set(damaged))
    kernel_recording([LINKED + 16 * index for index in sampled]).write()
    assert names_in(brisk) == [f"function_{index}" for index in sampled]


def test_start_up_code_beyond_the_recorded_range(brisk):
    cache_kallsyms(KALLSYMS + f"{LINKED + (1 << 28) + 64:x} T start_kernel\n")
    kernel_recording([LINKED + (1 << 28) + 80, LINKED + (1 << 29), LINKED - 8]).write()
    assert names_in(brisk) == ["start_kernel", UNKNOWN, UNKNOWN]


def test_hidden_addresses_name_nothing(brisk):
    Path("kallsyms").write_text("".join("0" * 16 + line[16:] for line in KALLSYMS.splitlines(True)))
    kernel_recording([LINKED + 0x100]).write()
    result = brisk.run("script", "--kallsyms", "kallsyms")
    assert UNKNOWN in result.stdout and "no symbols with addresses" in result.stderr
    cache_kallsyms()
    kernel_recording([LINKED + 0x100], start=0).kernel_mmap(0, 0).write()
    result = brisk.run("script")
    assert UNKNOWN in result.stdout and "kptr_restrict" in result.stderr


def test_the_running_kernel_is_used_only_if_it_is_the_recorded_one(brisk):
    rows = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    addresses = {row[2]: int(row[0], 16) for row in rows if row[2] in ("_text", "schedule")}
    if len(addresses) < 2 or not all(addresses.values()):
        pytest.skip("kernel addresses are hidden")
    for build_id, name in ((bytes.fromhex(brisk("buildid-list", "-k")), "schedule"), (KERNEL_ID, UNKNOWN)):
        kernel_recording([addresses["schedule"] + 1], addresses["_text"], build_id).write()
        assert names_in(brisk) == [name]


@pytest.mark.parametrize("start, expected", [(LINKED, ["first", "second"]), (MOVED, [UNKNOWN] * 2)])
def test_modules_come_only_from_kallsyms_of_the_same_boot(brisk, start, expected):
    cache_kallsyms()
    kernel_recording([MODULE + 1, MODULE + 0x41], start, module="/lib/modules/6.1-test/snd-pcm.ko.xz").write()
    assert names_in(brisk) == expected


@pytest.fixture(scope="session")
def vmlinux(tmp_path_factory):
    if os.uname().machine != "x86_64":
        pytest.skip("links for x86-64")
    return compile_program(
        "inlined.c", tmp_path_factory.mktemp("kernel") / "vmlinux", "-O1", "-g", "-mcmodel=kernel", "-fno-pie",
        "-static", "-nostdlib", f"-Wl,-e,main,--build-id,--unresolved-symbols=ignore-all,-Ttext-segment={LINKED:#x}",
        f"-Wl,--defsym=_text={LINKED:#x}")


def test_vmlinux(brisk, vmlinux):
    place = symbols_of(vmlinux)["hidden"][0] - LINKED + MOVED
    kernel_recording([place], MOVED, build_id_of(vmlinux)).write()
    assert brisk("script", "-F", "ip,sym,dso,srcline", "-k", vmlinux).split()[1:] == [
        "hidden", f"({vmlinux})", "inlined.c:32"]
    Path("root/boot").mkdir(parents=True)
    shutil.copy(vmlinux, "root/boot/vmlinux-6.1-test")
    assert names_in(brisk, "--symfs", "root") == ["hidden"]


def test_vmlinux_of_another_build_is_refused(brisk, vmlinux):
    kernel_recording([symbols_of(vmlinux)["hidden"][0]]).write()
    result = brisk.run("script", "-k", vmlinux)
    assert UNKNOWN in result.stdout and "--vmlinux is not used" in result.stderr


@pytest.fixture(scope="session")
def module(tmp_path_factory):
    """Its functions are in sections of their own, which start at multiples of 256."""
    folder = tmp_path_factory.mktemp("module")
    compile_program("inlined.c", folder / "part.o", "-c", "-O1", "-g", "-ffunction-sections", "-falign-functions=256")
    Program.find("ld")("-r", "--build-id", "-o", folder / "snd-pcm.ko", folder / "part.o")
    return folder / "snd-pcm.ko"


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".zst"])
def test_module_files(brisk, module, suffix):
    path = Path("snd-pcm.ko" + suffix).resolve()
    pack = {"": bytes, ".gz": gzip.compress, ".xz": lzma.compress,
            ".zst": lambda data: Program.find("zstd")("-c", input=data, text=False)}[suffix]
    path.write_bytes(pack(module.read_bytes()))
    places = [MODULE, MODULE + 0x100]
    kernel_recording(places, module=str(path)).build_id(path, build_id_of(module), KERNEL).write()
    assert names_in(brisk) == ["outer", "hidden"]
    lines = (WORKLOADS / "inlined.c").read_text().splitlines()
    line = int(brisk("script", "-F", "ip,srcline").split(":")[-1])
    assert "hidden(long" in lines[line - 2]
    kernel_recording(places, module=str(path)).build_id(path, KERNEL_ID[::-1], KERNEL).write()
    assert names_in(brisk) == [UNKNOWN] * 2


def test_bpf_programs(brisk):
    recording = kernel_recording([])
    for time, flags in ((1, 0), (3, 1)):
        body = recording.pack("QIHH", MODULE, 64, 1, flags) + text("bpf_prog_1_filter")
        recording.side_band(KSYMBOL, body, time=time)
        recording.sample(ip=MODULE + 8, time=time + 1, mode=KERNEL)
    recording.write()
    assert names_in(brisk) == ["bpf_prog_1_filter", UNKNOWN]


def test_vdso(brisk):
    start, end = next([int(number, 16) for number in line.split()[0].split("-")]
                      for line in Path("/proc/self/maps").read_text().splitlines() if line.endswith("[vdso]"))
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        Path("vdso").write_bytes(os.pread(memory.fileno(), end - start, start))
    name, (place, _) = next(row for row in symbols_of("vdso", "-D").items() if "_clock_gettime" in row[0])

    def name_with(build_id, is_local, base=start):
        recording = Recording().mmap(1, base, end - start, "[vdso]").sample(pid=1, ip=base + place)
        if is_local:
            del recording.features[FEATURE_HOSTNAME]
        (recording.build_id("[vdso]", build_id) if build_id else recording).write()
        return names_in(brisk)[0]

    assert name_with(build_id_of("vdso"), False) == name_with(None, True) == name.split("@")[0]
    assert name_with(KERNEL_ID, True) == name_with(None, False) == UNKNOWN
    assert name_with(build_id_of("vdso"), True, base=0xf7f00000) == UNKNOWN
