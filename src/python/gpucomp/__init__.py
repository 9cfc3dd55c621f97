"""Exact nearest neighbours, on a GPU or the CPU: the engine of the gpucomp program. See docs/python.md."""

import importlib

from . import _engine
from ._errors import DeviceError, Error, FileError, InputError, Note, OutOfMemoryError
from ._index import Index
from ._job import release
from ._join import join
from ._search import knn, radius, recall

__version__ = _engine.version()
__all__ = [
    "DeviceError",
    "Error",
    "FileError",
    "Index",
    "InputError",
    "Note",
    "OutOfMemoryError",
    "join",
    "knn",
    "radius",
    "recall",
    "release",
]


def __getattr__(name: str) -> object:
    """Imports gpucomp.dask and gpucomp.sklearn when they are first used, since they need those libraries."""
    if name not in ("dask", "sklearn"):
        raise AttributeError(f"module 'gpucomp' has no attribute '{name}'")
    return importlib.import_module(f"gpucomp.{name}")
