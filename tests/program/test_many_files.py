"""Folders, patterns and lists as one input; slices; and the other options that choose or scale what is searched."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

same = np.testing.assert_array_equal


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


@pytest.mark.parametrize("seed", range(6))
def test_any_cut_and_slice_gives_the_whole_files_result(knn, device, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 200, (400, 3)).astype("f4")
    np.save("whole.npy", values)
    Path("d/in").mkdir(parents=True)
    for number, part in enumerate(np.split(values, np.sort(rng.integers(0, 400, 25)))):
        if seed % 2:
            write(f"d/in/{number}.csv.gz", "".join(f"{x},{y},{z}\n" for x, y, z in part))
        else:
            np.save(f"d/in/{number}.npy", part.astype(rng.choice(["u1", "f2", "f4", "i4"])))
    search = f"--self -k 4 --device {device} --ref-tile {rng.integers(9, 99)} --threads 3"
    whole = knn(f"whole.npy {search}")
    same(knn(f"d {search}"), whole)
    same(knn(f"'d/*/*' {search} --obs-rows 37:-50"), whole[37:-50])
    np.save("part.npy", values[100:300])
    part = knn("part.npy --self -k 4")
    part["ref"] += 100
    same(knn(f"d {search} --obs-rows 150:250 --ref-rows 100:300"), part[50:150])


def test_order_and_what_is_left_out(gpucomp, read):
    for name, value in {"p10": 3, "p2": 1, "p007": 2, "_x": 9, ".y": 9}.items():
        write(f"d/{name}.csv", f"x\n{value}\n")
    write("d/README.md", "words")
    same(read("d"), [[1], [2], [3]])
    done = gpucomp("info d")
    assert "ordered by value" in done.stderr
    assert "d/README.md" in done.stderr
    assert ["2", "d/p10.csv"] in [line.split() for line in done.stdout.splitlines()]
    write("d/list.lst", "\ufeffp10.csv \r\n \r\nd/p2.csv\t\r\n")
    same(read("@d/list.lst"), [[3], [1]])
    write("d/p*.csv", "7\n")
    same(read("'d/p*.csv'"), [[7]])


def test_columns_are_matched_by_name_and_labels_go_on(gpucomp):
    write("d/1.csv", "x,y,name\n0,5,a\n")
    write("d/2.csv", "name,y,x\nb,6,0\nc,9,0\n")
    lines = gpucomp("knn d --self --obs-label name --ref-keep name").stdout.splitlines()
    assert lines[1:] == ["0,1,1,1,a,b", "1,1,0,1,b,a", "2,1,1,3,c,b"]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("d/2.csv", "x,y,z\n1,2,3\n", "d/2.csv: it has 3 columns, but d/1.csv has 2"),
        ("d/2.csv", "a,b\n1,2\n", "d/2.csv: its columns have other names"),
        ("d/2.csv", "x,y\n1,2\n3,nan\n", "d/2.csv: line 3"),
        ("d/2.npy", "", "different formats"),
    ],
)
def test_files_that_disagree(refusal, name, text, words):
    write("d/1.csv", "x,y\n1,2\n")
    write(name, text)
    assert words in refusal("d")


def test_errors_name_the_file_and_its_own_row(refusal):
    Path("empty").mkdir()
    np.save("1.npy", np.ones((5, 2)))
    np.save("2.npy", [[1, 2], [np.inf, 0]])
    write("list", "1.npy\n3.npy\n")
    assert "2.npy: row 1: " in refusal("'?.npy'")
    assert "list: line 2: " in refusal("@list")
    write("list", "1.npy\r2.npy\r")
    assert "list: line 1: it ends in a carriage return" in refusal("@list")
    assert "holds no files" in refusal("empty")
    assert "no file has this name" in refusal("'*.fbin'")


def test_more_files_than_may_be_open(bash):
    Path("d").mkdir()
    for number in range(300):
        np.save(f"d/{number}.npy", [[number**2]])
    lines = bash("ulimit -n 64; $G knn d --self --threads 8").stdout.splitlines()
    assert lines[2:] == [f"{row},1,{row - 1},{2 * row - 1}" for row in range(1, 300)]


def test_a_job_waits_for_the_files_of_its_folder(gpucomp):
    Path("w/d").mkdir(parents=True)
    write("w/list", "d/0.npy\n")
    np.save("w/d/0.npy", np.zeros((2, 3)))
    jobs = [
        "{command: knn, inputs: [d, '@list'], output: a.npy}",
        "{command: knn, inputs: ['d/*.npy', d], output: b.npy}",
        "{command: gen, kind: uniform, rows: 5, output: d/1.npy}",
    ]
    write("w/jobs.yaml", f"jobs: [{', '.join(jobs)}]\n")
    gpucomp("run w/jobs.yaml")
    assert len(np.load("w/a.npy")) == len(np.load("w/b.npy")) == 7
    made = Path("w/a.npy").stat().st_mtime_ns
    gpucomp("run w/jobs.yaml --resume")
    assert Path("w/a.npy").stat().st_mtime_ns == made
    np.save("w/d/2.npy", np.zeros((1, 3)))
    gpucomp("run w/jobs.yaml --resume")
    assert len(np.load("w/a.npy")) == 8


def test_units_and_statistics(gpucomp, knn, device):
    write("a.csv", "lat,lon\n0,0\n0,1\n0,3\n")
    search = f"a.csv --self --metric haversine --device {device}"
    kilometres = knn(search)["distance"][:, 0]
    for unit, first in {"m": 111195.08, "mi": 69.09342, "nmi": 60.04054, "deg": 1, "arcsec": 3600}.items():
        found = knn(f"{search} --unit {unit} --max-distance 150km")["distance"][:, 0]
        np.testing.assert_allclose(found, [first, first, np.inf], 1e-7)
    gpucomp(f"knn {search} --stats s.json")
    stats = json.loads(Path("s.json").read_text())
    wanted = [kilometres.mean(), np.sqrt((kilometres**2).mean()), kilometres.max()]
    np.testing.assert_allclose([stats[f"{name}_distance"] for name in ("mean", "rms", "max")], wanted, 1e-8)


def test_arrays_with_fields_and_wide_headers(read):
    records = np.array([(1.5, 2, b"ab"), (3, 4, b"c")], [("x", ">f4"), ("n", ">i2"), ("s", "S2")])
    np.save("a.npy", records)
    same(read("a.npy --columns n,x"), [[2, 1.5], [4, 3]])
    Path("a.fbin").write_bytes(np.array([2, 1], "u8").tobytes() + np.array([5, 6], "f4").tobytes())
    same(read("a.fbin"), [[5], [6]])


@pytest.mark.parametrize(("dtype", "fill"), [("f2", -9999), ("f4", -999.9), ("i2", -9999)])
@pytest.mark.parametrize("name", ["d/0.npy", "d", "fields.npy"])
def test_a_fill_value_is_rounded_as_each_file_and_column_stores_it(knn, dtype, fill, name):
    Path("d").mkdir()
    np.save("d/0.npy", np.array([[1], [2], [fill]], dtype))
    np.save("d/1.npy", np.array([[50], [fill]], "f8"))
    np.save("fields.npy", np.array([(1, 0), (2, 0), (fill, 0)], [("x", dtype), ("y", "f8")]))
    found = knn(f"{name} --self --missing={fill} --skip-invalid")["ref"].ravel().tolist()
    assert found == [1, 0, -1, 1, -1][: 5 if name == "d" else 3]


def test_jobs_see_a_folders_files_whatever_their_extensions(gpucomp):
    write("d/a.txt", "0\n1\n")
    write("d/b.dat", "2\n")
    jobs = [
        "{command: knn, inputs: d, format: csv, self: true, output: a.npy}",
        "{command: gen, kind: uniform, rows: 5, dim: 1, output-format: csv, output: d/c}",
    ]
    write("jobs.yaml", f"concurrency: 1\njobs: [{', '.join(jobs)}]\n")
    gpucomp("run jobs.yaml")
    assert len(np.load("a.npy")) == 8
    write("d/b.dat", "2\n3\n")
    gpucomp("run jobs.yaml --resume")
    assert len(np.load("a.npy")) == 9


def test_a_jobs_file_of_groups_may_be_a_list(gpucomp):
    for name, text in {"a.csv": "0\n1\n5\n", "g0.csv": "7\n8\n", "g1.csv": "7\n", "list": "g0.csv\ng1.csv\n"}.items():
        write(name, text)
    write("jobs.yaml", "jobs: [{command: knn, inputs: a.csv, self: true, group-file: '@list', output: a.npy}]\n")
    gpucomp("run jobs.yaml")
    assert np.load("a.npy")["ref"].ravel().tolist() == [2, -1, 0]


def test_a_default_need_suit_only_one_command(gpucomp):
    job = "jobs: [{command: devices}]\n"
    write("jobs.yaml", "defaults: {boundary: clamp}\n" + job)
    gpucomp("run jobs.yaml")
    write("jobs.yaml", "defaults: {boundary: clam}\n" + job)
    assert "'clam' is not one of" in gpucomp("run jobs.yaml", 2).stderr
