import os
import subprocess

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def program():
    """Runs a command of the program on two arrays, and gives its .npy."""

    def run(command, obs, ref, *flags):
        np.save("obs.npy", obs)
        if ref is not None:
            np.save("ref.npy", ref)
        inputs = ["obs.npy", "--self" if ref is None else "ref.npy"]
        words = [
            os.environ["GPUCOMP_TEST_PROGRAM"],
            command,
            *inputs,
            *map(str, flags),
            "-qo",
            "out.npy",
            "--device=cpu",
        ]
        subprocess.run(words, check=True)
        return np.load("out.npy")

    return run


@pytest.fixture
def same():
    """Demands the bytes of a result's fields, from NumPy, PyTorch or CuPy."""

    def check(arrays, table, fields=("distance", "ref")):
        for array, field in zip(arrays, fields, strict=True):
            array = array.get() if hasattr(array, "get") else array.cpu().numpy() if hasattr(array, "cpu") else array
            assert (array.shape, array.dtype) == (table.shape, table[field].dtype)
            assert array.tobytes() == table[field].tobytes()

    return check
