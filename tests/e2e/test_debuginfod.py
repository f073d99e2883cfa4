"""When debuginfod is asked, against a server of the test's own on the loopback address."""

import ctypes.util
import http.server
import shutil
import threading
import time
from pathlib import Path

import pytest

from support.binaries import build_id_of
from support.recorder import symbols
from support.tools import Program

NAMES = ["one", "two", "three"]
pytestmark = pytest.mark.release_only


class Server(http.server.ThreadingHTTPServer):
    """It gives none of its files until all have been asked for."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests, self.barrier = files, [], threading.Barrier(len(files), timeout=30)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        contents = self.server.files.get(self.path)
        if not contents:
            self.send_error(404)
            return
        self.server.barrier.wait()
        time.sleep(1)
        self.send_response(200)
        self.send_header("Content-Length", str(len(contents)))
        self.end_headers()
        self.wfile.write(contents)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(programs, monkeypatch):
    """It has the debug files of three stripped programs, which lack unwind tables too."""
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    files = {}
    for name in NAMES:
        path = programs("named_spin.c", "-g", f"-DNAME={name}", "-Wl,--build-id", "-fno-asynchronous-unwind-tables")
        files[f"/buildid/{build_id_of(path).hex()}/debuginfo"] = path.read_bytes()
        Program.find("objcopy")("--strip-all", shutil.copy(path, name))
    with Server(files) as running:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("fetched").resolve()))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=running.serve_forever, args=[0.05]).start()
        yield running
        running.shutdown()


RECORD = ("record", "-e", "cpu-clock:u", "--call-graph", "unwind")
ALL_THREE = ("sh", "-c", "; ".join(f"./{name} 20" for name in NAMES))


def test_the_recorder_asks_nothing_and_a_reader_asks_for_all_at_once(brisk, server):
    brisk(*RECORD, *ALL_THREE)
    assert not server.requests
    assert "waiting for debuginfod" in brisk.run("script", "--jobs", 1).stderr
    assert not server.barrier.broken and set(NAMES) <= set(symbols(brisk))


def test_the_reader_of_a_running_recorder_asks_nothing(brisk, server):
    script = '"$0" "$@" | "$0" script -i -'
    result = Program.find("sh").run("-c", script, brisk.path, *RECORD, "-o", "-", *ALL_THREE)
    assert not server.requests and "not asked while recording" in result.stderr
