"""One job as a whole process in several ways: on more threads, more devices or more ranks. All give the same bytes."""

import argparse
import filecmp
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from .oracle import Oracle
from .timing import show, skip, time_process
from .workloads import Workload, make_inputs

Command = Sequence[str | Path]

NUMBERS = Workload(2**24, 1, 3, 1, "uniform", "f64")
FOR_DEVICES = Workload(4 * 10**6, 5 * 10**5, 128, 10, "normal")
FOR_RANKS = Workload(5 * 10**5, 10**5, 128, 10, "normal")
THREADS_IN_RANK = 2


def time_text(name: str, args: argparse.Namespace, folder: Path) -> None:
    """Converts float64 to a table and back."""
    array, table, back = make_inputs(NUMBERS, args.program, folder)[0], folder / "table.csv", folder / "back.npy"
    for threads in [count for count in (1, 4, 16) if count <= len(os.sched_getaffinity(0))]:
        writing, reading = (
            min(
                time_process([args.program, "convert", source, target, "-q", "--threads", str(threads)], target)
                for _ in range(args.repeat)
            )
            for source, target in ((array, table), (table, back))
        )
        if not filecmp.cmp(array, back, shallow=False):
            sys.exit(f"{name}: the numbers came back changed")
        for verb, seconds in (("write", writing), ("read", reading)):
            show(name, f"{verb} {table.stat().st_size / 1e6:.0f} MB on {threads}", 0, seconds, 0)


def time_ways(
    name: str, args: argparse.Namespace, folder: Path, workload: Workload, ways: Mapping[str, Command]
) -> None:
    inputs, out, first = make_inputs(workload, args.program, folder), folder / "out.npy", folder / "first.npy"
    oracle = Oracle(workload, np.load(inputs[0], "r"), np.load(inputs[1], "r"), False)
    for way, command in ways.items():
        words: Command = [*command, *inputs, "-k", str(workload.k), "-q", "-o", out]
        seconds = min(time_process(words, out) for _ in range(args.repeat))
        if not first.exists():
            shutil.copy(out, first)
        if oracle.wrong_share(np.load(out, "r")[oracle.rows]["ref"]) or not filecmp.cmp(first, out, shallow=False):
            sys.exit(f"{name}: the result of {way} is wrong")
        show(name, way, 0, seconds, 0)


def time_devices(name: str, args: argparse.Namespace, folder: Path) -> None:
    if args.device != "gpu":
        return skip(name, "it needs a GPU")
    lists = ("gpu:0", "gpu:0,gpu:0", "all")
    time_ways(name, args, folder, FOR_DEVICES, {each: [args.program, "knn", "--device", each] for each in lists})


def time_ranks(name: str, args: argparse.Namespace, folder: Path) -> None:
    """On the CPU, so that one machine has a device for each rank."""
    program, ranks = args.program.with_name("gpucomp-mpi"), max(len(os.sched_getaffinity(0)) // THREADS_IN_RANK, 1)
    if not program.exists() or not shutil.which("mpirun"):
        return skip(name, "install MPI, and build again")
    search, threads = ["knn", "--device", "cpu", "--threads"], ranks * THREADS_IN_RANK
    launch = ["mpirun", "-n", str(ranks), "--bind-to", "none", program]
    ways: dict[str, Command] = {
        f"{threads} threads": [args.program, *search, str(threads)],
        f"{ranks} ranks of {THREADS_IN_RANK}": [*launch, *search, str(THREADS_IN_RANK)],
    }
    time_ways(name, args, folder, FOR_RANKS, ways)
