"""The spectrum of one channel against its baseline, and the waterfall below it."""

import contextlib
import math

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt5.QtCore import QPointF, QRectF

from humwatch.daq.errors import InputError
from humwatch.daq.selectors import select
from humwatch.gui.live.reference import Reference
from humwatch.gui.session import Session
from humwatch.gui.theme import theme
from humwatch.gui.traces import FLOOR, HANN_BINS, WATERFALL_ROWS, WATERFALL_STEP_SECONDS, Traces
from humwatch.gui.widgets.controls import Choice
from humwatch.gui.widgets.layout import Card, column
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.plots import (
    Canvas,
    DecadeAxis,
    Legend,
    add_caption,
    add_curve,
    add_dots,
    fit_range,
    name_axis,
    pen,
)
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.monitor.clock_text import local_text
from humwatch.pipeline.monitor.commands import Explanation

MOST_POINTS = 750
FEWEST_DECADES, MOST_DECADES = 2, 6
MOST_MARKERS = 64


class Spectra(Card):
    def __init__(self, session: Session) -> None:
        self._session, self.canvas, self.legend, self.channel = session, Canvas(), Legend(), Choice()
        self._zoom = Choice(["Full", "Low"])
        self._zoom.setToolTip("The whole band, or its lowest third")
        self.pane = OrNotice(column(self.legend, (self.canvas, 1), gap=0))
        super().__init__("Spectrum and waterfall", (self.pane, 1), tools=(self.channel, self._zoom))
        self.plot = self.canvas.add_plot(0, axisItems={"left": DecadeAxis("left")})
        self.plot.getAxis("bottom").setGrid(False)
        self._falls = self.canvas.add_plot(1, x="Hz", y="Seconds ago", grid=False)
        self._falls.invertY()
        self._falls.setYRange(0, WATERFALL_ROWS * WATERFALL_STEP_SECONDS, padding=0)
        self.canvas.ci.layout.setRowStretchFactor(0, 5)
        self.canvas.ci.layout.setRowStretchFactor(1, 4)
        self.markers = pg.PlotCurveItem(pen=pen("faint", 70), connect="pairs")
        self.plot.addItem(self.markers)
        self.reference = add_curve(self.plot, pen("muted", 170))
        self.curve = add_curve(self.plot, pen("ink"))
        self.reference.setZValue(1)
        self.reference_lines = add_dots(self.plot, "ink", "d", 7)
        self.readout = add_caption(self.plot)
        self.image = pg.ImageItem(axisOrder="row-major")
        self._falls.addItem(self.image)
        # The waterfall's colours, drawn against the spectrum's own scale.
        self._key = pg.ImageItem(np.arange(1, 256, dtype=np.uint8)[:, None], axisOrder="row-major", levels=(0, 255))
        self.plot.addItem(self._key)
        self._healthy = Reference(session)
        self._drawn: object = None
        self._framed: object = None
        self.canvas.scene().sigMouseMoved.connect(self._point_at)

    def refresh(self) -> None:
        self._healthy.refresh()
        self.frame()

    def frame(self) -> None:
        traces = self._session.traces
        if traces is None or (traces.spectrum is None and self._drawn is None):
            self.pane.show_notice("No spectrum yet", "It needs one whole window of signal.")
            return
        stale = self._session.signal_stale
        wanted = id(traces), traces.analysed_to, self.channel.current, self._zoom.current, stale, id(self._healthy.best)
        if wanted == self._drawn:
            return
        self._drawn = wanted
        self.pane.show_content()
        self.channel.offer([traces.stream.channels[row].name for row in traces.spectrum_rows])
        place = self.channel.current
        tone = "grey" if stale else theme().nth(traces.spectrum_rows[place])
        bins = len(traces.hz) // 3 if self._zoom.current else len(traces.hz)
        if (framing := (traces.stream, place, bins, stale)) != self._framed:
            self._framed = framing
            self._frame_plots(traces, place, bins, tone)
        now = self._draw_spectrum(traces, place, bins)
        keys = [(tone, "line", "Stale" if stale else now), *self._draw_reference(traces, place, bins)]
        if mains := traces.stream.mains_hz:
            keys.append(("faint", "line", f"Multiples of {2 * mains:g} Hz"))
        self.legend.show_keys(keys)
        self._draw_waterfall(traces, place, bins)

    def _draw_spectrum(self, traces: Traces, place: int, bins: int) -> str:
        """Returns its name for the legend. With nothing to draw, the scale stays as it was."""
        self.curve.setData([], [])
        if traces.spectrum is None or not np.isfinite(top := traces.spectrum[place, :bins].max()):
            return "Now: samples are missing"
        if top < math.log10(FLOOR) + 1:
            return "Now: the channel is flat"
        hz, levels = _peaks(traces.hz[:bins], traces.spectrum[place, :bins])
        self.curve.setData(hz, levels)
        bottom = np.clip(np.quantile(levels, 0.05) - 0.3, top - MOST_DECADES, top - FEWEST_DECADES)
        fit_range(self.plot, np.array([bottom, top]), margin=0.1)
        return "Now"

    def _draw_waterfall(self, traces: Traces, place: int, bins: int) -> None:
        low, high = self.plot.viewRange()[1]
        self._key.setRect(QRectF(0.988 * traces.hz[bins - 1], low, 0.012 * traces.hz[bins - 1], high - low))
        shades = np.nan_to_num((traces.waterfall[place, ::-1] - low) * (254 / (high - low)), nan=-1, neginf=-1)
        self.image.setImage(
            np.where(shades == -1, 0, shades.clip(0, 254) + 1).astype(np.uint8), levels=None, autoLevels=False
        )
        self.image.setRect(QRectF(0, 0, traces.hz[-1], WATERFALL_ROWS * WATERFALL_STEP_SECONDS))

    def _frame_plots(self, traces: Traces, place: int, bins: int, tone: str) -> None:
        stream, top_hz = traces.stream, traces.hz[bins - 1]
        name_axis(self.plot, "left", f"{stream.channels[traces.spectrum_rows[place]].unit[:12]} RMS".strip())
        self.curve.setPen(pen(tone))
        hum = 2 * (stream.mains_hz or 0) * np.arange(1, MOST_MARKERS + 1) if stream.mains_hz else np.zeros(0)
        self.markers.setData(np.repeat(hum, 2), np.tile([2 * math.log10(FLOOR), 12], len(hum)), connect="pairs")
        few = 3 <= len(hum := hum[hum <= top_hz]) < MOST_MARKERS
        for plot in (self.plot, self._falls):
            plot.setXRange(0, top_hz, padding=0)
            plot.getAxis("bottom").setTickSpacing(levels=[(hum[0] * math.ceil(len(hum) / 13), 0)] if few else None)
        shades = pg.colormap.get(theme().colour_map).getLookupTable(nPts=256, alpha=False)
        if tone == "grey":
            shades[:] = shades.mean(axis=1, keepdims=True)
        # The first shade is for times with no signal.
        shades[0] = theme().colour("card").getRgb()[:3]
        for image in (self.image, self._key):
            image.setLookupTable(shades)

    def _draw_reference(self, traces: Traces, place: int, bins: int) -> list[tuple[str, str, str]]:
        """The model's idea of healthy if there is one, and otherwise the last window that was judged healthy."""
        if (best := self._healthy.best) and (axis := _axis_of(best, traces, place)) is not None:
            arrays = best.arrays
            edges = arrays["band_edges_hz"]
            floor = arrays["healthy_bands"][axis] * np.sqrt(HANN_BINS * traces.hz[1] / np.diff(edges))
            self.reference.setData(np.repeat(edges, 2)[1:-1], np.repeat(np.log10(floor + FLOOR), 2))
            # The odd multiples are left out: `spectral` holds only a floor for them, far above a healthy level.
            self.reference_lines.setData(arrays["line_hz"][1::2], np.log10(arrays["healthy_lines"][axis, 1::2] + FLOOR))
            name = "Baseline" if best.model.score is None else "Healthy examples"
            lines = [("ink", "d", f"{name}: lines")] if len(arrays["line_hz"]) else []
            return [*lines, ("muted", "line", f"{name}: floor" if lines else name)]
        self.reference.setData([], [])
        healthy_now = self._session.asset is not None and self._session.asset.condition.state == State.HEALTHY
        if traces.healthy is None or healthy_now:
            self.reference_lines.clear()
            return []
        when, spectrum = traces.healthy
        self.reference_lines.setData(*_strongest(traces.hz[:bins], spectrum[place, :bins]))
        return [("ink", "d", f"Peaks when last healthy, {local_text(when)}")]

    def _point_at(self, position: QPointF) -> None:
        traces, box = self._session.traces, self.plot.getViewBox()
        if traces is None or traces.spectrum is None or not box.sceneBoundingRect().contains(position):
            self.readout.setText("")
            return
        reach = max(6 * box.viewPixelSize()[0], traces.hz[1])
        near = np.flatnonzero(np.abs(traces.hz - box.mapSceneToView(position).x()) <= reach)
        levels = traces.spectrum[self.channel.current]
        if near.size:
            peak = near[levels[near].argmax()]
            unit = traces.stream.channels[traces.spectrum_rows[self.channel.current]].unit
            self.readout.setText(f"{traces.hz[peak]:.1f} Hz   {number_text(10 ** levels[peak])} {unit} RMS")


def _axis_of(reply: Explanation, traces: Traces, place: int) -> int | None:
    """Which of the model's axes the shown channel is."""
    with contextlib.suppress(InputError, ValueError):
        rows = select([channel.name for channel in traces.stream.channels], reply.model.selectors)
        return rows.index(traces.spectrum_rows[place])
    return None


def _peaks(hz: NDArray[np.floating], levels: NDArray[np.float32]) -> tuple[NDArray[np.floating], NDArray[np.float32]]:
    """Thins a spectrum to what a plot can show, keeping every line at its own height and frequency."""
    width = max(len(hz) // MOST_POINTS, 1)
    groups = len(hz) // width
    kept = levels[: groups * width].reshape(groups, width).argmax(axis=1) + width * np.arange(groups)
    return hz[kept], levels[kept]


def _strongest(
    hz: NDArray[np.floating], levels: NDArray[np.float32]
) -> tuple[NDArray[np.floating], NDArray[np.float32]]:
    """The peaks that stand ten times above the floor."""
    middle = levels[1:-1]
    peaks = 1 + np.flatnonzero((middle > levels[:-2]) & (middle >= levels[2:]) & (middle > np.median(levels) + 1))
    peaks = peaks[np.argsort(-levels[peaks])[:MOST_MARKERS]]
    return hz[peaks], levels[peaks]
