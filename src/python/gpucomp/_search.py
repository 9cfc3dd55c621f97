"""knn, radius and recall."""

import operator
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, overload

from ._arrays import Array, can_hold_results, copy_beside, empty_beside, rows_of
from ._groups import group_arrays
from ._job import Job
from ._operands import PATH_TYPES, Operand, stacked_on_gpu

Path = str | os.PathLike[str]
Options = dict[str, Any]
Begin = Callable[[str, Options], Job]  # makes a job of a command

TYPES = {"obs": "int64", "ref": "int64", "distance": "float64", "count": "int64", "component": "int64"}


def beginner(ref: Operand | None) -> Begin:
    def begin(command: str, options: Options) -> Job:
        options = {"self": ref is None, **options}
        groups = options.pop("groups", None)
        job = Job(command, options)
        if groups is not None:
            job.set_groups(group_arrays(groups, bool(options["self"])))
        return job

    return begin


def fields_wanted(options: Options, *fields: str) -> tuple[str, ...]:
    return () if options.get("output") or options.get("dry_run") else fields


def run(job: Job, obs: Operand, ref: Operand | None, progress: bool) -> None:
    job.add(obs, "OBS")
    if ref is not None:
        job.add(ref, "REF")
    job.run(progress)


def search(
    job: Job, obs: Operand, ref: Operand | None, fields: Sequence[str], progress: bool, size: Callable[[], int] | None
) -> list[Array]:
    """Gives flat arrays. On a GPU the caller's library makes them, so their `size` must be known first. They are made
    before `obs` is added, so that the wait for its stream also covers their memory's last use. Without a
    `size`, the results pass through the host."""
    on_gpu = fields and can_hold_results(obs)
    if on_gpu and size and job.options.get("obs_rows") is None:
        count = size()
        arrays = [empty_beside(obs, (count,), TYPES[field]) for field in fields]
        for field, array in zip(fields, arrays, strict=True):
            job.fill(field, array)
        run(job, obs, ref, progress)
        return arrays
    for field in fields:
        job.collect(field)
    run(job, obs, ref, progress)
    arrays = [job.take(field, TYPES[field]) for field in fields]
    return [copy_beside(obs, array) for array in arrays] if on_gpu else arrays


def find_nearest(begin: Begin, obs: Operand, ref: Operand | None, k: int, progress: bool, options: Options) -> Any:
    k, obs = operator.index(k), stacked_on_gpu(obs, "OBS")
    fields = fields_wanted(options, "distance", "ref")
    arrays = search(begin("knn", {"k": k, **options}), obs, ref, fields, progress, lambda: rows_of(obs, "OBS") * k)
    return tuple([array.reshape(len(array) // k, k) for array in arrays]) or None


def find_within(begin: Begin, obs: Operand, ref: Operand | None, progress: bool, options: Options) -> Any:
    obs = stacked_on_gpu(obs, "OBS")
    for_row = "component" if options.get("components") else "count" if options["count"] else None
    fields = fields_wanted(options, for_row) if for_row else fields_wanted(options, "obs", "ref", "distance")

    def size() -> int:
        if for_row:
            return rows_of(obs, "OBS")
        return int(find_within(begin, obs, ref, False, {**options, "count": True, "quiet": True}).sum())

    job = begin("radius", options)
    # Counting first would use up a pipe or a stream of batches.
    may_be_stream = isinstance(ref, PATH_TYPES) or hasattr(ref, "__arrow_c_stream__")
    arrays = search(job, obs, ref, fields, progress, None if may_be_stream and not for_row else size)
    return arrays[0] if for_row and arrays else tuple(arrays) or None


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
    return find_nearest(beginner(ref), obs, ref, k, progress, {"metric": metric, **options})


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
    return find_within(beginner(ref), obs, ref, progress, {"radius": r, "metric": metric, "count": count, **options})


def recall(
    obs: Operand,
    ref: Operand | None,
    found: Operand,
    k: int | None = None,
    metric: str = "l2",
    *,
    progress: bool = False,
    **options: Any,
) -> float:
    """The share of the true k nearest that another tool has `found`: its rows of `ref`, in the shape (rows, k).

    A row as near as the true k-th counts as right. By default, k is all that `found` has. A dry run gives NaN.
    """
    job = beginner(ref)("recall", {"k": k, "metric": metric, **options})
    job.add(obs, "OBS")
    if ref is not None:
        job.add(ref, "REF")
    job.add(found, "FOUND")
    job.run(progress)
    return float("nan" if options.get("dry_run") else job.report().split()[1])
