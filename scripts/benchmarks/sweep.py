"""Looks for shapes where --method auto is much slower than the best forced method. All must give the same bytes."""

import argparse
import importlib
import itertools
import json
import sys
from pathlib import Path
from typing import Any

from .calls import NO_PACKAGE, clock, load_package
from .timing import skip
from .workloads import Array

COLUMNS = (2, 3, 4, 6, 8, 16, 64, 256, 4096)
KS = (1, 10, 100, 1000, 10000)
RATIOS = (1e-4, 1, 1e4)  # of OBS's rows to REF's
MOST_TREE_COLUMNS = 32
CLIFF = 1.3
HOPELESS = 4  # a tree that loses by so much only loses more with a larger k
LONG_SECONDS = 0.05  # a longer call runs once, since making its buffers does not show


def shape_of(columns: int, k: int, ratio: float, on_gpu: bool) -> tuple[int, int]:
    """About equal work for a scan, and a result that is not most of it."""
    pairs, cells = (2e11, 1e7) if on_gpu else (4e9, 1e6)
    pairs /= columns + 16
    ref = max(round((pairs / ratio) ** 0.5), 2 * k)
    return max(round(min(pairs / ref, cells / k)), 1), ref


def time_method(gpucomp: Any, obs: Array, ref: Array, k: int, **options: object) -> tuple[float, Array]:
    seconds, found = clock(gpucomp, obs, ref, k, **options)
    if seconds < LONG_SECONDS:
        seconds = min(seconds, clock(gpucomp, obs, ref, k, **options)[0])
    return seconds, found


def sweep(name: str, args: argparse.Namespace, folder: Path) -> None:
    gpucomp, on_gpu, stats = load_package(args.program), args.device == "gpu", folder / "stats.json"
    if not gpucomp:
        return skip(name, NO_PACKAGE)
    xp = importlib.import_module("cupy" if on_gpu else "numpy")
    rng, cliffs = xp.random.default_rng(0), 0
    hopeless: set[tuple[int, float]] = set()
    print(f"{'columns':>7}{'k':>6}{'OBS':>9}{'REF':>9}{'scan':>9}{'screen':>9}{'tree ms':>9}  auto")
    for columns, k, ratio in itertools.product(COLUMNS, KS, RATIOS):
        rows = shape_of(columns, k, ratio, on_gpu)
        obs, ref = (rng.standard_normal((count, columns), dtype=xp.float32) for count in rows)
        wanted = gpucomp.knn(obs, ref, k, device=args.device, stats=stats)
        chosen, times = json.loads(stats.read_text())["method"], {}
        tries_tree = chosen == "tree" or (columns <= MOST_TREE_COLUMNS and (columns, ratio) not in hopeless)
        for method in ["scan", "screen", "tree"][: 2 + tries_tree]:
            times[method], found = time_method(gpucomp, obs, ref, k, device=args.device, method=method)
            if any((ours != theirs).any() for ours, theirs in zip(found, wanted, strict=True)):
                sys.exit(f"{name}: {method} differs from {chosen}")
        if times.get("tree", 0) > HOPELESS * min(times.values()):
            hopeless.add((columns, ratio))
        loss = times[chosen] / min(times.values())
        cliffs += loss > CLIFF
        figures = "".join(f"{seconds * 1e3:>9.2f}" for seconds in times.values())
        print(f"{columns:>7}{k:>6}{rows[0]:>9}{rows[1]:>9}{figures:<27}  {chosen} {loss:.2f}", flush=True)
    print(f"{cliffs} shapes are over {CLIFF} times as slow as they could be")
