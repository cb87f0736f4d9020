"""What a method says about one window."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

# A method's own figures, as JSON values. docs/methods.md lists them.
Details = dict[str, Any]


class State(StrEnum):
    """Worst first: the order in which the headline picks among the methods."""

    FAULT = auto()
    CHANGED = auto()
    UNKNOWN = auto()
    CANNOT_ASSESS = auto()
    NO_MODEL = auto()
    HEALTHY = auto()


WORST_FIRST = tuple(State)


class Reason(StrEnum):
    # The quality gate's. docs/results.md lists these and the rest.
    GAP = auto()
    NOT_FINITE = auto()
    FLAT = auto()
    RAILED = auto()
    CLIPPED = auto()
    GHOSTING = auto()
    DE_ENERGISED = auto()
    NOISE_ONLY = auto()
    NO_MAINS_LINES = auto()
    INRUSH = auto()
    DRIFTING = auto()
    UNSTEADY = auto()
    OVERLOAD = auto()
    WRAPPED = auto()
    REPEATED = auto()
    IMPLAUSIBLE = auto()
    LOOSE_MOUNT = auto()
    DC_BIAS = auto()
    # The methods'.
    UNLIKE_TRAINING = auto()
    NO_REFERENCE = auto()
    OUTSIDE_BASELINE = auto()
    LEARNING = auto()
    BASELINE_MISFIT = auto()
    # The monitor's.
    SKIPPED = auto()
    MODEL_MISMATCH = auto()
    MODEL_DAMAGED = auto()
    ERROR = auto()
    NO_DATA = auto()
    STALE = auto()
    GROSS_LEVEL = auto()
    OUT_OF_SERVICE = auto()
    STARTING = auto()
    # Said of a monitor by its outputs and clients, as is STARTING.
    OFFLINE = auto()
    NO_CONTACT = auto()


@dataclass(frozen=True)
class Verdict:
    state: State
    # The class, for `healthy` and `fault` from a classifier.
    label: str | None = None
    reason: Reason | None = None
    # One plain sentence for a person: the cause, the severity, or what moved.
    message: str | None = None
    details: Details = field(default_factory=dict)


def cannot_assess(reason: Reason, message: str) -> Verdict:
    return Verdict(State.CANNOT_ASSESS, None, reason, message)
