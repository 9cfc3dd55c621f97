"""The workloads by name, and their input files."""

import gzip
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

Array = Any  # NumPy's, CuPy's or PyTorch's
MOST_TREE_COLUMNS = 8


@dataclass(frozen=True)
class Workload:
    obs_rows: int
    ref_rows: int
    columns: int
    k: int
    kind: str  # of gpucomp gen, or "fashion-mnist"
    dtype: str = "f32"
    reshape: Callable[[Array], Array] | None = None
    flags: tuple[str, ...] = ()
    whole_process: bool = False  # what counts is the process, with its files; also for the peers
    with_peers: bool = True
    radius: float | None = None  # then k is only how many of a row's pairs are checked

    @property
    def metric(self) -> str:
        return "haversine" if self.kind == "sphere" else "l2"


def in_clusters(points: Array) -> Array:
    centres = np.random.default_rng(0).random((1000, points.shape[1]), dtype=np.float32)
    return centres[np.random.default_rng(1).integers(0, len(centres), len(points))] + points * np.float32(1e-4)


def on_a_plane(points: Array) -> Array:
    points[:, 2] = (points[:, 0] + points[:, 1]) / 2
    return points


def in_order(points: Array) -> Array:
    return points[np.argsort(points[:, 0])]


def with_an_outlier(points: Array) -> Array:
    points[len(points) // 3] = 1e12
    return points


def like_embeddings(rows: Array) -> Array:
    """A thousand clusters in order, a common offset, and 1% near-duplicates."""
    centres = np.random.default_rng(0).standard_normal((1000, rows.shape[1]), dtype=np.float32) + 10
    rows = rows * np.float32(0.3) + centres[np.arange(len(rows)) * len(centres) // len(rows)]
    rows[1::100] = rows[::100] + rows[1::100] * np.float32(1e-6)
    return rows


def unresolvable(rows: Array) -> Array:
    """Ten clusters, each too tight for fp16, so that the screen can rule out only the other nine."""
    centres = np.random.default_rng(0).standard_normal((10, rows.shape[1]), dtype=np.float32)
    return rows * np.float32(1e-3) + centres[np.arange(len(rows)) % len(centres)]


FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
EMBED = Workload(10**5, 10**6, 128, 10, "normal")
CLOUD = Workload(2**24, 2**24, 3, 16, "uniform")
LARGE_CLOUD = Workload(2**27, 2**27, 3, 1, "uniform", whole_process=True, with_peers=False)
GEO_FILES = Workload(2**27, 2**16, 2, 1, "sphere", whole_process=True)
TRUTH = Workload(10**4, 2 * 10**8, 128, 100, "uniform", "u8", whole_process=True, with_peers=False)
WORKLOADS = {
    "geo": Workload(2**24, 2**16, 2, 1, "sphere"),
    "geo-square": Workload(2**22, 2**22, 2, 1, "sphere"),
    "cloud": CLOUD,
    "cloud-small": replace(CLOUD, obs_rows=2**21, ref_rows=2**21),
    "cloud-clusters": replace(CLOUD, reshape=in_clusters, with_peers=False),
    "cloud-plane": replace(CLOUD, reshape=on_a_plane, with_peers=False),
    "cloud-sorted": replace(CLOUD, reshape=in_order, with_peers=False),
    "cloud-outlier": replace(CLOUD, reshape=with_an_outlier, with_peers=False),
    "cloud-radius": replace(CLOUD, radius=0.00612, k=48, with_peers=False),
    "cloud-large": LARGE_CLOUD,
    "cloud-cells": replace(LARGE_CLOUD, obs_rows=2**24, ref_rows=2**24, flags=("--device-memory=32M", "--memory=32M")),
    "geo-files": GEO_FILES,
    "geo-files-capped": replace(GEO_FILES, flags=("--device-memory", "256M", "--memory", "512M"), with_peers=False),
    "mid-16": Workload(10**6, 10**6, 16, 10, "normal"),
    "embed-128": EMBED,
    "embed-128-real": replace(EMBED, reshape=like_embeddings),
    "embed-128-hard": replace(EMBED, reshape=unresolvable, with_peers=False),
    "embed-128-radius": replace(EMBED, radius=11.89, k=48, with_peers=False),
    "embed-small": replace(EMBED, obs_rows=10**4, ref_rows=10**5),
    "embed-128-k100": Workload(10**5, 10**6, 128, 100, "normal"),
    "embed-768": Workload(10**5, 10**6, 768, 10, "normal"),
    "few-queries": Workload(100, 10**8, 128, 10, "uniform", "u8", with_peers=False),
    "truth": replace(TRUTH, flags=("--device-memory", "6G")),
    "fashion-mnist": Workload(10**4, 6 * 10**4, 784, 10, "fashion-mnist"),
}


def make_inputs(workload: Workload, program: Path, folder: Path) -> list[Path]:
    paths = [folder / "obs.npy", folder / "ref.npy"]
    if workload.kind == "fashion-mnist":
        for path, part in zip(paths, ("t10k", "train"), strict=True):
            pixels = gzip.decompress((FASHION_MNIST / f"{part}-images-idx3-ubyte.gz").read_bytes())
            np.save(path, np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, workload.columns).astype(np.float32))
        return paths
    for seed, (path, rows) in enumerate(zip(paths, (workload.obs_rows, workload.ref_rows), strict=True)):
        shape = ["--rows", str(rows), "--dim", str(workload.columns), "--dtype", workload.dtype, "--seed", str(seed)]
        subprocess.run([program, "gen", workload.kind, *shape, "-q", "-o", path], check=True)
        if workload.reshape:
            np.save(path, workload.reshape(np.load(path)))
    return paths


def as_points(rows: Array, metric: str, xp: Any) -> Array:
    """Rows among which the Euclidean order is the metric's. `xp` is the array's library."""
    if metric != "haversine":
        return rows
    latitude, longitude = xp.deg2rad(rows[:, 0]), xp.deg2rad(rows[:, 1])
    return xp.stack([xp.cos(latitude) * xp.cos(longitude), xp.cos(latitude) * xp.sin(longitude), xp.sin(latitude)], 1)


def on_host(array: Array) -> Array:
    return array.get() if hasattr(array, "get") else array.cpu().numpy() if hasattr(array, "cpu") else array
