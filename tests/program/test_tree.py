"""The tree's work on data that could make it quadratic, and the planner's trial of it."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def stats(gpucomp):
    """Gives the figures of a search on one thread, whose output is out.npy."""

    def run(words, **options):
        gpucomp(f"{words} --device cpu --threads 1 -o out.npy --stats stats.json", **options)
        return json.loads(Path("stats.json").read_text())

    return run


def sheet(rng, rows, columns=16):
    """Two degrees of freedom in many columns."""
    return np.sin(rng.random((rows, 2)) @ np.random.default_rng(1).standard_normal((2, columns))).astype("f4")


@pytest.mark.parametrize("k", [1, 5, 40])
def test_copies_in_ref_cost_few_keys(stats, rng, k):
    np.save("obs.npy", rng.standard_normal((2000, 3)))
    np.save("ref.npy", rng.standard_normal((7, 3))[rng.integers(7, size=30_000)])
    assert stats(f"knn obs.npy ref.npy -k {k} --method tree")["exact_pairs"] < 2000 * (200 + 10 * k)


def test_rows_far_from_a_region_cost_few_keys(stats, rng):
    np.save("obs.npy", np.stack([rng.uniform(-90, 90, 2000), rng.uniform(-180, 180, 2000)], 1))
    np.save("ref.npy", 48 + 0.2 * rng.random((100_000, 2)))
    assert stats("knn obs.npy ref.npy --metric haversine --method tree")["exact_pairs"] < 2000 * 300


@pytest.mark.parametrize(
    "question", ["knn obs.npy ref.npy -k 3", "knn ref.npy --self", "radius obs.npy ref.npy -r 0.004"]
)
def test_the_trial_finds_data_that_suits_the_tree(stats, rng, question):
    np.save("obs.npy", sheet(rng, 20_000))
    np.save("ref.npy", sheet(rng, 20_000))
    assert stats(question)["method"] == "tree"
    assert len(np.load("out.npy")) > 1000


@pytest.mark.parametrize("question", ["obs.npy ref.npy", "ref.npy --self"])
def test_the_trial_finds_data_that_fills_its_columns(gpucomp, rng, question):
    np.save("obs.npy", rng.standard_normal((20_000, 24), "f4"))
    np.save("ref.npy", rng.standard_normal((20_000, 24), "f4"))
    plan = gpucomp(f"knn {question} --device cpu --threads 1 --dry-run").stdout
    assert "trial " in plan and "method   screen" in plan


def test_inputs_that_are_read_in_order_lose_no_row_to_the_trial(stats, rng, bash):
    obs = sheet(rng, 20_000)
    np.save("obs.npy", obs)
    np.save("ref.npy", sheet(rng, 20_000))
    np.savetxt("obs.csv", obs, "%.17g", ",")
    Path("ref.npy.gz").write_bytes(gzip.compress(Path("ref.npy").read_bytes(), 1))
    stats("knn obs.npy ref.npy --method tree")
    for number, line in enumerate(
        [
            "$G knn obs.csv ref.npy.gz --memory 32M",
            "cat obs.npy | $G knn - ref.npy --format npy",
            "cat ref.npy.gz | $G knn obs.npy - --format npy",
        ]
    ):
        assert "trial " in bash(f"{line} --device cpu --threads 1 -v -o {number}.npy").stderr
        assert Path(f"{number}.npy").read_bytes() == Path("out.npy").read_bytes()


def test_a_bad_row_in_the_sample_is_named(gpucomp, rng):
    ref = sheet(rng, 20_000)
    ref[0, 3] = np.nan
    np.save("obs.npy", sheet(rng, 20_000))
    np.save("ref.npy", ref)
    assert "ref.npy: row 0: a value is NaN" in gpucomp("knn obs.npy ref.npy --device cpu --threads 1", 2).stderr
