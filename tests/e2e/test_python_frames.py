"""Python's frames stand among the native ones. BRISK_TEST_PYTHONS names more interpreters to try."""

import re
import shutil
import signal
from pathlib import Path

import pytest

from support.pythons import SHAPES, Stacks, line_of
from support.recorder import background, event_named, require_kernel_space, summary, wait_until
from support.tools import BUILD, Program

pytestmark = pytest.mark.usefixtures("warm_cache")

RECORD = "record", "-e", "cpu-clock:u", "-F", 2000, "--call-graph", "unwind"
IN_CHECK, IN_DIGEST = r"crc32|libz", r"PBKDF2"
# Until the recorder has heard of a thread, the thread's frames are read from outside. A busy machine delays that.
MOST = 0.7
# Frames that are recognised from outside alone are now and then mistaken for another at the same address.
MOST_MISTAKEN = 0.05


def record(brisk, python, shape, *options):
    brisk(*RECORD, *options, python, SHAPES, shape)
    return Stacks(brisk)


def assert_paired(stacks, least=MOST, most_wrong=0):
    assert stacks.share(";repeat;(.*;)?check;", IN_CHECK) > least
    assert stacks.share(";repeat;(.*;)?digest;", IN_DIGEST) > least
    assert stacks.weight(IN_CHECK, ";digest;") + stacks.weight(IN_DIGEST, ";check;") <= most_wrong * stacks.weight()


@pytest.mark.threads
def test_frames_belong_to_the_instant_of_the_sample(brisk, python):
    stacks = record(brisk, python, "pairs", "--threads=2")
    assert_paired(stacks)
    assert stacks.weight(";_start;.*;<module>;(.*;)?pairs;(.*;)?repeat;(.*;)?Counter.__init__;")
    assert not stacks.weight(";check;", "_PyEval_EvalFrameDefault")
    # Snapshots replace the kernel's samples, and are not added to them.
    figures = summary(brisk)
    assert 0.6 < stacks.weight("") / event_named(figures, "cpu-clock")["counted_total"] < 1.05


def test_a_frame_has_a_file_and_a_line_without_its_source(brisk, python, perf):
    shutil.copy(SHAPES, "gone.py")
    brisk(*RECORD, python, "gone.py", "pairs")
    Path("gone.py").unlink()
    report = brisk("report", "--stdio", "--no-children", "-g", "none", "-s", "srcline,sym,dso")
    assert re.search(rf"gone.py:{line_of('line of Counter')} +\[\.\] Counter.__init__ +gone.py", report)
    script = brisk("script", "-F", "ip,sym,dso,srcline")
    assert re.search(rf" check \({Path.cwd()}/gone.py\)\n +gone.py:{line_of('line of check')}\n", script)
    theirs = perf.run("script", "-F", "tid,time,ip,dso")
    assert f"({Path.cwd()}/gone.py)" in theirs.stdout and "out of order" not in theirs.stderr
    assert theirs.stdout.count("\n\n") == script.count("\n\n")


@pytest.mark.release_only
def test_callbacks_from_c_stand_in_order(brisk, python):
    stacks = record(brisk, python, "callback")
    assert stacks.share(r";callback.<locals>.<lambda>;.*qsort.*;callback.<locals>.größe;(.*;)?check;", IN_CHECK) > MOST


@pytest.mark.release_only
@pytest.mark.parametrize("shape", ["threads", "processes"])
def test_threads_and_children_behind_a_shell(brisk, python, shape):
    brisk(*RECORD, "sh", "-c", 'env "$@"; true', "sh", python, SHAPES, shape)
    stacks = Stacks(brisk)
    start = "Thread.run" if shape == "threads" else "BaseProcess.run"
    assert stacks.share(f";{start};(.*;)?check;", IN_CHECK) > MOST
    assert stacks.share(f";{start};(.*;)?digest;", IN_DIGEST) > MOST


@pytest.mark.release_only
def test_coroutines_stand_under_those_that_await_them(brisk, python):
    stacks = record(brisk, python, "coroutines")
    assert stacks.share(r";BaseEventLoop.run_forever;.*\.outer;(.*;)?[^;]*\.inner;(.*;)?check;", IN_CHECK) > MOST


@pytest.mark.release_only
def test_python_goes_on_beyond_the_copy_of_the_stack(brisk, python):
    stacks = record(brisk, python, "deep", "--call-graph", "unwind,4096")
    whole = sum(weight for stack, weight in stacks.weights.items() if stack.count(".descend;") == 151)
    assert whole > MOST * stacks.weight(IN_CHECK) > 0 and stacks.weight(";<module>;(.*;)?deep;", IN_CHECK)


@pytest.mark.release_only
def test_code_at_a_reused_address_has_its_own_name(brisk, python):
    stacks = record(brisk, python, "reused")
    assert stacks.share(";made_CHECK;", IN_CHECK) > MOST and stacks.share(";made_OTHER;", IN_DIGEST) > MOST


def test_kernel_frames_stand_under_python(brisk, python):
    require_kernel_space()
    brisk("record", "-e", "cpu-clock", "--call-graph", "unwind", python, SHAPES, "kernel")
    stacks = Stacks(brisk)
    assert stacks.share(r"\.read_zeros;", "read_iter_zero|;read_zero;") > MOST
    assert stacks.share(r"\.read_noise;", "random") > MOST
    assert not stacks.weight(r"\.read_zeros;", "random")


@pytest.mark.release_only
def test_the_agents_signal_is_not_in_the_profile(brisk, python):
    require_kernel_space()
    brisk("record", "-e", "cpu-clock", "-F", 8000, "--call-graph", "unwind", python, SHAPES, "pairs")
    assert Stacks(brisk).share("process_vm_writev|irq_work|rt_sigreturn", among=";repeat;") < 0.02


@pytest.mark.release_only
def test_a_wait_has_the_callers_that_it_had(brisk, python):
    require_kernel_space()
    brisk("record", "--off-cpu", "--call-graph", "unwind", python, SHAPES, "waits")
    stacks = Stacks(brisk, "--off-cpu")
    naps = [stacks.weight(rf";waits;(.*;)?[^;]*\.{name};(.*;)?[^;]*\.nap;") / 1e9 for name in ("brief", "lengthy")]
    assert naps == pytest.approx([0.3, 0.45], abs=0.1)


def test_a_running_process_is_read_from_outside(brisk, python):
    with background(python, SHAPES, "forever") as target:
        assert target.stdout.readline() == "running\n"
        with background(brisk.path, *RECORD, "-p", target.pid) as recorder:
            wait_until(lambda: Path("perf.data").exists() and Path("perf.data").stat().st_size > 300_000)
            recorder.send_signal(signal.SIGINT)
            if "may not read" in recorder.communicate()[1]:
                pytest.skip("this user may not read another process's memory")
        assert "brisk-agent" not in Path(f"/proc/{target.pid}/maps").read_text()
    assert_paired(Stacks(brisk), 0.5, MOST_MISTAKEN)


@pytest.mark.release_only
def test_each_file_of_a_switched_output_stands_alone(brisk, python, monkeypatch):
    monkeypatch.setenv("SHAPE_SECONDS", "0.5")
    brisk(*RECORD, "--switch-output=120K", python, SHAPES, "pairs")
    later = []
    for path in sorted(Path().glob("perf.data.2*"))[1:]:
        path.rename("perf.data")
        later.append(Stacks(brisk))
    assert_paired(max(later, key=lambda stacks: stacks.weight(IN_DIGEST)))


@pytest.mark.release_only
def test_flame_needs_no_flag(brisk, python):
    brisk("flame", "-o", "out.svg", "--", python, SHAPES, "pairs")
    assert "Counter.__init__" in Path("out.svg").read_text()


@pytest.mark.release_only
def test_snapshots_begin_with_the_events(brisk, python, monkeypatch):
    monkeypatch.setenv("SHAPE_SECONDS", "0.1")
    brisk(*RECORD, "-D", 600_000, python, SHAPES, "pairs")
    assert not brisk("script", "-F", "tid")


def test_one_option_turns_it_all_off(brisk, python):
    maps = "import zlib; print(open('/proc/self/maps').read()); [zlib.crc32(bytes(10**6)) for _ in range(50)]"
    assert "libbrisk-agent.so" in brisk(*RECORD, python, "-c", maps)
    assert "brisk-agent" not in brisk(*RECORD, "--no-python", python, "-c", maps)
    assert not Stacks(brisk).weight("<module>")


def test_an_unknown_version_gets_native_frames_and_a_reason(brisk, programs):
    result = brisk.run(*RECORD, programs("future_python.c", "-rdynamic"))
    assert re.search(r"no Python frames for .*future_python: it is newer than the versions", result.stderr)
    assert Stacks(brisk).share(";main;_PyEval_EvalFrameDefault;") > MOST


@pytest.mark.release_only
def test_without_the_agent_frames_are_read_from_outside(python):
    Path("bin").mkdir()
    alone = Program(shutil.copy(BUILD / "brisk", "bin"))
    errors = alone.run(*RECORD, python, SHAPES, "pairs").stderr
    assert "read from outside" in errors and "libbrisk-agent.so is not installed" in errors
    assert_paired(Stacks(alone), 0.3, MOST_MISTAKEN)
