"""What recording puts in the cache, what `flame -- COMMAND` leaves, and `buildid-cache --prune`."""

import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.binaries import build_id_of
from support.recorder import background
from support.tools import BUILD, WORKLOADS, Program, compile_program, require_sampling

DAY = 24 * 3600
PHASES = """
let garbage;
for (let k = 0; k < 4; k++) {
    (() => {
        const phase = eval(`(function phase${k}(n) { let s = ${k}; while (n--) s = (s * 31 + n) | 0; return s; })`);
        for (const end = process.cpuUsage().user + 40000; process.cpuUsage().user < end;) phase(400000);
    })();
    for (let g = 0; g < 6; g++) garbage = new Array(2e6).fill(g);
}
console.log(process.pid);
"""
LINGERING = """
function linger(n) { let s = 0; while (n--) s = (s * 31 + n) | 0; return s; }
while (process.cpuUsage().user < 300000) linger(400000);
console.log(process.pid);
setInterval(linger, 10, 1000);
"""


def cached_names(brisk):
    return {Path(line.split(maxsplit=1)[1]).name for line in brisk("buildid-cache", "--list").splitlines()}


def samples_in(pattern):
    titles = re.findall(rf"<title>{pattern}[^<]* \(([\d,]+) samples?", Path("flame.svg").read_text())
    return sum(int(count.replace(",", "")) for count in titles)


@pytest.fixture
def only_the_graph(monkeypatch):
    """Returns whether nothing else is here, in the home folder or in $TMPDIR."""
    require_sampling()
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("tmp").resolve()))
    return lambda *others: sorted(map(str, Path().rglob("*"))) == sorted(["flame.svg", "home", "tmp", *others])


@pytest.fixture(scope="session")
def with_libraries(tmp_path_factory, programs):
    """
    Its time goes to libleaf.so, through libcaller.so. No code of libidle.so runs, but the loader searches it,
    so stacks and registers hold addresses of its data.
    """
    folder = tmp_path_factory.mktemp("libraries")
    sources = {
        "libidle.so": "int idle(void) { return 1; }",
        "libleaf.so": "void leaf(void) { for (volatile int i = 0; i < 30000000; i++); }",
        "libcaller.so": "void leaf(void); int caller(void) { leaf(); return 0; }",
        "app": "int caller(void); void *dlsym(void *, const char *);"
               'int main(void) { for (int i = 0; i < 200000; i++) dlsym(0, "idle"); return caller(); }',
    }
    libraries = []
    for name, text in sources.items():
        (folder / "source.c").write_text(text)
        flags = ["-Wl,--no-as-needed", *libraries] if name == "app" else ["-shared", "-fPIC", "-nostdlib"]
        libraries.append(compile_program(folder / "source.c", folder / name, *flags))
    return libraries[-1]


@pytest.mark.threads
@pytest.mark.parametrize("mode", ["fp", "dwarf", "unwind"])
def test_the_cache_gets_what_samples_and_stacks_need(brisk, with_libraries, mode):
    brisk("record", "-e", "cpu-clock:u", "--call-graph", mode, "sh", "-c", f"{with_libraries}; true")
    names = cached_names(brisk)
    assert {"app", "libcaller.so", "libleaf.so"} <= names and "libidle.so" not in names


def test_buildid_all_keeps_the_rest(brisk, with_libraries):
    brisk("record", "-e", "cpu-clock:u", "--buildid-all", with_libraries)
    assert "libidle.so" in cached_names(brisk)


@pytest.mark.threads
def test_flame_names_a_program_that_is_gone_and_stores_nothing(brisk, programs, only_the_graph):
    first, second = (programs("named_spin.c", f"-DNAME={name}") for name in ("first", "second"))
    brisk("flame", "sh", "-c", f"cp {first} app; ./app 30 200; cat {second} >app; ./app 30 200; rm app")
    assert samples_in("first") > 10 and samples_in("second") > 10 and only_the_graph()


@pytest.mark.release_only
def test_node_reuses_addresses(brisk, only_the_graph):
    pid = int(brisk("flame", "-F", 1000, "--", Program.find("node").path, "-e", PHASES))
    assert all(samples_in(rf"\w+:.phase{k}") > 10 for k in range(4))
    assert only_the_graph() and not Path(f"/tmp/perf-{pid}.map").exists()


@pytest.mark.release_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_node_is_ended_by_a_signal(brisk, only_the_graph, number):
    with background(brisk.path, "flame", "--", Program.find("node").path, "-e", LINGERING) as flame:
        pid = int(flame.stdout.readline())
        os.killpg(flame.pid, number)
        flame.communicate()
    assert samples_in(r"\w+:.linger") > 10
    assert only_the_graph() and not Path(f"/tmp/perf-{pid}.map").exists()


@pytest.mark.release_only
def test_a_map_that_the_user_asked_for_stays(brisk, only_the_graph):
    pid = int(brisk("flame", "--", Program.find("node").path, "--perf-basic-prof", "-p", "process.pid"))
    Path(f"/tmp/perf-{pid}.map").unlink()


@pytest.mark.release_only
def test_java_leaves_nothing(brisk, only_the_graph):
    if not (BUILD / "libbrisk-jvmti.so").exists():
        pytest.skip("no JDK was found when brisk was built")
    Program.find("javac")("-J-XX:TieredStopAtLevel=1", "-d", ".", WORKLOADS / "Hot.java")
    brisk("flame", "--", Program.find("java").path, "-Xbatch", "Hot", 5000)
    assert samples_in(r"long Hot\.") > 10 and only_the_graph("Hot.class")


@pytest.fixture
def aged_cache(brisk, programs):
    """`d1`, `d5` and `d9` were last used that many days ago."""
    for days in 1, 5, 9:
        path = shutil.copy(programs("named_spin.c", f"-Wl,--build-id=0x{days:040x}"), f"d{days}")
        brisk("buildid-cache", "--add", path)
        digits = build_id_of(path).hex()
        entry = Path("home/.debug/.build-id", digits[:2], digits[2:])
        for aged in entry / "elf", entry:
            os.utime(aged, (time.time() - days * DAY,) * 2)


def test_prune_by_age_and_by_size(brisk, aged_cache):
    brisk("buildid-cache", "--prune", "30d,1G")
    assert cached_names(brisk) == {"d1", "d5", "d9"}
    assert "removed 1 of 3" in brisk.run("buildid-cache", "--prune", "7d").stderr
    assert cached_names(brisk) == {"d1", "d5"}
    brisk("buildid-cache", "--prune", f"{Path('d1').stat().st_size + 1}B")
    assert cached_names(brisk) == {"d1"}


def test_a_recording_renews_what_it_needs(brisk, aged_cache):
    brisk("record", "-e", "cpu-clock:u", "./d9", 20)
    brisk("buildid-cache", "--prune", "3d")
    assert cached_names(brisk) & {"d1", "d5", "d9"} == {"d1", "d9"}


@pytest.mark.parametrize("limit", ["5m", "30", "-1d", "G", ","])
def test_an_unclear_limit_removes_nothing(brisk, aged_cache, limit):
    assert "such as 30d" in brisk.fails("buildid-cache", f"--prune={limit}")
    assert len(cached_names(brisk)) == 3
