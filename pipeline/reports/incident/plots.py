"""The plots of an incident's report."""

import numpy as np
from matplotlib.figure import Figure

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.diagnosis.verdict import WORST_FIRST
from humwatch.pipeline.monitor.alarms.rules import condition
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents.incident import Incident
from humwatch.pipeline.monitor.incidents.timeline import trends_of
from humwatch.pipeline.reports.figures import COLOURS
from humwatch.pipeline.reports.incident.comparison import Axis
from humwatch.pipeline.reports.page import Picture

MOST_AXES = len(COLOURS)
CYCLES_SHOWN = 3
BEFORE, AFTER = {"color": COLOURS[0], "label": "before"}, {"color": COLOURS[3], "label": "at the alarm"}


def timeline(incident: Incident, history: History, unit: str) -> Picture:
    first = incident.triggers[0]
    series = {name: np.array(points).T for name, points in trends_of(history, incident).items()}
    levels = {name.removeprefix("level:"): rows for name, rows in series.items() if name.startswith("level:")}
    distance = series.get(f"distance:{first.alarm.removeprefix(condition.PREFIX)}")
    heights = (3, 2) if distance is None else (3, 3, 2)

    def draw(figure: Figure) -> None:
        *_, above, below = panels = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        if distance is not None:
            panels[0].semilogy(*_broken(distance[0], distance[1].clip(0.01)), color=COLOURS[3])
            panels[0].axhline(1, color="grey", linewidth=1)
            panels[0].set(ylabel="Distance / limit")
            panels[0].yaxis.set_major_formatter(lambda value, place: number_text(value))
            panels[0].minorticks_off()
        lines = [above.plot(*_broken(*rows))[0] for rows in list(levels.values())[:MOST_AXES]]
        above.legend(lines, list(levels)[:MOST_AXES], loc="center left", bbox_to_anchor=(1, 0.5))
        above.set(ylabel=f"RMS ({unit})" if unit else "RMS", ylim=(0, 1.1 * above.get_ylim()[1]))
        times, worst = series["condition"]
        seen, places = np.unique(worst.astype(int), return_inverse=True)
        below.plot(times, places, "s", color="#1c2430", markersize=3)
        below.set_yticks(range(len(seen)), [WORST_FIRST[state].replace("_", " ") for state in seen])
        below.set(xlabel="Seconds from the alarm", ylim=(len(seen) - 0.4, -0.6))
        for axes in panels:
            axes.axvline(first.since - first.time, color="grey", linestyle=":")
            for trigger in incident.triggers:
                axes.axvline(trigger.time - first.time, color=COLOURS[3], linestyle="--", linewidth=1)

    caption = "The dotted line is the onset, and each dashed line an alarm."
    return Picture(caption, draw, (9, 0.45 * sum(heights) + 0.4), simulated=incident.simulated)


def signals(before: Axis | None, after: Axis, alarm_hz: float | None) -> Picture:
    stream = after.window.stream
    channel = stream.channels[after.row]
    shown = round(CYCLES_SHOWN * stream.rate_hz / (stream.mains_hz or 50))

    def draw(figure: Figure) -> None:
        waves, spectra = figure.subplots(1, 2, width_ratios=(2, 3))
        for axis, look in ((after, AFTER), (before, BEFORE)):
            if axis is not None:
                samples, spectrum = axis.samples[:shown], axis.spectrum
                waves.plot(1000 * np.arange(len(samples)) / stream.rate_hz, samples, linewidth=0.9, **look)
                # The wider line lies underneath, so that both show where they agree.
                width, amplitudes = 1.6 if axis is after else 0.6, axis.amplitudes[1:].clip(1e-9)
                spectra.semilogy(spectrum.bin_hz * np.arange(1, len(amplitudes) + 1), amplitudes, lw=width, **look)
        if alarm_hz is not None:
            spectra.axvline(alarm_hz, color="#1c2430", linestyle=":", linewidth=1, label=f"{alarm_hz:g} Hz")
        waves.set(xlabel="ms", ylabel=channel.unit)
        top = spectra.get_ylim()[1]
        spectra.set(xlabel="Hz", ylabel=f"{channel.unit} RMS", xlim=(0, stream.rate_hz / 2), ylim=(top / 3e4, top))
        spectra.yaxis.set_major_formatter(lambda value, place: number_text(value))
        spectra.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, ncols=3)

    caption = f"Waveform and spectrum of axis {channel.name}, each from one window."
    return Picture(caption, draw, (9, 2.6), simulated=stream.simulated)


def _broken(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """No line is drawn across a time that was not measured."""
    intervals = np.diff(times, prepend=times[0])
    holes = np.flatnonzero(intervals > 2.5 * np.median(intervals))
    return np.insert(times, holes, np.nan), np.insert(values, holes, np.nan)
