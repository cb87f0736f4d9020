"""A trained model: what it is, what it fits, and the arrays that it learned."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from humwatch.daq.atomic import write_atomically
from humwatch.daq.errors import InputError
from humwatch.daq.stream import MAX_WINDOW_VALUES, Stream, Window
from humwatch.pipeline.diagnosis import model_file
from humwatch.pipeline.diagnosis.features.centred import Centred
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Signals, signal_rows
from humwatch.pipeline.diagnosis.learning.arming import why_not_armed
from humwatch.pipeline.diagnosis.methods.interface import Arrays, Measurement, Method, ModelInfo, Recipe
from humwatch.pipeline.diagnosis.methods.registry import METHODS, Cost, method_named
from humwatch.pipeline.diagnosis.model_binding import Misfit, bound_rows, channel_misfit, timing_misfit
from humwatch.pipeline.diagnosis.operating_tags import signals_for
from humwatch.pipeline.diagnosis.verdict import Verdict

__all__ = ["Model", "ModelInfo", "Passed", "load_model"]

# A measurement that several models start from is taken once for a window, and dies with it.
_SHARED: WeakKeyDictionary[Window, dict[object, Measurement]] = WeakKeyDictionary()


class Passed(NamedTuple):
    """A window that the gate lets a model judge."""

    window: Window
    # The channels that must not be read.
    failed: Collection[str] = ()
    centred: Centred | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """Never changes, so threads can share it."""

    info: ModelInfo
    arrays: Arrays = field(repr=False)
    # A hash of the content.
    id: str
    _members: model_file.Members = field(repr=False)

    @classmethod
    def of(cls, info: ModelInfo, arrays: Arrays) -> "Model":
        """Goes through the file's form, so that a fresh model judges exactly as it will once saved and loaded."""
        return _model_from(model_file.members_of(info, arrays), Path("the new model"))

    @property
    def method(self) -> str:
        return self.info.method

    @property
    def _method(self) -> Method:
        return method_named(self.method)

    @property
    def cost(self) -> Cost:
        return METHODS[self.method].cost

    @property
    def validated(self) -> bool:
        return self.info.score is None or self.info.score.validated

    @cached_property
    def why_not_armed(self) -> str | None:
        """None for a model that is armed by default: one whose record supports it, or that a person approved."""
        return None if self.info.score is None else why_not_armed(self.info.score, self.info.data_hashes.values())

    @property
    def score_text(self) -> str:
        if self.info.score is not None:
            return self.info.score.text
        line = f"Approved baseline of {self.info.windows:,} windows, its limit set on windows that it did not fit"
        if left_out := int(self.arrays.get("left_out", [0])[0]):
            line += f"; {left_out:,} left out as disturbed"
        return f"{line}; simulated data" if self.info.simulated else line

    def save(self, path: Path | str) -> None:
        write_atomically(Path(path), model_file.pack(self._members))

    def check_fits(self, stream: Stream) -> None:
        self.rows(stream)

    def rows(self, stream: Stream) -> list[int]:
        """The stream's channels that the model reads, in the model's order. Refuses a stream that does not fit."""
        info, rows = self.info, bound_rows(stream, self.info.selectors, self.info.channel_names)
        misfit = timing_misfit(info, stream)
        if info.simulated and not stream.simulated:
            misfit = Misfit("simulated data", "measured data", "Train a model on recordings of this machine.")
        if not (misfit or rows):
            names = ", ".join(stream.channels[row].name for row in signal_rows(stream))
            fix = "Name them alike, or train with --channels globs."
            wanted = info.channel_names if len(info.channel_names) > len(info.selectors) else info.selectors
            misfit = Misfit(f"the channels {', '.join(wanted)}", names, fix)
        if misfit := misfit or channel_misfit(info, stream, rows):
            learned, found, fix = misfit
            raise InputError(f"The {self.method} model was trained on {learned}, and this signal has {found}. {fix}")
        return rows

    @property
    def judges_each_channel(self) -> bool:
        return self._method.judges_each_channel

    @cached_property
    def kind(self) -> str:
        """Models of one kind fit the same streams and measure them alike. They differ only in what they learned."""
        return self.info.model_dump_json(include={*Recipe.model_fields, "method", "selectors", "simulated"})

    def verdicts(self, measurements: Sequence[Measurement], channels: list[str]) -> list[Verdict]:
        """`channels` names the model's axes as the windows spell them."""
        return self._method.verdicts(self.arrays, measurements, self.info, channels)

    def explain(self, window: Window, failed: Collection[str] = ()) -> Arrays:
        """What the console's Why view draws. The channels are as for `measure`."""
        passed = Passed(window, failed if self.judges_each_channel else ())
        return self._method.explain(self.arrays, self.measure([passed], self.rows(window.stream))[0], self.info)

    def features(self, window: Window) -> np.ndarray:
        """As measured, before any reference. The window must have passed the gate."""
        return self.measure([Passed(window)], self.rows(window.stream))[0].features

    def warm_up(self) -> None:
        """Loads the kernels and prepares the noise modes, so that the first window is as quick as the rest."""
        info = self.info
        if info.engine == "fast":
            data = np.random.default_rng(0).normal(size=(len(info.units), info.window_samples))
            self._method.measure([Signals(data, info.rate_hz, info.mains_hz, np.ones(len(OPERATING)))], info)

    def measure(self, batch: Sequence[Passed], rows: list[int]) -> list[Measurement]:
        """For windows that are alike in form, and whose streams have these `rows`.

        Every channel but a window's `failed` must have passed the gate, which `judge` sees to.
        """
        method, info = self._method, self.info
        recipe = method.sharing_key and method.sharing_key(info)
        kind = recipe, *rows, info.operating_names, info.tags and info.operating_units
        slots = [(_SHARED.setdefault(its.window, {}) if recipe else {}, (kind, *its.failed)) for its in batch]
        if missing := [
            (its, shared, key) for its, (shared, key) in zip(batch, slots, strict=True) if key not in shared
        ]:
            signals = [signals_for(its.window, rows, info, its.failed, its.centred) for its, _, _ in missing]
            for (_, shared, key), measurement in zip(missing, method.measure(signals, info), strict=True):
                shared[key] = measurement
        return [shared[key] for shared, key in slots]


def load_model(path: Path | str) -> Model:
    return _model_from(model_file.unpack(Path(path)), Path(path))


def _model_from(members: model_file.Members, path: Path) -> Model:
    info, arrays = model_file.contents(members, path)
    try:
        arrays = _checked(info, arrays)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise model_file.damaged(path, error) from None
    return Model(info, arrays, model_file.content_id(members), members)


def _checked(info: ModelInfo, arrays: Arrays) -> Arrays:
    """Judges one made-up window, so that arrays that do not belong together fail now and not in the worker."""
    if not 0 < info.rate_hz * info.window_seconds * len(info.units) <= MAX_WINDOW_VALUES:
        raise ValueError("its rate, window or channels are out of range")
    if info.healthy not in (None, *info.classes) or len(info.operating) != len(info.operating_units):
        raise ValueError("its classes or channels disagree")
    method = method_named(info.method)
    arrays = method.up_to_date(arrays, info)
    method.classify(arrays, features := np.ones((1, method.feature_count(info))), info)
    if info.settings.relative and len(arrays.get("reference", features[0])) != features.shape[1]:
        raise ValueError("its reference is of other features")
    if any(
        name.endswith("classes") and not np.isin(its, range(len(info.classes))).all() for name, its in arrays.items()
    ):
        raise ValueError("its arrays name a class that it does not list")
    return arrays
