"""Spatial cells that the planner chooses by itself, for lack of memory."""

import contextlib
import gzip
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

SEARCHES = ["knn a.npy b.npy -k 2", "radius a.npy --self -r 0.01", "radius a.npy b.npy -r 0.03 --count"]
SMALL = "--device cpu --threads 2 --memory 8M --scratch ."


@pytest.fixture(autouse=True)
def inputs(own_folder, gpucomp):
    gpucomp("gen uniform --rows 4e5 -o a.npy")
    gpucomp("gen uniform --rows 4e5 --seed 1 -o b.npy")


def take_output():
    found = Path("o.npy").read_bytes()
    os.remove("o.npy")
    return found


@pytest.mark.parametrize("search", SEARCHES)
def test_inputs_that_can_only_be_read_in_order(gpucomp, search):
    gpucomp(f"{search} --device cpu -o o.npy")
    right = take_output()
    for name in ("a.npy", "b.npy"):
        Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes(), compresslevel=0))
    assert "spatial cells" in gpucomp(f"{search.replace('.npy', '.npy.gz')} {SMALL} -v -o o.npy").stderr
    assert take_output() == right


@pytest.mark.parametrize("search", SEARCHES)
def test_kills_at_random_moments(gpucomp, program, rng, search):
    """GPUCOMP_TEST_KILLS asks for more than the usual few, of all three searches together."""
    gpucomp(f"{search} --device cpu -o o.npy")
    right = take_output()
    words = f"{search} {SMALL} --resume --checkpoint 0.02 -o o.npy"
    began = time.monotonic()
    assert "spatial cells" in gpucomp(f"{words} -v").stderr
    whole = time.monotonic() - began
    kills = 0
    while kills < int(os.environ.get("GPUCOMP_TEST_KILLS", "6")) / len(SEARCHES):
        assert take_output() == right
        for _ in range(rng.integers(1, 4)):
            with contextlib.suppress(subprocess.TimeoutExpired):
                subprocess.run([program, *shlex.split(words), "-q"], timeout=rng.uniform(0, whole / 2), check=True)
                break
            kills += 1
        assert "made again" not in gpucomp(words).stderr
    assert take_output() == right
    assert sorted(os.listdir()) == ["a.npy", "b.npy"]


@pytest.mark.parametrize("flags", ["--count", "--streams 1"])
def test_an_input_in_order_of_which_only_the_end_needs_more_waves(gpucomp, rng, flags):
    """The first rows visit no cell. The rest lie where many cells meet, so that their visits outgrow one wave."""
    obs = np.concatenate([5 + rng.random((200_000, 3)), 0.5 + rng.random((200_000, 3)) / 1000])
    np.save("a.npy", obs.astype("f4"))
    Path("a.npy.gz").write_bytes(gzip.compress(Path("a.npy").read_bytes(), compresslevel=0))
    gpucomp(f"radius a.npy b.npy -r 0.012 {flags} --device cpu -o o.npy")
    right = take_output()
    assert "spatial cells" in gpucomp(f"radius a.npy.gz b.npy -r 0.012 {flags} {SMALL} -v -o o.npy").stderr
    assert take_output() == right


def test_a_warning_where_a_little_more_memory_would_help_much(gpucomp):
    search = "knn a.npy b.npy -k 5 --device cpu --threads 2 -o o.npy.zst --dry-run --memory"
    least = re.search(r"--memory (\d+)M", gpucomp(f"{search} 1M", 2).stderr)[1]
    assert "memory is tight" in gpucomp(f"{search} {least}M").stderr
    assert not gpucomp(f"{search} 1G").stderr
