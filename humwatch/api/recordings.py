"""Labelled recordings that are still on disk, and are read as they are needed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self

from humwatch.api.paths import PathName
from humwatch.daq.errors import InputError
from humwatch.daq.files.options import LayoutKeywords, ReadOptions
from humwatch.pipeline.diagnosis.learning.examples import Example, Report, examples_of
from humwatch.pipeline.diagnosis.learning.manifest import Entry, entries_of, read_manifest
from humwatch.pipeline.kernels.checks import number


class Reading(LayoutKeywords, total=False):
    """The options for reading files, as on the command line."""

    rate: float | None
    channels: str | Sequence[str] | None
    window: float | None
    mains: float | None
    sensitivity: float | None
    tags: PathName | None
    resample: float | None


class Frame(Protocol):
    """A data frame of pandas or polars."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, column: str, /) -> Any: ...


@dataclass(frozen=True)
class Recordings:
    source: str
    entries: Sequence[Entry]
    options: ReadOptions

    @classmethod
    def listed(cls, manifest: PathName | Frame, options: ReadOptions) -> Self:
        if isinstance(manifest, str | PathLike):
            return cls(str(manifest), read_manifest(Path(manifest)), options)
        if not hasattr(manifest, "columns"):
            raise InputError(
                "Labelled data is a Dataset, a manifest, a folder or a data frame of files, not "
                f"{type(manifest).__name__}. For your own arrays, make humwatch.Dataset(X, y, groups, rate=...)."
            )
        if not (entries := entries_of(_rows_of(manifest), Path())):
            raise InputError("The data frame lists no recordings.")
        return cls("a data frame of files", entries, options)

    @property
    def labels(self) -> list[str]:
        return [entry.label for entry in self.entries]

    @property
    def selectors(self) -> tuple[str, ...]:
        return self.options.channels

    def examples(self, report: Report) -> Iterable[Example]:
        return examples_of(self.entries, self.options, report)


def read_options(reading: Reading) -> ReadOptions:
    for name, value in reading.items():
        if name in ("rate", "window", "mains", "sensitivity", "resample") and value is not None:
            number(name, value, zero=False)
    return ReadOptions.given(**reading)


def refuse_reading(reading: Reading, allowed: Sequence[str] = ()) -> None:
    read_options(reading)
    if names := [name for name, value in reading.items() if name not in allowed and value is not None]:
        raise InputError(f"{', '.join(names)} is for reading files, and these samples are read already. Leave it out.")


def cell_text(value: object) -> str:
    """Empty for each library's mark of a missing value."""
    text = str(value.decode() if isinstance(value, bytes) else value).strip()
    return "" if not isinstance(value, str) and text in ("None", "nan", "<NA>", "NaT") else text


def _rows_of(frame: Frame) -> Iterator[tuple[str, dict[str, str]]]:
    titles = [str(column).strip().casefold() for column in frame.columns]
    for place, cells in enumerate(zip(*(frame[column] for column in frame.columns), strict=True)):
        yield f"Row {place} of the data frame", dict(zip(titles, map(cell_text, cells), strict=True))
