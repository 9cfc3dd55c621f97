"""Embeddings, bytes and bits, each as a call of the Python package. The rows are made on the device."""

import argparse
import importlib
import importlib.util
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .calls import NO_PACKAGE, clock, load_package
from .timing import show, skip
from .workloads import Array, on_host

CHECKED_ROWS = 8
PART_ROWS = 50_000
SENTENCES_FILE = "minilm_debian.npy"


@dataclass
class Maker:
    """Makes rows with NumPy or CuPy."""

    xp: Any
    data: Path

    def normal(self, rows: int, columns: int) -> Array:
        return self.xp.random.standard_normal((rows, columns)).astype("f4")

    def sentences(self, rows: int) -> Array:
        """Mixtures of real embeddings, with noise."""
        real, random = self.xp.asarray(np.load(self.data / SENTENCES_FILE), "f4"), self.xp.random
        mixed = real[random.randint(0, len(real), rows)] + 0.01 * self.normal(rows, real.shape[1])
        mixed += random.rand(rows, 1).astype("f4") * real[random.randint(0, len(real), rows)]
        return mixed / self.xp.linalg.norm(mixed, axis=1, keepdims=True)

    def crawl(self, rows: int) -> Array:
        """A tenth of the rows repeat twenty texts."""
        made = self.sentences(rows)
        made[::10] = made[1:41:2][self.xp.random.randint(0, 20, len(made[::10]))]
        return made

    def heavy(self, rows: int) -> Array:
        """Three columns dwarf the rest."""
        made = self.normal(rows, 768)
        made[:, :3] *= 12
        return made

    def bytes(self, rows: int, columns: int = 128) -> Array:
        return self.xp.random.randint(0, 256, (rows, columns), "i4").astype("u1")

    def bits(self, rows: int) -> Array:
        """2,048 bits, of which one in 16 is set."""
        return self.bytes(rows, 256) & self.bytes(rows, 256) & self.bytes(rows, 256) & self.bytes(rows, 256)


@dataclass(frozen=True)
class Vectors:
    make: Callable[[Maker, int], Array]
    metric: str
    k: int = 10
    is_self: bool = False


VECTORS = {
    "bytes-128": Vectors(Maker.bytes, "l2"),
    "sentences": Vectors(Maker.sentences, "cosine"),
    "sentences-k1000": Vectors(Maker.sentences, "cosine", 1000),
    "sentences-self": Vectors(Maker.sentences, "cosine", is_self=True),
    "crawl-copies": Vectors(Maker.crawl, "cosine", is_self=True),
    "heavy-columns": Vectors(Maker.heavy, "cosine"),
    "bits-jaccard": Vectors(Maker.bits, "jaccard"),
    "bits-hamming": Vectors(Maker.bits, "hamming"),
}


def distances_from(xp: Any, row: Array, metric: str, part: Array) -> Array:
    if metric in ("hamming", "jaccard"):
        ones = xp.asarray([value.bit_count() for value in range(256)], "u1")
        differing = ones[part ^ row].sum(1)
        return differing / (1 if metric == "hamming" else xp.maximum(ones[part | row].sum(1), 1))
    row, part = row.astype("f8"), part.astype("f8")
    if metric == "l2":
        return xp.linalg.norm(part - row, axis=1)
    return 1 - (part * row).sum(1) / xp.linalg.norm(part, axis=1) / xp.linalg.norm(row)


def is_right(xp: Any, workload: Vectors, obs: Array, ref: Array, distances: Array) -> bool:
    for row in np.random.default_rng(0).choice(len(obs), CHECKED_ROWS).tolist():
        to_part = partial(distances_from, xp, obs[row], workload.metric)
        every = np.concatenate([on_host(to_part(ref[at : at + PART_ROWS])) for at in range(0, len(ref), PART_ROWS)])
        best = np.sort(np.delete(every, row) if workload.is_self else every)[: workload.k]
        if not np.allclose(on_host(distances[row]), best, rtol=1e-9, atol=1e-12):
            return False
    return True


def time_faiss(obs: Array, ref: Array, workload: Vectors) -> float:
    """The sentences have unit length, so the inner product ranks them as the cosine does."""
    faiss, began = importlib.import_module("faiss"), time.perf_counter()
    columns = ref.shape[1]
    index = faiss.IndexBinaryFlat(8 * columns) if workload.metric == "hamming" else faiss.IndexFlatIP(columns)
    index.add(ref)
    index.search(obs, workload.k)
    return time.perf_counter() - began


def time_vectors(name: str, args: argparse.Namespace, folder: Path) -> None:
    """On a GPU it is 100,000 rows against a million, and on the CPU 5,000 against 100,000."""
    workload, on_gpu, gpucomp = VECTORS[name], args.device == "gpu", load_package(args.program)
    if not gpucomp or (on_gpu and not importlib.util.find_spec("cupy")):
        return skip(name, f"{NO_PACKAGE}, and CuPy for a GPU")
    if workload.make in (Maker.sentences, Maker.crawl) and not (args.data / SENTENCES_FILE).exists():
        return skip(name, f"it needs {args.data / SENTENCES_FILE}")
    maker = Maker(importlib.import_module("cupy") if on_gpu else np, args.data)
    maker.xp.random.seed(0)
    ref = workload.make(maker, 10**6 if on_gpu else 10**5)
    obs = ref if workload.is_self else workload.make(maker, 10**5 if on_gpu else 5000)
    other, stats = None if workload.is_self else ref, folder / "stats.json"
    options = {"metric": workload.metric, "device": args.device, "quiet": True}
    options["portable_kernels"] = "--portable-kernels" in args.flags
    if not is_right(maker.xp, workload, obs, ref, gpucomp.knn(obs, other, workload.k, **options)[0]):
        sys.exit(f"{name}: the call's result is wrong")
    seconds = min(clock(gpucomp, obs, other, workload.k, **options)[0] for _ in range(args.repeat))
    gpucomp.knn(obs, other, workload.k, stats=stats, **options)
    show(name, "gpucomp.knn", json.loads(stats.read_text())["gpu_seconds"], seconds, 0)
    if (
        not on_gpu
        and name in ("sentences", "bits-hamming")
        and "faiss" in args.peers
        and importlib.util.find_spec("faiss")
    ):
        show(name, "faiss", 0, min(time_faiss(obs, ref, workload) for _ in range(args.repeat)), 0)
    gpucomp.release()
