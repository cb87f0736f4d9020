"""Replaces a small file in one step, so that a crash leaves the old one or the new one."""

import os
import time
from pathlib import Path

from humwatch.daq.errors import InputError

REPLACE_TRIES = 20


def check_unused(folder: Path, names: list[str], how: str = "with -o") -> None:
    """Refuses an output folder that has any of these files already. `how` says how the user gives another."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder {how}.")
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already, and is never overwritten. Give another folder {how}.")


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        for tries_left in reversed(range(REPLACE_TRIES)):
            try:
                draft.replace(path)
                return
            except PermissionError:
                # Windows refuses for the moment in which another process is reading the old one.
                if not tries_left:
                    raise
                time.sleep(0.01)
    finally:
        draft.unlink(missing_ok=True)
