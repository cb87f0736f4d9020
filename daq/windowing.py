"""Cuts chunks into windows on the run's fixed grid."""

from collections.abc import Iterable, Iterator

import numpy as np

from humwatch.daq.echoes import EchoFinder
from humwatch.daq.errors import InputError
from humwatch.daq.recording.pieces import trimmed
from humwatch.daq.stream import MAX_CHANNELS, MAX_WINDOW_VALUES, Chunk, Stream, Window
from humwatch.daq.tags.tag import Readings, readings_at

MIN_WINDOW_SAMPLES = 64


def check_window_size(stream: Stream) -> None:
    channels, samples = len(stream.channels), stream.window_samples
    if channels > MAX_CHANNELS:
        raise InputError(f"There are {channels} channels and the limit is {MAX_CHANNELS}. Choose some with --channels.")
    if not MIN_WINDOW_SAMPLES <= samples <= MAX_WINDOW_VALUES // channels:
        raise InputError(
            f"A window of {stream.window_seconds:g} s at {stream.rate_hz:g} S/s holds {samples} samples, and it must "
            f"hold {MIN_WINDOW_SAMPLES} to {MAX_WINDOW_VALUES // channels}. Choose another length with --window."
        )


class WindowCutter:
    """No window spans a gap: the interrupted one is cut short, and cutting resumes at the next grid line."""

    def __init__(self) -> None:
        self._stream: Stream | None = None
        self._next_sample = 0
        self._parts: list[Chunk] = []
        self._echoes: EchoFinder | None = None

    def reset(self) -> None:
        """Forget the position, so that the jump of a seek is not taken for a gap."""
        self._stream = None

    def push(self, chunk: Chunk) -> list[Window]:
        stream, size = chunk.stream, chunk.stream.window_samples
        windows = []
        if stream != self._stream:
            check_window_size(stream)
            self._stream, self._parts, self._echoes = stream, [], None
        elif chunk.first_sample != self._next_sample:
            lost, self._echoes = chunk.first_sample - self._next_sample, None
            first_hurt = self._next_sample // size if self._parts else -(-self._next_sample // size)
            # A second gap inside a window that was already given up needs no second notice.
            if first_hurt * size < chunk.first_sample:
                windows.append(self._finish(stream, first_hurt, lost))
        self._next_sample = chunk.end_sample

        start = 0 if self._parts else -chunk.first_sample % size
        while start < chunk.data.shape[1]:
            first = chunk.first_sample + start
            start += size - first % size
            self._parts.append(trimmed(chunk, first, chunk.first_sample + start))
            if self._parts[-1].end_sample % size == 0:
                windows.append(self._finish(stream, first // size, 0))
        return windows

    def _finish(self, stream: Stream, index: int, lost: int) -> Window:
        parts, self._parts = self._parts, []
        nothing = np.empty((len(stream.channels), 0), np.float32)
        clipped = np.zeros(len(stream.channels), np.int64)
        for part in parts:
            if part.clipped is not None:
                clipped += part.clipped.sum(axis=1)
        data = np.ascontiguousarray(np.concatenate([nothing, *(part.data for part in parts)], axis=1))
        tags = readings_at(parts[0].tags, 0) if parts else ()
        if lost:
            return Window(stream, index, data, tuple(clipped.tolist()), lost, tags)
        self._echoes = self._echoes or EchoFinder(stream)
        return Window(stream, index, data, tuple(clipped.tolist()), 0, tags, self._echoes.take(data))


def window_readings(chunk: Chunk) -> list[tuple[int, Readings]]:
    """The first sample and the tags of each window that starts in the chunk. Empty for a stream with no tags."""
    size = max(1, chunk.stream.window_samples)
    starts = range(-chunk.first_sample % size, chunk.data.shape[1], size) if chunk.stream.tags else ()
    return [(chunk.first_sample + start, readings_at(chunk.tags, start)) for start in starts]


def windows_of(chunks: Iterable[Chunk]) -> Iterator[Window]:
    cutter = WindowCutter()
    for chunk in chunks:
        yield from cutter.push(chunk)
