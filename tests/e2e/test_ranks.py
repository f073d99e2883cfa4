"""`record --per-rank` and `--reduce`, and real MPI jobs on this machine's loopback."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from support.mpi import local_options
from support.binaries import build_id_of
from support.summaries import folded, random_sources, write_ranks
from support.tools import BUILD, Program, compile_program, require_sampling

RANK_VARIABLES = ["PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID", "JSM_NAMESPACE_RANK", "PALS_RANKID",
                  "FLUX_TASK_RANK"]
RECORD = ["record", "-e", "cpu-clock:u", "-m", "16"]


@pytest.fixture
def launched(monkeypatch):
    """Gives the environment that a launcher would."""
    require_sampling()
    for name in RANK_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return lambda **variables: {**os.environ, **{name: str(value) for name, value in variables.items()}}


@pytest.mark.parametrize("variable", RANK_VARIABLES)
def test_each_launcher_gives_the_rank(brisk, launched, variable):
    brisk(*RECORD, "-N", "--per-rank", "-o", "out/job", "true", env=launched(**{variable: 12}))
    assert os.listdir("out/job") == ["rank-12.data"]
    header = brisk("report", "--header-only", "-i", "out/job/rank-12.data")
    assert "# rank : 12\n" in header and f"# hostname : {os.uname().nodename}\n" in header


def test_mpirun_inside_a_batch_job_outranks_the_scheduler(brisk, perf, launched):
    environment = launched(SLURM_PROCID=0, SLURM_NTASKS=2, OMPI_COMM_WORLD_RANK=3, OMPI_COMM_WORLD_SIZE=8)
    brisk(*RECORD, "-N", "--per-rank", "true", env=environment)
    assert "# rank : 3 of 8\n" in brisk("report", "--header-only", "-i", "perf.ranks/rank-3.data")
    assert "cpu-clock" in perf("evlist", "-i", "perf.ranks/rank-3.data")


def test_per_rank_refuses_before_it_starts_the_command(brisk, launched):
    command = ["touch", "started"]
    assert "no rank in the environment" in brisk.fails(*RECORD, "--per-rank", *command)
    assert "PMI_RANK is '../1'" in brisk.fails(*RECORD, "--per-rank", *command, env=launched(PMI_RANK="../1"))
    assert "write one file" in brisk.fails(*RECORD, "--reduce", "--switch-output=1s", *command)
    assert "cannot write" in brisk.fails(*RECORD, "--reduce", "-o", "absent/x.brisk", *command)
    assert os.listdir() == ["home"]


def test_reduce_keeps_only_the_summary_with_exact_totals(brisk, launched):
    Path("temporary").mkdir()
    brisk(*RECORD, "-N", "--reduce", "sh", "-c", "exit 3", env=launched(TMPDIR="temporary"), status=3)
    assert sorted(os.listdir()) == ["home", "perf.brisk", "temporary"] and not os.listdir("temporary")
    header = brisk("report", "--header-only", "-i", "perf.brisk")
    assert "wall time" in header and "counted" in header and "~" not in header


def test_a_recording_that_cannot_be_reduced_is_kept(brisk, launched):
    Path("out").mkdir()
    error = brisk.fails(*RECORD, "-N", "--reduce", "-o", "out/x.brisk", "rmdir", "out", env=launched(TMPDIR="."))
    brisk("reduce", "-i", error.split("the recording is kept as ")[1].strip())


def test_a_killed_rank_is_missing_and_not_stale(brisk, launched):
    words = [*RECORD, "-N", "--per-rank", "-o", "job"]
    for rank in range(3):
        brisk(*words, "true", env=launched(PMI_RANK=rank, PMI_SIZE=3))
    brisk(*words, "sh", "-c", "kill -KILL $PPID", env=launched(PMI_RANK=2, PMI_SIZE=3), status=-9)
    assert not Path("job/rank-2.data").exists()
    assert "rank 2 is missing" in brisk.run("merge", "job").stderr


@pytest.mark.release_only
def test_ranks_share_one_cache(brisk, launched, spin):
    ranks = [subprocess.Popen([brisk.path, *RECORD, "--per-rank", "--buildid-all", "-o", "job", spin, "20"],
                              env=launched(SLURM_PROCID=rank), stderr=subprocess.PIPE, text=True) for rank in range(6)]
    assert all(rank.communicate()[1].count("\n") == 1 and rank.returncode == 0 for rank in ranks)
    identity = build_id_of(spin).hex()
    assert (Path.home() / ".debug/.build-id" / identity[:2] / identity[2:] / "elf").read_bytes() == spin.read_bytes()
    assert not list(Path.home().rglob(".partial*"))


@pytest.fixture(scope="session")
def mpirun():
    if not (BUILD / "brisk-mpi").exists():
        pytest.skip("brisk-mpi was not built")
    launcher, local = Program.find("mpirun"), local_options()
    return lambda *words, **options: launcher.run(*local, *words, **options)


MERGE = [BUILD / "brisk-mpi", "merge"]


def each_rank_first(*commands):
    """Starts a rank for each shell command. The mpirun of Debian 13 crashes if it is given several programs."""
    cases = " ".join(f"{rank}) {command} ;;" for rank, command in enumerate(commands))
    return "-n", len(commands), "sh", "-c", f'case $OMPI_COMM_WORLD_RANK in {cases} esac; exec "$@"', "sh"


@pytest.mark.release_only
def test_an_overloaded_rank_is_found(brisk, mpirun, launched):
    program = compile_program("uneven_ranks.c", "uneven", "-O1", compiler="mpicc")
    mpirun("-n", 4, brisk.path, *RECORD, "-N", "-F", 2000, "--per-rank", "-o", "job", program)
    mpirun("-n", 2, *MERGE, "job", "-o", "all.brisk")
    assert Path("all.brisk").read_bytes() == brisk("merge", "job", "-o", "-", text=False)
    assert folded(brisk, "all.brisk") == folded(brisk, *Path("job").iterdir())
    report = json.loads(brisk("report", "--ranks", "--json", "--dsos", "uneven", "-i", "all.brisk"))
    first = report["events"][0]["functions"][0]
    assert (report["ranks"], first["name"], first["slowest"]["rank"]) == (4, "solve", 2)


@pytest.mark.release_only
@pytest.mark.parametrize("processes, ranks", [(1, 9), (2, 9), (3, 2), (4, 9), (4, 1)])
def test_mpi_gives_the_same_bytes(brisk, mpirun, processes, ranks):
    write_ranks("job", random_sources(random.Random(1), ranks))
    assert mpirun("-n", processes, *MERGE, "job", "-o", "all.brisk").stderr.count("brisk") == 0
    assert Path("all.brisk").read_bytes() == brisk("merge", "job", "-o", "-", text=False)


@pytest.mark.release_only
def test_mpi_takes_files_that_only_some_processes_see(brisk, mpirun, tmp_path):
    """Two processes share node a, and node c has no folder at all. Both nodes have a file of one name."""
    sources = random_sources(random.Random(2), 7)
    for node, part in ("a", sources[:3]), ("b", sources[3:5]):
        write_ranks(f"{node}/local", part)[0].rename(f"{node}/local/same.brisk")
    shared = write_ranks(tmp_path / "shared", sources[5:])
    Path("c").mkdir()
    merge = [*MERGE, "local", *shared, "-o", tmp_path / "all.brisk"]
    mpirun(*each_rank_first("cd c", "cd a", "cd b", "cd a"), *merge)
    assert Path("all.brisk").read_bytes() == brisk("merge", "a", "b", "shared", "-o", "-", text=False)


@pytest.mark.release_only
def test_mpi_fails_as_one(brisk, mpirun):
    paths = write_ranks("job", random_sources(random.Random(3), 6))
    paths[3].write_bytes(paths[3].read_bytes()[:-1])
    Path("job/twin.brisk").write_bytes(paths[0].read_bytes())
    error = mpirun("-n", 3, *MERGE, "job", "absent", status=1).stderr
    assert [error.count(text) for text in ("rank-3.brisk is damaged", "is a duplicate", "absent: No such")] == [1, 1, 1]
    assert "--bad" in mpirun(*each_rank_first(":", 'set -- "$@" --bad'), *MERGE, "job", status=129).stderr
    assert not Path("perf.brisk").exists()
    assert "rank 3 is missing" in mpirun("-n", 3, *MERGE, "--skip-bad", "job").stderr
    assert Path("perf.brisk").read_bytes() == brisk("merge", "--skip-bad", "job", "-o", "-", text=False)
