"""Text as people save it gives the same result as clean text, or an error that names the cause."""

import bz2
import gzip
import lzma
import re
import unicodedata
from pathlib import Path

import pytest

from support.perfdata import Recording

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "converted twice": lambda text: text.replace("\n", "\r\r\n").encode(),
    "joined with marks": lambda text: b"".join(line.encode("utf-8-sig") for line in text.splitlines(True)),
    "gzip": lambda text: gzip.compress(text.encode()),
    "joined gzip": lambda text: gzip.compress(text[:5].encode()) + gzip.compress(text[5:].encode()),
    "xz": lambda text: lzma.compress(text.replace("\n", "\r\n").encode("utf-8-sig")),
}
REFUSED = {
    "is UTF-16": lambda text: text.encode("utf-16"),
    "byte 2 is a NUL": lambda text: text.encode("utf-16-le"),
    "is not text": lambda text: text.encode() + text.encode("utf-16"),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "damaged": lambda text: gzip.compress(text.encode())[:-12],
}
USES = {
    "list": ("saved", "first\nlast\n", ["script", "-F", "comm", "-c", "file://saved"], ["first", "last"]),
    "settings": ("home/.perfconfig", "[a]\nb = 1\nc = 2\n", ["config"], ["a.b=1", "a.c=2"]),
    "stacks": ("saved", "a;b 1\na;c 2\n", ["fold", "-i", "saved"], ["a;b", "1", "a;c", "2"]),
}


def record_threads(*names):
    recording = Recording()
    for pid, name in enumerate(names, 10):
        recording.comm(pid, name).sample(pid=pid, time=pid)
    recording.write()


@pytest.mark.parametrize("use", USES)
def test_every_form_of_a_text_reads_alike(brisk, use):
    path, text, command, expected = USES[use]
    record_threads("first", "middle", "last")
    for name, form in FORMS.items():
        Path(path).write_bytes(form(text))
        assert brisk(*command).split() == expected, name


@pytest.mark.parametrize("use", USES)
def test_what_is_not_text_is_an_error_with_its_cause(brisk, use):
    path, text, command, _ = USES[use]
    record_threads("first")
    for cause, form in REFUSED.items():
        Path(path).write_bytes(form(text))
        message = brisk.fails(*command)
        assert path in message and cause in message


def test_a_mark_or_a_line_end_may_lie_across_two_reads(brisk):
    line = "\ufeffa;\uff46 1\r\n".encode()
    for shift in range(len(line)):
        Path("saved").write_bytes(b"#" * (shift + 1) + b"\n" + line * 30000)
        assert brisk("fold", "-i", "saved") == "a;\uff46 30000\n"


def cells(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W") for c in text)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_columns_line_up_by_display_width(brisk, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    record_threads("plain", "日本語の名", "e\u0301te\u0301")
    for widths, column in ([], 24), (["-w", "8,5"], 19):
        rows = re.findall(r"^( .*)\[unknown\]", brisk("report", "-s", "comm,dso", *widths), re.MULTILINE)
        assert [cells(row) for row in rows] == [column] * 3
