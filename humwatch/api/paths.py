"""A path, as a caller may give it."""

from os import PathLike
from pathlib import Path

from humwatch.daq.errors import InputError

PathName = str | PathLike[str]


def path_of(name: str, path: PathName) -> Path:
    if not isinstance(path, str | PathLike):
        raise InputError(f"{name} must be a path, not {type(path).__name__}.")
    return Path(path)
