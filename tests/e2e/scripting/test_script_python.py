"""Python handlers: what they are given, and what happens when they fail."""

import ast
import os
import re
import signal
import struct
import subprocess
import time

import pytest

from support import perfdata as pd
from support.scripting import BASE, FIELDS, request, script_file
from support.tools import ROOT

PRINT_EACH = "def process_event(event): print(event)"


def values(result):
    return [ast.literal_eval(line.replace("<NULL>", "None")) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    "language, text, output",
    re.findall(r"```(python|perl)\n(.*?)```\n```output\n(.*?)```", (ROOT / "docs/scripting.md").read_text(), re.DOTALL),
    ids=lambda value: value[:20],
)
def test_the_manuals_examples(run, language, text, output):
    if "import pandas" in text or "import numpy" in text:
        pytest.importorskip("numpy")
    assert run(text, language=language).stdout == output


def test_the_dictionary(run, demo):
    first, second, _ = values(run(PRINT_EACH))
    inner, outer = first.pop("callchain")
    assert struct.unpack_from("II", first.pop("attr")) == (pd.HARDWARE, 128)
    assert len(first.pop("dso_bid")) == 40
    assert first == {
        "ev_name": "cycles", "raw_buf": b"", "comm": "app", "dso": str(demo.program), "dso_map_start": BASE,
        "dso_map_end": BASE + 0x4000, "symbol": "parse", "symoff": 0, "brstack": [], "brstacksym": [], "iregs": "",
        "uregs": "",
        "sample": {
            "pid": 10, "tid": 10, "cpu": 0, "ip": demo.parse, "time": 1, "period": 500, "phys_addr": 0, "addr": 0,
            "values": [(0, 0, None)], "weight": 0, "transaction": 0, "datasrc": 0x5080021, "cpumode": 2,
            "datasrc_decode": "|OP N/A|LVL N/A|SNP N/A|TLB N/A|LCK N/A|BLK  N/A",
        },
    }
    assert inner["sym"] == {"start": demo.parse - BASE, "end": demo.main - BASE, "binding": 1, "name": "parse"}
    assert (outer["ip"], outer["sym"]["name"], outer["sym_off"]) == (demo.main + 8, "main", 8)
    assert (second["symbol"], second["symoff"], second["sample"]["period"]) == ("main", 1, 300)


def varied(demo):
    """Samples whose keys come and go."""
    kinds = FIELDS | pd.ADDR | pd.CALLCHAIN
    faults = pd.Event("faults", pd.SOFTWARE, 2, kinds)
    branches = pd.Event("branches", sample_type=FIELDS | pd.BRANCH_STACK | pd.REGS_INTR, interrupt_registers=3)
    recording = demo.empty(pd.Event(sample_type=kinds), faults, branches).comm(11, "other")
    for number in range(60):
        ip = (demo.parse, demo.main, BASE, 0x10, demo.main + 2)[number % 5]
        recording.sample(
            (0, 0, 0, 1, 0, 2, 0)[number % 7], ip, 10 + (number % 11 == 0), time=number + 1, cpu=number % 2,
            addr=demo.main * (number % 3), callchain=[pd.CONTEXT_USER, ip, demo.main, demo.main][: 1 + number % 4],
            branches=[(demo.main + 1, demo.parse, True, 9)], registers=[number, 2])
    return recording.side_band(pd.SWITCH, b"", 10, time=70, misc=1 << 13)


def test_branches_registers_and_data_addresses(run, demo):
    varied(demo).write()
    events = values(run(PRINT_EACH))
    branch = next(event for event in events if event["ev_name"] == "branches")
    assert branch["brstacksym"] == [{"from": "main+0x1", "to": "parse+0x0", "pred": "M", "in_tx": "-", "abort": "-"}]
    assert (branch["brstack"][0]["cycles"], branch["iregs"]) == (9, "   AX:0x5    BX:0x2 ")
    assert {event["sample"].get("addr_symbol") for event in events if event["ev_name"] == "faults"} == {"main", None}
    assert {("dso" in event, "symbol" in event) for event in events} == {(True, True), (True, False), (False, False)}
    manual = (ROOT / "docs/scripting.md").read_text()
    assert [key for event in events for key in (*event, *event["sample"]) if f"`{key}`" not in manual] == []


def test_agrees_with_perf(as_perf, fixed_demo, toy):
    def ask(program):
        """Without what depends on the folder or the compiler."""
        text = program("script", "-s", script).replace(str(toy.path), "PATH").replace(toy.build_id.hex(), "ID")
        for name, (start, size) in toy.symbols.items():
            text = text.replace(f"'end': {start + size},", f"'end': end of {name},")
        return re.sub(r"(\\x00)+'", "'", text)  # the attribute is padded to the size in the system's header

    varied(fixed_demo).write()
    script = script_file(PRINT_EACH + "\ndef context_switch(*arguments): print(arguments)")
    as_perf.answers(ask)


@pytest.mark.parametrize("part", [
    "event", "event['sample']", "event['sample']['values']", "event['callchain']", "event['brstack']",
    "event['brstacksym']", "(event['callchain'] or [{}])[0]", "(event['callchain'] or [{}])[-1].get('sym', {})",
])
def test_a_script_may_keep_or_change_any_part(run, demo, part):
    varied(demo).write()
    kept = run(f"""
        kept, texts = [], []
        def process_event(event):
            print(event)
            if event['sample']['time'] > 12:
                kept.append({part})
                texts.append(repr(kept[-1]))
        def trace_end():
            assert list(map(repr, kept)) == texts and len(set(map(id, kept))) == len(kept)
    """)
    changed = run(f"""
        def process_event(event):
            print(event)
            part = {part}
            if event['sample']['time'] > 12:
                part.append(1) if type(part) is list else part.update(dict.fromkeys([*part, 'extra']))
    """)
    assert kept.stdout == changed.stdout
    assert kept.stdout.count("\n") == 60 and "extra" not in kept.stdout


@pytest.mark.threads
def test_many_addresses_give_the_same_output_on_any_number_of_threads(run, demo):
    recording = demo.empty(pd.Event(sample_type=pd.BASIC | pd.CALLCHAIN))
    for number in range(400):
        chain = [pd.CONTEXT_USER, demo.parse, *range(0x10000 + number * 100, 0x10000 + number * 100 + 100)]
        recording.sample(ip=demo.parse, time=number + 1, callchain=chain)
    recording.write()
    text = """
        def process_event(event):
            print(event['callchain'][0]['sym']['name'], sum(frame['ip'] for frame in event['callchain'][1:]))
        def process_batch(batch):
            print(list(batch.stack), batch.symbols)
    """
    sums = [f"parse {100 * (0x10000 + number * 100) + 4950}\n" for number in range(400)]
    for jobs in (1, 4):
        assert run(text, "--jobs", jobs).stdout == "".join(sums) + f"{[0] * 400} ['[unknown]', 'parse']\n"


@pytest.mark.threads
def test_batches_alone_get_stacks_that_never_come_again(run, demo):
    recording = demo.empty(pd.Event(sample_type=pd.BASIC | pd.CALLCHAIN))
    depths = [1 + number * 7 % 23 for number in range(400)]
    for number, depth in enumerate(depths):
        recording.sample(ip=demo.parse, time=number + 1, callchain=[pd.CONTEXT_USER, *[demo.parse] * depth, number + 1])
    recording.write()
    text = """
        def process_batch(batch):
            for stack in batch.stack:
                print(*(batch.symbols[symbol] for symbol in batch.stacks[stack]))
    """
    for jobs in (1, 4):
        assert run(text, "--jobs", jobs).stdout == "".join("parse " * depth + "[unknown]\n" for depth in depths)


@pytest.mark.parametrize("order", "<>")
def test_tracepoint_handlers_in_each_form(run, demo, order):
    demo.recording(order).write()
    common = "name, context, cpu, secs, nsecs, pid, comm"
    body = "print(name, cpu, secs, nsecs, pid, comm, path, mode, result, size, type(sectors).__name__)"
    expected = ("demo__request 3 2 5 10 app /etc/motd 5 0 4096 bytearray\n"
                "demo__request 0 4 0 10 app /missing 2 -2 -2 bytearray\n")
    for before, after in ((", chain", ""), (", chain", ", event"), ("", ""), (", chain", ", *rest")):
        definition = f"def demo__request({common}{before}, path, mode, result, size, sectors{after}): {body}"
        assert run(definition).stdout == expected


def test_trace_unhandled_and_the_context(run):
    result = run("""
        from perf_trace_context import *
        from Core import *
        def trace_unhandled(name, context, fields, event):
            print(*fields, event['ev_name'], common_pc(context), trace_flag_str(common_flags(context)),
                  repr(symbol_str(name, 'result', fields['result'])))
    """)
    keys = "common_cpu common_s common_ns common_pid common_comm common_callchain path mode result size sectors"
    assert result.stdout.splitlines() == [f"{keys} demo:request 2 IRQS_OFF {name}" for name in ("'OK'", "''")]


def test_source_lines_and_instructions(run, demo):
    instruction, (file, line, text) = values(run("""
        from perf_trace_context import *
        def process_event(event):
            print((perf_sample_insn(perf_script_context), perf_sample_srccode(perf_script_context)))
    """))[0]
    assert (os.path.basename(file), line, text) == ("two_functions.c", 5, "{\n")
    assert instruction and demo.program.read_bytes().startswith(instruction, demo.parse - BASE)


def test_sample_is_a_handler_only_when_alone(run):
    text = "def trace_begin(): pass\ndef sample(d): print(d['ev_name'], d['sym'])\n"
    assert run(text).stdout.splitlines()[:3] == ["cycles parse", "demo:request parse", "cycles main"]
    assert run(text + "def process_event(event): print('event')").stdout == "event\n" * 3
    assert run("from random import sample\ndef trace_end(): print('end')").stdout == "end\n"


def test_other_records(run, demo):
    recording = demo.empty()
    recording.side_band(pd.THROTTLE, recording.words([5, 6, 7]), 10, time=5)
    recording.side_band(pd.UNTHROTTLE, recording.words([8, 6, 7]), 10, time=8)
    recording.add(72, recording.pack("6I2Q", 1, 2, 3, 10, 11, 1, 0x1000, 9) + pd.text("lost")).write()
    text = "".join(f"def {name}(*a): print('{name}', *a)\n" for name in ("throttle", "unthrottle", "auxtrace_error"))
    assert sorted(run(text).stdout.splitlines()) == [
        "auxtrace_error 1 2 3 10 11 4096 9 lost 0 0 -1", "throttle 5 6 7 -1 10 10", "unthrottle 8 6 7 -1 10 10"]


def test_database_rows_precede_their_use(run):
    tables = "evsel thread comm dso symbol call_path sample".split()
    text = "perf_db_export_mode = perf_db_export_callchains = True\n" + "".join(
        f"def {table}_table(*row): print(('{table}', *row))\n" for table in tables)
    seen = {}
    for table, number, *row in values(run(text)):
        seen[table, number] = row
        if table == "sample":
            event, _, thread, comm, dso, symbol = row[:6]
            assert seen["thread", thread][2:] == [10, 10] and seen["comm", comm][0] == seen["dso", dso][1] == "app"
            assert (seen["evsel", event][0] == "cycles") == (("call_path", row[20]) in seen)
    assert [seen["symbol", seen["sample", number][5]][-1] for number in (1, 3, 5)] == ["parse", "main", "parse"]


def test_arguments_modules_and_odd_names(run, demo):
    demo.empty().comm(10, b"caf\xe9").sample(time=5).write()
    result = run("""
        import os, sys, sqlite3
        from Util import *
        from EventClass import *
        assert os.path.isfile(os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace/Core.py')
        def process_event(event):
            print(sys.argv[1:], event['comm'], nsecs_str(nsecs(1, 5)), strerror(-2),
                  create_event('e', 'c', 'd', 's', bytes(168) + b'\\7' * 8).lat & 255)
    """, "--", "-x", "a b")
    assert result.stdout.endswith("['-x', 'a b'] caf\udce9     1.000000005 ENOENT 7\n")


def test_an_exception_follows_the_output_and_skips_trace_end(run):
    result = run("""
        def process_event(event):
            print('before')
            1 / 0
        def trace_end():
            print('end')
    """, status=1, stderr=subprocess.STDOUT)
    assert result.stdout.startswith('before\nTraceback (most recent call last):\n  File "script.py", line 3')
    assert "ZeroDivisionError" in result.stdout and "end\n" not in result.stdout


@pytest.mark.parametrize("text, advice", [
    ("def trace_begin():\n    print 'a', b", "script.py:2: this is Python 2; write print('a', b)"),
    ("try: {}[1]\nexcept KeyError, e: pass", "script.py:2: this is Python 2; write except KeyError as e:"),
    ("def process_event(d):\n    d.has_key('symbol')", "script.py:2: has_key is Python 2; write 'symbol' in d"),
    ("def process_event(d): d.iteritems()", "script.py:1: iteritems is Python 2; write items"),
    ("import struct\ndef process_event(d):\n    sample = d['sample']\n    struct.unpack('=Q', sample[48:56])",
     'script.py:4: the sample is a dictionary now, not a C structure to unpack; write sample["period"]'),
    ("def demo__request(name): pass", "script.py:1: the parameters do not fit this recording's fields; write def "
     "demo__request(event_name, context, common_cpu, common_secs, common_nsecs, common_pid, common_comm, "
     "common_callchain, path, mode, result, size, sectors)"),
    ("def proces_event(d): pass", "trace_unhandled, demo__request, process_batch, sample; it has proces_"),
    ("", "script.py has no handler (trace_begin, trace_end, process_event"),
], ids=lambda value: value[:24])
def test_advice(run, text, advice):
    assert advice in run(text, status=1).stderr


def test_a_handler_that_matches_nothing_gives_a_warning(run):
    assert "no sample matched a handler of script.py" in run("def demo__reqest(*arguments): pass").stderr


def test_a_misspelt_handler_beside_a_good_one(run):
    good = "def process_event(event): pass\n"
    notes = run(good + "def demo__reqest(*arguments): pass\ndef trace_ends(): pass").stderr
    assert "did you mean demo__request?" in notes and "did you mean trace_end?" in notes
    assert "did you mean" not in run(good + "def demo__other(*arguments): pass\ndef process_events(): pass").stderr


@pytest.mark.parametrize("where", ["", "def process_event(event): "])
def test_exit(run, where):
    result = run(f"import sys\ndef trace_end(): print('end')\n{where}print('once'); sys.exit(3)", status=3)
    assert result.stdout == "once\n"


def test_a_missing_script_or_language(brisk):
    assert "absent.py" in brisk.fails("script", "-s", "absent.py")
    assert "cannot tell the language" in brisk.fails("script", "-s", "script.rb")
    script_file("def trace_end(): print('end')").rename("plain")
    assert brisk("script", "-s", "Python:plain") == "end\n"


@pytest.mark.parametrize("language, text", [("python", PRINT_EACH), ("perl", "sub process_event { print 1 }")])
def test_output_that_cannot_be_written(run, language, text):
    reading, writing = os.pipe()
    os.close(reading)
    assert "Broken" not in run(text, language=language, stdout=writing).stderr
    os.close(writing)
    with open("/dev/full", "w") as full:
        assert "No space left" in run(text, language=language, stdout=full, status=1).stderr


def test_a_damaged_recording_still_ends_the_script(run, demo):
    demo.recording().add(pd.SAMPLE, struct.pack("Q", 100)).write()
    result = run("def process_event(event): print('event')\ndef trace_end(): print('end')", status=1)
    assert result.stdout == "event\n" * 3 + "end\n" and "perf.data" in result.stderr


def allow_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_ctrl_c_runs_trace_end(run):
    result = run("""
        import os, signal
        def process_event(event):
            print('event')
            os.kill(os.getpid(), signal.SIGINT)
        def trace_end():
            print('end')
    """, preexec_fn=allow_interrupts)
    assert result.stdout == "event\nend\n"


def test_a_live_stream_is_handled_as_it_arrives_and_ends_at_ctrl_c(brisk, demo):
    script = script_file("""
        import threading
        def trace_begin():
            threading.Timer(0.2, print, ['timer'], {'flush': True}).start()
        def process_batch(batch):
            print('batch')
        def trace_end():
            print('end')
    """)
    with subprocess.Popen([brisk.path, "script", "-i", "-", "-s", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, preexec_fn=allow_interrupts) as child:
        child.stdin.write(demo.recording().round().round().as_pipe())
        child.stdin.flush()
        assert {child.stdout.readline(), child.stdout.readline()} == {b"batch\n", b"timer\n"}
        began = time.monotonic()
        child.send_signal(signal.SIGINT)
        assert (child.stdout.read(), child.wait()) == (b"end\n", 0) and time.monotonic() - began < 30


def test_batch_columns_without_numpy(run, demo):
    columns, names, fields = values(run("""
        kept = []
        def process_batch(batch):
            kept.append(batch)
        def trace_end():
            batch, = kept
            assert len(batch) == len(batch.time) == 5 and batch['period'][-1] == 200
            print({name: list(column) for name, column in batch.columns.items()})
            print((batch.events, batch.comms, batch.symbols, batch.stacks, batch.strings, len(batch.dsos)))
            print({name: column.tolist() for name, column in batch.fields['demo:request'].items()})
    """))
    assert columns == {
        "time": [1, 2 * 10**9 + 5, 3 * 10**9, 4 * 10**9, 5 * 10**9], "pid": [10] * 5, "tid": [10] * 5,
        "cpu": [0, 3, 0, 0, 0], "period": [500, 1, 300, 1, 200], "addr": [0] * 5, "weight": [0] * 5,
        "ip": [demo.parse, demo.parse, demo.main + 1, demo.main, demo.parse], "event": [0, 1, 0, 1, 0],
        "comm": [0] * 5, "dso": [1] * 5, "symbol": [1, 1, 2, 2, 1], "stack": [0, 1, 2, 2, 0],
    }
    assert names == (["cycles", "demo:request"], ["app"], ["[unknown]", "parse", "main"], [(1, 2), (1,), (2,)],
                     ["/etc/motd", "/missing"], 2)
    assert fields == {"common_row": [1, 3], "path": [0, 1], "mode": [5, 2], "result": [0, -2], "size": [4096, -2],
                      "sectors": [[3, 4], [3, 4]]}


@pytest.mark.release_only
def test_sums_of_columns_are_exact(run, demo):
    by_symbol, by_result, by_address = values(run("""
        def process_batch(batch):
            fields = batch.fields['demo:request']
            print(batch.period.sum_by(batch.symbol))
            print(fields['size'].sum_by(fields['result']))
            print(batch.time.sum_by(batch.ip))
            for keys in (fields['mode'], [0] * 5, fields['sectors']):
                try:
                    batch.period.sum_by(keys)
                except (TypeError, ValueError):
                    continue
                raise AssertionError(keys)
    """))
    assert (by_symbol, by_result) == ({1: 701, 2: 301}, {0: 4096, -2: -2})
    assert by_address == {demo.parse: 7 * 10**9 + 6, demo.main + 1: 3 * 10**9, demo.main: 4 * 10**9}
    demo.empty().sample(ip=2**64 - 4096).sample(ip=2**64 - 4096).write()
    assert values(run("def process_batch(batch): print(batch.ip.sum_by(batch.ip))")) == [{2**64 - 4096: 2**65 - 8192}]


def test_numpy_and_pandas_share_the_memory_of_kept_batches(run, demo):
    pytest.importorskip("pandas")
    recording = demo.empty().sample(ip=demo.parse, period=3)
    recording.records += recording.records[-1:] * 69_999
    recording.write()
    assert run("""
        import numpy, pandas
        frames = []
        def process_batch(batch):
            frames.append(batch.to_pandas())
            assert numpy.shares_memory(frames[-1]['period'].to_numpy(), numpy.asarray(batch.period))
            assert (batch.symbol == 1).all()
        def trace_end():
            print([len(frame) for frame in frames], pandas.concat(frames).groupby('symbol').period.sum()['parse'])
    """).stdout == "[32768, 32768, 4464] 210000\n"


def test_trace_begin_may_define_the_handlers(run):
    result = run("""
        def trace_begin():
            globals()["process_event"] = lambda event: print("sampled")
            globals()["demo__request"] = lambda *arguments: print("traced")
    """)
    assert result.stdout.split() == ["sampled", "traced"] * 2 + ["sampled"]


def test_a_handler_may_replace_or_remove_itself(run):
    result = run("""
        def process_event(event):
            print("first")
            globals()["process_event"] = lambda event: print("later") or globals().pop("process_event")

        def demo__request(*arguments):
            print("own")
            del globals()["demo__request"]

        def trace_unhandled(name, context, fields):
            print(fields["path"])
    """)
    assert result.stdout.split() == ["first", "own", "later", "/missing"]


def test_hidden_stacks_are_hidden_from_a_script(run):
    result = run("def process_event(event): print(event['symbol'], event['callchain'])", "-G")
    assert (result.stdout, result.stderr) == ("parse []\nmain []\nparse []\n", "")


def test_a_buffer_in_an_array_of_char_arrives_whole(run, demo):
    recording = demo.recording()
    for when, contents in enumerate([b"a\0bc", b"\1\0\0\0", b"a\tb\0"], 6):
        recording.sample(1, time=when * 10**9, raw=request("abc", 0, 0, 0)[:-4] + contents)
    recording.write()
    each = run("def demo__request(*arguments): print(repr(arguments[8]))")
    assert each.stdout.splitlines()[2:] == [repr(bytearray(b"a\0bc")), repr(bytearray(b"\1\0\0\0")), repr("a\tb")]
    batch = run("def process_batch(b): print([b.strings[i] for i in b.fields['demo:request']['path']][2:])")
    assert values(batch) == [["61006263", "01000000", "a\tb"]]
