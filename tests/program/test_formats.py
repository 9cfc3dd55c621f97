"""Files that other libraries wrote give the values that went in, and damaged ones are refused by name."""

import gzip
import json
import struct
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def save_tensors():
    return pytest.importorskip("safetensors.numpy").save_file


def assert_same(found, wanted):
    assert found.dtype == wanted.dtype and np.array_equal(found, wanted)


def save_ply(rng, rows, **options):
    """Writes a.ply, with other elements on both sides of the vertices, and gives those."""
    plyfile = pytest.importorskip("plyfile")
    types = {
        "red": "u1",
        "z": "f4",
        "x": "f4",
        "y": "f4",
        "time": "f8",
        "a": "i1",
        "b": "i2",
        "c": "u2",
        "d": "i4",
        "e": "u4",
    }
    vertices = np.zeros(rows, list(types.items()))
    for name, dtype in types.items():
        limits = (-1e6, 1e6) if dtype[0] == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        vertices[name] = rng.uniform(*limits, rows)
    faces = np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)])
    elements = {"camera": np.ones(2, [("zoom", "f4")]), "vertex": vertices, "face": faces}
    plyfile.PlyData([plyfile.PlyElement.describe(v, k) for k, v in elements.items()], **options).write("a.ply")
    return vertices


def columns_of(vertices, names):
    return np.stack([vertices[name] for name in names], 1)


@pytest.mark.parametrize("options", [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}])
def test_ply_in_each_encoding(rng, read, options):
    vertices = save_ply(rng, 4000, **options)
    names = vertices.dtype.names
    assert_same(read("a.ply"), columns_of(vertices, "xyz"))
    assert_same(read(f"a.ply --memory 16M --threads 2 --columns {','.join(names)}"), columns_of(vertices, names))
    Path("a.ply.gz").write_bytes(gzip.compress(Path("a.ply").read_bytes(), 1))
    assert_same(read("a.ply.gz --columns red,b"), columns_of(vertices, ["red", "b"]).astype("f4"))


PLY = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty uchar y\nend_header\n1.5 2\n3 4\n"


@pytest.mark.parametrize(
    "text", [PLY.replace("\n", "\r\n"), PLY.upper(), PLY.replace("\n", " \n\n"), PLY.replace(" ", "\t")[:-1]]
)
def test_ply_as_it_is_typed(read, text):
    Path("a.ply").write_bytes(text.encode())
    assert read("a.ply").tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("vertex 2", "vertex 1", "line 8: more follows"),
        ("vertex 2", "vertex 99999999999999999999", "ends at line 8"),
        ("3 4", "3", "line 8: it has fewer"),
        ("3 4", "3 4 5", "line 8: it has more"),
        ("3 4", "3 256", "line 8: '256'"),
        ("1.5", "1,5", "line 7: '1,5'"),
        ("uchar y", "list uchar int y", "line 5: a list"),
        ("end_header\n", "", "line 6"),
        ("ascii 1.0\nelement vertex 2", "binary_little_endian 1.0\nelement vertex 3", "cut short"),
        ("ascii 1.0\nelement vertex 2", "binary_little_endian 1.0\nelement vertex 1", "room for 2"),
        ("vertex", "point", "no vertices"),
    ],
)
def test_a_bad_ply_is_refused(refusal, old, new, words):
    Path("a.ply").write_text(PLY.replace(old, new))
    message = refusal("a.ply")
    assert "a.ply" in message and words in message


def test_safetensors_of_each_type(rng, read, save_tensors):
    bf16 = pytest.importorskip("ml_dtypes").bfloat16
    read_as = {bf16: "f4", "i8": "f8", "u8": "f8", "u4": "f8", "?": "u1"}
    types = [*read_as, "f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4"]
    tensors = {f"layer.{i}": rng.uniform(0, 100, (9000, 7)).astype(dtype) for i, dtype in enumerate(types)}
    save_tensors(tensors, "a.safetensors", {"note": 'a "quoted" \\ {text}'})
    for dtype, (name, values) in zip(types, tensors.items(), strict=True):
        assert_same(
            read(f"a.safetensors --memory 16M --threads 2 --columns {name}"), values.astype(read_as.get(dtype, dtype))
        )


def test_tensors_are_chosen_or_listed(gpucomp, read, refusal, save_tensors):
    grid = np.arange(6, dtype="f4").reshape(2, 3)
    save_tensors({"ids": np.arange(2), "emb": grid}, "a.safetensors")
    assert_same(read("a.safetensors"), grid)
    assert "differ in shape" in refusal("a.safetensors --columns ids,emb")
    save_tensors({"a": grid, "b": -grid, "big": np.array([1, 2**53 + 1])}, "b.safetensors")
    assert_same(read("b.safetensors --columns b,a"), np.stack([-grid.ravel(), grid.ravel()], 1))
    assert "'b' (f32, 2 x 3)" in refusal("b.safetensors")
    assert "'b' (f32, 2 x 3)" in gpucomp("info b.safetensors").stdout
    assert "row 1: an integer past 2^53" in refusal("b.safetensors --columns big")


@pytest.mark.parametrize(
    ("change", "values", "words"),
    [
        ({}, 15, "take 16 bytes, but 15"),
        ({}, 17, "take 16 bytes, but 17"),
        ({"shape": [2**62, 4]}, 16, "disagree"),
        ({"shape": [2**40, 1], "data_offsets": [0, 2**42]}, 16, "but 16"),
        ({"shape": [-2, 2]}, 16, "damaged at byte"),
        ({"dtype": "F8_E4M3"}, 16, "'a' (other, 2 x 2)"),
    ],
)
def test_bad_safetensors_are_refused(refusal, change, values, words):
    header = json.dumps({"a": {"dtype": "F32", "shape": [2, 2], "data_offsets": [0, 16]} | change}).encode()
    Path("a.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(values))
    message = refusal("a.safetensors")
    assert "a.safetensors" in message and words in message


@pytest.mark.parametrize("extension", ["csv", "npy", "fvecs", "hbin"])
def test_gzip_gives_the_plain_file(gpucomp, bash, refusal, extension):
    plain, compressed = f"a.{extension}", f"a.{extension}.gz"
    gpucomp(f"gen uniform --rows 20000 --dtype {'f16' if extension == 'hbin' else 'f32'} -o {plain} -o {plain}.zst")
    gpucomp("gen uniform --rows 9 -o few.npy")
    content, wanted = Path(plain).read_bytes(), gpucomp(f"knn few.npy {plain} -k 3").stdout
    members = gzip.compress(content[:1001], 1) + gzip.compress(b"") + gzip.compress(content[1001:], 1)
    for variant in (content, members):
        Path(compressed).write_bytes(variant)
        assert gpucomp(f"knn few.npy {compressed} -k 3 --obs-tile 4 --ref-tile 7000").stdout == wanted
    for name in (compressed, f"{plain}.zst"):
        assert bash(f"cat {name} | $G knn few.npy - --ref-format {extension} -k 3").stdout == wanted
    for damaged in (members[:-1], members[:-5000], members[:-8] + bytes(4) + members[-4:], members + b"more"):
        Path(compressed).write_bytes(damaged)
        assert f"{compressed}: the gzip stream is damaged near byte" in refusal(compressed)


def test_a_piped_row_count_that_equals_gzips_signature(gpucomp, bash):
    gpucomp(f"gen uniform --rows {0x088B1F} --dim 1 --dtype u8 -o a.u8bin")
    assert "rows     559903" in bash("cat a.u8bin | $G info - --format u8bin").stdout


def test_gzip_is_not_written(gpucomp):
    assert "write a .zst" in gpucomp("gen uniform --rows 1 -o a.csv.gz", 2).stderr
    assert not list(Path().iterdir())


def test_gzip_may_end_in_zeros(read):
    Path("a.csv.gz").write_bytes(gzip.compress(b"1,2\n") + bytes(512))
    assert read("a.csv.gz").tolist() == [[1, 2]]


@pytest.mark.parametrize("name", ["PAR1", "FEA1", "LASF", "ARROW1"])
def test_a_header_may_start_like_a_binary_format(read, refusal, name):
    Path("a.csv").write_text(f"{name},b\n1,2\n")
    assert read("a.csv").tolist() == [[1, 2]]
    Path("a.csv").write_text(f"{name}\0\0\x15\x04")
    assert "this is a" in refusal("a.csv")


def test_numbers_beyond_any_floats_range(read):
    Path("a.csv").write_text(f"1e-400\n1e-5000\n-1e-5000\n0.{'0' * 5000}1\n1e5000\n-1e5000\n-1{'0' * 5000}.5\n")
    assert read("a.csv").tobytes() == np.array([0, 0, -0.0, 0, np.inf, -np.inf, -np.inf]).tobytes()


def test_fields_may_be_named_like_the_keys_of_a_header(read):
    rows = np.array([(0, 1, 2, 3)], [("t", "M8[s]"), ("shape_area", "f8"), ("shape", "f8"), ("descr", "f8")])
    np.save("a.npy", rows)
    assert read("a.npy --columns descr,shape,shape_area").tolist() == [[3, 2, 1]]


def test_a_doubled_quote_in_a_name_stands_for_one(gpucomp):
    Path("a.csv").write_text('"x ""1""",a""b,"pipe 5"""\n0,6,7\n3,8,9\n')
    lines = gpucomp("""knn a.csv --self --columns 'x "1"' --obs-keep '2,pipe 5"'""").stdout.splitlines()
    assert lines == ['obs,rank,ref,distance,"obs_a""""b","obs_pipe 5"""', "0,1,1,3,6,7", "1,1,0,3,8,9"]


def test_gen_makes_the_type_of_the_output_format(gpucomp, read):
    gpucomp("gen uniform --rows 2 --output-format bvecs -o a.out")
    gpucomp("gen uniform --rows 2 --output-format npy -o b.bvecs")
    assert read("a.out --format bvecs").dtype == "u1" and np.load("b.bvecs").dtype == "f4"


def test_self_warns_of_two_ways_to_read_its_file(gpucomp):
    Path("a.csv").write_text("x,y\n0,1\n2,5\n")
    search = "knn a.csv --self --obs-columns x --ref-columns"
    assert "--obs-columns overrules --ref-columns" in gpucomp(f"{search} y").stderr
    assert "overrules" not in gpucomp(f"{search} x").stderr
