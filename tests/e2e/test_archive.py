"""brisk buildid-cache and brisk archive."""

import concurrent.futures
import io
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from support.binaries import build_id_of, names_in, sampled, symbols_of
from support.guest import Guest
from support.perfdata import BASIC, CALLCHAIN, KERNEL, Event, Recording
from support.tools import Program, compile_program, require_sampling


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    return {name: compile_program("inlined.c", folder / name, "-O2", "-g", "-Wl,--build-id", *flags)
            for name, flags in {"app": [], "other": ["-DOUTER=wrong"]}.items()}


@pytest.fixture
def app(built):
    Path("bin").mkdir()
    return Path(shutil.copy(built["app"], "bin/app")).resolve()


def cached(path, name="elf"):
    digits = build_id_of(path).hex()
    return Path.home() / ".debug/.build-id" / digits[:2] / digits[2:] / name


def row(path, name=None):
    return f"{build_id_of(path).hex()} {name or path}"


def listed(brisk):
    return sorted(brisk("buildid-cache", "--list").splitlines())


def record_outer(path, **options):
    start, size = symbols_of(path)["outer"]
    recording = Recording(Event(sample_type=BASIC | CALLCHAIN))
    sampled(path, range(start, start + size), recording=recording, **options).write()


def strip(path):
    Program.find("objcopy")("--only-keep-debug", path, f"{path}.debug")
    Program.find("objcopy")("--strip-all", f"--add-gnu-debuglink={path}.debug", path)


def move_to_another_machine():
    shutil.rmtree("bin", ignore_errors=True)
    shutil.rmtree(Path.home())
    (Path.home() / ".debug").mkdir(parents=True)


def test_add_makes_a_real_copy_with_its_debug_file_that_perf_finds(brisk, perf, app):
    sampled(app, [symbols_of(app)["hidden"][0]]).write()
    strip(app)
    brisk("buildid-cache", "--add", "bin/app")
    assert cached(app).read_bytes() == app.read_bytes() and app.stat().st_nlink == 1
    assert listed(brisk) == [row(app)]
    shutil.rmtree("bin")
    assert names_in(brisk) == names_in(perf) == ["hidden"]


def test_add_replaces_a_hard_link_and_update_replaces_a_copy(brisk, app):
    brisk("buildid-cache", "-a", app)
    cached(app).unlink()
    os.link(app, cached(app))
    brisk("buildid-cache", "-a", app)
    assert app.stat().st_nlink == 1
    whole = app.read_bytes()
    Program.find("objcopy")("--strip-all", app)
    brisk("buildid-cache", "-a", app)
    assert cached(app).read_bytes() == whole
    brisk("buildid-cache", "-u", app)
    assert cached(app).read_bytes() == app.read_bytes()


def test_many_processes_may_add_at_once(brisk, app):
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: brisk("buildid-cache", "-u", app), range(16)))
    assert list(cached(app).parent.iterdir()) == [cached(app)] and cached(app).read_bytes() == app.read_bytes()


def test_remove_purge_and_purge_all(brisk, app, built):
    def add_both_versions():
        for version in built.values():
            brisk("buildid-cache", "--add", shutil.copy(version, app))

    add_both_versions()
    assert listed(brisk) == sorted(row(version, app) for version in built.values())
    brisk("buildid-cache", "--remove", app)
    assert listed(brisk) == [row(built["app"], app)]
    assert "no file with the id" in brisk.fails("buildid-cache", "--remove", app)
    brisk("buildid-cache", "--force", "--remove", f"{app},{build_id_of(built['app']).hex()}")
    assert listed(brisk) == []
    add_both_versions()
    brisk("buildid-cache", "--add", "/bin/sh")
    app.unlink()
    brisk("buildid-cache", "--purge", "bin/app")
    assert listed(brisk) == [row(Path("/bin/sh").resolve())]
    brisk("buildid-cache", "--purge-all")
    assert listed(brisk) == []


def test_purging_follows_no_link_out_of_the_cache(brisk, app):
    outside = Path("outside", build_id_of(app).hex()).resolve()
    outside.mkdir(parents=True)
    (outside / "elf").write_text("precious")
    cached(app).parent.parent.mkdir(parents=True)
    cached(app).parent.symlink_to(outside)
    brisk("buildid-cache", "--purge-all")
    brisk.fails("buildid-cache", "--remove", app)
    assert (outside / "elf").exists()


def test_missing(brisk, app):
    record_outer(app)
    assert brisk("buildid-cache", "--missing", "perf.data").splitlines() == [row(app)]
    brisk("buildid-cache", "--add", app)
    assert brisk("buildid-cache", "--missing", "perf.data") == ""


def test_one_bad_file_does_not_stop_the_others(brisk, app):
    Path("notes").write_text("no program")
    message = brisk.fails("buildid-cache", "--add", f"notes,absent,{app}")
    assert "not an ELF file" in message and "No such file" in message and listed(brisk) == [row(app)]
    assert "say what to do" in brisk.fails("buildid-cache")


def with_dwz(path):
    Program.find("dwz")("-m", path.with_name("common"), path, shutil.copy(path, path.with_name("twin")))
    strip(path)


def with_split_units(path):
    compile_program("inlined.c", path, "-O2", "-g", "-gsplit-dwarf", "-Wl,--build-id")


def with_package(path):
    compile_program("inlined.c", path, "-O2", "-gdwarf-4", "-gsplit-dwarf", "-Wl,--build-id")
    Program.find("llvm-dwp")(*path.parent.glob("*.dwo"), "-o", f"{path}.dwp")


@pytest.mark.parametrize("prepare", [strip, with_dwz, with_split_units, with_package])
@pytest.mark.parametrize("identified", [True, False])
def test_an_archive_carries_names_inlines_and_lines(brisk, app, prepare, identified):
    if prepare in (strip, with_dwz):
        record_outer(app, identified=identified)
    prepare(app)
    if prepare not in (strip, with_dwz):
        record_outer(app, identified=identified)
    show = ("script", "--inline", "-F", "+srcline")
    before = brisk(*show)
    assert " leaf+" in before and "inlined.c:" in before
    brisk("archive")
    move_to_another_machine()
    assert " outer+" not in brisk(*show)
    if identified:
        Program.find("tar")("xf", "perf.data.tar.bz2", "-C", Path.home() / ".debug")
    else:
        brisk("archive", "--unpack")
    assert brisk(*show) == before


def test_an_archive_carries_kallsyms_and_jit_maps(brisk):
    start = 0xffffffff81000000
    Path("bin/tmp").mkdir(parents=True)
    Path("bin/kallsyms").write_text(f"{start:x} T _text\n{start + 16:x} T schedule\n")
    Path("bin/tmp/perf-4242424.map").write_text("1000 100 compiled\n")
    recording = Recording().kernel_mmap(start, 4096).build_id("[kernel.kallsyms]", bytes(range(20)), KERNEL)
    recording.mmap(4242424, 0x1000, 0x1000, "//anon").sample(pid=4242424, ip=0x1010)
    recording.sample(ip=start + 20, mode=KERNEL, time=2).write()
    brisk("archive", "perf.data", "--kallsyms", "bin/kallsyms", "--symfs", "bin", "-o", "all.tar.bz2")
    move_to_another_machine()
    brisk("archive", "--unpack", "all.tar.bz2")
    assert names_in(brisk) == ["compiled", "schedule"]


def test_archives_go_both_ways_with_perf(brisk, perf, app):
    sampled(app, [symbols_of(app)["outer"][0]]).write()
    perf("buildid-cache", "--add", app)
    if perf.run("archive", status=None).returncode:
        pytest.skip("perf archive is not installed")
    move_to_another_machine()
    brisk("archive", "--unpack")
    assert names_in(brisk) == ["outer"]
    brisk("archive")
    move_to_another_machine()
    Program.find("tar")("xf", "perf.data.tar.bz2", "-C", Path.home() / ".debug")
    assert names_in(perf) == ["outer"]


def test_what_cannot_be_packed_is_named(brisk, app):
    record_outer(app)
    app.unlink()
    assert f"{app} is not in the archive" in brisk.run("archive").stderr


def test_unpacking_writes_nothing_outside_the_cache(brisk, app, built, tmp_path):
    digits, other_digits = build_id_of(app).hex(), "ab" * 20
    outside = tmp_path / "outside"
    outside.mkdir()
    with tarfile.open("bad.tar.bz2", "w:bz2") as archive:
        def add(name, kind=tarfile.REGTYPE, target="", contents=app.read_bytes()):
            member = tarfile.TarInfo(name)
            member.type, member.linkname, member.size = kind, str(target), len(contents) * (kind == tarfile.REGTYPE)
            archive.addfile(member, io.BytesIO(contents))

        add(f"{outside}/{digits}/elf")
        add(f"../../outside/{digits}/elf")
        add(".bashrc")
        add("door", tarfile.SYMTYPE, outside)
        add(f".build-id/{digits[:2]}/{digits[2:]}", tarfile.SYMTYPE, outside)
        add(f"x/{other_digits}/debug", tarfile.LNKTYPE, app)
        add(f"x/{other_digits}/jit", tarfile.FIFOTYPE)
        add(f"door/{digits}/elf")
        add(f"door/{digits}/elf", contents=built["other"].read_bytes())
    assert "7 of its files were left out" in brisk.fails("archive", "--unpack", "bad.tar.bz2")
    assert not list(outside.iterdir()) and app.stat().st_nlink == 1
    assert [path.name for path in Path.home().iterdir()] == [".debug"]
    assert listed(brisk) == [row(app, "/door")] and cached(app).read_bytes() == app.read_bytes()


@pytest.mark.parametrize("keep", [0, 3, 2000])
def test_a_damaged_archive(brisk, app, keep):
    record_outer(app)
    brisk("archive")
    Path("cut").write_bytes(Path("perf.data.tar.bz2").read_bytes()[:keep])
    assert "cut: is " in brisk.fails("archive", "--unpack", "cut") and listed(brisk) == []


CHANGES = {
    "rebuilt": "cp {other} bin/new && mv bin/new bin/app",
    "overwritten": "cat {other} > bin/app",
    "deleted": "rm bin/app",
}


def recorded_names(brisk):
    return {name for name in names_in(brisk, "-G") if name in ("outer", "wrong")}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("change", CHANGES)
def test_record_keeps_the_binary_that_ran(brisk, change, build_id):
    """The file changes during the run, and again after it."""
    require_sampling()
    Path("bin").mkdir()
    for path, name in (("bin/app", "outer"), ("other", "wrong")):
        compile_program("inlined.c", path, "-O1", "-g", f"-DOUTER={name}", f"-Wl,--build-id={build_id}")
    script = "bin/app 100000000 && " + CHANGES[change].format(other="other")
    brisk("record", "-e", "cpu-clock:u", "--", "sh", "-c", script)
    assert recorded_names(brisk) == {"outer"}
    shutil.copy("other", "bin/app")
    assert recorded_names(brisk) == {"outer"}
    shutil.rmtree(Path.home() / ".debug")
    assert recorded_names(brisk) == set()


def test_an_archive_carries_a_binary_without_a_build_id(brisk):
    require_sampling()
    Path("bin").mkdir()
    compile_program("inlined.c", "bin/app", "-O1", "-static", "-Wl,--build-id=none")
    brisk("record", "-e", "cpu-clock:u", "bin/app", 30000000)
    Path("bin/app").unlink()
    brisk("archive")
    move_to_another_machine()
    brisk("archive", "--unpack")
    assert recorded_names(brisk) == {"outer"}


def test_record_keeps_a_binary_that_lived_only_in_a_container(brisk, app, built):
    require_sampling()
    unshare = ["unshare", "--map-root-user", "--mount"]
    if Program.find("unshare").run(*unshare[1:], "mount", "-t", "tmpfs", "none", "bin", status=None).returncode:
        pytest.skip("mount namespaces are not allowed here")
    script = f"mount -t tmpfs none bin && cp {built['other']} bin/app && bin/app 100000000"
    brisk("record", "-e", "cpu-clock:u", "--", *unshare, "sh", "-c", script)
    assert recorded_names(brisk) == {"wrong"}


@pytest.mark.guest
def test_an_arm64_recording_resolves_and_unwinds_here(brisk):
    guest = Guest("arm64", "share")
    guest.compile("inlined.c", "app", "-O2", "-g", "-fomit-frame-pointer")
    guest.add_library("libarchive.so.13")
    guest.run("""
        export HOME=/tmp; cd /tmp
        brisk record -e cpu-clock -F 200 --call-graph dwarf app 50000000 && brisk archive && cp perf.data* /share
    """)
    move_to_another_machine()
    Program.find("tar")("xf", "share/perf.data.tar.bz2", "-C", Path.home() / ".debug")
    stacks = [block.split()[1::2] for block in
              brisk("script", "-i", "share/perf.data", "-F", "ip,sym").replace(" (inlined)", "").split("\n\n")]
    whole = [stack for stack in stacks if stack[:5] == ["leaf", "middle", "outer", "hidden", "main"]]
    assert len(whole) > len(stacks) / 2 and whole[0][-1] == "_start"
