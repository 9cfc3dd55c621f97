"""Times calls of the Python package, as the peers are timed."""

import argparse
import importlib
import json
import sys
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

from .oracle import Oracle
from .peers import PEERS
from .timing import show, skip
from .workloads import WORKLOADS, Array, on_host

NO_PACKAGE = "build or install the Python package"


def load_package(program: Path) -> Any:
    """The one that was built with the program, or else an installed one, or None."""
    sys.path.insert(0, str(program.parent / "src" / "python"))
    try:
        return importlib.import_module("gpucomp")
    except ImportError:
        return None


def clock(gpucomp: Any, obs: Array, ref: Array, k: int, **options: object) -> tuple[float, tuple[Array, Array]]:
    began = time.perf_counter()
    found = gpucomp.knn(obs, ref, k, **options)
    return time.perf_counter() - began, found


def time_call(name: str, args: argparse.Namespace, inputs: list[Path], oracle: Oracle, limit: float) -> None:
    workload, gpucomp = WORKLOADS[name], load_package(args.program)
    holder = PEERS["torch" if args.device == "gpu" else "scipy"]
    if not gpucomp or not holder.installed() or workload.radius or workload.whole_process or args.flags:
        return
    obs, ref = (holder.place(np.load(path)) for path in inputs)
    options, stats = {"metric": workload.metric, "device": args.device}, inputs[0].with_name("stats.json")
    times, samples = [], []
    for _ in range(args.repeat + 1):  # the first makes the buffers
        seconds, found = clock(gpucomp, obs, ref, workload.k, **options)
        times.append(seconds)
        samples.append([on_host(array[oracle.rows]) for array in found])
        del found
    if any(oracle.wrong_share(ids) or not oracle.distances_agree(distances) for distances, ids in samples):
        sys.exit(f"{name}: the call's result is wrong")
    gpucomp.knn(obs, ref, workload.k, stats=stats, **options)
    show(name, "gpucomp.knn", json.loads(stats.read_text())["gpu_seconds"], min(times), 0, limit)
    gpucomp.release()


def time_small_call(name: str, args: argparse.Namespace, folder: Path) -> None:
    """10 rows against 100, in 3 columns, on the CPU."""
    gpucomp, calls = load_package(args.program), 1000
    if not gpucomp:
        return skip(name, NO_PACKAGE)
    obs, ref = np.split(np.random.default_rng(0).random((110, 3)), [10])
    if (gpucomp.knn(obs, ref, 3)[1] != ((obs[:, None] - ref) ** 2).sum(2).argsort()[:, :3]).any():
        sys.exit(f"{name}: the call's result is wrong")
    seconds = timeit.repeat(lambda: gpucomp.knn(obs, ref, 3), number=calls, repeat=args.repeat)
    show(name, "gpucomp.knn", 0, min(seconds) / calls, 0)
