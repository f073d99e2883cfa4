"""Writes summaries from the specification in docs/cluster.md, and shares no code with brisk."""

import collections
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

NO_ID = 0x8000_0000
PERIOD = 1000
HEADER_SIZE = 24


class Source(NamedTuple):
    """`stacks` maps "main;solve" to its number of samples."""
    stacks: dict
    rank: int | None = None
    job_size: int = 0
    id: int = 0
    host: str = "node"
    lost: int = 0
    period: int = PERIOD


def numbers(*values):
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def listed(items):
    return numbers(len(items)) + b"".join(items)


def moments(weights):
    """`weights` has one for each source that has the function, by its index."""
    most, squares = max(weights.values()), sum(weight**2 for weight in weights.values())
    first = numbers(sum(weights.values()), min(index for index in weights if weights[index] == most))
    return first + (numbers(min(weights.values()), most, squares % 2**64, squares >> 64) if len(weights) > 1 else b"")


def body_of(*sources, event="cpu-clock", version=1):
    sources = sorted(sources, key=lambda source: (source.rank is None, source.rank, source.id))
    tallies, own, with_callees = {}, collections.defaultdict(dict), collections.defaultdict(dict)
    for index, source in enumerate(sources):
        for text, count in source.stacks.items():
            stack, weight = tuple(text.split(";")), count * source.period
            samples, total = tallies.get(stack, (0, 0))
            tallies[stack] = samples + count, total + weight
            for name in set(stack):
                own[name][index] = own[name].get(index, 0) + weight * (name == stack[-1])
                with_callees[name][index] = with_callees[name].get(index, 0) + weight
    names = sorted(own)
    strings = sorted({event, "app", "/bin/app", *names, *(source.host for source in sources)})
    string = {text: index + 1 for index, text in enumerate(strings)}
    frame = {name: index for index, name in enumerate(names)}
    nodes = [(), *sorted({stack[:depth + 1] for stack in tallies for depth in range(len(stack))})]
    sampled = [0, *(index for index, node in enumerate(nodes) if node in tallies)]
    ids = (7, 8) if len(sources) == 1 else (NO_ID, NO_ID)

    def source_row(source):
        samples, rank = sum(source.stacks.values()), source.rank
        return numbers(source.id or 1 + (rank or 0), 0 if rank is None else rank + 1, source.job_size,
                       string[source.host], 7, source.lost, 0, 2, 3 * 10**9, 1, 2 * 10**9,
                       samples, samples * source.period, 2, 12345, *[0] * (version > 1))

    return b"".join(map(listed, [
        [text.encode() + b"\0" for text in strings],
        [numbers(string[event], 2 | (event == "cpu-clock"), 1)],
        [source_row(source) for source in sources],
        [numbers(string["app"], *ids, *[0] * (version > 1))],
        [numbers(string[name], string["/bin/app"], 0, *[0, string["app"]] * (version > 1)) for name in names],
        [numbers(len(before) + 1 - len(node), frame[node[-1]]) for before, node in zip(nodes, nodes[1:])],
        [numbers(0, 0, node - before, *tallies[nodes[node]]) for before, node in zip(sampled, sampled[1:])],
        [numbers(0, string[name], string["app"], len(own[name])) + moments(own[name]) + moments(with_callees[name])
         for name in names],
        *[[]] * (version > 1),
    ]))


def file_of(body, version=1):
    """The zstd frame has raw blocks, so that its bytes depend on no library."""
    blocks = [body[start:start + 2**16] for start in range(0, len(body) or 1, 2**16)]
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(body)) + b"".join(
        (len(block) << 3 | (index == len(blocks) - 1)).to_bytes(3, "little") + block
        for index, block in enumerate(blocks))
    checked = struct.pack("<II", len(frame), len(body)) + frame
    return b"BRISKSUM" + struct.pack("<II", version, zlib.crc32(checked)) + checked


def write_summary(path, *sources, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(file_of(body_of(*sources, **options)))
    return Path(path)


def random_sources(chance, count, stacks=12, names=tuple("abcdefg")):
    """Few names and small counts, so that stacks recur, recurse and tie."""
    return [
        Source({";".join(chance.choices(names, k=chance.randint(1, 5))): chance.randint(1, 3) for _ in range(stacks)},
               rank, count, host=f"node{rank // 2}")
        for rank in range(count)
    ]


def write_ranks(folder, sources):
    return [write_summary(Path(folder) / f"rank-{source.rank}.brisk", source) for source in sources]


def folded(brisk, *paths):
    """The sum of the inputs' folded stacks."""
    sums = collections.Counter()
    for path in paths:
        for line in brisk("fold", path).splitlines():
            stack, weight = line.rsplit(" ", 1)
            sums[stack] += int(weight)
    return sums
