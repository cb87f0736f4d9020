"""The spectral features that `spectral` and `baseline` share: lines, bands and the established indicators.

Every level is the natural logarithm of an RMS amplitude in the channel's unit, so a change of gain is a shift.
With A_k the amplitude at k times the mains frequency, the indicators are these:

- The 2f share is A_2^2 / sum of A_k^2.
- THD is sqrt(A_4^2 + A_6^2 + ...) / A_2.
- The odd/even ratio is sqrt(sum of odd A_k^2 / sum of even A_k^2).
- The frequency complexity is -sum of p ln p, where p is each even line's share of their power.

The coupling is the in-phase and quadrature correlation of each axis with the next.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.features.spectrum import (
    LOBE,
    Spectrum,
    at_bins,
    line_bins,
    line_orders,
    power_of,
    track_mains,
)
from humwatch.pipeline.diagnosis.features.statistics import TINY, crest_factor, dot, kurtosis, log, rms

LEAST_BINS_PER_BAND = 4
# Bins nearer to a line than this share of the lines' spacing are left out of the bands.
LINE_SKIRT = 0.15
# A line is read as no less than a few times the noise in its bins, where its logarithm would be wild.
LINE_FLOOR = 3.0
# Odd lines are read as no less than this share of the even ones, which the last of an inrush stays under.
ODD_LINE_FLOOR = 0.02
# Anything this far below an axis's whole power is rounding.
DYNAMIC_RANGE = 1e-14
SHAPE = ("RMS", "crest factor", "kurtosis")
INDICATORS = ("2f share", "THD", "odd/even ratio", "frequency complexity")


@dataclass(frozen=True)
class Layout:
    """Which feature is where. Each axis has lines, bands and indicators; the axes' couplings come last."""

    axes: int
    rate_hz: float
    window_seconds: float
    mains_hz: float | None
    most_bands: int

    @cached_property
    def orders(self) -> np.ndarray:
        orders = line_orders(self.rate_hz, self.window_seconds, self.mains_hz)
        return orders if len(orders) > 1 else orders[:0]

    @cached_property
    def bands(self) -> int:
        bins = round(self.rate_hz * self.window_seconds) // 2
        # Between lines, a band must be wide enough to hold something besides one line's skirt.
        widest = int(self.rate_hz / 2 / (0.75 * self.line_hz[0])) if len(self.orders) else bins
        return max(min(self.most_bands, bins // LEAST_BINS_PER_BAND, widest), 1)

    @property
    def line_hz(self) -> Floats:
        return self.orders * float(self.mains_hz or 0)

    @property
    def band_edges_hz(self) -> Floats:
        return np.linspace(0, self.rate_hz / 2, self.bands + 1)

    @property
    def indicators(self) -> tuple[str, ...]:
        return SHAPE + INDICATORS if len(self.orders) else SHAPE

    @property
    def per_axis(self) -> int:
        return len(self.orders) + self.bands + len(self.indicators)

    @cached_property
    def is_level(self) -> np.ndarray:
        """Which of an axis's features a change of gain shifts: the lines, the bands and the RMS."""
        return np.arange(self.per_axis) <= len(self.orders) + self.bands

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Each axis with the next, in a ring."""
        return [(axis, (axis + 1) % self.axes) for axis in range(self.axes if self.axes > 2 else self.axes - 1)]

    @property
    def size(self) -> int:
        return self.axes * self.per_axis + 2 * len(self.pairs)

    def split(self, features: np.ndarray) -> list[np.ndarray]:
        """One window's lines, bands and indicators, each shaped (axes, count)."""
        by_axis = features[: self.axes * self.per_axis].reshape(self.axes, self.per_axis)
        return np.split(by_axis, [len(self.orders), len(self.orders) + self.bands], axis=1)


layout_of = lru_cache(maxsize=256)(Layout)


def fingerprints(data: Floats, spectrum: Spectrum, layout: Layout) -> tuple[Floats, Floats | None]:
    """Each window's features, and the mains frequency that was found in it. `data` is (windows, axes, samples)."""
    whole, count = spectrum.power.sum(axis=2), spectrum.power.shape[2]
    least, starts = DYNAMIC_RANGE * whole[..., None], np.arange(layout.bands) * count // layout.bands
    shape = log(np.stack([rms(data), crest_factor(data), kurtosis(data)], axis=2))
    if not (layout.mains_hz and len(layout.orders)):
        mains_hz, parts = None, [log(np.add.reduceat(spectrum.power, starts, axis=2) + least) / 2, shape]
    else:
        mains_hz = track_mains(spectrum, layout.mains_hz, layout.orders)
        bins = line_bins(spectrum, mains_hz, layout.orders)
        floors = _floors(spectrum, mains_hz, starts)
        noise = len(LOBE) * at_bins(floors, np.searchsorted(starts, bins[..., 2], side="right") - 1)
        lines = at_bins(spectrum.power, bins).sum(axis=3)
        lines[..., 0::2] += ODD_LINE_FLOOR**2 * lines[..., 1::2].sum(axis=2, keepdims=True)
        levels = log(np.concatenate([lines + LINE_FLOOR * noise, floors * count / layout.bands], axis=2) + least) / 2
        parts = [levels, shape, _indicators(np.maximum(lines - noise, noise) + least)]
    by_axis = np.concatenate(parts, axis=2).reshape(len(data), -1)
    return np.concatenate([by_axis, _couplings(spectrum, whole, layout)], axis=1), mains_hz


def _floors(spectrum: Spectrum, mains_hz: Floats, starts: np.ndarray) -> Floats:
    """The mean power per bin of what lies between the lines, in each band."""
    # A second Hann window, applied as a filter across bins, sinks the skirts of strong lines below the noise.
    parts = spectrum.values.view(np.float64)
    twice = parts[..., :-4] + parts[..., 4:]
    twice *= -0.5
    twice += parts[..., 2:-2]
    power = power_of(twice.view(np.complex128))
    multiples = np.arange(1, power.shape[2] + 1) * spectrum.bin_hz / mains_hz[:, None, None]
    multiples -= np.rint(multiples)
    between = np.greater(np.abs(multiples, out=multiples), LINE_SKIRT, out=multiples)
    power *= between
    starts = np.maximum(starts - 1, 0)
    # 35/12 is the power that the second window adds to noise.
    return np.add.reduceat(power, starts, axis=2) / np.maximum(np.add.reduceat(between, starts, axis=2), 1) / (35 / 12)


def _indicators(line_powers: Floats) -> Floats:
    """In the order of INDICATORS; all but the complexity as logarithms."""
    odd, even = line_powers[..., 0::2], line_powers[..., 1::2]
    shares = even / even.sum(axis=2, keepdims=True)
    return np.stack(
        [
            log(even[..., 0] / line_powers.sum(axis=2)),
            log(even[..., 1:].sum(axis=2) / even[..., 0]) / 2,
            log(odd.sum(axis=2) / even.sum(axis=2)) / 2,
            -(shares * log(shares)).sum(axis=2),
        ],
        axis=2,
    )


def _couplings(spectrum: Spectrum, powers: Floats, layout: Layout) -> Floats:
    """How far each axis moves in phase, and in quadrature, with the next: the direction of the motion."""
    values, sizes = spectrum.values, np.maximum(np.sqrt(powers), TINY)
    couplings = np.empty((len(values), 2, len(layout.pairs)))
    for place, (a, b) in enumerate(layout.pairs):
        one, other = values[:, a], values[:, b]
        couplings[:, 0, place] = dot(one.view(np.float64), other.view(np.float64))
        couplings[:, 1, place] = dot(one.real, other.imag) - dot(one.imag, other.real)
        couplings[..., place] /= (sizes[:, a] * sizes[:, b])[:, None]
    return couplings.reshape(len(values), -1)
