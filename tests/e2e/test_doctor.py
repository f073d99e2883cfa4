"""The closing note, and `doctor -i`."""

import re

import pytest

from support import perfdata
from support.perfdata import Recording
from support.stacks import count_paths, read_stacks
from support.tools import Program, compile_program, require_sampling


def record(brisk, graph, *command):
    require_sampling()
    brisk("record", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", graph, *command)


def share(text, words):
    match = re.search(rf"([\d.]+)% of samples [^\n]*{words}", text)
    return float(match[1]) if match else 0


@pytest.fixture(scope="session")
def frameless(tmp_path_factory):
    return compile_program("stacks.c", tmp_path_factory.mktemp("doctor") / "frameless", "-O2", "-fomit-frame-pointer")


def with_losses(samples, lost):
    recording = Recording()
    for time in range(samples):
        recording.sample(time=time + 1, mode=perfdata.HYPERVISOR)
    return recording.side_band(perfdata.LOST, recording.words([100, lost]), time=samples)


@pytest.mark.parametrize("command", [["script"], ["fold"], ["flame"], ["report", "--stdio"]])
def test_every_reader_says_that_samples_were_lost(brisk, command):
    with_losses(150, 50).write()
    result = brisk.run(*command)
    assert "25.0% of samples were lost while recording (50 of them); record with larger buffers (-m)" in result.stderr
    assert "were lost while" not in result.stdout


def test_one_percent_is_left_to_the_doctor(brisk):
    with_losses(198, 2).write()
    assert brisk.run("script").stderr == ""
    assert share(brisk("doctor", "-i", "perf.data"), "were lost") == 1.0


def test_losses_that_are_reported_twice_count_once(brisk):
    recording = with_losses(150, 50)
    recording.side_band(13, recording.words([50]), time=200).write()
    assert share(brisk.run("script").stderr, "were lost") == 25.0


def test_the_size_named_holds_the_stacks(brisk, frameless):
    record(brisk, "dwarf,4096", frameless, 20, "deep")
    note = brisk.run("script").stderr
    assert share(note, "cut short at the 4096 bytes") > 80
    size = int(re.search(r"--call-graph dwarf,(\d+) would hold them", note)[1])
    assert 20000 < size < 50000
    record(brisk, f"dwarf,{size}", frameless, 20, "deep")
    assert "cut short" not in brisk.run("script").stderr
    assert count_paths(read_stacks(brisk), ";main;(descend;){20}spin;$")


def test_code_without_frame_pointers_is_named(brisk, frameless):
    record(brisk, "fp", frameless, 20, "deep")
    assert share(brisk.run("fold").stderr, r"without frame pointers \(frameless.*--call-graph unwind") > 80
    record(brisk, "unwind", frameless, 10)
    assert "frame pointers" not in brisk.run("fold").stderr


@pytest.mark.release_only
def test_code_with_frame_pointers_is_not_blamed(brisk):
    record(brisk, "fp", compile_program("stacks.c", "framed", "-O2", "-fno-omit-frame-pointer"), 40, "deep")
    assert not re.search("frame pointers.*framed", brisk.run("fold").stderr)


@pytest.mark.threads
def test_a_stripped_binary_is_named_and_grouped_by_function(brisk, frameless):
    Program.find("strip")("-o", "bare", frameless)
    record(brisk, "dwarf,32768", "./bare", 20, "deep")
    result = brisk.run("flame", "-o", "-")
    assert share(result.stderr, "without names in .*/bare.*: the file is stripped; install") > 80
    for name in ("spin", "descend"):
        start = re.search(rf"^0*(\w+) T {name}$", Program.find("nm")(frameless), re.M)[1]
        assert f"[bare+0x{start}]" in result.stdout
    report = brisk("doctor", "-i", "perf.data", "--jobs", 1)
    # A stack may end in the code that runs destructors, which has no table.
    assert re.search(r"^ +\d+ +[1-9]\d* +[1-9]\d* +0 +[0-2]  stripped +/.*/bare$", report, re.M)
    assert re.search(r"\d+ +(9\d|100)\.\d%  unwound to the start", report)
    assert brisk("doctor", "-i", "perf.data", "--jobs", 5) == report


def test_the_note_is_short_and_the_doctor_complete(brisk):
    recording = Recording()
    for number in range(1, 9):
        recording.mmap(10, number << 12, 0x1000, f"/gone/lib{number}\x1b[2J.so").sample(ip=number << 12, time=number)
    recording.sample(ip=0x99000, time=10).write()
    note, report = brisk.run("script").stderr, brisk("doctor", "-i", "perf.data")
    assert note.count("was not found") == 3 and "5 more" in note and "nothing mapped" in note
    assert report.count("was not found") == report.count("  missing  ") == 8
    assert "\x1b" not in note + report


def test_a_sound_recording_gets_no_note(brisk):
    Recording().sample(mode=perfdata.HYPERVISOR).write()
    assert brisk.run("script").stderr == ""
    assert brisk("doctor", "-i", "perf.data").endswith("Nothing is missing.\n")
    assert "absent.data" in brisk.fails("doctor", "-i", "absent.data")
    assert "name one with -i" in brisk.fails("doctor", "--symfs", ".")


def test_samples_in_the_midst_of_an_exec_are_not_taken_for_broken_stacks(brisk):
    """A stack with callers in it may have ended early; one with only the entry into the kernel was never there."""
    recording = Recording(perfdata.Event(sample_type=perfdata.BASIC | perfdata.CALLCHAIN, stack_size=8192))
    recording.mmap(10, 0x1000, 0x1000, "/bin/app")
    for user in ([0x1010], [0x1010], [0x1010], [0x1010, 0x1020]):
        recording.sample(ip=0xA, callchain=[perfdata.CONTEXT_KERNEL, 0xA, perfdata.CONTEXT_USER, *user])
    recording.write()
    assert share(brisk.run("fold").stderr, "end early") == 25
