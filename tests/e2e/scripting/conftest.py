import pytest

from support.scripting import Demo, script_file
from support.tools import ROOT, compile_program
from support.toy_program import toy  # noqa: F401


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return Demo(compile_program("two_functions.c", tmp_path_factory.mktemp("demo") / "app", "-g", "-fPIE", "-pie"))


@pytest.fixture(scope="session")
def fixed_demo(toy):  # noqa: F811
    """Has the same addresses with every compiler."""
    return Demo(toy.path)


@pytest.fixture(autouse=True)
def scripting_folder(demo, private_folder, monkeypatch):
    """Holds the demo recording as perf.data. Neither interpreter frees all of its own memory."""
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={ROOT / 'tests/support/interpreters.supp'}:print_suppressions=0")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    demo.recording().write()


@pytest.fixture
def run(brisk):
    def run_script(text, *arguments, language="python", **options):
        return brisk.run("script", "-s", script_file(text, language), *arguments, **options)

    return run_script
