"""Inspects each window once, for all methods: which channels cannot be trusted, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.files.units import standard_unit
from humwatch.daq.stream import Channel, Samples, Stream, Window
from humwatch.pipeline.diagnosis.batches import in_batches
from humwatch.pipeline.diagnosis.features.centred import Centred, centre
from humwatch.pipeline.diagnosis.features.signals import Floats, signal_rows
from humwatch.pipeline.diagnosis.features.spectrum import line_orders, spectrum_of
from humwatch.pipeline.diagnosis.features.statistics import dot, energy
from humwatch.pipeline.diagnosis.quality import hum, saturation
from humwatch.pipeline.diagnosis.quality.reasons import PROBLEMS
from humwatch.pipeline.diagnosis.quality.samples import sample_problem, suspects
from humwatch.pipeline.diagnosis.verdict import Reason

GHOST_CORRELATION = 0.98
# The mean cosine of the phase difference over all bins. Two real axes share their lines, but not their noise.
GHOST_PHASE_AGREEMENT = 0.5
# A supply channel whose mean is this many times its range carries a meter's reading, and not a waveform.
READING_OVER_RIPPLE = 15.0
WAVEFORM_LEVELS = 8
_RANK = {reason: rank for rank, reason in enumerate(PROBLEMS)}


@dataclass(frozen=True)
class Quality:
    """Channel name to reason. A problem of the whole window, such as a gap, stands under every channel."""

    problems: dict[str, Reason] = field(default_factory=dict)
    # Doubts that keep a window from reading `healthy`, and hide no fault.
    advice: dict[str, Reason] = field(default_factory=dict)
    # Kept for the methods, so that no spectrum is taken twice. It is twice the window's size.
    centred: Centred | None = field(default=None, compare=False, repr=False)
    # The RMS at each of the first multiples of the mains frequency, shaped (channels, multiples).
    line_levels: Floats | None = field(default=None, compare=False, repr=False)

    @property
    def unfit_to_learn(self) -> dict[str, Reason]:
        """Training leaves these out. A window under DC bias is judged, but is no example of its class."""
        return self.problems or {name: reason for name, reason in self.advice.items() if reason is Reason.DC_BIAS}

    def of(self, stream: Stream, rows: Sequence[int]) -> "Quality":
        """What concerns these channels, the most basic problem first."""
        if not (self.problems or self.advice):
            return self
        names = {stream.channels[row].name for row in rows}
        problems = sorted(self.problems.items(), key=lambda item: _RANK[item[1]])
        return Quality(
            {name: reason for name, reason in problems if name in names},
            {name: reason for name, reason in self.advice.items() if name in names},
            self.centred,
            self.line_levels,
        )


def inspect(window: Window) -> Quality:
    return inspect_all([window])[0]


def inspect_all(windows: Sequence[Window]) -> list[Quality]:
    """The windows may be of any streams. Each gets the answer that it would get alone."""
    return in_batches(windows, lambda places: _inspect_alike([windows[place] for place in places]))


def _inspect_alike(windows: list[Window]) -> list[Quality]:
    stream = windows[0].stream
    names = [channel.name for channel in stream.channels]
    if windows[0].lost_samples or windows[0].data.shape[1] < stream.window_samples:
        return [Quality(dict.fromkeys(names, Reason.GAP)) for _ in windows]
    orders = line_orders(stream.rate_hz, stream.window_seconds, stream.mains_hz)
    batch = _Inspection(windows, with_spectrum=len(orders) > 1)
    batch.check_samples()
    batch.check_ghosts()
    levels = batch.check_hum(stream.mains_hz, orders) if stream.mains_hz and len(orders) > 1 else None
    return [
        Quality(
            {names[row]: problems[row] for row in sorted(problems)},
            {names[row]: reason for row, reason in advice.items()},
            batch.centred.of(place),
            None if levels is None else levels[place],
        )
        for place, (problems, advice) in enumerate(zip(batch.problems, batch.advice, strict=True))
    ]


class _Inspection:
    """Of whole windows that are alike. Each check measures all at once, and then decides for each in turn."""

    def __init__(self, windows: list[Window], *, with_spectrum: bool) -> None:
        self.windows, self.stream = windows, windows[0].stream
        channels = self.stream.channels
        self.axes = signal_rows(self.stream)
        self.analogue = [row for row, channel in enumerate(channels) if channel.role != "counter"]
        self.supply = [
            row for row in self.analogue if row not in self.axes and channels[row].role in ("current", "voltage")
        ]
        # A channel that is not known to be a vibration may be a current, which has odd lines only.
        self.accelerometers = [row for row in self.axes if _is_vibration(channels[row])]
        self.samples = np.array([window.data for window in windows])
        # Sorting puts NaN last.
        self.ranked = np.sort(self.samples)
        self.data, self.centred = centre(self.samples, self.stream.rate_hz if with_spectrum else None)
        with np.errstate(all="ignore"):
            self.spans = np.maximum(self.ranked[..., -1] - self.ranked[..., 0], 1e-30).astype(np.float64)
            self.offsets = np.abs(self.centred.means / self.spans).tolist()
        # For each window, by row.
        self.problems: list[dict[int, Reason]] = [{} for _ in windows]
        self.advice: list[dict[int, Reason]] = [{} for _ in windows]

    def check_samples(self) -> None:
        for place, suspect in enumerate(suspects(self.samples, self.ranked).tolist()):
            window, offsets = self.windows[place], self.offsets[place]
            echoes = {echo.row: echo for echo in window.echoes}
            for row in self.analogue:
                channel, clipped = self.stream.channels[row], window.clipped[row] if window.clipped else 0
                if not (suspect[row] or clipped or row in echoes or channel.role == "temperature"):
                    continue
                samples, ranked = self.samples[place, row], self.ranked[place, row]
                is_wave = row in self.axes or (row in self.supply and offsets[row] < 0.5 and _has_many_levels(samples))
                if problem := sample_problem(
                    samples, ranked, channel, clipped, echoes.get(row), may_be_steady=not is_wave
                ):
                    self.problems[place][row] = problem

    def check_ghosts(self) -> None:
        data, rms, analogue = self.data, self.centred.rms, self.analogue
        # A converter scans in a ring, but two channels alone would each be taken for the other's ghost.
        for before, row in list(zip(analogue[-1:] + analogue[:-1], analogue, strict=True))[len(analogue) < 3 :]:
            if row in self.axes:
                least = GHOST_CORRELATION * data.shape[2] * rms[:, row] * rms[:, before]
                for place in np.flatnonzero(dot(data[:, row], data[:, before]) > least).tolist():
                    if row not in self.problems[place] and self._agree_in_phase(place, [row, before]):
                        self.problems[place][row] = Reason.GHOSTING

    def _agree_in_phase(self, place: int, rows: list[int]) -> bool:
        spectrum = self.centred.spectrum
        own, other = (spectrum[place, rows] if spectrum else spectrum_of(self.data[place, rows], 1)).values
        return bool(np.cos(np.angle(own * other.conj())).mean() > GHOST_PHASE_AGREEMENT)

    def check_hum(self, mains_hz: float, orders: NDArray[np.int64]) -> Floats:
        """Returns the level of each line."""
        data, (_, rms, spectrum) = self.data, self.centred
        assert spectrum is not None
        (lines, levels), rate_hz = hum.measure_lines(spectrum, mains_hz, orders), self.stream.rate_hz
        # Each axis counts in units of its own range, and only where no supply channel has settled the matter.
        weights, humming = np.zeros(rms.shape), []
        for place, (its_lines, power) in enumerate(zip(lines.tolist(), spectrum.power, strict=True)):
            humming.append([row for row in self.axes if self._hums(place, row, its_lines[row], power[row])])
            if not self._check_supply(place, mains_hz, its_lines, power, humming[place]):
                for row in humming[place]:
                    weights[place, row] = self.spans[place, row] ** -2
        inrush = saturation.vibration_shows_inrush(data, lines, weights, rate_hz, mains_hz)
        for place in np.flatnonzero(inrush).tolist():
            self._mark_all(place, Reason.INRUSH)

        for row in self.axes:
            changes = hum.cycle_changes(data[:, row], round(rate_hz / mains_hz))
            drifts = hum.drifts(data[:, row], rms[:, row]).tolist()
            for place, problems in enumerate(self.problems):
                if row in problems:
                    continue
                if (knocks := hum.knocks(changes[place], rms[place, row])) == "isolated":
                    problems[row] = Reason.UNSTEADY
                elif row not in humming[place]:
                    has_lines = hum.has_any_line(spectrum.power[place, row])
                    problems[row] = Reason.NO_MAINS_LINES if has_lines else Reason.NOISE_ONLY
                elif drifts[place]:
                    problems[row] = Reason.DRIFTING
                elif knocks == "repeated":
                    self.advice[place][row] = Reason.LOOSE_MOUNT
        return levels

    def _hums(self, place: int, row: int, lines: list[float], power: Floats) -> bool:
        return row not in self.problems[place] and (
            hum.hums(lines, power) if row in self.accelerometers else any(lines)
        )

    def _check_supply(
        self, place: int, mains_hz: float, lines: list[list[float]], power: Floats, humming: list[int]
    ) -> bool:
        """Whether it shows the transformer off or saturating. A channel that has failed says nothing of the others."""
        problems, channels, data = self.problems[place], self.stream.channels, self.data[place]
        readings = [row for row in self.supply if self.offsets[place][row] > READING_OVER_RIPPLE]
        for row in (row for row in self.supply if humming and row not in problems and row not in readings):
            # No tank hums with no voltage. No supply is mostly second harmonic, as an open input after a sensor is.
            dead = channels[row].role == "voltage" and not lines[row][0]
            if dead or (lines[row][1] > 4 * lines[row][0] and _follows_any(data[row], data[humming])):
                problems[row] = Reason.IMPLAUSIBLE
        working = [row for row in self.supply if problems.get(row, Reason.CLIPPED) == Reason.CLIPPED]
        silent = not humming and any(row not in problems for row in self.axes)
        if silent and working and not any(row in readings or lines[row][0] for row in working):
            self._mark_all(place, Reason.DE_ENERGISED)
            return True
        shown = {
            row: saturation.in_current(data[row], lines[row], power[row], self.stream.rate_hz, mains_hz)
            for row in working
            if channels[row].role == "current" and row not in readings
        }
        if Reason.INRUSH in shown.values():
            # Inrush can overdrive every input, so it comes before clipping.
            problems.update({row: Reason.INRUSH for row, reason in problems.items() if reason == Reason.CLIPPED})
            self._mark_all(place, Reason.INRUSH)
            return True
        if biased := any(reason and row not in problems for row, reason in shown.items()):
            self.advice[place].update(dict.fromkeys(range(len(channels)), Reason.DC_BIAS))
        return biased

    def _mark_all(self, place: int, reason: Reason) -> None:
        for row in range(len(self.stream.channels)):
            self.problems[place].setdefault(row, reason)


def _has_many_levels(samples: Samples) -> bool:
    """A waveform has. A reading that steps has not, nor has the flicker of an idle input's last bit."""
    return len(set(samples[:: len(samples) // 50 | 1].tolist())) > WAVEFORM_LEVELS


def _is_vibration(channel: Channel) -> bool:
    return channel.role == "vibration" and standard_unit(channel.unit)[0] not in ("", "A")


def _follows_any(samples: Floats, others: Floats) -> bool:
    return bool((np.abs(dot(others, samples)) > 0.9 * np.sqrt(energy(others) * energy(samples))).any())
