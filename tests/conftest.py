"""Fixtures for every test. Each test runs in its own folder, with its own HOME."""

import os

import pytest

from support.tools import BUILD, Program, ReferencePerf

pytest_plugins = ["support.recorder"]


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
    """The reference perf. Tests that compare with it are skipped where there is no version 6.1."""
    program = ReferencePerf.find("perf")
    version = program.run("--version", status=None).stdout
    if not version.startswith("perf version 6.1.") or "brisk" in version:
        pytest.skip(f"the reference is perf 6.1, and this is {version.strip() or 'a perf that does not run'}")
    return program


def pytest_runtest_setup(item):
    if item.get_closest_marker("guest") and not os.environ.get("BRISK_TEST_GUEST"):
        pytest.skip("boots a virtual machine: run ./dev test --guest")
