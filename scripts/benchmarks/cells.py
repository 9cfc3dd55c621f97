"""Two sets of points that both outgrow their memory, as whole processes. Scratch is in the folder of the inputs.

A float64 comparison would take too long here. Some OBS rows are copies of REF rows instead, and must find those.
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .timing import show, skip, time_process

PLANTED = 1000
COLUMNS = 3
SMALL = "--device-memory 600M --memory 1G"
BLOCK_BYTES = 8 << 20


@dataclass
class Planted:
    """Two files of uniform points, in which row `obs[i]` of the first is row `ref[i]` of the second."""

    files: list[Path]
    obs: list[int]
    ref: list[int]


def plant(args: argparse.Namespace, folder: Path, rows: int, dtype: str = "f32") -> Planted:
    files = [folder / "obs.npy", folder / "ref.npy"]
    for seed, file in enumerate(files):
        options = f"--rows {rows} --dim {COLUMNS} --dtype {dtype} --seed {seed} --device {args.device} -q"
        time_process([args.program, "gen", "uniform", *options.split(), "-o", file], file)
    random = np.random.default_rng(0)
    obs_rows, ref_rows = (random.choice(rows, PLANTED, replace=False).tolist() for _ in files)
    obs = np.load(files[0], "r+")
    obs[obs_rows] = np.load(files[1], "r")[ref_rows]
    obs.flush()
    return Planted(files, obs_rows, ref_rows)


def time_search(
    name: str, way: str, args: argparse.Namespace, planted: Planted, words: str, launcher: Sequence[str | Path] = ()
) -> None:
    """A --scratch among the words overrules the usual one."""
    folder, counts = planted.files[0].parent, "--count" in words
    out = folder / ("out.npy" if counts else "out.ibin")
    options = [*shlex.split(words), "--device", args.device, *shlex.split(args.flags), "-q"]
    command = [*(launcher or [args.program]), options[0], "--scratch", folder, *options[1:], *planted.files, "-o", out]
    seconds = min(time_process(command, out) for _ in range(args.repeat))
    found = (np.load(out, "r") if counts else np.memmap(out, np.int32, "r", offset=8))[planted.obs]
    if not np.all(found >= 1 if counts else found == planted.ref):
        sys.exit(f"{name}: {way} missed a planted neighbour")
    out.unlink()
    show(name, way, 0, seconds, 0)


def bytes_moved() -> tuple[int, int]:
    """What this process and its ended children have written and read by system calls. Mapped files do not count."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["wchar"]), int(counts["rchar"])


def time_plain_io(folder: Path, written: int, read: int) -> float:
    """One thread writes a file and reads it, again from its start if need be. Like scratch, it is never synced."""
    block, blocks = bytearray(os.urandom(BLOCK_BYTES)), max(written // BLOCK_BYTES, 1)
    began = time.perf_counter()
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(blocks):
            file.write(block)
        for number in range(read // BLOCK_BYTES):
            os.preadv(file.fileno(), [block], number % blocks * BLOCK_BYTES)
    return time.perf_counter() - began


def time_cells(name: str, args: argparse.Namespace, folder: Path) -> None:
    if args.device != "gpu":
        return skip(name, "it needs a GPU")
    planted = plant(args, folder, 2**29)
    time_search(name, "knn in 600M and 1G", args, planted, f"knn {SMALL}")
    time_search(name, "knn in 6G and 8G", args, planted, "knn --device-memory 6G --memory 8G")
    time_search(name, "count in 600M and 1G", args, planted, f"radius --count -r 0.001 {SMALL}")
    if not args.disk:
        return skip(name, "scratch on a disk needs --disk")
    before = bytes_moved()
    time_search(name, "scratch on the disk", args, planted, f"knn {SMALL} --scratch {shlex.quote(str(args.disk))}")
    written, read = ((now - then) // args.repeat for now, then in zip(bytes_moved(), before, strict=True))
    show(name, f"plain {written / 1e9:.0f} + {read / 1e9:.0f} GB", 0, time_plain_io(args.disk, written, read), 0)


def time_cells_growth(name: str, args: argparse.Namespace, folder: Path) -> None:
    for rows in (6 * 10**6, 6 * 10**7):
        time_search(name, f"{rows:.0e} rows", args, plant(args, folder, rows), "knn --memory 64M --device-memory 64M")


def time_cells_ranks(name: str, args: argparse.Namespace, folder: Path) -> None:
    """One process, and up to four ranks with the same threads and memory in all."""
    program, cores = args.program.with_name("gpucomp-mpi"), len(os.sched_getaffinity(0))
    if not program.exists() or not shutil.which("mpirun") or args.device != "cpu":
        return skip(name, "it needs MPI and --device cpu")
    planted, ranks = plant(args, folder, 10**8), min(cores, 4)
    threads, launcher = cores // ranks, ["mpirun", "-n", str(ranks), "--bind-to", "none", str(program)]
    time_search(name, f"{ranks * threads} threads", args, planted, f"knn --threads {ranks * threads} --memory 1G")
    words = f"knn --threads {threads} --memory {1024 // ranks}M"
    time_search(name, f"{ranks} ranks of {threads}", args, planted, words, launcher)


def time_beyond_ram(name: str, args: argparse.Namespace, folder: Path) -> None:
    """The inputs together are a twentieth larger than the machine's memory."""
    ram = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    rows = int(1.05 * ram / 2 / (COLUMNS * np.dtype(np.float64).itemsize))
    if shutil.disk_usage(folder).free < 3.25 * ram or rows >= 2**31:
        return skip(name, "it needs a disk with over three times the memory, and under 96 GiB of memory")
    time_search(name, f"{rows:.1e} rows", args, plant(args, folder, rows, "f64"), "knn --memory 2G")
