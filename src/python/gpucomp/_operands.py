"""Gives a job any of the things that can be an input."""

import os
import sys
from typing import Any

import numpy as np

from . import _engine
from ._arrays import Array, is_cupy, is_on_gpu, is_tensor, view_of
from ._errors import InputError
from ._lazy import is_lazy, reader_of_array, reader_of_coordinates
from ._tables import is_table, needs_records, records_of, stream_of, with_plain_fields

Operand = Any
PATH_TYPES = (str, bytes, os.PathLike)


def is_coordinates(operand: Operand) -> bool:
    """A tuple of arrays has a coordinate in each. A tuple of lists or of numbers has rows, as a list does."""
    return isinstance(operand, tuple) and bool(operand) and all(getattr(each, "shape", ()) for each in operand)


def stacked_on_gpu(operand: Operand, role: str) -> Operand:
    """Makes one array of a tuple of coordinates that lie on a GPU. Anything else stays as it is."""
    if not is_coordinates(operand) or not all(map(is_on_gpu, operand)):
        return operand
    first: Array = operand[0]
    if any(array.shape != first.shape for array in operand):
        raise InputError(f"{role}: a tuple has an array for each coordinate, but these differ in shape")
    library = sys.modules["torch" if is_tensor(first) else "cupy"] if is_tensor(first) or is_cupy(first) else None
    return (library or first.__array_namespace__()).stack([array.reshape(-1) for array in operand], axis=1)


def add_operand(job: "_engine.Handle", operand: Operand, role: str) -> tuple[int, object]:
    """Gives the engine's status, and what must stay alive as long as the job."""
    if type(operand) is not np.ndarray or operand.dtype.names:
        paths = operand if isinstance(operand, list | tuple) else [operand]
        if paths and all(isinstance(path, PATH_TYPES) for path in paths):
            return _engine.add_paths(job, tuple(map(os.fsencode, paths))), None
        if is_table(operand) and not is_lazy(operand):
            if not needs_records(operand):
                return _engine.add_table(job, stream_of(operand, role)), None
            operand = records_of(operand, role)
        operand = stacked_on_gpu(operand, role)
        has_fields = isinstance(operand, np.ndarray) and operand.dtype.names
        if has_fields:
            operand = with_plain_fields(operand, role)
        if is_coordinates(operand) or has_fields or is_lazy(operand):
            reader = (reader_of_coordinates if is_coordinates(operand) else reader_of_array)(operand, role)
            return _engine.add_reader(job, reader.bytes, reader), reader
    view = view_of(operand, role)
    return _engine.add_view(job, view.address, view.type, view.shape, view.strides, view.gpu), view
