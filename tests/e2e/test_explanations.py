"""An option that finds nothing says so, and advice names only what would help."""

import sys
from pathlib import Path

import pytest

from support import recorder
from support.scheduler import BLOCKS, Scheduler
from support.tools import Program, require_sampling
from support.tracing import Tracepoint, TraceRecording

# Stops the recorder while it makes more page faults than a buffer holds.
FLOOD = """
import mmap, os, signal
os.kill(int(os.environ["RECORDER"]), signal.SIGSTOP)
try:
    page = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE)
    for _ in range(int(os.environ["FAULTS"])):
        page[0] = 1
        page.madvise(mmap.MADV_DONTNEED)
finally:
    os.kill(int(os.environ["RECORDER"]), signal.SIGCONT)
"""


@pytest.fixture
def switches():
    Scheduler({7: "left", 8: "right"}).switch(0, 0, 7).wake(1000, 0, 8).switch(3000, 0, 8, BLOCKS).switch(
        9000, 0, 0
    ).write()


@pytest.mark.parametrize("command, matches, misses, note", [
    ("sched timehist -t", "7", "9", "no context switch of the chosen"),
    ("sched timehist -C", "0", "5", "no context switch of the chosen"),
    ("sched latency -C", "0", "5", "waited for a CPU given with -C"),
    ("sched map --cpus", "0", "5", "on a CPU given with --cpus"),
    ("timechart --highlight", "left", "nobody", "matches --highlight")])
def test_a_choice_that_matches_nothing_is_noted(brisk, switches, command, matches, misses, note):
    assert note not in brisk.run(*command.split(), matches).stderr
    assert note in brisk.run(*command.split(), misses).stderr


def test_trace_and_kvm_note_a_process_that_is_not_there(brisk):
    enter = Tracepoint("raw_syscalls:sys_enter", "long id; unsigned long args[6]", '""')
    leave = Tracepoint("raw_syscalls:sys_exit", "long id; long ret", '""')
    exit = Tracepoint("kvm:kvm_exit", "unsigned int exit_reason; u32 isa", '""')
    entry = Tracepoint("kvm:kvm_entry", "unsigned int vcpu_id", '""')
    recording = TraceRecording(enter, leave, exit, entry).hit(enter, 1000, 7).hit(leave, 2000, 7)
    recording.hit(exit, 3000, 7, exit_reason=10, isa=1).hit(entry, 4000, 7).write()
    for command in ("trace -i perf.data -p", "kvm -i perf.data stat report -p"):
        assert "of the chosen" not in brisk.run(*command.split(), 7).stderr
        assert "of the chosen" in brisk.run(*command.split(), 9).stderr


def test_report_explains_keys_and_events_that_the_recording_lacks(brisk, switches):
    assert "no values" not in brisk.run("report", "-s", "cpu").stderr
    assert "key 'cgroup'; record with --all-cgroups" in brisk.run("report", "-s", "cpu,cgroup").stderr
    assert "add --group" in brisk.fails("report", "--group-sort-idx", 1)
    assert "numbered from 0 to" in brisk.fails("report", "--group", "--group-sort-idx", 40)


def test_a_bad_sort_order_in_the_settings_is_traced_to_them(brisk, switches):
    (Path.home() / ".perfconfig").write_text("[report]\nsort_order = bogus\n")
    assert "sort_order in your perfconfig" in brisk.fails("report")
    assert "perfconfig" not in brisk.fails("report", "-s", "bogus")


def test_stored_counts_are_not_taken_for_a_short_recording(brisk):
    require_sampling()
    brisk("stat", "record", "-o", "perf.data", "-e", "task-clock", "true")
    for command in ("report", "annotate", "diff perf.data perf.data", "fold", "flame", "html", "summary"):
        assert "read it with 'brisk stat report'" in brisk.fails(*command.split())


def test_lost_tracepoints_are_not_blamed_on_a_rate(brisk):
    point = Tracepoint("made:up", "int value", '""')
    TraceRecording(point).hit(point, 1000, 7).lost(2000).write()
    assert "larger buffers (-m) or fewer events" in brisk.run("script").stderr


def test_operf_says_that_it_started_only_if_it_did(brisk):
    require_sampling()
    for words in (["--pid", "99999999"], ["./missing"]):
        assert "Profiler started" not in brisk.fails("operf", "-e", "cpu-clock:100000", *words)


@pytest.mark.release_only
@pytest.mark.parametrize("command, faults, advice", [
    ("record -m 1 -e page-faults:u -c 1", 1000, "filled up; enlarge them with -m 16K, or sample less with -F or -c"),
    ("operf -e page-faults:1:0:0:1", 150_000, "filled up; sample less with a larger COUNT in --events")])
def test_advice_on_losses_names_the_commands_own_options(brisk, command, faults, advice):
    require_sampling()
    script = f'RECORDER=$$ FAULTS={faults} exec "$@"'
    result = Program.find("sh").run("-c", script, "sh", brisk.path, *command.split(), sys.executable, "-Sc", FLOOD)
    assert advice in result.stderr


@pytest.mark.release_only
def test_room_in_the_buffers_is_not_blamed(brisk):
    require_sampling()
    loop = "i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done"
    errors = brisk.run("record", "-B", "-e", "cpu-clock:u", "-c", 10000, "-m", "4M", "sh", "-c", loop).stderr
    if "were lost" not in errors:
        assert not recorder.summary(brisk)["lost"]
        pytest.skip("this kernel loses nothing at 100 kHz")
    assert "although the buffers had room" in errors and " -m " not in errors


def test_a_group_that_is_read_in_samples_has_totals_of_the_same_threads(brisk):
    require_sampling()
    errors = brisk.run("record", "-B", "-e", "{cpu-clock,page-faults}:Su", "sh", "-c", "/bin/true; /bin/true; :").stderr
    assert "does not follow new threads and children" in errors
    assert [process["comm"] for process in recorder.summary(brisk)["processes"]] == ["sh"]
