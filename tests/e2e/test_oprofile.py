"""OProfile's commands on real runs."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.guest import Guest
from support.oprofile import NATIVE, NINE, check_nine_reports, image_rows, native_rows, symbol_rows
from support.tools import BUILD, ROOT, WORKLOADS, Program, compile_program, require_sampling

SOURCE = "library_and_own_code.c"
CLOCK = "cpu-clock:100000:0:0:1"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("oprofile") / "app", "-g")


@pytest.fixture
def app(built):
    require_sampling()
    return Path(shutil.copy(built, "app")).resolve()


def total(brisk, *words):
    return sum(native_rows(brisk(*shlex.split(NATIVE), *words)).values())


def test_the_nine_reports_count_as_report_does(brisk, app):
    brisk("operf", "-g", "-e", CLOCK, app)
    check_nine_reports({name: brisk(*words.split()) for name, words in NINE.items()}, brisk(*shlex.split(NATIVE)))


@pytest.mark.guest
def test_the_nine_reports_of_a_whole_machine(brisk, tmp_path):
    guest = Guest("amd64", tmp_path / "share")
    guest.compile(SOURCE, "app", "-g")
    guest.run("""
        cd /tmp; export HOME=/tmp
        step record brisk operf -s -g -c -e cpu-clock:1000000 sh -c 'app 200; ls -R /sys/bus >/dev/null'
        step count brisk ocount -s -c -b -e cpu-clock sleep 0.1
        step archive brisk oparchive -o kept
        tar cf /share/kept.tar kept
    """, cpus=2)
    guest.step("record"), guest.step("archive")
    assert [line.split(",")[:2] for line in guest.step("count").stdout.split()] == [[n, "cpu-clock"] for n in "01"]
    Program.find("tar")("xf", guest.folder / "kept.tar")
    assert re.search(r"cpu:0\| +cpu:1\|", brisk("opreport", "archive:kept"))
    reports = {name: brisk(*words.split(), "--merge=cpu", "archive:kept") for name, words in NINE.items()}
    check_nine_reports(reports, brisk("--buildid-dir", "kept/.debug", *shlex.split(NATIVE), "-i", "kept"))
    assert {"app", "[kernel.kallsyms]"} < {application for application, _ in image_rows(reports["libraries"])}


@pytest.mark.release_only
def test_every_row_of_the_migration_table(brisk, app):
    table = (ROOT / "docs" / "oprofile.md").read_text()
    rows = re.findall(r"^\| [^|]+ \| `(o[pc].*)` \| `(brisk .*)` \|$", table, re.MULTILINE)
    assert len(rows) == 19
    for old, new in rows:
        name, *words = shlex.split(old)
        link = Program(BUILD / "oprofile" / name)
        assert link("--explain", *words) == new + "\n"
        link(*words)
        brisk(*shlex.split(new)[1:])


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_gprof_agrees_with_report(brisk, linking):
    require_sampling()
    brisk("operf", "-g", "-e", CLOCK, compile_program(SOURCE, "app", linking))
    rows = native_rows(brisk(*shlex.split(NATIVE), "--dsos", "app", "--sort", "sym"))
    for writer in ("opgprof app -o", "export --format gmon -i oprofile_data -o"):
        brisk(*writer.split(), "out")
        text = Program.find("gprof")("-b", "app", "out")
        for name in ("heavy", "light"):
            share = float(re.search(rf"^ *([\d.]+) .* {name}$", text, re.MULTILINE)[1])
            assert share == pytest.approx(100 * rows[name,] / sum(rows.values()), abs=1)
        assert re.search(r"\d+/\d+ +main \[\d+\]\n\[\d+\].* heavy", text)


def test_sessions_rotate_and_append(brisk, app):
    brisk("operf", "-e", CLOCK, app, 10)
    first = total(brisk)
    brisk("operf", "-e", CLOCK, app, 20)
    second = total(brisk)
    assert total(brisk, "-i", "oprofile_data/samples/previous") == first
    assert image_rows(brisk("opreport", "session:current,previous"))["app", None] == first + second
    assert "no-such-program" in brisk.fails("operf", "./no-such-program")
    assert sorted(path.name for path in Path("oprofile_data/samples").iterdir()) == ["current", "operf.log", "previous"]
    brisk("operf", "--append", "-e", CLOCK, app, 20)
    assert total(brisk, "-i", "oprofile_data/samples/previous") == first
    assert image_rows(brisk("opreport"))["app", None] == total(brisk) > second
    before = brisk("opreport", "-l")
    brisk("operf", "-a", "-e", "task-clock:200000:0:0:1,cpu-clock:300000:0:0:1", app, 20)
    assert brisk("opreport").count("Counted") == 3
    assert brisk("opreport", "-l", "count:100000") == before


def test_a_killed_run_is_kept(brisk, app):
    samples = Path("oprofile_data/samples")
    brisk("operf", "true")
    killed = (samples / "current/perf.data").read_bytes()
    (samples / "current").rename(samples / "unfinished")
    assert "interrupted-1" in brisk.run("operf", "true").stderr
    assert (samples / "interrupted-1/perf.data").read_bytes() == killed


def test_the_header_names_the_default_event(brisk, app):
    brisk("operf", "-d", "elsewhere", "-t", app, 10)
    event = brisk("evlist", "-i", "elsewhere").split()[0]
    text = brisk("opreport", "--session-dir", "elsewhere")
    assert f"Counted {event} events" in text and re.search(r"tid:\d+\|", text)
    assert "tid:" not in brisk("opreport", "--session-dir", "elsewhere", "-m", "all")


def test_an_archive_needs_no_binaries(brisk, app):
    brisk("operf", "-g", "-e", CLOCK, app, 20)
    before = brisk("opreport", "-clg", "./app")
    assert str(app) in brisk("oparchive", "-l").split()
    brisk("oparchive", "-o", "kept")
    app.unlink(), shutil.rmtree("oprofile_data"), shutil.rmtree("home/.debug")
    Path("kept").rename("moved")
    assert brisk("opreport", "-clg", "archive:moved", "./app") == before
    assert "<heavy>:" in brisk("opannotate", "-a", "archive:moved", "app")


@pytest.mark.release_only
def test_java_methods_are_named_in_place_of_oprofiles_agent(brisk):
    require_sampling()
    if not (BUILD / "libbrisk-jvmti.so").exists():
        pytest.skip("built without a JDK")
    Program.find("javac")("-d", ".", WORKLOADS / "Hot.java")
    agent = "-agentpath:/usr/lib64/oprofile/libjvmti_oprofile.so"
    brisk("operf", "-e", "cpu-clock:1000000:0:0:1", Program.find("java").path, agent, "-cp", ".", "Hot", 10000)
    assert any("Hot" in " ".join(names) for names in symbol_rows(brisk("opreport", "-l", "java")))


def test_ocount(brisk, app):
    text = brisk("ocount", "-e", "page-faults:0:0:1,task-clock:0:0:1", app, 2)
    assert f"Event counts (actual) for {app}:" in text and re.search(r"\tEvent +Count +% time counted\n", text)
    assert re.search(r"\ttask-clock:u +\d{1,3}(,\d{3})+ +100.00\n", text)
    brisk.run("ocount", "-bf", "out", "-e", "page-faults:0:0:1", "sh", "-c", "exit 3", status=3)
    assert re.fullmatch(r"page-faults:u,[1-9]\d*,100.00\n", Path("out").read_text())
    with subprocess.Popen([app, "1000000"]) as running:
        try:
            text = brisk("ocount", "-bt", "-i", "50:2", "-e", "task-clock:0:0:1", "-p", running.pid)
        finally:
            running.kill()
    assert re.fullmatch(rf"(timestamp,\d+\n{running.pid},task-clock:u,\d+,[\d.]+\n){{2}}", text)
