"""What the recorder says of itself."""

from enum import StrEnum, auto

from humwatch.daq.frozen import ABSENT, Frozen
from humwatch.daq.wording import DAYS_TO_MINUTES, in_fitting_unit


class RecordingState(StrEnum):
    RECORDING = auto()
    SLOW = auto()
    DISK_FULL = auto()
    DISK_ERROR = auto()
    BUDGET_FULL = auto()
    OVER_BUDGET = auto()
    OFF = auto()


class Outlook(Frozen):
    """How far back each tier will reach."""

    # With what the folder holds now, and once the captures have taken all that they may.
    whole_seconds: float
    least_whole_seconds: float
    captures_seconds: float | None

    @property
    def text(self) -> str:
        captures = f", captures for {rough_span(self.captures_seconds)}" if self.captures_seconds else ""
        return f"whole for {rough_span(self.whole_seconds)}{captures}"


def rough_span(seconds: float) -> str:
    amount, unit = in_fitting_unit(seconds, ((365.25 * 86_400, "years"), *DAYS_TO_MINUTES))
    return f"{amount:.{int(amount < 10)}f} {unit}"


class RecordingStatus(Frozen):
    state: RecordingState
    message: str = "Recording."
    lost_samples: int = 0
    used_bytes: int | None = None
    outlook: Outlook | None = ABSENT

    @property
    def trouble(self) -> str | None:
        return None if self.state == RecordingState.RECORDING else self.message
