"""What the views know of the monitor, and their way to ask things of it. Nothing here waits."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic

from PyQt5.QtCore import QObject, pyqtSignal

from humwatch.daq.acquisition.messages import AcquisitionStatus
from humwatch.daq.errors import InputError
from humwatch.daq.net.hub import SILENT_SECONDS
from humwatch.daq.net.link import OnError
from humwatch.daq.net.messages import Command, Message, Reply
from humwatch.daq.net.signals import ChunkMessage
from humwatch.daq.stream import Chunk
from humwatch.daq.tags.tag import Readings
from humwatch.gui.replay.launcher import Launcher
from humwatch.gui.traces import Traces
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.monitor.client import Client
from humwatch.pipeline.monitor.commands import AssetCommand
from humwatch.pipeline.monitor.events import ANNOUNCEMENTS, Event
from humwatch.pipeline.monitor.messages import AssetStatus, EventMessage, MethodStatus, ResultMessage, WorkerStatus

KEPT_RESULTS = 600


class Session(QObject):
    # Another asset is followed now.
    switched = pyqtSignal()
    # Words for the user, and whether they tell of a failure.
    told = pyqtSignal(str, bool)
    # The title of a view that should come to the front.
    view_wanted = pyqtSignal(str)
    # An alarm of any asset was raised or got worse.
    announced = pyqtSignal()

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client
        self.traces: Traces | None = None
        # Of the followed asset, oldest first.
        self.results: deque[Result] = deque(maxlen=KEPT_RESULTS)
        self._events_seen, self._event_at = 0, 0.0
        # The last announcement heard, by asset and alarm.
        self.announcements: dict[tuple[str, str | None], Event] = {}
        # It stays true through a loss of contact, when the rig's state matters most.
        self.has_campaign = False
        # Something besides samples has arrived since the views were last refreshed.
        self.news = False
        self.replays = Launcher(self.tell, self.complain)
        self._generation = 0

    @property
    def asset(self) -> AssetStatus | None:
        return self.client.asset

    @property
    def acquisition(self) -> AcquisitionStatus | None:
        return self.client.acquisition_status

    @property
    def can_command(self) -> bool:
        return self.client.worker.may_command and not self.client.worker_silent

    @property
    def methods(self) -> list[MethodStatus]:
        """Those with an armed model come first."""
        return sorted(self.asset.methods, key=lambda method: not method.armed) if self.asset else []

    @property
    def simulated(self) -> bool:
        return bool((self.traces and self.traces.stream.simulated) or (self.asset and self.asset.simulated))

    @property
    def replaying(self) -> bool:
        return bool((self.acquisition and self.acquisition.playback) or (self.asset and self.asset.source == "replay"))

    @property
    def signal_stale(self) -> bool:
        """The waveforms have stopped, and nobody paused them."""
        if (acquisition := self.acquisition) and acquisition.resting:
            return False
        patience = SILENT_SECONDS * (acquisition.slowdown if acquisition else 1)
        return not self.traces or time.monotonic() - self.traces.arrived_at > patience

    def follow(self, name: str) -> None:
        if self.asset is not None and name != self.asset.name:
            self.traces, self.has_campaign = None, False
            self.results.clear()
        self.client.select(name)
        self.switched.emit()

    def ask_worker(
        self,
        command: AssetCommand[Reply],
        on_reply: Callable[[Reply], object] | None = None,
        on_error: OnError | None = None,
    ) -> None:
        """About the followed asset, unless it names another. With no `on_error`, a refusal is shown to the user."""
        self.client.ask_worker(command, self._for_these_views(on_reply), self._on_refusal(on_error))

    def ask_acquisition(
        self,
        command: Command[Reply],
        on_reply: Callable[[Reply], object] | None = None,
        on_error: OnError | None = None,
    ) -> None:
        self.client.ask_acquisition(command, self._for_these_views(on_reply), self._on_refusal(on_error))

    @contextmanager
    def showing_input_errors(self) -> Iterator[None]:
        """For around `Command.given`."""
        try:
            yield
        except InputError as error:
            self.complain(f"Nothing was sent. {error}")

    def tell(self, words: str) -> None:
        self.told.emit(words, False)

    def complain(self, words: str) -> None:
        self.told.emit(words, True)

    def forget_views(self) -> None:
        """They are about to be deleted, so the answers to their questions must not reach them."""
        self._generation += 1

    def poll(self, timeout: float = 0.0) -> None:
        for message in self.client.poll(timeout):
            self.news |= not isinstance(message, ChunkMessage)
            self._take(message)
        if self.traces is not None:
            self.traces.analyse()
        self.replays.check()

    def _take(self, message: Message) -> None:
        match message:
            case ChunkMessage():
                self._take_chunk(message.chunk, message.tags)
            case WorkerStatus():
                self._note_health()
            case AcquisitionStatus():
                self.has_campaign = message.bench is not None
            case ResultMessage() if self.asset and message.asset == self.asset.name:
                if message.after_seek:
                    self._rewind_to(message.result)
                self.results.append(message.result)
            case EventMessage():
                self._take_event(message.asset, message.event)

    @property
    def events_mark(self) -> tuple[int, int]:
        """Changes with each event. It is announced a moment before it is stored, so also each second for a while."""
        return self._events_seen, min(int(time.monotonic() - self._event_at), 3)

    def _take_event(self, asset: str, event: Event) -> None:
        if self.asset and asset == self.asset.name:
            self._events_seen, self._event_at = self._events_seen + 1, time.monotonic()
        if event.kind in ANNOUNCEMENTS:
            self.announcements[asset, event.alarm] = event
            self.announced.emit()

    def _rewind_to(self, result: Result) -> None:
        earlier = (each for each in self.results if each.method != result.method or each.time < result.time)
        self.results = deque(earlier, maxlen=KEPT_RESULTS)

    def _take_chunk(self, chunk: Chunk, tags: Readings) -> None:
        if self.traces is None or not self.traces.continues_with(chunk):
            self.traces = Traces(chunk.stream, chunk.first_sample)
        self.traces.add(chunk)
        self.traces.tags = tags

    def _note_health(self) -> None:
        results = [method.result for method in self.methods if method.armed and method.result]
        if self.traces and results and self.asset and self.asset.condition.state == State.HEALTHY:
            oldest = min(results, key=lambda result: result.time)
            self.traces.keep_as_healthy(oldest.run, oldest.window)

    def _on_refusal(self, on_error: OnError | None) -> OnError:
        return self._for_these_views(on_error) if on_error else self.complain

    def _for_these_views(self, callback: Callable[[Any], object] | None) -> Callable[[Any], None]:
        generation = self._generation

        def call(answer: object) -> None:
            self.news = True
            if callback is not None and generation == self._generation:
                callback(answer)

        return call


class Query(Generic[Reply]):
    """A question that a view keeps asking the worker. Only one is ever on its way, so a slow worker is not buried."""

    def __init__(self, session: Session, on_reply: Callable[[Reply], object] | None = None, rest: float = 0.0) -> None:
        """`rest` is the least time between an answer and the next question."""
        self._session, self._on_reply, self._rest = session, on_reply, rest
        # The last reply, and why the last question got none.
        self.reply: Reply | None = None
        self.error = ""
        self._asked: object = None
        self._answered_at, self._waiting = 0.0, False

    def ask(self, command: AssetCommand[Reply], every: float, changed: object = None) -> None:
        """Asks if the command or `changed` differ from last time, or if the answer is `every` seconds old."""
        asked = changed, command
        if self._waiting or time.monotonic() - self._answered_at < (every if asked == self._asked else self._rest):
            return
        self._asked, self._waiting = asked, True
        self._session.ask_worker(command, self._take, self._settle)

    def _take(self, reply: Reply) -> None:
        self.reply = reply
        self._settle("")
        if self._on_reply is not None:
            self._on_reply(reply)

    def _settle(self, error: str) -> None:
        self.error, self._answered_at, self._waiting = error, time.monotonic(), False
