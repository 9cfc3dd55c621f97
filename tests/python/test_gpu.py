import importlib
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpucomp


@pytest.fixture(params=["torch", "cupy"])
def xp(request):
    name = request.param
    if name in os.environ.get("GPUCOMP_TEST_WITHOUT", "").split():
        pytest.skip(f"GPUCOMP_TEST_WITHOUT names {name}")
    try:
        module = importlib.import_module(name)
        place(module, np.ones(1))
    except Exception as error:
        why = f"no GPU with {name}: {error}"
        if os.environ.get("GPUCOMP_TEST_NEEDS_GPU"):
            pytest.fail(f"{why}; install it in build-python, or set GPUCOMP_TEST_WITHOUT={name}", pytrace=False)
        pytest.skip(why)
    return module


def place(xp, rows):
    return xp.asarray(rows, device="cuda") if xp.__name__ == "torch" else xp.asarray(rows)


@pytest.mark.parametrize(("columns", "metric", "dtype"), [(2, "haversine", "f4"), (3, "l2", "i8"), (40, "ip", "f2")])
def test_results_stay_on_the_gpu(program, same, rng, xp, columns, metric, dtype):
    obs, ref = rng.uniform(-80, 80, (2, 3000, columns)).astype(dtype)
    wanted = program("knn", obs, ref, "-k", 5, "--metric", metric)
    for options in [{}, {"obs_tile": 700}, {"ref_tile": 700}, {"device": "cpu"}, {"device": "gpu,gpu"}]:
        found = gpucomp.knn(place(xp, obs), place(xp, ref.T.copy()).T, 5, metric, **options)
        assert all(array.__dlpack_device__()[0] == 2 and type(array).__module__ == xp.__name__ for array in found)
        same(found, wanted)
    same(gpucomp.knn(obs, place(xp, ref), 5, metric), wanted)
    same(gpucomp.knn(place(xp, obs), "ref.npy", 5, metric), wanted)


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4"])
def test_groups_on_the_gpu(program, same, rng, xp, dtype):
    rows, groups = rng.random((3000, 3)), rng.integers(-3, 40, 3000).astype(dtype)
    np.save("groups.npy", groups)
    for match in "same", "different":
        wanted = program("knn", rows, None, "-k", 5, "--group-file", "groups.npy", "--match", match)
        same(gpucomp.knn(place(xp, rows), k=5, groups=place(xp, groups), match=match), wanted)
    components = gpucomp.radius(place(xp, rows), None, 0.05, components=True)
    assert components.tolist() == program("radius", rows, None, "-r", 0.05, "--components").tolist()


@pytest.mark.parametrize("method", ["tree", "scan", "screen"])
def test_rows_are_read_where_they_lie_and_left_alone(program, same, rng, xp, method):
    rows = rng.standard_normal((3000, 7)).astype("f4")
    on_gpu = place(xp, rows)
    for first in (0, 1, 64):
        wanted = program("knn", rows[first:], rows[first:2999], "-k", 3, "--metric", "cosine")
        for options in [{}, {"obs_tile": 640, "ref_tile": 1001}]:
            same(gpucomp.knn(on_gpu[first:], on_gpu[first:2999], 3, "cosine", method=method, **options), wanted)
    assert on_gpu.tolist() == rows.tolist()


def test_radius_and_edges(program, same, rng, xp):
    rows = rng.random((2000, 3))
    for r, options in [(0, {}), (0.1, {"obs_tile": 300}), (0.5, {}), (0.1, {"ref_tile": 300})]:
        same(
            gpucomp.radius(place(xp, rows), None, r, **options),
            program("radius", rows, None, "-r", r),
            ("obs", "ref", "distance"),
        )
    same(gpucomp.knn(place(xp, rows[:0]), rows, 2), program("knn", rows[:0], rows, "-k", 2))
    same(
        gpucomp.knn(place(xp, rows[:, 0]), rows[:3, 0], 5, quiet=True), program("knn", rows[:, 0], rows[:3, 0], "-k", 5)
    )
    rows[77, 1] = np.nan
    same(gpucomp.knn(place(xp, rows), skip_invalid=True, quiet=True), program("knn", rows, None, "--skip-invalid"))
    with pytest.raises(gpucomp.InputError, match="OBS: row 77"):
        gpucomp.knn(place(xp, rows))


def test_radius_reads_a_stream_of_batches_once(program, same, rng, xp):
    arrow = pytest.importorskip("pyarrow")
    obs, ref = rng.random((2, 500, 2))
    batches = arrow.table({"x": ref[:, 0], "y": ref[:, 1]}).to_reader(100)
    wanted = program("radius", obs, ref, "-r", 0.1)
    same(gpucomp.radius(place(xp, obs), batches, 0.1), wanted, ("obs", "ref", "distance"))


def test_work_on_the_callers_stream_comes_first(xp):
    is_torch = xp.__name__ == "torch"
    rows, busy = place(xp, np.zeros((10, 1))), place(xp, np.zeros(2**27, "f4"))
    gpucomp.knn(rows, [0])
    rows += 1
    xp.cuda.synchronize() if is_torch else xp.cuda.Device().synchronize()
    with xp.cuda.stream(xp.cuda.Stream()) if is_torch else xp.cuda.Stream(non_blocking=True):
        for _ in range(500):
            busy += 1
        rows += 1
        assert gpucomp.knn(rows, [0])[0].tolist() == [[2]] * 10


@pytest.mark.parametrize(("rows", "columns", "metric"), [(50_000, 3, "l2"), (70_000, 64, "ip"), (40_000, 64, "cosine")])
def test_an_index_on_the_gpu(program, same, rng, xp, rows, columns, metric):
    obs, ref = np.split(rng.standard_normal((rows + 3000, columns)).astype("f4"), [3000])
    on_gpu = place(xp, ref)
    index = gpucomp.Index(on_gpu, metric)
    on_gpu *= 0
    assert index.device == "gpu:0"
    cases = [(1, 10), (3000, 1), (256, 100), (40, 7)]
    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda case: index.knn(place(xp, obs[: case[0]]), case[1]), cases)
    for (count, k), found in zip(cases, answers, strict=True):
        same(found, program("knn", obs[:count], ref, "-k", k, "--metric", metric))
    same(index.knn(obs[0], 7), program("knn", obs[:1], ref, "-k", 7, "--metric", metric))
    if metric != "ip":
        r = float(index.knn(obs[0], 7)[0].max())
        wanted = program("radius", obs[:99], ref, "-r", r, "--metric", metric)
        same(index.radius(place(xp, obs[:99]), r), wanted, ("obs", "ref", "distance"))
    with pytest.raises(gpucomp.OutOfMemoryError, match=r"does not fit.*device_memory"):
        gpucomp.Index(ref, metric, device="gpu", device_memory="1M")


def test_any_dlpack_array_tuples_and_slices(program, same, rng, xp):
    class Bare:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    rows = rng.random((500, 2))
    on_gpu, wanted = place(xp, rows), program("knn", rows, None, "-k", 2)
    for given in Bare(on_gpu), Bare(place(xp, rows.T.copy()).T), (on_gpu[:, 0], on_gpu[:, 1]):
        same(gpucomp.knn(given, k=2), wanted)
    same(gpucomp.knn(on_gpu, k=2, obs_rows="7:99"), wanted[7:99])


def test_jax(program, same, rng, xp):
    jnp = pytest.importorskip("jax.numpy")
    rows = rng.integers(0, 99, (500, 4)).astype("f4")
    for given in jnp.asarray(rows), jnp.asarray(rows, "bfloat16"), tuple(jnp.asarray(rows).T):
        same(gpucomp.knn(given, k=2), program("knn", rows, None, "-k", 2))
    assert gpucomp.Index(jnp.asarray(rows)).device == "gpu:0"
