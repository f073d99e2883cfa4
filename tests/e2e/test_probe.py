"""brisk probe, and events that name a function or an SDT. Only programs compiled here are probed."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from support.guest import Guest
from support.recorder import TRACEFS, wait_until
from support.tools import GO_CACHE, WORKLOADS, Program, compile_program

REGISTRY = TRACEFS / "uprobe_events"
SOURCE = (WORKLOADS / "probed.c").read_text().splitlines()
MARKED_LINE = next(number for number, line in enumerate(SOURCE, 1) if "the marked line" in line)
BUILDS = {
    "gcc-O0": ("gcc", "-O0"),
    "gcc-O2": ("gcc", "-O2"),
    "dwarf4-fixed": ("gcc", "-O1", "-gdwarf-4", "-no-pie"),
    "clang-O0": ("clang", "-O0"),
    "clang-O2": ("clang", "-O2"),
}

needs_uprobes = pytest.mark.usefixtures("writable_registry")


@pytest.fixture(scope="session")
def writable_registry(tracefs):
    if not os.access(REGISTRY, os.W_OK):
        pytest.skip("adding uprobes needs root and tracefs")


def sdt_headers():
    found = [path for pattern in ("sys/sdt*.h", "*/sys/sdt*.h") for path in Path("/usr/include").glob(pattern)]
    return found or pytest.skip("<sys/sdt.h> is not installed")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probed")
    built = {}

    def get(kind, source="probed.c"):
        compiler, *flags = BUILDS[kind]
        sdt_headers()
        if (kind, source) not in built:
            built[kind, source] = compile_program(
                source, folder / f"p{uuid.uuid4().hex[:10]}", "-g", *flags,
                compiler=compiler if source.endswith(".c") else None)
        return built[kind, source]
    return get


@pytest.fixture
def program(build):
    return build("gcc-O2")


def installed(text):
    return [line for line in REGISTRY.read_text().splitlines() if str(text) in line]


@contextlib.contextmanager
def removing_probes_of(program):
    try:
        yield
    finally:
        for name in {line.split()[0].split(":")[1] for line in installed(program)}:
            descriptor = os.open(REGISTRY, os.O_WRONLY | os.O_APPEND)
            os.write(descriptor, f"-:{name}".encode())
            os.close(descriptor)


def values(brisk, events, *command):
    """Records, and returns each event's list of {column: text}."""
    brisk("record", "-q", *(word for event in events for word in ("-e", event)), "--", *command)
    found = {event: [] for event in events}
    for line in brisk("script", "-F", "event,trace").splitlines():
        event, _, fields = line.strip().partition(": (")
        found.setdefault(event, []).append(dict(re.findall(r"(\w+)=(\S+)", fields)))
    return found


def column(rows, name):
    return [row[name] for row in rows]


def texts(numbers):
    return [str(number) for number in numbers]


def counts(brisk, events, *command):
    rows = brisk.run("stat", "-x;", "-e", events, "--", *command).stderr.splitlines()
    return {row.split(";")[2]: int(row.split(";")[0]) for row in rows if row.count(";") > 3}


@needs_uprobes
@pytest.mark.parametrize("kind", BUILDS)
def test_probes_count_each_call_with_its_values(brisk, build, kind):
    program = build(kind)
    group = f"probe_{program.name}"
    definitions = {
        "price": "price count label:string",
        "price__return": "price%return $retval:s32",
        f"price_L{MARKED_LINE}": f"probed.c:{MARKED_LINE} count",
        "ship": "ship order->quantity order->tag:string order->state order->place.x order->cents"
                " order->customer:string part=order->parts[2] order->parts far=order->next->quantity takings",
        "weigh": "weigh",
        "drain": "drain left[0]",
        "drain__return": "drain%return",
        "sold": "%sdt_shop:sold",
    }
    if brisk.run("probe", "-x", program, "-D", "drain", status=None).returncode:
        assert not kind.endswith("O0") and "jumps back" in brisk.fails("probe", "-x", program, "-D", "drain")
        del definitions["drain"]
    with removing_probes_of(program):
        words = [f"--add={group}:sold={text}" if name == "sold" else f"--add={text}"
                 for name, text in definitions.items()]
        assert f"{group}:price__return" in brisk.run("probe", "-x", program, *words).stderr
        found = values(brisk, [f"{group}:{name}" for name in definitions], program, 5)
    found = {event.split(":")[1]: rows for event, rows in found.items()}
    prices = texts(2 * i - 5 for i in range(5))
    assert found["price"] == [{"count": str(i), "label": '"tea"'} for i in range(5)]
    assert column(found["price__return"], "arg1") == prices
    assert column(found[f"price_L{MARKED_LINE}"], "count") == texts(range(5))
    assert found["ship"] == [
        {"quantity": price, "tag": '"box"', "state": "17", "x": "-3", "cents": "250", "customer": '"Ada"',
         "part": "30", "parts": "{10,20,30}", "far": "99", "takings": "7"} for price in prices]
    assert len(found["weigh"]) == 10
    assert len(found["drain__return"]) == 5
    if "drain" in found:
        assert column(found["drain"], "left") == ["3"] * 5
    assert found["sold"] == [{"arg1": str(-i), "arg2": "7", "arg3": "42"} for i in range(5)]


@needs_uprobes
def test_vars_joined_to_the_function_and_inlined_parameters(brisk, build):
    program = build("gcc-O0")
    events = [f"uprobe:{program}:price$params", f"uretprobe:{program}:price$vars", f"uprobe:{program}:price:4 $vars",
              f"uprobe:{program}:weigh:2 grams", f"uprobe:{program}:price;sink=label*"]
    entry, leaving, line, inlined, matched = values(brisk, events, program, 2).values()
    assert [set(row) for row in entry] == [{"count", "label"}] * 2
    assert leaving == [{"retval": "-5"}, {"retval": "-3"}]
    assert column(line, "doubled") == ["0", "2"]
    assert column(inlined, "grams") == ["-5", "1000", "-3", "1001"]
    assert len(matched) == 2


@needs_uprobes
def test_unrolled_lines_and_split_functions_count_once_for_each_run(brisk, build):
    Path("u.c").write_text("""#include <stdio.h>
        volatile long sink;
        int rare(int x) {
            if (x % 4) return 1;
            for (int i = 0; i < x; i++) sink += fflush(stdout) * i + fflush(stderr) / x + fflush(0) + (sink ^= x);
            return fflush(0) + fflush(stdout);
        }
        int main(int count, char **words) {
            for (int i = 0; i < count * 10; i++) sink += rare(i);
            for (int i = 0; i < 4; i++)
                sink += i;
            sink = rare(count + 4);
        }
    """)
    program = compile_program(Path("u.c").resolve(), "u", "-g", "-O3", "-funroll-loops")
    assert list(counts(brisk, "uprobe:u:rare,uprobe:u:u.c:11", program).values()) == [11, 4]
    assert "too seldom" in brisk.run("probe", "-x", build("clang-O2"), "-D", "price:4").stderr
    assert not brisk.run("probe", "-x", build("clang-O0"), "-D", "price:4").stderr
    assert "did you mean rare" in brisk.fails("stat", "-e", "uprobe:u:rar:u", "true")


@needs_uprobes
@pytest.mark.parametrize("kind", ["gcc-O0", "gcc-O2"])
def test_cpp_functions(brisk, build, kind):
    program = build(kind, "probed.cpp")
    found = counts(brisk, ",".join(f"uprobe:{program}:{name}" for name in ("Cart::add", "shop::scan", "wrap")), program)
    assert list(found.values()) == [4, 5, 2]
    assert {"shop::Cart::add", "shop::wrap<int>"} <= set(brisk("probe", "-x", program, "--funcs").split())
    if kind == "gcc-O0":
        events = [f"uprobe:{program}:{text}" for text in ("shop::Cart::add items this->total", "pair_of seed",
                                                          "shop::scan code")]
        found = values(brisk, events, program)
        assert found[events[0]] == [{"items": str(i), "total": str(i * (i - 1) // 2)} for i in range(1, 5)]
        assert found[events[1]] == [{"seed": "7"}]
        assert column(found[f"probe_{program.name}:shop_scan"], "code") == ["1", "2", "3"]
        assert column(found[f"probe_{program.name}:shop_scan_1"], "code") == ["-1", "-2"]


@needs_uprobes
def test_direct_events_follow_threads_and_children_and_leave_nothing(brisk, program):
    assert "buildid-cache --add" in brisk.fails("stat", "-e", "sdt_shop:sold", "true")
    brisk("buildid-cache", f"--add={program}")
    assert re.findall(r"(\S+) +\[SDT event\]", brisk("list", "sdt")) == ["sdt_shop:opened", "sdt_shop:sold"]
    found = counts(brisk, f"uprobe:{program}:price:u,sdt_shop:*", program, 100, "everywhere")
    assert found == {f"uprobe:{program}:price:u": 300, "sdt_shop:sold": 300, "sdt_shop:opened": 1}
    assert column(values(brisk, ["sdt_shop:sold"], program, 3)["sdt_shop:sold"], "arg1") == ["0", "-1", "-2"]
    assert b"__brisk_" not in Path("perf.data").read_bytes()
    assert not installed(program)
    assert "did you mean sdt_shop:sold" in brisk.fails("stat", "-e", "sdt_shop:solde", "true")


@needs_uprobes
def test_sdt_from_the_cache_becomes_a_tracepoint(brisk, program):
    group = f"sdt_{program.name}"
    brisk("--buildid-dir", "cache", "buildid-cache", "--add", program)
    assert "sdt_shop:sold" in brisk("--buildid-dir", "cache", "list", "sdt")
    assert re.match(r"p:sdt_shop/sold \S+:0x\w+\(0x\w+\) arg1=",
                    brisk("--buildid-dir", "cache", "probe", "-D", "sdt_shop:sold"))
    with removing_probes_of(program):
        brisk("--buildid-dir", "cache", "probe", f"{group}:sold=sdt_shop:sold")
        assert counts(brisk, f"{group}:sold", program, 9) == {f"{group}:sold": 9}


@needs_uprobes
@pytest.mark.parametrize("command", ["stat", "record"])
def test_nothing_is_left_after_sigkill(brisk, program, command):
    with removing_probes_of(program):
        running = subprocess.Popen(
            [brisk.path, command, "-e", f"uprobe:{program}:price", "--", "sh", "-c", "touch started; exec sleep 60"],
            start_new_session=True)
        try:
            wait_until(Path("started").exists)
            assert installed(program)
            name = installed(program)[0].split()[0][2:].replace("/", ":")
            assert "stop whatever records" in brisk.fails("probe", "--del", name)
        finally:
            os.killpg(running.pid, signal.SIGKILL)
            running.wait()
        wait_until(lambda: not installed(program))


@needs_uprobes
def test_a_probe_whose_owner_is_gone_is_swept_up(brisk, program):
    group = f"old__brisk_{os.stat('/proc/self/ns/pid').st_ino:x}_{2 ** 22 + 1}"
    with removing_probes_of(program):
        brisk("probe", "-x", program, f"{group}:{program.name}=price")
        counts(brisk, f"uprobe:{program}:ship", "true")
        assert not installed(program)


@needs_uprobes
def test_listing_renaming_and_removing(brisk, program):
    group = f"probe_{program.name}"
    with removing_probes_of(program):
        assert "Would add" in brisk.run("probe", "-x", program, "--dry-run", "price").stderr
        assert not installed(program)
        brisk("probe", program, "price", "count")
        assert "exists already" in brisk.fails("probe", "-x", program, "price")
        assert "Invalid register name" in brisk.fails("probe", "-x", program, "-a", "ship", "-a", "trade %nowhere")
        brisk("probe", "-x", program, "-f", "-a", "’price%return’", "-a", "price", "-a", "trade:8")
        assert [" ".join(line.split()) for line in brisk("probe", "--list", f"{group}:*").splitlines()] == [
            f"{group}:price (on price@probed.c in {program} with count)",
            f"{group}:price_1 (on price@probed.c in {program})",
            f"{group}:price__return (on price%return@probed.c in {program})",
            f"{group}:trade_L8 (on trade:8@probed.c in {program})",
        ]
        brisk("probe", "--dry-run", "--del", f"{group}:*")
        brisk("probe", "--del", f"{group}:price* & !*_1")
        assert len(installed(program)) == 2
        assert "no probe matches" in brisk.fails("probe", "--del", f"{group}:price")


@needs_uprobes
def test_awkward_path_and_separate_debug_file(brisk, program, tmp_path):
    copy = tmp_path / "a b#c"
    objcopy = Program.find("objcopy")
    objcopy("--only-keep-debug", "--compress-debug-sections", program, "kept.debug")
    objcopy("--strip-all", "--add-gnu-debuglink=kept.debug", program, copy)
    event = f"uprobe:{copy}:price count"
    assert column(values(brisk, [event], copy, 2)[event], "count") == ["0", "1"]


def test_functions_lines_and_variables(brisk, program):
    assert brisk("probe", "-x", program, "--funcs", "pr* | (d* & !de*)").split() == ["drain", "price"]
    assert "takings" not in brisk("probe", "-x", program, "-F")
    listing = brisk("probe", "-x", program, "--line", "price").splitlines()
    assert listing[0] == f"<price@{WORKLOADS / 'probed.c'}:0>"
    assert f"      4  {SOURCE[MARKED_LINE - 1]}" in listing
    assert brisk("probe", "-x", program, "-L", f"probed.c:{MARKED_LINE - 1}+2").splitlines()[1:] == [
        " " * 9, f"{MARKED_LINE:7}  {SOURCE[MARKED_LINE - 1]}"]
    assert brisk("probe", "-x", program, "--vars", "price") == (
        "Available variables at price\n\t@<price+0>\n\t\tchar*\tlabel\n\t\tint\tcount\n")
    assert "\t\tlong int\ttakings\n" in brisk("probe", "-x", program, "-V", "ship", "--externs")


def test_a_global_of_another_source_file(brisk):
    Path("a.c").write_text("int main(void) { return 0; }\n")
    Path("b.c").write_text("short elsewhere = 3;\n")
    program = compile_program(Path("a.c").resolve(), "a", "b.c", "-g")
    assert re.search(r" elsewhere=@\+\d+:s16$", brisk("probe", "-x", program, "-D", "main elsewhere"))


def test_sources_that_have_moved(brisk):
    Path("a.c").write_text("int main(void)\n{\n\treturn 0;\n}\n")
    program = compile_program(Path("a.c").resolve(), "a", "-g")
    os.renames("a.c", "moved/a.c")
    assert "--source" in brisk.fails("probe", "-x", program, "-L", "main")
    assert "return 0" in brisk("probe", "-x", program, "-L", "main", "--source", "moved")


@pytest.mark.parametrize("definition, message", [
    ("prize", "did you mean price"),
    ("price doubled", "'doubled' is optimised out; available there: count, label"),
    ("price nothing", "'nothing' is no variable; available there: count, label"),
    ("ship order->none", "the members are: tag, quantity, kind"),
    ("ship order.quantity", "write '->' before quantity"),
    ("ship order->place", "the members are: x, y"),
    ("ship order->quantity:string", "only a pointer or an array"),
    ("ship order[", "is none of"),
    ("ship order" + "->next" * 20, "more than 11 pointers"),
    ("price $retval", "FUNCTION%return"),
    ("price%return count", "gone once the function has returned"),
    ("weigh%return", "inlined everywhere"),
    ("price+100000", "beyond the end of price"),
    ("price+x", "not an offset"),
    ("price:1000", "the nearest line"),
    ("other.c:3", "no lines of other.c"),
    ("price@other.c", "not defined in other.c"),
    ("1x=price", "cannot name an event"),
    ("%sdt_shop:none", "has no such SDT"),
    ("", "must come first"),
])
def test_bad_definitions(brisk, program, definition, message):
    assert message in brisk.fails("probe", "-x", program, "--definition", definition)


def test_offset_inside_an_instruction_is_refused(brisk, program):
    listing = Program.find("objdump")("-d", "--disassemble=price", "--no-show-raw-insn", program)
    if "x86-64" not in listing:
        pytest.skip("instructions have one length here")
    starts = [int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):", listing, re.MULTILINE)]
    for offset in range(starts[-1] - starts[0]):
        result = brisk.run("probe", "-x", program, "-D", f"price+{offset}", status=None)
        assert ("inside an instruction" in result.stderr) == (starts[0] + offset not in starts)


def test_missing_debug_data_and_kernel_support(brisk, program, tmp_path, monkeypatch):
    Program.find("strip")("-g", program, "-o", "plain")
    assert "p:probe_plain/price " in brisk("probe", "-x", "plain", "-D", "price")
    for words in (("-D", "price $vars"), ("-L", "price"), ("-V", "price"), ("-D", "probed.c:3")):
        assert "compile it with -g" in brisk.fails("probe", "-x", "plain", *words)
    assert "cannot find absent" in brisk.fails("probe", "-x", "absent", "main")
    assert "only one" in brisk.fails("probe", "-x", "plain", "-F", "-L", "price")
    assert "is no filter" in brisk.fails("probe", "-x", "plain", "--funcs=(a")
    (tmp_path / "tracing" / "events").mkdir(parents=True)
    monkeypatch.setenv("TRACEFS_PATH", str(tmp_path / "tracing"))
    assert "CONFIG_UPROBE_EVENTS" in brisk.fails("probe", "-x", "plain", "price")


def test_module_file(brisk):
    Path("m.c").write_text("int calls;\nstatic int first(void) { return 1; }\n"
                           "int second(int n) { return calls += n + first(); }\n")
    Program.find("gcc")("-g", "-fno-asynchronous-unwind-tables", "-c", "m.c", "-o", "my-driver.ko")
    assert re.fullmatch(r"p:probe/second my_driver:second\+0 n=%\w+:s32 calls=@calls\+0:s32\n",
                        brisk("probe", "-m", "./my-driver.ko", "-D", "second n calls"))


@pytest.mark.release_only
def test_damaged_debug_data(brisk, program):
    whole = program.read_bytes()
    for seed in range(40):
        damaged = bytearray(whole)
        for position in range(0x3000 + seed, len(whole), 211 + seed):
            damaged[position] ^= 1 << seed % 8
        Path("damaged").write_bytes(damaged)
        for definition in ("ship order->place.x $vars", "weigh:2 grams", "%sold"):
            brisk.run("probe", "-x", "damaged", "-D", definition, status=None, timeout=30)


@pytest.mark.guest
@pytest.mark.parametrize("architecture, register", [("amd64", "di"), ("arm64", "x0")])
def test_kprobes_and_uprobes_in_a_guest(tmp_path, architecture, register):
    guest = Guest(architecture, tmp_path / "share")
    os.mkdir("sys")
    for header in sdt_headers():
        shutil.copy(header, "sys")
    guest.compile("probed.c", "probed", "-g", "-O2", "-I.")
    guest.run(f"""
        step add brisk probe -a 'do_mkdirat at=%{register}:s32' -a 'do_mkdirat%return $retval:s32'
        step module brisk probe -m 9p v9fs_vfs_mkdir_dotl
        step list brisk probe --list
        step variable brisk probe 'vfs_read count'
        step record brisk record -e 'probe:*' -- mkdir /tmp/a /tmp/b /tmp/a /share/c
        step script brisk script -F event,trace
        step remove brisk probe --del 'probe:*'
        brisk record -e 'uprobe:probed:ship order->quantity takings' -e uprobe:probed:%sold -- probed 2
        step user brisk script -F trace
        step left cat /sys/kernel/tracing/dynamic_events
    """)
    assert "(on do_mkdirat%return with arg1)" in guest.step("list").stdout
    assert "install its debug package" in guest.step("variable", status=1).stderr
    script = guest.step("script").stdout
    assert re.findall(r"at=(\S+)", script) == ["-100"] * 4
    assert re.findall(r"arg1=(\S+)", script) == ["0", "0", "-17", "0"]
    assert script.count("probe:v9fs_vfs_mkdir_dotl") == 1
    # On arm64, GCC gives arg2 relative to a label that is in no symbol table.
    assert re.findall(r"\) (.*)", guest.step("user").stdout.replace(" arg2=7", "")) == [
        "quantity=-5 takings=7", "arg1=0 arg3=42", "quantity=-3 takings=7", "arg1=-1 arg3=42"]
    assert guest.step("left").stdout == ""


def test_a_return_probe_is_refused_in_go_code(brisk):
    Path("go.c").write_text("""
        __attribute__((used, section(".go.buildinfo"))) static const char information[] = "go";
        int work(void) __asm__("main.work");
        int work(void) { return 1; }
        int in_c(void) { return 1; }
        int main(void) { return work() + in_c(); }""")
    program = compile_program(Path("go.c"), "go")
    assert "is Go code" in brisk.fails("probe", "-x", program, "-D", "work=main.work%return")
    assert brisk("probe", "-x", program, "-D", "work=main.work") and brisk("probe", "-x", program, "-D", "in_c%return")


THROWER = """#include <stdexcept>
    #define KEPT __attribute__((noinline))
    volatile int sink;
    KEPT int check(int x) { if (x % 3 == 0) throw std::runtime_error("three"); return x * 2; }
    KEPT int guard(int x) { try { return check(x) + 1; } catch (std::exception &) { return -1; } }
    KEPT int pass_on(int x) { sink = x; return guard(x + 1); }
    KEPT int leaf(int x) { return x + sink; }
    KEPT int choose(int x) {
        switch (x) {
        case 0: return leaf(x) + 3; case 1: return leaf(7) * 5; case 2: return guard(x) - 1;
        case 3: return leaf(sink) / 3; case 4: return guard(9) ^ 8; case 5: sink = 3; return guard(5) + leaf(2);
        }
        return leaf(guard(x)) + x;
    }
    int main() { for (int i = 0; i < 6; i++) sink = pass_on(i) + leaf(i) + choose(i); }
"""


@needs_uprobes
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exceptions_pass_through_return_probes(brisk, level):
    Path("t.cpp").write_text(THROWER)
    program = compile_program(Path("t.cpp").resolve(), "t", "-g", level)
    events = [f"uretprobe:{program}:{text}" for text in ("check$vars", "guard r=$retval:s32")]
    checked, guarded = values(brisk, events, program).values()
    assert column(checked, "retval") == texts([2, 4, 4, 8, 10, 10])
    assert column(guarded, "r") == texts([3, 5, -1, 5, 9, 11, -1, -1, 11])
    assert brisk("probe", "-x", program, "-D", "leaf%return").startswith("r:")
    if level == "-O2":
        assert "jumping to another function" in brisk.fails("probe", "-x", program, "-D", "pass_on%return")
        some = brisk.run("probe", "-x", program, "-D", "[gp][ua]*%return")
        assert "guard__return" in some.stdout and "left out: pass_on" in some.stderr


def test_probes_that_would_give_wrong_figures_are_refused(brisk):
    Path("w.c").write_text("""struct { int step : 3; } move;
        static int plain(void) { return 1; }
        static void *choose(void) { return plain; }
        int chosen(void) __attribute__((ifunc("choose")));
        static inline void empty(volatile int *left) { while (--*left); }
        volatile int stock;
        int main(void) { empty(&stock); return chosen() + move.step; }""")
    program = compile_program(Path("w.c").resolve(), "w", "-g", "-O2")
    assert "only chooses an implementation" in brisk.fails("probe", "-x", program, "-D", "chosen")
    assert "-1 would read as 7" in brisk.fails("probe", "-x", program, "-D", "main move.step")
    assert ":b3@0/32" in brisk("probe", "-x", program, "-D", "main move.step:u")
    assert "starts with a loop" in brisk.fails("probe", "-x", program, "-D", "empty")


@needs_uprobes
@pytest.mark.release_only
def test_a_go_function_counts_once_when_its_stack_grows(brisk):
    Path("g.go").write_text("""package main
func down(n int) int { var room [100]int; room[n%100] = n; if n == 0 { return 0 }; return down(n-1) + room[3] }
func main() { down(999) }""")
    Program.find("go")("build", "-o", "g", "g.go", env={**os.environ, "GOCACHE": str(GO_CACHE)})
    assert list(counts(brisk, "uprobe:./g:main.down", "./g").values()) == [1000]
