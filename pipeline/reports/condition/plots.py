"""The plots of a condition report."""

from collections.abc import Callable
from datetime import UTC
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import FigureBase
from matplotlib.ticker import PercentFormatter

from humwatch.daq.wording import in_words
from humwatch.pipeline.diagnosis.verdict import WORST_FIRST
from humwatch.pipeline.monitor.events import ANNOUNCEMENTS, OPERATIONS, EventKind
from humwatch.pipeline.monitor.history.schema import DAY
from humwatch.pipeline.monitor.history.series import kind_of, subject_of
from humwatch.pipeline.monitor.history.trends import Series, longest_of, paired
from humwatch.pipeline.monitor.records import OPERATING_KINDS
from humwatch.pipeline.reports.condition.facts import Facts
from humwatch.pipeline.reports.condition.spectrum import Spectra
from humwatch.pipeline.reports.figures import COLOURS, shortened
from humwatch.pipeline.reports.page import Picture

MOST_SENSORS = 6
STATE_COLOURS = dict(zip(WORST_FIRST, ("#d55e00", "#e69f00", "#cc79a7", "#8a94a3", "#56b4e9", "#009e73"), strict=True))
MARKS = {"alarm": (ANNOUNCEMENTS, "v")} | {
    kind.replace("_", " "): ((kind,), marker)
    for kind, marker in zip((*OPERATIONS, EventKind.NOTE), "|^sXo", strict=True)
}
# For ticks that are years, months, days, hours, minutes and seconds apart.
TICK_FORMATS = ["%Y", "%b", "%d", "%H:%M", "%H:%M", "%H:%M:%S"]
OFFSET_FORMATS = ["", "%Y", "%Y-%m", *["%Y-%m-%d UTC"] * 3]
BESIDE: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "fontsize": 7.5, "labelspacing": 0.25}


def _plot(caption: str, draw: Callable[[FigureBase], object], inches_high: float, facts: Facts) -> Picture:
    return Picture(caption, draw, (9, inches_high), simulated=facts.simulated, sets_margins=True)


def states(facts: Facts) -> Picture:
    def draw(figure: FigureBase) -> None:
        marks, shares = _grid(figure, 2, 1, 2.2, sharex=True, height_ratios=(2, 3))
        shown = 0
        for label, (kinds, marker) in MARKS.items():
            if days := [event.time / DAY for event in facts.events if event.kind in kinds]:
                marks.plot(days, [shown] * len(days), marker, ms=4, label=label, rasterized=len(days) > 500)
                shown += 1
        marks.set(yticks=range(shown), yticklabels=[line.get_label() for line in marks.lines], ylim=(shown + 0.1, -0.7))
        marks.tick_params(labelsize=7)
        if facts.seconds:
            times = facts.trends["condition"][:, 0]
            edges = np.column_stack([times, np.minimum(times + _width(facts), np.append(times[1:], np.inf))]).ravel()
            total, below = sum(facts.trends[f"state:{state}"][:, 2] for state in facts.seconds), np.zeros(len(times))
            for state in facts.seconds:
                above = below + facts.trends[f"state:{state}"][:, 2] / total
                low, high = (np.column_stack([its, 0 * its]).ravel() for its in (below, above))
                look = {"color": STATE_COLOURS[state], "label": in_words(state), "linewidth": 0}
                shares.fill_between(edges / DAY, low, high, step="post", **look)
                below = above
            shares.legend(**BESIDE)
        shares.set(ylim=(0, 1), ylabel="Share of time")
        shares.yaxis.set_major_formatter(PercentFormatter(1))
        _time_axis(shares, facts)

    return _plot(
        "Events, and the share of the measured time in each state. A blank was not measured.", draw, 2.2, facts
    )


def trends(facts: Facts) -> Picture:
    lanes = [(f"Level\n{_unit(facts)}", facts.step, _of_kind("level", facts.trends))]
    lanes += [
        (f"{hz} Hz\n{_unit(facts)}", step, _of_kind("harmonic", its)) for hz, (step, its) in facts.harmonics.items()
    ]
    titles = {"sensor_distance": "Sensor's\ndistance", "distance": "Distance", "severity": "Severity"}
    for kind in (*titles, *OPERATING_KINDS):
        if series := _of_kind(kind, facts.trends):
            lanes.append((titles.get(kind, kind.capitalize()), facts.step, series))
    inches = 0.5 + 0.78 * len(lanes)

    def draw(figure: FigureBase) -> None:
        for axes, (title, step, series) in zip(_grid(figure, len(lanes), 1, inches, sharex=True), lanes, strict=True):
            lines = [_draw_trend(axes, centred(points, step, facts), step) for points in series.values()]
            axes.legend(lines, shortened([subject_of(name) for name in series]), **BESIDE)
            axes.set_ylabel(title, fontsize=8)
            if title.lower().endswith("distance"):
                axes.axhline(1, color="grey", linestyle="--", linewidth=0.8)
        _time_axis(axes, facts)
        figure.align_ylabels()

    caption = "The mean and the range. A distance is from what a method learned, and its dashed limit is 1."
    return _plot(caption, draw, inches, facts)


def against_load(facts: Facts) -> Picture | None:
    panels = {"Level": _of_kind("level", facts.samples)}
    panels |= {f"{hertz} Hz": _of_kind(f"harmonic:{hertz}", facts.samples) for hertz in facts.harmonics}
    if (load := longest_of("load", facts.samples)) is None or not (sensors := list(map(subject_of, panels["Level"]))):
        return None
    inches = 0.8 + 1.25 * len(sensors)

    def draw(figure: FigureBase) -> None:
        grid = _grid(figure, len(sensors), len(panels), inches, sharex=True).reshape(len(sensors), -1)
        for column, (title, series) in zip(grid.T, panels.items(), strict=True):
            for name in (name for name in series if subject_of(name) in sensors):
                times, loads, values = paired(facts.samples[load], series[name])
                area = 6 if len(times) > 30 else 24
                column[sensors.index(subject_of(name))].scatter(
                    loads, values, area, times, cmap="viridis", vmin=facts.start, vmax=facts.end, lw=0, rasterized=True
                )
            column[0].set_title(title, fontsize=8)
            column[-1].set_xlabel(f"Load ({subject_of(load)})")
        for axes, sensor in zip(grid[:, 0], sensors, strict=True):
            axes.set_ylabel(_sensor_label(sensor, facts))

    return _plot("Against the load, from violet at the span's start to yellow at its end.", draw, inches, facts)


def spectra(found: Spectra, facts: Facts) -> Picture:
    sensors = list(found.lines)[:MOST_SENSORS]
    inches = 0.7 + 1.05 * len(sensors)

    def draw(figure: FigureBase) -> None:
        for axes, sensor in zip(_grid(figure, len(sensors), 1, inches, sharex=True), sensors, strict=True):
            hertz, reference, latest = found.lines[sensor]
            axes.vlines(hertz, 0, latest, COLOURS[0], linewidth=4, label="latest")
            axes.plot(hertz, reference, "_", color=COLOURS[3], ms=11, mew=2, label=found.reference)
            top = 2 * max(np.nanmax(found.lines[sensor][1:]), 1e-9)
            axes.set(yscale="log", ylim=(top / 3e3, top))
            axes.set_ylabel(_sensor_label(sensor, facts))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.legend(**BESIDE)
        axes.set_xlabel("Hz")

    return _plot(found.caption, draw, inches, facts)


def _grid(figure: FigureBase, rows: int, columns: int, inches: float, **options: Any) -> Any:
    margins = {"left": 0.12, "right": 0.85, "top": 1 - 0.2 / inches, "bottom": 0.45 / inches, "wspace": 0.5}
    grid = figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins, **options).ravel()
    for axes in grid:
        axes.tick_params(labelsize=7.5)
        axes.locator_params(nbins=3 if columns > 1 else 8, axis="x")
        axes.locator_params(nbins=3, axis="y")
    return grid


def _of_kind(kind: str, series: Series) -> Series:
    return dict([(name, points) for name, points in series.items() if name.startswith(f"{kind}:")][:MOST_SENSORS])


def _sensor_label(sensor: str, facts: Facts) -> str:
    return f"{shortened([sensor])[0]} ({facts.units.get(sensor) or 'RMS'})"


def _unit(facts: Facts) -> str:
    units = {facts.units.get(subject_of(name), "") for name in facts.trends if kind_of(name) == "level"}
    return f"({', '.join(sorted(filter(None, units))) or 'RMS'})"


def _width(facts: Facts) -> float:
    """Of a point. It is wide enough for a lone visit to show."""
    longest = max(float(facts.trends[f"state:{state}"][:, 2].max()) for state in facts.seconds)
    return max(facts.step, longest, (facts.end - facts.start) / 300)


def centred(points: Any, step: float, facts: Facts) -> Any:
    """A point sums up the step that follows its time, so it is drawn in the middle of that, within the span."""
    first, last = (np.clip(points[:, 0] + shift, facts.start, facts.end) for shift in (0, step))
    return np.column_stack([(first + last) / 2, points[:, 1:]])


def _draw_trend(axes: Axes, points: Any, step: float) -> Any:
    """No line crosses a time that was not measured, and a point that stands alone gets a dot."""
    intervals = np.diff(points[:, 0])
    usual = max(step, min(float(np.median(intervals)), 60.0)) if len(intervals) else step
    times, low, mean, high = np.insert(points, np.flatnonzero(intervals > 2.5 * usual) + 1, np.nan, axis=0).T
    holes = np.isnan(np.r_[np.nan, mean, np.nan])
    (line,) = axes.plot(times / DAY, mean, linewidth=0.9, marker="o", ms=3, markevery=list(holes[:-2] & holes[2:]))
    axes.fill_between(times / DAY, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    return line


def _time_axis(axes: Axes, facts: Facts) -> None:
    margin = max((facts.end - facts.start) / 100, 3)
    axes.set_xlim((facts.start - margin) / DAY, (facts.end + margin) / DAY)
    axes.xaxis.set_major_locator(locator := AutoDateLocator(UTC))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, UTC, TICK_FORMATS, OFFSET_FORMATS))
    axes.xaxis.get_offset_text().set_fontsize(7.5)
