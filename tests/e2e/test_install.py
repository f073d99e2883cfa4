"""An installation of the build under test, moved away from where it was installed. See also tests/packages."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.guest import Guest
from support.installation import OPROFILE_NAMES, check_flame, check_script
from support.tools import BUILD, ROOT, Program

pytestmark = pytest.mark.release_only


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    configured = next(option["value"] for option in options if option["name"] == "prefix")
    Program.find("meson")("install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "staged")
    yield Path(f"{folder}/staged{configured}").rename(folder / "moved here")
    shutil.rmtree(folder)


@pytest.fixture
def tables(brisk):
    return json.loads(brisk("completion", "json"))


@pytest.mark.parametrize("language", ["python", "perl"])
def test_a_moved_installation_works_through_a_link(prefix, language):
    if not (BUILD / "plugins" / language / f"{language}.so").exists():
        pytest.skip(f"brisk was built without its {language} plug-in")
    Path("perf").symlink_to(prefix / "bin" / "brisk")
    (prefix / "bin" / "scripts" / "python").mkdir(parents=True, exist_ok=True)  # someone else's
    check_flame(Program("./perf"))
    check_script(Program("./perf"), language, f"{prefix}/lib/brisk")
    assert "syscall-counts" in Program("./perf")("script", "-l")


def test_links_and_optional_programs_are_installed(prefix):
    for name in OPROFILE_NAMES:
        assert os.readlink(prefix / "bin" / name) == "brisk"
        assert (prefix / "share/man/man1" / f"{name}.1").resolve().name == f"brisk-{name}.1"
    assert (prefix / "bin/brisk-mpi").exists() == (BUILD / "brisk-mpi").exists()
    if (BUILD / "libbrisk-jvmti.so").exists():
        command = Program(prefix / "bin/operf")("--explain", "java", "-agentlib:jvmti_oprofile")
        assert f"{prefix}/" in command and "/lib/brisk/libbrisk-jvmti.so" in command


def test_another_oprofile_is_left_alone():
    Path("bin").mkdir()
    Path("bin/operf").write_text("theirs")
    Path("bin/ocount").symlink_to("operf")
    assert Program(ROOT / "tools/link-oprofile").run("bin", "brisk").stderr.count("another program") == 2
    assert Path("bin/ocount").read_text() == "theirs" and os.readlink("bin/opreport") == "brisk"


def test_pages_and_completions_have_what_help_has(brisk, prefix, tables):
    names = brisk("--list-cmds").split()
    assert set(complete(brisk, "")[1]) == {*names, "help"}
    overview = (prefix / "share/man/man1/brisk.1").read_text().replace("\\-", "-")
    lines = [[name] for name in names] + [
        [command["name"], inner["name"]]
        for command in tables["subcommands"] for inner in command["subcommands"] if "options" in inner
    ]
    assert ["sched", "timehist"] in lines
    lines.remove(["completion", "words"])  # takes --help as a word to complete
    for words in lines:
        shown = set(re.findall(r"^  (?:-., |    )(--[\w-]+)", brisk(*words, "--help"), re.MULTILINE))
        page = (prefix / f"share/man/man1/brisk-{words[0]}.1").read_text().replace("\\-", "-")
        assert f"\\fBbrisk-{words[0]}\\fR(1)" in overview and " ".join(words) in page
        assert shown <= set(re.findall(r"^(?:\\fB-.\\fR, )?\\fB(--[\w-]+)\\fR", page, re.MULTILINE))
        assert shown | {"--help"} == set(complete(brisk, *words, "--")[1])


def test_pages_are_well_formed_and_refer_to_each_other(prefix):
    pages = sorted(prefix.glob("share/man/man?/*"))
    pages = [page for page in pages if not page.is_symlink()]
    text = "".join(page.read_text() for page in pages).replace("\\-", "-")
    references = {f"{name}.{section}" for name, section in re.findall(r"\\fB(brisk[\w-]*)\\fR\((\d)\)", text)}
    assert references == {page.name for page in pages}
    assert "](" not in text and "|---" not in text and "\\(ga\\(ga\\(ga" not in text
    assert Program.find("groff").run("-man", "-ww", "-z", "-Tutf8", "-rLL=78n", *pages).stderr == ""


def complete(brisk, *words):
    otherwise, *lines = brisk("completion", "words", *words).splitlines()
    return otherwise, [line.split("\t")[0] for line in lines]


@pytest.mark.parametrize("line, otherwise, candidates", [
    ("fla", "nothing", "flame"),
    ("--buildid-dir x help fla", "nothing", "flame"),
    ("--buildid-dir ''", "folders", ""),
    ("sched -i time time", "nothing", "timehist"),
    ("sched lat --pre", "nothing", "--preemptions"),
    ("sched record --call-g", "nothing", "--call-graph"),
    ("kvm stat li", "commands", "live"),
    ("kvm stat live --disp", "nothing", "--display"),
    ("record -ge task-c", "nothing", "task-clock"),
    ("record --event={cs,task-c", "nothing", "--event={cs,task-clock"),
    ("record -ecs ''", "commands", ""),
    ("record ls --call-g", "files", ""),
    ("flame -- ''", "commands", ""),
    ("stat --side g", "nothing", "guest"),
    ("report -i ''", "files", ""),
    ("evlist ''", "nothing", ""),
    ("merge x --outp", "nothing", "--output"),
    ("nonesuch --", "nothing", ""),
])
def test_candidates(brisk, line, otherwise, candidates):
    assert complete(brisk, *shlex.split(line)) == (otherwise, candidates.split())


@pytest.mark.guest
def test_the_main_job_on_arm64():
    guest = Guest("arm64", "share")
    guest.compile("named_spin.c", "spinner", "-O1", "-fno-omit-frame-pointer")
    guest.run("""
        step record brisk record -g -F 500 spinner 400
        step script brisk script -F comm,event,ip,sym
        step perf perf script -F comm,event,ip,sym
        step fold brisk fold
        step flame brisk flame -o -
        step one-step brisk flame -F 500 -o - -- spinner 400
    """)
    guest.step("record")
    ours, theirs = (re.findall(r"^\s+\w+ spin$", guest.step(name).stdout, re.MULTILINE) for name in ("script", "perf"))
    assert ours == theirs and len(ours) > 20 and "cycles" in guest.step("script").stdout
    assert re.search(r"^spinner;.*;main;spin \d+$", guest.step("fold").stdout, re.MULTILINE)
    for name in ("flame", "one-step"):
        assert ">spin<" in guest.step(name).stdout and ">main<" in guest.step(name).stdout


def test_the_static_brisk_has_a_stand_in_for_each_function_of_isal(brisk):
    """Only `./dev package` links it, and that does not run with these tests."""
    nm = Program.find("nm")
    used = set(re.findall(r" U (isal_\w+)", nm("-D", brisk.path)))
    assert used and used == set(re.findall(r" T (isal_\w+)", nm(BUILD / "packaging/libstatic-linkage.a")))
