"""One command attaches to a whole server, and its waits agree with the server's own account."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.recorder import require_kernel_space, wait_until
from support.tools import Program

CLIENTS = 6
POLLS = ("select count(*) filter (where wait_event_type = 'Lock'), count(*) from pg_stat_activity "
         "where application_name = 'pgbench' \\watch 0.01\n")


@pytest.fixture
def server():
    """Gives its pid, and a way to start its programs. It listens on a socket in its own folder only."""
    folder = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not folder:
        pytest.skip("postgresql is not installed")
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        options = {"cwd": home, "env": {"PGHOST": home, "PGUSER": "test", "PGDATABASE": "postgres"},
                   **({} if os.geteuid() else {"user": 65534, "group": 65534, "extra_groups": []})}

        def start(name, *words, **more):
            return subprocess.Popen([folder.parent / name, *map(str, words)], text=True, **options,
                                    **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **more})

        Program(folder)("-N", "-U", "test", "data", **options)
        postgres = start("postgres", "-D", "data", "-k", home, "-c", "listen_addresses=", "-c", "fsync=off")
        try:
            wait_until(lambda: start("pg_isready").wait() == 0)
            assert start("pgbench", "-i").wait() == 0
            yield postgres.pid, start
        finally:
            postgres.terminate()
            postgres.wait()


@pytest.mark.release_only
def test_waits_agree_with_pg_stat_activity(brisk, server):
    require_kernel_space()
    pid, start = server
    load = start("pgbench", "-c", CLIENTS, "-T", 100)
    try:
        wait_until(lambda: len(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()) >= CLIENTS + 5)
        watch = start("psql", "-At", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        watch.stdin.write(POLLS)
        watch.stdin.flush()
        brisk("record", "--off-cpu", "--call-graph", "unwind,16384", "-F", 500, "--tree", "-p", pid, "sleep", 2)
        watch.terminate()
        polls = [tuple(map(int, line.split("|"))) for line in watch.communicate()[0].splitlines() if "|" in line]
    finally:
        load.terminate()
        load.wait()
    threads = {}
    for line in brisk("fold", "--pid").splitlines():
        stack, weight = line.rsplit(" ", 1)
        times = threads.setdefault(stack.split(";")[0], {"all": 0, "locked": 0, "updates": False})
        times["all"] += int(weight)
        times["locked"] += int(weight) * (";ProcSleep;" in stack)
        times["updates"] |= ";heap_update" in stack
    backends = [times for times in threads.values() if times["updates"]]
    assert len(backends) == CLIENTS
    share = sum(times["locked"] for times in backends) / sum(times["all"] for times in backends)
    assert share == pytest.approx(sum(locked for locked, _ in polls) / sum(count for _, count in polls), abs=0.15)
    assert "ProcSleep in " in brisk("waits")
