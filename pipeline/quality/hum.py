"""Checks that a signal is a transformer's steady hum. They need the mains frequency."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pipeline.features.signals import Floats
from pipeline.features.spectrum import MAINS_TOLERANCE, Spectrum

# Noise passes 30 times its median power in one bin of a thousand million.
LINE_OVER_FLOOR = 30.0
# Rounding alone puts lines this far below a clean tone.
LEAST_LINE_SHARE = 1e-6
ORDERS_CHECKED = 20
# Protection relays take a second harmonic of 15% in the current for inrush.
INRUSH_SECOND_HARMONIC = 0.15
INRUSH_ODD_OVER_EVEN = 0.5

CELLS_PER_CYCLE = 8
CYCLES_PER_BLOCK = 3
# A knock's peak must reach this many times the signal's RMS, and this many times the usual peak between knocks.
KNOCK_OVER_SIGNAL, KNOCK_OVER_USUAL = 0.7, 5.0
KNOCKING_BLOCK_SHARE = 0.4
LOCKED_TO_MAINS = 0.7


def line_powers(spectrum: Spectrum, mains_hz: float, orders: NDArray[np.int64]) -> Floats:
    """The peak power at each of the first multiples of the mains frequency, or 0 where none stands out.

    Shaped (channels, orders). Each line is compared with the median of the bins nearer to it than to any other.
    """
    orders = orders[:ORDERS_CHECKED]
    spacing = mains_hz / spectrum.bin_hz
    offsets = np.arange(-int(spacing / 2), int(spacing / 2) + 1)
    bins = np.minimum(np.rint(orders * spacing).astype(np.int64)[:, None] + offsets, spectrum.power.shape[1] - 1)
    around = spectrum.power[:, bins]
    peaks = (around * (np.abs(offsets) <= MAINS_TOLERANCE * spacing * orders[:, None] + 0.5)).max(axis=2)
    # In a short window a line's own lobe fills half of its bins, so the quietest stand in for the floor.
    middle = len(offsets) // 2 if len(offsets) > 12 else 0
    floors = np.partition(around, middle, axis=2)[:, :, middle]
    least = LEAST_LINE_SHARE * spectrum.power.max(axis=1, keepdims=True)
    return peaks * (peaks > np.maximum(LINE_OVER_FLOOR * floors, least))


def has_any_line(power: Floats) -> bool:
    blocks = power[2 : 2 + (len(power) - 2) // 30 * 30].reshape(-1, 30)
    return bool((blocks.max(axis=1) > 2 * LINE_OVER_FLOOR * np.median(blocks, axis=1)).any())


def current_shows_inrush(lines: Floats) -> bool:
    return bool(len(lines) > 1 and lines[1] > INRUSH_SECOND_HARMONIC**2 * lines[0] > 0)


def vibration_shows_inrush(lines: Floats) -> bool:
    """Unequal half-cycles put lines at odd multiples of the mains frequency. `lines` is summed over the axes."""
    return bool(lines[0::2].sum() > INRUSH_ODD_OVER_EVEN**2 * lines[1::2].sum() > 0)


def knocks(samples: Floats, cycle_samples: float) -> Literal["none", "isolated", "repeated"]:
    """What is left when each mains cycle is taken from the next. `samples` has no mean.

    A rattle that strikes at the same point of every cycle is the transformer's own, and counts as none.
    """
    lag = round(cycle_samples)
    cell = max(lag // CELLS_PER_CYCLE, 1)
    block = CELLS_PER_CYCLE * CYCLES_PER_BLOCK
    blocks = (len(samples) - lag) // (cell * block)
    if blocks < 1:
        return "none"
    change = np.abs(samples[lag:] - samples[:-lag])[-blocks * block * cell :]
    least = KNOCK_OVER_SIGNAL * np.sqrt(np.square(samples).mean())
    if change.max() < least:
        return "none"
    peaks = change.reshape(-1, cell).max(axis=1)
    struck = peaks > max(least, KNOCK_OVER_USUAL * np.quantile(peaks, 0.3))
    if not struck.any():
        return "none"
    if struck.reshape(blocks, block).any(axis=1).mean() < KNOCKING_BLOCK_SHARE:
        return "isolated"
    phases = np.exp(4j * np.pi * np.flatnonzero(struck) * cell / cycle_samples)
    return "none" if abs(phases.mean()) > LOCKED_TO_MAINS else "repeated"
