"""The gpucomp command of a wheel. It stands outside the package, since importing that takes longer than a small job."""

import os
import sys


def main() -> None:
    os.execv(os.path.join(os.path.dirname(__file__), "gpucomp", "gpucomp"), ["gpucomp", *sys.argv[1:]])
