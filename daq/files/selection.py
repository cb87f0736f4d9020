"""The samples of some runs that lie in a span of time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.run import Run
from humwatch.daq.files.times import utc_text
from humwatch.daq.recording.pieces import regrouped, spans_within
from humwatch.daq.stream import Chunk

VALUES_PER_CHUNK = 1 << 20
# Filling gaps with NaN may add this many values, or as many as there are already.
MAX_FILL_VALUES = 50_000_000


class Selection:
    def __init__(self, path: Path, runs: list[Run], start_time: float, end_time: float) -> None:
        self.path = path
        ranges = [(run, spans_within(run.spans, run.sample_at(start_time), run.sample_at(end_time))) for run in runs]
        self._ranges = [(run, spans) for run, spans in ranges if spans]
        if not self._ranges:
            first, last = runs[0].stream.time_of(runs[0].first_sample), runs[-1].stream.time_of(runs[-1].end_sample)
            clock = (
                f", from {utc_text(first)} to {utc_text(last)}" if runs[0].stream.start_time else " and has no clock"
            )
            raise InputError(f"{path} has no samples in that span. It covers {last - first:g} s{clock}.")
        streams = [run.stream for run, _ in self._ranges]
        self.stream = streams[0]
        if len({(tuple((c.name, c.unit) for c in stream.channels), stream.rate_hz) for stream in streams}) > 1:
            raise InputError(
                f"{path} changes its rate or channels in that span. Choose a shorter one, or use --channels."
            )
        self.simulated = any(stream.simulated for stream in streams)
        self.start_time = self.stream.time_of(self._ranges[0][1][0][0])
        self.samples = sum(end - first for _, spans in self._ranges for first, end in spans)
        # The start and length in seconds of each gap that `chunks` has passed, a pause between runs included.
        self.gaps: list[tuple[float, float]] = []
        # Fewer than `samples` if a block proves to be damaged.
        self.exported = 0

    def chunks(self) -> Iterator[tuple[int, Chunk]]:
        """Each chunk, after the number of samples that are missing before it."""
        self.gaps, self.exported, last = [], 0, None
        for run, spans in self._ranges:
            for chunk in regrouped(run.read(spans[0][0], spans[-1][1]), VALUES_PER_CHUNK // len(run.stream.channels)):
                missing = 0
                if last and (last.stream is not chunk.stream or last.end_sample != chunk.first_sample):
                    stopped = last.stream.time_of(last.end_sample)
                    self.gaps.append((stopped, chunk.stream.time_of(chunk.first_sample) - stopped))
                    # Two runs are never continuous, whatever their clocks say.
                    missing = max(1, round(self.gaps[-1][1] * self.stream.rate_hz))
                last, self.exported = chunk, self.exported + chunk.data.shape[1]
                yield missing, chunk

    def as_array(self) -> NDArray[np.float32]:
        """Fills one array in place, so that a file without gaps needs its size in memory just once."""
        (run, spans), *others = self._ranges
        if run.read_span and len(spans) == 1 and not others:
            return run.read_span(*spans[0])
        data, done = np.empty((len(self.stream.channels), self.samples), np.float32), 0
        for piece in self.on_even_grid():
            if (short := done + piece.shape[1] - data.shape[1]) > 0:
                data = np.pad(data, ((0, 0), (0, max(short, done // 4))))
            data[:, done : done + piece.shape[1]] = piece
            done += piece.shape[1]
        return np.ascontiguousarray(data[:, :done])

    def on_even_grid(self) -> Iterator[NDArray[np.float32]]:
        """The samples, with NaN for those that are missing."""
        channels, filled = len(self.stream.channels), 0
        for missing, chunk in self.chunks():
            if (filled := filled + missing) > max(self.samples, MAX_FILL_VALUES // channels):
                raise InputError(
                    f"{self.path} has a gap of {self.gaps[-1][1]:g} s in that span, and too much is missing to fill "
                    "with NaN. Choose a span on one side of it, or export as CSV, MAT or NPZ."
                )
            for done in range(0, missing, VALUES_PER_CHUNK):
                yield np.full((channels, min(VALUES_PER_CHUNK, missing - done)), np.nan, np.float32)
            yield chunk.data
