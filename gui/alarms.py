"""The standing alarms, what an operator can do about them, and the audit trail."""

from collections.abc import Sequence

from PyQt5.QtWidgets import QLineEdit

from humwatch.daq.net.hub import NO_RIGHTS
from humwatch.gui.headline import headline
from humwatch.gui.looks import PRIORITIES
from humwatch.gui.planning import PlannedWork
from humwatch.gui.replay.moments import open_moment
from humwatch.gui.session import Query, Session
from humwatch.gui.view import View
from humwatch.gui.widgets.badge import Badge
from humwatch.gui.widgets.controls import Choice, button, entry, hours_entry
from humwatch.gui.widgets.layout import Card, column, holding, row, scrolling, split
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.table import TIME_WIDTH, Cell, Rows, Table
from humwatch.gui.widgets.text import Label
from humwatch.gui.wording import alarm_name, alarm_state_text, duration_text, event_name
from humwatch.pipeline.monitor import commands
from humwatch.pipeline.monitor.alarms.alarm import Alarm, AlarmState
from humwatch.pipeline.monitor.clock_text import local_text
from humwatch.pipeline.monitor.events import Event, EventKind
from humwatch.pipeline.monitor.messages import AssetStatus

MOST_EVENTS, MOST_CHARACTERS = 500, 600
TRAILS = {
    "All": (),
    "Alarms": (EventKind.RAISED, EventKind.ESCALATED, EventKind.CLEARED, EventKind.RETIRED),
    "Operators": (
        EventKind.ACKNOWLEDGED,
        EventKind.SHELVED,
        EventKind.UNSHELVED,
        EventKind.NOTE,
        EventKind.OUT_OF_SERVICE,
        EventKind.IN_SERVICE,
        EventKind.BASELINE,
    ),
}


class Detail(Card):
    """The chosen alarm in full. With none chosen, a note goes into the trail by itself."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._alarm: Alarm | None = None
        self.priority, self.state = Badge(pixels=12), Label(bold=True)
        self.message, self.times = Label(pixels=14, wrap=True), Label(tone="muted", wrap=True)
        self._advice_heading, self.advice = Label("What to check", "muted", bold=True), Label(wrap=True)
        self._notes_heading, self.notes = Label("Notes", "muted", bold=True), Label(wrap=True)
        self.acknowledge = button("Acknowledge", lambda: self._send(commands.Acknowledge), primary=True)
        self.replay = button("Replay", self._replay)
        self.unshelve = button("Unshelve", lambda: self._send(commands.Unshelve))
        self.reason, self.note = entry("Reason for shelving"), entry("A note")
        self.hours = hours_entry("Hours to shelve for", 8)
        self.shelve, self.add_note = button("Shelve", self._shelve), button("Add note", self._note)
        self.reason.returnPressed.connect(self.shelve.click)
        self.note.returnPressed.connect(self.add_note.click)
        words = self.message, self._advice_heading, self.advice, self.times, self._notes_heading, self.notes
        super().__init__(
            "",
            row(self.priority, self.state, None),
            (scrolling(column(*words, None, gap=6, margins=(0, 4))), 1),
            row(self.acknowledge, self.unshelve, self.replay, None),
            row((self.reason, 1), self.hours, self.shelve),
            row((self.note, 1), self.add_note),
        )

    def show_alarm(self, alarm: Alarm | None, asset: AssetStatus) -> None:
        allowed = self._session.can_command
        if (alarm and alarm.key) != (self._alarm and self._alarm.key):
            # A reason typed for one alarm must not shelve the next.
            self.reason.clear()
        self._alarm, state = alarm, alarm.state if alarm else None
        for part in (self.priority, self._advice_heading):
            part.setVisible(alarm is not None and alarm.raised_at is not None)
        self.hours.setMaximum(asset.longest_shelve_hours)
        self.acknowledge.setEnabled(allowed and alarm is not None and alarm.awaits_operator)
        self.unshelve.setVisible(state == AlarmState.SHELVED)
        for control in (self.unshelve, self.reason, self.hours, self.shelve):
            control.setEnabled(allowed and alarm is not None)
        self.replay.setEnabled(alarm is not None and alarm.since is not None)
        self.add_note.setEnabled(allowed)
        self.title.setText(alarm_name(alarm.key) if alarm else "No alarm chosen")
        self.state.setText(alarm_state_text(state) if state else "")
        self.message.setText(alarm.message if alarm else "")
        self.advice.setText(alarm.advice if alarm else "")
        self.times.setText(_times(alarm, asset.time) if alarm else "A note added now goes into the audit trail alone.")
        if alarm is not None:
            self.priority.show_look(PRIORITIES[alarm.priority])

    def show_notes(self, notes: Sequence[Event]) -> None:
        """Of those given, the chosen alarm's, newest first."""
        own = [note for note in reversed(notes) if self._alarm and note.alarm == self._alarm.key]
        self.notes.setText("\n\n".join(f"{local_text(note.time)}, {note.operator}:\n{note.message}" for note in own))
        self._notes_heading.setVisible(bool(own))

    def _replay(self) -> None:
        if self._alarm is not None and self._alarm.since is not None:
            open_moment(self._session, self._alarm.since)

    def _shelve(self) -> None:
        self._send(commands.Shelve, self.reason, hours=self.hours.value(), reason=self.reason.text())

    def _note(self) -> None:
        self._send(commands.Note, self.note, text=self.note.text())

    def _send(self, kind: type[commands.OperatorCommand], typed: QLineEdit | None = None, **arguments: object) -> None:
        """What was typed stays until the worker has taken it."""
        with self._session.showing_input_errors():
            command = kind.given(alarm=self._alarm and self._alarm.key, **arguments)
            self._session.ask_worker(command, lambda reply: typed.clear() if typed else None)


def _times(alarm: Alarm, now: float) -> str:
    lines = []
    if alarm.since is not None:
        lines.append(f"Began {local_text(alarm.since)}, {duration_text(max(now - alarm.since, 0))} ago.")
    if alarm.shelved_until is not None:
        lines.append(f"Shelved until {local_text(alarm.shelved_until)}: {alarm.shelve_reason}")
    if not alarm.active and alarm.raised_at is not None:
        lines.append("It is back to normal.")
    return "\n".join(lines)


class AlarmsView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.standing = Table({"Priority": 100, "State": 180, "Alarm": 190, "What happened": 0})
        self.trail = Table({"Time": TIME_WIDTH, "Event": 106, "Alarm": 170, "Operator": 76, "Detail": 0, "Key": 60})
        self.detail, self.kinds, self.list_pane = Detail(session), Choice(list(TRAILS)), OrNotice(self.standing)
        self.acknowledge_all = button("Acknowledge all", lambda: session.ask_worker(commands.Acknowledge()))
        self._list = Card("Standing alarms", (self.list_pane, 1), tools=(self.acknowledge_all,))
        self.event_words = Label(wrap=True)
        self._trail_card = Card("Audit trail", (self.trail, 1), self.event_words, tools=(self.kinds,))
        lists = split("alarm-lists", (self._list, 2), (self._trail_card, 3), vertical=True)
        self.planned = PlannedWork(session)
        left = holding(column((lists, 1), self.planned))
        self._no_rights = Label(f"This account may only watch. {NO_RIGHTS}", wrap=True)
        right = holding(column(self._no_rights, (self.detail, 1)))
        self.pane = OrNotice(split("alarms", (left, 2), (right, 1)))
        self.setLayout(column(self.pane))
        self._query, self._notes = Query(session, self._take_events), Query[commands.EventsReply](session)
        self.standing.selected.connect(self._show_detail)
        self.trail.activated.connect(lambda: open_moment(session, self.trail.key[1]))
        self.trail.selected.connect(self._show_event)
        self._show_event()
        self.kinds.chosen.connect(self.refresh)

    def refresh(self) -> None:
        if (asset := self.session.asset) is None:
            self.pane.show_notice("The alarms are not known yet", headline(self.session)[1])
            return
        self.pane.show_content()
        silent, alarms = self.session.client.worker_silent, asset.alarms
        waiting = {alarm.key for alarm in alarms if alarm.awaits_operator and not silent}
        rows: Rows = {alarm.key: _alarm_row(alarm) for alarm in alarms}
        self.standing.show_rows(rows, set(rows) - waiting)
        if rows and self.standing.key is None:
            self.standing.selectRow(0)
        self._list.title.setText("Standing alarms" + (" (last known: the worker is not answering)" if silent else ""))
        self.acknowledge_all.setEnabled(bool(waiting) and self.session.can_command)
        self._no_rights.setVisible(not self.session.client.worker.may_command)
        self.planned.refresh(asset)
        if silent:
            self.list_pane.show_content_if(rows, "The alarms are not known", headline(self.session)[1])
        else:
            self.list_pane.show_content_if(rows, "No standing alarms", "Nothing needs an operator now.")
        self._show_detail()
        limit = f" (the last {MOST_EVENTS})" if len(self.trail.rows) == MOST_EVENTS else ""
        self._trail_card.title.setText(self._query.error or f"Audit trail{limit}")
        if not silent:
            wanted = commands.Events(kinds=list(TRAILS.values())[self.kinds.current], most=MOST_EVENTS)
            self._query.ask(wanted, 10, self.session.events_mark)
            self._notes.ask(wanted.but(kinds=(EventKind.NOTE,)), 10, self.session.events_mark)

    def _show_detail(self) -> None:
        if (asset := self.session.asset) is not None:
            chosen = next((alarm for alarm in asset.alarms if alarm.key == self.standing.key), None)
            self.detail.show_alarm(chosen, asset)
            self.detail.show_notes(self._notes.reply.events if self._notes.reply else ())

    def _show_event(self) -> None:
        """A row has room for only the start of an event's words."""
        *_, words, key = self.trail.rows.get(self.trail.key, ("", ""))
        self.event_words.setText(f"{str(words)[:MOST_CHARACTERS]}{f' (key {key})' if key else ''}")
        self.event_words.setVisible(bool(words or key))

    def _take_events(self, reply: commands.EventsReply) -> None:
        self.trail.show_rows({(event.id, event.time): _trail_row(event) for event in reversed(reply.events)})


def _alarm_row(alarm: Alarm) -> tuple[Cell, ...]:
    # One that is shelved in advance has no priority yet.
    priority = "" if alarm.raised_at is None else PRIORITIES[alarm.priority]
    return priority, alarm_state_text(alarm.state), alarm_name(alarm.key), alarm.message


def _trail_row(event: Event) -> tuple[str, ...]:
    alarm = alarm_name(event.alarm or "")
    return local_text(event.time), event_name(event.kind), alarm, event.operator or "", event.message, event.key or ""
