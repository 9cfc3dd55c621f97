"""A REF that is prepared once."""

import numbers
from typing import Any, NoReturn

import numpy as np

from . import _engine
from ._arrays import HOST, Array, View, address_of, is_on_gpu
from ._errors import InputError
from ._groups import KeptGroups
from ._job import Job
from ._operands import Operand
from ._search import Options, find_nearest, find_within
from ._tables import is_of

FEW_NEIGHBOURS = 4096


class Index:
    """The rows of `ref`, prepared once for any number of searches, from any number of threads.

    It lies on `device`, or else where `ref` does, and has its own copy of the coordinates. `options` are those of
    `gpucomp.knn`, and hold for all its searches. `groups` is an array with the group of each row.
    """

    shape: tuple[int, int]
    nbytes: int
    device: str
    method: str

    def __init__(
        self, ref: Operand, metric: str = "l2", *, groups: Array | None = None, progress: bool = False, **options: Any
    ) -> None:
        job = Job("knn", {"metric": metric, **options})
        self._groups = None if groups is None else KeptGroups(groups)
        if self._groups:
            job.set_groups({"ref": self._groups.take_ref()})
        job.add(ref, "REF")
        notes: list[str] = []
        made = _engine.new_index(job.context, job.handle, progress, notes)
        if isinstance(made, int):
            job.check(made)
            return
        self._handle, rows, columns, self.nbytes, self.device, self.method = made
        self.shape, self.metric = (rows, columns), metric
        self._readers = [each for each in job.borrowed if not isinstance(each, View)]  # for ref_keep
        self._telling = {name: options[name] for name in ("quiet", "verbose") if options.get(name)}
        job.tell(notes)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<gpucomp.Index of {len(self)} x {self.shape[1]}, by {self.metric}: {self.method} on {self.device}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a gpucomp.Index cannot be pickled or copied; keep its rows, and make it again")

    def knn(self, obs: Operand, k: int = 1, *, progress: bool = False, **options: Any) -> Any:
        """As `gpucomp.knn`. An `obs` of one dimension is one row if its length fits. `groups` has those of `obs`."""
        obs = self._as_rows(obs)
        found = None if options or progress else self._knn_of_few(obs, k)
        return found or find_nearest(self._begin, obs, None, k, progress, options)

    def radius(
        self, obs: Operand, r: float | str, *, count: bool = False, progress: bool = False, **options: Any
    ) -> Any:
        """As `gpucomp.radius`."""
        return find_within(self._begin, self._as_rows(obs), None, progress, {"radius": r, "count": count, **options})

    def _knn_of_few(self, obs: Operand, k: int) -> tuple[Array, Array] | None:
        """The same job with fewer steps, since Python's would take longer than a small search. If there is anything
        to say, it gives None, and the usual way says it."""
        is_plain = (
            type(obs) is np.ndarray
            and obs.ndim == 2
            and obs.dtype.kind != "V"
            and type(k) is int
            and "verbose" not in self._telling
        )
        if not is_plain or not 0 < len(obs) * k <= FEW_NEIGHBOURS:
            return None
        job, layout = _engine.new_query(self._handle, "knn"), obs.__array_interface__
        both = np.empty((2, len(obs), k))
        address, size = address_of(both), both.nbytes // 2
        notes: list[str] = []
        failed = (
            _engine.set(job, "k", b"%d" % k)
            or _engine.add_view(job, layout["data"][0], layout["typestr"], obs.shape, obs.strides, HOST)
            or _engine.set_field(job, "distance", address, size, HOST)
            or _engine.set_field(job, "ref", address + size, size, HOST)
            or _engine.run(job, False, notes)
        )
        return None if failed or (notes and not self._telling) else (both[0], both[1].view(np.int64))

    def _begin(self, command: str, options: Options) -> Job:
        options = {**self._telling, **options}
        groups = options.pop("groups", None)
        job = Job(command, options, self._handle)
        if groups is not None:
            if not self._groups:
                raise InputError("the index has no array of groups; give groups when it is made")
            job.set_groups({"obs": self._groups.of_query(groups)})
        elif self._groups and not any("group" in name for name in options):
            raise InputError("only one input has groups; give groups with each query, as with the index")
        return job

    def _as_rows(self, obs: Operand) -> Operand:
        """A row of a pandas table keeps its names."""
        columns = self.shape[1]
        if type(obs) is np.ndarray and not obs.dtype.names:
            return obs[None] if obs.shape == (columns,) else obs
        if isinstance(obs, list | tuple) and not obs:
            return np.empty((0, columns))
        if isinstance(obs, list | tuple) and isinstance(obs[0], numbers.Real):
            return self._as_rows(np.asarray(obs))
        if getattr(obs, "ndim", 0) != 1 or columns == 1:
            return obs
        if is_of(obs, "pandas", "Series") and obs.index.inferred_type == "string" and np.isscalar(obs.iloc[0]):
            return obs.to_frame(0).T.infer_objects()
        if len(obs) != columns or getattr(obs.dtype, "kind", "f") not in "fiub":
            return obs
        return obs[None] if isinstance(obs, np.ndarray) or is_on_gpu(obs) else np.asarray(obs)[None]
