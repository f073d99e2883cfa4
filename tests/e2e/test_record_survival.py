"""Recordings that end badly, starts that fail, and users with few rights."""

import fcntl
import os
import re
import resource
import shutil
import signal
import stat
import tempfile
import termios
import time
from pathlib import Path

import pytest

from support.perfdata import Recording
from support.recorder import (background, event_named, has_samples, paranoid_level, recording_of, summary, symbols,
                              wait_until)
from support.tools import Program

pytestmark = pytest.mark.usefixtures("warm_cache")
NOBODY = 65534


def take_terminal(descriptor):
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    fcntl.ioctl(descriptor, termios.TIOCSCTTY, 0)


def check_repair(brisk, perf):
    ours = symbols(brisk)
    assert ours["spin"] > 20
    assert "wrote perf.data.repaired" in brisk.run("repair").stderr
    assert symbols(perf, "-i", "perf.data.repaired")["spin"] == ours["spin"]
    assert "perf.data.repaired" not in brisk.run("evlist", "-i", "perf.data.repaired").stderr
    assert stat.S_IMODE(Path("perf.data.repaired").stat().st_mode) == 0o600


@pytest.mark.parametrize("options", [[], ["-z", "--call-graph", "unwind"], ["-e", "cpu-clock,sched:sched_switch"]])
def test_killed(brisk, perf, spin, options):
    if "sched:" in "".join(options) and os.geteuid():
        pytest.skip("tracepoints need root")
    program = Path(shutil.copy(spin, "app")).resolve()
    with recording_of(brisk, program, *options) as recorder:
        wait_until(lambda: has_samples(brisk, least=200))
        killed_at = time.monotonic()
        recorder.kill()
        recorder.wait()
    program.unlink()
    assert killed_at - float(brisk("script", "-G", "-F", "time").split()[-1].rstrip(":")) < 1
    figures = summary(brisk)
    assert figures["cpu_ns"] > 0 and figures["threads"][0]["comm"] == "app"
    check_repair(brisk, perf)
    assert summary(brisk, "-i", "perf.data.repaired") == figures


def test_a_file_size_limit_stops_the_recording_but_not_the_command(brisk, perf, spin):
    brisk("record", spin, 10)
    limit = Path("perf.data").stat().st_size + 15000
    result = brisk.run("record", "sh", "-c", f"{spin} 300; echo finished", status=1,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "File too large" in result.stderr and "brisk repair" in result.stderr and "finished" in result.stdout
    check_repair(brisk, perf)


def test_a_full_device_is_an_error(brisk, spin):
    assert "No space left" in brisk.fails("record", "-o", "/dev/full", "touch", "started")
    assert not Path("started").exists()


def test_repairs_what_perf_left(brisk, perf, spin):
    options = "-o perf.data -B --no-bpf-event -m 1 -e cpu-clock:u".split()
    with background(perf.path, "record", *options, spin, 60000) as recorder:
        wait_until(lambda: has_samples(brisk))
        recorder.kill()
    check_repair(brisk, perf)


def test_repair_keeps_what_precedes_damage(brisk):
    recording = Recording().sample(time=1).sample(time=2)
    recording.records.append(bytes(64))
    recording.sample(time=3).write("perf.data")
    assert "what precedes that is kept" in brisk.run("repair", "perf.data", "-o", "whole").stderr
    assert len(brisk("script", "-F", "tid", "-i", "whole").split()) == 2


def test_repair_leaves_nothing_after_a_foreign_file(brisk):
    Path("perf.data").write_text("This is not a recording at all.\n")
    assert "perf.data" in brisk.fails("repair")
    assert sorted(path.name for path in Path().iterdir()) == ["home", "perf.data"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_file(brisk, perf, spin, number):
    with recording_of(brisk, spin, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as recorder:
        wait_until(lambda: has_samples(brisk))
        recorder.send_signal(number)
        assert recorder.wait(60) == 128 + number
    # A host that steals a tenth of so short a run makes getrusage look incomplete, and the split an estimate.
    assert symbols(perf)["spin"] > 20 and set(summary(brisk)["estimated"]) <= {"user_ns", "system_ns"}


def test_ctrl_c_lets_the_command_clean_up(brisk, perf, spin):
    keyboard, terminal = os.openpty()
    script = f"trap '{spin} 30; echo cleaned; exit' INT; echo ready; while :; do sleep 0.05; done"
    with background(brisk.path, "record", "sh", "-c", script, stdin=terminal,
                    preexec_fn=lambda: take_terminal(terminal)) as recorder:
        recorder.stdout.readline()
        os.write(keyboard, b"\x03")
        assert recorder.wait(60) == 128 + signal.SIGINT and "cleaned" in recorder.stdout.read()
    os.close(keyboard)
    os.close(terminal)
    assert symbols(perf)["spin"] > 20


def test_a_command_that_will_not_end_does_not_hold_up_the_file(brisk, perf, spin):
    with background(brisk.path, "record", "sh", "-c", "trap '' TERM; echo; exec sleep 60") as recorder:
        recorder.stdout.readline()
        recorder.terminate()
        wait_until(lambda: Path("perf.data").exists() and not brisk.run("evlist").stderr)
        assert recorder.poll() is None


@pytest.mark.parametrize("words, message", [
    (["no-such-command"], "cannot run no-such-command: No such file"), (["./perf.data"], "Permission denied"),
    (["-e", "no-such-event", "true"], "no-such-event"), (["-e", "cpu-clock", "-b", "true"], "cannot open"),
])
def test_a_failed_start_changes_no_file(brisk, spin, words, message):
    before = {"perf.data": "latest", "perf.data.old": "older"}
    for name, text in before.items():
        Path(name).write_text(text)
    assert message in brisk.fails("record", *words)
    assert {path.name: path.read_text() for path in Path().glob("perf*")} == before


def test_a_new_recording_is_private_and_keeps_the_old_one(brisk, spin):
    Path("perf.data").write_text("earlier")
    brisk("record", "true", umask=0)
    assert stat.S_IMODE(Path("perf.data").stat().st_mode) == 0o600
    assert Path("perf.data.old").read_text() == "earlier"


def test_losses_are_counted_and_explained(brisk, spin):
    script = f"kill -STOP $PPID; {spin} 100; kill -CONT $PPID"
    message = brisk.run("record", "-m", 1, "-e", "cpu-clock", "-c", 100000, "sh", "-c", script).stderr
    lost = int(re.search(r"(\d+) records were lost.* -m \d+K", message)[1])
    figures = summary(brisk)
    assert lost == figures["lost"] > 500
    assert figures["samples"] + lost == pytest.approx(event_named(figures, "cpu-clock")["counted_total"] / 1e5, rel=0.3)


class OrdinaryUser(Program):
    def __init__(self, folder):
        super().__init__(folder / "brisk")
        self.folder = folder

    def run(self, *arguments, limits=(), **options):
        def prepare():
            for kind, value in limits:
                resource.setrlimit(kind, (value, value))

        identity = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        return super().run(*arguments, cwd=self.folder, env={**os.environ, "HOME": str(self.folder)},
                           preexec_fn=prepare, **identity, **options)


@pytest.fixture
def user(brisk, spin):
    """brisk, run without privileges in a folder that also has ./spin."""
    if paranoid_level() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        shutil.copy(brisk.path, name)
        shutil.copy(spin, Path(name) / "spin")
        yield OrdinaryUser(Path(name))


@pytest.mark.parametrize("options", [["-g"], ["--call-graph", "unwind"], ["--call-graph", "dwarf"]])
def test_an_ordinary_user_records_user_space(user, options):
    first, last = user.run("record", *options, "./spin", 40).stderr.splitlines()
    assert "kernel space is left out" in first and "perf_event_paranoid is 2" in first and "Captured" in last
    assert ("spin" if options == ["-g"] else ";main;spin ") in user("fold")
    assert summary(user)["cpu_ns"] > 39e6


def test_asking_for_user_space_needs_no_note(user):
    assert len(user.run("record", "-e", "cpu-clock:u", "-g", "true").stderr.splitlines()) == 1


def test_small_buffers_do_where_little_may_be_locked(user):
    user("record", "--call-graph", "unwind", "./spin", 40, limits=[(resource.RLIMIT_MEMLOCK, 0)])
    assert ";main;spin " in user("fold")


@pytest.mark.parametrize("options, limits, cause", [
    ("-e cpu-clock:k", [], "perf_event_paranoid is 2, and measuring the kernel needs 1"),
    ("--namespaces", [], "--namespaces needs CAP_PERFMON"),
    ("--per-thread -e cpu-clock/inherit/", [], "cannot follow new threads with --per-thread"),
    ("-m 1G", [(resource.RLIMIT_MEMLOCK, 0)], "ulimit -l"),
    ("-e " + ",".join(["cs"] * 40), [(resource.RLIMIT_NOFILE, 32)], "the limit is 32; raise 'ulimit -Hn'"),
])
def test_a_refusal_names_its_cause(user, options, limits, cause):
    assert cause in user.fails("record", *options.split(), "true", limits=limits)


def test_another_users_process(user, spin):
    if os.geteuid():
        pytest.skip("needs two users")
    with background(spin, 0, 60000) as target:
        assert "belongs to another user" in user.fails("record", "-p", target.pid)


def test_seccomp_is_named(brisk, programs):
    filtered = Program(programs("without_perf_events.c"))
    assert "seccomp" in filtered.fails(brisk.path, "record", "true")
    assert "seccomp" in filtered.run(brisk.path, "doctor", status=1).stdout


def test_doctor_checks_the_machine(user):
    text = user("doctor", limits=[(resource.RLIMIT_MEMLOCK, 0)])
    assert "yes record your own programs" in text and "yes keep copies" in text
    assert re.search(r"no  see kernel space.*\n.*perf_event_paranoid=1", text)
    assert re.search(r"no  lock large buffers\n.*ulimit -l", text)
