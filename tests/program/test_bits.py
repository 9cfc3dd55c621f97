"""hamming and jaccard as users meet them."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def rows(own_folder):
    np.save("b.npy", np.array([[0b1111, 0], [0b0111, 0], [0, 0], [0b1100, 0b11], [0, 0]], "u1"))


@pytest.mark.parametrize(
    ("metric", "refs", "distances"),
    [
        ("hamming", [1, 0, 4, 0, 2], [1, 1, 0, 4, 0]),
        ("jaccard", [1, 0, 4, 0, 2], [1 / 4, 1 / 4, 0, 4 / 6, 0]),
        ("Tanimoto", [1, 0, 4, 0, 2], [1 / 4, 1 / 4, 0, 4 / 6, 0]),
    ],
)
def test_known_distances(knn, device, metric, refs, distances):
    found = knn(f"b.npy --self --metric {metric} --device {device}")[:, 0]
    assert found["ref"].tolist() == refs
    assert found["distance"].tolist() == distances


def test_recall_counts_a_tie_as_right(gpucomp):
    np.save("q.npy", np.array([[0, 0b1000]], "u1"))
    for row, score in (4, "1"), (1, "0"):
        np.save("found.npy", np.array([[row]], "i4"))
        assert gpucomp("recall q.npy b.npy found.npy --metric hamming").stdout.startswith(f"recall@1 {score}\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("f.npy b.npy", "f.npy: it holds f32, but hamming needs bits that are packed into u8"),
        ("wide.npy --self", "wide.npy: its rows have 4097 bytes, but hamming serves at most 4096"),
        ("b.npy --self --box 3", "--box cannot go with hamming"),
        ("b.npy --self --method tree", "--method tree cannot serve hamming"),
    ],
)
def test_what_bits_cannot_do_is_named(gpucomp, words, message):
    np.save("f.npy", np.ones((2, 2), "f4"))
    np.save("wide.npy", np.ones((2, 4097), "u1"))
    assert message in gpucomp(f"knn {words} --metric hamming -o o.csv", 2).stderr
    assert not Path("o.csv").exists()
