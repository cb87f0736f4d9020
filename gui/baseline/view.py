"""Reviews what the baseline has collected, leaves out bad periods, and approves or extends it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PyQt5.QtWidgets import QMessageBox

from humwatch.daq.net.messages import Done
from humwatch.daq.wording import counted
from humwatch.gui.baseline.collected import Collected, coverage_text
from humwatch.gui.headline import headline
from humwatch.gui.looks import LEARNING, STATES, Look
from humwatch.gui.session import Query, Session
from humwatch.gui.view import View
from humwatch.gui.widgets.badge import Badge
from humwatch.gui.widgets.controls import Choice, button, entry
from humwatch.gui.widgets.layout import Card, column, row, scrolling, split
from humwatch.gui.widgets.notice import OrNotice
from humwatch.gui.widgets.table import TIME_WIDTH, Table
from humwatch.gui.widgets.text import Label
from humwatch.gui.wording import duration_text
from humwatch.pipeline.diagnosis.learning.baseline_review import BaselineReview, Version
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.monitor import commands
from humwatch.pipeline.monitor.clock_text import local_text

REVIEW_SECONDS = 3.0
IN_USE = replace(STATES[State.HEALTHY], word="In use")
MEANING = "A baseline means \u201cas found\u201d, not \u201cproven healthy\u201d. It never changes by itself."
ALL_SENSORS = "All"
NOT_LEARNING = (
    "Start it with `humwatch run SETTINGS --learn`. It then collects the healthy signal, and you approve it here. "
    "No examples of faults are needed."
)


class BaselineView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.collected, self.state = Collected(), Badge(filled=False, pixels=20)
        self.facts, self.advice, self.why_not = Label(wrap=True), Label(tone="muted", wrap=True), Label(wrap=True)
        self.note = entry("A note, such as what was checked")
        self.approve = button("Approve", self._approve, primary=True)
        self.relearn = button("Learn afresh", self._relearn)
        self.extend, self.sensor = button("Extend", self._extend, primary=True), Choice()
        self.rereference = button("Re-reference", self._rereference, tip="For a sensor that was remounted")
        self.use = button("Use this version", self._use)
        self.versions = Table(
            {"Version": 70, "": 80, "Approved": TIME_WIDTH, "Windows": 80, "Learnt over": 100, "Note": 0}
        )
        words = scrolling(column(self.facts, self.advice, None, gap=12, margins=(0, 4)))
        review = Card(
            "Baseline",
            self.state,
            (words, 1),
            self.why_not,
            self.note,
            self.sensor,
            row(self.relearn, None, self.rereference, self.extend, self.approve),
        )
        versions = Card("Approved versions", (self.versions, 1), tools=(self.use,))
        left = split("baseline-parts", (self.collected, 3), (versions, 1), vertical=True)
        self.pane = OrNotice(split("baseline", (left, 7), (review, 3)))
        self.setLayout(column(self.pane))
        self.review: BaselineReview | None = None
        self._busy, self._changes = False, 0
        self._query = Query(session, self._take)

    def refresh(self) -> None:
        asset = self.session.asset
        if asset is None or self.session.client.worker_silent:
            self.pane.show_notice("The baseline is kept by the worker", headline(self.session)[1])
            return
        if not asset.learns_baseline:
            self.pane.show_notice("This monitor is not learning a baseline", NOT_LEARNING)
            return
        self._query.ask(commands.BaselineReview(), REVIEW_SECONDS, self._changes)
        if (error := self._query.error) or self.review is None:
            self.pane.show_notice("The baseline could not be read" if error else "Asking the worker", error)
            return
        self.pane.show_content()
        self.approve.setEnabled(self.review.can_force and not self._busy)
        for part in (self.extend, self.rereference):
            part.setEnabled(self.review.candidates is not None and not self._busy)
        self.relearn.setEnabled(not self._busy)
        self.use.setEnabled(self.versions.key not in (None, self.review.active_version) and not self._busy)
        self.collected.clear.setEnabled(bool(self.collected.periods))

    def _take(self, review: commands.ReviewReply) -> None:
        self.review, active = review, review.active_version
        self.state.show_look(LEARNING if active is None else replace(IN_USE, word=f"VERSION {active} IN USE"))
        self.facts.setText(_facts(review))
        self.advice.setText("\n\n".join([*review.advice, MEANING]))
        self.approve.setText("Approve anyway" if review.missing else "Approve")
        self.why_not.setText(review.why_not or "" if active is None else "")
        self.approve.setVisible(active is None)
        names = list(review.candidates.trend.rms) if review.candidates else []
        self.sensor.offer([*names, ALL_SENSORS] if len(names) > 1 else names)
        self.sensor.setVisible(len(names) > 1)
        for part in (self.extend, self.rereference):
            part.setVisible(active is not None)
        self.collected.show_review(review)
        self.versions.show_rows({each.version: _version_row(each, active) for each in reversed(review.versions)})
        self.refresh()

    def _approve(self) -> None:
        if self.review and self.review.missing:
            question = f"{' '.join(self.review.missing)} Expect false alarms. Approve it anyway?"
            self._confirm("Approve anyway", question, partial(self._send_approval, force=True))
        else:
            self._send_approval(force=False)

    def _send_approval(self, *, force: bool) -> None:
        self._send_periods(commands.BaselineApprove, "The baseline is approved and in use.", force=force)

    def _extend(self) -> None:
        self._send_periods(commands.BaselineExtend, "The baseline is extended.", force=False)

    def _send_periods(self, kind: type[commands.BaselineApprove], success: str, *, force: bool) -> None:
        periods = [[float(edge) for edge in period.getRegion()] for period in self.collected.periods]
        with self.session.showing_input_errors():
            self._send(kind.given(note=self.note.text(), exclude=periods, force=force), success)

    def _rereference(self) -> None:
        names = list(self.review.candidates.trend.rms) if self.review and self.review.candidates else []
        sensors = names[self.sensor.current :][:1] or names

        def send() -> None:
            with self.session.showing_input_errors():
                command = commands.BaselineRereference.given(sensors=sensors, note=self.note.text())
                self._send(command, "The new reference is in use.")

        question = (
            f"Take the way that {', '.join(sensors)} now reads as healthy? Do this only after remounting it: "
            "if the transformer has changed, this would hide that."
        )
        self._confirm("Re-reference", question, send)

    def _use(self) -> None:
        self._send(commands.BaselineUse(version=self.versions.key), f"Version {self.versions.key} is in use.")

    def _relearn(self) -> None:
        question = (
            "Forget what was collected and start again? The baseline judges nothing until a new one is approved. "
            "Approved versions are kept."
        )
        self._confirm(
            "Learn afresh", question, lambda: self._send(commands.BaselineRelearn(), "Learning has begun afresh.")
        )

    def _confirm(self, title: str, question: str, act: Callable[[], None]) -> None:
        self._confirmed = act
        box = QMessageBox(QMessageBox.NoIcon, title, question, QMessageBox.Yes | QMessageBox.Cancel, self)
        box.setDefaultButton(QMessageBox.Cancel)
        box.finished.connect(self._act_if_confirmed)
        box.finished.connect(box.deleteLater)
        box.open()

    def _act_if_confirmed(self, answer: int) -> None:
        if answer == QMessageBox.Yes:
            self._confirmed()

    def _send(self, command: commands.OperatorCommand, success: str) -> None:
        def done(reply: Done) -> None:
            self._busy, self._changes = False, self._changes + 1
            self.note.clear()
            self.collected.keep_all()
            self.session.tell(success)

        def refused(error: str) -> None:
            self._busy = False
            self.session.complain(error)

        self._busy = True
        self.session.ask_worker(command, done, refused)
        self.refresh()


def _facts(review: BaselineReview) -> str:
    seen, lines = review.candidates or review, []
    lines.append(f"{counted(seen.windows, 'window')} collected{' while judging' * (seen is not review)}")
    if seen.start_time is not None and seen.end_time is not None:
        lines[0] += f" over {duration_text(seen.end_time - seen.start_time)}, from {local_text(seen.start_time)}."
        lines += [f"{review.candidates.changed:,} of them read changed."] if review.candidates else []
        lines += ["", *(coverage_text(name, its) for name, its in seen.coverage.items())]
    in_use = review.versions[review.active_version - 1] if review.active_version else None
    for each in in_use.left_out if in_use else review.left_out:
        lines += ["", f"Left out, {local_text(each.start_time)} to {local_text(each.end_time)}: {each.why}"]
    return "\n".join(lines)


def _version_row(version: Version, active: int | None) -> tuple[str | Look, ...]:
    left_out = f" ({counted(len(version.excluded), 'period')} excluded)" if version.excluded else ""
    return (
        str(version.version),
        IN_USE if version.version == active else "",
        local_text(version.approved_time),
        f"{version.windows:,}",
        duration_text(version.end_time - version.start_time + version.extended_seconds),
        " ".join(filter(None, (version.revision and f"{version.revision}.", version.note + left_out))).strip(),
    )
