"""A campaign's folder: which runs it has, which it lacks, corrections to them, and the manifest that follows."""

import hashlib
import logging
import random
from collections.abc import Iterator
from enum import StrEnum, auto
from itertools import count
from pathlib import Path

from humwatch.daq.atomic import write_atomically
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.stream import Stream
from humwatch.pipeline.diagnosis.learning.manifest import manifest_content
from humwatch.pipeline.lab.bench.entries import (
    JOURNAL_VERSION,
    Corrected,
    JournalEntry,
    Mounted,
    Planned,
    Relabelled,
    RunEntry,
    Started,
)
from humwatch.pipeline.lab.bench.journal import JOURNAL_NAME, Journal, Run, RunState, Step, steps_done
from humwatch.pipeline.lab.bench.settings import BenchSettings

log = logging.getLogger(__name__)

MAX_NOTE_LENGTH = 500
# The rest of a plan may change on a resume.
FIXED_IN_A_PLAN = (
    "conditions",
    "factor",
    "levels",
    "windows",
    "rate_hz",
    "window_seconds",
    "mains_hz",
    "channels",
    "simulated",
)


class Correction(StrEnum):
    RELABEL = auto()
    EXCLUDE = auto()
    INCLUDE = auto()
    REDO = auto()


# The states of a run that each correction applies to.
ALLOWED_IN = {
    Correction.RELABEL: (RunState.KEPT, RunState.EXCLUDED),
    Correction.EXCLUDE: (RunState.KEPT,),
    Correction.INCLUDE: (RunState.EXCLUDED,),
    Correction.REDO: (RunState.KEPT, RunState.EXCLUDED),
}


def _stated(value: object) -> object:
    return "none" if value is None else value


class Records(Journal):
    """Whoever changes it must be the folder's only owner."""

    @classmethod
    def existing(cls, folder: Path) -> "Records":
        if not (folder / JOURNAL_NAME).is_file() or (records := cls(folder)).latest(Planned) is None:
            raise InputError(f"{folder} holds no campaign. Give the folder that `humwatch bench` wrote.")
        return records

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.manifest = folder / "manifest.csv"
        self._written = self._manifest_content()

    @property
    def plan(self) -> Planned:
        plan = self.latest(Planned)
        assert plan is not None
        return plan

    @property
    def mounted(self) -> Mounted:
        return self.latest(Mounted) or Mounted(mounting=0, round=0)

    @property
    def kept(self) -> list[Run]:
        return [run for run in self.runs.values() if run.state is RunState.KEPT]

    @property
    def fingerprint(self) -> str:
        """Changes with anything that would change a model."""
        return hashlib.sha256(self._manifest_content()).hexdigest()

    def begin(self, bench: BenchSettings, stream: Stream) -> None:
        """Starts a campaign in this folder, or checks that the settings continue the one that is there."""
        plan = Planned(
            conditions=sorted(bench.labels),
            windows=bench.windows,
            rate_hz=stream.nominal_rate_hz,
            window_seconds=stream.window_seconds,
            mains_hz=stream.mains_hz,
            channels=[channel.name for channel in stream.channels],
            simulated=stream.simulated,
            rounds=bench.rounds,
            seed=bench.seed,
        )
        if bench.factor:
            plan = plan.but(version=JOURNAL_VERSION, factor=bench.factor.name, levels=list(bench.levels))
        earlier = self.latest(Planned)
        if earlier is None or earlier.relative is not None:
            plan = plan.but(relative=bench.relative)
        if earlier is None and (self.manifest.exists() or DataFolder(self.folder).recordings.exists()):
            raise InputError(f"{self.folder} holds other recordings. Give the campaign its own folder with --data.")
        DataFolder(self.folder).claim(simulated=stream.simulated)
        for name in FIXED_IN_A_PLAN if earlier else ():
            if (was := getattr(earlier, name)) != (value := getattr(plan, name)):
                raise InputError(
                    f"The campaign in {self.folder} has {name} = {_stated(was)}, and the settings have "
                    f"{_stated(value)}. Put that back to resume it, or start another with --data."
                )
        if earlier is None or earlier != plan.but(time=earlier.time):
            self.add(plan)
        self._write_manifest()

    def steps(self) -> Iterator[Step]:
        """A person sets each level once a round, and every condition is then recorded at it."""
        for number in range(1, self.plan.rounds + 1):
            shuffle = random.Random(f"{self.plan.seed}/{number}").shuffle
            shuffle(levels := self.plan.each_level())
            for level in levels:
                shuffle(order := list(self.plan.conditions))
                yield from (Step(number, condition, level) for condition in order)

    def pending(self) -> list[Step]:
        done = steps_done(self.runs.values())
        return [step for step in self.steps() if step not in done]

    def kept_on(self, mounting: int, label: str) -> list[Run]:
        return [run for run in self.kept if (run.mounting, run.label) == (mounting, label)]

    def references_on(self, mounting: int, label: str) -> list[Run]:
        """The healthy runs that can be that mounting's reference."""
        return [run for run in self.kept_on(mounting, label) if run.level == self.plan.reference_level(run.level)]

    def referenced(self, model: Path) -> Path:
        """Where that model lies once it has the reference of the present mounting."""
        return model.with_name(f"mounting{self.mounted.mounting}.model")

    def start_run(self, step: Step) -> Run:
        # A file's name holds no label, since a label can change.
        paths = ((n, f"runs/run{n:03}.tdms") for n in count(len(self.runs) + 1) if n not in self.runs)
        number, path = next((n, path) for n, path in paths if not (self.folder / path).exists())
        self.add(Started(run=number, mounting=self.mounted.mounting, path=path, **step._asdict()))
        return self.runs[number]

    def add(self, entry: JournalEntry) -> None:
        super().add(entry)
        if isinstance(entry, RunEntry) and not isinstance(entry, Started):
            self._write_manifest()

    def correct(self, action: Correction, number: int, operator: str, note: str = "", label: str | None = None) -> None:
        if number not in self.runs:
            raise InputError(f"There is no run {number}. `humwatch campaign list` shows the runs.")
        if len(note) > MAX_NOTE_LENGTH:
            raise InputError(f"The note has {len(note):,} characters, and the limit is {MAX_NOTE_LENGTH}.")
        run = self.runs[number]
        if run.state not in ALLOWED_IN[action]:
            raise InputError(f"Run {number} is {run.state}, so there is nothing to {action}.")
        if action == Correction.RELABEL:
            labels = {each.casefold(): each for each in self.plan.conditions}
            if (chosen := labels.get((label or "").strip().casefold())) is None:
                raise InputError(f"{label!r} is not one of this campaign's labels: {', '.join(labels.values())}.")
            self.add(Relabelled(run=number, operator=operator, note=note, label=chosen, was=run.label))
        else:
            kind = {Correction.EXCLUDE: "excluded", Correction.INCLUDE: "included", Correction.REDO: "redo"}[action]
            self.add(Corrected(kind=kind, run=number, operator=operator, note=note))

    def unused(self, pattern: str) -> Path:
        """The first free path of those that `pattern` gives for 1, 2, 3 ..."""
        return next(path for number in count(1) if not (path := self.folder / pattern.format(number)).exists())

    def _manifest_content(self, *, but_last: bool = False) -> bytes:
        plan, runs = self.latest(Planned), self.kept[:-1] if but_last else self.kept
        if plan is None or plan.factor is None:
            # Runs that share a mounting are held out together.
            return manifest_content((run.path, run.label, f"round{run.mounting}") for run in runs)
        # Training takes a mounting's first healthy recording for its reference.
        runs.sort(key=lambda run: (run.mounting, run.level != plan.reference_level(run.level)))
        rows = ((run.path, run.label, f"mounting{run.mounting}", str(run.level)) for run in runs)
        return manifest_content(rows, [plan.factor])

    def _write_manifest(self) -> None:
        content = self._manifest_content()
        found = self.manifest.read_bytes() if self.manifest.exists() else None
        # After a crash the manifest may lack its last row, which is no edit.
        unedited = self._written, self._manifest_content(but_last=True)
        if found is not None and found not in unedited and not content.startswith(found):
            write_atomically(copy := self.unused("manifest-edited-{}.csv"), found)
            log.warning("%s differed from the campaign's history, and is kept as %s.", self.manifest, copy.name)
        if found != content:
            try:
                write_atomically(self.manifest, content)
            except PermissionError:
                raise InputError(f"Cannot replace {self.manifest}. Close any program that has it open.") from None
        self._written = content
