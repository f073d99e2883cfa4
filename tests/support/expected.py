"""
What perf 6.1 prints for the tests' own inputs, kept in tests/expected so that the tests need no perf.

    def test_text_is_perfs(as_perf):
        as_perf.prints("script", "-F", "ip")
        as_perf.answers(lambda program: sorted(program("report", "--tasks").splitlines()))

Where perf 6.1 is installed it is asked too, so a kept text cannot drift from it. `./dev expect` writes them anew.
"""

import fcntl
import hashlib
import re
from pathlib import Path

import pytest

from support.tools import ROOT, ReferencePerf, perf_version

FOLDER = ROOT / "tests" / "expected"
KEPT_CHARACTERS = 800
HEADING = "=== "


def as_text(answer):
    return answer if isinstance(answer, str) else "\n".join(map(str, answer))


def abridged(text):
    """A long text keeps its start for people to read, and a digest that covers all of it."""
    if len(text) <= KEPT_CHARACTERS:
        return text
    start = text[:KEPT_CHARACTERS].rpartition("\n")[0] or text[:KEPT_CHARACTERS]
    digest = hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
    return f"{start}\n[{len(text.splitlines())} lines in all, SHA-256 {digest}]"


def sections_in(content):
    parts = re.split(f"^{HEADING}(.*)\n", content, flags=re.MULTILINE)
    return {name: text.removesuffix("\n") for name, text in zip(parts[1::2], parts[2::2])}


def keep(path, name, text):
    FOLDER.mkdir(exist_ok=True)
    with path.open("a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        sections = {**sections_in(file.read()), name: text}
        file.truncate(0)
        file.writelines(f"{HEADING}{name}\n{text}\n" for name, text in sorted(sections.items()))


class Expectation:
    """A question is a function that takes a program and returns text or lines. `perf` is None without perf 6.1."""

    def __init__(self, test, brisk, perf, is_updating):
        self.path, self.test_name = FOLDER / f"{test.path.stem}.txt", test.name
        self.brisk, self.perf, self.is_updating = brisk, perf, is_updating
        self.asked = 0

    def kept_answer(self, fresh):
        self.asked += 1
        name = self.test_name if self.asked == 1 else f"{self.test_name} #{self.asked}"
        if self.is_updating:
            assert fresh is not None, "only perf 6.1 can write what is expected"
            keep(self.path, name, fresh)
            return fresh
        kept = sections_in(self.path.read_text(encoding="utf-8")).get(name) if self.path.exists() else None
        assert kept is not None, f"{self.path} lacks {name}: run ./dev expect"
        assert fresh in (None, kept), f"perf prints something else than {self.path} says: run ./dev expect"
        return kept

    def said(self, question):
        """Returns the whole of perf's answer."""
        return self.kept_answer(self.perf and as_text(question(self.perf)))

    def answers(self, question):
        """Checks that brisk answers as perf does, and returns the answer."""
        theirs = self.perf and as_text(question(self.perf))
        kept = self.kept_answer(theirs and abridged(theirs))
        ours = as_text(question(self.brisk))
        Path("answer.txt").write_text(ours, errors="surrogateescape")
        if theirs is not None:
            assert ours.split("\n") == theirs.split("\n")
        assert abridged(ours) == kept, f"all of brisk's answer is in {Path('answer.txt').resolve()}"
        return ours

    def prints(self, *arguments, **options):
        return self.answers(lambda program: program(*arguments, **options))


@pytest.fixture
def as_perf(request, brisk):
    perf = ReferencePerf.find("perf") if perf_version() == (6, 1) else None
    return Expectation(request.node, brisk, perf, request.config.getoption("--update-expected"))


def pytest_addoption(parser):
    parser.addoption("--update-expected", action="store_true", help="write tests/expected from perf 6.1")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--update-expected"):
        items[:] = [item for item in items if "as_perf" in item.fixturenames]
