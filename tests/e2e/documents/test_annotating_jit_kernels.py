"""Annotating kernels that a JIT dumped as an object file and a map, through a link named perf-annotate.py."""

import os
import re
from pathlib import Path

import pytest

from support.drop_in import link_as_perf, shell
from support.jitdump import loads_of
from support.tools import BUILD, WORKLOADS, Program, require_sampling


@pytest.mark.release_only
@pytest.mark.usefixtures("warm_cache")
def test_annotating_jit_kernels(monkeypatch):
    """lli is the JIT, and two software events stand in for the hardware's."""
    require_sampling()
    Program.find("lli")
    perf = link_as_perf(monkeypatch)
    os.symlink(BUILD.resolve() / "brisk", "bin/perf-annotate.py")
    monkeypatch.setenv("JITDUMPDIR", str(Path.cwd()))
    Path("k.ll").write_text((WORKLOADS / "jit_kernels.ll").read_text())
    shell("perf record -e cpu-clock:u -e task-clock:u -F 1000 "
          "lli --jit-kind=mcjit --enable-cache-manager --object-cache-dir=. k.ll >log")
    loads = loads_of(next(Path(".debug").rglob("jit-*.dump")))
    for name, (start, size) in loads.items():
        Path(f"{name}.map").write_text(f"{start:x} {size:x} {name}\n")
    files = "k.o " + ",".join(f"{name}.map" for name in loads)

    def blocks(options):
        text = shell(f"perf-annotate.py {options} {files}").stdout
        return {(event, function): int(count) for event, count, function in
                re.findall(r"Perf-Event:\[(.*)\],Samples=\[(\d+)\]\n=+\nFunction:\[(.*?)\]", text)}

    everything = blocks("")
    start, size = loads["__mux_host_1"]
    rows = (line.split() for line in perf("script", "-F", "event,ip").splitlines())
    inside = sum(event == "task-clock:u:" and 0 <= int(address, 16) - start < size for event, address in rows)
    assert everything["task-clock:u", "__mux_host_1"] == inside > 0
    assert blocks("-p lli") == blocks("--prog=other,lli") == blocks("-p other -p lli") == everything
    assert blocks("-e cpu-clock:u,task-clock:u") == blocks("-e cpu-clock:u --event=task-clock:u") == everything
    assert list(blocks("-f __mux_host_1 -e task-clock:u")) == [("task-clock:u", "__mux_host_1")]
    assert blocks("--func=__mux_host_1,__mux_host_0") == blocks("-f __mux_host_1 -f __mux_host_0") != {}
    assert "task-clock:u" in shell(f"perf-annotate.py -e task-clock {files}", status=1).stderr
