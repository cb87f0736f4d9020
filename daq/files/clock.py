"""Applies what a time or index column says to the tracks beside it."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.axes import PREFIXES, AxisKind, axis_kind, chosen_time, could_name_axis, is_titled_axis
from humwatch.daq.files.options import NO_TIME, ReadOptions
from humwatch.daq.files.timing import DAY, UNIX_TIMES, Timeline
from humwatch.daq.files.tracks import AXIS, RATE_REFINEMENT, VALUES_PER_READ, Contents, chosen_rows
from humwatch.daq.files.units import seconds_per, split_unit
from humwatch.daq.recording.pieces import Span
from humwatch.daq.windowing import MIN_WINDOW_SAMPLES

NO_ZONE = "The file's clock names no time zone, and is taken as UTC."
# Unlabelled times that step more slowly than this are as likely milliseconds as seconds.
SLOWEST_UNLABELLED_STEP = 0.0202
# The number of the first day of 1970 in a spreadsheet, and in MATLAB.
DAY_COUNTS = 25_569, 719_529
# Times that contradict a stated rate replace it even if they tell the rate only to within this share.
ROUGH = 0.05


def apply_index(contents: Contents, timeline: Timeline) -> None:
    if timeline.is_even:
        contents.spans = timeline.spans()
    else:
        contents.notes.append("The index does not count evenly upward, so it cannot show where rows are missing.")


def apply_time(
    contents: Contents, timeline: Timeline, name: str, stated_unit: float | str, rate_hint: float | None = None
) -> None:
    """`stated_unit` is in seconds, or as the file words it, if at all. `rate_hint` is the user's."""
    stated = next((track.rate_hz for track in contents.tracks if track.rate_hz), None)
    if not timeline.is_even:
        if timeline.step:
            contents.uneven = True
            contents.tracks = [replace(track, rate_hz=None) for track in contents.tracks]
        contents.no_rate = f"is not evenly sampled, going by {name!r}"
        contents.notes.append(f"The times in {name!r} do not advance evenly, and were not used.")
        return
    contents.spans = timeline.spans()
    if not stated_unit and _is_packed_clock(timeline, contents.spans):
        contents.spans = None
        contents.notes.append(f"The times in {name!r} are taken as hhmmss, so their jump at each minute is no gap.")
    unit = _unit(timeline, stated_unit, stated or rate_hint) if isinstance(stated_unit, str) else stated_unit
    if unit is None:
        contents.no_rate = f"does not say in what unit {name!r} counts, in steps of {timeline.step:g}"
        contents.remedy = "Give the unit with --time-unit, or the rate with --rate HZ"
        return
    contents.no_rate = f"has times in {name!r} that are too coarse or uneven to give a rate"
    contents.jitter_seconds = timeline.jitter * unit
    rate = timeline.rate(unit)
    if stated and abs(stated * timeline.step * unit - 1) < (1e-3 if rate else 2 * timeline.doubt):
        rate = stated
    elif stated:
        rate = timeline.rate(unit, ROUGH)
        contents.notes.append(f"The file states {stated:g} S/s, but its times in {name!r} say otherwise, and win.")
    start_time = _unix_time(timeline.first, unit)
    contents.tracks = [replace(t, rate_hz=rate, start_time=start_time or t.start_time) for t in contents.tracks]


def timeline_of(path: Path, name: str, times: NDArray) -> Timeline:
    timeline = Timeline()
    timeline.add(times)
    timeline.finish()
    if timeline.bad_row is not None:
        raise out_of_order(path, name, f"value {timeline.bad_row + 1}")
    return timeline


def out_of_order(path: Path, name: str, place: str) -> InputError:
    return InputError(
        f"{path}: the time in {name!r} is missing or runs backwards at {place}. Correct it, sort the rows from the "
        f"earliest to the latest, or split the file there. Or give --time-column {NO_TIME} and --rate."
    )


def use_time_tracks(path: Path, contents: Contents, options: ReadOptions) -> None:
    """Finds the tracks that are times or an index, takes rate and holes from them, and leaves them out."""
    given = chosen_time(path, [(track.name, _own_name(track.name)) for track in contents.tracks], options)
    axes = {row: kind for row in range(len(contents.tracks)) if (kind := _axis_kind(path, contents, row, options))}
    axes |= {} if given is None else {given: "time"}
    every = contents.tracks = [replace(t, left_out=AXIS) if r in axes else t for r, t in enumerate(contents.tracks)]
    if not axes or (given is None and options.time_column is not None):
        return
    signals = [every[row] for row in chosen_rows(path, every, options)]
    length = max(track.samples for track in signals)
    beside = [row for row in axes if every[row].samples == length and given in (None, row)]
    if not beside:
        if given is not None:
            raise InputError(f"{path} has {every[given].samples} times in {every[given].name!r} for {length} samples.")
        return
    # Of several, take a time before an index, and then the one whose name is most like the signal's.
    beside.sort(key=lambda row: (axes[row] != "time", -SequenceMatcher(a=every[row].name, b=signals[0].name).ratio()))
    timelines = [_measure(contents, row) for row in beside if axes[row] == "time" or row == beside[0]]
    axis, timeline = every[beside[0]], timelines[0]
    if axes[beside[0]] == "index":
        apply_index(contents, timeline)
        return
    if timeline.bad_row is not None:
        raise out_of_order(path, axis.name, f"value {timeline.bad_row + 1}")
    if not options.channels and any(abs(other.step - timeline.step) > 1e-3 * timeline.step for other in timelines):
        names = ", ".join(every[row].name for row in beside[: len(timelines)])
        raise InputError(f"{path} has mixed rates, going by {names}. Choose channels of one rate with --channels.")
    contents.tracks = [track for track in signals if track.samples == length]
    apply_time(contents, timeline, axis.name, options.time_unit or axis.unit, options.rate_hz)
    timed = contents.tracks[0]
    contents.tracks = [
        replace(track, rate_hz=timed.rate_hz, start_time=timed.start_time) if track.samples == length else track
        for track in every
    ]
    contents.tracks[beside[0]] = replace(axis, is_the_time=is_titled_axis(_own_name(axis.name), axis.unit))


def _own_name(name: str) -> str:
    """Without the struct or group before it, or the unit after it."""
    return split_unit(re.split("[./]", name)[-1])[0]


def _axis_kind(path: Path, contents: Contents, row: int, options: ReadOptions) -> AxisKind | None:
    track = contents.tracks[row]
    name = _own_name(track.name)
    # A ramp is a fair test signal, so only its name, or its place at the head of a matrix, makes it an axis.
    leads = track.leads_matrix and track.samples >= MIN_WINDOW_SAMPLES
    if not track.samples or not (leads or seconds_per(track.unit) or could_name_axis(re.sub(r"^t\d+$", "t", name))):
        return None
    head = _values(contents, row, 0, 4096)
    first = leads or is_titled_axis(name, track.unit)
    return axis_kind(path, "" if leads else name, track.unit, head, options, first=first, rate_hz=track.rate_hz)


def _values(contents: Contents, row: int, start: int, most: int) -> NDArray[np.float64]:
    values = np.empty((1, min(most, contents.tracks[row].samples - start)))
    contents.fill([row], start, values)
    return values[0]


def _measure(contents: Contents, row: int) -> Timeline:
    timeline = Timeline()
    for start in range(0, contents.tracks[row].samples, VALUES_PER_READ):
        timeline.add(_values(contents, row, start, VALUES_PER_READ))
    timeline.finish()
    return timeline


def _unix_time(first: float, unit: float) -> float:
    """0 for times that count from some other moment."""
    readings = [(first - day) * DAY for day in DAY_COUNTS] if unit == DAY else [first * unit]
    return next((time for time in readings if UNIX_TIMES[0] < time < UNIX_TIMES[1]), 0.0)


def _is_packed_clock(timeline: Timeline, spans: list[Span]) -> bool:
    """Whether every hole runs from 60 to 100, as from 92659.99 to 92700."""
    edges = timeline.first + timeline.step * np.ravel(spans)[1:-1]
    edges[::2] -= 60
    return len(edges) > 0 and bool((abs((edges + 50) % 100 - 50) < 2 * min(timeline.step, 0.1)).all())


def _unit(timeline: Timeline, stated: str, rate_hint: float | None) -> float | None:
    """In seconds. A unit that is stated, but unknown to us, is never assumed to be seconds."""
    if known := seconds_per(stated):
        return known
    for unit in PREFIXES:
        if _unix_time(timeline.first, unit):
            return unit
    for unit in (*PREFIXES, DAY):
        if rate_hint and abs(timeline.step * unit * rate_hint - 1) <= RATE_REFINEMENT:
            return unit
    # As seconds, these would be half a day at over 500 kS/s.
    if _unix_time(timeline.first, DAY) and timeline.step < 2e-6:
        return DAY
    return 1.0 if timeline.step <= SLOWEST_UNLABELLED_STEP and not stated else None
