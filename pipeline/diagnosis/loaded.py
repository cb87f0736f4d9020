"""The methods that judge a stream, each with its model."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.judge import Case, judge_cases
from humwatch.pipeline.diagnosis.methods.registry import PAPER_METHODS
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.verdict import Verdict


@dataclass(frozen=True)
class LoadedMethod:
    name: str
    model: Model | None
    # Whether it counts for the headline and the alarms.
    armed: bool
    # Answers in the model's place, as a baseline does while it learns.
    instead: Callable[[Window, Quality], Verdict] | None = None
    # Is shown each verdict that the model gives.
    afterwards: Callable[[Model, Window, Verdict], None] | None = None

    def judge(self, window: Window, quality: Quality) -> Verdict:
        return next(answers([(self, window, quality)]))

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
        return replace(self, instead=lambda window, quality: verdict)


Question = tuple[LoadedMethod, Window, Quality]


def answers(questions: Sequence[Question]) -> Iterator[Verdict]:
    """The models judge together, whichever assets they are of. What a method keeps of a window is kept in turn."""
    cases = [Case(method.model, window, quality) for method, window, quality in questions if not method.instead]
    verdicts = iter(judge_cases(cases))
    for method, window, quality in questions:
        if method.instead:
            yield method.instead(window, quality)
            continue
        verdict = next(verdicts)
        if method.afterwards and method.model:
            method.afterwards(method.model, window, verdict)
        yield verdict


def methods_of(models: Sequence[Model], armed: Sequence[str] | None = None) -> tuple[LoadedMethod, ...]:
    """With no model at all, the papers' methods still answer: the gate's reason, or `no_model`."""
    for method, count in Counter(model.method for model in models).items():
        if count > 1:
            raise InputError(f"{count} of the models are for {method}. Give one model for each method.")
    if not models:
        return tuple(LoadedMethod(name, None, armed=False) for name in PAPER_METHODS)
    return tuple(
        LoadedMethod(model.method, model, armed=not model.why_not_armed if armed is None else model.method in armed)
        for model in models
    )
