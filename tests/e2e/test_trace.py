"""`trace -i` on synthetic recordings."""

import random
import re
import struct

import pytest

from support import perfdata
from support.tracing import TraceRecording, Tracepoint

READ, WRITE, CLOSE, MMAP, SIGRETURN, DUP2, EXECVE, FCNTL, FUTEX, EXIT_GROUP, OPENAT = (
    0, 1, 3, 9, 15, 33, 59, 72, 202, 231, 257)
CWD, CLOEXEC, MS = -100, 0x80000, 1000000


class Entry(Tracepoint):
    def __init__(self):
        super().__init__("raw_syscalls:sys_enter", "long id", '"NR %ld", REC->id')
        self.fields.append(("unsigned long args[6]", "args", "6Q"))

    def pack(self, order, values):
        arguments = [value % 2**64 for value in (*values["args"], 0, 0, 0, 0, 0, 0)[:6]]
        return struct.pack(order + "HBBiq6Q", values["common_type"], 0, 0, values["common_pid"], values["id"],
                           *arguments)


ENTRY = Entry()
RETURN = Tracepoint("raw_syscalls:sys_exit", "long id; long ret", '"NR %ld = %ld", REC->id, REC->ret')
PATH = Tracepoint("probe:vfs_getname", "char pathname[96]", '"%s", REC->pathname')


class Calls(TraceRecording):
    """Each event comes a millisecond after the last, unless `after` says otherwise."""

    def __init__(self, *more, **options):
        super().__init__(ENTRY, RETURN, *more, **options)
        self.now = 1000 * MS
        self.comm(10, "app").comm(11, "other")

    def tick(self, after=MS):
        self.now += after
        return self.now

    def enter(self, number, *arguments, tid=10, after=MS):
        return self.hit(ENTRY, self.tick(after), tid, id=number, args=arguments)

    def leave(self, number, result, tid=10, after=MS):
        return self.hit(RETURN, self.tick(after), tid, id=number, ret=result)

    def call(self, number, *arguments, result=0, tid=10, takes=MS, path=None):
        self.enter(number, *arguments, tid=tid)
        if path:
            self.hit(PATH, self.now, tid, pathname=path)
        return self.leave(number, result, tid, takes)


def trace(brisk, recording, *options):
    return brisk("trace", "-i", recording.write(), "-o", "-", *options)


def calls(brisk, recording, *options):
    """Without times, threads and padding."""
    return [re.sub(" +", " ", re.sub(r".*?\): \S+ +", "", line, count=1)) for line in
            trace(brisk, recording, *options).splitlines()]


def test_lines_have_perfs_layout(brisk):
    recording = Calls().leave(EXECVE, 0).call(CLOSE, 3, result=-9, takes=12345678).enter(READ, 4, 0x1000, 9)
    recording.call(WRITE, 1, 0x2000, 2, result=2, tid=11).leave(READ, 9).enter(EXIT_GROUP, 1)
    assert trace(brisk, recording).splitlines() == [
        f"         ? (         ): app/10 {' ... [continued]: execve())':69} = 0",
        f"     1.000 (12.346 ms): app/10 {'close(fd: 3)':69} = -1 EBADF (Bad file descriptor)",
        f"    14.346 (         ): app/10 {'read(fd: 4, buf: 0x1000, count: 9)':66} ...",
        f"    15.346 ( 1.000 ms): other/11 {'write(fd: 1, buf: 0x2000, count: 2)':69} = 2",
        f"    14.346 ( 3.000 ms): app/10 {' ... [continued]: read())':69} = 9",
        f"    18.346 (         ): app/10 {'exit_group(error_code: 1)':69} = ?",
    ]
    assert trace(brisk, recording, "-T", "--no-comm", "--failure").startswith("  1002.000 (12.346 ms): 10 close(")


def test_the_trace_goes_to_standard_error_or_a_file(brisk, tmp_path):
    Calls().call(CLOSE, 3).write()
    result = brisk.run("trace", "-I", "perf.data")
    assert result.stdout == "" and "close(fd: 3)" in result.stderr
    (tmp_path / "out").write_text("earlier")
    brisk("trace", "-i", "perf.data", "-o", "out")
    assert (tmp_path / "out").read_text() == result.stderr and (tmp_path / "out.old").read_text() == "earlier"


def test_durations_round_as_printf_does(brisk):
    recording, durations = Calls(), [500 + 1000 * step for step in range(200)]
    for duration in durations:
        recording.call(CLOSE, 3, takes=duration)
    assert re.findall(r"\( *(\S+) ms", trace(brisk, recording)) == [f"{value / 1e6:.3f}" for value in durations]


@pytest.mark.parametrize("architecture, order, number, directory", [
    ("x86_64", "<", 257, 0x10000), ("aarch64", "<", 56, 0x4000), ("s390x", ">", 288, 0x10000),
    ("ppc64le", "<", 286, 0x4000), ("ppc64", ">", 286, 0x4000), ("i686", "<", 295, 0x10000),
    ("riscv64", "<", 56, 0x10000), ("armv7l", "<", 322, 0x4000)])
def test_numbers_and_flags_follow_the_recorded_architecture(brisk, architecture, order, number, directory):
    recording = Calls(architecture=architecture, order=order).call(number, CWD, 0x1000, directory, 0o777, result=-2)
    assert calls(brisk, recording.call(CLOSE + 1000), "-e", "openat") == [
        "openat(dfd: CWD, filename: 0x1000, flags: RDONLY|DIRECTORY) = -1 ENOENT (No such file or directory)"]


@pytest.mark.parametrize("number, arguments, result, text", [
    (MMAP, (0, 8192, 3, 0x22, -1, 0), 0x7f00, "mmap(len: 8192, prot: READ|WRITE, flags: PRIVATE|ANONYMOUS) = 0x7f00"),
    (OPENAT, (5, 0x7f1234567890, 0x40000041, 0o644), 3,
     "openat(dfd: 5, filename: 0x7f1234567890, flags: CREAT|WRONLY|0x40000000, mode: IRUGO|IWUSR) = 3"),
    (62, (11, 15), 0, "kill(pid: 11 (other), sig: TERM) = 0"),
    (62, (-12, 34), 0, "kill(pid: -12, sig: 34) = 0"),
    (FCNTL, (3, 3, 77), 0x802, "fcntl(fd: 3, cmd: GETFL) = RDWR|NONBLOCK"),
    (FUTEX, (16, 0x81, 1, 7, 7, 7), 1, "futex(uaddr: 0x10, op: WAKE|PRIVATE_FLAG, val: 1) = 1"),
    (16, (3, 0x80081272, 16), 0, "ioctl(fd: 3, cmd: (READ, 0x12, 0x72, 0x8), arg: 0x10) = 0"),
    (41, (2, 0x80001, 6), 4, "socket(family: INET, type: STREAM|CLOEXEC, protocol: TCP) = 4"),
    (7, (0, 0, 5), 0, "poll(timeout_msecs: 5) = 0 (Timeout)"),
    (34, (), -514, "pause() = -1 ERESTARTNOHAND (Interrupted; restarts unless a handler runs)"),
    (462, (16, 1), -4000, "mseal(start: 0x10, len: 1) = -1 4000 (Unknown error)"),
    (70000, (1,), -38, "syscall_70000(arg0: 0x1) = -1 ENOSYS (Function not implemented)"),
])
def test_values_are_decoded(brisk, number, arguments, result, text):
    assert calls(brisk, Calls().call(number, *arguments, result=result)) == [text]


def test_sigreturn_returns_without_a_number_and_never_fails(brisk):
    assert calls(brisk, Calls().enter(SIGRETURN).leave(-1, -4).leave(-1, 0)) == ["rt_sigreturn() = -4"]


def test_descriptors_follow_dup_close_fork_and_exec(brisk):
    recording = Calls(PATH).call(OPENAT, CWD, 1, CLOEXEC, result=3, path="/etc")
    recording.call(OPENAT, 3, 1, 0, result=4, path="hosts").call(DUP2, 3, 5, result=5).call(CLOSE, 4)
    recording.fork(12, 10, time=recording.tick())
    recording.call(CLOSE, 5).call(READ, 4).call(READ, 5).call(READ, 3, tid=12)
    recording.comm(12, "new", time=recording.tick(), is_exec=True).call(READ, 3, tid=12).call(READ, 5, tid=12)
    assert [line.split(" = ")[0] for line in calls(brisk, recording)[1:]] == [
        'openat(dfd: 3</etc>, filename: "hosts", flags: RDONLY)', "dup2(oldfd: 3</etc>, newfd: 5)",
        "close(fd: 4</etc/hosts>)", "close(fd: 5</etc>)", "read(fd: 4)", "read(fd: 5)", "read(fd: 3</etc>)",
        "read(fd: 3)", "read(fd: 5</etc>)"]


def test_a_string_that_the_kernel_cut_is_marked(brisk):
    recording = Calls(PATH).call(OPENAT, CWD, 1, result=3, path="a" * 63 + "...").call(80, 1, path="b...")
    lines = calls(brisk, recording.call(CLOSE, 3))
    assert f'"{"a" * 63}"...,' in lines[0] and '"b...")' in lines[1] and f"3<{'a' * 63}...>" in lines[2]


def test_names_cannot_forge_lines(brisk):
    recording = Calls(PATH).comm(10, "a\n\x1b[2J").call(OPENAT, CWD, 1, result=3, path='x"\\\n').call(CLOSE, 3)
    text = trace(brisk, recording)
    assert len(text.splitlines()) == 2 and r'"x\"\\\x0a"' in text
    assert "\x1b" not in text + trace(brisk, recording, "-s")


def summary_rows(text):
    return {line.split()[0]: line.split()[1:] for line in text.splitlines() if re.match(r"   \w+ +\d", line)}


def test_lost_events_give_no_duration(brisk):
    recording = Calls(PATH).call(OPENAT, CWD, 1, result=3, path="/a").enter(READ, 3)
    recording.lost(recording.tick(), count=42).leave(READ, 7, after=9000 * MS).call(READ, 3, result=1, takes=2 * MS)
    result = brisk.run("trace", "-i", recording.write(), "-o", "-", "-S")
    lines = result.stdout.splitlines()
    assert lines[1].endswith(" ...") and lines[2] == "LOST 42 events!"
    assert lines[3].startswith("         ? (         )") and "read(fd: 3) " in lines[4]
    assert summary_rows(result.stdout)["read"] == ["2", "0", "2.000", "2.000", "2.000", "2.000", "0.00%"]
    assert "lost" in result.stderr


def test_no_call_is_joined_while_any_buffer_is_full(brisk):
    """The kernel's own report of that loss comes later, or never."""
    recording = Calls(PATH).call(OPENAT, CWD, 1, result=3, path="/a").enter(READ, 3)
    full_from = recording.tick()
    recording.side_band(perfdata.LOST, recording.words([recording.events[0].id, 0, full_from + 5 * MS]), time=full_from)
    recording.leave(READ, 1).enter(READ, 3).leave(READ, 2, after=9000 * MS).call(READ, 3, result=3)
    assert calls(brisk, recording)[1:] == [
        "read(fd: 3</a>) ...", "... [continued]: read()) = 1", "read(fd: 3) ...", "... [continued]: read()) = 2",
        "read(fd: 3) = 3"]


def test_io_uring_may_close_any_descriptor(brisk):
    enter_ring = 426
    recording = Calls(PATH).call(OPENAT, CWD, 1, result=3, path="/a").call(enter_ring, 9, 0, 1).call(READ, 3)
    recording.call(enter_ring, 9, 1).call(READ, 3).call(OPENAT, CWD, 1, result=4, path="/b").call(READ, 4)
    recording.comm(10, "iou-sqp-10", tid=12, time=recording.tick()).call(READ, 4)
    recording.call(OPENAT, CWD, 1, result=5, path="/c").call(READ, 5)
    assert re.findall(r"read\(fd: (.*)\)", trace(brisk, recording)) == ["3</a>", "3", "4</b>", "4", "5"]


def test_halves_of_different_calls_are_not_paired(brisk):
    recording = Calls().enter(READ, 3).leave(WRITE, 1, after=9000 * MS).enter(CLOSE, 4).exit(10, time=20000 * MS)
    recording.fork(10, 11, time=20001 * MS).leave(CLOSE, 0, after=20000 * MS)
    assert " ms)" not in trace(brisk, recording)
    assert calls(brisk, recording) == [
        "read(fd: 3) ...", "... [continued]: write()) = 1", "close(fd: 4) ...", "... [continued]: close()) = 0"]


def test_a_sample_that_was_stored_twice_counts_once(brisk):
    recording = Calls().enter(READ, 3).enter(READ, 3, after=0).leave(READ, 1).leave(READ, 1, after=0)
    assert calls(brisk, recording) == ["read(fd: 3) = 1"]


@pytest.fixture
def mixture():
    recording = Calls().call(READ, 3, takes=MS).call(READ, 3, result=-11, takes=3 * MS).call(READ, 3, result=-4)
    return recording.call(WRITE, 1, takes=9 * MS).call(CLOSE, 3, tid=11)


def test_summary(brisk, mixture):
    text = trace(brisk, mixture, "--errno-summary")
    assert text.startswith("\n Summary of events:\n\n app (10), 8 events, 80.0%\n")
    assert list(summary_rows(text)) == ["write", "read", "close"]
    assert "   read                   3      2     5.000     1.000     1.667     3.000     40.00%\n" \
           "\t\t\t\tEINTR: 1\n\t\t\t\tEAGAIN: 1\n" in text
    assert trace(brisk, mixture, "--with-summary") == trace(brisk, mixture) + trace(brisk, mixture, "-s")


@pytest.mark.parametrize("options, names", [
    ("-e write,close", "write close"), ("-e wr*", "write"), ("-e !read,close", "write"), ("--duration 3", "read write"),
    ("--failure", "read read"), ("-p 11", "close"), ("--filter-pids 10", "close"), ("--max-events 2", "read read")])
def test_filters(brisk, mixture, options, names):
    assert [line.split("(")[0] for line in calls(brisk, mixture, *options.split())] == names.split()


@pytest.mark.parametrize("options, message", [
    ("-e opnat", "did you mean openat"), ("-e read,,write", "empty"), ("-e sched:sched_switch", "has no event"),
    ("-F all", "has no page faults"), ("--sched", "has no running times"), ("--call-graph fp", "has no stacks"),
    ("-Fsome", "all, maj and min"), ("--duration -1", "milliseconds"), ("-a", "does not apply"), ("true", "not both"),
    ("-o perf.data", "would overwrite the input"), ("-o missing/file", "cannot write"), ("--map-dump x", "BPF")])
def test_refusals(brisk, mixture, options, message):
    assert message in brisk.fails("trace", "-i", mixture.write(), *options.split())


def test_a_recording_without_calls_says_how_to_make_one(brisk):
    assert "brisk trace record" in brisk.fails("trace", "-i", perfdata.Recording().sample().write())


@pytest.mark.threads
@pytest.mark.parametrize("architecture", ["x86_64", "i686", "s390x", "unheard-of"])
def test_any_events_print_alike_on_any_number_of_threads(brisk, architecture):
    chance, recording = random.Random(7), Calls(PATH, architecture=architecture)
    values = [0, 1, 2, 3, 4, 1030, 4095, 4096, CWD, -1, CLOEXEC, 2**31, 2**63 - 1]
    for number in [*range(-2, 480), *chance.choices([2, 3, 32, 33, 72, 257, 292, 436], k=1000)]:
        tid = chance.choice([10, 11])
        recording.call(number, *chance.choices(values, k=6), result=chance.choice(values), tid=tid, path="p")
        if chance.random() < 0.05:
            recording.enter(number, tid=tid).fork(21 - tid, tid, time=recording.tick())
    text = trace(brisk, recording, "-S", "--jobs", "1")
    assert text.count(" ms): ") > 1400 and text == trace(brisk, recording, "-S", "--jobs", "4")


def test_one_summary_for_all_threads_and_the_cpu_of_each_call(brisk):
    recording = Calls().call(CLOSE, 3).call(CLOSE, 4, tid=11).call(DUP2, 1, 2)
    text = trace(brisk, recording, "-s", "--summary-mode=total", "--max-summary=1")
    assert " total, 6 events" in text and re.findall(r"^   (\w+) +(\d+) ", text, re.MULTILINE) == [("close", "2")]
    assert trace(brisk, recording, "--show-cpu").count(" [000] (") == 3
