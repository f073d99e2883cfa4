"""What a message tells the user to type is something that brisk takes."""

import json
import re

import pytest

from support.perfdata import KERNEL, Recording
from support.tools import ROOT

pytestmark = pytest.mark.release_only

OPTION = r"(?<![\w-])(--[a-z][\w-]+|-[a-zA-Z])(?![\w-])"
# Every command that names code, with what makes it read perf.data.
NAMERS = ["script", "report --stdio", "fold", "flame", "html", "export --format pprof -o x", "reduce -o x.brisk",
          "doctor -i perf.data", "diff perf.data perf.data", "opreport -l --recording perf.data"]


@pytest.fixture(scope="session")
def commands(brisk):
    """The spellings of each command's options, such as {"sched record": {"-m", ...}}."""
    def walk(command, words):
        options = command.get("options", [])
        names = {option["name"] for option in options if "name" in option}
        yield " ".join(words), ({f"-{option['letter']}" for option in options if "letter" in option} |
                                {f"--{prefix}{name}" for name in names for prefix in ("", "no-")} | {"--help"})
        for below in command.get("subcommands", []):
            yield from walk(below, [*words, below["name"]])
    return dict(walk(json.loads(brisk("completion", "json")), []))


def messages():
    for path in (ROOT / "src").rglob("*.[ch]"):
        for literals in re.findall(r'"(?:[^"\\\n]|\\.)*"(?:\s*"(?:[^"\\\n]|\\.)*")*', path.read_text()):
            yield re.sub(r'"\s*"', "", literals)


def test_quoted_commands_exist_and_take_their_options(commands):
    quoted = [found for text in messages() for found in re.findall(r"[`']brisk ([a-z-]+(?: [^`']*)?)[`']", text)]
    assert len(quoted) > 30
    for line in (line for line in quoted if not line.startswith("-")):
        name = max((name for name in commands if name and f"{line} ".startswith(f"{name} ")), key=len, default=None)
        assert name, line
        # Such as `sched record`, which passes its options on.
        taken = commands[name] | (commands["record"] if name.endswith(" record") else set())
        assert set(re.findall(OPTION, line)) <= taken, line


def test_advice_on_recording_names_options_of_record(commands):
    advice = [found for text in messages()
              for found in re.findall(r"\brecord(?:ing)? (?:them |it )?with (-[^;,`']*)", text)]
    assert len(advice) > 10
    for text in advice:
        assert set(re.findall(OPTION, text)) <= commands["record"], text


@pytest.mark.parametrize("command", NAMERS)
def test_advice_on_missing_names_can_be_followed_in_the_same_command(brisk, command):
    recording = Recording().mmap(10, 0x1000, 0x1000, "/gone/lib.so").kernel_mmap(1 << 63, 0x1000)
    recording.sample(ip=0x1010).sample(ip=(1 << 63) + 16, mode=KERNEL, time=2).write()
    result = brisk.run(*command.split())
    said = re.sub("`[^`]*`", "", "\n".join(re.findall("without names.*", result.stdout + result.stderr)))
    named = set(re.findall(OPTION, said))
    assert named >= {"--symfs", "--kallsyms"}
    assert named <= set(brisk(command.split()[0], "--list-opts").split())
