"""knn and radius."""

import operator
import os
from collections.abc import Sequence
from typing import Any, Literal, overload

from ._arrays import Array, empty_beside, is_on_gpu, rows_of
from ._job import Job

Path = str | os.PathLike[str]
Operand = Path | Array

TYPES = {"obs": "int64", "ref": "int64", "distance": "float64", "count": "int64", "component": "int64"}


def begin(command: str, ref: Operand | None, options: dict[str, object]) -> Job:
    return Job(command, {"self": ref is None, **options})


def add_operands(job: Job, obs: Operand, ref: Operand | None) -> None:
    job.add(obs, "OBS")
    if ref is not None:
        job.add(ref, "REF")


def fields_wanted(options: dict[str, object], *fields: str) -> tuple[str, ...]:
    return () if options.get("output") or options.get("dry_run") else fields


def search_into_host(job: Job, obs: Operand, ref: Operand | None, fields: Sequence[str], progress: bool) -> list[Array]:
    add_operands(job, obs, ref)
    for field in fields:
        job.collect(field)
    job.run(progress)
    return [job.take(field, TYPES[field]) for field in fields]


def search_into_gpu(
    job: Job, obs: Array, ref: Operand | None, fields: Sequence[str], progress: bool, shape: tuple[int, ...]
) -> list[Array]:
    """The results are made first, so that the wait for `obs`'s stream also covers their memory's last use."""
    arrays = [empty_beside(obs, shape, TYPES[field]) for field in fields]
    for field, array in zip(fields, arrays, strict=True):
        job.fill(field, array)
    add_operands(job, obs, ref)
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
    `groups=(obs_groups, ref_groups)` takes arrays in place of files of groups.
    """
    k = operator.index(k)
    job = begin("knn", ref, {"k": k, "metric": metric, **options})
    fields = fields_wanted(options, "distance", "ref")
    if is_on_gpu(obs):
        return tuple(search_into_gpu(job, obs, ref, fields, progress, (rows_of(obs, "OBS"), k))) or None
    return tuple([array.reshape(-1, k) for array in search_into_host(job, obs, ref, fields, progress)]) or None


@overload
def radius(
    obs: Operand,
    ref: Operand | None,
    r: float | str,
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
    r: float | str,
    metric: str = "l2",
    *,
    output: None = None,
    count: Literal[False] = False,
    components: Literal[True],
    progress: bool = False,
    **options: object,
) -> Array: ...
@overload
def radius(
    obs: Operand,
    ref: Operand | None,
    r: float | str,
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
    r: float | str,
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
    r: float | str,
    metric: str = "l2",
    *,
    count: bool = False,
    progress: bool = False,
    **options: Any,
) -> Any:
    """Every pair of rows within the distance `r`; with None for `ref`, every pair of two rows of `obs`.

    Gives (obs_indices, ref_indices, distances), in order of obs and then ref; or with `count`, each row's number of
    pairs; or with `components`, the lowest row that each is joined to. The rest is as for `knn`.
    """
    job = begin("radius", ref, {"radius": r, "metric": metric, "count": count, **options})
    for_row = "component" if options.get("components") else "count" if count else None
    fields = fields_wanted(options, for_row) if for_row else fields_wanted(options, "obs", "ref", "distance")
    if fields and is_on_gpu(obs):
        # The caller's library makes the arrays, so the pairs must be counted first.
        size = (
            rows_of(obs, "OBS")
            if for_row
            else int(radius(obs, ref, r, metric, count=True, **{**options, "quiet": True}).sum())
        )
        arrays = search_into_gpu(job, obs, ref, fields, progress, (size,))
    else:
        arrays = search_into_host(job, obs, ref, fields, progress)
    return arrays[0] if for_row and arrays else tuple(arrays) or None
