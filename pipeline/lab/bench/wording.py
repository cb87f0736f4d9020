"""The words in which the terminal and the console both tell a campaign's state."""

import math
from collections.abc import Mapping

from humwatch.daq.rig.boards import BOARDS
from humwatch.daq.rig.rig import BY_HAND
from humwatch.daq.wording import counted
from humwatch.pipeline.lab.bench.entries import (
    BlindScore,
    BlindTrial,
    Corrected,
    Counts,
    Enabled,
    Ended,
    FactorScore,
    JournalEntry,
    LevelSet,
    Mounted,
    Planned,
    Relabelled,
    Started,
    Tally,
    Task,
    Trained,
)
from humwatch.pipeline.lab.bench.settings import BenchSettings, FactorName
from humwatch.pipeline.lab.bench.status import (
    Action,
    Activity,
    CampaignStatus,
    Phase,
    PromptKind,
)

NO_INTERLOCK = "Software is no interlock. Keep the rig's fuse, breaker and emergency stop in the circuit."
ATTENDED_ONLY = "This board keeps its relays closed if the computer fails, so stay with the rig."
_ACTIVITIES = {
    Activity.WAITING: "Getting ready",
    Activity.COOLING: "Cooling down",
    Activity.SETTLING: "Waiting out inrush",
    Activity.RECORDING: "Recording",
    Activity.SWITCHING: "Switching off",
}
_PROMPTS = {
    PromptKind.REMOUNT: "Remount the sensor",
    PromptKind.SET: "Set the condition",
    PromptKind.SWITCH_ON: "Switch on",
    PromptKind.SWITCH_OFF: "Switch off",
}
_LEVEL_PROMPTS = {
    FactorName.LOAD: "Set the load",
    FactorName.VOLTAGE: "Set the voltage",
    FactorName.POSITION: "Move the sensor",
}
LEVEL_HEADINGS = ("In training", "Right", "Unknown", "Missed faults", "False alarms")
_RUN_ENTRIES = {
    "finished": "kept",
    "abandoned": "abandoned",
    "excluded": "excluded",
    "included": "included again",
    "redo": "to be redone",
}


def headline(status: CampaignStatus) -> tuple[str, str]:
    """A few words, and the sentence that goes under them."""
    need, step, factor = status.offered[0], status.step, status.settings.factor
    level = step.level if step else status.level
    at_level = f", {factor.name} {level}" if factor and level else ""
    if status.rig.needs_switching_off:
        cause = (status.trouble or "").removeprefix(BY_HAND).strip()
        return "Switch off by hand", cause or "The transformer is energised, and should be off."
    if status.prompt and status.prompt.kind is PromptKind.LEVEL and factor:
        return _LEVEL_PROMPTS[factor.name], status.prompt.text
    if status.prompt:
        return _PROMPTS[status.prompt.kind], status.prompt.text
    if progress := status.training:
        return "Training", progress.stage + f": {progress.done} of {progress.total}" * bool(progress.total)
    if status.taking_reference:
        return _ACTIVITIES[status.activity], "Blind test: first the healthy reference of the new mounting."
    if status.phase == Phase.BLIND:
        trial = min(status.trials_done + 1, trials := status.settings.blind_trials)
        return _ACTIVITIES[status.activity], f"Blind test: hidden condition {trial} of {trials}{at_level}."
    if status.phase == Phase.COLLECTING:
        which = "next is condition" if status.activity in (Activity.WAITING, Activity.COOLING) else "condition"
        where = f"Round {step.round} of {status.settings.rounds}{at_level}, {which} {step.condition}." if step else ""
        return _ACTIVITIES[status.activity], where
    if status.trouble:
        return "Stopped", status.trouble
    if need == Action.ENABLE:
        left = counted(status.runs_left, "run")
        return "Disabled", f"{left} to record, in about {duration(status.seconds_left)}. Enabling the rig starts it."
    if need == Action.TRAIN:
        changed = "The runs have changed since the last model." if status.model else "Every run is recorded."
        return "Ready to train", f"{changed} One step trains, validates with rounds held out, and writes the report."
    if status.blind:
        return "Blind test done", blind_text(status.blind)
    return "Model ready", f"{status.model.text}." if status.model else ""


def progress_text(status: CampaignStatus, *, timed: bool = True) -> str:
    total = len(status.steps)
    left = f", about {duration(status.seconds_left)} left" if timed and status.seconds_left else ""
    if status.phase == Phase.BLIND:
        return f"{status.trials_done} of {status.settings.blind_trials} blind trials{left}"
    return f"{total - status.runs_left} of {total} runs recorded{left}"


def blind_text(score: BlindScore) -> str:
    return (
        f"{score.trials_right} of {len(score.trials)} hidden conditions and {score.windows_right} of "
        f"{score.windows} windows named right; {counted(score.faults_called_healthy, 'window')} of a fault "
        f"called healthy{'; simulated data' * score.simulated}."
    )


def across_text(score: FactorScore) -> str:
    tally = score.held_out
    return (
        f"With each {score.factor} held out in turn: missed faults {tally.missed_faults}; false alarms "
        f"{tally.false_alarms}; unknown {tally.unknown}; right {tally.right}."
    )


def level_table(score: FactorScore) -> list[list[str]]:
    """The headings, and then two rows for each level."""

    def cells(tally: Tally) -> list[str]:
        shares = tally.right, tally.unknown, tally.missed_faults, tally.false_alarms
        return [f"{share.count} of {share.of}" if share.of else "none tested" for share in shares]

    return [[score.factor.capitalize(), *LEVEL_HEADINGS]] + [
        [its.level, how, *cells(tally)]
        for its in score.levels
        for how, tally in (("Seen", its.trained), ("Held out", its.held_out))
    ]


def set_text(trial: BlindTrial) -> str:
    return trial.truth + f", level {trial.level}" * bool(trial.level)


def answers_text(answers: Mapping[str, int]) -> str:
    return ", ".join(f"{times} named {answer}" for answer, times in sorted(answers.items(), key=lambda item: -item[1]))


def counts_text(counts: Counts) -> str:
    rejected = rejected_text(counts.rejected)
    return f"{counts.accepted} accepted, {f'rejected: {rejected}' if rejected else 'none rejected'}"


def rejected_text(rejected: Mapping[str, int]) -> str:
    return ", ".join(f"{times} {reason.replace('_', ' ')}" for reason, times in rejected.items())


def entry_text(entry: JournalEntry) -> str:
    match entry:
        case Planned():
            levels = f" x {len(entry.levels)} {entry.factor}s" if entry.levels else ""
            text = (
                f"Planned {len(entry.conditions)} conditions{levels} x {entry.rounds} rounds x {entry.windows} windows"
            )
        case Mounted():
            text = f"Sensor mounting {entry.mounting}" + f", at position {entry.position}" * bool(entry.position)
        case LevelSet():
            text = f"{entry.factor.capitalize()} set to {entry.level}"
        case Started():
            text = f"Run {entry.run} started: round {entry.round}, condition {entry.condition}"
            text += f", level {entry.level}" * bool(entry.level)
        case Relabelled():
            text = f"Run {entry.run} relabelled from {entry.was} to {entry.label}"
        case Ended():
            text = f"Run {entry.run} {_RUN_ENTRIES[entry.kind]}: {counts_text(entry)}"
        case Corrected():
            text = f"Run {entry.run} {_RUN_ENTRIES[entry.kind]}"
        case Trained():
            text = f"Trained {entry.method}: {entry.text}"
        case BlindScore():
            text = f"Blind test: {blind_text(entry).removesuffix('.')}"
        case Enabled():
            text = "Rig enabled" + " for the blind test" * (entry.task is Task.BLIND)
        case _:
            text = "Rig disabled"
    who = "" if entry.operator is None else f" ({entry.operator})"
    return f"{text}{who}. {entry.note or ''}".rstrip()


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def cautions(bench: BenchSettings) -> list[str]:
    """Said before the rig is enabled. The limits may be a profile's, which nobody chose for this transformer."""
    limits, latches = bench.limits, bench.relays is not None and BOARDS[bench.relays.board].latches
    current = f"{limits.most_amperes:g} A" if limits.most_amperes else "any current"
    stated = f"{current} for {limits.max_energised_seconds:g} s, then {limits.cool_down_seconds:g} s to cool"
    return [
        f"The limits are {stated}. Check that they suit this transformer.",
        NO_INTERLOCK,
        *[ATTENDED_ONLY] * latches,
    ]
