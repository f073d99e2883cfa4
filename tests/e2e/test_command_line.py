"""What all commands share: help, suggestions, abbreviations, the pager and the terminal."""

import os
import pty
import subprocess
from pathlib import Path

import pytest

from support.perfdata import Recording


def on_terminal(brisk, *arguments):
    leader, follower = pty.openpty()
    with subprocess.Popen([brisk.path, *arguments], stdin=follower, stdout=follower, stderr=follower):
        os.close(follower)
        text = b""
        try:
            while part := os.read(leader, 4096):
                text += part
        except OSError:  # how Linux reports the end of a terminal's output
            pass
    os.close(leader)
    return text.decode()


def test_every_command_has_help(brisk):
    overview = brisk("--help")
    for name in brisk("--list-cmds").split():
        assert f"  {name} " in overview
        assert f"{name}: " in brisk(name, "--help").splitlines()[0]
    assert brisk("help", "script") == brisk("script", "-h")


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("scirpt", "did you mean script?"),
        ("script --hedaer", "did you mean --header?"),
        ("script -header", "did you mean --header?"),
        ("script –i x", "type -i"),
        ("script —header", "type --header"),
        ("record –g true", "type -g"),
        ("script --show", "ambiguous"),
        ("script -i", "-i needs a value"),
        ("script --ns=1", "takes no value"),
        ("evlist perf.data", "with -i"),
    ],
)
def test_mistakes_get_a_hint(brisk, arguments, words):
    assert words in brisk.fails(*arguments.split())


def test_options_can_be_joined_abbreviated_and_negated(brisk):
    Recording().sample(time=1).write("x")
    assert brisk("script", "-Gix", "--fie=time", "--ns").strip() == "0.000000001:"
    assert brisk("script", "-Gix", "-Ftime", "--ns", "--no-ns").strip() == "0.000000:"


def test_a_terminal_gets_the_pager_and_no_control_characters(brisk, monkeypatch):
    Recording().comm(10, "\033[2Jx").sample().write()
    monkeypatch.setenv("PAGER", "sed s/^/paged:/")
    assert on_terminal(brisk, "script", "-F", "comm").split() == ["paged:", r"\x1b[2Jx"]
    assert on_terminal(brisk, "--no-pager", "script", "-F", "comm").split() == [r"\x1b[2Jx"]
    Path("home/.perfconfig").write_bytes(b"\xef\xbb\xbf# mine\r\n[pager]\r\n\tscript = off ; no\r\n")
    assert on_terminal(brisk, "script", "-F", "comm").split() == [r"\x1b[2Jx"]


def test_a_wrong_setting_is_named(brisk):
    Recording().write()
    Path("home/.perfconfig").write_text("[pager]\nevlist = perhaps\nnot a setting\n")
    warnings = brisk.run("evlist").stderr
    assert "line 3 is ignored" in warnings and "write true or false" in warnings


@pytest.mark.release_only
def test_long_work_shows_a_progress_bar(brisk):
    """A reader that stalls for a second makes the work take that long."""
    recording = Recording().sample()
    recording.records *= 200_000
    recording.write()
    leader, follower = pty.openpty()
    command = f"'{brisk.path}' script | (sleep 1.2; cat >/dev/null)"
    subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stderr=follower, check=True)
    os.close(follower)
    shown = os.read(leader, 4096)
    os.close(leader)
    assert b"% of 7 MB" in shown and b"\r\033[K" in shown
