"""A run of a file as a visit: dated, named after its samples, and stored among the folder's recordings."""

import hashlib
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.daq.files.run import Run
from humwatch.daq.files.source import FileSource
from humwatch.daq.files.times import utc_text
from humwatch.daq.folder import DataFolder
from humwatch.daq.recording.catalog import parts_in
from humwatch.daq.recording.reader import Part
from humwatch.daq.recording.writer import write_recording
from humwatch.daq.stream import Chunk, Stream
from humwatch.daq.utc import name_stamp
from humwatch.pipeline.batch.reading import look_over
from humwatch.visits.dates import Date, date_in_name

PREFIX = "visit_"
# An earlier time is that of a recorder whose clock was never set.
EARLIEST = 1e9
# A name in local time may be this far ahead of UTC.
MOST_AHEAD_SECONDS = 86_400


@dataclass(frozen=True)
class Visit:
    path: Path
    run: Run
    # The same for the same samples, whatever the file is called.
    id: str
    date: Date

    @property
    def stream(self) -> Stream:
        start_time = self.date.time - self.run.first_sample / self.run.stream.rate_hz
        return replace(self.run.stream, source="file", run_id=self.id, start_time=start_time)

    def chunks(self) -> Iterator[Chunk]:
        stream = self.stream
        return (replace(chunk, stream=stream) for chunk in self.run.read(self.run.first_sample, self.run.end_sample))

    def placed_among(self, parts: Sequence[Part]) -> "Visit":
        """Visits of which only the day is known follow one another."""
        visit = self
        while taken := [part for part in parts if part.overlaps(visit.date.time + 1e-3, visit.end_time - 1e-3)]:
            if self.date.has_time:
                raise InputError(
                    f"{self.path} was taken at {utc_text(self.date.time)}, and {taken[0].path} holds other signal of "
                    "that time. If it is of another transformer, give another folder. Otherwise correct it with --date."
                )
            visit = replace(self, date=Date(math.ceil(taken[0].time_span[1]), has_time=False))
        return visit

    @property
    def end_time(self) -> float:
        return self.date.time + self.run.seconds

    def store_in(self, folder: DataFolder) -> Path:
        """Whole or not at all. The budget counts it, and never removes it."""
        path = folder.recordings / f"{PREFIX}{name_stamp(self.date.time)}_{self.id}.tdms"
        (draft := path.with_suffix(".partial")).unlink(missing_ok=True)
        try:
            write_recording(draft, self.chunks())
            return draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def visits_in(source: FileSource, given: Date | None) -> list[Visit]:
    """The source is left open."""
    look_over(source, [])
    if given and len(source.runs) > 1:
        raise InputError(f"{source.path} holds {len(source.runs)} runs, and --date can date only one.")
    return [Visit(source.path, run, _fingerprint(run), _dated(source.path, run, given)) for run in source.runs]


def recorded_in(folder: DataFolder) -> list[Part]:
    return [part for part in parts_in(folder.recordings) if part.spans]


def _dated(path: Path, run: Run, given: Date | None) -> Date:
    stated = run.stream.time_of(run.first_sample)
    if (date := given or (Date(stated) if stated >= EARLIEST else date_in_name(path))) is None:
        raise InputError(
            f"{path} does not say when it was taken, and its name has no date with the year first. Name it like "
            f"{path.stem}_2027-03-01_1430{path.suffix}, or give --date."
        )
    if not EARLIEST <= date.time <= time.time() + MOST_AHEAD_SECONDS:
        when = "in the future" if date.time > EARLIEST else "too long ago"
        raise InputError(f"{path} is dated {utc_text(date.time)}, which is {when}. Correct it with --date.")
    return date


def _fingerprint(run: Run) -> str:
    # Channel by channel, so that the size of a reader's chunks does not matter.
    digests = [hashlib.sha256() for _ in run.stream.channels]
    for chunk in run.read(run.first_sample, run.end_sample):
        for digest, samples in zip(digests, chunk.data, strict=True):
            digest.update(samples.astype("<f4").tobytes())
    return hashlib.sha256(b"".join(sorted(digest.digest() for digest in digests))).hexdigest()[:12]
