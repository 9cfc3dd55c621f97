"""Tells the engine where arrays lie. PyTorch and CuPy are used only if the caller has brought an array of theirs."""

import contextlib
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _engine
from ._errors import InputError, warn

Array = Any  # of any library

HOST = -1
DLPACK_CUDA = (2, 13)  # plain and managed memory
DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
BFLOAT16 = "<V2"  # as NumPy names the type of ml_dtypes
DLPACK_BFLOAT = 4
LEGACY_STREAM = 1
MAX_GAP_BYTES = 2**32 - 1


class View(NamedTuple):
    owner: object  # keeps the memory alive
    address: int
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    gpu: int


def is_on_gpu(array: object) -> bool:
    locate = None if isinstance(array, np.ndarray) else getattr(array, "__dlpack_device__", None)
    try:
        return locate is not None and locate()[0] in DLPACK_CUDA
    except TypeError:  # Older PyArrow raises it for what DLPack cannot hold, such as text and nulls.
        return False


def is_tensor(array: object) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def is_cupy(array: object) -> bool:
    return "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray)


def can_hold_results(array: object) -> bool:
    """Whether results can lie beside it on its GPU. Other libraries' arrays may be immutable, or lack 64-bit types."""
    return is_on_gpu(array) and (is_tensor(array) or is_cupy(array))


def check_dimensions(count: int, role: str) -> None:
    if count not in (1, 2):
        raise InputError(f"{role}: the array has {count} dimensions; reshape it to (rows, columns)")


def as_table(array: Array, role: str) -> Array:
    check_dimensions(array.ndim, role)
    return array if array.ndim == 2 else array[:, None]


def rows_of(array: Array, role: str) -> int:
    return len(as_table(array, role))


def refuse_sparse(array: object, role: str) -> None:
    if hasattr(array, "nnz") or "sparse" in str(getattr(array, "layout", "")):
        kind = type(array).__name__
        raise InputError(f"{role}: this {kind} is a sparse matrix; make it dense, as by toarray() or to_dense()")


def without_extras(array: Array, role: str) -> Array:
    """Its plain numbers, with a warning if it has a unit, or a mask that is not NumPy's."""
    unit = getattr(array, "unit", None) or getattr(array, "units", None)
    if unit is not None and not isinstance(unit, str):
        warn(f"{role}: its unit, {unit}, is ignored; convert both inputs to one unit, and pass plain numbers")
        array = getattr(array, "magnitude", array)
    mask = getattr(array, "mask", None)
    has_mask = hasattr(array, "get_mask") or (hasattr(mask, "any") and bool(np.any(mask)))
    if has_mask and not isinstance(array, np.ma.MaskedArray):
        warn(
            f"{role}: the mask of this {type(array).__name__} is ignored; fill it with NaN, and give skip_invalid=True"
        )
    return array.get_data() if hasattr(array, "get_mask") else array


def refuse_ragged(rows: list[Any] | tuple[Any, ...], role: str) -> None:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    if odd := next((row for row, length in enumerate(lengths) if length != lengths[0]), 0):
        raise InputError(f"{role}: the list is ragged: row {odd} has {lengths[odd]} values, but row 0 has {lengths[0]}")


def as_numpy(array: Array, role: str) -> NDArray[Any]:
    """A masked value becomes NaN."""
    if isinstance(array, list | tuple):
        refuse_ragged(array, role)
        array = np.ma.array(array) if any(isinstance(row, np.ma.MaskedArray) for row in array) else array
    if isinstance(array, np.ma.MaskedArray):
        return np.asarray(np.where(array.mask, np.nan, array.data) if array.mask.any() else array.data)
    has_only_dlpack = hasattr(array, "__dlpack__") and not hasattr(array, "__array__")
    return np.from_dlpack(array) if has_only_dlpack else np.asarray(array)


def has_rounded_integers(numbers: NDArray[Any]) -> bool:
    """Whether some are so large that float64 cannot tell them from the next whole number."""
    return bool(((numbers >= 2**53) | (numbers <= -(2**53))).any()) if numbers.dtype.itemsize == 8 else False


def check_numbers(dtype: np.dtype[Any], role: str) -> None:
    if dtype.kind not in "fiub" or dtype.itemsize > 8:
        raise InputError(f"{role}: the array holds {dtype}; convert it to real numbers of at most 64 bits")


def view_of(array: Array, role: str) -> View:
    if type(array) is not np.ndarray:
        refuse_sparse(array, role)
        array = without_extras(array, role)
        if is_tensor(array):
            array = array.detach()
            if array.dtype == sys.modules["torch"].bfloat16:
                return view_of(array.view(sys.modules["torch"].int16), role)._replace(type=BFLOAT16)
        if is_on_gpu(array):
            return gpu_view_of(array, role)
        array = as_numpy(array, role)
    array = as_table(array, role)
    dtype = array.dtype
    if dtype.kind == "V" and dtype.name == "bfloat16":
        return view_of(array.view(np.int16), role)._replace(type=BFLOAT16)
    check_numbers(dtype, role)
    if not array.flags.forc:
        down, across = array.strides
        gaps = across - array.itemsize, down - array.shape[1] * across
        array = array if min(gaps) >= 0 and max(gaps) <= MAX_GAP_BYTES else np.ascontiguousarray(array)
    return View(array, address_of(array), dtype.str, array.shape, array.strides, HOST)


def address_of(array: NDArray[Any]) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def on_device_of(array: Array) -> Any:
    """A context in which the array's GPU is the current one, for the libraries that need that."""
    if is_tensor(array):
        return sys.modules["torch"].cuda.device(array.device)
    return array.device if is_cupy(array) else contextlib.nullcontext()


def gpu_view_of(array: Array, role: str) -> View:
    """The export makes the legacy stream wait for the caller's, and the engine waits for the legacy stream."""
    with on_device_of(array):
        if is_tensor(array) or is_cupy(array):
            array = array.contiguous() if is_tensor(array) else sys.modules["cupy"].ascontiguousarray(array)
        capsule = array.__dlpack__(stream=LEGACY_STREAM)
    address, gpu, code, bits, shape, steps = _engine.locate(capsule)
    check_dimensions(len(shape), role)
    size, shape = bits // 8, (*shape, 1)[:2]
    strides = tuple(step * size for step in (*(steps or shape[1:]), 1)[:2])
    kind = BFLOAT16 if code == DLPACK_BFLOAT else f"<{DLPACK_KINDS.get(code, '?')}{size}"
    return View(capsule, address, kind, shape, strides, gpu)


def copy_beside(array: Array, values: NDArray[Any]) -> Array:
    """In the same library, on the same GPU."""
    with on_device_of(array):
        return (
            sys.modules["torch"].from_numpy(values).cuda() if is_tensor(array) else sys.modules["cupy"].asarray(values)
        )


def empty_beside(array: Array, shape: tuple[int, ...], dtype: str) -> Array:
    """From the same library, on the same GPU."""
    if is_tensor(array):
        return array.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
    with on_device_of(array):
        return sys.modules["cupy"].empty(shape, dtype)


def place_of(array: Array) -> tuple[int, int]:
    """The address and the GPU of an array from `empty_beside`."""
    return (array.data_ptr(), array.get_device()) if is_tensor(array) else (array.data.ptr, array.device.id)


class Lender:
    """Lends NumPy the engine's memory, which is freed with the last array that uses it."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}


def adopt(owner: object, address: int, size: int, dtype: DTypeLike) -> NDArray[Any]:
    return np.asarray(Lender(owner, address, size)).view(dtype) if size else np.empty(0, dtype)
