"""A read-only table that keeps its selection while its rows change."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from PyQt5.QtCore import QAbstractTableModel, QModelIndex, Qt, pyqtSignal
from PyQt5.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from humwatch.gui.looks import Look
from humwatch.gui.theme import theme
from humwatch.gui.widgets.symbols import icon_of
from humwatch.gui.widgets.text import as_html

Cell = str | Look
Rows = dict[Hashable, Sequence[Cell]]
# Room for a date, a time and the longest zone.
TIME_WIDTH = 222
_TOP = QModelIndex()


class _Model(QAbstractTableModel):
    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__()
        self.headings = headings
        self.rows: list[tuple[Hashable, Sequence[Cell]]] = []
        self.muted: set[Hashable] = set()

    def rowCount(self, parent: QModelIndex = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: QModelIndex = _TOP) -> int:
        return len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return (
            self.headings[section]
            if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
            else None
        )

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        key, cells = self.rows[index.row()]
        cell = cells[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return cell.word if isinstance(cell, Look) else cell
        if role == Qt.ItemDataRole.DecorationRole and isinstance(cell, Look) and cell.shape:
            return icon_of(cell)
        if role == Qt.ItemDataRole.ToolTipRole and isinstance(cell, str):
            return as_html(cell)
        if role == Qt.ItemDataRole.ForegroundRole and key in self.muted:
            return theme().colour("muted")
        return None


class Table(QTableView):
    """`columns` gives each heading its width. The one with width 0 takes the rest."""

    selected = pyqtSignal()

    def __init__(self, columns: dict[str, int]) -> None:
        super().__init__()
        self._model = _Model(list(columns))
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectRows)
        self.setSelectionMode(QAbstractItemView.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        across, down, selection = self.horizontalHeader(), self.verticalHeader(), self.selectionModel()
        assert across is not None and down is not None and selection is not None
        down.hide()
        down.setDefaultSectionSize(26)
        across.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        across.setHighlightSections(False)
        for place, width in enumerate(columns.values()):
            across.setSectionResizeMode(place, QHeaderView.Interactive if width else QHeaderView.Stretch)
            across.resizeSection(place, width)
        selection.selectionChanged.connect(self.selected)

    def move_column(self, column: int, place: int) -> None:
        header = self.horizontalHeader()
        assert header is not None
        header.moveSection(column, place)

    @property
    def rows(self) -> Rows:
        return dict(self._model.rows)

    @property
    def key(self) -> Any:
        """Of the selected row, or None."""
        chosen = self.selectedIndexes()
        return self._model.rows[chosen[0].row()][0] if chosen else None

    def show_rows(self, rows: Mapping[Any, Sequence[Cell]], muted: set[Hashable] | None = None) -> None:
        model, muted = self._model, muted or set()
        if (list(rows.items()), muted) == (model.rows, model.muted):
            return
        if list(rows) == [key for key, _ in model.rows]:
            model.rows, model.muted = list(rows.items()), muted
            model.dataChanged.emit(model.index(0, 0), model.index(len(rows) - 1, len(model.headings) - 1))
            return
        key = self.key
        model.beginResetModel()
        model.rows, model.muted = list(rows.items()), muted
        model.endResetModel()
        if key in rows:
            # Following the selection would pull the table away from wherever the user has scrolled.
            self.setAutoScroll(False)
            self.selectRow(list(rows).index(key))
            self.setAutoScroll(True)
        elif key is not None:
            self.selected.emit()
