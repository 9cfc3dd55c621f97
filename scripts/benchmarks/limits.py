"""The least time that this machine allows a workload, from rates that are measured on the spot."""

import functools
import importlib
import os
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .workloads import FEW_COLUMNS, Workload

CELL_BYTES = 16
BLOCK_BYTES = 2**28
WRITE_BYTES = 2**22
SIDE = 8192
INT8_SPEEDUP = 2  # over fp16, on data-centre cards
COLUMNS_WITHOUT_INT8 = 32


@functools.cache
def gpu_rates() -> tuple[float, float, float]:
    """A second's bytes read plus written on the GPU, bytes sent to it, and operations of an fp16 matrix product."""
    torch = importlib.import_module("torch")

    def seconds(work: Callable[[], object], calls: int = 4) -> float:
        def run() -> None:
            for _ in range(calls):
                work()
            torch.cuda.synchronize()

        return min(timeit.repeat(run, number=1, repeat=3)) / calls

    source, target = torch.empty(2, BLOCK_BYTES, dtype=torch.uint8, device="cuda")
    pinned = torch.empty(BLOCK_BYTES, dtype=torch.uint8, pin_memory=True)
    matrix = torch.randn(SIDE, SIDE, dtype=torch.float16, device="cuda")
    return (
        2 * BLOCK_BYTES / seconds(lambda: target.copy_(source)),
        BLOCK_BYTES / seconds(lambda: target.copy_(pinned)),
        2 * SIDE**3 / seconds(lambda: matrix @ matrix.T),
    )


def time_writing(size: int, path: Path) -> float:
    block = memoryview(np.random.default_rng(0).bytes(min(size, WRITE_BYTES)))
    began = time.perf_counter()
    with path.open("wb") as file:
        for first in range(0, size, len(block)):
            file.write(block[: size - first])
            file.flush()
            os.posix_fadvise(file.fileno(), first, len(block), os.POSIX_FADV_DONTNEED)  # sets the disk to work now
        os.fsync(file.fileno())
    seconds = time.perf_counter() - began
    path.unlink()
    return seconds


def least_time(workload: Workload, inputs: list[Path]) -> tuple[float, str]:
    """The longest of the steps that no search can skip, and its name. With many columns, every pair is scored."""
    copy_rate, upload_rate, product_rate = gpu_rates()
    input_bytes, output_bytes = sum(path.stat().st_size for path in inputs), workload.obs_rows * workload.k * CELL_BYTES
    steps = [((input_bytes + output_bytes) / copy_rate, "memory")]
    if workload.columns > FEW_COLUMNS and not workload.suits_tree:
        rate = product_rate * (INT8_SPEEDUP if workload.columns > COLUMNS_WITHOUT_INT8 else 1)
        steps.append((2 * workload.obs_rows * workload.ref_rows * workload.columns / rate, "product"))
    if workload.whole_process:
        steps.append((input_bytes / upload_rate, "upload"))
        steps.append((time_writing(output_bytes, inputs[0].with_name("filler")), "writing"))
    return max(steps)
