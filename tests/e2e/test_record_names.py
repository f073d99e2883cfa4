"""Whatever becomes of a binary, its samples get its own names or none."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.recorder import ROUNDS_FOR_A_MINUTE, background, symbols

pytestmark = pytest.mark.usefixtures("warm_cache")

REPLACEMENTS = {"rebuilt": "rm app; cp second app", "overwritten": "cat second >app", "deleted": "rm app"}


@pytest.fixture(params=["sha1", "none"])
def two_builds(request, programs):
    """`app` spins in `first`, and `second` in `second`, at the same addresses."""
    for name, copy in (("first", "app"), ("second", "second")):
        shutil.copy(programs("named_spin.c", f"-DNAME={name}", f"-Wl,--build-id={request.param}"), copy)
    # The cache is shared, and must not have them from an earlier test.
    for link in (Path.home() / ".debug" / ".build-id").glob("*/*"):
        if link.resolve().parent.name.startswith("app"):
            shutil.rmtree(link.resolve())
            link.unlink()


@pytest.mark.parametrize("change", REPLACEMENTS)
def test_changed_after_the_run(brisk, two_builds, change):
    brisk("record", "./app", 40)
    subprocess.run(["sh", "-c", REPLACEMENTS[change]], check=True)
    found = symbols(brisk)
    assert found["first"] > 20 and "second" not in found


@pytest.mark.threads
@pytest.mark.parametrize("change", ["rebuilt", "overwritten"])
@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_changed_during_the_run(brisk, two_builds, change, output):
    script = f"./app 30 100; {REPLACEMENTS[change]}; ./app 30 100; rm app second"
    stream = brisk("record", "-o", output, "--call-graph", "unwind", "sh", "-c", script, text=False)
    if output == "-":
        Path("perf.data").write_bytes(stream)
    names = {}
    for line in brisk("fold", "--pid").splitlines():
        if ";main;first" in line or ";main;second" in line:
            names.setdefault(line.split(";")[0], set()).add(line.split(";main;")[1].split(";")[0].split()[0])
    assert sorted(map(sorted, names.values())) == [["first"], ["second"]]


def test_deleted_before_attaching(brisk, two_builds):
    with background("./app", 10, 10, ROUNDS_FOR_A_MINUTE) as target:
        target.stdout.readline()
        Path("second").rename("app")
        brisk("record", "-p", target.pid, "sleep", "0.2")
    found = symbols(brisk)
    assert found["first"] and "second" not in found


def test_only_in_another_mount_namespace(brisk, two_builds):
    if subprocess.run(["unshare", "-rm", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("cannot make a mount namespace")
    Path("root").mkdir()
    shutil.copy("second", "root/app")
    brisk("record", "unshare", "-rm", "sh", "-c", "mount -t tmpfs none root; cp app root; root/app 30 100")
    Path("app").unlink()
    found = symbols(brisk)
    assert found["first"] > 20 and "second" not in found


def test_without_a_copy_there_is_no_name(brisk, two_builds):
    brisk("record", "-N", "./app", 40)
    assert symbols(brisk)["first"] > 20
    shutil.copy("second", "app")
    result = brisk.run("script", "-F", "ip,sym")
    assert " second" not in result.stdout and "app" in result.stderr


def test_the_copy_is_no_link_and_perf_finds_it(brisk, perf, programs):
    shutil.copy(programs("named_spin.c", "-DNAME=for_perf"), "tool")
    brisk("record", "./tool", 40)
    assert Path("tool").stat().st_nlink == 1
    Path("tool").unlink()
    assert symbols(perf)["for_perf"] > 20


def test_perf_names_a_binary_without_build_id(brisk, perf, two_builds):
    brisk("record", "./app", 40)
    assert symbols(perf)["first"] > 20


def test_a_cache_that_cannot_be_written_is_one_warning(brisk, spin):
    Path("file").touch()
    assert brisk.run("--buildid-dir", "file/cache", "record", spin, 20).stderr.count("no copy was kept") == 1
    assert symbols(brisk)["spin"]
