"""What both comparisons' sections are made of."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from humwatch.pipeline.diagnosis.learning.score import percent
from humwatch.pipeline.lab.study.scoring import HELD_OUT, RANDOM, Outcome, Trial
from humwatch.pipeline.lab.study.study import Study
from humwatch.pipeline.reports.figures import draw_confusion, plotted
from humwatch.pipeline.reports.page import Picture

SIDE_BY_SIDE = (RANDOM, HELD_OUT)
PAIRS = f"Each pair of figures is {RANDOM} / {HELD_OUT}."
NONE = "\u2013"
METRICS = {
    "Accuracy": "accuracy",
    "Eq. 11 average": "average_accuracy",
    "Macro precision": "macro_precision",
    "Macro recall": "macro_recall",
}


def plot(study: Study, caption: str, draw: Callable[[Figure], object], inches: tuple[float, float]) -> Picture:
    return Picture(caption, draw, inches, simulated=study.table.simulated)


def share(outcome: Outcome, split: str, metric: str = "accuracy") -> str:
    return percent(getattr(outcome.scores[split].confusion, metric)) if split in outcome.scores else NONE


def pair(outcome: Outcome, metric: str = "accuracy") -> str:
    return "\u00a0/\u00a0".join(share(outcome, split, metric) for split in SIDE_BY_SIDE)


def errors(outcome: Outcome) -> str:
    scores = outcome.scores
    return "\u00a0/\u00a0".join(
        str(scores[split].confusion.errors) if split in scores else NONE for split in SIDE_BY_SIDE
    )


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.01 else 1}f}\u00a0ms"


def splits_in(study: Study) -> list[str]:
    return [split for split in SIDE_BY_SIDE if split in next(iter(study.outcomes.values())).scores]


def confusions(study: Study, caption: str, trials: Mapping[str, Trial]) -> Picture:
    """One column per trial, and one row per split."""
    splits, names = splits_in(study), study.classes.names

    def draw(figure: Figure) -> None:
        for split, row in zip(splits, figure.subplots(len(splits), len(trials), squeeze=False), strict=True):
            for (title, trial), axes in zip(trials.items(), row, strict=True):
                draw_confusion(axes, study.outcomes[trial].scores[split].confusion.counts, names)
                axes.set_title(f"{title}, {split}")

    side = min(1.9 + 0.16 * len(names) + 0.04 * min(max(map(len, names)), 24), 6)
    return plot(study, caption, draw, (side * len(trials) + 0.3, side * len(splits)))


def accuracy_maps(
    study: Study,
    caption: str,
    rows: Sequence[str],
    columns: Sequence[str],
    panels: Mapping[str, Sequence[Sequence[Trial]]],
) -> Picture:
    """Each panel's trials, by row and column, shaded by accuracy: once for each split, side by side."""
    shown = [(title, split) for title in panels for split in splits_in(study)]

    def draw(figure: Figure) -> None:
        for (title, split), axes in zip(
            shown, figure.subplots(1, len(shown), sharey=True, squeeze=False)[0], strict=True
        ):
            shares = [[study.outcomes[t].scores[split].confusion.accuracy for t in row] for row in panels[title]]
            _draw_accuracies(axes, np.array(shares), 1 / len(study.classes.names))
            plotted(
                axes, row=np.array(rows)[:, None], column=[" ".join(its.split()) for its in columns], accuracy=shares
            )
            axes.set_xticks(range(len(columns)), columns)
            axes.set_yticks(range(len(rows)), rows)
            axes.set_title(f"{title}\n{split}")

    return plot(study, caption, draw, (9.4, 1.1 + 0.3 * len(rows)))


def _draw_accuracies(axes: Axes, shares: np.ndarray, chance: float) -> None:
    axes.imshow(shares, cmap="Blues", vmin=chance, vmax=1.1, aspect="auto", interpolation="none")
    for (row, column), value in np.ndenumerate(shares):
        ink = "white" if value > chance + 0.6 * (1.1 - chance) else "black"
        axes.text(column, row, percent(value), ha="center", va="center", color=ink, fontsize="small")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
