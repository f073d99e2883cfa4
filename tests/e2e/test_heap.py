"""`record --heap`. With an interval of 1 every figure is exact, so most tests use that."""

import ctypes.util
import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.pythons import Stacks
from support.recorder import background
from support.tools import Program

pytestmark = pytest.mark.usefixtures("warm_cache")

SAMPLED = "record", "-e", "cpu-clock:u", "--heap"
EXACT = *SAMPLED, "--heap-interval", 1
MIB = 1 << 20
FORMS = {"by_malloc": 1001, "by_calloc": 1002, "by_realloc": 1003, "by_reallocarray": 1004, "by_memalign": 1005,
         "by_aligned_alloc": 1024, "by_posix_memalign": 1007, "by_valloc": 1008, "by_strdup": 13, "failing": 0,
         "by_mmap": 6 * MIB, "reserving": 0, "by_mremap": 3 * MIB, "before_realloc": 0, "before_mremap": 0}


@pytest.fixture
def patterns(programs):
    return programs("heap_patterns.c", "-g", "-fomit-frame-pointer", "-fno-builtin", "-pthread", "-Wl,--no-as-needed",
                    "-lm", "-ldl")


def check(brisk, event, expected):
    stacks = Stacks(brisk, "--event-filter", f"heap-{event}")
    assert {name: stacks.weight(f";{name};") for name in expected} == expected
    return stacks


def build(compiler, name, text, *flags):
    Path(name).write_text(text)
    Program.find(compiler)("-g", name, "-o", Path(name).stem, *flags)
    return f"./{Path(name).stem}"


def over(allocator):
    library = ctypes.util.find_library(allocator) or pytest.skip(f"lib{allocator} is not installed")
    return "env", f"LD_PRELOAD={library}"


ALLOCATORS = pytest.mark.parametrize("allocator", ["c", "jemalloc", "tcmalloc_minimal"])


@ALLOCATORS
def test_every_form_is_charged_to_its_caller(brisk, patterns, allocator):
    brisk(*EXACT, *over(allocator), patterns, "forms")
    check(brisk, "peak", FORMS | {"spike": 50 * MIB, "after_spike": 0})
    leaked = check(brisk, "leaked", FORMS | {"spike": 0, "after_spike": MIB})
    assert leaked.weight(";main;(forms;)?by_malloc;$") == 1001
    check(brisk, "allocated", {"before_realloc": 77, "by_mmap": 8 * MIB, "before_mremap": MIB, "spike": 50 * MIB})
    check(brisk, "freed", {"before_realloc": 77, "by_mmap": 2 * MIB, "by_malloc": 0})


OWN_FORMS = """
    #include <stdlib.h>
    #define WEAK __attribute__((weak))
    WEAK void *mallocx(size_t, int), *rallocx(void *, size_t, int), *tc_malloc(size_t), *tc_realloc(void *, size_t);
    WEAK void dallocx(void *, int), sdallocx(void *, size_t, int), tc_free(void *), tc_free_sized(void *, size_t);
    void by_jemalloc() { dallocx(malloc(100), 0), sdallocx(malloc(200), 200, 0), rallocx(mallocx(300, 0), 400, 0); }
    void by_tcmalloc() { tc_free(malloc(100)), tc_free_sized(malloc(200), 200), tc_realloc(tc_malloc(300), 400); }
    void by_c() { free(malloc(100)), free(malloc(200)), realloc(malloc(300), 400); }
    int main() { sdallocx ? by_jemalloc() : tc_free ? by_tcmalloc() : by_c(); }
"""


@ALLOCATORS
@pytest.mark.parametrize("binding", ["lazy", "now", "opened"])
def test_an_allocators_own_functions_count_and_no_other_seems_to_be_there(brisk, allocator, binding):
    if binding == "opened":
        library = build("gcc", "own.c", OWN_FORMS, "-fno-builtin", "-shared", "-fPIC")
        command = build("gcc", "open.c", """
            #include <dlfcn.h>
            int main(int count, char **words) { ((int (*)())dlsym(dlopen(words[1], RTLD_LAZY), "main"))(); }
        """, "-ldl"), library
    else:
        command = [build("gcc", "own.c", OWN_FORMS, "-fno-builtin", f"-Wl,-z,relro,-z,{binding}")]
    brisk(*EXACT, *over(allocator), *command)
    function = "by_" + allocator.split("_")[0]
    check(brisk, "allocated", {function: 1000})
    check(brisk, "leaked", {function: 400})


@ALLOCATORS
def test_operators_count_once_and_still_throw(brisk, allocator):
    program = build("g++", "operators.cpp", """
        #include <new>
        struct alignas(256) Wide { char bytes[512]; };
        volatile unsigned long huge = -1ul / 4;
        void plain() { new char[3000]; delete[] new char[500]; }
        void aligned() { new Wide; delete new Wide; }
        void quiet() { new (std::nothrow) long; }
        int main() {
            plain(), aligned(), quiet();
            try { return !new char[huge] + 1; } catch (std::bad_alloc &) { return 0; }
        }
    """, "-std=c++17")
    brisk(*EXACT, *over(allocator), program)
    assert check(brisk, "leaked", {"plain": 3000, "aligned": 512, "quiet": 8}).weight(";plain;$") == 3000
    check(brisk, "allocated", {"plain": 3500, "aligned": 1024})


def test_fortran(brisk):
    brisk(*EXACT, build("gfortran", "grid.f90", """
        subroutine grow()
            real(8), pointer :: cells(:)
            allocate(cells(1000))
        end subroutine
        call grow()
        end
    """))
    check(brisk, "leaked", {"grow_?": 8000})


def test_estimates_hold_for_every_size_within_the_stated_error(brisk, patterns):
    brisk(*SAMPLED, "--heap-interval", "16K", patterns, "sizes")
    stacks, each = Stacks(brisk, "--event-filter", "heap-allocated"), 65536000
    for name in "tiny", "small", "near_interval", "large":
        assert abs(stacks.weight(f";{name};") - each) < 5.5 * (each * 16384) ** 0.5, name
    [event] = (event for event in json.loads(brisk("summary", "--json"))["events"] if event["name"] == "heap-allocated")
    # The root of the sum of size ** 2 / expm1(size / interval) over all blocks.
    assert event["standard_error"] == pytest.approx(1668000, rel=0.05)
    assert abs(event["sampled_total"] - 4 * each) < 5.5 * event["standard_error"]


@pytest.mark.threads
def test_threads_free_for_each_other_and_fork(brisk, patterns):
    assert "heap" not in brisk.run(*EXACT, "--threads=2", patterns, "threads").stderr
    check(brisk, "leaked", {"produce": 0, "in_thread": 24 * 3000, "in_child": 24 * 5000})
    check(brisk, "peak", {"produce": 24 * 400 * 100})
    check(brisk, "freed", {"produce": 24 * 400 * 100})


def test_exec_and_a_kill_leave_a_true_recording(brisk, patterns):
    brisk.run(*EXACT, patterns, "exec", status=None)
    check(brisk, "leaked", {"by_malloc": 1001, "by_calloc": 1002, "spike": 0})
    check(brisk, "peak", {"spike": 50 * MIB, "by_calloc": 0})


def test_libraries_are_seen_from_their_constructors_and_named_after_they_are_gone(brisk, patterns):
    def library(name, size, attribute=""):
        return build("gcc", f"{name}.c", f"void *malloc(unsigned long); {attribute} void {name}() {{ malloc({size}); }}"
                     f"void enter() {{ {name}(); }}", "-shared", "-fPIC", "-fno-builtin")

    early = library("early", 300, "__attribute__((constructor))")
    thrower = build("g++", "thrower.cpp", 'volatile unsigned long huge = -1ul / 4; extern "C" void enter() {'
                    "try { new char[huge]; } catch (...) { return; } __builtin_trap(); }", "-shared", "-fPIC")
    brisk(*EXACT, "env", f"LD_PRELOAD={early}", patterns, "plug-ins", library("first", 100),
          library("other", 200), thrower)
    check(brisk, "leaked", {"early": 300, "first": 100, "other": 200})


@pytest.mark.parametrize("stacks", [(), ("--call-graph", "unwind")])
def test_an_array_is_charged_to_its_python_line(brisk, stacks):
    pytest.importorskip("numpy")
    Path("arrays.py").write_text("import numpy\ndef make():\n    numpy.empty(1)\n"
                                 "    return numpy.empty(50_000_000)\nmake()\n")
    brisk(*SAMPLED, *stacks, sys.executable, "arrays.py")
    peak = Stacks(brisk, "--event-filter", "heap-peak", "--srcline")
    assert peak.weight(r";make[^;]*:4;") == pytest.approx(400_000_000, rel=0.01)


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGKILL])
def test_the_program_runs_on_without_its_recorder(brisk, patterns, stop):
    with background(brisk.path, *EXACT, patterns, "flood", stdin=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        os.kill(recorder.pid, stop)
        print(file=recorder.stdin, flush=True)
        assert recorder.stdout.readline() == "done\n"
        if stop == signal.SIGSTOP:
            os.kill(recorder.pid, signal.SIGCONT)
            lost = int(recorder.communicate()[1].split(" sampled allocations and 0 frees were lost")[0].split()[-1])
            check(brisk, "allocated", {"flood": 8 * (100000 - lost)})
            check(brisk, "leaked", {"flood": 0})


def test_what_cannot_be_seen_is_said(brisk, patterns):
    static = build("gcc", "static.c", "int main() {}", "-static")
    assert "./static, which is static" in brisk.fails(*SAMPLED, static)
    assert "the heap of static is missing" in brisk.run(*SAMPLED, "env", static).stderr
    own = build("gcc", "own.c", """#include <string.h>
        _Alignas(16) char pool[1 << 22]; long used;
        void *malloc(size_t size) { used += size = (size + 15) & -16; return pool + used - size; }
        void *calloc(size_t count, size_t size) { return malloc(count * size); }
        void *realloc(void *old, size_t size) { return old ? memmove(malloc(size), old, size) : malloc(size); }
        void free(void *block) {}
        int main() {}""", "-fno-builtin")
    assert "the heap of own shows only" in brisk.run(*SAMPLED, own).stderr
    assert "heap-peak" in brisk.fails("flame", "--heap", "--heap-interval", "3G", "--", patterns)
    assert "No such file" in brisk.fails(*SAMPLED, "./missing")
    assert "needs a command" in brisk.fails(*SAMPLED, "--no-inherit", patterns)
    assert "--delay" in brisk.fails(*SAMPLED, "--delay", 5, patterns)
    assert "needs --heap" in brisk.fails("record", "--heap-interval", 1, patterns)


def test_bytes_are_printed_as_bytes(brisk, patterns, perf):
    brisk("flame", "--heap", "--", patterns, "kill", status=None)
    assert "50.00 MiB of heap-peak" in Path("flame.svg").read_text()
    brisk.run(*EXACT, patterns, "kill", status=None)
    peak = "--event-filter", "heap-peak"
    for text in brisk("report", "--stdio", *peak), brisk("diff", *peak, "perf.data", "perf.data"):
        assert text.count("heap-") == 1 and "spike" in text and "by_calloc" not in text
    assert "52428800 bytes (50.00 MiB)" in brisk("report", "--stdio")
    assert "heap-leaked" in brisk.fails("report", "--stdio", "--event-filter", "heap")
    assert "50.00 MiB 0 B heap-peak" in " ".join(brisk("summary").split())
    brisk("export", "--format", "pprof", "--event-filter", "heap-peak", "-o", "peak.pb.gz")
    assert b"bytes" in gzip.decompress(Path("peak.pb.gz").read_bytes())
    brisk("reduce", "-o", "run.brisk")
    brisk("flame", "--heap", "-i", "run.brisk", "-o", "reduced.svg")
    assert "50.00 MiB of heap-peak" in Path("reduced.svg").read_text()
    ranks = brisk("report", "--ranks", "-i", "run.brisk", *peak)
    assert "50.00 MiB" in ranks and ranks.count("# Event '") == 1
    assert "spike" in perf("script", "-i", "perf.data")


def test_children_of_system_and_popen(brisk):
    child = build("gcc", "child.c", "#include <stdlib.h>\nvoid keep(void) { malloc(1234); }\nint main() { keep(); }",
                  "-w", "-fno-builtin")
    parent = build("gcc", "parent.c", f"""#include <stdio.h>
        #include <stdlib.h>
        int main() {{ return system("{child}") | pclose(popen("{child}", "r")); }}""")
    assert "missing" not in brisk.run(*EXACT, parent).stderr
    check(brisk, "leaked", {"keep": 2 * 1234})
