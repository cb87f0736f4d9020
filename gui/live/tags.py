"""One line for the plant's tags, where there are any."""

from PyQt5.QtWidgets import QFrame

from humwatch.daq.tags.tag import Reading, Tag
from humwatch.daq.wording import counted
from humwatch.gui.looks import Look
from humwatch.gui.session import Session
from humwatch.gui.widgets.badge import Badge
from humwatch.gui.widgets.layout import row
from humwatch.gui.widgets.text import Label, Text
from humwatch.gui.wording import duration_text
from humwatch.pipeline.diagnosis.number_text import number_text


class TagLine(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.warning, self.words = Badge(filled=False, pixels=12), Text()
        self.setLayout(row(Label("Plant tags", "muted", bold=True), self.warning, (self.words, 1), margins=(12, 4)))
        self.hide()

    def refresh(self, session: Session) -> None:
        traces, stale = session.traces, session.signal_stale
        tags = list(zip(traces.stream.tags, traces.tags, strict=False)) if traces else []
        self.setVisible(bool(tags))
        troubled = sum(bool(tag.trouble(reading)) for tag, reading in tags)
        self.warning.setVisible(troubled > 0)
        self.warning.show_look(Look(f"{counted(troubled, 'tag')} not usable", "amber", "triangle", "bang"))
        # Those in trouble come first, so that a long line never hides them.
        words = [_words(*pair) for pair in sorted(tags, key=lambda pair: not pair[0].trouble(pair[1]))]
        self.words.setText("  \u00b7  ".join(["Last known"] * stale + words), "muted" if stale else "ink")


def _words(tag: Tag, reading: Reading) -> str:
    if (trouble := tag.trouble(reading)) == "stale":
        return f"{tag.name} is stale ({duration_text(reading.age_seconds or 0)} old)"
    if reading.value is None:
        return f"{tag.name} is {trouble}"
    value = ("on" if reading.value else "off") if tag.role == "fans" and reading.value in (0, 1) else None
    return f"{tag.name} {value or number_text(reading.value, 4)} {tag.unit}".strip()
