"""Starting MPI jobs from tests."""

import os
import re

import pytest

from support.tools import Program


def local_options():
    """For mpirun: up to four ranks on this machine, whatever its CPUs and networks."""
    version = Program.find("mpirun")("--version")
    if "Open MPI" not in version:
        pytest.skip("mpirun is not that of Open MPI")
    local = ["--oversubscribe", "--bind-to", "none", "--host", "localhost:4", "--mca", "pml", "ob1",
             "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"]
    major = int(re.search(r"\) (\d+)", version)[1])
    # Version 5 refuses to use the loopback interface if there is any other.
    if major != 5:
        local += ["--mca", "oob_tcp_if_include", "lo"] if major < 5 else ["--prtemca", "prte_if_include", "lo"]
    return local + ["--allow-run-as-root"] * (os.geteuid() == 0)
