"""The acquisition loop: read a chunk, record it, publish it, and hand over the windows that it completes."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Protocol

from humwatch.daq.acquisition.messages import (
    AcquisitionStatus,
    Finished,
    Pause,
    Play,
    Playback,
    Seek,
    SetSpeed,
    SourceState,
    Status,
    Step,
)
from humwatch.daq.acquisition.outbox import Outbox
from humwatch.daq.acquisition.pace import Pace
from humwatch.daq.acquisition.recovery import GIVE_UP_SECONDS, Recovering
from humwatch.daq.errors import InputError
from humwatch.daq.lifeline import Lifeline
from humwatch.daq.net.hub import Hub
from humwatch.daq.net.signals import ChunkMessage, WindowMessage
from humwatch.daq.recording.pieces import trimmed
from humwatch.daq.source import Seekable, Source
from humwatch.daq.stream import Chunk, Stream
from humwatch.daq.windowing import WindowCutter, check_window_size

if TYPE_CHECKING:
    from humwatch.daq.recording.recorder import Recorder

log = logging.getLogger(__name__)

STATUS_SECONDS = 0.25
REMIND_WORKERS_SECONDS = 2.0
CONSOLE_WAIT_SECONDS = 20.0


class Watcher(Protocol):
    """Acts on the signal inside this process, as a bench campaign does."""

    def begin(self, stream: Stream) -> None: ...

    def take(self, chunk: Chunk) -> None: ...

    def attend(self, device_trouble: str | None) -> None:
        """Called at every turn of the loop, whether or not a chunk came."""


class Acquisition:
    """Runs until told to stop.

    `speed` is None for hardware, which paces itself and never waits. A file or the simulator starts when the
    worker has joined, and `preview` keeps the scope busy until then. Unless it is `live`, it also waits for a
    worker that falls behind. `seconds` limits the length of the signal.
    """

    def __init__(
        self,
        source: Source,
        hub: Hub,
        lifeline: Lifeline,
        *,
        speed: float | None,
        live: bool,
        seconds: float | None = None,
        start_seconds: float = 0.0,
        preview: Source | None = None,
        await_console: bool = False,
        open_recorder: "Callable[[Stream], Recorder | None]" = lambda stream: None,
        amend_status: Callable[[AcquisitionStatus], AcquisitionStatus] = lambda status: status,
        watcher: Watcher | None = None,
    ) -> None:
        self._watcher = watcher
        self._source, self._hub, self._lifeline, self._live = source, hub, lifeline, live
        self._preview, self._open_recorder, self._amend_status = preview, open_recorder, amend_status
        self._limit_seconds = math.inf if seconds is None else seconds
        self._start_seconds = start_seconds
        self._console_due = time.monotonic() + (CONSOLE_WAIT_SECONDS if await_console else 0.0)
        self._pace = None if speed is None else Pace(speed)
        self._outbox, self._cutter = Outbox(hub, live=live), WindowCutter()
        self._recorder: Recorder | None = None
        self._hardware: Recovering | None = None
        self._stream: Stream | None = None
        self._previous: Chunk | None = None
        self._next: Chunk | None = None
        self._seconds_done = self._status_due = 0.0
        self._told_workers: tuple[object, float] = None, 0.0
        self._gaps = self._lost_samples = self._windows = 0
        self._started = self._exhausted = self._after_seek = False
        hub.offer(Finished, self._outbox.finished)
        hub.offer(Status, lambda _: self.status())
        hub.on_join = self._publish_status
        if isinstance(source, Seekable):
            hub.offer(Pause, lambda _: self._player().pause())
            hub.offer(Play, lambda _: self._player().play())
            hub.offer(Step, lambda _: self._player().step())
            hub.offer(SetSpeed, lambda command: self.set_speed(command.speed))
            hub.offer(Seek, self.seek)

    def run(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._source.close)
            if self._preview is not None:
                self._show_preview(self._preview)
            self._stream = self._source.open()
            check_window_size(self._stream)
            if (recorder := self._open_recorder(self._stream)) is not None:
                self._recorder = recorder
                stack.callback(recorder.close)
            if self._watcher is not None:
                self._watcher.begin(self._stream)
            if self._start_seconds:
                self.seek(Seek(seconds=self._start_seconds))
            self._lifeline.beat(started=True)
            if self._pace is None:
                give_up = GIVE_UP_SECONDS if self._lifeline.supervised else None
                self._hardware = Recovering(self._source, self._stream, give_up)
            else:
                while self._awaiting_worker():
                    self._attend(STATUS_SECONDS)
                self._pace.restart()
            self._started = True
            while not self._lifeline.stop.is_set():
                self._attend(self._advance())

    def set_speed(self, speed: float | None) -> None:
        self._player().speed = speed or math.inf
        self._player().restart()

    def seek(self, to: Seek) -> None:
        assert isinstance(self._source, Seekable)
        if (seconds := to.seconds) is None:
            if to.time is None:
                raise InputError("A seek needs seconds or a time.")
            seconds = self._source.seconds_at(to.time)
        self._source.seek(min(max(seconds, 0.0), self._source.duration_seconds))
        self._cutter.reset()
        self._previous = self._next = None
        self._exhausted, self._after_seek = False, True
        if self._player().paused:
            self._player().step()

    def status(self) -> AcquisitionStatus:
        workers, last, playback = self._hub.listeners(WindowMessage), self._previous, None
        if isinstance(self._source, Seekable) and self._stream is not None:
            playback = Playback(
                position_seconds=self._position(),
                duration_seconds=self._source.duration_seconds,
                speed=None if math.isinf(self._player().speed) else self._player().speed,
            )
        status = AcquisitionStatus(
            address=self._hub.address,
            session=self._hub.session,
            worker_address=self._hub.clients[workers[-1]].address if workers else None,
            state=self._state(),
            message=self._hardware.trouble if self._hardware else None,
            live=self._live,
            stream=self._stream,
            time=last.stream.time_of(last.end_sample) if last else None,
            windows=self._windows,
            gaps=self._gaps,
            lost_samples=self._lost_samples,
            recording=self._recorder.status() if self._recorder else None,
            playback=playback,
        )
        return self._amend_status(status)

    def _player(self) -> Pace:
        assert self._pace is not None
        return self._pace

    def _position(self) -> float:
        assert isinstance(self._source, Seekable)
        return self._source.position_seconds - (self._next.seconds if self._next else 0.0)

    def _state(self) -> SourceState:
        if not self._started:
            return SourceState.WAITING
        if self._exhausted and not self._outbox:
            return SourceState.ENDED
        if self._hardware and self._hardware.trouble:
            return SourceState.RECOVERING
        return SourceState.PAUSED if self._pace and self._pace.paused else SourceState.RUNNING

    def _awaiting_worker(self) -> bool:
        watched = self._hub.listeners(ChunkMessage) or time.monotonic() > self._console_due
        return not (self._hub.listeners(WindowMessage) and watched) and not self._lifeline.stop.is_set()

    def _show_preview(self, preview: Source) -> None:
        self._stream = preview.open()
        pace, chunk = Pace(1.0), preview.read()
        while chunk is not None and self._awaiting_worker():
            self._attend(wait := pace.wait_before(chunk.seconds))
            if wait <= 0:
                pace.spend(chunk.seconds)
                self._hub.publish(ChunkMessage.of(chunk))
                chunk = preview.read()
        preview.close()

    def _advance(self) -> float:
        """Move on by one chunk if that is due, and return how long to wait before trying again."""
        if self._exhausted or self._outbox.full:
            return math.inf
        if self._hardware is not None:
            if (wait := self._hardware.retry_at - time.monotonic()) <= 0 and (chunk := self._hardware.read()):
                self._deliver(chunk)
            return wait
        self._next = self._next or self._source.read()
        if self._next is None:
            self._exhausted = True
            return 0.0
        if (wait := self._player().wait_before(self._next.seconds)) <= 0:
            chunk, self._next = self._next, None
            self._player().spend(chunk.seconds)
            self._deliver(chunk)
        return wait

    def _deliver(self, chunk: Chunk) -> None:
        chunk = self._within_limit(chunk)
        if self._recorder is not None:
            self._recorder.write(chunk)
        if self._watcher is not None:
            self._watcher.take(chunk)
        previous, self._previous, self._stream = self._previous, chunk, chunk.stream
        if previous and previous.stream == chunk.stream and (lost := chunk.first_sample - previous.end_sample):
            self._gaps, self._lost_samples = self._gaps + 1, self._lost_samples + lost
            log.warning("Gap %d: %d samples (%.3g s) were lost.", self._gaps, lost, lost / chunk.stream.rate_hz)
        for window in self._cutter.push(chunk):
            self._outbox.add(window, after_seek=self._after_seek)
            self._after_seek, self._windows = False, self._windows + 1
            if self._pace is not None:
                self._pace.window_done()
        self._outbox.flush()
        if self._hub.listeners(ChunkMessage):
            self._hub.publish(ChunkMessage.of(chunk))

    def _within_limit(self, chunk: Chunk) -> Chunk:
        # Nominal seconds, so that a limit of N gives N whole windows at 6000.6 S/s too.
        rate = chunk.stream.nominal_rate_hz
        room = (self._limit_seconds - self._seconds_done) * rate
        if room < chunk.data.shape[1] + 0.5:
            self._exhausted = True
            chunk = trimmed(chunk, chunk.first_sample, chunk.first_sample + max(round(room), 1))
        self._seconds_done += chunk.data.shape[1] / rate
        return chunk

    def _attend(self, wait: float) -> None:
        if self._watcher is not None:
            self._watcher.attend(self._hardware.trouble if self._hardware else None)
        ended = self._state() == SourceState.ENDED
        if time.monotonic() >= self._status_due or ended != self._lifeline.news.ended:
            self._publish_status()
        self._hub.serve(min(wait, self._status_due - time.monotonic()))
        self._outbox.flush()

    def _is_news_to(self, workers: list[bytes], status: AcquisitionStatus) -> bool:
        """A fleet's worker has hundreds of statuses to read, and few of them bring anything that it acts on."""
        recording = status.recording and (status.recording.state, status.recording.message)
        gist = workers, status.state, status.message, status.stream, status.lost_samples, status.slowdown, recording
        if gist == self._told_workers[0] and time.monotonic() < self._told_workers[1]:
            return False
        self._told_workers = gist, time.monotonic() + REMIND_WORKERS_SECONDS
        return True

    def _publish_status(self) -> None:
        self._status_due = time.monotonic() + STATUS_SECONDS
        status = self.status()
        workers = self._hub.listeners(WindowMessage)
        self._hub.publish(status, () if self._is_news_to(workers, status) else workers)
        self._lifeline.beat(
            ended=status.state == SourceState.ENDED, seconds_done=self._seconds_done, windows=self._windows
        )
        if self._started and self._stream is not None and status.playback:
            unfinished = len(self._outbox) * self._stream.window_seconds
            self._lifeline.beat(resume_seconds=max(self._position() - unfinished, 0.0))
