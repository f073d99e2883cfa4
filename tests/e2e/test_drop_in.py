"""What the tools that drive perf rely on, through a link named perf."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.drop_in import link_as_perf, shell
from support.perfdata import Recording
from support.sysfs import make_sysfs
from support.tools import Program


@pytest.fixture
def link(monkeypatch):
    return link_as_perf(monkeypatch)


def test_the_version_parses_as_perfs_and_names_brisk(link, brisk):
    own = brisk("--version").split()[2]
    assert link("--version") == link("version") == link("-v") == f"perf version 6.1.0-brisk-{own}\n"


def test_build_options_are_true(link):
    text = link("version", "--build-options")
    assert link("-vv") == text
    features = dict(re.findall(r"^ *([\w-]+): \[ (on |OFF) \]  # ", text, re.MULTILINE))
    for name, option in (("zstd", "-z"), ("aio", "--aio")):
        assert (features[name] == "on ") == (link.run("record", option, "--dry-run", status=None).returncode == 0)
    assert (features["libpython"] == "on ") == Path(link("--exec-path").strip(), "plugins/python/python.so").exists()


def test_lists_for_completion(link):
    assert {"record", "config", "script"} <= set(link("--list-cmds").split())
    assert "--buildid-dir" in link("--list-opts").split()
    options = link("report", "--list-opts").split()
    assert "--stdio" in options and "--gtk" not in options and len(options) == len(set(options))
    assert link("sched", "--list-cmds") == "record latency map replay script stats timehist\n"
    assert "--CPU" in link("sched", "latency", "--list-opts").split()
    assert link("evlist", "--list-cmds") == "\n"


def test_exec_path_holds_the_modules_of_scripts(link):
    assert Path(link("--exec-path").strip(), "scripts/python/Perf-Trace-Util/lib/Perf/Trace/Core.py").exists()


def test_debugfs_dir_says_where_tracepoints_are(link):
    Path("debug/tracing/events/mine/own").mkdir(parents=True)
    assert link("--debugfs-dir", "debug", "list", "--raw-dump", "tracepoint").split() == ["mine:own"]


def test_a_lacking_command_is_no_typing_mistake(link, brisk):
    for program in (link, brisk):
        message = program.run("daemon", "start", status=1).stderr
        assert "'daemon' is a command of perf that brisk does not have" in message and "did you mean" not in message
    assert "'nosuch' is not a perf-command" in link.run("nosuch", status=1).stderr
    link.run("--nosuch", status=129)


def test_config_reads_and_writes_settings(link):
    assert link("config") == link("config", "report.children") == ""
    Path("kept").write_text("# mine\n[report]\n\tchildren = true ; why\n\n[pager]\n\tscript = off")
    Path("home/.perfconfig").symlink_to("../kept")
    link("config", "report.children=false", "report.percent-limit=5", "core.pager=less -R # \"x\"")
    assert Path("kept").read_text() == (
        "# mine\n[report]\n\tchildren = false\n\tpercent-limit = 5\n\n[pager]\n\tscript = off\n"
        '[core]\n\tpager = "less -R # \\"x\\""\n')
    assert link("config", "core.pager", "report.children") == 'core.pager=less -R # "x"\nreport.children=false\n'
    assert link("config", "--user", "-l").splitlines()[:3] == [
        "report.children=false", "report.percent-limit=5", "pager.script=off"]


@pytest.mark.parametrize("word, words", [("children", "SECTION.NAME"), ("a]\n.b=1", "SECTION.NAME"), ("a.b=", "value")])
def test_config_refuses_what_it_cannot_store(link, word, words):
    assert words in link.fails("config", word)
    assert not Path("home/.perfconfig").exists()


def test_perf_reads_what_config_wrote(perf, brisk):
    brisk("config", "a.one=1", "b.two=x;y z", "a.three=back\\slash", "a.one=2")
    assert perf("config", "-l") == brisk("config", "-l") == "a.one=2\na.three=back\\slash\nb.two=x;y z\n"


def test_other_spellings(link):
    Recording().sample().write("x")
    assert link("script", "-D", "-i", "x") == link("report", "-D", "-i", "x") != ""
    assert "--ns does not go with -D" in link.fails("script", "-D", "--ns", "-i", "x")
    assert link("report", "-i", "x", "--showcpuutilization") == link("report", "-i", "x", "--show-cpu-utilization")
    assert "nonesuch" in link.fails("record", "--pfm-events", "nonesuch", "true")


def test_the_list_of_memory_events_says_available_only_of_those_that_are(link, monkeypatch):
    for machine, count in (("intel", 3), ({}, 0)):
        monkeypatch.setenv("SYSFS_PATH", str(make_sysfs(f"sys{count}", machine)))
        assert link("mem", "record", "-e", "list").count("available") == count


def test_kernel_maps_are_perfs(perf, brisk):
    if os.geteuid():
        pytest.skip("the kernel's addresses are for root")
    ours, theirs = (program("buildid-list", "-m").splitlines()[0].split() for program in (brisk, perf))
    assert (ours[:2], ours[3]) == (theirs[:2], theirs[3])


@pytest.mark.usefixtures("warm_cache")
class TestRecording:
    def test_the_closing_lines_and_the_status(self, link, spin):
        result = link.run("record", "-o", "out.data", "sh", "-c", f"{spin} 30 0 1; exit 7", status=7)
        woken, captured = result.stderr.splitlines()[-2:]
        assert re.fullmatch(r"\[ perf record: Woken up [1-9]\d* times to write data \]", woken)
        count = re.fullmatch(r"\[ perf record: Captured and wrote [\d.]+ MB out.data \((\d+) samples\) \]", captured)[1]
        assert int(count) == len(link("script", "-i", "out.data").splitlines()) > 0

    def test_only_perf_streams_into_a_pipe_unasked(self, link, brisk, spin):
        assert "named_spin" in shell(f"perf record {spin} 30 0 1 | perf report --stdio").stdout
        assert not Path("perf.data").exists()
        link.run("record", "true", stdout=subprocess.DEVNULL)
        Path("perf.data").unlink()
        assert brisk("record", "echo", "hello") == "hello\n" and Path("perf.data").exists()

    def test_a_stream_of_counts_is_called_pipe(self, link, spin):
        assert "stats for 'pipe':" in shell("perf stat record -o - true | perf stat report -i -").stderr

    def test_what_cargo_flamegraph_runs(self, link, spin):
        link("--help")
        link("record", "-F", "997", "--call-graph", "dwarf,64000", "-g", "-o", "perf.data", spin, 40, 0, 1)
        assert "STACK_USER" in link("evlist", "-v")
        assert re.search(r"^\t +[0-9a-f]+ main\+0x", link("script", "--force", "--no-inline", "-i", "perf.data"), re.M)

    def test_what_hotspot_runs(self, link, spin):
        described = link("record", "--help")
        assert "--sample-cpu" in described and "--switch-events" in described
        result = link.run("record", "-o", "perf.data", "--call-graph", "dwarf,8192", "-z", "--sample-cpu",
                          "--switch-events", "--mmap-pages", "256K", "--event", "cycles", "--", spin, 20, 5, 2)
        assert re.search(r"samples\), compressed \(original [\d.]+ MB, ratio is [\d.]+\) \]$", result.stderr)
        assert "PERF_RECORD_SWITCH" in link("script", "--show-switch-events")


def test_doctor_mounts_nothing(brisk):
    """In a mount namespace of its own, without tracefs."""
    unshare = Program.find("unshare")
    if unshare.run("--mount", "true", status=None).returncode:
        pytest.skip("this user may not make a mount namespace")
    output = unshare("--mount", "--propagation", "private", "sh", "-c",
                     f"umount -a -l -t tracefs,debugfs; '{brisk.path}' doctor; echo MOUNTS; cat /proc/mounts")
    findings, mounts = output.split("MOUNTS")
    assert "tracefs" in findings and " tracefs " not in mounts
