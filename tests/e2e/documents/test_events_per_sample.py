"""A mailing list's recipe for the number of events behind each sample and in each second. page-faults is the event."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.drop_in import link_as_perf, shell
from support.recorder import background, has_samples, wait_until

pytestmark = pytest.mark.usefixtures("warm_cache")

HANDLER = """
def process_event(fields):
    assert fields["attr"] and fields["raw_buf"] is not None
    print(fields["ev_name"], fields["sample"]["period"], fields["sample"]["time"], fields.get("symbol"), fields["comm"])
"""
FAULTING = """
import mmap, time
print(flush=True)
while True:
    mmap.mmap(-1, 100 * mmap.PAGESIZE).write(bytes(100 * mmap.PAGESIZE))
    time.sleep(0.01)
"""


def test_events_per_sample(monkeypatch, programs):
    perf = link_as_perf(monkeypatch)
    closing = shell("perf record -e page-faults ls >log").stderr
    assert "[ perf record: Woken up " in closing and " MB perf.data (" in closing
    assert re.search(r"^# cmdline : .*record -e page-faults ls", shell("perf script --header").stdout, re.MULTILINE)
    expected = [(int(period), int(time.replace(".", "")))
                for time, period in re.findall(r"([\d.]+): +(\d+)", perf("script", "--ns", "-F", "time,period"))]

    assert "generated Python script: perf-script.py" in shell("perf script -g py").stderr
    starter = Path("perf-script.py").read_text()
    Path("perf-script.py").write_text(starter + HANDLER)
    first, *rows, last = shell("perf script -s perf-script.py").stdout.splitlines()
    assert (first, last) == ("in trace_begin", "in trace_end")
    assert [(int(row.split()[1]), int(row.split()[2])) for row in rows] == expected != []

    # The recipe is for Python 2 and for a perf that passed the sample as bytes. Each step names today's spelling.
    for old, advice in (("print fields", "print("), ("fields.has_key('symbol')", " in "),
                        ("fields['sample'][48:56]", 'sample["period"]')):
        Path("old.py").write_text(f"def process_event(fields):\n    sample = fields['sample']\n    {old}\n")
        assert advice in perf.fails("script", "-s", "old.py").splitlines()[-1]

    with background(sys.executable, "-c", FAULTING) as process:
        process.stdout.readline()
        with background(*shlex.split(f"perf record -e page-faults -c 100 -p {process.pid} -o perf.data")) as recorder:
            counted = shell(f"perf stat -e page-faults -p {process.pid} sleep 1").stderr
            wait_until(lambda: "100\n" in perf("script", "-F", "period", status=None).replace(" ", ""))
            wait_until(lambda: has_samples(perf, least=5))
            recorder.terminate()
            recorder.wait()
    assert int(re.search(r"([\d,]+) +page-faults", counted)[1].replace(",", "")) >= 100
    assert set(perf("script", "-F", "period").split()) == {"100"}
    figures = json.loads(perf("summary", "--json", "--interval", "1s"))
    assert sum(interval["events"][0]["samples"] for interval in figures["intervals"]) == figures["samples"] >= 5
    assert "page-faults" in perf("script", "report", "events-per-second")
