"""Looks a file over before the work starts, and reads its windows from any point on."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from humwatch.daq.echoes import remembered_samples
from humwatch.daq.errors import InputError
from humwatch.daq.files.source import FileSource
from humwatch.daq.recording.catalog import recordings_folder
from humwatch.daq.stream import Window
from humwatch.daq.windowing import check_window_size, windows_of
from humwatch.pipeline.diagnosis.model import Model


class Mark(NamedTuple):
    """A window's place in its file."""

    run: int
    window: int


BEFORE_THE_START = Mark(0, -1)


@dataclass(frozen=True)
class Extent:
    # Whole windows. One that a gap interrupts gets a result too, and is not counted here.
    windows: int
    window_values: int
    cut_short: bool


def files_of(path: Path) -> list[Path]:
    """The file, or those of a recording folder. None for a path that the reader is going to refuse."""
    try:
        return [
            file for file in (sorted(recordings_folder(path).iterdir()) if path.is_dir() else [path]) if file.is_file()
        ]
    except OSError:
        return []


def look_over(source: FileSource, models: Sequence[Model], after: Mark = BEFORE_THE_START) -> Extent:
    """Refuses a file that has no whole window, or that a model does not fit. The source is left open."""
    whole = remaining = 0
    for number, run in enumerate(source.runs):
        try:
            check_window_size(run.stream)
            for model in models:
                model.check_fits(run.stream)
        except InputError as error:
            raise InputError(f"{source.path}: {error}") from None
        size = run.stream.window_samples
        for first, end in run.spans:
            grid = range(-(-first // size), end // size)
            whole += len(grid)
            if number >= after.run:
                remaining += len(grid[max(after.window + 1 - grid.start, 0) :] if number == after.run else grid)
    if not whole:
        longest = max((end - first) / run.stream.rate_hz for run in source.runs for first, end in run.spans)
        raise InputError(
            f"{source.path} holds no whole window of {source.runs[0].stream.window_seconds:g} s: its longest unbroken "
            f"stretch is {longest:.3g} s. "
            + ("Leave it out, or train a model with a shorter --window." if models else "Choose a shorter --window.")
        )
    values = max(run.stream.window_samples * len(run.stream.channels) for run in source.runs)
    return Extent(remaining, values, any(run.cut_short for run in source.runs))


def look_over_each(sources: Sequence[FileSource], models: Sequence[Model]) -> list[Extent]:
    extents = []
    for source in sources:
        with closing(source):
            extents.append(look_over(source, models))
    return extents


def marked_windows(source: FileSource, after: Mark = BEFORE_THE_START) -> Iterator[tuple[Mark, Window]]:
    """The windows that follow the mark, just as reading from the start would cut them. Closes the source."""
    with closing(source):
        for number, run in list(enumerate(source.runs))[after.run :]:
            # Some windows are read again, since the next may repeat their samples, or start with a gap.
            size = run.stream.window_samples
            again = after.window * size - remembered_samples(run.stream)
            first = max(run.first_sample, again // size * size if number == after.run else 0)
            for window in windows_of(run.read(first, run.end_sample)):
                if (mark := Mark(number, window.index)) > after:
                    yield mark, window
