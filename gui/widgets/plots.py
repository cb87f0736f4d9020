"""pyqtgraph plots in the theme's colours."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt5.QtCore import QPoint, QSize, Qt
from PyQt5.QtGui import QGuiApplication, QPainter, QPainterPath, QPaintEvent, QPen, QTransform
from PyQt5.QtWidgets import QGraphicsItem, QGraphicsPathItem, QSizePolicy, QWidget

from humwatch.gui.theme import font, theme
from humwatch.gui.widgets.text import as_html
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.monitor.clock_text import EARLIEST_DATE, time_of_day

AXIS_WIDTH = 66
SMALL = 11


def pen(tone: str, alpha: int = 255, *, dashed: bool = False) -> QPen:
    """Always one pixel wide: Qt draws wider lines many times more slowly."""
    return pg.mkPen(theme().colour(tone, alpha), style=Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)


class DecadeAxis(pg.AxisItem):
    """For values that are plotted as their base-10 logarithms."""

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        step = max(math.ceil(24 * (high - low) / max(size, 1)), 1)
        return [(step, [float(power) for power in range(math.ceil(low), math.floor(high) + 1) if power % step == 0])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [number_text(10**value) if abs(value) < 6 else f"1e{value:.0f}" for value in values]


class TimeAxis(pg.DateAxisItem):
    """Local time, or plain seconds for a file that has no clock."""

    def tickValues(self, low: float, high: float, size: float) -> Any:
        return (pg.AxisItem if high < EARLIEST_DATE else pg.DateAxisItem).tickValues(self, low, high, size)

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> Any:
        if self.range[1] < EARLIEST_DATE:
            return [f"{value:g} s" for value in values]
        if spacing < 60:
            return [time_of_day(value) + (f"{value % 1:.1f}"[1:] if spacing < 1 else "") for value in values]
        return super().tickStrings(values, scale, spacing)


class Canvas(pg.GraphicsLayoutWidget):
    """Holds one plot or a grid of them."""

    def __init__(self) -> None:
        super().__init__()
        self.setBackground(theme().colour("card"))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(160, 70)
        self.ci.setContentsMargins(0, 4, 8, 0)
        self.ci.setSpacing(4)

    def add_plot(
        self, row: int = 0, column: int = 0, *, x: str = "", y: str = "", grid: bool = True, **options: Any
    ) -> pg.PlotItem:
        plot = self.addPlot(row, column, enableMenu=False, **options)
        plot.hideButtons()
        plot.setMouseEnabled(False, False)
        plot.disableAutoRange()
        for side, title in (("bottom", x), ("left", y)):
            axis = plot.getAxis(side)
            axis.setPen(pen("line"))
            axis.setTickPen(pen("line"))
            axis.setTextPen(pen("muted"))
            axis.setStyle(tickFont=font(SMALL), maxTickLevel=0 if side == "left" else 1, tickLength=3, tickAlpha=255)
            axis.enableAutoSIPrefix(False)
            axis.setGrid(150 if grid else False)
            axis.setZValue(-1000)
            # An axis is slow to draw and seldom changes, but Qt's cache of it is blurred on a scaled screen.
            if all(screen.devicePixelRatio() == 1 for screen in QGuiApplication.screens()):
                axis.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
            name_axis(plot, side, title)
        plot.getAxis("left").setWidth(AXIS_WIDTH)
        return plot

    def add_lane(self, row: int, column: int, x: str, *, last: bool) -> pg.PlotItem:
        """One of several plots above each other, of which only the last labels the axis that they share."""
        plot = self.add_plot(row, column, x=x if last else "", grid=False)
        plot.getAxis("bottom").setStyle(showValues=last)
        self.ci.layout.setRowPreferredHeight(row, 135 if last else 100)
        return plot

    def empty(self) -> None:
        for item in list(self.ci.items):
            self.ci.removeItem(item)
            item.deleteLater()


def name_axis(plot: pg.PlotItem, side: str, title: str) -> None:
    axis = plot.getAxis(side)
    if axis.labelText != as_html(title):
        axis.label.setFont(font(SMALL))
        axis.setLabel(as_html(title), color=theme().tones["muted"])


def add_curve(plot: pg.PlotItem, line: QPen, **options: Any) -> pg.PlotCurveItem:
    curve = pg.PlotCurveItem(pen=line, connect="finite", **options)
    plot.addItem(curve)
    return curve


def add_dots(plot: pg.PlotItem, tone: str, symbol: str = "o", size: int = 6, alpha: int = 255) -> pg.ScatterPlotItem:
    dots = pg.ScatterPlotItem(pen=None, brush=theme().colour(tone, alpha), symbol=symbol, size=size)
    plot.addItem(dots)
    return dots


def add_caption(plot: pg.PlotItem) -> pg.TextItem:
    """Plain words in the plot's top left corner."""
    caption = pg.TextItem(color=theme().colour("ink"), fill=theme().colour("card", 215))
    caption.setFont(font(SMALL, bold=True))
    caption.textItem.document().setDocumentMargin(1)
    caption.setParentItem(plot.getViewBox())
    caption.setPos(4, 0)
    caption.setZValue(100)
    return caption


def fit_range(
    plot: pg.PlotItem, *values: NDArray[Any], axis: int = 1, margin: float = 0.08, above: float = 0.0
) -> None:
    """Moves the range only when the values leave it or shrink to under half of it, so that it stands still.

    `margin` and `above`, which leaves room for a caption, are shares of the values' span.
    """
    finite = np.concatenate([np.ravel(each) for each in values])
    if not (finite := finite[np.isfinite(finite)]).size:
        return
    low, high = float(finite.min()), float(finite.max())
    span = high - low or abs(high) * 0.1 or 1.0
    high, span = high + above * span, (1 + above) * span
    shown_low, shown_high = plot.viewRange()[axis]
    if low < shown_low or high > shown_high or span * (1 + 2 * margin) < 0.5 * (shown_high - shown_low):
        (plot.setYRange if axis else plot.setXRange)(low - margin * span, high + margin * span, padding=0)


class Band(QGraphicsPathItem):
    """The area between two curves. It is broken wherever they are not finite."""

    def __init__(self, plot: pg.PlotItem) -> None:
        super().__init__()
        plot.addItem(self, ignoreBounds=True)

    def show_colour(self, tone: str, alpha: int, edge_alpha: int = 0) -> None:
        self.setBrush(theme().colour(tone, alpha))
        self.setPen(pen(tone, edge_alpha))

    def show_between(self, x: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> None:
        edges = np.flatnonzero(np.diff(np.isfinite(low) & np.isfinite(high), prepend=False, append=False))
        path = QPainterPath()
        for start, end in edges.reshape(-1, 2):
            xs, ys = np.r_[x[start:end], x[start:end][::-1]], np.r_[high[start:end], low[start:end][::-1]]
            path.addPolygon(pg.functions.arrayToQPolygonF(xs, ys))
        self.setPath(path)


class Legend(QWidget):
    """One line of keys, each a tone, a pyqtgraph symbol or "line", and plain words."""

    def __init__(self) -> None:
        super().__init__()
        self.keys: list[tuple[str, str, str]] = []
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)

    def show_keys(self, keys: Sequence[tuple[str, str, str]]) -> None:
        if list(keys) != self.keys:
            self.keys = list(keys)
            self.setToolTip(as_html("\n".join(words for _, _, words in keys)))
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, 16)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.Antialiasing)
            painter.setFont(font(SMALL))
            metrics, left = painter.fontMetrics(), 0
            needed = sum(metrics.horizontalAdvance(words) + 28 for _, _, words in self.keys)
            room = self.width() if needed <= self.width() else max(self.width() // len(self.keys) - 28, 24)
            for tone, symbol, words in self.keys:
                if symbol == "line":
                    painter.fillRect(left, 7, 12, 2, theme().colour(tone))
                else:
                    shape = QTransform(9, 0, 0, 9, left + 6, 8).map(pg.graphicsItems.ScatterPlotItem.Symbols[symbol])
                    painter.fillPath(shape, theme().colour(tone))
                painter.setPen(theme().colour("muted"))
                painter.drawText(
                    QPoint(left + 16, 12), shown := metrics.elidedText(words, Qt.TextElideMode.ElideRight, room)
                )
                left += metrics.horizontalAdvance(shown) + 28
