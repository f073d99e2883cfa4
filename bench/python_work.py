"""
A fixed amount of Python: python_work.py numpy|pure|pairs REPORT [CONTROL ANSWERS]

It writes the seconds that a step takes. Given a recorder's two FIFOs, it turns the events off and on in turn and writes
the slowdown instead: two runs of Python differ by more than a profiler costs.
"""

import ast
import difflib
import hashlib
import json
import pprint
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path

BLOCK = bytes(range(256)) * 160


def with_numpy() -> Callable[[], object]:
    import numpy

    values = numpy.random.default_rng(1).random(12000)
    return lambda: [(numpy.sort(values), numpy.fft.rfft(values), numpy.exp(values).mean()) for _ in range(8)]


def pure() -> Callable[[], object]:
    """Recursive code of the standard library, so that stacks are some twenty frames deep and always changing."""
    source = Path(__file__).read_text()
    tree, rows = ast.parse(source), [{"number": number, "names": [str(number)] * 3} for number in range(200)]
    return lambda: (list(difflib.unified_diff(source.split(), ast.unparse(tree).split())), ast.dump(tree),
                    pprint.pformat(rows), json.dumps(rows, indent=1))


def check() -> int:
    return zlib.crc32(BLOCK) + zlib.adler32(BLOCK * 8)


def digest() -> bytes:
    return hashlib.pbkdf2_hmac("sha1", b"a", b"b", 400)


def pairs() -> Callable[[], object]:
    """Two functions take turns every few hundred microseconds, and each has a native callee of its own."""
    return lambda: [(check(), digest()) for _ in range(25)]


def step_seconds(step: Callable[[], object], count: int) -> float:
    seconds: list[float] = []
    while len(seconds) < count and sum(seconds) < 2:  # a profiler may slow it a hundredfold
        began = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def slowdown(step: Callable[[], object], control: str, answers: str) -> float:
    def seconds_after(order: bytes) -> float:
        orders.write(order)
        acknowledgements.read(16)
        settled = time.perf_counter() + 0.025
        while time.perf_counter() < settled:
            step()
        return step_seconds(step, 7)

    with open(control, "wb", buffering=0) as orders, open(answers, "rb", buffering=0) as acknowledgements:
        return statistics.median(seconds_after(b"enable\n") / seconds_after(b"disable\n") for _ in range(15)) - 1


def main(name: str, report: str, *fifos: str) -> None:
    step = {"numpy": with_numpy, "pure": pure, "pairs": pairs}[name]()
    Path(report).write_text(str(slowdown(step, *fifos) if fifos else step_seconds(step, 80)))


if __name__ == "__main__":
    main(*sys.argv[1:])
