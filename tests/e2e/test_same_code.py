"""A name or a line of source comes only from the very code that ran."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.recorder import ROUNDS_FOR_A_MINUTE, background, symbols
from support.tools import WORKLOADS, Program, compile_program

ONE_ID = "-Wl,--build-id=0x" + "5a" * 20
USER_CLOCK = ("-e", "cpu-clock:u")


def require_root():
    if os.geteuid():
        pytest.skip("needs root")


def require_mounts(script):
    if subprocess.run(["unshare", "-rm", "sh", "-c", script], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("cannot mount that here")


def spun_in(brisk, *arguments):
    return {name for name in symbols(brisk, *arguments) if name in ("first", "other")}


def split_debug_file(path):
    Program.find("objcopy")("--only-keep-debug", path, f"{path}.debug")
    Program.find("objcopy")("--strip-all", f"--add-gnu-debuglink={path}.debug", path)


@pytest.fixture(scope="session")
def twins(programs):
    """They differ in nothing but one name."""
    return {name: programs("named_spin.c", "-g", f"-DNAME={name}", ONE_ID) for name in ("first", "other")}


def test_two_builds_with_one_id_in_two_recordings_and_their_archives(brisk, twins):
    for name, path in twins.items():
        shutil.copy(path, "app")
        brisk("record", *USER_CLOCK, "-o", name, "./app", 20)
    os.remove("app")
    assert [spun_in(brisk, "-i", name) for name in twins] == [{"first"}, {"other"}]
    for name in twins:
        brisk("archive", "-i", name, "-o", f"{name}.tar.bz2")
    shutil.rmtree("home/.debug")
    brisk("archive", "--unpack", "other.tar.bz2")
    assert not spun_in(brisk, "-i", "first") and "another build" in brisk.run("script", "-i", "first").stderr
    brisk("archive", "--unpack", "first.tar.bz2")
    assert [spun_in(brisk, "-i", name) for name in twins] == [{"first"}, {"other"}]


@pytest.mark.threads
def test_two_builds_with_one_id_in_one_recording(brisk, twins):
    script = "; ".join(f"cp {path} app; ./app 20 200" for path in twins.values())
    brisk("record", *USER_CLOCK, "sh", "-c", f"{script}; rm app")
    brisk("archive")
    shutil.rmtree("home/.debug")
    brisk("archive", "--unpack")
    rows = {tuple(line.split()[::2]) for line in brisk("script", "-F", "pid,ip,sym").splitlines()}
    spinners = sorted((int(pid), name) for pid, name in rows if name in twins)
    assert sorted(name for _, name in spinners) == ["first", "other"] and spinners[0][0] != spinners[1][0]


def test_a_cached_twin_does_not_name_perfs_recording(brisk, perf, twins):
    shutil.copy(twins["first"], "app")
    brisk("buildid-cache", "--add", "app")
    shutil.copy(twins["other"], "app")
    perf("record", *USER_CLOCK, "--no-bpf-event", "-N", "-o", "perf.data", "./app", 20)
    assert spun_in(brisk) == {"other"}


def test_the_debug_file_of_a_twin_is_not_used(brisk, twins):
    shutil.copy(twins["first"], "app")
    split_debug_file("app")
    brisk("record", *USER_CLOCK, "./app", 20)
    assert spun_in(brisk) == {"first"}
    time.sleep(0.02)
    shutil.copy(twins["other"], "app")
    split_debug_file("app")
    assert not spun_in(brisk)


def test_cp_p_after_a_recording_without_ids(brisk, programs):
    first, other = (programs("named_spin.c", f"-DNAME={name}", "-Wl,--build-id=sha1") for name in ("first", "other"))
    shutil.copy(first, "app")
    brisk("record", *USER_CLOCK, "-B", "./app", 20)
    assert spun_in(brisk) == {"first"}
    time.sleep(0.02)
    subprocess.run(["cp", "-p", other, "app"], check=True)
    assert not spun_in(brisk) and "has changed" in brisk.run("script").stderr


def test_a_library_that_is_loaded_and_deleted_after_the_main_thread_has_ended(brisk, programs):
    require_root()
    shutil.copy(programs("named_spin.c", "-DNAME=first", "-shared", "-fPIC"), "library.so")
    brisk("record", *USER_CLOCK, programs("loads_library.c"), Path("library.so").resolve(), 30, 200)
    assert spun_in(brisk) == {"first"}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_that_only_a_container_has(brisk, programs, build_id):
    require_mounts("mount -t tmpfs none home")
    shutil.copy(programs("named_spin.c", "-g", "-DNAME=first", f"-Wl,--build-id={build_id}"), "app")
    split_debug_file("app")
    Path("root").mkdir()
    script = "mount -t tmpfs none root; mv app app.debug root; root/app 30 200"
    brisk("record", *USER_CLOCK, "unshare", "-rm", "sh", "-c", script)
    assert spun_in(brisk) == {"first"}


def test_attaching_to_a_binary_that_overlayfs_has_copied_up(brisk, twins):
    for name in "lower", "upper", "work", "root":
        Path(name).mkdir()
    mount = "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none root"
    require_mounts(mount)
    shutil.copy(twins["first"], "lower/app")
    script = f"{mount}; touch root/app; exec root/app 10 10 {ROUNDS_FOR_A_MINUTE}"
    with background("unshare", "-rm", "sh", "-c", script) as target:
        assert target.stdout.readline()
        brisk("record", *USER_CLOCK, "-p", target.pid, "sleep", "0.3")
    os.chmod("work/work", 0o700)
    assert spun_in(brisk) == {"first"}


@pytest.mark.parametrize("recorder", ["brisk", "brisk -N", "perf"])
def test_a_map_from_before_the_process_or_after_the_recording(brisk, programs, request, recorder):
    name, *flags = recorder.split()
    jit = programs("tiny_jit.c", "-fno-stack-protector")

    def record(*words):
        options = ["--no-bpf-event", "-N"] if name == "perf" else flags
        return Path(request.getfixturevalue(name)("record", *USER_CLOCK, *options, *words).split()[1])

    stale = "map=/tmp/perf-$$.map; echo 0 ffffffffffff foreign >$map; touch -d '1 minute ago' $map"
    paths = [record("-o", "stale", "sh", "-c", f"{stale}; exec {jit}"), record("-o", "own", jit, "its own")]
    try:
        assert "foreign" not in symbols(brisk, "-i", "stale") and symbols(brisk, "-i", "stale", "--force")["foreign"]
        assert symbols(brisk, "-i", "own")["its own"]
        paths[1].write_text("0 ffffffffffff foreign\n")
        os.utime(paths[1], (0, time.time() + 5))
        assert "foreign" not in symbols(brisk, "-i", "own")
    finally:
        for path in paths:
            path.unlink()


def test_a_dump_that_a_later_run_or_another_user_wrote(brisk, perf):
    script = "function named() { for (let end = Date.now() + 300; Date.now() < end;); } named()"
    node = Program.find("node").path, "--perf-prof", "--interpreted-frames-native-stack", "-e", script
    perf("record", *USER_CLOCK, "--no-bpf-event", "-N", "-k", 1, "-o", "perf.data", *node)
    dump, = Path().glob("jit-*.dump")
    assert "named" in brisk("script")
    written = dump.stat().st_mtime
    dump.write_bytes(dump.read_bytes().replace(b"named", b"other"))
    os.utime(dump, (0, time.time() + 5))
    result = brisk.run("script")
    assert "other [eval]" not in result.stdout and "written after the recording" in result.stderr
    assert "other [eval]" in brisk("script", "--force")
    if not os.geteuid():
        Path(shutil.copy(dump, "planted")).rename(dump)
        os.chown(dump, 65534, 65534)
        os.utime(dump, (0, written))
        assert "belongs to another user" in brisk.run("script").stderr


@pytest.mark.parametrize("flags", [(), ("-N",)], ids=["cached", "uncached"])
def test_a_map_must_belong_to_the_user_of_its_process(brisk, programs, flags):
    require_root()
    jit = programs("tiny_jit.c", "-fno-stack-protector")
    # The program is started through its descriptor, since that user may not reach its folder.
    own = f"exec 3<{jit}; exec setpriv --reuid 65534 /proc/self/fd/3 'its own'"
    planted = f"map=/tmp/perf-$$.map; echo 0 ffffffffffff foreign >$map; chown 65534 $map; exec {jit}"
    for script, expected in (own, {"its own"}), (planted, set()):
        path = Path(brisk("record", *USER_CLOCK, *flags, "sh", "-c", script).split()[1])
        try:
            assert set(symbols(brisk)) & {"its own", "foreign"} == expected
        finally:
            path.unlink()


def views_of_source(brisk, *options):
    """What each command that shows source text prints, and says."""
    lines = ["script -F +srccode", "annotate --source-only", "opannotate -s --recording perf.data"]
    return [brisk.run(*line.split(), *options, status=None) for line in lines]


def build_and_record(brisk, compiler):
    source = Path(shutil.copy(WORKLOADS / "named_spin.c", "spin.c")).resolve()
    brisk("record", *USER_CLOCK, compile_program(source, "app", "-O1", "-gdwarf-5", compiler=compiler), 20)
    time.sleep(0.02)
    return source


def page_size(brisk, *options):
    return len(brisk("html", "-o", "-", *options))


def test_source_that_is_newer_than_its_binary_is_not_shown(brisk, programs):
    source = build_and_record(brisk, "gcc")
    assert all("volatile int i" in view.stdout for view in views_of_source(brisk))
    whole = page_size(brisk)
    source.write_text(source.read_text().replace("volatile int i", "EDITED"))
    for view in views_of_source(brisk):
        assert "EDITED" not in view.stdout and "has changed since it was compiled" in view.stderr
    assert page_size(brisk) < whole - 100
    assert all("EDITED" in view.stdout for view in views_of_source(brisk, "--force"))


def test_source_that_was_touched_and_compiled_again_is_shown(brisk, programs):
    build_and_record(brisk, "gcc")
    build_and_record(brisk, "gcc")
    os.remove("app")
    assert "volatile int i" in brisk("script", "-F", "+srccode")


def test_a_checksum_counts_before_the_time(brisk, programs):
    source = build_and_record(brisk, "clang")
    source.touch()
    assert all("volatile int i" in view.stdout for view in views_of_source(brisk))
    Path("moved").mkdir()
    source.rename("moved/spin.c")
    moved = ("annotate", "--source-only", "--prefix=moved", "--prefix-strip=99")
    assert "volatile int i" in brisk(*moved)
    Path("moved/spin.c").write_text(Path("moved/spin.c").read_text().replace("volatile int i", "EDITED"))
    os.utime("moved/spin.c", (0, 0))
    assert "EDITED" not in brisk(*moved)


def test_the_page_embeds_only_what_the_owner_of_the_binary_could_read(brisk, programs):
    require_root()
    source = Path(shutil.copy(WORKLOADS / "named_spin.c", "secret.c")).resolve()
    source.chmod(0o600)
    os.chown(compile_program(source, "app", "-O1", "-g"), 65534, 65534)
    brisk("record", *USER_CLOCK, "./app", 20)
    os.remove("app")
    result = brisk.run("html", "-o", "-")
    assert "secret.c is left out" in result.stderr
    assert len(result.stdout) <= page_size(brisk, "--source-functions", 0) + 50 < page_size(brisk, "--force")
    assert "volatile int i" in brisk("annotate", "--source-only")
