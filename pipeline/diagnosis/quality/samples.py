"""Checks of one channel's raw samples. They hold for any machine."""

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.stream import Channel, Echo, Samples
from humwatch.pipeline.diagnosis.quality.repeats import (
    LEAST_HELD_SAMPLES,
    is_held,
    is_repeated,
    may_repeat,
    repeats_earlier,
)
from humwatch.pipeline.diagnosis.units import in_celsius
from humwatch.pipeline.diagnosis.verdict import Reason

RAILED_SHARE = 0.5
FLAT_SHARE = 1 / 8
# Of the samples that share the highest or lowest value, where the source cannot tell what was clipped.
LEAST_PLATEAU_SHARE, LEAST_PLATEAU_SAMPLES = 0.002, 10
# The top level of a coarsely quantised sine holds at most 2.4 times as many samples as the next.
PLATEAU_OVER_NEXT_LEVEL = 4
# Instruments write 9.9e37 for an overload, and no change of unit brings that under this.
LEAST_MARKER = 1e20
# A marker such as -9999 lies this many times the range of the other samples away from them. A knock rings instead.
MARKER_OVER_RANGE = 100.0
# Colder than any site, and hotter than any winding. An open or shorted probe reads beyond them.
PLAUSIBLE_CELSIUS = -70.0, 250.0
# A wrapped signal leaps across its range at least this often, and in no more than this share of its steps.
FEWEST_LEAPS, MOST_LEAPS_SHARE = 4, 0.4


def suspects(samples: Samples, ranked: Samples) -> NDArray[np.bool_]:
    """For each row, whether it shows a sign that one of the problems below always has. A lively signal shows none.

    `ranked` is each row in order of size, with NaN last.
    """
    count = samples.shape[-1]
    few = min(LEAST_PLATEAU_SAMPLES, count)
    plateau = min(max(int(LEAST_PLATEAU_SHARE * count), few), count)
    lowest, highest = ranked[..., 0], ranked[..., -1]
    with np.errstate(all="ignore"):
        span = highest - lowest
        found = ~(np.maximum(highest, -lowest) < LEAST_MARKER / 2)
        found |= (ranked[..., plateau - 1] == lowest) | (ranked[..., -plateau] == highest)
        found |= MARKER_OVER_RANGE * (ranked[..., -plateau] - ranked[..., plateau - 1]) < 2 * span
        low, high = (lowest + 0.46 * span)[..., None], (lowest + 0.54 * span)[..., None]
        found |= ~((ranked > low) & (ranked < high)).any(axis=-1)
    standing = max(min(LEAST_HELD_SAMPLES, int(FLAT_SHARE * count)) - 1, 1)
    still = (samples[..., 1:] == samples[..., :-1]).reshape(found.size, -1)
    found |= np.reshape([b"\1" * standing in row.tobytes() for row in still], found.shape)
    return found | may_repeat(samples)


def sample_problem(
    samples: Samples, ranked: Samples, channel: Channel, clipped: int, echo: Echo | None, *, may_be_steady: bool
) -> Reason | None:
    """`may_be_steady` is for a temperature or a load, which can stand still and be right."""
    lowest, highest = float(ranked[0]), float(ranked[-1])
    if not np.isfinite(highest - lowest):
        return Reason.NOT_FINITE
    if max(highest, -lowest) >= LEAST_MARKER:
        return Reason.OVERLOAD
    if clipped:
        return Reason.RAILED if clipped > RAILED_SHARE * len(samples) else Reason.CLIPPED
    if channel.role == "temperature":
        return None if _is_a_temperature(lowest, highest, channel.unit) else Reason.IMPLAUSIBLE
    return None if may_be_steady else _waveform_problem(samples, ranked, echo)


def _is_a_temperature(lowest: float, highest: float, unit: str) -> bool:
    """A reading of unknown unit must be plausible in some unit."""
    coldest, hottest = PLAUSIBLE_CELSIUS
    units = [unit] if in_celsius(0, unit) is not None else ["degC", "degF", "K"]
    return any(all(coldest <= (in_celsius(end, its) or 0) <= hottest for end in (lowest, highest)) for its in units)


def _waveform_problem(samples: Samples, ranked: Samples, echo: Echo | None) -> Reason | None:
    still = (samples[1:] == samples[:-1]).tobytes()
    if b"\1" * max(int(FLAT_SHARE * len(samples)) - 1, 1) in still:
        return Reason.FLAT
    if _is_wrapped(samples, ranked):
        return Reason.WRAPPED
    above_lowest, below_highest = ranked.searchsorted(ranked[0], "right"), ranked.searchsorted(ranked[-1])
    inner = ranked[above_lowest:below_highest]
    if not len(inner):
        # It only ever jumps between two rails.
        return Reason.CLIPPED
    reach = MARKER_OVER_RANGE * float(inner[-1] - inner[0])
    if 0 < reach < max(ranked[-1] - inner[-1], inner[0] - ranked[0]):
        return Reason.OVERLOAD
    if _is_plateau(above_lowest, inner.searchsorted(inner[0], "right"), len(samples)) or _is_plateau(
        len(samples) - below_highest, len(inner) - inner.searchsorted(inner[-1]), len(samples)
    ):
        return Reason.CLIPPED
    if is_held(still):
        return Reason.FLAT
    repeated = is_repeated(samples, ranked) or (echo and repeats_earlier(samples, ranked, echo))
    return Reason.REPEATED if repeated else None


def _is_plateau(at_extreme: np.integer, at_next_level: np.integer, samples: int) -> bool:
    least = max(LEAST_PLATEAU_SHARE * samples, LEAST_PLATEAU_SAMPLES)
    return bool(at_extreme >= least and at_extreme > PLATEAU_OVER_NEXT_LEVEL * (at_next_level + 2))


def _is_wrapped(samples: Samples, ranked: Samples) -> bool:
    """Signed counts read as unsigned, or the reverse, leave the middle of the range empty and leap across it."""
    lowest, span = float(ranked[0]), float(ranked[-1] - ranked[0])
    below, above = ranked.searchsorted(np.array([lowest + 0.45 * span, lowest + 0.55 * span], ranked.dtype))
    if below < above or ranked[below - 1] == ranked[0]:
        return False
    steps = np.abs(np.diff(samples))
    leaps = steps > 0.75 * span
    if not FEWEST_LEAPS <= leaps.sum() < len(leaps):
        return False
    # Unlike a square wave, it goes on smoothly round the ends of the range.
    ordinary = steps[~leaps].mean()
    if span - steps[leaps].mean() > 4 * ordinary:
        return False
    if 0 <= lowest < 0.01 * span:
        return True
    # With an offset taken off, it must also differ from stray spikes, and from a tone of four samples a cycle.
    return bool(0.2 < below / len(samples) < 0.8 and leaps.mean() < MOST_LEAPS_SHARE and ordinary < 0.1 * span)
