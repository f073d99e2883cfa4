"""The Markdown of docs/ as man(7) source. A table becomes a list, which a terminal of any width can show."""

import re
import textwrap
from typing import Callable, Iterable, Iterator

# From the name of a page in docs/ to its manual page, such as "brisk-record(1)", if it has one.
Resolver = Callable[[str], str | None]

LITERALS = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
INLINE = re.compile(r"(`+)(?P<code>.+?)\1(?!`)|\*\*(?P<bold>.+?)\*\*|\[(?P<label>[^\]]+)\]\((?P<target>[^)\s]+)\)"
                    r"|(?<![\w*])\*(?P<italic>\w[^*]*)\*")
BLOCK = re.compile(r"^```.*\n(?P<fenced>(?:.*\n)*?)```|^(?P<level>#+) (?P<heading>.*)"
                   r"|(?P<indented>^    .*\n(?:\n*    .*\n)*)|(?P<table>(?:^\|.*\n)+)"
                   r"|^(?P<mark>[-*]|\d+\.) (?P<item>.*\n(?: +\S.*\n)*)"
                   r"|(?P<paragraph>^\S.*\n(?:(?![-*] |\d+\. |```|\|).+\n)*)", re.MULTILINE)
PICTURE = re.compile(r"^!\[.*\)$", re.MULTILINE)
LONG_WORD = re.compile(r"\S{30,}")


def escape(text: str, special: str) -> str:
    def replace(match: re.Match[str]) -> str:
        return LITERALS.get(match[0]) or f"\\[u{ord(match[0]):04X}]"

    return re.sub(special + r"|[^\x00-\x7f]", replace, text)


def guard(line: str) -> str:
    """At the start of a line, a dot or a quote would be a request."""
    return "\\&" + line if line.startswith((".", "'")) else line


def code(text: str) -> str:
    """Text that someone may copy, in which every character stays what it is."""
    return guard(escape(text, r"""[-\\'"`~^]"""))


def prose(text: str) -> str:
    """Hyphens within a word may be typographic ones, unless the word is an option."""
    words = (code(word) if re.match(r"\W*-", word) else escape(word, r'[\\"`~^]') for word in text.split(" "))
    return guard(" ".join(words))


def reference(page: str) -> str:
    name, _, section = page.partition("(")
    return f"\\fB{code(name)}\\fR({section}"


def breakable(text: str) -> str:
    """Lets a line end after the punctuation within a long word."""
    return LONG_WORD.sub(lambda word: re.sub(r"([/,|:])(?=\w)", r"\1\\:", word[0]), text)


def inline(text: str, resolve: Resolver) -> str:
    parts, end = [], 0
    for match in INLINE.finditer(text):
        parts.append(prose(text[end : match.start()]))
        end = match.end()
        if match["code"]:
            parts.append(f"\\fB{breakable(code(match['code'].strip() or ' '))}\\fR")
        elif match["label"]:
            page = resolve(match["target"].partition(".md")[0])
            parts.append(inline(match["label"], resolve) + (f" [{reference(page)}]" if page else ""))
        else:
            parts.append(f"\\fI{inline(match['bold'] or match['italic'], resolve)}\\fR")
    return "".join(parts) + prose(text[end:])


def example(lines: list[str]) -> Iterator[str]:
    yield from (".PP", ".RS 4", ".nf")
    yield from (code(line.expandtabs().rstrip()) for line in textwrap.dedent("\n".join(lines)).splitlines())
    yield from (".fi", ".RE")


def table(text: str, resolve: Resolver) -> Iterator[str]:
    def cells(line: str) -> list[str]:
        return [inline(cell.strip().replace("\\|", "|"), resolve) for cell in re.split(r"(?<!\\)\|", line)[1:-1]]

    head, _, *rows = map(cells, text.splitlines())
    if any(head):
        yield from (".PP", f"\\fI{' / '.join(filter(None, head if len(head) == 2 else head[:1]))}\\fR")
    for first, *rest in rows:
        yield from (".TP 2", first or "\\&")
        filled = [(title, cell) for title, cell in zip(head[1:], rest) if cell]
        labelled = (f"\\fI{title}:\\fR {cell}" if len(rest) > 1 else cell for title, cell in filled)
        yield "\n.br\n".join(labelled) or "\\&"


def convert(markdown: str, first_heading: str, resolve: Resolver) -> Iterator[str]:
    if not markdown.lstrip().startswith("## "):
        yield f".SH {first_heading}"
    for block in BLOCK.finditer(PICTURE.sub("", markdown).rstrip() + "\n"):
        if block["heading"]:
            words = block["heading"].replace("`", "")
            yield f'.SH "{prose(words.upper())}"' if block["level"] == "##" else f'.SS "{prose(words)}"'
        elif block["table"]:
            yield from table(block["table"], resolve)
        elif block["item"]:
            yield ".IP \\(bu 2" if block["mark"] in "-*" else f".IP {block['mark']} 4"
            yield inline(" ".join(block["item"].split()), resolve)
        elif block["paragraph"]:
            yield from (".PP", inline(" ".join(block["paragraph"].split()), resolve))
        else:
            yield from example((block["fenced"] or block["indented"] or "").splitlines())


def join(lines: Iterable[str]) -> str:
    """Leaves out the paragraph breaks that a heading or another break makes needless."""
    text = "\n".join(lines) + "\n"
    return re.sub(r"^(\.S[HS] .*\n)(?:\.PP\n)+|^\.PP\n(?=\.(?:PP|TP|S[HS]))", r"\1", text, flags=re.MULTILINE)
