"""Exceptions carry the program's messages."""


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
