"""Takes a campaign's status."""

import math
from collections import Counter

from humwatch.pipeline.lab.bench.campaign import Campaign
from humwatch.pipeline.lab.bench.checks import healthy_label
from humwatch.pipeline.lab.bench.entries import (
    Trained,
)
from humwatch.pipeline.lab.bench.status import (
    CampaignStatus,
    ModelStatus,
    Phase,
    RigStatus,
)
from humwatch.pipeline.lab.bench.wording import entry_text

HISTORY_SHOWN = 30


def status_of(campaign: Campaign, monitor_command: str) -> CampaignStatus:
    """`monitor_command` starts the monitor, once a model's path is added to it."""
    records, procedure = campaign.records, campaign.procedure
    pending, kept, numbered = records.pending(), records.kept, list(enumerate(records.entries, 1))
    return CampaignStatus(
        folder=str(records.folder.resolve()),
        simulated=campaign.rehearsal,
        accepted=sum(run.accepted for run in kept),
        rejected=sum((Counter(run.rejected) for run in kept), Counter[str]()),
        runs_kept=len(kept),
        runs_left=len(pending),
        trouble=campaign.trouble,
        model=_model(campaign, monitor_command),
        blind=campaign.blind_score(),
        settings=campaign.bench,
        phase=_phase(campaign),
        activity=procedure.activity,
        offered=campaign.offered(),
        prompt=procedure.prompt,
        step=procedure.step,
        level=procedure.level and procedure.level.label,
        capture=procedure.capture.counts if procedure.capture else None,
        steps=list(records.steps()),
        seconds_left=_seconds_left(campaign, [step.condition for step in pending]),
        rig=_rig(campaign),
        runs=list(records.runs.values()),
        history={number: (entry.time, entry_text(entry)) for number, entry in numbered[-HISTORY_SHOWN:]},
        training=campaign.training.progress if campaign.training else None,
        trials_done=len(campaign.blind.trials) if campaign.blind else 0,
        taking_reference=campaign.blind is not None and campaign.blind.model_id is None,
        handing_over=campaign.handing_over,
        operator_done=campaign.operator_done,
    )


def _phase(campaign: Campaign) -> Phase:
    if campaign.training is not None:
        return Phase.TRAINING
    if campaign.rig.enabled:
        return Phase.COLLECTING if campaign.blind is None else Phase.BLIND
    return Phase.DISABLED


def _rig(campaign: Campaign) -> RigStatus:
    rig, hidden = campaign.rig, campaign.blind is not None
    readable = rig.has_signal and rig.amperes is not None and math.isfinite(rig.amperes)
    return RigStatus(
        closed=None if hidden else rig.closed,
        amperes=rig.amperes if readable and not hidden else None,
        energised=rig.energised if rig.has_signal else None,
        unsure=rig.unsure,
        needs_switching_off=rig.needs_switching_off,
        seconds_energised=rig.seconds_energised,
        seconds_to_cool=rig.seconds_to_cool,
    )


def _seconds_left(campaign: Campaign, labels: list[str]) -> float:
    """Of signal, without the time that a person takes over prompts."""
    bench, rig, window_seconds = campaign.bench, campaign.rig, campaign.stream.window_seconds if campaign.stream else 1
    healthy, windows = healthy_label(bench), bench.windows
    if campaign.blind is not None:
        healthy, windows, labels = None, bench.blind_windows, [""] * (bench.blind_trials - len(campaign.blind.trials))
    if not labels:
        return 0.0
    energised = len(labels) * (bench.settle_seconds + (windows + 0.5) * window_seconds)
    cooling = sum(label != healthy for label in labels[:-1]) * bench.limits.cool_down_seconds
    return max(energised + cooling + rig.seconds_to_cool - rig.seconds_energised, 0.0)


def _model(campaign: Campaign, monitor_command: str) -> ModelStatus | None:
    if (trained := campaign.records.latest(Trained)) is None or (path := campaign.model_path) is None:
        return None
    facts = trained.but(path=str(path), report=str(campaign.records.folder.resolve() / trained.report))
    return ModelStatus(**dict(facts), current=campaign.model_is_current, command=f'{monitor_command} --model "{path}"')
