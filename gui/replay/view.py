"""In a live monitor, the ways into a replay. In a replay, its results beside the recorded ones."""

from dataclasses import replace
from pathlib import Path

from PyQt5.QtWidgets import QStackedWidget

from daq.net.wire import Message
from gui.looks import PRIORITIES, Look, look_of
from gui.replay.moments import open_moment, why_not_here
from gui.replay.opener import Opener
from gui.session import Query, Session, Status
from gui.view import View
from gui.widgets.controls import Choice, button
from gui.widgets.layout import Card, column, split
from gui.widgets.notice import OrNotice
from gui.widgets.table import Rows, Table
from gui.widgets.text import Text
from gui.wording import count_text, method_name
from pipeline.display import clock_text

DIFFERS = Look("Differs", "amber", "triangle", "bang")


class PastAlarms(Card):
    def __init__(self, session: Session) -> None:
        self._session, self.table = session, Table({"Began": 180, "Priority": 100, "Alarm": 0})
        self.pane = OrNotice(self.table)
        self.replay = button("Replay this alarm", self._open, primary=True)
        self.whole = button("Replay from the start", self._open_whole)
        super().__init__("This monitor's recording", (self.pane, 1), tools=(self.whole, self.replay))
        self._query = Query(session, "events", self._take, lambda error: None)
        self.table.activated.connect(self._open)

    def refresh(self) -> None:
        self.replay.setEnabled(self.table.key is not None)
        self.whole.setEnabled(self._session.asset is not None)
        if self._session.asset is not None:
            self._query.ask(30, self._session.events_seen, kinds=["raised"])
        if self.table.rows:
            self.pane.show_content()
        else:
            self.pane.show_notice("No past alarms", "A click under History opens any other moment.")

    def _take(self, reply: Message) -> None:
        self.table.show_rows(
            {
                (event["id"], event["since"]): (
                    clock_text(event["since"]),
                    PRIORITIES[event["priority"]],
                    event["message"],
                )
                for event in reversed(reply.fields["events"])
            }
        )

    def _open(self) -> None:
        if self.table.key is not None:
            open_moment(self._session, self.table.key[1])

    def _open_whole(self) -> None:
        if hindrance := why_not_here(self._session):
            self._session.complain(hindrance)
        elif (asset := self._session.asset) is not None:
            self._session.replays.open(Path(asset["folder"]), [], "the recording")


class Comparison(Card):
    def __init__(self, session: Session) -> None:
        self._session, self.summary, self.filter = session, Text(), Choice(["All", "Differences"])
        self.table = Table({"Window": 172, "Method": 122, "As recorded": 150, "Re-analysed": 150, "": 84, "Finding": 0})
        self.pane = OrNotice(self.table)
        super().__init__("As recorded beside re-analysed", self.summary, (self.pane, 1), tools=(self.filter,))
        self._shown: object = None
        self.table.activated.connect(lambda: open_moment(session, self.table.key[0]))

    def refresh(self) -> None:
        results, asset = self._session.results, self._session.asset or {}
        if (wanted := (results and id(results[-1]), self.filter.current, bool(asset))) == self._shown:
            return
        self._shown = wanted
        compared = [result["recorded"]["same"] for result in results if result.get("recorded")]
        if asset.get("has_recorded_history"):
            how = "with the recorded models and settings" if asset["as_recorded"] else "afresh"
            self.summary.setText(
                f"Judged {how}. {compared.count(False)} of the last {count_text(len(compared), 'result')} differ."
            )
        else:
            self.summary.setText("This file has no recorded results to compare with.")
        rows: Rows = {}
        for result in reversed(results):
            recorded = result.get("recorded")
            differs = bool(recorded and not recorded["same"])
            if differs or not self.filter.current:
                cells = _opinion(recorded) if recorded else "", _opinion(result), DIFFERS if differs else ""
                method = method_name(result["method"])
                rows[result["time"], method] = clock_text(result["time"]), method, *cells, result["message"] or ""
        self.table.show_rows(rows)
        if rows:
            self.pane.show_content()
        else:
            self.pane.show_notice(
                "No differences" if results else "No results yet", "Play or step to judge more windows."
            )


def _opinion(result: Status) -> Look:
    look = look_of(result)
    return replace(look, word=f"{look.word}  {result['label']}") if result["state"] == "fault" else look


class ReplayView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.past, self.comparison, self.opener = PastAlarms(session), Comparison(session), Opener(session)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.past)
        self._stack.addWidget(self.comparison)
        self.setLayout(column(split("replay", (self._stack, 7), (self.opener, 3))))

    def refresh(self) -> None:
        shown = self.comparison if self.session.replaying else self.past
        self._stack.setCurrentWidget(shown)
        shown.refresh()
