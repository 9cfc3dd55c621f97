import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpucomp

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
lazy_knn = pytest.importorskip("gpucomp.dask").knn


@pytest.mark.parametrize("metric", ["l2", "cosine", "ip", "haversine"])
@pytest.mark.parametrize("chunks", [(-1, 7), (40, -1), ((1, 0, 60, 29), (50, 0, 3, 37))])
def test_any_chunks_give_the_programs_values(program, same, rng, metric, chunks):
    obs, ref = rng.integers(1, 9, (2, 90, 2)).astype("f4")
    lazy_obs, lazy_ref = da.from_array(obs, (chunks[0], 1)), da.from_array(ref, (chunks[1], -1))
    for k in (1, 12, 100):
        found = lazy_knn(lazy_obs, lazy_ref, k, metric)
        assert [array.chunks for array in found] == [(lazy_obs.chunks[0], (k,))] * 2
        same(dask.compute(*found), program("knn", obs, ref, "-k", k, "--metric", metric))
    same(dask.compute(*lazy_knn(lazy_ref, k=5, metric=metric)), program("knn", ref, None, "-k", 5, "--metric", metric))


def test_lists_are_merged_by_key_where_distances_are_equal():
    distances, indices = dask.compute(*lazy_knn([[0, 0]], da.from_array([[1, 2**-26], [1, 0]], 1), 2))
    assert distances.tolist() == [[1, 1]] and indices.tolist() == [[1, 0]]


def test_skipped_rows_and_a_limit(program, same, rng):
    rows = rng.random((60, 2))
    rows[10:25, 1] = np.nan
    found = lazy_knn(da.from_array(rows, 10), k=4, skip_invalid=True, max_distance=0.2)
    same(dask.compute(*found), program("knn", rows, None, "-k", 4, "--skip-invalid", "--max-distance", 0.2))


def test_errors_come_early_or_with_the_row_of_the_whole_array():
    rows = da.from_array(np.array([1, 2, 3, 4, np.nan]), 2)
    for ref, options in [
        (np.ones((3, 2)), {}),
        (rows[:0], {}),
        (rows.map_blocks(lambda block: block[block > 1], chunks=((np.nan,) * 3,)), {}),
        (rows, {"metric": "l3"}),
        (rows, {"groups": np.arange(5)}),
        (rows, {"output": "o.npy"}),
    ]:
        with pytest.raises(gpucomp.InputError):
            lazy_knn(rows, ref, **options)
    found = lazy_knn([0], rows)
    with pytest.raises(gpucomp.InputError, match="REF: row 4"):
        dask.compute(*found)


def test_a_cluster_survives_a_killed_worker(program, same, rng, tmp_path):
    def kill_one_worker(block, block_id):
        if block_id[0] == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    obs, ref = rng.random((4000, 6)), rng.random((6000, 6))
    lazy_obs = da.from_array(obs, (500, -1)).map_blocks(kill_one_worker, meta=obs[:0])
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, distributed.Client(cluster):
        same(dask.compute(*lazy_knn(lazy_obs, da.from_array(ref, (1000, -1)), 9)), program("knn", obs, ref, "-k", 9))
    assert (tmp_path / "killed").exists()


def test_query_planning():
    """Dask reads this setting once, as it is imported."""
    tests = [sys.executable, "-m", "pytest", "-qp", "no:cacheprovider", __file__, "-k", "not planning and not killed"]
    subprocess.run(tests, env={**os.environ, "DASK_ARRAY__QUERY_PLANNING": "True"}, check=True)


def test_the_examples_of_the_manual_run():
    blocks = (Path(__file__).parents[2] / "docs" / "python.md").read_text().split("```python\n")[1:]
    names = {}
    assert len(blocks) == 5
    for block in blocks:
        exec(block.split("```")[0], names)


def test_a_tuple_has_a_coordinate_in_each_array():
    x = da.from_array(np.ma.masked_equal([1.0, -999, 9], -999), 2)
    ref = np.array([[0.0, 0], [9, 9], [1, 9]])
    for knn in gpucomp.knn, gpucomp.dask.knn:
        assert dask.compute(*knn((x, x), ref, skip_invalid=True, quiet=True))[1].ravel().tolist() == [0, -1, 1]
