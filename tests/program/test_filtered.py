"""Conditions, groups and tags as files and columns give them; and the results that only --self has."""

import json
from pathlib import Path

import numpy as np
import pytest

PLACES = "name,x,stars,town\na,0,3,Oslo\nb,1,5,Bern\nc,3,4.5,Oslo\nd,7,,Bern\ne,12,10,\nf,20,4,Oslo\n"
OSLO_AND_BERN = [2, 3, 0, 1, -1, 2]


@pytest.fixture(autouse=True)
def places(own_folder):
    Path("p.csv").write_text(PLACES)
    np.save("p.npy", np.array([[0], [1], [3], [7], [12], [20]], "f4"))


@pytest.fixture
def nearest(knn):
    return lambda words: knn(words)["ref"][:, 0].tolist()


def save_tags(name, rows):
    tags = [tag for row in rows for tag in row]
    head = [len(rows), 100, len(tags), 0, *np.cumsum([len(row) for row in rows])]
    Path(name).write_bytes(np.array(head, "i8").tobytes() + np.array(tags + [0] * len(tags), "i4").tobytes())


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        (["stars >= 4.5"], [1, 2, 4]),
        (["STARS<4"], [0]),
        (["stars != 5"], [0, 2, 4, 5]),
        (["stars > 3", "stars <= 5"], [1, 2, 5]),
        (["town = Oslo"], [0, 2, 5]),
        (["town == 'Bern'", "x > 1"], [3]),
        (["3 = 10"], [4]),
        (["town != \"__import__('os')\""], [0, 1, 2, 3, 5]),
    ],
)
def test_conditions_keep_the_rows_numbers(gpucomp, device, conditions, rows):
    Path("jobs.yaml").write_text(
        f"jobs:\n- {{command: knn, inputs: [p.npy, p.csv], ref-columns: x, k: 6, device: {device}, output: o.npy,"
        f" ref-where: {json.dumps(conditions)}}}\n"
    )
    gpucomp("run jobs.yaml")
    assert np.load("o.npy")["ref"][0].tolist() == rows + [-1] * (6 - len(rows))


def test_with_self_each_side_has_its_own_conditions(nearest):
    assert nearest("p.csv --self --columns x --where 'town = Oslo'") == [2, -1, 0, -1, -1, 2]
    assert nearest("p.csv --self --columns x --obs-where 'town = Bern' --ref-where 'x > 2'") == [-1, 2, -1, 2, -1, -1]


@pytest.mark.parametrize(
    ("groups", "warning"),
    [
        ("1,1,#REF!,2,2,1", "row 2: '#REF!' counts as a group of its own"),
        ("a b,a\u00a0b,c,c,c,c", "row 1: the group 'a\u00a0b' has a no-break space"),
        ("1,a,b,a,b,1", None),
    ],
)
def test_a_slip_in_a_group_is_pointed_out(gpucomp, groups, warning):
    Path("g.csv").write_text("kind\n" + groups.replace(",", "\n") + "\n", "utf-8")
    notes = gpucomp("knn p.npy --self --group-file g.csv").stderr
    assert f"g.csv: {warning}" in notes if warning else "warning" not in notes


def test_a_group_column_is_no_coordinate(nearest, device):
    Path("g.csv").write_text("kind,x\n100,0\n0,1\n100,3\n0,7\n")
    assert nearest(f"g.csv --self --group kind --device {device}") == [2, 3, 0, 1]
    assert nearest(f"g.csv --self --group kind --match different --device {device}") == [1, 0, 1, 2]


def test_a_row_without_a_group_has_no_neighbours_and_is_none(gpucomp, nearest):
    assert nearest("p.csv --self --columns x --group town") == OSLO_AND_BERN
    assert nearest("p.csv --self --columns x --group town --match different") == [1, 0, 1, 2, -1, 3]
    assert "1 of 6 rows have no group" in gpucomp("knn p.csv --self --columns x --group town").stderr


@pytest.mark.parametrize(
    "text",
    [
        "7\n-2\n7\n-2\n9\n7\n",
        "tenant\r\n7\r\n-2\r\n7\r\n-2\r\n9\r\n7\r\n",
        "Oslo\nBern\nOslo\nBern\nNuuk\nOslo\n",
        "town\nNew York\nBern\nNew York\nBern\nNew Delhi\nNew York",
        '\ufefftown\n"a, b"\nc\n"a, b"\nc\n""\n"a, b"\n',
        f"id\n{2**53}\n{2**53 + 1}\n{2**53}\n{2**53 + 1}\n0\n{2**53}\n",
    ],
)
def test_a_file_of_groups_as_text(nearest, text):
    Path("g.csv").write_text(text, encoding="utf-8")
    assert nearest("p.npy --self --group-file g.csv") == OSLO_AND_BERN


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", ">i4", "i8", "u8", "f4"])
def test_a_file_of_groups_as_an_array(nearest, device, dtype):
    np.save("g.npy", np.array([7, -1, 7, -1, 9, 7]).astype(dtype) if dtype != "f4" else [7, 1, 7, 1, np.nan, 7])
    assert nearest(f"p.npy --self --group-file g.npy --device {device}") == OSLO_AND_BERN
    assert nearest("p.npy p.npy --group-file g.npy --obs-rows 1:3 --ref-rows 2:") == [3, 2]


def test_a_number_is_one_group_however_it_is_stored(nearest):
    np.save("g.npy", np.array([7, 1, 7, 1, 9, 2], "f8"))
    Path("r.csv").write_text("x,kind\n0,other\n100,1\n200,7\n")
    assert nearest("p.npy r.csv --obs-group-file g.npy --ref-group kind") == [2, 1, 2, 1, -1, -1]


def test_parquet_columns(needs, nearest):
    pa, parquet = needs(".parquet", "pyarrow"), needs(".parquet", "pyarrow.parquet")
    towns = pa.array(["Oslo", "Bern", "Oslo", "Bern", None, "Oslo"]).dictionary_encode()
    columns = {"x": [0.0, 1, 3, 7, 12, 20], "town": towns, "open": [True] * 5 + [False]}
    parquet.write_table(pa.table(columns), "p.parquet", row_group_size=4)
    assert nearest("p.parquet --self --columns x --group town") == OSLO_AND_BERN
    assert nearest("p.parquet --self --columns x --group town --where 'open = true'") == [2, 3, 0, 1, -1, -1]


def test_tags_follow_slices_and_skipped_rows(nearest, device):
    save_tags("asked.spmat", [[], [5], [5, 8], [8, 8], [99], [5]])
    save_tags("held.spmat", [[5], [], [8], [8, 5], [5, 8, 2], []])
    words = f"p.npy p.csv --ref-columns x --obs-tags asked.spmat --ref-tags held.spmat --device {device}"
    assert nearest(words) == [0, 0, 3, 3, -1, 4]
    assert nearest(f"{words} --obs-rows 1: --ref-rows 1: --ref-where 'stars > 0'") == [4, 4, 2, -1, 4]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("p.csv --columns x --where stars", "'stars' is not one condition"),
        ("p.csv --columns x --where 'stars > 3 and x < 2'", "is not one condition"),
        ("p.csv --columns x --where 'moons > 3'", "moons"),
        ("p.csv --columns x --where 'stars > many'", "cannot be compared with 'many'"),
        ("p.csv --columns x --where 'stars > 99'", "none meets the conditions"),
        ("p.csv --columns x --group county", "county"),
        ("p.csv --columns x --group stars", "row 2"),
        ("p.npy --group-file short.npy", "short.npy"),
        ("p.npy --obs-tags short.spmat", "short.spmat"),
        ("p.npy --obs-tags p.csv", "p.csv"),
        ("p.npy --match same", "--match needs groups"),
        ("p.npy --box 1,2", "--box"),
        ("p.npy --box -1", "--box"),
        ("p.npy --box 1 --metric cosine", "cosine"),
    ],
)
def test_bad_filters_are_named(refusal, words, cause):
    np.save("short.npy", np.arange(5))
    save_tags("short.spmat", [[1]] * 5)
    assert cause in refusal(words)


@pytest.mark.parametrize(
    ("names", "distance"), [("l1 manhattan Cityblock", 7), ("chebyshev linf", 4), ("dot mips inner_product", 16)]
)
def test_other_names_of_metrics(knn, names, distance):
    np.save("two.npy", [[1.0, 2], [4, 6]])
    for name in names.split():
        assert knn(f"two.npy --self --metric {name}")["distance"].tolist() == [[distance]] * 2


def test_a_box_wraps_any_coordinate_and_leaves_a_column_open(knn, device):
    np.save("two.npy", [[-19.0, 1], [29, 9]])
    assert knn(f"two.npy --self --metric l1 --box 10 --device {device}")["distance"][0, 0] == 4
    assert knn(f"two.npy --self --metric l1 --box 10,0 --device {device}")["distance"][0, 0] == 10


def test_once_and_components(gpucomp, device):
    words = f"radius p.csv --self --columns x -r 4 --device {device}"
    assert gpucomp(f"{words} --once").stdout == "obs,ref,distance\n0,1,1\n0,2,3\n1,2,2\n2,3,4\n"
    assert gpucomp(f"{words} --components").stdout == "obs,component\n0,0\n1,0\n2,0\n3,0\n4,4\n5,5\n"
    gpucomp(f"{words} --components --group town -o o.npy")
    assert np.load("o.npy").tolist() == [0, 1, 0, 3, 4, 5]
    for flag in "--once", "--components":
        assert "--self" in gpucomp(f"radius p.npy p.npy -r 1 {flag}", 2).stderr


def test_components_need_memory_for_the_rows_and_none_for_the_pairs(gpucomp):
    np.save("line.npy", np.arange(6000, dtype="f4") % 3000 // 1000 * 5)
    gpucomp("radius line.npy --self -r 1 --components --memory 16M --scratch . -o o.npy")
    assert (np.load("o.npy") == np.arange(6000) % 3000 // 1000 * 1000).all()
    gpucomp("gen uniform --rows 3e6 --dim 1 --dtype u8 -o many.npy")
    assert "--components" in gpucomp("radius many.npy --self -r 0 --components --memory 16M", (2, 3, 4)).stderr


def test_recall_against_saved_lists_counts_ties_and_a_rows_own_id(gpucomp):
    np.save("line.npy", np.arange(4.0))
    np.save("found.npy", np.array([[1], [2], [0], [3]], "i4"))
    for truth in "t.npy", "t.csv", "t.ivecs":
        gpucomp(f"knn line.npy --self -o {truth}")
        report = gpucomp(f"recall line.npy found.npy --self --truth {truth} --stats s.json").stdout
        assert report == gpucomp("recall line.npy found.npy --self").stdout
        figures = json.loads(Path("s.json").read_text())
        assert (figures["recall"], figures["exact_pairs"]) == (0.75, 0)
