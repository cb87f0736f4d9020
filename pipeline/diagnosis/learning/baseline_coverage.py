"""Compares what a baseline has collected with what its profile needs."""

from collections.abc import Iterator

import numpy as np

from humwatch.daq.wording import in_fitting_unit
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.baseline_needs import BaselineNeeds

HOUR, DAY = 3600, 86400
# Windows are kept sparsely, so a pause up to this share of the needed span still counts as watched.
LONGEST_PAUSE = 0.0125
LEAST_WATCHED = 0.5
PART_OF_DAY_HOURS = 4
# A span may fall this much short, so that "two weeks" need not be met to the second.
SLACK = 0.01


def shortfalls(needs: BaselineNeeds, times: Floats, window_seconds: float, loads: Floats | None) -> Iterator[str]:
    """A sentence for each thing that is missing."""
    needed, span = HOUR * needs.hours, np.ptp(times) + window_seconds
    pauses = np.minimum(np.diff(np.sort(times)), max(LONGEST_PAUSE * needed, window_seconds))
    if span < (1 - SLACK) * needed:
        yield f"It spans {duration(span)}, and needs {duration(needed)}."
    elif (watched := pauses.sum() + window_seconds) < LEAST_WATCHED * needed:
        yield f"Gaps leave {duration(watched)} of it watched, and it needs {duration(LEAST_WATCHED * needed)}."
    if (days := len(np.unique(times // DAY))) < needs.days:
        yield f"It needs signal from {needs.days} different days, and has it from {days}."
    if min(span, needed) >= DAY:
        seen = times % DAY // (PART_OF_DAY_HOURS * HOUR) * PART_OF_DAY_HOURS
        if unseen := [hour for hour in range(0, 24, PART_OF_DAY_HOURS) if hour not in seen]:
            parts = ", ".join(f"{hour:02}:00 to {hour + PART_OF_DAY_HOURS:02}:00" for hour in unseen)
            yield f"It has never seen these times of day (UTC): {parts}."
    if loads is not None and len(loads):
        # A few odd windows are no range of load.
        low, high = np.quantile(loads, [0.02, 0.98])
        if high - low < needs.load_swing * high:
            yield f"The load has moved by {1 - low / high:.0%} of its highest value, and needs {needs.load_swing:.0%}."


def duration(seconds: float) -> str:
    amount, unit = in_fitting_unit(seconds)
    return f"{amount:.3g} {unit}"
