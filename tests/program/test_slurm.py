"""gpucomp-mpi as Slurm starts it. Only srun's environment variables are imitated."""

import os
import shlex
from pathlib import Path

import pytest

# MPI starts no daemon and opens no port.
SINGLETON = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"}


@pytest.fixture
def search(gpucomp, mpi_program):
    def run(status, **variables):
        Path("a.csv").write_text("0\n1\n")
        environment = os.environ | SINGLETON | variables
        return gpucomp("knn a.csv --self --device cpu -q -o o.csv", status, [mpi_program], env=environment)

    return run


def test_tasks_that_start_as_singletons_are_refused(search):
    message = search(2, SLURM_STEP_NUM_TASKS="8").stderr
    assert "8 tasks" in message
    assert "srun --mpi=pmix" in message
    assert not Path("o.csv").exists()


def test_one_task_of_a_larger_allocation_runs(search):
    search(0, SLURM_NTASKS="8", SLURM_STEP_NUM_TASKS="1")
    assert Path("o.csv").exists()


@pytest.mark.parametrize(("chosen", "flag"), [("", "--mpi=pmix"), ("pmi2", "--mpi=pmi2")])
def test_the_example_script_names_an_mpi(bash, source_root, chosen, flag):
    script = shlex.quote(str(source_root / "configs/search.sbatch"))
    assert (
        bash(f"srun() {{ echo $1; }}; SLURM_CPUS_PER_TASK=1 SLURM_MPI_TYPE={chosen}; . {script}").stdout == flag + "\n"
    )
