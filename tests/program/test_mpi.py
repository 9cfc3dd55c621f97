"""gpucomp-mpi under a real mpirun, against the bytes of one process."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

# MPI keeps to shared memory and the loopback interface.
MPIRUN = [
    *("timeout", "100", "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "plm", "isolated"),
    *("--mca", "oob_tcp_if_include", "lo", "--mca", "btl_vader_single_copy_mechanism", "none"),
]
BOTH_SPLITS = pytest.mark.parametrize(("inputs", "shared"), [("many.npy few.npy", "obs"), ("few.npy many.npy", "ref")])


@pytest.fixture(autouse=True)
def many_and_few(own_folder, gpucomp, mpi_program):
    gpucomp("gen uniform --rows 3000 -o many.npy")
    gpucomp("gen uniform --rows 70 --seed 1 -o few.npy")


@pytest.fixture
def ranks(gpucomp, mpi_program):
    def run(count, words, status=0):
        return gpucomp(words, status, [*MPIRUN, "-n", str(count), mpi_program])

    return run


def take_outputs():
    """Removes the files named o.*, and gives the bytes of each."""
    outputs = {path.name: path.read_bytes() for path in Path().glob("o.*")}
    assert outputs
    for name in outputs:
        os.remove(name)
    return outputs


def stat(key):
    return json.loads(Path("s.json").read_text())[key]


@BOTH_SPLITS
def test_any_ranks_give_the_bytes_of_one_process(gpucomp, ranks, inputs, shared):
    words = f"knn {inputs} -k 4 -q -o o.csv -o o.npy -o o.gt -o o.ivecs -o o.csv.zst -o -"
    right = gpucomp(words).stdout, take_outputs()
    for count in (1, 2, 3, 5):
        tiles = "" if count == 2 else f"--obs-tile 30 --ref-tile {count * 20} --checkpoint 0"
        assert (ranks(count, f"{words} {tiles} --stats s.json").stdout, take_outputs()) == right
        assert count == 1 or stat("shared_out") == shared


@BOTH_SPLITS
def test_the_big_side_is_read_once_and_there_is_one_summary(gpucomp, ranks, inputs, shared):
    summary = ranks(3, f"knn {inputs} --method scan -o o.npy --stats s.json").stderr
    assert summary.count("\n") == 1
    assert summary.split("; mean")[1] == gpucomp(f"knn {inputs} -o o.npy").stderr.split("; mean")[1]
    assert (stat("bytes_read") // 12, stat("exact_pairs"), stat("ranks")) == (3210, 210000, 3)


def test_a_dry_run_tells_what_the_ranks_share_out(ranks):
    plan = ranks(2, "knn few.npy many.npy --dry-run").stdout.splitlines()
    assert plan.count("ranks    2, which share out REF; this is the plan of each") == 1


@pytest.mark.parametrize(
    ("inputs", "shared"),
    [("0.npy 3.npy", "obs"), ("1.npy 3.npy", "ref"), ("3.npy 1.npy", "obs"), ("3.npy --self", "obs")],
)
def test_more_ranks_than_rows(gpucomp, ranks, inputs, shared):
    for rows, seed in (0, 0), (1, 0), (3, 1):
        gpucomp(f"gen uniform --rows {rows} --dim 40 --seed {seed} -o {rows}.npy")
    words = f"knn {inputs} -k 2 -q -o o.csv -o o.npy"
    gpucomp(words)
    right = take_outputs()
    ranks(5, f"{words} --stats s.json")
    assert take_outputs() == right
    assert stat("shared_out") == shared


@pytest.mark.parametrize("command", ["knn -k 300", "radius -r 3", "radius -r 3 --count", "radius -r 0"])
def test_labels_and_skipped_rows(gpucomp, ranks, command):
    rows = [f"n{i},{'' if i % 7 < 2 or i > 197 else i * i // 50},{i % 5}\n" for i in range(1, 201)]
    Path("a.csv").write_text("name,x,y\n" + "".join(rows))
    words = f"{command} a.csv --self --skip-invalid --obs-label name -q -o o.csv -o o.npy"
    gpucomp(words)
    right = take_outputs()
    ranks(3, f"{words} --obs-tile 9 --checkpoint 0")
    assert take_outputs() == right


@pytest.mark.parametrize(
    "question",
    [
        "knn few.npy many.npy -k 3 --obs-group-file few.csv --ref-group-file many.csv --box 1",
        "knn many.npy --self -k 3 --group-file many.csv --match different --metric l1 --where '1 < 0.5'",
        "radius many.npy --self -r 0.06 --once --group-file many.csv",
        "radius many.npy --self -r 0.06 --components",
        "radius many.npy --self -r 0.1 --components --group-file many.csv --where '2 > 0.2'",
    ],
)
def test_filters_and_components(gpucomp, ranks, question):
    for name, rows in ("few", 70), ("many", 3000):
        Path(f"{name}.csv").write_text("kind\n" + "".join(f"k{row * row % 7}\n" for row in range(rows)))
    gpucomp(f"{question} -q -o o.csv -o o.npy")
    right = take_outputs()
    for count, tiles in (2, ""), (3, "--obs-tile 200 --ref-tile 700 --checkpoint 0"):
        ranks(count, f"{question} -q -o o.csv -o o.npy {tiles}")
        assert take_outputs() == right


def test_only_the_last_rank_has_pairs(ranks):
    Path("b.csv").write_text("".join(f"{i}\n" for i in [*range(1, 11), 10]))
    assert ranks(3, "radius b.csv --self -r 0 -q").stdout == "obs,ref,distance\n9,10,0\n10,9,0\n"


def only_message(done):
    (message,) = (line for line in done.stderr.splitlines() if line.startswith("gpucomp"))
    return message.removeprefix("gpucomp: ")


@pytest.mark.parametrize(
    ("count", "words", "start", "rank"),
    [
        (3, "knn bad.raw few.npy --dim 3 -o o.csv -o o.npy", "bad.raw: row 2999:", "(on rank 2)"),
        (3, "knn few.npy bad.raw --dim 3 -o o.csv", "bad.raw: row 2999:", "(on rank 2)"),
        (2, "knn few.npy absent.npy", "absent.npy: cannot open: No such file or ", ""),
        (2, "knn - few.npy", "standard input reaches only one rank; sav", ""),
        (2, "devices", "only knn and radius run on ranks; use gpu", ""),
    ],
)
def test_an_error_of_one_rank_ends_all_and_leaves_no_output(ranks, count, words, start, rank):
    np.array([0] * 8999 + [np.nan], "f4").tofile("bad.raw")
    Path("o.csv").write_text("older\n")
    message = only_message(ranks(count, words, 2))
    assert message.startswith(start)
    assert message.endswith(rank)
    assert take_outputs() == {"o.csv": b"older\n"}


@pytest.mark.parametrize("culprit", ["o.npy", "few.npy"])
def test_ranks_that_see_other_files_are_refused(gpucomp, mpi_program, culprit):
    os.mkdir("other")
    for name in ("many.npy", "few.npy"):
        shutil.copy2(name, "other")
    if culprit == "few.npy":
        os.utime("other/few.npy", (1e9, 1e9))
    rank = [mpi_program, "knn", "many.npy", "few.npy", "-o", "o.npy"]
    message = only_message(gpucomp("", 2, [*MPIRUN, "-n", "1", *rank, ":", "-n", "1", "--wdir", "other", *rank]))
    assert message.startswith(f"{culprit}:")
    assert message.endswith("(on rank 1)")
    assert not list(Path().glob("o.*"))


def checkpoint_version():
    try:
        status = os.stat("o.csv.gpucomp-checkpoint")
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def lose_a_rank(count, command, how, saves=1):
    """Sends rank 1 a signal once it has seen so many new checkpoints."""
    seen = {checkpoint_version()}
    tell_pid = ["sh", "-c", 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec "$@"', "-"]
    with subprocess.Popen([*MPIRUN, "-n", str(count), *tell_pid, *command], stdin=subprocess.DEVNULL) as launcher:
        while launcher.poll() is None and len(seen) <= saves:
            time.sleep(0.001)
            seen.add(checkpoint_version())
        assert launcher.poll() is None, "the run ended first"
        os.kill(int(Path("pid1").read_text()), how)
    assert launcher.returncode != 0
    assert not Path("o.csv").exists()
    assert not Path("o.gt").exists()


@pytest.mark.parametrize(
    ("inputs", "tiles"),
    [("big.npy many.npy", "--obs-tile 50 --ref-tile 3000"), ("many.npy big.npy", "--obs-tile 3000 --ref-tile 50")],
)
def test_a_lost_rank_is_resumed_by_any_number(gpucomp, ranks, mpi_program, inputs, tiles):
    gpucomp("gen uniform --rows 6e4 -o big.npy")
    words = f"knn {inputs} -k 2 -q -o o.csv -o o.gt -o o.npy.zst"
    gpucomp(words)
    right = take_outputs()
    slowly = f"{words} --resume --checkpoint 0 --method scan --threads 1 {tiles}"
    for count, how in (3, signal.SIGKILL), (2, signal.SIGTERM), (5, signal.SIGKILL):
        lose_a_rank(count, [mpi_program, *slowly.split()], how)
    saved = take_outputs()
    for resume in (lambda words: ranks(2, words), gpucomp):
        for name, content in saved.items():
            Path(name).write_bytes(content)
        resume(f"{words} --resume --stats s.json")
        assert take_outputs() == right
        assert 0 < stat("resumed_fraction") < 1


IN_CELLS = "--device cpu --threads 1 --memory 10M"


@pytest.fixture
def points_for_cells(gpucomp):
    gpucomp("gen uniform --rows 5e5 -o a.npy")


@pytest.mark.parametrize(("search", "count"), [("knn -k 2", 3), ("radius -r 0.01", 2), ("radius -r 0.02 --count", 3)])
def test_ranks_share_out_spatial_cells(gpucomp, ranks, points_for_cells, search, count):
    words = f"{search} a.npy --self -o o.npy -o o.csv"
    gpucomp(words)
    right = take_outputs()
    notes = ranks(count, f"{words} {IN_CELLS} --scratch . -v --stats s.json").stderr
    assert "share out the cells" in notes
    assert f"into {stat('ref_tiles')} spatial cells" in notes
    assert "alone" not in notes
    assert take_outputs() == right
    assert not list(Path().glob("gpucomp-*"))


def test_a_rank_with_ample_memory_joins_in_the_cells(gpucomp, mpi_program, points_for_cells):
    words = ["knn", "a.npy", "--self", "--device", "cpu", "-o", "o.npy"]
    gpucomp(" ".join(words))
    right = take_outputs()
    rank = ["-n", "1", mpi_program, *words, "--stats", "figures", "--memory"]
    gpucomp("", 0, [*MPIRUN, *rank, "1G", ":", *rank, "10M"])
    assert json.loads(Path("figures").read_text())["device"] == "cpu"
    assert take_outputs() == right


def test_ranks_that_share_no_scratch_leave_the_cells_to_one(gpucomp, mpi_program, points_for_cells):
    here = Path.cwd()
    words = f"knn {here}/a.npy --self --output-format npy -o -"
    right = gpucomp(words, text=False).stdout
    os.mkdir("other")
    rank = ["-n", "1", mpi_program, *f"{words} {IN_CELLS} --scratch .".split()]
    done = gpucomp("", 0, [*MPIRUN, *rank, ":", "--wdir", "other", *rank], text=False)
    assert done.stderr.count(b"rank 0 searches alone") == 1
    assert done.stdout == right


@pytest.mark.parametrize("search", ["knn -k 2", "radius -r 0.006"])
def test_spatial_cells_outlive_a_lost_rank(gpucomp, ranks, mpi_program, search):
    """A rank takes a moment to notice SIGTERM, so there are rows enough to outlast that on a fast machine."""
    gpucomp("gen uniform --rows 1.5e6 -o a.npy")
    words = f"{search} a.npy --self -o o.csv"
    gpucomp(words)
    right = take_outputs()
    words += f" {IN_CELLS} --scratch . --resume"
    for count, how in (3, signal.SIGKILL), (2, signal.SIGTERM), (3, signal.SIGTERM):
        lose_a_rank(count, [mpi_program, *words.split(), "--checkpoint", "0"], how, saves=15)
    assert "made again" not in ranks(2, f"{words} --stats s.json").stderr
    assert take_outputs() == right
    assert 0 < stat("resumed_fraction") < 1


@pytest.mark.gpu
@BOTH_SPLITS
def test_two_ranks_share_a_card(gpucomp, ranks, gpu, inputs, shared):
    gpucomp("gen normal --rows 2e5 --dim 32 -o many.npy")
    gpucomp("gen normal --rows 2000 --dim 32 --seed 1 -o few.npy")
    words = f"knn {inputs} -k 10 -q -o o.csv -o o.npy"
    gpucomp(f"{words} --device cpu")
    right = take_outputs()
    ranks(2, f"{words} --device gpu --stats s.json")
    assert take_outputs() == right
    assert stat("gpu_ranks") == 2


@BOTH_SPLITS
def test_many_files_and_kept_columns(gpucomp, ranks, needs, inputs, shared):
    needs(".parquet", "pyarrow")
    for name in ("many", "few"):
        Path(name).mkdir()
        for number, part in enumerate(np.array_split(np.load(f"{name}.npy"), 3)):
            np.savetxt("part.csv", part, delimiter=",", header="x,y,z", comments="")
            gpucomp(f"convert part.csv {name}/{number}.parquet")
    search = f"knn {inputs.replace('.npy', '')} -k 2 --obs-keep x --ref-keep all -o o.parquet -o o.csv -o -"
    printed, wanted = gpucomp(search).stdout, take_outputs()
    assert ranks(3, f"{search} --stats s.json").stdout == printed
    assert take_outputs() == wanted
    assert json.loads(Path("s.json").read_text())["shared_out"] == shared
