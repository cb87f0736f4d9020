"""The methods that judge a stream, each with its model."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.judge import judge_all
from humwatch.pipeline.diagnosis.methods.registry import PAPER_METHODS
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.verdict import Verdict

# Gives a verdict for each window. Windows whose judges are equal may be judged together.
JudgeAll = Callable[[Sequence[Window], Sequence[Quality]], list[Verdict]]


@dataclass(frozen=True)
class _ByModel:
    model: Model | None

    def __call__(self, windows: Sequence[Window], qualities: Sequence[Quality]) -> list[Verdict]:
        return judge_all(self.model, windows, qualities)


def in_turn(judge: Callable[[Window, Quality], Verdict]) -> JudgeAll:
    return lambda windows, qualities: list(map(judge, windows, qualities))


@dataclass(frozen=True)
class LoadedMethod:
    name: str
    model: Model | None
    # Whether it counts for the headline and the alarms.
    armed: bool
    judge_all: JudgeAll

    @classmethod
    def of(cls, name: str, model: Model | None, *, armed: bool) -> Self:
        return cls(name, model, armed, _ByModel(model))

    def judge(self, window: Window, quality: Quality) -> Verdict:
        return self.judge_all([window], [quality])[0]

    @property
    def model_id(self) -> str | None:
        return None if self.model is None else self.model.id

    @property
    def why_not_armed(self) -> str | None:
        if self.armed or self.model is None:
            return None
        return self.model.why_not_armed or "The settings leave it out of monitor.armed."

    @property
    def slow(self) -> bool:
        return self.model is not None and self.model.cost.takes_every_core

    @property
    def orders_classes(self) -> bool:
        """Whether its classes are amounts of one fault."""
        score = self.model.info.score if self.model else None
        return score is not None and score.class_error is not None

    def always(self, verdict: Verdict) -> Self:
        return replace(self, judge_all=lambda windows, qualities: [verdict] * len(windows))


def methods_of(models: Sequence[Model], armed: Sequence[str] | None = None) -> tuple[LoadedMethod, ...]:
    """With no model at all, the papers' methods still answer: the gate's reason, or `no_model`."""
    for method, count in Counter(model.method for model in models).items():
        if count > 1:
            raise InputError(f"{count} of the models are for {method}. Give one model for each method.")
    if not models:
        return tuple(LoadedMethod.of(name, None, armed=False) for name in PAPER_METHODS)
    return tuple(
        LoadedMethod.of(model.method, model, armed=not model.why_not_armed if armed is None else model.method in armed)
        for model in models
    )
