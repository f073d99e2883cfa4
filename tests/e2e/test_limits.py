"""Input beyond the limits of docs/limits.md is refused by name, in 2 GB and 5 s of CPU time."""

import lzma
import struct
import tarfile
import zlib
from pathlib import Path

import pytest

import recordings
import seeds
from corrupt import CAPS
from readers import SYMBOLS
from support import perfdata as pd
from support.summaries import file_of, listed, numbers
from support.tools import Program
from support.tracing import Tracepoint, TraceRecording
from world import make_world, put

pytestmark = pytest.mark.release_only  # the sanitizers reserve terabytes of address space
BLOCK = 1 << 17


@pytest.fixture
def capped(brisk):
    return lambda line, status=1: Program.find(CAPS[0]).run(*CAPS[1:], brisk.path, *line.split(), status=status)


def zstd_frame(*blocks):
    """Each is bytes, or a number of zeros up to BLOCK."""
    return b"\x28\xb5\x2f\xfd\0\x38" + b"".join(
        (block << 3 | 2).to_bytes(3, "little") + b"\0" if isinstance(block, int)
        else (len(block) << 3).to_bytes(3, "little") + block for block in blocks) + b"\1\0\0"


def zeros(size):
    return zstd_frame(*[BLOCK] * (size // BLOCK))


def padded_records(count, zeros_in_each, noise):
    """Samples that end in zeros, each with `noise` bytes that do not pack."""
    recording = pd.Recording(pd.Event(sample_type=pd.IP))
    start = recording.pack("IHHQ", pd.SAMPLE, pd.USER, 16 + noise + zeros_in_each, 0x1000) + b"x" * noise
    return recording, zstd_frame(*[start, zeros_in_each] * count)


def with_stream(recording, stream):
    return recording.as_file(b"".join(recording.encode(pd.COMPRESSED, stream[at : at + 60000])
                                      for at in range(0, len(stream), 60000)))


def test_records_that_pack_as_tightly_as_real_ones_can(capped):
    put("perf.data", with_stream(*padded_records(1500, 65000, 0)))
    assert len(capped("script -F ip", status=0).stdout.split()) == 1500


def test_a_bomb_of_records(capped):
    recording = pd.Recording(pd.Event(sample_type=pd.IP))
    record = recording.encode(pd.SAMPLE, bytes(4088), pd.USER)
    put("perf.data", with_stream(recording, Program.find("zstd")("-c", input=record * 8192, text=False) * 3000))
    result = capped("script -F ip")
    assert "limit of 4096 times" in result.stderr and result.stdout


def test_a_stream_that_describes_the_run_without_end(capped):
    recording = pd.Recording()
    put("perf.data", recording.as_pipe(recording.encode(pd.TRACING_DATA, recording.pack("II", 2**32 - 8, 0))))
    assert "limit of 256 MB" in capped("script").stderr


@pytest.mark.parametrize("feature, words", [(11, "limit of 2097152 words"), (16, "limit of 65536 PMUs")])
def test_huge_counts_in_features(capped, feature, words):
    recording = pd.Recording().sample()
    recording.features[feature] = recording.pack("I", 2**32 - 1)
    recording.write()
    assert words in capped("script --header").stderr


def test_a_huge_section_of_events(capped):
    with pd.Recording().write().open("r+b") as file:
        file.seek(32)
        file.write(struct.pack("Q", 2**40))
        file.truncate(2**41)
    assert "limit of 256 MB" in capped("script").stderr


def test_very_many_builds_of_one_path(capped):
    recording = pd.Recording()
    mapping = recording.mmap(10, 0x1000, 0x1000, "/bin/app", build_id=b"#" * 20).records.pop()
    sample = recording.sample(time=0).records.pop()
    recording.records = [mapping.replace(b"#" * 20, b"%20d" % number) + sample for number in range(50000)]
    recording.write()
    assert "50000" in capped("report --stdio -n", status=0).stdout


def test_a_bomb_of_a_summary(capped):
    frame = zstd_frame(numbers(2**30 - BLOCK).ljust(BLOCK, b"\0"), *[BLOCK] * 8191)
    checked = struct.pack("<II", len(frame), 2**30) + frame
    put("bomb.brisk", b"BRISKSUM" + struct.pack("<II", 1, zlib.crc32(checked)) + checked)
    assert "limit of 100 times" in capped("fold -i bomb.brisk").stderr


def put_recursion(depth, stacks):
    """A summary of one function that calls itself, with a sample at each of the deepest levels."""
    entries = [numbers(0, 0, depth - stacks + 1, 1, 1)] + [numbers(0, 0, 1, 1, 1)] * (stacks - 1)
    source = numbers(1, 0, 0, 1, 7, 0, 0, 2, 3, 1, 2, stacks, stacks, 2, 1)
    put("deep.brisk", file_of(b"".join(map(listed, [
        [b"again\0", b"cycles\0"], [numbers(2, 2, 1)], [source], [numbers(1, 7, 8)], [numbers(1, 1, 0)],
        [bytes(2)] * depth, entries, []]))))


def test_a_call_graph_ends_at_its_deepest_level(capped):
    put_recursion(300000, 1)
    assert capped("report --stdio -g folded -i deep.brisk", status=0).stdout.count(";again") == 10000 - 1
    assert capped("fold -i deep.brisk", status=0).stdout.count(";again") == 300000


def test_a_small_tree_of_very_many_frames(capped):
    put_recursion(23000, 23000)
    assert "million frames" in capped("fold -i deep.brisk").stderr


def test_a_bomb_of_an_archive(capped):
    member = tarfile.TarInfo(f"bin/app/{'1' * 40}/debug")
    member.size = 2**32
    put("bomb.tar.zst", zstd_frame(member.tobuf()) + zeros(member.size + BLOCK))
    assert "limit of 200 times" in capped("archive --unpack bomb.tar.zst").stderr
    assert not [path for path in Path("home").rglob("*") if path.is_file()]


def test_bombs_in_binaries(capped, tmp_path):
    make_world(tmp_path)
    app, script = Path("root/bin/app").read_bytes(), f"script -F +srcline -i good.data {SYMBOLS}"
    put("root/bin/app", zeros(2**33))
    assert "unpacks to more than the limit" in capped(script, status=0).stderr

    packed = bytearray(seeds.changed_by_objcopy(app, "--compress-debug-sections=zlib"))
    offset = next(int(line.split("]")[1].split()[3], 16)
                  for line in Program.find("readelf")("-SW", "tmp/subject").splitlines() if ".debug_info" in line)
    struct.pack_into("Q", packed, offset + 8, 2**40)
    put("root/bin/app", bytes(packed))
    result = capped(script, status=0)
    assert " parse" in result.stdout and "DWARF data is damaged" in result.stderr

    symbols = seeds.changed_by_objcopy(app, "--strip-debug", "--redefine-sym", "parse=inner_parse")
    embedded = ".gnu_debugdata=embedded"
    for padding, is_used in (0, True), (40 << 20, False):
        put("embedded", lzma.compress(symbols + bytes(padding), preset=0))
        put("root/bin/app", seeds.changed_by_objcopy(app, "-R", ".dynsym", "--strip-all", "--add-section", embedded))
        assert (" inner" in capped(script, status=0).stdout) == is_used


def test_a_huge_jit_map(capped):
    recordings.with_processes(pd.Recording()).sample(ip=recordings.CODE).write()
    put("root/tmp/perf-10.map", "")
    with open("root/tmp/perf-10.map", "r+b") as file:
        file.truncate(2**40)
    assert "limit of 4 GB" in capped("script --symfs root", status=0).stderr


@pytest.mark.parametrize("start, end", [("(", ")"), ("-", ""), ("1 ? 2 : ", ""), ("REC->x + ", ""), ("({ ", "; })")])
def test_deep_print_formats_give_raw_fields(capped, start, end):
    point = Tracepoint("a:b", "int x", f'"%d", {start * 100000}REC->x{end * 100000}')
    TraceRecording(point).hit(point, 1, 10, x=5).write()
    assert capped("script -F trace", status=0).stdout == "[FAILED TO PARSE] x=5\n"


def test_an_endless_line_of_text(capped):
    put("in.txt", b"main;" * (4 << 20))
    assert "16 MB" in capped("fold -i in.txt").stderr
