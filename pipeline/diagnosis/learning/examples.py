"""A window with its label, and where such windows come from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.run import Run
from humwatch.daq.stream import Window
from humwatch.daq.windowing import windows_of
from humwatch.pipeline.diagnosis.learning.manifest import Entry

Report = Callable[[str, int, int], None]


@dataclass(frozen=True, eq=False)
class Example:
    window: Window
    label: str
    # Windows of one run share a mounting or a sitting, and are held out together.
    run: str
    # The file, for messages.
    origin: str = ""
    # What a numeric label counts.
    severity_unit: str = ""


def unreported(stage: str, done: int, total: int) -> None:
    """The `report` of a caller who wants none."""


def examples_of(entries: Sequence[Entry], options: ReadOptions, report: Report = unreported) -> Iterator[Example]:
    """Every window of every file of a manifest, one file open at a time."""
    from humwatch.daq.files.source import FileSource

    for (path, own), its in groupby(enumerate(entries), lambda item: (item[1].path, item[1].options(options))):
        with closing(FileSource(path, own)) as source:
            for done, entry in its:
                report("Measuring files", done, len(entries))
                source.open()
                window = None
                for window in _windows_within(entry, source.runs):
                    yield Example(window, entry.label, entry.run, str(path), entry.severity_unit)
                if window is None and (entry.start or entry.end):
                    raise InputError(
                        f"{path} has no whole window from {entry.start or 'its start'} to {entry.end or 'its end'}. "
                        f"It is {source.duration_seconds:g} s long, and the manifest's start and end count seconds."
                    )
                if window is None:
                    raise InputError(f"{path} is shorter than one window. Choose a shorter one with --window.")
    report("Measuring files", len(entries), len(entries))


def _windows_within(entry: Entry, runs: Sequence[Run]) -> Iterator[Window]:
    """The first window begins at the entry's start, wherever that lies on the file's own grid."""
    start, end = entry.span(runs[0].stream.time_of(runs[0].first_sample))
    for run in runs:
        first, last = run.sample_at(start), run.sample_at(end)
        shift = first % max(run.stream.window_samples, 1) if first > run.first_sample else 0
        stream = replace(run.stream, start_time=run.stream.time_of(shift))
        chunks = run.read(first, last) if first < last else ()
        yield from windows_of(
            replace(chunk, stream=stream, first_sample=chunk.first_sample - shift) for chunk in chunks
        )
