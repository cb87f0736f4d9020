"""The form that opens a file or a recording in a replay."""

from pathlib import Path

from PyQt5.QtWidgets import QCheckBox, QFileDialog, QFormLayout, QLineEdit

from humwatch.gui.session import Session
from humwatch.gui.widgets.controls import button, entry
from humwatch.gui.widgets.layout import Card, row
from humwatch.gui.widgets.text import Label

ABOUT = (
    "A data folder, an incident, or any signal file that humwatch reads. It opens in a window of its own, and cannot "
    "touch the live history, baseline or outputs."
)


class Opener(Card):
    def __init__(self, session: Session) -> None:
        self._session = session
        self.path, self.model = entry("A file or a folder"), entry("As recorded, or none")
        self.rate, self.channels = entry("Only if the file states none"), entry("All, or names such as x,y,z")
        self.reanalyse = QCheckBox("Judge every window afresh")
        self.open = button("Open in replay", self._open, primary=True)
        browse = (
            button("File\u2026", lambda: self.browse(self.path)),
            button("Folder\u2026", lambda: self.browse(self.path, QFileDialog.Directory)),
        )
        form = QFormLayout()
        form.setVerticalSpacing(8)
        form.addRow(Label("Open", "muted"), row((self.path, 1), *browse))
        form.addRow(
            Label("Model", "muted"), row((self.model, 1), button("File\u2026", lambda: self.browse(self.model)))
        )
        form.addRow(Label("Rate (Hz)", "muted"), self.rate)
        form.addRow(Label("Channels", "muted"), self.channels)
        form.addRow("", self.reanalyse)
        super().__init__("Open a recording", Label(ABOUT, "muted", wrap=True), form, row(None, self.open), None)
        for field in (self.path, self.model, self.rate, self.channels):
            field.returnPressed.connect(self._open)

    def browse(self, field: QLineEdit, mode: QFileDialog.FileMode = QFileDialog.ExistingFile) -> None:
        dialog = QFileDialog(self)
        dialog.setFileMode(mode)
        dialog.fileSelected.connect(field.setText)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _open(self) -> None:
        # Windows copies a path with quotation marks around it.
        path, model = (field.text().strip().strip('"') for field in (self.path, self.model))
        if not path:
            self._session.complain("Choose a file or a folder first.")
            return
        given = {"model": model, "rate": self.rate.text().strip(), "channels": self.channels.text().strip()}
        options = [f"--{name}={value}" for name, value in given.items() if value]
        self._session.replays.open(Path(path), options + ["--reanalyse"] * self.reanalyse.isChecked(), Path(path).name)
