"""--plot, whose pictures Pillow reads back."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

LOWEST, HIGHEST, PINK = (0x44, 0x01, 0x54), (0xFD, 0xE7, 0x25), (242, 153, 153)
SCALE_LEFT, LOWER_PART = 1125, 320  # pixels: where the colour scale may start, and the height under the map


@pytest.fixture
def plot(gpucomp, needs):
    """Gives a search's picture as rows of RGB."""
    image = needs(".png", "PIL.Image")

    def run(words, **options):
        gpucomp(f"knn {words} --plot p.png", **options)
        return np.asarray(image.open("p.png").convert("RGB"))

    return run


def place_of(picture, colour):
    """The middle of a colour on the map, as (row, column)."""
    near = np.abs(picture[:-LOWER_PART, :SCALE_LEFT].astype(int) - colour).max(2) <= 1
    return np.median(np.argwhere(near), 0)


def test_north_is_up_and_far_is_bright(plot):
    Path("obs.csv").write_text("lat,lon\n10,-60\n-10,60\n,\n0,0\n")
    Path("ref.csv").write_text("lat,lon\n10,-60\n-11,60\n")
    picture = plot("obs.csv ref.csv --metric haversine --skip-invalid --max-distance 200")
    near, unmatched, far = (place_of(picture, colour) for colour in (LOWEST, PINK, HIGHEST))
    assert (near < unmatched).all() and (unmatched < far).all()
    assert (far - near)[1] / (far - near)[0] == pytest.approx(120 / 20, rel=0.05)


def test_the_histogram_counts_the_rows(plot):
    np.save("obs.npy", np.repeat([[0.0], [1.0]], [3000, 1000], 0))
    np.save("ref.npy", np.zeros((1, 1)))
    picture = plot("obs.npy ref.npy -o o.npy")
    first, last = ((np.ptp(picture[:, column], 1) > 50).sum() for column in (124, 1114))
    assert picture.shape[0] < 400 and first / last == pytest.approx(3, rel=0.03)


def test_nothing_but_the_nearest_changes_it(plot, gpucomp, device):
    gpucomp("gen normal --rows 30000 --dtype f64 -o obs.npy -o obs.csv -o obs.npy.zst")
    gpucomp("gen normal --rows 300 --seed 1 -o ref.npy")
    wanted = plot("obs.npy ref.npy --device cpu -o plain.npy")
    for words in ("obs.csv ref.npy -k 3", "obs.npy.zst ref.npy --obs-tile 777 --memory 64M", "- ref.npy"):
        with open("obs.csv") as piped:
            np.testing.assert_array_equal(plot(f"{words} --device {device} -o o.npy", stdin=piped), wanted)
    assert Path("o.npy").read_bytes() == Path("plain.npy").read_bytes()
    assert not list(Path().glob("*gpucomp*"))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (np.zeros((0, 2)), ""),
        (np.ones((1, 3)), ""),
        (np.full((5, 2), 1e100), ""),
        (np.array([[-1e100, 0], [1e100, 1e-300]]), "--metric sqeuclidean"),
        (np.array([[1e9, 0], [np.nextafter(1e9, 2e9), 0]]), ""),
        (np.full((2, 2), np.nan), "--skip-invalid"),
        (np.array([[90, 0], [90, 180]]), "--metric haversine --max-distance 0"),
        (np.array([[-5.0, 1], [-3, 1]]), "--metric ip"),
        (np.eye(2, dtype="u1"), "--metric jaccard"),
    ],
)
def test_odd_rows_still_give_a_picture(plot, rows, words):
    np.save("obs.npy", rows)
    np.save("ref.npy", np.ones((1, rows.shape[1]), rows.dtype))
    picture = plot(f"obs.npy ref.npy {words}")
    assert 300 < picture.shape[0] < 1200 and (picture < 128).any()


def test_a_scan_has_the_unit_that_it_states(plot, needs):
    laspy = needs(".las", "laspy")

    def stating(record_id, content):
        cloud = laspy.create(point_format=1)
        cloud.x, cloud.y, cloud.z = np.eye(3)
        cloud.vlrs.append(laspy.VLR("LASF_Projection", record_id, record_data=content))
        cloud.write("a.las")
        return plot("a.las --self").tobytes()

    def by_key(code):
        return stating(34735, np.array([1, 1, 0, 1, 3076, 0, 1, code], "<u2").tobytes())

    metres, feet, unknown = by_key(9001), by_key(9002), by_key(9036)
    assert len({metres, feet, unknown}) == 3
    for wkt, wanted in {
        'PROJCS["a",GEOGCS["b",UNIT["degree",0.017]],UNIT["US survey foot",0.3048006]]': feet,
        'COMPD_CS["c",PROJCS["a",UNIT["metre",1,AUTHORITY["EPSG","9001"]]],VERT_CS["v",UNIT["foot",0.3048]]]': metres,
        'PROJCRS["a",AXIS["x",east,LENGTHUNIT["Meter", 1.0]]]': metres,
        'PROJCS["a",UNIT["kilometre",1000]]': unknown,
        'GEOGCS["b",UNIT["radian",1]]': unknown,
    }.items():
        assert stating(2112, wkt.encode() + b"\0") == wanted, wkt


def test_memory_does_not_grow_with_the_rows(plot, gpucomp, monkeypatch):
    # AddressSanitizer would keep what is freed.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0")
    gpucomp("gen uniform --rows 50 --dim 2 -o ref.npy")
    peaks = []
    for rows in ("3e6", "6e6"):
        gpucomp(f"gen uniform --rows {rows} --dim 2 -o obs.npy")
        plot("obs.npy ref.npy --device cpu --memory 32M -o o.ibin --stats s.json")
        peaks.append(json.loads(Path("s.json").read_text())["peak_host_bytes"])
    assert peaks[1] - peaks[0] < 12e6


def test_a_job_makes_it_beside_its_file(plot, gpucomp):
    Path("d").mkdir()
    Path("d/a.csv").write_text("0,0\n1,2\n")
    job = "  - {command: knn, inputs: a.csv, self: true, output: %s, plot: p.png}\n"
    Path("d/jobs.yaml").write_text("jobs:\n" + job % "1.csv")
    gpucomp("run d/jobs.yaml")
    plot("d/a.csv --self")
    assert Path("d/p.png").read_bytes() == Path("p.png").read_bytes()
    Path("d/jobs.yaml").write_text("jobs:\n" + job % "1.csv" + job % "2.csv")
    assert "p.png" in gpucomp("run d/jobs.yaml", 2).stderr


def test_ranks_draw_the_same(plot, gpucomp, mpi_program):
    gpucomp("gen sphere --rows 20000 -o a.npy")
    words = "a.npy --self --metric haversine --device cpu -o o.npy"
    launcher = ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", mpi_program)
    np.testing.assert_array_equal(plot(words, launcher=launcher), plot(words))


def test_only_a_png_of_knn_is_drawn(gpucomp):
    Path("a.csv").write_text("0,0\n1,2\n")
    assert "end the name with .png" in gpucomp("knn a.csv --self --plot p.svg", 2).stderr
    assert "--plot is no option" in gpucomp("radius a.csv --self -r 1 --plot p.png", 2).stderr
