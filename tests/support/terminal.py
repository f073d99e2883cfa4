"""Running brisk in a terminal: a tmux server of its own, in the test's folder."""

import re
import shlex
from pathlib import Path

import pytest

from support.recorder import wait_until
from support.tools import BUILD, Program

# The shell outlives brisk, and notes how it ended and what state it left the terminal in.
SCRIPT = """
trap : INT
ulimit -c 0
stty -g >modes.before
echo before the browser
{before} TERM=screen-256color {environment} sh -c 'echo $$ >pid; exec "$@"' sh {command}
{after}
status=$?
stty -g >modes.after
echo "ended with $status"
exec cat
"""


class Terminal:
    def __init__(self):
        self.program = Program.find("tmux")

    def tmux(self, *arguments, **options):
        return self.program("-u", "-f", "/dev/null", "-S", "tmux.socket", *arguments, **options)

    def start(self, *arguments, width=100, height=24, environment="", before="", after=""):
        """`before` and `after` are shell text around the command."""
        command = shlex.join(map(str, [BUILD / "brisk", *arguments]))
        script = SCRIPT.format(command=command, environment=environment, before=before, after=after)
        Path("terminal.sh").write_text(script)
        self.tmux("new-session", "-d", "-x", width, "-y", height, "sh", "terminal.sh")
        return self

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait(self, *patterns, without=None):
        """Returns the screen once it matches all the patterns."""
        def look():
            screen = self.screen()
            matches = all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns)
            assert matches or "ended with" not in screen, screen
            return matches and not (without and re.search(without, screen, re.MULTILINE)) and screen
        return wait_until(look, lambda: f"expected {patterns} without {without} in\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def fact(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    @property
    def pid(self):
        return int(Path("pid").read_text())

    def ended(self, status=0):
        """Checks the status, and that the terminal is as it was. Returns the screen."""
        screen = self.wait(r"ended with \d+")
        assert f"ended with {status}\n" in screen, screen
        assert Path("modes.after").read_text() == Path("modes.before").read_text()
        assert [self.fact(name) for name in ("alternate_on", "cursor_flag", "keypad_cursor_flag")] == ["0", "1", "0"]
        return screen

    def quit(self):
        return self.press("C-c").ended()


@pytest.fixture
def terminal(private_folder, monkeypatch):
    for name in ("NO_COLOR", "TMUX", "LINES", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    terminal = Terminal()
    yield terminal
    terminal.tmux("kill-server", status=None)
