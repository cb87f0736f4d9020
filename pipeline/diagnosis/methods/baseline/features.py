"""What a baseline measures: the spectral fingerprint and, with a voltage waveform, every line as a phasor."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.stream import Role
from humwatch.pipeline.diagnosis.features.fingerprint import LINE_FLOOR, ODD_LINE_FLOOR, Layout, fingerprint
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Floats, Signals
from humwatch.pipeline.diagnosis.features.spectrum import LOBE, Spectrum, line_bins, spectrum_of
from humwatch.pipeline.diagnosis.features.statistics import log
from humwatch.pipeline.diagnosis.methods import spectral
from humwatch.pipeline.diagnosis.methods.interface import Measurement, Recipe

Phasors = NDArray[np.complex128]
# A supply channel with less of its power at the mains frequency holds a meter's reading, which has no phase.
WAVEFORM_SHARE = 0.5
# What is under this share of a sensor's whole hum is not told apart.
LEAST_SHARE_OF_HUM = 0.001
SUPPLY: tuple[Role, ...] = ("voltage", "current")


def may_have_phase(recipe: Recipe) -> bool:
    return "voltage" in recipe.wired and len(spectral.layout_for(recipe).orders) > 0


def feature_count(recipe: Recipe) -> int:
    layout = spectral.layout_for(recipe)
    return spectral.feature_count(recipe) + may_have_phase(recipe) * (3 * layout.axes + 4) * len(layout.orders)


def padded(features: Floats, recipe: Recipe) -> Floats:
    """Version 1 measured no phases, and zeros stand for none."""
    return np.pad(features, [(0, 0)] * (features.ndim - 1) + [(0, feature_count(recipe) - features.shape[-1])])


def sharing_key(recipe: Recipe) -> Hashable:
    return ("phasors", spectral.sharing_key(recipe)) if may_have_phase(recipe) else spectral.sharing_key(recipe)


def measure(signals: Signals, recipe: Recipe) -> Measurement:
    """`spectral`'s features, then the phasors, their drivers and their blur. A failed channel's features are NaN."""
    layout = spectral.layout_for(recipe)
    if failed := list(signals.failed_axes):
        # A usable axis stands in, so that the failed one cannot mislead the search for the mains frequency.
        usable = next(axis for axis in range(layout.axes) if axis not in failed)
        signals = replace(
            signals, data=signals.data[[usable if axis in failed else axis for axis in range(layout.axes)]]
        )
    spectrum = spectrum_of(signals.data, signals.rate_hz)
    levels, mains_hz = fingerprint(signals, layout, spectrum)
    levels[: layout.axes * layout.per_axis].reshape(layout.axes, -1)[failed] = np.nan
    operating = dict(zip(OPERATING, signals.operating, strict=True))
    parts = [levels, np.array([operating[role] for role in recipe.operating])]
    parts.append(spectral.excitation(signals, mains_hz, recipe))
    if mains_hz is not None and may_have_phase(recipe):
        parts.append(_phase_features(signals, spectrum, mains_hz, layout, operating))
    return Measurement(np.concatenate(parts), {} if mains_hz is None else {"mains_hz": round(mains_hz, 4)})


def _phase_features(
    signals: Signals, spectrum: Spectrum, mains_hz: float, layout: Layout, operating: dict[Role, float]
) -> Floats:
    orders, roles = layout.orders, SUPPLY
    waves: Floats = np.array([signals.supply.get(role, np.zeros(signals.data.shape[1], np.float32)) for role in roles])
    bins = line_bins(spectrum, mains_hz, orders)
    around = np.concatenate([spectrum.values[:, bins], spectrum_of(waves, signals.rate_hz).values[:, bins]])
    phasors, blur = _fit_tones(around, bins, orders * mains_hz / spectrum.bin_hz)
    is_wave = [
        abs(its[0]) ** 2 > WAVEFORM_SHARE * operating[role] ** 2 for role, its in zip(roles, phasors[-2:], strict=True)
    ]
    if not is_wave[0]:
        return np.zeros((3 * layout.axes + 4) * len(orders))
    # Line k turns back by k times the voltage's angle at the moment when its own channel was sampled.
    skews = np.array([*signals.axis_skews, *(signals.supply_skews.get(role, 0.0) for role in roles)])
    angles = np.angle(phasors[-2, 0]) + 2 * np.pi * mains_hz * (skews - skews[-2])
    phasors *= np.exp(-1j * np.outer(angles, orders))
    # The core feels the flux, which is the integral of the voltage.
    phasors[-2] /= 1j * orders
    phasors[-1] *= is_wave[1]
    phasors[-2:] = _squared(phasors[-2:])
    return np.concatenate([phasors.ravel().view(np.float64), blur[:-2].ravel()])


def _fit_tones(around: Phasors, bins: NDArray[np.int64], places: Floats) -> tuple[Phasors, Floats]:
    """Each line's RMS phasor at the window's middle, and the power beside it that a steady tone does not explain."""
    # A whole-bin offset would make the Hann kernel 0 / 0.
    offsets = bins - places[:, None] + 1e-7
    kernel = np.sinc(offsets) / (1 - offsets * offsets) * (1 - 2 * (bins % 2))
    kernel /= np.sqrt(np.square(kernel).sum(axis=1, keepdims=True))
    phasors = np.einsum("ckb,kb->ck", around, kernel)
    return phasors, np.maximum(np.square(np.abs(around)).sum(axis=2) - np.square(np.abs(phasors)), 0)


def _squared(lines: Phasors) -> Phasors:
    """The lines of a wave's square, which is what a force follows."""
    count = lines.shape[1]
    padded = np.zeros((len(lines), 2 * count + 1), np.complex128)
    padded[:, 1 : count + 1] = lines
    return np.fft.rfft(np.square(np.fft.irfft(padded, norm="forward")), norm="forward")[:, 1 : count + 1]


@dataclass(frozen=True, eq=False)
class Observed:
    """Rows of features, by name. Each array is shaped (windows, sensors, count) unless it says otherwise."""

    features: Floats
    recipe: Recipe

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.int64]) -> Self:
        return type(self)(self.features[rows], self.recipe)

    @cached_property
    def layout(self) -> Layout:
        return spectral.layout_for(self.recipe)

    @property
    def lines(self) -> int:
        return len(self.layout.orders)

    @cached_property
    def logs(self) -> Floats:
        """Each sensor's part of the fingerprint. It is a view."""
        layout = self.layout
        return self.features[:, : layout.axes * layout.per_axis].reshape(len(self), layout.axes, layout.per_axis)

    @cached_property
    def _amplitudes(self) -> Floats:
        return np.exp(self.logs[..., : self.lines + self.layout.bands + 1])

    @property
    def bands(self) -> Floats:
        return self._amplitudes[..., self.lines : -1]

    @property
    def rms(self) -> Floats:
        """Shaped (windows, sensors)."""
        return self._amplitudes[..., -1]

    @cached_property
    def operating(self) -> dict[Role, Floats]:
        return dict(zip(self.recipe.operating, self.features[:, self.layout.size :].T, strict=False))

    @cached_property
    def _complex(self) -> Phasors:
        first, rows = spectral.feature_count(self.recipe), self.layout.axes + 2
        return self.features[:, first : first + 2 * rows * self.lines].view(np.complex128).reshape(len(self), rows, -1)

    @property
    def drivers(self) -> Phasors:
        """The lines of the flux squared and of the current squared, shaped (windows, 2, lines)."""
        return self._complex[:, -2:]

    @property
    def has_phase(self) -> NDArray[np.bool_]:
        """One for each window."""
        return self.drivers[:, 0, 1] != 0 if may_have_phase(self.recipe) else np.zeros(len(self), bool)

    @property
    def uneven_current(self) -> Floats:
        """About the amperes of the current's second harmonic, one for each window."""
        return np.abs(self.drivers[:, 1, 0]) / np.sqrt(np.abs(self.drivers[:, 1, 1]) + 1e-300)

    def values(self, phased: bool) -> NDArray[Any]:
        """What is modelled: the lines as phasors or as amplitudes or, with no mains frequency, the logarithms."""
        if not self.lines:
            return self.logs
        return self._complex[:, :-2] if phased else self._lines

    @cached_property
    def _lines(self) -> Floats:
        """The fingerprint lifts weak odd lines to a share of the even ones, and would hide what they tell."""
        return self._with_odd_floor(self._amplitudes[..., : self.lines], ODD_LINE_FLOOR, LEAST_SHARE_OF_HUM)

    def as_in_fingerprint(self, lines: Floats) -> Floats:
        """The logarithms from which `values` would give these amplitudes."""
        return log(self._with_odd_floor(lines, LEAST_SHARE_OF_HUM, ODD_LINE_FLOOR))

    def _with_odd_floor(self, lines: Floats, old_share: float, new_share: float) -> Floats:
        powers, noise = np.square(lines), LINE_FLOOR * np.asarray(self.noise(False))
        even = np.maximum(powers - noise, 0)[..., 1::2].sum(axis=2, keepdims=True)
        powers[..., 0::2] = np.maximum(powers[..., 0::2] - old_share**2 * even, noise[..., 0::2]) + new_share**2 * even
        return np.sqrt(powers)

    def noise(self, phased: bool) -> Floats | float:
        """The power in each value that is not the transformer's line: a fan, a knock, the sensor's own noise."""
        if not self.lines:
            return 0.0
        layout = self.layout
        if phased:
            return self.features[:, -layout.axes * self.lines :].reshape(len(self), layout.axes, -1)
        band_hz = layout.rate_hz / 2 / layout.bands
        return np.square(self.bands[..., (layout.line_hz // band_hz).astype(int)]) * (
            len(LOBE) / layout.window_seconds / band_hz
        )
