"""The monitor's side of a baseline's database. It never waits for it: what cannot be written now is written later."""

import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.baseline_needs import BaselineNeeds
from humwatch.pipeline.diagnosis.learning.baseline_store import BaselineStore, BusyError, StoredState
from humwatch.pipeline.diagnosis.methods.interface import Recipe

# Past this, the oldest of the unwritten windows go.
MAX_BACKLOG = 1000


@dataclass(frozen=True, eq=False)
class Collected:
    time: float
    features: Floats
    recipe: Recipe
    simulated: bool


@dataclass(frozen=True, eq=False)
class Candidate:
    time: float
    features: Floats
    changed: bool
    # The one that judged it.
    model_id: str


class Collector:
    """Threads may share one. Its lock is held only around a connection that does not wait."""

    def __init__(self, path: Path, needs: BaselineNeeds) -> None:
        self._needs = needs
        self._store, self._lock = BaselineStore(path, wait_seconds=0), threading.Lock()
        # Each with the collection that it was meant for, or None if the database could not yet be read.
        self.backlog: deque[tuple[int | None, Collected | Candidate]] = deque(maxlen=MAX_BACKLOG)
        self._collection: int | None = None
        self.last_time: float | None = None
        try:
            self.refresh()
            if self._collection is None:
                self._store.read_alone()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def refresh(self) -> StoredState:
        """Writes what it can, and gives the latest state that could be read."""
        with self._lock:
            self._store.put_back()
            if self.backlog:
                with suppress(BusyError):
                    self.write_backlog(self._store)
            with suppress(BusyError), self._store.transaction() as state:
                self._collection = state.collection
                if not self.backlog:
                    self.last_time = self._store.last_time()
            return self._store.state

    def add(self, window: Collected) -> None:
        self.backlog.append((self._collection, window))
        self.last_time = window.time
        self.refresh()

    def add_candidate(self, window: Candidate) -> None:
        """The next `refresh` writes it."""
        self.backlog.append((None, window))

    def write_backlog(self, store: BaselineStore) -> None:
        """The database admits one writer, so a store that waits can do this without the collector's lock."""
        with store.transaction(write=True) as state:
            while self.backlog:
                collection, window = self.backlog.popleft()
                if isinstance(window, Candidate):
                    if state.version and state.version.id == window.model_id:
                        self._note_needs(store)
                        store.add_candidate(window.time, window.features, changed=window.changed)
                elif state.active is None and collection in (None, state.collection):
                    if store.state.recipe is None:
                        store.change(recipe=window.recipe, simulated=window.simulated)
                    if (store.state.recipe, store.state.simulated) == (window.recipe, window.simulated):
                        self._note_needs(store)
                        store.add(window.time, window.features)

    def _note_needs(self, store: BaselineStore) -> None:
        if store.state.needs != self._needs:
            store.change(needs=self._needs)
