"""`report` beside perf, on synthetic recordings."""

import itertools
import random
import re

import pytest

from support import perfdata
from support.perfdata import ADDR, BASIC, BRANCH_STACK, DATA_PAGE_SIZE, DATA_SRC, PHYS_ADDR, WEIGHT, Event
from support.toy_program import FUNCTIONS, lines_of, other_toy, random_recording, toy  # noqa: F401
from support.tools import require_sampling

pytestmark = pytest.mark.release_only
RECORD = ["record", "-q", "-B", "--no-bpf-event", "-o", "perf.data"]


@pytest.fixture(scope="module")
def files(tmp_path_factory, toy, other_toy):  # noqa: F811
    folder = tmp_path_factory.mktemp("recordings")
    toy, other_toy = toy.under(folder), other_toy.under(folder)
    recordings = {
        "stacks": random_recording(toy, other_toy),
        "flat": random_recording(toy, other_toy, has_stacks=False),
        "two": random_recording(toy, other_toy, event_count=2, has_stacks=False),
        "group": random_recording(toy, other_toy, event_count=2, has_stacks=False).group(0, 2),
        "branches": branch_recording(toy, other_toy),
        "memory": memory_recording(toy),
    }
    return {name: ["-i", recording.write(folder / f"{name}.data"), "--symfs", folder]
            for name, recording in recordings.items()}


def branch_recording(*toys):
    chance = random.Random(2)
    recording = toys[0].recording(Event(sample_type=BASIC | BRANCH_STACK, branch_type=8))
    toys[1].map_into(recording, 10)
    recording.features[perfdata.FEATURE_BRANCH_STACK] = b""
    # perf takes functions at the same offset of two binaries for one, so these all differ.
    places = [each.address(name, 4) for each in toys for name in each.functions[-3:]]
    for time in range(1, 100):
        branches = [(*chance.choices(places, k=2), chance.random() < 0.3, chance.randrange(3)) for _ in range(8)]
        recording.sample(ip=branches[0][1], time=time, branches=branches)
    return recording


def memory_recording(program):
    """Every level, snoop, lock, TLB and blocking state, with and without the newer numbered levels."""
    chance = random.Random(3)
    recording = program.recording(Event(sample_type=BASIC | ADDR | WEIGHT | DATA_SRC | PHYS_ADDR | DATA_PAGE_SIZE))
    recording.mmap(10, 0x9000_0000, 0x10000, "//anon", offset=0x9000_0000, protection=3)
    for time in range(1, 200):
        level = (8 << chance.randrange(11) | chance.choice([2, 4])) << 5
        numbered = chance.choice([1, 2, 3, 11, 12, 13, 14]) << 33 if time % 3 == 0 else 0
        tlb = (chance.choice([8, 16, 24, 32, 64]) | chance.choice([2, 4])) << 26
        others = 1 << 19 + chance.randrange(5) | chance.randrange(3) << 24 | chance.choice([1, 2, 4, 6]) << 40
        recording.sample(ip=program.address(chance.choice(FUNCTIONS), 4), time=time, weight=time * 3,
                         addr=0x9000_0000 + 24 * chance.randrange(20), physical=4096 * chance.randrange(1, 4),
                         data_source=2 | level | numbered | tlb | others, page_size=chance.choice([4096, 2 << 20]))
    return recording


def blocks_of(text):
    """Each row with its call graph."""
    text = "\n".join(lines_of(text)).replace("[...] (inlined)", "[...]")  # perf adds that at random
    if re.search("# .*( / |Memory access|Source Address)", text):  # perf's widths do not fit these columns
        text = re.sub(r"(?<=\S) +", "  ", re.sub(r"\.{3,}", "...", text))
    return [block.rstrip() for block in re.split(r"\n(?= {2,8}\d+\.\d\d%  )", text)]


def assert_same(as_perf, *arguments):
    """The same bytes, but rows with the same first share may change places."""
    def rows(program):
        blocks = blocks_of(program(*arguments))
        assert len(blocks) > 1
        return [block for _, tied in itertools.groupby(blocks, lambda each: each.split()[0]) for block in sorted(tied)]

    as_perf.answers(rows)


@pytest.mark.parametrize("children", ["--children", "--no-children"])
@pytest.mark.parametrize("order", ["caller", "callee"])
@pytest.mark.parametrize("style", ["graph", "fractal", "flat", "folded"])
def test_call_graph_styles(as_perf, files, style, order, children):
    assert_same(as_perf, "report", "--stdio", *files["stacks"], "-g", f"{style},0.3,{order}", children)


@pytest.mark.parametrize("name, options", [
    ("stacks", ""),
    ("stacks", "-G --no-children -s dso"),
    ("stacks", "-g graph,0,2,count"),
    ("stacks", "-g fractal,20,period -s comm"),
    ("stacks", "--no-children -s sym --percent-limit 2"),
    ("stacks", "--no-children -s dso -g callee,address"),
    ("stacks", "--no-children -s dso -g callee,srcline"),
    ("stacks", "--no-children --max-stack 2"),
    ("stacks", "--no-children -g none -p walk|scan -s dso"),
    ("stacks", "--no-children -g none -p visit -x"),
    ("stacks", "--no-children --ignore-callees ^scan$"),
    ("flat", "-n --show-total-period --show-cpu-utilization"),
    ("flat", "-s pid,cpu,symbol"),
    ("flat", "-s srcline,srcfile"),
    ("flat", "-s time,dso --time-quantum 200ms"),
    ("flat", "-F overhead,sample,sym -s sym"),
    ("flat", "-s +cpu -w 10,4,0,7"),
    ("flat", "--hierarchy --percent-limit 3 -n"),
    ("flat", "-c worker -d toy"),
    ("flat", "-S main,walk --percentage relative"),
    ("flat", "--tid 11,20 -C 0,2 --time 1.1,1.4"),
    ("flat", "--symbol-filter s"),
    ("two", "-s dso"),
    ("two", "-s dso --group"),
    ("group", "-n --show-total-period"),
    ("group", "--no-group -s comm"),
    ("branches", ""),
    ("branches", "-s dso_from,dso_to,abort,in_tx -n"),
    ("branches", "-s addr_from,addr_to"),
    ("branches", "--no-branch-stack"),
    ("memory", "--mem-mode"),
    ("memory", "--mem-mode -s dcacheline,phys_daddr,data_page_size,weight"),
])
def test_tables(as_perf, files, name, options):
    assert_same(as_perf, "report", "--stdio", *files[name], *options.split())


@pytest.mark.parametrize("name, options", [
    ("flat", "-t , -n -s comm,dso"),
    ("flat", "-F dso,sym,period"),
    ("flat", "-s time,overhead,dso"),
    ("flat", "-q -s dso"),
    ("group", "--group-sort-idx 1 -s sym"),
    ("two", "--stats"),
    ("stacks", "-D"),
    ("branches", "-D --no-branch-stack"),
    ("memory", "-D"),
])
def test_whole_text(as_perf, files, name, options):
    arguments, folder = ["report", "--stdio", *files[name], *options.split()], str(files[name][-1])
    as_perf.answers(lambda program: lines_of(program(*arguments).replace(folder, "")))


@pytest.mark.parametrize("options", ["", "-p --data-page-size", "-t store"])
def test_mem_report(as_perf, files, options):
    assert_same(as_perf, "mem", *options.split(), "report", *files["memory"], "--stdio")


def test_mem_sample_list(as_perf, files):
    as_perf.prints("mem", "report", "-D", "-x", ",", "-p", *files["memory"][:2])


@pytest.mark.perf_6_1
def test_counts_of_threads(brisk, perf):
    require_sampling()
    perf(*RECORD, "-s", "-e", "cpu-clock:u,page-faults:u", "sh", "-c", "ls; ls")
    ours, theirs = (re.split("# +PID", program("report", "--stdio", "-T"))[1] for program in (brisk, perf))
    assert ours == theirs and len(ours.splitlines()) > 1


@pytest.mark.perf_6_1
def test_tracepoint_keys(brisk, perf, tracepoints):
    perf(*RECORD, "-e", "sched:sched_process_exit,sched:sched_process_exec", "sh", "-c", "ls; ls; id")
    for options in ([], ["-s", "trace_fields"], ["-s", "comm,prio,exec.filename"], ["--raw-trace", "-s", "trace"]):
        ours, theirs = (lines_of(program("report", "--stdio", *options)) for program in (brisk, perf))
        assert sorted(line.split() for line in ours if "...." not in line) == sorted(
            line.split() for line in theirs if "...." not in line)
