#!/usr/bin/python3
"""Writes the manual pages: make_manual.py BRISK DOCS FOLDER.

FOLDER/man1 gets brisk.1 and a page for each command, from the tables behind --help and from
DOCS/COMMAND.md. Each other page of DOCS becomes a page in FOLDER/man7.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Iterator

import markdown_to_roff as roff

Table = dict[str, Any]
FOR_DEVELOPERS = {"architecture", "fuzzing"}


class Manual:
    def __init__(self, program: Table, docs: Path) -> None:
        self.program = program
        self.commands = {command["name"]: command for command in program["subcommands"]}
        paths = [path for path in sorted(docs.glob("*.md")) if path.stem not in FOR_DEVELOPERS]
        self.docs = {path.stem: path.read_text(encoding="utf-8") for path in paths}
        self.topics = [name for name in self.docs if name not in self.commands]
        seconds = os.environ.get("SOURCE_DATE_EPOCH") or max(path.stat().st_mtime for path in paths)
        self.date = time.strftime("%Y-%m-%d", time.gmtime(int(seconds)))

    def page_of(self, name: str) -> str | None:
        return f"brisk-{name}(1)" if name in self.commands else f"brisk-{name}(7)" if name in self.topics else None

    def title(self, topic: str) -> str:
        return self.docs[topic].splitlines()[0].lstrip("# ").replace("`", "")

    def head(self, names: list[str], section: int, summary: str) -> Iterator[str]:
        yield f'.TH {names[0].upper()} {section} {self.date} "brisk {self.program["version"]}" "brisk manual"'
        yield from (".nh", ".ad l", ".SH NAME", f"{roff.code(', '.join(names))} \\- {roff.prose(summary)}")

    def document(self, name: str, first_heading: str) -> Iterator[str]:
        return roff.convert(self.docs[name].split("\n", 1)[1], first_heading, self.page_of)

    def subcommands(self, words: str, parent: Table, shown: list[Table]) -> Iterator[str]:
        for command in parent["subcommands"]:
            name = f"{words} {command['name']}"
            yield f'.SS "{roff.code(name)}"'
            if "options_of" in command:
                yield roff.prose(f"Takes the options of {self.page_of(command['options_of'])}.")
            else:
                own = [option for option in command["options"] if option not in shown]
                yield from (roff.prose(sentence(command["summary"])), ".PP")
                if own or command["usage"] != "[OPTIONS]":
                    yield from synopsis(name, command)
                yield from description(command)
                for option in own:
                    yield from option_entry(option)
                shared = [spelling(option) for option in command["options"] if option not in own]
                if shared:
                    yield from (".PP", f"From the options above it takes {roff.code(', '.join(shared))}.")
            yield from self.subcommands(name, command, shown)

    def command_page(self, name: str) -> Iterator[str]:
        command = self.commands[name]
        yield from self.head([f"brisk-{name}"] + [name] * ("link" in command), 1, command["summary"])
        yield ".SH SYNOPSIS"
        yield from synopsis(f"[brisk] {name}" if "link" in command else f"brisk {name}", command)
        yield from (".SH DESCRIPTION", roff.prose(sentence(command["summary"])))
        yield from description(command)
        yield from options(command)
        if command["subcommands"]:
            yield ".SH SUBCOMMANDS"
            yield from self.subcommands(f"brisk {name}", command, command["options"])
        if name in self.docs:
            yield from self.document(name, "GUIDE")
        mention = re.compile(rf"\bbrisk {name}\b(?!-)" + (rf"|`{name}\b" if "link" in command else ""))
        related = [other for other, text in self.docs.items() if other != name and mention.search(text)]
        yield from see_also(["brisk(1)"] + [str(self.page_of(other)) for other in related])

    def topic_page(self, topic: str) -> Iterator[str]:
        yield from self.head([f"brisk-{topic}"], 7, self.title(topic))
        yield from self.document(topic, "DESCRIPTION")
        yield from see_also(["brisk(1)"])

    def main_page(self) -> Iterator[str]:
        yield from self.head(["brisk"], 1, self.program["summary"])
        yield ".SH SYNOPSIS"
        yield from synopsis("brisk", self.program)
        yield from options(self.program)
        yield ".SH COMMANDS"
        for name, command in sorted(self.commands.items()):
            yield from (".TP", f"\\fB{roff.code(f'brisk-{name}')}\\fR(1)", roff.prose(command["summary"]))
        yield ".SH TOPICS"
        for topic in self.topics:
            yield from (".TP", f"\\fB{roff.code(f'brisk-{topic}')}\\fR(7)", roff.prose(self.title(topic)))

    def pages(self) -> Iterator[tuple[str, Iterator[str]]]:
        yield "man1/brisk.1", self.main_page()
        for name in self.commands:
            yield f"man1/brisk-{name}.1", self.command_page(name)
        for topic in self.topics:
            yield f"man7/brisk-{topic}.7", self.topic_page(topic)


def sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."


def spelling(option: Table) -> str:
    return f"--{option['name']}" if "name" in option else f"-{option['letter']}"


def synopsis(words: str, command: Table) -> Iterator[str]:
    for index, form in enumerate(command["usage"].splitlines()):
        yield from [".br"] * bool(index)
        yield f"\\fB{roff.code(words)}\\fR {roff.code(form)}"


def description(command: Table) -> Iterator[str]:
    """Indented lines keep their layout."""
    for block in re.findall(r"(?:^ .*\n?)+|(?:^\S.*\n?)+", command.get("description", ""), re.MULTILINE):
        lines = block.splitlines()
        yield from roff.example(lines) if block.startswith(" ") else [".PP", roff.prose(" ".join(lines))]


def option_entry(option: Table) -> Iterator[str]:
    names = [dashes + option[key] for dashes, key in (("-", "letter"), ("--", "name")) if key in option]
    value = option.get("value", "")
    if value.startswith("["):
        value = f"[={value[1:]}" if "name" in option else value
    elif value:
        value = f" {value}"
    yield ".TP"
    yield ", ".join(f"\\fB{roff.code(name)}\\fR" for name in names) + (value and f"\\fI{roff.code(value)}\\fR")
    yield roff.prose(option["help"])


def options(command: Table) -> Iterator[str]:
    group = "Options"
    yield from [".SH OPTIONS"] * bool(command["options"])
    for option in command["options"]:
        if option["group"] != group:
            group = option["group"]
            yield f'.SS "{roff.prose(group)}"'
        yield from option_entry(option)


def see_also(pages: list[str]) -> Iterator[str]:
    yield from ('.SH "SEE ALSO"', ", ".join(map(roff.reference, pages)))


def main() -> None:
    brisk, docs, folder = map(Path, sys.argv[1:])
    tables = subprocess.run([brisk.absolute(), "completion", "json"], check=True, stdout=subprocess.PIPE).stdout
    manual = Manual(json.loads(tables), docs)
    for section in ("man1", "man7"):
        shutil.rmtree(folder / section, ignore_errors=True)
        (folder / section).mkdir(parents=True)
    for name, lines in manual.pages():
        (folder / name).write_text(roff.join(lines), encoding="ascii")


if __name__ == "__main__":
    main()
