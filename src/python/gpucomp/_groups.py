"""Turns the keyword `groups` into the arrays of whole numbers that the engine takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, has_rounded_integers, is_on_gpu, is_tensor
from ._errors import InputError

INT32 = np.iinfo(np.int32)


def is_missing(value: object) -> bool:
    """None, NaN, NaT and pandas' NA. All but the first are unequal to themselves, or undecided about it."""
    equal = value == value
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def is_sequence(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def numbered(side: NDArray[Any], numbers: dict[object, int], learns: bool) -> NDArray[np.float64]:
    """Gives each value its number, and a missing one NaN. Unless it `learns` them, new values share one number."""
    number_of = numbers.setdefault if learns else numbers.get
    if side.dtype.kind in "iu":
        values, places = np.unique(side, return_inverse=True)
        return numbered(values.astype(object), numbers, learns)[places]
    return np.array([np.nan if is_missing(value) else number_of(value, len(numbers)) for value in side], np.float64)


def as_array(groups: Any) -> Array:
    """A masked value is a missing one."""
    is_masked = isinstance(groups, np.ma.MaskedArray) and groups.mask.any()
    side = groups if is_on_gpu(groups) else np.array(groups.tolist(), object) if is_masked else np.asarray(groups)
    # Beside a missing value, NumPy rounds large integers; and among texts it turns NaN into "nan".
    is_converted = not isinstance(groups, np.ndarray) and not is_on_gpu(groups)
    if is_converted and (side.dtype.kind in "US" or (side.dtype.kind == "f" and has_rounded_integers(side))):
        side = np.array(groups.to_pylist() if hasattr(groups, "to_pylist") else list(groups), object)
    if side.ndim != 1:
        raise InputError("an array of groups must have one dimension, with a value for each row")
    return side


def holds_numbers(side: Array) -> bool:
    return is_on_gpu(side) or side.dtype.kind in "fiub"


def narrowed(array: Array) -> Array:
    """Integers as int32 if they fit, since the engine then needs no pass over them."""
    if "int" not in str(array.dtype) or str(array.dtype) in ("int32", "torch.int32"):
        return array
    if len(array) and not INT32.min <= int(array.min()) <= int(array.max()) <= INT32.max:
        return array
    return array.int() if is_tensor(array) else array.astype(np.int32)


def group_arrays(groups: Any, is_self: bool) -> dict[str, Array]:
    """OBS's groups and REF's. One array serves both sides of a search of one input."""
    is_pair = isinstance(groups, tuple | list) and len(groups) == 2 and all(map(is_sequence, groups))
    if not is_pair and not is_self:
        raise InputError("groups takes two arrays, (obs_groups, ref_groups)")
    sides = [as_array(side) for side in (groups if is_pair else [groups])]
    if not all(map(holds_numbers, sides)):
        if any(is_on_gpu(side) for side in sides):
            raise InputError("groups on a GPU are numbers, so the other side's must be numbers too")
        numbers: dict[object, int] = {}
        sides = [numbered(side, numbers, learns=True) for side in sides]
    sides = [narrowed(side) for side in sides]
    return {"obs": sides[0], "ref": sides[-1]}


class KeptGroups:
    """The groups of an index. Where they are not small numbers, it remembers the numbers that it gave them."""

    def __init__(self, groups: Any) -> None:
        side = as_array(groups)
        # A query's array of large integers could not mark a missing one.
        serves = is_on_gpu(side) or (holds_numbers(side) and not has_rounded_integers(side))
        self.numbers: dict[object, int] | None = None if serves else {}
        self.ref = side if self.numbers is None else numbered(side, self.numbers, learns=True)

    def take_ref(self) -> Array:
        """Gives REF's array once, as the index has no more need of it."""
        ref, self.ref = self.ref, None
        return ref

    def of_query(self, groups: Any) -> Array:
        side = as_array(groups)
        if self.numbers is not None:
            return numbered(np.array(side.tolist()) if is_on_gpu(side) else side, self.numbers, learns=False)
        if holds_numbers(side):
            return side
        if any(isinstance(value, str | bytes) for value in side):
            raise InputError("the index's groups are numbers, so those of a query must be numbers too")
        return np.array([np.nan if is_missing(value) else value for value in side])
