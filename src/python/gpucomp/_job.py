"""One job of the engine, in the context that all of this process's calls share."""

import numbers
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _engine
from ._arrays import Array, adopt, place_of, view_of
from ._errors import BY_STATUS, Error, warn, with_keywords
from ._lazy import NpyReader
from ._operands import PATH_TYPES, Operand, add_operand

REPEATED = ("output", "where", "obs_where", "ref_where")

shared_context = _engine.new_context()


def release() -> None:
    """Frees the buffers and threads that calls keep for the next, once those under way have ended."""
    global shared_context
    shared_context = _engine.new_context()


os.register_at_fork(after_in_child=release)


def as_text(value: object) -> bytes:
    if isinstance(value, int):
        return str(value).encode()
    if isinstance(value, PATH_TYPES):
        return os.fsencode(value)
    if isinstance(value, Iterable) and getattr(value, "ndim", None) != 0:
        return b",".join(map(as_text, value))
    if type(value) is np.ndarray:
        value = value[()]
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        value = float(value)  # a float32 gets all the digits of its float64
    return str(value).encode()


class Job:
    """With `index`, it is a query of that."""

    def __init__(self, command: str, options: Mapping[str, object], index: "_engine.IndexHandle | None" = None) -> None:
        self.context = shared_context
        self.handle = _engine.new_query(index, command) if index else _engine.new_job(self.context, command)
        self.options = options
        self.borrowed: list[object] = []
        for name, value in options.items():
            for each in value if name in REPEATED and isinstance(value, list | tuple) else [value]:
                if each is not None:
                    self.check(_engine.set(self.handle, name.replace("_", "-"), as_text(each)))

    def check(self, status: int) -> None:
        if not status:
            return
        for reader in self.borrowed:
            if isinstance(reader, NpyReader) and reader.error:
                raise reader.error
        raise BY_STATUS.get(status, Error)(with_keywords(os.fsdecode(_engine.texts(self.handle)[0])))

    def add(self, operand: Operand, role: str) -> None:
        status, borrowed = add_operand(self.handle, operand, role)
        self.borrowed.append(borrowed)
        self.check(status)

    def set_groups(self, sides: Mapping[str, Array]) -> None:
        for side, array in sides.items():
            view = view_of(array, "groups")
            self.borrowed.append(view)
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
            print(self.report(), end="")
        elif self.options.get("verbose"):
            self.tell([*notes, os.fsdecode(_engine.texts(self.handle)[2])])
        elif notes:
            self.tell(notes)

    def report(self) -> str:
        return os.fsdecode(_engine.texts(self.handle)[1])

    def tell(self, notes: list[str]) -> None:
        for note in map(with_keywords, notes):
            if self.options.get("verbose"):
                print(note, file=sys.stderr)
            elif not self.options.get("quiet"):
                warn(note)
