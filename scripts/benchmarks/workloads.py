"""The workloads by name, and their input files."""

import gzip
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

Array = Any  # NumPy's, CuPy's or PyTorch's
FEW_COLUMNS = 8


@dataclass(frozen=True)
class Workload:
    obs_rows: int
    ref_rows: int
    columns: int
    k: int
    kind: str  # of gpucomp gen, or of REAL_FILES
    dtype: str = "f32"
    reshape: Callable[[Array], Array] | None = None
    remake: Callable[[Array, Array], tuple[Array, Array]] | None = None  # for OBS and REF that differ in kind
    flags: tuple[str, ...] = ()
    whole_process: bool = False  # what counts is the process, with its files; also for the peers
    with_peers: bool = True
    suits_tree: bool = False  # although it has more than FEW_COLUMNS, so that no product of all pairs is needed
    radius: float | None = None  # then k is only how many of a row's pairs are checked

    @property
    def metric(self) -> str:
        return "haversine" if self.kind in ("sphere", "cities") else "l2"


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


def on_a_sheet(rows: Array) -> Array:
    """Three degrees of freedom in many columns."""
    return np.sin(rows[:, :3] @ np.random.default_rng(1).standard_normal((3, rows.shape[1]), dtype=np.float32))


def with_a_column_of_zeros(rows: Array) -> Array:
    rows[:, -1] = 0
    return rows


def in_one_town(obs: Array, ref: Array) -> tuple[Array, Array]:
    return obs, np.random.default_rng(0).random(ref.shape, dtype=np.float32) * np.float32(0.2) + 48


def at_town_centres(obs: Array, ref: Array) -> tuple[Array, Array]:
    return obs, ref[np.random.default_rng(0).integers(0, 50, len(ref))]


def inside_a_shell(obs: Array, ref: Array) -> tuple[Array, Array]:
    return obs * np.float32(0.2), ref / np.linalg.norm(ref, axis=1, keepdims=True)


# The file that each kind of real data needs. Those without a folder are looked for in that of --data.
REAL_FILES = {
    "fashion-mnist": Path("/usr/share/datasets/fashion-mnist"),  # Debian's dataset-fashion-mnist
    "cities": Path("cities.csv.zst"),  # A header, then each place's latitude and longitude.
    "survey": Path("lone-star.xyz.zst"),  # A LiDAR scan.
}
ONE_TOWN = Workload(2**24, 10**6, 2, 1, "sphere", remake=in_one_town)
ADDRESSES = Workload(10**6, 3 * 10**5, 2, 5, "sphere")
EMBED = Workload(10**5, 10**6, 128, 10, "normal")
CLOUD = Workload(2**24, 2**24, 3, 16, "uniform")
LARGE_CLOUD = Workload(2**27, 2**27, 3, 1, "uniform", whole_process=True, with_peers=False)
GEO_FILES = Workload(2**27, 2**16, 2, 1, "sphere", whole_process=True)
TRUTH = Workload(10**4, 2 * 10**8, 128, 100, "uniform", "u8", whole_process=True, with_peers=False)
WORKLOADS = {
    "geo": Workload(2**24, 2**16, 2, 1, "sphere"),
    "geo-square": Workload(2**22, 2**22, 2, 1, "sphere"),
    "geo-cities": Workload(2**24, 0, 2, 1, "cities"),
    "geo-one-town": ONE_TOWN,
    "one-town-small": replace(ONE_TOWN, obs_rows=2**20),
    "addresses": ADDRESSES,
    "addresses-copies": replace(ADDRESSES, remake=at_town_centres, with_peers=False),
    "survey": Workload(0, 0, 3, 1, "survey", "f64"),
    "inside-a-shell": Workload(10**6, 4 * 10**6, 3, 1, "normal", remake=inside_a_shell, with_peers=False),
    "cloud": CLOUD,
    **{f"cloud-k{k}": Workload(10**7, 10**7, 3, k, "uniform", with_peers=k < 64) for k in (30, 64, 100)},
    "cloud-k500": Workload(10**6, 10**7, 3, 500, "uniform", with_peers=False),
    "cloud-small": replace(CLOUD, obs_rows=2**21, ref_rows=2**21),
    "cloud-clusters": replace(CLOUD, reshape=in_clusters, with_peers=False),
    "cloud-plane": replace(CLOUD, reshape=on_a_plane, with_peers=False),
    "cloud-sorted": replace(CLOUD, reshape=in_order, with_peers=False),
    "cloud-outlier": replace(CLOUD, reshape=with_an_outlier, with_peers=False),
    "cloud-radius": replace(CLOUD, radius=0.00612, k=48, with_peers=False),
    "cloud-large": LARGE_CLOUD,
    "geo-files": GEO_FILES,
    "geo-files-capped": replace(GEO_FILES, flags=("--device-memory", "256M", "--memory", "512M"), with_peers=False),
    "columns-9": Workload(4 * 10**6, 4 * 10**6, 9, 10, "normal", with_peers=False, suits_tree=True),
    "zeros-9": Workload(
        10**5, 10**6, 9, 10, "uniform", reshape=with_a_column_of_zeros, with_peers=False, suits_tree=True
    ),
    "sheet-16": Workload(10**6, 10**6, 16, 10, "uniform", reshape=on_a_sheet, with_peers=False, suits_tree=True),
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


def read_pictures(folder: Path, part: str, columns: int) -> Array:
    pixels = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, columns).astype(np.float32)


def make_inputs(workload: Workload, program: Path, folder: Path, real_file: Path | None = None) -> list[Path]:
    paths = [folder / "obs.npy", folder / "ref.npy"]

    def generate(kind: str, side: int) -> None:
        rows = workload.ref_rows if side else workload.obs_rows
        shape = ["--rows", str(rows), "--dim", str(workload.columns), "--dtype", workload.dtype, "--seed", str(side)]
        subprocess.run([program, "gen", kind, *shape, "-q", "-o", paths[side]], check=True)

    def convert(source: Path) -> None:
        columns = f"1-{workload.columns}"
        subprocess.run([program, "convert", source, paths[1], "--columns", columns, "-q"], check=True)

    if not real_file:
        for side, path in enumerate(paths):
            generate(workload.kind, side)
            if workload.reshape:
                np.save(path, workload.reshape(np.load(path)))
    elif workload.kind == "cities":
        generate("sphere", 0)
        convert(real_file)
    elif workload.kind == "survey":  # Each side is half of the scan's rows, laid side by side 64 times.
        convert(real_file)
        scan = np.load(paths[1])
        for side, path in enumerate(paths):
            shifts = np.array([[i, j, 0] for i in range(8) for j in range(8)]) * np.ptp(scan[side::2], axis=0)
            np.save(path, (scan[None, side::2] + shifts[:, None]).reshape(-1, 3))
    else:
        for path, part in zip(paths, ("t10k", "train"), strict=True):
            np.save(path, read_pictures(real_file, part, workload.columns))
    if workload.remake:
        for path, rows in zip(paths, workload.remake(np.load(paths[0]), np.load(paths[1])), strict=True):
            np.save(path, rows)
    return paths


def as_points(rows: Array, metric: str, xp: Any) -> Array:
    """Rows among which the Euclidean order is the metric's. `xp` is the array's library."""
    if metric != "haversine":
        return rows
    latitude, longitude = xp.deg2rad(rows[:, 0]), xp.deg2rad(rows[:, 1])
    return xp.stack([xp.cos(latitude) * xp.cos(longitude), xp.cos(latitude) * xp.sin(longitude), xp.sin(latitude)], 1)


def on_host(array: Array) -> Array:
    return array.get() if hasattr(array, "get") else array.cpu().numpy() if hasattr(array, "cpu") else array
