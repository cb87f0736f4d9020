"""In a live monitor, the ways into a replay. In a replay, its results beside the recorded ones."""

from PyQt5.QtWidgets import QStackedWidget

from gui.replay.comparison import Comparison
from gui.replay.opener import Opener
from gui.replay.past import Incidents, PastAlarms
from gui.session import Session
from gui.view import View
from gui.widgets.layout import column, holding, split


class ReplayView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.incidents, self.past_alarms = Incidents(session), PastAlarms(session)
        self.comparison, self.opener = Comparison(session), Opener(session)
        self._stack = QStackedWidget()
        self._stack.addWidget(holding(column((self.incidents, 2), (self.past_alarms, 3))))
        self._stack.addWidget(self.comparison)
        self.setLayout(column(split("replay", (self._stack, 7), (self.opener, 3))))

    def refresh(self) -> None:
        replaying = self.session.replaying
        self._stack.setCurrentIndex(replaying)
        for part in [self.comparison] if replaying else [self.incidents, self.past_alarms]:
            part.refresh()
