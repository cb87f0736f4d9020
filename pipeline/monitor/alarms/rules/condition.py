"""An armed method finds that the transformer is not as it should be."""

from collections.abc import Iterator

from humwatch.pipeline.diagnosis.cause import CHECKS, Cause
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.diagnosis.verdict import State, Verdict
from humwatch.pipeline.monitor.alarms.extent import Extent, Priority
from humwatch.pipeline.monitor.alarms.finding import Background, Evidence, Finding, Sign

PREFIX = "condition:"
PRIORITIES = {State.FAULT: Priority.HIGH, State.CHANGED: Priority.MEDIUM, State.UNKNOWN: Priority.MEDIUM}


def findings(evidence: Evidence, background: Background) -> Iterator[Finding]:
    delay = background.settings.on_delay_seconds
    for method, verdict in evidence.verdicts.items():
        if verdict.state in PRIORITIES:
            what = verdict.message or f"It reads {verdict.state}."
            extent = _extent(verdict, method in evidence.ordered)
            (cause, of_window) = background.causes.get(method, (None, None))
            if cause and of_window:
                what = what.replace(of_window.sentence, cause.sentence)
                # A cause never lowers an alarm, but this one is news to whoever has acknowledged it.
                extent = extent.but(kinds=extent.kinds | ({cause.name} & {Cause.SHORTED_TURNS}))
            message = f"{method}: {what} {_level_change(evidence.levels_g, background.healthy_levels)}".strip()
            advice = CHECKS[cause.name if cause else Cause.CANNOT_TELL]
            yield Finding(PREFIX + method, Sign.ABNORMAL, delay, extent, message, advice, cause=cause)
        else:
            yield Finding(PREFIX + method, Sign.NORMAL if verdict.state == State.HEALTHY else Sign.INVALID, delay)


def _extent(verdict: Verdict, ordered: bool) -> Extent:
    priority = PRIORITIES[verdict.state]
    if verdict.label is not None:
        return Extent.of_class(priority, verdict.label, ordered=ordered)
    # A named fault that becomes `unknown` may have outgrown every class, so each state is news once.
    distance = verdict.details.get("score") or verdict.details.get("strangeness")
    return Extent(priority=priority, kinds=frozenset([verdict.state]), distance=distance)


def _level_change(levels: dict[str, float], healthy_levels: dict[str, float]) -> str:
    changes = {axis: levels[axis] / healthy_levels[axis] - 1 for axis in levels if healthy_levels.get(axis)}
    if changes:
        axis = max(changes, key=lambda name: abs(changes[name]))
        level = number_text(levels[axis])
        return f"Axis {axis} is at {level} g RMS, {changes[axis]:+.0%} on its last healthy level."
    if levels:
        axis = max(levels, key=levels.__getitem__)
        return f"Axis {axis} is the strongest, at {number_text(levels[axis])} g RMS."
    return ""
