"""One job of the engine, in the context that all of this process's calls share."""

import numbers
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import DTypeLike, NDArray

from . import _engine
from ._arrays import Array, adopt, place_of, view_of
from ._errors import BY_STATUS, Error, Note
from ._groups import group_arrays

FRAMES_TO_CALLER = 4
REPEATED = ("output", "where", "obs_where", "ref_where")

shared_context = _engine.new_context()


def release() -> None:
    """Frees the buffers and threads that calls keep for the next, once those under way have ended."""
    global shared_context
    shared_context = _engine.new_context()


os.register_at_fork(after_in_child=release)


def as_text(value: object) -> bytes:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, Iterable):
        return b",".join(map(as_text, value))
    if isinstance(value, numbers.Real) and not isinstance(value, int | numbers.Integral):
        value = float(value)  # a float32 gets all the digits of its float64
    return str(value).encode()


class Job:
    def __init__(self, command: str, options: Mapping[str, object]) -> None:
        self.context = shared_context
        self.handle = _engine.new_job(self.context, command)
        self.options = options
        self.borrowed: list[object] = []
        for name, value in options.items():
            if name == "groups":
                if value is not None:
                    self.set_groups(value)
                continue
            for each in value if name in REPEATED and isinstance(value, list | tuple) else [value]:
                if each is not None:
                    self.check(_engine.set(self.handle, name.replace("_", "-"), as_text(each)))

    def check(self, status: int) -> None:
        if status:
            raise BY_STATUS.get(status, Error)(os.fsdecode(_engine.texts(self.handle)[0]))

    def add(self, operand: object, role: str) -> None:
        if isinstance(operand, str | bytes | os.PathLike):
            self.check(_engine.add_path(self.handle, os.fsencode(operand)))
            return
        view = view_of(operand, role)
        self.borrowed.append(view.owner)
        self.check(_engine.add_view(self.handle, view.address, view.type, view.shape, view.strides, view.gpu))

    def set_groups(self, groups: object) -> None:
        for side, array in zip(("obs", "ref"), group_arrays(groups, bool(self.options.get("self"))), strict=True):
            view = view_of(array, "groups")
            self.borrowed.append(view.owner)
            place = view.address, view.type, view.shape[0], view.strides[0], view.gpu
            self.check(_engine.set_groups(self.handle, side, *place))

    def fill(self, field: str, gpu_array: Array) -> None:
        address, gpu = place_of(gpu_array)
        self.borrowed.append(gpu_array)
        self.check(_engine.set_field(self.handle, field, address, gpu_array.nbytes, gpu))

    def collect(self, field: str | None) -> None:
        self.check(_engine.collect_field(self.handle, field))

    def take(self, field: str | None, dtype: DTypeLike) -> NDArray[Any]:
        return adopt(*_engine.take_field(self.handle, field), dtype)

    def run(self, progress: bool = False) -> None:
        notes: list[str] = []
        self.check(_engine.run(self.handle, progress, notes))
        if self.options.get("dry_run"):
            print(os.fsdecode(_engine.texts(self.handle)[1]), end="")
        elif self.options.get("verbose"):
            print(*notes, os.fsdecode(_engine.texts(self.handle)[2]), sep="\n", file=sys.stderr)
        elif not self.options.get("quiet"):
            for note in notes:
                warnings.warn(note, Note, stacklevel=FRAMES_TO_CALLER)
