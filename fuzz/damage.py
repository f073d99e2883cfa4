"""Seeded damage to files. In a recording it is aimed at the metadata as often as at the data."""

import random
import struct

EDGES = [0, 1, 2, 7, 8, 63, 64, 255, 256, 4096, 65535, 65536, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**61, 2**63 - 1,
         2**63, 2**64 - 8, 2**64 - 1]
FILE_HEADER_SIZE, PIPE_HEADER_SIZE, SAMPLE = 104, 16, 9


def order_of(recording: bytes) -> str:
    return "<" if recording.startswith(b"PERF") else ">"


def parts_of(recording: bytes) -> list[list[range]]:
    """The stretches of an intact recording, by kind: header, events, features, records' starts, samples, others."""
    order = order_of(recording)
    header, others, starts = [range(8, PIPE_HEADER_SIZE)], [], []
    samples: list[range] = []
    metadata: list[list[range]] = []
    at, end = PIPE_HEADER_SIZE, len(recording)
    if struct.unpack_from(order + "Q", recording, 8)[0] != PIPE_HEADER_SIZE:
        at, size = struct.unpack_from(order + "QQ", recording, 40)
        end, header = at + size, [range(8, FILE_HEADER_SIZE)]
        metadata = [[range(FILE_HEADER_SIZE, at)], [range(end, len(recording))], [range(end, len(recording))]]
    while at + 8 <= end:
        kind, size = struct.unpack_from(order + "I2xH", recording, at)
        if size < 8 or kind > 255:  # a payload that follows its record
            others.append(range(at, end))
            break
        starts.append(range(at, at + 8))
        (samples if kind == SAMPLE else others).append(range(at, at + size))
        at += size
    return [part for part in (header, *metadata, starts, samples, others) if part]


def strike(data: bytearray, at: int, order: str, chance: random.Random) -> None:
    """Keeps the length, so that what follows stays where the offsets say."""
    how, size = chance.randrange(6), chance.choice([2, 4, 8])
    if how < 3:
        at -= at % size
        old = int.from_bytes(data[at : at + size], "little" if order == "<" else "big")
        value = chance.choice(EDGES) if how else old + chance.choice([-8, -1, 1, 8])
        new = (value % 256**size).to_bytes(size, "little" if order == "<" else "big")
    elif how == 3:
        new = bytes([data[at] ^ 1 << chance.randrange(8)])
    elif how == 4:
        new = chance.randbytes(chance.choice([1, 1, 4, 32]))
    else:
        start = chance.randrange(len(data))
        new = bytes(data[start : start + 8 * size])
    data[at : at + len(new)] = new[: len(data) - at]


def damaged(file: bytes, chance: random.Random, parts: list[list[range]] | None = None) -> bytes:
    """Never the same as the file."""
    data = bytearray(file)
    while data == file:
        for _ in range(chance.choice([1, 1, 2, 3, 8])):
            stretch = chance.choice(chance.choice(parts)) if parts else range(len(file))
            strike(data, chance.choice(stretch), order_of(file) if parts else "<", chance)
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.1 else data)
