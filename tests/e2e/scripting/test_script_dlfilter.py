"""--dlfilter, and the instruction lengths that filters and scripts are given."""

import os
import platform
import re
from pathlib import Path

import pytest

from support.scripting import BASE
from support.tools import ROOT, Program, compile_program

FLAGS = ("-shared", "-fPIC", "-I", ROOT / "src/scripting")
CHATTY = ("script", "--dlfilter", "chatty.so", "-F", "period")


@pytest.fixture(scope="session")
def chatty_library(tmp_path_factory):
    return compile_program("chatty_filter.c", tmp_path_factory.mktemp("filter") / "chatty.so", *FLAGS)


@pytest.fixture
def chatty(chatty_library):
    Path("chatty.so").symlink_to(chatty_library)


def test_the_manuals_example_before_text_and_scripts(brisk, run):
    source = Path("only.c")
    source.write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/dlfilter.md").read_text(), re.DOTALL)[1])
    compile_program(source, "only.so", *FLAGS)
    only = ("--dlfilter", "only.so", "--dlarg", "parse")
    assert brisk("script", *only, "-F", "period").split() == ["500", "1", "200"]
    assert brisk("script", *only, "-F", "time", "--deltatime").split() == ["0.000000:", "2.000000:", "2.999999:"]
    batch = "def process_batch(batch): print(*batch.period)\n"
    assert run(batch, *only).stdout == "500 1 200\n"
    assert run(batch + "def process_event(event): print(event['symbol'])", *only).stdout == "parse\nparse\n500 1 200\n"


def test_what_a_filter_is_told_and_where_its_text_goes(brisk, chatty):
    assert [" ".join(line.split()) for line in brisk(*CHATTY, "-S", "parse").splitlines()] == [
        "start 1", "early data 500 0", "cycles app parse+0 main line 5 size 128 code 1: 500", "early data 1 0",
        "early data 300 1", "early data 1 1", "early data 200 0", "cycles app parse+0 main line 5 size 128 code 1: 200",
        "stop"]


def test_agrees_with_perf(as_perf, chatty):
    as_perf.prints(*CHATTY)


@pytest.mark.parametrize("function", ["start", "filter_event", "stop"])
def test_a_filter_that_fails(brisk, chatty, function):
    assert f"chatty.so: {function} returned -5" in brisk.fails(*CHATTY, "--dlarg", function)


def test_listing_runs_no_code_of_another_user(brisk, chatty):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.lchown("chatty.so", 65534, -1)
    assert "chatty" not in brisk("script", "--list-dlfilters")


def test_listing_and_wrong_files(brisk, chatty):
    Path("junk.so").write_text("filter_event")
    listing = brisk("script", "-v", "--list-dlfilters")
    assert listing.split()[4:] == ["chatty.so", "prints", "everything", "at", "length"]
    assert "cannot load the filter" in brisk.fails("script", "--dlfilter", "junk.so")
    assert "is no filter" in brisk.fails("script", "--dlfilter", "libm.so.6")
    assert "--dlarg needs --dlfilter" in brisk.fails("script", "--dlarg", "x")


@pytest.mark.release_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="decodes this machine's C library as x86")
def test_instruction_lengths_agree_with_objdump(run, demo):
    library = Path(Program.find("gcc")("-print-file-name=libc.so.6").strip()).resolve()
    listing = Program.find("objdump")("-d", "-j", ".text", "--insn-width=15", library)
    rows = re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+)", listing, re.MULTILINE)
    # One of each kind. objdump joins FWAIT to the instruction that follows it.
    kinds = {(name, code[:5], len(code.split())): (int(address, 16), code.split()) for address, code, name in rows
             if not code.startswith("9b ")}
    recording = demo.empty().mmap(10, BASE * 16, BASE, library)
    for address, _ in kinds.values():
        recording.sample(ip=BASE * 16 + address)
    recording.write()
    result = run("""
        from perf_trace_context import *
        def process_event(event):
            print(perf_sample_insn(perf_script_context).hex())
    """)
    assert len(kinds) > 1000 and result.stdout.split() == ["".join(code) for _, code in kinds.values()]
