"""sched, timechart and kvm on a real kernel, recorded by brisk itself as root."""

import re
from xml.etree import ElementTree

import pytest

from support.guest import Guest
from support.tools import ROOT

pytestmark = pytest.mark.guest

SCHEDULING = """
work='i=0; while [ $i -lt 10 ]; do usleep 1000; i=$((i + 1)); done'
step record brisk sched record -g sh -c "$work"
for command in latency map script; do step $command brisk sched $command; done
step timehist brisk sched timehist -SwMV
step perf-map perf sched map
step replay brisk sched replay -r 1
step chart-record brisk timechart record sh -c "$work"
step chart brisk timechart -o /share/tasks.svg
step io-record brisk timechart record -I -- dd if=/dev/zero of=zeros bs=4k count=20
step io-chart brisk timechart -o /share/io.svg --io-merge-dist 0
umount /sys/kernel/tracing /sys/kernel/debug/tracing /sys/kernel/debug
mkdir /etc; echo 'user:x:1000:1000::/:/bin/sh' >/etc/passwd
step unmounted su user -c '/usr/bin/brisk sched record true'
step mounting brisk sched record true
step forbidden su user -c '/usr/bin/brisk sched record true'
"""

VIRTUAL_MACHINES = r"""
step no-kvm brisk kvm stat record true
for module in $(cat /mod/kvm); do insmod /mod/$module.ko; done
step record brisk kvm stat record minikvm
for event in vmexit mmio ioport; do step $event brisk kvm stat report --event $event; done
step perf-vmexit perf kvm stat report
step live brisk kvm stat live -d 100 minikvm
step count brisk kvm stat -e kvm:kvm_pio minikvm
mkfifo go
sh -c 'read word <go; exec spinning_guest' &
mkdir -p guests/$!/proc guests/$!/sys/kernel; cat /sys/kernel/notes >guests/$!/sys/kernel/notes
printf '0000000000000800 T _text\n0000000000001000 T count_down\n0000000000001100 T _etext\n' >guests/$!/proc/kallsyms
step sample brisk kvm --host --guest --guestmount guests record -e cpu-clock -F 500 -a \
    sh -c "echo >go; while kill -0 $!; do sleep 1; done" &
wait
step report brisk kvm --guestmount guests -i perf.data.kvm report --stdio
step ids brisk kvm --host buildid-list
step top brisk kvm --guestkallsyms guests/*/proc/kallsyms top --stdio -e cpu-clock -F 500 -d 1 spinning_guest
step watch timeout -s INT 5 brisk kvm stat live -d 0.5
"""


def test_sched_and_timechart(tmp_path):
    guest = Guest("amd64", tmp_path / "share")
    guest.run(SCHEDULING, cpus=2, limit=300)
    assert int(re.search(r"usleep:\(10\) +\|.*?\| +(\d+)", guest.step("latency").stdout)[1]) >= 10
    assert guest.step("map").stdout.count(" secs ") == guest.step("perf-map").stdout.count(" secs ") > 20
    assert "next_comm=" in guest.step("script").stdout
    assert "do_nanosleep <- " in guest.step("timehist").stdout and "awakened: " in guest.step("timehist").stdout
    assert "#1  : " in guest.step("replay").stdout
    tasks, calls = (
        "".join(ElementTree.parse(guest.folder / name).getroot().itertext()) for name in ("tasks.svg", "io.svg")
    )
    assert len(set(re.findall(r"usleep \[\d+\]", tasks))) == 10 and "Idle states" in tasks
    assert calls.count("write() = 4096") == 20
    assert "sudo mount -t tracefs" in guest.step("unmounted", 1).stderr
    guest.step("mounting")
    assert "run as root" in guest.step("forbidden", 1).stderr


def test_kvm(tmp_path):
    guest = Guest("amd64", tmp_path / "share")
    guest.compile(ROOT / "tests" / "rig" / "minikvm.c", "minikvm", "-static")
    guest.compile("spinning_guest.c", "spinning_guest", "-static")
    guest.run(VIRTUAL_MACHINES, limit=300)

    def counts(step):
        return {name: int(count) for name, count in re.findall(r"^ +(\S+) +(\d+) .*us", guest.step(step).stdout, re.M)}

    assert "modprobe" in guest.step("no-kvm", 1).stderr
    for step in "vmexit", "live":
        assert (counts(step)["io"], counts(step)["cpuid"]) == (200, 100)
    assert counts("mmio") == {"0x8000:W": 100}
    assert counts("ioport") == {"0x10:POUT": 100, "0x11:PIN": 100}
    assert sorted(guest.step("vmexit").stdout.splitlines()) == sorted(guest.step("perf-vmexit").stderr.splitlines())
    assert re.search(r"200 +kvm:kvm_pio", guest.step("count").stderr)
    assert re.search(r"\[guest.kernel.kallsyms.\d+\] +\[g\] count_down", guest.step("report").stdout)
    assert re.search(r"[0-9a-f]{40} \[guest.kernel.kallsyms.\d+\]", guest.step("ids").stdout)
    assert "[g] count_down" in guest.step("top").stdout and "[k]" not in guest.step("top").stdout
    assert guest.step("watch").stdout.count("Total Samples:0,") >= 2
