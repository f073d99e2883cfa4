"""Runs the commands of docs/guide.md. Each conclusion must hold for what they print, and for what the guide shows."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from support.mpi import local_options
from support.tools import BUILD, ROOT, Program, require_sampling

pytestmark = pytest.mark.release_only

EXAMPLES = ROOT / "examples" / "guide"
SECTIONS = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", (ROOT / "docs" / "guide.md").read_text(), re.M))


def session_of(title):
    return "".join(re.findall(r"^```console\n(.*?)^```", SECTIONS[title], re.M | re.S))


def put_on_path(name, *words):
    script = Path("bin", name)
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    script.chmod(0o755)


def run_session(title):
    """Returns all that the commands print. Any that fails ends the test."""
    require_sampling()
    commands = re.findall(r"^\$ (.*)", session_of(title), re.M)
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    Path("bin").mkdir()
    put_on_path("brisk", BUILD / "brisk")
    put_on_path("python3", sys.executable)
    if any(command.startswith("mpirun") for command in commands):
        put_on_path("mpirun", Program.find("mpirun").path, *local_options())
        Program.find("mpicc")
    script = "exec 2>&1\n" + "".join(f"{command}\n[ $? = 0 ] || exit 1\n" for command in commands)
    result = Program.find("bash").run("-c", script, status=None,
                                      env={**os.environ, "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"})
    assert result.returncode == 0, result.stdout
    return result.stdout


def children(text, row):
    """The first column of the first row of a table that ends with this."""
    return float(re.search(rf"^ *([\d.]+)% .*{row} *$", text, re.M)[1])


def line_with(name, code):
    return next(number for number, line in enumerate((EXAMPLES / name).read_text().splitlines(), 1) if code in line)


def a_slow_program(text):
    line = line_with("words.c", "strcmp(")
    assert children(text, r"\] find_entry") > 60 and children(text, rf"find_entry +words\.c:{line}") > 50
    assert float(re.search(r"% +([\d.]+)% +words +\[\.\] find_entry", text)[1]) < children(text, r"\] find_entry") / 2
    assert "wrote flame.svg" in text and f"Line {line} " in SECTIONS["A slow program"]


def a_slow_python_script(text):
    line = line_with("orders.py", "in customers")
    assert children(text, rf"orders\.py:{line} +\[\.\] total_of_known") > 40
    assert f"Line {line}," in SECTIONS["A slow Python script"]


def a_program_that_does_not_scale(text):
    locks = re.findall(r"^ +[\d.]+ +([\d.]+)% .* mutex +(\S+)$", text, re.M)
    assert locks[0][1] == "queue_lock" and float(locks[0][0]) > 20
    assert re.search(r"mutex queue_lock.*\n(?: .*\n)*?  Who held it meanwhile\n.* render_tile < work$", text, re.M)


def a_leak(text):
    """The bound is five standard errors."""
    assert float(re.search(r"~([\d.]+) MiB .* heap-leaked:", text)[1]) == pytest.approx(31.25, abs=14)
    assert float(re.search(r"~([\d.]+) GiB .* heap-allocated:", text)[1]) > 1
    assert children(text, r"\] open_session") > 95


def a_running_server(text):
    """On a loaded machine the workers also wait for a CPU, which adds to either function."""
    assert children(text, r"\] serve") == pytest.approx(200 / 3, abs=15)
    assert children(text, r"\] query_database") > children(text, r"\] render_page")


def a_slow_rank(text):
    assert re.search(r"The others wait for rank 1 .*\n.* furthest behind in update_cells", text)
    assert re.search(r"^ +[\d.]+( +[\d.]+){4} +1 +heat +update_cells$", text, re.M)


def a_regression(text):
    """Without its debug file the C library has no name for the variant of strcmp that runs."""
    assert re.search(r"FAILS +total$", text, re.M) and re.search(r"FAILS +libc\.so\.6 (\S*strcmp|\[|0x)", text)
    assert "exit status 3" in text


CONCLUSIONS = {title: globals()[title.lower().replace(" ", "_")] for title in SECTIONS if session_of(title)}


def test_every_example_is_used():
    assert len(CONCLUSIONS) == 7
    assert all(path.name in "".join(map(session_of, SECTIONS)) for path in EXAMPLES.glob("*.*"))


@pytest.mark.parametrize("title", CONCLUSIONS)
def test_the_shown_output_bears_out_the_text(title):
    CONCLUSIONS[title](session_of(title))


@pytest.mark.parametrize("title", CONCLUSIONS)
def test_the_commands_lead_to_the_same_conclusion(title):
    CONCLUSIONS[title](run_session(title))
