"""Recording real JITs, and keeping their files."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.perfdata import FEATURE_HOSTNAME, Recording
from support.stacks import count_paths, read_stacks
from support.tools import BUILD, WORKLOADS, Program, compile_program, require_sampling

CONTAINER = ("unshare", "--user", "--map-root-user", "--pid", "--mount", "--fork", "sh", "-c")


def record(brisk, *arguments):
    require_sampling()
    return brisk("record", "-e", "cpu-clock:u", "-F", "2000", *arguments)


def source_lines(brisk, *arguments):
    return brisk("script", "-F", "ip,sym,srcline", *arguments)


@pytest.fixture(scope="session")
def tiny_jit(tmp_path_factory):
    return compile_program("tiny_jit.c", tmp_path_factory.mktemp("jit") / "tiny_jit", "-O1", "-fno-stack-protector")


@pytest.fixture
def in_container(tiny_jit):
    """A command that gives the JIT pid 1 and a /tmp of its own, then runs a shell command."""
    if Program.find("unshare").run(*CONTAINER[1:], "mount -t tmpfs none /tmp", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    shutil.copy(tiny_jit, "tiny_jit")
    return lambda command: (*CONTAINER, f"mount -t tmpfs none /tmp && {command}")


def test_a_map_is_kept_and_travels_in_the_archive(brisk, perf, tiny_jit):
    path = Path(record(brisk, tiny_jit, "made at run time").split()[1])
    try:
        assert "made at run time" in perf("script")
        path.write_text("0 ffffffffffff of a later process\n")
        assert "made at run time" in brisk("script")
        brisk("archive")
        shutil.rmtree("home/.debug")
        result = brisk.run("script")
        assert "later process" not in result.stdout and "the map that was recorded is gone" in result.stderr
        brisk("archive", "--unpack")
        assert "made at run time" in brisk("script")
    finally:
        path.unlink()


@pytest.mark.parametrize("trap", ["stale", "link"])
def test_a_stale_map_or_a_link_is_not_kept(brisk, tiny_jit, trap):
    Path("secret").write_text("0 ffffffffffff not of this run\n")
    commands = {"stale": "cp secret $map; touch -d yesterday $map", "link": "ln -s $PWD/secret $map"}
    path = Path(record(brisk, "sh", "-c", f"map=/tmp/perf-$$.map; {commands[trap]}; exec {tiny_jit}").split()[1])
    try:
        assert not any(b"not of this run" in copy.read_bytes() for copy in Path("home/.debug").rglob("jit"))
        assert trap == "link" or "not of this run" not in brisk("script")
    finally:
        path.unlink()


def test_the_map_of_a_container_that_has_ended(brisk, in_container):
    assert record(brisk, *in_container("exec ./tiny_jit contained")).split()[1] == "/tmp/perf-1.map"
    assert "contained" in brisk("script")


def test_the_map_of_a_container_that_still_runs(brisk, in_container):
    """As when another recorder has kept no copy."""
    command = in_container("exec ./tiny_jit contained stay")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as container:
        address = int(container.stdout.readline().split()[0], 16)
        pid = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
        recording = Recording().mmap(pid, address, 0x1000, "//anon").sample(pid=pid, ip=address)
        recording.features[FEATURE_HOSTNAME] = recording.string(os.uname().nodename)
        assert "contained" in brisk("script", "-i", recording.write())


@pytest.mark.release_only
def test_node_with_a_map(brisk):
    node = Program.find("node").path
    record(brisk, "-g", node, "--perf-basic-prof", WORKLOADS / "hot.js")
    for path in {frame.binary for stack in read_stacks(brisk) for frame in stack if frame.binary.endswith(".map")}:
        os.remove(path)
    assert count_paths(read_stacks(brisk), r";node::Start;.*;\w+:\*(churn|drive) .*hot.js") > 20


@pytest.mark.release_only
def test_node_with_a_dump_and_no_word_of_the_clock(brisk, perf):
    node = Program.find("node").path
    flags = ("--perf-prof", "--perf-prof-unwinding-info")
    record(brisk, "--call-graph", "dwarf,32768", node, *flags, WORKLOADS / "hot.js")
    for dump in Path().glob("jit-*.dump"):
        dump.unlink()
    assert count_paths(read_stacks(brisk, "--no-inline"), r";node::Start;.*;\w+:\*(churn|drive) .*hot.js") > 20
    assert source_lines(brisk, "-G").count("hot.js:5\n") > 20
    brisk("inject", "--jit", "-i", "perf.data", "-o", "out.data")
    assert re.search(r"\*(churn|drive) .*/out.data.jit/jitted-", perf("script", "-G", "-i", "out.data"))


@pytest.mark.release_only
def test_java_methods_lines_and_inlined_methods(brisk, perf):
    agent = BUILD / "libbrisk-jvmti.so"
    if not agent.exists():
        pytest.skip("no JDK was found when brisk was built")
    Program.find("javac")("-J-XX:TieredStopAtLevel=1", "-d", ".", WORKLOADS / "Hot.java")
    java = (Program.find("java").path, "-XX:+PreserveFramePointer", "-Xbatch",
            "-XX:CompileCommand=dontinline,Hot::churn")
    record(brisk, "-g", *java, f"-agentpath:{agent}", "Hot", 10000)
    churn = re.escape("long Hot.churn(int, java.lang.String[])")
    stacks = filter(None, read_stacks(brisk))
    inlined = [stack for stack in stacks if stack[0][1:] == ("long Hot.mix(long)", "inlined")]
    assert count_paths(inlined, f";JavaMain;.*;call_stub;.*;{churn};long Hot.mix") > 10
    assert re.search(rf"Hot.mix\(long\)\n +Hot.java:6.*\n.*{churn}\n +Hot.java:12", source_lines(brisk))
    assert not [stack for stack in read_stacks(brisk, "--no-inline") if stack and stack[0].binary == "inlined"]
    perf("inject", "--jit", "-i", "perf.data", "-o", "out.data")
    assert re.search(churn, perf("script", "-G", "-i", "out.data"))
    assert "only option is" in Program(java[0]).fails(f"-agentpath:{agent}=x", "-version")


@pytest.mark.release_only
def test_lli(brisk, monkeypatch):
    lli = Program.find("lli").path
    Program.find("clang")("-g", "-S", "-emit-llvm", WORKLOADS / "kernels.c", "-o", "kernels.ll")
    monkeypatch.setenv("JITDUMPDIR", str(Path.cwd()))
    record(brisk, "--call-graph", "dwarf", lli, "--jit-kind=mcjit", "kernels.ll")
    if not list(Path().rglob("jit-*.dump")):
        pytest.skip("this lli writes no jitdump")
    assert count_paths(read_stacks(brisk, "--no-inline"), ";llvm::MCJIT::runFunction;main;churn;$") > 20
    assert source_lines(brisk, "-G").count("churn\n  kernels.c:12\n") > 20
