import gc
import multiprocessing
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpucomp


def identical(ours, theirs):
    assert [(a.shape, a.dtype, a.tobytes()) for a in ours] == [(a.shape, a.dtype, a.tobytes()) for a in theirs]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (2, {"metric": "haversine", "unit": "mi"}),
        (3, {"box": 50}),
        (3, {"metric": "l1", "ref_rows": "100:4000"}),
        (12, {"ref_where": "1 > 0"}),
        (48, {"metric": "cosine"}),
        (48, {"metric": "sqeuclidean", "method": "scan"}),
    ],
)
def test_any_query_gives_the_bytes_of_one_search(rng, columns, options):
    obs, ref = np.split(rng.normal(0, 20, (5200, columns)).astype("f4"), [200])
    index = gpucomp.Index(ref, **options)
    for rows, k in [(1, 1), (200, 10), (0, 3), (7, 300)]:
        identical(index.knn(obs[:rows], k), gpucomp.knn(obs[:rows], ref, k, **options))
    r = np.median(index.knn(obs, 4)[0])
    identical(index.radius(obs, r), gpucomp.radius(obs, ref, r, **options))
    identical([index.radius(obs, r, count=True)], [gpucomp.radius(obs, ref, r, count=True, **options)])
    identical(index.knn(obs, 5, max_distance=r), gpucomp.knn(obs, ref, 5, max_distance=r, **options))


def test_it_owns_its_rows(rng):
    ref = rng.random((50, 3))
    np.save("ref.npy", ref)
    indexes, wanted = [gpucomp.Index(ref), gpucomp.Index("ref.npy")], gpucomp.knn(np.eye(3), ref, 2)
    ref[:] = 0
    Path("ref.npy").write_text("")
    gpucomp.release()
    gc.collect()
    for index in indexes:
        identical(index.knn(np.eye(3), 2), wanted)
        assert (len(index), index.shape, index.device) == (50, (50, 3), "cpu")


def test_one_dimension_is_a_row_if_its_length_fits():
    index = gpucomp.Index([[0, 0], [3, 4]])
    for row in [3, 5], (3, 5), np.array([3, 5]):
        assert [array.tolist() for array in index.knn(row)] == [[[1]], [[1]]]
    assert gpucomp.Index([0, 10]).knn([9, 1])[1].tolist() == [[1], [0]]
    with pytest.raises(gpucomp.InputError, match="OBS has 1 columns, but REF has 2"):
        index.knn([1, 2, 3])


def test_skipped_rows_keep_their_numbers_and_columns_are_kept():
    Path("ref.csv").write_text("name,x,y\na,0,0\nb,,\nc,3,4\n")
    with pytest.warns(gpucomp.Note, match="skipped 1 of 3"):
        index = gpucomp.Index("ref.csv", ref_columns="x,y", skip_invalid=True)
    index.knn([3, 3], output="o.csv", ref_keep="name")
    assert Path("o.csv").read_text() == "obs,rank,ref,distance,ref_name\n0,1,2,1,c\n"
    with pytest.raises(gpucomp.InputError, match="also the input"):
        index.knn([3, 3], output="ref.csv")


@pytest.mark.parametrize("match", ["same", "different"])
@pytest.mark.parametrize("names", [np.array([-5, 0, 2**40, 7]), np.array(["a", "b", None, "new"])])
def test_groups(rng, names, match):
    obs, ref = rng.random((2, 300, 2))
    groups = names[rng.integers(0, 4, 300)], names[rng.integers(0, 3, 300)]
    index = gpucomp.Index(ref, groups=groups[1], match=match, quiet=True)
    identical(index.knn(obs, 3, groups=groups[0]), gpucomp.knn(obs, ref, 3, groups=groups, match=match, quiet=True))
    with pytest.raises(gpucomp.InputError, match="only one input has groups"):
        index.knn(obs)


@pytest.mark.parametrize(
    ("made", "asked", "words"),
    [
        ({}, {"metric": "l1"}, "metric cannot change from query to query"),
        ({}, {"ref_where": "1 > 0"}, "ref_where cannot change"),
        ({}, {"groups": [1]}, "no array of groups"),
        ({}, {"group": "1"}, "the index has no groups"),
        ({"k": 3}, {}, "belong to a query"),
        ({"device": "all"}, {}, "one device"),
    ],
)
def test_options_in_the_wrong_place(made, asked, words):
    with pytest.raises(gpucomp.InputError, match=words):
        gpucomp.Index([[1, 2]], **made).knn([[1, 2]], **asked)


@pytest.mark.parametrize("threads", [2, 16])
def test_one_that_does_not_fit_says_what_would(rng, threads):
    ref = rng.random((400_000, 3))
    with pytest.raises(gpucomp.OutOfMemoryError, match="REF: its index does not fit") as refusal:
        gpucomp.Index(ref, memory="8M", threads=threads)
    index = gpucomp.Index(ref, threads=threads, memory=re.search(r'memory="(\w+)"', str(refusal.value))[1])
    with ThreadPoolExecutor(3) as callers:
        for found in callers.map(lambda k: index.knn(ref[:20_000], k)[1][:, 0], [1, 20, 5]):
            assert found.tolist() == list(range(20_000))


def test_threads_and_forked_children_ask_at_once(rng):
    rows = rng.random((30_000, 3))
    index, sizes = gpucomp.Index(rows), [1, 5000, 3, 300] * 10
    wanted = gpucomp.knn(rows[:5000], rows, 4)
    with ThreadPoolExecutor(8) as threads:
        for size, found in zip(sizes, threads.map(lambda size: index.knn(rows[:size], 4), sizes), strict=True):
            identical(found, [array[:size] for array in wanted])
    child = multiprocessing.get_context("fork").Process(target=lambda: identical(index.knn(rows[:5000], 4), wanted))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    with pytest.raises(TypeError, match="make it again"):
        pickle.dumps(index)


def test_calls_and_indexes_leave_the_memory_flat(rng):
    def resident_pages(rounds):
        for _ in range(rounds):
            index = gpucomp.Index(rows)
            for _ in range(100):
                index.knn(rows[0], 3)
                index.radius(rows[0], 0.1)
        return int(Path("/proc/self/statm").read_text().split()[1])

    rows = rng.random((2000, 3))
    before = resident_pages(20)
    assert resident_pages(200) - before < 250


def test_what_a_query_must_bring(rng):
    rows = rng.random((200_000, 3))
    with pytest.raises(gpucomp.InputError, match=r"obs_rows.* belong to a query"):
        gpucomp.Index(rows, obs_rows="1:")
    with pytest.raises(gpucomp.InputError, match="give groups with each query"):
        gpucomp.Index(rows[:2], groups=[1, 2]).knn(rows[:1])
    index = gpucomp.Index(rows, method="scan", memory="10M")
    assert index.knn([], 2)[1].shape == (0, 2)
    with pytest.raises(gpucomp.OutOfMemoryError, match="does not fit beside its index"):
        index.knn(rows[:2], 200_000)
