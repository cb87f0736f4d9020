"""An asset's status at one moment."""

import math
from dataclasses import replace

from humwatch.pipeline.diagnosis.loaded import LoadedMethod
from humwatch.pipeline.diagnosis.quality.reasons import sentence
from humwatch.pipeline.diagnosis.results import Condition
from humwatch.pipeline.diagnosis.verdict import Reason, Verdict, cannot_assess
from humwatch.pipeline.monitor.alarms.rules import gross_level
from humwatch.pipeline.monitor.asset.condition import headline, held_by_alarms, instrument_status
from humwatch.pipeline.monitor.asset.inputs import Now
from humwatch.pipeline.monitor.asset.machine import AssetMachine
from humwatch.pipeline.monitor.messages import AcquisitionAddress, AssetStatus, MethodStatus

STALE_AFTER_WINDOWS = 3
WAITING = cannot_assess(Reason.NO_DATA, "Waiting for the first window.")
NO_DATA = cannot_assess(Reason.NO_DATA, "No signal is arriving.")
STALE = cannot_assess(Reason.STALE, "This method has not answered for three windows.")
NO_RIGHTS = (
    "Acquisition takes no commands from this worker, so it keeps no incident's signal. Run both under accounts "
    "that can write to its data folder, or give them keys."
)


def status_of(asset: AssetMachine, now: Now) -> AssetStatus:
    job, around, instructions = asset.newest, asset.surroundings, asset.instructions
    source, stream = around.acquisition, job.window.stream if job else None
    # Live windows may be held up on their way here, as by a congested network.
    delay = around.round_trip_seconds if job and job.delivery.live else 0.0
    fresh_since = now.monotonic + delay - _patience(asset)
    stale = now.monotonic - asset.silent_seconds(now) < fresh_since
    methods = [_method_status(asset, method, fresh_since) for method in instructions.methods]
    problems, advice = (job.quality.problems, job.quality.advice) if job and not stale else ({}, {})
    outage, alarms = asset.panel.outage, asset.standing_alarms()
    if outage and (stale or job is None):
        condition = headline([], {}, None, outage)
    elif stale or job is None:
        condition = NO_DATA if stale else WAITING
        condition = replace(condition, message=around.refusal or condition.message)
    else:
        armed = [_current_verdict(method) for method in methods if method.armed]
        condition = headline(armed, problems, gross_level.over_limit(job.levels_g, instructions.alarm_settings), outage)
        condition = held_by_alarms(condition, alarms)

    # DC bias is no chore of the instrument.
    advice = {name: reason for name, reason in advice.items() if reason is not Reason.DC_BIAS}
    replayed, simulated = stream is not None and stream.source == "replay", stream is not None and stream.simulated
    device_trouble = source.message if source and around.connected else None
    instrument = instrument_status(
        signal_trouble=around.refusal or device_trouble or (NO_DATA.message if stale else None),
        problems=problems,
        testing="This is a replay." if replayed else "The signal is simulated." if simulated else None,
        outage=outage,
        reasons=[method.result.reason for method in methods if method.result],
        chores=[around.disk_trouble, None if around.may_command else NO_RIGHTS, sentence(advice) if advice else None],
    )
    session = source.session if source else None
    return AssetStatus(
        name=asset.facts.name,
        condition=Condition.of(condition),
        instrument=instrument,
        methods=tuple(methods),
        alarms=alarms,
        source=stream.source if stream else None,
        simulated=simulated,
        window=job.window.index if job else None,
        time=asset.data_time(now),
        age_seconds=asset.silent_seconds(now) + delay if job else None,
        stale=stale,
        axes=tuple(stream.channels[row].name for row in stream.rows("vibration")) if stream else (),
        levels=job.levels if job else {},
        harmonics=job.harmonics if job else {},
        gaps=source.gaps if source else 0,
        lost_samples=source.lost_samples if source else 0,
        skipped=asset.skipped,
        undelivered=asset.intake.undelivered,
        refused_messages=around.refused_messages,
        as_recorded=instructions.as_recorded,
        has_recorded_history=asset.facts.has_recorded_history,
        learns_baseline=asset.facts.learns_baseline,
        longest_shelve_hours=instructions.alarm_settings.longest_shelve_hours,
        alarm_keys=asset.panel.keys(),
        out_of_service=outage,
        folder=asset.facts.folder,
        acquisition=AcquisitionAddress(address=around.address, session=session) if around.address else None,
        stored=around.stored,
    )


def _patience(asset: AssetMachine) -> float:
    """How old an answer may be before it is stale."""
    if asset.surroundings.resting:
        return math.inf
    seconds, source = asset.newest.window.stream.window_seconds if asset.newest else 2.0, asset.surroundings.acquisition
    return STALE_AFTER_WINDOWS * max(seconds, 1.0) * (source.slowdown if source else 1.0)


def _method_status(asset: AssetMachine, method: LoadedMethod, fresh_since: float) -> MethodStatus:
    answer, model = asset.answers.get(method.name), method.model
    return MethodStatus(
        method=method.name,
        armed=method.armed,
        model=method.model_id,
        why_not_armed=method.why_not_armed,
        validated=model is not None and model.validated,
        score=asset.instructions.scores.get(method.name),
        result=answer.result if answer else None,
        stale=answer is not None and answer.job.arrived < fresh_since,
        published=asset.published(method.name),
    )


def _current_verdict(method: MethodStatus) -> Verdict:
    if method.result is None:
        return WAITING
    return STALE if method.stale else method.result.verdict
