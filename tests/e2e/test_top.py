"""top, on programs that the tests start."""

# flake8: noqa: F811
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.guest import Guest
from support.recorder import wait_until
from support.terminal import terminal  # noqa: F401
from support.tools import compile_program, require_sampling

CLOCK = ["-e", "cpu-clock:u", "-F", "1000"]
UNTIL_ENDED = "600000"


@pytest.fixture(scope="session")
def spinner(tmp_path_factory):
    require_sampling()
    return compile_program("named_spin.c", tmp_path_factory.mktemp("top") / "spinner", "-g", "-O0")


def sample_counts(text):
    """Of each refresh, from the column that -n adds."""
    return [sum(map(int, re.findall(r"(?m)^ +[\d.]+% +(\d+) ", table))) for table in text.split("# Samples:")[1:]]


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


@pytest.mark.threads
def test_a_command_in_text(brisk, spinner):
    result = brisk.run("top", *CLOCK, "-E", "1", "sh", "-c", f"{spinner} 200; exit 3", status=3)
    assert result.stdout.startswith("running\n") or "\nrunning\n" in result.stdout
    assert re.search(r"Overhead +Shared Object +Symbol *\n.*\n#\n +[\d.]+% +spinner +\[.\] spin\n\n\Z", result.stdout)


def test_samples_fade_by_an_eighth(brisk, spinner):
    text = brisk("top", *CLOCK, "-d", "0.1", spinner, 100, 1500)
    periods = [int(count) for count in re.findall(r"approx.\): (\d+)", text)]
    fading = [later / earlier for earlier, later in zip(periods, periods[1:]) if earlier]
    assert sum(ratio == pytest.approx(7 / 8, abs=1e-4) for ratio in fading) >= 3 and min(fading) > 0.874


def test_zero_counts_each_sample_once(brisk, spinner):
    counts = sample_counts(brisk("top", *CLOCK, "-znd", "0.05", spinner, 200, 800))
    assert 100 < sum(counts) < 300 and 0 in counts[-4:]


def test_call_graphs_and_filters(brisk, spinner):
    text = brisk("top", *CLOCK, "-d", "60", "--no-children", "--call-graph", "fp,16,folded,caller", spinner, 100)
    assert re.search(r"(?m)^[\d.]+% .*main;spin$", text)
    assert "spinner" not in brisk("top", *CLOCK, "-U", spinner, 50)
    assert "] spin" not in brisk("top", *CLOCK, "--dsos", "libc.so.6", spinner, 50)


def test_a_running_process_outlives_it(brisk, spinner):
    with subprocess.Popen([spinner, "20", "20", UNTIL_ENDED], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            with subprocess.Popen([brisk.path, "top", *CLOCK, "-d", "0.1", "-p", str(target.pid)], text=True,
                                  stdout=subprocess.PIPE) as top:
                assert any("] spin" in line for line in top.stdout)
                top.send_signal(signal.SIGINT)
                top.communicate()
            assert top.returncode == 0 and target.poll() is None
        finally:
            target.kill()


@pytest.mark.threads
def test_the_live_browser(terminal, spinner):
    terminal.start("top", *CLOCK, "-g", "--no-children", "-d", "0.1", spinner, 20, 20, UNTIL_ENDED, height=50)
    first = terminal.wait(r"^\+ +\d\d+\.\d\d% +spinner +\[.\] spin$", without="running")
    wait_until(lambda: terminal.screen().splitlines()[0] != first.splitlines()[0])
    terminal.press("/", "spin", "Enter", "e").wait(r"^ +(- [\d.]+% )?main$")
    terminal.press("d").wait("DSO: spinner")
    terminal.press("g").wait("│main", "│spin")
    heading = terminal.press("q", "a").wait("^spin ", "for .volatile int").splitlines()[1]
    wait_until(lambda: terminal.screen().splitlines()[1] != heading)
    terminal.press("q", "f").wait(r"\[frozen\]")
    [command] = children_of(terminal.pid)
    assert "running" not in terminal.press("q").ended()
    assert not Path(f"/proc/{command}").exists()


def test_the_last_screen_stays_when_the_command_ends(terminal, spinner):
    terminal.start("top", *CLOCK, "--sym-annotate", "spin", spinner, 100).wait(r"\[ended\]", "^spin .*spinner")
    terminal.press("q").wait(r"\[.\] spin")
    terminal.press("q").ended()


def test_a_signal_ends_the_browser_and_the_command(terminal, spinner):
    terminal.start("top", *CLOCK, spinner, 20, 20, UNTIL_ENDED).wait("spinner")
    [command] = children_of(terminal.pid)
    os.kill(terminal.pid, signal.SIGTERM)
    terminal.ended(128 + signal.SIGTERM)
    assert not Path(f"/proc/{command}").exists()


@pytest.mark.parametrize("options, message", [
    (["-d", "0"], "--delay takes"), (["-K", "-U"], "hide everything"), (["--call-graph", "fp,sideways"], "sideways"),
    (["--sym-annotate", "spin"], "needs the browser"), (["--sort", "symbl"], "did you mean"),
])
def test_bad_options(brisk, spinner, options, message):
    assert message in brisk.fails("top", *CLOCK, *options, spinner, 1)


def test_a_missing_command_leaves_the_terminal_as_it_was(terminal, spinner):
    assert "no-such-program" in terminal.start("top", *CLOCK, "no-such-program").ended(1)


@pytest.mark.release_only
def test_memory_stays_flat(brisk, spinner):
    """Each sample has a row of its own, so without fading the rows would take tens of megabytes."""
    options = ["-e", "page-faults:u", "-c", "1", "-d", "0.02", "-z", "-E", "1", "--time-quantum", "1ns", "-s", "time"]
    toucher = compile_program("touch_pages.c", "toucher")

    def kilobytes(rounds):
        script = f"for i in $(seq {rounds}); do {toucher} 4000; sleep 0.02; done; grep RssAnon /proc/$PPID/status"
        return int(re.search(r"RssAnon:\s+(\d+)", brisk("top", *options, "sh", "-c", script))[1])

    assert kilobytes(80) < kilobytes(20) + 12_000


@pytest.mark.guest
def test_the_whole_machine():
    guest = Guest("amd64", "share")
    guest.compile("named_spin.c", "bystander", "-DNAME=stand_by")
    guest.run("""
        bystander 600000 >/dev/null &
        dd if=/dev/zero of=/dev/null bs=64k &
        step all brisk top -F 200 -d 1 -a --sort comm,dso,sym sleep 4
        step kernel brisk top -F 200 -d 60 -a -U sleep 2
        step host brisk kvm --host --no-guest top -F 200 -d 60 -a sleep 2
        brisk top -F 200 -d 1 >/share/bare.out &
        top=$!
        until grep -q stand_by /share/bare.out; do sleep 1; done
        kill $top
    """)
    text = guest.step("all").stdout
    assert text.count("# Samples:") > 1
    assert re.search(r"bystander +bystander +\[\.\] stand_by", text)
    assert re.search(r"dd +\[kernel.kallsyms\] +\[k\] [a-z_]+", text)
    assert "stand_by" in guest.step("host").stdout
    assert "[k]" in guest.step("kernel").stdout and "[.]" not in guest.step("kernel").stdout
