"""Runs each cmocka program in this folder. One that starts threads says "pthread" or "parallel"."""

import re
from pathlib import Path

import pytest

from support.tools import BUILD, Program


def case(source):
    marks = [pytest.mark.threads] if re.search("pthread|parallel", source.read_text()) else []
    return pytest.param(source.stem, marks=marks)


@pytest.mark.parametrize("name", list(map(case, sorted(Path(__file__).parent.rglob("*_test.c")))))
def test_unit(name):
    result = Program(BUILD / name).run()
    assert "PASSED" in result.stdout + result.stderr
