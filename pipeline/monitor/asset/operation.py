"""How the transformer is being run: its operating point, and the moments when it is switched or its tap moves."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.features.centred import centre
from humwatch.pipeline.diagnosis.features.signals import OPERATING, operating_rows
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.verdict import Reason
from humwatch.pipeline.monitor.events import OPERATIONS, Event, EventKind
from humwatch.pipeline.monitor.records import OPERATING_KINDS

# One odd window is no event.
CONFIRMING_WINDOWS = 2
# Across a longer hole, as between two visits, nobody saw when a change came.
LONGEST_HOLE_SECONDS = 60.0
# Fewer than the recorder keeps, so that a hunting tap changer leaves room for a trip.
MOST_TAP_CHANGES_KEPT_IN_A_DAY = 40
TRIPPED = "The supply was lost while in service: a trip, or switching that was not announced."

Value = TypeVar("Value")


def operating_point(window: Window, quality: Quality) -> dict[str, float]:
    """As series of the trends. A channel comes before a tag of the same role, as it does in the baseline."""
    found = _tags_by_role(window)
    for role, row in operating_rows(window.stream).items():
        channel = window.stream.channels[row]
        if window.data.size and quality.problems.get(channel.name) in (None, Reason.DE_ENERGISED):
            means, rms, _ = quality.centred or centre(window.data)[1]
            value = means[row] if role == "temperature" else math.hypot(means[row], rms[row])
            found[OPERATING[role]] = channel.unit, float(value)
    return {
        f"{kind}:{unit}": abs(value) if kind == "load" else value
        for kind, (unit, value) in found.items()
        if kind in OPERATING_KINDS
    }


@dataclass
class _Settled(Generic[Value]):
    value: Value | None = None
    _candidate: Value | None = None
    _windows: int = 0
    since: float = 0.0

    def left(self, seen: Value | None, time: float) -> Value | None:
        """The value before, if this window confirms another. None is no news."""
        if seen is None:
            return None
        if seen != self._candidate:
            self._candidate, self._windows, self.since = seen, 0, time
        self._windows += 1
        if self._windows < CONFIRMING_WINDOWS or seen == self.value:
            return None
        before, self.value = self.value, seen
        return before


class OperationWatch:
    def __init__(self) -> None:
        self._energised, self._tap, self._time = _Settled[bool](), _Settled[int](), -math.inf

    def observe(self, window: Window, quality: Quality, *, out_of_service: bool) -> list[Event]:
        """Each event has the time of the first window that showed it."""
        if abs(window.time - self._time) > LONGEST_HOLE_SECONDS + window.stream.window_seconds:
            self._energised, self._tap = _Settled(), _Settled()
        self._time, events = window.time, []
        if (was_energised := self._energised.left(_is_energised(window, quality), window.time)) is not None:
            if not was_energised:
                kind, message = EventKind.ENERGISED, "The transformer was energised."
            elif out_of_service:
                kind, message = EventKind.DE_ENERGISED, "The transformer was switched off while out of service."
            else:
                kind, message = EventKind.TRIP, TRIPPED
            events.append(Event(time=self._energised.since, kind=kind, message=message))
        tap = _tags_by_role(window).get("tap")
        if (before := self._tap.left(round(tap[1]) if tap else None, window.time)) is not None:
            message = f"The tap went from {before} to {self._tap.value}."
            events.append(Event(time=self._tap.since, kind=EventKind.TAP_CHANGE, message=message))
        return events


def _is_energised(window: Window, quality: Quality) -> bool | None:
    """None where the sensors cannot tell, so that a failed one is no trip."""
    reasons = {quality.problems.get(window.stream.channels[row].name) for row in window.stream.rows("vibration")}
    if Reason.DE_ENERGISED in reasons:
        return False
    return True if reasons & {None, Reason.INRUSH} else None


def _tags_by_role(window: Window) -> dict[str, tuple[str, float]]:
    """The unit and the value of each good one."""
    return {tag.role: (tag.unit, value) for tag, value in window.good_tags.items()}


class SignalKeeping:
    """Chooses the events whose signal is kept for years."""

    def __init__(self) -> None:
        self._tap_changes: deque[float] = deque(maxlen=MOST_TAP_CHANGES_KEPT_IN_A_DAY)

    def wants(self, event: Event) -> bool:
        if event.kind != EventKind.TAP_CHANGE:
            return event.kind in (*OPERATIONS, EventKind.NOTE)
        if len(self._tap_changes) == self._tap_changes.maxlen and abs(event.time - self._tap_changes[0]) < 86400:
            return False
        self._tap_changes.append(event.time)
        return True
