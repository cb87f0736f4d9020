"""Fills one incident's bundle as its signal arrives. It runs on the keeper's thread, and may take its time."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from humwatch.daq.acquisition.fetch import Fetcher
from humwatch.daq.errors import HumwatchError, cause_of
from humwatch.daq.folder import DataFolder
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents.incident import MANIFEST, Incident
from humwatch.pipeline.monitor.incidents.timeline import Extent, Stretch, extent_of, last_journal_id, stretches_of

log = logging.getLogger(__name__)

# If the acquisition computer is lost with its transformer, the worker has all but this much.
REFRESH_SECONDS = 60.0
RETRY_SECONDS = 5.0
# The recorder may be this far behind the worker. A last sample that takes longer is never coming.
RECORDER_LAG_SECONDS = 35.0
PASSED_OVER_WINDOWS = 20
NOT_IN_HISTORY = "The monitor's history no longer holds the alarm, so the incident ends early."
NOT_RECORDING = "Recording is off, so the incident has results and a report, but no signal to replay."

# Gives None if acquisition is not recording.
Connect = Callable[[], AbstractContextManager[Fetcher | None]]
# Takes the bundle and whether no later report will follow. False if it was given up.
Draw = Callable[[Path, bool], bool]


class Collector:
    def __init__(self, bundle: Path, folder: DataFolder, incident: Incident, connect: Connect, draw: Draw) -> None:
        self.bundle, self._folder, self._connect, self._draw = bundle, folder, connect, draw
        # As it was last written.
        self.saved = incident
        # What the bundle held when it was last sealed, and when its report was last drawn.
        self._sealed: tuple[object, ...] = ()
        self._drawn: tuple[object, ...] = ()
        self._passed_at: float | None = None
        self._sought_from = math.inf
        self._refresh_at = self._retry_at = 0.0

    def collect(self, wanted: Incident, *, last_chance: bool) -> None:
        """Writes whatever is due. Any failure becomes the incident's `trouble`, and is tried again."""
        if time.monotonic() < self._retry_at and not last_chance:
            return
        if self.saved.sha256 and not (self.bundle / MANIFEST).exists():
            # It was deleted, and must not claim what it held.
            self.saved = self.saved.but(sha256={}, signal_seconds=0.0, missing_seconds=0.0)
            self._sealed = self._drawn = ()
        incident = self.saved.but(triggers=wanted.triggers, pins=wanted.pins, complete=False)
        try:
            if incident != self.saved or not (self.bundle / MANIFEST).exists():
                incident.save(self.bundle)
                self.saved = incident
            with History(self._folder, read_only=True) as history:
                if (extent := extent_of(history, incident)) is None:
                    self._give_up_if_passed_over(history)
                    return
                if not (extent.passed or last_chance or time.monotonic() >= self._refresh_at):
                    return
                report_due = self._fill(history, extent, last_chance)
        except Exception as error:
            if not isinstance(error, OSError | HumwatchError | sqlite3.Error):
                log.exception("The incident %s could not be written.", incident.name)
            self.saved = self.saved.but(trouble=f"The incident cannot be written: {cause_of(error)}.")
            self._sealed, self._retry_at = (), time.monotonic() + REFRESH_SECONDS
            return
        if report_due:
            self._report(final=last_chance or self.saved.complete)

    def _give_up_if_passed_over(self, history: History) -> None:
        """A history that goes on without the alarm's window has been replaced, and will never hold it."""
        newest = history.last_window_id()
        self._sought_from = min(self._sought_from, newest)
        if newest - self._sought_from > PASSED_OVER_WINDOWS:
            self.saved = self.saved.but(complete=True, trouble=NOT_IN_HISTORY)
            self.saved.save(self.bundle)

    def _fill(self, history: History, extent: Extent, last_chance: bool) -> bool:
        """Says whether the report is due: at first, at last, and when the signal has stopped coming."""
        from humwatch.pipeline.monitor.incidents.bundle import holds_end_of, seal

        stretches = stretches_of(history, extent)
        trouble = self._fetch(stretches)
        now, failed = time.monotonic(), trouble not in (None, NOT_RECORDING)
        self._retry_at = now + RETRY_SECONDS if failed else 0.0
        self._refresh_at = 0.0 if failed else now + REFRESH_SECONDS
        self._passed_at = (self._passed_at or now) if extent.passed and not failed else None
        complete = False
        if self._passed_at is not None:
            waited_enough = trouble == NOT_RECORDING or now - self._passed_at > RECORDER_LAG_SECONDS
            complete = waited_enough or holds_end_of(self.bundle, stretches[-1])
            if not (complete or last_chance):
                return False
        incident, recordings = self.saved.but(complete=complete, trouble=trouble), {*self.bundle.glob("*/*.tdms")}
        content = extent, last_journal_id(history), incident.triggers, complete, trouble, recordings
        if not (stalled := content == self._sealed):
            self.saved, self._sealed = seal(self.bundle, incident, history, extent, stretches), content
        return not self._drawn or (self._drawn != content and (stalled or complete or last_chance))

    def _fetch(self, stretches: list[Stretch]) -> str | None:
        from humwatch.pipeline.monitor.incidents.bundle import add_signal

        try:
            with self._connect() as fetch:
                if fetch is None:
                    return NOT_RECORDING
                add_signal(self.bundle, stretches, fetch)
        except (HumwatchError, OSError) as error:
            return f"The signal could not be fetched yet: {cause_of(error)}."
        return None

    def _report(self, *, final: bool) -> None:
        try:
            self._drawn = self._sealed if self._draw(self.bundle, final) else ()
        except Exception as error:
            # The evidence is safe, and `humwatch incident report` can try again.
            self._drawn = self._sealed
            expected = isinstance(error, OSError | HumwatchError)
            log.warning(
                "The report of %s could not be written: %s.", self.bundle, cause_of(error), exc_info=not expected
            )
