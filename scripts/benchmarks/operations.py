"""Normals, Brownian paths and per-pixel filters, beside PyTorch and CuPy. A peer's time is its call and the wait."""

import argparse
import importlib
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .peers import PEERS
from .timing import show, time_process, time_program
from .workloads import Array

Call = Callable[[], object]


def time_gpucomp(
    name: str, args: argparse.Namespace, folder: Path, words: Sequence[str | Path], is_right: Callable[[Array], bool]
) -> None:
    _, gpu_seconds, seconds = time_program(name, args, folder, words, is_right)
    show(name, f"gpucomp {args.device}", gpu_seconds, seconds, 0)


def time_peers(name: str, args: argparse.Namespace, runs: int, **prepare: Callable[[Any], Call]) -> None:
    for tool, make_call in prepare.items():
        if args.device != "gpu" or tool not in args.peers or not PEERS[tool].installed():
            continue
        module = importlib.import_module(tool)
        call, times = make_call(module), []
        wait = module.cuda.synchronize if tool == "torch" else module.cuda.Device().synchronize
        for _ in range(runs):
            wait()
            began = time.perf_counter()
            call()
            wait()
            times.append(time.perf_counter() - began)
        show(name, tool, 0, min(times), 0)


def time_normal_peers(name: str, args: argparse.Namespace, count: int) -> None:
    def by_cupy(cupy: Any) -> Call:
        generator = cupy.random.default_rng(0)
        return lambda: generator.standard_normal(count, dtype="f4")

    time_peers(name, args, 200, torch=lambda torch: lambda: torch.randn(count, device="cuda"), cupy=by_cupy)


def time_few_normals(name: str, args: argparse.Namespace, folder: Path) -> None:
    count = 1024 * 2 * 1000
    seconds = subprocess.run(
        [args.program.with_name("gpucomp-launch-time"), str(count)], check=True, stdout=subprocess.PIPE
    )
    show(name, "gpucomp gpu, one call", 0, float(seconds.stdout), 0)
    time_normal_peers(name, args, count)


def time_normals(name: str, args: argparse.Namespace, folder: Path) -> None:
    def is_right(values: Array) -> bool:
        sample = values[::61, 0].astype("f8")
        return bool(abs(sample.mean()) < 0.003 and abs(sample.var() - 1) < 0.004 and abs((sample**4).mean() - 3) < 0.03)

    time_gpucomp(name, args, folder, ["gen", "normal", "--rows", "2^28", "--dim", "1"], is_right)
    time_normal_peers(name, args, 2**28)


def time_brownian(name: str, args: argparse.Namespace, folder: Path) -> None:
    particles, steps, half = 2**20, 1000, 10
    words = (
        f"gen brownian --rows {particles} --dim 2 --steps {steps} --every {steps} --boundary reflect --box {2 * half}"
    )

    def is_right(last: Array) -> bool:
        shares = np.histogram(last, 20, (-half, half))[0] / last.size
        return bool(abs(last).max() <= half and np.allclose(shares, 0.05, atol=0.001))

    time_gpucomp(name, args, folder, words.split(), is_right)

    def by_cupy(cupy: Any) -> Call:
        generator = cupy.random.default_rng(0)

        def loop() -> None:
            at = cupy.zeros((particles, 2), "f4")
            for _ in range(steps):
                at += generator.standard_normal(at.shape, dtype="f4")
                at = cupy.where(abs(at) > half, cupy.copysign(2 * half, at) - at, at)

        return loop

    time_peers(name, args, 3, cupy=by_cupy)


def time_filter(name: str, args: argparse.Namespace, folder: Path) -> None:
    side, size = 4096, 5
    paths = [folder / "image.npy", folder / "filters.npy"]
    for seed, (path, rows, columns) in enumerate(zip(paths, (side, side**2), (side, size**2), strict=True)):
        time_process([args.program, *f"gen uniform --rows {rows} --dim {columns} --seed {seed} -q -o".split(), path])
    image, filters = (np.load(path, "r") for path in paths)
    padded = np.pad(image, size // 2).astype("f8")

    def is_right_in(result: Array, row: int) -> bool:
        windows = np.lib.stride_tricks.sliding_window_view(padded[row : row + size], (size, size)).reshape(side, -1)
        return np.allclose(result[row], (windows * filters[row * side : (row + 1) * side]).sum(1), rtol=1e-7, atol=0)

    checked = (0, 1, *range(2, side, 97), side - 1)
    time_gpucomp(name, args, folder, ["filter", *paths], lambda result: all(is_right_in(result, y) for y in checked))

    def by_torch(torch: Any) -> Call:
        pixels, weights = (
            torch.tensor(np.array(image), device="cuda")[None, None],
            torch.tensor(np.array(filters), device="cuda"),
        )
        return lambda: (torch.nn.functional.unfold(pixels, size, padding=size // 2)[0].T * weights).sum(1)

    time_peers(name, args, 5, torch=by_torch)
