"""
What `./dev package` built, in roots of our own, and an installation from a clone. They take minutes and some need
root, so only `./dev package --check` runs them.
"""

import gzip
import os
import platform
import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.installation import OPROFILE_NAMES, check_flame, check_script
from support.page_data import page_data
from support.sysfs import make_sysfs
from support.terminal import terminal  # noqa: F401
from support.tools import BUILD, ROOT, Program, compile_program

PACKAGES = BUILD / "package"
LONG = 3600


class ProgramInRoot(Program):
    """Runs in the root's /work. /proc and /dev are mounted only in the process's own namespace."""

    ENTER = 'for name in proc dev sys; do mount --rbind /$name "$0/$name"; done; exec unshare -R "$0" -w /work "$@"'

    def __init__(self, root, path):
        super().__init__("unshare")
        self.words = ["--mount", "sh", "-ec", self.ENTER, root, path]

    def run(self, *arguments, **options):
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/work", "DEBIAN_FRONTEND": "noninteractive"}
        return super().run(*self.words, *arguments, env=environment, **options)


@pytest.fixture
def empty_root(tmp_path, monkeypatch):
    if os.geteuid() or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs root, and a mount namespace")
    root = tmp_path / "root"
    for name in ("proc", "dev", "sys", "tmp", "work"):
        (root / name).mkdir(parents=True)
    monkeypatch.chdir(root / "work")
    yield root
    shutil.rmtree(root)


@pytest.fixture
def debian_root(empty_root):
    """A minimal system of this one's release, which is kept as a tar file between runs."""
    release = Program("sh")("-c", ". /etc/os-release; echo $VERSION_CODENAME").strip()
    kept = BUILD / f"root-{release}.tar"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as folder:
            Program.find("debootstrap")("--variant=minbase", release, f"{folder}/root", timeout=LONG)
            Program("tar")("-C", f"{folder}/root", "-cf", f"{folder}/tar", ".")
            shutil.move(f"{folder}/tar", kept)
    Program("tar")("-C", empty_root, "-xf", kept)
    for name in ("hosts", "resolv.conf"):
        shutil.copy(f"/etc/{name}", empty_root / "etc")
    return empty_root


def package(name):
    return next(PACKAGES.glob(f"{name}_*.deb"))


def test_lintian_has_nothing_against_the_packages():
    Program.find("lintian")("--fail-on", "error,warning", package("brisk"), package("brisk-oprofile"), timeout=LONG)


def test_the_deb_from_installation_to_removal(debian_root):
    brisk, shell = ProgramInRoot(debian_root, "brisk"), ProgramInRoot(debian_root, "sh")

    def apt(words):
        shell("-c", f"apt-get -qq -y -o Dpkg::Options::=--force-unsafe-io {words}", timeout=LONG)

    for name in ("brisk", "brisk-oprofile"):
        shutil.copy(package(name), f"{name}.deb")
    apt("update")
    apt("--no-install-recommends install ./brisk.deb")
    assert not re.search("^(libpython|libperl|libopenmpi|openjdk)", shell("-c", "dpkg-query -W"), re.MULTILINE)
    check_flame(brisk)
    assert "install Python" in brisk.fails("script", "-s", "events-per-second.py")
    assert "install libarchive" in brisk.fails("archive")

    optional = Program("dpkg-deb")("--show", "--showformat=${Recommends}, ${Suggests}", "brisk.deb")
    wanted = [name for name in re.findall(r"(?:^|, )([^ ,]+)", optional) if not re.search("mpi|jre|brisk", name)]
    apt(f"--no-install-recommends install ./brisk-oprofile.deb linux-perf {' '.join(wanted)}")
    for language in ("python", "perl"):
        check_script(brisk, language, "/usr/lib/brisk")
    brisk("archive")
    assert "perf version" in shell("-c", "perf version") and "operf" in shell("-c", "operf --help")
    assert all((debian_root / f"usr/share/man/man1/{name}.1.gz").exists() for name in OPROFILE_NAMES)

    apt("purge brisk")
    assert not [*debian_root.glob("usr/**/*brisk*"), *debian_root.glob("usr/bin/operf")]


def test_the_static_brisk_alone_in_a_root(empty_root):
    shutil.copy(PACKAGES / "brisk", empty_root)
    brisk = ProgramInRoot(empty_root, "/brisk")
    compile_program("named_spin.c", "spinner", "-O1", "-static")
    brisk("flame", "-e", "cpu-clock:u", "--", "./spinner", 40)
    assert ">spin<" in Path("flame.svg").read_text()
    brisk("record", "-o", "perf.data", "--call-graph", "dwarf", "-z", "-e", "cpu-clock:u", "./spinner", 40)
    assert ";main;spin " in brisk("fold") and " spin" in brisk("report", "--stdio")
    brisk("export", "--format", "sqlite", "-o", "samples.db")
    brisk("archive")
    brisk("--buildid-dir", "other", "archive", "--unpack", "perf.data.tar.bz2")
    assert list(Path("other").glob("**/spinner"))

    lacking = re.findall(r"(\S+): \[ OFF \]", brisk("version", "--build-options"))
    assert {"libpython", "libperl", "dlfilter", "debuginfod", "jvmti"} <= set(lacking)
    assert not {"libpfm4", "libarchive", "libslang"} & set(lacking)
    for line in ("script -s x.py", "script -s x.pl", "script -l", "script --dlfilter x.so", "script --list-dlfilters",
                 "buildid-cache --debuginfod=file:///none --add spinner"):
        assert "this static brisk cannot" in brisk.fails(*line.split())

    assert "there is no user 'guest'" in brisk.fails("record", "-o", "x", "-u", "guest")
    (empty_root / "etc").mkdir()
    (empty_root / "etc/passwd").write_text("guest:x:54321:54321::/:/bin/sh\n")
    assert "user 'guest' runs no process" in brisk.fails("record", "-o", "x", "-u", "guest")


def test_the_static_brisk_has_its_libraries_built_in(terminal, monkeypatch):  # noqa: F811
    static = Program(PACKAGES / "brisk")
    if platform.machine() == "x86_64":
        environment = {"LIBPFM_FORCE_PMU": "skl", "SYSFS_PATH": str(make_sysfs("sys", "intel"))}
        assert "    L2_RQSTS:MISS\n" in static("list", "pfm", env=environment)
        assert "L2_RQSTS" in static("completion", "words", "stat", "-e", "L2_RQ", env=environment)
    check_flame(static)
    monkeypatch.setattr("support.terminal.BUILD", PACKAGES)
    terminal.start("report").wait("spin")
    terminal.quit()


def test_the_static_brisk_packs_and_unpacks_as_the_ordinary_one():
    """The names are random, so that the packed data fill more than one buffer."""
    names = random.Random(1)
    Path("stacks.gz").write_bytes(gzip.compress(b"".join(
        b"main;f%x 1\n" % names.getrandbits(400) for _ in range(30000))))
    static, ordinary = (page_data(Program(folder / "brisk"), "-i", "stacks.gz") for folder in (PACKAGES, BUILD))
    assert static == ordinary and len(str(static)) > 3000000


def test_the_static_brisk_asks_getent_for_other_users(monkeypatch):
    Path("getent").write_text('#!/bin/sh\n[ "$*" = "passwd -- remote" ] && echo remote:x:54321:1::/:/bin/sh\n')
    Path("getent").chmod(0o755)
    monkeypatch.setenv("PATH", os.getcwd())
    static = Program(PACKAGES / "brisk")
    assert "user 'remote' runs no process" in static.fails("record", "-o", "x", "-u", "remote")
    assert "there is no user 'other'" in static.fails("record", "-o", "x", "-u", "other")


def test_a_clone_is_installed_and_then_deleted(tmp_path):
    Program.find("git")("clone", "-q", f"file://{ROOT}", "clone")
    Program("clone/dev")("install", tmp_path / "full", timeout=LONG)
    meson = Program.find("meson")
    meson("configure", "clone/build", "-Dauto_features=disabled", "--prefix=/opt/b", "--libdir=lib64", "--bindir=x/y")
    meson("install", "-C", "clone/build", "--destdir", tmp_path / "bare", timeout=LONG)
    shutil.rmtree("clone")

    brisk = Program(tmp_path / "full/bin/brisk")
    check_flame(brisk)
    for language in ("python", "perl"):
        check_script(brisk, language, tmp_path / "full")
    bare = Program(tmp_path / "bare/opt/b/x/y/brisk")
    check_flame(bare)
    assert "syscall-counts" in bare("script", "-l")
    assert "has no Python plug-in" in bare.fails("script", "-s", "names.py")
    assert not [*Path("bare").glob("**/*.so"), *Path("bare").glob("**/brisk-mpi")]


SHELLS = {
    "bash": ("bash --norc", "PS1='ready '; source <(brisk completion bash)"),
    "zsh": ("zsh -f", "PS1='ready '; autoload compinit; compinit -uD; source <(brisk completion zsh)"),
    "fish": ("fish -N", "function fish_prompt; echo 'ready '; end; set fish_autosuggestion_enabled 0; "
             "brisk completion fish | source"),
}
TYPED = {
    "fla": "flame",
    "sched timeh": "sched timehist",
    "sched latency --pree": "sched latency --preemptions",
    "record -e task-c": "record -e task-clock",
    "record --event=cs,task-c": "record --event=cs,task-clock",
    "stat -e L2_RQSTS:ALL_CODE_R,task-c": "stat -e L2_RQSTS:ALL_CODE_R,task-clock",
    "report -i one": "report -i one.data",
    "report --input=one": "report --input=one.data",
    "report --symfs on": "report --symfs only/",
    "record -g sha256s": "record -g sha256sum",
    "flame -- cat one": "flame -- cat one.data",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes(shell, terminal, monkeypatch):  # noqa: F811
    command, setup = SHELLS[shell]
    Program.find(shell)
    Path("one.data").touch(), Path("only").mkdir()
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    terminal.tmux("new-session", "-d", "-x", 200, command)
    terminal.press(setup, "Enter").wait("^ready$")
    for typed, completed in TYPED.items():
        terminal.press("C-u", "C-l").wait("^ready$", without="^ready brisk")
        terminal.press(f"brisk {typed}", "Tab").wait(f"^ready brisk {re.escape(completed)}$")
