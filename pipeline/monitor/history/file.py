"""The history file as its one writer sees it: opened again after any failure, and replaced if it is damaged or gone."""

import itertools
import logging
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.sqlite import is_damage
from humwatch.daq.utc import name_stamp
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.monitor.clock_text import clock_text
from humwatch.pipeline.monitor.history.inserting import insert
from humwatch.pipeline.monitor.history.store import History, NewerHistoryError
from humwatch.pipeline.monitor.records import Handover, Record

log = logging.getLogger(__name__)

# A loss is over at once, but is told for this long. Its alarm then waits to be acknowledged.
LOSS_TOLD_SECONDS = 60.0
# The writer only touches the ends of its tables, and a fleet has hundreds of writers.
CACHE_KILOBYTES = 256
FAILURES = (sqlite3.Error, OSError, InputError, ValidationError)


def keep_models(folder: DataFolder, models: Sequence[Model]) -> None:
    """For a replay to use."""
    for model in models:
        if not folder.model(model.id).exists():
            model.save(folder.model(model.id))


class HistoryFile:
    def __init__(self, folder: DataFolder, keep_days: float, *, strict: bool, check_seconds: float) -> None:
        """If `strict`, a history of a later release is an error. Nothing else is."""
        self._folder, self._keep_seconds = folder, keep_days * 86400
        self._history: History | None = None
        self._identity: os.stat_result | None = None
        self._failure: str | None = None
        self._loss, self._loss_told_until = "", 0.0
        # What a new file needs before its first window.
        self._standing = Record()
        self._models_kept = False
        self._check_seconds, self._check_at = check_seconds, 0.0
        self.handover = Handover()
        try:
            self.handover = self._open().handover()
        except FAILURES as error:
            if strict and isinstance(error, NewerHistoryError):
                raise
            self._fail(error)
            with suppress(*FAILURES), History(folder, alone=True) as history:
                self.handover = history.handover()

    @property
    def trouble(self) -> str | None:
        return self._failure or (self._loss if time.monotonic() < self._loss_told_until else None)

    def write(self, records: Sequence[Record]) -> bool:
        try:
            if self._history is not None and not self._is_in_place():
                self.close()
                now = clock_text(time.time())
                self._tell_loss(f"The history in {self._folder} was deleted or replaced. A new one began at {now}.")
            if self._history is not None and time.monotonic() >= self._check_at:
                self._check()
            opening = [self._standing] if self._history is None else []
            insert(self._history or self._open(), [*opening, *records], self._keep_seconds)
        except FAILURES as error:
            self._fail(error)
            return False
        self._failure = None
        for record in records:
            alarms, models = record.alarms or self._standing.alarms, record.models or self._standing.models
            self._standing = Record(alarms=alarms, models=models)
            self._models_kept &= not record.models
        if not self._models_kept and (window := next((record.window for record in records if record.window), None)):
            self._keep(self._standing.models, simulated=window.stream.simulated)
        return True

    def _open(self) -> History:
        self._history, self._models_kept = History(self._folder), False
        self._history.db.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
        self._identity, self._check_at = self._folder.history.stat(), time.monotonic() + self._check_seconds
        return self._history

    def close(self) -> None:
        history, self._history = self._history, None
        if history is not None:
            history.close()

    def _check(self) -> None:
        """The writer works from its cache, and could go on for days in a file that nobody else can open."""
        self._check_at = time.monotonic() + self._check_seconds
        with History(self._folder, read_only=True) as afresh:
            afresh.handover()
            afresh.setups()

    def _is_in_place(self) -> bool:
        try:
            return self._identity is not None and os.path.samestat(self._identity, self._folder.history.stat())
        except FileNotFoundError:
            return False

    def _keep(self, models: Sequence[Model], *, simulated: bool) -> None:
        self._models_kept = True
        try:
            self._folder.claim(simulated=simulated)
            keep_models(self._folder, models)
        except (OSError, InputError) as error:
            log.warning("The models could not be kept for replay: %s", error)

    def _fail(self, error: Exception) -> None:
        self.close()
        if isinstance(error, ValidationError) or is_damage(error) or is_damage(error.__cause__):
            with suppress(OSError):
                aside = self._set_aside()
                self._tell_loss(f"The history was damaged, so it was set aside as {aside}, and a new one has begun.")
                self._failure = None
                return
        cause = error.__cause__ or (error.strerror if isinstance(error, OSError) else error)
        if self._failure is None:
            self._failure = f"The history cannot be written: {str(cause).rstrip('.')}."
            log.warning("%s Monitoring goes on.", self._failure)

    def _set_aside(self) -> Path:
        path, stamp = self._folder.history, name_stamp(time.time())
        names = (path.with_stem(f"history-damaged-{stamp}{f'-{n}' if n > 1 else ''}") for n in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        for suffix in ("", "-wal", "-shm", "-journal"):
            if (part := Path(f"{path}{suffix}")).exists():
                part.rename(f"{aside}{suffix}")
        return aside

    def _tell_loss(self, message: str) -> None:
        log.warning("%s", message)
        self._loss, self._loss_told_until = message, time.monotonic() + LOSS_TOLD_SECONDS
