"""One window on its way through the monitor, and the instructions for judging it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from humwatch.daq.net.signals import Delivery
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.harmonics import Harmonics, harmonics_of
from humwatch.pipeline.diagnosis.levels import levels_in_g
from humwatch.pipeline.diagnosis.loaded import LoadedMethod
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.monitor.alarms.finding import Evidence
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.events import Event
from humwatch.pipeline.monitor.records import RecordedWindow, Setup


@dataclass(frozen=True)
class Instructions:
    methods: tuple[LoadedMethod, ...]
    alarm_settings: AlarmSettings
    # In a replay: what the live monitor made of this window.
    recorded: RecordedWindow | None = None
    # In a replay as recorded: the alarms follow the journal, and pass over windows that the live monitor never saw.
    as_recorded: bool = False

    @cached_property
    def setup(self) -> Setup:
        return Setup(
            models={method.name: method.model_id for method in self.methods},
            armed=tuple(method.name for method in self.methods if method.armed),
            alarms=self.alarm_settings,
        )

    @cached_property
    def scores(self) -> dict[str, str | None]:
        """In words, by method. Every status repeats them."""
        return {method.name: method.model.score_text for method in self.methods if method.model}


@dataclass(eq=False)
class Job:
    window: Window
    delivery: Delivery
    instructions: Instructions
    quality: Quality
    levels: dict[str, float]
    # On the monotonic clock.
    arrived: float
    # Gaps and skips, which go into the audit trail with the window.
    notices: list[Event]
    # A person moved a replay here, which a restart of its acquisition would otherwise look like.
    sought: bool
    started: set[str] = field(default_factory=set)
    results: dict[str, Result] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self.instructions.methods)

    @property
    def levels_g(self) -> dict[str, float]:
        return levels_in_g(self.levels, self.window.stream)

    @cached_property
    def harmonics(self) -> Harmonics:
        return harmonics_of(self.window.stream, self.quality)

    def shed_spectrum(self) -> None:
        """For a job that may be kept a while, since a spectrum holds its whole batch in memory."""
        if self.quality.centred is not None:
            self.quality = replace(self.quality, centred=self.quality.centred._replace(spectrum=None))

    def evidence(self) -> Evidence:
        """With the verdicts that there are so far."""
        verdicts = {name: self.results[name].verdict for name in self.instructions.setup.armed if name in self.results}
        stream, problems = self.window.stream, self.quality.problems
        sees_supply = bool(stream.rows("current") or stream.rows("voltage"))
        ordered = frozenset(method.name for method in self.instructions.methods if method.orders_classes)
        return Evidence(
            self.window.time,
            stream.window_seconds,
            self.levels_g,
            problems,
            verdicts,
            sees_supply,
            ordered,
            self.quality.advice,
            self.window.lost_samples / stream.rate_hz,
        )
