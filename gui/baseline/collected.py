"""What a baseline has collected, as plots."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from humwatch.daq.wording import in_words
from humwatch.gui.theme import theme
from humwatch.gui.widgets.controls import button
from humwatch.gui.widgets.layout import Card, column
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.plots import Canvas, Legend, TimeAxis, add_caption, add_curve, fit_range, pen
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.baseline_review import BaselineReview, Coverage, LeftOut
from humwatch.pipeline.monitor.clock_text import zone_text

LANES = ("load", "voltage", "temperature")


def coverage_text(name: str, seen: Coverage | None) -> str:
    return f"{in_words(name)}: {seen.text if seen else 'not measured'}"


class Collected(Card):
    """The level of what was collected, with the periods that the user drags over it to leave them out."""

    def __init__(self) -> None:
        self.canvas, self.legend = Canvas(), Legend()
        self.exclude = button("Exclude a period", self._add_period, tip="Then drag it, and its edges, into place")
        self.clear = button("Keep all", self.keep_all)
        self.pane = OrNotice(column(self.legend, (self.canvas, 1), gap=0))
        super().__init__("What was collected", (self.pane, 1), tools=(self.exclude, self.clear))
        self.plot = self.canvas.add_plot(y="Level (RMS)", axisItems={"bottom": TimeAxis()})
        self.canvas.ci.layout.setRowStretchFactor(0, 2)
        self.lanes: dict[str, tuple[pg.PlotItem, pg.PlotCurveItem, pg.TextItem]] = {}
        self.curves: list[pg.PlotCurveItem] = []
        self.periods: list[pg.LinearRegionItem] = []
        self._disturbed: list[pg.LinearRegionItem] = []

    def show_review(self, review: BaselineReview) -> None:
        trend = (review.candidates or review).trend
        times, levels = np.array(trend.time), trend.rms
        self.exclude.setEnabled((review.state == "learning" or review.candidates is not None) and len(times) > 1)
        self._shade(review.left_out)
        self.clear.setEnabled(bool(self.periods))
        if len(times) < 2:
            self.pane.show_notice(
                "Nothing is collected yet", "Usable windows are collected while the transformer is on."
            )
            return
        self.pane.show_content()
        self.curves += [add_curve(self.plot, pen(theme().nth(place))) for place in range(len(self.curves), len(levels))]
        for curve in self.curves[len(levels) :]:
            curve.clear()
        for curve, values in zip(self.curves, levels.values(), strict=False):
            curve.setData(times, np.array(values))
        keys = [(theme().nth(place), "line", name) for place, name in enumerate(levels)]
        keys += [("muted", "s", "Left out as disturbed")] * bool(self._disturbed)
        self.legend.show_keys(keys + [("amber", "s", "Excluded")] * bool(self.periods))
        self.plot.setXRange(times.min(), times.max(), padding=0.02)
        fit_range(self.plot, np.array(list(levels.values())), np.zeros(1))
        self._show_operating(times, trend.operating, (review.candidates or review).coverage)
        self.title.setText(f"What was collected (local time, {zone_text(times.max())})")

    def _show_operating(
        self, times: Floats, operating: dict[str, list[float]], coverage: dict[str, Coverage | None]
    ) -> None:
        """A lane under the level for each of load, voltage and temperature that is measured."""
        names = [name for name in LANES if name in operating]
        if names != list(self.lanes):
            for plot, _, _ in self.lanes.values():
                self.canvas.removeItem(plot)
            self.lanes = {name: self._add_lane(place) for place, name in enumerate(names, 1)}
        for name, (plot, curve, caption) in self.lanes.items():
            curve.setData(times, values := np.array(operating[name]))
            caption.setText(coverage_text(name, coverage[name]))
            plot.setXRange(times.min(), times.max(), padding=0.02)
            # A steady value should look steady, so the range is 2% of it at least.
            fit_range(plot, values, values.mean() * np.array([0.99, 1.01]), above=0.4)

    def _add_lane(self, place: int) -> tuple[pg.PlotItem, pg.PlotCurveItem, pg.TextItem]:
        plot = self.canvas.add_plot(place, axisItems={"bottom": TimeAxis()})
        plot.getAxis("bottom").setStyle(showValues=False)
        self.canvas.ci.layout.setRowStretchFactor(place, 1)
        return plot, add_curve(plot, pen("muted")), add_caption(plot)

    def keep_all(self) -> None:
        while self.periods:
            self.plot.removeItem(self.periods.pop())

    def _shade(self, left_out: Sequence[LeftOut]) -> None:
        while self._disturbed:
            self.plot.removeItem(self._disturbed.pop())
        for each in left_out:
            shades = {"brush": theme().colour("muted", 60), "pen": pen("muted")}
            self._disturbed.append(pg.LinearRegionItem((each.start_time, each.end_time), movable=False, **shades))
            self.plot.addItem(self._disturbed[-1])

    def _add_period(self) -> None:
        start, end = self.plot.viewRange()[0]
        first = start + (end - start) * (0.1 + 0.15 * (len(self.periods) % 6))
        shades = {"brush": theme().colour("amber", 50), "hoverBrush": theme().colour("amber", 80), "pen": pen("amber")}
        self.periods.append(pg.LinearRegionItem((first, first + (end - start) / 10), **shades))
        self.plot.addItem(self.periods[-1])
