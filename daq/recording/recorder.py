"""Records chunks without ever holding up the source."""

import errno
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from humwatch.daq.errors import HumwatchError, InputError, cause_of
from humwatch.daq.recording.pins import Pins
from humwatch.daq.recording.settings import RecordingSettings
from humwatch.daq.recording.status import RecordingState, RecordingStatus
from humwatch.daq.recording.store import Neighbours, Store
from humwatch.daq.recording.writer import blocks_of
from humwatch.daq.stream import Chunk

# A sample reaches the operating system within the first of these, and the disk itself within both.
FLUSH_SECONDS = 0.4
SYNC_SECONDS = 0.5
RETRY_SECONDS = 1.0
SLOW_BACKLOG_SECONDS = 2.0
# How long the status goes on saying "slow" after a loss, so that whoever polls it cannot miss one.
SLOW_HOLD_SECONDS = 5.0
MAX_QUEUED_BYTES = 256_000_000
MOMENTS_NAME = "moments.json"
# A moment keeps every window within this of it.
MOMENT_SECONDS = 1.0
# A chattering tap changer must not crowd out years of captures.
MOST_MOMENTS_IN_A_DAY = 50

log = logging.getLogger(__name__)


class Recorder:
    """With `wait`, the caller does the writing, so that a source faster than the disk loses nothing."""

    def __init__(
        self,
        folder: Path | str,
        settings: RecordingSettings,
        *,
        wait: bool = False,
        neighbours: Neighbours | None = None,
    ) -> None:
        self._folder, self._settings, self._wait = Path(folder), settings, wait
        self._pins, self._moments = Pins(self._folder), Pins(self._folder, MOMENTS_NAME)
        self._neighbours = neighbours
        # Guards the queue and the counts, and is never held while the disk is touched.
        self._queue_lock = threading.Lock()
        self._queue: list[Chunk] = []
        self._backlog_seconds, self._backlog_bytes = 0.0, 0
        self._lost_samples, self._slow_until, self._last_was_dropped = 0, 0.0, False
        self._disk_lock = threading.Lock()
        self._store: Store | None = None
        self._trouble: tuple[RecordingState, str] | None = None
        self._retry_at = 0.0
        self._closing = threading.Event()
        # A sync can take seconds on a busy disk, so it has its own thread and delays no write.
        jobs = (self._keep_flushing, self._keep_syncing) if settings.enabled else ()
        self._threads = [threading.Thread(target=job, name="recorder", daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def write(self, chunk: Chunk) -> None:
        if not self._threads:
            return
        with self._queue_lock:
            is_full = self._backlog_seconds >= self._settings.queue_seconds or self._backlog_bytes >= MAX_QUEUED_BYTES
            self._last_was_dropped = is_full and not self._wait
            if self._last_was_dropped:
                self._lost_samples += chunk.data.shape[1]
                self._slow_until = time.monotonic() + SLOW_HOLD_SECONDS
                return
            self._queue.append(chunk)
            self._backlog_seconds += chunk.seconds
            self._backlog_bytes += chunk.data.nbytes
        if self._wait and self._backlog_seconds > FLUSH_SECONDS + 0.05:
            self._flush()

    def status(self) -> RecordingStatus:
        store = self._store
        is_behind = self._backlog_seconds > SLOW_BACKLOG_SECONDS and not self._wait
        if not self._threads:
            state, message = RecordingState.OFF, "Recording is off."
        elif trouble := self._trouble:
            state, message = trouble
        elif store and store.budget_full:
            state = RecordingState.BUDGET_FULL
            message = (
                f"Pinned incidents fill the budget of {self._settings.budget_gb:g} GB, so routine recording has "
                "stopped. Release old incidents, or raise recording.budget_gb."
            )
        elif is_behind or time.monotonic() < self._slow_until:
            state = RecordingState.SLOW
            message = f"The disk is not keeping up with the recording. Check the disk of {self._folder}."
        elif store and store.usage.fixed and not store.usage.fits:
            state = RecordingState.OVER_BUDGET
            message = (
                f"The history, incidents and captures do not fit the budget of {self._settings.budget_gb:g} GB. "
                "Recording goes on beyond it. Move old incidents away, lower monitor.history_days, or raise "
                "recording.budget_gb."
            )
        else:
            state, message = RecordingState.RECORDING, "Recording."
        used, outlook = (store.used_bytes + int(store.usage.fixed), store.outlook) if store else (None, None)
        return RecordingStatus(
            state=state, message=message, lost_samples=self._lost_samples, used_bytes=used, outlook=outlook
        )

    def pin(self, start_time: float, end_time: float, name: str) -> None:
        """Keeps the signal between two UTC times on the data's clock, past or future, until `unpin(name)`."""
        self._pins.set(name, (float(start_time), float(end_time)))
        self._save_pins_if_waiting()

    def unpin(self, name: str) -> None:
        self._pins.set(name, None)
        self._save_pins_if_waiting()

    def keep(self, moment: float) -> None:
        """Makes a capture of the seconds around a UTC time on the data's clock, which outlasts the whole signal."""
        name, others = f"{moment:.1f}", self._moments.current()
        that_day = sum(abs(start - moment) < 86_400 for start, _ in others.values())
        if that_day >= MOST_MOMENTS_IN_A_DAY and name not in others:
            raise InputError(f"The signal of {that_day} moments within a day of that one is kept, which is the limit.")
        self._moments.set(name, (moment - MOMENT_SECONDS, moment + MOMENT_SECONDS))
        self._save_pins_if_waiting()

    def close(self) -> None:
        """Writes all that is queued. Safe to call twice."""
        threads, self._threads = self._threads, []
        self._closing.set()
        for thread in threads:
            thread.join()
        if threads:
            self._retry_at = 0.0
            self._flush()
            with self._disk_lock:
                self._close_store(finished=not self._last_was_dropped)

    def _save_pins_if_waiting(self) -> None:
        if self._wait and self._threads:
            self._flush()

    def _keep_flushing(self) -> None:
        self._flush()
        while not self._closing.wait(FLUSH_SECONDS):
            self._flush()

    def _keep_syncing(self) -> None:
        while not self._closing.wait(SYNC_SECONDS):
            if (store := self._store) and (writer := store.writer):
                try:
                    writer.sync()
                except OSError as error:
                    with self._disk_lock:
                        self._fail(error)

    def _flush(self) -> None:
        with self._disk_lock:
            with self._queue_lock:
                chunks, self._queue = self._queue, []
            unwritten = sum(chunk.data.shape[1] for chunk in chunks)
            try:
                if time.monotonic() >= self._retry_at:
                    for written in self._store_chunks(chunks):
                        unwritten -= written
            except Exception as error:  # whatever the disk does, monitoring goes on
                self._fail(error)
            with self._queue_lock:
                self._lost_samples += unwritten
                self._backlog_seconds = sum(chunk.seconds for chunk in self._queue)
                self._backlog_bytes = sum(chunk.data.nbytes for chunk in self._queue)

    def _store_chunks(self, chunks: list[Chunk]) -> Iterator[int]:
        """Yields the samples of each block once it is written."""
        store = self._store = self._store or Store(
            self._folder, self._settings, self._pins, self._moments, self._neighbours
        )
        store.check_in_place()
        for stream, run in groupby(chunks, lambda chunk: chunk.stream):
            for block in blocks_of(stream, run):
                if store.write(block):
                    yield block.data.shape[1]
        self._pins.save()
        self._moments.save()
        if chunks and self._trouble:
            self._trouble = None
            log.info("Recording again, after losing %d samples so far.", self._lost_samples)

    def _fail(self, error: Exception) -> None:
        cause = cause_of(error)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            trouble = (
                RecordingState.DISK_FULL,
                f"Not recording: the disk of {self._folder} is full ({cause}). Free some space.",
            )
        else:
            trouble = RecordingState.DISK_ERROR, f"Not recording to {self._folder}: {cause}."
        if trouble != self._trouble:
            log.warning("%s", trouble[1], exc_info=not isinstance(error, OSError | HumwatchError))
        self._trouble, self._retry_at = trouble, time.monotonic() + RETRY_SECONDS
        if self._store:
            with suppress(OSError):
                self._pins.save()
                self._moments.save()
        self._close_store(finished=False)

    def _close_store(self, *, finished: bool) -> None:
        store, self._store = self._store, None
        if store:
            with suppress(OSError):
                store.close("stopped" if finished else "continued")
