"""A hundred small searches from one job file, side by side and one at a time."""

import argparse
import json
import shlex
import sys
from pathlib import Path

import numpy as np

from .oracle import Oracle
from .timing import show, time_process
from .workloads import Workload

JOBS = 100
SEARCH = Workload(2**17, 2**15, 2, 1, "sphere")


def time_jobs(name: str, args: argparse.Namespace, folder: Path) -> None:
    """The last line is a file of only the first job, which shows what starting and ending cost."""
    file = folder / "jobs.yaml"
    makers = [
        {"command": "gen", "kind": "sphere", "rows": rows, "seed": 2 * i + side, "output": f"{role}{i}.npy"}
        for i in range(JOBS)
        for side, (role, rows) in enumerate((("obs", SEARCH.obs_rows), ("ref", SEARCH.ref_rows)))
    ]
    file.write_text(json.dumps({"device": "cpu", "jobs": makers}))
    time_process([args.program, "run", file, "-q"])
    searches = [{"inputs": [f"obs{i}.npy", f"ref{i}.npy"], "output": f"out{i}.npy"} for i in range(JOBS)]
    outputs = [folder / f"out{i}.npy" for i in range(JOBS)]
    oracles = {
        i: Oracle(SEARCH, np.load(folder / f"obs{i}.npy"), np.load(folder / f"ref{i}.npy"), False)
        for i in (0, JOBS - 1)
    }
    defaults = {"command": "knn", "metric": "haversine"}
    for tool, count, flags in (
        ("side by side", JOBS, []),
        ("concurrency 1", JOBS, ["--concurrency", "1"]),
        ("one job", 1, []),
    ):
        file.write_text(json.dumps({"device": args.device, "defaults": defaults, "jobs": searches[:count]}))
        command = [args.program, "run", file, "-q", "--stats", folder / "stats.json", *shlex.split(args.flags), *flags]
        seconds = min(time_process(command, *outputs) for _ in range(args.repeat))
        if any(
            oracle.wrong_share(np.load(outputs[i])[oracle.rows]["ref"]) for i, oracle in oracles.items() if i < count
        ):
            sys.exit(f"{name}: gpucomp's result is wrong")
        show(name, tool, json.loads((folder / "stats.json").read_text())["gpu_seconds"], seconds, 0)
