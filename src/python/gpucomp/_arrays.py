"""Tells the engine where arrays lie. PyTorch and CuPy are used only if the caller has brought an array of theirs."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _engine
from ._errors import InputError

Array = Any  # NumPy's, CuPy's or PyTorch's

HOST = -1
DLPACK_CUDA = (2, 13)  # plain and managed memory
DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
BFLOAT16 = "<V2"  # as NumPy names the type of ml_dtypes
LEGACY_STREAM = 1
MOST_GAP_BYTES = 2**32 - 1


class View(NamedTuple):
    owner: object  # keeps the memory alive
    address: int
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    gpu: int


def is_on_gpu(array: object) -> bool:
    locate = None if isinstance(array, np.ndarray) else getattr(array, "__dlpack_device__", None)
    return locate is not None and locate()[0] in DLPACK_CUDA


def is_tensor(array: object) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def as_table(array: Array, role: str) -> Array:
    if array.ndim not in (1, 2):
        raise InputError(f"{role}: the array has {array.ndim} dimensions; reshape it to (rows, columns)")
    return array if array.ndim == 2 else array[:, None]


def rows_of(array: Array, role: str) -> int:
    return len(as_table(array, role))


def view_of(given: object, role: str) -> View:
    array: Array = given
    if is_tensor(array):
        array = array.detach()
        if array.dtype == sys.modules["torch"].bfloat16:
            return view_of(array.view(sys.modules["torch"].int16), role)._replace(type=BFLOAT16)
    if is_on_gpu(array):
        return gpu_view_of(as_table(array, role))
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(array.mask, np.nan, array.data) if array.mask.any() else array.data
    array = as_table(np.asarray(array), role)
    if array.dtype.name == "bfloat16":
        return view_of(array.view(np.int16), role)._replace(type=BFLOAT16)
    if array.dtype.kind not in "fiub" or array.itemsize > 8:
        raise InputError(f"{role}: the array holds {array.dtype}; convert it to real numbers of at most 64 bits")
    down, across = array.strides
    gaps = across - array.itemsize, down - array.shape[1] * across
    if not (array.flags.forc or (min(gaps) >= 0 and max(gaps) <= MOST_GAP_BYTES)):
        array = np.ascontiguousarray(array)
    return View(array, address_of(array), array.dtype.str, array.shape, array.strides, HOST)


def address_of(array: NDArray[Any]) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def on_device_of(array: Array) -> Any:
    """A context in which the array's GPU is the current one."""
    if is_tensor(array):
        return sys.modules["torch"].cuda.device(array.device)
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return array.device
    raise InputError(f"{type(array).__name__} is no array of PyTorch or CuPy; pass it through their from_dlpack")


def gpu_view_of(array: Array) -> View:
    """The export makes the legacy stream wait for the caller's, and the engine waits for the legacy stream."""
    with on_device_of(array):
        array = array.contiguous() if is_tensor(array) else sys.modules["cupy"].ascontiguousarray(array)
        capsule = array.__dlpack__(stream=LEGACY_STREAM)
    address, gpu, code, bits = _engine.locate(capsule)
    size = bits // 8
    kind = f"<{DLPACK_KINDS[code]}{size}" if code in DLPACK_KINDS else str(array.dtype)
    return View(capsule, address, kind, tuple(array.shape), (array.shape[-1] * size, size), gpu)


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
