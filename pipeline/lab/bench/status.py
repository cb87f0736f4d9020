"""A campaign's state, which both views draw. It travels as the "bench" key of acquisition's status."""

from enum import StrEnum, auto
from typing import NamedTuple

from pydantic import Field, ValidationError

from humwatch.daq.frozen import Frozen
from humwatch.pipeline.lab.bench.entries import BlindScore, Counts, ModelFacts
from humwatch.pipeline.lab.bench.journal import Run, Step
from humwatch.pipeline.lab.bench.settings import BenchSettings


class Phase(StrEnum):
    DISABLED = auto()
    COLLECTING = auto()
    TRAINING = auto()
    BLIND = auto()


class Activity(StrEnum):
    WAITING = auto()
    COOLING = auto()
    SETTLING = auto()
    RECORDING = auto()
    SWITCHING = auto()


class Action(StrEnum):
    """What a person can ask of a campaign."""

    ENABLE = "arm"
    CONFIRM = auto()
    STOP = auto()
    TRAIN = auto()
    BLIND = auto()
    MONITOR = auto()


class PromptKind(StrEnum):
    REMOUNT = auto()
    LEVEL = auto()
    SET = auto()
    SWITCH_ON = auto()
    SWITCH_OFF = auto()


class Prompt(Frozen):
    id: int
    kind: PromptKind
    text: str

    @property
    def needs_confirming(self) -> bool:
        """The signal itself shows when the supply has been switched."""
        return self.kind in (PromptKind.REMOUNT, PromptKind.LEVEL, PromptKind.SET)


class Progress(NamedTuple):
    stage: str
    done: int
    total: int


class RigStatus(Frozen):
    # Both are None during a blind test, since they would give the condition away.
    closed: list[int] | None
    amperes: float | None
    energised: bool | None
    unsure: bool
    needs_switching_off: bool
    seconds_energised: float
    seconds_to_cool: float


class ModelStatus(ModelFacts):
    # No run has changed since it was trained.
    current: bool
    # Starts the monitor with it.
    command: str


class CampaignSummary(Counts):
    """What `bench --json` prints. The counts are those of the kept runs."""

    folder: str
    simulated: bool
    runs_kept: int
    runs_left: int
    trouble: str | None
    model: ModelStatus | None
    blind: BlindScore | None


class CampaignStatus(CampaignSummary):
    settings: BenchSettings
    phase: Phase
    activity: Activity
    # The first is what the campaign needs next.
    offered: list[Action] = Field(min_length=1)
    prompt: Prompt | None
    step: Step | None
    # Of the second factor: the one that is set, or being set.
    level: str | None = None
    capture: Counts | None
    steps: list[Step]
    seconds_left: float
    rig: RigStatus
    runs: list[Run]
    # The time and text of the journal's newest entries, by their number.
    history: dict[int, tuple[float, str]]
    training: Progress | None
    trials_done: int
    taking_reference: bool = False
    handing_over: bool
    operator_done: bool

    @property
    def rig_enabled(self) -> bool:
        return self.phase in (Phase.COLLECTING, Phase.BLIND)

    @property
    def share_recorded(self) -> float:
        """Of the present run or blind trial."""
        wanted = self.settings.blind_windows if self.phase is Phase.BLIND else self.settings.windows
        return self.capture.accepted / wanted if self.capture else 0.0


def read_status(content: object) -> CampaignStatus | None:
    """None for anything else, so that a view says that the rig's state is not known."""
    try:
        return CampaignStatus.model_validate(content)
    except ValidationError:
        return None
