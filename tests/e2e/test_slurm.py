"""The recipes of docs/cluster.md, word for word, on a Slurm cluster of two nodes."""

import json
import os
import re
import shutil
import textwrap
from pathlib import Path

import pytest

from support.tools import BUILD, ROOT, Program, compile_program, require_sampling

pytestmark = pytest.mark.guest

SUBMIT = "sbatch --wait --nodes=2 --ntasks-per-node=2 --output=job.log job"
# Open MPI leaves out the loopback unless it is told otherwise, and its nodes here share their memory.
ON_LOOPBACK = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo",
               "OMPI_MCA_mpi_yield_when_idle": "1"}


def recipes():
    section = (ROOT / "docs/cluster.md").read_text().split("## With Slurm")[1].split("\n## ")[0]
    return [textwrap.dedent(block) for block in re.findall(r"^    #!/bin/bash\n(?:    .*\n|\n)+", section, re.M)]


@pytest.fixture
def submit():
    require_sampling()
    if os.geteuid() or Program.find("unshare").run("--net", "--pid", "--fork", "true", status=None).returncode:
        pytest.skip("the cluster needs root, with the right to make namespaces")
    if not all(shutil.which(name, path="/usr/sbin:/usr/bin") for name in ("slurmctld", "slurmd", "munged", "sbatch")):
        pytest.skip("Slurm and munge are not installed")
    if not (BUILD / "brisk-mpi").exists():
        pytest.skip("brisk-mpi was not built")
    compile_program("uneven_ranks.c", "app", "-O1", compiler="mpicc")

    def run(script):
        """Returns the job's exit status and its log."""
        Path("job").write_text(script)
        result = Program(ROOT / "tests/rig/slurm").run(".", BUILD, *SUBMIT.split(), status=None,
                                                       env={**os.environ, **ON_LOOPBACK})
        assert Path("job.log").exists(), result.stderr
        return result.returncode, Path("job.log").read_text()

    return run


@pytest.mark.parametrize("number", [0, 1], ids=["shared folder", "folder on each node"])
def test_every_rank_is_in_the_merged_summary(brisk, submit, number):
    status, log = submit(recipes()[number])
    assert status == 0, log
    [merged] = Path().glob("all-*.brisk")
    report = json.loads(brisk("report", "--ranks", "--json", "--dsos", "app", "-i", merged))
    assert (report["ranks"], report["missing_ranks"], report["lost_samples"]) == (4, 0, 0)
    first = report["events"][0]["functions"][0]
    assert (first["name"], first["slowest"]["rank"]) == ("solve", 2)
    assert all(";main;solve" in line for line in brisk("fold", "-i", merged).splitlines() if ";solve" in line)
