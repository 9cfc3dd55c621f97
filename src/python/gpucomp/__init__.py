"""Exact nearest neighbours, on a GPU or the CPU: the engine of the gpucomp program. See docs/python.md."""

from . import _engine
from ._errors import DeviceError, Error, FileError, InputError, Note, OutOfMemoryError
from ._job import release
from ._search import knn, radius

__version__ = _engine.version()
__all__ = ["DeviceError", "Error", "FileError", "InputError", "Note", "OutOfMemoryError", "knn", "radius", "release"]
