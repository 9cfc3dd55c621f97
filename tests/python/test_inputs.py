import os
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import gpucomp

da = pytest.importorskip("dask.array")
h5py = pytest.importorskip("h5py")
netcdf = pytest.importorskip("netCDF4")
pint = pytest.importorskip("pint")
xr = pytest.importorskip("xarray")
zarr = pytest.importorskip("zarr")

LAZY = {
    "h5py": lambda rows: h5py.File("rows.h5", "w").create_dataset("rows", data=rows, chunks=(999, 2)),
    "zarr": lambda rows: zarr.create_array("rows.zarr", data=rows, chunks=(5000, 8)),
    "dask": lambda rows: da.from_array(rows, (7000, 3)),
    "xarray": lambda rows: xr.DataArray(da.from_array(rows, 5000)),
}


@pytest.mark.parametrize("library", LAZY)
def test_lazy_arrays_are_read_within_the_memory(rng, library):
    rows = rng.random((300_000, 8))
    lazy, wanted = LAZY[library](rows), gpucomp.knn(rows[::50_000], rows, 3)
    gpucomp.knn(rows[:1], lazy)
    tracemalloc.start()
    found = gpucomp.knn(rows[::50_000], lazy, 3, memory="16M")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_equal(found, wanted)
    assert peak < rows.nbytes / 5
    options = {"columns": (2, 1), "ref_where": "3 > 0.5", "obs_rows": ":99"}
    np.testing.assert_equal(gpucomp.knn(lazy, **options), gpucomp.knn(rows, **options))


def test_packed_and_masked_variables():
    with netcdf.Dataset("v.nc", "w") as file:
        file.createDimension("row", 3)
        variable = file.createVariable("v", "i2", "row", fill_value=-1)
        variable.scale_factor, variable.units = 0.5, "m"
        variable[:] = np.ma.array([1.5, 0, 4], mask=[0, 1, 0])
        assert gpucomp.knn(variable, skip_invalid=True, quiet=True)[0].ravel().tolist() == [2.5, np.inf, 2.5]


def test_an_error_of_a_lazy_array_comes_through():
    def fail(block):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        gpucomp.knn(da.ones((9, 2)).map_blocks(fail, meta=np.ones((0, 2))))


def test_a_tuple_has_an_array_for_each_coordinate(rng):
    lat, lon = rng.uniform(-80, 80, (2, 11, 70, 130))
    ref = rng.uniform(-80, 80, (40, 2))
    wanted = gpucomp.knn(np.c_[lat.ravel(), lon.ravel()], ref, metric="haversine")
    for obs in (lat, lon), (da.from_array(lat, 5), lon), (lat.ravel(), lon.ravel()):
        np.testing.assert_equal(gpucomp.knn(obs, tuple(ref.T), metric="haversine", memory="8M"), wanted)
    axes = xr.DataArray([0, 10], dims="y"), xr.DataArray([1, 2], dims="x")
    assert gpucomp.knn([[10, 1], [0, 2]], axes)[1].ravel().tolist() == [2, 1]
    assert gpucomp.knn(((0, 0), (3, 4), (9, 9)))[1].ravel().tolist() == [1, 0, 1]
    with pytest.raises(gpucomp.InputError, match=r"REF: a tuple .* \(2,\) and \(3,\)"):
        gpucomp.knn([[0, 0]], (np.ones(2), np.ones(3)))


def test_a_list_of_paths_is_one_input_in_its_own_order():
    os.mkdir("REF")
    for name, rows in {"a.npy": [1.0, 2], "b.npy": [7.0], "c.npy": [np.nan]}.items():
        np.save(name, rows)
    assert gpucomp.knn([7, 2], ["b.npy", "a.npy"])[1].ravel().tolist() == [0, 2]
    assert gpucomp.knn([7], da.from_array([1, 7]))[1].item() == 1
    with pytest.raises(gpucomp.InputError, match=r"c\.npy: row 0"):
        gpucomp.knn([0], ["a.npy", "c.npy"])


def test_fields_are_names():
    places = np.array([(10.75, 59.91), (8.54, 47.37)], [("lon", "f8"), ("lat", "f8")])
    assert gpucomp.knn([[47, 8]], places, metric="haversine")[1].item() == 1


def test_an_array_that_has_only_dlpack():
    class Bare:
        __dlpack__ = np.array([0.0, 1, 5]).__dlpack__
        __dlpack_device__ = np.ones(1).__dlpack_device__

    assert gpucomp.knn(Bare())[1].ravel().tolist() == [1, 0, 1]


def test_units_and_foreign_masks_get_a_warning():
    class Masked(np.ndarray):
        mask = np.array([False, True])

    with pytest.warns(gpucomp.Note, match="OBS: its unit, kilometer, is ignored") as notes:
        assert gpucomp.knn(pint.Quantity(np.array([0.0, 2]), "km"))[0].max() == 2
    assert [note.filename for note in notes] == [__file__]
    with pytest.warns(gpucomp.Note, match="REF: the mask of this Masked is ignored"):
        gpucomp.knn([0], np.ones(2).view(Masked))
    groups = np.ma.array([1, 1, 1], mask=[0, 1, 0])
    assert gpucomp.knn([0, 1, 3], groups=groups, quiet=True)[1].ravel().tolist() == [2, -1, 0]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (scipy.sparse.eye_array(3, format="csr"), "OBS: this csr_array is a sparse matrix"),
        ([[1, 2], [3, 4], [5]], "OBS: the list is ragged: row 2 has 1 values, but row 0 has 2"),
        (da.ones((2, 2, 2)), "OBS: the array has 3 dimensions"),
    ],
)
def test_what_cannot_be_searched_is_named(given, words):
    with pytest.raises(gpucomp.InputError, match=words):
        gpucomp.knn(given)


def test_recall(rng):
    obs, ref = rng.random((2, 40, 3))
    found = gpucomp.knn(obs, ref, 5)[1]
    assert gpucomp.recall(obs, ref, found) == 1 and gpucomp.recall(obs, ref, found[:, 1:]) == 0.75
    assert gpucomp.recall(obs, None, gpucomp.knn(obs, k=2)[1][:, ::-1], k=1) == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"radians": True}, 'radians is only for metric="haversine"'),
        ({"k": 0}, "^k"),
        ({"obs_columns": "--self.csv"}, "'--self.csv'"),
        ({"memory": 1000}, 'the least that works is memory="'),
        ({"zzzzzz": 1}, "zzzzzz is no option of this command; man gpucomp lists them"),
    ],
)
def test_messages_name_keywords(options, words):
    with pytest.raises(gpucomp.InputError, match=words):
        gpucomp.knn([1, 2], **options)


def test_fields_that_are_masked_reordered_or_objects():
    rows = np.array([(0, 0, "a"), (1, 9, "b"), (3, 4, "a")], [("x", "i4"), ("y", "f8"), ("s", "O")])
    assert gpucomp.knn(rows, group="s")[0].ravel().tolist() == [5, np.inf, 5]
    plain = np.array(rows[["x", "y"]].tolist(), [("x", "i4"), ("y", "f8")])
    assert gpucomp.knn(plain[["y", "x"]], [[4, 3]])[0][2] == 0
    masked = np.ma.array(plain, mask=[(False, False), (True, False), (False, False)])
    assert gpucomp.knn(masked, skip_invalid=True, quiet=True)[1].ravel().tolist() == [2, -1, 0]


def test_a_radius_may_be_an_array_of_no_dimensions():
    assert gpucomp.radius([[0], [5]], None, np.array(5.0), count=True).tolist() == [1, 1]
