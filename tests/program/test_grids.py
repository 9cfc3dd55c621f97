"""HDF5 and NetCDF files, against what h5py and netCDF4 write and read."""

from pathlib import Path

import numpy as np
import pytest

same = np.testing.assert_array_equal


@pytest.fixture
def h5py(needs):
    return needs(".h5", "h5py")


@pytest.fixture
def netcdf(needs):
    return needs(".nc", "netCDF4")


def test_hdf5_in_each_type_and_storage(h5py, read, refusal, bash, rng):
    values = rng.integers(0, 100, (70, 5))
    storage = [{}, {"chunks": (9, 2), "compression": "gzip", "shuffle": True}]
    kinds = [(kind, options) for kind in ("u1", ">i2", "u4", "i8", "f2", ">f2", "f4", ">f8") for options in storage]
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        for number, (kind, options) in enumerate(kinds):
            file.create_dataset(f"g/d{number}", data=values.astype(kind), **options)
    for number in range(len(kinds)):
        same(read(f"a.h5 --columns g/d{number}"), values)
    bash("gzip -c a.h5 | $G convert - piped.npy --format h5 --columns g/d0")
    same(np.load("piped.npy"), values)
    assert "'g/d0' (u8, 70 x 5)" in refusal("a.h5")
    Path("a.h5").write_bytes(Path("a.h5").read_bytes()[:-9])
    assert "a.h5: " in refusal("a.h5 --columns g/d0")


def test_an_hdf5_table_and_texts(h5py, gpucomp):
    with h5py.File("a.h5", "w") as file:
        file["t"] = np.array([(0.0, b"ab"), (2, b"c")], [("x", "f8"), ("s", "S2")])
        file["names"], file["flags"] = ["één", ""], [True, False]
    lines = gpucomp("knn a.h5 --self --columns t.x --obs-keep t.s,names,flags").stdout.splitlines()
    assert lines[1:] == ["0,1,1,2,ab,één,1", "1,1,0,2,c,,0"]


def test_a_huge_chunk_is_refused(h5py, refusal):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("d", (2**30, 8), "f4", chunks=(2**24, 8), compression="gzip")
    assert "chunks of 512" in refusal("a.h5 --memory 256M")


def test_ann_benchmarks_truth(h5py, gpucomp, knn, rng):
    with h5py.File("a.hdf5", "w") as file:
        file["train"], file["test"] = rng.random((4, 8)), rng.random((30, 8))
    inputs = "a.hdf5 a.hdf5 --obs-columns test --ref-columns train"
    found = knn(f"{inputs} -k 6 -o truth.h5")
    with h5py.File("truth.h5") as file:
        same(file["neighbors"], found["ref"])
        same(file["distances"], found["distance"])
    assert gpucomp(f"recall {inputs} truth.h5 -k 4").stdout.startswith("recall@4 1\n")
    assert sorted(path.name for path in Path().glob("truth*")) == ["truth.h5"]


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"])
def test_packed_values_and_cut_files(netcdf, read, refusal, kind):
    with netcdf.Dataset("a.nc", "w", format=kind) as file:
        file.title = "odd"
        file.createDimension("n", None)
        attributes = {
            "single": (
                "i2",
                {"scale_factor": np.float32(0.1), "add_offset": np.float32(7), "missing_value": np.int16(-2)},
            ),
            "double": ("i4", {"scale_factor": 1e-5}),
            "byte": ("i1", {"_Unsigned": "true"}),
        }
        for name, (stored, values) in attributes.items():
            variable = file.createVariable(name, stored, ("n",), fill_value=-1)
            variable[:] = [-2, -1, 3, 127]
            variable.setncatts(values)
        file.createVariable("unwritten", "f4", ("n",))[:2] = 1
    with netcdf.Dataset("a.nc") as file:
        for name, variable in file.variables.items():
            same(read(f"a.nc --columns {name}")[:, 0], variable[:].astype("f8").filled(np.nan))
    Path("a.nc").write_bytes(Path("a.nc").read_bytes()[:-30])
    assert "cut short" in refusal("a.nc --columns double")


@pytest.mark.parametrize(("k", "ref"), [(1, "grid.nc"), (3, "grid.nc --ref-format h5")])
def test_a_swath_gets_a_grids_values(netcdf, h5py, gpucomp, knn, rng, device, k, ref):
    swath, axis = rng.uniform(-40, 40, (2, 6, 5)), np.arange(-40.0, 41, 10)
    swath[:, 2, 3] = np.nan
    heat, land = rng.random((4, 9, 9)), rng.integers(0, 256, (9, 9), "u1")
    with netcdf.Dataset("swath.nc", "w") as a, netcdf.Dataset("grid.nc", "w") as b:
        for file, sizes in ((a, {"scan": 6, "pixel": 5}), (b, {"time": 4, "j": 9, "i": 9})):
            for name, size in sizes.items():
                file.createDimension(name, size)
        for values, name, units in zip(swath, "ji", ("degrees_north", "degrees_east"), strict=True):
            a.createVariable(name, "f8", ("scan", "pixel"))[:] = values
            b.createVariable(name, "f8", (name,))[:] = axis
            a[name].units = b[name].units = units
        a.createVariable("when", str, ("scan",))[:] = np.array(list("abcdef"), object)
        b.createVariable("heat", "f8", ("time", "j", "i"), zlib=True)[:] = heat
        b.createVariable("land", "u1", ("i", "j"))[:] = land.T
        b["heat"].units = "K"
    np.save("swath.npy", swath.reshape(2, -1).T)
    np.save("grid.npy", np.stack(np.meshgrid(axis, axis, indexing="ij"), 2).reshape(-1, 2))
    search = f"--metric haversine --skip-invalid -k {k} --device {device}"
    rows = knn(f"swath.npy grid.npy {search}")["ref"].reshape((6, 5, k) if k > 1 else (6, 5))
    gpucomp(f"knn swath.nc {ref} {search} --obs-keep when --ref-keep heat,land -o out.nc")
    with netcdf.Dataset("out.nc") as out:
        assert out["ref_heat"].dimensions == ("scan", "pixel", *["rank"][: k > 1], "time")
        assert (out["ref_heat"].units, out["distance"].units) == ("K", "km")
        same(out["ref"][:].filled(-1), rows)
        same(out["ref_land"][:].filled(-1), np.where(rows < 0, -1, land.ravel()[rows].astype(int)))
        same(out["ref_heat"][:].filled(-1), np.where(rows[..., None] < 0, -1, heat.reshape(4, -1).T[rows]))
        same(out["obs_when"][:], np.array([list("abcdef")] * 5).T)
