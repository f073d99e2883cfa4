"""`stat` on programs that the tests start."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.counts import count_of, counts_by_event, json_rows, metrics_by_name
from support.sysfs import make_sysfs, write_tables
from support.tools import Program, compile_program, require_sampling

PAGES = 2000
START_UP_FAULTS = 400  # at most, for a program or two


@pytest.fixture(autouse=True)
def needs_counting():
    require_sampling()


@pytest.fixture(scope="session")
def touch(tmp_path_factory):
    return compile_program("touch_pages.c", tmp_path_factory.mktemp("stat") / "touch_pages", "-O1")


@pytest.fixture
def waiter(touch):
    """A shell that faults on PAGES pages once it is sent a line."""
    with subprocess.Popen(["sh", "-c", f"echo; read line; exec {touch} {PAGES}"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def stat(program, *arguments, **options):
    return program.run("stat", *arguments, **options).stderr


def start(brisk, *arguments, **options):
    return subprocess.Popen([brisk.path, "stat", *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options)


def is_one_touch(faults):
    return PAGES <= faults < PAGES + START_UP_FAULTS


def shape(text):
    """Leaves out what differs between runs."""
    text = re.sub(r"[KMG]?/sec|\( \+-.*\)|#+$|\(null\)", "", text, flags=re.MULTILINE)
    return [re.sub(r"[ +-]*\d[\d.]*", " N", re.sub("^ +#", "#", line)).rstrip() for line in text.splitlines()]


@pytest.mark.parametrize("options", [
    "", "-ddd -x,", "-j -e task-clock,faults", "-r 3 --table -e task-clock,faults", "-r 2 -x; -e faults", "-n",
    "-I 5000 --summary -x, -e task-clock", "-I 5000 -e task-clock,faults", "-e duration_time,{faults,cs}",
])
@pytest.mark.perf_6_1
def test_output_has_perfs_shape(brisk, perf, touch, options):
    if os.geteuid() or Path("/sys/bus/event_source/devices/cpu").exists():
        pytest.skip("perf's choice of events and names depends on rights and hardware")
    # With -I, perf prints nothing if the command has ended before its first look.
    command = "sh", "-c", f"{touch} 10; sleep 0.1"
    ours, theirs = (stat(program, *options.split(), *command) for program in (brisk, perf))
    assert shape(ours) == shape(theirs)


def test_counts_are_exact_and_include_children(brisk, touch):
    counts = counts_by_event(stat(brisk, "-j", "-e", "faults,{minor-faults,major-faults}", touch, PAGES))
    assert is_one_touch(counts["faults"]) and is_one_touch(counts["minor-faults"]) and counts["major-faults"] < 50
    through_shell = ("-j", "-e", "faults", "sh", "-c", f"{touch} {PAGES}; true")
    assert is_one_touch(counts_by_event(stat(brisk, *through_shell))["faults"])
    assert counts_by_event(stat(brisk, "-i", *through_shell))["faults"] < START_UP_FAULTS


def test_repeats_give_the_mean(brisk, touch):
    script = f"test -e ran && pages={2 * PAGES}; : >ran; exec {touch} ${{pages:-0}}"
    (row,) = json_rows(stat(brisk, "-j", "-r", 2, "-e", "faults", "--post", "echo >>posts", "sh", "-c", script))
    assert is_one_touch(count_of(row)) and 80 < row["variance"] < 100
    assert Path("posts").read_text() == "\n\n"


def test_intervals_add_up_to_the_summary(brisk, touch):
    rows = json_rows(stat(brisk, "-j", "-I", 10, "--summary", "-e", "faults", "sh", "-c", f"sleep .05; {touch} 500"))
    counted = [count_of(row) for row in rows if not row["counter-value"].startswith("<")]
    assert len(rows) > 2 and "interval" not in rows[-1] and sum(counted[:-1]) == counted[-1] > 500


def test_limits_end_the_workload(brisk):
    assert len(json_rows(stat(brisk, "-j", "-I", 5, "--interval-count", 3, "-e", "cs", "sleep", 600))) == 3
    assert "seconds time elapsed" in stat(brisk, "--timeout", 20, "-e", "cs", "sleep", 600)


def test_a_delay_leaves_out_the_start(brisk, touch):
    assert "<not counted>" in stat(brisk, "-D", 60000, "-e", "faults", touch, PAGES)


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_attaching_lasts_until_the_process_ends(brisk, waiter, option):
    counter = start(brisk, "-j", "-I", 10, "--summary", "--per-thread", "-e", "faults", option, waiter.pid)
    while not counter.stderr.readline().startswith("{"):
        assert counter.poll() is None
    waiter.communicate(b"\n")
    total = json_rows(counter.communicate(timeout=60)[1])[-1]
    assert total["thread"] == f"sh-{waiter.pid}" and is_one_touch(count_of(total)) and counter.returncode == 0


def test_control_commands(brisk, touch):
    os.mkfifo("commands")
    os.mkfifo("answers")
    say = 'say() { echo $1 >commands; read answer <answers; }'
    script = f"{say}; {touch} 3000; say enable; {touch} {PAGES}; say disable; {touch} 3000"
    shown = stat(brisk, "-j", "-D", -1, "--control", "fifo:commands,answers", "-e", "faults", "sh", "-c", script)
    assert is_one_touch(counts_by_event(shown)["faults"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_table_and_the_recording(brisk, number):
    counter = start(brisk, "record", "-o", "perf.data", "-e", "faults", "sh", "-c", "echo; exec sleep 600",
                    stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    counter.stdout.readline()
    counter.send_signal(number)
    assert "seconds time elapsed" in counter.communicate(timeout=60)[1]
    assert counts_by_event(stat(brisk, "report", "-j", "-i", "perf.data"))["faults"] > 0


def test_a_killed_recording_keeps_its_intervals(brisk, waiter):
    counter = start(brisk, "record", "-o", "perf.data", "-x,", "-I", 5, "-e", "faults", "-p", waiter.pid)
    for _ in range(4):
        counter.stderr.readline()
    counter.kill()
    counter.communicate()
    assert len(json_rows(stat(brisk, "report", "-j", "-i", "perf.data"))) >= 2


def test_exit_status(brisk):
    stat(brisk, "sh", "-c", "exit 7", status=7)
    assert "Killed" in stat(brisk, "sh", "-c", "kill -KILL $$", status=137)


def test_output_file(brisk):
    Path("out").write_text("earlier\n" * 500)
    assert "cannot run nonesuch" in brisk.fails("stat", "-o", "out", "nonesuch")
    assert Path("out").read_text().startswith("earlier")
    for options in ((), ("--append",)):
        assert "faults" not in stat(brisk, "-o", "out", *options, "-e", "faults", "true")
    assert Path("out").read_text().count("# started on") == 2 and "earlier" not in Path("out").read_text()
    assert "faults" in brisk("stat", "--log-fd", 1, "-e", "faults", "true")
    assert "No space left" in brisk.fails("stat", "-o", "/dev/full", "true")


@pytest.mark.parametrize("options", [("-e", "task-clock,{faults,cs},r123456,duration_time"), ("-I", 5000, "-e", "cs")])
@pytest.mark.perf_6_1
def test_recordings_are_read_both_ways(brisk, perf, touch, options):
    for writer in (brisk, perf) if not os.geteuid() else (brisk,):
        live = stat(writer, "-x,", "record", "-o", "perf.data", *options, touch, 10)
        # With -I, perf counts nothing if the command ends before it begins to wait.
        for reader in (brisk, perf) if live or writer is brisk else ():
            assert stat(reader, "-x,", "report", "-i", "perf.data") == re.sub("brisk: .*\n", "", live)
        piped = writer("stat", "record", "-e", "faults", touch, PAGES, text=False)
        for reader in (brisk, perf):
            shown = stat(reader, "-j", "report", input=piped, text=False).decode()
            assert is_one_touch(counts_by_event(shown)["faults"])


def test_a_failed_start_leaves_recordings_alone(brisk):
    stat(brisk, "record", "-o", "perf.data", "true")
    before = Path("perf.data").read_bytes()
    assert Path("perf.data").stat().st_mode & 0o777 == 0o600
    for wrong in (("nonesuch",), ("-e", "nonesuch", "true"), ("-M", "nonesuch", "true")):
        assert "nonesuch" in brisk.fails("stat", "record", "-o", "perf.data", *wrong)
    assert Path("perf.data").read_bytes() == before and sorted(os.listdir()) == ["home", "perf.data"]


def test_an_ordinary_user_counts_user_space(brisk, touch):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs kernel.perf_event_paranoid=2")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        copy, workload = Program(shutil.copy(brisk.path, folder)), shutil.copy(touch, folder)
        user = {"cwd": folder, "env": {"PATH": os.environ["PATH"]}, **({} if os.geteuid() else {"user": 65534})}
        shown = stat(copy, "-j", workload, PAGES, **user)
        assert is_one_touch(counts_by_event(shown)["page-faults"]) and '"page-faults:u"' in shown
        assert len(re.findall("^brisk: .*", shown, re.MULTILINE)) == 1 and "kernel space is left out" in shown
        for events in "cs,migrations,faults", "{cs,faults,migrations}":
            lines = stat(copy, "-x,", "-e", events, "sleep", "0.01", **user)
            assert lines.count("<not supported>") == 2 and re.search(r"^[1-9]\d*,,faults", lines, re.MULTILINE)
        assert "perf_event_paranoid" in copy.fails("stat", "-e", "faults:k", "true", **user)


@pytest.mark.parametrize("options, message", [
    ("-A", "need -a or -C"), ("--per-thread", "needs -p"), ("--interval-count 2", "needs -I"), ("-r -1", "-r takes"),
    ("--table", "needs -r"), ("-D -1", "needs --control"), ("-x, -j", "exclude"), ("-n -e cs", "counts nothing"),
    ("-e cs -G a,b", "each cgroup belongs"), ("-e cs -G a", "add -a"), ("-e cs --filter x", "must follow"),
    ("record -r 2", "one run"), ("--iostat", "not supported"), ("-p 2147483647", "no process"),
    ("-M Pipelin", "did you mean Pipeline"), ("--pre false", "--pre ended with status 1"),
])
def test_wrong_options(brisk, options, message):
    assert message in brisk.fails("stat", *options.split(), "touch", "ran")
    assert not Path("ran").exists()


@pytest.fixture
def tables(brisk, monkeypatch):
    """Installs metrics on a made-up processor whose events are the kernel's software events."""
    def install(**formulas):
        formats = {"event": "config:0-7"}
        banks = {"type": 1, "formats": formats,
                 "events": {"touched": "event=2", "touched.scale": "0.5", "touched.unit": "halves"}}
        pmus = {"cpu": {"type": 1, "formats": formats}, "bank_0": banks, "bank_1": banks}
        monkeypatch.setenv("SYSFS_PATH", str(make_sysfs("sys", pmus)))
        entries = [{"EventName": "FAULTS.ALL", "EventCode": "2"}, {"EventName": "FAULTS.MINOR", "EventCode": "5"}]
        entries += [{"MetricName": name, "MetricExpr": formula, "MetricGroup": "Mine", "ScaleUnit": "100%"}
                    for name, formula in formulas.items()]
        brisk("list", "--import", write_tables("tables", {"all.json": entries}))
    return install


def test_imported_metrics(brisk, touch, tables):
    tables(minor="FAULTS.MINOR / FAULTS.ALL", twice="2 * minor if has_event(FAULTS.ALL) else nonesuch",
           banks=r"touched / source_count(touched) / cpu@event\=2@", cpus="#num_cpus_online", broken="nonesuch + 1")
    shown = stat(brisk, "-j", "-M", "mine", touch, PAGES)
    assert metrics_by_name(shown) == pytest.approx({"minor": 100, "twice": 200, "banks": 50, "cpus": 200}, rel=0.03)
    assert "metric broken is not available: unknown event 'nonesuch'" in shown
    assert shown.count('"FAULTS.ALL') == 1
    assert stat(brisk, "-j", "-M", "minor,twice", "--metric-no-merge", "true").count('"FAULTS.ALL') == 2
    assert "broken is not available" in brisk.fails("stat", "-M", "broken", "true")


def test_instances_of_a_pmu_are_merged_and_scaled(brisk, touch, tables):
    tables()
    (row,) = json_rows(stat(brisk, "-j", "-e", "touched:u", touch, PAGES))
    assert row["unit"] == "halves" and is_one_touch(count_of(row))
    apart = json_rows(stat(brisk, "-j", "--no-merge", "-e", "touched:u", "true"))
    assert [row["event"] for row in apart] == ["touched:u [bank_0]", "touched:u [bank_1]"]


def test_generic_metrics(brisk, touch):
    shown = stat(brisk, "-j", "-M", "Page_Fault_Rate", touch, PAGES)
    counts = counts_by_event(shown)
    expected = counts["page-faults"] / counts["duration_time"] * 1e9
    assert metrics_by_name(shown)["Page_Fault_Rate"] == pytest.approx(expected)
