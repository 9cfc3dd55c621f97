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


def show_line(name: str, tool: str, gpu: str, wall: str, wrong: str, share: str) -> None:
    print(f"{name:<18}{tool:<22}{gpu:>12}{wall:>12}{wrong:>8}{share:>10}".rstrip(), flush=True)


def show(name: str, tool: str, gpu_seconds: float, seconds: float, wrong: float, limit: float = 0) -> None:
    gpu, share = f"{gpu_seconds * 1e3:.3f}" if gpu_seconds else "-", f"{limit / seconds:.1%}" if limit else ""
    show_line(name, tool, gpu, f"{seconds * 1e3:.3f}", f"{wrong:.1%}", share)
