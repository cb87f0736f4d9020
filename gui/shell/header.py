"""The bar above every view: the tabs, the asset, where its signal comes from, and its condition."""

from collections.abc import Callable
from functools import partial

from PyQt5.QtWidgets import QFrame

from gui.headline import headline
from gui.looks import REPLAY, SIMULATED
from gui.registry import VIEWS
from gui.session import Session
from gui.theme import DARK, theme
from gui.widgets.badge import Badge
from gui.widgets.controls import button
from gui.widgets.layout import row
from gui.widgets.text import Label, Text


class Header(QFrame):
    def __init__(self, session: Session, switch_theme: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._session = session
        self.tabs = {
            entry.title: button(entry.title, partial(session.view_wanted.emit, entry.title)) for entry in VIEWS
        }
        for tab in self.tabs.values():
            tab.setObjectName("tab")
            tab.setCheckable(True)
        self.name = Text(pixels=15, bold=True)
        self.simulated, self.replay, self.condition = Badge(SIMULATED), Badge(REPLAY), Badge()
        other_theme = button("Light" if theme() is DARK else "Dark", switch_theme, tip="Switch the theme (Ctrl+T)")
        self.setLayout(
            row(
                Label("humwatch", "accent", pixels=17, bold=True),
                row(*self.tabs.values(), gap=0, margins=(8, 0)),
                (self.name, 1),
                *(self.simulated, self.replay, self.condition, other_theme),
                margins=(14, 0),
            )
        )

    def show_tabs(self, offered: list[str], current: str) -> None:
        for title, tab in self.tabs.items():
            tab.setVisible(title in offered)
            tab.setChecked(title == current)
            tab.setToolTip(f"Ctrl+{offered.index(title) + 1}" if title in offered else "")

    def refresh(self) -> None:
        session = self._session
        self.name.setText(session.asset["name"] if session.asset else "")
        self.simulated.setVisible(session.simulated)
        self.replay.setVisible(session.replaying)
        self.condition.show_look(headline(session)[0])
