"""What every kind of file is read as: runs of samples that can be fetched by their counter."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from humwatch.daq.recording.pieces import Span
from humwatch.daq.stream import Chunk, Samples, Stream


@dataclass(frozen=True)
class Run:
    stream: Stream
    # The samples that are present, in order. Never empty.
    spans: list[Span]
    # Yields what is present of samples `first` to `end`, in chunks of any bounded size.
    read: Callable[[int, int], Iterator[Chunk]]
    format: str
    # Per channel, the unit that the file states and the factor that takes it to the stream's unit.
    file_units: list[tuple[str, float]]
    notes: list[str] = field(default_factory=list)
    # Whether the file ends before its writer had finished.
    cut_short: bool = False
    recorded_source: str | None = None
    jitter_seconds: float | None = None
    # Samples `first` to `end` of one span in a single array, for a format that can spare the copy of each chunk.
    read_span: Callable[[int, int], Samples] | None = None

    @property
    def first_sample(self) -> int:
        return self.spans[0][0]

    @property
    def end_sample(self) -> int:
        return self.spans[-1][1]

    @property
    def samples(self) -> int:
        return sum(end - first for first, end in self.spans)

    @property
    def seconds(self) -> float:
        return (self.end_sample - self.first_sample) / self.stream.rate_hz

    def sample_at(self, time: float) -> int:
        """The first sample at or after a time on the stream's clock, kept within the run."""
        exact = (time - self.stream.start_time) * self.stream.rate_hz
        # A UTC time in a float is good to a quarter of a microsecond.
        slack = max(1e-6, 2 * math.ulp(self.stream.start_time) * self.stream.rate_hz)
        return math.ceil(min(max(exact - slack, self.first_sample), self.end_sample))
