"""The campaign's model: its score, its blind test, and the way to put it to work."""

from PyQt5.QtCore import QUrl
from PyQt5.QtGui import QDesktopServices, QGuiApplication
from PyQt5.QtWidgets import QStackedWidget, QWidget

from humwatch.gui.looks import Look
from humwatch.gui.session import Session
from humwatch.gui.why.score import ScoreCard
from humwatch.gui.widgets.controls import Choice, button
from humwatch.gui.widgets.layout import Card, column
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.table import Table
from humwatch.pipeline.lab.bench.entries import (
    BlindTrial,
)
from humwatch.pipeline.lab.bench.status import (
    CampaignStatus,
    ModelStatus,
    Phase,
)
from humwatch.pipeline.lab.bench.wording import LEVEL_HEADINGS, answers_text, level_table, set_text
from humwatch.pipeline.monitor.display import state_text

PAGES = ("Blind test", "By level")
RIGHT, WRONG = Look("Right", "green", "circle", "tick"), Look("Wrong", "red", "octagon", "cross")


class Results(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._report, self._command = session, "", ""
        self.score = ScoreCard()
        self.trials = Table({"Trial": 50, "Set": 130, "Verdict": 130, "": 90, "Windows": 0})
        self.levels = Table({"Level": 0} | dict(zip(LEVEL_HEADINGS, (84, 104, 104, 104, 104), strict=True)))
        self.shown, self._pages = Choice(PAGES), QStackedWidget()
        self.shown.chosen.connect(self._pages.setCurrentIndex)
        self.pane = OrNotice(self.trials)
        self.report = button("Open report", self._open_report)
        self.copy = button("Copy command", self._copy_command)
        self._pages.addWidget(self.pane)
        self._pages.addWidget(self.levels)
        self.blind = Card("Blind test", (self._pages, 1), tools=(self.shown, self.report, self.copy))
        self.setLayout(column((self.score, 9), (self.blind, 11)))

    def refresh(self, status: CampaignStatus, model: ModelStatus) -> None:
        self._report, self._command, blind = model.report, model.command, status.blind
        self.score.show_score(model.score)
        self.shown.setVisible(model.across is not None)
        title = f"Blind test of {model.method}"
        if model.across:
            title = f"By {model.across.factor}" if self.shown.current else "Blind test"
            self.levels.show_rows(dict(enumerate(level_table(model.across)[1:])))
        self.blind.title.setText(title + " (simulated data)" * status.simulated)
        if status.phase == Phase.BLIND:
            self.pane.show_notice(*self._live_verdict(model.id))
            return
        if blind is None:
            advice = (
                "It remounts the sensor, sets every condition once in a secret order, and scores the live verdicts."
            )
            self.pane.show_notice("Not tested blind yet", advice)
            return
        self.pane.show_content()
        self.trials.show_rows({number: _cells(number, trial) for number, trial in enumerate(blind.trials, 1)})

    def _live_verdict(self, model_id: str) -> tuple[str, str]:
        result = self._session.results[-1] if self._session.results else None
        if result is None or result.model != model_id or self._session.client.worker_silent:
            return "Waiting for a verdict", "The worker is starting with the new model."
        return (
            f"Live verdict: {state_text(result.state, result.reason)}",
            f"{result.message}\nWhat was set is shown at the end.",
        )

    def _open_report(self) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(self._report)):
            self._session.complain(f"No browser would open {self._report}.")

    def _copy_command(self) -> None:
        if (clipboard := QGuiApplication.clipboard()) is not None:
            clipboard.setText(self._command)
            self._session.tell(f"Copied: {self._command}")


def _cells(number: int, trial: BlindTrial) -> list[str | Look]:
    mark = RIGHT if trial.verdict == trial.truth else WRONG
    return [str(number), set_text(trial), trial.verdict, mark, answers_text(trial.answers)]
