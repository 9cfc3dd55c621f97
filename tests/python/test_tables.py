import importlib.util
from pathlib import Path

import numpy as np
import pytest

import gpucomp

duckdb = pytest.importorskip("duckdb")
gpd = pytest.importorskip("geopandas")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

PLACES = {"name": ["Oslo", "Zürich", "Nuuk"], "lon": [10.75, 8.54, -51.72], "lat": [59.91, 47.37, 64.18]}
AIRPORTS = {"lat": [47.46, 60.19], "lon": [8.55, 11.10], "code": ["ZRH", "OSL"], "id": [2**60 + 1, 2]}
LIBRARIES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy polars": pl.LazyFrame,
    "pyarrow": pa.table,
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
    "stream": lambda columns: pa.RecordBatchReader.from_batches(
        pa.table(columns).schema, pa.table(columns).to_batches(1)
    ),
}


def as_dict(table):
    return pa.table(table.collect() if isinstance(table, pl.LazyFrame) else table).to_pydict()


def with_points(columns, crs=4326):
    frame = pd.DataFrame(columns)
    return gpd.GeoDataFrame(frame, geometry=gpd.points_from_xy(frame.pop("lon"), frame.pop("lat")), crs=crs)


@pytest.mark.parametrize("library", [*LIBRARIES.values(), with_points])
def test_names_decide(library):
    wanted = gpucomp.knn(
        (np.array(PLACES["lat"]), np.array(PLACES["lon"])), [[47.46, 8.55], [60.19, 11.10]], 2, "haversine"
    )
    np.testing.assert_equal(gpucomp.knn(library(PLACES), library(AIRPORTS), 2, "haversine"), wanted)
    np.testing.assert_equal(gpucomp.Index(library(AIRPORTS), "haversine").knn(library(PLACES), 2), wanted)
    assert wanted[1][:, 0].tolist() == [1, 0, 1]


def test_columns_are_matched_by_name_also_in_one_row():
    ref, obs = pd.DataFrame({"x": [0, 5], "y": [5, 0]}), pd.DataFrame({"y": [0], "x": [5]}, index=[7])
    with pytest.warns(gpucomp.Note, match="REF: .* of OBS by name; ref_columns sets"):
        assert gpucomp.knn(obs, ref)[1].item() == 1
    for query in obs, obs.iloc[0]:
        with pytest.warns(gpucomp.Note, match="OBS: .* of REF by name; obs_columns sets"):
            assert gpucomp.Index(ref).knn(query)[1].item() == 1


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1.5, None, 4, 2], pa.float32()),
        pa.array([1, 7, None, 3], pa.int16()),
        pa.array([[1.0, 2], None, [3, 4], [0, 9]]),
        pa.array([[9, 9], [1, 2], [5, 5], [3, 4], [0, 8]], pa.list_(pa.float32(), 2))[1:],
        pa.array([[1, 2], [5, None], [3, 4], [0, 8]], pa.list_(pa.int8(), 2)),
    ],
)
def test_a_table_is_read_as_its_parquet(column):
    table = pa.table({"v": pa.chunked_array([column[:1], column[:0], column[1:]]), "kind": ["a", "a", "b", "a"]})
    pq.write_table(table, "t.parquet")
    options = {"columns": "v", "skip_invalid": True, "quiet": True}
    wanted = gpucomp.knn("t.parquet", k=2, **options)
    for given in table, pl.DataFrame(table), table.to_pandas(types_mapper=pd.ArrowDtype), pl.DataFrame(table)["v"]:
        np.testing.assert_equal(gpucomp.knn(given, k=2, **options), wanted)
    for given, name in (table, "ours.csv"), ("t.parquet", "theirs.csv"):
        gpucomp.knn(given, group="kind", ref_keep="all", output=name, **options)
    assert Path("ours.csv").read_text() == Path("theirs.csv").read_text()


def test_geometries():
    places = with_points(PLACES)
    with pytest.warns(gpucomp.Note, match='give metric="haversine"'):
        gpucomp.knn(places.geometry)
    with pytest.warns(gpucomp.Note, match="coordinate systems differ"):
        gpucomp.knn(places.to_crs(3857), places.to_crs(3395))
    places["area"] = places.to_crs(3857).buffer(1)
    assert gpucomp.knn(places[["area", "geometry"]], metric="haversine")[1].ravel().tolist() == [1, 0, 0]
    with pytest.raises(gpucomp.InputError, match="OBS: row 0: the geometry is a Polygon"):
        gpucomp.knn(places.set_geometry("area"))
    mixed = gpd.GeoDataFrame({"plane": places.geometry.to_crs(3857), "sphere": places.geometry}, geometry="plane")
    mixed.to_parquet("mixed.parquet")
    for given in mixed, "mixed.parquet":
        np.testing.assert_equal(gpucomp.knn(given), gpucomp.knn(mixed.get_coordinates().to_numpy()))
    solid = gpd.GeoSeries.from_wkt(["POINT Z (0 0 0)", None, "POINT Z (0 0 2)"])
    assert gpucomp.knn(solid, skip_invalid=True, quiet=True)[0].ravel().tolist() == [2, np.inf, 2]


def test_pandas_needs_no_pyarrow(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    places, airports = pd.DataFrame(PLACES).convert_dtypes(), pd.DataFrame(AIRPORTS)
    found = gpucomp.knn(places, airports, metric="haversine", obs_where="name != Zürich")
    assert found[1].ravel().tolist() == [1, -1, 1]


def test_bad_tables():
    def broken():
        yield pa.record_batch({"x": [1.0]})
        raise RuntimeError("the query failed")

    for table, words in [
        (pd.DataFrame(PLACES), "OBS: choose the coordinates with columns, obs_columns or ref_columns; it has 'name'"),
        (pd.DataFrame({"x": [1, "a"]}), "OBS: the table cannot be read"),
        (pa.table({"v": [[1.0, 2], [3]]}), "OBS: row 1: its list in 'v' does not have 2 values"),
        (pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), broken()), "the query failed"),
    ]:
        with pytest.raises(gpucomp.InputError, match=words):
            gpucomp.knn(table)


@pytest.mark.parametrize("right", LIBRARIES)
@pytest.mark.parametrize("left", LIBRARIES)
@pytest.mark.parametrize("options", [{"k": 2}, {"max_distance": "50km"}, {"max_distance": 50, "keep_unmatched": True}])
def test_a_join_is_the_programs_in_the_left_library(left, right, options):
    tables = pa.table(PLACES), pa.table(AIRPORTS)
    gpucomp.knn(*tables, metric="haversine", obs_keep="all", ref_keep="all", output="o.parquet", **options)
    given = LIBRARIES[left](PLACES)
    joined = gpucomp.join(given, LIBRARIES[right](AIRPORTS), metric="haversine", **options)
    assert type(joined) is (pa.Table if left == "stream" else type(given))
    assert list(as_dict(joined).items()) == list(pq.read_table("o.parquet").to_pydict().items())


def test_a_join_keeps_geometries_and_labels():
    places, airports = with_points(PLACES).set_index("name"), with_points(AIRPORTS)
    joined = gpucomp.join(places, airports, metric="haversine", ref_keep=["code", "geometry"])
    assert list(joined)[4:] == ["obs_name", "obs_geometry", "ref_code", "ref_geometry"] and joined.crs == places.crs
    assert joined.geometry.tolist() == places.geometry.tolist() and joined.ref_code.tolist() == ["OSL", "ZRH", "OSL"]
    assert joined.ref_geometry.dtype == airports.geometry.dtype
    with pytest.raises(gpucomp.InputError, match="ref_keep: there is no column 'cod'"):
        gpucomp.join(places, airports, metric="haversine", ref_keep="cod")
    with pytest.raises(gpucomp.InputError, match="join takes tables"):
        gpucomp.join(np.eye(2), airports)
