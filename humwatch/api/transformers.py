"""The methods' features as scikit-learn transformers. Each window is measured alone, so nothing leaks between folds."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from humwatch.api.arrays import by_channel, channel_names, checked_mains, samples_of
from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.batches import VALUES_PER_BATCH
from humwatch.pipeline.diagnosis.features.centred import centre
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Floats, Signals
from humwatch.pipeline.diagnosis.methods import spectral
from humwatch.pipeline.diagnosis.methods.interface import Recipe
from humwatch.pipeline.diagnosis.methods.registry import cost_of, method_named
from humwatch.pipeline.diagnosis.methods.settings import (
    CeemdanDpcSettings,
    SpectralSettings,
    TrainingSettings,
    VmdMlpSettings,
)
from humwatch.pipeline.kernels.checks import number, require_finite
from humwatch.pipeline.kernels.threads import for_each, thread_count
from humwatch.settings import describe_problem

VMD, CEEMDAN, SPECTRAL = VmdMlpSettings(), CeemdanDpcSettings(), SpectralSettings()


class _Features(TransformerMixin, BaseEstimator):
    """Fitting learns only the windows' shape, and `transform` works without it."""

    _method: ClassVar[str]
    rate: float
    channels: Sequence[str] | None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        windows = by_channel(samples_of(X))
        self.recipe_ = self._recipe(windows.shape)
        self.n_features_in_ = np.shape(X)[1]
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """From (windows, channels, samples) or (windows, samples) to (windows, features)."""
        if not np.isfinite(array := samples_of(X)).all():
            require_finite("X", array.astype(np.float64))
        windows = by_channel(array)
        recipe = self._recipe(windows.shape)
        fitted = getattr(self, "recipe_", recipe)
        if (fitted.channel_names, fitted.window_samples) != (recipe.channel_names, recipe.window_samples):
            raise InputError(
                f"X has the shape {array.shape}, and {type(self).__name__} was fitted to windows of "
                f"{len(fitted.channel_names)} channel(s) and {fitted.window_samples} samples."
            )
        features = np.empty((len(windows), len(self._names(recipe))))
        size = max(VALUES_PER_BATCH // windows[0].size // cost_of(self._method).weight, 1)

        def measure(part: int) -> None:
            rows = slice(part * size, (part + 1) * size)
            features[rows] = self._measure(centre(windows[rows])[0], recipe)

        for_each(measure, -(-len(windows) // size), thread_count(None))
        return features

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self._names(self.recipe_), object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _recipe(self, shape: tuple[int, ...]) -> Recipe:
        # A grid made with NumPy holds its own kinds of number.
        own = {name: its.item() if isinstance(its, np.generic) else its for name, its in self.get_params().items()}
        rate, mains = number("rate", own.pop("rate"), zero=False), checked_mains(own.pop("mains", None))
        names, seed = channel_names(own.pop("channels"), shape[1]), own.pop("seed", 0)
        try:
            settings = TrainingSettings.model_validate({"seed": seed, method_named(self._method).settings_table: own})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{describe_problem(problem | {'loc': problem['loc'][-1:]})}.") from None
        return Recipe(
            rate_hz=rate,
            window_seconds=shape[2] / rate,
            mains_hz=mains,
            channel_names=tuple(names),
            units=("",) * len(names),
            settings=settings,
        )

    def _measure(self, windows: Floats, recipe: Recipe) -> Floats:
        batch = [Signals(data, recipe.rate_hz, recipe.mains_hz, np.full(len(OPERATING), np.nan)) for data in windows]
        return np.array([its.features for its in method_named(self._method).measure(batch, recipe)])

    def _names(self, recipe: Recipe) -> list[str]:
        raise NotImplementedError


class VmdFeatures(_Features):
    """The energy and the kurtosis of each channel's VMD modes, as `vmd-mlp` takes them.

    With `mains`, the modes start at its even harmonics. `channels` only names the features.
    """

    _method = "vmd-mlp"

    def __init__(
        self,
        rate: float,
        *,
        modes: int = VMD.modes,
        alpha: float = VMD.alpha,
        tol: float = VMD.tol,
        max_iter: int = VMD.max_iter,
        mains: float | None = None,
        channels: Sequence[str] | None = None,
    ) -> None:
        self.rate, self.mains, self.channels = rate, mains, channels
        self.modes, self.alpha, self.tol, self.max_iter = modes, alpha, tol, max_iter

    def _names(self, recipe: Recipe) -> list[str]:
        places = product(("energy", "kurtosis"), recipe.channel_names, range(recipe.settings.vmd_mlp.modes))
        return [f"{channel}_mode{mode + 1}_{kind}" for kind, channel, mode in places]


class CeemdanFeatures(_Features):
    """For each channel, what `ceemdan-dpc` takes of one: the multiscale dispersion entropy of the IMFs that follow it
    best, and its level. `channels` only names the features.
    """

    _method = "ceemdan-dpc"

    def __init__(
        self,
        rate: float,
        *,
        trials: int = CEEMDAN.trials,
        noise: float = CEEMDAN.noise,
        sifts: int = CEEMDAN.sifts,
        max_imfs: int = CEEMDAN.max_imfs,
        chosen_imfs: int = CEEMDAN.chosen_imfs,
        scales: int = CEEMDAN.scales,
        embedding: int = CEEMDAN.embedding,
        entropy_classes: int = CEEMDAN.entropy_classes,
        seed: int = 0,
        channels: Sequence[str] | None = None,
    ) -> None:
        self.rate, self.seed, self.channels = rate, seed, channels
        self.trials, self.noise, self.sifts, self.max_imfs = trials, noise, sifts, max_imfs
        self.chosen_imfs, self.scales = chosen_imfs, scales
        self.embedding, self.entropy_classes = embedding, entropy_classes

    def _measure(self, windows: Floats, recipe: Recipe) -> Floats:
        return super()._measure(windows.reshape(-1, 1, windows.shape[2]), recipe).reshape(len(windows), -1)

    def _names(self, recipe: Recipe) -> list[str]:
        settings = recipe.settings.ceemdan_dpc
        places = product(range(settings.chosen_imfs), range(settings.scales))
        own = [*(f"imf{imf + 1}_entropy{scale + 1}" for imf, scale in places), "log_rms"]
        return [f"{channel}_{name}" for channel in recipe.channel_names for name in own]


class SpectralFeatures(_Features):
    """The fingerprint that `spectral` takes: each channel's levels in bands, its shape, and how the channels couple.

    With `mains`, also its harmonics and the established indicators. `channels` only names the features.
    """

    _method = "spectral"

    def __init__(
        self,
        rate: float,
        *,
        bands: int = SPECTRAL.bands,
        mains: float | None = None,
        channels: Sequence[str] | None = None,
    ) -> None:
        self.rate, self.bands, self.mains, self.channels = rate, bands, mains, channels

    def _names(self, recipe: Recipe) -> list[str]:
        layout, channels = spectral.layout_for(recipe), recipe.channel_names
        own = [
            *(f"line_{hz:g}hz" for hz in layout.line_hz),
            *(f"band_{low:g}_{high:g}hz" for low, high in pairwise(layout.band_edges_hz)),
            *(name.lower().replace(" ", "_").replace("/", "_") for name in layout.indicators),
        ]
        pairs = [f"{channels[a]}_{channels[b]}_{part}" for part in ("in_phase", "quadrature") for a, b in layout.pairs]
        return [f"{channel}_{name}" for channel in channels for name in own] + pairs
