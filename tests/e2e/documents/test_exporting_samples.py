"""A walk-through of `perf script`: text, filters, a Python script and a flame graph, typed with `perf`."""

import re
import shutil
from pathlib import Path

import pytest

from support.drop_in import link_as_perf, shell

pytestmark = pytest.mark.usefixtures("warm_cache")

SCRIPT = """#!/usr/bin/env python
def trace_begin():
    print("first")

def sample(fields):
    print(fields['ev_name'], fields['sym'])

def trace_end():
    print("last")
"""


def test_exporting_samples(monkeypatch, programs):
    link_as_perf(monkeypatch)
    shutil.copy(programs("named_spin.c", "-O0", "-g", "-DNAME=my_function"), "program")
    shell("perf record ./program 40 >log")
    text = shell("perf script").stdout
    count = text.count(" my_function+0x")
    assert count > 20
    shutil.copy("perf.data", "mydata.data")
    assert shell("perf script -i mydata.data").stdout == shell("perf script --stdio").stdout == text

    # perf itself has neither -p nor --stdio here; its own spelling is --comms.
    assert shell("perf script -p program").stdout == shell("perf script --comms program").stdout
    assert shell("perf script -p program").stdout.count(" my_function+0x") == count
    assert shell("perf script -p another").stdout == ""

    Path("bin/my_tool.py").write_text(SCRIPT)
    Path("as_in_perf.py").write_text(SCRIPT.replace("def sample", "def process_event")
                                     .replace("fields['sym']", "fields.get('symbol', '[unknown]')"))
    first, *rows, last = shell("perf script -s bin/my_tool.py").stdout.splitlines()
    assert (first, last, sum(row.endswith(" my_function") for row in rows)) == ("first", "last", count)
    assert shell("perf script -s as_in_perf.py").stdout.splitlines()[1:-1] == rows

    shell("perf script > all_samples.txt")
    assert int(shell("grep my_function all_samples.txt | wc -l").stdout) == count
    assert int(shell('grep -o "0x[0-9a-f]*" all_samples.txt | sort | uniq | wc -l').stdout) > 1
    assert re.search(rf" {count} .*\[\.\] my_function$", shell("perf report --stdio -n").stdout, re.MULTILINE)

    # fold and flame stand where FlameGraph's two scripts do.
    shell("perf record -g ./program 40 >log")
    assert re.search(r"^program;.*main;my_function \d+$", shell("perf script | perf fold").stdout, re.MULTILINE)
    shell("perf script | perf fold | perf flame > flame.svg")
    assert "my_function" in Path("flame.svg").read_text()
