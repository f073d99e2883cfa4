"""Fixtures and helpers for the tests that record."""

import collections
import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from support.tools import Program, compile_program, perf_version, require_sampling

PATIENCE_SECONDS = 60
ROUNDS_FOR_A_MINUTE = 3000
TRACEFS = Path("/sys/kernel/tracing")


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def require_kernel_space():
    if os.geteuid() and paranoid_level() > 1:
        pytest.skip("this user may not measure the kernel")


@pytest.fixture(scope="session")
def tracefs():
    """On a fresh machine nothing has mounted it yet. Not left to brisk, whose failure would only skip the tests."""
    if not os.geteuid() and not os.path.ismount(TRACEFS):
        subprocess.run(["mount", "-t", "tracefs", "nodev", TRACEFS], capture_output=True)
    return TRACEFS


@pytest.fixture(scope="session")
def tracepoints(tracefs):
    """Skips the test unless the kernel lets this user record tracepoints, those of system calls among them."""
    require_sampling()
    if not os.access(tracefs / "events/raw_syscalls/sys_enter/id", os.R_OK) or os.geteuid() and paranoid_level() >= 0:
        pytest.skip("this user may not record tracepoints, or this kernel has none for system calls")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Builds a workload once: programs("named_spin.c", FLAGS...)."""
    require_sampling()
    built = {}

    def build(source, *flags):
        if (source, flags) not in built:
            output = tmp_path_factory.mktemp("program") / Path(source).stem
            built[source, flags] = compile_program(source, output, "-O1", *flags)
        return built[source, flags]

    return build


@pytest.fixture(scope="session")
def spin(programs):
    return programs("named_spin.c", "-fomit-frame-pointer")


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def warm_cache(shared_cache):
    """Spares each test its own copy of the C library and the kernel's symbols."""
    (Path.home() / ".debug").symlink_to(shared_cache)


@pytest.fixture
def final_counts(brisk, spin):
    """Skips the test on a kernel that sends no counts when a thread ends. perf must not get any either."""
    def gets_counts(recorder, *options):
        recorder("record", "-o", "probe", "-s", "-B", *options, "-e", "cpu-clock:u", "sh", "-c", "/bin/true; :")
        return "READ events" in brisk("report", "--stats", "-i", "probe")

    if not gets_counts(brisk, "--no-totals"):
        assert not (perf_version() and gets_counts(Program.find("perf"), "--no-bpf-event"))
        pytest.skip("this kernel sends no counts when a thread ends")


def summary(brisk, *arguments):
    return json.loads(brisk("summary", "--json", *arguments))


def event_named(figures, name):
    """An ordinary user's events get the modifier :u."""
    return next(event for event in figures["events"] if event["name"] in (name, f"{name}:u", f"{name}u"))


def symbols(reader, *arguments):
    """Counts the samples of each function."""
    return collections.Counter(line.split(None, 1)[1] for line in reader("script", "-G", "-F", "ip,sym", *arguments)
                               .splitlines() if len(line.split()) > 1)


def wait_until(condition, describe=lambda: "timed out"):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def background(*words, **options):
    """Starts a program in a process group of its own, and ends that group afterwards."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    with subprocess.Popen(list(map(str, words)), text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, 9)


@contextlib.contextmanager
def recording_of(brisk, spin, *arguments, **options):
    """Records a command that uses half a CPU for a minute, and yields the recorder once the command runs."""
    with background(brisk.path, "record", *arguments, "--", spin, 10, 10, ROUNDS_FOR_A_MINUTE, **options) as recorder:
        assert recorder.stdout.readline() == "running\n", recorder.stderr.read()
        yield recorder


def has_samples(brisk, path="perf.data", least=50):
    return Path(path).exists() and len(brisk("script", "-i", path, "-G", "-F", "tid", status=None).split()) >= least
