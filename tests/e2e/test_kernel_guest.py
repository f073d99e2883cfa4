"""lock, kmem and kwork on a real kernel, recorded by brisk itself as root and read by perf too."""

import re

import pytest

from support.guest import Guest

pytestmark = pytest.mark.guest

SCRIPT = """
both() { name=$1; shift; step $name brisk "$@"; step perf-$name perf "$@"; }
step lock-record brisk lock record contended_pipe
both lock lock contention --stack-skip 3
step callers brisk lock contention -Y mutex
step kmem-record brisk kmem --slab --page record ls
both kmem kmem --slab --page stat
step sites brisk kmem --page --caller stat
step kwork-record brisk kwork record usleep 100000
both kwork kwork -k softirq report
step top brisk kwork top
"""


def test_the_figures_are_perfs(tmp_path):
    guest = Guest("amd64", tmp_path / "share")
    guest.compile("contended_pipe.c", "contended_pipe", "-pthread")
    guest.run(SCRIPT, limit=300)

    def same(name, pattern, stream="stdout"):
        ours, theirs = (re.findall(pattern, getattr(guest.step(prefix + name), stream)) for prefix in ("", "perf-"))
        return ours and sorted(ours) == sorted(theirs)

    assert same("lock", r" +\d+ .* mutex .*", "stderr") and "mutex   pipe_write+0x" in guest.step("callers").stderr
    assert same("kmem", r"(?:Total (?:bytes|allocation|free r)|Internal).*")
    assert re.search(r"MOVABLE \| HUM.*\| \w+\+", guest.step("sites").stdout)
    assert same("kwork", r"\(s\).*") and "usleep" in guest.step("top").stdout
