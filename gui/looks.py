"""How each state looks: always a word and a shape as well as a colour."""

from dataclasses import dataclass, replace

from humwatch.pipeline.diagnosis.results import Condition, Result
from humwatch.pipeline.diagnosis.verdict import Reason, State
from humwatch.pipeline.monitor.alarms.extent import Priority
from humwatch.pipeline.monitor.display import state_text
from humwatch.pipeline.monitor.events import Event
from humwatch.pipeline.monitor.messages import InstrumentState, MethodStatus


@dataclass(frozen=True)
class Look:
    word: str
    # A tone of the theme, and a shape and a mark from `gui.widgets.symbols`.
    tone: str = "grey"
    shape: str | None = None
    mark: str | None = None


STATES = {
    State.FAULT: Look("FAULT", "red", "octagon", "cross"),
    State.CHANGED: Look("CHANGED", "amber", "triangle", "bang"),
    State.UNKNOWN: Look("UNKNOWN", "purple", "diamond", "query"),
    State.CANNOT_ASSESS: Look("CANNOT ASSESS", "grey", "square", "dash"),
    State.NO_MODEL: Look("NO MODEL", "grey", "ring"),
    State.HEALTHY: Look("HEALTHY", "green", "circle", "tick"),
}
LEARNING = Look("LEARNING", "blue", "circle", "clock")
STALE = Look("STALE", "grey", "circle", "clock")
WAITING = Look("WAITING", "grey", "circle", "clock")
STARTING = replace(WAITING, word="STARTING")
NO_CONTACT = Look("NO CONTACT", "grey", "square", "cross")
SIMULATED = Look("SIMULATED", "orange")
REPLAY = Look("REPLAY", "blue")
OUT_OF_SERVICE = Look("OUT OF SERVICE", "blue", "wedge", "dash")
WATCH_ONLY = Look("WATCH ONLY")
_BY_REASON = {
    Reason.LEARNING: LEARNING,
    Reason.STALE: STALE,
    Reason.STARTING: STARTING,
    Reason.NO_CONTACT: NO_CONTACT,
    Reason.OUT_OF_SERVICE: OUT_OF_SERVICE,
}

# NAMUR NE 107 gives these their colours and shapes.
INSTRUMENT = {
    InstrumentState.FAILURE: Look("Failure", "red", "circle", "cross"),
    InstrumentState.FUNCTION_CHECK: Look("Function check", "orange", "wedge", "dash"),
    InstrumentState.OUT_OF_SPECIFICATION: Look("Out of specification", "amber", "triangle", "query"),
    InstrumentState.MAINTENANCE_REQUIRED: Look("Maintenance required", "blue", "square", "bang"),
    InstrumentState.GOOD: Look("Good", "green", "circle", "tick"),
    InstrumentState.NO_CONTACT: replace(NO_CONTACT, word="Not known"),
}
PRIORITIES = {
    Priority.HIGH: Look("HIGH", "red", "octagon", "bang"),
    Priority.MEDIUM: Look("MEDIUM", "amber", "triangle", "bang"),
    Priority.LOW: Look("LOW", "blue", "square", "bang"),
}


def look_of(verdict: Condition | Result) -> Look:
    if verdict.reason in _BY_REASON:
        return _BY_REASON[verdict.reason]
    return replace(STATES[verdict.state], word=state_text(verdict.state, verdict.reason))


def method_look(method: MethodStatus) -> Look:
    if method.result is None:
        return WAITING
    return STALE if method.stale else look_of(method.result)


def announcement_look(event: Event) -> Look:
    return PRIORITIES[event.priority or Priority.LOW]
