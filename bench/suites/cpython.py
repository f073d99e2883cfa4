"""CPython's own tests of signals, threads, subprocesses and asyncio, with and without the agent."""

import collections
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from harness import Bench

TESTS = "test_signal test_threadsignals test_threading test_subprocess test_asyncio test_eintr test_fork1".split()


def outcomes(bench: Bench, prefix: list[str], python: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.xml"
        # A shell starts a background job with SIGINT ignored, and some of the tests would wait for ever.
        subprocess.run(["env", "--default-signal", *prefix, python, "-m", "test", "-j4", "--timeout=900",
                        f"--junit-xml={report}", *TESTS],
                       cwd=scratch, env=bench.environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
        return {
            case.attrib["name"]: next((part.tag for part in case if not part.tag.startswith("system-")), "passed")
            for case in ElementTree.parse(report).iter("testcase")
        }


def run(bench: Bench) -> None:
    python = os.environ.get("PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import test.test_signal"], capture_output=True).returncode:
        print(f"skip  {python} lacks its test suite; install libpython3.N-testsuite, or name another in $PYTHON")
        return
    alone = outcomes(bench, [], python)
    recorded = outcomes(bench, [bench.brisk, "record", "--call-graph", "unwind", "--"], python)
    different = sorted(name for name in alone.keys() | recorded.keys() if alone.get(name) != recorded.get(name))
    for name in different:
        print(f"      {name}: {alone.get(name)} alone, {recorded.get(name)} under brisk")
    counts = ", ".join(f"{count} {outcome}" for outcome, count in collections.Counter(alone.values()).most_common())
    bench.judge(bool(alone) and not different,
                f"CPython's tests under record --call-graph unwind: {len(different)} differ (alone: {counts})")
