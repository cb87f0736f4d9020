"""What consoles and the command line can ask of the worker, and its replies."""

from typing import Annotated, ClassVar, Generic, Self

from pydantic import Field, FiniteFloat

from humwatch.daq.frozen import ABSENT
from humwatch.daq.net.messages import Command, Content, Done, Reply, WithArrays
from humwatch.daq.stream import MAX_CHANNELS
from humwatch.pipeline.diagnosis.learning.baseline_review import BaselineReview as Review
from humwatch.pipeline.diagnosis.model import ModelInfo
from humwatch.pipeline.diagnosis.results import Place, Result
from humwatch.pipeline.monitor.account import operator_name
from humwatch.pipeline.monitor.events import Event, EventKind
from humwatch.pipeline.monitor.incidents.incident import Trigger
from humwatch.pipeline.monitor.messages import WorkerStatus

Name = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=2000)]


class Status(Command[WorkerStatus]):
    harmless: ClassVar = True


class AssetCommand(Command[Reply], Generic[Reply]):
    # It may be left out where the worker watches only one.
    asset: Name | None = ABSENT


class Question(AssetCommand[Reply], Generic[Reply]):
    harmless: ClassVar = True


class OperatorCommand(AssetCommand[Done]):
    """It changes something, so the audit trail names who sent it."""

    operator: Name = Field(default_factory=operator_name)
    # The hub sets it, whatever was sent.
    key: str | None = ABSENT

    def signed(self, key: str | None) -> Self:
        return self.but(key=key)


class Acknowledge(OperatorCommand):
    # None takes all of them.
    alarm: Name | None = None


class Shelve(OperatorCommand):
    alarm: Name
    hours: FiniteFloat
    reason: Text


class Unshelve(OperatorCommand):
    alarm: Name


class Note(OperatorCommand):
    text: Text
    alarm: Name | None = None


class OutOfService(OperatorCommand):
    """For planned work."""

    hours: FiniteFloat
    reason: Text


class InService(OperatorCommand):
    pass


class BaselineApprove(OperatorCommand):
    note: Text = ""
    exclude: tuple[tuple[FiniteFloat, FiniteFloat], ...] = ()
    # In spite of a short span or thin coverage.
    force: bool = False


class BaselineExtend(BaselineApprove):
    """With `force`, the candidates that read `changed` are learned too."""


class BaselineRereference(OperatorCommand):
    sensors: tuple[Name, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    # When they were remounted. None takes the time at which they began to read `changed`.
    since: FiniteFloat | None = None
    note: Text = ""
    force: bool = False


class BaselineRelearn(OperatorCommand):
    pass


class BaselineUse(OperatorCommand):
    version: int


class ReviewReply(Review, Content):
    pass


class BaselineReview(Question[ReviewReply]):
    pass


class Unpin(AssetCommand[Done]):
    """Passed on to acquisition, which may be on a computer that only the worker can reach."""

    name: Name


class Explanation(WithArrays):
    """The arrays and the texts that the console's Why view draws.

    Every classifier gives `point`, `training_points` and `training_classes`.
    `vmd-mlp` adds `modes`, `center_hz` and `variance_kept`.
    `ceemdan-dpc` adds `imfs`, `imf_numbers`, `entropy`, `correlations`, `correlation_threshold` and `variance_kept`,
    and the decision graph's `rho`, `delta`, `center_indices` and `training_clusters`.
    `spectral` and `baseline` give `line_hz`, `band_edges_hz`, `lines`, `bands`, `healthy_lines` and `healthy_bands`.
    """

    result: Result
    texts: dict[str, list[str]]
    model: ModelInfo
    rate_hz: float


class Explain(Question[Explanation]):
    """The workings behind the method's latest result. They are computed only when somebody looks."""

    method: Name


class TrendsReply(WithArrays):
    """Each array is one series, as rows of time, lowest, mean and highest."""

    # As they were asked for.
    harmonic_hz: int | None
    sampled: bool
    step_seconds: float
    span: tuple[float, float] | None
    alarms: list[Event]
    # Tap changes, switching and notes.
    events: list[Event]
    # Those that can be asked for.
    harmonics_hz: list[int]


class Trends(Question[TrendsReply]):
    start: FiniteFloat
    end: FiniteFloat
    harmonic_hz: int | None = None
    # Single minutes or hours in place of sums, to plot against the load.
    sampled: bool = False
    # In a replay: from the live monitor's history.
    recorded: bool = False


class EventsReply(Content):
    events: list[Event]


class Events(Question[EventsReply]):
    start: FiniteFloat | None = None
    end: FiniteFloat | None = None
    kinds: tuple[EventKind, ...] = Field((), max_length=20)
    most: int = Field(200, ge=1, le=2000)
    recorded: bool = False


class ResultsReply(Content):
    results: list[Result]
    # The last window that was looked at. None if the history holds no later one.
    through: Place | None


class Results(Question[ResultsReply]):
    """One method's stored results, a page at a time. With no `after`, from the first."""

    method: Name
    after: Place | None


class IncidentSummary(Trigger):
    """An incident, with the alarm that began it."""

    path: str
    signal_seconds: float
    remarks: list[str]


class IncidentsReply(Content):
    incidents: list[IncidentSummary]


class Incidents(Question[IncidentsReply]):
    """The newest, oldest first."""
