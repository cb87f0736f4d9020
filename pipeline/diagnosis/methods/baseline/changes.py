"""Puts a departure from the baseline into words: which axis, which lines, and by how much."""

from typing import NotRequired, TypedDict

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import OPERATING, Floats
from humwatch.pipeline.diagnosis.features.statistics import log
from humwatch.pipeline.diagnosis.methods.baseline.assessment import RANK_LIMITS, Assessment
from humwatch.pipeline.diagnosis.methods.baseline.features import Observed
from humwatch.pipeline.diagnosis.methods.interface import Arrays
from humwatch.pipeline.diagnosis.number_text import number_text

DB_PER_NEPER = 20 / np.log(10)
MOST_LINES, MOST_BANDS = 4, 2
LEAST_TURN_DEGREES = 5


class Change(TypedDict):
    """One entry of a verdict's `moved`."""

    channel: str
    what: str
    hz: NotRequired[float]
    change_db: float
    change_degrees: NotRequired[int]
    sigmas: float


def expected_logs(arrays: Arrays, found: Assessment) -> Floats:
    """The healthy counterpart of the first window's `logs`, shaped (sensors, features)."""
    if not found.seen.lines:
        return found.lines.expected[0]
    return np.hstack([log(np.abs(found.lines.expected[0])), arrays["usual_logs"][:, found.seen.lines :]])


def what_moved(arrays: Arrays, found: Assessment, names: list[str]) -> list[Change]:
    """The surest changes: lines first, then bands and the whole level."""
    seen, lines = found.seen, found.lines
    layout, first_band, whole = seen.layout, seen.lines, seen.lines + seen.layout.bands
    changes, sigmas = seen.logs[0] - expected_logs(arrays, found), np.zeros(seen.logs.shape[1:])
    sigmas[:, : lines.sigmas.shape[2]] = lines.sigmas[0]
    # What has a plain limit counts as sure as a single line is at its own.
    sigmas[:, whole] = np.maximum(sigmas[:, whole], RANK_LIMITS[0] * found.level[0] * (found.level[0] > 1))
    if seen.lines:
        sigmas[:, first_band:whole] = RANK_LIMITS[0] * found.bands[0] * (found.bands[0] > 1)
        # A factor may have taken up the change, or passed it on to lines that have not moved.
        apart = np.abs(lines.values[0] - lines.predicted[0]) / np.sqrt(lines.variance[0])
        sure = np.minimum(apart, lines.sigmas[0])
        sigmas[:, :first_band] = apart if np.nanmax(sure) < RANK_LIMITS[-1] and np.nanmax(lines.score) > 1 else sure
        changes[:, :first_band] = log(np.abs(lines.values[0])) - log(np.abs(lines.predicted[0]))
    sigmas[np.isnan(seen.rms[0])] = 0

    def describe(axis: int, column: int) -> Change:
        change_db = round(float(DB_PER_NEPER * changes[axis, column]), 1)
        sureness = round(float(sigmas[axis, column]), 1)
        told = Change(
            channel=names[axis], what="", change_db=change_db, sigmas=sureness if change_db >= 0 else -sureness
        )
        if column >= whole:
            told["what"] = layout.indicators[column - whole]
        elif column >= first_band:
            low, high = layout.band_edges_hz[column - first_band :][:2]
            told["what"], told["hz"] = f"{low:.0f}-{high:.0f} Hz band", round(float(low + high) / 2, 1)
        else:
            told["what"], told["hz"] = f"{layout.line_hz[column]:g} Hz", float(layout.line_hz[column])
            if found.view.phased:
                turn = lines.values[0, axis, column] * lines.predicted[0, axis, column].conj()
                told["change_degrees"] = round(float(np.angle(turn, deg=True)))
        return told

    moved = []
    for start, end, most in ((0, first_band, MOST_LINES), (first_band, whole, MOST_BANDS), (whole, None, 1)):
        part: Floats = sigmas[:, start:end]
        for place in np.argsort(-part, axis=None, kind="stable")[:most].tolist():
            if part.flat[place] > RANK_LIMITS[-1]:
                moved.append(describe(place // part.shape[1], start + place % part.shape[1]))
    axis, column = divmod(int(sigmas.argmax()), layout.per_axis)
    return moved or [describe(axis, column)]


def listed(moved: list[Change]) -> str:
    by_channel: dict[str, list[str]] = {}
    for each in moved:
        degrees = each.get("change_degrees", 0)
        turned = f" and {degrees:+d}\N{DEGREE SIGN}" if abs(degrees) >= LEAST_TURN_DEGREES else ""
        by_channel.setdefault(each["channel"], []).append(f"{each['what']} {each['change_db']:+.1f} dB{turned}")
    return "; ".join(f"on {channel}, {', '.join(its)}" for channel, its in by_channel.items())


def beyond_learned(arrays: Arrays, seen: Observed) -> str:
    """The first window's operating point, where it is outside the learned ranges."""
    rows = zip(seen.operating.items(), seen.recipe.operating_units, *arrays["point_range"].tolist(), strict=True)
    return ", ".join(
        f"{OPERATING[role]} {number_text(values[0], 4)} {unit} "
        f"(learned {number_text(lowest, 4)} to {number_text(highest, 4)})"
        for (role, values), unit, lowest, highest in rows
        if values[0] < lowest or values[0] > highest
    )
