"""All that the study needs of one window. Each decomposition is computed once, and serves every comparison."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.engines import engine_named
from humwatch.pipeline.diagnosis.features.imfs import choose_imfs
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Floats, Signals
from humwatch.pipeline.diagnosis.methods import vmd_mlp
from humwatch.pipeline.diagnosis.methods.interface import Measurement, Recipe
from humwatch.pipeline.diagnosis.methods.settings import CeemdanDpcSettings, TrainingSettings
from humwatch.pipeline.lab.study.denoising import denoise
from humwatch.pipeline.lab.study.indicators import INDICATORS

# The decompositions that each paper sets against one another.
VMD_RIVALS = ("EMD", "EEMD", "VMD")
CEEMDAN_RIVALS = ("EMD", "EEMD", "CEEMDAN")
ENTROPIES = ("MSE", "MPE", "MDE")
# Sample entropy takes time with the square of the length.
MAX_WINDOW_SAMPLES = 200_000

Records = NDArray[Any]
T = TypeVar("T")


def record_type(recipe: Recipe) -> np.dtype:
    """One window's numbers by name. An axis of two is without and with denoising; times are CPU seconds."""
    sifting = recipe.settings.ceemdan_dpc
    shapes = {
        "indicators": (len(VMD_RIVALS), len(INDICATORS), len(recipe.units), recipe.settings.vmd_mlp.modes),
        "decomposing_time": (len(VMD_RIVALS),),
        "indicator_time": (len(VMD_RIVALS), len(INDICATORS)),
        "entropies": (2, len(CEEMDAN_RIVALS), len(ENTROPIES), sifting.chosen_imfs * sifting.scales),
        "sifting_time": (2, len(CEEMDAN_RIVALS)),
        "entropy_time": (2, len(CEEMDAN_RIVALS), len(ENTROPIES)),
        # Of the plain signal with each of its IMFs, NaN past the last. `chosen` is 1 for the IMFs that go on.
        "correlations": (len(CEEMDAN_RIVALS), sifting.max_imfs),
        "chosen": (len(CEEMDAN_RIVALS), sifting.max_imfs),
        "threshold": (len(CEEMDAN_RIVALS),),
        "over_threshold": (len(CEEMDAN_RIVALS),),
    }
    return np.dtype([(name, np.float64, shape) for name, shape in shapes.items()])


def records_of(features: Floats, recipe: Recipe) -> Records:
    """One record per row of what `measure` gave."""
    return np.ascontiguousarray(features).view(record_type(recipe))[:, 0]


def sift(name: str, signal: Floats, settings: TrainingSettings, max_imfs: int | None) -> Floats:
    engine, sifting = engine_named(settings.engine), settings.ceemdan_dpc
    if name == "EMD":
        return engine.emd(signal, sifts=sifting.sifts, max_imfs=max_imfs).imfs
    return (engine.eemd if name == "EEMD" else engine.ceemdan)(
        signal, trials=sifting.trials, noise=sifting.noise, sifts=sifting.sifts, max_imfs=max_imfs, seed=settings.seed
    ).imfs


def check_fits(recipe: Recipe) -> None:
    recipe.axis(recipe.settings.ceemdan_dpc.channel)
    if (length := recipe.window_samples) > MAX_WINDOW_SAMPLES:
        raise InputError(
            f"A window holds {length:,} samples, and the study's limit is {MAX_WINDOW_SAMPLES:,}. Choose a shorter "
            "one with --window."
        )


def measure(signals: Signals, recipe: Recipe) -> Measurement:
    _warm_up(recipe, signals.data.shape[1])
    return Measurement(_record(signals, recipe).view(np.float64))


@cache
def _warm_up(recipe: Recipe, length: int) -> None:
    """Loading the kernels and preparing the noise would count as the first window's time."""
    if recipe.settings.engine == "fast":
        noise = np.random.default_rng(0).normal(size=(len(recipe.units), length))
        _record(Signals(noise, recipe.rate_hz, recipe.mains_hz, np.full(len(OPERATING), np.nan)), recipe)


def _record(signals: Signals, recipe: Recipe) -> Records:
    records = np.zeros(1, record_type(recipe))
    record, settings = records[0], recipe.settings
    axis = recipe.axis(settings.ceemdan_dpc.channel)
    depth = max(settings.ceemdan_dpc.max_imfs, settings.vmd_mlp.modes)

    @cache
    def sifted(name: str, row: int) -> tuple[Floats, float]:
        # Only the second comparison looks past the first few IMFs.
        return timed(sift, name, signals.data[row], settings, depth if row == axis else settings.vmd_mlp.modes)

    for place, name in enumerate(VMD_RIVALS):
        if name == "VMD":
            (measurement,), seconds = timed(vmd_mlp.measure, [signals], recipe)
            modes = measurement.workings["modes"]
        else:
            every = [sifted(name, row) for row in range(len(signals.data))]
            modes = np.array([_first(imfs, settings.vmd_mlp.modes) for imfs, _ in every])
            seconds = sum(its for _, its in every)
        record["decomposing_time"][place] = seconds
        for number, indicator in enumerate(INDICATORS.values()):
            record["indicators"][place, number], record["indicator_time"][place, number] = timed(indicator, modes)

    clean, denoising_time = timed(denoise, signals.data[axis])
    for place, name in enumerate(CEEMDAN_RIVALS):
        imfs, record["sifting_time"][0, place] = sifted(name, axis)
        _add_entropies(record, (0, place), imfs, signals.data[axis], settings.ceemdan_dpc)
        imfs, seconds = timed(sift, name, clean, settings, depth)
        record["sifting_time"][1, place] = denoising_time + seconds
        _add_entropies(record, (1, place), imfs, clean, settings.ceemdan_dpc)
    return records


def _add_entropies(
    record: Any, where: tuple[int, int], imfs: Floats, signal: Floats, settings: CeemdanDpcSettings
) -> None:
    from humwatch.pipeline.kernels import entropy

    choice = choose_imfs(imfs[: settings.max_imfs], signal, settings.chosen_imfs)
    # The paper's Table 2, in the order of ENTROPIES.
    entropies = (
        partial(entropy.multiscale_sample_entropy, m=2, r=0.2),
        partial(entropy.multiscale_permutation_entropy, m=3),
        partial(entropy.multiscale_dispersion_entropy, m=settings.embedding, classes=settings.entropy_classes),
    )
    for number, function in enumerate(entropies):
        values, record["entropy_time"][where][number] = timed(partial(function, scales=settings.scales), choice.imfs)
        record["entropies"][where][number] = values.ravel()
    denoised, place = where
    if not denoised:
        record["correlations"][place] = np.nan
        record["correlations"][place, : len(choice.correlations)] = choice.correlations
        record["chosen"][place, choice.positions] = 1
        record["threshold"][place], record["over_threshold"][place] = choice.threshold, choice.over_threshold


def _first(imfs: Floats, count: int) -> Floats:
    """With zeros for any that a smooth signal lacks."""
    return np.pad(imfs[:count], ((0, max(count - len(imfs), 0)), (0, 0)))


def timed(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    start = time.thread_time()
    return function(*arguments), time.thread_time() - start
