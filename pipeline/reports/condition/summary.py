"""The first page's four answers: is it healthy, what changed and when, was it watched, and what should be done?"""

from humwatch.daq.wording import in_fitting_unit, in_words
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.monitor.alarms.rules import concerns_transformer
from humwatch.pipeline.monitor.clock_text import clock_text
from humwatch.pipeline.monitor.events import ANNOUNCEMENTS, EventKind
from humwatch.pipeline.monitor.history.schema import HOUR
from humwatch.pipeline.reports.condition.facts import Facts
from humwatch.pipeline.reports.page import Grid, Section, Tiles

MOST_CHANGES, MOST_DRIFTS, WELL_WATCHED = 4, 3, 0.9
ANSWERS = {
    State.HEALTHY: "Yes. It read healthy",
    State.FAULT: "No. A fault was found",
    State.CHANGED: "It needs a look. Its vibration had changed",
    State.UNKNOWN: "It needs a look. Its vibration was unlike anything that was learned",
    State.CANNOT_ASSESS: "That is not known. It could not be assessed",
    State.NO_MODEL: "That is not known. No model was armed",
}
REMEDIES = {
    State.CANNOT_ASSESS: "Ask `humwatch status` why it is not assessed. A baseline may be waiting for approval.",
    State.NO_MODEL: "Learn and approve a baseline, or arm a model.",
}


def first_page(facts: Facts, now: float) -> list[Section]:
    raised = sum(event.kind == EventKind.RAISED for event in facts.events)
    tiles = [
        ("Condition", in_words(facts.state), f"at {clock_text(facts.latest[0])}" if facts.latest else "no data"),
        ("Watched", share_text(facts.watched), f"of {length_text(facts.end - facts.start)}"),
        ("Alarms raised", f"{raised:,}", f"{len(facts.active)} active at the end"),
    ]
    return [
        Section("", [Tiles(tiles)]),
        Section("Is it healthy?", [_health(facts, now)]),
        Section("What changed, and when?", _changes(facts)),
        Section("How much of the time was it watched?", [_watching(facts)]),
        Section("What should be done?", actions(facts, now)),
    ]


def actions(facts: Facts, now: float) -> list[str]:
    """The most pressing first."""
    alarms = sorted(facts.active, key=lambda alarm: not concerns_transformer(alarm.alarm or ""))
    steps = [facts.cause.check] if facts.cause else []
    steps += [alarm.advice for alarm in alarms if alarm.advice and not (steps and alarm.alarm == "condition:baseline")]
    if _silence(facts, now):
        steps.append("Check that the monitor is running, or take a new measurement.")
    elif not steps and facts.state != State.HEALTHY:
        steps.append(REMEDIES.get(facts.state, "No alarm is active yet. See in the console whether the change lasts."))
    if facts.drifts:
        steps.append("Compare what has crept with the voltage and the temperature, and check that sensor's mount.")
    if not steps and any(concerns_transformer(event.alarm or "") for event in facts.events):
        steps.append("The alarms have cleared. Make sure that the cause of each is known.")
    if any(event.kind == EventKind.TRIP for event in facts.events):
        steps.append("Check each loss of supply against the protection's records.")
    if facts.watched < WELL_WATCHED:
        steps.append("A passing fault could have been missed while it was not watched. Close the gaps if you can.")
    return list(dict.fromkeys(steps)) or ["Nothing. Keep watching."]


def changes_of(facts: Facts) -> list[tuple[float, str]]:
    """The transformer's alarms, active ones first and then the latest, and what has crept."""
    announced = [event for event in (*facts.active, *reversed(facts.events)) if event.kind in ANNOUNCEMENTS]
    # An escalation shares its onset with the first alarm, when things were not yet as it describes them.
    alarms = [
        (event.time if event.kind == EventKind.ESCALATED else event.began, event.message)
        for event in announced
        if concerns_transformer(event.alarm or "")
    ]
    return list(dict.fromkeys(alarms))[:MOST_CHANGES] + [(its.time, its.sentence) for its in facts.drifts[:MOST_DRIFTS]]


def share_text(share: float) -> str:
    """Never rounded to all or nothing."""
    return "under 0.1%" if 0 < share < 0.001 else f"{min(share, 0.999) if share < 1 - 1e-6 else 1:.1%}"


def length_text(seconds: float) -> str:
    amount, unit = in_fitting_unit(seconds)
    return f"{amount:,.0f} {unit}"


def _silence(facts: Facts, now: float) -> float:
    """How long nothing had been measured by `now`, if that is long enough to matter."""
    seconds = now - (facts.latest[0] if facts.latest else facts.start)
    return seconds if facts.latest is None or seconds > HOUR + facts.step else 0.0


def _health(facts: Facts, now: float) -> str:
    if facts.latest is None:
        return "That is not known. Nothing was measured in this span."
    text = f"{ANSWERS[facts.state]} when it was last measured, at {clock_text(facts.latest[0])}."
    if facts.state != facts.latest[1]:
        text += f" That window read {in_words(facts.latest[1]).lower()}, but an alarm had not cleared."
    elif facts.state == State.HEALTHY and facts.drifts:
        text += " But its vibration has crept, as shown below."
    if silence := _silence(facts, now):
        text = f"{text.removeprefix('Yes. ')} Nothing is known of the {length_text(silence)} after that."
    return text


def _changes(facts: Facts) -> list[str | Grid]:
    if changes := changes_of(facts):
        return [Grid((), [(clock_text(time), text) for time, text in sorted(changes)])]
    return ["No alarm about the transformer was raised, and no level or harmonic was found to have crept by a quarter."]


def _watching(facts: Facts) -> str:
    span = max(facts.end - facts.start, measured := sum(facts.seconds.values()))
    parts = {in_words(state): seconds for state, seconds in reversed(facts.seconds.items())}
    parts |= {"Not measured": span - measured} if span - measured >= 1 else {}
    shares = " ".join(f"{name}: {share_text(its / span)} ({length_text(its)})." for name, its in parts.items())
    return f"There was a verdict for {share_text(facts.watched)} of the span. {shares}"
