"""What a signal is made of: channels, the stream that holds them, and its chunks and windows."""

import secrets
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.tags.tag import Readings, Steps, Tag

Samples = NDArray[np.float32]
ChannelRole = Literal["vibration", "current", "voltage", "temperature", "counter", "other"]
# Only a plant's tag tells these two.
Role = Literal[ChannelRole, "tap", "fans"]
SourceKind = Literal["ni", "serial", "audio", "simulated", "replay", "file"]

MAX_CHANNELS = 64
MAX_WINDOW_VALUES = 16_000_000
# A counter channel wraps here, where float32 stops holding every integer.
COUNTER_MODULUS = 2**24


def new_run_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True)
class Channel:
    """One signal. Samples are already in `unit` ("" if unknown); the calibration says how they got there."""

    name: str
    unit: str = ""
    role: Role = "vibration"
    volts_per_unit: float | None = None
    offset_volts: float = 0.0
    # How long after the first channel a multiplexed converter takes this one.
    skew_seconds: float = 0.0


@dataclass(frozen=True)
class Stream:
    """One run of a source: everything that stays the same while its sample counter runs."""

    source: SourceKind
    simulated: bool
    rate_hz: float
    nominal_rate_hz: float
    channels: tuple[Channel, ...]
    # UTC seconds of sample 0, or 0 for a file that has no clock.
    start_time: float = 0.0
    window_seconds: float = 1.0
    mains_hz: float | None = None
    run_id: str = field(default_factory=new_run_id)
    # The plant's slow values that ride beside the channels.
    tags: tuple[Tag, ...] = ()

    @property
    def window_samples(self) -> int:
        return round(self.nominal_rate_hz * self.window_seconds)

    def time_of(self, sample: int) -> float:
        """Time comes from the sample counter, so a step of the wall clock cannot disorder a run."""
        return self.start_time + sample / self.rate_hz

    def rows(self, role: Role) -> list[int]:
        return [row for row, channel in enumerate(self.channels) if channel.role == role]


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive samples, shaped (channels, samples). A jump in `first_sample` between chunks is a gap."""

    stream: Stream
    first_sample: int
    data: Samples
    # Same shape as `data`: where the converter was at its limit, judged before any filter. None for nowhere.
    clipped: NDArray[np.bool_] | None = None
    tags: Steps = ()

    @property
    def end_sample(self) -> int:
        return self.first_sample + self.data.shape[1]

    @property
    def seconds(self) -> float:
        return self.data.shape[1] / self.stream.rate_hz


class Echo(NamedTuple):
    """Samples `start` to `end` of a window's row are, bit for bit, those that came `lag` samples earlier."""

    row: int
    start: int
    end: int
    lag: int


@dataclass(frozen=True, eq=False)
class Window:
    """Samples `index * n` to `(index + 1) * n` of a run, shaped (channels, n).

    The grid is fixed, so live analysis, replay and a seek all cut the same windows. A window that a gap
    interrupts holds only what came before the gap, and `lost_samples` is the gap's length.
    """

    stream: Stream
    index: int
    data: Samples
    # Clipped samples per channel, where the source can tell.
    clipped: tuple[int, ...] = ()
    lost_samples: int = 0
    # What was known of the stream's tags at the first sample.
    tags: Readings = ()
    # What it repeats of the signal just before it.
    echoes: tuple[Echo, ...] = ()

    @property
    def first_sample(self) -> int:
        return self.index * self.stream.window_samples

    @property
    def time(self) -> float:
        """UTC seconds of the first sample."""
        return self.stream.time_of(self.first_sample)

    @property
    def good_tags(self) -> dict[Tag, float]:
        """The values of those tags whose readings can be trusted."""
        readings = zip(self.stream.tags, self.tags, strict=False)
        return {tag: its.value for tag, its in readings if its.value is not None and not tag.trouble(its)}
