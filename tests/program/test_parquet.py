"""Parquet and Arrow files, against what PyArrow and GeoPandas write and read."""

import datetime
import decimal
import json
import struct
import uuid
from pathlib import Path

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
same = np.testing.assert_array_equal
KINDS = pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.arrow"])


@pytest.fixture(autouse=True)
def module(needs):
    needs(".parquet", "pyarrow")


def save(name, columns, rows=None, **options):
    """A .feather is Arrow's file format, compressed, and an .arrow is its stream format."""
    table = pa.table(columns)
    if name.endswith(".parquet"):
        pq.write_table(table, name, row_group_size=rows, **options)
        return name
    opener, packing = (pa.ipc.new_file, "zstd") if name.endswith(".feather") else (pa.ipc.new_stream, None)
    with opener(name, table.schema, options=pa.ipc.IpcWriteOptions(compression=packing)) as writer:
        writer.write_table(table, rows)
    return name


def geo_table(geometries, **description):
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", "geometry_types": [], **description}}}
    return pa.table({"g": geometries}, metadata={"geo": json.dumps(geo)})


def point(x, y):
    return struct.pack("<BI2d", 1, 1, x, y)


@KINDS
def test_numbers_of_each_type(read, name):
    types = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
    values = np.array([1, 0, 100, 7])
    columns = {kind: values.astype(kind) for kind in types}
    columns["gaps"] = pa.array([1, None, -3, None], pa.int8())
    for digits in (9, 18, 30):
        exact = [decimal.Decimal(text) for text in ("0.1", "-179.123456", "3", "0.000007")]
        columns[f"decimal{digits}"] = pa.array(exact, pa.decimal128(digits, 6))
    save(name, columns, 3, **({"store_decimal_as_integer": True} if name == "a.parquet" else {}))
    for column, wanted in columns.items():
        wanted = [np.nan if value is None else float(value) for value in pa.array(wanted).to_pylist()]
        same(read(f"{name} --columns {column}")[:, 0], wanted)


@pytest.mark.parametrize("seed", range(12))
def test_lists_in_any_pages_and_tiles(gpucomp, knn, seed):
    rng = np.random.default_rng(seed)
    rows, width = int(rng.integers(50, 900)), int(rng.choice([1, 3, 17, 130]))
    values = rng.integers(0, 100, (rows, width)).astype(rng.choice(["f4", "f8", "i2", "i8"]))
    gone = rng.random(rows) < rng.choice([0, 0.2])
    lists = pa.array([None if absent else row for absent, row in zip(gone, values, strict=True)])
    if seed % 3 == 0:
        lists = lists.cast(pa.large_list(lists.type.value_type))
    np.save("a.npy", np.where(gone[:, None], np.nan, values))
    options = {
        "data_page_size": int(rng.choice([64, 999, 10**6])),
        "write_batch_size": int(rng.choice([7, 1024])),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "use_dictionary": bool(seed % 2),
        "dictionary_pagesize_limit": int(rng.choice([200, 10**6])),
    }
    search = f"--self -k 3 --skip-invalid --threads 3 --ref-tile {rng.integers(20, 300)} --obs-rows {rows // 3}:"
    wanted = knn(f"a.npy {search}")
    for name in ("a.parquet", "a.feather", "a.arrow"):
        save(name, {"id": np.arange(rows), "e": lists}, int(rng.integers(20, 1000)), **options)
        same(knn(f"{name} {search}"), wanted)


@KINDS
@pytest.mark.parametrize("lengths", [[2, 2, 2, 3, 2], [2, 2, 2, 1, 3], [2, 2, 2, 0, 2], [2, 2, 2, 1], [2, 2, 2, 4]])
def test_a_ragged_list_names_its_row(refusal, name, lengths):
    save(name, {"e": [[1.0] * length for length in lengths]})
    assert f"{name}: row 3: its list in 'e' does not have 2 values" in refusal(name)


@KINDS
def test_damage_is_refused_or_harmless(gpucomp, refusal, rng, name):
    whole = Path(save(name, {"e": list(rng.random((300, 4))), "s": ["a", "bc", None] * 100}, 100)).read_bytes()
    for size in (0, 5, len(whole) // 2, len(whole) - 20):
        Path(name).write_bytes(whole[:size])
        assert name in refusal(name)
    for place in rng.integers(0, len(whole), 12):
        Path(name).write_bytes(whole[:place] + b"\xff\x7f\xff" + whole[place + 3 :])
        gpucomp(f"knn {name} --self --obs-keep all --memory 200M", (0, 2))


def test_a_page_past_the_memory_is_refused(refusal):
    options = {"use_dictionary": False, "data_page_size": 2**30, "compression": "zstd"}
    save("a.parquet", {"e": pa.FixedSizeListArray.from_arrays(np.ones(2**23), 2**10)}, **options)
    assert Path("a.parquet").stat().st_size < 10**5
    assert "--memory" in refusal("a.parquet --memory 48M")


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_geoparquet_in_and_out(gpucomp, knn, rng, encoding):
    geopandas = pytest.importorskip("geopandas")
    lat, lon = rng.uniform(-80, 80, 40), rng.uniform(-180, 180, 40)
    frame = geopandas.GeoDataFrame({"n": range(40)}, geometry=geopandas.points_from_xy(lon, lat), crs=4326)
    frame.loc[5, "geometry"], lat[5] = None, np.nan
    frame.to_parquet("a.parquet", geometry_encoding=encoding, write_covering_bbox=True, row_group_size=16)
    np.save("a.npy", np.c_[lat, lon])
    search = "--self --metric haversine --skip-invalid"
    found = knn(f"a.npy {search}")
    same(knn(f"a.parquet {search} --obs-keep all --ref-keep geometry --keep-unmatched -o out.parquet"), found)
    out = geopandas.read_parquet("out.parquet")
    assert out.crs == frame.crs
    assert list(out.geometry) == list(frame.geometry)
    assert list(out.ref_geometry) == [frame.geometry[ref] if ref >= 0 else None for ref in found["ref"][:, 0]]
    assert "give --metric haversine" in gpucomp("knn a.parquet --self --skip-invalid").stderr
    frame.to_crs(3857).to_parquet("b.parquet")
    assert "EPSG:3857" in gpucomp("knn a.parquet b.parquet --skip-invalid").stderr


def test_a_geometry_that_is_no_point(gpucomp, refusal):
    line = struct.pack("<BII4d", 1, 2, 2, 0, 0, 1, 1)
    pq.write_table(geo_table([point(1, 2), point(3, 4), line]), "a.parquet")
    assert "a.parquet: row 2: " in refusal("a.parquet")
    text = gpucomp("knn a.parquet --self --obs-rows :2 --ref-rows :2 --ref-keep g").stdout
    assert text.splitlines()[1].endswith(",POINT (3 4)")


def odd_columns():
    return {
        "flag": [True, None, False],
        "big": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "half": np.array([1.5, 2, 3], "f2"),
        "text": ["=1+1", None, 'a "b",\nc'],
        "large": pa.array(["", "é", None], pa.large_string()),
        "kind": pa.array(["a", None, "a"]).dictionary_encode(),
        "blob": [b"\0\xff", b"", None],
        "id": pa.array([uuid.UUID(int=5).bytes] * 3, pa.binary(16)),
        "when": pa.array([1, None, 1500], pa.timestamp("ms", "UTC")),
        "day": [datetime.date(2020, 2, 29), None, None],
        "price": [decimal.Decimal("12345678901234567890.12"), None, decimal.Decimal("-0.50")],
        "tags": [["a", None], [], None],
        "pair": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int16(), 2)),
        "nested": [{"a": 1, "b": [True]}, None, {"a": None, "b": []}],
        "map": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int8())),
    }


@KINDS
def test_kept_columns_keep_types_and_values(gpucomp, name):
    table = pa.table({"x": [0.0, 1, 9], **odd_columns()})
    gpucomp(f"knn {save(name, table, 2)} --self --columns x -k 2 --obs-keep all --ref-keep all -o out.parquet")
    out = pq.read_table("out.parquet")
    assert out.column_names[:5] == ["obs", "rank", "ref", "distance", "obs_x"]
    for side in ("obs", "ref"):
        for column in table.column_names:
            assert out[f"{side}_{column}"].type == table[column].type
            assert out[f"{side}_{column}"].to_pylist() == table[column].take(out[side]).to_pylist()


def test_kept_columns_as_text(gpucomp):
    save("a.parquet", {"x": [0.0, 1, 9], **odd_columns()})
    lines = gpucomp("knn a.parquet --self --columns x --obs-keep all").stdout.splitlines()
    assert lines[1] == (
        "0,1,1,1,0,true,18446744073709551615,1.5,'=1+1,,a,00FF,00000000000000000000000000000005,"
        '1970-01-01 00:00:00.001Z,2020-02-29,12345678901234567890.12,"[""a"",null]","[1,2]","{""a"":1,""b"":[true]}",'
        '"[{""key"":""k"",""value"":1}]"'
    )


def test_shards_whose_kept_columns_differ(gpucomp):
    Path("d").mkdir()
    save("d/1.parquet", {"x": [0.0], "n": pa.array([1], pa.int8()), "s": [None], "t": [1]})
    save("d/2.parquet", {"s": ["b"], "n": [2**40], "x": [1.0], "t": ["one"]})
    gpucomp("knn d --self --columns x --obs-keep n,s -o out.parquet")
    assert pq.read_table("out.parquet").select([4, 5]).to_pydict() == {"obs_n": [1, 2**40], "obs_s": [None, "b"]}
    assert "d/2.parquet: 't' differs" in gpucomp("knn d --self --columns x --obs-keep t", 2).stderr


def test_a_texts_columns_get_types_that_lose_nothing(gpucomp):
    Path("a.csv").write_text("x;n;zip;f;long;word\n1,5;1;007;0,25;12345678901234567890;NA\n2,5;NA;10;3;1;b\n")
    gpucomp("knn a.csv --self --columns x --obs-keep 2-6 --ref-label word -o out.parquet")
    kept = list(pq.read_table("out.parquet").to_pydict().values())[4:]
    assert kept == [["b", "NA"], [1, None], ["007", "10"], [0.25, 3.0], ["12345678901234567890", "1"], ["NA", "b"]]


def test_convert_recall_and_pipes(gpucomp, bash, read, rng):
    np.save("a.npy", values := rng.random((50, 20), "f4"))
    gpucomp("convert a.npy a.parquet")
    same(np.stack(pq.read_table("a.parquet")["values"].to_numpy()), values)
    Path("b.csv").write_text("lat,lon\n1,2\n3,4\n")
    gpucomp("convert b.csv b.parquet.zst")
    same(read("b.parquet.zst --columns lon,lat"), [[2, 1], [4, 3]])
    bash("cat a.parquet | $G knn - --format parquet --self -k 3 --obs-keep values --output-format parquet >o.parquet")
    assert gpucomp("recall a.npy o.parquet --self").stdout.startswith("recall@3 1\n")


def test_the_bytes_do_not_depend_on_threads_or_the_device(gpucomp, rng, device):
    save("a.parquet", {"x": rng.random(40000), "y": rng.random(40000), "s": rng.integers(0, 999, 40000).astype(str)})
    search = "knn a.parquet --self --columns x,y -k 2 --obs-keep s --ref-keep all"
    gpucomp(f"{search} --threads 1 --device cpu -o 1.parquet")
    gpucomp(f"{search} --threads 4 --device {device} --obs-tile 999 -o 2.parquet")
    assert Path("1.parquet").read_bytes() == Path("2.parquet").read_bytes()


def test_convert_keeps_long_names_whole(gpucomp):
    names = ["é" * 30 + ending for ending in "ab"]
    Path("a.csv").write_text(",".join(names) + "\n1,2\n", "utf-8")
    gpucomp("convert a.csv a.parquet")
    assert pq.read_table("a.parquet").column_names == names


@pytest.mark.parametrize("condition", [f"u = {2**63 + 1}", f"u > {2**63}", "h = 0.1"])
def test_a_condition_is_exact_in_the_columns_own_type(knn, condition):
    save("a.parquet", {"x": [0.0, 1], "u": np.array([2**63, 2**63 + 1], "u8"), "h": np.array([0.2, 0.1], "f2")})
    same(knn(f"a.parquet a.parquet --columns x --ref-where '{condition}'")["ref"], [[1], [1]])
