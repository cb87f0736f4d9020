"""The Hann spectrum of a window, its mains frequency and the lines at that frequency's multiples."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from humwatch.pipeline.diagnosis.features.statistics import Floats, dot

# Grids rarely stray by more than 0.5 Hz.
MAINS_TOLERANCE = 0.01
TOP_LINE_HZ = 2000.0
# A Hann window spreads a line over two bins either side.
LOBE = np.arange(-2, 3)


@lru_cache(maxsize=8)
def _taper(samples: int, precision: np.dtype) -> Floats:
    """A periodic Hann window, scaled so that the bins' powers add up to the signal's mean square."""
    taper = np.hanning(samples + 1)[:-1]
    return (taper * np.sqrt(2 / np.square(taper).sum())).astype(precision)


@dataclass(eq=False)
class Spectrum:
    # Shaped (axes, bins), or (windows, axes, bins).
    values: NDArray[np.complex128]
    bin_hz: float
    _power: Floats | None = None

    def __getitem__(self, rows: Any) -> "Spectrum":
        return Spectrum(self.values[rows], self.bin_hz)

    @property
    def power(self) -> Floats:
        # Before Python 3.12, `cached_property` lets only one thread at a time do this for any spectrum.
        if self._power is None:
            self._power = power_of(self.values)
        return self._power


def spectrum_of(data: Floats, rate_hz: float) -> Spectrum:
    """`data` is shaped (..., samples) and has no mean."""
    samples = data.shape[-1]
    # With a norm, NumPy keeps single precision single.
    values = np.fft.rfft(data * _taper(samples, np.result_type(data, np.float32)), norm="ortho")
    return Spectrum(values, rate_hz / samples)


def power_of(values: NDArray[np.complex128]) -> Floats:
    power = np.square(values.real)
    power += np.square(values.imag)
    return power


def line_orders(rate_hz: float, window_seconds: float, mains_hz: float | None) -> NDArray[np.int64]:
    """The multiples of the mains frequency that can be measured. None if the window is too short to part them."""
    if mains_hz is None or mains_hz * window_seconds < 4.5:
        return np.arange(0)
    # The odd factor keeps every common rate clear of a boundary, so 6000.6 S/s has the same lines as 6000.
    return np.arange(1, int(min(TOP_LINE_HZ, 0.4437 * rate_hz) / mains_hz) + 1)


def track_mains(spectrum: Spectrum, nominal_hz: float, orders: NDArray[np.int64]) -> Floats:
    """The mains frequency in each window, from all lines of all axes.

    A comb finds it to a fraction of a bin. Each line is then placed by the three-bin rule that is exact for a Hann
    window, and the lines vote with the weight of their power times their order squared.
    """
    nominal = nominal_hz / spectrum.bin_hz
    candidates, teeth, shares = _comb(nominal, len(orders))
    power = spectrum.power[..., : teeth[-1, -1] + 3].sum(axis=-2)
    magnitude = np.sqrt(power).reshape(-1, power.shape[-1])
    comb = magnitude.take(teeth, axis=1).sum(axis=2) + dot(np.diff(magnitude).take(teeth, axis=1), shares)
    fundamental = candidates[comb.argmax(axis=1)]
    starts = np.arange(len(magnitude))[:, None] * magnitude.shape[1]
    for _ in range(2):
        bins = np.rint(fundamental[:, None] * orders).astype(np.int64)
        below, at, above = (magnitude.take(starts + bins + step) for step in (-1, 0, 1))
        places = bins + 2 * (above - below) / np.maximum(below + 2 * at + above, 1e-300)
        weights = np.square(at * orders)
        whole = weights.sum(axis=1)
        voted = np.divide(dot(places / orders, weights), whole, out=np.full(len(whole), nominal), where=whole > 0)
        fundamental = np.minimum(np.maximum(voted, candidates[0]), candidates[-1])
    return (fundamental * spectrum.bin_hz).reshape(power.shape[:-1])


@lru_cache(maxsize=16)
def _comb(nominal: float, lines: int) -> tuple[Floats, NDArray[np.int64], Floats]:
    """The fundamentals to try, in bins; the bin below each of their lines; and how far past that bin the line lies."""
    steps = int(np.ceil(2 * MAINS_TOLERANCE * nominal * lines))
    candidates = nominal * (1 + MAINS_TOLERANCE * np.linspace(-1, 1, 2 * steps + 1))
    shares, teeth = np.modf(np.outer(candidates, np.arange(1, lines + 1)))
    return candidates, teeth.astype(np.int64), shares


def line_bins(spectrum: Spectrum, mains_hz: Floats | float, orders: NDArray[np.int64]) -> NDArray[np.int64]:
    """The bins that hold each line, shaped (lines, 5), or (windows, lines, 5)."""
    return np.rint(np.multiply.outer(mains_hz, orders) / spectrum.bin_hz).astype(np.int64)[..., None] + LOBE


def at_bins(values: NDArray[Any], bins: NDArray[np.int64]) -> NDArray[Any]:
    """From (windows, axes, bins), each window's own `bins`, which are shaped (windows, ...), on every axis."""
    starts = np.arange(0, values.size, values.shape[2]).reshape(*values.shape[:2], *[1] * (bins.ndim - 1))
    return values.take(starts + bins[:, None])
