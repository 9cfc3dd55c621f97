"""Searches of Parquet, LAZ and many files, each as a whole process. They need PyArrow."""

import argparse
import filecmp
import importlib
import json
import os
import resource
import shlex
import struct
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .calls import load_package
from .timing import show_line, time_process

TRIPS, PLACES, TRIP_FILES = 10**7, 10**5, 10
EMBEDDING_SHARDS, SHARD_SHAPE = 16, (170_000, 768)
LAZ_TILES, TILE_POINTS = 8, 2 * 10**6
FEW_OPEN_FILES = 256


def arrow() -> tuple[Any, Any]:
    return importlib.import_module("pyarrow"), importlib.import_module("pyarrow.parquet")


def time_search(args: argparse.Namespace, words: Sequence[str | Path], out: Path) -> tuple[float, dict[str, float]]:
    """Gives the best wall time, and the last run's statistics."""
    stats = out.with_name("stats.json")
    command = [args.program, "knn", *words, *shlex.split(args.flags), "-q", "-o", out, "--stats", stats]
    return min(time_process(command, out) for _ in range(args.repeat)), json.loads(stats.read_text())


def show(name: str, what: str, seconds: float, remark: str = "") -> None:
    show_line(name, what, "-", f"{seconds * 1e3:.3f}", f"  {remark}", "")


def peak(figures: dict[str, float]) -> str:
    return f"{figures['peak_host_bytes'] / 2**20:.0f} MiB"


def save_places(path: Path, rows: int, seed: int) -> None:
    pa, pq = arrow()
    rng = np.random.default_rng(seed)
    names = pa.array(rng.integers(0, 10**6, rows)).cast(pa.string())
    lat, lon, fare = rng.uniform(-60, 60, rows), rng.uniform(-180, 180, rows), rng.integers(0, 9999, rows) / 100
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"id": np.arange(rows), "lat": lat, "lon": lon, "fare": fare, "name": names}), path)


def join_with_pyarrow(program: Path, trips: Path, places: Path, out: Path) -> None:
    """What a user would write without our Parquet."""
    pa, pq = arrow()
    obs, ref = pq.read_table(trips), pq.read_table(places)
    points = [np.stack([table["lat"], table["lon"]], 1) for table in (obs, ref)]
    distances, rows = (array.ravel() for array in load_package(program).knn(*points, metric="haversine"))
    columns = {"obs": np.arange(len(obs)), "rank": np.ones(len(obs), "i8"), "ref": rows, "distance": distances}
    for side, table in (("obs", obs), ("ref", ref.take(rows))):
        columns |= {f"{side}_{name}": table[name] for name in table.column_names}
    pq.write_table(pa.table(columns), out)


def time_trips(name: str, args: argparse.Namespace, folder: Path) -> None:
    trips, places, ours, theirs = (folder / file for file in ("trips", "places.parquet", "1.parquet", "2.parquet"))
    for number in range(TRIP_FILES):
        save_places(trips / f"{number}.parquet", TRIPS // TRIP_FILES, number)
    save_places(places, PLACES, TRIP_FILES)
    flags = ["--metric=haversine", "--obs-keep=all", "--ref-keep=all", "--memory=256M"]
    seconds, figures = time_search(args, [trips, places, *flags], ours)
    script = [sys.executable, "-Bm", "benchmarks.formats", args.program, trips, places, theirs]
    peer_seconds = min(time_process(script, theirs) for _ in range(args.repeat))
    found, wanted = (arrow()[1].read_table(path) for path in (ours, theirs))
    if not found.cast(wanted.schema).equals(wanted):
        sys.exit(f"{name}: the two joins differ")
    show(name, f"gpucomp {figures['device']}", seconds, peak(figures))
    show(name, "pyarrow, gpucomp.knn", peer_seconds)


def time_embeddings(name: str, args: argparse.Namespace, folder: Path) -> None:
    """One query, so that reading sets the pace. The shards are copies of one file, with PyArrow's default settings."""
    pa, pq = arrow()
    values = np.random.default_rng(0).standard_normal(SHARD_SHAPE, np.float32)
    np.save(folder / "query.npy", values[7:8])
    np.save(folder / "0.npy", values)
    lists = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    pq.write_table(pa.table({"embedding": lists}), folder / "0.parquet")
    for kind in ("npy", "parquet"):
        shard = (folder / f"0.{kind}").read_bytes()
        (folder / kind).mkdir()
        for number in range(EMBEDDING_SHARDS):
            (folder / kind / f"{number}.{kind}").write_bytes(shard)
        words: list[str | Path] = [folder / "query.npy", folder / kind, "-k20", "--device", args.device]
        seconds = time_search(args, words, folder / f"{kind}.csv")[0]
        show(name, f"gpucomp .{kind}", seconds, f"{values.nbytes * EMBEDDING_SHARDS / seconds / 1e9:.1f} GB/s")
    if not filecmp.cmp(folder / "npy.csv", folder / "parquet.csv", shallow=False):
        sys.exit(f"{name}: the two results differ")


def save_scan_lines(path: Path) -> None:
    """A LAS 1.2 file of point format 1, whose points follow each other as a scanner's do."""
    header = bytearray(b"LASF".ljust(227, b"\0"))
    header[24:26] = 1, 2
    struct.pack_into("<HIIBHI", header, 94, len(header), len(header), 0, 1, 28, TILE_POINTS)
    struct.pack_into("<3d", header, 131, 0.01, 0.01, 0.01)
    points = np.zeros(TILE_POINTS, [("xyz", "3i4"), ("intensity", "u2"), ("flags", "6u1"), ("time", "f8")])
    rng = np.random.default_rng(0)
    points["xyz"] = rng.integers(-50, 51, (TILE_POINTS, 3)).cumsum(0)
    points["intensity"], points["time"] = rng.integers(0, 256, TILE_POINTS), np.arange(TILE_POINTS) * 1e-5
    path.write_bytes(header + points.tobytes())


def time_laz(name: str, args: argparse.Namespace, folder: Path) -> None:
    las, laz, query = folder / "tile.las", folder / "tile.laz", folder / "query.npy"
    save_scan_lines(las)
    np.save(query, np.zeros((1, 3)))
    show(name, "write one tile", time_search(args, [las, query], laz)[0])
    for tile in (las, laz):
        (folder / f"{tile.name}.list").write_text(f"{tile}\n" * LAZ_TILES)
    time_search(args, [query, f"@{las}.list", "-k20"], folder / "las.csv")
    for threads in [count for count in (1, 4, 16) if count <= len(os.sched_getaffinity(0))]:
        words: list[str | Path] = [query, f"@{laz}.list", "-k20", "--device=cpu", f"--threads={threads}"]
        seconds = time_search(args, words, folder / "laz.csv")[0]
        if not filecmp.cmp(folder / "las.csv", folder / "laz.csv", shallow=False):
            sys.exit(f"{name}: the result differs from that of LAS")
        show(name, f"read on {threads}", seconds, f"{LAZ_TILES * TILE_POINTS / seconds / 1e6:.1f} million points/s")


def time_growth(name: str, args: argparse.Namespace, folder: Path) -> None:
    """A join under 64M with few open files, as the files, OBS's rows or REF's rows grow tenfold."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (FEW_OPEN_FILES, limits[1]))
    small, out = folder / "small.parquet", folder / "out.parquet"
    save_places(small, 1000, 0)
    flags = ["--metric=haversine", "--obs-keep=all", "--ref-keep=all", "--memory=64M", "--device=cpu"]
    for what, files, rows in (
        ("files", 1000, 100),
        ("files", 10000, 100),
        ("OBS rows", 1, 2 * 10**6),
        ("OBS rows", 10, 2 * 10**6),
        ("REF rows", 1, 2 * 10**6),
        ("REF rows", 10, 2 * 10**6),
    ):
        parts = folder / f"{files}x{rows}"
        for number in range(0 if parts.exists() else files):
            save_places(parts / f"{number}.parquet", rows, number)
        seconds, figures = time_search(args, [*((small, parts) if what == "REF rows" else (parts, small)), *flags], out)
        show(name, f"{files if what == 'files' else files * rows} {what}", seconds, peak(figures))
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


if __name__ == "__main__":
    join_with_pyarrow(*map(Path, sys.argv[1:]))
