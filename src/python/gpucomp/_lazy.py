"""Arrays that are read a part at a time. The engine sees each as an .npy file, whose bytes it asks for."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, adopt, as_numpy, check_dimensions, check_numbers, is_on_gpu, without_extras
from ._errors import InputError

HEADER_ALIGNMENT = 64
MAGIC = b"\x93NUMPY\x03\x00"  # version 3, whose header is UTF-8


class NpyReader:
    """`read_rows(first, end)` gives some of the rows."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], read_rows: Callable[[int, int], Array]) -> None:
        descr = dtype.descr if dtype.names else dtype.str
        text = repr({"descr": descr, "fortran_order": False, "shape": tuple(map(int, shape))}).encode()
        text += b" " * (-(len(MAGIC) + len(text) + 5) % HEADER_ALIGNMENT) + b"\n"
        self.header = np.frombuffer(MAGIC + len(text).to_bytes(4, "little") + text, np.uint8)
        self.dtype, self.read_rows = dtype, read_rows
        self.row_bytes = dtype.itemsize * math.prod(shape[1:])
        self.bytes = len(self.header) + shape[0] * self.row_bytes
        self.error: BaseException | None = None

    def read(self, offset: int, to: NDArray[np.uint8]) -> None:
        header = self.header[offset : offset + len(to)]
        to[: len(header)] = header
        if rest := len(to) - len(header):
            first, skipped = divmod(offset + len(header) - len(self.header), self.row_bytes)
            rows = self.read_rows(first, first - (skipped + rest) // -self.row_bytes)
            to[len(header) :] = np.ascontiguousarray(rows, self.dtype).ravel().view(np.uint8)[skipped : skipped + rest]

    def __call__(self, offset: int, address: int, size: int) -> bool:
        """The engine may call this on any thread, so an exception is kept for the caller's."""
        try:
            self.read(offset, adopt(None, address, size, np.uint8))
        except BaseException as error:
            self.error = error
            return False
        return True


def is_lazy(array: Array) -> bool:
    """An array of h5py, Zarr, xarray, Dask or netCDF4, or one like them."""
    has_chunks = hasattr(array, "chunks") or hasattr(array, "chunking")
    return has_chunks and hasattr(array, "shape") and hasattr(array, "dtype") and not is_on_gpu(array)


def type_of(array: Array, role: str) -> np.dtype[Any]:
    """netCDF4 unpacks and masks values as it reads them, so only a sample shows their type."""
    if any(math.isnan(size) for size in array.shape):
        raise InputError(f"{role}: its chunks' sizes are unknown; call compute_chunk_sizes() on it")
    sample: Array = array[:1] if hasattr(array, "chunking") else getattr(array, "_meta", array)
    dtype = np.dtype(sample.dtype)
    return np.promote_types(dtype, np.float32) if isinstance(sample, np.ma.MaskedArray) else dtype


def loaded(part: Array, role: str) -> NDArray[Any]:
    """NumPy's own conversion of a Dask array would lose its mask."""
    return as_numpy(part.compute() if hasattr(part, "compute") else part, role)


def reader_of_array(array: Array, role: str) -> NpyReader:
    check_dimensions(len(array.shape), role)
    dtype = type_of(array, role)
    if not dtype.names and dtype.name != "bfloat16":
        check_numbers(dtype, role)

    return NpyReader(array.shape, dtype, lambda first, end: loaded(array[first:end], role))


def boxes(shape: tuple[int, ...], first: int, end: int) -> Iterator[tuple[int | slice, ...]]:
    """The indices of the boxes that cover a range of an array's values, in C order."""
    inner = math.prod(shape[1:])
    while first < end:
        index, within = divmod(first, inner)
        if not within and end - first >= inner:
            count = (end - first) // inner * inner
            yield (slice(index, index + count // inner),)
        else:
            count = min(inner - within, end - first)
            yield from ((index, *rest) for rest in boxes(shape[1:], within, within + count))
        first += count


def reader_of_coordinates(arrays: Sequence[Array], role: str) -> NpyReader:
    """Grids are flattened. xarray's axes of different dimensions are expanded, the first slowest."""
    if all(hasattr(array, "dims") and hasattr(array, "coords") for array in arrays):
        arrays = sys.modules["xarray"].broadcast(*arrays)
    arrays = [array if is_lazy(array) else as_numpy(without_extras(array, role), role) for array in arrays]
    types = [type_of(array, role) for array in arrays]
    shape = arrays[0].shape
    for array, own in zip(arrays, types, strict=True):
        check_numbers(own, role)
        if array.shape != shape:
            raise InputError(f"{role}: a tuple has an array for each coordinate, but shapes {shape} and {array.shape}")
    dtype = np.result_type(*types)

    def read_rows(first: int, end: int) -> Array:
        rows = np.empty((end - first, len(arrays)), dtype)
        for column, array in enumerate(arrays):
            rows[:, column] = np.concatenate([loaded(array[box], role).ravel() for box in boxes(shape, first, end)])
        return rows

    return NpyReader((math.prod(shape), len(arrays)), dtype, read_rows)
