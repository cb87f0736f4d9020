"""One-sided saturation of the core. Inrush dies away, and DC bias stays."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.features.spectrum import LOBE, line_orders, spectrum_of
from humwatch.pipeline.diagnosis.features.statistics import dot, energy
from humwatch.pipeline.diagnosis.quality.hum import around_lines, floors_of
from humwatch.pipeline.diagnosis.verdict import Reason

# Protection relays take a second harmonic of 15% in the current for saturation.
SECOND_HARMONIC = 0.15
# Inrush falls by a factor of e within this time, and by this much at least from one half of a window to the next.
SLOWEST_INRUSH_SECONDS, LEAST_FALL = 30.0, 0.005
# Saturation that grows by this much within a window has just been switched on.
ONSET = 0.25
# Ratios of odd to even amplitude: below the first there is no inrush to speak of; above the second it may still grow.
FAINT_ODD_LINES, STRONG_ODD_LINES = 0.005, 0.1
# From one half of a window to the next, as a share of the odd lines and in standard deviations of the noise.
INRUSH_CHANGE, INRUSH_SIGNIFICANCE = 0.05, 6.0


def in_current(
    samples: Floats, lines: list[float], power: Floats, rate_hz: float, mains_hz: float
) -> Literal[Reason.INRUSH, Reason.DC_BIAS] | None:
    """Follows the second harmonic in blocks of two cycles, where the taper's first null lies on the fundamental."""
    if not lines[1] > SECOND_HARMONIC**2 * lines[0] > 0:
        return None
    length = round(2 * rate_hz / mains_hz)
    probe = np.hanning(length + 1)[:-1] * np.exp(-4j * np.pi * mains_hz / rate_hz * np.arange(length))
    # Each block starts on a whole cycle, so that what leaks from other lines is the same in all.
    starts = np.rint(np.arange(0, len(samples) - length + 0.5, rate_hz / mains_hz)).astype(np.int64)
    sizes = np.abs(samples[starts[:, None] + np.arange(length)] @ probe)
    half = len(sizes) // 2
    fall = 1 - sizes[-half:].mean() / max(sizes[:half].mean(), 1e-300)
    noise = INRUSH_SIGNIFICANCE * np.sqrt(2 * np.median(power) / lines[1])
    least_fall = max((len(sizes) - half) / mains_hz / SLOWEST_INRUSH_SECONDS, LEAST_FALL)
    decays = fall > max(1 - np.exp(-least_fall), noise)
    began = sizes[0] < (1 - ONSET - noise * np.sqrt(half)) * sizes.max()
    return Reason.INRUSH if decays or began else Reason.DC_BIAS


def vibration_shows_inrush(
    data: Floats, lines: Floats, weights: Floats, rate_hz: float, mains_hz: float
) -> NDArray[np.bool_]:
    """Unequal half-cycles put lines at odd multiples of the mains frequency. Those of inrush die away.

    Steady odd lines are left to the methods, since many a healthy installation has them. The answer is for each
    window. `weights` is shaped (windows, channels), and says what each channel's power counts for.
    """
    lines, half = lines * weights[..., None], data.shape[2] // 2
    odd, even = (lines[..., first::2].sum(axis=2).sum(axis=1) for first in (0, 1))
    orders = line_orders(rate_hz, half / rate_hz, mains_hz)[: lines.shape[2]]
    present = (lines[..., : len(orders) : 2] > 0) & (odd > FAINT_ODD_LINES**2 * even)[:, None, None]
    if not (rows := present.any(axis=2)).any():
        return np.zeros(len(data), bool)
    halves = spectrum_of(data[rows, : 2 * half].reshape(-1, 2, half), rate_hz)
    around, could_be_line = around_lines(halves, mains_hz, orders)
    lobes = could_be_line | (np.abs(np.arange(around.shape[3]) - around.shape[3] // 2) <= LOBE[-1])
    powers = np.zeros((*rows.shape, 3, present.shape[2]))
    powers[rows, :2] = (around[:, :, ::2] * lobes[::2]).sum(axis=3)
    powers[rows, 2] = floors_of(around[:, :, ::2]).sum(axis=1) * 1.5
    sizes = np.sqrt(powers * (present * weights[..., None])[:, :, None])
    before, after, noise = (np.ascontiguousarray(sizes[:, :, part]).reshape(len(data), -1) for part in range(3))
    fall = np.where((odd < STRONG_ODD_LINES**2 * even)[:, None], before - after, np.abs(before - after))
    chance = INRUSH_SIGNIFICANCE * np.sqrt(energy(before * noise))
    return dot(before, fall) > np.maximum(INRUSH_CHANGE * energy(before), chance)
