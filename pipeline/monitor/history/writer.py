"""Writes the history on its own thread, so that a slow or full disk never holds up a verdict."""

import contextlib
import queue
import threading
import time
from collections import deque
from collections.abc import Callable

from humwatch.daq.folder import DataFolder
from humwatch.pipeline.diagnosis.results import Place
from humwatch.pipeline.monitor.history.file import HistoryFile
from humwatch.pipeline.monitor.records import Record

MAX_WAITING = 3600
RETRY_SECONDS = 2.0
# A check of the file costs as much as a write, so a writer that gathers its records checks less often.
CHECK_SECONDS, WRITES_PER_CHECK = 2.0, 10
DROPPING = "The disk is not keeping up with the history, and results are being dropped from it."

# Hundreds of a fleet's writers that all wait for the interpreter would crowd out the judging, so they take turns.
_TURNS = threading.Semaphore(3)
# After this, those whose turn it is are taken to be stuck.
TURN_WAIT_SECONDS = 10.0

WhenWritten = Callable[[], object] | None


class HistoryWriter:
    def __init__(
        self, folder: DataFolder, keep_days: float, *, strict: bool = True, gather_seconds: float = 0.0
    ) -> None:
        """A record that may wait does so for up to `gather_seconds`, since one write costs far less than several."""
        self._gather_seconds, self._urgent = gather_seconds, threading.Event()
        check_seconds = max(CHECK_SECONDS, WRITES_PER_CHECK * gather_seconds)
        self._file = HistoryFile(folder, keep_days, strict=strict, check_seconds=check_seconds)
        self.handover = self._file.handover
        # The last window that is written.
        self.stored = self.handover.places[-1] if self.handover.places else None
        self._waiting: queue.SimpleQueue[tuple[Record, WhenWritten]] = queue.SimpleQueue()
        self._dropping = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._drain, name="history", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> str | None:
        return self._file.trouble or (DROPPING if self._dropping else None)

    def add(self, record: Record, when_written: WhenWritten = None, *, may_wait: bool = False) -> None:
        self._dropping = self._waiting.qsize() >= MAX_WAITING
        if not self._dropping:
            self._waiting.put((record, when_written))
            if not may_wait:
                self._urgent.set()
            return
        if record.events:
            self._waiting.put((record, None))
        if when_written is not None:
            when_written()

    def close(self) -> None:
        self._closing.set()
        self._waiting.put((Record(), None))
        self._urgent.set()
        self._thread.join()
        self._file.close()

    def _drain(self) -> None:
        """Nobody waits for a disk that is failing: what it has not taken is held here, and tried again."""
        unwritten: deque[Record] = deque()
        # The audit trail outlasts the results: when there are too many of those, their events move here.
        audit: deque[Record] = deque(maxlen=MAX_WAITING)
        retry_at = 0.0
        while not (self._closing.is_set() and self._waiting.empty()):
            fresh = []
            with contextlib.suppress(queue.Empty):
                fresh.append(self._waiting.get(timeout=RETRY_SECONDS))
                self._urgent.wait(self._gather_seconds)
                self._urgent.clear()
                fresh += [self._waiting.get() for _ in range(self._waiting.qsize())]
            unwritten += (record for record, _ in fresh)
            while len(unwritten) > 2 * MAX_WAITING:
                if (oldest := unwritten.popleft()).events:
                    audit.append(oldest)
            if time.monotonic() >= retry_at or self._closing.is_set():
                # The second try goes into the file that has replaced a damaged one.
                if self._write([*audit, *unwritten]) or self._write([*audit, *unwritten]):
                    audit.clear()
                    unwritten.clear()
                else:
                    retry_at = time.monotonic() + RETRY_SECONDS
            for when_written in filter(None, (when_written for _, when_written in fresh)):
                when_written()

    def _write(self, records: list[Record]) -> bool:
        has_turn = _TURNS.acquire(timeout=TURN_WAIT_SECONDS)
        try:
            if not self._file.write(records):
                return False
        finally:
            if has_turn:
                _TURNS.release()
        if window := next((record.window for record in reversed(records) if record.window), None):
            self.stored = Place(run=window.stream.run_id, window=window.index)
        return True
