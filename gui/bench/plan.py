"""The plan as a grid of rounds, with the progress of the whole and of the present run."""

from itertools import groupby

from PyQt5.QtCore import QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt5.QtWidgets import QSizePolicy, QWidget

from humwatch.gui.theme import font, theme
from humwatch.gui.widgets.layout import Card, column, scrolling
from humwatch.gui.widgets.text import Text
from humwatch.pipeline.lab.bench.journal import Run, RunState, Step, steps_done
from humwatch.pipeline.lab.bench.status import (
    CampaignStatus,
)
from humwatch.pipeline.lab.bench.wording import counts_text, progress_text

SIDE, LEVEL_SIDE, LEAST_HEIGHT, LARGEST_HEIGHT = 66, 76, 22, 44


class Cell:
    def __init__(self, status: CampaignStatus, step: Step, run: Run | None) -> None:
        self.run, condition = run.number if run else None, step.condition
        self.step = step
        self.now = status.step == step
        self.excluded = run is not None and run.state == RunState.EXCLUDED
        self.words = f"{condition} \u2192 {run.label}" if run and run.label != condition else condition
        self.share = 1.0 if run else status.share_recorded * self.now


class Grid(QWidget):
    """A row for each level of each round, in the order of recording. A cell fills as its run is recorded."""

    picked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.rounds: list[list[Cell]] = []
        self._side = SIDE
        self.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Expanding)

    def show_plan(self, status: CampaignStatus) -> None:
        done = steps_done(status.runs)
        rows = groupby(status.steps, lambda step: (step.round, step.level))
        self.rounds = [[Cell(status, step, done.get(step)) for step in steps] for _, steps in rows]
        self._side = SIDE + LEVEL_SIDE * bool(status.settings.factor)
        self.setMinimumHeight(LEAST_HEIGHT * len(self.rounds))
        self.update()

    def box(self, down: int, across: int) -> QRectF:
        width = (self.width() - self._side) / len(self.rounds[down])
        height = min(self.height() / len(self.rounds), LARGEST_HEIGHT)
        return QRectF(self._side + across * width + 1, down * height + 1, width - 4, height - 4)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        for down, cells in enumerate(self.rounds):
            for across, cell in enumerate(cells):
                if event is not None and cell.run and self.box(down, across).contains(event.localPos()):
                    self.picked.emit(cell.run)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.Antialiasing)
            for down, cells in enumerate(self.rounds):
                first = self.box(down, 0)
                painter.setFont(font(12))
                painter.setPen(theme().colour("muted"))
                step, middle = cells[0].step, Qt.AlignmentFlag.AlignVCenter
                if not down or self.rounds[down - 1][0].step.round != step.round:
                    painter.drawText(QRectF(0, first.y(), SIDE, first.height()), middle, f"Round {step.round}")
                level = painter.fontMetrics().elidedText(step.level or "", Qt.TextElideMode.ElideRight, LEVEL_SIDE - 4)
                painter.drawText(QRectF(SIDE, first.y(), LEVEL_SIDE, first.height()), middle, level)
                for across, cell in enumerate(cells):
                    _draw(painter, self.box(down, across), cell)


def _draw(painter: QPainter, box: QRectF, cell: Cell) -> None:
    colours, kept = theme(), cell.share == 1 and not cell.excluded
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colours.colour("raised"))
    painter.drawRoundedRect(box, 4, 4)
    if not cell.excluded:
        painter.setBrush(colours.colour("accent", 255 if kept else 110))
        painter.drawRoundedRect(QRectF(box.x(), box.y(), box.width() * cell.share, box.height()), 4, 4)
    if cell.now:
        painter.setPen(QPen(colours.colour("amber"), 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(box, 4, 4)
    letters = font(bold=kept or cell.now)
    letters.setStrikeOut(cell.excluded)
    painter.setFont(letters)
    painter.setPen(colours.colour(colours.ink_on("accent") if kept else "ink" if cell.now else "muted"))
    painter.drawText(
        box,
        Qt.AlignmentFlag.AlignCenter,
        painter.fontMetrics().elidedText(cell.words, Qt.TextElideMode.ElideRight, int(box.width())),
    )


class PlanCard(Card):
    def __init__(self) -> None:
        self.grid, self.progress, self.counts = Grid(), Text(right=True), Text()
        self._scroll = scrolling(column(self.grid))
        self._step: Step | None = None
        super().__init__("Plan", (self._scroll, 1), self.counts, tools=((self.progress, 1),))

    def refresh(self, status: CampaignStatus) -> None:
        capture, plan = status.capture, status.settings
        each = f"{len(plan.levels)} {plan.factor.name}s" if plan.factor else f"{plan.windows} windows"
        self.title.setText(f"Plan: {len(plan.labels)} conditions, {plan.rounds} rounds, {each}")
        self.progress.setText(progress_text(status))
        self.grid.show_plan(status)
        if status.step != self._step:
            self._step = status.step
            for down, cells in enumerate(self.grid.rounds):
                if any(cell.now for cell in cells):
                    self._scroll.ensureVisible(0, int(self.grid.box(down, 0).center().y()), 0, LARGEST_HEIGHT)
        if capture:
            self.counts.setText(f"This run: {counts_text(capture)}.", "amber" if capture.rejected else "ink")
        else:
            self.counts.setText(f"In the kept runs: {counts_text(status)}.", "muted")
