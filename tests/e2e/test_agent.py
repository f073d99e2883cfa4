"""The agent is loaded by default, so no program may behave differently with it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.pythons import SHAPES, Stacks, output_of
from support.recorder import background
from support.tools import WORKLOADS

pytestmark = pytest.mark.usefixtures("warm_cache")

RECORD = "record", "-q", "--no-buildid", "-e", "cpu-clock", "-F", 5000, "--call-graph", "unwind", "--"
WAYS = "execl execle execlp execv execve execvp execvpe fexecve posix_spawn posix_spawnp".split()


@pytest.fixture
def show(programs):
    return programs("show_process.c")


def run_both_ways(brisk, *command, **options):
    """Checks that status and output are the same, and returns the errors under brisk."""
    alone, recorded = output_of(*command, **options), output_of(brisk.path, *RECORD, *command, **options)
    assert recorded[:2] == alone[:2] and recorded[2].replace("agent 1", "agent 0") == alone[2]
    return recorded[2]


def test_every_way_to_start_a_program_passes_the_agent_on_unseen(brisk, show, monkeypatch):
    monkeypatch.setenv("PATH", f"/nowhere:{show.parent}:{os.environ['PATH']}")
    script = "; ".join(f"{show} {way} {show.name if way.rstrip('e').endswith('p') else show}" for way in WAYS)
    assert run_both_ways(brisk, "sh", "-c", script) == "agent 1\n" * len(WAYS)


def test_system_and_popen_pass_it_on_and_behave_as_they_would(brisk, programs, show):
    assert run_both_ways(brisk, programs("shell_calls.c", "-pthread"), show).count("agent 1") == 2


def test_a_start_fails_as_it_would(brisk, show):
    Path("no-interpreter").write_text("echo run by the shell\n")
    Path("no-interpreter").chmod(0o755)
    os.mkfifo("fifo", 0o755)
    script = "; ".join(f"{show} {way} ./{name}" for way in WAYS for name in ("missing", "no-interpreter", "fifo", ".")
                       if way != "fexecve")
    run_both_ways(brisk, "sh", "-c", script)


def test_the_users_own_preload_stays(brisk, show):
    assert run_both_ways(brisk, "env", "LD_PRELOAD=libm.so.6", "sh", "-c", show) == "agent 1\n"
    assert "libm.so" in brisk(*RECORD, "env", "LD_PRELOAD=libm.so.6", "cat", "/proc/self/maps")


@pytest.mark.parametrize("flag", ["-static", "-fsanitize=address", "-m32"])
def test_a_program_that_cannot_take_it_gets_none(brisk, show, flag):
    built = subprocess.run(["gcc", flag, WORKLOADS / "show_process.c", "-o", "other"], capture_output=True)
    if built.returncode:
        pytest.skip(f"gcc cannot build with {flag} here")
    assert run_both_ways(brisk, "./other") == run_both_ways(brisk, show, "execv", "./other") == "agent 0\n"


def test_a_privileged_program_or_another_loader_gets_none(brisk, programs, show):
    Path(shutil.copy(show, "privileged")).chmod(0o4755)
    loader = next(line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "/ld-" in line)
    foreign = programs("show_process.c", f"-Wl,--dynamic-linker={Path(shutil.copy(loader, 'loader')).resolve()}")
    assert run_both_ways(brisk, "sh", "-c", f"./privileged; {foreign}") == "agent 0\n" * 2


def test_no_system_call_is_interrupted(brisk, python):
    assert brisk(*RECORD, python, SHAPES, "interrupted") == "0\n"
    assert Stacks(brisk).weight(";interrupted;")


SIGNALS = """
import os, signal, time
def spin():
    end = time.thread_time() + 0.05
    while time.thread_time() < end: sum(range(1000))
usable = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
print([signal.getsignal(number) for number in usable], os.listdir("/proc/self/fd"), os.listdir("/proc/self/task")[1:])
for number in usable: signal.signal(number, lambda number, _: print("got", number))
spin()
for number in usable: signal.signal(number, signal.SIG_DFL)
spin()
signal.pthread_sigmask(signal.SIG_BLOCK, usable)
spin()
print(signal.sigpending(), signal.sigtimedwait(usable, 0), flush=True)
os.execvp("sh", ["sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; echo survived"])
"""


def test_the_program_keeps_all_its_signals(brisk, python):
    run_both_ways(brisk, python, "-c", SIGNALS)
    assert Stacks(brisk).weight(";spin;")


FILTER = ("b = ctypes.create_string_buffer(struct.pack('HBBI' * 4, 32, 0, 0, 0, 21, 0, 1, "
          "{'x86_64': 311}.get(os.uname().machine, 271), 6, 0, 0, 1 << 31, 6, 0, 0, 0x7fff0000)); "
          "print(c.prctl(38, 1, 0, 0, 0), c.prctl(22, 2, struct.pack('HP', 4, ctypes.addressof(b)), 0, 0))")
HOSTILE = {
    "cancel": "c = ctypes.CDLL(None); t = ctypes.c_ulong(); c.pthread_create(ctypes.byref(t), None, c.pause, None); "
              "print(c.pthread_cancel(t), c.pthread_join(t, None))",
    "no queue": "resource.setrlimit(resource.RLIMIT_SIGPENDING, (0, 0))",
    "seccomp": f"c = ctypes.CDLL(None); {FILTER}",
    "seccomp past the agent": f"c = ctypes.CDLL('libc.so.6'); {FILTER}",
    "no files": "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); os.fork() and os._exit(os.wait()[1])",
    "closed": "os.closerange(3, 1000); os.fork() and os._exit(os.wait()[1])",
    "small stack": "threading.stack_size(65536); t = threading.Thread(target=spin); t.start(); t.join()",
}


@pytest.mark.release_only
@pytest.mark.parametrize("step", HOSTILE)
def test_the_program_may_do_as_it_likes(brisk, python, step):
    prologue = "import ctypes, os, resource, struct, threading\n" \
               "spin = lambda: print(sum(x for x in range(10**6)), flush=True)"
    run_both_ways(brisk, python, "-c", f"{prologue}\nspin()\n{HOSTILE[step]}\nspin()")


FILLS_QUEUE = """
import os, signal, time
def queue(count):
    for _ in range(count):
        os.kill(os.getpid(), signal.SIGRTMIN)
descriptors = lambda: len(os.listdir(f"/proc/{os.getppid()}/fd"))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
sum(range(10**7))
with_timer, end = descriptors(), time.monotonic() + 5
queue(2500)
while descriptors() >= with_timer and time.monotonic() < end:
    pass
sum(range(10**7))
queue(2500)
print(sum(range(10**7)))
"""


@pytest.mark.release_only
def test_the_program_may_fill_the_queue_of_signals(brisk, python):
    """The kernel would send SIGIO in place of the timer's signal. So the recorder closes the timer in time."""
    recorded = output_of("prlimit", "--sigpending=4096", brisk.path, *RECORD, python, "-c", FILLS_QUEUE)
    assert recorded[:2] == (0, f"{sum(range(10**7))}\n")
    assert Stacks(brisk).weight(";<module>;")


def test_the_program_outlives_its_recorder(brisk, python):
    script = "import os, sys; print(flush=True); sys.stdin.read(); sum(range(10**6)); os.fork() or print('alive')"
    with background(brisk.path, *RECORD, python, "-c", script, stdin=subprocess.PIPE) as recorder:
        recorder.stdout.readline()
        recorder.kill()
        recorder.wait()
        assert recorder.communicate("") == ("alive\n", "")
