"""Truncated, damaged and foreign files."""

import gzip
import random
import struct
import subprocess
from pathlib import Path

import pytest

from support import perfdata as pd
from support.perfdata import Event, Recording

SAMPLE_SIZE = 64


def numbered(count=20):
    recording = Recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN))
    for number in range(1, count + 1):
        recording.sample(pid=number, time=number, callchain=[pd.CONTEXT_USER, 0x1000])
    return recording


def read(brisk, content, status=0):
    Path("perf.data").write_bytes(content)
    result = brisk.run("script", "-F", "tid", status=status)
    return [int(tid) for tid in result.stdout.split()], result.stderr


def patched(content, offset, layout, value):
    return content[:offset] + struct.pack(layout, value) + content[offset + struct.calcsize(layout) :]


@pytest.mark.parametrize("extra", [0, 3, 8, 63])
@pytest.mark.parametrize("pipe", [False, True])
def test_a_truncated_file_gives_every_whole_sample_and_one_warning(brisk, pipe, extra):
    recording = numbered()
    content = recording.as_pipe() if pipe else recording.as_file()
    end = content.index(recording.records[7])
    tids, warnings = read(brisk, content[: end + extra])
    assert tids == list(range(1, 8))
    # A stream that ends between two records is simply a shorter stream.
    assert len(warnings.splitlines()) == (not pipe or extra > 0)
    assert not warnings or f"perf.data is truncated: it ends at offset {end:#x}" in warnings


@pytest.mark.parametrize("tail", [b"", b"\x09\0\0\0\2\0\x40\0abc", bytes(4096)], ids=["clean", "torn", "zeros"])
def test_a_recording_that_was_never_finished(brisk, tail):
    recording = numbered()
    end = recording.data_offset() + 20 * SAMPLE_SIZE
    tids, warnings = read(brisk, patched(recording.as_file(), 48, "Q", 0)[:end] + tail)
    assert len(tids) == 20 and len(warnings.splitlines()) == 1
    assert f"was never finished: it ends at offset {end:#x}" in warnings


def test_a_file_cut_within_its_features_keeps_all_samples(brisk):
    tids, warnings = read(brisk, numbered().as_file()[:-30])
    assert len(tids) == 20 and "truncated" in warnings and len(warnings.splitlines()) == 1


@pytest.mark.parametrize(
    "field",
    [(6, "H", 0), (6, "H", 4), (6, "H", 16), (6, "H", 60000), (0, "I", 0), (0, "I", 2**31), (40, "Q", 2**61)],
)
def test_damage_gives_what_precedes_it_the_offset_and_a_failure(brisk, field):
    recording = numbered()
    offset = recording.data_offset() + 5 * SAMPLE_SIZE
    tids, message = read(brisk, patched(recording.as_file(), offset + field[0], *field[1:]), status=1)
    assert tids == [1, 2, 3, 4, 5] and f"perf.data is damaged at offset {offset:#x}" in message


def test_a_damaged_feature_fails_after_the_samples(brisk):
    recording = numbered()
    recording.features[pd.FEATURE_HOSTNAME] = struct.pack("I", 9999)
    tids, message = read(brisk, recording.as_file(), status=1)
    assert len(tids) == 20 and "header feature 3" in message


def test_a_damaged_mapping_alone_is_left_out(brisk):
    recording = numbered(3).side_band(pd.MMAP2, b"short", time=2)
    tids, message = read(brisk, recording.as_file(), status=1)
    assert len(tids) == 3 and "type MMAP2 was left out" in message


@pytest.mark.parametrize("command", ["script", "evlist", "buildid-list"])
@pytest.mark.parametrize(
    "content, words",
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"PERFILE2h", "within its header"),
        (b"hello, world\n" * 9, "it is text"),
        (gzip.compress(b"x" * 99), "gzip"),
        (bytes(range(200)), "not a perf.data recording"),
        ("folder", "is a folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_says_what_the_file_is(brisk, command, content, words):
    if content == "folder":
        Path("thing").mkdir()
    elif content is not None:
        Path("thing").write_bytes(content)
    message = brisk.fails(command, "-i", "thing")
    assert "thing" in message and words in message


def test_a_closed_pipe_ends_quietly(brisk):
    numbered(20000).write()
    with subprocess.Popen(
        [brisk.path, "script"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


def test_a_failed_write_is_an_error(brisk):
    numbered().write()
    with open("/dev/full", "w") as full:
        assert "No space left" in brisk.fails("script", stdout=full)


@pytest.mark.parametrize("seed", range(4))
def test_seeded_corruption_never_crashes(brisk, seed):
    generator = random.Random(seed)
    recording = Recording(
        Event(
            sample_type=2**25 - 1 & ~pd.AUX & ~pd.WEIGHT,
            read_format=pd.FORMAT_GROUP | pd.FORMAT_ID,
            user_registers=3,
            interrupt_registers=3,
        ),
        order="<>"[seed % 2],
    )
    recording.kernel_mmap(2**63, 4096).comm(10, "app").mmap(10, 0x1000, 0x1000, "/bin/app").fork(11, 10)
    recording.build_id("/bin/app", b"1" * 20).group(0, 1)
    for time in range(1, 4):
        recording.sample(
            time=time, counts=[time], callchain=[0x1100], branches=[(1, 2)], registers=[1, 2], stack=bytes(16)
        ).round()
    for _ in range(25):
        content = bytearray(recording.as_pipe() if seed > 1 else recording.as_file())
        for _ in range(generator.randrange(1, 4)):
            content[generator.randrange(len(content))] = generator.choice([0, 0xFF, generator.randrange(256)])
        Path("perf.data").write_bytes(content[: generator.choice([None, generator.randrange(len(content))])])
        result = brisk.run("script", "--header", "-I", "--show-mmap-events", "--show-task-events", status=None)
        assert result.returncode == 0 or result.stderr.startswith("brisk: ")


def test_a_file_that_shrinks_while_it_is_read(brisk):
    recording = numbered(1)
    recording.records *= 100_000
    recording.write()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([brisk.path, "script", "--jobs", "1"], **pipes) as child:
        child.stdout.readline()
        Path("perf.data").write_bytes(b"")
        message = child.communicate()[1]
    assert child.returncode == 1 and b"shrank" in message


def test_a_finished_file_without_records_is_simply_empty(brisk):
    assert read(brisk, numbered(0).as_file()) == ([], "")


def test_the_recorders_messages_in_a_stream_are_skipped(brisk):
    tids, warning = read(brisk, numbered(2).as_pipe() + b"[ perf record: Woken up ]\n[ perf record: Captured ]\n")
    assert tids == [1, 2] and "2>&1" in warning
