"""The level of each multiple of the mains frequency, from the spectrum that the quality gate has already taken."""

import numpy as np

from humwatch.daq.stream import Stream
from humwatch.pipeline.diagnosis.features.spectrum import LOBE, line_orders
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.quality.hum import around_lines

# By channel name, then by nominal frequency in Hz.
Harmonics = dict[str, dict[int, float]]


def harmonics_of(stream: Stream, quality: Quality) -> Harmonics:
    """RMS in the channel's unit, up to the 20th multiple, for each vibration channel that passed the gate."""
    if quality.centred is None or (spectrum := quality.centred.spectrum) is None or not stream.mains_hz:
        return {}
    rows = [row for row in stream.rows("vibration") if stream.channels[row].name not in quality.problems]
    orders = line_orders(stream.rate_hz, stream.window_seconds, stream.mains_hz)
    around, could_be_line = around_lines(spectrum[rows], stream.mains_hz, orders)
    peaks = (around * could_be_line).argmax(axis=2)
    in_lobe = np.abs(np.arange(around.shape[2]) - peaks[..., None]) <= LOBE[-1]
    levels = np.sqrt((around * in_lobe).sum(axis=2))
    frequencies = [round(order * stream.mains_hz) for order in orders[: levels.shape[1]].tolist()]
    return {
        stream.channels[row].name: dict(zip(frequencies, its, strict=True))
        for row, its in zip(rows, levels.tolist(), strict=True)
    }
