"""No output destroys an input, shows more than its input did, or stays behind half written."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from support.perfdata import Recording
from support.recorder import wait_until
from support.tools import require_sampling

WRITERS = ["flame", "html", "reduce", "archive", "repair", "inject", "export --format pprof", "export --format csv",
           "export --format sqlite"]
STRANGER = 65534


@pytest.fixture(autouse=True)
def recording():
    earlier = os.umask(0o022)
    Recording().comm(10, "app").sample().write("in")
    yield Path("in").read_bytes()
    os.umask(earlier)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def hidden_files():
    return list(Path().glob(".*"))


@pytest.mark.parametrize("command", WRITERS)
def test_an_input_is_never_the_output(brisk, recording, command):
    Path("link").symlink_to("in")
    for output in "in", "link":
        for source in "in", "-":
            with open("in") as standard_input:
                message = brisk.fails(*command.split(), "-i", source, "-o", output, stdin=standard_input)
            assert "input" in message or "would replace" in message
    assert Path("in").read_bytes() == recording and not hidden_files()


def test_text_and_summaries_are_inputs_too(brisk):
    Path("text").write_text("a;b 1\n")
    brisk("reduce", "-i", "in", "-o", "summary")
    for name in "text", "summary":
        before = Path(name).read_bytes()
        assert "input" in brisk.fails("flame", "--diff", name, name, "-o", name)
        assert Path(name).read_bytes() == before


@pytest.mark.parametrize("command", ["flame", "html", "reduce", "export --format jsonl"])
def test_an_output_is_no_more_readable_than_its_input_or_the_earlier_file(brisk, command):
    for input_mode, earlier_mode, expected in [(0o644, None, 0o644), (0o600, None, 0o600), (0o640, None, 0o640),
                                               (0o644, 0o600, 0o600), (0o644, 0o664, 0o664), (0o600, 0o644, 0o600)]:
        Path("in").chmod(input_mode)
        Path("out").unlink(missing_ok=True)
        if earlier_mode:
            Path("out").touch()
            Path("out").chmod(earlier_mode)
        brisk(*command.split(), "-i", "in", "-o", "out")
        assert mode_of("out") == expected


def test_a_piped_recording_is_private_and_piped_text_is_not(brisk):
    brisk("html", "-i", "-", "-o", "page", input=Recording().sample().as_pipe(), text=False)
    brisk("flame", "-i", "-", "-o", "graph", input="a;b 1\n")
    assert (mode_of("page"), mode_of("graph")) == (0o600, 0o644)


def give_away(path, user=STRANGER, group=-1):
    try:
        os.lchown(path, user, group)
    except OSError:
        pytest.skip("only root can give a file away")


def test_what_one_group_may_read_is_not_shown_to_another(brisk):
    Path("in").chmod(0o640)
    give_away("in", -1, STRANGER)
    brisk("html", "-i", "in", "-o", "page")
    assert mode_of("page") == 0o600


@pytest.mark.parametrize("command", ["flame -i in", "repair -i in", "stat --append true", "record true"])
def test_a_strangers_link_in_a_sticky_folder_is_refused(brisk, command):
    name, *rest = command.split()
    Path("precious").write_text("kept")
    Path("shared").mkdir()
    Path("shared").chmod(0o1777)
    Path("shared/planted").symlink_to("../precious")
    give_away("shared/planted")
    assert "belongs to another user" in brisk.fails(name, "-o", "shared/planted", *rest)
    Path("own").symlink_to("shared/planted")
    if name != "record":
        assert "belongs to another user" in brisk.fails(name, "-o", "own", *rest)
    assert Path("precious").read_text() == "kept"


def test_ones_own_link_is_written_through(brisk):
    Path("link").symlink_to("home/graph")
    brisk("flame", "-i", "in", "-o", "link")
    assert Path("link").is_symlink() and "<svg" in Path("home/graph").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(brisk, number):
    Path("out").write_text("earlier")
    with subprocess.Popen([brisk.path, "export", "--format", "jsonl", "-i", "-", "-o", "out"], stdin=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.stdin.write(Recording().sample().round().as_pipe())
        process.stdin.flush()
        wait_until(hidden_files)
        assert mode_of(hidden_files()[0]) == 0o600
        process.send_signal(number)
        assert process.wait(30) == -number
    assert not hidden_files() and Path("out").read_text() == "earlier"


def start_recorder(brisk):
    return subprocess.Popen([brisk.path, "record", "-q", "-N", "cat"], stdin=subprocess.PIPE, stderr=subprocess.PIPE)


def test_of_several_recorders_on_one_output_one_runs(brisk):
    require_sampling()
    recorders = [start_recorder(brisk) for _ in range(4)]
    wait_until(lambda: sum(each.poll() is None for each in recorders) <= 1 and Path("perf.data").exists())
    assert "another brisk is writing" in brisk.fails("repair", "in", "-o", "perf.data")
    messages = [each.communicate()[1] for each in recorders]
    assert sorted(each.returncode for each in recorders) == [0, 1, 1, 1]
    assert sum(b"another brisk is writing perf.data" in message for message in messages) == 3
    assert not Path("perf.data.old").exists() and not hidden_files()
    brisk("record", "-N", "true")
    assert "cat" in brisk("report", "--header-only", "-i", "perf.data.old")


def test_a_recorder_whose_file_has_gone_says_so(brisk):
    require_sampling()
    recorder = start_recorder(brisk)
    wait_until(Path("perf.data").exists)
    Path("perf.data").unlink()
    assert b"perf.data was removed" in recorder.communicate()[1] and recorder.returncode == 1
