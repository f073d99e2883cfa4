"""Fixtures and helpers for the tests of Python frames."""

import os
import re
import subprocess
import sys

import pytest

from support.tools import WORKLOADS, require_sampling

SHAPES = WORKLOADS / "python_shapes.py"
# More interpreters to try, between colons.
PYTHONS = [sys.executable, *filter(None, os.environ.get("BRISK_TEST_PYTHONS", "").split(":"))]


@pytest.fixture(params=PYTHONS)
def python(request):
    require_sampling()
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (5, 13):
        pytest.skip("the agent needs Linux 5.13")
    return request.param


def line_of(mark):
    return next(number for number, line in enumerate(SHAPES.read_text().splitlines(), 1) if line.endswith(mark))


def output_of(*words, **options):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    return result.returncode, result.stdout, result.stderr


class Stacks:
    """Folded stacks, each with a semicolon at either end."""

    def __init__(self, brisk, *arguments):
        lines = (line.rsplit(" ", 1) for line in brisk("fold", "-i", "perf.data", *arguments).splitlines())
        self.weights = {f";{stack};": int(weight) for stack, weight in lines}

    def weight(self, *patterns):
        return sum(weight for stack, weight in self.weights.items() if all(re.search(p, stack) for p in patterns))

    def share(self, pattern, among=""):
        assert self.weight(among), f"no stack has {among}"
        return self.weight(pattern, among) / self.weight(among)
