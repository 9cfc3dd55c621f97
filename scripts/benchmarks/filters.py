"""Filters, the other norms and periodic space, each as a call of the Python package beside the plain search."""

import argparse
import importlib
import importlib.util
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .calls import NO_PACKAGE, clock, load_package
from .peers import PEERS
from .timing import show, skip
from .workloads import WORKLOADS, Array, make_inputs, on_host

CHECKED_ROWS = 4
TAGS = 200_000
NORMS = {"l2": 2, "l1": 1, "chebyshev": np.inf}


@dataclass
class Question:
    """Options of the call, and the REF rows that they allow an OBS row."""

    title: str
    options: dict[str, Any] = field(default_factory=dict)
    allowed: Callable[[int], Array] = lambda row: slice(None)


def zipf(random: np.random.Generator, kinds: int, count: int) -> Array:
    """Numbers from 0, of which the nth is 1/n as common as the first."""
    weights = 1 / np.arange(1, kinds + 1)
    return random.choice(kinds, count, p=weights / weights.sum()).astype(np.int32)


def by_groups(title: str, match: str, obs: Array, ref: Array) -> Question:
    options = {"groups": (obs, ref), "match": match}
    return Question(title, options, lambda row: np.flatnonzero((ref == obs[row]) == (match == "same")))


def save_tags(path: Path, counts: Array, tags: Array) -> Array:
    starts = np.concatenate([[0], np.cumsum(counts)])
    with path.open("wb") as file:
        for part in np.array([len(counts), TAGS, len(tags)]), starts, tags, np.ones(len(tags), np.float32):
            part.tofile(file)
    return starts


def by_tags(random: np.random.Generator, rows: list[int], folder: Path) -> Question:
    counts = [random.integers(1, 3, rows[0]), random.poisson(10, rows[1])]
    asked, held = (zipf(random, TAGS, int(own.sum())) for own in counts)
    paths = {"obs_tags": folder / "obs.spmat", "ref_tags": folder / "ref.spmat"}
    starts = save_tags(paths["obs_tags"], counts[0], asked)
    save_tags(paths["ref_tags"], counts[1], held)
    holders = np.repeat(np.arange(rows[1]), counts[1])

    def allowed(row: int) -> Array:
        own = asked[starts[row] : starts[row + 1]]
        return np.intersect1d(holders[held == own[0]], holders[held == own[-1]])

    return Question("tags", paths, allowed)


def questions_for(rows: list[int], is_cloud: bool, folder: Path) -> list[Question]:
    random = np.random.default_rng(0)
    equal = [random.integers(0, 100, count, np.int32) for count in rows]
    groups = [
        by_groups("same, 100 groups", "same", *equal),
        by_groups("same, 1e5 uneven", "same", *(zipf(random, 10**5, count) for count in rows)),
        by_groups("different, 100", "different", *equal),
    ]
    spaces = [Question(name, {"metric": name}) for name in ("l1", "chebyshev")] + [Question("box", {"box": 1})]
    return [Question("plain"), *groups, *(spaces if is_cloud else [by_tags(random, rows, folder)])]


def is_right(question: Question, obs: Array, ref: Array, distances: Array) -> bool:
    for row in np.random.default_rng(0).choice(len(obs), CHECKED_ROWS).tolist():
        gaps = abs(ref[question.allowed(row)].astype(np.float64) - obs[row])
        gaps = np.minimum(gaps, question.options.get("box", np.inf) - gaps)
        found = on_host(distances[row])
        every = np.append(np.linalg.norm(gaps, NORMS[question.options.get("metric", "l2")], 1), found + np.inf)
        if not np.allclose(found, np.sort(np.partition(every, len(found) - 1)[: len(found)]), rtol=1e-9, atol=0):
            return False
    return True


def time_faiss(obs: Array, ref: Array, k: int, groups: tuple[Array, Array]) -> float:
    """One flat index, searched once for each group with a selector of that group's rows."""
    faiss, began = importlib.import_module("faiss"), time.perf_counter()
    index = faiss.IndexFlatL2(ref.shape[1])
    index.add(ref)
    for group in np.unique(groups[0]):
        members = np.packbits(groups[1] == group, bitorder="little")
        index.search(obs[groups[0] == group], k, params=faiss.SearchParameters(sel=faiss.IDSelectorBitmap(members)))
    return time.perf_counter() - began


def time_scipy(obs: Array, ref: Array, k: int, box: float) -> float:
    spatial, began = importlib.import_module("scipy.spatial"), time.perf_counter()
    spatial.KDTree(ref, boxsize=box, balanced_tree=False).query(obs, k, workers=-1)
    return time.perf_counter() - began


def time_questions(name: str, args: argparse.Namespace, folder: Path) -> None:
    """On the CPU, the workloads are the small ones, and the peers run too."""
    is_cloud, on_gpu, gpucomp = "cloud" in name, args.device == "gpu", load_package(args.program)
    holder = PEERS["torch" if on_gpu else "scipy"]
    if not gpucomp or not holder.installed():
        return skip(name, f"{NO_PACKAGE}, and PyTorch for a GPU or SciPy for the CPU")
    workload = WORKLOADS[[["embed-small", "embed-128"], ["cloud-small", "cloud"]][is_cloud][on_gpu]]
    obs, ref = (np.load(path) for path in make_inputs(workload, args.program, folder))
    placed, stats = [holder.place(obs), holder.place(ref)], folder / "stats.json"
    for question in questions_for([len(obs), len(ref)], is_cloud, folder):
        options: dict[str, Any] = question.options | {"device": args.device, "quiet": True}
        if "groups" in options:
            options["groups"] = tuple(map(holder.place, options["groups"]))
        if not is_right(question, obs, ref, gpucomp.knn(*placed, workload.k, **options)[0]):
            sys.exit(f"{name}: the result for '{question.title}' is wrong")
        seconds = min(clock(gpucomp, placed[0], placed[1], workload.k, **options)[0] for _ in range(args.repeat))
        gpucomp.knn(*placed, workload.k, stats=stats, **options)
        show(name, question.title, json.loads(stats.read_text())["gpu_seconds"], seconds, 0)
        if not on_gpu and "box" in options:
            show(name, "  scipy", 0, time_scipy(obs, ref, workload.k, options["box"]), 0)
        if not on_gpu and not is_cloud and options.get("match") == "same" and importlib.util.find_spec("faiss"):
            show(name, "  faiss", 0, time_faiss(obs, ref, workload.k, options["groups"]), 0)
    gpucomp.release()
