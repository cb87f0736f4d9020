"""The CEEMDAN paper's comparison: three decompositions, three entropies and five recognisers, denoised or not."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from humwatch.pipeline.kernels.density_peaks import DensityPeaks
from humwatch.pipeline.lab.study import three_tones
from humwatch.pipeline.lab.study.comparisons import CEEMDAN_CHOICE, entropy_features, reduce_entropies, without_labels
from humwatch.pipeline.lab.study.denoising import LEVELS, WAVELET
from humwatch.pipeline.lab.study.measuring import CEEMDAN_RIVALS, ENTROPIES
from humwatch.pipeline.lab.study.recognisers import CLUSTERINGS, MONITORS_DPC, RECOGNISERS, cluster_count
from humwatch.pipeline.lab.study.scoring import RANDOM, TOGETHER, Trial
from humwatch.pipeline.lab.study.study import Study
from humwatch.pipeline.reports.figures import draw_map, plotted, shortened
from humwatch.pipeline.reports.page import Grid, Picture, Section
from humwatch.pipeline.reports.study import parts

CEEMDAN = CEEMDAN_RIVALS.index("CEEMDAN")
FEATURE_SETS = list(product(CEEMDAN_RIVALS, ENTROPIES))


def sections(study: Study) -> list[Section]:
    recipe = study.table.recipe
    sifting = recipe.settings.ceemdan_dpc
    method = (
        f"The {sifting.chosen_imfs} IMFs of {recipe.channel_names[recipe.axis(sifting.channel)]} that follow it best "
        f"give their sample (MSE), permutation (MPE) or dispersion (MDE) entropy at {sifting.scales} scales, and PCA "
        f"keeps {sifting.components} of each IMF's components"
        + ", after scaling by the scatter within the training classes"
        * sifting.scale_by_scatter
        + ". DPC and K-means form one cluster per class, named after its commonest label. The monitor's DPC may form "
        "more, where the training labels bear them out."
    )
    denoising = f"Denoising is by {LEVELS} levels of the {WAVELET} wavelet, with the soft heursure threshold."
    maps = [_overview(study, denoised) for denoised in (False, True)]
    matrices = parts.confusions(
        study, "CEEMDAN and DPC.", {one: replace(CEEMDAN_CHOICE, features=one) for one in ENTROPIES}
    )
    return [
        Section("CEEMDAN paper: decompositions, entropies and recognisers", [method, denoising, *maps, matrices]),
        Section("CEEMDAN paper: every figure for CEEMDAN and MDE", [parts.PAIRS, _figures(study)]),
        Section("CEEMDAN paper: all windows clustered together", [*_together(study), _decision_graphs(study)]),
        Section("CEEMDAN paper: choosing IMFs by Eq. 16", [*_thresholds(study), _correlations(study)]),
        Section("CEEMDAN paper: the test signal of Eq. 17", _test_signal(study)),
    ]


def _trial(decomposition: str, entropy: str, recogniser: str, denoised: bool) -> Trial:
    return replace(
        CEEMDAN_CHOICE, decomposition=decomposition, features=entropy, recogniser=recogniser, denoised=denoised
    )


def _overview(study: Study, denoised: bool) -> Picture:
    title = "Denoised" if denoised else "As recorded"
    trials = [[_trial(*features, name, denoised) for name in RECOGNISERS] for features in FEATURE_SETS]
    columns = [name if name != MONITORS_DPC else "DPC, as\nthe monitor" for name in RECOGNISERS]
    rows = [" + ".join(features) for features in FEATURE_SETS]
    return parts.accuracy_maps(study, f"Accuracy, {title.lower()}. White is chance.", rows, columns, {title: trials})


def _figures(study: Study) -> Grid:
    rows = []
    for recogniser, denoised in product(RECOGNISERS, (False, True)):
        outcome = study.outcomes[replace(CEEMDAN_CHOICE, recogniser=recogniser, denoised=denoised)]
        shares = (parts.pair(outcome, metric) for metric in parts.METRICS.values())
        time = parts.milliseconds(outcome.scores[RANDOM].seconds)
        rows.append([recogniser + ", denoised" * denoised, parts.errors(outcome), *shares, time])
    return Grid(["Recogniser", "Errors", *parts.METRICS, "Training"], rows)


def _together(study: Study) -> tuple[str, Grid]:
    text = (
        "This is how the paper scores its clusterings: plain PCA and the clusters are fitted to all windows without "
        "their labels, and the labels then name the clusters. Nothing is held out. The time is from one window's "
        "samples to its entropies, on one core and without denoising."
    )
    columns = list(product(CLUSTERINGS, (False, True)))
    rows = [
        [
            " + ".join(features),
            *(parts.share(study.outcomes[_trial(*features, *column)], TOGETHER) for column in columns),
            parts.milliseconds(study.outcomes[_trial(*features, "DPC", False)].window_seconds),
        ]
        for features in FEATURE_SETS
    ]
    return text, Grid(["Features", *(name + ", denoised" * denoised for name, denoised in columns), "Time"], rows)


def _decision_graphs(study: Study) -> Picture:
    sifting, everything = without_labels(study.table.recipe.settings.ceemdan_dpc), np.ones(len(study.records), bool)

    def draw(figure: Figure) -> None:
        for entropy, (graph, chart) in zip(ENTROPIES, figure.subplots(2, len(ENTROPIES)).T, strict=True):
            data = replace(study.labels, features=entropy_features(study.records, "CEEMDAN", entropy))
            points, rows, _ = reduce_entropies(data, sifting, everything)
            points, classes = points[rows], data.classes[rows]
            peaks = DensityPeaks(n_clusters=cluster_count(points, classes)).fit(points)
            centres, unaided = peaks.center_indices_, DensityPeaks().fit(points).n_clusters_
            graph_points = np.column_stack([peaks.rho_, peaks.delta_])
            draw_map(graph, graph_points, classes, study.classes.names, legend=entropy == ENTROPIES[-1])
            draw_map(chart, points, classes, study.classes.names, legend=False)
            graph.scatter(peaks.rho_[centres], peaks.delta_[centres], 110, "none", edgecolors="black")
            graph.set(
                title=f"{entropy}: unaided, DPC finds {unaided}", xlabel="Density", ylabel="Distance to a denser window"
            )

    caption = (
        "Decision graphs for CEEMDAN, with one centre per class ringed, and below them the points that were clustered."
    )
    return parts.plot(study, caption, draw, (9.4, 5.6))


def _thresholds(study: Study) -> tuple[str, Grid]:
    text = (
        "The threshold is the standard deviation of the IMFs' correlations with the signal. It passes more IMFs in "
        f"one window than in the next, so the {study.table.recipe.settings.ceemdan_dpc.chosen_imfs} best are taken."
    )
    rows = []
    for name, its in study.records_by_class.items():
        passed = its["over_threshold"][:, CEEMDAN]
        choices, counts = np.unique(its["chosen"][:, CEEMDAN], axis=0, return_counts=True)
        usual = ", ".join(map(str, np.flatnonzero(choices[counts.argmax()]) + 1))
        over = f"{passed.mean():.1f} ({passed.min():.0f} to {passed.max():.0f})"
        choice = f"{usual} (in {counts.max()} of {len(its)} windows)"
        rows.append([name, f"{its['threshold'][:, CEEMDAN].mean():.4f}", over, choice])
    return text, Grid(["Class", "Mean threshold", "IMFs over it", "Commonest choice of IMFs"], rows)


def _correlations(study: Study) -> Picture:
    def draw(figure: Figure) -> None:
        for place, axes in enumerate(figure.subplots(1, len(CEEMDAN_RIVALS), sharey=True)):
            lines = []
            for label, its in study.records_by_class.items():
                means = np.ma.masked_invalid(its["correlations"][:, place]).mean(axis=0)
                imfs, threshold = np.arange(len(means)) + 1, its["threshold"][:, place].mean()
                plotted(axes, label=label, imf=imfs, correlation=means.filled(np.nan), threshold=threshold)
                lines += axes.plot(imfs, means, marker=".")
                axes.axhline(threshold, color=lines[-1].get_color(), linestyle="--", linewidth=0.7)
            axes.set(title=CEEMDAN_RIVALS[place], xlabel="IMF", ylabel="Correlation with the signal" * (not place))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(lines) <= 14:
            axes.legend(lines, shortened(study.classes.names), loc="center left", bbox_to_anchor=(1, 0.5))

    return parts.plot(study, "Each class's mean correlations, and dashed, its mean threshold.", draw, (9.4, 3))


def _test_signal(study: Study) -> list[str | Grid | Picture]:
    text = (
        "This signal is synthetic, and no part of your data: 10 Hz, 15 Hz and a decaying 25 Hz tone in noise with a "
        f"standard deviation of {three_tones.NOISE}, for {three_tones.SECONDS} s at {three_tones.RATE_HZ} S/s. "
        "The table gives the IMF that follows each tone best, and their correlation. Two tones in one IMF are mode "
        "mixing."
    )
    rows = [
        [its.decomposition, len(its.imfs), *(f"IMF {number}: {fit:.2f}" for number, fit in its.matches.values())]
        for its in study.separations
    ]
    traces = 2 + max(len(its.imfs) for its in study.separations)
    caption = "The noisy signal with the clean one over it, the IMFs and the residual, each to its own height."
    drawn = Picture(caption, partial(_draw_separations, study, traces), (9.4, 0.7 + 0.4 * traces))
    return [text, Grid(["Decomposition", "IMFs", *three_tones.TONES], rows), drawn]


def _draw_separations(study: Study, traces: int, figure: Figure) -> None:
    def trace(axes: Axes, row: int, values: np.ndarray, peak: float, colour: str = "C0") -> None:
        axes.plot(three_tones.TIME, 0.45 * values / (peak or 1) - row, colour, linewidth=0.5, rasterized=True)

    noisy = three_tones.noisy_signal(study.table.recipe.settings.seed)
    for its, axes in zip(study.separations, figure.subplots(1, len(study.separations)), strict=True):
        names = ["signal", *(f"IMF {number + 1}" for number in range(len(its.imfs))), "residual"]
        for row, values in enumerate([noisy, *its.imfs, its.residual]):
            plotted(axes, trace=names[row], seconds=three_tones.TIME, value=values)
            trace(axes, row, values, np.abs(values).max())
        trace(axes, 0, three_tones.CLEAN, np.abs(noisy).max(), "C1")
        plotted(axes, trace="clean signal", seconds=three_tones.TIME, value=three_tones.CLEAN)
        axes.set_yticks(-np.arange(len(names)), names)
        axes.set(title=its.decomposition, xlabel="Seconds", ylim=(0.5 - traces, 0.5), xlim=(0, three_tones.SECONDS))
