"""Makes sysfs trees that describe the PMUs of other machines, for $SYSFS_PATH, and event tables."""

import json
from pathlib import Path

INTEL_FORMATS = {
    "event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "pc": "config:19", "any": "config:21",
    "inv": "config:23", "cmask": "config:24-31", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15",
    "frontend": "config1:0-23",
}
INTEL_EVENTS = {
    "cpu-cycles": "event=0x3c", "instructions": "event=0xc0",
    "mem-loads": "event=0xcd,umask=0x1,ldlat=3", "mem-stores": "event=0xd0,umask=0x82",
}
MEMORY_CONTROLLER = {
    "cpumask": "0",
    "formats": {"event": "config:0-7", "umask": "config:8-15"},
    "events": {
        "cas_count_read": "event=0x04,umask=0x03", "cas_count_read.scale": "6.103515625e-5",
        "cas_count_read.unit": "MiB", "cas_count_write": "event=0x04,umask=0x0c",
    },
}

MACHINES = {
    "intel": {
        "cpu": {"type": 4, "formats": INTEL_FORMATS, "events": INTEL_EVENTS},
        "uncore_imc_0": {"type": 4020, **MEMORY_CONTROLLER},
        "uncore_imc_1": {"type": 4021, **MEMORY_CONTROLLER},
    },
    "hybrid": {
        "cpu_core": {"type": 4, "cpus": "0", "formats": INTEL_FORMATS, "events": INTEL_EVENTS},
        "cpu_atom": {"type": 4008, "cpus": "1", "formats": INTEL_FORMATS,
                     "events": {"mem-loads": "event=0xd0,umask=0x5,ldlat=3"}},
    },
    "amd": {
        "cpu": {"type": 4, "events": {"cpu-cycles": "event=0x76"},
                "formats": {"event": "config:0-7,32-35", "umask": "config:8-15", "edge": "config:18",
                            "inv": "config:23", "cmask": "config:24-31"}},
        "amd_l3": {"type": 4011, "cpumask": "0", "formats": {"event": "config:0-7", "umask": "config:8-15"}},
        "ibs_op": {"type": 4012, "formats": {"cnt_ctl": "config:19"}},
    },
    "power": {
        "cpu": {"type": 4, "events": {"PM_CYC": "event=0x0001e", "mem-loads": "event=0x34340401e0"},
                "formats": {"event": "config:0-51", "pmcxsel": "config:0-7", "mark": "config:8",
                            "pmc": "config:16-19"}},
        "hv_24x7": {"type": 4013, "cpumask": "0", "events": {"CPM_CYC": "domain=?,offset=0x20,core=?"},
                    "formats": {"domain": "config:0-3", "core": "config:16-31", "offset": "config:32-63"}},
    },
}


def make_sysfs(folder, pmus):
    """`pmus` is a key of MACHINES, or such a description."""
    folder = Path(folder).resolve()
    files = {"devices/system/cpu/online": "0-1"}
    for name, pmu in {"software": {"type": 1}, **(MACHINES[pmus] if isinstance(pmus, str) else pmus)}.items():
        base = f"bus/event_source/devices/{name}"
        for key, value in pmu.items():
            if isinstance(value, dict):
                part = "format" if key == "formats" else key
                files.update({f"{base}/{part}/{entry}": text for entry, text in value.items()})
            else:
                files[f"{base}/{key}"] = value
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"{text}\n")
    return folder


def write_tables(folder, files):
    """Writes event tables in perf's schema. Each value is a file's text, or what it holds as JSON."""
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(content if isinstance(content, str) else json.dumps(content))
    return Path(folder)
