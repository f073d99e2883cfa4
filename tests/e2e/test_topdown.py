"""`stat --topdown` on pretended processors, whose counters give scripted values."""

import copy
import json
import re
from pathlib import Path

import pytest

from support.counts import json_rows, metrics_by_name
from support.pretend import pretend  # noqa: F401
from support.sysfs import INTEL_FORMATS, MACHINES, write_tables

RAW, SMALL, ARM = 4, 4008, 4020
SHARES = ["retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"]
FIRST_LEVEL = ["retiring", "bad_speculation", "frontend_bound", "backend_bound"]


def large_core(levels):
    events = {f"topdown-{name}": f"event=0x00,umask={0x80 + n:#x}" for n, name in enumerate(SHARES[:4 * levels])}
    return {"type": RAW, "formats": INTEL_FORMATS, "events": {"slots": "event=0x00,umask=0x4", **events}}


def arm_core(**more):
    return {"armv8_pmuv3_0": {"type": ARM, "cpus": "0-1", "formats": {"event": "config:0-15"}, **more}}


SMALL_CORE = {"type": SMALL, "cpus": "1", "formats": INTEL_FORMATS, "events": {
    "topdown-retiring": "event=0xc2", "topdown-bad-spec": "event=0x73", "topdown-fe-bound": "event=0x71",
    "topdown-be-bound": "event=0x74"}}
HYBRID = {"cpu_core": {**large_core(2), "cpus": "0"}, "cpu_atom": SMALL_CORE}

SLOTS = {0x400: 1000, 0x8000: 200, 0x8100: 100, 0x8200: 150, 0x8300: 550, 0x8400: 50, 0x8500: 90, 0x8600: 100,
         0x8700: 400}
SKYLAKE = {0x3C: 1000, 0x13C: 40, 0x23C: 10, 0x19C: 500, 0x10E: 1100, 0x2C2: 1000, 0x10D: 40}
ZEN = {0x76: 1000, 0xC1: 1200, 0x7AA: 1440, 0x1000001A0: 2400, 0x100001EA0: 1200, 0x1000060A0: 960}
NEOVERSE = {0x11: 1000, 0x10: 10, 0x3A: 900, 0x3B: 1000, 0x3D: 2000, 0x3E: 2000, 0x3F: 4000, 0x8162: 50, 0x23: 100,
            0x24: 620}


@pytest.fixture
def machine(pretend):  # noqa: F811
    def make(processor, pmus, counts, *traits, counters=8, small_counts=None, has_smt=False):
        """`counts` is by config, for the first PMU."""
        by_type = {next(iter(pmus.values()))["type"]: counts, SMALL: small_counts or {}}
        script = "".join(f" {type:x}:{config:x}={count:x}" for type, own in by_type.items()
                         for config, count in own.items())
        variables = {"PERF_CPUID": processor, "PRETEND_COUNTS": script, "PRETEND_COUNTERS": counters}
        brisk = pretend("scripted", *traits, pmus=pmus, variables=variables,
                        settings={"nmi_watchdog": int("watchdog" in traits)})
        for cpu in (0, 1):
            topology = Path(brisk.variables["SYSFS_PATH"], f"devices/system/cpu/cpu{cpu}/topology")
            topology.mkdir(parents=True)
            (topology / "core_id").write_text(f"{0 if has_smt else cpu}\n")
        return brisk
    return make


def stat(brisk, *options):
    result = brisk.run("stat", *options, "true")
    assert result.returncode == 0, result.stderr
    return result.stderr


def shares(brisk, *options):
    return metrics_by_name(stat(brisk, "-j", *(options or ("-M", "TopdownL1"))))


def last_line(text):
    return text.strip().splitlines()[-1].strip()


def groups(brisk):
    """The sizes of the groups that are opened."""
    stat(brisk, "record", "-o", "counts.data", "-M", "TopdownL1")
    text = brisk("evlist", "-v", "-i", "counts.data")
    leads = "".join("L" if "disabled: 1" in line else "m" for line in text.splitlines())
    return sorted(len(group) for group in re.findall("Lm*", leads))


@pytest.mark.parametrize("processor, pmus, counts, expected", [
    ("GenuineIntel-6-7E-5", {"cpu": large_core(1)}, SLOTS, [20, 10, 15, 55]),
    ("GenuineIntel-18-1-0", {"cpu": large_core(2)}, SLOTS, [20, 10, 15, 55]),
    ("GenuineIntel-6-8F-8", MACHINES["intel"], {0x1A4: 1000, 0x2A4: 300, 0x19C: 250, 0x2C2: 400}, [40, 5, 25, 30]),
    ("GenuineIntel-6-55-7", MACHINES["intel"], SKYLAKE, [25, 6.5, 12.5, 56]),
    ("AuthenticAMD-25-11-1", MACHINES["amd"], ZEN, [20, 4, 40, 20, 16]),
    ("AuthenticAMD-26-2-1", MACHINES["amd"], ZEN, [15, 3, 30, 15, 12]),
    ("AuthenticAMD-26-44-0", MACHINES["amd"], ZEN, [15, 3, 30, 15, 12]),
    ("0x00000000411fd401", arm_core(), NEOVERSE, [45, 9, 21, 25]),
    ("0x00000000410fd4f1", arm_core(), NEOVERSE, [45, 9, 24, 22]),
    ("0x00000000410fd841", arm_core(), NEOVERSE, [54, 11, 15, 20]),
    ("0x00000000410fd490", arm_core(), NEOVERSE, [36, 8, 19, 37]),
    ("0x00000000410fd493", arm_core(), NEOVERSE, [18, 6, 39, 37]),
    ("0x00000000410fd8e0", arm_core(), NEOVERSE, [18, 7, 35, 40]),
    ("0x00000000c00fac30", arm_core(caps={"slots": "0x00000008"}, events={
        "cpu_cycles": "event=0x11", "op_retired": "event=0x3a", "op_spec": "event=0x3b", "stall_slot": "event=0x3f",
        "stall_slot_backend": "event=0x3d", "stall_slot_frontend": "event=0x3e"}), NEOVERSE, [45, 5, 25, 25]),
], ids=["ice-lake", "future-intel", "intel-guest", "skylake", "zen4", "zen5", "zen5-desktop", "v1", "v2", "v3",
        "n2-early", "n2", "n3", "other-arm"])
def test_the_first_level(machine, processor, pmus, counts, expected):
    names = [*FIRST_LEVEL, "smt_contention"]
    assert shares(machine(processor, pmus, counts)) == pytest.approx(dict(zip(names, expected)))


def test_skylake_shares_its_slots_between_threads(machine):
    """Alone for a quarter of the time, a thread has 2.5 slots in a cycle. Its events do not fit together."""
    brisk = machine("GenuineIntel-6-5E-3", MACHINES["intel"], SKYLAKE, "watchdog", counters=5, has_smt=True)
    assert shares(brisk) == pytest.approx(dict(zip(FIRST_LEVEL, [40, 8, 20, 32])))


def test_a_core_without_slots_has_stalled_cycles(machine):
    brisk = machine("0x00000000413fd0c1", arm_core(), NEOVERSE)
    assert shares(brisk) == pytest.approx({"frontend_stalled_cycles": 10, "backend_stalled_cycles": 62})
    assert "bound by the back end: 62% of cycles wait" in last_line(stat(brisk, "--topdown"))


def test_the_second_level_of_intel(machine):
    brisk = machine("GenuineIntel-6-8F-8", {"cpu": large_core(2)}, SLOTS)
    assert shares(brisk, "-M", "TopdownL2") == pytest.approx({
        "heavy_operations": 5, "light_operations": 15, "branch_mispredicts": 9, "machine_clears": 1,
        "fetch_latency": 10, "fetch_bandwidth": 5, "memory_bound": 40, "core_bound": 15})
    for level in (0, 2):
        rows = stat(brisk, "--td-level", level, "--no-metric-only")
        assert rows.count("topdown-retiring") == 1 and rows.count(" slots  ") == 1
        assert last_line(rows).endswith("55% of pipeline slots wait mostly for caches and memory.")
    assert "level 3" in brisk.fails("stat", "--td-level", 3, "true")


@pytest.mark.parametrize("small, line", [
    (100, "On cpu_core, where most of it ran, the work is bound by the back end: 55%"),
    (1000, "On cpu_atom, where most of it ran, the work is bound by the front end: 70%"),
])
def test_each_kind_of_core_has_its_own_shares(machine, small, line):
    counts = {0xC2: small // 2, 0x73: small // 4, 0x71: small * 7 // 2, 0x74: small * 3 // 4}
    brisk = machine("GenuineIntel-6-97-2", HYBRID, SLOTS, small_counts=counts)
    kinds = {"cpu_core": [20, 10, 15, 55], "cpu_atom": [10, 5, 70, 15]}
    expected = {f"{name} ({kind})": value for kind, values in kinds.items() for name, value in zip(FIRST_LEVEL, values)}
    assert shares(brisk) == pytest.approx(expected)
    assert last_line(stat(brisk, "--topdown")).startswith(line)
    assert groups(brisk) == [4, 5]


@pytest.mark.parametrize("processor, pmus, counts, counters, alone, beside_watchdog", [
    ("GenuineIntel-6-7E-5", {"cpu": large_core(1)}, SLOTS, 4, [5], [5]),
    ("AuthenticAMD-25-61-2", MACHINES["amd"], ZEN, 6, [6], [2, 2, 2, 3]),
    ("0x00000000410fd4f0", arm_core(), NEOVERSE, 7, [7], [3, 3, 5]),
    ("0x00000000410fd4f0", arm_core(), NEOVERSE, 2, [1] * 7, None),
], ids=["intel", "amd", "arm", "arm-guest"])
def test_events_are_one_group_where_that_can_run(machine, processor, pmus, counts, counters, alone, beside_watchdog):
    brisk = machine(processor, pmus, counts, counters=counters)
    assert groups(brisk) == alone
    if beside_watchdog:
        watched = machine(processor, pmus, counts, "watchdog", counters=counters)
        assert groups(watched) == beside_watchdog and shares(watched) == shares(brisk)


@pytest.mark.parametrize("largest, cause", [
    (0xC1, "its own instructions: 80% of pipeline slots do useful work"), (0x7AA, "bad speculation: 78%"),
    (0x1000001A0, "the front end: 80%"), (0x100001EA0, "the back end: 80%"), (0x1000060A0, "sharing its core: 80%"),
])
def test_the_last_line_names_the_largest_share(machine, largest, cause):
    brisk = machine("AuthenticAMD-25-11-1", MACHINES["amd"], {**dict.fromkeys(ZEN, 120), 0x76: 1000, largest: 4800})
    assert last_line(stat(brisk, "--topdown")).startswith(f"The work is bound by {cause}")


def test_forms_of_output(machine):
    brisk = machine("GenuineIntel-6-7E-5", {"cpu": large_core(1)}, SLOTS)
    table = stat(brisk, "--topdown")
    assert re.search(" +%  ".join(FIRST_LEVEL) + r" \n +20.0 +10.0 +15.0 +55.0", table)
    assert last_line(stat(brisk, "-M", "topdownl1", "-r", 2)) == last_line(table)
    assert "task-clock" in stat(brisk, "--topdown", "-e", "task-clock")
    assert "bound by" not in stat(brisk, "--topdown", "-x,") + stat(brisk, "-M", "retiring")
    assert len(json_rows(text := stat(brisk, "--topdown", "-j"))) == len(text.splitlines())
    stat(brisk, "record", "-o", "perf.data", "--topdown")
    assert last_line(brisk.run("stat", "report", "--topdown").stderr) == last_line(table)
    assert "backend_bound" in brisk("list", "TopdownL1")


def test_machines_without_formulas_say_so(machine):
    assert "(AuthenticAMD-25-21-0); 'brisk list --import'" in machine(
        "AuthenticAMD-25-21-0", MACHINES["amd"], ZEN).fails("stat", "--topdown", "true")
    assert "needs hardware counters" in machine("GenuineIntel-6-55-7", {"msr": {"type": 9}}, {}).fails(
        "stat", "-M", "TopdownL1", "true")


def test_a_group_that_never_runs_names_the_watchdog(machine):
    events = ("-e", "{r76,rc1,r7aa}")
    said = stat(machine("AuthenticAMD-25-11-1", MACHINES["amd"], ZEN, "watchdog", counters=3), *events)
    assert "<not counted>" in said and "kernel.nmi_watchdog=0" in said
    said = stat(machine("AuthenticAMD-25-11-1", MACHINES["amd"], ZEN, "no-free-counter"), *events)
    assert "<not counted>" in said and "watchdog" not in said
    assert "watchdog" not in stat(machine("AuthenticAMD-25-11-1", MACHINES["amd"], ZEN, "watchdog"), *events)


def test_cores_that_were_not_used_do_not_blame_the_watchdog(machine):
    brisk = machine("GenuineIntel-6-97-2", HYBRID, SLOTS, "watchdog", "only-large-cores",
                    small_counts=dict.fromkeys([0xC2, 0x73, 0x71, 0x74], 1))
    said = stat(brisk, "-M", "TopdownL1")
    assert "<not counted>" in said and "watchdog" not in said and last_line(said).startswith("On cpu_core")


def test_amds_tables_give_the_levels_under_their_own_name(machine):
    brisk = machine("AuthenticAMD-25-11-1", MACHINES["amd"], ZEN)
    brisk("list", "--import", write_tables("zen", {"pipeline.json": [
        {"MetricName": name, "MetricExpr": f"ex_ret_ops / {n} / ls_not_halted_cyc", "ScaleUnit": "100%",
         "MetricGroup": group}
        for name, n, group in [("retiring", 4, "PipelineL1"), ("fast", 12, "PipelineL2;other")]]}))
    assert shares(brisk, "--td-level", 2, "--no-metric-only") == pytest.approx({"retiring": 30, "fast": 10})


def telemetry(minor_revision, width):
    def metric(formula, units="percent of slots"):
        return {"title": "A share", "formula": formula, "description": "What it is.", "units": units}

    return {
        "product_configuration": {"product_name": "N2", "implementer": "0x41", "part_num": "0xd49", "major_revision": 0,
                                  "minor_revision": minor_revision},
        "events": {name: {"code": code, "title": "An event", "description": "What it counts."}
                   for name, code in [("CPU_CYCLES", "0x0011"), ("WAITS", "0x003D"), ("FLUSHES", "0x8162")]},
        "metrics": {"backend_bound": metric(f"WAITS / ({width} * CPU_CYCLES) * 100"),
                    "flushing": metric("100 * (FLUSHES / CPU_CYCLES)", "percent of cycles"),
                    "flush_rate": metric("FLUSHES / WAITS", "per wait")},
        "groups": {"function": {"Stall": {"events": ["WAITS"]}},
                   "metrics": {"Topdown_L1": {"metrics": ["backend_bound"]}, "Rates": {"metrics": ["flush_rate"]}}},
        "methodologies": {"topdown_methodology": {"decision_tree": {"root_nodes": ["backend_bound"], "metrics": [
            {"name": "flushing", "next_items": ["Rates", "backend_bound"]},
            {"name": "backend_bound", "next_items": ["flushing"]}]}}},
    }


def test_arms_telemetry_files_give_deeper_levels(machine):
    files = {"data/pmu/cpu/neoverse/a.json": telemetry(2, 4), "data/pmu/cpu/neoverse/b.json": telemetry(3, 5),
             "data/pmu/cpu/schema.json": {"type": "object"}, "tools/broken.json": "{"}
    early, late = (machine(f"0x00000000410fd49{revision}", arm_core(), NEOVERSE) for revision in (0, 4))
    early("list", "--import", write_tables("arm", files))
    assert shares(early) == pytest.approx({"backend_bound": 50})
    assert shares(late, "--td-level", 0, "--no-metric-only") == pytest.approx(
        {"backend_bound": 40, "flushing": 5, "flush_rate": 0.025}, abs=0.006)
    assert list(shares(late, "-M", "TopdownL3")) == list(shares(late, "-M", "Rates")) == ["flush_rate"]
    assert "An event" in late("list", "waits")


def test_a_later_revisions_file_does_not_serve_an_n2_that_counts_differently(machine):
    brisk = machine("0x00000000410fd490", arm_core(), NEOVERSE)
    Path("n2.json").write_text(json.dumps(telemetry(3, 5)))
    brisk("list", "--import", "n2.json")
    assert shares(brisk)["backend_bound"] == pytest.approx(37)


@pytest.mark.parametrize("path, value, said", [
    (["product_configuration", "part_num"], "0x1d49", "part_num is above"),
    (["events", "WAITS", "code"], "many", "event WAITS"),
    (["metrics", "flushing"], [], "metric flushing: it has no formula"),
    (["product_configuration"], 7, "is not one of Arm's telemetry files"),
])
def test_a_bad_telemetry_file_is_named(brisk, path, value, said):
    place = content = copy.deepcopy(telemetry(3, 5))
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    Path("n2.json").write_text(json.dumps(content))
    assert re.search(f"n2.json.*{said}", brisk.fails("list", "--import", "n2.json"))
