"""What all benchmarks share: timing the program, and the lines of the table."""

import argparse
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from .workloads import Array


def time_process(command: Sequence[str | Path], *outputs: Path) -> float:
    for output in outputs:
        output.unlink(missing_ok=True)
    began = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - began


def time_program(
    name: str, args: argparse.Namespace, folder: Path, words: Sequence[str | Path], is_right: Callable[[Array], bool]
) -> tuple[dict[str, str], float, float]:
    """Checks each run's result. Gives the last run's statistics, the best GPU time and the best wall time."""
    out, stats = folder / "out.npy", folder / "stats.json"
    command = [args.program, *words, "--device", args.device, *shlex.split(args.flags)]
    gpu_times, times = [], []
    for _ in range(args.repeat):
        times.append(time_process([*command, "-q", "-o", out, "--stats", stats], out))
        if not is_right(np.load(out, "r")):
            sys.exit(f"{name}: gpucomp's result is wrong")
        figures = json.loads(stats.read_text())
        gpu_times.append(figures["gpu_seconds"])
    return figures, min(gpu_times), min(times)


def show_line(name: str, tool: str, gpu: str, wall: str, wrong: str, share: str) -> None:
    print(f"{name:<18}{tool:<22}{gpu:>12}{wall:>12}{wrong:>8}{share:>10}".rstrip(), flush=True)


def skip(name: str, cure: str) -> None:
    print(f"{name:<18}skipped: {cure}", flush=True)


def show(name: str, tool: str, gpu_seconds: float, seconds: float, wrong: float, limit: float = 0) -> None:
    gpu, share = f"{gpu_seconds * 1e3:.3f}" if gpu_seconds else "-", f"{limit / seconds:.1%}" if limit else ""
    show_line(name, tool, gpu, f"{seconds * 1e3:.3f}", f"{wrong:.1%}", share)
