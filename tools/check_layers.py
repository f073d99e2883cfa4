#!/usr/bin/python3
"""Checks that each folder of src/ includes only itself and the folders before it."""

import re
import sys
from pathlib import Path

LAYERS = (
    "base perfdata tracefmt symbols unwind probe events replay profile rewriting "
    "capture analysis session output scripting tui cmd"
).split()
SOURCE = Path(__file__).resolve().parent.parent / "src"


def faults(file: Path) -> list[str]:
    layer = file.relative_to(SOURCE).parts[0]
    if layer not in LAYERS:
        return [f"{file}: src/{layer} is not a layer in {Path(__file__).name}"]
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    included = re.findall(r'^#include "([^"]+)"', file.read_text(), re.MULTILINE)
    return [f"{file}: {layer} may not include {name}" for name in included if name.split("/")[0] not in allowed]


def main() -> int:
    found = [fault for file in sorted(SOURCE.rglob("*.[ch]")) for fault in faults(file)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
