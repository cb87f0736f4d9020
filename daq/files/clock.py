"""Applies what a time or index column says to the tracks beside it."""

from dataclasses import replace
from pathlib import Path

from daq.errors import InputError
from daq.files.timing import UNIX_TIMES, Timeline
from daq.files.tracks import RATE_REFINEMENT, Contents

PREFIXES = 1.0, 1e-3, 1e-6, 1e-9
# Unlabelled seconds that step this slowly are far more likely milliseconds or a count.
SLOWEST_UNLABELLED_STEP = 0.02


def apply_time(
    contents: Contents, timeline: Timeline, name: str, seconds_per_unit: float | None, rate_hint: float | None
) -> None:
    """`seconds_per_unit` is None for a column that states no unit. `rate_hint` is a rate known from elsewhere."""
    if not timeline.is_even:
        contents.no_rate = f"is not evenly sampled, going by its column {name!r}"
        contents.notes.append(f"The times in {name!r} are too uneven to give a rate, and were not used.")
        return
    contents.spans = timeline.spans()
    unit = seconds_per_unit or _guess_unit(timeline, rate_hint)
    if unit is None:
        contents.no_rate = f"does not say in what unit its column {name!r} counts, in steps of {timeline.step:g}"
        return
    start_time = timeline.first * unit if UNIX_TIMES[0] < timeline.first * unit < UNIX_TIMES[1] else 0.0
    contents.jitter_seconds = timeline.jitter * unit
    contents.tracks = [
        replace(track, rate_hz=_finer(track.rate_hz, timeline.rate(unit)), start_time=start_time or track.start_time)
        for track in contents.tracks
    ]


def _finer(stated: float | None, measured: float | None) -> float | None:
    """A stated rate stands if the times bear it out."""
    return stated if stated and (not measured or abs(stated / measured - 1) < 1e-3) else measured


def _guess_unit(timeline: Timeline, rate_hint: float | None) -> float | None:
    for unit in PREFIXES:
        if UNIX_TIMES[0] < timeline.first * unit < UNIX_TIMES[1]:
            return unit
    for unit in PREFIXES:
        if rate_hint and abs(timeline.step * unit * rate_hint - 1) <= RATE_REFINEMENT:
            return unit
    return 1.0 if timeline.step <= SLOWEST_UNLABELLED_STEP * 1.01 else None


def out_of_order(path: Path, name: str, place: str) -> InputError:
    return InputError(
        f"{path}: {name!r} is missing or runs backwards at {place}. Sort the rows, or split the file there."
    )
