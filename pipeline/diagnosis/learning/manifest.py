"""Reads and writes the CSV that lists labelled recordings: `path,label,run`."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import LayoutKeywords, ReadOptions
from humwatch.pipeline.diagnosis.learning.class_folders import class_folder_rows
from humwatch.pipeline.diagnosis.learning.classes import label_key

MANIFEST_NAME = "manifest.csv"
COLUMNS = ("path", "label", "run")
LAYOUT_COLUMNS = tuple(LayoutKeywords.__annotations__)
OPTIONAL_COLUMNS = ("start", "end", "rate_hz", "severity_unit", *LAYOUT_COLUMNS)
DELIMITERS = ",;\t|"
MAX_MANIFEST_BYTES = 20_000_000
MAX_LINES_ABOVE_HEADER = 50


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str
    run: str
    # Seconds from the file's first sample, or UTC times.
    start: str | None = None
    end: str | None = None
    rate_hz: float | None = None
    # What a numeric label counts.
    severity_unit: str = ""
    # The row's own options for the file's layout.
    layout: ReadOptions = ReadOptions()  # noqa: RUF009

    def options(self, shared: ReadOptions) -> ReadOptions:
        """What the row says wins over what was given for all files."""
        own = {name: value for name in LAYOUT_COLUMNS if (value := getattr(self.layout, name)) not in (None, ())}
        return replace(shared, rate_hz=self.rate_hz or shared.rate_hz, **own)

    def span(self, origin: float = 0.0) -> tuple[float, float]:
        """On the file's clock, which reads `origin` at its first sample."""
        if self.start is None and self.end is None:
            return -math.inf, math.inf
        from humwatch.daq.files.times import time_range

        return time_range(self.start, self.end, origin, ("start", "end"))


def manifest_content(rows: Iterable[Sequence[str]], more_columns: Sequence[str] = ()) -> bytes:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([(*COLUMNS, *more_columns), *rows])
    return table.getvalue().encode()


def read_manifest(manifest: Path | str) -> list[Entry]:
    """Paths are relative to the manifest. A folder stands for the manifest in it, or else has a folder per class."""
    manifest = Path(manifest)
    if manifest.is_dir() and not (manifest / MANIFEST_NAME).exists():
        if entries := entries_of(((str(manifest), row) for row in class_folder_rows(manifest)), manifest):
            return entries
        raise InputError(
            f"There is no manifest at {manifest / MANIFEST_NAME}, and no folder of recordings for each class. "
            "A manifest is a CSV file with the columns path,label,run."
        )
    if manifest.is_dir():
        manifest /= MANIFEST_NAME
    if entries := entries_of(((f"{manifest}, line {line}", row) for line, row in _rows(manifest)), manifest.parent):
        return entries
    raise InputError(f"{manifest} lists no recordings under its header.")


def entries_of(rows: Iterable[tuple[str, Mapping[str, str]]], folder: Path) -> list[Entry]:
    """Each row comes with the words that say where it stands."""
    entries: list[Entry] = []
    spans: dict[tuple[Path, str | None, str | None], list[tuple[float, float]]] = {}
    labels: dict[str, str] = {}
    runs: dict[str, str] = {}
    for place, cells in rows:
        if empty := [column for column in COLUMNS if not cells.get(column)]:
            raise InputError(f"{place} has no {' and no '.join(empty)}. Every row needs a path, a label and a run.")
        path = folder / cells["path"].replace("\\", "/")
        if "\0" in cells["path"] or not path.exists():
            raise InputError(f"{place}: {path} does not exist. Paths are relative to the manifest.")
        label, run = one_spelling(cells["label"], labels, label_key), one_spelling(cells["run"], runs)
        start, end, rate = (cells.get(column, "").replace(",", ".") or None for column in ("start", "end", "rate_hz"))
        try:
            entry = Entry(
                path, label, run, start, end, _rate(rate), cells.get("severity_unit", "")[:40], _layout(cells)
            )
            first, last = entry.span()
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if first < 0 and start is not None:
            raise InputError(f"{place}: start is {start}, and counts seconds from the file's first sample.")
        listed = spans.setdefault((path.resolve(), entry.layout.sheet, entry.layout.variable), [])
        if any(first < other_last and other_first < last for other_first, other_last in listed):
            raise InputError(
                f"{place} lists {cells['path']} a second time. Keep one of the two rows, or give each a start and an "
                "end that do not overlap."
            )
        listed.append((first, last))
        entries.append(entry)
    return entries


def _layout(cells: Mapping[str, str]) -> ReadOptions:
    given: dict[str, Any] = {name: cells[name] for name in LAYOUT_COLUMNS if cells.get(name)}
    if "header_row" in given:
        if not (number := re.fullmatch(r"([0-9]{1,9})(\.0)?", given["header_row"])):
            raise InputError(f"header_row is {given['header_row']!r}, and must be a whole number.")
        given["header_row"] = int(number[1])
    if "units" in given:
        given["units"] = [unit.strip() for unit in given["units"].split(",")]
    return ReadOptions.given(**given)


def _rate(cell: str | None) -> float | None:
    if cell is not None and not (re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", cell) and float(cell)):
        raise InputError(f"rate_hz is {cell!r}, and must be a positive number.")
    return None if cell is None else float(cell)


def one_spelling(name: str, seen: dict[str, str], key: Callable[[str], str] = str.casefold) -> str:
    """`Healthy` is `healthy`, and `05` and a spreadsheet's `5.0` are `5`."""
    # A stray control character would split one run in two, unseen.
    name = re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\u200b\ufeff]", "", unicodedata.normalize("NFKC", name))
    name = re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(name.split()))
    return seen.setdefault(key(name), name)


def _rows(manifest: Path) -> Iterator[tuple[int, dict[str, str]]]:
    if not manifest.is_file():
        raise InputError(f"There is no manifest at {manifest}. It is a CSV file with the columns path,label,run.")
    if manifest.stat().st_size > MAX_MANIFEST_BYTES:
        raise InputError(
            f"{manifest} is over {MAX_MANIFEST_BYTES:,} bytes, too large for a manifest. That is a CSV file that "
            "lists your recordings in the columns path,label,run."
        )
    try:
        lines = io.StringIO(manifest.read_text(encoding="utf-8-sig")).readlines()
        above, delimiter, header = _find_header(manifest, lines)
        reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in reader:
            cells, line = [cell.strip() for cell in row], above + 1 + reader.line_num
            if any(cells[len(header) :]):
                raise InputError(
                    f"{manifest}, line {line} has more cells than the header. Quote any with a {delimiter!r}."
                )
            is_remark = cells and cells[0].startswith("#") and not (manifest.parent / cells[0]).exists()
            if any(cells) and not is_remark and [cell.casefold() for cell in cells] != header:
                yield line, dict(zip(header, cells, strict=False))
    except UnicodeDecodeError:
        raise InputError(
            f"{manifest} is not UTF-8 text. Give a manifest, which is a CSV file that lists your recordings in the "
            "columns path,label,run, and save it as CSV UTF-8."
        ) from None
    except csv.Error as error:
        raise InputError(f"{manifest} is not well-formed CSV: {error}. Check its quotes.") from None


def _find_header(manifest: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for above, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = [cell.strip().casefold() for cell in cells]
            if all(column in header for column in COLUMNS):
                if twice := [column for column in (*COLUMNS, *OPTIONAL_COLUMNS) if header.count(column) > 1]:
                    raise InputError(f"{manifest} has two columns named {twice[0]}. Keep one.")
                return above, delimiter, header
    raise InputError(
        f"{manifest} has no header with the columns path,label,run. The run names the sitting or mounting that a "
        "file comes from; files of one run are held out together."
    )
