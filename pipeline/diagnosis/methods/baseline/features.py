"""What a baseline measures: the spectral fingerprint and, with a voltage waveform, every line as a phasor."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.stream import Role
from humwatch.pipeline.diagnosis.features.fingerprint import LINE_FLOOR, ODD_LINE_FLOOR, Layout
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Floats, Signals, stacked
from humwatch.pipeline.diagnosis.features.spectrum import LOBE, Spectrum, at_bins, line_bins, power_of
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


def measure(batch: Sequence[Signals], recipe: Recipe) -> list[Measurement]:
    """`spectral`'s features, then the phasors, their drivers and their blur. A failed channel's features are NaN."""
    layout = spectral.layout_for(recipe)
    data, spectrum = stacked([_with_stand_ins(signals) for signals in batch])
    features, mains_hz = spectral.features_of(batch, data, spectrum, recipe)
    for its, signals in zip(features, batch, strict=True):
        for axis in signals.failed_axes:
            its[axis * layout.per_axis : (axis + 1) * layout.per_axis] = np.nan
    if mains_hz is not None and may_have_phase(recipe):
        features = np.hstack([features, _phase_features(batch, spectrum, mains_hz, layout.orders)])
    return spectral.measurements_of(features, mains_hz)


def _with_stand_ins(signals: Signals) -> Signals:
    """A usable axis stands in, so that a failed one cannot mislead the search for the mains frequency."""
    if not (failed := signals.failed_axes):
        return signals
    axes = range(len(signals.data))
    usable = next(axis for axis in axes if axis not in failed)
    return replace(signals, data=signals.data[[usable if axis in failed else axis for axis in axes]])


def _phase_features(
    batch: Sequence[Signals], spectrum: Spectrum, mains_hz: Floats, orders: NDArray[np.int64]
) -> Floats:
    bins = line_bins(spectrum, mains_hz, orders)
    supply = np.zeros((len(batch), len(SUPPLY), *bins.shape[1:]), np.complex128)
    for place, signals in enumerate(batch):
        for row, role in enumerate(SUPPLY):
            if its := signals.supply_spectrum(role):
                supply[place, row] = its.values[bins[place]]
    around = np.concatenate([at_bins(spectrum.values, bins), supply], axis=1)
    phasors, blur = _fit_tones(around, bins, np.outer(mains_hz, orders) / spectrum.bin_hz)
    rms = np.array([its.operating for its in batch])[:, [list(OPERATING).index(role) for role in SUPPLY]]
    is_wave = power_of(phasors[:, -2:, 0]) > WAVEFORM_SHARE * rms * rms
    # Line k turns back by k times the voltage's angle at the moment when its own channel was sampled.
    skews = np.array([[*its.axis_skews, *(its.supply_skews.get(role, 0.0) for role in SUPPLY)] for its in batch])
    angles = np.angle(phasors[:, -2, :1]) + 2 * np.pi * mains_hz[:, None] * (skews - skews[:, -2:-1])
    phasors *= np.exp(-1j * (angles[..., None] * orders))
    # The core feels the flux, which is the integral of the voltage.
    phasors[:, -2] /= 1j * orders
    phasors[:, -1] *= is_wave[:, 1:]
    phasors[:, -2:] = _squared(phasors[:, -2:])
    parts = phasors.reshape(len(batch), -1).view(np.float64), blur[:, :-2].reshape(len(batch), -1)
    return np.where(is_wave[:, :1], np.hstack(parts), 0.0)


def _fit_tones(around: Phasors, bins: NDArray[np.int64], places: Floats) -> tuple[Phasors, Floats]:
    """Each line's RMS phasor at the window's middle, and the power beside it that a steady tone does not explain."""
    # A whole-bin offset would make the Hann kernel 0 / 0.
    offsets = bins - places[..., None] + 1e-7
    kernel = np.sinc(offsets) / (1 - offsets * offsets) * (1 - 2 * (bins % 2))
    kernel /= np.sqrt(np.square(kernel).sum(axis=-1, keepdims=True))
    phasors = (around * kernel[:, None]).sum(axis=-1)
    return phasors, np.maximum(power_of(around).sum(axis=-1) - power_of(phasors), 0)


def _squared(lines: Phasors) -> Phasors:
    """The lines of a wave's square, which is what a force follows."""
    count = lines.shape[-1]
    padded = np.zeros((*lines.shape[:-1], 2 * count + 1), np.complex128)
    padded[..., 1 : count + 1] = lines
    return np.fft.rfft(np.square(np.fft.irfft(padded, norm="forward")), norm="forward")[..., 1 : count + 1]


@dataclass(frozen=True, eq=False)
class Observed:
    """Rows of features, by name. Each array is shaped (windows, sensors, count) unless it says otherwise."""

    features: Floats
    recipe: Recipe

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.int64] | list[int] | slice) -> Self:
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
