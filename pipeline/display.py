"""The words in which every view shows a state and a time."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

# No recording is older than this, so a smaller time counts from the start of a file that has no clock.
EARLIEST_DATE = 3e8
# These reasons say more to an operator than `cannot_assess` does.
_OWN_WORDS = {
    "learning": "LEARNING",
    "de_energised": "DE-ENERGISED",
    "inrush": "INRUSH",
    "outside_baseline": "OUTSIDE BASELINE",
    "no_data": "NO DATA",
    "skipped": "SKIPPED",
}


def state_text(verdict: Mapping[str, Any]) -> str:
    return _OWN_WORDS.get(verdict["reason"], verdict["state"].replace("_", " ").upper())


def clock_text(time: float) -> str:
    if time < EARLIEST_DATE:
        return f"{time:.1f} s"
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
