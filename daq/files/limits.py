"""Refuses a file that is too large before any time or memory is spent on it."""

import zipfile
from pathlib import Path

from humwatch.daq.errors import InputError


def check_size(path: Path, most_bytes: int, format: str, advice: str = "Split it") -> None:
    """A zip archive, such as a workbook, counts as what it unpacks to."""
    size, state = path.stat().st_size, "is"
    with path.open("rb") as file:
        if file.read(4) == b"PK\3\4":
            with zipfile.ZipFile(file) as archive:
                size, state = sum(member.file_size for member in archive.infolist()), "unpacks to"
    if size > most_bytes:
        raise InputError(f"{path} {state} over {most_bytes // 10**6:,} MB, the limit for {format}. {advice}.")
