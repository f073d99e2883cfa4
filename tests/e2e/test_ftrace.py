"""ftrace changes the kernel's settings, so all that gets as far as tracefs runs in a guest."""

import json
import re

import pytest

from support.guest import Guest
from support.tools import Program

# `keep` is `step`, and notes whether tracefs is as it was. `start` leaves a run in the background, once it traces.
SCRIPT = r"""
T=/sys/kernel/tracing
state() (
    cd $T; ls instances; grep '' current_tracer tracing_on tracing_cpumask tracing_thresh max_graph_depth options/* \
        set_ftrace_filter set_ftrace_notrace set_ftrace_pid set_ftrace_notrace_pid set_graph_* buffer_size_kb
)
check() { state | diff before - >/share/$1.left; true; }
keep() { step "$@"; check $1; }
start() {
    name=$1; shift; rm -f begun; mkfifo begun
    brisk ftrace "$@" sh -c 'echo $$ >begun; exec sleep 500' >/share/$name.out 2>/share/$name.err &
    pid=$!; read sleeper <begun
}
finish() { wait $pid; echo $? >/share/$name.status; }
guardian() { tr ' ' '\n' </proc/$pid/task/$pid/children | grep -vx $sleeper; }
await() { while grep -qs '^State:.[^Z]' /proc/$1/status; do usleep 50000; done; }
write='dd if=/dev/zero of=/dev/null bs=1 count=100 status=none'
echo 100 >$T/buffer_size_kb; state >before

keep list brisk ftrace -F 'vfs_writ*'
keep function brisk ftrace -T vfs_write -T ksys_write -N 'ksys_*' $write
keep stacks brisk ftrace trace -T vfs_write --func-opts call-graph,irq-info $write
keep graph brisk ftrace -v -G vfs_write -T '*_write' -T write_null --graph-opts depth=1,verbose $write
keep alone brisk ftrace -T vfs_write sh -c "$write; exit 3"
keep heirs brisk ftrace -T vfs_write --inherit sh -c "$write; true"
keep delay brisk ftrace -T vfs_write -D 200000 $write
keep latency brisk ftrace latency -v -T vfs_write sh -c "$write; $write"
keep sleep brisk ftrace latency -T do_nanosleep --json usleep 200000
keep awake brisk ftrace latency -T do_nanosleep --json --graph-opts nosleep-time usleep 3000000
keep linear brisk ftrace latency -T do_nanosleep --bucket-range 500 --min-latency 100 --max-latency 1700 usleep 9000
keep profile brisk ftrace profile -T '*_write' -T write_null -G ksys_write -s name $write
keep slow brisk ftrace profile -T do_nanosleep -T vfs_write --graph-opts thresh=900000 --json sh -c 'echo >x; sleep 1'
keep cpu brisk ftrace profile -T write_null -C 1 --json sh -c "taskset 1 $write; taskset 2 $write; true"
keep lost brisk ftrace profile -T write_null -m 4K --json sh -c \
    'kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=2000 status=none; kill -CONT $PPID'
mkfifo go; sh -c "read word <go; exec $write" &
keep attached brisk ftrace profile -T write_null --json -p $! sh -c 'echo >go; exec sleep 500'
keep nosuch brisk ftrace -G vfs_write -T nosuch true
keep missing brisk ftrace -G vfs_write -T vfs_write ./nosuch
keep closed sh -c "brisk ftrace -G vfs_write -T vfs_write dd if=/dev/zero of=/dev/null bs=1 | head -6"

for signal in INT TERM; do start $signal latency -T vfs_write; kill -$signal $pid; finish; check $signal; done

start KILL -G vfs_write -T vfs_write --graph-opts depth=2,tail
step second brisk ftrace latency -T vfs_write true
step beside brisk ftrace -T write_null $write
name=KILL; helper=$(guardian); kill -KILL $pid; finish; await $helper; check KILL; kill $sleeper

start both -G vfs_write -T vfs_write --graph-opts depth=2,tail
helper=$(guardian); kill -KILL $helper; await $helper; kill -KILL $pid; finish; check both; kill $sleeper
keep later brisk ftrace -T vfs_write true

echo vfs_read >$T/set_graph_function; mkdir $T/instances/brisk-other; state >before
keep busy brisk ftrace profile -T vfs_write true
echo >$T/set_graph_function; echo precious >$T/trace_marker; state >before
keep marked brisk ftrace profile -T vfs_write true
step precious grep -c precious $T/trace
mkdir /etc; echo 'user:x:1000:1000::/:/bin/sh' >/etc/passwd
keep forbidden su user -c '/usr/bin/brisk ftrace true'
keep contained unshare -pf --mount-proc /usr/bin/brisk ftrace -T vfs_write true
step release uname -r
"""


@pytest.fixture(scope="module", params=["", "6.12"], ids=["usual kernel", "6.12"])
def guest(request, tmp_path_factory):
    """Before Linux 6.11 an instance has no function_graph, which takes brisk another way."""
    if request.param and not Program.find("apt-cache")("search", "-n", f"^linux-image-{request.param}-amd64$"):
        pytest.skip(f"this release offers no Linux {request.param} beside its own")
    guest = Guest("amd64", tmp_path_factory.mktemp("ftrace"))
    guest.run(SCRIPT, cpus=2, limit=900, kernel=request.param)
    guest.has_own_graphs = tuple(map(int, guest.step("release").stdout.split(".")[:2])) >= (6, 11)
    return guest


def counts(guest, name):
    return {row["name"]: row["count"] for row in json.loads(guest.step(name).stdout)["functions"]}


def check_nothing_is_left(guest):
    left = {path.stem: path.read_text() for path in guest.folder.glob("*.left")}
    assert len(left) > 25 and "+brisk-borrowed" in left.pop("both")
    assert not any(left.values()), left
    assert guest.step("KILL", 128 + 9) and guest.step("later") and "vfs_write" in guest.step("closed").stdout
    for name in ("INT", "TERM"):
        assert re.search(r"count: +1\n", guest.step(name).stdout)


def check_traces(guest):
    assert {"vfs_write", "vfs_writev"} == set(guest.step("list").stdout.split())
    text = guest.step("function").stdout
    assert text.startswith("# tracer: function\n") and text.count(": ") > 100
    assert re.findall(r"^ .*-\d+ +\[00\d\] +[\d.]+: (.*)", text, re.MULTILINE) == ["vfs_write <-ksys_write"] * 100
    assert guest.step("stacks").stdout.count("=> do_syscall_64") == 100 and "irqs-off" in guest.step("stacks").stdout
    graph = guest.step("graph")
    assert len(re.findall(r"-\d+ .*\|  vfs_write\(\)", graph.stdout)) == 100 and "write_null" not in graph.stdout
    assert "set_graph_function was borrowed" in graph.stderr
    calls = [guest.step(name, status).stdout.count("vfs_write <-") for name, status in (
        ("alone", 3), ("heirs", 0), ("delay", 0))]
    assert calls == [0, 100, 0]


def check_latency(guest):
    step = guest.step("latency")
    buckets = re.findall(r"^ +(\d+ - .{4} ..) \| +(\d+) \| [# ]{46} \|$", step.stdout, re.MULTILINE)
    assert len(buckets) == 22 and sum(int(count) for _, count in buckets) == 200
    assert [buckets[i][0] for i in (0, 10, 11, 21)] == ["0 -    1 us", "512 - 1024 us", "1 -    2 ms", "1 - ...  s "]
    assert ("/instances/brisk-" in step.stderr and "borrowed" not in step.stderr) == guest.has_own_graphs
    sleep = json.loads(guest.step("sleep").stdout)
    (bucket,) = [bucket for bucket in sleep["buckets"] if bucket["count"]]
    assert sleep["count"] == 1 and max(bucket["from"], 190e6) <= sleep["total"] < (bucket["below"] or 1e12)
    assert 0 < json.loads(guest.step("awake").stdout)["total"] < 2.5e9
    assert [line.split("|")[:2] for line in guest.step("linear").stdout.splitlines()[1:6]] == [
        [label, f"{count:11} "] for label, count in (("     0 -  100 us ", 0), ("   100 -  600 us ", 0), (
            "   600 - 1100 us ", 0), ("  1.10 - 1.60 ms ", 0), ("  1.60 - ...  ms ", 1))]


def check_profile(guest):
    title, *rows = guest.step("profile").stdout.splitlines()
    assert title == "# Total (us)   Avg (us)   Max (us)      Count   Function"
    rows = {row.split()[4]: [float(word) for word in row.split()[:4]] for row in rows}
    assert list(rows) == ["ksys_write", "vfs_write", "write_null"]
    assert rows["ksys_write"][0] > rows["vfs_write"][0] > rows["write_null"][0]
    for total, mean, most, count in rows.values():
        assert count == 100 and abs(total / 100 - mean) < 0.001 and mean <= most
    assert counts(guest, "slow") == {"do_nanosleep": 1}
    assert counts(guest, "cpu") == counts(guest, "attached") == {"write_null": 100}
    lost = json.loads(guest.step("lost").stdout)["lost_events"]
    assert lost > 0 and abs(lost / 2 + counts(guest, "lost")["write_null"] - 2000) <= 1
    assert f"dropped {lost} events" in guest.step("lost").stderr


def check_refusals(guest):
    for name, message in (("nosuch", "`brisk ftrace -F` lists"), ("missing", "cannot run ./nosuch"),
                          ("second", "wait for that to end"), ("busy", "'vfs_read' there"),
                          ("forbidden", "run as root"), ("contained", "outside of containers")):
        assert message in guest.step(name, 1).stderr
    assert guest.step("beside").stdout.count("write_null <-") == 100
    assert guest.step("marked", 0 if guest.has_own_graphs else 1) and guest.step("precious").stdout == "1\n"


@pytest.mark.guest
def test_on_a_real_kernel(guest):
    """One test, so that only one of pytest's workers boots each guest."""
    for check in (check_nothing_is_left, check_traces, check_latency, check_profile, check_refusals):
        check(guest)


@pytest.mark.parametrize("line, message", [
    ("-t wakeup true", "neither function nor function_graph"),
    ("-t function -G x true", "choose one"),
    ("--func-opts call-graph true", "needs -T"),
    ("--graph-opts depth true", "depth=N"),
    ("profile --graph-opts retval true", "none of nosleep-time"),
    ("profile -s x true", "none of total"),
    ("-m 4 true", "not a size"),
    ("-a latency -T x", "before the options"),
    ("-F x true", "only lists"),
    ("latency true", "with -T"),
    ("latency -T x --min-latency 5 true", "only with --bucket-range"),
    ("latency -T x --bucket-range 1 --max-latency 99999 true", "more than 1000 buckets"),
    ("latency -b -T x true", "-b is not supported"),
    ("latency -e a,b true", "-e is not supported"),
])
def test_bad_command_lines(brisk, monkeypatch, tmp_path, line, message):
    monkeypatch.setenv("TRACEFS_PATH", str(tmp_path))
    assert message in brisk.fails("ftrace", *line.split())
