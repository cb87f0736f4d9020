"""The runs, with the means to correct them, and the campaign's history."""

from functools import partial

from PyQt5.QtWidgets import QComboBox, QStackedWidget

from humwatch.gui.looks import Look
from humwatch.gui.session import Session
from humwatch.gui.widgets.controls import Choice, button, entry
from humwatch.gui.widgets.layout import Card, column, holding, row
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.table import Table
from humwatch.pipeline.lab.bench.commands import BenchCorrect
from humwatch.pipeline.lab.bench.entries import (
    Counts,
)
from humwatch.pipeline.lab.bench.journal import Run, RunState
from humwatch.pipeline.lab.bench.records import ALLOWED_IN, MAX_NOTE_LENGTH, Correction
from humwatch.pipeline.lab.bench.status import (
    CampaignStatus,
    Phase,
)
from humwatch.pipeline.lab.bench.wording import rejected_text
from humwatch.pipeline.monitor.clock_text import local_text

PAGES, LEVEL_COLUMN = ("Runs", "History"), 6
STATES = {
    RunState.RECORDING: Look("Recording", "amber", "circle", "clock"),
    RunState.KEPT: Look("Kept", "blue", "circle", "tick"),
    RunState.EXCLUDED: Look("Excluded", "grey", "square", "dash"),
    RunState.REDONE: Look("Redo", "grey", "ring"),
    RunState.ABANDONED: Look("Cut short", "grey", "square", "cross"),
}
CORRECTIONS = {
    Correction.RELABEL: "Gives the selected run the chosen label.",
    Correction.EXCLUDE: "Takes the run out of the manifest. Its file stays.",
    Correction.INCLUDE: "Puts the run back into the manifest.",
    Correction.REDO: "Takes the run out, and records its condition again.",
}


class RunsCard(Card):
    def __init__(self, session: Session) -> None:
        self._session, self._runs, self._locked = session, dict[int, Run](), False
        self.table = Table(
            {"Run": 44, "Round": 54, "Label": 124, "State": 104, "Accepted": 74, "Rejected, and notes": 0, "Level": 80}
        )
        self.table.move_column(LEVEL_COLUMN, 2)
        self.pane, self.label = OrNotice(self.table), QComboBox()
        self.note = entry("Reason, for the history", MAX_NOTE_LENGTH)
        self.label.setAccessibleName("New label")
        self.label.setSizeAdjustPolicy(QComboBox.AdjustToContents)
        self.label.setMaximumWidth(150)
        self.buttons = {
            action: button(action.capitalize(), partial(self._correct, action), tip=tip)
            for action, tip in CORRECTIONS.items()
        }
        self.history, self.shown, pages = Table({"Time": 140, "What happened": 0}), Choice(PAGES), QStackedWidget()
        tools = row((self.note, 1), self.label, *self.buttons.values(), gap=6)
        pages.addWidget(holding(column((self.pane, 1), tools, gap=6)))
        pages.addWidget(self.history)
        super().__init__("Record", (pages, 1), tools=(self.shown,))
        self.shown.chosen.connect(pages.setCurrentIndex)
        self.table.selected.connect(self._selection_changed)

    def select(self, number: int) -> None:
        if number in self.table.rows:
            self.table.selectRow(list(self.table.rows).index(number))

    def refresh(self, status: CampaignStatus) -> None:
        if [self.label.itemText(place) for place in range(self.label.count())] != status.settings.labels:
            self.label.clear()
            self.label.addItems(status.settings.labels)
        self.table.setColumnHidden(LEVEL_COLUMN, status.settings.factor is None)
        self._locked = status.phase in (Phase.TRAINING, Phase.BLIND)
        self._runs = {run.number: run for run in reversed(status.runs)}
        self.table.show_rows(
            {number: _cells(run, status.capture) for number, run in self._runs.items()},
            {number for number, run in self._runs.items() if run.state not in (RunState.KEPT, RunState.RECORDING)},
        )
        advice = "Each energisation shows here, to be relabelled, excluded or redone."
        self.pane.show_content_if(self._runs, "No runs yet", advice)
        self._enable()
        newest_first = reversed(status.history.items())
        self.history.show_rows(
            {number: [local_text(time).partition(" ")[2], text] for number, (time, text) in newest_first}
        )

    def _selection_changed(self) -> None:
        if run := self._runs.get(self.table.key):
            self.label.setCurrentText(run.label)
        self._enable()

    def _enable(self) -> None:
        run = self._runs.get(self.table.key)
        state = run.state if run and not self._locked else None
        for action, each in self.buttons.items():
            each.setEnabled(state in ALLOWED_IN[action])
        self.buttons[Correction.INCLUDE].setVisible(state == RunState.EXCLUDED)
        self.buttons[Correction.EXCLUDE].setVisible(state != RunState.EXCLUDED)
        for each_input in (self.note, self.label):
            each_input.setEnabled(state in ALLOWED_IN[Correction.RELABEL])

    def _correct(self, action: Correction) -> None:
        command = BenchCorrect(action=action, run=self.table.key, note=self.note.text(), label=self.label.currentText())
        self._session.ask_acquisition(command, lambda _: self.note.clear())


def _cells(run: Run, capture: Counts | None) -> list[str | Look]:
    counts = capture if run.state == RunState.RECORDING and capture else run
    was = f"Recorded as {run.condition}." if run.label != run.condition else ""
    rejected = rejected_text(counts.rejected)
    remarks = " ".join(part for part in (rejected and f"{rejected}.", was, run.note) if part)
    return [
        str(run.number),
        str(run.round),
        run.label,
        STATES[run.state],
        str(counts.accepted),
        remarks,
        run.level or "",
    ]
