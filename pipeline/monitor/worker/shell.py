"""Connects one asset's state machine to acquisition, the lanes, the history and the hub."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from itertools import islice

from humwatch.daq.acquisition.messages import AcquisitionStatus, Finished, Keep
from humwatch.daq.errors import InputError
from humwatch.daq.net.hub import Hub
from humwatch.daq.net.keys import Keys
from humwatch.daq.net.link import Link
from humwatch.daq.net.signals import WindowMessage
from humwatch.daq.stream import Stream, Window
from humwatch.pipeline.diagnosis.batches import batch_size
from humwatch.pipeline.diagnosis.levels import levels_of
from humwatch.pipeline.diagnosis.quality.gate import Quality, inspect_all
from humwatch.pipeline.diagnosis.verdict import Verdict
from humwatch.pipeline.monitor.asset.effects import Answer, Effect, Finish, Judge, Store
from humwatch.pipeline.monitor.asset.inputs import Input, Judged, Noted, Now, Surroundings, WindowArrived
from humwatch.pipeline.monitor.asset.machine import AssetFacts, AssetMachine
from humwatch.pipeline.monitor.asset.operation import SignalKeeping
from humwatch.pipeline.monitor.asset.status import status_of
from humwatch.pipeline.monitor.events import EventKind
from humwatch.pipeline.monitor.history.writer import HistoryWriter
from humwatch.pipeline.monitor.incidents.keeper import IncidentKeeper
from humwatch.pipeline.monitor.messages import AssetStatus
from humwatch.pipeline.monitor.worker.fit import Fit
from humwatch.pipeline.monitor.worker.lanes import QUICK_BATCH, QUICK_LANE, Lane, Task
from humwatch.pipeline.monitor.worker.pacing import Pacing
from humwatch.pipeline.monitor.worker.plan import AssetPlan

# Beyond this many unfinished windows the socket is left unread, which bounds what a flood can hold.
MAX_JOBS = 128
# From one socket in one turn.
MOST_MESSAGES = QUICK_BATCH


class AssetShell:
    """Lives on the hub's thread. Only `feed_soon` may be used from another."""

    def __init__(
        self, plan: AssetPlan, hub: Hub, lane_of: Callable[[str], Lane], keys: Keys | None, pacing: Pacing
    ) -> None:
        self.plan, self._hub, self._lane_of = plan, hub, lane_of
        topics = WindowMessage, AcquisitionStatus
        self.link = Link(
            plan.locate, topics, keys, own_address=hub.address, queue_length=16, hello_seconds=pacing.hello
        )
        self.writer = HistoryWriter(plan.folder, plan.keep_days, strict=plan.strict, gather_seconds=pacing.history)
        facts = AssetFacts(
            name=plan.name,
            folder=str((plan.recorded_folder or plan.folder).path.resolve()),
            watches_transformer=plan.mode.watches_transformer,
            has_recorded_history=plan.recorded_folder is not None,
            learns_baseline=plan.baseline is not None,
            stands_in=plan.stands_in,
        )
        self.machine = AssetMachine(facts, plan.mode.instructions_for(None), self.writer.handover, _now())
        # Something has happened that the next status should show soon.
        self.changed = False
        self.acquisition: AcquisitionStatus | None = None
        self._fit: Fit | None = None
        self._refusal: str | None = None
        self._keeping = SignalKeeping()
        self.incidents = None
        if plan.incidents is not None:
            self.incidents = IncidentKeeper(plan.incidents, plan.folder, self, plan.locate, keys)

    @property
    def has_room(self) -> bool:
        return len(self.machine.jobs) < MAX_JOBS

    def receive(self) -> list[WindowMessage]:
        """The windows that have arrived, which go to `take_window` once the gate has seen them."""
        windows = []
        for message in self.link.receive(most=MOST_MESSAGES if self.has_room else 0):
            if isinstance(message, WindowMessage):
                windows.append(message)
            elif isinstance(message, AcquisitionStatus):
                self.acquisition = message
                if message.stream is not None and self._fit is None and not windows:
                    self._fit_to(message.stream)
        return windows

    def take_window(self, message: WindowMessage, window: Window, quality: Quality, arrived: float) -> None:
        """`arrived` is on the monotonic clock. A method that is a window behind that moment skips."""
        fit = self._fit_to(message.stream)
        if self._refusal is None:
            if self.plan.baseline is not None:
                self.plan.baseline.paused = self.machine.panel.outage is not None
            instructions = self.plan.mode.instructions_for(window)
            self._fail_at_start(next(filter(None, map(fit.misfit, instructions.methods)), None))
            levels = levels_of(window, quality.centred)
            self.feed(
                WindowArrived(window, message, fit.fitted(instructions), quality, levels), Now(arrived, time.time())
            )

    def tick(self) -> None:
        link = self.link
        surroundings = Surroundings(
            acquisition=self.acquisition,
            address=link.endpoint.address if link.endpoint else None,
            connected=link.connected,
            may_command=link.may_command,
            round_trip_seconds=link.round_trip_seconds,
            refused_messages=link.refusals.count,
            refusal=self._refusal,
            history_trouble=" ".join(filter(None, (self.writer.trouble, self.plan.storage_trouble))) or None,
            stored=self.writer.stored,
        )
        self.feed(surroundings)
        self.changed = False

    def status(self) -> AssetStatus:
        return status_of(self.machine, _now())

    def feed(self, happened: Input, now: Now | None = None) -> None:
        for effect in self.machine.handle(happened, now or _now()):
            self._carry_out(effect)

    def feed_soon(self, happened: Input) -> None:
        self._hub.call_soon(partial(self.feed, happened))

    def note_incident(self, message: str, time: float | None) -> None:
        self.feed_soon(Noted(EventKind.INCIDENT, message, time=time))

    def close(self) -> None:
        self.writer.close()
        self.link.close()
        if self.plan.baseline is not None:
            self.plan.baseline.close()
        if self.incidents is not None:
            self.incidents.stop()

    def _fit_to(self, stream: Stream) -> Fit:
        if self._fit is None or self._fit.stream != stream:
            self._fit, self._refusal = Fit(stream), self.plan.mode.refusal(stream)
            self._fail_at_start(self._refusal)
        return self._fit

    def _fail_at_start(self, problem: str | None) -> None:
        if problem and self.plan.strict and self.machine.newest is None:
            raise InputError(problem)

    def _carry_out(self, effect: Effect) -> None:
        match effect:
            case Judge(job, method, skip_after):

                def done(verdict: Verdict) -> None:
                    self.feed_soon(Judged(job, method, verdict))

                task = Task((method, job.window, job.quality), done, skip_after)
                self._lane_of(method.name if method.slow else QUICK_LANE).submit((self.plan.name, method.name), task)
            case Store(record, then):
                when_written = partial(self._hub.call_soon, partial(self._carry_out, then)) if then else None
                routine = isinstance(then, Finish) and then.delivery.live and not record.events
                self.writer.add(record, when_written, may_wait=routine)
                if self.incidents is not None and record.window is not None:
                    self.incidents.follow(record.window, record.events)
                for event in filter(self._keeping.wants, record.events if self.plan.mode.watches_transformer else ()):
                    self.link.tell(Keep(time=event.time))
            case Finish(delivery):
                self.link.tell(Finished(session=delivery.session, sequence=delivery.sequence))
            case Answer(reply, refusal):
                assert isinstance(reply, Future)
                reply.set_exception(InputError(refusal)) if refusal else reply.set_result(None)
            case _:
                self.changed = True
                self._hub.publish(effect)


def gated_batches(assets: Iterable[AssetShell]) -> Iterator[list[tuple[AssetShell, WindowMessage, Window, Quality]]]:
    """What has arrived for these assets. Their windows go through the gate together."""
    arrived = ((asset, message, message.window) for asset in assets for message in asset.receive())
    for first in arrived:
        batch = [first, *islice(arrived, min(batch_size(first[2]), QUICK_BATCH) - 1)]
        yield [(*its, quality) for its, quality in zip(batch, inspect_all([its[2] for its in batch]), strict=True)]


def _now() -> Now:
    return Now(time.monotonic(), time.time())
