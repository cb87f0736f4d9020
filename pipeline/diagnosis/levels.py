"""Overall vibration levels, which need no model."""

import numpy as np

from humwatch.daq.stream import Samples, Stream, Window
from humwatch.pipeline.diagnosis.features.centred import Centred, centre
from humwatch.pipeline.diagnosis.quality.samples import LEAST_MARKER
from humwatch.pipeline.diagnosis.units import in_g


def levels_of(window: Window, centred: Centred | None = None) -> dict[str, float]:
    """RMS about the mean for each vibration channel that has one, in the channel's unit. `centred` is the gate's."""
    if window.data.shape[1] < window.stream.window_samples:
        return {}
    means, rms, _ = centred or centre(window.data)[1]
    # No sample lies further from zero than this.
    unmarked = (np.abs(means) + rms * np.sqrt(window.data.shape[1]) < LEAST_MARKER / 2).tolist()
    levels = {
        window.stream.channels[row].name: float(rms[row]) if unmarked[row] else _level(window.data[row])
        for row in window.stream.rows("vibration")
    }
    return {name: level for name, level in levels.items() if level is not None}


def levels_in_g(levels: dict[str, float], stream: Stream) -> dict[str, float]:
    """Of the channels whose unit is one of acceleration."""
    converted = {each.name: in_g(levels[each.name], each.unit) for each in stream.channels if each.name in levels}
    return {name: level for name, level in converted.items() if level is not None}


def _level(samples: Samples) -> float | None:
    """A severe fault may overload the input, so missing and marked samples neither hide the level nor count in it."""
    usable = np.abs(samples) < LEAST_MARKER
    return float(samples[usable].std(dtype=np.float64)) if usable.mean() > 0.5 else None
