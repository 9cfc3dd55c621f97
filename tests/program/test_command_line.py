"""The command line: streams, exit statuses, signals, help and the man page."""

import json
import os
import pty
import re
import shlex
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def two_rows():
    Path("a.csv").write_text("0\n5\n")


def test_results_go_to_stdout_and_the_rest_to_stderr(gpucomp):
    Path("a.csv").write_text("0\n0.1\n")
    result = "obs,rank,ref,distance\n0,1,1,0.1\n1,1,0,0.1\n"
    done = gpucomp("knn a.csv --self")
    assert done.stdout == result
    assert len(re.findall("cpu.*mean distance 0.1, largest 0.1", done.stderr)) == 1
    done = gpucomp("knn -qk1 --self -- a.csv")
    assert (done.stdout, done.stderr) == (result, "")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--version", 0),
        ("knn -h", 0),
        ("devices", 0),
        ("", 2),
        ("knm", 2),
        ("knn a.csv", 2),
        ("knn a.csv b.csv", 2),
        ("knn a.csv --self -k 0", 2),
        ("knn a.csv --self --device gpu:63", 1),
        ("knn a.csv --self -o /dev/full", 1),
    ],
)
def test_exit_statuses(gpucomp, two_rows, words, status):
    gpucomp(words, status)


def test_a_closed_pipe_ends_the_run_quietly(bash):
    done = bash("$G gen uniform --rows 1e12 --device cpu | head -n 1")
    assert (done.stdout.count("\n"), done.stderr) == (1, "")


def test_an_interrupt_gives_130_and_keeps_the_older_output(gpucomp, bash):
    gpucomp("gen uniform --rows 3e6 -o a.bin")
    Path("o.csv").write_text("older\n")
    bash("timeout --preserve-status -s INT 0.5 $G knn a.bin --self --method scan --device cpu -o o.csv", 130)
    assert Path("o.csv").read_text() == "older\n"
    assert {name for name in os.listdir() if "gpucomp-" not in name} == {"a.bin", "o.csv"}


@pytest.mark.parametrize("output", ["o.csv", "o.npy"])
def test_a_full_disk_is_an_error_that_keeps_the_older_output(bash, output):
    Path(output).write_text("older\n")
    bash(f"ulimit -f 64; $G gen uniform --rows 1e5 -o {output}", 1)
    assert Path(output).read_text() == "older\n"


def test_statistics_are_json(gpucomp):
    gpucomp("gen normal --rows 100 -o a.npy")
    gpucomp("knn a.npy a.npy --method scan --obs-tile 50 --ref-tile 25 -o o.npy --stats s.json")
    stats = json.loads(Path("s.json").read_text())
    assert (stats["device"], stats["method"]) == ("cpu", "scan")
    assert stats["seconds"] > 0


def test_the_man_page_lists_exactly_the_options_of_help(gpucomp, source_root):
    commands = gpucomp("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    in_help = set()
    for command in re.findall(r"^  ([a-z]+) ", commands, re.MULTILINE):
        for line in gpucomp(f"{command} --help").stdout.splitlines():
            if re.match(" +-", line):
                in_help.update(re.findall(" -([a-z-]+)", line[:27]))
    # The man page gives each option a tag line: .It Fl k, or .It Fl o , Fl -output.
    tags = re.findall(r"^\.It Fl.*", (source_root / "man/gpucomp.1").read_text(), re.MULTILINE)
    assert in_help == set(re.findall("Fl ([a-z-]+)", "\n".join(tags)))
    assert {"-metric", "k"} <= in_help


def save_las(name, minor_version, points):
    """Writes points, in steps of 0.25, at the offsets of the ASPRS specification."""
    header = bytearray(375 if minor_version == 4 else 227)
    header[:4] = b"LASF"
    header[24:26] = 1, minor_version
    struct.pack_into("<HI", header, 94, len(header), len(header))
    struct.pack_into("<BH", header, 104, 6 if minor_version == 4 else 1, 37)
    struct.pack_into("<I", header, 247 if minor_version == 4 else 107, len(points))
    struct.pack_into("<6d", header, 131, 0.25, 0.25, 0.25, 4918348, -1, 0)
    Path(name).write_bytes(header + b"".join(struct.pack("<3i25x", *point) for point in points))


def man_examples(source_root, with_modules):
    """The man page's examples that need a module, or those that do not, as a script."""
    section = (source_root / "man/gpucomp.1").read_text().split("\n.Sh EXAMPLES")[1]
    examples = re.findall(r"^\.Bd[^\n]*\n(.*?)^\.Ed", section, re.MULTILINE | re.DOTALL)
    chosen = [text for text in examples if bool(re.search(r"\.(parquet|laz|nc)", text)) == with_modules]
    return 'gpucomp() { $G "$@" || echo failed; }\n' + "".join(chosen).replace("\\e\n", "\\\n")


def test_the_examples_with_modules_run(gpucomp, bash, source_root, needs, read):
    parquet, netcdf = needs(".parquet", "pyarrow.parquet"), needs(".nc", "netCDF4")
    needs(".laz", "numpy")
    for folder in ("trips", "before", "after"):
        Path(folder).mkdir()
    Path("trip.csv").write_text("lat,lon\n60,11\n")
    gpucomp("convert trip.csv trips/1.parquet")
    places = {"name": ["Zurich", "Oslo"], "lat": [47.4, 59.9], "lon": [8.5, 10.8]}
    parquet.write_table(needs(".parquet", "pyarrow").table(places), "places.parquet")
    save_las("before/1.las", 2, [(0, 0, 0), (4, 0, 0)])
    save_las("after/1.las", 4, [(4, 0, 0), (0, 0, 8)])
    for name, variables in {"swath": {"lat": [60], "lon": [11]}, "model": places | {"temperature": [9, 2]}}.items():
        with netcdf.Dataset(f"{name}.nc", "w") as file:
            file.createDimension("n", None)
            for key in variables.keys() - {"name"}:
                file.createVariable(key, "f8", ("n",))[:] = variables[key]

    assert bash(man_examples(source_root, True)).stdout == ""
    assert parquet.read_table("joined.parquet")["ref_name"].to_pylist() == ["Oslo"]
    assert read("change.laz --columns distance").tolist() == [[0], [2]]
    assert read("matched.nc --columns ref_temperature").tolist() == [[2]]


def test_the_examples_of_the_man_page_run(gpucomp, bash, source_root):
    Path("cities.csv").write_text("name,lat,lon\nOslo,59.91,10.75\nAtlantis,,\nNuuk,64.18,-51.72\n")
    Path("airports.csv").write_text(
        'iata,name,latitude,longitude\nOSL,"Oslo, Gardermoen",60.19,11.1\nZRH,Zurich,47.46,8.55\n'
    )
    gpucomp("gen normal --rows 200 --dim 16 -o base.fbin")
    Path("base-1.fbin").symlink_to("base.fbin")
    gpucomp("gen normal --rows 10 --dim 16 --seed 1 -o queries.fbin")
    gpucomp("knn queries.fbin base.fbin -k 10 -o found.ivecs")
    Path("vectors.csv").write_text("1,0\n0,1\n2,0.001\n")
    gpucomp("convert vectors.csv embeddings.npy")
    np.array([1, 2, 3], "f4").tofile("mystery.bin")

    printed = bash(man_examples(source_root, False)).stdout

    telling = [line for line in printed.splitlines() if re.search("failed|Oslo|Nuuk|recall|f32 starts", line)]
    assert [re.sub(r"\.\d*", "", line, count=1) for line in telling] == [
        '0,1,0,36,Oslo,"Oslo, Gardermoen"',
        "recall@10 1",
        "  --dtype f32 starts 1 2 3",
    ]
    assert [line[:5] for line in Path("twins.csv").read_text().splitlines()[1:]] == ["0,2,1", "2,0,1"]
    assert Path("truth.gt").stat().st_size == 8008


def test_pipes_and_standard_input_read_like_files(gpucomp, bash):
    gpucomp("gen uniform --rows 2e5 -o a.npy -o a.csv")
    gpucomp("gen uniform --rows 9 -o b.npy")
    bash("$G knn a.npy b.npy >right")
    bash("cat a.npy | $G knn - b.npy --obs-format npy | cmp - right")
    bash("$G knn - b.npy <a.csv | cmp - right")
    bash("$G knn <(sleep 0.3; cat a.csv) b.npy -o o.csv; cmp o.csv right")
    refusal = bash("cat a.npy | $G info -", 2).stderr
    assert refusal == "gpucomp: standard input: this is a NumPy file; give --format npy\n"
    assert "only one" in gpucomp("knn - -", 2).stderr
    bash("cat a.csv | $G knn - b.npy --resume -o o.csv", 2)
    bash("mkfifo never; timeout --preserve-status -s INT 0.3 $G knn never b.npy", 130)


@pytest.mark.parametrize(
    "words",
    [
        "info a.csv",
        pytest.param("info" + " a.csv" * 99, id="info of many"),
        "recall a.csv a.csv a.csv --device cpu",
        "knn a.csv --self --dry-run --device cpu",
        "knn --help",
        "--help",
        "--version",
    ],
)
def test_a_full_device_is_named_by_every_command_that_prints(gpucomp, words):
    Path("a.csv").write_text("0\n1\n")
    with open("/dev/full", "w") as full:
        assert gpucomp(words, 1, stdout=full).stderr.count("standard output: No space left") == 1


@pytest.mark.parametrize(("typed", "meant"), [("raduis", "radius"), ("KNN", "knn")])
def test_a_mistyped_command_gets_the_nearest(gpucomp, typed, meant):
    assert gpucomp(typed, 2).stderr == f"gpucomp: '{typed}' is no command; did you mean '{meant}'?\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("r", "radius recall run"),
        ("knn --max", "--max-distance"),
        ("radius --max", ""),
        ("knn --metric h", "haversine hamming"),
        ("knn --method = sc", "scan screen"),
        ("gen sp", "sphere"),
        ("knn -o ''", ""),
    ],
)
def test_bash_completes_commands_options_and_values(bash, program, typed, offered):
    script = f"""
        set +e
        . {shlex.quote(str(program.with_name("gpucomp.bash")))}
        COMP_WORDS=(gpucomp {typed})
        COMP_CWORD={len(typed.split())}
        _gpucomp
        echo "${{COMPREPLY[*]}}"
    """
    assert bash(script).stdout == offered + "\n"


def test_only_a_terminal_gets_the_histogram(gpucomp):
    np.save("a.npy", [[1e9 if i == 7 else 0.5 if i % 4 else 4.2] for i in range(200)])
    Path("b.csv").write_text("0\n")
    words = "knn a.npy b.csv -o o.npy"
    assert "#" not in gpucomp(words, stderr=subprocess.STDOUT).stdout
    screen, terminal = pty.openpty()
    gpucomp(words, stdout=terminal, stderr=terminal)
    os.write(terminal, b"the end")
    shown = b""
    while not shown.endswith(b"the end"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert shown.count(b"% #") == 2


def test_descriptors_are_appended_to(bash, two_rows):
    Path("log").write_text("earlier\n")
    bash("$G knn a.csv --self -q -o /dev/fd/3 --stats /dev/stderr 2>>log 3>>result")
    assert Path("log").read_text().startswith("earlier\n{\n")
    assert Path("result").read_text().endswith("\n1,1,0,5\n")


def test_links_are_followed(gpucomp, two_rows):
    os.mkdir("big")
    os.symlink("../real.csv", "big/hop.csv")
    os.symlink("big/hop.csv", "o.csv")
    gpucomp("knn a.csv --self -o o.csv")
    assert os.readlink("o.csv") == "big/hop.csv"
    assert Path("real.csv").read_text().endswith("\n1,1,0,5\n")
    os.symlink("loop.csv", "loop.csv")
    assert "loop.csv" in gpucomp("knn a.csv --self -o loop.csv", 2).stderr


def test_a_dry_run_names_the_scratch_of_pipes_and_pairs(gpucomp, bash):
    gpucomp("gen uniform --rows 1000 -o a.fbin")
    plan = bash("cat a.fbin | $G knn - --self --format fbin --scratch . --dry-run").stdout
    assert re.findall(".*scratch.*", plan) == ["scratch  11.7 KiB in ."]
    plan = gpucomp("radius a.fbin --self -r 1 --ref-tile 99 --scratch . --dry-run").stdout
    assert re.findall(".*scratch.*", plan) == ["scratch  24 bytes for each pair of an OBS tile, in ."]


def test_help_has_the_common_options_first_and_each_heading_once(gpucomp):
    text = gpucomp("knn --help").stdout
    headings = re.findall(r"^\S.*:$", text, re.MULTILINE)
    common = text.split("\n\n")[2]
    assert headings[0] == "Common options:" and len(set(headings)) == len(headings) > 4
    assert all(flag in common for flag in ("-k N", "--metric", "--output", "--plot")) and "--obs-tile" not in common


def test_the_selftest_passes(gpucomp, device):
    report = gpucomp(f"selftest --device {device}").stdout
    assert re.search(r"^(\d\d+) of \1 checks gave", report, re.MULTILINE) and report.count("rows a second") == 3
