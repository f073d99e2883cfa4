"""Reading OProfile's layouts, and holding its nine reports against `brisk report -n`."""

import re
from collections import Counter


def image_rows(text):
    """Maps (application, image) to the first column's samples. The image is None for the application's total."""
    rows, application = Counter(), None
    for indent, samples, name in re.findall(r"^(\t?) *(\d+) +[\d.e-]+ (\S.*)$", text, re.MULTILINE):
        application = application if indent else name
        rows[application, name if indent else None] += int(samples)
    return rows


def symbol_rows(text):
    """Maps the names after the percentage to the samples, for the unindented lines."""
    rows = Counter()
    for samples, names in re.findall(r"^(\d+) +[\d.e-]+ +(\S.*)$", text, re.MULTILINE):
        rows[tuple(names.replace("(no symbols)", "?").split())] += int(samples)
    return +rows


def native_rows(text):
    """Reads `brisk report` with NATIVE's options."""
    rows = Counter()
    for line in text.splitlines():
        if line.strip() and not line.startswith("#"):
            _, samples, *names = (re.sub(r"^\[.\] ", "", cell.strip()) for cell in line.split("|"))
            rows[tuple("?" if name.startswith("0x") else name for name in names)] += int(samples)
    return rows


NATIVE = "report --stdio -n -i oprofile_data --no-children -g none -t '|' --sort comm,dso,sym"
NINE = {
    "images": "opreport -x", "libraries": "opreport", "symbols": "opreport -l", "own": "opreport -lx app",
    "all": "opreport -l app", "parts": "opreport app", "calls": "opreport -cl app", "mixed": "opannotate -sa app",
    "source": "opannotate -s app",
}


def check_nine_reports(reports, native):
    """`reports` has the output of each of NINE, and `native` that of NATIVE."""
    everything = native_rows(native)
    expected = Counter({key[1:]: count for key, count in everything.items() if key[0] == "app"})
    own = {name: count for (image, name), count in expected.items() if image == "app"}
    parts, symbols, listed = Counter({("app", None): sum(expected.values())}), Counter(), Counter()
    for (image, _), count in expected.items():
        parts["app", image] += count
    for (_, image, name), count in everything.items():
        symbols[image, name] += count
    for key, count in symbol_rows(reports["symbols"]).items():
        listed[key[0], key[-1]] += count
    assert own["heavy"] > own["light"] > 0
    assert image_rows(reports["images"])["app", None] == sum(own.values())
    libraries = image_rows(reports["libraries"])
    assert sum(count for (_, image), count in libraries.items() if not image) == sum(everything.values())
    assert {key: count for key, count in libraries.items() if key[0] == "app"} == parts
    assert listed == symbols
    assert symbol_rows(reports["own"]) == {(name,): count for name, count in own.items()}
    assert symbol_rows(reports["all"]) == symbol_rows(reports["calls"]) == expected
    assert image_rows(reports["parts"]) == parts
    for name in ("heavy", "light"):
        for report in ("mixed", "source"):
            assert int(re.search(rf"/\* {name} total: +(\d+)", reports[report])[1]) == own[name]
        listing = reports["mixed"].split(f"<{name}>:")[1].split(">: /*")[0]
        assert sum(map(int, re.findall(r"^ *(\d+) +[\d.]+ :", listing, re.MULTILINE))) == own[name]
