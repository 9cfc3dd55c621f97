"""knn on Dask arrays. Each chunk of OBS meets each chunk of REF, and their lists are merged in a tree."""

import operator
import re
from typing import Any

import dask.array
import numpy as np
from numpy.typing import NDArray

from . import _engine
from ._arrays import Array, address_of, as_table
from ._errors import InputError
from ._groups import is_sequence
from ._job import Job
from ._operands import is_coordinates
from ._tables import is_table

__all__ = ["knn"]

da: Any = dask.array  # it is only partly typed
Lists = NDArray[np.void]  # of ENTRY, in the shape (rows, REF's chunks, k)

ENTRY = np.dtype([("ref", "<i8"), ("key", "<f8")])
MERGED_AT_ONCE = 4
CONDITIONS = ("where", "obs_where", "ref_where")
UNSERVED = (
    *("output", "output_format", "plot", "resume", "checkpoint", "stats", "dry_run"),
    *("obs_label", "ref_label", "obs_rows", "ref_rows", "obs_keep", "ref_keep", "keep_unmatched"),
    *("groups", "group_file", "obs_group_file", "ref_group_file", "obs_tags", "ref_tags"),
)


def search(obs: Array, obs_first: Array, ref: Array, ref_first: Array, is_self: bool, options: dict[str, Any]) -> Lists:
    """Keys, since different keys may give one distance and then could not be merged exactly."""
    firsts = {"OBS": int(obs_first[0]), "REF": int(ref_first[0])}
    meets_itself = is_self and firsts["OBS"] == firsts["REF"] and len(obs) == len(ref)
    job = Job("knn", {**options, "self": meets_itself})
    job.add(obs, "OBS")
    if not meets_itself:
        job.add(ref, "REF")
    _engine.keep_keys(job.handle)
    job.collect(None)
    try:
        job.run()
    except InputError as error:
        if re.match("(OBS|REF): it has no (valid )?rows", str(error)):
            return np.full((len(obs), 1, options["k"]), np.array((-1, np.inf), ENTRY))
        located = re.sub(r"^(OBS|REF): row (\d+)", lambda m: f"{m[1]}: row {firsts[m[1]] + int(m[2])}", str(error))
        raise InputError(located) from None
    lists = job.take(None, ENTRY).reshape(-1, 1, options["k"])
    np.add(lists["ref"], firsts["REF"], out=lists["ref"], where=lists["ref"] >= 0)
    return lists


def merge(lists: Lists, axis: object, keepdims: bool) -> Lists:
    """Dask also calls it with no lists at all, to learn the result's type."""
    merged = lists[:, :1].copy()
    for part in range(1, lists.shape[1]):
        other = np.ascontiguousarray(lists[:, part])
        _engine.merge_lists(address_of(merged), address_of(other), *other.shape)
    return merged if keepdims else merged.reshape(len(merged), merged.shape[-1])


def distances_of(lists: Lists, options: dict[str, Any]) -> NDArray[np.float64]:
    entries = lists.copy()
    job = Job("knn", options)
    _engine.finish_keys(job.handle, address_of(entries), entries.size)
    return entries["key"].copy()


def indices_of(lists: Lists) -> NDArray[np.int64]:
    return lists["ref"].copy()


def in_whole_rows(given: Array, role: str) -> tuple[Array, Array]:
    """The array, and each chunk's first row."""
    if is_table(given):
        raise InputError(f"{role}: gpucomp.dask takes arrays, not tables; use gpucomp.knn, or pass the coordinates")
    if is_coordinates(given):
        if any(each.shape != given[0].shape for each in given):
            raise InputError(f"{role}: a tuple has an array for each coordinate, but these differ in shape")
        given = da.stack([da.asarray(each if each.ndim == 1 else each.reshape(-1)) for each in given], axis=1)
    array = as_table(da.asarray(given), role)
    if np.isnan(array.shape).any():
        raise InputError(f"{role}: its chunks' sizes are unknown; call compute_chunk_sizes() on it")
    array = array.rechunk({1: -1})
    return array, da.from_array(np.cumsum([0, *array.chunks[0][:-1]]), chunks=1)


def knn(obs: Array, ref: Array | None = None, k: int = 1, metric: str = "l2", **options: object) -> tuple[Array, Array]:
    """As gpucomp.knn, but lazy: (distances, indices) are Dask arrays, chunked as `obs`'s rows are.

    Each task takes one thread, unless `threads` says otherwise. Compute both results in one call, to search once.
    """
    k = operator.index(k)
    is_self = ref is None
    if bool(options.pop("self", is_self)) != is_self:
        raise InputError("self=True takes one array for both OBS and REF")
    for name in UNSERVED:
        if is_sequence(options.get(name)) or options.get(name):
            raise InputError(f"gpucomp.dask has no option {name}; use gpucomp.knn, or Dask's own means")
    options = {"threads": 1, **options, "k": k, "metric": metric, "quiet": True}
    obs, obs_firsts = in_whole_rows(obs, "OBS")
    ref, ref_firsts = (obs, obs_firsts) if is_self else in_whole_rows(ref, "REF")
    # A search of no rows refuses at once what every task would.
    trial = Job("knn", {**options, "device": "cpu", "skip_invalid": False, **dict.fromkeys(CONDITIONS)})
    trial.add(np.ones((0, obs.shape[1]), obs.dtype), "OBS")
    trial.add(np.ones((min(len(ref), 1), ref.shape[1]), ref.dtype), "REF")
    trial.collect(None)
    trial.run()

    parts = da.blockwise(
        search, "ijk", obs, "ic", obs_firsts, "i", ref, "jd", ref_firsts, "j",
        is_self=is_self, options=options, token="gpucomp-search", meta=np.empty((0, 0, 0), ENTRY),
        new_axes={"k": k}, adjust_chunks={"i": obs.chunks[0], "j": 1}, align_arrays=False, concatenate=True,
    )  # fmt: skip
    lists = da.reduction(
        parts,
        merge,
        merge,
        axis=1,
        dtype=ENTRY,
        split_every=MERGED_AT_ONCE,
        name="gpucomp-merge",
        meta=np.empty((0, 0), ENTRY),
    )
    return (
        lists.map_blocks(distances_of, options=options, meta=np.empty((0, 0), np.float64)),
        lists.map_blocks(indices_of, meta=np.empty((0, 0), np.int64)),
    )
