"""A library of functions that only take up room, and synthetic recordings of samples in them."""

import copy
import random
import shutil
from pathlib import Path

import pytest

from support.binaries import build_id_of, symbols_of
from support.perfdata import BASIC, CALLCHAIN, CONTEXT_USER, CPU, ID, Event, Recording
from support.tools import compile_program

FUNCTIONS = "main parse scan walk visit emit store hash".split()
BASE = 0x5000_0000
# Every compiler and linker must put the functions at the same addresses, since expected outputs show them.
FLAGS = "-g -w -shared -nostdlib -fPIC -falign-functions=64 -Wl,-Ttext=0x1000".split()
THREADS = [(10, 10, "app"), (10, 11, "worker"), (20, 20, "helper-one")]


class Toy:
    """Function number N is on line N + 1 of NAME.c."""

    def __init__(self, folder, name, functions=FUNCTIONS, base=BASE):
        source = Path(folder) / f"{name}.c"
        source.write_text("".join(f"int {each}(int x) {{ return x * 7 + 1; }}\n" for each in functions))
        self.path = compile_program(source, Path(folder) / name, *FLAGS)
        self.functions, self.base, self.symbols = functions, base, symbols_of(self.path)
        self.build_id, self.recorded_path = build_id_of(self.path), self.path

    def under(self, root):
        """The same library as /NAME for `--symfs ROOT`, so that no text depends on the test's folder."""
        moved = copy.copy(self)
        moved.recorded_path = Path("/", Path(shutil.copy(self.path, root)).name)
        return moved

    def address(self, function, distance=0):
        return self.base + self.symbols[function][0] + distance

    def map_into(self, recording, *pids):
        for pid in pids:
            recording.mmap(pid, self.base, 0x2000 + 64 * len(self.functions), self.recorded_path)
        return recording.build_id(self.recorded_path, self.build_id)

    def recording(self, *events):
        recording = Recording(*events)
        for pid, tid, name in THREADS:
            recording.comm(pid, name, tid)
        return self.map_into(recording, 10, 20)

    def of_stacks(self, stacks):
        """`stacks` maps "main;parse" to its number of samples, each with a period of 100."""
        recording = self.recording(Event(sample_type=BASIC | CALLCHAIN))
        for stack, count in stacks.items():
            chain = [self.address(function, 4) for function in reversed(stack.split(";"))]
            for _ in range(count):
                recording.sample(ip=chain[0], period=100, callchain=[CONTEXT_USER, *chain])
        return recording


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"), "toy")


@pytest.fixture(scope="session")
def other_toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"), "libother.so", ["copy", "compare"], 2 * BASE)


def random_recording(toy, other_toy, seed=1, count=600, event_count=1, has_stacks=True):
    """Stacks with recursion in two binaries. The periods are random, so that no two sums tie by chance."""
    chance, sample_type = random.Random(seed), BASIC | CPU | ID | CALLCHAIN * has_stacks
    names = ["cycles", "instructions"][:event_count]
    recording = toy.recording(*(Event(name, config=i, sample_type=sample_type) for i, name in enumerate(names)))
    other_toy.map_into(recording, 10, 20)
    for number in range(count):
        stack, index = [toy.address("main", 4)], 0
        while chance.random() < 0.75 and len(stack) < 7:
            index = min(max(index + chance.choice([0, 1, 1, 1, 2]), 1), len(FUNCTIONS) - 1)
            stack.insert(0, toy.address(FUNCTIONS[index], chance.choice([4, 7])))
        if chance.random() < 0.2:
            stack.insert(0, other_toy.address(chance.choice(other_toy.functions), 4))
        pid, tid, _ = chance.choice(THREADS)
        recording.sample(chance.randrange(event_count), stack[0], pid, tid, 10**9 + number * 10**6, chance.randrange(3),
                         chance.randrange(10**5, 10**7), callchain=[CONTEXT_USER, *stack])
    return recording


def lines_of(text):
    """Without the tips, empty comments and spaces at the ends of lines."""
    lines = (line.rstrip() for line in text.splitlines())
    return [line for line in lines if line != "#" and not line.startswith(("# (", "# To display"))]


def rows_of(text):
    return [line.split() for line in text.splitlines() if line.strip() and not line.startswith("#")]
