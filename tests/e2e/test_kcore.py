"""`record --kcore`, and reading the folder that it makes."""

import platform
import re
import struct
from pathlib import Path

import pytest

from support.guest import Guest
from support.perfdata import KERNEL, Recording
from support.tools import require_sampling
from support.toy_program import rows_of

TEXT, MODULE = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000


def call(source, target):
    return b"\xe8" + struct.pack("<i", target - source - 5)


@pytest.fixture
def folder():
    """A function of the kernel and one of a module, which both call `helper`."""
    copies = Path("perf.data/kcore_dir")
    copies.mkdir(parents=True)
    code = {TEXT: (b"\x90" * 16 + call(TEXT + 16, TEXT + 32)).ljust(32, b"\xc3") + b"\xc3" * 32,
            MODULE: (b"\xf4" + call(MODULE + 1, TEXT + 32)).ljust(64, b"\xc3")}
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<HHIQQQI6H", 4, 62, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    table = b"".join(struct.pack("<II6Q", 1, 7, 176 + 64 * i, start, 0, 64, 64, 1) for i, start in enumerate(code))
    (copies / "kcore").write_bytes(header + table + b"".join(code.values()))
    (copies / "kallsyms").write_text(f"{TEXT:x} T _text\n{TEXT + 16:x} T caller\n{TEXT + 32:x} T helper\n"
                                     f"{TEXT + 64:x} T _etext\n{MODULE:x} t poll\t[net]\n{MODULE + 8:x} t end\t[net]\n")
    recording = Recording().kernel_mmap(TEXT, 64).kernel_mmap(MODULE, 64, "[net]").comm(10, "app")
    recording.sample(ip=TEXT + 16, mode=KERNEL).sample(ip=MODULE, mode=KERNEL).write("perf.data/data")
    return copies


def test_names_and_code_come_from_the_folder(brisk, folder):
    assert [line.split()[1:] for line in brisk("script", "-F", "ip,sym,insn").splitlines()] == [
        "caller insn: e8 0b 00 00 00".split(), "poll insn: f4".split()]
    if platform.machine() == "x86_64":
        for function in "caller", "poll":
            assert re.search(r"call\w* +(\w+ <)?helper", brisk("annotate", "--stdio", function))


def test_a_copy_that_is_cut_gives_no_code(brisk, folder):
    (folder / "kcore").write_bytes((folder / "kcore").read_bytes()[:100])
    result = brisk.run("script", "-F", "ip,sym")
    assert "caller" in result.stdout and "kcore_dir/kcore" in result.stderr


def test_the_next_recording_sets_the_folder_aside(brisk, folder):
    require_sampling()
    brisk("record", "-e", "cpu-clock", "true")
    assert Path("perf.data").is_file() and Path("perf.data.old/kcore_dir/kcore").exists()
    brisk("record", "-e", "cpu-clock", "true")
    assert Path("perf.data.old").is_file()
    Path("mine/kcore_dir").mkdir(parents=True)
    for name in "data", "notes":
        Path("mine", name).touch()
    assert "mine" in brisk.fails("record", "-e", "cpu-clock", "-o", "mine", "true") and Path("mine/notes").exists()
    assert "one folder" in brisk.fails("record", "--kcore", "--switch-output", "true")


@pytest.mark.guest
def test_each_program_reads_the_others_folder(brisk, perf, tmp_path):
    """They are read outside the guest, where nothing else knows its kernel."""
    guest = Guest("amd64", tmp_path / "share")
    guest.run("""for program in brisk perf; do
            step $program $program record --kcore -e cpu-clock:k -o $program.data \\
                dd if=/dev/zero of=/dev/null count=99999
            cp -r $program.data /share
        done
        step pipe brisk record --kcore -o - true""", limit=600)
    assert "cannot write into a pipe" in guest.step("pipe", status=129).stderr
    for writer in "brisk", "perf":
        guest.step(writer)
        given = "-f", "-i", guest.folder / f"{writer}.data"
        names = [program("script", *given, "-F", "ip,sym") for program in (brisk, perf)]
        assert names[0] == names[1] and "unknown" not in names[0]
        hottest = rows_of(brisk("report", *given, "-s", "sym"))[0][2]
        listings = (program("annotate", "--stdio", *given, hottest) for program in (brisk, perf))
        ours, theirs = (re.findall(r"(\d+\.\d\d) +: +(ffff\w+): +(\w+)", listing) for listing in listings)
        assert ours == theirs and sum(float(share) for share, _, _ in ours) > 99
