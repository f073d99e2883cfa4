"""What `report` and `mem` must get right by themselves."""

import json
import re
from pathlib import Path

import pytest

from support.perfdata import BASIC, BRANCH_STACK, CALLCHAIN, CONTEXT_USER, ID, Event, Recording
from support.sysfs import make_sysfs
from support.tools import require_sampling
from support.toy_program import other_toy, random_recording, rows_of, toy  # noqa: F401

STACKS = {"main;walk;walk;walk;visit": 5, "main;walk;walk": 3, "main;parse": 2}


@pytest.fixture
def simple(toy):  # noqa: F811
    return toy.of_stacks(STACKS).write()


@pytest.fixture
def mixed(toy, other_toy):  # noqa: F811
    return random_recording(toy, other_toy, count=300).write()


def test_a_recursive_function_counts_once_in_a_sample(brisk, simple):
    assert rows_of(brisk("report", "-g", "none", "-s", "sym")) == [
        ["100.00%", "0.00%", "[.]", "main"],
        ["80.00%", "30.00%", "[.]", "walk"],
        ["50.00%", "50.00%", "[.]", "visit"],
        ["20.00%", "20.00%", "[.]", "parse"],
    ]


def test_json(brisk, simple):
    report = json.loads(brisk("report", "--json", "--no-children", "--percent-limit", "25"))
    (table,) = report["tables"]
    assert (report["version"], table["events"]) == (1, [{"name": "cycles", "samples": 10, "period": 1000}])
    assert [(row["keys"], row["counts"][0]["percent"]) for row in table["rows"]] == [
        ({"comm": "app", "dso": "toy", "symbol": "visit"}, 50), ({"comm": "app", "dso": "toy", "symbol": "walk"}, 30)]
    nodes, path = table["rows"][1]["call_graph"], []
    while nodes:
        path.append((nodes[0]["name"], nodes[0]["samples"]))
        nodes = nodes[0]["next"]
    assert path == [("walk", 3), ("walk", 3), ("main", 3)]


def test_a_hierarchy_adds_up(brisk, mixed):
    def check(rows, total):
        assert sum(row["counts"][0]["period"] for row in rows) == total
        for row in rows:
            if "rows" in row:
                check(row["rows"], row["counts"][0]["period"])
            else:
                assert sum(node["period"] for node in row["call_graph"]) == row["counts"][0]["period"]

    (table,) = json.loads(brisk("report", "--json", "--hierarchy", "-g", "0"))["tables"]
    assert len(table["rows"]) == 3
    check(table["rows"], table["events"][0]["period"])


def test_a_filter_holds_for_each_sample_when_its_key_is_not_shown(brisk, mixed):
    options = ["report", "--no-children", "-g", "none", "-F", "period,comm"]
    by_binary = rows_of(brisk(*options, "-s", "dso"))
    expected = [row[:2] for row in by_binary if row[2] == "libother.so"]
    assert len(expected) == 3 and rows_of(brisk(*options, "-d", "libother.so")) == expected


@pytest.mark.threads
@pytest.mark.parametrize("options", [[], ["-s", "pid,cpu,srcline", "-g", "fractal,address"], ["--json"]])
def test_the_output_is_the_same_at_any_number_of_jobs(brisk, toy, other_toy, options):  # noqa: F811
    random_recording(toy, other_toy, count=3000).write()
    assert brisk("report", "--jobs", 1, *options) == brisk("report", "--jobs", 7, *options)


def test_branches_deeper_than_32_keep_their_lines(brisk, toy):  # noqa: F811
    toy.of_stacks({"main" + ";walk" * depth + ";visit": 1 for depth in range(40)}).write()
    graph = brisk("report", "--no-children", "-G", "-s", "dso").splitlines()
    last = max(number for number, line in enumerate(graph) if line.endswith("--walk"))
    assert graph[last].split() == ["|"] * 38 + ["--2.50%--walk"]


def test_names_stay_text(brisk):
    name = "a\x1b[31m\n,é\"\\"
    recording = Recording(Event("e\x1b", sample_type=BASIC | CALLCHAIN)).comm(10, name)
    recording.mmap(10, 0, 1 << 20, f"/x/{name}").sample(callchain=[CONTEXT_USER, 0x1000]).write()
    text = brisk("report", "-t", ",", "-s", "comm,dso", "-g", "none")
    assert "\x1b" not in text
    assert [cell.strip() for cell in text.split("\n")[-4].split(",")[2:]] == ["a\\x1b[31m\\x0a.é\"\\"] * 2
    assert json.loads(brisk("report", "--json"))["tables"][0]["rows"][0]["keys"]["comm"] == name


def test_colours_are_only_given_when_asked_for(brisk, simple):
    assert "\x1b" not in brisk("report")
    assert "\x1b[31m  50.00%\x1b[m" in brisk("report", "--stdio-color")


def test_tid_and_tgid(brisk, mixed):
    def ids(key):
        return [row[0] for row in rows_of(brisk("report", "-g", "none", "-F", key))]

    assert ids("tid") == ["10:app", "11:worker", "20:helper-one"]
    assert ids("tgid") == ["10:app", "20:helper-one"]


def test_mispredicted_branches(brisk, toy):  # noqa: F811
    recording = toy.recording(Event(sample_type=BASIC | BRANCH_STACK))
    for mispredicted in (True, False, False, False) * 3:
        recording.sample(branches=[(toy.address("main"), toy.address("parse"), mispredicted)])
    recording.write()
    assert rows_of(brisk("report", "-b", "-s", "symbol_to,mispredict,srcline_from")) == [
        ["75.00%", "[.]", "parse", "N", "toy.c:1"], ["25.00%", "[.]", "parse", "Y", "toy.c:1"]]


def test_a_group_whose_first_event_has_no_samples(brisk):
    Recording(*(Event(name, sample_type=BASIC | ID) for name in ("cycles", "faults"))).sample(1).write()
    assert rows_of(brisk("report", "--group", "-s", "dso")) == [["0.00%", "100.00%", "[unknown]"]]


def test_the_configuration_gives_defaults(brisk, simple):
    Path("home/.perfconfig").write_text(
        "[report]\nchildren = false\npercent-limit = 25\nsort_order = sym\n[call-graph]\nprint-type = folded\n"
        "order = caller\n[hist]\npercentage = sometimes\n")
    result = brisk.run("report")
    assert rows_of(result.stdout) == [
        ["50.00%", "[.]", "visit"], ["50.00%", "main;walk;walk;walk;visit"],
        ["30.00%", "[.]", "walk"], ["30.00%", "main;walk;walk"]]
    assert "hist.percentage" in result.stderr
    assert len(rows_of(brisk("report", "--children", "-g", "none", "--percent-limit", 0))) == 4


def test_header_and_statistics(brisk, simple):
    assert "Samples" not in brisk("report", "--header-only")
    assert re.search("# hostname : test\n.*# Samples: 10 ", brisk("report", "--header"), re.DOTALL)
    assert re.search(r"cycles stats:\n +SAMPLE events: +10\n", brisk("report", "--stats"))
    assert brisk("report", "-D").count("PERF_RECORD_SAMPLE(") == 10


def test_what_precedes_damage_is_reported(brisk, toy):  # noqa: F811
    recording = toy.of_stacks(STACKS)
    recording.records.append(bytes(8))
    recording.write()
    result = brisk.run("report", "-g", "none", status=1)
    assert "# Samples: 10 " in result.stdout and "perf.data" in result.stderr


def test_an_empty_report_says_why(brisk, simple):
    assert "passes the filters" in brisk.run("report", "--time", "5,6").stderr
    assert "passes the filters" in brisk.run("report", "-c", "nobody").stderr
    assert "did you mean parse?" in brisk.run("report", "-S", "prase").stderr
    Recording().comm(10, "app").write()
    assert "has no samples" in brisk.run("report").stderr


@pytest.mark.parametrize("options, message", [
    ("-s smybol", "did you mean symbol"),
    ("-F overhaed", "did you mean overhead"),
    ("-F ,", "names no column"),
    ("-s dso_from", "record with -b"),
    ("-b", "has no branch stacks"),
    ("--mem-mode", "has no memory accesses"),
    ("-g fractle", "did you mean fractal"),
    ("-g 101", "between 0 and 100"),
    ("-g 1,2.5", "not a whole number"),
    ("--percent-limit nan", "not a percentage"),
    ("--time-quantum 0ms", "such as 100ms"),
    ("-p (", "not a regular expression"),
    ("-t .", "separator"),
    ("-w 99999999", "not a width"),
    ("--hierarchy -F dso", "leave out --fields"),
    ("--json -D", "--json"),
    ("--itrace=i", "does not decode"),
])
def test_bad_options(brisk, simple, options, message):
    assert message in brisk.fails("report", *options.split())


def test_call_graphs_need_stacks(brisk):
    Recording().sample().write()
    assert "has no call stacks" in brisk.fails("report", "-g")


def test_mem_record_chooses_the_events_of_the_machine(brisk, monkeypatch):
    def events(machine, *options):
        monkeypatch.setenv("SYSFS_PATH", str(make_sysfs(f"sys-{machine}", machine)))
        return brisk("mem", "record", *options, "-e", "list").splitlines()[-1].split(": available as ")[1]

    assert events("intel", "--ldlat", 50) == "cpu/mem-loads,ldlat=50/P,cpu/mem-stores/P"
    assert events("power") == "cpu/mem-loads/"
    assert events("amd") == "ibs_op//"
    assert "no event that samples" in brisk.fails("mem", "-t", "store", "record", "true")


def test_mem_record_and_report(brisk, monkeypatch):
    """The machine's load event is made to be the page fault, which every kernel has."""
    require_sampling()
    pmu = {"type": 1, "formats": {"event": "config:0-7"}, "events": {"mem-loads": "event=2"}}
    monkeypatch.setenv("SYSFS_PATH", str(make_sysfs("sys", {"cpu": pmu})))
    brisk("mem", "record", "-t", "load", "-U", "-c", 1, "true")
    assert "Data Symbol" in brisk("mem", "report")
    addresses = {row[3] for row in rows_of(brisk("mem", "report", "-D"))}
    assert len(addresses) > 5
