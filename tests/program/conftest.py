"""Tests that start the program, which GPUCOMP_TEST_PROGRAM names. They need only pytest and NumPy.

A test of a format is skipped without that format's module, or without the Python library that it is checked against.
"""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def program():
    return Path(os.environ["GPUCOMP_TEST_PROGRAM"])


@pytest.fixture(scope="session")
def source_root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def gpucomp(program):
    """Runs a command line and demands its exit status, or one of several. `launcher` replaces the program's path."""

    def run(words, status=0, launcher=(program,), **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        done = subprocess.run([*launcher, *shlex.split(words)], timeout=300, check=False, **defaults | options)
        assert done.returncode in np.atleast_1d(status), f"{words}: {done.stderr}"
        return done

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def read(gpucomp):
    """Gives an input's values."""

    def run(words):
        gpucomp(f"convert {words} read.npy")
        return np.load("read.npy")

    return run


@pytest.fixture
def refusal(gpucomp):
    """Gives the message with which an input is refused."""
    return lambda words: gpucomp(f"knn {words} --self", 2).stderr


@pytest.fixture
def knn(gpucomp):
    """Gives a search's result as an array."""

    def run(words):
        gpucomp(f"knn {words} -o found.npy")
        return np.load("found.npy")

    return run


@pytest.fixture(scope="session")
def needs(gpucomp):
    """Skips the test unless the build has a format, and gives the Python module for it."""
    lines = gpucomp("formats").stdout.splitlines()

    def check(extension, module):
        if any(line.split()[:2] == [extension, "missing:"] for line in lines):
            pytest.skip(f"built without {extension}")
        return pytest.importorskip(module)

    return check


@pytest.fixture
def bash(gpucomp, program):
    """Runs a script in which $G is the program, for tests of what a shell sets up. Every command must succeed."""

    def run(script, status=0):
        return gpucomp("", status, ("bash", "-ec", script), env=os.environ | {"G": str(program)})

    return run


@pytest.fixture(scope="session")
def gpu(gpucomp):
    """Skips the test without a GPU, or fails it under scripts/test --gpu."""
    devices = gpucomp("devices").stdout
    if "none can be used" in devices:
        assert not os.environ.get("GPUCOMP_TEST_NEEDS_GPU"), devices
        pytest.skip("no GPU")
    return "gpu"


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else "cpu"


@pytest.fixture
def mpi_program(program, monkeypatch):
    path = program.with_name("gpucomp-mpi")
    if not path.exists():
        pytest.skip("built without MPI")
    # MPI's libraries leak.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")
    return path
