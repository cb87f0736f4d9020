"""Trends from minutes to years, with the alarms and events marked. A click opens that moment in replay."""

import math
from pathlib import Path

import numpy as np
from PyQt5.QtWidgets import QComboBox, QFileDialog, QStackedWidget

from humwatch.daq.atomic import write_atomically
from humwatch.daq.errors import InputError
from humwatch.gui.headline import headline
from humwatch.gui.history.against import AGES, Against
from humwatch.gui.history.charts import SHORTEST_SECONDS, Trends, point_seconds, shares_of_states
from humwatch.gui.history.export import csv_of
from humwatch.gui.history.measures import chosen, value_text
from humwatch.gui.looks import STATES
from humwatch.gui.replay.moments import moment_of, open_moment
from humwatch.gui.session import Query, Session
from humwatch.gui.view import View
from humwatch.gui.widgets.controls import Choice, button
from humwatch.gui.widgets.layout import Card, column, row
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.plots import Legend
from humwatch.gui.widgets.text import Text
from humwatch.gui.wording import duration_text, event_name
from humwatch.pipeline.monitor import commands
from humwatch.pipeline.monitor.clock_text import local_text
from humwatch.pipeline.monitor.events import ANNOUNCEMENTS, Event, EventKind
from humwatch.pipeline.monitor.history.series import kind_of
from humwatch.pipeline.monitor.history.trends import Series, longest_of
from humwatch.pipeline.monitor.messages import AssetStatus
from humwatch.pipeline.monitor.records import OPERATING_KINDS

DAY = 86400
SPANS = {"10 min": 600, "1 h": 3600, "8 h": DAY / 3, "1 day": DAY, "7 days": 7 * DAY, "30 days": 30 * DAY}
SPANS |= {"1 year": 365 * DAY, "All": math.inf}
HINT = "Click a moment to open it in replay. Drag to move, scroll to zoom. Times are local."
# A click this near a mark, as a share of the span, means that alarm or event.
NEAR = 0.006


class HistoryView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.trends, self.legend, self.readout = Trends(), Legend(), Text(HINT, "muted")
        self.span = Choice(list(SPANS), len(SPANS) - 1)
        self.source = Choice(["As recorded", "This replay"])
        self.against, self._charts, self.measure = Against(), QStackedWidget(), QComboBox()
        self._charts.addWidget(self.trends)
        self._charts.addWidget(self.against)
        self.measure.setAccessibleName("The level, or one harmonic")
        self.measure.setSizeAdjustPolicy(QComboBox.AdjustToContents)
        self.measure.addItem("Overall level")
        self.beside, self.layout_choice = Choice(), Choice(["Over time", "Against load"])
        export = button("Export\u2026", self._choose_file, tip="Save what is on screen, as a table or a picture.")
        tools = row((self.legend, 1), self.measure, self.beside, self.layout_choice, export)
        self.pane = OrNotice(column(tools, (self._charts, 1), self.readout, gap=4))
        self._card = Card("History", (self.pane, 1), tools=(self.source, self.span))
        self.setLayout(column(self._card))
        self.reply: commands.TrendsReply | None = None
        # What is drawn of the reply.
        self._shown: Series = {}
        self._query = Query(session, self._take)
        self._stored: tuple[float, float] | None = None
        self._following: object = None
        for choice in (self.span, self.source, self.layout_choice):
            choice.chosen.connect(self.refresh)
        self.measure.activated.connect(self.refresh)
        self._charts.currentChanged.connect(lambda: self._describe(math.nan))
        self.beside.chosen.connect(self._draw)
        self.trends.moved.connect(lambda: self.span.show_choice(-1))
        self.trends.pointed.connect(self._describe)
        self.trends.picked.connect(self._open)

    def refresh(self) -> None:
        asset = self.session.asset
        self.source.setVisible(bool(asset and asset.has_recorded_history))
        if asset is None or self.session.client.worker_silent:
            self.pane.show_notice("The history comes from the worker", headline(self.session)[1])
            return
        recorded = asset.has_recorded_history and self.source.current == 0
        if self.span.current >= 0:
            self._follow(asset, recorded)
        self.trends.show_playhead(asset.time if self.session.replaying else None)
        start, end = self.trends.span
        hertz, sampled = self.measure.currentData(), self.layout_choice.current == 1
        wanted = commands.Trends(start=start, end=end, recorded=recorded, harmonic_hz=hertz, sampled=sampled)
        self._query.ask(wanted, max((end - start) / 600, 2.0), self.session.events_mark)
        if self._query.error:
            self.pane.show_notice("The history could not be read", self._query.error)
        elif self.reply is None:
            self.pane.show_notice("Reading the history", "")
        else:
            advice = "Trends begin with the first window that the worker judges."
            self.pane.show_content_if(self._stored, "No history yet", advice)

    def _follow(self, asset: AssetStatus, recorded: bool) -> None:
        """Keeps the chosen span up to the present, moving in small steps so that the worker is seldom asked."""
        first, last = self._stored or (asset.time, asset.time)
        last = last + 1 if recorded else max(last + 1, asset.time)
        seconds = list(SPANS.values())[self.span.current]
        seconds = max(1.02 * (last - first), SHORTEST_SECONDS) if math.isinf(seconds) else seconds
        start, end = self.trends.span
        wanted = self.span.current, recorded, self._stored is None
        if wanted != self._following or not 0 <= end - last <= seconds / 50 or end - start < 0.98 * seconds:
            self._following = wanted
            self.trends.show_span(last + seconds / 100 - seconds, last + seconds / 100)

    def _take(self, reply: commands.TrendsReply) -> None:
        blind, self._stored = self._stored is None, reply.span
        if blind and self._stored is not None and self.span.current == len(SPANS) - 1:
            # Only now is it known how much "All" is.
            self.refresh()
            return
        self.reply = reply
        if reply.harmonics_hz != [self.measure.itemData(place) for place in range(1, self.measure.count())]:
            hertz = self.measure.currentData()
            self.measure.clear()
            self.measure.addItem("Overall level")
            for each in reply.harmonics_hz:
                self.measure.addItem(f"{each} Hz", each)
            self.measure.setCurrentIndex(max(self.measure.findData(hertz), 0))
        self._draw()
        self.refresh()

    def _draw(self) -> None:
        if (reply := self.reply) is None:
            return
        arrays, asset = dict(reply.arrays), self.session.asset
        shown = chosen(arrays, asset.axes if asset else (), harmonic=reply.harmonic_hz is not None)
        across, step = self._offer_operating(arrays), duration_text(reply.step_seconds)
        self._shown = shown | ({across: arrays[across]} if across else {})
        if reply.sampled and across:
            self.against.show_series(self._shown, across, self.trends.span, self._units())
            self.legend.show_keys(AGES)
            self._charts.setCurrentWidget(self.against)
            detail = f"each dot is the mean of {step}"
        else:
            self._shown |= {name: points for name, points in arrays.items() if kind_of(name) == "state"}
            self.trends.show_series(self._shown, reply.step_seconds, self._units())
            self.trends.show_events(reply.alarms, reply.events)
            self.legend.show_keys([*self.trends.keys, *self.trends.event_keys])
            self._charts.setCurrentWidget(self.trends)
            detail = f"share of each state, mean and range of each {step}" if reply.step_seconds > 1.5 else ""
        detail = detail if arrays else "nothing was measured in this span"
        self._card.title.setText(f"From {local_text(self.trends.span[0])}" + (f" ({detail})" if detail else ""))

    def _offer_operating(self, series: Series) -> str | None:
        """Returns the series of the one that is chosen."""
        names = {kind.capitalize(): name for kind in OPERATING_KINDS if (name := longest_of(kind, series))}
        before = self.beside.options[self.beside.current] if self.beside.options else ""
        self.beside.offer(list(names), list(names).index(before) if before in names else 0)
        self.layout_choice.setVisible(bool(names))
        if not names:
            self.layout_choice.show_choice(0)
            return None
        word = self.beside.options[self.beside.current]
        self.layout_choice.offer(["Over time", f"Against {word.lower()}"], self.layout_choice.current)
        return names[word]

    def _choose_file(self) -> None:
        dialog = QFileDialog(self, "Export what is on screen", "", "Table (*.csv);;Picture (*.png)")
        dialog.setAcceptMode(QFileDialog.AcceptSave)
        dialog.setDefaultSuffix("csv")
        dialog.filterSelected.connect(lambda name: dialog.setDefaultSuffix(name[-4:-1]))
        dialog.fileSelected.connect(lambda name: self.export(Path(name)))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def export(self, path: Path) -> None:
        over_time = self.reply is not None and self._charts.currentWidget() is self.trends
        events = [*self.reply.alarms, *self.reply.events] if self.reply and over_time else []
        try:
            if path.suffix.lower() != ".png":
                simulated = bool(self.session.asset and self.session.asset.simulated)
                write_atomically(path, csv_of(self._shown, events, simulated=simulated))
            # The whole window, whose header names the asset and says if it is simulated.
            elif not (self.window() or self).grab().save(str(path), "PNG"):
                raise InputError("the picture could not be written")
        except (OSError, InputError) as error:
            self.session.complain(f"{path} was not saved: {error}")
        else:
            self.session.tell(f"Saved {path}.")

    def _units(self) -> dict[str, str]:
        stream = self.session.traces and self.session.traces.stream
        levels = {stream.channels[row].unit for row in stream.rows("vibration")} if stream else set()
        severities = (result.details.get("severity_unit") for result in reversed(self.session.results))
        return {"level": levels.pop()[:12] if len(levels) == 1 else "", "severity": next(filter(None, severities), "")}

    def _mark_near(self, time: float) -> Event | None:
        """Tap changes may fill the whole row, so the rarer marks come first."""
        start, end = self.trends.span
        marks = [*self.reply.alarms, *self.reply.events] if self.reply else []
        near = [mark for mark in marks if abs(mark.time - time) <= NEAR * (end - start)]
        if not self.trends.on_events:
            near = [mark for mark in near if mark.kind in ANNOUNCEMENTS]
        elif others := [mark for mark in near if mark.kind not in ANNOUNCEMENTS]:
            near = others
        return min(near, key=lambda mark: (mark.kind == EventKind.TAP_CHANGE, abs(mark.time - time)), default=None)

    def _values_at(self, time: float) -> dict[str, np.ndarray]:
        if self.reply is None:
            return {}
        found, (start, end) = {}, self.trends.span
        for name, points in self.reply.arrays.items():
            point = points[np.abs(points[:, 0] - time).argmin()]
            if abs(point[0] - time) <= max(point_seconds(points, self.reply.step_seconds), NEAR * (end - start)):
                found[name] = point
        return found

    def _describe(self, time: float) -> None:
        if math.isnan(time):
            self.readout.setText(HINT if self._charts.currentWidget() is self.trends else "", "muted")
        elif mark := self._mark_near(time):
            what = "Alarm" if mark.kind in ANNOUNCEMENTS else event_name(mark.kind)
            self.readout.setText(f"{local_text(mark.time)}  \u00b7  {what}: {mark.message}", "ink")
        else:
            found = self._values_at(time)
            shares = shares_of_states({name: point[None] for name, point in found.items()})
            values = [
                f"{STATES[state].word} {_percent(its[0, 1])}".strip() for state, its in shares.items() if its[0, 1]
            ]
            values += [
                value_text(name, point[2])
                for name, point in found.items()
                if kind_of(name) in OPERATING_KINDS or (name in self._shown and kind_of(name) != "state")
            ]
            self.readout.setText("  \u00b7  ".join([local_text(time), *(values or ["nothing was measured"])]), "ink")

    def _open(self, time: float) -> None:
        if mark := self._mark_near(time):
            open_moment(self.session, moment_of(mark))
        elif self._values_at(time):
            open_moment(self.session, time)
        else:
            self.session.tell(f"Nothing was measured at {local_text(time)}.")


def _percent(share: float) -> str:
    return "" if share == 1 else "under 1%" if share < 0.01 else f"{min(share, 0.99):.0%}"
