"""Times gpucomp beside the installed peers. A result is verified before its time counts.

gpucomp runs as a process, from cached .npy files to a synced .npy file; its GPU time is the gpu_seconds of --stats.
gpucomp.knn and each peer get float32 arrays that are already on the device, and their time includes building the index.
Each figure is the best of the runs. "wrong" is the share of sampled lists that differ from float64's. "of limit" is
the least time that the hardware allows, as a share of the wall time.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from .calls import time_call, time_small_call
from .cells import time_beyond_ram, time_cells, time_cells_growth, time_cells_ranks
from .chart import draw, read_bars
from .filters import time_questions
from .formats import time_embeddings, time_growth, time_laz, time_trips
from .jobs import time_jobs
from .kept import KEPT, time_join, time_kept
from .limits import least_time
from .operations import time_brownian, time_few_normals, time_filter, time_normals
from .oracle import Oracle
from .peers import PEERS
from .processes import time_devices, time_ranks, time_text
from .sweep import sweep
from .timing import show, show_line, skip, time_process, time_program
from .vectors import VECTORS, time_vectors
from .workloads import FEW_COLUMNS, REAL_FILES, WORKLOADS, Array, Workload, make_inputs, on_host

PATIENCE_SECONDS = 5  # a slower peer runs once, unless that may have gone into compiling
ON_DISK = ("geo-files", "geo-files-capped", "jobs", "beyond-ram")
OTHERS = {
    **dict.fromkeys(VECTORS, time_vectors),
    **dict.fromkeys(KEPT, time_kept),
    "join": time_join,
    "jobs": time_jobs,
    "few-normals": time_few_normals,
    "normals": time_normals,
    "brownian": time_brownian,
    "filter": time_filter,
    "small-call": time_small_call,
    "text": time_text,
    "trips": time_trips,
    "embedding-shards": time_embeddings,
    "laz": time_laz,
    "growth": time_growth,
    "devices": time_devices,
    "ranks": time_ranks,
    "cells": time_cells,
    "cells-growth": time_cells_growth,
    "cells-ranks": time_cells_ranks,
    "beyond-ram": time_beyond_ram,
    "cloud-filters": time_questions,
    "embed-filters": time_questions,
    "sweep": sweep,
}


def is_right(workload: Workload, result: Array, oracle: Oracle) -> bool:
    if workload.radius:
        return oracle.pairs_agree(result, workload.radius)
    found = result[oracle.rows]
    return not oracle.wrong_share(found["ref"]) and oracle.distances_agree(found["distance"])


def time_gpucomp(name: str, args: argparse.Namespace, inputs: list[Path], oracle: Oracle, limit: float) -> None:
    workload = WORKLOADS[name]
    question = ["radius", "-r", str(workload.radius)] if workload.radius else ["knn", "-k", str(workload.k)]
    words: list[str | Path] = [*question, *inputs, "--metric", workload.metric, *workload.flags]
    figures, gpu_seconds, seconds = time_program(
        name, args, inputs[0].parent, words, lambda result: is_right(workload, result, oracle)
    )
    tool = f"gpucomp {figures['device']} {figures['method']}"
    show(name, tool, gpu_seconds, seconds, 0, limit if workload.whole_process else 0)


def time_peer(name: str, tool: str, repeat: int, inputs: list[Path], oracle: Oracle, limit: float) -> None:
    workload, peer, out = WORKLOADS[name], PEERS[tool], inputs[0].with_name("out.npy")
    arrays = [] if workload.whole_process else [peer.place(np.load(path)) for path in inputs]
    times: list[float] = []
    while len(times) < repeat and not (times and not peer.compiles and times[0] > PATIENCE_SECONDS):
        if workload.whole_process:
            script = [sys.executable, "-Bm", "benchmarks.peers", tool, workload.metric, str(workload.k)]
            times.append(time_process([*script, *inputs, out], out))
            ids = np.load(out, "r")["ref"]
        else:
            began = time.perf_counter()
            ids = peer.run(arrays[0], arrays[1], workload.metric, workload.k)[1]
            times.append(time.perf_counter() - began)
    show(name, tool, 0, min(times), oracle.wrong_share(on_host(ids[oracle.rows]).reshape(-1, workload.k)), limit)


def peers_for(workload: Workload, args: argparse.Namespace) -> list[str]:
    """Trees for few columns, and matrix products for many: the other way round, each would take hours."""
    few_columns = workload.columns <= FEW_COLUMNS
    suited = [name for name, peer in PEERS.items() if peer.is_tree == few_columns and name in args.peers]
    usable = [name for name in suited if args.device == "gpu" or PEERS[name].arrays == "numpy"]
    return [name for name in usable if workload.with_peers and PEERS[name].installed()]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "names", nargs="*", metavar="WORKLOAD", help="default: all on a GPU; of " + ", ".join([*WORKLOADS, *OTHERS])
    )
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parents[2] / "build" / "gpucomp")
    parser.add_argument("--device", choices=["gpu", "cpu"], help="default: the GPU, if there is one")
    parser.add_argument("--flags", default="", help="more flags for gpucomp, as in --flags='--method scan'")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="for up to 45 GB of files; default: $TMPDIR")
    parser.add_argument("--disk", type=Path, help=f"for the files of {', '.join(ON_DISK)}, and the scratch of cells")
    parser.add_argument("--data", type=Path, default=Path(), help="the folder with the real data of some workloads")
    parser.add_argument("--chart", action="store_true", help="time nothing; turn a run's table on stdin into an SVG")
    args = parser.parse_args()
    if unknown := set(args.names) - set(WORKLOADS) - set(OTHERS):
        parser.error(f"no workload is named {', '.join(unknown)}")
    if not args.chart and not args.program.exists():
        parser.error(f"{args.program} is missing; run scripts/build")
    return args


def time_workload(name: str, args: argparse.Namespace, folder: Path, has_gpu: bool) -> None:
    workload, limit = WORKLOADS[name], 0.0
    real_file = args.data / REAL_FILES[workload.kind] if workload.kind in REAL_FILES else None
    if real_file and not real_file.exists():
        return skip(name, f"it needs {real_file}")
    inputs = make_inputs(workload, args.program, folder, real_file)
    oracle = Oracle(workload, np.load(inputs[0], "r"), np.load(inputs[1]), has_gpu and PEERS["cupy"].installed())
    if args.device == "gpu" and not workload.radius and PEERS["torch"].installed():
        limit, step = least_time(workload, inputs)
        show_line(name, f"limit: {step}", "-", f"{limit * 1e3:.3f}", "", "")
    time_gpucomp(name, args, inputs, oracle, limit)
    time_call(name, args, inputs, oracle, limit)
    for tool in peers_for(workload, args):
        try:
            time_peer(name, tool, args.repeat, inputs, oracle, limit)
        except Exception as error:  # each peer has its own, and the other workloads are still worth timing
            skip(name, f"{tool} failed with {type(error).__name__}")


def main() -> None:
    args = parse_arguments()
    if args.chart:
        draw(read_bars(sys.stdin) or sys.exit("the table has no workload with both gpucomp and a peer"), sys.stdout)
        return
    devices = subprocess.run([args.program, "devices"], check=True, capture_output=True, text=True).stdout
    has_gpu = "gpu:0" in devices
    args.device = args.device or ("gpu" if has_gpu else "cpu")
    print(devices)
    show_line("workload", "tool", "GPU ms", "wall ms", "wrong", "of limit")
    for name in args.names or (
        [*WORKLOADS, *OTHERS] if args.device == "gpu" else ["geo", "cloud-small", "embed-small", "fashion-mnist"]
    ):
        parent = args.disk if args.disk and name in ON_DISK else args.folder
        with tempfile.TemporaryDirectory(prefix="gpucomp-bench-", dir=parent) as folder:
            if name in OTHERS:
                OTHERS[name](name, args, Path(folder))
            else:
                time_workload(name, args, Path(folder), has_gpu)


if __name__ == "__main__":
    main()
