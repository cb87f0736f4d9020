"""The bar that steers a replay, whichever view is open."""

import time

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QMouseEvent
from PyQt5.QtWidgets import QComboBox, QFrame, QSlider, QStyle

from humwatch.daq.acquisition.messages import Pause, Play, Playback, Seek, SetSpeed, SourceState, Step
from humwatch.gui.looks import announcement_look
from humwatch.gui.replay.moments import INSIDE_SECONDS, moment_of
from humwatch.gui.session import Query, Session
from humwatch.gui.widgets.controls import Choice, button
from humwatch.gui.widgets.layout import row
from humwatch.gui.widgets.symbols import icon_of
from humwatch.gui.widgets.text import Label
from humwatch.gui.wording import alarm_name
from humwatch.pipeline.monitor import commands
from humwatch.pipeline.monitor.clock_text import local_text
from humwatch.pipeline.monitor.events import ANNOUNCEMENTS, Event

SPEEDS = {"0.25\u00d7": 0.25, "1\u00d7": 1.0, "4\u00d7": 4.0, "16\u00d7": 16.0, "Max": None}
TICKS = 100_000
# After the user moves the slider, statuses from before the seek must not pull it back.
SETTLE_SECONDS = 0.6
# "Previous" passes over an alarm that began this recently, as a music player does.
JUST_BEGUN_SECONDS = 3.0


class Scrubber(QSlider):
    """A click goes straight to that place."""

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and event.button() == Qt.MouseButton.LeftButton:
            self.setSliderPosition(QStyle.sliderValueFromPosition(0, TICKS, event.x() - 7, self.width() - 14))
        super().mousePressEvent(event)


class Transport(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._session, self._moved_at = session, 0.0
        # By the time at which each began. A seek wipes a replay's own history, so those seen once are kept here.
        self.alarms: dict[float, Event] = {}
        self._query = Query(session, self._take_alarms)
        self.play = button("Pause", self.toggle, tip="Play or pause (Space)", primary=True)
        self.play.setFixedWidth(76)
        self.step = button("Step", self.step_once, tip="One window on (.)")
        self.slider = Scrubber(Qt.Orientation.Horizontal)
        self.position = Label(tone="muted")
        self.speed = Choice(list(SPEEDS))
        self.slider.setRange(0, TICKS)
        self.slider.setSingleStep(TICKS // 100)
        self.slider.setPageStep(TICKS // 10)
        self.slider.setTracking(False)
        self.slider.setAccessibleName("Position in the recording")
        self.slider.valueChanged.connect(self._seek)
        self.speed.chosen.connect(lambda place: session.ask_acquisition(SetSpeed(speed=list(SPEEDS.values())[place])))
        self.jump = QComboBox()
        self.jump.setFixedWidth(150)
        self.jump.addItem("No alarms")
        self.jump.activated.connect(lambda place: self._go_to(self.jump.itemData(place)))
        parts = self.play, self.step, (self.slider, 1), self.position, self.speed, self.jump
        self.setLayout(row(*parts, gap=10, margins=(14, 6)))

    @property
    def _playback(self) -> Playback | None:
        return acquisition.playback if (acquisition := self._session.acquisition) else None

    def refresh(self) -> None:
        acquisition, asset = self._session.acquisition, self._session.asset
        self.setVisible(self._playback is not None)
        if acquisition is None or (playback := acquisition.playback) is None:
            return
        position, duration = playback.position_seconds, playback.duration_seconds
        self.play.setText({SourceState.RUNNING: "Pause", SourceState.ENDED: "Again"}.get(acquisition.state, "Play"))
        self.step.setEnabled(acquisition.state != SourceState.ENDED)
        if self.slider.isSliderDown():
            position = duration * self.slider.sliderPosition() / TICKS
        elif time.monotonic() - self._moved_at > SETTLE_SECONDS:
            self.slider.blockSignals(True)
            self.slider.setValue(round(TICKS * position / (duration or 1)))
            self.slider.blockSignals(False)
        speed, offered = playback.speed, list(SPEEDS.values())
        other_speed = "" if speed in offered else f" at {speed:g}\u00d7"
        self.position.setText(f"{_elapsed(position)} / {_elapsed(duration)}{other_speed}")
        self.speed.show_choice(-1 if other_speed else offered.index(speed))
        if asset is not None:
            recorded = asset.has_recorded_history
            wanted = commands.Events(kinds=ANNOUNCEMENTS, most=500, recorded=recorded)
            self._query.ask(wanted, 60, not recorded and self._session.events_mark)

    def toggle(self) -> None:
        if (acquisition := self._session.acquisition) and acquisition.playback:
            if acquisition.state == SourceState.ENDED:
                self._session.ask_acquisition(Seek(seconds=0.0))
            self._session.ask_acquisition(Pause() if acquisition.state == SourceState.RUNNING else Play())

    def step_once(self) -> None:
        if self._playback:
            self._session.ask_acquisition(Step())

    def to_alarm(self, direction: int) -> None:
        if self._playback is None or self._session.asset is None:
            return
        now = self._session.asset.time
        if direction > 0:
            began = min((each for each in self.alarms if each + INSIDE_SECONDS > now), default=None)
        else:
            began = max((each for each in self.alarms if each < now - JUST_BEGUN_SECONDS), default=None)
        if began is None:
            self._session.tell(f"There is no {'later' if direction > 0 else 'earlier'} alarm.")
        self._go_to(began)

    def _go_to(self, began: float | None) -> None:
        self.jump.setCurrentIndex(0)
        if began is not None:
            self._session.ask_acquisition(Seek(time=began + INSIDE_SECONDS))

    def _seek(self, ticks: int) -> None:
        self._moved_at = time.monotonic()
        if self._playback:
            self._session.ask_acquisition(Seek(seconds=self._playback.duration_seconds * ticks / TICKS))

    def _take_alarms(self, reply: commands.EventsReply) -> None:
        if not (new := {moment_of(each): each for each in reply.events if moment_of(each) not in self.alarms}):
            return
        self.alarms = dict(sorted((self.alarms | new).items()))
        self.jump.clear()
        self.jump.addItem(f"Jump to alarm ({len(self.alarms)})")
        for began, alarm in self.alarms.items():
            words = f"{local_text(began)}   {alarm_name(alarm.alarm or '')}"
            self.jump.addItem(icon_of(announcement_look(alarm)), words, began)
        if (popup := self.jump.view()) is not None:
            popup.setMinimumWidth(popup.sizeHintForColumn(0) + 40)


def _elapsed(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
