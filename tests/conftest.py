"""Fixtures for every test. Each test runs in its own folder, with its own HOME."""

import os

import pytest

from support.tools import BUILD, Program, ReferencePerf, perf_version

pytest_plugins = ["support.expected", "support.pythons", "support.pretend", "support.recorder"]


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99")
    monkeypatch.setenv("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1:exitcode=99")
    monkeypatch.setenv("TSAN_OPTIONS", "halt_on_error=1:exitcode=99")
    for name in ("DEBUGINFOD_URLS", "PERF_CONFIG", "PERF_PAGER", "PAGER", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def brisk():
    return Program(BUILD / "brisk")


@pytest.fixture(scope="session")
def perf():
    """The machine's perf, of any version. To compare the text for a made-up input, use `as_perf`."""
    if not perf_version():
        pytest.skip("no perf is installed that runs")
    return ReferencePerf.find("perf")


def pytest_runtest_setup(item):
    if item.get_closest_marker("guest") and not os.environ.get("BRISK_TEST_GUEST"):
        pytest.skip("boots a virtual machine: run ./dev test --guest")
    if item.get_closest_marker("perf_6_1") and perf_version() != (6, 1):
        pytest.skip("compares a live run with perf 6.1, which is not installed")
