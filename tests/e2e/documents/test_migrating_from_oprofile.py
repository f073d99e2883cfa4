"""A guide from OProfile to perf, with a tour of perf's other commands. test_oprofile.py runs its tables of examples."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support.drop_in import link_as_perf, shell
from support.guest import Guest
from support.sysfs import make_sysfs, write_tables
from support.terminal import terminal  # noqa: F401
from support.tools import BUILD, ROOT, Program, require_sampling

TOUR = r"""
ln -sf brisk /usr/bin/perf
step remount mount -o remount,mode=755 /sys/kernel/debug
step tracepoints perf list tracepoint
step count-calls perf stat -e syscalls:sys_enter_clock_nanosleep,syscalls:sys_enter_nanosleep named_spin 0 1
step record-calls perf record -e syscalls:sys_enter_clock_nanosleep named_spin 0 1
step starter-python perf script --gen-script python
step starter-perl perf script --gen-script perl
cp perf.data perf-script.* /share

step cache perf buildid-cache --add=/usr/bin/probed
step sdts perf list sdt
step sdt-probe perf probe sdt_shop:sold
step sdt-count perf stat -e sdt_shop:sold probed 5
step sdt-record perf record -e sdt_shop:sold probed 5
step sdt-script perf script
step functions perf probe -x /usr/bin/probed --funcs
step entry perf probe -x /usr/bin/probed --add='price $vars'
step return perf probe -x /usr/bin/probed --add='price%return'
step joined perf probe -x /usr/bin/probed --add='ship%return$vars'
step probe-record perf record --event probe_probed:price --event probe_probed:price__return probed 3
step probe-script perf script
step remove perf probe --del '*'

step metrics perf list metrics
step metric perf stat record --metrics Summary -a sleep 0.2
step metric-report perf stat report

step sched-record perf sched record ls
for command in latency script replay map timehist; do step $command perf sched $command; done
step chart-record perf timechart record ls
step chart perf timechart
cp output.svg /share
step top perf top --stdio -d 1 named_spin 2000

step trace-record perf trace -F all --sched record /bin/ls
step trace perf trace -I perf.data --with-summary
step trace-as-in-perf perf trace -i perf.data --with-summary

for module in $(cat /mod/kvm); do insmod /mod/$module.ko; done
step kvm-live perf kvm stat live -d 100 minikvm
step kvm-record perf kvm --host --guest record -a minikvm
step kvm-report perf kvm --host --guest report --stdio
step kvm-top perf kvm --host top --stdio -d 1 named_spin 2000
"""


@pytest.fixture
def link(monkeypatch):
    require_sampling()
    return link_as_perf(monkeypatch)


@pytest.mark.usefixtures("warm_cache")
def test_software_events_and_differences(link, programs):
    assert "page-faults OR faults" in shell("perf list sw").stdout
    assert re.search(r"stats for 'sleep 0.01':\s+[1-9]\d* +faults", shell("perf stat -e faults sleep 0.01").stderr)
    shell("perf record -e faults ls >log")
    assert "faults" in link("script")
    for name, function in (("before", "slow"), ("after", "quick")):
        shutil.copy(programs("named_spin.c", "-g", f"-DNAME={function}"), f"command-{name}")
        shell(f"perf record -o perf-{name}.data ./command-{name} 30")
    difference = shell("perf diff perf-before.data perf-after.data").stdout
    assert re.search(r"# Baseline +Delta Abs", difference) and re.search(r"\+\d\d+\.\d\d% .* quick\n", difference)


def test_pasted_dashes_are_named(link):
    for line, fix in (("record –k 1 true", "type -k"), ("trace –F all record ls", "type -F"),
                      ("trace -F all –sched record ls", "type --sched")):
        assert fix in link.fails(*line.split())


def test_events_by_mnemonic_and_by_code(link, monkeypatch):
    monkeypatch.setenv("SYSFS_PATH", str(make_sysfs("sys", "power")))
    monkeypatch.setenv("PERF_CPUID", "0x004d0200")
    link("list", "--import", write_tables("tables", {"cache.json": [
        {"EventName": "PM_DATA_FROM_L2MISS", "EventCode": "0x200fe"}]}))
    for spelling in ("PM_DATA_FROM_L2MISS", "r200FE", "r0x200FE", "cpu/event=131326/"):
        assert re.search(r"\btype=4\b.*\bconfig=0x200fe\b", link("list", "--encode", spelling))


def test_analysis_on_another_machine(link, programs):
    shutil.copy(programs("named_spin.c", "-g"), "application")
    shell("perf record -e cpu-clock:u ./application 30 >log; perf archive")
    os.remove("application")
    shutil.rmtree("home/.debug")
    assert "[.] spin" in shell("mkdir ~/.debug; tar xvf perf.data.tar.bz2 -C ~/.debug; perf report").stdout
    Path("home/bin").mkdir()
    Path("home/bin/objdump-other").write_text(f'#!/bin/sh\ntouch ran\nexec {Program.find("objdump").path} "$@"\n')
    listing = shell("chmod a+x ~/bin/objdump-other; perf annotate --objdump=~/bin/objdump-other").stdout
    assert "<spin>:" in listing and Path("ran").exists()


@pytest.mark.usefixtures("warm_cache")
def test_the_browsers_menu(link, spin, terminal):  # noqa: F811
    shell(f"perf record {spin} 30 >log")
    terminal.start("report").wait(r"Samples: \d+ +of event", r"\[\.\] spin")
    terminal.press("Enter").wait("Annotate spin", "Zoom into named_spin.* thread", "Zoom into .* DSO",
                                 "Browse map details", r"Run scripts for samples of symbol \[spin\]",
                                 "Run scripts for all samples", "Switch to another data file in PWD", "Exit")
    terminal.quit()


@pytest.mark.release_only
@pytest.mark.usefixtures("warm_cache")
def test_java(link):
    agent = BUILD / "libbrisk-jvmti.so"
    if not agent.exists():
        pytest.skip("no JDK was found when brisk was built")
    Program.find("java")
    shell(f"perf record -k 1 java -agentpath:{agent} -version >log")
    shell("perf inject --jit -i perf.data -o perf-jitted.data")
    assert re.search(r"jitted-\d+-\d+\.so +\[\.\] Interpreter", link("report", "-i", "perf-jitted.data"))


@pytest.mark.guest
def test_the_tour_of_a_whole_machine(brisk, tmp_path):
    guest = Guest("amd64", tmp_path / "share")
    guest.compile("probed.c", "probed", "-O0", "-g")
    guest.compile("named_spin.c", "named_spin", "-O1")
    guest.compile(ROOT / "tests" / "rig" / "minikvm.c", "minikvm", "-static")
    guest.run(TOUR, limit=900)
    for status in guest.folder.glob("*.status"):
        if status.name != ".status":
            guest.step(status.stem)

    def shows(step, pattern):
        output = guest.step(step)
        return len(re.findall(pattern, output.stdout + output.stderr, re.MULTILINE))

    assert shows("tracepoints", r"syscalls:sys_enter_nanosleep +\[Tracepoint event\]")
    assert shows("count-calls", r"^ +1 +syscalls:sys_enter_clock_nanosleep")
    for script in ("perf-script.py", "perf-script.pl"):
        assert "syscalls__sys_enter_clock_nanosleep" in brisk(
            "script", "-i", guest.folder / "perf.data", "-s", guest.folder / script).replace("::", "__")
    assert shows("sdts", r"sdt_shop:sold +\[SDT event\]") and shows("sdt-count", r"^ +5 +sdt_shop:sold")
    assert shows("sdt-script", "sdt_shop:sold") == 5 and shows("functions", "^price$")
    assert shows("probe-script", r"probe_probed:price: .* count=\d") == shows("probe-script", "price__return") == 3
    assert shows("metrics", "IPC") and shows("metric", "'system wide'") and shows("metric", "CPUs_Utilized")
    assert shows("latency", r"^ +ls:\d+ +\|") and shows("script", "sched:sched_switch") and shows("replay", "^#10 *: ")
    assert shows("map", r"\*\w+ .* secs \w+ => ") and shows("timehist", r"ls\[\d+\]")
    assert "</svg>" in (guest.folder / "output.svg").read_text()
    assert shows("top", r"\[\.\] spin") and shows("kvm-top", r"\[\.\] spin")
    assert guest.step("trace").stdout + guest.step("trace").stderr == (
        guest.step("trace-as-in-perf").stdout + guest.step("trace-as-in-perf").stderr)
    assert shows("trace", r"ls/\d+ minfault") and shows("trace", r"ls/\d+ brk\(")
    assert shows("trace", "Summary of events")
    assert shows("kvm-live", r"^ +cpuid +100 ") and shows("kvm-report", "minikvm")
