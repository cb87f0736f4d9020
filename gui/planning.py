"""What an operator does before planned work: take the transformer out of service, or shelve an alarm in advance."""

from PyQt5.QtWidgets import QComboBox

from humwatch.gui.session import Session
from humwatch.gui.widgets.controls import button, entry, hours_entry
from humwatch.gui.widgets.layout import Card, row
from humwatch.gui.wording import alarm_name
from humwatch.pipeline.monitor import commands
from humwatch.pipeline.monitor.messages import AssetStatus

# The worker has the real limit, and names it when it refuses.
MOST_HOURS = 9999


class PlannedWork(Card):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._keys: tuple[str, ...] = ()
        self.reason, self.hours = entry("Reason for the work"), hours_entry("Hours of work", MOST_HOURS)
        self.take_out = button(
            "Take out of service",
            self._take_out,
            tip="Only the gross-level, recording and unwatched alarms are raised meanwhile",
        )
        self.alarm, self.shelve = QComboBox(), button("Shelve in advance", self._shelve)
        self.alarm.setAccessibleName("Alarm to shelve in advance")
        self.alarm.setPlaceholderText("Choose an alarm")
        super().__init__(
            "Planned work", row((self.reason, 1), self.hours), row(self.take_out, None, self.alarm, self.shelve)
        )

    def refresh(self, asset: AssetStatus) -> None:
        if asset.alarm_keys != self._keys:
            self._keys = asset.alarm_keys
            self.alarm.clear()
            self.alarm.addItems(map(alarm_name, self._keys))
        self.setEnabled(self._session.can_command)
        self.shelve.setEnabled(self.alarm.currentIndex() >= 0)
        self.take_out.setText("Stay out of service for this long" if asset.out_of_service else "Take out of service")

    def _take_out(self) -> None:
        self._send(commands.OutOfService)

    def _shelve(self) -> None:
        self._send(commands.Shelve, alarm=self._keys[self.alarm.currentIndex()])

    def _send(self, kind: type[commands.OperatorCommand], **arguments: object) -> None:
        with self._session.showing_input_errors():
            command = kind.given(hours=self.hours.value(), reason=self.reason.text(), **arguments)
            self._session.ask_worker(command, lambda reply: self.reason.clear())
