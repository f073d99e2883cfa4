"""`import brisk` gives what the commands give."""

import ctypes
import importlib
import sys
import zipfile
from pathlib import Path

import pytest

from support.tools import BUILD, ROOT, Program
from support.toy_program import other_toy, random_recording, toy  # noqa: F401

pytestmark = [pytest.mark.release_only, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture
def module(monkeypatch, toy, other_toy):  # noqa: F811
    monkeypatch.syspath_prepend(BUILD / "python")
    random_recording(toy, other_toy, count=300).write()
    return importlib.import_module("brisk")


def folded(profile):
    frames = profile.frames().to_pandas().sort_values("depth", ascending=False)
    names = frames.groupby("stack")["symbol"].apply(lambda symbols: ";".join(symbols))
    stacks = profile.stacks().to_pandas()
    return stacks.groupby(stacks["stack"].map(names))["period"].sum().to_dict()


def test_the_tables_agree_with_the_commands(brisk, module):
    profile = module.open("perf.data")
    samples, stacks = profile.samples().to_pandas(), profile.stacks().to_pandas()
    printed = [line.split() for line in brisk("script", "-G", "-F", "tid,period").splitlines()]
    assert samples[["tid", "period"]].values.tolist() == [list(map(int, words)) for words in printed]
    assert samples.groupby("stack")["period"].sum().to_dict() == stacks.groupby("stack")["period"].sum().to_dict()
    functions = profile.functions().to_pandas()
    assert functions["self_period"].sum() == samples["period"].sum() >= functions["total_period"].max()
    assert profile.summary()["samples"] == len(samples) and "<svg" in profile.flame_graph()
    assert profile._repr_html_().startswith("<iframe sandbox")
    assert set(module.open("perf.data", comms=["worker"]).samples().to_pandas()["comm"]) == {"worker"}


def test_other_inputs_have_stacks_but_no_samples(brisk, module):
    Path("run.folded").write_bytes(b"main;solve 30\nmain;bad\xff 12\n")
    assert folded(module.open("run.folded")) == {"main;solve": 30, "main;bad\ufffd": 12}
    brisk("reduce")
    assert sum(folded(module.open("perf.brisk")).values()) == sum(folded(module.open("perf.data")).values())
    with pytest.raises(module.Error, match="needs a recording, and .*perf.brisk is a summary"):
        module.open("perf.brisk").samples().to_pandas()


def test_bad_input_raises(module):
    Path("cut.data").write_bytes(Path("perf.data").read_bytes()[:50])
    for path, options, message in [("cut.data", {}, "cut.data"), ("absent", {}, "absent"),
                                   ("perf.data", {"colour": 1}, "no option 'colour'"),
                                   ("perf.data", {"pid": "x"}, "pid")]:
        with pytest.raises(module.Error, match=message):
            module.open(path, **options)


def test_many_batches_and_a_stream_that_nobody_reads(module):
    Path("large").write_text("".join(f"main;f{number % 70000};g{number} 1\n" for number in range(70000)))
    table = module.open("large").frames()
    assert "arrow_array_stream" in repr(table.__arrow_c_stream__())
    frames = table.to_pandas()
    assert len(frames) == 210000 and frames["symbol"].iloc[-3] == "g69999"
    with module.Reading(table._words) as reading:
        place = [name for name, _ in reading.columns()].index("stack")
        batches = [(ctypes.c_int32 * batch[place].length).from_address(batch[place].buffers[1])[:]
                   for batch in reading.batches()]
    assert len(batches) == 4 and sum(batches, []) == frames["stack"].tolist()


def test_a_table_without_rows_has_its_columns(module):
    empty = module.open("perf.data", comms=["nobody"]).samples().to_pandas()
    assert len(empty) == 0 and list(empty) == list(module.open("perf.data").samples().to_pandas())


def test_pyarrow_reads_the_stream(module):
    pyarrow = pytest.importorskip("pyarrow", minversion="15")
    table = pyarrow.table(module.open("perf.data").samples())
    table.validate(full=True)
    assert table.column("symbol").to_pylist() == list(module.open("perf.data").samples().to_pandas()["symbol"])


def test_the_wheel_stands_alone(module):
    python = Program(sys.executable)
    python(ROOT / "packaging/wheel_backend.py", BUILD, ".")
    zipfile.ZipFile(next(Path().glob("brisk-*-abi3-*.whl"))).extractall()
    assert python("-c", "import brisk; print(brisk.open().summary()['samples'])") == "300\n"
