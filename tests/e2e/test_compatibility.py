"""docs/compatibility.md must agree with brisk's option tables, and those with perf's."""

import re

import pytest

from support.tools import ROOT
from support.toy_program import toy  # noqa: F401

pytestmark = pytest.mark.release_only

TEXT = (ROOT / "docs" / "compatibility.md").read_text().split("## Commands")[1]
ROWS = {name: (state, set(re.findall(r"`(--[\w-]+)`", refused)))
        for name, state, refused in re.findall(r"^\| `([\w -]+)` \| (.*?) \|(.*)\|$", TEXT.split("\n## ")[0],
                                               re.MULTILINE)}
LACKING = [name for name, (state, _) in ROWS.items() if state == "Not yet"]
# perf's help and archive have no table of options.
PRESENT = [name for name in ROWS if name not in (*LACKING, "help", "archive")]
NEWER = {"check", "sched stats"}  # than perf 6.1


def words_of(name):
    return [] if name == "perf" else name.split()


def refused_by(brisk, name):
    return {line.split()[0] for line in brisk(*words_of(name), "--list-refused").splitlines()}


def taken_by(brisk, name):
    ours = set(brisk(*words_of(name), "--list-opts").split())
    return ours | {f"--no-{option[2:]}" for option in ours} | {option.replace("--no-", "--") for option in ours}


def listed_by(as_perf, *arguments):
    return set(as_perf.said(lambda perf: " ".join(sorted(perf(*arguments, status=None).split()))).split())


def letters_of(perf, words):
    """Such as "i--input k", with each letter's long option if it has one."""
    described = perf.run(*words, "-h", status=None).stderr
    return " ".join(map("".join, re.findall(r"^    -(\w)(?:, (--[\w-]+))?", described, re.MULTILINE)))


def test_the_commands_are_as_the_table_says(brisk):
    assert len(ROWS) > 30 and all(re.match("Works|Differs: .|Not yet$", state) for state, _ in ROWS.values())
    for name in LACKING:
        assert f"'{name}' is a command of perf that brisk does not have" in brisk.fails(name)
    for name in PRESENT:
        assert ROWS[name][1] <= refused_by(brisk, name), name
        for option in ROWS[name][1]:
            assert f"{option} is not supported: " in brisk.fails(*words_of(name), option, "--help")


def test_the_table_has_every_command_of_perf(brisk, as_perf):
    assert {name.split()[0] for name in ROWS} - NEWER == {"perf", *listed_by(as_perf, "--list-cmds")}
    for name in ("data", "kmem", "kvm", "kwork", "lock", "mem", "sched", "script", "stat", "timechart", "trace"):
        assert listed_by(as_perf, name, "--list-cmds") <= set(brisk(name, "--list-cmds").split())


@pytest.mark.parametrize("name", [name for name in PRESENT if name not in (*NEWER, "kallsyms", "kwork top")])
def test_every_option_of_perf_works_or_is_in_the_table(brisk, as_perf, name):
    words = words_of(name)
    theirs = listed_by(as_perf, *words, "--list-opts") - {"--help", "--list-cmds", "--list-opts"}
    ours = taken_by(brisk, name)
    # The table also has options that this perf was built without.
    assert theirs and theirs - ours - {"--(null)"} <= ROWS[name][1]

    letters = dict(re.findall(r"^  -(\w), (--[\w-]+)", brisk(*words, "--help"), re.MULTILINE))
    for letter, option in re.findall(r"(\w)(\S*)", as_perf.said(lambda perf: letters_of(perf, words))):
        if letter in letters:
            assert letters[letter] == option
        else:
            message = brisk.run(*words, f"-{letter}", "--help", "--help", status=None).stderr
            assert "unknown option" not in message and ("is not supported" in message) == (option in ROWS[name][1])


def test_nothing_of_the_installed_perf_is_unknown(brisk, perf):
    """It holds for 6.1, 6.12 and 7.2. Put another perf first on PATH to compare with that; -s shows the share."""
    commands, total, refused, unknown = perf("--list-cmds").split(), 0, 0, []
    assert set(commands) <= {name.split()[0] for name in ROWS}
    for name in (name for name in PRESENT if name.split()[0] in ("perf", *commands)):
        if name == "sched stats" and "stats" not in perf("sched", "--list-cmds", status=None).split():
            continue
        theirs = set(re.findall(r"(?<!\S)--[\w-]+(?!\S)", perf(*words_of(name), "--list-opts", status=None)))
        theirs -= {"--help", "--list-cmds", "--list-opts"}
        # That one is taken only as --no-itrace.
        lacking = theirs - taken_by(brisk, name) | theirs & {"--itrace"}
        unknown += [(name, option) for option in lacking - ROWS[name][1] - {"--itrace"}]
        ours = set(re.findall(r"^  -(\w)", brisk(*words_of(name), "--help"), re.MULTILINE))
        for letter in {word[0] for word in letters_of(perf, words_of(name)).split()} - ours:
            if "unknown option" in brisk.run(*words_of(name), f"-{letter}", "--help", "--help", status=None).stderr:
                unknown.append((name, letter))
        total, refused = total + len(theirs), refused + len(lacking)
    print(f"{total - refused} of {total} options work")
    assert not unknown and total > 500 and refused <= 0.08 * total


def test_the_manual_lists_the_options_that_change_nothing():
    listed = TEXT.split("## Options that change nothing")[1].split("\n## ")[0]
    for source in (ROOT / "src" / "cmd").rglob("*.c"):
        for name in re.findall(r'OPTION_(?:TUNING|ALREADY_SO)\([^,]+, "([\w-]+)"', source.read_text()):
            assert f"`--{name}`" in listed, source


@pytest.mark.parametrize("command", ["script", "report", "annotate", "fold", "diff perf.data perf.data",
                                     "data convert --to-json /dev/stdout", "inject", "buildid-list", "evlist"])
def test_no_command_takes_a_shared_option_and_ignores_it(brisk, toy, command):  # noqa: F811
    """Commands share these tables of options, so one could list an option that its code never reads."""
    toy.of_stacks({"main;walk": 2}).write()

    def result(*options):
        finished = brisk.run(*command.split(), *options, status=None, text=False)
        return finished.returncode, re.sub(rb'"captured-on.*', b"", finished.stdout), finished.stderr

    usual = result()
    assert usual[0] == 0 and usual == result()
    for option in ("--comms=x", "--dsos=x", "--symbols=x", "--pid=1", "--tid=1", "--time=5,6", "--max-stack=1"):
        assert result(option) != usual, option
