"""`data convert --to-ctf`, read back with babeltrace2."""

import re
from pathlib import Path

import pytest

from support import perfdata as pd
from support.scheduler import simulate
from support.tools import Program
from support.tracing import Tracepoint, TraceRecording

FEATURE_RELEASE, FEATURE_VERSION, FEATURE_CLOCK_DATA = 4, 5, 29


def write(recording):
    """perf converts nothing without these two."""
    recording.features.update({FEATURE_RELEASE: recording.string("6.1"), FEATURE_VERSION: recording.string("6.1.0")})
    recording.write()


def converted(program, *options):
    folder = f"{Path(program.path).name}.ctf"
    program("data", "convert", "-f", "--to-ctf", folder, *options)
    return Program.find("babeltrace2")("--clock-seconds", "--no-delta", folder).splitlines()


def test_samples_and_tasks_are_perfs(as_perf):
    fields = pd.BASIC | pd.CALLCHAIN | pd.DATA_SRC | pd.WEIGHT | pd.CPU | pd.ID | pd.STREAM_ID | pd.TRANSACTION
    recording = pd.Recording(pd.Event(sample_type=fields)).comm(10, 'a "b"', time=1).fork(11, 10, time=2)
    recording.mmap(10, 0x1000, 0x1000, "/bin/x", time=3)
    recording.sample(callchain=[1, 2], cpu=1, time=4, weight=9, data_source=2)
    write(recording.exit(11, time=5))
    assert len(as_perf.answers(lambda program: converted(program, "--all")).splitlines()) == 5


@pytest.mark.release_only
def test_tracepoints_in_several_packets_are_perfs(as_perf):
    write(simulate(8000)[0])
    assert len(as_perf.answers(lambda program: sorted(converted(program))).splitlines()) >= 8000


def test_names_are_no_part_of_the_language(brisk):
    point = Tracepoint('odd:"};', "int struct; int perf_ip; u8 event", '"x"')
    write(TraceRecording(point).hit(point, 5, 10, struct=-1, perf_ip=2, event=3))
    assert re.search(r'odd:"};: .* struct = -1, perf_ip_ = 2, event = 3 }', converted(brisk)[0])


def test_times_of_day_and_earlier_folders(brisk):
    recording = pd.Recording().sample(time=7)
    write(recording)
    assert "record with -k" in brisk.fails("data", "convert", "--tod", "--to-ctf", "out")
    assert not list(Path().glob("out*"))
    recording.features[FEATURE_CLOCK_DATA] = recording.pack("IIQQ", 1, 1, 1700 * 10**15, 5)
    write(recording)
    assert converted(brisk, "--tod")[0].startswith("[1700000000.000000002]")
    assert "add -f" in brisk.fails("data", "convert", "--to-ctf", "brisk.ctf")
    assert converted(brisk)[0].startswith("[0.000000007]")
    assert "no part of a trace" in brisk.fails("data", "convert", "-f", "--to-ctf", ".")
