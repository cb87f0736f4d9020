"""What a campaign's journal holds. Each `kind` and key keeps the spelling in which it is stored."""

import time
from enum import StrEnum, auto
from typing import Annotated, Literal

from pydantic import Field

from humwatch.daq.frozen import ABSENT, Frozen
from humwatch.pipeline.diagnosis.learning.score import Score, Share
from humwatch.pipeline.lab.bench.settings import FactorName

# Only a plan with a second factor is of version 2, since an earlier release would resume it wrongly.
JOURNAL_VERSION = 2


class Task(StrEnum):
    COLLECT = auto()
    BLIND = auto()


class Counts(Frozen):
    """Of windows. The rejected ones are counted by reason."""

    accepted: int
    rejected: dict[str, int]


class JournalEntry(Frozen):
    version: int = 1
    time: float = Field(default_factory=time.time)
    kind: str
    operator: str | None = ABSENT
    note: str | None = ABSENT


class Planned(JournalEntry):
    kind: Literal["planned"] = "planned"
    conditions: list[str]
    windows: int
    rate_hz: float
    window_seconds: float
    mains_hz: int | float | None
    channels: list[str]
    simulated: bool
    rounds: int
    seed: int
    # Absent in a campaign begun by 0.1.0, which goes on without references.
    relative: bool | None = ABSENT
    factor: FactorName | None = ABSENT
    levels: list[str] | None = ABSENT

    def each_level(self) -> list[str | None]:
        """A campaign with no second factor has one level, with no name."""
        return [*self.levels] if self.levels else [None]

    def reference_level(self, level: str | None) -> str | None:
        """Where the reference for a run at that level is taken."""
        return self.levels[0] if self.levels and self.factor is not FactorName.POSITION else level


class Enabled(JournalEntry):
    kind: Literal["armed"] = "armed"
    task: Task = Task.COLLECT


class Disabled(JournalEntry):
    kind: Literal["disarmed"] = "disarmed"
    cooling_seconds: float


class Mounted(JournalEntry):
    kind: Literal["mounted"] = "mounted"
    mounting: int
    round: int
    position: str | None = ABSENT


class LevelSet(JournalEntry):
    kind: Literal["level"] = "level"
    factor: FactorName
    level: str


class RunEntry(JournalEntry):
    run: int


class Started(RunEntry):
    kind: Literal["started"] = "started"
    round: int
    condition: str
    level: str | None = ABSENT
    mounting: int
    path: str


class Ended(Counts, RunEntry):
    kind: Literal["finished", "abandoned"]


class Corrected(RunEntry):
    kind: Literal["excluded", "included", "redo"]


class Relabelled(RunEntry):
    kind: Literal["relabelled"] = "relabelled"
    label: str
    was: str


class Tally(Frozen):
    """Of verdicts, after rejection."""

    right: Share
    unknown: Share
    missed_faults: Share
    false_alarms: Share


class LevelScore(Frozen):
    level: str
    # By models that saw this level, on other mountings.
    trained: Tally
    # By a model that never saw this level.
    held_out: Tally


class FactorScore(Frozen):
    factor: FactorName
    levels: list[LevelScore]
    held_out: Tally


class ModelFacts(Frozen):
    id: str
    path: str
    report: str
    method: str
    # The score in one line.
    text: str
    score: Score
    across: FactorScore | None = ABSENT


class Trained(ModelFacts, JournalEntry):
    """Its paths are relative to the campaign's folder."""

    kind: Literal["trained"] = "trained"
    # The hash of the manifest that the model learned from.
    manifest: str


class BlindTrial(Frozen):
    truth: str
    level: str | None = ABSENT
    verdict: str
    # How many windows got each answer.
    answers: dict[str, int]
    path: str


class BlindScore(JournalEntry):
    kind: Literal["blind"] = "blind"
    model: str
    simulated: bool
    report: str | None = ABSENT
    trials: list[BlindTrial]
    trials_right: int
    windows: int
    windows_right: int
    faults_called_healthy: int


AnyEntry = Annotated[
    Planned | Enabled | Disabled | Mounted | LevelSet | Started | Ended | Corrected | Relabelled | Trained | BlindScore,
    Field(discriminator="kind"),
]
