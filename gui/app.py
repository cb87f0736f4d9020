"""Shows the console until it is closed or told to stop."""

import gc
import logging
import os
import sys
import time
from pathlib import Path

from PyQt5.QtCore import QEventLoop, Qt, QTimer, qInstallMessageHandler
from PyQt5.QtWidgets import QApplication

from humwatch.daq.errors import HumwatchError
from humwatch.daq.lifeline import Lifeline
from humwatch.daq.net.signals import ChunkMessage
from humwatch.gui.memory import Memory, layout_file
from humwatch.gui.session import Session
from humwatch.gui.shell.window import Console
from humwatch.pipeline.monitor.client import Client
from humwatch.pipeline.monitor.messages import EventMessage, ResultMessage

log = logging.getLogger(__name__)

TOPICS = (ChunkMessage, ResultMessage, EventMessage)
# A little over 30 frames a second, since the odd one is lost while a method has every core.
FRAME_MILLISECONDS = 30
# Long enough for the status that follows the last result, and for a view's last question.
DRAIN_SECONDS = 0.7
# What Qt says when it has no desktop around it.
HARMLESS = ("This plugin does not support", "XDG_RUNTIME_DIR")


def application() -> QApplication:
    if isinstance(app := QApplication.instance(), QApplication):
        return app
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_UseHighDpiPixmaps)
    if sys.platform == "win32":
        # Windows means its 125% and 150%. Elsewhere a fraction is usually a screen's rough guess at its own size.
        QApplication.setHighDpiScaleFactorRoundingPolicy(Qt.HighDpiScaleFactorRoundingPolicy.PassThrough)
        # Off screen, as for a screenshot, Qt would find no font there and draw no text.
        os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["SYSTEMROOT"], "Fonts")))
    qInstallMessageHandler(_pass_on)
    app = QApplication(["humwatch"])
    app.setStyle("Fusion")
    # The libraries live as long as we do, and walking them would make every full collection cost a frame or two.
    gc.freeze()
    return app


def _pass_on(kind: object, context: object, message: str | None) -> None:
    if not any(harmless in (message or "") for harmless in HARMLESS):
        log.warning("%s", message)


def show_console(client: Client, lifeline: Lifeline, *, screenshot: Path | None) -> None:
    app = application()
    # A screenshot looks the same for everyone, and leaves the user's layout alone.
    console = Console(Session(client), Memory(None if screenshot else layout_file()))
    loop, timer, failures = QEventLoop(), QTimer(), list[BaseException]()

    def turn() -> None:
        lifeline.beat(started=True)
        if lifeline.stop.is_set() or not console.isVisible():
            loop.quit()
        else:
            console.turn()

    def fail(kind: object, error: BaseException, traceback: object) -> None:
        # A console that went on after an error could be left showing HEALTHY for good.
        failures.append(error)
        loop.quit()

    earlier_hook, sys.excepthook = sys.excepthook, fail
    try:
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(turn)
        timer.start(FRAME_MILLISECONDS)
        console.show()
        loop.exec()
        timer.stop()
        if screenshot is not None and not failures:
            _drain(app, console)
            save_screenshot(console, screenshot)
    finally:
        timer.stop()
        console.close()
        console.deleteLater()
        sys.excepthook = earlier_hook
    if failures:
        raise failures[0]


def _drain(app: QApplication, console: Console) -> None:
    deadline = time.monotonic() + DRAIN_SECONDS
    while time.monotonic() < deadline:
        console.turn(FRAME_MILLISECONDS / 1000)
        app.processEvents()
    console.refresh()
    app.processEvents()


def save_screenshot(console: Console, path: Path) -> None:
    if not console.grab().save(str(path), "PNG"):
        raise HumwatchError(f"The screenshot could not be written to {path}. Choose a folder that you can write to.")
