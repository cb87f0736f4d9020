"""What the gate and every method start from: each channel without its mean, and its spectrum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from humwatch.daq.stream import Samples
from humwatch.pipeline.diagnosis.features.spectrum import Spectrum, spectrum_of
from humwatch.pipeline.diagnosis.features.statistics import Floats, rms


class Centred(NamedTuple):
    """Of one window, or of several along a first axis. A channel that is not finite has zeros, and a mean of NaN."""

    data: Floats
    means: Floats
    rms: Floats
    spectrum: Spectrum | None

    def of(self, place: int) -> "Centred":
        return Centred(self.data[place], self.means[place], self.rms[place], self.spectrum and self.spectrum[place])


def centred_of(samples: Samples | Sequence[Samples], spectrum_at_hz: float | None = None) -> Centred:
    """Given the rate, it takes the spectrum too."""
    with np.errstate(invalid="ignore"):
        data = np.array(samples, np.float64, order="C")
        means = data.mean(axis=-1)
        data -= means[..., None]
    if (spoiled := ~np.isfinite(means)).any():
        data[spoiled], means[spoiled] = 0, np.nan
    return Centred(data, means, rms(data), spectrum_of(data, spectrum_at_hz) if spectrum_at_hz else None)
