"""Acquisition's status and commands. docs/fleet.md describes them for other programs."""

from enum import StrEnum, auto
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, FiniteFloat, JsonValue, NonNegativeInt

from humwatch.daq.errors import InputError
from humwatch.daq.frozen import ABSENT, Frozen
from humwatch.daq.net.messages import Command, Content, Done, Message, WithArrays
from humwatch.daq.net.signals import ChunkMessage, check_readings
from humwatch.daq.recording.status import RecordingStatus
from humwatch.daq.stream import Chunk, Stream
from humwatch.daq.tags.tag import Steps

# What belongs to a part that acquisition carries but does not know: the simulator, or a bench campaign.
Carried = dict[str, JsonValue]


class SourceState(StrEnum):
    WAITING = auto()
    RUNNING = auto()
    PAUSED = auto()
    RECOVERING = auto()
    ENDED = auto()


class Playback(Frozen):
    position_seconds: float
    duration_seconds: float
    # None is as fast as the worker can go.
    speed: float | None


class SimulatorStatus(Frozen):
    truth: str
    state: Carried


class AcquisitionStatus(Message):
    kind: ClassVar = "acquisition"

    address: str
    session: str
    worker_address: str | None = None
    state: SourceState
    # What is wrong with the device.
    message: str | None = None
    live: bool
    stream: Stream | None = None
    time: float | None = None
    windows: int = 0
    gaps: int = 0
    lost_samples: int = 0
    recording: RecordingStatus | None = None
    playback: Playback | None = ABSENT
    simulator: SimulatorStatus | None = ABSENT
    bench: Carried | None = ABSENT

    @property
    def resting(self) -> bool:
        """No signal is due."""
        return self.state in (SourceState.PAUSED, SourceState.ENDED)

    @property
    def slowdown(self) -> float:
        """How many times as long as usual the signal takes to arrive."""
        return 1 / min((self.playback.speed if self.playback else None) or 1.0, 1.0)


class Piece(WithArrays):
    """Recorded samples, or none."""

    stream: Stream | None = ABSENT
    first_sample: NonNegativeInt | None = ABSENT
    tags: Steps | None = ABSENT

    @classmethod
    def of(cls, chunk: Chunk) -> Self:
        marks = {} if chunk.clipped is None else {"clipped": chunk.clipped}
        arrays = {"data": chunk.data} | marks
        return cls(stream=chunk.stream, first_sample=chunk.first_sample, tags=chunk.tags or None, arrays=arrays)

    @property
    def chunk(self) -> Chunk | None:
        if self.stream is None:
            return None
        data, clipped = self.arrays["data"], self.arrays.get("clipped")
        return Chunk(self.stream, self.first_sample or 0, data, clipped, self.tags or ())

    def check(self) -> None:
        if self.stream is not None:
            ChunkMessage(stream=self.stream, first_sample=0, arrays=self.arrays).check()
            for _, readings in self.tags or ():
                check_readings(self.stream, readings)
            marks = self.arrays.get("clipped")
            if marks is not None and (marks.dtype, marks.shape) != (np.bool_, self.arrays["data"].shape):
                raise InputError("Its marks of clipping do not fit its samples.")


class Schema(Content):
    json_schema: Carried = Field(validation_alias="schema", serialization_alias="schema")

    model_config = {"serialize_by_alias": True, "validate_by_name": True}  # noqa: RUF012


class Status(Command[AcquisitionStatus]):
    harmless: ClassVar = True


class Finished(Command[Done]):
    """The worker has stored this window and all before it."""

    session: str
    sequence: int


class Pin(Command[Done]):
    start_time: float
    end_time: float
    name: str


class Unpin(Command[Done]):
    name: str


class Keep(Command[Done]):
    """Turns the seconds around this time, on the signal's clock, into a capture that is kept for years."""

    time: FiniteFloat


class Fetch(Command[Piece]):
    harmless: ClassVar = True

    run: str
    first: NonNegativeInt
    end: NonNegativeInt


class Pause(Command[Done]):
    pass


class Play(Command[Done]):
    pass


class Step(Command[Done]):
    pass


class SetSpeed(Command[Done]):
    speed: Annotated[float, Field(ge=0.01)] | None


class Seek(Command[Done]):
    """To `seconds` from the start, or to a `time` on the signal's clock."""

    seconds: FiniteFloat | None = None
    time: FiniteFloat | None = None


class Inject(Command[Done]):
    changes: Carried


class SimulatorControls(Command[Schema]):
    harmless: ClassVar = True
