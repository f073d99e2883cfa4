"""A fixed amount of Python: python_work.py numpy|pure|pairs REPORT. It writes the seconds that the work took."""

import ast
import difflib
import hashlib
import json
import pprint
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


def main(name: str, report: str) -> None:
    step = {"numpy": with_numpy, "pure": pure, "pairs": pairs}[name]()
    seconds: list[float] = []
    while len(seconds) < 80 and sum(seconds) < 2:  # a profiler may slow it a hundredfold
        began = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - began)
    Path(report).write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
