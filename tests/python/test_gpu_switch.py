"""What scripts/test --gpu does where PyTorch and CuPy are missing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("needs_gpu", "without", "status", "summary"),
    [("", "", 0, "2 skipped"), ("1", "cupy", 1, "1 skipped, 1 error"), ("1", "torch cupy", 0, "2 skipped")],
)
def test_a_missing_module_fails_unless_it_is_named(needs_gpu, without, status, summary):
    for name in ("torch", "cupy"):
        Path(f"{name}.py").write_text("raise ImportError('not installed')")
    test = f"{Path(__file__).with_name('test_gpu.py')}::test_work_on_the_callers_stream_comes_first"
    done = subprocess.run(
        [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", test],
        env=os.environ | {"GPUCOMP_TEST_NEEDS_GPU": needs_gpu, "GPUCOMP_TEST_WITHOUT": without},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stdout
    assert summary in done.stdout
