"""Every export holds the same totals, as its real consumer or a parser reads it."""

import base64
import collections
import contextlib
import csv
import gzip
import io
import itertools
import json
import re
import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest

from support import perfdata as pd
from support.browser import browser  # noqa: F401
from support.perfdata import Event, Recording
from support.summaries import Source, write_ranks
from support.tools import ROOT, Program, compile_program, go_pprof
from support.toy_program import toy  # noqa: F401

HOSTILE = '=cmd("a",1)\'; DROP TABLE frames;--</script>\x1b'
FUNCTIONS = {"main": 0x100, "vector<int>::sort": 0x200, HOSTILE: 0x300}
STACKS = [(("main",), 5), (("main", "vector<int>::sort", "vector<int>::sort"), 7), (("main", HOSTILE), 11)]
REPEATS = 700  # more samples in one thread than the timeline keeps in memory
TOTALS = {stack: REPEATS * period for stack, period in STACKS}


@pytest.fixture
def recording():
    """Its names come from a JIT map under the folder `root`."""
    Path("root/tmp").mkdir(parents=True)
    Path("root/tmp/perf-10.map").write_text("".join(f"{start:x} 100 {name}\n" for name, start in FUNCTIONS.items()))
    layout = pd.BASIC | pd.ID | pd.CPU | pd.CALLCHAIN
    made = Recording(Event("cycles:u", sample_type=layout), Event("page-faults", pd.SOFTWARE, 2, sample_type=layout))
    made.comm(10, "@app").mmap(10, 0, 0x1000, "//anon")
    for index, (stack, period) in enumerate(STACKS * REPEATS):
        chain = [FUNCTIONS[name] + 1 for name in reversed(stack)]
        made.sample(ip=chain[0], time=1000 + 1500 * index, period=period, cpu=1, callchain=[pd.CONTEXT_USER, *chain])
    made.sample(1, ip=0x101, time=10**9, period=3, callchain=[pd.CONTEXT_USER, 0x101])
    made.write()
    return made


def export(brisk, format, *arguments, **options):
    brisk("export", "--format", format, "--symfs", "root", "-o", "out", *arguments, **options)
    return Path("out").read_bytes()


def consumer(name, how):
    """One that `./dev test` does not install."""
    return Program(shutil.which(name) or pytest.skip(f"{name} is not on PATH; get it with `{how}`"))


@pytest.fixture
def firefox_profiler(monkeypatch):
    """Loads a file into the Firefox Profiler's own engine, and returns what the query gives."""
    program = consumer("profiler-cli", "npm install -g @firefox-devtools/profiler-cli")
    numbers = itertools.count()

    def ask(path, query):
        session = ["--session", f"s{next(numbers)}"]
        # `load` gives its daemon only half a second, though that goes on starting.
        program.run("load", path, *session, status=None)
        try:
            assert any(program.run("status", *session, status=None).returncode == 0 for _ in range(100))
            return json.loads(program(*query.split(), "--json", *session))
        finally:
            program.run("stop", session[1], status=None)

    # Its socket needs a short path.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("PROFILER_CLI_SESSION_DIR", folder)
        monkeypatch.setenv("PROFILER_CLI_NO_SYMBOLICATE", "1")
        yield ask


def summed(pairs):
    totals = collections.Counter()
    for stack, weight in pairs:
        totals[tuple(name.replace("\\x1b", "\x1b") for name in stack)] += weight
    return totals


@pytest.mark.release_only
def test_go_reads_pprof(brisk, recording):
    export(brisk, "pprof")
    text = go_pprof("-traces", "-symbolize=none", "out")
    traces = [re.search(r"\n +(\d+) +(main|vector|=cmd)(.*)", part, re.DOTALL) for part in text.split("-----------+")]
    assert "Type: cycles:u" in text and "thread:  @app" in text
    assert {trace[2]: int(trace[1]) for trace in traces if trace and int(trace[1])} == {
        "main": 5 * REPEATS,
        "vector": 7 * REPEATS,
        "=cmd": 11 * REPEATS,
    }


def test_pprof_is_gzip_with_each_name_once(brisk, recording):
    message = gzip.decompress(export(brisk, "pprof"))
    assert message.count(b"vector<int>::sort") == 1 and b"page-faults_samples" in message


def test_speedscope(brisk, recording):
    document = json.loads(export(brisk, "speedscope"))
    names, (thread,) = [frame["name"] for frame in document["shared"]["frames"]], document["profiles"]
    assert summed(zip(([names[i] for i in stack] for stack in thread["samples"]), thread["weights"])) == TOTALS
    assert (thread["name"], thread["endValue"]) == ("@app 10", sum(TOTALS.values()))


@pytest.mark.release_only
def test_speedscope_shows_the_totals(brisk, recording, request):
    package = Path(consumer("speedscope", "npm install -g speedscope").path).resolve().parents[1]
    content = base64.b64encode(export(brisk, "speedscope")).decode()
    Path("load.js").write_text(f'speedscope.loadFileFromBase64("out.speedscope.json", "{content}")')
    viewer = request.getfixturevalue("browser")
    viewer.driver.get(f"{package.as_uri()}/dist/release/index.html#view=sandwich&localProfilePath={Path.cwd()}/load.js")
    viewer.driver.implicitly_wait(60)
    viewer.find("td")
    cells = [text.split(" (")[0] for text in viewer.texts("td")]
    assert cells == ["7,700", "7,700", HOSTILE, "4,900", "4,900", "vector<int>::sort", "16,100", "3,500", "main"]


def test_totals_can_come_from_folded_stacks(brisk):
    document = json.loads(brisk("export", "--format", "speedscope", "-o", "-", input="a;b 3\na 4\n"))
    assert sorted(document["profiles"][0]["weights"]) == [3, 4]


def test_firefox(brisk, recording):
    (thread,) = json.loads(export(brisk, "firefox"))["threads"]

    def stack_of(number):
        caller, frame = thread["stackTable"]["data"][number]
        name = thread["stringTable"][thread["frameTable"]["data"][frame][0]].removesuffix(" (in perf-10.map)")
        assert caller is None or caller < number
        return (() if caller is None else stack_of(caller)) + (name,)

    samples = thread["samples"]["data"]
    assert summed((stack_of(stack), 7) for stack, _, _ in samples) == pytest.approx(TOTALS, rel=0.02)
    times = [round(time / 0.0015, 3) for _, time, _ in samples]
    assert times == sorted(times) and all(stack_of(sample[0]) == STACKS[int(time) % 3][0]
                                          for sample, time in zip(samples, times))


def test_firefox_gets_a_wait_over_its_whole_time(brisk):
    made = Recording(Event("offcpu-time", type=1, config=10)).comm(10, "app")
    made.sample(time=10**9, period=10**6).sample(time=2 * 10**9, period=10**8).write()
    (thread,) = json.loads(brisk("export", "--format", "firefox", "-o", "-"))["threads"]
    assert [int(row[1]) for row in thread["samples"]["data"]] == [0, *range(900, 1000)]


def two_threads_on_a_clock():
    """Thread 11 is sampled every millisecond, and thread 10 in every fourth."""
    made = Recording(Event("cpu-clock", pd.SOFTWARE, period=10**6)).comm(10, "app").comm(10, "worker", 11)
    for time in range(100):
        for tid in (11, 10)[:1 + (time % 4 == 0)]:
            made.sample(tid=tid, time=(1 + time) * 10**6, period=10**6)
    made.write()


def test_firefox_names_processes_and_gives_cpu_time(brisk):
    two_threads_on_a_clock()
    document = json.loads(brisk("export", "--format", "firefox", "-o", "-"))
    assert document["meta"]["sampleUnits"]["threadCPUDelta"] == "ns"
    assert [(thread["name"], thread["processName"], sum(row[3] for row in thread["samples"]["data"]))
            for thread in document["threads"]] == [("worker", "app", 10**8), ("app", "app", 25 * 10**6)]


@pytest.mark.release_only
def test_the_firefox_profiler_reads_stacks_and_load(brisk, recording, firefox_profiler):
    export(brisk, "firefox")
    answer = firefox_profiler("out", "thread functions")
    assert {row["name"]: 7 * row["selfSamples"] for row in answer["functions"]} == pytest.approx(
        {stack[-1]: weight for stack, weight in TOTALS.items()}, rel=0.02)
    two_threads_on_a_clock()
    export(brisk, "firefox")
    (process,) = firefox_profiler("out", "profile info")["processes"]
    assert process["name"] == "app"
    assert {thread["name"]: thread["cpuMs"] for thread in process["threads"]} == pytest.approx(
        {"worker": 100, "app": 25}, abs=1)


@pytest.mark.release_only
@pytest.mark.parametrize("format, reader, leaf", [("jsonl", "read_json", "stack[1].function"),
                                                  ("csv", "read_csv", "function")])
def test_duckdb_reads_rows(brisk, recording, format, reader, leaf):
    duckdb = consumer("duckdb", "micromamba create -p DIR -c conda-forge duckdb-cli")
    export(brisk, format)
    query = f"SELECT {leaf} AS name, sum(period)::INT AS total FROM {reader}('out') GROUP BY 1 ORDER BY 2"
    rows = json.loads(duckdb("-json", "-c", query))
    assert [row["total"] for row in rows] == [5 * REPEATS + 3, 7 * REPEATS, 11 * REPEATS]
    assert [row["name"] for row in rows[:2]] == ["main", "vector<int>::sort"] and "DROP TABLE" in rows[2]["name"]


@pytest.mark.release_only
def test_the_sqlite_shell_reads_the_views(brisk, recording):
    shell = consumer("sqlite3", "apt-get install sqlite3")
    export(brisk, "sqlite")
    text = shell("out", "PRAGMA integrity_check", "SELECT max(total_period) FROM function_view")
    assert text.split() == ["ok", str(sum(TOTALS.values()))]


@pytest.mark.threads
def test_json_lines(brisk, recording):
    text = export(brisk, "jsonl", "--event-filter", "cycles", "--jobs", "4")
    rows = [json.loads(line) for line in text.splitlines()]
    assert summed(([frame["function"] for frame in reversed(row["stack"])], row["period"]) for row in rows) == TOTALS
    assert rows[0] == {
        "time_ns": 1000,
        "event": "cycles:u",
        "comm": "@app",
        "pid": 10,
        "tid": 10,
        "cpu": 1,
        "period": 5,
        "rank": None,
        "stack": [{"ip": "0x101", "function": "main", "binary": "/tmp/perf-10.map"}],
    }
    assert Program.find("jq")("-s", "map(.period) | add", "out").strip() == str(sum(TOTALS.values()))


def test_a_csv_cell_is_never_a_formula(brisk, recording):
    rows = list(csv.DictReader(io.StringIO(export(brisk, "csv", "--time", ",0.000004").decode())))
    shown = HOSTILE.replace(";", ":").replace("\x1b", "\\x1b")
    assert [row["stack"] for row in rows] == ["main", "main;vector<int>::sort;vector<int>::sort", "main;" + shown]
    assert (rows[2]["function"], rows[2]["comm"], rows[2]["period"]) == ("'" + shown, "'@app", "11")


@pytest.mark.threads
def test_sqlite_and_the_manuals_queries(brisk, recording):
    export(brisk, "sqlite")
    database = sqlite3.connect("out")
    functions = database.execute(
        "SELECT function, self_period, total_period FROM function_view WHERE event = 'cycles:u'"
    )
    assert {name.replace("\\x1b", "\x1b"): (own // REPEATS, total // REPEATS) for name, own, total in functions} == {
        "main": (5, 23),
        "vector<int>::sort": (7, 7),
        HOSTILE: (11, 11),
    }
    assert database.execute("SELECT event, comm, ip, function FROM sample_view ORDER BY time_ns DESC").fetchone() == (
        "page-faults",
        "@app",
        "101",
        "main",
    )
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    queries = re.findall(r"^    (SELECT .*?;)", (ROOT / "docs/export.md").read_text(), re.MULTILINE | re.DOTALL)
    assert queries and all(database.execute(query).fetchall() for query in queries)
    database.close()


def two_turns_on_a_cpu():
    made = Recording(Event(sample_type=pd.BASIC | pd.CPU, flags=[pd.SAMPLE_ID_ALL, 26])).comm(10, "<app>")
    for time, is_out in [(1000, False), (4000, True), (9000, False), (9500, True)]:
        made.side_band(pd.SWITCH, b"", pid=10, time=time, cpu=2, misc=is_out << 13)
    made.sample(time=2500).write()


@pytest.mark.release_only
def test_the_firefox_profiler_imports_trace_events(brisk, firefox_profiler):
    two_turns_on_a_cpu()
    brisk("export", "--format", "trace-event")
    answer = firefox_profiler("trace.json", "thread list")
    assert {(row["processName"], row["name"]): row["markerCount"] for row in answer["threads"]} == {
        ("<app>", "<app>"): 1, ("Thread states", "<app> 10"): 3, ("CPUs", "CPU 2"): 2}


def test_trace_events_show_turns_on_a_cpu_and_samples(brisk):
    two_turns_on_a_cpu()
    events = json.loads(brisk("export", "--format", "trace-event", "-o", "-"))["traceEvents"]
    assert [(event["cat"], event["name"], event["ts"], event.get("dur")) for event in events if event["ph"] != "M"] == [
        ("cycles", "[unknown]", 2.5, None),
        ("state", "running", 1, 3),
        ("cpu", "<app>", 1, 3),
        ("state", "sleeping", 4, 5),
        ("state", "running", 9, 0.5),
        ("cpu", "<app>", 9, 0.5),
    ]


def test_system_calls_become_slices_and_fields(brisk, tracepoints):
    Path("close.c").write_text("#include <unistd.h>\nint main(void) { for (int i = 0; i < 9; i++) close(777); }")
    program = compile_program(Path("close.c"), "close")
    brisk("record", "-e", "raw_syscalls:*", "-o", "perf.data", program)
    events = json.loads(brisk("export", "--format", "trace-event", "-o", "-"))["traceEvents"]
    failures = [event for event in events if event["name"] == "close" and event["args"]["result"] == -9]
    assert len(failures) == 9 and all(event["dur"] > 0 for event in failures)
    rows = map(json.loads, brisk("export", "--format", "jsonl").splitlines())
    assert sum(row["fields"].get("args", [0])[0] == 777 for row in rows) == 9


def test_perfs_json_document(brisk, as_perf):
    def convert(program):
        program("data", "convert", "-f", "--to-json", "out.json")
        return re.sub(r'(?<="captured-on": ")[-\dT:]+Z', "DATE", Path("out.json").read_text())

    made = Recording(Event(sample_type=pd.BASIC | pd.CPU | pd.CALLCHAIN)).comm(10, "app")
    made.features.update({number: made.string("x") for number in (4, 5, 8, 9)})
    made.features[11] = made.pack("I", 1) + made.string("perf")
    made.sample(callchain=[pd.CONTEXT_USER, 0x10, 0x20]).sample(time=2, callchain=[pd.CONTEXT_USER, 0x30]).write()
    as_perf.answers(convert)
    assert "add -f" in brisk.fails("data", "convert", "--to-json", "out.json")


@pytest.mark.parametrize("format", ["speedscope", "firefox", "trace-event"])
def test_a_damaged_recording_gives_a_whole_document_and_a_failure(brisk, recording, format):
    recording.records[100] = bytes(len(recording.records[100]))
    recording.write()
    assert json.loads(export(brisk, format, status=1))


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("", "one of pprof"),
        ("--format xml", "one of pprof"),
        ("--format csv -o perf.data", "is the input"),
        ("--format sqlite -o -", "regular file"),
        ("--format csv --event-filter cycle -o out", "did you mean"),
        ("--format firefox -o /dev/full", "No space left"),
        ("--format pprof -c nobody -o out", "no samples"),
    ],
)
def test_a_failed_export_leaves_nothing(brisk, recording, arguments, words):
    assert words in brisk.fails("export", *arguments.split())
    assert sorted(path.name for path in Path().iterdir()) == ["home", "perf.data", "root"]


def test_lines_and_rank(brisk, toy):  # noqa: F811
    """The return address is the first byte of parse, so the call is the end of what precedes it."""
    made = toy.recording(Event(sample_type=pd.BASIC | pd.CALLCHAIN))
    after_main = toy.address("main", toy.symbols["main"][1])
    made.sample(ip=toy.address("scan", 4), callchain=[pd.CONTEXT_USER, toy.address("scan", 4), after_main])
    made.features[240] = made.pack("III", 1, 3, 4)
    made.write()
    row = json.loads(brisk("export", "--format", "jsonl"))
    assert (row["rank"], [frame["line"] for frame in row["stack"]]) == (3, [f"{toy.path}.c:3", f"{toy.path}.c:1"])
    assert "line" not in brisk("export", "--format", "jsonl", "--no-srcline").replace(str(toy.path), "")
    (row,) = csv.DictReader(io.StringIO(brisk("export", "--format", "csv")))
    assert (row["line"], row["rank"], row["samples"]) == (f"{toy.path}.c:3", "3", "1")
    brisk("export", "--format", "sqlite")
    with contextlib.closing(sqlite3.connect("profile.sqlite")) as database:
        assert database.execute("SELECT line, rank FROM sample_view").fetchall() == [(f"{toy.path}.c:3", 3)]
    brisk("export", "--format", "pprof")
    text = go_pprof("-raw", "profile.pb.gz")
    assert f"scan {toy.path}.c:3" in text and "rank:[3]" in text


def test_a_summary_gives_a_row_for_each_stack(brisk):
    write_ranks("job", [Source({"main;solve": 30, "main": 2}, 1, 2, period=10)])
    (summary,) = Path("job").iterdir()
    rows = [json.loads(line) for line in brisk("export", "--format", "jsonl", "-i", summary).splitlines()]
    assert {row["stack"][0]["function"]: (row["samples"], row["period"], row["rank"], row["time_ns"])
            for row in rows} == {"solve": (30, 300, 1, None), "main": (2, 20, 1, None)}
    rows = csv.DictReader(io.StringIO(brisk("export", "--format", "csv", "-i", summary)))
    assert {row["stack"]: (row["function"], row["samples"]) for row in rows} == {
        "main;solve": ("solve", "30"), "main": ("main", "2")}
    brisk("export", "--format", "sqlite", "-i", summary)
    with contextlib.closing(sqlite3.connect("profile.sqlite")) as database:
        assert database.execute("SELECT function, self_samples, total_samples FROM function_view ORDER BY 1"
                                ).fetchall() == [("main", 2, 32), ("solve", 30, 30)]
