"""The part of a window that a method looks at."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import hypot, isnan

import numpy as np

from humwatch.daq.stream import Role, Samples, Stream, Window
from humwatch.pipeline.diagnosis.channel_names import places_of
from humwatch.pipeline.diagnosis.features.centred import Centred, centre
from humwatch.pipeline.diagnosis.features.spectrum import Spectrum, spectrum_of
from humwatch.pipeline.diagnosis.features.statistics import Floats as Floats

# What tells the operating point, and what a person calls each, which is also the role of its tag.
OPERATING: dict[Role, str] = {
    "current": "load",
    "voltage": "voltage",
    "temperature": "temperature",
    "tap": "tap",
    "fans": "fans",
}


@dataclass(frozen=True, eq=False)
class Signals:
    # Shaped (axes, samples), each axis with its mean removed: gravity would take a whole mode.
    data: Floats
    rate_hz: float
    mains_hz: float | None
    # RMS current, RMS voltage, mean temperature and so on, in the order of OPERATING. NaN for what is not known.
    operating: Floats
    # The samples behind `operating`, and when a multiplexed converter took each channel.
    supply: Mapping[Role, Samples] = field(default_factory=dict)
    supply_skews: Mapping[Role, float] = field(default_factory=dict)
    axis_skews: Sequence[float] = ()
    # Only a method that judges each axis alone is given any. Their samples are zero.
    failed_axes: Sequence[int] = ()
    # Of `data`, where the gate has taken it already.
    spectrum: Spectrum | None = None
    supply_spectra: Mapping[Role, Spectrum] = field(default_factory=dict)

    def supply_spectrum(self, role: Role) -> Spectrum | None:
        if role in self.supply_spectra or role not in self.supply:
            return self.supply_spectra.get(role)
        return spectrum_of(centre(self.supply[role][None])[0], self.rate_hz)[0]


def stacked(batch: Sequence[Signals]) -> tuple[Floats, Spectrum]:
    """The data, shaped (windows, axes, samples), and its spectrum."""
    data, known = np.array([its.data for its in batch]), [its.spectrum for its in batch if its.spectrum]
    if len(known) < len(batch):
        return data, spectrum_of(data, batch[0].rate_hz)
    return data, Spectrum(np.array([its.values for its in known]), known[0].bin_hz)


def signal_rows(stream: Stream) -> list[int]:
    """The channels to diagnose from: the vibration channels or, in a recording that has none, whatever it has."""
    return stream.rows("vibration") or [row for row, channel in enumerate(stream.channels) if channel.role != "counter"]


def operating_rows(stream: Stream, names: Mapping[Role, str] | None = None) -> dict[Role, int]:
    """The channel of each role that tells the operating point: the one that a model `names`, or else the first."""
    roles = {channel.role for channel in stream.channels}
    found = {}
    for role in OPERATING if "vibration" in roles else ():
        if role in roles:
            rows = stream.rows(role)
            has = [stream.channels[row].name for row in rows]
            if places := places_of([(names or {}).get(role, has[0])], has):
                found[role] = rows[places[0]]
    return found


def signals_of(
    window: Window,
    rows: Sequence[int],
    mains_hz: float | None,
    supply: Mapping[Role, str] | None = None,
    failed: Collection[str] = (),
    tags: Mapping[Role, float] | None = None,
    centred: Centred | None = None,
) -> Signals:
    """`supply` is a recipe's `supply_names`, and `failed` names the channels that must not be read.

    The values in `tags` take the place of channels. `centred` is the gate's, which saves working it out again.
    """
    channels, centred = window.stream.channels, centred or centre(window.data)[1]
    # A slice copies nothing.
    chosen = slice(rows[0], rows[-1] + 1) if rows and list(rows) == list(range(rows[0], rows[-1] + 1)) else list(rows)
    data, spectrum = window.data[chosen].astype(np.float64), centred.spectrum and centred.spectrum[chosen]
    data -= centred.means[chosen, None]
    if failed_axes := [axis for axis, row in enumerate(rows) if channels[row].name in failed]:
        data[failed_axes], spectrum = 0, None
    spectra = {}
    operating, waves, skews = dict.fromkeys(OPERATING, np.nan) | dict(tags or {}), {}, {}
    for role, row in operating_rows(window.stream, supply).items():
        if role in (tags or ()):
            continue
        if channels[row].name not in failed and not isnan(mean := centred.means[row]):
            operating[role] = mean if role == "temperature" else hypot(mean, centred.rms[row])
            waves[role], skews[role] = window.data[row], channels[row].skew_seconds
            if centred.spectrum:
                spectra[role] = centred.spectrum[row]
    axis_skews = [channels[row].skew_seconds for row in rows]
    point = np.array(list(operating.values()))
    return Signals(
        data, window.stream.rate_hz, mains_hz, point, waves, skews, axis_skews, failed_axes, spectrum, spectra
    )
