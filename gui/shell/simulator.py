"""Controls for the simulated transformer, built from the schema that acquisition sends."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from PyQt5.QtCore import QEvent, QObject, Qt
from PyQt5.QtWidgets import QCheckBox, QComboBox, QSlider, QSpinBox, QWidget

from humwatch.daq.acquisition.messages import Inject, Schema, SimulatorControls
from humwatch.daq.wording import capitalised, in_words
from humwatch.gui.session import Session
from humwatch.gui.widgets.controls import button
from humwatch.gui.widgets.layout import Card, column, row, scrolling
from humwatch.gui.widgets.text import Label, Text

# These describe a healthy transformer's day, so clearing the faults leaves them as they are.
OPERATING_POINT = frozenset({"voltage", "load", "temperature", "fans", "mounting"})
WIDEST_SLIDER = 1000
# After the user moves a control, statuses from before the change must not pull it back.
SETTLE_SECONDS = 1.0


class SimulatorPanel(Card):
    def __init__(self, session: Session) -> None:
        self._session, self._fields, self.truth = session, column(gap=7, margins=(2, 0)), Text(bold=True, lines=2)
        self.clear = button("Clear all faults", self._clear)
        about = Label("The first change stops the scenario.", "muted", pixels=12, wrap=True)
        super().__init__("Simulator", self.truth, about, (scrolling(self._fields), 1), self.clear)
        self.setFixedWidth(284)
        self.controls: dict[str, QWidget] = {}
        self._show: dict[str, Callable[[Any], object]] = {}
        self._without_faults: dict[str, Any] = {}
        self._changes: dict[str, Any] = {}
        self._changed_at, self._asking, self._showing = 0.0, False, False

    def refresh(self) -> None:
        if (acquisition := self._session.acquisition) is None or (simulator := acquisition.simulator) is None:
            return
        if not self.controls and not self._asking:
            self._asking = True
            self._session.ask_acquisition(SimulatorControls(), self._build, self._try_again)
        self.truth.setText(capitalised(simulator.truth))
        if self._changes:
            self._session.ask_acquisition(Inject(changes=self._changes))
            self._changes, self._changed_at = {}, time.monotonic()
        elif time.monotonic() - self._changed_at > SETTLE_SECONDS:
            self._show_state(simulator.state)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """The wheel scrolls the panel. It must not inject a fault into whatever passes under the pointer."""
        if event is not None and event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False

    def _show_state(self, state: dict[str, Any]) -> None:
        self._showing = True
        for name in state.keys() & self._show.keys():
            self._show[name](state[name])
        self._showing = False

    def _change(self, name: str, value: Any) -> None:
        if not self._showing:
            self._changes[name] = value

    def _clear(self) -> None:
        self._changes = dict(self._without_faults)
        self._show_state(self._without_faults)

    def _try_again(self, error: str) -> None:
        self._asking = False

    def _build(self, reply: Schema) -> None:
        properties: Any = reply.json_schema["properties"]
        for name, field in properties.items():
            if "enum" in field:
                make = self._choice
            elif field["type"] == "boolean":
                make = self._switch
            else:
                make = self._slider if field["maximum"] - field["minimum"] <= WIDEST_SLIDER else self._counter
            control = self.controls[name] = make(name, field, field["description"])
            control.setAccessibleName(field["description"])
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            control.installEventFilter(self)
            if name not in OPERATING_POINT:
                self._without_faults[name] = field["default"]
        self._fields.addStretch(1)

    def _switch(self, name: str, field: dict[str, Any], words: str) -> QWidget:
        box = QCheckBox()
        box.toggled.connect(partial(self._change, name))
        self._show[name] = box.setChecked
        self._fields.addLayout(row(box, (Text(words, pixels=12), 1), gap=2))
        return box

    def _choice(self, name: str, field: dict[str, Any], words: str) -> QWidget:
        box = QComboBox()
        box.addItems(["OK" if option == "ok" else in_words(option) for option in field["enum"]])
        box.currentIndexChanged.connect(lambda place: self._change(name, field["enum"][place]))
        self._show[name] = lambda value: box.setCurrentIndex(field["enum"].index(value))
        self._fields.addLayout(row((Text(words, pixels=12), 1), box, gap=2))
        return box

    def _counter(self, name: str, field: dict[str, Any], words: str) -> QWidget:
        box = QSpinBox()
        box.setRange(int(field["minimum"]), int(field["maximum"]))
        box.setFixedWidth(64)
        box.valueChanged.connect(partial(self._change, name))
        self._show[name] = lambda value: None if box.hasFocus() else box.setValue(int(value))
        self._fields.addLayout(row((Text(words, pixels=12, lines=2), 1), box))
        return box

    def _slider(self, name: str, field: dict[str, Any], words: str) -> QWidget:
        per_unit = 10 ** max(math.ceil(math.log10(20 / (field["maximum"] - field["minimum"]))), 0)
        slider = QSlider(Qt.Orientation.Horizontal)
        reading = Label(f"{max(field['minimum'], 0):g}", pixels=12, bold=True)
        slider.setRange(round(field["minimum"] * per_unit), round(field["maximum"] * per_unit))
        slider.setPageStep(5)
        slider.valueChanged.connect(lambda ticks: reading.setText(f"{ticks / per_unit:g}"))
        slider.valueChanged.connect(lambda ticks: self._change(name, ticks / per_unit))
        self._show[name] = lambda value: None if slider.isSliderDown() else slider.setValue(round(value * per_unit))
        self._fields.addLayout(column(row((Text(words, pixels=12), 1), reading), slider, gap=1))
        return slider
