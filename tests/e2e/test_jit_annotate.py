import collections
import re
from pathlib import Path

import pytest

from support import perfdata
from support.annotation import instructions
from support.jitdump import loads_of
from support.perfdata import Event, Recording
from support.tools import WORKLOADS, Program, compile_program, require_sampling

HOT, HELPER = 0x7F0000001000, 0x7F0000002000


def blocks(text):
    """{(event, function): {address: (count, percentage)}}"""
    found = {}
    for event, total, name, body in re.findall(
            r"={48}\nPerf-Event:\[(.*)\],Samples=\[(\d+)\]\n={48}\n"
            r"Function:\[(.*)\] \tAddr:\[0x\w+\]\n((?: .*\n)+)", text):
        rows = re.findall(r"(?m)^ +(\d+) -> +([\d.]+)% +([0-9a-f]+):", body)
        found[event, name] = {int(address, 16): (int(count), float(share)) for count, share, address in rows}
        assert sum(int(count) for count, _, _ in rows) == int(total)
    return found


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    return [compile_program("annotated_loop.c", folder / f"{name}.o", "-c", *flags)
            for name, flags in (("fast", ["-O2"]), ("slow", ["-O0"]), ("apart", ["-O2", "-ffunction-sections"]))]


@pytest.fixture
def code(kernels):
    """Records two events and two programs, and gives the addresses of hot_loop's instructions in its object."""
    addresses = [address for address, _ in instructions(kernels[0], "hot_loop")]
    first, second = (HOT + address - addresses[0] for address in addresses[1:3])
    kind = perfdata.BASIC | perfdata.ID | perfdata.CPU | perfdata.CALLCHAIN
    recording = Recording(Event("cycles", sample_type=kind), Event("cpu/a=1,b=2/u", config=1, sample_type=kind))
    recording.comm(10, "one").comm(11, "two")
    for event, pid, chain in ((0, 10, [first]), (0, 10, [first, second]), (0, 10, [HELPER, second]),
                              (0, 11, [first]), (1, 10, [second]), (0, 10, [0x1234])):
        recording.sample(event, ip=chain[0], pid=pid, period=pid, callchain=[(1 << 64) - 512, *chain])
    recording.write()
    Path("a.map").write_text(f"{HOT:x} 100 hot_loop\n{HOT + 0x5000:x} 10 main\n")
    Path("b.map").write_text(f"0x{HELPER:x} 0x10 helper\n")
    return addresses


@pytest.mark.threads
def test_every_sampled_function_and_event(brisk, kernels, code):
    assert code[0] > 0
    assert blocks(brisk("jit-annotate", "--jobs=2", kernels[0], "a.map,b.map")) == {
        ("cycles", "hot_loop"): {code[1]: (3, 75), code[2]: (1, 25)},
        ("cycles", "helper"): {0: (1, 100)},
        ("cpu/a=1,b=2/u", "hot_loop"): {code[2]: (1, 100)}}


def test_selection(brisk, kernels, code):
    def run(*options):
        return blocks(brisk("jit-annotate", *options, kernels[0], "a.map,b.map"))

    assert run("-p", "two") == {("cycles", "hot_loop"): {code[1]: (1, 100)}}
    assert run("-p", "one", "--prog=two,three") == run() == run("-f", "helper", "--func", "hot_loop,main")
    assert run("-e", "cpu/a=1,b=2/u,cycles") == run()
    assert list(run("-e", "cycles", "-f", "hot_loop")) == [("cycles", "hot_loop")]


def test_function_in_its_own_section(brisk, kernels, code):
    found = blocks(brisk("jit-annotate", "-e", "cycles", kernels[2], "a.map"))
    assert found == {("cycles", "hot_loop"): {code[1] - code[0]: (3, 75), code[2] - code[0]: (1, 25)}}


def test_one_name_in_two_objects(brisk, kernels, code):
    assert "define it differently" in brisk.fails("jit-annotate", f"{kernels[0]},{kernels[1]}", "a.map")
    Path("perf-10_k.o").write_bytes(kernels[0].read_bytes())
    Path("a.map").rename("perf-10.map")
    assert brisk("jit-annotate", f"{kernels[1]},perf-10_k.o", "perf-10.map") == \
        brisk("jit-annotate", kernels[0], "perf-10.map")


def test_a_process_uses_its_own_map(brisk, kernels, code):
    Path("a.map").rename("perf-10.map")
    Path("perf-11.map").write_text("1 1 main\n")
    found = blocks(brisk("jit-annotate", kernels[0], "perf-10.map,perf-11.map"))
    assert found["cycles", "hot_loop"][code[1]][0] == 2


def test_bad_input(brisk, kernels, code):
    def fails(*words):
        return brisk.fails("jit-annotate", *words)

    assert "its events are: cycles, cpu/a=1,b=2/u" in fails("-e", "cycles:u", kernels[0], "a.map")
    assert "did you mean hot_loop?" in fails("-f", "hot_lop", kernels[0], "a.map")
    assert "programs" in fails("-p", "three", kernels[0], "a.map")
    assert "two lists" in fails(kernels[0]) and "two lists" in fails(",", "a.map")
    assert "object files first" in fails("a.map", kernels[0])
    assert "START SIZE NAME" in fails(kernels[0], kernels[0])
    assert "missing.map" in fails(kernels[0], "missing.map")
    Path("c.map").write_text(f"{HOT:x} 100 other\n")
    assert "none of the object files defines it" in fails(kernels[0], "c.map")
    Path("c.map").write_text(f"{HOT - 0x800:x} 1000 helper\n")
    assert "beyond its end" in fails(kernels[0], "c.map")


@pytest.mark.release_only
def test_lli(brisk, monkeypatch):
    require_sampling()
    Path("k.ll").write_text((WORKLOADS / "jit_kernels.ll").read_text())
    monkeypatch.setenv("JITDUMPDIR", str(Path.cwd()))
    brisk("record", "-q", "-e", "cpu-clock:u", "--", Program.find("lli").path, "--jit-kind=mcjit",
          "--enable-cache-manager", "--object-cache-dir=objects", "k.ll")
    loads = loads_of(next(Path(".debug").rglob("jit-*.dump")))
    Path("k.map").write_text("".join(f"{start:x} {size:x} {name}\n" for name, (start, size) in loads.items()))
    start, size = loads["__mux_host_1"]
    first = instructions("objects/k.o", "__mux_host_1")[0][0]
    addresses = (int(word, 16) for word in brisk("script", "-F", "ip").split())
    expected = collections.Counter(address for address in addresses if 0 <= address - start < size)
    assert first > 0 and expected

    found = blocks(brisk("jit-annotate", "-p", "lli", "-e", "cpu-clock:u", "objects/k.o", "k.map"))
    assert {start + at - first: count for at, (count, _) in found["cpu-clock:u", "__mux_host_1"].items()} == expected
    from_dump = re.findall(r"(?m)^ +([1-9]\d*) : +([0-9a-f]+):", brisk("annotate", "-n", "__mux_host_1"))
    assert {int(address, 16): int(count) for count, address in from_dump} == expected
