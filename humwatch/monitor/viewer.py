"""Follows a monitor from the terminal that started it: JSON lines, a live view, or only progress and events."""

import logging
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Literal

from humwatch.daq.acquisition.messages import AcquisitionStatus
from humwatch.daq.errors import HumwatchError
from humwatch.daq.net.messages import Message
from humwatch.monitor.plans.base import Plan
from humwatch.monitor.wording import event_line, progress_line, result_line
from humwatch.pipeline.monitor.client import Client
from humwatch.pipeline.monitor.events import EventKind
from humwatch.pipeline.monitor.messages import EventMessage, EveryResult, ResultMessage, Stopped, WorkerStatus
from humwatch.printing import READER_LEFT, drop_output

if TYPE_CHECKING:
    from humwatch.monitor.terminal import TerminalView

log = logging.getLogger(__name__)

Style = Literal["json", "text", "quiet"]
TOPICS = ResultMessage, EventMessage, Stopped, EveryResult
PROGRESS_SECONDS = 3.0
LAST_WORD_SECONDS = 0.5


class Viewer:
    """Has a thread of its own, so that a blocked pipe never stops the supervision."""

    def __init__(self, plan: Plan, style: Style, stop_monitor: threading.Event) -> None:
        self._plan, self._style, self._stop_monitor = plan, style, stop_monitor
        self._failure: Exception | None = None
        self._same_as_recorded: Counter[bool] = Counter()
        self._finishing = threading.Event()
        self._progress_due = time.monotonic() + PROGRESS_SECONDS
        self._screen: TerminalView | None = None

    @contextmanager
    def following(self) -> Iterator[None]:
        """Leave once the worker has stopped. That returns when every result is printed."""
        thread = threading.Thread(target=self._run, name="viewer", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._finishing.set()
            thread.join()
        if self._failure is not None:
            raise self._failure
        if total := self._same_as_recorded.total():
            log.info("%d of %d results differ from those recorded.", self._same_as_recorded[False], total)

    def take_over(self) -> None:
        """The console has gone."""
        self._style = "text" if self._style == "quiet" else self._style

    def _run(self) -> None:
        try:
            with ExitStack() as stack:
                client = stack.enter_context(closing(Client(self._plan.folder, topics=TOPICS)))
                try:
                    self._follow(client, stack)
                except OSError as error:
                    drop_output()
                    if error.errno not in READER_LEFT:
                        self._failure = HumwatchError(f"Results could not be printed: {error.strerror}.")
                        log.warning("%s Monitoring goes on.", self._failure)
                        self._follow(client, stack)
        except Exception as error:
            self._failure = error
        finally:
            self._stop_monitor.set()

    def _follow(self, client: Client, stack: ExitStack) -> None:
        heard_at, stopped = time.monotonic(), False
        while not self._finishing.is_set() or not (stopped or time.monotonic() - heard_at > LAST_WORD_SECONDS):
            if self._style == "text" and self._screen is None and sys.stdout.isatty():
                from humwatch.monitor.terminal import TerminalView

                self._screen = stack.enter_context(TerminalView())
            messages = client.poll(0.04)
            for message in messages:
                self._show(message, client)
                stopped = isinstance(message, Stopped) or (stopped and not isinstance(message, WorkerStatus))
            sys.stdout.flush()
            # Acquisition may go on elsewhere, so only the worker's backlog is waited for.
            if not (self._finishing.is_set() and all(isinstance(each, AcquisitionStatus) for each in messages)):
                heard_at = time.monotonic()
            if self._screen is not None:
                self._screen.show(client)
        for message in client.last_results(self._plan.asset_folder):
            self._show(message, client)
        sys.stdout.flush()

    def _show(self, message: Message, client: Client) -> None:
        in_fleet = client.worker_status is not None and len(client.worker_status.assets) > 1
        match message:
            case ResultMessage(asset=asset, result=result):
                if result.recorded:
                    self._same_as_recorded[result.recorded.same] += 1
                if self._style == "json":
                    print(result.as_json(asset=asset) if in_fleet else result.as_json())
                elif self._style == "text" and self._screen is None:
                    print(result_line(result, asset if in_fleet else None))
            case EventMessage(asset=asset, event=event) if event.kind != EventKind.MODELS:
                log.info("%s", event_line(event, asset if in_fleet else None))
            case WorkerStatus(progress=progress) if progress and time.monotonic() >= self._progress_due:
                self._progress_due = time.monotonic() + PROGRESS_SECONDS
                if self._screen is None:
                    log.info("%s", progress_line(progress))
