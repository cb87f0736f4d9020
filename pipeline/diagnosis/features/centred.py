"""What the gate and every method start from: each channel's mean, and the RMS and spectrum about it."""

from typing import NamedTuple

import numpy as np

from humwatch.daq.stream import Samples
from humwatch.pipeline.diagnosis.features.spectrum import Spectrum, spectrum_of
from humwatch.pipeline.diagnosis.features.statistics import Floats, mean, rms


class Centred(NamedTuple):
    """Of one window, or of several along a first axis. A channel that is not finite has a mean of NaN, and zeros."""

    means: Floats
    rms: Floats
    spectrum: Spectrum | None

    def of(self, place: int) -> "Centred":
        return Centred(self.means[place], self.rms[place], self.spectrum and self.spectrum[place])


def centre(samples: Samples, spectrum_at_hz: float | None = None) -> tuple[Floats, Centred]:
    """The samples without their means, and what is worth keeping of them. Given the rate, it takes the spectrum."""
    with np.errstate(invalid="ignore"):
        data = samples.astype(np.float64, order="C")
        means = mean(data)
        data -= means[..., None]
    if (spoiled := ~np.isfinite(means)).any():
        data[spoiled], means[spoiled] = 0, np.nan
    return data, Centred(means, rms(data), spectrum_of(data, spectrum_at_hz) if spectrum_at_hz else None)
