"""Windows and one model in, a verdict for each out. It keeps no state, so live, replay and `analyze` agree."""

from collections.abc import Sequence
from dataclasses import replace

from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.batches import in_batches
from humwatch.pipeline.diagnosis.features.signals import signal_rows
from humwatch.pipeline.diagnosis.model import Model, Passed
from humwatch.pipeline.diagnosis.model_binding import rows_to_gate
from humwatch.pipeline.diagnosis.operating_tags import in_words, tag_troubles
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.quality.reasons import WINDOW_WIDE, sentence
from humwatch.pipeline.diagnosis.verdict import Reason, State, Verdict

NO_MODEL = Verdict(State.NO_MODEL, message="The signal is usable, and no model is loaded to judge it.")


def judge(model: Model | None, window: Window, quality: Quality) -> Verdict:
    return judge_all(model, [window], [quality])[0]


def judge_all(model: Model | None, windows: Sequence[Window], qualities: Sequence[Quality]) -> list[Verdict]:
    """`qualities` is `inspect_all(windows)`. Each verdict is, to the bit, what its window would get alone.

    The windows may be of any streams. A model that does not fit one of them raises `InputError`.
    """
    return in_batches(
        windows, lambda places: _judge_alike(model, [windows[at] for at in places], [qualities[at] for at in places])
    )


def _judge_alike(model: Model | None, windows: list[Window], qualities: list[Quality]) -> list[Verdict]:
    stream = windows[0].stream
    axes = signal_rows(stream) if model is None else model.rows(stream)
    gated = axes if model is None else rows_to_gate(stream, axes, model.info)
    qualities, names = [quality.of(stream, gated) for quality in qualities], {stream.channels[row].name for row in axes}
    if model is None:
        return [refusal(its.problems) if its.problems else _with_advice(NO_MODEL, its.advice) for its in qualities]
    passed = {
        place: Passed(window, quality.problems, quality.centred)
        for place, (window, quality) in enumerate(zip(windows, qualities, strict=True))
        if not quality.problems or _leaves_enough(model, quality.problems, names)
    }
    verdicts = dict(zip(passed, model.verdicts(list(passed.values()), axes), strict=True)) if passed else {}
    return [
        _qualified(verdicts[place], model, window, quality, names) if place in passed else refusal(quality.problems)
        for place, (window, quality) in enumerate(zip(windows, qualities, strict=True))
    ]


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
