"""The shell tests that Debian's linux-perf installs, run as they are against a link named perf, and against perf."""

import os
import platform
import re
import shlex
from pathlib import Path

import pytest

from support.drop_in import link_as_perf
from support.guest import Guest
from support.tools import BUILD, Program, require_sampling

FOLDER = Path("/usr/lib/perf-core/tests/shell")
PASS, FAIL, SKIP = 0, 1, 2

# The statuses of brisk and of perf 6.1 in the amd64 guest, which has neither a PMU nor the kernel's debug data.
IN_GUEST = {
    "buildid.sh": (PASS, PASS),
    "pipe_test.sh": (PASS, PASS),
    "probe_vfs_getname.sh": (SKIP, SKIP),
    "record+probe_libc_inet_pton.sh": (FAIL, FAIL),  # expects a caller that Debian's libc has no frame for
    "record+script_probe_vfs_getname.sh": (SKIP, SKIP),
    "record+zstd_comp_decomp.sh": (PASS, PASS),
    "record.sh": (SKIP, SKIP),
    "record_offcpu.sh": (PASS, SKIP),  # Debian's perf lacks --off-cpu
    "stat+csv_output.sh": (PASS, PASS),
    "stat+csv_summary.sh": (PASS, PASS),
    "stat+json_output.sh": (PASS, PASS),
    "stat+shadow_stat.sh": (PASS, PASS),
    "stat.sh": (PASS, PASS),
    "stat_all_metricgroups.sh": (PASS, PASS),
    "stat_all_metrics.sh": (PASS, PASS),
    "stat_all_pmu.sh": (PASS, PASS),
    "test_brstack.sh": (SKIP, SKIP),
    "test_data_symbol.sh": (SKIP, SKIP),
    "test_uprobe_from_different_cu.sh": (PASS, PASS),
    "trace+probe_vfs_getname.sh": (SKIP, SKIP),
}

# It records only its own JVM, which is too slow to emulate.
ON_HOST = "test_java_symbol.sh"

OUT_OF_SCOPE = {
    "daemon.sh": "brisk has no daemon command",
    "lock_contention.sh": "it needs locks to be contended, which a guest with one CPU does not promise",
    "stat_bpf_counters.sh": "brisk loads no BPF programs",
    "stat_bpf_counters_cgrp.sh": "brisk loads no BPF programs",
    "test_arm_callgraph_fp.sh": "its workload is `perf test -w`",
    "test_arm_coresight.sh": "hardware traces",
    "test_arm_spe.sh": "hardware traces",
    "test_arm_spe_fork.sh": "hardware traces",
    "test_intel_pt.sh": "hardware traces",
}

# The scripts need bash (also some that name sh), Python and a compiler,
# so they run in a root made of this machine's /usr, read-only.
BORROWED = {"usr": "/usr", "alternatives": "/etc/alternatives"}
ENTER = """
mkdir /debian; mount -t tmpfs none /debian; cd /debian
mkdir -p usr etc/alternatives proc sys dev tmp root link
for name in bin sbin lib lib64; do ln -s usr/$name $name; done
for name in proc sys dev; do mount -o rbind /$name $name; done
ln -s /proc/self/fd dev/fd
borrow() { mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 "$@"; }
borrow usr usr; borrow alternatives etc/alternatives
cp /usr/bin/brisk .; ln -s /brisk link/perf
ip link set lo up
check() { step "$1-$3" chroot /debian /usr/bin/env -C /tmp PATH=$2/usr/bin:/usr/sbin timeout 200 bash "$4"; }
"""


@pytest.fixture(scope="module")
def installed(perf):
    if not FOLDER.exists():
        pytest.skip("perf's shell tests are not installed")


@pytest.mark.perf_6_1
def test_every_installed_script_is_accounted_for(installed):
    assert {path.name for path in FOLDER.glob("*.sh")} <= {*IN_GUEST, ON_HOST, *OUT_OF_SCOPE}


@pytest.mark.guest
@pytest.mark.perf_6_1
@pytest.mark.parametrize("column, program, link", [(0, "brisk", "/link:"), (1, "perf", "")])
def test_in_a_guest(installed, tmp_path, column, program, link):
    if platform.machine() != "x86_64":
        pytest.skip("the guest borrows this machine's programs, so it must be amd64")
    for tool in ("ping", "ip", "bc", "cc"):  # without ping, one script passes without checking anything
        Program.find(tool)
    names = [name for name in IN_GUEST if (FOLDER / name).exists()]
    guest = Guest("amd64", tmp_path / "share")
    shares = [word for tag, path in BORROWED.items() for word in (
        "-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly=on,multidevs=remap")]
    checks = [shlex.join(["check", program, link, name, str(FOLDER / name)]) for name in names]
    guest.run(ENTER + "\n".join(checks), *shares, limit=1500)
    steps = {name: guest.step(f"{program}-{name}", status=None) for name in names}
    assert {name: step for name, step in steps.items() if step.status != IN_GUEST[name][column]} == {}
    assert re.search(r"inet_pton\+0x0 .*\n.*bin/ping", steps["record+probe_libc_inet_pton.sh"].stdout)
    assert program == "perf" or "Basic off-cpu test [Success]" in steps["record_offcpu.sh"].stdout


@pytest.mark.guest
@pytest.mark.perf_6_1
def test_java_symbols(installed, monkeypatch):
    require_sampling()
    Program.find("jshell")
    if not (BUILD / "libbrisk-jvmti.so").exists():
        pytest.skip("the JVMTI agent was not built")
    os.symlink(BUILD.resolve() / "libbrisk-jvmti.so", "libperf-jvmti.so")
    link_as_perf(monkeypatch)
    Program(FOLDER / ON_HOST).run(timeout=600)
