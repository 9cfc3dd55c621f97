"""Kept columns and unmatched rows in CSV, against a join of the plain result."""

import csv
import io
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


def save(name, values, notes):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows(
            [["x", "y", "note"], *([*row, note] for row, note in zip(values, notes, strict=True))]
        )


def lines_of(done):
    return list(csv.reader(io.StringIO(done.stdout)))


@pytest.mark.parametrize(
    "question", ["knn -k 3 --max-distance 0.04", "knn -k 500", "radius -r 0.04", "radius -r 0.04 --count"]
)
@pytest.mark.parametrize("extra", ["", "--keep-unmatched", "--keep-unmatched --obs-rows 9:-9 --ref-rows 50:"])
def test_a_join_of_the_plain_result(gpucomp, rng, device, question, extra):
    values = rng.random((2, 200, 2))
    values[:, rng.integers(0, 200, 9)] = np.nan
    notes = [[f'{side} "{row}",\nx' * (row % 4) for row in range(200)] for side in "or"]
    save("obs.csv", values[0], notes[0])
    save("ref.csv", values[1], notes[1])
    search = f"{question} obs.csv ref.csv --columns x,y --skip-invalid --device {device}"
    header, *plain = lines_of(gpucomp(f"{search} {extra.removeprefix('--keep-unmatched')}"))
    if extra:
        matched = {line[0] for line in plain}
        rows = range(9, 191) if "rows" in extra else range(200)
        plain += [[str(row)] + [""] * (len(header) - 1) for row in rows if str(row) not in matched]
    sides = ["obs"] if "count" in question else ["obs", "ref"]
    wanted = [header + [f"{side}_note" for side in sides]]
    for line in sorted(plain, key=lambda line: int(line[0])):
        rows = [line[header.index(side)] for side in sides]
        wanted.append(line + [own[int(row)] if row else "" for own, row in zip(notes, rows, strict=False)])
    assert lines_of(gpucomp(f"{search} {extra} " + " ".join(f"--{side}-keep note" for side in sides))) == wanted


def test_a_ref_larger_than_the_memory(gpucomp, rng):
    save("ref.csv", [[row, 0] for row in range(4000)], [f"n{row}" * 1000 for row in range(4000)])
    rows = rng.integers(0, 4000, 300)
    np.save("obs.npy", np.c_[rows, 0 * rows])
    lines = lines_of(gpucomp("knn obs.npy ref.csv --ref-columns x,y --ref-keep note --memory 16M"))
    assert [line[4] for line in lines[1:]] == [f"n{row}" * 1000 for row in rows]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.csv --obs-keep nome", "nome"),
        ("a.npy --ref-keep all", "no named columns"),
        ("a.csv --obs-keep note -o o.npy", "no output has room"),
        ("a.csv -k 2 -o o.ply", "-k 1"),
        ("a.csv -o o.las", "write .ply"),
        ("shifted.csv --obs-keep note", "line 3"),
    ],
)
def test_what_cannot_be_kept_is_refused(gpucomp, words, message):
    save("a.csv", [[1, 2], [3, 4]], "ab")
    Path("shifted.csv").write_text("x,y,note\n1,2,a\n3,4,b,c\n5,6,d\n")
    np.save("a.npy", np.eye(2))
    assert message in gpucomp(f"knn {words} --self --columns 1,2", 2).stderr
    assert not list(Path().glob("o.*"))


def test_a_stopped_search_resumes(gpucomp, program, rng):
    Path("d").mkdir()
    for part in range(2):
        save(f"d/{part}.csv", rng.random((1500, 2)), range(1500))
    search = "knn d --self --columns x,y --obs-keep note --ref-keep all --device cpu --method scan"
    gpucomp(f"{search} -o whole.csv.zst")
    with subprocess.Popen([program, *f"{search} -q -o o.csv.zst --obs-tile 1 --checkpoint 0".split()]) as run:
        while not Path("o.csv.zst.gpucomp-checkpoint").exists():
            assert run.poll() is None
            time.sleep(0.001)
        run.send_signal(signal.SIGTERM)
    assert not Path("o.csv.zst").exists()
    gpucomp(f"{search} -o o.csv.zst --resume --stats s.json")
    assert '"resumed_fraction": 0,' not in Path("s.json").read_text()
    assert {path.name: path.read_bytes() for path in Path().glob("o.*")} == {
        "o.csv.zst": Path("whole.csv.zst").read_bytes()
    }
