"""One transformer's monitor: an input and the time go in, and effects come out. Live, replay and tests all drive it."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from humwatch.daq.acquisition.clock import LEAST_STEP_SECONDS, not_before
from humwatch.daq.acquisition.messages import SourceState
from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.results import Place, Result
from humwatch.pipeline.diagnosis.verdict import Reason
from humwatch.pipeline.monitor.alarms.alarm import Alarm
from humwatch.pipeline.monitor.alarms.panel import AlarmPanel, event_by, most_urgent_first
from humwatch.pipeline.monitor.alarms.rules import lapse
from humwatch.pipeline.monitor.asset.effects import Answer, Effect, Finish, Judge, Store
from humwatch.pipeline.monitor.asset.inputs import Commanded, Input, Judged, Noted, Now, Surroundings, WindowArrived
from humwatch.pipeline.monitor.asset.intake import Intake
from humwatch.pipeline.monitor.asset.job import Instructions, Job
from humwatch.pipeline.monitor.asset.logbook import Foreseen, Logbook
from humwatch.pipeline.monitor.events import Event, EventKind
from humwatch.pipeline.monitor.journal import Action, Entry, Lapse, Tick
from humwatch.pipeline.monitor.messages import EventMessage, ResultMessage
from humwatch.pipeline.monitor.records import Handover, Record


@dataclass(frozen=True)
class AssetFacts:
    name: str
    # The data folder that a person would look in.
    folder: str = ""
    # Whether silence and trouble with the disk raise alarms. A replay takes those from its journal.
    watches_transformer: bool = True
    has_recorded_history: bool = False
    learns_baseline: bool = False
    # The simulator has taken the place of a missing device.
    stands_in: bool = False


class LatestAnswer(NamedTuple):
    result: Result
    job: Job


class AssetMachine:
    def __init__(self, facts: AssetFacts, instructions: Instructions, handover: Handover, now: Now) -> None:
        self.facts, self.instructions = facts, instructions
        self.surroundings = Surroundings()
        self.intake = Intake(handover)
        self.jobs: deque[Job] = deque()
        self.newest: Job | None = None
        # For each method, the last answer that was not a skip.
        self.answers: dict[str, LatestAnswer] = {}
        self.skipped = 0
        self._logbook = Logbook(instructions, handover.alarms)
        self._started_at, self._skipping = now.monotonic, False
        self._handed_over = handover.places[-1] if handover.places else None
        self._clock_offset = now.utc - now.monotonic
        self._is_unwatched, self._has_committed = self.panel.alarm(lapse.UNWATCHED).active, False
        self._published: dict[str, Place] = {}
        self._foreseen: Foreseen | None = None
        # Commands about the foreseen alarm, which must follow it in the journal.
        self._deferred: list[Commanded] = []

    def handle(self, happened: Input, now: Now) -> list[Effect]:
        match happened:
            case WindowArrived():
                return list(self._admit(happened, now))
            case Judged():
                return list(self._take_verdict(happened, now))
            case Commanded():
                return list(self._obey(happened, now))
            case Noted(kind, message, by, time):
                event = event_by(self.data_time(now) if time is None else time, kind, message, by)
                return list(self._store(Record(events=[event])))
            case Surroundings():
                self.surroundings = happened
                return list(self._tick(now)) if self.facts.watches_transformer else []

    @property
    def panel(self) -> AlarmPanel:
        return self._logbook.panel

    def silent_seconds(self, now: Now) -> float:
        return now.monotonic - (self.newest.arrived if self.newest else self._started_at)

    def data_time(self, now: Now) -> float:
        """The data's clock. For a live source it goes on between windows, and after the last."""
        if self.newest is None:
            return not_before(now.utc, self.intake.end_time)
        end = self.newest.window.time + self.newest.window.stream.window_seconds
        return end + self.silent_seconds(now) if self.newest.delivery.live else end

    def published(self, method: str) -> Place | None:
        return self._published.get(method, self._handed_over)

    def standing_alarms(self) -> tuple[Alarm, ...]:
        alarms = {alarm.key: alarm for alarm in self.panel.standing()}
        if self._foreseen is not None:
            alarms[self._foreseen.alarm.key] = self._foreseen.alarm
        return most_urgent_first(alarms.values())

    def _admit(self, arrived: WindowArrived, now: Now) -> Iterator[Effect]:
        window, delivery = arrived.window, arrived.delivery
        if self.intake.is_repeat(window, delivery):
            # Our word that it is finished may have been lost. While windows wait, theirs will do.
            if not self.jobs:
                yield Store(Record(), Finish(delivery))
            return
        sought = delivery.after_seek and self.intake.continues(delivery)
        notices = self.intake.take(window, delivery)
        self.instructions = arrived.instructions
        self.newest = Job(
            window, delivery, arrived.instructions, arrived.quality, arrived.levels, now.monotonic, notices, sought
        )
        if delivery.live and len(self.jobs) > 1:
            # The worker is behind, and this window may well be skipped.
            self.newest.shed_spectrum()
        self.jobs.append(self.newest)
        if delivery.live and self._foreseen is None and (foreseen := self._logbook.foresee(self.jobs)):
            self._foreseen = foreseen
            yield EventMessage(asset=self.facts.name, event=foreseen.event)
        yield from _next_methods(self.newest)

    def _take_verdict(self, judged: Judged, now: Now) -> Iterator[Effect]:
        job, name, delivery = judged.job, judged.method.name, judged.job.delivery
        result = Result.of(job.window, name, judged.method.model_id, judged.verdict)
        if delivery.live:
            result = result.but(latency_ms=round(max(now.utc - delivery.read_at, 0.0) * 1000, 2))
        if job.instructions.recorded is not None:
            result = result.beside(job.instructions.recorded.results)
        job.results[name] = result
        if result.reason == Reason.SKIPPED:
            self.skipped += 1
        else:
            self.answers[name] = LatestAnswer(result, job)
        yield ResultMessage(
            asset=self.facts.name,
            result=result,
            session=delivery.session,
            sequence=delivery.sequence,
            previous=self.published(name),
            after_seek=job.sought,
        )
        self._published[name] = result.place
        yield from _next_methods(job)
        while self.jobs and self.jobs[0].finished:
            yield from self._commit(self.jobs.popleft(), now)

    def _commit(self, job: Job, now: Now) -> Iterator[Effect]:
        skippers = [name for name, result in job.results.items() if result.reason == Reason.SKIPPED]
        if skippers and not self._skipping and job.delivery.live:
            message = f"{', '.join(skippers)} fell behind and skipped to the newest window."
            job.notices.append(Event(time=job.window.time, kind=EventKind.SKIPPED, message=message))
        self._skipping, self._has_committed = bool(skippers), True
        job.shed_spectrum()
        record, *journalled = self._logbook.enter_window(job)
        yield from self._store(record, Finish(job.delivery))
        for record in journalled:
            yield from self._store(record)
        if self._foreseen is not None and self._foreseen.job is job:
            deferred, self._deferred, self._foreseen = self._deferred, [], None
            for command in deferred:
                yield from self._obey(command, now)

    def _obey(self, command: Commanded, now: Now) -> Iterator[Effect]:
        if self._foreseen is not None and getattr(command.action, "alarm", "") in (None, self._foreseen.alarm.key):
            self._deferred.append(command)
            return
        try:
            yield from self._enter(command.action, now, Answer(command.token))
        except InputError as error:
            yield Answer(command.token, str(error))

    def _tick(self, now: Now) -> Iterator[Effect]:
        """Whatever happens without a window: silence, the end of a shelving, a step of the clock, and disk trouble."""
        step, self._clock_offset = now.utc - now.monotonic - self._clock_offset, now.utc - now.monotonic
        if abs(step) >= LEAST_STEP_SECONDS:
            message = f"This computer's clock stepped {'forward' if step > 0 else 'back'} by {abs(step):,.0f} s."
            yield from self.handle(Noted(EventKind.CLOCK, message), now)
        around, silence = self.surroundings, self.silent_seconds(now)
        period = self.newest.window.stream.window_seconds if self.newest else 1.0
        if silence > max(self.instructions.alarm_settings.no_data_seconds, 3 * period) and not self.jobs:
            yield from self._enter(Tick(silent_since=None if around.resting else self.data_time(now) - silence), now)
        if around.disk_trouble or (around.acquisition and around.acquisition.state != SourceState.WAITING):
            yield from self._enter(Lapse(key=lapse.RECORDING, trouble=around.disk_trouble), now)
        waited = now.monotonic - self.jobs[0].arrived if self.jobs and self.jobs[0].delivery.live else 0.0
        stuck = waited > lapse.STUCK_SECONDS + 2 * period
        why = lapse.STUCK if stuck else lapse.STAND_IN if self.facts.stands_in else None
        # A new worker has yet to show that it does better than the one that was stuck.
        if why or (self._is_unwatched and self._has_committed):
            self._is_unwatched = why is not None
            yield from self._enter(Lapse(key=lapse.UNWATCHED, trouble=why), now)

    def _enter(self, action: Action, now: Now, then: Answer | None = None) -> Iterator[Effect]:
        return self._store(self._logbook.enter(Entry(self.data_time(now), action)), then)

    def _store(self, record: Record, then: Finish | Answer | None = None) -> Iterator[Effect]:
        if record.events or then:
            yield Store(record, then)
        for event in record.events:
            if self._foreseen is None or event != self._foreseen.event:
                yield EventMessage(asset=self.facts.name, event=event)


def _next_methods(job: Job) -> Iterator[Judge]:
    """A slow method takes every core, so it starts once the quick ones have answered."""
    if len(job.results) < len(job.started):
        return
    waiting = [method for method in job.instructions.methods if method.name not in job.started]
    skip_after = job.arrived + job.window.stream.window_seconds if job.delivery.live else math.inf
    for method in [method for method in waiting if not method.slow] or waiting:
        job.started.add(method.name)
        yield Judge(job, method, skip_after)
