"""Checks that a signal is a transformer's steady hum. They need the mains frequency."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.features.spectrum import LOBE, MAINS_TOLERANCE, Spectrum
from humwatch.pipeline.diagnosis.features.statistics import mean

# Noise passes 30 times its median power in one bin of a thousand million.
LINE_OVER_FLOOR = 30.0
# Rounding alone puts lines this far below a clean tone.
LEAST_LINE_SHARE = 1e-6
ORDERS_CHECKED = 20
# With fewer bins than this from one line to the next, chance often puts their median far under the noise.
FEW_BINS, POOLED_LINES = 40, 9
# With fewer even lines than this, a fan that sits on one could pass for the transformer.
CONVINCING_LINES = 3
LEAST_MAINS_SHARE = 0.75

# The means of a window's two halves may differ by this many times its RMS.
DRIFT_OVER_SIGNAL = 0.5

# A knock's peak reaches this many times the signal's RMS, and this many times the peak of an ordinary cycle.
KNOCK_OVER_SIGNAL, KNOCK_OVER_ORDINARY = 0.5, 7.0
# Knocks in this share of the blocks of three cycles are more than one event.
CYCLES_PER_BLOCK, KNOCKING_BLOCK_SHARE = 3, 0.33


def measure_lines(spectrum: Spectrum, mains_hz: float, orders: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """At the first multiples of the mains frequency: the peak power, or 0 where no line stands out; and the RMS.

    Shaped (windows, channels, orders). A line is compared with the median of the bins that are nearest to it.
    """
    around, could_be_line = around_lines(spectrum, mains_hz, orders)
    places = np.where(could_be_line, around, -1).argmax(axis=-1)[..., None]
    lobe = places + LOBE
    powers = np.take_along_axis(around, lobe.clip(0, around.shape[-1] - 1), axis=-1)
    peaks, levels = powers[..., LOBE[-1]], np.sqrt((powers * (lobe >= 0) * (lobe < around.shape[-1])).sum(axis=-1))
    least = LEAST_LINE_SHARE * spectrum.power.max(axis=-1, keepdims=True)
    floors = floors_of(around)
    if around.shape[-1] < FEW_BINS:
        floors = np.maximum(floors, _pooled_floors(spectrum, mains_hz, peaks.shape[-1]))
    return peaks * (peaks > np.maximum(LINE_OVER_FLOOR * floors, least)), levels


def _pooled_floors(spectrum: Spectrum, mains_hz: float, orders: int) -> Floats:
    """The median power midway between lines: around each line, or over the whole spectrum if that is more."""
    spacing = mains_hz / spectrum.bin_hz
    midway = spectrum.power[..., np.arange(spacing / 2 + 0.5, spectrum.power.shape[-1], spacing).astype(np.int64)]
    count = min(POOLED_LINES, midway.shape[-1])
    first = np.clip(np.arange(orders) + 1 - count // 2, 0, midway.shape[-1] - count)
    near = np.sort(midway[..., first[:, None] + np.arange(count)])[..., count // 2]
    return np.maximum(near, np.sort(midway)[..., [midway.shape[-1] // 2]])


def around_lines(spectrum: Spectrum, mains_hz: float, orders: NDArray[np.int64]) -> tuple[Floats, NDArray[np.bool_]]:
    """The powers of the bins around each line, and which of them the line can reach as the mains drifts."""
    bins, could_be_line = _line_places(mains_hz / spectrum.bin_hz, min(len(orders), ORDERS_CHECKED))
    return spectrum.power.take(bins, axis=-1, mode="clip"), could_be_line


@lru_cache(maxsize=16)
def _line_places(spacing: float, count: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    orders, offsets = np.arange(1, count + 1)[:, None], np.arange(-int(spacing / 2), int(spacing / 2) + 1)
    bins = np.rint(orders * spacing).astype(np.int64) + offsets
    return bins, np.abs(offsets) <= MAINS_TOLERANCE * spacing * orders + 0.5


def floors_of(around: Floats) -> Floats:
    # In a short window a line's own lobe fills half of its bins, so the quietest stands in for the floor.
    middle = around.shape[-1] // 2 if around.shape[-1] > 12 else 0
    return np.sort(around)[..., middle]


def hums(lines: list[float], power: Floats) -> bool:
    """Whether an acceleration has a transformer's lines. Ground-loop hum has odd ones only."""
    count = len(even := lines[1::2]) - even.count(0)
    if count >= CONVINCING_LINES or len(lines) < ORDERS_CHECKED:
        return bool(count)
    # The median of noise is ln 2 times its mean, and a line's peak bin holds about half of its power or more.
    over_white_noise = power.sum() - len(power) * np.median(power) / np.log(2)
    return bool(count and 2 * sum(lines) > LEAST_MAINS_SHARE * over_white_noise)


def has_any_line(power: Floats) -> bool:
    blocks = power[2 : 2 + (len(power) - 2) // 30 * 30].reshape(-1, 30)
    return bool((blocks.max(axis=1) > 2 * LINE_OVER_FLOOR * np.median(blocks, axis=1)).any())


def drifts(data: Floats, rms: Floats) -> NDArray[np.bool_]:
    """For each row of `data`. It has no mean, so one half's mean is minus the other's."""
    return 2 * np.abs(mean(data[..., : data.shape[-1] // 2])) > DRIFT_OVER_SIGNAL * rms


def cycle_changes(data: Floats, cycle_samples: int) -> Floats:
    """The peak of what is left when each mains cycle is taken from the next."""
    change = data[..., cycle_samples:] - data[..., :-cycle_samples]
    return np.maximum.reduceat(np.abs(change, out=change), np.arange(0, change.shape[-1], cycle_samples), axis=-1)


def knocks(peaks: Floats, rms: float) -> Literal["none", "isolated", "repeated"]:
    """`peaks` are one channel's `cycle_changes`.

    A rattle that strikes in every cycle is the transformer's own. It raises the ordinary cycle, and counts as none.
    """
    if peaks.max() <= (least := KNOCK_OVER_SIGNAL * rms):
        return "none"
    quiet, busy = np.maximum(KNOCK_OVER_ORDINARY * np.sort(peaks)[[len(peaks) // 4, 2 * len(peaks) // 3]], least)
    struck_blocks = np.logical_or.reduceat(peaks > quiet, np.arange(0, len(peaks), CYCLES_PER_BLOCK))
    if struck_blocks.mean() >= KNOCKING_BLOCK_SHARE:
        return "repeated"
    return "isolated" if peaks.max() > busy else "none"
