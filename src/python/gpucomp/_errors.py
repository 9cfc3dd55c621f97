"""Exceptions and warnings. They carry the program's messages, with keywords in place of its flags."""

import functools
import inspect
import re
import warnings

from . import _engine

FLAG = re.compile(r"(?<![^\s(])(?:--([a-z][a-z-]+)|-([kor])\b)(?![\w/=]|\.\w)(?: ([^\s;]*[^\s;,]))?")
LETTERS = {"k": "k", "o": "output", "r": "radius"}


class Error(Exception):
    """The base of gpucomp's errors."""


class InputError(Error, ValueError):
    """Bad arguments or bad input."""


class DeviceError(Error, RuntimeError):
    """No GPU can be used, or it failed."""


class FileError(Error, OSError):
    """A read or a write failed."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out."""


class Note(UserWarning):
    """What the program would say on standard error."""


BY_STATUS: dict[int, type[Error]] = {1: InputError, 2: DeviceError, 3: FileError, 4: OutOfMemoryError, 6: FileError}


@functools.cache
def search_options() -> dict[str, bool]:
    """Whether each option takes a value."""
    return {**_engine.options("knn"), **_engine.options("radius"), **_engine.options("recall")}


def is_value(name: str, word: str) -> bool:
    """Tells an option's value from the next word of the sentence."""
    words = ("auto", "cpu", "gpu", "scan", "tree", "screen", "haversine", "cosine", "yes", "no", "none", "raw")
    return word in words or not word.isalpha() or not word.islower() or (name == "format" and word not in ("if", "or"))


def as_keyword(flag: re.Match[str]) -> str:
    name, word = flag[1] or LETTERS[flag[2]], flag[3]
    keyword, rest = "r" if name == "radius" else name.replace("-", "_"), f" {word}" if word else ""
    if name not in search_options():
        return flag[0]
    if word and search_options()[name] and is_value(name, word):
        return f"{keyword}={word}" if re.fullmatch(r"[\d.]+", word) else f'{keyword}="{word}"'
    return keyword + rest


def with_keywords(message: str) -> str:
    message = re.sub(r"^--?([\w-]+)(?= is no option)", lambda flag: flag[1].replace("-", "_"), message)
    return FLAG.sub(as_keyword, message.replace("--help lists", "man gpucomp lists"))


def warn(message: str) -> None:
    """Gives a Note, at the first line outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Note, stacklevel=level)
