"""A whole file as one array, for use from Python."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import LayoutKeywords, ReadOptions
from humwatch.daq.files.selection import Selection
from humwatch.daq.files.source import FileSource
from humwatch.daq.stream import Samples

MAX_VALUES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Signal:
    # Shaped (channels, samples), NaN where a sample is missing.
    data: Samples
    rate_hz: float
    channels: tuple[str, ...]
    units: tuple[str, ...]
    # UTC seconds of the first sample, or None for a file that has no clock.
    start_time: float | None
    # The start and length of each gap, in seconds from the first sample.
    gaps: tuple[tuple[float, float], ...]
    simulated: bool
    notes: tuple[str, ...]

    @property
    def time(self) -> NDArray[np.float64]:
        """Seconds from the first sample."""
        return np.arange(self.data.shape[1]) / self.rate_hz


def read(
    path: Path | str,
    *,
    rate: float | None = None,
    channels: str | Sequence[str] = (),
    start: float = 0.0,
    end: float = math.inf,
    sensitivity: float | None = None,
    **layout: Unpack[LayoutKeywords],
) -> Signal:
    """Reads a signal file of any format, or a recording folder. Acceleration comes out in g.

    `rate` is in Hz, for a file that states none. `channels` are names or globs. `start` and `end` are seconds from
    the file's first sample. `sensitivity`, in mV/g, turns channels in volts into g. `header_row`, `time_column`,
    `time_unit`, `units`, `decimal`, `encoding`, `sheet` and `variable` say how it is laid out, in place of any guess.
    """
    if not start < end:
        raise InputError(f"start is {start} and end is {end}, but start must come first.")
    options = ReadOptions.given(rate=rate, channels=channels, sensitivity=sensitivity, **layout)
    with closing(FileSource(path, replace(options, in_memory=not (start or end < math.inf)))) as source:
        runs = source.runs
        origin = runs[0].stream.time_of(runs[0].first_sample)
        selection = Selection(source.path, runs, origin + start if start > 0 else -math.inf, origin + end)
        stream = selection.stream
        if selection.samples * len(stream.channels) > MAX_VALUES:
            raise InputError(f"{path} holds over {MAX_VALUES:,} values. Read it in parts, with start and end.")
        data = selection.as_array()
    return Signal(
        data,
        stream.rate_hz,
        tuple(channel.name for channel in stream.channels),
        tuple(channel.unit for channel in stream.channels),
        selection.start_time if stream.start_time else None,
        tuple((time - selection.start_time, seconds) for time, seconds in selection.gaps),
        selection.simulated,
        tuple(note for run in runs for note in run.notes),
    )
