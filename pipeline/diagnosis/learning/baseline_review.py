"""What a person sees of a live baseline before approving it. Times are UTC seconds."""

from contextlib import suppress
from typing import Literal

from humwatch.daq.frozen import Frozen
from humwatch.daq.utc import utc_moment
from humwatch.pipeline.diagnosis.number_text import number_text

# These three are for the audit trail, whether the worker or the command line writes it.
RELEARNING_TEXT = "Learning afresh."


def approval_text(note: str, *, force: bool) -> str:
    return f"Approved{' by force' * force}. {note}".strip()


def use_text(version: int) -> str:
    return f"Version {version} is put to use."


def time_text(seconds: float) -> str:
    with suppress(OverflowError, ValueError):
        return f"{utc_moment(seconds):%Y-%m-%dT%H:%M:%SZ}"
    return f"{seconds:g} s"


def period_text(start: float, end: float) -> str:
    """As --exclude takes it."""
    return f"{time_text(start)}/{time_text(end)}"


class LeftOut(Frozen):
    """A period that the fit could not explain by the rest."""

    start_time: float
    end_time: float
    windows: int
    why: str

    @property
    def text(self) -> str:
        return f"{period_text(self.start_time, self.end_time)} ({self.windows:,} windows): {self.why}"


class Version(Frozen):
    version: int
    id: str
    approved_time: float
    note: str
    windows: int
    start_time: float
    end_time: float
    excluded: list[tuple[float, float]]
    # What was missing when it was approved by force.
    missing: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    # For one that was made from an earlier version, which keeps that one's `start_time` and `end_time`: how.
    revision: str | None = None
    # The time that its extensions span.
    extended_seconds: float = 0.0
    # When a sensor that has a new reference was remounted.
    remounted_time: float | None = None


class Coverage(Frozen):
    lowest: float
    highest: float
    unit: str

    @property
    def text(self) -> str:
        return f"{number_text(self.lowest, 4)} to {number_text(self.highest, 4)} {self.unit}"


class Trend(Frozen):
    """The RMS of each axis, to spot periods to exclude, and the operating point beside it."""

    time: list[float]
    rms: dict[str, list[float]]
    operating: dict[str, list[float]]


class Candidates(Frozen):
    """What was collected while the version in use judged. It counts for nothing until a person takes it."""

    windows: int
    # How many of them read `changed`.
    changed: int
    start_time: float
    end_time: float
    coverage: dict[str, Coverage | None]
    trend: Trend


class BaselineReview(Frozen):
    state: Literal["learning", "approved"]
    active_version: int | None
    versions: list[Version]
    simulated: bool
    windows: int
    start_time: float | None
    end_time: float | None
    # Of load, voltage and temperature. None where no channel tells of it.
    coverage: dict[str, Coverage | None]
    trend: Trend
    can_approve: bool
    why_not: str | None
    # What the profile needs and the windows lack. Only this can be overruled by force.
    missing: list[str]
    can_force: bool
    advice: list[str]
    # What approval would leave out by itself.
    left_out: list[LeftOut]
    candidates: Candidates | None
