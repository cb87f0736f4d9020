"""Whether a model's held-out record supports its verdicts. It reads only what every stored score holds."""

from collections.abc import Collection, Iterator

import numpy as np

from humwatch.daq.wording import capitalised
from humwatch.pipeline.diagnosis.learning.score import Score, Share, percent

# `healthy` is the verdict that nobody checks, so it has the strictest limit: over all faults, and for each one.
MOST_MISSED, MOST_MISSED_OF_A_CLASS = 0.05, 0.25
MOST_FALSE_ALARMS = 0.1
# `unknown` raises an alarm too, so a model that says it often is never quiet.
MOST_HEALTHY_NOT_HEALTHY, MOST_REJECTED = 0.2, 1 / 3
FEWEST_WINDOWS = 5


def why_not_armed(score: Score, run_hashes: Collection[str] = ()) -> str | None:
    """One sentence, or None for a model that is armed by default."""
    if len(set(run_hashes)) < len(run_hashes):
        # Version 1 let such runs vouch for each other.
        return "Some of its runs are identical copies, so none of those was truly held out."
    flaws = "; ".join(_flaws(score))
    return f"{capitalised(flaws)}." if flaws else None


def _flaws(score: Score) -> Iterator[str]:
    if score.confusion is None or not score.validated:
        yield f"it was never tested on a held-out run of {', '.join(score.untested_classes or score.classes)}"
        return
    confusion = np.array(score.confusion)
    missed, alarms, rejected = score.faults_called_healthy, score.healthy_false_alarms, score.rejected
    if (fewest := min((its.of for its in (missed, alarms, rejected) if its and its.of), default=0)) < FEWEST_WINDOWS:
        yield f"it was tested on too few windows: {fewest} of a kind, where {FEWEST_WINDOWS} are needed"
    if missed and missed.share > MOST_MISSED:
        yield f"it called {missed} of the held-out fault windows healthy"
    elif missed and score.healthy is not None:
        yield from _classes_missed(score, confusion, score.classes.index(score.healthy), missed.count)
    if alarms and alarms.share > MOST_FALSE_ALARMS:
        yield f"it called {alarms} of the held-out healthy windows a fault"
    elif alarms and score.healthy_rejected:
        doubted = Share(count=alarms.count + score.healthy_rejected.count, of=alarms.of)
        if doubted.share > MOST_HEALTHY_NOT_HEALTHY:
            yield f"it would have alarmed on {doubted} of the held-out healthy windows"
    # A mild fault that could be a load is no reason to ignore what the model says of a severe one.
    if rejected and rejected.count - score.may_be_load > MOST_REJECTED * rejected.of:
        yield f"it called {rejected} of the held-out windows unknown"
    chance = 1 / len(confusion)
    # Halfway from guessing to perfect.
    if score.macro_recall is not None and score.macro_recall < (least := (1 + chance) / 2 if chance < 1 else 0):
        yield (
            f"its balanced accuracy is {percent(score.macro_recall)}, where guessing gives {percent(chance)} "
            f"and {percent(least)} is needed"
        )


def _classes_missed(score: Score, confusion: np.ndarray, healthy: int, missed_in_all: int) -> Iterator[str]:
    for place, (name, counts) in enumerate(zip(score.classes, confusion, strict=True)):
        # The table is from before rejection, so it may count more than were missed in the end.
        missed = Share(count=min(counts[healthy], missed_in_all), of=counts.sum())
        if place != healthy and missed.share > MOST_MISSED_OF_A_CLASS:
            yield f"it took {missed} of the held-out windows of {name} for healthy"
