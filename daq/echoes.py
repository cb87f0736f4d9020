"""Finds samples of a window that came before it, bit for bit. The quality gate decides whether that is a fault."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.stream import Echo, Samples, Stream

# A shorter stretch could come again by chance.
LEAST_BUFFER_SAMPLES = 64
# Further back than any driver's buffer, and not so far as the loop of a recording that is played over and over.
REMEMBERED_WINDOWS, REMEMBERED_SECONDS = 2, 2.0
# Samples are hashed in groups of eight, as four pairs.
_GROUP = 8
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xD6E8FEB86659FD93], np.uint64)


def remembered_samples(stream: Stream) -> int:
    return max(REMEMBERED_WINDOWS * stream.window_samples, round(REMEMBERED_SECONDS * stream.nominal_rate_hz))


class EchoFinder:
    """Takes the consecutive whole windows of one unbroken stretch of signal."""

    def __init__(self, stream: Stream) -> None:
        self._most, size = remembered_samples(stream), stream.window_samples
        self._rows = [row for row, its in enumerate(stream.channels) if its.role not in ("temperature", "counter")]
        self._earlier = np.empty((len(stream.channels), 0), np.uint32)
        # A buffer that comes twice in a row covers one of these, or else the gate finds it within the window.
        last = size - LEAST_BUFFER_SAMPLES
        self._probes = tuple(sorted({0, min(LEAST_BUFFER_SAMPLES, last), last // 2, last}))

    def take(self, data: Samples) -> tuple[Echo, ...]:
        """The longest echo of each channel that has one."""
        known = self._earlier.shape[1]
        bits = np.concatenate([self._earlier, data.astype(np.float32, copy=False).view(np.uint32)], axis=1)
        self._earlier = bits[:, -self._most :]
        hashes = np.sort(bits.take(_telling_groups(known, self._probes), axis=1).view(np.uint64) @ _MIXERS)
        suspect = (hashes[:, 1:] == hashes[:, :-1]).any(axis=1)
        found = (list(self._echoes(row, bits[row], known)) for row in self._rows if known and suspect[row])
        return tuple(max(echoes, key=lambda echo: echo.end - echo.start) for echoes in found if echoes)

    def _echoes(self, row: int, bits: NDArray[np.uint32], known: int) -> Iterator[Echo]:
        """The window starts at `known`."""
        earlier = bits[: known + LEAST_BUFFER_SAMPLES - 1].tobytes()
        for probe in (known + place for place in self._probes):
            found, astray = divmod(earlier.rfind(bits[probe : probe + LEAST_BUFFER_SAMPLES].tobytes()), bits.itemsize)
            if found >= 0 and not astray:
                lag = probe - found
                first = max(known, lag)
                unlike = first + np.flatnonzero(bits[first:] != bits[first - lag : -lag])
                start = unlike[unlike < probe].max(initial=first - 1) + 1
                yield Echo(row, int(start) - known, int(unlike[unlike > probe].min(initial=len(bits))) - known, lag)


@lru_cache(maxsize=32)
def _telling_groups(known: int, probes: tuple[int, ...]) -> NDArray[np.int64]:
    """A few groups of samples, two of which are equal if any probe came before. That spares most searches."""
    stride = LEAST_BUFFER_SAMPLES - _GROUP
    starts = np.union1d(np.arange(known - 1, -1, -stride), known + np.add.outer(probes, np.arange(stride)))
    return starts[:, None] + np.arange(_GROUP)
