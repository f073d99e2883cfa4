"""A small seeded sample of what `./dev fuzz` and `./dev corrupt` do, and the inputs that once found a fault."""

import os
import random
import re
from pathlib import Path

import pytest

import corrupt
from damage import damaged
from readers import ALL_RECORDING_READERS, FILE_TARGETS, RECORDING_READERS
from recordings import RECORDINGS
from seeds import GENERATORS, for_each_reader, seeds_of
from support.tools import BUILD, ROOT, Program
from world import make_world, put

REGRESSIONS = ROOT / "fuzz" / "regressions"


@pytest.fixture(autouse=True)
def world(tmp_path):
    for tool in "gcc", "objcopy", "zstd", "prlimit":
        Program.find(tool)
    make_world(tmp_path)


def replay(target, inputs):
    """Returns the messages about each input."""
    for number, data in enumerate(inputs):
        put(f"inputs/{number}", data)
    result = Program(BUILD / "fuzz" / "fuzz-replay").run(target, *(f"inputs/{at}" for at in range(len(inputs))),
                                                         timeout=1200)
    messages = re.split(r"^input inputs/\d+\n", result.stderr, flags=re.M)[1:]
    assert len(messages) == len(inputs)
    return messages


def cuts_of(file, seed=1):
    every = range(len(file))
    return every if os.environ.get("BRISK_TEST_EVERY_BYTE") else random.Random(seed).sample(every, 5)


@pytest.mark.parametrize("target", GENERATORS)
def test_seeds_mutations_and_regressions(target):
    chance, seeds = random.Random(1), seeds_of(target)
    is_file = target in FILE_TARGETS
    seeds = chance.sample(seeds, min(len(seeds), 60))
    mutations = [damaged(seed[: len(seed) - is_file], chance) + seed[-1:] * is_file
                 for seed in chance.choices(seeds, k=40 if is_file else 400)]
    regressions = [each for path in sorted(REGRESSIONS.glob(f"{target}/*"))
                   for each in for_each_reader(target, path.read_bytes())]
    messages = replay(target, seeds + mutations + regressions)
    # A command line that brisk no longer takes would fuzz nothing.
    assert not [message for message in messages[: len(seeds)] if "--help" in message or "is damaged" in message]


@pytest.mark.parametrize("target", [name for name in FILE_TARGETS if name != "recording"])
def test_other_files_that_are_cut(target):
    file = GENERATORS[target]()[-1]
    replay(target, [each for size in cuts_of(file) for each in for_each_reader(target, file[:size])])


@pytest.mark.release_only
def test_every_reader_succeeds_on_an_intact_recording(brisk):
    files = corrupt.synthetic()
    put("good.data", files["samples-dwarf"])
    for family, lines in RECORDING_READERS.items():
        put("in.data", files.get(family, files["samples-fp"]))
        for line in lines:
            brisk(*line.split())


@pytest.mark.release_only
def test_seeded_corruptions_under_caps(brisk):
    faults, ends, _ = corrupt.run_cases(brisk.path, corrupt.corruptions(corrupt.synthetic(), range(54)), Path("kept"))
    assert not faults and ends["read"] and ends["refused"]


@pytest.mark.parametrize("family, name", [("samples", "samples-fp"), ("samples", "samples-zstd-pipe"),
                                          *((family, family) for family in list(RECORDING_READERS)[1:])])
def test_every_reader_says_that_a_recording_is_cut(family, name):
    file = RECORDINGS[name]()
    put("good.data", RECORDINGS["samples-dwarf"]())
    for line in RECORDING_READERS[family]:
        sizes = cuts_of(file, line)
        messages = replay("recording", [file[:size] + bytes([ALL_RECORDING_READERS.index(line)]) for size in sizes])
        # A stream that ends between two records is simply a shorter stream, and evlist reads only the start.
        assert "pipe" in name or line.startswith("evlist") or all(
            re.search("in.data|not known where CPU", message) for message in messages), line


@pytest.mark.release_only
@pytest.mark.parametrize("script, fault", [
    ("kill -SEGV $$", "crashed"), ("exit 1", "without a message"), ("echo brisk: out of memory >&2; exit 1", "memory"),
])
def test_the_harness_sees_faults(script, fault):
    assert fault in corrupt.run_capped("sh", ["-c", script]).fault
