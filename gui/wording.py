"""The console's words for durations, amounts and alarms."""

from humwatch.daq.wording import in_words
from humwatch.pipeline.diagnosis.methods.registry import title_of
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.monitor.alarms.alarm import AlarmState
from humwatch.pipeline.monitor.alarms.rules import condition
from humwatch.pipeline.monitor.clock_text import clock_text, local_text
from humwatch.pipeline.monitor.events import EventKind
from humwatch.pipeline.monitor.messages import AssetStatus

_ALARMS = {"dc_bias": "DC bias", "method_failed": "A method has failed", "still_learning": "Baseline not approved"}
_EVENTS = {
    EventKind.ESCALATED: "Got worse",
    EventKind.DE_ENERGISED: "De-energised",
    EventKind.CLOCK: "Clock stepped",
    EventKind.IN_SERVICE: "Back in service",
}


def duration_text(seconds: float) -> str:
    for unit, length, below in (("s", 1, 100), ("min", 60, 100), ("h", 3600, 48)):
        if seconds < below * length:
            return f"{seconds / length:.{1 if seconds < 10 * length else 0}f} {unit}"
    return f"{seconds / 86400:.0f} days"


def alarm_name(key: str) -> str:
    if key.startswith(condition.PREFIX):
        return f"Condition ({title_of(key.removeprefix(condition.PREFIX))})"
    return _ALARMS.get(key) or in_words(key)


def event_name(kind: EventKind) -> str:
    return _EVENTS.get(kind) or in_words(kind)


def alarm_state_text(state: AlarmState) -> str:
    return "Returned, unacknowledged" if state == AlarmState.RETURNED else in_words(state)


def in_local_time(message: str, asset: AssetStatus) -> str:
    """The worker gives the end of planned work in UTC."""
    outage = asset.out_of_service
    return message.replace(clock_text(outage.until), local_text(outage.until), 1) if outage else message


def severity_text(result: Result) -> str:
    """Of a fault, where the method estimates one."""
    details = result.details
    if result.state != State.FAULT or "severity" not in details:
        return ""
    spread = "" if details["severity_spread"] is None else f" \u00b1 {number_text(details['severity_spread'], 2)}"
    return f"{number_text(details['severity'])}{spread} {details['severity_unit']}".strip()
