"""A trained model, as a notebook uses it."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from humwatch.api.arrays import signal_windows, windows_for
from humwatch.api.dataset import Dataset
from humwatch.api.paths import PathName, path_of
from humwatch.api.verdicts import Analysis
from humwatch.daq.errors import InputError
from humwatch.daq.files.signal import Signal
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis import model as stored
from humwatch.pipeline.diagnosis.learning.reference import with_reference
from humwatch.pipeline.diagnosis.learning.score import Score
from humwatch.pipeline.diagnosis.methods.classifier import REFERENCE

Samples = Dataset | Signal | ArrayLike

log = logging.getLogger(__name__)


class Model(stored.Model):
    """What `train` and `load_model` give. It never changes, and `info` holds all that is known of it.

    A bare array is shaped (windows, channels, samples), and must be like the training data: the same rate, units and
    channels. `rate` is checked if it is given, and `channels` names rows that are in another order.
    """

    @classmethod
    def of_stored(cls, model: stored.Model) -> Self:
        return cls(model.info, model.arrays, model.id, model._members)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.info.classes

    @property
    def score(self) -> Score | None:
        """On held-out runs of its training data. A baseline has none."""
        return self.info.score

    def predict(
        self, X: Samples, *, rate: float | None = None, channels: Sequence[str] | None = None
    ) -> NDArray[np.str_]:
        """Each window's label, or else its state: `unknown`, `cannot_assess`, a baseline's `healthy` or `changed`."""
        return np.array([result.label or str(result.state) for result in self._analysis(X, rate, channels, cut=False)])

    def analyze(self, X: Samples, *, rate: float | None = None, channels: Sequence[str] | None = None) -> Analysis:
        """Each window's whole verdict. One long signal, shaped (channels, samples), is cut into windows."""
        return self._analysis(X, rate, channels, cut=True)

    def with_reference(
        self, healthy: Samples, *, rate: float | None = None, channels: Sequence[str] | None = None
    ) -> Self:
        """A copy of a relative model that compares with these healthy windows of one mounting."""
        if not self.info.settings.relative:
            raise InputError("A reference is for a model that was trained with relative=True, and this one was not.")
        return self.of_stored(with_reference(self, windows_in(healthy, self.info, rate, channels, cut=True)[0]))

    def save(self, path: PathName) -> None:
        """A model that is there already is kept as NAME.ID.SUFFIX, and any other file is left alone."""
        path = path_of("path", path)
        if (older := model_at(path)) is not None and older.id != self.id:
            older.save(kept := path.with_stem(f"{path.stem}.{older.id}"))
            log.info("The model that was at %s is kept as %s.", path, kept)
        super().save(path)

    def _analysis(self, X: Samples, rate: float | None, channels: Sequence[str] | None, *, cut: bool) -> Analysis:
        if self.info.settings.relative and REFERENCE not in self.arrays:
            raise InputError("This model is relative, and has no reference yet. Use model.with_reference(healthy).")
        windows, files = windows_in(X, self.info, rate, channels, cut=cut)
        return Analysis.of_windows(windows, [self], files)

    def __repr__(self) -> str:
        info, unarmed = self.info, f" Not armed: {self.why_not_armed}" if self.why_not_armed else ""
        signal = f"channels {', '.join(info.channel_names)} at {info.rate_hz:g} S/s"
        return f"<Model {self.id}: {self.method}, of {', '.join(info.classes)}; {signal}. {self.score_text}.{unarmed}>"


def windows_in(
    X: Samples, info: stored.ModelInfo | None, rate: float | None, channels: Sequence[str] | None, *, cut: bool
) -> tuple[list[Window], list[str]]:
    """The windows, and their files if those are known."""
    if isinstance(X, str | PathLike):
        raise InputError(f"{X} is a file's name, not samples. Use humwatch.analyze(file, model) or load_dataset.")
    if isinstance(X, Dataset | Signal) and (rate is not None or channels is not None):
        raise InputError(f"A {type(X).__name__} knows its own rate and channels. Leave them out.")
    if isinstance(X, Dataset):
        rows = X.rows()
        return [row.window for row in rows], [row.origin for row in rows]
    if info is None:
        raise InputError("Bare samples are analysed with a model, which tells how to take them. Give one.")
    return signal_windows(info, X) if isinstance(X, Signal) else windows_for(info, X, rate, channels, cut=cut), []


def load_model(path: PathName) -> Model:
    """Opens a model file, which executes no code."""
    return Model.of_stored(stored.load_model(path_of("path", path)))


def as_model(model: stored.Model | PathName) -> Model:
    if isinstance(model, stored.Model):
        return Model.of_stored(model)
    if not isinstance(model, str | PathLike):
        raise InputError(f"A model is what train or load_model gives, or a model file, not {type(model).__name__}.")
    return load_model(model)


def model_at(path: Path) -> stored.Model | None:
    """Refuses a path that cannot be written without loss. Call it before long work too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    try:
        return stored.load_model(path)
    except InputError:
        raise InputError(f"{path} exists and is not a model, so it is left alone. Choose another name.") from None
