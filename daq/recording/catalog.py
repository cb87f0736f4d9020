"""Lists the files of a recording folder in the order they were written.

An index saves opening weeks of files. It is only a cache: a file that it lacks, or whose size differs, is read.
"""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from humwatch.daq.atomic import write_atomically
from humwatch.daq.folder import DataFolder
from humwatch.daq.recording import format
from humwatch.daq.recording.pieces import spans_within
from humwatch.daq.recording.reader import Part, scan
from humwatch.daq.utc import name_stamp

INDEX_NAME = "index.jsonl"
LOCK_NAME = "recorder.lock"
NUMBERED_NAME = re.compile(r"(\d{8,})_\d{8}T\d{6}Z\.tdms")


def recordings_folder(folder: Path) -> Path:
    """A monitor's data folder stands for the recordings inside it."""
    return inner if (inner := DataFolder(folder).recordings).is_dir() else folder


def numbered_name(number: int, start_time: float) -> str:
    """The time is for people; the number decides the order."""
    return f"{number:08d}_{name_stamp(start_time)}.tdms"


def is_unchanged(part: Part) -> bool:
    """Whether the file of that name is still the one that we wrote."""
    with part.path.open("rb") as file:
        return format.read_header(file) == part.header


def list_parts(folder: Path) -> tuple[list[Part], list[str]]:
    """Our files in recording order, and the names of the other TDMS files."""
    known, parts, others = _read_index(folder), [], []
    for entry in os.scandir(folder):
        if entry.name.lower().endswith(".tdms") and entry.is_file():
            # Retention may remove a file between the listing and the look at it.
            with suppress(FileNotFoundError):
                part = known.get(entry.name)
                if part is None or part.size != entry.stat().st_size:
                    part = scan(Path(entry.path)) if os.access(entry, os.R_OK) else None
                if part is None:
                    others.append(entry.name)
                else:
                    parts.append(part)
    parts.sort(
        key=lambda part: (part.header.number, part.header.stream.start_time, len(part.path.name), part.path.name)
    )
    return parts, sorted(others)


def parts_in(folder: Path) -> list[Part]:
    """Our files in recording order. A folder that does not exist yet has none."""
    return list_parts(folder)[0] if folder.is_dir() else []


def without_repeats(parts: list[Part]) -> list[Part]:
    """A file of captures may end with those of a file that is still here. The whole signal then stands for them."""
    kept, following = [], None
    for part in sorted(parts, key=lambda part: (-part.header.number, part.header.holds_captures)):
        if part.spans and part.header.routine_name == part.path.name and not part.header.holds_captures:
            following = part
        elif part.header.holds_captures and following and following.header.stream == part.header.stream:
            kept.append(replace(part, spans=spans_within(part.spans, 0, following.spans[0][0])))
    shortened = {part.path: part for part in kept}
    return [shortened.get(part.path, part) for part in parts]


def is_being_recorded(folder: Path) -> bool:
    if not (folder / LOCK_NAME).exists():
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / LOCK_NAME, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def append_to_index(part: Part) -> None:
    with (part.path.parent / INDEX_NAME).open("ab") as index:
        index.write(_line(part))


def rewrite_index(folder: Path, parts: Iterable[Part]) -> None:
    write_atomically(folder / INDEX_NAME, b"".join(map(_line, parts)))


def _line(part: Part) -> bytes:
    header = format.header_to_json(part.header)
    return json.dumps([format.VERSION, part.path.name, part.size, header, part.spans, part.ending]).encode() + b"\n"


def _read_index(folder: Path) -> dict[str, Part]:
    known = {}
    with suppress(OSError), (folder / INDEX_NAME).open("rb") as index:
        for line in index:
            with suppress(ValueError, TypeError, KeyError):
                version, name, size, header, spans, ending = json.loads(line)
                if version <= format.VERSION:
                    spans = [(int(first), int(end)) for first, end in spans]
                    known[name] = Part(folder / name, size, format.header_from_json(header), spans, ending)
    return known
