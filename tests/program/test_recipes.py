"""The commands of docs/recipes.md, on files that are as it describes them."""

import json
import re
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def follow(bash, source_root, needs):
    """Runs a section's commands, and gives what they print."""
    needs(".png", "numpy")

    def run(title):
        section = (source_root / "docs/recipes.md").read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]
        return bash('gpucomp() { $G "$@"; }\n' + "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))).stdout

    return run


def column(file, name):
    return np.genfromtxt(file, str, delimiter=",", skip_header=1, usecols=header(file).index(name), ndmin=1).tolist()


def header(file):
    return Path(file).read_text().split("\n")[0].split(",")


def test_places(follow):
    Path("visits.csv").write_text("lat,lon,chain\n60,11,a\n,,a\n50,11,b\n")
    Path("shops.csv").write_text("name,lon,lat,chain,stars\nnear,11,60.001,a,3\nbest,11,60.01,a,5\nfar,11,61,b,4\n")
    follow("Places")
    assert column("matched.csv", "ref_name") == ["near", "", ""]
    assert column("good.csv", "ref") == ["1", "2"]
    assert column("counts.csv", "count") == ["2", "0", "0"]
    assert Path("matched.png").read_bytes().startswith(b"\x89PNG")


def test_scans(follow, needs, read):
    laspy = needs(".laz", "laspy")
    for folder, heights in {"before": [0, 1], "after": [1, 2, 5]}.items():
        Path(folder).mkdir()
        cloud = laspy.create(point_format=1)
        cloud.x, cloud.y, cloud.z = np.outer([0, 0, 1.0], heights)
        cloud.write(f"{folder}/1.las")
    follow("Scans")
    assert read("change.laz --columns distance").ravel().tolist() == [0, 1, 4]
    assert json.loads(Path("change.json").read_text())["max_distance"] == 4
    assert read("density.ply --columns count").ravel().tolist() == [1, 1, 0]


def test_grids(follow, needs):
    netcdf = needs(".nc", "netCDF4")
    with netcdf.Dataset("swath.nc", "w") as swath, netcdf.Dataset("model.nc", "w") as model:
        swath.createDimension("scan", 2), swath.createDimension("pixel", 2)
        for name, units, values in (
            ("j", "degrees_north", [[0, 1.1], [-999, 30]]),
            ("i", "degrees_east", [[0.9, 0], [-999, 30]]),
        ):
            swath.createVariable(name, "f4", ("scan", "pixel"), fill_value=-999)[:] = values
            model.createDimension(name, 2)
            model.createVariable(name, "f4", (name,))[:] = [0, 1]
            swath[name].units = model[name].units = units
        model.createVariable("temperature", "f4", ("j", "i"))[:] = [[1, 2], [3, 4]]
    follow("Grids")
    with netcdf.Dataset("sampled.nc") as file:
        assert file["ref_temperature"][:].tolist() == [[2, 3], [None, None]]


def test_embeddings(follow, gpucomp, rng):
    Path("base").mkdir()
    base = rng.normal(size=(200, 16)).astype("f4")
    base[150] = 2 * base[7]
    for number, shard in enumerate(np.split(base, 2)):
        np.save(f"base/{number}.npy", shard)
    np.save("queries.npy", rng.normal(size=(5, 16)).astype("f4"))
    gpucomp("knn queries.npy base --metric cosine -k 10 -o found.ivecs")
    assert follow("Embeddings").startswith("recall@10 1\n")
    assert column("duplicates.csv", "component") == [str(7 if row == 150 else row) for row in range(200)]
