"""Small queries of a kept index, beside peers that keep theirs; and the join of two tables."""

import argparse
import importlib
import importlib.util
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .calls import NO_PACKAGE, load_package
from .timing import show, skip
from .workloads import Array, on_host

K = 10
ROUND_SECONDS = 0.3
DIFFERENT_QUERIES = 20_000
Query = Callable[[Array], Array]  # gives the indices


def scipy_query(ref: Array) -> Query:
    tree = importlib.import_module("scipy.spatial").KDTree(ref)
    return lambda obs: tree.query(obs, K)[1]


def faiss_query(ref: Array) -> Query:
    index = importlib.import_module("faiss").IndexFlatL2(ref.shape[1])
    index.add(ref)
    return lambda obs: index.search(obs, K)[1]


def torch_query(ref: Array) -> Query:
    def query(obs: Array) -> Array:
        found = (obs @ ref.T).topk(K).indices
        sys.modules["torch"].cuda.synchronize()
        return found

    return query


PEER_QUERIES = {"scipy": scipy_query, "faiss": faiss_query, "torch": torch_query}


@dataclass(frozen=True)
class Kept:
    obs_rows: int
    ref_rows: int
    columns: int
    dtype: str
    on_gpu: bool
    peer: str = ""
    metric: str = "l2"


KEPT = {
    "kept-1": Kept(1, 10**6, 3, "float64", False, "scipy"),
    "kept-100": Kept(100, 10**6, 3, "float64", False, "scipy"),
    "kept-vector": Kept(1, 10**5, 384, "float32", False, "faiss"),
    "queries-1": Kept(1, 5 * 10**6, 768, "float16", True, "torch", "ip"),
    "queries-256": Kept(256, 5 * 10**6, 768, "float16", True, "torch", "ip"),
    "1000-points": Kept(1000, 10**7, 3, "float32", True),
}


def make_rows(workload: Kept, rows: int) -> Array:
    """Points are uniform, and vectors normal."""
    is_points = workload.columns == 3
    if workload.on_gpu:
        torch = importlib.import_module("torch")
        make = torch.rand if is_points else torch.randn
        return make(rows, workload.columns, device="cuda", dtype=getattr(torch, workload.dtype))
    rng = np.random.default_rng(rows)
    return (rng.random if is_points else rng.standard_normal)((rows, workload.columns)).astype(workload.dtype)


def seconds_for_call(query: Query, batches: list[Array], repeat: int) -> float:
    """The mean of the best round. Each call has other rows, so that the caches do not hold its answer."""
    query(batches[0])
    means, done = [], 0
    for _ in range(repeat):
        began, before = time.perf_counter(), done
        while (seconds := time.perf_counter() - began) < ROUND_SECONDS:
            query(batches[done % len(batches)])
            done += 1
        means.append(seconds / (done - before))
    return min(means)


def time_kept(name: str, args: argparse.Namespace, folder: Path) -> None:
    workload, gpucomp = KEPT[name], load_package(args.program)
    if not gpucomp or (workload.on_gpu and not (args.device == "gpu" and importlib.util.find_spec("torch"))):
        return skip(name, f"{NO_PACKAGE}; some need a GPU and PyTorch")
    ref, obs = make_rows(workload, workload.ref_rows), make_rows(workload, DIFFERENT_QUERIES)
    batches = [obs[at : at + workload.obs_rows] for at in range(0, len(obs) - workload.obs_rows + 1, workload.obs_rows)]
    index = gpucomp.Index(ref, workload.metric)
    wanted = gpucomp.knn(batches[0], ref, K, workload.metric, method="scan")
    if any((ours != theirs).any() for ours, theirs in zip(index.knn(batches[0], K), wanted, strict=True)):
        sys.exit(f"{name}: the index's result is wrong")
    gpucomp.release()
    show(name, "gpucomp.Index", 0, seconds_for_call(partial(index.knn, k=K), batches, args.repeat), 0)
    if workload.peer and workload.peer in args.peers and importlib.util.find_spec(workload.peer):
        query = PEER_QUERIES[workload.peer](ref)
        wrong = (on_host(query(batches[0])) != on_host(wanted[1])).any(axis=1).mean()
        show(name, workload.peer, 0, seconds_for_call(query, batches, args.repeat), wrong)


def best_of(repeat: int, work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(repeat):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def time_join(name: str, args: argparse.Namespace, folder: Path) -> None:
    """A million points against 10,000, as GeoDataFrames with two more columns. The peer needs them in a plane."""
    gpucomp = load_package(args.program)
    if not gpucomp or not importlib.util.find_spec("geopandas"):
        return skip(name, f"{NO_PACKAGE}, and GeoPandas")
    geopandas, rng = importlib.import_module("geopandas"), np.random.default_rng(0)
    left, right = (
        geopandas.GeoDataFrame(
            {"id": np.arange(rows), "name": np.arange(rows).astype(str)},
            geometry=geopandas.points_from_xy(*rng.uniform(0, 1e6, (2, rows)), crs=3857),
        )
        for rows in (10**6, 10**4)
    )
    our_seconds, ours = best_of(args.repeat, lambda: gpucomp.join(left, right))
    their_seconds, theirs = best_of(args.repeat, lambda: left.sjoin_nearest(right, distance_col="distance"))
    if not np.array_equal(ours["ref_id"], theirs["id_right"]):
        sys.exit(f"{name}: the two joins differ")
    show(name, "gpucomp.join", 0, our_seconds, 0)
    show(name, "geopandas", 0, their_seconds, 0)
