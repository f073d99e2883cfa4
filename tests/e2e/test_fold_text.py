"""`fold` on saved `perf script` text and on folded stacks."""

import gzip
import random
from collections import Counter
from pathlib import Path

import pytest

STACKS = """\
app  100/101  [002]    12.000001:        30 cycles:u:
\tffffffff81000010 vfs_read+0x10 ([kernel.kallsyms])
\t            1200 read+0x8 (/usr/lib/libc.so.6)
\t            1100 main+0x4 (/opt/app)

app  100/102  [003]    12.000002:        12 cycles:u:
\t    7f0000000040 hot+0x0 (/tmp/perf-100.map)
\t            2040 [unknown] (/usr/lib/libz.so.1)
\t              40 [unknown] ([unknown])

app  100/101  [002]    12.000003:         7 page-faults:
\t            1100 main+0x4 (/opt/app)

app  100/102  [002]    12.000004:         5 cycles:u:
\tffffffff81000020 vfs_read+0x20 ([kernel.kallsyms])
\t            1200 read+0x8 (/usr/lib/libc.so.6)
\t            1100 main+0x4 (/opt/app)

"""
FOLDED = "app;[unknown];[libz.so.1];hot 12\napp;main;read;vfs_read 35\n"
FRAMES = "\t            1200 leaf+0x8 (/opt/app)\n\t            1100 main+0x4 (/opt/app)\n\n"


@pytest.mark.parametrize(
    "options, expected",
    [
        ([], FOLDED),
        (["--kernel"], "app;[unknown];[libz.so.1];hot 12\napp;main;read;vfs_read_[k] 35\n"),
        (["--jit"], "app;[unknown];[libz.so.1];hot_[j] 12\napp;main;read;vfs_read 35\n"),
        (["--all"], "app;[unknown];[libz.so.1];hot_[j] 12\napp;main;read;vfs_read_[k] 35\n"),
        (["--addrs"], "app;[unknown <40>];[libz.so.1 <2040>];hot 12\napp;main;read;vfs_read 35\n"),
        (["--pid"], FOLDED.replace("app", "app-100")),
        (
            ["--tid"],
            "app-100/101;main;read;vfs_read 30\n"
            "app-100/102;[unknown];[libz.so.1];hot 12\n"
            "app-100/102;main;read;vfs_read 5\n",
        ),
        (["--event-filter", "page-faults"], "app;main 7\n"),
        (["--event-filter=cycles"], FOLDED),
    ],
)
def test_options(brisk, options, expected):
    assert brisk("fold", *options, input=STACKS) == expected


def test_other_events_are_named(brisk):
    assert "--event-filter can choose page-faults" in brisk.run("fold", input=STACKS).stderr
    assert "cycles:u, page-faults" in brisk.fails("fold", "--event-filter", "cycle", input=STACKS)


@pytest.mark.parametrize(
    "text",
    [
        STACKS.replace("\n", "\r\n"),
        "\ufeff" + STACKS,
        "# ========\n# cmdline : perf record -g 1 2.0: x:\n#\n" + STACKS,
        STACKS.expandtabs(4),
        STACKS.replace("\n", "  \n"),
        "\n\n" + STACKS.replace("\n\n", "\n\n\n"),
        "app   100    11.000000: PERF_RECORD_COMM exec: app:100/100\nPERF_RECORD_FINISHED_ROUND\n" + STACKS,
    ],
    ids=["crlf", "bom", "comments", "spaces-for-tabs", "trailing-spaces", "empty-lines", "side-band"],
)
def test_ways_of_saving(brisk, text):
    Path("saved.txt").write_bytes(text.encode())
    result = brisk.run("fold", "saved.txt", "--event-filter", "cycles")
    assert (result.stdout, result.stderr) == (FOLDED, "")


@pytest.mark.parametrize(
    "comm", ["Web Content", "pool 1", "1234", "w [001]", "a 1/2 [3]", "kworker/0:1", "x: y", "1 2.5: z:", "#7", "dd"]
)
def test_thread_names(brisk, comm):
    expected = comm.replace(" ", "_") + "-?/77;main"
    with_stack = f"{comm}    77 [001]    12.000001:          3 cycles: \n{FRAMES}"
    flat = f"{comm:>16}    77    12.000001:          3 cycles:            401100 main+0x4 (/opt/app)\n"
    assert brisk("fold", "--tid", input=with_stack + flat * 2) == f"{expected} 6\n{expected};leaf 3\n"


@pytest.mark.parametrize(
    "heading, thread, weight",
    [
        ("my app    77 cpu-clock: ", "my_app-?/77", 1),
        ("my app    77       5000 cpu-clock: ", "my_app-?/77", 5000),
        ("my app       5000 cpu-clock: ", "my_app-?/?", 5000),
        ("app    70/77    [001] K       12.000000001:         9 cycles: ", "app-70/77", 9),
        ("app    77 2024-05-01 10:00:00.000001    12.000001:          9 cycles: ", "app-?/77", 9),
        ("app    77 [001]    12.000001: sched:sched_switch: prev_comm=app ==> next_pid=0", "app-?/77", 1),
        ("app    77    12.000001:          2 page-faults:     7f0000001000 data+0x0 (/opt/app)", "app-?/77", 2),
        (":-1    -1/-1    [001]    12.000001: cycles: ", ":-1--1/-1", 1),
        ("     app    77   1    12.000001:          9 cycles: ", "app-?/77", 9),
        ("     app    70/77      1    12.000001:          9 cycles: ", "app-70/77", 9),
        ("app ", "app-?/?", 1),
        ("", "?-?/?", 1),
    ],
)
def test_field_layouts(brisk, heading, thread, weight):
    assert brisk("fold", "--tid", input=f"{heading}\n{FRAMES}") == f"{thread};main;leaf {weight}\n"


@pytest.mark.parametrize(
    "line, expected",
    [
        ("             cc1    77    12.000001:          4 cycles:  ffffffff81000010 f+0x1 (/x)", "cc1;f 8"),
        ("             cc1          4  ffffffff81000010 f", "cc1;f 8"),
        ("           401100 f (/x)", "f 2"),
        ("             cc1    77    12.000001:          4 faults:                0           401100 f (/x)", "cc1;f 8"),
        ("             cc1    77 [000]    12.000001: workqueue:queue: work 00000000a1b2c3d4 function g", "cc1 2"),
    ],
)
def test_samples_without_stacks(brisk, line, expected):
    assert brisk("fold", input=f"{line}\n  file.c:12\n" * 2) == expected + "\n"


@pytest.mark.parametrize(
    "comm, frame, expected",
    [
        ("app", "Tree::add(Node*, int)+0x4 (/opt/app)", "Tree::add"),
        ("app", "(anonymous namespace)::f(int) (/opt/app)", "(anonymous namespace)::f"),
        ("app", "net/http.(*Client).Do+0x4 (/opt/app)", "net/http.(*Client).Do"),
        ("app", "Ptr::operator->+0x4 (/opt/app)", "Ptr::operator->"),
        ("app", "f+0x4 (/opt/my app (2)/a (deleted))", "f"),
        ("app", "[unknown] (/opt/my app/a+0x40)", "[a]"),
        ("app", "JS:a;'b' x.js:1 (/tmp/perf-7.map)", "JS:a:b x.js:1_[j]"),
        ("app", "ext4_read+0x4 (/lib/modules/6.1/ext4.ko.xz)", "ext4_read_[k]"),
        ("java", "Ljava/lang/Thread;::run (/tmp/perf-7.map)", "java/lang/Thread:::run_[j]"),
    ],
)
def test_function_names(brisk, comm, frame, expected):
    assert brisk("fold", "--all", input=f"{comm} 7 1.000000: e:\n\t 10 {frame}\n\n") == f"{comm};{expected} 1\n"


@pytest.mark.parametrize("inlined", ["\t 10 inner+0x1 (inlined)\n", "\t 10 inner+0x1\n  a.h:3 (inlined)\n"])
def test_inlined_frames_belong_to_their_callers_binary(brisk, inlined):
    text = f"app 7 1.000000: e:\n{inlined}\t 10 outer+0x1 ([kernel.kallsyms])\n  add.c:9\n\t 20 main (/a)\n  ??:0\n\n"
    assert brisk("fold", "--kernel", input=text) == "app;main;outer_[k];inner_[k] 1\n"


def test_what_is_left_out_is_said(brisk):
    whole = "app 7 1.000000: e:\n" + FRAMES
    result = brisk.run("fold", input="Warning:\n" + whole + "app 7 2.000000: e:\n\t 1200 leaf (/opt/app)\n")
    assert result.stdout == "app;main;leaf 1\n"
    assert "left out line 1," in result.stderr and "the stack at line 6" in result.stderr


def test_folded_input_is_merged_and_otherwise_kept(brisk):
    text = "\ufeff# title\r\nb;f(int) x_[k] 2\r\na;g_[i];h_[j]\t1\r\n\r\nb;f(int) x_[k] 3.0"
    assert brisk("fold", input=text) == "a;g_[i];h_[j] 1\nb;f(int) x_[k] 5\n"


def test_lines_are_in_byte_order(brisk):
    generator = random.Random(1)
    names = ["a", "a b", "a:", "a<", "ab", "é", "A"]
    stacks = [";".join(generator.choices(names, k=generator.randint(1, 4))) for _ in range(30000)]
    expected = "".join(f"{stack} {2 * count}\n" for stack, count in sorted(Counter(stacks).items()))
    assert brisk("fold", input="".join(f"{stack} 2\n" for stack in stacks)) == expected


def test_a_folded_line_may_be_longer_than_a_read(brisk):
    line = "frame;" * 100000 + "leaf 1\n"
    assert brisk("fold", input=line) == line


def test_a_bad_count_fails_but_loses_nothing_else(brisk):
    result = brisk.run("fold", input="a;b 1\na;c 1,000\na;d 2\n", status=1)
    assert result.stdout == "a;b 1\na;d 2\n"
    assert "line 2 ends in '1,000'" in result.stderr


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"Dear reader,\nthis is a letter.\n", "is not a recording"),
        (b"MemTotal: 9 kB\nMemFree: 8 kB\nBuffers: 7 kB\nCached:                6 kB\n", "is not a recording"),
        (b"\x7fELF\0\0\0\0 1\n", "is not text"),
        (gzip.compress(STACKS.encode())[:-9], "damaged"),
        (STACKS.encode("utf-16"), "UTF-16"),
        (b"a 18446744073709551615\nb 1\n", "64 bits"),
        (b"a;" * (9 << 20), "longer than 16 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(brisk, content, message):
    Path("input").write_bytes(content)
    error = brisk.fails("fold", "-i", "input")
    assert "input" in error and message in error


def test_what_a_text_lacks_is_refused(brisk):
    assert "--comms needs a recording" in brisk.fails("fold", "--comms", "app", input=FOLDED)
    assert "--time needs a recording" in brisk.fails("fold", "--time", "1,2", input=STACKS)
    assert "script -F +pid" in brisk.fails("fold", "-p", "app", input=STACKS.replace("100/", ""))
    assert "--max-stack needs a recording" in brisk.fails("fold", "--max-stack", "2", input=STACKS)


def test_mangled_text_never_crashes(brisk):
    generator = random.Random(2)
    pieces = [*" \t\n:()[]/+.-#", "+0x", "[unknown]", " (inlined)", "9" * 21, " " * 17, "\r"]
    lines = []
    for _ in range(5000):
        line = generator.choice(STACKS.splitlines())
        first, last = sorted(generator.choices(range(len(line) + 1), k=2))
        lines.append(line[:first] + "".join(generator.choices(pieces, k=generator.randint(0, 3))) + line[last:])
    assert brisk("fold", "--tid", "--addrs", "--all", input=STACKS * 20 + "\n".join(lines))
