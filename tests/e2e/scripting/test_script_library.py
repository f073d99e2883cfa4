"""--gen-script, the scripts and examples that come with brisk, and those that come with perf."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.guest import Guest
from support.scripting import REQUEST, script_file
from support.tools import BUILD, ROOT, Program, require_sampling

FAILING = ["cat", "/nonexistent"]


@pytest.fixture(autouse=True)
def require_python():
    script_file("")


@pytest.mark.parametrize("word, language", [("py", "python"), ("perl", "perl")])
def test_a_starter_runs_as_it_is(brisk, demo, word, language):
    name = "perf-script" + script_file("", language).suffix
    brisk("script", "-g", word)
    output = brisk("script", "-s", name)
    assert output.startswith("in trace_begin\n") and output.endswith("in trace_end\n") and "period=500" in output
    assert "path=/etc/motd, mode=READ | SYNC, result=OK, size=4096, sectors=03000400\n" in output

    Path(name).write_text("edited")
    demo.recording(text=REQUEST.replace(" size;", " from;").replace(" path;", " context;")).write()
    brisk("script", "--gen-script", language)
    assert Path(name + ".old").read_text() == "edited"
    assert re.search("context=/missing, .* from=-2", brisk("script", "-s", name))

    demo.recording(system="x-y; exit(9)").write()
    brisk("script", "-g", word)
    assert "/missing" in brisk("script", "-s", name)


def test_lists_and_wrong_names(brisk):
    names = re.findall(r"^  (\S+)", brisk("script", "-l"), re.MULTILINE)
    assert names == ["events-per-second", "failed-syscalls", "flamegraph", "syscall-counts"]
    assert "[Python]" in brisk("script", "-s", "lang")
    assert "did you mean flamegraph" in brisk.fails("script", "report", "flamegrap")
    assert "needs a script's name" in brisk.fails("script", "record")
    assert "unknown language" in brisk.fails("script", "-g", "ruby")
    assert "no system calls were found" in brisk.fails("script", "report", "syscall-counts")


def test_events_per_second(brisk):
    Path("perf.data").rename("other.data")
    lines = brisk("script", "report", "events-per-second", "2.5", "-i", "other.data").splitlines()[1:]
    assert [line.split() for line in lines] == [
        ["0.000", "1", "500", "cycles"], ["0.000", "1", "1", "demo:request"],
        ["2.500", "2", "500", "cycles"], ["2.500", "1", "1", "demo:request"]]


def test_flamegraph(brisk):
    brisk("script", "report", "flamegraph", "-o", "graph.svg")
    assert re.search(r"<title>parse \(700 ", Path("graph.svg").read_text())


def test_system_calls_recorded_and_live(brisk, tracepoints):
    brisk.run("script", "record", "failed-syscalls", "-q", *FAILING, status=None)
    report = brisk("script", "report", "failed-syscalls", "cat")
    assert re.search(r"\d+  (openat|\d+) +ENOENT", report)
    assert brisk("script", "failed-syscalls", *FAILING) == report
    assert len(brisk("script", "report", "failed-syscalls", "dog").splitlines()) == 1
    assert re.search(r" 1  (exit_group|\d+)\n", brisk("script", "syscall-counts", "true"))


def test_counts_of_stat_record(brisk, run):
    require_sampling()
    brisk("stat", "record", "-e", "page-faults:u", "-o", "perf.data", "true")
    result = run("""
        def stat__page_faults_u(cpu, thread, time, value, enabled, running):
            print(cpu, thread, value)
        def stat__interval(time):
            print(time > 0)
    """)
    report = brisk.run("stat", "-x,", "report")
    count = re.search(r"^(\d+),", report.stdout + report.stderr, re.MULTILINE)[1]
    assert result.stdout == f"-1 -1 {count}\nTrue\n"


def test_each_sample_example(brisk):
    lines = brisk("script", "-s", ROOT / "examples/scripts/each_sample.py").splitlines()
    assert lines[:3] == ["in trace_begin", "cycles 500 1 parse app", "cycles 300 3000000000 main app"]


@pytest.mark.release_only
def test_pandas_example(brisk):
    pytest.importorskip("pandas")
    lines = brisk("script", "-s", ROOT / "examples/scripts/hottest_with_pandas.py").splitlines()
    assert [" ".join(line.split()) for line in lines[1:3]] == ["cycles app parse 700", "cycles app main 300"]


@pytest.mark.release_only
def test_an_installed_brisk_finds_its_plug_ins_and_scripts(tmp_path):
    Program.find("meson")("install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path / "root")
    installed = Program(next((tmp_path / "root").rglob("bin/brisk")))
    assert "demo:request" in installed("script", "report", "events-per-second")
    next((tmp_path / "root").rglob("python.so")).unlink()
    assert "install python3-dev" in installed.fails("script", "report", "events-per-second")
    assert "parse" in installed("script")


@pytest.mark.release_only
@pytest.mark.perf_6_1
def test_perfs_own_scripts_give_perfs_output(brisk, perf, tracepoints):
    folder = Path("/usr/lib/perf-core/scripts")
    if not folder.exists():
        pytest.skip("perf's scripts are not installed")
    script_file("", "perl")
    brisk("record", "-q", "-e", "raw_syscalls:*,syscalls:sys_*_read", sys.executable, "-Sc", "")
    environment = {**os.environ, "PERL_HASH_SEED": "1"}
    for name in ("python/syscall-counts-by-pid.py", "python/failed-syscalls-by-pid.py", "perl/rw-by-pid.pl"):
        ours, theirs = (program("script", "-s", folder / name, env=environment) for program in (brisk, perf))
        assert sorted(ours.splitlines()) == sorted(theirs.splitlines()) and len(ours.splitlines()) > 5


@pytest.mark.guest
def test_without_a_command_the_whole_system_is_recorded(brisk, tmp_path):
    guest = Guest("amd64", tmp_path / "share")
    shutil.copytree(ROOT / "scripts", guest.folder / "scripts")
    guest.run("""
        cp -r /share/scripts /usr/bin/
        brisk script record failed-syscalls -o /tmp/all.data &
        sleep 5; cat /nonexistent; kill $!; wait
        cp /tmp/all.data /share/
    """)
    assert "ENOENT" in brisk("script", "report", "failed-syscalls", "cat", "-i", guest.folder / "all.data")
