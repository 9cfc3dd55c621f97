"""LAS, LAZ and PLY as inputs with attributes and as outputs, against what laspy and plyfile write and read."""

from pathlib import Path

import numpy as np
import pytest

same = np.testing.assert_array_equal


@pytest.fixture
def laspy(needs):
    pytest.importorskip("lazrs")
    return needs(".laz", "laspy")


@pytest.fixture
def read_ply():
    return lambda name: pytest.importorskip("plyfile").PlyData.read(name)["vertex"].data


@pytest.fixture
def scan(laspy, rng):
    """Writes points whose every attribute is random."""

    def make(name, rows, point_format=3, offset=0):
        header = laspy.LasHeader(point_format=point_format)
        header.add_extra_dim(laspy.ExtraBytesParams("height", "i2", scales=np.array([0.5]), offsets=np.array([3.0])))
        header.scales, header.offsets = [0.01] * 3, [offset] * 3
        points = laspy.ScaleAwarePointRecord.zeros(rows, header=header)
        for field in points.array.dtype.names:
            points.array[field] = rng.integers(0, 10**5, rows)
        cloud = laspy.LasData(header, points)
        if point_format >= 9:
            cloud.scanner_channel[:] = 0  # The two libraries pack waveforms differently across channels.
        cloud.write(name)
        return cloud

    return make


@pytest.mark.parametrize("point_format", range(11))
def test_each_point_format_in_and_out(laspy, scan, gpucomp, knn, read, read_ply, point_format):
    cloud = scan("a.las", 300, point_format)
    cloud.write("a.laz")
    # For these two, lazrs states a version of the waveform coding that LASzip refuses.
    sources = ["a.las"] if point_format in (4, 5) else ["a.las", "a.laz"]
    names = ["x", "y", "z", *list(cloud.point_format.dimension_names)[3:]]
    wanted = np.stack([np.array(cloud[name], "f8") for name in names], 1)
    for name in sources:
        same(read(f"{name} --columns {','.join(names)}"), wanted)
    found = knn(f"{sources[-1]} --self --ref-keep intensity -o out.laz -o out.las -o out.ply")[:, 0]
    for out in (laspy.read("out.las"), read_ply("out.ply")):
        same(np.stack([np.array(out[name], "f8") for name in names], 1), wanted)
        same(out["distance"], found["distance"])
        same(out["ref"], found["ref"])
        same(out["ref_intensity"], cloud.intensity[found["ref"]])
    same(read(f"out.laz --columns {','.join(names)}"), wanted)
    if not cloud.point_format.has_waveform_packet:
        same(laspy.read("out.laz").points.array, laspy.read("out.las").points.array)
    gpucomp("knn out.laz a.las -o again.las")
    again = laspy.read("again.las")
    assert list(again.point_format.extra_dimension_names) == ["height", "ref_intensity", "distance", "ref"]
    same(again.distance, 0)


def test_tiles_with_their_own_offsets(laspy, scan, knn, device):
    Path("d").mkdir()
    tiles = [scan(f"d/{number}.laz", rows, 1, 500 * number) for number, rows in enumerate((120_000, 0, 700))]
    np.save("all.npy", points := np.concatenate([tile.xyz for tile in tiles]))
    found = knn(f"d --self --threads 3 --obs-tile 33333 --device {device} -o out.laz")
    same(found, knn("all.npy --self"))
    out = laspy.read("out.laz")
    np.testing.assert_allclose(out.xyz, points, 0, 1e-9)
    np.testing.assert_allclose([out.header.mins, out.header.maxs], [points.min(0), points.max(0)], 0, 1e-9)
    same(out.distance, found["distance"][:, 0])


def test_bad_tiles(scan, gpucomp, refusal):
    scan("1.laz", 60_000)
    scan("2.laz", 10, 1)
    assert "2.laz: 'point_record' differs" in gpucomp("knn '?.laz' --self -o out.las", 2).stderr
    whole = Path("1.laz").read_bytes()
    for damaged in (whole[:-4000], whole[:9000] + bytes(500) + whole[9500:], whole[:107] + b"\xff" * 4 + whole[111:]):
        Path("1.laz").write_bytes(damaged)
        assert "1.laz: " in refusal("1.laz")


def test_any_points_become_a_ply(gpucomp, read_ply):
    Path("a.csv").write_text("name,lat,lon,n\na,1,2,7\nb,,,8\nc,1,3,9\n")
    assert "'name' is not one number" in gpucomp("knn a.csv --self --metric haversine --skip-invalid -o a.ply").stderr
    out = read_ply("a.ply")
    same([out[name] for name in ("x", "y", "n", "ref")], [[2, np.nan, 3], [1, np.nan, 1], [7, 8, 9], [2, -1, 0]])
    np.save("b.npy", [[0, 0], [0, 1], [5, 5]])
    gpucomp("radius b.npy --self -r 2 --count -o b.ply")
    assert read_ply("b.ply").tolist() == [(0, 0, 0, 1), (0, 1, 0, 1), (5, 5, 0, 0)]


def test_a_column_that_a_ply_cannot_tell_from_another_is_named(gpucomp):
    Path("a.csv").write_text("x,y,z,a,A\n0,0,0,1,2\n1,1,1,3,4\n")
    notes = gpucomp("knn a.csv --self --columns x,y,z -o a.ply").stderr
    assert "'A' is named like an earlier column" in notes and notes.count("not kept") == 1


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_an_attribute_may_be_the_group(scan, knn, name):
    classes = np.array(scan(name, 300).classification)
    nearest = knn(f"{name} --self --group classification")["ref"][:, 0]
    same(classes[nearest], classes)
