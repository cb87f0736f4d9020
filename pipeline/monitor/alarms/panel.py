"""All the alarms of one transformer. It reads no clock: windows and journal entries carry the time."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from pydantic import Field

from humwatch.daq.errors import InputError
from humwatch.daq.frozen import ABSENT, Frozen
from humwatch.pipeline.diagnosis.cause import LikelyCause
from humwatch.pipeline.diagnosis.cause_course import Course
from humwatch.pipeline.diagnosis.verdict import Reason, State, Verdict
from humwatch.pipeline.monitor.alarms.alarm import Alarm, AlarmState, Due, has_run_out
from humwatch.pipeline.monitor.alarms.finding import Background, Evidence, Finding, Sign
from humwatch.pipeline.monitor.alarms.outage import Outage
from humwatch.pipeline.monitor.alarms.rules import RULES, condition, gross_level, lapse, no_data
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.commands import (
    Acknowledge,
    InService,
    Note,
    OperatorCommand,
    OutOfService,
    Shelve,
    Unshelve,
)
from humwatch.pipeline.monitor.events import ANNOUNCEMENTS, Event, EventKind
from humwatch.pipeline.monitor.journal import Entry, Lapse, Tick

HEALTHY_LEVELS_EVERY_SECONDS = 60.0


class PanelState(Frozen):
    alarms: tuple[Alarm, ...] = ()
    healthy_levels: dict[str, float] = Field(default_factory=dict)
    healthy_at: float | None = None
    outage: Outage | None = ABSENT
    # By method, for as long as its change lasts.
    courses: dict[str, Course] = Field(default_factory=dict)

    def essence(self) -> "PanelState":
        """Without what changes in every window of a standing alarm, which is not worth storing each time."""
        passing = {"message": "", "advice": "", "cause": None, "latest": None, "previous": None}
        courses = {method: Course(sizes=course.sizes) for method, course in self.courses.items()}
        return self.but(alarms=tuple(alarm.but(**passing) for alarm in self.alarms), courses=courses)


def most_urgent_first(alarms: Iterable[Alarm]) -> tuple[Alarm, ...]:
    return tuple(sorted(alarms, key=lambda a: (a.state == AlarmState.SHELVED, not a.active, a.priority.rank, a.key)))


@lru_cache(maxsize=256)
def _keys(armed: tuple[str, ...], settings: AlarmSettings) -> tuple[str, ...]:
    calm = Evidence(0.0, 1.0, {}, {}, dict.fromkeys(armed, Verdict(State.HEALTHY)))
    return (
        *(finding.key for rule in RULES for finding in rule(calm, Background(settings))),
        lapse.RECORDING,
        lapse.UNWATCHED,
    )


class AlarmPanel:
    def __init__(self, settings: AlarmSettings, state: PanelState | None = None) -> None:
        self.settings, state = settings, state or PanelState()
        self._alarms = {alarm.key: alarm for alarm in state.alarms}
        self._healthy_levels, self._healthy_at = state.healthy_levels, state.healthy_at
        self.outage, self._courses = state.outage, state.courses
        # The methods whose alarms can be shelved in advance.
        self.armed: Sequence[str] = ()

    def state(self) -> PanelState:
        alarms = tuple(self._alarms.values())
        return PanelState(
            alarms=alarms,
            healthy_levels=self._healthy_levels,
            healthy_at=self._healthy_at,
            outage=self.outage,
            courses=self._courses,
        )

    def alarm(self, key: str) -> Alarm:
        return self._alarms.get(key) or Alarm(key=key)

    def standing(self) -> tuple[Alarm, ...]:
        """The alarms that an operator should see."""
        return most_urgent_first(alarm for alarm in self._alarms.values() if alarm.state != AlarmState.NORMAL)

    def keys(self) -> tuple[str, ...]:
        """Of every alarm that can be raised."""
        return _keys(tuple(self.armed), self.settings)

    def observe(self, evidence: Evidence) -> list[Event]:
        end = evidence.start + evidence.seconds
        background = Background(self.settings, self._healthy_levels, self._causes(evidence))
        events = self._expire(end) + self._retire_unarmed(evidence, end)
        for finding in (finding for rule in RULES for finding in rule(evidence, background)):
            if (finding.sign == Sign.ABNORMAL or finding.key in self._alarms) and self._is_watched(finding.key):
                events += self._weigh(finding, evidence)
        healthy = evidence.verdicts and all(each.state == State.HEALTHY for each in evidence.verdicts.values())
        if (
            healthy
            and not self.outage
            and (self._healthy_at is None or abs(end - self._healthy_at) >= HEALTHY_LEVELS_EVERY_SECONDS)
        ):
            self._healthy_levels, self._healthy_at = evidence.levels_g, end
        return events

    def apply(self, entry: Entry) -> list[Event]:
        """An entry that returns no event has changed nothing, and need not be journalled."""
        time, action = entry
        match action:
            case Tick(silent_since=None):
                return self._expire(time)
            case Tick(silent_since=since):
                return self._expire(time) + ([] if self.outage else self._follow(no_data.SILENCE, time, since))
            case Lapse(trouble=None) if action.key not in self._alarms:
                return []
            case Lapse():
                return self._follow(lapse.finding(action.key, action.trouble), time, time)
            case Acknowledge():
                return self._acknowledge(action, time)
            case Shelve():
                return [self._shelve(action, time)]
            case Unshelve():
                return [self._unshelve(action, time)]
            case Note():
                return [self._note(action, time)]
            case OutOfService():
                return [self._take_out_of_service(action, time)]
            case InService():
                return [self._put_in_service(action, time)]

    def _causes(self, evidence: Evidence) -> dict[str, tuple[LikelyCause, LikelyCause]]:
        """A course ends with its alarm, or with the count towards one."""
        self._courses = {name: its for name, its in self._courses.items() if self._goes_on(name)}
        causes = {}
        for method, verdict in evidence.verdicts.items():
            if cause := LikelyCause.among(verdict.details):
                self._courses[method] = self._courses.get(method, Course()).after(cause, evidence.start)
                causes[method] = self._courses[method].likely(), cause
        return causes

    def _goes_on(self, method: str) -> bool:
        alarm = self._alarms.get(condition.PREFIX + method)
        return alarm is not None and (alarm.active or alarm.abnormal_seconds > 0)

    def _is_watched(self, key: str) -> bool:
        """Work on the transformer explains any signal, or none. It does not explain a violent one."""
        return self.outage is None or key == gross_level.KEY

    def _weigh(self, finding: Finding, evidence: Evidence) -> list[Event]:
        off_delay = self.settings.off_delay_seconds
        alarm, due = self.alarm(finding.key).weighed(finding, evidence.start, evidence.seconds, off_delay)
        self._keep(alarm)
        return [self._carry_out(due, alarm, finding, evidence.start + evidence.seconds)] if due else []

    def _follow(self, finding: Finding, time: float, since: float | None) -> list[Event]:
        """For a finding that needs no delay."""
        alarm = self.alarm(finding.key)
        if finding.sign == Sign.NORMAL:
            return [self._carry_out(Due.CLEAR, alarm, finding, time)] if alarm.active else []
        if not alarm.active:
            return [self._carry_out(Due.RAISE, alarm.but(since=since), finding, time)]
        if not finding.extent.kinds or finding.message == alarm.message:
            return []
        if finding.message in alarm.message:
            # One of its causes has gone, which calls for nobody.
            return [self._change(alarm.but(message=finding.message), time, EventKind.NOTE, f"Still: {finding.message}")]
        return [self._carry_out(Due.ESCALATE, alarm, finding, time)]

    def _carry_out(self, due: Due, alarm: Alarm, finding: Finding, time: float) -> Event:
        if due == Due.CLEAR:
            return self._change(alarm.cleared(), time, EventKind.CLEARED, "Back to normal.")
        if due == Due.RAISE:
            return self._change(alarm.raised(finding, time), time, EventKind.RAISED, finding.message)
        # Whoever shelved it did not know of this.
        return self._change(alarm.unshelved().announced(finding), time, EventKind.ESCALATED, finding.message)

    def _acknowledge(self, command: Acknowledge, time: float) -> list[Event]:
        chosen = list(self._alarms.values()) if command.alarm is None else [self._standing(command.alarm)]
        waiting = [alarm for alarm in chosen if alarm.awaits_operator]
        return [self._change(alarm.seen(), time, EventKind.ACKNOWLEDGED, "Acknowledged.", command) for alarm in waiting]

    def _shelve(self, command: Shelve, time: float) -> Event:
        """An alarm that does not stand can be shelved in advance."""
        hours, reason = command.hours, command.reason
        if command.alarm not in (*self._alarms, *self.keys()):
            raise InputError(f"There is no alarm {command.alarm!r}. The alarms are: {', '.join(self.keys())}.")
        if not 0 < hours <= self.settings.longest_shelve_hours:
            raise InputError(f"An alarm can be shelved for up to {self.settings.longest_shelve_hours:g} h.")
        if not reason.strip():
            raise InputError("Shelving needs a reason.")
        alarm = self.alarm(command.alarm)
        alarm = alarm.but(shelved_at=time, shelved_until=time + 3600 * hours, shelve_reason=reason)
        alarm = alarm.but(message=alarm.message or "Not raised.")
        return self._change(alarm, time, EventKind.SHELVED, f"Shelved for {hours:g} h: {reason}", command)

    def _unshelve(self, command: Unshelve, time: float) -> Event:
        if (alarm := self._standing(command.alarm)).state != AlarmState.SHELVED:
            raise InputError(f"The alarm {alarm.key} is not shelved.")
        return self._change(alarm.unshelved(), time, EventKind.UNSHELVED, "Taken off the shelf.", command)

    def _note(self, command: Note, time: float) -> Event:
        if not command.text.strip():
            raise InputError("The note is empty.")
        if command.alarm is None:
            return event_by(time, EventKind.NOTE, command.text, command)
        return self._change(self._standing(command.alarm), time, EventKind.NOTE, command.text, command)

    def _take_out_of_service(self, command: OutOfService, time: float) -> Event:
        longest = self.settings.longest_out_of_service_hours
        if not 0 < command.hours <= longest:
            raise InputError(f"A transformer can be taken out of service for up to {longest:g} h at a time.")
        if not command.reason.strip():
            raise InputError("Taking a transformer out of service needs a reason.")
        until = time + 3600 * command.hours
        self.outage = Outage(reason=command.reason, operator=command.operator, since=time, until=until)
        return event_by(time, EventKind.OUT_OF_SERVICE, self.outage.text, command)

    def _put_in_service(self, command: InService, time: float) -> Event:
        if self.outage is None:
            raise InputError("The transformer is not out of service.")
        self.outage = None
        return event_by(time, EventKind.IN_SERVICE, "Back in service.", command)

    def _standing(self, key: str) -> Alarm:
        if self.alarm(key).state == AlarmState.NORMAL:
            standing = ", ".join(alarm.key for alarm in self.standing()) or "none"
            raise InputError(f"There is no standing alarm {key!r}. Standing alarms: {standing}.")
        return self._alarms[key]

    def _expire(self, time: float) -> list[Event]:
        expired = [alarm for alarm in self._alarms.values() if has_run_out(alarm.shelved_at, alarm.shelved_until, time)]
        events = [self._change(its.unshelved(), time, EventKind.UNSHELVED, "The shelving ran out.") for its in expired]
        if self.outage is not None and has_run_out(self.outage.since, self.outage.until, time):
            self.outage = None
            events.append(event_by(time, EventKind.IN_SERVICE, "The time out of service ran out."))
        return events

    def _retire_unarmed(self, evidence: Evidence, time: float) -> list[Event]:
        """Nothing could ever clear the alarm of a method that is no longer armed. It goes once it has been seen."""
        if any(verdict.reason == Reason.MODEL_DAMAGED for verdict in evidence.verdicts.values()):
            # A damaged file does not say which method it was for.
            return []
        armed = {condition.PREFIX + method for method in evidence.verdicts}
        return [
            self._change(alarm.cleared(), time, EventKind.RETIRED, "Its method is no longer armed.")
            for key, alarm in list(self._alarms.items())
            if key.startswith(condition.PREFIX) and key not in armed and alarm.state == AlarmState.ACKNOWLEDGED
        ]

    def _keep(self, alarm: Alarm) -> None:
        self._alarms[alarm.key] = alarm
        if alarm.idle:
            del self._alarms[alarm.key]

    def _change(
        self, alarm: Alarm, time: float, kind: EventKind, message: str, by: OperatorCommand | None = None
    ) -> Event:
        self._keep(alarm)
        event = event_by(time, kind, message, by).but(alarm=alarm.key, state=alarm.state)
        if kind in ANNOUNCEMENTS:
            cause = alarm.cause and alarm.cause.name
            return event.but(priority=alarm.priority, since=alarm.since, advice=alarm.advice, cause=cause)
        return event


def event_by(time: float, kind: EventKind, message: str, by: OperatorCommand | None = None) -> Event:
    return Event(
        time=time, kind=kind, message=message, operator=by.operator if by else None, key=by.key if by else None
    )
