"""Node and Java behind scripts, with `record --jit-flags` and with `flame`."""

import os
import re
from pathlib import Path

import pytest

from support.stacks import count_paths, read_stacks
from support.tools import BUILD, WORKLOADS, Program, require_sampling

RECORD = "record", "-q", "-e", "cpu-clock:u", "-F", "1000", "--jit-flags"
WITH_WORKER = """
const { Worker, isMainThread } = require("worker_threads");
function busy() { let sum = 0; for (let i = 0; i < 3e7; i++) sum = (sum + i) % 1000003; return sum; }
if (isMainThread) {
    new Worker(__filename, { execArgv: process.execArgv });
    console.log(process.pid, JSON.stringify([process.execArgv, process.env.NODE_OPTIONS]));
} else {
    busy();
}
"""


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    require_sampling()
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", "scratch")
    for name in "NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS":
        monkeypatch.delenv(name, raising=False)
    yield
    assert not os.listdir("scratch")


def script(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)
    return f"./{name}"


@pytest.mark.release_only
def test_node_behind_a_script_is_named_and_sees_no_change(brisk):
    script("tool", f"#!{Program.find('node').path}" + WITH_WORKER)
    result = brisk.run(*RECORD, "-g", script("wrapper", "#!/bin/sh\nenv -i ./tool\n"))
    pid, seen = result.stdout.split()
    assert seen == "[[],null]" and not result.stderr
    assert count_paths(read_stacks(brisk), r";\w+:.busy ") > 10
    assert not Path(f"/tmp/perf-{pid}.map").exists()
    assert sorted(os.listdir()) == ["home", "perf.data", "scratch", "tool", "wrapper"]


@pytest.mark.release_only
def test_a_map_that_a_script_asks_for_stays(brisk):
    node = Program.find("node").path
    pid = int(brisk(*RECORD, "sh", "-c", f"{node} --perf-basic-prof -p process.pid"))
    Path(f"/tmp/perf-{pid}.map").unlink()


@pytest.mark.release_only
def test_flags_that_rule_ours_out_win(brisk):
    assert brisk(*RECORD, "sh", "-c", f"{Program.find('node').path} --jitless -p 6*7") == "42\n"


@pytest.mark.release_only
def test_java_and_its_tools_behind_a_script(brisk):
    if not (BUILD / "libbrisk-jvmti.so").exists():
        pytest.skip("no JDK was found when brisk was built")
    javac, java = Program.find("javac").path, Program.find("java").path
    wrapper = script("wrapper", f"#!/bin/sh\nmkdir out && cd out\n{javac} -J-Xint -d . {WORKLOADS}/Hot.java &&\n"
                     f"{java} -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=exclude,Hot::main Hot 20000\n")
    result = brisk.run(*RECORD, "--call-graph", "unwind,32768", wrapper)
    assert not result.stderr and not result.stdout
    stacks = [stack for stack in read_stacks(brisk) if stack]
    main = re.escape("void Hot.main(java.lang.String[])")
    assert count_paths(stacks, rf";JavaMain;.*;call_stub;{main};long Hot.churn[^;]*;long Hot.mix") > 10
    assert count_paths(stacks, r";void com.sun.tools.javac.Main.main[^;]*;int com.sun.tools.javac.Main.compile") > 50
    booting = [stack for stack in stacks if count_paths([stack], ";on_running;|;JvmtiExport::post_vm_initialized;")]
    assert count_paths(booting, ";JavaMain;") == len(booting)
    assert re.search(r"\] \S+ com\.sun\.tools\.javac\.", brisk("report", "--no-children", "-g", "none", "-s", "sym"))


def test_a_program_that_only_has_a_runtimes_name_is_left_alone(brisk):
    for name in "jar", "node":
        Path(name).write_bytes(Path(Program.find("sh").path).read_bytes())
        Path(name).chmod(0o755)
    assert brisk(*RECORD, "sh", "-c", "./jar -c 'echo a'; ./node -c 'echo b'") == "a\nb\n"


@pytest.mark.parametrize("arguments", [("-N", "true"), ("-o", "-", "true"), ("-p", os.getpid(), "true")])
def test_what_cannot_work_is_refused(brisk, arguments):
    assert "--jit-flags" in brisk.fails(*RECORD, *arguments)
