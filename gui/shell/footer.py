"""The strips below every view: messages, the most urgent alarm, and the facts of the signal."""

import time

from PyQt5.QtWidgets import QFrame, QPushButton

from humwatch.daq.acquisition.messages import SourceState
from humwatch.daq.net.hub import NO_RIGHTS
from humwatch.daq.wording import counted, in_words
from humwatch.gui.looks import PRIORITIES, WATCH_ONLY, Look
from humwatch.gui.session import Session
from humwatch.gui.widgets.badge import Badge
from humwatch.gui.widgets.controls import button
from humwatch.gui.widgets.layout import row
from humwatch.gui.widgets.text import Label, Text, as_html
from humwatch.gui.wording import alarm_state_text, event_name
from humwatch.pipeline.monitor import commands
from humwatch.pipeline.monitor.alarms.alarm import Alarm, AlarmState
from humwatch.pipeline.monitor.clock_text import local_text
from humwatch.pipeline.monitor.events import EventKind
from humwatch.pipeline.monitor.messages import AssetStatus

GOOD_NEWS_SECONDS = 6.0


class MessageBar(QFrame):
    """Good news goes away by itself. A failure stays until it is dismissed or other news replaces it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._badge, self.words, self._until = Badge(filled=False), Label(wrap=True), 0.0
        self.setLayout(row(self._badge, (self.words, 1), button("Dismiss", self._dismiss), margins=(14, 5)))
        session.told.connect(self._show)

    def refresh(self) -> None:
        self.setVisible(time.monotonic() < self._until)

    def _show(self, words: str, failure: bool) -> None:
        self._badge.show_look(Look("", "amber", "triangle", "bang") if failure else Look("", "blue", "circle", "tick"))
        self.words.setText(words[:600])
        self._until = float("inf") if failure else time.monotonic() + GOOD_NEWS_SECONDS
        self.refresh()

    def _dismiss(self) -> None:
        self._until = 0.0
        self.refresh()


class AlarmStrip(QFrame):
    def __init__(self, session: Session, mute: QPushButton) -> None:
        super().__init__()
        self.setObjectName("bar")
        self.setFixedHeight(38)
        self._session = session
        self._command: commands.Acknowledge | None = None
        self.priority, self.words, self._more = Badge(pixels=12), Text(), Label(tone="muted")
        self.acknowledge = button("Acknowledge", self._acknowledge, tip="Acknowledge this alarm (F9)", primary=True)
        self.watch_only = Badge(WATCH_ONLY, pixels=12)
        self.watch_only.setToolTip(as_html(NO_RIGHTS))
        parts = self.priority, (self.words, 1), self._more, self.watch_only, self.acknowledge, mute
        self.setLayout(row(*parts, margins=(14, 0)))

    def refresh(self) -> None:
        assets, silent = self._session.client.assets, self._session.client.worker_silent
        standing = [(asset, alarm) for asset in assets for alarm in asset.alarms if alarm.state != AlarmState.SHELVED]
        shelved = sum(len(asset.alarms) for asset in assets) - len(standing)
        counts = [f"{len(standing) - 1} more"] * (len(standing) > 1) + [f"{shelved} shelved"] * (shelved > 0)
        self._more.setText(", ".join(counts))
        self.watch_only.setVisible(not self._session.client.worker.may_command)
        self.priority.setVisible(bool(standing))
        self.acknowledge.setVisible(bool(standing))
        if not standing:
            self.acknowledge.setEnabled(False)
            self.words.setText("No standing alarms" if assets and not silent else "The alarms are not known", "muted")
            return
        asset, alarm = min(standing, key=lambda pair: self._urgency(*pair))
        self._command = commands.Acknowledge(asset=asset.name, alarm=alarm.key)
        waiting = alarm.awaits_operator and not silent
        state = "Last known" if silent else alarm_state_text(alarm.state)
        told_at, worse = self._last_told(asset, alarm)
        if worse and waiting and alarm.active:
            state = f"{event_name(EventKind.ESCALATED)}, {state.lower()}"
        where = f"{asset.name}  \u00b7  " if len(assets) > 1 else ""
        self.priority.show_look(PRIORITIES[alarm.priority])
        self.words.setText(
            f"{where}{state}  \u00b7  {local_text(told_at)}  \u00b7  {alarm.message}",
            "ink" if waiting else "muted",
        )
        self.acknowledge.setEnabled(waiting and self._session.can_command)

    def _last_told(self, asset: AssetStatus, alarm: Alarm) -> tuple[float, bool]:
        """When the alarm was last announced, and whether that was because it got worse."""
        event, raised_at = self._session.announcements.get((asset.name, alarm.key)), alarm.raised_at or 0.0
        if event and event.kind == EventKind.ESCALATED and raised_at <= event.time <= asset.time:
            return event.time, True
        return raised_at, False

    def _urgency(self, asset: AssetStatus, alarm: Alarm) -> tuple[bool, bool, int, float]:
        return not alarm.awaits_operator, not alarm.active, alarm.priority.rank, -self._last_told(asset, alarm)[0]

    def _acknowledge(self) -> None:
        if self._command is not None:
            self._session.ask_worker(self._command)


class StatusLine(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.facts, self.clock = Text(tone="muted", pixels=12), Label(tone="muted", pixels=12)
        self.setLayout(row((self.facts, 1), self.clock, margins=(14, 4)))

    def refresh(self, *, whole_fleet: bool) -> None:
        if whole_fleet:
            self.facts.setText("Double-click an asset, or press Enter, to open it.")
            self.clock.setText("")
            return
        session, facts = self._session, []
        asset, acquisition = session.asset, session.acquisition
        if session.traces is not None:
            stream = session.traces.stream
            facts += [f"{stream.rate_hz:,.6g} S/s", counted(len(stream.channels), "channel")]
            facts += [f"{stream.mains_hz:g} Hz mains"] if stream.mains_hz else []
        if asset is not None:
            facts += [counted(asset.gaps, "gap"), f"{asset.skipped + asset.undelivered:,} skipped"]
        if not acquisition:
            facts.append("Acquisition is not connected")
        elif not session.replaying and acquisition.state != SourceState.WAITING:
            facts.append(in_words(acquisition.recording.state) if acquisition.recording else "Not recording")
            if acquisition.recording and acquisition.recording.outlook:
                facts.append(f"Kept {acquisition.recording.outlook.text}")
        if acquisition and acquisition.simulator:
            facts.append(f"Simulating: {acquisition.simulator.truth}")
        self.facts.setText("  \u00b7  ".join(facts))
        self.clock.setText(local_text(asset.time) if asset and asset.window is not None else "")
