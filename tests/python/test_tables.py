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


LEFT, RIGHT = {"a": [0.0, 10, 20], "b": [0.0] * 3}, {"a": [21.0, 1, 11], "b": [0.0] * 3}


@pytest.mark.parametrize("labels", [[100, 200, 400], list("pqr"), pd.to_datetime(["2020", "2021", "2023"])])
@pytest.mark.parametrize("name", ["id", "a]b", None])
def test_an_index_is_no_coordinate(labels, name):
    left, right = (pd.DataFrame(side, pd.Index(labels, name=name)) for side in (LEFT, RIGHT))
    right.to_parquet("right.parquet")
    for given in right, "right.parquet", right.to_numpy():
        assert gpucomp.knn(left, given)[1].ravel().tolist() == [1, 2, 0]


def test_an_index_that_is_named_like_a_coordinate_is_pointed_out():
    table = pd.DataFrame({"x": [0.0, 9, 1], "y": [0, 1, 5]}).set_index("x")
    with pytest.warns(gpucomp.Note, match="'x' is the table's index"):
        assert gpucomp.knn(table)[1][0] == 1
    assert gpucomp.knn(table, columns="x,y")[1][0] == 2


@pytest.mark.parametrize("column", [list, lambda ids: pd.Series(ids, dtype="Int64"), pl.Series, pa.array])
def test_large_groups_beside_a_missing_one_stay_apart(column):
    ids, rows = [2**60, 2**60 + 1, None], np.array([0.0, 1, 2])
    assert gpucomp.knn(rows, rows[::-1], groups=(column(ids),) * 2, quiet=True)[1].ravel().tolist() == [0, 1, -1]
    index = gpucomp.Index(rows[:2], groups=np.array(ids[1::-1]), quiet=True)
    assert index.knn(rows[:, None], groups=column(ids))[1].ravel().tolist() == [1, 0, -1]


class RefusesDLPack(list):
    """It answers as PyArrow 21's arrays do, whichever version is installed."""

    def __dlpack_device__(self):
        raise pa.ArrowTypeError("Can only use DLPack on arrays with no nulls.")


@pytest.mark.parametrize("column", [pa.array, RefusesDLPack])
@pytest.mark.parametrize("groups", [["a", "b", None], [True, False, None], [5, 6, None]])
def test_groups_that_dlpack_cannot_hold(column, groups):
    rows = np.array([0.0, 1, 2])
    assert gpucomp.knn(rows, rows[::-1], groups=(column(groups),) * 2, quiet=True)[1].ravel().tolist() == [0, 1, -1]


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_times_are_compared_as_times(unit, zone):
    seconds = pa.array([0, 86400, 86400 + 600], pa.timestamp("s", zone))
    table = pa.table({"x": [0.0, 1, 2], "t": seconds.cast(pa.timestamp(unit, zone))})
    for condition, rows in {
        "t > 1970-01-02": [2],
        "t <= 1970-01-02": [0, 1],
        "t != 1970-01-02T00:00": [0, 2],
        "t = 1970-01-02 00:10:00.000Z": [2],
        "t = 1970-01-02T01:10+01:00": [2],
        "t < 1970-01-02 00:10:00.5": [0, 1, 2],
    }.items():
        assert gpucomp.radius([[0]], table, 9, ref_columns="x", ref_where=condition)[1].tolist() == rows, condition
    for value in "1970", "1970-02-30", "noon":
        with pytest.raises(gpucomp.InputError, match="'t' holds times"):
            gpucomp.knn(table, columns="x", where=f"t > {value}")
    for days in pa.array([1, 0], pa.date32()), ["1970-01-02", "1970-01-01"]:
        assert gpucomp.knn(table, pa.table({"x": [0.0, 0], "t": days}), group="t")[1].ravel().tolist() == [1, 0, -1]


def test_times_of_day():
    table = pa.table({"x": [0.0, 1], "t": pa.array([0, 36000 * 10**6], pa.time64("us"))})
    for condition, rows in ("t = 10:00", [1]), ("t <= 00:00:00", [0]):
        assert gpucomp.radius([[0]], table, 9, ref_columns="x", ref_where=condition)[1].tolist() == rows


@pytest.mark.parametrize("right", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("left", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_join_changes_no_kept_value(left, right):
    more = {"id": [2**60 + 1, None, 2**60 + 3], "words": [["p"], [], ["q", "r"]]}
    joined = as_dict(gpucomp.join(left(LEFT), right(RIGHT | more), columns="a,b"))
    assert joined["ref_id"] == [None, 2**60 + 3, 2**60 + 1] and joined["ref_words"] == [[], ["q", "r"], ["p"]]


@pytest.mark.parametrize("left", [pd.DataFrame, pl.DataFrame, pa.table])
def test_what_a_join_keeps(left):
    right = pd.DataFrame(RIGHT, pd.Index([100, 101, 102], name="id"))
    for kept, names in ("all", "id a b"), ("ID,3", "id b"), (right.columns, "a b"), (1, "id"), (None, ""):
        joined = as_dict(gpucomp.join(left(LEFT), right, obs_keep=None, ref_keep=kept))
        assert list(joined)[4:] == [f"ref_{name}" for name in names.split()]
    assert as_dict(gpucomp.join(left(LEFT), right))["ref_id"] == [101, 102, 100]
    assert as_dict(gpucomp.join(left(LEFT), None))["ref_a"] == [10, 0, 10]
    twice = pa.table([*RIGHT.values(), [1, 2, 3], [4, 5, 6]], names=["a", "b", "s", "s"])
    with pytest.warns(gpucomp.Note, match="'s' is the name of an earlier column too"):
        assert as_dict(gpucomp.join(left(LEFT), twice, columns="a,b"))["ref_s"] == [2, 3, 1]


def test_geometries_keep_their_numbers_and_may_be_empty():
    near, far = (gpd.GeoSeries.from_wkt(["POINT (0 0)", "POINT EMPTY", f"POINT ({x} 0)"]) for x in (1, 5))
    table = gpd.GeoDataFrame({"near": near, "far": far}, geometry="far")
    for columns, distance in (None, 5), (1, 1), (2, 5):
        found = gpucomp.knn(table, columns=columns, skip_invalid=True, quiet=True)[0]
        assert found.ravel().tolist() == [distance, np.inf, distance]
    with pytest.warns(gpucomp.Note, match="EPSG:32633, does not seem to be in degrees"):
        gpucomp.knn(with_points(PLACES, 32633), metric="haversine")


def test_columns_without_pyarrow(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    ids = pd.array([2**60, 2**60 + 1, None, 2**60], "Int64")
    table = pd.DataFrame({"x": pd.Categorical([0, 1, 2, 3]), "y": np.array([0, 0, 0, 4], object), "id": ids})
    assert gpucomp.knn(table, group="id", quiet=True)[0].ravel().tolist() == [5, np.inf, np.inf, 5]
    with pytest.raises(gpucomp.InputError, match="two columns are named 'a'"):
        gpucomp.knn(pd.DataFrame(np.eye(2), columns=["a", "a"]))
