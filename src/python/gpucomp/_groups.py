"""Turns the keyword `groups` into the arrays of whole numbers that the engine takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, is_on_gpu, is_tensor
from ._errors import InputError

INT32 = np.iinfo(np.int32)


def is_missing(value: object) -> bool:
    """None, NaN, NaT and pandas' NA. All but the first are unequal to themselves, or undecided about it."""
    equal = value == value
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def is_sequence(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def numbered(sides: list[NDArray[Any]]) -> list[Array]:
    """Gives equal values one number on both sides, and a missing one NaN."""
    numbers: dict[object, int] = {}
    return [
        np.array([np.nan if is_missing(value) else numbers.setdefault(value, len(numbers)) for value in side])
        for side in sides
    ]


def narrowed(array: Array) -> Array:
    """Integers as int32 if they fit, since the engine then needs no pass over them."""
    if "int" not in str(array.dtype) or str(array.dtype) in ("int32", "torch.int32"):
        return array
    if len(array) and not INT32.min <= int(array.min()) <= int(array.max()) <= INT32.max:
        return array
    return array.int() if is_tensor(array) else array.astype(np.int32)


def group_arrays(groups: Any, is_self: bool) -> list[Array]:
    """OBS's groups and REF's. One array serves both sides of a search of one input."""
    is_pair = isinstance(groups, tuple | list) and len(groups) == 2 and all(map(is_sequence, groups))
    if not is_pair and not is_self:
        raise InputError("groups takes two arrays, (obs_groups, ref_groups)")
    sides = [side if is_on_gpu(side) else np.asarray(side) for side in (groups if is_pair else [groups])]
    if any(side.ndim != 1 for side in sides):
        raise InputError("an array of groups must have one dimension, with a value for each row")
    if any(not is_on_gpu(side) and side.dtype.kind not in "fiub" for side in sides):
        if any(is_on_gpu(side) for side in sides):
            raise InputError("groups on a GPU are numbers, so the other side's must be numbers too")
        sides = numbered(sides)
    sides = [narrowed(side) for side in sides]
    return [sides[0], sides[-1]]
