import importlib
import os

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
