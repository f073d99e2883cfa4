#!/usr/bin/python3
"""Turns a script or style sheet under src/ into a C string: embed.py INPUT OUTPUT.

src/output/flame.js becomes `const char asset_flame_js[]`. The file itself stays where its linter
sees it.
"""

import re
import sys
from pathlib import Path


def main() -> None:
    source, output = Path(sys.argv[1]), Path(sys.argv[2])
    name = "asset_" + re.sub(r"\W", "_", source.name)
    text = "".join(f"\\{byte:03o}" for byte in source.read_bytes())
    output.write_text(f'const char {name}[] = "{text}";\n')


if __name__ == "__main__":
    main()
