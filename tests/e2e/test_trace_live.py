"""`trace` and `trace record` on real programs."""

import os
import platform
import re
import signal
from pathlib import Path

import pytest

from support.guest import Guest
from support.recorder import background, wait_until
from support.tools import Program, compile_program

CALL = re.compile(r"\): \S+/\d+ (\w+)\((.*)\) += (.*)")


@pytest.fixture
def program(programs, tracepoints):
    return programs("system_calls.c", "-g")


def calls_in(text):
    return [match.groups() for match in CALL.finditer(text)]


def check_known_calls(text):
    text = re.sub(" +", " ", text)
    for expected in [
        'openat(dfd: CWD, filename: "calls.tmp", flags: RDWR|CLOEXEC|CREAT|TRUNC, mode: IRUGO|IWUSR) = 3',
        "lseek(fd: 3<calls.tmp>, whence: END) = 5", "fsync(fd: 20<calls.tmp>) = 0",
        "close(fd: 3) = -1 EBADF (Bad file descriptor)", r'filename: "/no/such \"file\"", flags: RDONLY|DIRECTORY',
        "(system_calls), sig: USR1) = 0", "exit_group(error_code: 3) = ?",
    ]:
        assert expected in text


def comparable(name, result):
    """Addresses and process ids differ between runs."""
    name = re.sub("syscall_.*", "unknown", name)
    if name in ("brk", "mmap", "getpid", "set_tid_address"):
        return name, None
    return name, re.match(r"-1 \w+|\S+", result).group()


def test_calls_and_results_agree_with_strace(brisk, program):
    theirs = Program.find("strace").run(program, status=3).stderr
    ours = brisk.run("trace", program, status=3).stderr
    expected = [comparable(*match.groups()) for match in re.finditer(r"^(\w+)\(.*\) += (.*)", theirs, re.MULTILINE)]
    assert expected[0] == ("execve", "0") and len(expected) > 30
    assert [comparable(name, result) for name, _, result in calls_in(ours)] == expected[1:]
    check_known_calls(ours)


def test_record_with_faults_and_running_time(brisk, program, warm_cache):
    brisk("trace", "-F", "all", "--sched", "record", program, status=3)
    text = brisk.run("trace", "-I", "perf.data", "--with-summary").stderr
    check_known_calls(text)
    faults = re.findall(r"\( 0\.000 ms\): system_calls/\d+ minfault \[\S+\] => \S+ \([dx?][k.]\)\n", text)
    assert len(faults) > 10 and re.search(rf", {len(faults)} minfaults, \d+\.\d+ msec\n", text)
    assert "minfault" not in brisk.run("trace", "-i", "perf.data", "-F", "maj").stderr
    slow = calls_in(brisk.run("trace", "-i", "perf.data", "--duration", "30").stderr)
    assert any(name in ("poll", "ppoll") and result == "0 (Timeout)" for name, _, result in slow)


@pytest.mark.release_only
@pytest.mark.perf_6_1
def test_perf_prints_the_same_times_calls_and_sums(brisk, perf, program):
    perf("record", "-N", "-o", "perf.data", "-e", "raw_syscalls:*", program, status=3)
    brisk("trace", "-i", "perf.data", "-S", "-e", "close,lseek,mmap,mprotect,pread64,kill", "-o", "ours")
    perf("trace", "-i", "perf.data", "-S", "-o", "theirs")
    ours = [line for line in Path("ours").read_text().splitlines() if " events, " not in line]
    assert len(ours) > 20 and set(ours) <= set(Path("theirs").read_text().splitlines())


def test_selected_calls_with_stacks_and_a_tracepoint(brisk, program):
    text = brisk.run("trace", "-e", "lseek,sched:sched_process_exec", "--call-graph", "dwarf", program, status=3).stderr
    assert calls_in(text) == [("lseek", "fd: 3<calls.tmp>, whence: END", "5")]
    assert f'sched:sched_process_exec(filename: "{program}"' in text
    frames = re.findall(r"^ {39}(\S+) ", text.split(" lseek(")[1], re.MULTILINE)
    assert frames[frames.index("seek_to_end") + 1] == "main" and "do_syscall_64" not in frames


def test_the_tracepoint_of_one_call_is_shown_as_any_other(brisk, program):
    named = "syscalls:sys_enter_exit_group"
    assert re.fullmatch(rf" +0\.000 true/\d+ {named}\(\)\n", brisk.run("trace", "-e", named, "true").stderr)
    text = brisk.run("trace", "-e", f"close,{named}", "true").stderr
    assert text.count(named) == 1 and calls_in(text)


def test_a_running_process(brisk, program):
    path = "/" + "long/" * 30 + "name"
    with background(program, path) as process:
        assert process.stdout.readline() == "running\n"
        with background(brisk.path, "trace", "-p", process.pid, "-e", "openat,fdatasync", "-S", "-o", "out") as tracer:
            wait_until(lambda: Path("out").exists() and Path("out").read_text().count("fdatasync") > 2)
            tracer.send_signal(signal.SIGINT)
            tracer.wait(60)
        assert process.poll() is None
    text = Path("out").read_text()
    assert "fdatasync(fd: 0</dev/null>)" in text and f'filename: "{path}"' in text and "Summary of events" in text
    assert {name for name, _, _ in calls_in(text)} == {"openat", "fdatasync"}


@pytest.mark.release_only
def test_a_32_bit_program_has_its_own_numbers(brisk, program):
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 machine")
    narrow = compile_program("system_calls.c", "narrow", "-static", compiler="i686-linux-gnu-gcc")
    try:
        Program(narrow)(status=3)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    names = [name for name, _, _ in calls_in(brisk.run("trace", narrow, status=3).stderr)]
    assert names[names.index("dup3"):][:5] == ["dup3", "close", "close", "fsync", "unlinkat"]


HOPPER = """#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static void move(char *cpu) {
    cpu_set_t set = { 0 };
    CPU_SET(atoi(cpu), &set);
    sched_setaffinity(0, sizeof(set), &set);
}
int main(int count, char **words) {
    kill(getppid(), SIGSTOP);
    move(words[1]);
    for (int i = 0; i < 20000; i++)
        getppid();
    move(words[2]);
    usleep(1000);
    move(words[1]);
    usleep(200000);
    move(words[2]);
    kill(getppid(), SIGCONT);
}"""


def test_calls_are_not_joined_across_a_buffer_that_is_full(brisk, tracepoints):
    """It enters one call on the second CPU, and comes back there in the next call of that kind."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    Path("hop.c").write_text(HOPPER)
    brisk("trace", "record", "-m", 16, compile_program(Path("hop.c"), "hop"), *cpus)
    text = brisk.run("trace", "-i", "perf.data", "-e", "sched_setaffinity").stderr
    assert re.search(r"sched_setaffinity\(.*\) +\.\.\.\n +\? .*continued", text)


def test_refusals(brisk, program):
    assert "did you mean openat" in brisk.fails("trace", "-e", "opnat", "true")
    assert "nothing to trace" in brisk.fails("trace", "--no-syscalls", "true")
    assert "trace -i" in brisk.fails("trace", "--failure", "record", "true")
    assert "nowhere" in brisk.fails("trace", "true", env={**os.environ, "TRACEFS_PATH": "/nowhere"})


@pytest.mark.guest
@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_the_whole_system(brisk, architecture):
    guest = Guest(architecture, "share")
    guest.compile("system_calls.c", "system_calls", "-O1")
    guest.run("""
        cd /tmp
        system_calls /etc/repeated >/dev/null &
        step all brisk trace -a -S sh -c 'sleep 1; system_calls'
        step record brisk trace record -o /share/perf.data system_calls
        kill $!
    """, cpus=2)
    text = guest.step("all", status=3).stderr
    assert 'filename: "/etc/repeated"' in text and "fdatasync(fd: 0</dev/null>)" in text
    assert re.search(r"fsync\(fd: 20<calls.tmp>\)", text) and "LOST" not in text and "\\x" not in text
    assert len(set(re.findall(r"^ brisk \((\d+)\)", text, re.MULTILINE))) <= 1  # the command, before its exec
    guest.step("record", status=3)
    names = [name for name, _, _ in calls_in(brisk.run("trace", "-i", "share/perf.data").stderr)]
    assert names[names.index("dup3"):][:5] == ["dup3", "close", "close", "fsync", "unlinkat"]
