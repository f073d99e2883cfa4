"""What a recording names never blocks a reader, and an output has its name only once it is whole."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import recordings
import seeds
from readers import RECORDING_READERS, SYMBOLS
from support.binaries import build_id_of
from support.recorder import wait_until
from support.tools import Program, compile_program
from world import make_world, put

OUTPUTS = [(family, line) for family, lines in RECORDING_READERS.items() for line in lines if " out/" in line] + [
    ("syscalls", "trace -o out/trace -i in.data"),
    ("samples", "opreport -o out/report -R root --recording in.data"),
]


@pytest.fixture(autouse=True)
def world(tmp_path):
    for tool in "gcc", "objcopy", "objdump":
        Program.find(tool)
    make_world(tmp_path)


def put_recording(family):
    put("in.data", recordings.RECORDINGS["samples-dwarf" if family == "samples" else family]())


def replace(path, kind):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    {"fifo": os.mkfifo, "device": lambda link: link.symlink_to("/dev/zero"), "folder": Path.mkdir}[kind](path)


@pytest.mark.parametrize("kind", ["fifo", "device", "folder"])
def test_what_a_recording_names(brisk, kind):
    recording = recordings.jit().mmap(10, 0x9000, 0x1000, "/bin/odd").build_id("/bin/odd", b"\x11" * 20)
    put("in.data", recording.sample(time=9, ip=0x9010).sample(time=9, ip=recordings.MODULE, mode=1).as_file())
    for path in ("bin/odd", "jit-10.dump", "tmp/perf-10.map", "lib/modules/net.ko", f".debug/.build-id/11/{'1' * 38}",
                 f"usr/lib/debug/.build-id/11/{'1' * 38}.debug"):
        replace(f"root/{path}", kind)
    assert "/bin/odd" in brisk.run(*f"script -F ip,sym,dso -i in.data {SYMBOLS}".split(), timeout=30).stderr
    for line in "report --stdio", "inject --jit -b -o out/a", "archive -o out/b", "html -o out/c":
        brisk.run(*f"{line} -i in.data {SYMBOLS}".split(), status=None, timeout=30)


@pytest.mark.parametrize("kind", ["fifo", "device", "folder"])
def test_what_a_binary_names(brisk, kind):
    """Its debug link, supplement, split unit, package and source. The real objdump reads it too."""
    put("root/bin/app.debug", b"")
    put("link", os.path.abspath("supplement").encode() + bytes(1) + b"1" * 20)
    split = seeds.compile_subject("-gsplit-dwarf", f"-fdebug-prefix-map={os.getcwd()}=.")
    binaries = [seeds.changed_by_objcopy(split, "--strip-debug", "--add-gnu-debuglink=root/bin/app.debug"), split,
                seeds.changed_by_objcopy(Path("root/bin/app").read_bytes(), "--add-section", ".gnu_debugaltlink=link")]
    build_id = build_id_of("root/bin/app").hex()
    for path in ("root/bin/app.debug", "root/bin/.debug/app.debug", "supplement", "root/bin/app.dwp",
                 "root/src/subject.c", f"root/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug",
                 *(f"{folder}/{unit.name}" for unit in Path("tmp").glob("*.dwo") for folder in ("tmp", "root/bin"))):
        replace(path, kind)
    put_recording("samples")
    for binary in binaries:
        put("root/bin/app", binary)
        assert " parse" in brisk(*f"script -F +srcline,+srccode -i in.data {SYMBOLS}".split(), timeout=30)
        assert "ret" in brisk(*f"annotate --stdio -l -s parse -i in.data {SYMBOLS}".split(), timeout=30)
    brisk.run(*"opannotate -s -R root --recording in.data".split(), status=None, timeout=30)


@pytest.mark.parametrize("kind", ["fifo", "device", "folder"])
@pytest.mark.parametrize("flags", ["-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf", "-g"])
def test_what_a_probed_binary_names(brisk, flags, kind):
    Path("built").mkdir()
    program = compile_program("inlined.c", "built/app", "-O0", *flags.split())
    if flags == "-g":
        Program.find("dwz")("-m", program.with_name("common"), program, shutil.copy(program, "twin"))
    (companion,) = (path for path in Path("built").iterdir() if path.name != "app")
    assert "main" in brisk("probe", "-x", program, "--line", "main")
    replace(companion, kind)
    message = brisk.fails("probe", "-x", program, "--line", "main", timeout=30)
    assert f"{companion.name}, which is not a regular file" in message
    assert "p:probe_app/main " in brisk("probe", "-x", program, "--definition", "main", timeout=30)


def test_names_in_a_recording_do_not_lead_an_output_out_of_its_folder(brisk):
    """The recorded path of the binary begins by climbing above the root."""
    put("a/b/c/d/e/app", Path("root/bin/app").read_bytes())
    recording = recordings.copied_stacks(binary="/../.." + os.path.abspath("a/b/c/d/e/app"))
    recording.events[0].name = "../../event"
    folder = Path("a/b/c/d/e/run").resolve()
    put(str(folder / "in.data"), recording.as_file())
    before = set(Path("a").resolve().rglob("*"))
    for line in ("--buildid-dir cache inject -b -i in.data -o injected", "oparchive -o copy --recording in.data",
                 "archive -i injected -o injected.tar.bz2", "--buildid-dir unpacked archive --unpack injected.tar.bz2",
                 "script --per-event-dump -i in.data"):
        brisk(*line.split(), cwd=folder)
    assert [path for path in set(Path("a").resolve().rglob("*")) - before if folder not in path.parents] == []
    assert {path.name for path in folder.iterdir() if path.is_dir()} == {"cache", "copy", "unpacked"}


def test_killing_annotate_leaves_no_copy_of_the_code(brisk, monkeypatch):
    """A compressed binary is unpacked for objdump."""
    put("root/bin/app", Program.find("gzip")("-c", "root/bin/app", text=False))
    put("objdump", "#!/bin/sh\necho $$ > running.part && mv running.part running && exec sleep 60\n")
    put_recording("samples")
    before = set(Path("tmp").iterdir())
    monkeypatch.setenv("TMPDIR", os.path.abspath("tmp"))
    with subprocess.Popen([brisk.path, *f"annotate --stdio --objdump ./objdump -i in.data {SYMBOLS}".split()]) as child:
        wait_until(Path("running").exists)
        child.kill()
    os.kill(int(Path("running").read_text()), signal.SIGKILL)
    assert set(Path("tmp").iterdir()) == before


def allow_small_files_only():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))


@pytest.mark.release_only
def test_a_failed_write_is_an_error_and_keeps_the_earlier_file(brisk):
    for family, line in OUTPUTS:
        put_recording(family)
        (output,) = (word for word in line.split() if word.startswith("out/"))
        put(output, "earlier")
        assert "brisk: " in brisk.fails(*line.split(), preexec_fn=allow_small_files_only), line
        assert {str(path): path.read_text() for path in Path("out").iterdir()} == {output: "earlier"}, line
        assert "brisk: " in brisk.fails(*line.replace(output, "/dev/full").split()), line
        os.remove(output)


@pytest.mark.release_only
def test_a_failed_write_to_standard_output_is_an_error(brisk):
    for family, lines in RECORDING_READERS.items():
        put("in.data", recordings.RECORDINGS["samples-fp" if family == "samples" else family]())
        put("good.data", recordings.RECORDINGS["samples-dwarf"]())
        # trace prints to standard error, and no sample fell in the one binary that has a build-id.
        for line in (line for line in lines if " out/" not in line and not line.startswith("trace")):
            with open("/dev/full", "w") as full:
                assert "No space left" in brisk.fails(*line.replace(" -H", "").split(), stdout=full), line
