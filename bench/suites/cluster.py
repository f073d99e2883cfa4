"""Summaries: their size, and merging those of 10,000 ranks."""

import bisect
import ctypes
import statistics
import struct
import tempfile
import zlib
from pathlib import Path

from harness import Bench

RANKS = 10_000
MERGE_LIMIT_MB = 512
HEADER = struct.Struct("<8sIIII")
STACKS = 1_000
# Where the stretches of the recording that stand for different ranks begin, in per cent.
STARTS = range(0, 65, 5)


def number(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


class Template:
    """A real summary, of which copies differ in their source's id and rank. See docs/cluster.md."""

    def __init__(self, path: Path) -> None:
        self.zstd = ctypes.CDLL("libzstd.so.1")
        stored = path.read_bytes()
        _, self.version, _, stored_size, body_size = HEADER.unpack_from(stored)
        self.body, self.position = self.convert("ZSTD_decompress", stored[-stored_size:], body_size), 0
        for _ in range(self.take()):
            self.position = self.body.index(0, self.position) + 1
        for _ in range(3 * self.take() + 1):
            self.take()
        self.before = self.body[:self.position]
        for _ in "id", "rank", "job size":
            self.take()

    def convert(self, function: str, data: bytes, room: int, *level: int) -> bytes:
        out = ctypes.create_string_buffer(room)
        size = getattr(self.zstd, function)(out, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *level)
        return out.raw[:size]

    def take(self) -> int:
        byte = self.body[self.position]
        self.position += 1
        return byte if byte < 0x80 else byte & 0x7F | self.take() << 7

    def for_rank(self, rank: int) -> bytes:
        body = self.before + number(rank + 1) + number(rank + 1) + number(RANKS) + self.body[self.position:]
        frame = self.convert("ZSTD_compress", body, len(body) + 1024, 3)
        checksum = zlib.crc32(struct.pack("<II", len(frame), len(body)) + frame)
        return HEADER.pack(b"BRISKSUM", self.version, checksum, len(frame), len(body)) + frame


def reduce_stretch(bench: Bench, data: Path, start: int, path: Path) -> int:
    """Leaves the summary of the shortest stretch that has STACKS distinct stacks, and returns how many it has."""
    def stacks_until(end: int) -> int:
        bench.measure(f"brisk reduce -i {{data}} --time {start}%-{end}% -o {path}", data)
        return bench.check("brisk fold {data}", path).count(b"\n")

    ends = range(start + 1, 100)
    return stacks_until(ends.start + bisect.bisect_left(ends, STACKS, key=stacks_until))


def write_ranks(bench: Bench, data: Path, folder: Path) -> float:
    """Returns the mean number of stacks in a summary."""
    templates, stacks, path = [], [], folder.with_name("template")
    for start in STARTS:
        stacks.append(reduce_stretch(bench, data, start, path))
        templates.append(Template(path))
    for rank in range(RANKS):
        (folder / f"rank-{rank}.brisk").write_bytes(templates[rank % len(templates)].for_rank(rank))
    return statistics.mean(stacks)


def run(bench: Bench) -> None:
    data = bench.workload("fp")
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        summary, merged, ranks = Path(scratch) / "one.brisk", Path(scratch) / "all.brisk", Path(scratch) / "ranks"
        (reduce,) = bench.measure_in_turn([(f"brisk reduce -i {{data}} -o {summary}", data)])
        before, after = data.stat().st_size, summary.stat().st_size
        bench.judge(
            before >= 100 * after,
            f"fp: reduce: {before / after:.0f}x smaller (target 100x); {before} to {after} bytes "
            f"in {reduce.wall:.3f} s, {reduce.cpu:.3f} s of CPU, {reduce.megabytes:.0f} MB",
        )

        ranks.mkdir()
        stacks = write_ranks(bench, data, ranks)
        merge, script = bench.measure_in_turn([(f"brisk merge {{data}} -o {merged}", ranks),
                                               ("perf script -i {data}", data)])
        mean_size = statistics.mean(path.stat().st_size for path in ranks.iterdir())
        bench.judge(
            merge.wall <= script.wall and merge.megabytes <= MERGE_LIMIT_MB and stacks >= STACKS,
            f"merge of {RANKS} summaries of {stacks:.0f} stacks and {mean_size:.0f} bytes: {merge.wall:.3f} s, "
            f"{merge.cpu:.3f} s of CPU, {merge.megabytes:.0f} MB, into {merged.stat().st_size} bytes "
            f"(target: the {script.wall:.3f} s of perf script on fp, and {MERGE_LIMIT_MB} MB)",
        )
