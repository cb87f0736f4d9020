"""A replay's results beside the recorded ones."""

from dataclasses import replace

from humwatch.daq.wording import counted
from humwatch.gui.headline import headline
from humwatch.gui.looks import Look, look_of
from humwatch.gui.replay.moments import open_moment
from humwatch.gui.session import Session
from humwatch.gui.widgets.controls import Choice
from humwatch.gui.widgets.layout import Card
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.table import TIME_WIDTH, Rows, Table
from humwatch.gui.widgets.text import Text
from humwatch.pipeline.diagnosis.methods.registry import title_of
from humwatch.pipeline.diagnosis.results import Condition, Result
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.monitor.clock_text import local_text

DIFFERS = Look("Differs", "amber", "triangle", "bang")


class Comparison(Card):
    def __init__(self, session: Session) -> None:
        self._session, self.summary, self.filter = session, Text(), Choice(["All", "Differences"])
        self.table = Table(
            {"Window": TIME_WIDTH, "Method": 122, "As recorded": 150, "Re-analysed": 150, "": 84, "Finding": 0}
        )
        self.pane = OrNotice(self.table)
        super().__init__("As recorded beside re-analysed", self.summary, (self.pane, 1), tools=(self.filter,))
        self._shown: object = None
        self.table.activated.connect(lambda: open_moment(session, self.table.key[0]))

    def refresh(self) -> None:
        results, asset = self._session.results, self._session.asset
        if self._session.client.worker_silent:
            self._shown = None
            self.pane.show_notice("No results", headline(self._session)[1])
            return
        if (wanted := (results and id(results[-1]), self.filter.current, bool(asset))) == self._shown:
            return
        self._shown = wanted
        compared = [result.recorded.same for result in results if result.recorded]
        if asset and asset.has_recorded_history:
            how = "with the recorded models and settings" if asset.as_recorded else "afresh"
            self.summary.setText(
                f"Judged {how}. {compared.count(False)} of the last {counted(len(compared), 'result')} differ."
            )
        else:
            self.summary.setText("This file has no recorded results to compare with.")
        rows: Rows = {}
        for result in sorted(results, key=lambda result: (-result.time, result.method)):
            recorded = result.recorded
            differs = bool(recorded and not recorded.same)
            if differs or not self.filter.current:
                cells = _labelled(recorded) if recorded else "", _labelled(result), DIFFERS if differs else ""
                method = title_of(result.method)
                rows[result.time, method] = local_text(result.time), method, *cells, result.message or ""
        self.table.show_rows(rows)
        heading = "No differences" if results else "No results yet"
        self.pane.show_content_if(rows, heading, "Play or step to judge more windows.")


def _labelled(result: Condition | Result) -> Look:
    look = look_of(result)
    return replace(look, word=f"{look.word}  {result.label}") if result.state == State.FAULT else look
