"""
The shell tests that Debian's linux-perf installs, run as they are against a link named perf, and against perf.

The first half is for the machine's perf 6.1, and the second for perf 7.2 in another folder.
"""

import os
import platform
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.drop_in import link_as_perf
from support.guest import Guest
from support.newer_perf import SCRIPTS, newer_root, write_launcher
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
check() { step "$1-$3" chroot /debian /usr/bin/env -C /tmp PATH=$2/usr/bin:/usr/sbin timeout 700 bash "$4"; }
"""


def shares_of(folders):
    return [word for tag, path in folders.items() for word in (
        "-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly=on,multidevs=remap")]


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
    checks = [shlex.join(["check", program, link, name, str(FOLDER / name)]) for name in names]
    guest.run(ENTER + "\n".join(checks), *shares_of(BORROWED), limit=1500)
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


# perf 7.2. Each script has the status of brisk, that of perf, and the reason if they differ or brisk fails.
# UNKNOWN is for a script that has not been run to its end under that program. It is not run here either.
UNKNOWN = None
TEXT_OF_6_1 = "brisk prints what perf 6.1 does: "


def alike(status, names):
    return {f"{name}.sh": (status, status, None) for name in names.split()}


# These record only their own processes.
NEWER_ON_HOST = {
    **alike(PASS, """annotate buildid diff header inject-callchain kallsyms list perf-report-hierarchy pipe_test
        record+zstd_comp_decomp script script_dlfilter script_python test_dwarf_unwind_multithreaded
        test_perf_data_converter_ctf test_perf_data_converter_json trace_exit_race"""),
    **alike(SKIP, "jitdump-python record_weak_term test_arm_callgraph_fp test_event_open_fallback"),
    "addr2line_inlines.sh": (FAIL, PASS, TEXT_OF_6_1 + "stacks from frame pointers have no inlined functions"),
    "data_file_offset_diagnostics.sh": (FAIL, PASS, "it wants 'MMAP2 (10)'; brisk names the type without its number"),
    "data_validation.sh": (FAIL, PASS, "it wants an error for a file that is cut; brisk warns and reads what is there"),
    "evlist.sh": (FAIL, PASS, TEXT_OF_6_1 + "no 'config:' if that is 0, as it is for the clock that replaces cycles"),
    "inject_aslr.sh": (FAIL, PASS, TEXT_OF_6_1 + "offsets in call chains, which moving a mapping does not change. "
                       "And brisk drops a sample's physical address, where the script wants the sample dropped"),
    "python-use.sh": (FAIL, FAIL, "it imports perf's Python module, which is not on the path"),
    "record+zstd_comp_decomp_multi_record.sh": (SKIP, PASS, "brisk writes COMPRESSED for 6.1, not COMPRESSED2"),
    "script_perl.sh": (PASS, SKIP, "Debian's perf lacks Perl"),
    "test_java_symbol.sh": (PASS, SKIP, "Debian's perf lacks the JVMTI agent"),
}

# The guest has one CPU, Linux 6.1 and no PMU.
NEWER_IN_GUEST = {
    **alike(PASS, """kwork perf_sched_stats record+probe_libc_inet_pton sched stat+csv_summary stat+event_uniquifying
        stat+shadow_stat stat_all_pmu test_uprobe_from_different_cu timechart trace_record_replay"""),
    **alike(SKIP, """amd-ibs-swfilt c2c drm_pmu kvm lock_contention probe_vfs_getname record+script_probe_vfs_getname
        record_bpf_filter record_lbr stat_bpf_counters stat_bpf_counters_cgrp stat_metrics_cgrp stat_metrics_values
        test_arm_spe test_arm_spe_fork test_brstack test_data_symbol test_intel_pt test_stat_intel_tpebs
        trace+probe_vfs_getname record_sideband"""),
    "data_type_profiling.sh": (FAIL, SKIP, "the guest cannot sample loads, and it skips only at perf's words for that"),
    "ftrace.sh": (PASS, FAIL, "perf cannot set the tracer function_graph in the guest"),
    "perftool-testsuite_report.sh": (UNKNOWN, UNKNOWN, "several checks fail under brisk: they allow no note on "
                                     "standard error, and want the Latency column without --latency"),
    "stat.sh": (FAIL, UNKNOWN, "for a CPU that is offline it wants perf's words, 'No supported events found.'"),
    "stat+csv_output.sh": (PASS, UNKNOWN, None),
    "stat+json_output.sh": (FAIL, UNKNOWN, TEXT_OF_6_1 + "the key 'aggregate-number', which 7.2 has renamed"),
    "stat+std_output.sh": (FAIL, UNKNOWN, TEXT_OF_6_1 + "'CPUs utilized', where 7.2 names a metric"),
    "stat_all_metricgroups.sh": (PASS, UNKNOWN, None),
    "stat_all_pfm.sh": (PASS, SKIP, "Debian's perf lacks libpfm4; brisk has it, and finds no event to try"),
    "test_bpf_metadata.sh": (PASS, FAIL, "without BPF it checks nothing; perf's BPF fails in the guest"),
    "trace_btf_enum.sh": (FAIL, PASS, "brisk reads no BTF, so an enum that is 0 is left out, and is not named"),
    "trace_btf_general.sh": (FAIL, FAIL, "it needs BPF to copy the arguments of calls"),
    "trace_summary.sh": (SKIP, FAIL, "its second half needs BPF, which brisk lacks; perf's fails in the guest"),
    "perftool-testsuite_probe.sh": (FAIL, UNKNOWN, "several checks want perf's own words in "
                                    "messages and in the usage, or the kernel's debug data"),
    "record.sh": (PASS, UNKNOWN, None),
    "record_offcpu.sh": (UNKNOWN, SKIP, "perf finds no BPF support for it; brisk passes the first check"),
    "stat_all_metrics.sh": (PASS, UNKNOWN, None),
    "test_task_analyzer.sh": (PASS, UNKNOWN, None),
    "top.sh": (PASS, FAIL, "under emulation perf shows no sample within the script's five seconds"),
}

NEWER_OUT_OF_SCOPE = {
    "attr.sh": "it has perf write its attributes into files, through a hook for tests; see test_record_attributes.py",
    "daemon.sh": "brisk has no daemon command",
    "test_test_junit_output.sh": "brisk has no test command",
}
EITHER_PROGRAM = pytest.mark.parametrize("column, program", [(0, "brisk"), (1, "perf")])


def test_each_difference_from_perf_7_has_a_reason():
    for name, (ours, theirs, reason) in {**NEWER_ON_HOST, **NEWER_IN_GUEST}.items():
        assert reason or ours != FAIL and (ours == theirs or UNKNOWN in (ours, theirs)), name


def test_every_script_of_perf_7_is_accounted_for():
    assert {path.name for path in (newer_root() / SCRIPTS).glob("*.sh")} == {
        *NEWER_ON_HOST, *NEWER_IN_GUEST, *NEWER_OUT_OF_SCOPE}


@pytest.mark.guest
@EITHER_PROGRAM
@pytest.mark.parametrize("name", NEWER_ON_HOST)
def test_a_script_of_perf_7(monkeypatch, name, column, program):
    root, folder = newer_root(), Path("launcher").resolve()
    require_sampling()
    write_launcher(folder, root, link_as_perf(monkeypatch).path if program == "brisk" else None)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    if program == "brisk":
        os.symlink(BUILD.resolve() / "libbrisk-jvmti.so", "libperf-jvmti.so")
    result = Program.find("bash").run(root / SCRIPTS / name, status=None, timeout=600)
    assert result.returncode == NEWER_ON_HOST[name][column], result.stdout + result.stderr


@pytest.mark.guest
@EITHER_PROGRAM
@pytest.mark.parametrize("name", NEWER_IN_GUEST)
def test_a_script_of_perf_7_in_a_guest(tmp_path, name, column, program):
    root, expected = newer_root(), NEWER_IN_GUEST[name][column]
    if expected is UNKNOWN:
        pytest.skip("its status is not known: it is very slow under emulation")
    if platform.machine() != "x86_64":
        pytest.skip("the guest borrows this machine's programs, so it must be amd64")
    guest = Guest("amd64", tmp_path / "share")
    write_launcher(guest.folder / "launcher", "/newer", "/link/perf" if program == "brisk" else None, "/launcher")
    for folder in "scripts", "plugins":
        shutil.copytree(BUILD / folder, guest.folder / folder, ignore=shutil.ignore_patterns("*.p", "*.a", "perl"))
    check = shlex.join(["check", program, "/launcher:", name, f"/newer/{SCRIPTS}/{name}"])
    # The scripts have deadlines. With -icount the guest's time goes by its instructions, however loaded the machine is.
    guest.run(f"{ENTER}mkdir newer; borrow newer newer; cp -r /share/launcher /share/scripts /share/plugins .\n{check}",
              *shares_of({**BORROWED, "newer": root}), "-icount", "shift=2", limit=1500)
    step = guest.step(f"{program}-{name}", status=None)
    assert step.status == expected, step.stdout + step.stderr
