"""What became of each window of an evaluation."""

from typing import NamedTuple

from humwatch.pipeline.diagnosis.verdict import State

# Why a window that passed the gate is not scored.
COPY, REFERENCE, UNTESTED = "copy", "reference", "untested"


class WindowPrediction(NamedTuple):
    file: str
    run: str
    window: int
    # UTC seconds, or seconds from the start of a file that has no clock.
    time: float
    simulated: bool
    # As the data set spells it.
    label: str
    # The class that the label stands for, and the best class before any rejection. None unless it was scored.
    true: str | None = None
    predicted: str | None = None
    right: bool | None = None
    state: State | None = None
    # Why it was rejected, or not scored.
    reason: str | None = None
    severity: float | None = None
    method: str | None = None
