"""Names from ELF files, and the refusal of files that are not the recorded ones."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.binaries import build_id_of, names_in, sampled, symbols_of
from support.perfdata import FEATURE_HOSTNAME, Recording
from support.tools import Program, compile_program, require_sampling

UNKNOWN = "[unknown]"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    return {
        name: compile_program("inlined.c", folder / name, "-O1", "-g", "-Wl,--build-id", *flags)
        for name, flags in {"app": [], "other": ["-DOUTER=wrong"], "no-id": ["-Wl,--build-id=none"]}.items()
    }


@pytest.fixture
def app(built):
    """A copy of the program, with a recording of one sample in `outer` and one in `hidden`."""
    path = Path(shutil.copy(built["app"], "app")).resolve()
    sampled(path, both_functions(path)).write()
    return path


def both_functions(path):
    return [symbols_of(path)[name][0] + 1 for name in ("outer", "hidden")]


def objcopy(*arguments):
    Program.find("objcopy")(*arguments)


def assemble(source, *flags):
    Path("code.s").write_text(".text\n" + source)
    return compile_program(Path("code.s"), "code", "-shared", "-nostdlib", "-Wl,--build-id", *flags)


def function(name, binding="globl", size=16):
    return f'.{binding} "{name}"\n.type "{name}", %function\n"{name}":\n' + f'.size "{name}", {size}\n' * bool(size)


@pytest.mark.parametrize("flags", ["-no-pie", "-static", "-fuse-ld=lld", "-fuse-ld=mold", "-Wl,-z,noseparate-code"])
def test_each_layout_of_segments(brisk, flags):
    if "=" in flags:
        Program.find("ld." + flags.split("=")[1])
    path = compile_program("inlined.c", "app", "-O1", "-Wl,--build-id", flags)
    sampled(path, both_functions(path)).write()
    assert names_in(brisk) == ["outer", "hidden"]


def test_aliases_are_chosen_as_in_perf(brisk, as_perf):
    groups = [
        [function("sized", "weak"), function("unsized_and_longer", size=0), function("last", "weak")],
        [function("weak_and_longer", "weak"), function("local", "local")],
        [function("local_and_longer", "local"), function("global")],
        [function("__underscores"), function("_one")],
        [function("short"), function("much_longer")],
        [function("_ZN1a1bEPKcS1_S1_"), function("_ZN3abc3defEv")],
    ]
    path = assemble("".join("".join(group) + ".zero 16\n" for group in groups))
    start = symbols_of(path)["sized"][0]
    sampled(path, range(start, start + 16 * len(groups), 16)).write()
    as_perf.answers(names_in)
    assert names_in(brisk)[1:] == ["local", "global", "_one", "much_longer", "abc::def"]


@pytest.mark.threads
@pytest.mark.parametrize("count", [100, 1500], ids=["few are needed", "most are needed"])
def test_names_from_a_large_table_are_those_from_a_small_one(brisk, count):
    """A megabyte of names is read only where samples fall, and aliases are chosen only then."""
    generator = random.Random(1)

    def alias(place, number):
        word = "x" * generator.choice([1, 2, 3, 500, 3000 if place < 9 else 4]) + f"{place}_{number}"
        name = generator.choice([word, "_" + word, f"_ZN1a{len(word)}{word}Ev"])
        return function(name, generator.choice(["globl"] * 6 + ["weak", "local"]), generator.choice([16] * 6 + [0, 8]))

    source = function("first") + "".join(
        ".zero 16\n" + "".join(alias(place, n) for n in range(generator.randint(1, 4))) for place in range(1500))
    names = []
    for padding in [1, 1 << 20]:
        path = assemble(source + ".zero 16\n" + function("p" * padding, "local") + ".zero 16\n")
        start = symbols_of(path)["first"][0]
        sampled(path, range(start, start + 16 * count, 4)).write()
        names.append(names_in(brisk, "--jobs", 4))
    assert names[0] == names[1] and len(set(names[0])) > count * 0.9


@pytest.mark.parametrize("is_deleted", [True, False], ids=["deleted", "overwritten"])
def test_a_large_table_whose_file_goes_while_it_is_in_use(brisk, is_deleted):
    early = "e" * 100
    path = assemble("".join(function(name) + ".zero 16\n" for name in [early, "late", "p" * (1 << 20)]))
    start = symbols_of(path)[early][0]
    sampled(path, [start] * 30000 + [start + 16]).write()
    command = [brisk.path, "script", "-F", "ip,sym", "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert early in child.stdout.readline()  # it now waits for the pipe, long before the last sample
        if is_deleted:
            path.unlink()
        else:
            path.write_bytes(path.read_bytes().replace(b"late", b"fake") + b"\0")
        assert child.stdout.readlines()[-1].endswith(" late\n" if is_deleted else " [file has changed]\n")


def test_sizes_labels_and_nesting(brisk):
    path = assemble(
        function("whole", size=48) + ".zero 8\nlabel:\n.zero 8\n" + function("part", size=8) + ".zero 48\n"
        + function("unsized", size=0) + ".zero 32\n" + function("last") + ".zero 16\n")
    start = symbols_of(path)["whole"][0]
    expected = {8: "whole", 16: "part", 24: "whole", 48: UNKNOWN, 95: "unsized", 96: "last"}
    sampled(path, [start + distance for distance in expected]).write()
    assert names_in(brisk) == list(expected.values())


def test_demangling(brisk):
    expected = {
        "_ZNSt6vectorIiSaIiEE9push_backERKi": "std::vector<int, std::allocator<int> >::push_back",
        "_ZN2ns3runEi.cold": "ns::run",
        "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
        "_ZN3app27$LT$T$u20$as$u20$a..Sum$GT$3add17h0123456789abcdefE": "app::<T as a::Sum>::add",
        "_RNvCs15kBYyAo9fc_7mycrate7example": "mycrate::example",
        "_D3std5stdio7writelnFZv": "std.stdio.writeln()",
        "camlStdlib__list__map_12": "Stdlib.list.map_12",
        "_Zbroken": "_Zbroken",
    }
    path = assemble("".join(function(name) + ".zero 16\n" for name in expected))
    sampled(path, sorted(start for name, (start, _) in symbols_of(path).items() if name in expected)).write()
    assert names_in(brisk) == list(expected.values())
    assert names_in(brisk, "--no-demangle") == list(expected)


STUB_USER = """
int puts(const char *), abs(int), taken(void);
static int chosen(void) { return 1; }
static void *resolve(void) { return chosen; }
__attribute__((visibility("hidden"), ifunc("resolve"))) int indirect(void);
void *address(void) { return taken; }
int use(int n) { return puts("x") + abs(n) + taken() + indirect(); }
"""


@pytest.mark.parametrize("triple, flags", [
    ("x86_64", []), ("x86_64", ["-fcf-protection", "-Wl,-z,ibtplt"]), ("x86_64", ["-Wl,-z,now"]),
    ("x86_64", ["-fuse-ld=lld"]), ("x86_64", ["-fuse-ld=mold"]), ("i686", []),
    ("i686", ["-fcf-protection", "-Wl,-z,ibtplt"]), ("aarch64", []), ("aarch64", ["-Wl,-z,pac-plt"]),
    ("powerpc64le", []), ("powerpc64le", ["-mcpu=power10"]), ("riscv64", []),
], ids=str)
def test_every_call_through_a_stub_is_named(brisk, triple, flags):
    for flag in flags:
        if flag.startswith("-fuse-ld="):
            Program.find("ld." + flag.split("=")[1])
    Path("user.c").write_text(STUB_USER)
    path = compile_program(Path("user.c"), "user.so", "-shared", "-fPIC", "-nostdlib", "-fno-builtin", "-Wl,--build-id",
                           *flags, compiler=f"{triple}-linux-gnu-gcc")
    code = Program.find(f"{triple}-linux-gnu-objdump")("--disassemble=use", path)
    calls = re.findall(r"\t(?:call|bl|jalr?)\s+(?:ra,|.* # )?([0-9a-f]+) <(?!__x86)", code)
    targets = [int(target, 16) for target in calls]
    sampled(path, [target + distance for target in targets for distance in (0, 5)]).write()
    names = [re.sub(r"\$\w+$", "@plt", name) for name in names_in(brisk)]
    assert names[::2] == names[1::2]
    # lld and mold keep no symbol for a hidden indirect function but its resolver's.
    assert names[:6:2] == ["puts@plt", "abs@plt", "taken@plt"] and names[6] in ("indirect@plt", "resolve@plt")


def test_a_stripped_file_gives_its_exported_symbols_and_says_so(brisk):
    path = compile_program("inlined.c", "app", "-O1", "-rdynamic", "-Wl,--build-id")
    sampled(path, both_functions(path)).write()
    objcopy("--strip-all", path)
    assert names_in(brisk) == ["outer", UNKNOWN]
    assert "stripped" in brisk.run("script").stderr


@pytest.mark.parametrize("place", [
    "{folder}/app.dbg", "{folder}/.debug/app.dbg", "/usr/lib/debug{folder}/app.dbg", "/usr/lib/debug{folder}/app.debug",
    "/usr/lib/debug/.build-id/{start}/{rest}.debug", "/.debug/.build-id/{start}/{rest}/debug",
])
def test_separate_debug_files(brisk, built, place):
    digits = build_id_of(built["app"]).hex()
    debug = Path("root" + place.format(folder="/opt/bin", start=digits[:2], rest=digits[2:]))
    debug.parent.mkdir(parents=True)
    Path("root/opt/bin").mkdir(parents=True, exist_ok=True)
    objcopy("--only-keep-debug", built["app"], "app.dbg")
    objcopy("--strip-all", "--add-gnu-debuglink=app.dbg", built["app"], "root/opt/bin/app")
    sampled(built["app"], both_functions(built["app"]), name="/opt/bin/app").write()
    shutil.move("app.dbg", debug)
    assert names_in(brisk, "--symfs", "root") == ["outer", "hidden"]
    objcopy("--only-keep-debug", built["other"], debug)
    assert names_in(brisk, "--symfs", "root") == [UNKNOWN] * 2


def test_without_a_build_id_the_checksum_proves_a_debug_file(brisk, built):
    objcopy("--only-keep-debug", built["no-id"], "app.dbg")
    objcopy("--strip-all", "--add-gnu-debuglink=app.dbg", built["no-id"], "app")
    sampled("app", both_functions(built["no-id"]), identified=False).write()
    assert names_in(brisk) == ["outer", "hidden"]
    objcopy("--redefine-sym", "outer=wrong", "app.dbg")
    assert names_in(brisk) == [UNKNOWN] * 2


def test_symbols_embedded_in_gnu_debugdata(brisk, app):
    objcopy("--only-keep-debug", "--strip-all", "--keep-symbol=hidden", app, "mini")
    Program.find("xz")("mini")
    objcopy("--strip-all", "--add-section", ".gnu_debugdata=mini.xz", app)
    assert names_in(brisk) == [UNKNOWN, "hidden"]


@pytest.mark.parametrize("change, cause", [
    (lambda app, built: shutil.copy(built["other"], app), "is not the recorded file"),
    (lambda app, built: shutil.copy(built["no-id"], app), "is not the recorded file"),
    (lambda app, built: app.unlink(), "not found"),
    (lambda app, built: app.write_text("#!/bin/sh\n"), "not an ELF file"),
    (lambda app, built: (app.unlink(), os.mkfifo(app)), "not a regular file"),
], ids=["rebuilt", "without-id", "deleted", "script", "fifo"])
def test_another_file_at_the_path_is_never_used(brisk, app, built, change, cause):
    change(app, built)
    assert names_in(brisk) == [UNKNOWN] * 2
    assert cause in brisk.run("script").stderr
    brisk("buildid-cache", "--add", built["app"])
    assert names_in(brisk) == ["outer", "hidden"]


def test_a_hard_link_in_perfs_cache_that_was_overwritten_is_not_used(brisk, perf, app, built):
    perf("buildid-cache", "--add", app)
    assert app.stat().st_nlink == 2
    shutil.copyfile(built["other"], app)
    assert names_in(brisk) == [UNKNOWN] * 2


def test_one_path_with_two_build_ids(brisk, built):
    recording = Recording()
    for pid, name in enumerate(("app", "other"), 1):
        brisk("buildid-cache", "--add", built[name])
        recording.mmap(pid, 0x10000, 0x3000, "/opt/app", build_id=build_id_of(built[name]))
        recording.sample(pid=pid, time=pid, ip=0x10000 + both_functions(built["app"])[0])
    recording.write()
    assert names_in(brisk) == ["outer", "wrong"]


@pytest.mark.parametrize("how", ["replaced", "overwritten", "overwritten and dated back"])
def test_a_file_without_any_id_is_refused_once_it_changes(brisk, built, how):
    path = Path(shutil.copy(built["no-id"], "app")).resolve()
    status, recording = path.stat(), Recording()
    del recording.features[FEATURE_HOSTNAME]
    inode = (os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0)
    sampled(path, both_functions(path), identified=False, inode=inode, recording=recording).write()
    assert names_in(brisk) == ["outer", "hidden"]
    if how == "replaced":
        os.replace(shutil.copy2(built["other"], "new"), path)
    elif how == "overwritten and dated back":
        path.write_bytes(path.read_bytes().replace(b"outer", b"wrong"))
        os.utime(path, (0, status.st_mtime - 10))
        os.utime("perf.data", (0, status.st_mtime - 5))
    else:
        shutil.copyfile(built["other"], path)
        os.utime(path, (status.st_atime, Path("perf.data").stat().st_mtime + 2))
    assert names_in(brisk) == [UNKNOWN] * 2
    assert "has changed since" in brisk.run("script").stderr


def test_a_hard_link_as_perfs_cache_makes_is_no_change(brisk, built):
    path = Path(shutil.copy(built["app"], "app")).resolve()
    status, recording = path.stat(), Recording()
    del recording.features[FEATURE_HOSTNAME]
    inode = (os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0)
    sampled(path, both_functions(path), identified=False, inode=inode, recording=recording).write()
    os.utime(path, (0, status.st_mtime - 10))
    os.utime("perf.data", (0, status.st_mtime - 5))
    os.link(path, "link")
    assert names_in(brisk) == ["outer", "hidden"]


def test_the_id_that_perf_takes_from_a_file_rebuilt_during_the_run_is_not_trusted(brisk, perf, built):
    require_sampling()
    shutil.copy(built["app"], "app")
    script = f"./app 30000000; cp {built['other']} new; mv new app; ./app 30000000"
    perf("record", "-o", "perf.data", "-e", "cpu-clock:u", "sh", "-c", script)
    rows = [line.split() for line in brisk("script", "-c", "app", "-F", "pid,ip,sym").splitlines()]
    named = {pid for pid, _, name in rows if name == "wrong"}
    assert named == {rows[-1][0]} != {rows[0][0]}
    # Newer versions of perf have the kernel put each file's own id in its mapping.
    assert re.search("replaced during the run|add the recorded file", brisk.run("script").stderr)


def test_an_unproven_file_of_another_machine_names_nothing(brisk, built):
    sampled(built["no-id"], both_functions(built["no-id"]), identified=False, inode=(0, 0, 1, 0)).write()
    result = brisk.run("script")
    assert " outer+" not in result.stdout and "does not say which build" in result.stderr
    assert " outer+" in brisk("script", "--symfs", "/")
    shared = (0, 0, os.stat(built["no-id"]).st_ino, 0)
    sampled(built["no-id"], both_functions(built["no-id"]), identified=False, inode=shared).write()
    assert " outer+" in brisk("script")


def test_another_users_jit_map_needs_force(brisk):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    pid = 5_000_000 + os.getpid()
    path = Path(f"/tmp/perf-{pid}.map")
    Recording().mmap(pid, 0x1000, 0x1000, "//anon").sample(pid=pid, ip=0x1010).write()
    try:
        path.write_text("1000 100 planted\n")
        os.chown(path, 65534, 65534)
        assert names_in(brisk) == [UNKNOWN] and "another user" in brisk.run("script").stderr
        assert names_in(brisk, "--force") == ["planted"]
        os.chown("perf.data", 65534, 65534)
        assert names_in(brisk) == ["planted"]
    finally:
        path.unlink()


def test_damaged_files_do_no_harm(brisk, built):
    """One run reads many copies, each with a few bytes changed or its end cut off."""
    whole, generator, recording = built["app"].read_bytes(), random.Random(1), Recording()
    filled = [index for index, byte in enumerate(whole) if byte or whole[index - 1]]
    start, size = symbols_of(built["app"])["outer"]
    for pid in range(1, 401):
        damaged = bytearray(whole if pid % 20 else whole[:generator.randrange(len(whole))].ljust(1))
        for index in generator.sample(filled, 30):
            damaged[index:index + 1] = [generator.choice([0, 1, 0x7f, 0x80, 0xff, generator.randrange(256)])]
        Path(f"app{pid}").write_bytes(damaged)
        recording.mmap(pid, 0x10000, 0x3000, Path(f"app{pid}").resolve())
        for offset in (0x1030, *range(start, start + size, 16)):
            recording.sample(pid=pid, time=pid, ip=0x10000 + offset)
    recording.write()
    output = brisk("script", "-F", "ip,sym,srcline")
    assert output.count(" outer\n") > 400 and UNKNOWN in output and "inlined.c:" in output
