import multiprocessing
import os
import re
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

import gpucomp

PAIR = ("obs", "ref", "distance")


@pytest.mark.parametrize("metric", ["l2", "sqeuclidean", "cosine", "ip", "haversine", "l1", "chebyshev"])
@pytest.mark.parametrize("k", [1, 7, 300])
def test_values_are_the_programs(program, same, rng, metric, k):
    obs, ref = rng.normal(0, 20, (500, 2)), rng.normal(0, 20, (200, 2)).astype("f4")
    same(
        gpucomp.knn(obs, ref, k, metric, quiet=True, obs_tile=99), program("knn", obs, ref, "-k", k, "--metric", metric)
    )
    same(gpucomp.knn(ref, k=k, metric=metric, quiet=True), program("knn", ref, None, "-k", k, "--metric", metric))


def test_the_order_is_scipys(rng):
    obs, ref = rng.random((50, 3)), rng.random((90, 3))
    for ours, theirs in zip(gpucomp.knn(obs, ref, 4), KDTree(ref).query(obs, 4), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-15)
        assert ours.flags.c_contiguous and ours.flags.writeable


@pytest.mark.parametrize("r", [0, np.float32(0.1), 2])
def test_radius(program, same, rng, r):
    obs, ref = rng.random((700, 3)), rng.random((400, 3))
    same(gpucomp.radius(obs, ref, r, obs_tile=50), program("radius", obs, ref, "-r", float(r)), PAIR)
    counts = gpucomp.radius(obs, None, r, count=True)
    assert counts.tolist() == program("radius", obs, None, "-r", float(r), "--count").tolist()


@pytest.mark.parametrize(("metric", "p"), [("l2", 2), ("l1", 1), ("chebyshev", np.inf)])
def test_a_box_is_scipys(rng, metric, p):
    obs, ref = rng.random((50, 3)), rng.random((90, 3))
    wanted = KDTree(ref, boxsize=[1, 1, 0]).query(obs, 4, p=p)
    for ours, theirs in zip(gpucomp.knn(obs, ref, 4, metric, box=(1, 1, 0)), wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-14)


@pytest.mark.parametrize(
    "groups",
    [
        np.array([7, -1, 7, -1, 9]),
        np.array([7, 0, 1, 0, 7, 0, 1, 0, 9, 0], "i4")[::2],
        np.array([2**60, 2**60 + 1, 2**60, 2**60 + 1, 0]),
        [1, 2, 1, 2, np.nan],
        ["a", "b", "a", "b", None],
    ],
)
def test_groups(groups):
    rows = np.array([0.0, 1, 3, 7, 12])
    assert gpucomp.knn(rows, groups=groups, quiet=True)[1].ravel().tolist() == [2, 3, 0, 1, -1]
    found = gpucomp.knn(rows[:2], rows, groups=(groups[:2], groups), match="different", quiet=True)
    assert found[1].ravel().tolist() == [1, 0]
    assert gpucomp.radius(rows, None, 5, groups=groups, components=True, quiet=True).tolist() == [0, 1, 0, 3, 4]
    with pytest.raises(gpucomp.InputError, match="4 rows"):
        gpucomp.knn(rows, groups=groups[:4])


def test_nan_among_texts_is_no_group():
    found = gpucomp.knn(np.arange(4.0), groups=["a", np.nan, np.nan, "a"], quiet=True)
    assert found[1].ravel().tolist() == [3, -1, -1, 0]


def test_conditions_may_be_a_list():
    rows = np.arange(6.0)
    assert gpucomp.knn(rows[:1], rows, 3, ref_where=["1 > 1", "1 != 3"])[1].tolist() == [[2, 4, 5]]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "some columns": lambda a: a[:, 1:4],
    "steps": lambda a: a[::3, ::2],
    "backwards": lambda a: a[::-1, ::-1],
    "part of fortran": lambda a: np.asfortranarray(a)[5:50],
    "one dimension": lambda a: a[:, 2],
    "one row": lambda a: np.asfortranarray(a)[3:4],
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
    "list": lambda a: a.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_type(rng, layout):
    for dtype in ["f2", "f4", ">f4", "f8", "u1", "i1", "i2", "u2", "i4", "u4", "i8", ">u8", "?"]:
        rows = LAYOUTS[layout](rng.integers(0, 100, (80, 6)).astype(dtype))
        plain = np.array(rows, "f8", order="C")
        np.testing.assert_equal(gpucomp.knn(rows, rows), gpucomp.knn(plain, plain), dtype)


def test_memmaps_and_their_slices_are_not_copied(rng):
    np.save("rows.npy", rng.random((200_000, 4)))
    rows = np.load("rows.npy", "r")
    tracemalloc.start()
    found = [gpucomp.knn(view[7:8], view)[1].item() for view in (rows, rows[::2, 1:], rows.reshape(4, -1).T)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [7, 7, 7] and peak < 100_000


def test_paths_options_and_outputs(capsys):
    Path("a b.csv").write_text("name,y,x\np,0,3\nq,,\nr,4,0\n")
    with pytest.warns(gpucomp.Note, match="skipped 1 of 3") as notes:
        distances, _ = gpucomp.knn(Path("a b.csv"), [[3, 0]], obs_columns=("x", "y"), skip_invalid=True, memory=2**26)
    assert distances.tolist() == [[0], [np.inf], [5]] and notes[0].filename == __file__
    assert gpucomp.knn([0, 2], output=["o.csv", Path("o.npy")], self=True, max_distance=None) is None
    assert Path("o.csv").read_text() == "obs,rank,ref,distance\n0,1,1,2\n1,1,0,2\n" and Path("o.npy").exists()
    assert gpucomp.radius([0, 2], None, 1, dry_run=True) is None and "method" in capsys.readouterr().out
    assert gpucomp.knn(np.ma.array([0, 1, 3], mask=[0, 1, 0]), skip_invalid=True, quiet=True)[1].tolist() == [
        [2],
        [-1],
        [0],
    ]
    assert [array.shape for array in gpucomp.knn(np.zeros((0, 2)), np.ones((5, 2)), 3)] == [(0, 3), (0, 3)]


def test_a_file_that_is_rewritten_at_once_is_read_again():
    for value in range(50):
        np.save("ref.npy", [[float(value)]])
        assert gpucomp.knn([0], "ref.npy")[0].item() == value


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        (([1, np.nan], [1]), {}, ValueError, "OBS: row 1"),
        (([1], [2**53 + 1]), {}, gpucomp.InputError, "REF: row 0: an integer past 2^53"),
        (([[1, 2]], [1]), {}, gpucomp.InputError, "OBS has 2 columns, but REF has 1"),
        (([1], []), {}, gpucomp.InputError, "no rows"),
        (([1j], [1]), {}, gpucomp.InputError, "OBS: the array holds complex128"),
        (([1], np.ones((1, 1, 1))), {}, gpucomp.InputError, "REF: the array has 3 dimensions"),
        (([1], "absent.npy"), {}, gpucomp.InputError, "absent.npy: cannot open"),
        (([1], [1], 0), {}, gpucomp.InputError, "k"),
        (
            ([1], [1]),
            {"max_distnace": 1},
            gpucomp.InputError,
            "max_distnace is no option of this command; did you mean max_distance?",
        ),
        (([1], [1]), {"device": "gpu:63"}, gpucomp.DeviceError, "no GPU"),
        (([1], [1]), {"output": "/dev/full"}, OSError, "/dev/full"),
    ],
)
def test_errors_have_the_programs_messages(arguments, options, error, words):
    with pytest.raises(error, match=re.escape(words)):
        gpucomp.knn(*arguments, **options)


def test_other_threads_run_and_ctrl_c_cancels_and_a_bar_shows(rng, capsys):
    endless = rng.random((1_000_000, 8), "f4")
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        gpucomp.knn(endless, method="scan", device="cpu", progress=True)
    assert "\rsearching [" in capsys.readouterr().err
    assert gpucomp.knn([0], [3])[0].item() == 3


def search_seeded(seed):
    return gpucomp.knn(np.random.default_rng(seed).random((20_000, 2)), k=2, device="cpu")[1].sum()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_children_search_side_by_side():
    alone = [search_seeded(seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as threads:
        together = threads.map(search_seeded, range(6))
        gpucomp.release()
        assert list(together) == alone
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map_async(search_seeded, range(6)).get(60) == alone
