"""The event grammar, the sources of event names, and `list`."""

import ctypes.util
import json
import os
import platform
import random
import re
from pathlib import Path

import pytest

from support.sysfs import make_sysfs, write_tables
from support.tools import can_sample, require_sampling

FLAGS = ("type", "config", "exclude_user", "exclude_kernel", "exclude_hv", "exclude_idle", "exclude_host",
         "exclude_guest", "precise_ip", "pinned", "exclusive", "bp_type")
CPU_IDS = {"intel": "GenuineIntel-6-55-4", "hybrid": "GenuineIntel-6-97-2", "amd": "AuthenticAMD-25-1-1",
           "power": "0x004e1202"}

TABLES = {
    "x86/mapfile.csv": "Family-model,Version,Filename,EventType\n"
                       "GenuineIntel-6-55-[56789],v1,later,core\nGenuineIntel-6-55-[01234],v1,server,core\n"
                       "GenuineIntel-6-(97|9A),v1,mixed,core\nAuthenticAMD-25-[[:xdigit:]]+,v1,zen,core\n",
    "x86/later/cache.json": [{"EventName": "ONLY.LATER", "EventCode": "1"}],
    "x86/server/virtual-memory.json": [
        {"EventName": "WALKS.ACTIVE", "EventCode": "0x08", "UMask": "0x10", "CounterMask": "10", "Invert": "1",
         "EdgeDetect": "1", "SampleAfterValue": "100003", "BriefDescription": "Cycles with a page walk",
         "PublicDescription": "The long story of page walks"},
        {"EventName": "OFFCORE.ANY", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "MSRIndex": "0x1a6,0x1a7",
         "MSRValue": "0x3FBC000491"},
        {"EventName": "INST_RETIRED.ANY", "UMask": "0x1", "Counter": "Fixed counter 0"},
        {"EventName": "OLD.EVENT", "EventCode": "2", "Deprecated": "1"},
        {"EventName": "UNC_M_READS", "EventCode": "4", "UMask": "3", "Unit": "iMC"},
        {"EventName": "UNC_ABSENT", "EventCode": "4", "Unit": "CHA"},
    ],
    "x86/mixed/pipeline.json": [{"EventName": "DIVIDES", "EventCode": "0xb0", "Unit": "cpu_core"},
                                {"EventName": "DIVIDES", "EventCode": "0xcd", "Unit": "cpu_atom"}],
    "x86/zen/cache.json": [{"EventName": "op_cache.hit", "EventCode": "0x28f", "UMask": "0x03"},
                           {"EventName": "l3_lookups", "EventCode": "4", "UMask": "0xff", "Unit": "L3PMC"}],
    "powerpc/mapfile.csv": "# A comment\n0x004e[[:xdigit:]]{4},1,nine,core\n",
    "powerpc/nine/cache.json": [{"EventName": "PM_DATA_FROM_L2MISS", "EventCode": "0x200FE"}],
    "arm64/mapfile.csv": "0x00000000410fd0c0,v1,arm/big,core\n",
    "arm64/common.json": [{"EventName": "L1D_REFILL", "EventCode": "0x03", "BriefDescription": "Refills"}],
    "arm64/arm/big/cache.json": [{"ArchStdEvent": "L1D_REFILL"}],
    "arm64/maker/chip/sys/ddr.json": [{"EventName": "ddr.reads", "EventCode": "7", "Unit": "ddr", "Compat": "v[12]"}],
}


@pytest.fixture
def machine(brisk, monkeypatch):
    """Makes brisk see one of the machines of support/sysfs.py, with TABLES installed."""
    def choose(name, cpu_id=None):
        monkeypatch.setenv("SYSFS_PATH", str(make_sysfs("sys", name)))
        monkeypatch.setenv("PERF_CPUID", cpu_id or CPU_IDS[name])
        brisk("list", "--import", write_tables("arch", TABLES))
    return choose


def encode(brisk, text):
    rows = [line.split("\t") for line in brisk("list", "--encode", text).splitlines()]
    return [{"name": name, **{key: value if key == "pmu" else int(value, 0)
                              for key, value in (field.split("=") for field in fields.split())}}
            for name, fields in rows]


def codes(brisk, text):
    return [(event["type"], event["config"], event.get("config1", 0)) for event in encode(brisk, text)]


def attributes_by_perf(perf, text):
    shown = perf.run("stat", "-vv", "-e", text, "true", status=None).stderr
    blocks = re.findall(r"perf_event_attr:\n(.*?)\n---", shown, re.DOTALL)
    return [{key: int(value, 0) for key, value in re.findall(r"^  (\w+) +(\w+)$", block, re.MULTILINE) if key in FLAGS}
            for block in blocks]


@pytest.mark.parametrize("text", [
    "cs,faults:u,minor-faults:k,major-faults:uh,cpu-clock:I,task-clock:G,dummy:H,migrations:GH,cs:D,cs:e,cs:kpp",
    "{cs,faults:k}:u,{cs,faults}:k,{cs:p,faults}:Dp,{cs,faults:H}:G,named{cs,faults}:I",
    "cs/period=5/u,software/config=0x2/k,software/config=3,name=switches/",
    "mem:0x1000,mem:0x1000:w,mem:0x1000/8:rw:u",
])
def test_attributes_agree_with_perf(brisk, as_perf, text):
    if os.geteuid() or not can_sample():
        as_perf.perf = None  # it changes the attributes that the kernel refuses
    ours = [{key: value for key, value in event.items() if key in FLAGS and value} for event in encode(brisk, text)]
    assert ours == json.loads(as_perf.said(lambda perf: json.dumps(attributes_by_perf(perf, text))))


@pytest.mark.parametrize("name, text, expected", [
    ("intel", "cpu-cycles,branches,ref-cycles,r200fe", [(0, 0, 0), (0, 4, 0), (0, 9, 0), (4, 0x200fe, 0)]),
    ("intel", "L1-dcache-load-misses,l1d-miss,LLC-stores,dTLB-prefetch-misses,branch-loads",
     [(3, 0x10000, 0), (3, 0x10000, 0), (3, 0x102, 0), (3, 0x10203, 0), (3, 5, 0)]),
    ("intel", "cpu/event=0xa8,umask=1,inv,cmask=010/", [(4, 0x0a8001a8, 0)]),
    ("intel", "cpu/r1a8/,cpu/r0x1a8/,cpu/config=5,config1=6/", [(4, 0x1a8, 0), (4, 0x1a8, 0), (4, 5, 6)]),
    ("intel", "mem-loads,mem-load:upp,mem-stores", [(4, 0x1cd, 3), (4, 0x1cd, 3), (4, 0x82d0, 0)]),
    ("intel", "cpu/mem-loads,ldlat=16/P,cpu/ldlat=16,mem-loads/,mem-loads/ldlat=16/", [(4, 0x1cd, 16)] * 3),
    ("intel", "imc/cas_count_read/,*imc_1/event=1/", [(4020, 0x304, 0), (4021, 0x304, 0), (4021, 1, 0)]),
    ("intel", "walks.active,cpu/WALKS.ACTIVE,cmask=1/", [(4, 0x0a841008, 0), (4, 0x01841008, 0)]),
    ("intel", "offcore.any,inst_retired.any", [(4, 0x1b7, 0x3fbc000491), (4, 0xc0, 0)]),
    ("intel", "unc_m_reads", [(4020, 0x304, 0), (4021, 0x304, 0)]),
    ("amd", "cpu/event=0x28f,umask=3/,op_cache.hit", [(4, 0x20000038f, 0)] * 2),
    ("amd", "l3_lookups,ibs_op//,ibs_op/cnt_ctl/", [(4011, 0xff04, 0), (4012, 0, 0), (4012, 1 << 19, 0)]),
    ("power", "PM_DATA_FROM_L2MISS,pm_cyc,mem-loads", [(4, 0x200fe, 0), (4, 0x1e, 0), (4, 0x34340401e0, 0)]),
    ("power", "hv_24x7/CPM_CYC,domain=2,core=1/", [(4013, 0x2000010002, 0)]),
    ("hybrid", "cycles,r3c", [(0, 4 << 32, 0), (0, 4008 << 32, 0), (4, 0x3c, 0), (4008, 0x3c, 0)]),
    ("hybrid", "cpu_atom/LLC-loads/,divides,cs", [(3, 4008 << 32 | 2, 0), (4, 0xb0, 0), (4008, 0xcd, 0), (1, 3, 0)]),
    ("hybrid", "mem-loads", [(4, 0x1cd, 3), (4008, 0x5d0, 3)]),
])
def test_encodings(brisk, machine, name, text, expected):
    machine(name)
    assert codes(brisk, text) == expected


def test_a_group_is_split_between_kinds_of_core(brisk, machine):
    machine("hybrid")
    assert [(event["name"], event.get("group_size")) for event in encode(brisk, "{cycles:u,instructions,cs}")] == [
        ("cpu_core/cycles/u", 3), ("cpu_core/instructions/", None), ("cs", None),
        ("cpu_atom/cycles/u", 2), ("cpu_atom/instructions/", None)]


def test_arm_tables_use_common_events_and_device_identifiers(brisk, machine):
    formats = {"event": "config:0-15"}
    machine({"armv8_pmuv3_0": {"type": 8, "cpus": "0-1", "formats": formats},
             "ddr0": {"type": 9, "cpumask": "0", "identifier": "v2", "formats": formats},
             "ddr1": {"type": 10, "cpumask": "0", "identifier": "v3", "formats": formats}}, "0x00000000413fd0c1")
    assert codes(brisk, "l1d_refill,ddr.reads") == [(8, 3, 0), (9, 7, 0)]


def test_names_and_terms(brisk, machine):
    machine("intel")
    events = encode(brisk, " cs:u , cpu/event=1,name='A/B,c=1'/k,cs/period=9,freq=7/,walks.active")
    assert [event["name"] for event in events] == ["cs:u", "A/B,c=1", "cs/period=9,freq=7/", "walks.active"]
    assert [(event.get("period"), event.get("freq")) for event in events[2:]] == [(None, 7), (100003, None)]


def test_a_table_period_gives_way_to_options(brisk, monkeypatch):
    require_sampling()
    events = {"slow": "config=2,period=1234"}
    monkeypatch.setenv("SYSFS_PATH", str(make_sysfs("sys", {"software": {"type": 1, "events": events}})))
    for options, period in (((), 1234), (("-c", 77), 77)):
        brisk("record", "-o", "perf.data", "-e", "slow", *options, "true")
        assert f"sample_freq }}: {period}," in brisk("evlist", "-v", "-i", "perf.data")


@pytest.mark.parametrize("text, message", [
    ("", "name is missing"), ("cs,", "name is missing"), ("cs,,cs", "name is missing"), ("{}", "name is missing"),
    ("cylces", "did you mean cycles"), ("walks.activ", "did you mean walks.active"),
    ("cs:z", "are not modifiers"), ("cs:uu", "twice"), ("cs:pppp", "three times"), ("cs:b", "BPF"),
    ("{cs,cs", "closing brace"), ("{cs,{cs}}", "nested"), ("cs}", "comma is missing"), ("cs cs", "comma is missing"),
    ("cpu/event=1", "closing slash"), ("cpu/event=0x100/", "at most 0xff"), ("cpu/umask=x/", "number"),
    ("cpu/evnet=1/", "did you mean event"), ("cpu/mem-loads,mem-stores/", "second event"),
    ("cpux/event=1/", "unknown event or PMU"), ("cs/period=0/", "above 0"), ("cs/peroid=1/", "did you mean period"),
    ("cs/aux-output/", "not supported"), ("mem:zz", "mem:ADDRESS"), ("mem:1:rr", "r, w, rw or x"),
    ("only.later", "unknown event"), ("unc_absent", "no cha PMU"), ("iTLB-stores", "unknown event"),
])
def test_wrong_events_are_explained(brisk, machine, text, message):
    machine("intel")
    assert message in brisk.fails("list", "--encode", text)


def test_missing_hardware_is_named(brisk, machine):
    machine("power")
    assert "needs a value" in brisk.fails("list", "--encode", "hv_24x7/CPM_CYC,domain=2/")
    os.rename("sys", "other")
    machine({}, CPU_IDS["intel"])
    for event in ("mem-loads", "walks.active", "cpu/event=1/"):
        assert "no hardware counters" in brisk.fails("list", "--encode", event)


def test_scrambled_events_do_not_crash(brisk, machine):
    machine("hybrid")
    pieces = ["cycles", "cpu", "cpu_atom", "mem:", "0x1", "mem-loads", "event", "name", "u", "r1", "\udcff",
              *"//{},,::='*? "]
    generator = random.Random(5)
    for _ in range(60):
        brisk.run("list", "--encode", "--", "".join(generator.choices(pieces, k=generator.randint(1, 9))), status=None)


def test_libpfm_names(brisk, machine, monkeypatch):
    if platform.machine() != "x86_64" or not ctypes.util.find_library("pfm"):
        pytest.skip("needs libpfm4 for x86")
    machine("intel")
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "skl")
    assert codes(brisk, "L2_RQSTS:MISS,skl::UOPS_ISSUED:ANY:c=2:u") == [(4, 0x3f24, 0), (4, 0x200010e, 0)]
    assert encode(brisk, "L2_RQSTS:MISS:u")[0]["exclude_kernel"]
    assert "libpfm4 refuses" in brisk.fails("list", "--encode", "L2_RQSTS:NONESUCH")
    assert "    L2_RQSTS:MISS\n" in brisk("list", "pfm")
    monkeypatch.setenv("LIBPFM_FORCE_PMU", "amd64_fam17h_zen2")
    assert codes(brisk, "RETIRED_INSTRUCTIONS") == [(4, 0xc0, 0)]


def test_tracepoints(brisk, monkeypatch):
    for number, name in enumerate(("sched/sched_wakeup", "sched/sched_waking", "probe/keep"), 7):
        Path("tracing/events", name).mkdir(parents=True)
        Path("tracing/events", name, "id").write_text(f"{number}\n")
    Path("tracing/events/removed_meanwhile").symlink_to("nowhere")
    monkeypatch.setenv("TRACEFS_PATH", str(Path("tracing").resolve()))
    found = {event["name"]: event["config"] for event in encode(brisk, "sched:sched_wak*:u,probe:keep")}
    assert found == {"sched:sched_wakeup": 7, "sched:sched_waking": 8, "probe:keep": 9}
    assert "sched:sched_waking" in brisk.fails("list", "--encode", "sched:sched_wakign")
    assert brisk("list", "probe:*") == f"  {'probe:keep':50} [Tracepoint event]\n"
    assert brisk("list", "--raw-dump", "tracepoint") == "probe:keep sched:sched_wakeup sched:sched_waking "


@pytest.mark.perf_6_1
def test_list_of_software_events_is_perfs(brisk, perf):
    require_sampling()
    if os.geteuid():
        pytest.skip("perf lists what it may open")
    assert brisk("list", "sw") == perf("list", "sw")


def test_list_shows_pmu_events(brisk, machine):
    machine("intel")
    listed = brisk("list", "pmu")
    assert f"  {'mem-loads OR cpu/mem-loads/':50} [Kernel PMU event]\n" in listed
    assert "  uncore_imc_1/cas_count_read/ " in listed and ".scale" not in listed
    assert "\nvirtual memory:\n" in listed and "  walks.active\n       [Cycles with a page walk]\n" in listed
    assert listed.count("unc_m_reads") == 1 and "unc_absent" not in listed and "old.event" not in listed
    assert "old.event" in brisk("list", "--deprecated", "pmu")
    assert "The long story" in brisk("list", "-v", "WALKS")
    assert "cpu/event=0x8,umask=0x10," in brisk("list", "--details", "--no-desc", "walks*")
    assert "no event or metric matches" in brisk.run("list", "nonesuch").stderr


def test_list_shows_metrics(brisk):
    assert "  IPC\n" in brisk("list", "metric") and brisk("list", "metric") == brisk("list", "metrics")
    assert "Pipeline:\n  Backend_Stalls\n" in brisk("list", "metricgroup")
    assert "[instructions / cycles]" in brisk("list", "--details", "pipeline")


def test_a_plain_folder_is_imported_for_this_processor(brisk, machine):
    machine("intel")
    brisk("list", "--import", write_tables("mine", {"own.json": [{"EventName": "MINE", "EventCode": "0x42"}]}))
    assert codes(brisk, "mine") == [(4, 0x42, 0)]
    os.environ["PERF_CPUID"] = "GenuineIntel-6-55-7"
    assert codes(brisk, "only.later") == [(4, 1, 0)]


@pytest.mark.parametrize("files, message", [
    ({"a.json": '[{"EventName": '}, "a.json:1: not valid JSON"),
    ({"a.json": [{"EventName": "X", "EventCode": "many"}]}, "event X: EventCode is not a number"),
    ({"a.json": [{"MetricName": "M"}]}, "no MetricExpr"),
    ({"a.json": [{"ArchStdEvent": "X"}]}, "architecture's folder"),
    ({"a.json": [1, None]}, "no JSON file with events"),
    ({"mapfile.csv": "id,v1,../up,core\n"}, "outside"),
    ({"mapfile.csv": "id,v1\n"}, "fewer than four"),
    ({"mapfile.csv": "id,v1,gone,core\n"}, "No such file"),
])
def test_a_bad_import_changes_nothing(brisk, machine, files, message):
    machine("intel")
    before = {path: path.read_bytes() for path in Path("home").rglob("*.json")}
    assert message in brisk.fails("list", "--import", write_tables("bad", files))
    assert before and before == {path: path.read_bytes() for path in Path("home").rglob("*.json")}


def test_tables_of_a_newer_version_are_refused_only_when_needed(brisk, machine):
    machine("intel")
    Path("home/.local/share/brisk/events/index.json").write_text(json.dumps({"version": 2}))
    assert "newer brisk" in brisk.fails("list", "--encode", "walks.active")
    assert len(encode(brisk, "cycles,cs,mem-loads,cpu/event=1/")) == 4
