"""What all benchmarks share: timing a process, and the lines of the table."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def time_process(command: Sequence[str | Path], *outputs: Path) -> float:
    for output in outputs:
        output.unlink(missing_ok=True)
    began = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - began


def show(name: str, tool: str, gpu_seconds: float, seconds: float, wrong: float) -> None:
    gpu = f"{gpu_seconds * 1e3:.3f}" if gpu_seconds else "-"
    print(f"{name:<18}{tool:<22}{gpu:>12}{seconds * 1e3:>12.3f}{wrong:>8.1%}", flush=True)
