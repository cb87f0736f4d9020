"""Windows and their models in, a verdict for each out. It keeps no state, so live, replay and `analyze` agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.batches import gathered, in_batches, places_by_key
from humwatch.pipeline.diagnosis.features.signals import signal_rows
from humwatch.pipeline.diagnosis.model import Model, Passed
from humwatch.pipeline.diagnosis.model_binding import rows_to_gate
from humwatch.pipeline.diagnosis.operating_tags import in_words, tag_troubles
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.quality.reasons import WINDOW_WIDE, sentence
from humwatch.pipeline.diagnosis.verdict import Reason, State, Verdict

NO_MODEL = Verdict(State.NO_MODEL, message="The signal is usable, and no model is loaded to judge it.")


class Case(NamedTuple):
    model: Model | None
    window: Window
    # What the gate found in that window.
    quality: Quality


def judge(model: Model | None, window: Window, quality: Quality) -> Verdict:
    return judge_cases([Case(model, window, quality)])[0]


def judge_all(model: Model | None, windows: Sequence[Window], qualities: Sequence[Quality]) -> list[Verdict]:
    return judge_cases([Case(model, *its) for its in zip(windows, qualities, strict=True)])


def judge_cases(cases: Sequence[Case]) -> list[Verdict]:
    """Each verdict is, to the bit, what its case would get alone. A model that does not fit raises `InputError`."""

    def of_one_kind(places: list[int]) -> list[Verdict]:
        its = [cases[place] for place in places]
        return in_batches([case.window for case in its], lambda alike: _judge_alike([its[place] for place in alike]))

    return gathered(places_by_key(case.model and case.model.kind for case in cases), of_one_kind)


def _judge_alike(cases: list[Case]) -> list[Verdict]:
    """The windows are of one form and the models of one kind, so the first of each speaks for all until the verdict."""
    first, stream = cases[0].model, cases[0].window.stream
    axes = signal_rows(stream) if first is None else first.rows(stream)
    gated = axes if first is None else rows_to_gate(stream, axes, first.info)
    qualities = [case.quality.of(stream, gated) for case in cases]
    if first is None:
        return [refusal(its.problems) if its.problems else _with_advice(NO_MODEL, its.advice) for its in qualities]
    channels = [stream.channels[row].name for row in axes]
    names = set(channels)
    passed = {
        place: Passed(case.window, quality.problems, quality.centred)
        for place, (case, quality) in enumerate(zip(cases, qualities, strict=True))
        if not quality.problems or _leaves_enough(first, quality.problems, names)
    }
    measured = dict(zip(passed, first.measure(list(passed.values()), axes), strict=True))
    # A window that the gate kept out has no model to go to.
    models = [case.model if place in passed else None for place, case in enumerate(cases)]

    def of_one_model(places: list[int]) -> list[Verdict]:
        if (model := models[places[0]]) is None:
            return [refusal(qualities[place].problems) for place in places]
        verdicts = zip(places, model.verdicts([measured[place] for place in places], channels), strict=True)
        return [_qualified(its, model, cases[place].window, qualities[place], names) for place, its in verdicts]

    return gathered(places_by_key(models), of_one_model)


def _leaves_enough(model: Model, problems: dict[str, Reason], axes: set[str]) -> bool:
    enough = not axes.issubset(problems) if model.judges_each_channel else axes.isdisjoint(problems)
    return enough and set(problems.values()).isdisjoint(WINDOW_WIDE)


def _qualified(verdict: Verdict, model: Model, window: Window, quality: Quality, axes: set[str]) -> Verdict:
    """The method's verdict, with what the gate and the tags have to add."""
    if problems := quality.problems:
        verdict = _despite(verdict, problems, every_axis=axes.isdisjoint(problems))
        # A classifier may have learned to tell a fault by the current or the voltage.
        roles = {channel.role for channel in window.stream.channels if channel.name in problems}
        if verdict.state is State.HEALTHY and not model.judges_each_channel and roles != {"temperature"}:
            return refusal(problems)
    if troubles := tag_troubles(window, model.info):
        message = f"{verdict.message} Judged without the whole operating point: {in_words(troubles)}."
        verdict = replace(verdict, message=message, details=verdict.details | {"tags": troubles})
    return _with_advice(verdict, quality.advice)


def refusal(problems: dict[str, Reason]) -> Verdict:
    return Verdict(State.CANNOT_ASSESS, None, next(iter(problems.values())), sentence(problems), {"channels": problems})


def _despite(verdict: Verdict, problems: dict[str, Reason], *, every_axis: bool) -> Verdict:
    """A failed channel hides no change. But `healthy` takes every axis, as the failed one may be the one that knew."""
    details = verdict.details | {"channels": problems}
    if verdict.state is State.HEALTHY and not every_axis:
        message = f"{sentence(problems)} The other sensors are as in the baseline."
        return replace(refusal(problems), message=message, details=details)
    return replace(verdict, message=f"{verdict.message} {sentence(problems)}", details=details)


def _with_advice(verdict: Verdict, advice: dict[str, Reason]) -> Verdict:
    if not advice:
        return verdict
    if verdict.state is State.HEALTHY:
        return replace(refusal(advice), details={"advice": advice})
    return replace(
        verdict, message=f"{verdict.message} {sentence(advice)}", details=verdict.details | {"advice": advice}
    )
