"""The trials of each paper, as tasks for any executor. Everything is fitted inside the fold."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import combinations, product

import numpy as np
from threadpoolctl import threadpool_limits

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.features.statistics import log
from humwatch.pipeline.diagnosis.learning.splits import Mask
from humwatch.pipeline.diagnosis.methods import ceemdan_dpc, vmd_mlp
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Integers, Labelled, Recipe
from humwatch.pipeline.diagnosis.methods.linear import evenly
from humwatch.pipeline.diagnosis.methods.settings import CeemdanDpcSettings, VmdMlpSettings
from humwatch.pipeline.lab.study.indicators import CHOSEN
from humwatch.pipeline.lab.study.measuring import CEEMDAN_RIVALS, ENTROPIES, VMD_RIVALS, Records
from humwatch.pipeline.lab.study.recognisers import CLUSTERINGS, RECOGNISERS
from humwatch.pipeline.lab.study.scoring import (
    CEEMDAN_PAPER,
    RANDOM,
    TOGETHER,
    VMD_PAPER,
    Outcome,
    Trial,
    score,
    splits_of,
)

# Each alone, each pair, and all three: positions in CHOSEN, by name.
COMBINATIONS = {
    " + ".join(CHOSEN[place] for place in places): list(places)
    for count in (1, 2, 3)
    for places in combinations(range(len(CHOSEN)), count)
}
# The method that each paper settles on.
VMD_CHOICE = Trial(VMD_PAPER, "VMD", "energy + kurtosis", "MLP")
CEEMDAN_CHOICE = Trial(CEEMDAN_PAPER, "CEEMDAN", "MDE", "DPC")
# Rows named at a time, which bounds the table of distances.
NAMED_AT_ONCE = 2000


def indicator_features(records: Records, decomposition: str, features: str) -> Floats:
    return records["indicators"][:, VMD_RIVALS.index(decomposition), COMBINATIONS[features]].reshape(len(records), -1)


def entropy_features(records: Records, decomposition: str, entropy: str, denoised: bool = False) -> Floats:
    return records["entropies"][:, int(denoised), CEEMDAN_RIVALS.index(decomposition), ENTROPIES.index(entropy)].copy()


def tasks_for(records: Records, labels: Labelled, recipe: Recipe) -> Iterator[Callable[[], list[Outcome]]]:
    for denoised, (place, decomposition), (number, entropy) in product(
        (0, 1), enumerate(CEEMDAN_RIVALS), enumerate(ENTROPIES)
    ):
        seconds = records["sifting_time"][:, denoised, place] + records["entropy_time"][:, denoised, place, number]
        data = replace(labels, features=entropy_features(records, decomposition, entropy, bool(denoised)))
        trial = Trial(CEEMDAN_PAPER, decomposition, entropy, "", denoised=bool(denoised))
        yield partial(_alone, _try_recognisers, trial, data, recipe, float(seconds.mean()))
    for (place, decomposition), (features, places), pca in product(
        enumerate(VMD_RIVALS), COMBINATIONS.items(), (False, True)
    ):
        seconds = records["decomposing_time"][:, place] + records["indicator_time"][:, place, places].sum(axis=1)
        data = replace(labels, features=indicator_features(records, decomposition, features))
        trial = Trial(VMD_PAPER, decomposition, features, "MLP", pca)
        yield partial(_alone, _try_network, trial, data, recipe, float(seconds.mean()))


def _alone(try_out: Callable[..., list[Outcome]], *arguments: object) -> list[Outcome]:
    """Imports count as nobody's time, and one thread keeps sums in one order on every machine."""
    for module in ("sklearn.cluster", "scipy.optimize", "humwatch.pipeline.kernels.density_peaks"):
        import_module(module)
    with threadpool_limits(1):
        return try_out(*arguments)


def reduce_indicators(features: Floats, trial: Trial, settings: VmdMlpSettings, learned: Mask) -> tuple[Floats, float]:
    """Every window's point, by a scaling and PCA fitted to the learned rows, and the share of variance kept."""
    components = (settings.components or VmdMlpSettings().components) if trial.pca else 0
    inputs, kinds = log(features) if settings.log_features else features, len(COMBINATIONS[trial.features])
    mean, projection, kept = vmd_mlp.fit_projection(
        inputs[learned], kinds, settings.model_copy(update={"components": components})
    )
    return (inputs - mean) @ projection, kept


def _try_network(trial: Trial, data: Labelled, recipe: Recipe, window_seconds: float) -> list[Outcome]:
    settings, seed = recipe.settings.vmd_mlp, recipe.settings.seed

    def name(learned: Mask, tested: Mask) -> Integers:
        points, _ = reduce_indicators(data.features, trial, settings, learned)
        rows = _some(learned, vmd_mlp.MAX_NETWORK_ROWS)
        network = vmd_mlp.fit_network(points[rows], data.classes[rows], settings, seed)
        return vmd_mlp.apply_network(network, points[tested])

    splits = splits_of(data.classes, data.runs, seed)
    scores = {split: score(data, folds, name) for split, folds in splits.items()}
    points, kept = reduce_indicators(data.features, trial, settings, splits[RANDOM][0][0])
    return [Outcome(trial, scores, points.shape[1], kept, window_seconds)]


def _some(learned: Mask, most: int) -> Integers:
    return np.flatnonzero(learned)[evenly(int(learned.sum()), most)]


def reduce_entropies(data: Labelled, settings: CeemdanDpcSettings, learned: Mask) -> tuple[Floats, Integers, Arrays]:
    """Every window's point, the rows that a recogniser learns from, and the PCA, which is fitted to those rows."""
    rows = _some(learned, ceemdan_dpc.MAX_REFERENCE_WINDOWS)
    pca = ceemdan_dpc.fit_imf_pca(data.features[rows], data.classes[rows], settings)
    return (data.features - pca["mean"]) @ pca["projection"], rows, pca


def without_labels(settings: CeemdanDpcSettings) -> CeemdanDpcSettings:
    """For clustering the very windows that are scored: their labels must not shape the map."""
    return settings.model_copy(update={"scale_by_scatter": False})


def _try_recognisers(trial: Trial, data: Labelled, recipe: Recipe, window_seconds: float) -> list[Outcome]:
    settings, everything = recipe.settings, np.ones(len(data.classes), bool)
    splits = splits_of(data.classes, data.runs, settings.seed)

    def name(recogniser: str, sifting: CeemdanDpcSettings, learned: Mask, tested: Mask) -> Integers:
        points, rows, _ = reduce_entropies(data, sifting, learned)
        namer = RECOGNISERS[recogniser](points[rows], data.classes[rows], settings)
        parts = np.array_split(points[tested], -(-int(tested.sum()) // NAMED_AT_ONCE))
        return np.concatenate([namer(part) for part in parts])

    pca = reduce_entropies(data, settings.ceemdan_dpc, splits[RANDOM][0][0])[2]
    outcomes, inputs, kept = [], pca["projection"].shape[1], float(pca["variance_kept"].mean())
    for recogniser in RECOGNISERS:
        scores = {
            split: score(data, folds, partial(name, recogniser, settings.ceemdan_dpc))
            for split, folds in splits.items()
        }
        if recogniser in CLUSTERINGS:
            blind = partial(name, recogniser, without_labels(settings.ceemdan_dpc))
            scores[TOGETHER] = score(data, [(everything, everything)], blind)
        outcomes.append(Outcome(replace(trial, recogniser=recogniser), scores, inputs, kept, window_seconds))
    return outcomes
