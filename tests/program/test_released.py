"""Today's program against what release 0.1.0 gave: the bytes of results, and the text of plans.

tests/released/results.txt has a line for each output: the start of its SHA-256, its name, and the command. The
commands run in order, and later ones read what the first ones wrote. A .zst is hashed after decompression, since its
bytes depend on libzstd's version. tests/released/plans.txt has each command after "$ ", and then its plan. One
line there is corrected: the release said "scratch  none" for the pairs of a REF that streams. The two plans with
spatial cells have the released wording and today's numbers.
"""

import ctypes
import hashlib
import re
from pathlib import Path

import numpy as np
import pytest

RELEASED = Path(__file__).resolve().parents[1] / "released"


def digest(name):
    content = Path(name).read_bytes()
    if name.endswith(".zst"):
        plain = ctypes.create_string_buffer(1 << 22)
        sizes = ctypes.c_size_t(len(plain)), ctypes.c_size_t(len(content))
        size = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(plain, sizes[0], content, sizes[1])
        assert size > 0
        content = plain.raw[:size]
    return hashlib.sha256(content).hexdigest()[:16]


def read_results():
    """Gives, for each command, the hash of each output."""
    commands = {}
    for line in (RELEASED / "results.txt").read_text().splitlines():
        wanted, output, words = line.split(maxsplit=2)
        commands.setdefault(words, {})[output] = wanted
    return commands


def test_results_have_the_released_bytes(gpucomp, device):
    released, today = read_results(), {}
    for words, outputs in released.items():
        gpucomp(f"{words} --device {device}" + "".join(f" -o {output}" for output in outputs))
        today[words] = {output: digest(output) for output in outputs}
    assert today
    assert today == released


def plan_of(gpucomp, words):
    """Each operand is named ROWSxCOLUMNS.TYPE.npy, and is made as a sparse file. The CPU's name is left out."""
    for name, rows, columns, dtype in re.findall(r"((\d+)x(\d+)\.(\w+)\.npy)", words):
        np.lib.format.open_memmap(name, "w+", dtype, (int(rows), int(columns)))
    return re.sub(r"cpu \(.*?\)", "cpu", gpucomp(f"{words} --device cpu --dry-run").stdout)


PLANS = dict(entry.split("\n", 1) for entry in (RELEASED / "plans.txt").read_text().split("$ ")[1:])


@pytest.mark.parametrize("words", PLANS)
def test_plans_have_the_released_text(gpucomp, words):
    assert plan_of(gpucomp, words) == PLANS[words]
