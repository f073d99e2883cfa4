#!/usr/bin/python3
"""Adds up JUnit reports into one closing line. A missing report counts as a failure."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main() -> int:
    passed = failed = skipped = 0
    for report in map(Path, sys.argv[1:]):
        if not report.exists():
            failed += 1
            continue
        for case in ElementTree.parse(report).iter("testcase"):
            if case.find("failure") is not None or case.find("error") is not None:
                failed += 1
            elif case.find("skipped") is not None:
                skipped += 1
            else:
                passed += 1
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
