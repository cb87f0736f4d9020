"""Chunks and windows as messages."""

from functools import lru_cache
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, FiniteFloat

from humwatch.daq.errors import InputError
from humwatch.daq.frozen import Frozen
from humwatch.daq.net.messages import Message, WithArrays
from humwatch.daq.stream import Chunk, Echo, Stream, Window
from humwatch.daq.tags.tag import LARGEST, MAX_TAGS, Readings
from humwatch.daq.windowing import check_window_size

# Some 3,000 years, and so still a date.
LATEST_TIME = 1e11
_Count = Annotated[int, Field(ge=0, lt=2**53)]


class Delivery(Frozen):
    """How a window travels. `sequence` counts the windows of one acquisition process, which `session` names."""

    session: str
    sequence: _Count
    # The source keeps its own pace, so a worker that falls behind must skip.
    live: bool
    # UTC seconds at which the window's last sample was read.
    read_at: FiniteFloat
    after_seek: bool = False


class _Signal(Message, WithArrays):
    stream: Stream
    first_sample: _Count

    def check(self) -> None:
        check_stream(self.stream)
        data, channels = self.arrays.get("data"), len(self.stream.channels)
        if data is None or data.dtype != np.float32 or data.ndim != 2 or len(data) != channels:
            raise InputError(f"Its samples are not float32 rows for {channels} channels.")


class ChunkMessage(_Signal):
    kind: ClassVar = "chunk"
    # As they were at its last sample.
    tags: Readings = ()

    @classmethod
    def of(cls, chunk: Chunk) -> Self:
        tags = chunk.tags[-1][1] if chunk.tags else ()
        return cls(stream=chunk.stream, first_sample=chunk.first_sample, tags=tags, arrays={"data": chunk.data})

    @property
    def chunk(self) -> Chunk:
        return Chunk(self.stream, self.first_sample, self.arrays["data"])

    def check(self) -> None:
        super().check()
        check_readings(self.stream, self.tags)


class WindowMessage(_Signal, Delivery):
    kind: ClassVar = "window"

    index: Annotated[int, Field(ge=0, lt=2**36)]
    time: float
    clipped: tuple[_Count, ...]
    lost_samples: _Count
    tags: Readings = ()
    echoes: tuple[Echo, ...] = ()

    @classmethod
    def of(cls, window: Window, delivery: Delivery) -> Self:
        return cls(
            **dict(delivery),
            stream=window.stream,
            first_sample=window.first_sample,
            index=window.index,
            time=window.time,
            clipped=window.clipped,
            lost_samples=window.lost_samples,
            tags=window.tags,
            echoes=window.echoes,
            arrays={"data": window.data},
        )

    @property
    def window(self) -> Window:
        return Window(
            self.stream, self.index, self.arrays["data"], self.clipped, self.lost_samples, self.tags, self.echoes
        )

    def check(self) -> None:
        super().check()
        check_window_size(self.stream)
        data = self.arrays["data"]
        missing = self.stream.window_samples - data.shape[1]
        if missing < 0 or (missing and not self.lost_samples) or len(self.clipped) not in (0, len(data)):
            raise InputError(f"A window of shape {data.shape} does not match its header.")
        if len(self.echoes) > len(data) or not all(
            0 <= row < len(data) and 0 <= start < end <= data.shape[1] and lag > 0
            for row, start, end, lag in self.echoes
        ):
            raise InputError("Its repeated samples lie outside it.")
        check_readings(self.stream, self.tags)
        if not abs(self.window.time) + self.stream.window_seconds < LATEST_TIME:
            raise InputError(f"Window {self.index} has an impossible time.")


# Every message of a run repeats its stream.
@lru_cache(maxsize=256)
def check_stream(stream: Stream) -> None:
    positive = (stream.rate_hz, stream.nominal_rate_hz, stream.window_seconds, stream.mains_hz or 1)
    if not (
        stream.channels and all(1e-6 < value < 1e12 for value in positive) and abs(stream.start_time) < LATEST_TIME
    ):
        raise InputError("Its stream has no channels, or an impossible rate or time.")
    numbers = [(each.volts_per_unit or 0, each.offset_volts, each.skew_seconds) for each in stream.channels]
    if not np.isfinite(numbers).all() or len({each.name for each in stream.channels}) < len(stream.channels):
        raise InputError("Its channels share a name, or have an impossible calibration.")
    if len(stream.tags) > MAX_TAGS or not all(0 < tag.max_age_seconds < LARGEST for tag in stream.tags):
        raise InputError("It has too many tags, or one with an impossible age.")


def check_readings(stream: Stream, readings: Readings) -> None:
    numbers = [number for reading in readings for number in reading if number is not None]
    if len(readings) not in (0, len(stream.tags)) or not all(abs(number) <= LARGEST for number in numbers):
        raise InputError("Its readings do not fit its tags.")
