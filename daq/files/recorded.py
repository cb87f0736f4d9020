"""Our own recordings, one file or a folder, as runs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from daq.errors import InputError
from daq.files.options import ReadOptions
from daq.files.run import Run
from daq.files.tracks import check_rate
from daq.recording.catalog import is_being_recorded, list_parts, recordings_folder
from daq.recording.pieces import Span, add_span, trimmed
from daq.recording.reader import Part, read_part
from daq.selectors import select
from daq.stream import Chunk, SourceKind


def folder_runs(folder: Path, options: ReadOptions, kind: SourceKind | None) -> list[Run]:
    folder = recordings_folder(folder)
    parts, others = list_parts(folder)
    if not parts:
        raise InputError(f"{folder} is a folder with no humwatch recording in it. Name a file, or a data folder.")
    runs = recorded_runs(parts, options, kind)
    if others:
        runs[0].notes.append(f"Left out, as damaged or not humwatch's: {', '.join(others[:10])}.")
    return runs


def recorded_runs(parts: list[Part], options: ReadOptions, kind: SourceKind | None) -> list[Run]:
    """With no `kind`, each stream keeps the source that it was recorded from."""
    groups: list[list[Part]] = []
    for part in parts:
        if not part.spans:
            continue
        last = groups[-1][-1] if groups else None
        if last is None or last.header.stream != part.header.stream:
            groups.append([part])
        elif last.spans[-1][1] <= part.spans[0][0]:
            groups[-1].append(part)
        elif (last.header, last.spans) != (part.header, part.spans):  # else a copy of the file before
            groups.append([part])
    if not groups:
        raise InputError(f"{parts[0].path} holds no samples: it was cut short, or rewritten by another program.")
    newest = parts[-1]
    growing = newest.ending is None and newest.header.routine_name and is_being_recorded(newest.path.parent)
    return [_run(group, options, kind, newest if growing else None) for group in groups]


def _run(parts: list[Part], options: ReadOptions, kind: SourceKind | None, growing: Part | None) -> Run:
    recorded = parts[0].header.stream
    check_rate(parts[0].path, recorded.rate_hz, options)
    names = [channel.name for channel in recorded.channels]
    rows = select(names, options.channels) if options.channels else list(range(len(names)))
    stream = replace(
        recorded,
        source=kind or recorded.source,
        channels=tuple(recorded.channels[row] for row in rows),
        window_seconds=options.window_seconds or recorded.window_seconds,
        mains_hz=options.mains_hz or recorded.mains_hz,
    )
    chosen = rows if options.channels else slice(None)

    def read(first: int, end: int) -> Iterator[Chunk]:
        for part in parts:
            if part.spans[0][0] < end and first < part.spans[-1][1]:
                for block in read_part(part, first, end):
                    clipped = None if block.clipped is None else block.clipped[chosen]
                    yield trimmed(Chunk(stream, block.first_sample, block.data[chosen], clipped), first, end)

    spans: list[Span] = []
    for part in parts:
        for span in part.spans:
            add_span(spans, *span)
    cut = [part for part in parts if part.ending is None and part is not growing]
    notes = [
        f"{part.path.name} was cut short after sample {part.spans[-1][1]}: its writer did not stop cleanly, or the "
        "file is incomplete. What came after is lost."
        for part in cut
    ]
    if parts[-1] is growing:
        notes.append("This run is still being recorded.")
    elif parts[-1].ending == "continued":
        notes.append(f"The run went on after sample {spans[-1][1]}. The rest is in other files, or was not recorded.")
    units = [(channel.unit, 1.0) for channel in stream.channels]
    return Run(stream, spans, read, "humwatch recording", units, notes, bool(cut), recorded.source)
