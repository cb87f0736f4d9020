"""A campaign's history: one JSON object a line, only ever appended. Everything else is derived from it."""

import json
import os
from collections.abc import Iterable
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter

from humwatch.daq.errors import InputError
from humwatch.daq.frozen import ABSENT
from humwatch.pipeline.lab.bench.entries import (
    JOURNAL_VERSION,
    AnyEntry,
    Counts,
    JournalEntry,
    RunEntry,
    Started,
)

JOURNAL_NAME = "campaign.jsonl"
MAX_JOURNAL_BYTES = 50_000_000

E = TypeVar("E", bound=JournalEntry)
_ENTRIES: TypeAdapter[JournalEntry] = TypeAdapter(AnyEntry, config=ConfigDict(defer_build=True))


class RunState(StrEnum):
    """Only a kept run is in the manifest. A redone or abandoned one leaves its step to be done again."""

    RECORDING = auto()
    KEPT = auto()
    EXCLUDED = auto()
    REDONE = auto()
    ABANDONED = auto()


_STATE_AFTER = {
    "finished": RunState.KEPT,
    "abandoned": RunState.ABANDONED,
    "excluded": RunState.EXCLUDED,
    "included": RunState.KEPT,
    "redo": RunState.REDONE,
}


class Step(NamedTuple):
    round: int
    condition: str
    level: str | None = None


class Run(Counts):
    """One energisation. `round`, `level` and `condition` are its step in the plan; `label` is what it is now called."""

    number: int
    round: int
    condition: str
    label: str
    level: str | None = ABSENT
    # Counts the remountings. It equals the round, unless a run was redone later or the position varies.
    mounting: int
    path: str
    state: RunState = RunState.RECORDING
    note: str = ""

    def after(self, entry: RunEntry) -> "Run":
        changes = entry.model_dump(include={"label", "accepted", "rejected"})
        return self.but(state=_STATE_AFTER.get(entry.kind, self.state), note=entry.note or "", **changes)


def steps_done(runs: Iterable[Run]) -> dict[Step, Run]:
    done = (RunState.KEPT, RunState.EXCLUDED)
    return {Step(run.round, run.condition, run.level): run for run in runs if run.state in done}


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / JOURNAL_NAME
        self.entries: list[JournalEntry] = []
        self.runs: dict[int, Run] = {}
        self._latest: dict[type, JournalEntry] = {}
        self._size, self._line_is_open = 0, False
        if self._path.exists():
            self._read()

    def latest(self, kind: type[E]) -> E | None:
        return cast("E | None", self._latest.get(kind))

    def add(self, entry: JournalEntry) -> None:
        line = b"\n" * self._line_is_open + entry.as_json().encode() + b"\n"
        with self._path.open("ab") as file:
            # Drops half a line that a crash or a full disk left.
            file.truncate(self._size)
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._size, self._line_is_open = self._size + len(line), False
        self._apply(entry)

    def _read(self) -> None:
        if self._path.stat().st_size > MAX_JOURNAL_BYTES:
            raise InputError(f"{self._path} is over {MAX_JOURNAL_BYTES:,} bytes, too large for a campaign's journal.")
        for number, line in enumerate(self._path.read_bytes().splitlines(keepends=True), 1):
            whole = line.endswith((b"\n", b"\r"))
            try:
                if line.strip():
                    self._apply(self._parse(line))
            except InputError:
                raise
            except (ValueError, LookupError, TypeError, RecursionError):
                if whole:
                    raise InputError(f"Line {number} of {self._path} is damaged. Restore it from a copy.") from None
                return
            self._size, self._line_is_open = self._size + len(line), not whole

    def _parse(self, line: bytes) -> JournalEntry:
        fields = json.loads(line)
        if fields["version"] > JOURNAL_VERSION:
            raise InputError(f"{self._path} comes from a later release of humwatch. Upgrade to open it.")
        # A stored entry must not take the present time by default.
        return _ENTRIES.validate_python({"time": None} | fields)

    def _apply(self, entry: JournalEntry) -> None:
        if isinstance(entry, Started):
            step = entry.model_dump(include={"round", "condition", "level", "mounting", "path"})
            self.runs[entry.run] = Run(number=entry.run, label=entry.condition, accepted=0, rejected={}, **step)
        elif isinstance(entry, RunEntry):
            self.runs[entry.run] = self.runs[entry.run].after(entry)
        self.entries.append(entry)
        self._latest[type(entry)] = entry
