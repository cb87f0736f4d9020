"""The small charts of the Why view."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg

from humwatch.daq.wording import in_words
from humwatch.gui.theme import theme
from humwatch.gui.widgets.controls import Choice
from humwatch.gui.widgets.layout import Card, Part, column, scrolling
from humwatch.gui.widgets.plots import Canvas, DecadeAxis, Legend, add_curve, add_dots, fit_range, name_axis, pen
from humwatch.gui.widgets.table import Table
from humwatch.gui.widgets.text import Label
from humwatch.pipeline.diagnosis.cause import LikelyCause
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.monitor.commands import Explanation

DISTANCE_WINDOWS = 120
# Five shapes against eight colours: no two of the first forty classes look alike.
SYMBOLS = ("o", "s", "t1", "d", "p")
# The bars take these in turn.
BAR_KEYS = {
    "lines": [("grey", "s", "Odd lines"), ("accent", "s", "Even lines")],
    "bands": [("accent", "s", "This window")],
}


def class_key(place: int, name: str) -> tuple[str, str, str]:
    return theme().nth(place), SYMBOLS[place % len(SYMBOLS)], name


class Chart(Card):
    def __init__(self, title: str, x: str, y: str, *tools: Part, **options: Any) -> None:
        self.canvas, self.legend = Canvas(), Legend()
        super().__init__(title, self.legend, (self.canvas, 1), tools=tools)
        self.plot = self.canvas.add_plot(x=x, y=y, **options)


class Entropy(Chart):
    needs = frozenset({"entropy", "imf_numbers"})

    def __init__(self) -> None:
        super().__init__("Dispersion entropy", "Scale", "Nats")
        self.curves: list[tuple[Any, Any]] = []

    def show_workings(self, reply: Explanation, results: Sequence[Result]) -> None:
        entropy, numbers = reply.arrays["entropy"], reply.arrays["imf_numbers"]
        keys = [class_key(place, f"IMF {number:.0f}") for place, number in enumerate(numbers)]
        for tone, symbol, _ in keys[len(self.curves) :]:
            self.curves.append((add_curve(self.plot, pen(tone), antialias=True), add_dots(self.plot, tone, symbol, 7)))
        scales = np.arange(1, entropy.shape[1] + 1)
        for items, values in zip(self.curves, entropy, strict=False):
            for item in items:
                item.setData(scales, values)
        self.legend.show_keys(keys)
        fit_range(self.plot, scales, axis=0, margin=0.05)
        fit_range(self.plot, entropy, margin=0.15)


class DecisionGraph(Chart):
    needs = frozenset({"rho", "delta", "center_indices", "training_classes"})

    def __init__(self) -> None:
        super().__init__("Density-peak decision graph", "Density", "Distance to a denser window")
        self.windows, self.centres = add_dots(self.plot, "muted", size=5, alpha=150), add_dots(self.plot, "ink")

    def show_workings(self, reply: Explanation, results: Sequence[Result]) -> None:
        rho, delta, centres = reply.arrays["rho"], reply.arrays["delta"], reply.arrays["center_indices"].astype(int)
        keys = [class_key(int(place), "") for place in reply.arrays["training_classes"][centres]]
        self.windows.setData(np.delete(rho, centres), np.delete(delta, centres))
        brushes = [pg.mkBrush(tone) for tone, _, _ in keys]
        self.centres.setData(rho[centres], delta[centres], size=12, brush=brushes, symbol=[key[1] for key in keys])
        self.legend.show_keys(
            [("muted", "o", "Training windows"), ("ink", "d", f"{len(centres)} centres, as in the map")]
        )
        fit_range(self.plot, rho, axis=0)
        fit_range(self.plot, delta)


class Lines(Chart):
    """The hum's lines against the healthy ones. A signal with no mains frequency shows its bands instead."""

    needs = frozenset({"lines", "line_hz", "bands", "band_edges_hz"})

    def __init__(self) -> None:
        self.axis = Choice()
        super().__init__("Spectral fingerprint", "Hz", "", self.axis, axisItems={"left": DecadeAxis("left")})
        self.bars = pg.BarGraphItem(x=[0], height=[0], width=0, brush=theme().colour("accent"), pen=pg.mkPen(None))
        self.plot.addItem(self.bars)
        self.healthy = add_dots(self.plot, "ink", "d", 8)

    def show_workings(self, reply: Explanation, results: Sequence[Result]) -> None:
        arrays, info = reply.arrays, reply.model
        self.axis.offer(info.channel_names[: len(arrays["bands"])][:8])
        kind = "lines" if len(arrays["line_hz"]) else "bands"
        edges, axis = arrays["band_edges_hz"], self.axis.current
        hz = arrays["line_hz"] if kind == "lines" else (edges[1:] + edges[:-1]) / 2
        now = np.log10(arrays[kind][axis])
        healthy = np.log10(arrays[f"healthy_{kind}"][axis]) if f"healthy_{kind}" in arrays else np.zeros(0)
        fit_range(self.plot, now, healthy, now - 0.3, margin=0.15)
        fit_range(self.plot, hz, np.zeros(1), axis=0, margin=0.04)
        keys = BAR_KEYS[kind]
        brushes = [theme().colour(keys[place % len(keys)][0]) for place in range(len(hz))]
        bottom, width = self.plot.viewRange()[1][0], 0.6 * hz[-1] / len(hz)
        self.bars.setOpts(x=hz, y0=bottom, y1=now, height=None, width=width, brushes=brushes)
        self.healthy.setData(hz[: len(healthy)], healthy)
        self.legend.show_keys([*keys[::-1], *[("ink", "d", "Healthy")] * bool(len(healthy))])
        name_axis(self.plot, "left", f"{info.units[axis][:12]} RMS".strip())


class Distance(Chart):
    """How far the last windows were from what the model knows, as a share of its limit."""

    def __init__(self, *, is_baseline: bool) -> None:
        known, beyond = ("baseline", "CHANGED") if is_baseline else ("training windows", "UNKNOWN")
        title = f"Distance from the {known}"
        super().__init__(title, "Windows ago", "Share of the limit", axisItems={"left": DecadeAxis("left")})
        self.plot.invertX()
        self.plot.setXRange(0, DISTANCE_WINDOWS, padding=0.01)
        add_curve(self.plot, pen("amber", dashed=True)).setData([0, DISTANCE_WINDOWS], [0, 0])
        self.curve = add_curve(self.plot, pen("accent"), antialias=True)
        self.dots = add_dots(self.plot, "accent", size=4)
        self.legend.show_keys([("accent", "o", "Windows"), ("amber", "line", f"Above this is {beyond}")])

    def show_workings(self, reply: Explanation, results: Sequence[Result]) -> None:
        details = [result.details for result in results[: -DISTANCE_WINDOWS - 1 : -1]]
        shares = np.array([each.get("score", each.get("strangeness")) for each in details], float)
        logs = np.log10(shares.clip(0.01, 1e9))
        self.curve.setData(np.arange(len(logs)), logs)
        self.dots.setData(np.flatnonzero(known := np.isfinite(logs)), logs[known])
        fit_range(self.plot, logs, np.array([-1, 0.3]))


class Reasons(Card):
    """A baseline's likely cause, and each sensor's own distance."""

    def __init__(self) -> None:
        self.name, self.words = Label(bold=True, pixels=15, wrap=True), Label(wrap=True)
        self.sensors = Label(tone="muted", wrap=True)
        super().__init__(
            "What is likely wrong", (scrolling(column(self.name, self.words, self.sensors, None, gap=8)), 1)
        )

    def show_workings(self, reply: Explanation, results: Sequence[Result]) -> None:
        details = reply.result.details
        self.setVisible("scores" in details)
        shares = ", ".join(f"{name} {number_text(score, 2)}" for name, score in details.get("scores", {}).items())
        self.sensors.setText(f"Share of the limit: {shares}")
        cause = LikelyCause.among(details)
        self.name.setText(cause.title if cause else "No change to explain")
        self.words.setText(f"{cause.evidence} Its size is {cause.size:.0%}.\n\n{cause.check}" if cause else "")


class Figures(Card):
    """For a method that sends nothing that the console can draw."""

    def __init__(self) -> None:
        self.table = Table({"Figure": 220, "Value": 0})
        super().__init__("The method's figures", (self.table, 1))

    def show_workings(self, reply: Explanation, results: Sequence[Result]) -> None:
        self.table.show_rows({name: (in_words(name), str(value)) for name, value in reply.result.details.items()})
