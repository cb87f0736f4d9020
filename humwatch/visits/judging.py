"""Drives an asset's state machine through one visit, with no socket or thread."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from humwatch.daq.net.signals import Delivery
from humwatch.daq.stream import Stream, Window
from humwatch.pipeline.diagnosis.batches import batches_of
from humwatch.pipeline.diagnosis.levels import levels_of
from humwatch.pipeline.diagnosis.loaded import answers
from humwatch.pipeline.diagnosis.quality.gate import Quality, inspect_all
from humwatch.pipeline.diagnosis.verdict import Verdict
from humwatch.pipeline.monitor.alarms.panel import PanelState
from humwatch.pipeline.monitor.asset.effects import Judge, Store
from humwatch.pipeline.monitor.asset.inputs import Judged, Now, WindowArrived
from humwatch.pipeline.monitor.asset.job import Instructions
from humwatch.pipeline.monitor.asset.machine import AssetFacts, AssetMachine
from humwatch.pipeline.monitor.records import Handover, Record
from humwatch.pipeline.monitor.worker.fit import Fit

DELAYS = "on_delay_seconds", "off_delay_seconds", "gross_on_delay_seconds"


def records_of(
    stream: Stream, windows: Iterable[Window], seconds: float, instructions: Instructions, alarms: PanelState | None
) -> Iterator[Record]:
    """Without `alarms`, the visit does not speak for the present, and leaves the asset's alarms alone."""
    settings, now = instructions.alarm_settings, Now(0.0, time.time())
    # A visit may well be shorter than an alarm's delay.
    delays = {name: min(getattr(settings, name), seconds / 2) for name in DELAYS}
    instructions = Fit(stream).fitted(replace(instructions, alarm_settings=settings.model_copy(update=delays)))
    machine = AssetMachine(AssetFacts(stream.run_id), instructions, Handover(alarms=alarms or PanelState()), now)
    for sequence, (window, quality, verdicts) in enumerate(_judged(windows, instructions)):
        delivery = Delivery(session=stream.run_id, sequence=sequence, live=False, read_at=now.utc)
        arrived = WindowArrived(window, delivery, instructions, quality, levels_of(window, quality.centred))
        effects = deque(machine.handle(arrived, now))
        while effects:
            match effects.popleft():
                case Judge(job, method):
                    effects += machine.handle(Judged(job, method, verdicts[method.name]), now)
                case Store(record) if alarms is None:
                    yield replace(record, alarms=None, events=[event for event in record.events if not event.alarm])
                case Store(record):
                    yield record


def _judged(
    windows: Iterable[Window], instructions: Instructions
) -> Iterator[tuple[Window, Quality, dict[str, Verdict]]]:
    for batch in batches_of(windows):
        gated = list(zip(batch, inspect_all(batch), strict=True))
        verdicts = answers([(method, *its) for its in gated for method in instructions.methods])
        for window, quality in gated:
            yield window, quality, {method.name: next(verdicts) for method in instructions.methods}
