"""The VMD paper's comparison: three decompositions against three indicators, with and without PCA."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from humwatch.pipeline.diagnosis.learning.score import percent
from humwatch.pipeline.lab.study.comparisons import COMBINATIONS, VMD_CHOICE, indicator_features, reduce_indicators
from humwatch.pipeline.lab.study.indicators import CHOSEN, INDICATORS
from humwatch.pipeline.lab.study.measuring import VMD_RIVALS
from humwatch.pipeline.lab.study.scoring import RANDOM, Trial
from humwatch.pipeline.lab.study.study import Study
from humwatch.pipeline.reports.figures import MARKERS, draw_map, plotted, shortened
from humwatch.pipeline.reports.page import Grid, Picture, Section
from humwatch.pipeline.reports.study import parts

ABBREVIATIONS = ("ENE", "KUR", "SEN")
KEY = "ENE is energy, KUR kurtosis and SEN Shannon entropy. After PCA, the share of variance kept is in brackets."
# The three that the paper follows through its tables.
FOLLOWED = {
    "energy alone": replace(VMD_CHOICE, features="energy", pca=False),
    "energy and kurtosis": replace(VMD_CHOICE, pca=False),
    "energy and kurtosis after PCA": VMD_CHOICE,
}


def sections(study: Study) -> list[Section]:
    network = study.table.recipe.settings.vmd_mlp
    method = (
        f"Each axis is split into {network.modes} modes; for EMD and EEMD these are the first {network.modes} IMFs. "
        f"The indicators of every mode go to a perceptron with {network.hidden_units} hidden units."
    )
    matrices = [
        parts.confusions(study, f"With {name}.", {one: replace(trial, decomposition=one) for one in VMD_RIVALS})
        for name, trial in FOLLOWED.items()
        if trial.features == "energy" or trial.pca
    ]
    return [
        Section("VMD paper: decompositions and indicators", [method, _overview(study), _map(study)]),
        *(
            Section(f"VMD paper: every figure for {name}", [parts.PAIRS, KEY, _figures(study, name)])
            for name in VMD_RIVALS
        ),
        Section("VMD paper: confusion matrices", matrices),
        Section("VMD paper: time against accuracy", _times(study)),
        Section("VMD paper: indicators ranked by Kruskal-Wallis", [*_ranking(study), _boxes(study)]),
    ]


def _trial(decomposition: str, features: str, pca: bool) -> Trial:
    return replace(VMD_CHOICE, decomposition=decomposition, features=features, pca=pca)


def _overview(study: Study) -> Picture:
    panels = {
        title: [[_trial(name, features, pca) for name in VMD_RIVALS] for features in COMBINATIONS]
        for title, pca in (("Without PCA", False), ("With PCA", True))
    }
    return parts.accuracy_maps(study, "Accuracy. White is chance.", list(COMBINATIONS), VMD_RIVALS, panels)


def _figures(study: Study, decomposition: str) -> Grid:
    rows = []
    for pca in (False, True):
        for features, places in COMBINATIONS.items():
            outcome = study.outcomes[_trial(decomposition, features, pca)]
            inputs = f"{outcome.inputs}" + f"\u00a0({percent(outcome.variance_kept)})" * pca
            shares = (parts.pair(outcome, metric) for metric in parts.METRICS.values())
            name = "+".join(ABBREVIATIONS[place] for place in places) + ", PCA" * pca
            rows.append([name, inputs, parts.errors(outcome), *shares])
    return Grid(["Indicators", "Inputs", "Errors", *parts.METRICS], rows)


def _map(study: Study) -> Picture:
    network = study.table.recipe.settings.vmd_mlp

    def draw(figure: Figure) -> None:
        for name, axes in zip(VMD_RIVALS, figure.subplots(1, len(VMD_RIVALS)), strict=True):
            features = indicator_features(study.records, name, VMD_CHOICE.features)
            points, _ = reduce_indicators(features, VMD_CHOICE, network, np.ones(len(features), bool))
            draw_map(axes, points, study.labels.classes, study.classes.names, legend=name == VMD_RIVALS[-1])
            axes.set_title(name)

    return parts.plot(study, "Every window by the first two components of energy and kurtosis.", draw, (9.4, 3))


def _times(study: Study) -> tuple[str, Grid, Picture]:
    text = (
        "CPU time from one window's samples to its indicators, on all axes, and of training on the random split. EMD "
        "and EEMD are computed once, to the depth that the CEEMDAN paper's comparison needs."
    )
    split = parts.splits_in(study)[-1]
    outcomes = {
        (name, features): study.outcomes[replace(trial, decomposition=name)]
        for name in VMD_RIVALS
        for features, trial in FOLLOWED.items()
    }
    rows = [
        [*key, parts.milliseconds(its.window_seconds), parts.milliseconds(its.scores[RANDOM].seconds), parts.pair(its)]
        for key, its in outcomes.items()
    ]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for number, (key, outcome) in enumerate(outcomes.items()):
            colour, marker = divmod(number, len(FOLLOWED))
            place = 1000 * outcome.window_seconds, outcome.scores[split].confusion.accuracy
            plotted(axes, decomposition=key[0], indicators=key[1], window_ms=place[0], accuracy=place[1])
            axes.scatter(*place, 36, f"C{colour}", marker=MARKERS[marker], label=", ".join(key), clip_on=False)
        axes.set_xscale("symlog", linthresh=1)
        axes.set(xlabel="CPU time for one window (ms)", ylabel=f"Accuracy, {split}", xlim=(0, 2 * axes.get_xlim()[1]))
        axes.set_ylim(min(axes.get_ylim()[0], 0.9), 1.003)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))

    table = Grid(["Decomposition", "Indicators", "One window", "Training", "Accuracy"], rows)
    return text, table, parts.plot(study, "The same trials. Up and to the left is better.", draw, (9.4, 3))


def _ranking(study: Study) -> tuple[str, Grid]:
    h = study.kruskal_wallis[0]
    means, rows = h.mean(axis=(2, 3)), []
    # Rounded, so that indicators that rank the windows alike keep their order.
    for rank, number in enumerate(np.argsort(-means.mean(axis=0).round(6), kind="stable"), 1):
        name, (rival, axis, mode) = list(INDICATORS)[number], _best_mode(study, number)
        best = f"{h[rival, number, axis, mode]:,.1f}: {_mode_name(study, rival, axis, mode)}"
        rows.append([rank, name + " *" * (name in CHOSEN), *(f"{its:,.1f}" for its in means[:, number]), best])
    text = (
        f"H says how far the classes' ranks lie apart: about {len(study.classes.names) - 1} by chance, and at most "
        f"{len(study.records) - 1:,}. Each figure is the mean over all axes and modes; * marks the paper's choice. "
        "The windows of one recording are not independent, so take H as a ranking and not as a test."
    )
    return text, Grid(["Rank", "Indicator", *(f"H, {name}" for name in VMD_RIVALS), "Highest H"], rows)


def _best_mode(study: Study, indicator: int) -> tuple[int, ...]:
    h = study.kruskal_wallis[0][:, indicator]
    return tuple(map(int, np.unravel_index(h.argmax(), h.shape)))


def _mode_name(study: Study, rival: int, axis: int, mode: int) -> str:
    return f"{VMD_RIVALS[rival]} mode {mode + 1} of {shortened(study.table.recipe.channel_names)[axis]}"


def _boxes(study: Study) -> Picture:
    names = shortened(study.classes.names)

    def draw(figure: Figure) -> None:
        for number, (indicator, axes) in enumerate(zip(CHOSEN, figure.subplots(1, len(CHOSEN)), strict=True)):
            rival, axis, mode = _best_mode(study, number)
            by_class = [its["indicators"][:, rival, number, axis, mode] for its in study.records_by_class.values()]
            for label, values in zip(study.records_by_class, by_class, strict=True):
                plotted(axes, indicator=indicator, label=label, value=values)
            axes.boxplot(by_class, flierprops={"markersize": 2, "rasterized": True})
            axes.set_xticks(range(1, len(names) + 1), names, rotation=90 * (sum(map(len, names)) > 24))
            axes.set(title=_mode_name(study, rival, axis, mode), ylabel=indicator)

    return parts.plot(study, "The paper's three indicators by class, each where its H is highest.", draw, (9.4, 3.2))
