"""Brings an incident's folder up to date. Recordings are only ever added, and the other files are replaced whole."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from humwatch.daq.acquisition.fetch import Fetcher, fetched
from humwatch.daq.atomic import write_atomically
from humwatch.daq.errors import HumwatchError
from humwatch.daq.folder import DataFolder
from humwatch.daq.recording.catalog import numbered_name, parts_in
from humwatch.daq.recording.pieces import spans_within
from humwatch.daq.recording.reader import Part
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.stream import Chunk
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents.checksums import checksums
from humwatch.pipeline.monitor.incidents.incident import Incident
from humwatch.pipeline.monitor.incidents.timeline import Extent, Stretch, copy_history

# A copy never takes the disk's last space from the history. It is less than the recorder keeps free, so that
# old routine signal gives way to it.
KEEP_FREE_BYTES = 50_000_000


def add_signal(bundle: Path, stretches: list[Stretch], fetch: Fetcher) -> None:
    """Fetches what follows the last sample that the bundle holds. What arrives before an error is kept."""
    parts = _parts(bundle)
    runs = [stretch.stream.run_id for stretch in stretches]
    latest = parts[-1].header.stream.run_id if parts else None
    number = parts[-1].header.number if parts else 0
    for stream, first, end in stretches[runs.index(latest) if latest in runs else 0 :]:
        first = parts[-1].spans[-1][1] if stream.run_id == latest else first
        if shutil.disk_usage(bundle).free - 4 * len(stream.channels) * (end - first) < KEEP_FREE_BYTES:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        failure: list[Exception] = []
        pieces = _until_failure(fetched(fetch, stream.run_id, first, end), failure)
        if (opening := next(pieces, None)) is not None:
            number += 1
            name = numbered_name(number, stream.time_of(opening.first_sample))
            with _drafting(bundle) as draft:
                write_recording(draft / name, chain([opening], pieces), number=number)
                DataFolder(bundle).recordings.mkdir(exist_ok=True)
                (draft / name).replace(DataFolder(bundle).recordings / name)
        if failure:
            raise failure[0]


def holds_end_of(bundle: Path, stretch: Stretch) -> bool:
    return any(part.header.stream == stretch.stream and part.spans[-1][1] >= stretch.end for part in _parts(bundle))


def seal(bundle: Path, incident: Incident, history: History, extent: Extent, stretches: list[Stretch]) -> Incident:
    """Adds the history, the models, and last of all the manifest with their checksums."""
    folder = DataFolder(bundle)
    with _drafting(bundle) as draft:
        copy_history(history, extent, DataFolder(draft))
        with History(DataFolder(draft), read_only=True) as copy:
            model_ids = {model_id for setup in copy.setups() for model_id in setup.models.values() if model_id}
        for model_id in model_ids:
            kept, wanted = DataFolder(history.path.parent).model(model_id), folder.model(model_id)
            if kept.exists() and not wanted.exists():
                write_atomically(wanted, kept.read_bytes())
        parts = _parts(bundle)
        held = sum(_seconds_held(parts, stretch) for stretch in stretches)
        judged = sum((end - first) / stream.rate_hz for stream, first, end in stretches)
        incident = incident.but(signal_seconds=round(held, 3), missing_seconds=round(judged - held, 3))
        DataFolder(draft).history.replace(folder.history)
    members = [folder.history, *map(folder.model, sorted(model_ids))]
    # A recording never changes, so its first checksum stands, and later damage is not sealed in.
    known = {name: digest for name, digest in incident.sha256.items() if name.startswith(folder.recordings.name)}
    incident = incident.but(sha256=checksums(bundle, [*members, *(part.path for part in parts)], known))
    incident.save(bundle)
    return incident


def _parts(bundle: Path) -> list[Part]:
    return [part for part in parts_in(DataFolder(bundle).recordings) if part.spans]


def _seconds_held(parts: list[Part], stretch: Stretch) -> float:
    spans = [span for part in parts if part.header.stream == stretch.stream for span in part.spans]
    return sum(end - first for first, end in spans_within(spans, stretch.first, stretch.end)) / stretch.stream.rate_hz


def _until_failure(pieces: Iterator[Chunk], failure: list[Exception]) -> Iterator[Chunk]:
    try:
        yield from pieces
    except HumwatchError as error:
        failure.append(error)


@contextmanager
def _drafting(bundle: Path) -> Iterator[Path]:
    """One name, so that what a killed worker left is cleared away by the next."""
    draft = bundle / ".draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
