"""knn and radius."""

import operator
import os
from collections.abc import Sequence
from typing import Any, Literal, overload

from ._arrays import Array, empty_beside, is_on_gpu
from ._job import Job

Path = str | os.PathLike[str]
Operand = Path | Array

TYPES = {"obs": "int64", "ref": "int64", "distance": "float64", "count": "int64"}


def begin(command: str, obs: Operand, ref: Operand | None, options: dict[str, object]) -> Job:
    job = Job(command, {"self": ref is None, **options})
    job.add(obs, "OBS")
    if ref is not None:
        job.add(ref, "REF")
    return job


def fields_wanted(options: dict[str, object], *fields: str) -> tuple[str, ...]:
    return () if options.get("output") or options.get("dry_run") else fields


def search_into_host(job: Job, fields: Sequence[str], progress: bool) -> list[Array]:
    for field in fields:
        job.collect(field)
    job.run(progress)
    return [job.take(field, TYPES[field]) for field in fields]


def search_into_gpu(job: Job, fields: Sequence[str], progress: bool, obs: Array, shape: tuple[int, ...]) -> list[Array]:
    arrays = [empty_beside(obs, shape, TYPES[field]) for field in fields]
    for field, array in zip(fields, arrays, strict=True):
        job.fill(field, array)
    job.run(progress)
    return arrays


@overload
def knn(
    obs: Operand,
    ref: Operand | None = None,
    k: int = 1,
    metric: str = "l2",
    *,
    output: Path | Sequence[Path],
    progress: bool = False,
    **options: object,
) -> None: ...
@overload
def knn(
    obs: Operand,
    ref: Operand | None = None,
    k: int = 1,
    metric: str = "l2",
    *,
    output: None = None,
    progress: bool = False,
    **options: object,
) -> tuple[Array, Array]: ...
def knn(
    obs: Operand, ref: Operand | None = None, k: int = 1, metric: str = "l2", *, progress: bool = False, **options: Any
) -> Any:
    """The k nearest rows of `ref` for each row of `obs`; without `ref`, each row's nearest other rows.

    Gives (distances, indices), both of shape (rows, k); a missing neighbour has the index -1. They lie where `obs`
    does. Options are the flags of `gpucomp knn`, with _ for -. With `output` or `dry_run`, it gives None.
    """
    k = operator.index(k)
    job = begin("knn", obs, ref, {"k": k, "metric": metric, **options})
    fields = fields_wanted(options, "distance", "ref")
    if is_on_gpu(obs):
        obs_array: Array = obs
        return tuple(search_into_gpu(job, fields, progress, obs, (len(obs_array), k))) or None
    return tuple([array.reshape(-1, k) for array in search_into_host(job, fields, progress)]) or None


@overload
def radius(
    obs: Operand,
    ref: Operand | None,
    r: float,
    metric: str = "l2",
    *,
    output: Path | Sequence[Path],
    count: bool = False,
    progress: bool = False,
    **options: object,
) -> None: ...
@overload
def radius(
    obs: Operand,
    ref: Operand | None,
    r: float,
    metric: str = "l2",
    *,
    output: None = None,
    count: Literal[False] = False,
    progress: bool = False,
    **options: object,
) -> tuple[Array, Array, Array]: ...
@overload
def radius(
    obs: Operand,
    ref: Operand | None,
    r: float,
    metric: str = "l2",
    *,
    output: None = None,
    count: bool,
    progress: bool = False,
    **options: object,
) -> Array: ...
def radius(
    obs: Operand,
    ref: Operand | None,
    r: float,
    metric: str = "l2",
    *,
    count: bool = False,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Every pair of rows within the distance `r`; with None for `ref`, every pair of two rows of `obs`.

    Gives (obs_indices, ref_indices, distances), in order of obs and then ref; or with `count`, each row's number of
    pairs. The rest is as for `knn`.
    """
    job = begin("radius", obs, ref, {"radius": r, "metric": metric, "count": count, **options})
    fields = fields_wanted(options, "count") if count else fields_wanted(options, "obs", "ref", "distance")
    if fields and is_on_gpu(obs):
        obs_array: Array = obs
        # The caller's library makes the arrays, so the pairs must be counted first.
        size = (
            len(obs_array)
            if count
            else int(radius(obs, ref, r, metric, count=True, **{**options, "quiet": True}).sum())
        )
        arrays = search_into_gpu(job, fields, progress, obs, (size,))
    else:
        arrays = search_into_host(job, fields, progress)
    return arrays[0] if count and arrays else tuple(arrays) or None
