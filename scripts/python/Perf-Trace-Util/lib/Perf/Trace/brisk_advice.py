"""The modern spelling of what scripts for Python 2, or for the perf of 2013, stumble over."""

import re
import traceback

SAMPLE_KEYS_BY_OFFSET = {0: "ip", 8: "pid", 12: "tid", 16: "time", 24: "addr", 48: "period"}

# A pattern for the line that does not compile, and the advice.
OLD_SYNTAX = [
    (r"\bprint\s*>>\s*([\w.]+)\s*,\s*(.*)", r"write print(\2, file=\1)"),
    (r"\bprint\s+([^\s(].*),\s*$", r'write print(\1, end=" ")'),
    (r"\bprint\s+([^\s(].*[^\\])$", r"write print(\1)"),
    (r"\bprint\s+[^\s(]", "write print(...)"),
    (r"\bexcept\s+(.+),\s*(\w+)\s*:", r"write except \1 as \2:"),
    (r"\braise\s+([\w.]+)\s*,\s*(.+)", r"write raise \1(\2)"),
    (r"\blambda\s*\((\w+),\s*(\w+)\)", r"write lambda pair: with pair[0] for \1 and pair[1] for \2"),
    (r"\bexec\s+([^\s(].*)", r"write exec(\1)"),
    (r"`([^`]+)`", r"write repr(\1)"),
    (r"<>", "write !="),
    (r"\b(\d+|0[xX][\da-fA-F]+)L\b", r"write \1"),
    (r"(?<![\w.])0([0-7]+)\b", r"write 0o\1"),
]
RENAMED = {
    "iteritems": "items", "iterkeys": "keys", "itervalues": "values", "xrange": "range", "unicode": "str",
    "basestring": "str", "long": "int", "raw_input": "input", "unichr": "chr", "maxint": "maxsize",
    "cPickle": "pickle", "StringIO": "io", "cStringIO": "io", "Queue": "queue", "thread": "_thread",
    "ConfigParser": "configparser",
}


def on_syntax(line: str) -> str | None:
    for pattern, advice in OLD_SYNTAX:
        if found := re.search(pattern, line):
            return "this is Python 2; " + found.expand(advice)
    return None


def on_slicing(line: str) -> str:
    found = re.search(r"(\w+)\[\s*(\d*)\s*:", line)
    key = SAMPLE_KEYS_BY_OFFSET.get(int(found[2] or 0)) if found else None
    spelling = f'{found[1]}["{key}"]' if found and key else 'sample["period"], sample["time"] and so on'
    return f"the sample is a dictionary now, not a C structure to unpack; write {spelling}"


def on_running(exception: BaseException, line: str) -> str | None:
    name = getattr(exception, "name", None)
    if name == "has_key":
        found = re.search(r"([\w.]+)\.has_key\(([^()]*)\)", line)
        return "has_key is Python 2; write " + (found.expand(r"\2 in \1") if found else "KEY in DICTIONARY")
    # Python 3.14 takes `except KeyError, name:` for two classes, and so fails only once there is an exception.
    if isinstance(exception, NameError) and re.match(rf"except\b.*,\s*{name}\s*:", line):
        return on_syntax(line)
    if name in RENAMED:
        return f"{name} is Python 2; write {RENAMED[name]}"
    is_about_slice = isinstance(exception, (TypeError, KeyError)) and re.search(r"'slice'|^slice\(", str(exception))
    if is_about_slice or (isinstance(exception, TypeError) and "unpack" in line and "not 'dict'" in str(exception)):
        return on_slicing(line) if "sample" in line or "unpack" in line else None
    if isinstance(exception, KeyError) and exception.args in (("symbol",), ("dso",), ("sym",)):
        return f'the key is left out where it is not known; write .get("{exception.args[0]}")'
    return None


def advice_on(exception: BaseException) -> str | None:
    """Says "FILE:LINE: ADVICE", if there is any to give."""
    frames = traceback.extract_tb(exception.__traceback__)
    if isinstance(exception, SyntaxError):
        place, advice = (exception.filename, exception.lineno), on_syntax((exception.text or "").strip())
    elif frames:
        place, advice = (frames[-1].filename, frames[-1].lineno), on_running(exception, frames[-1].line or "")
    else:
        return None
    return advice and f"{place[0]}:{place[1]}: {advice}"
