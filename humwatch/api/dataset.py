"""Labelled windows in memory."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from humwatch.api.arrays import by_channel, channel_names, channels_of, samples_of, singles, stream_of
from humwatch.api.frames import Tabular
from humwatch.api.paths import PathName
from humwatch.api.recordings import Frame, Reading, Recordings, cell_text, read_options, refuse_reading
from humwatch.daq.errors import InputError
from humwatch.daq.files.signal import MAX_VALUES
from humwatch.daq.stream import Stream, Window
from humwatch.pipeline.batch.executor.base import on_threads
from humwatch.pipeline.diagnosis.batches import batches_of
from humwatch.pipeline.diagnosis.channel_names import places_of
from humwatch.pipeline.diagnosis.features.signals import signal_rows
from humwatch.pipeline.diagnosis.learning.channels import ChannelMatcher
from humwatch.pipeline.diagnosis.learning.classes import label_key, natural_order
from humwatch.pipeline.diagnosis.learning.examples import Example, Report, unreported
from humwatch.pipeline.diagnosis.learning.manifest import one_spelling
from humwatch.pipeline.diagnosis.learning.table import checked_rows
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model_binding import recipe_for
from humwatch.pipeline.diagnosis.quality.gate import inspect_all

MOST_CLASSES_SHOWN = 12

log = logging.getLogger(__name__)


class Dataset(Tabular):
    """Windows with their labels and runs. `load_dataset` and `simulate` make one, and so can you, from arrays.

    `X` is shaped (windows, channels, samples), or (windows, samples) for one channel. Labels become text. Windows of
    one run in `groups` share a mounting or a sitting, and are held out together; with no groups, all are one run.
    Name the `channels` and `units` as a monitor's settings do, if it is to use the model.
    """

    X: NDArray[np.float32]
    y: NDArray[np.str_]
    groups: NDArray[np.str_]

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        rate: float,
        channels: Sequence[str] | None = None,
        units: str | Sequence[str] = "",
        mains: float | None = None,
        simulated: bool = False,
    ) -> None:
        data = singles(by_channel(samples_of(X)))
        layout = channels_of(channel_names(channels, data.shape[1]), units)
        stream = stream_of(layout, rate, data.shape[2], mains, simulated=simulated)
        labels = _texts("y", y, len(data), label_key)
        runs = ["1"] * len(data) if groups is None else _texts("groups", groups, len(data), str.casefold)
        windows = (Window(stream, row, samples) for row, samples in enumerate(data))
        self._hold(list(map(Example, windows, labels, runs)), data, "arrays", ())

    @classmethod
    def of_examples(cls, examples: Iterable[Example], source: str, selectors: tuple[str, ...] = ()) -> Self:
        whole: list[Example] = []
        broken: list[tuple[int, Example]] = []

        def whole_samples() -> Iterator[NDArray[np.float32]]:
            values = 0
            for example in _in_one_order(examples, selectors):
                window = example.window
                if (values := values + window.data.size) > MAX_VALUES:
                    raise InputError(
                        f"{source} holds over {MAX_VALUES:,} values, too many to load. `train` and `evaluate` take "
                        "the manifest itself, and read it a piece at a time."
                    )
                if window.lost_samples or not np.isfinite(window.data).all():
                    broken.append((len(whole), example))
                else:
                    whole.append(_without_samples(example))
                    yield window.data

        if (first := next(samples := whole_samples(), None)) is None:
            raise InputError(f"Every window of {source} has a gap or missing samples.")
        # One array grows as the files are read, so the samples are never held twice.
        data: NDArray[Any] = np.fromiter(chain([first], samples), np.dtype((np.float32, first.shape)))
        if broken:
            log.warning("%d windows have a gap or missing samples, and are not in X.", len(broken))
        (dataset := cls.__new__(cls))._hold(whole, data, source, selectors, broken)
        return dataset

    def _hold(
        self,
        examples: list[Example],
        data: NDArray[np.float32],
        source: str,
        selectors: tuple[str, ...],
        broken: Sequence[tuple[int, Example]] = (),
    ) -> None:
        self.X, self.source, self.selectors = data, source, selectors
        self.y, self.groups = np.array([its.label for its in examples]), np.array([its.run for its in examples])
        self._examples = list(map(_without_samples, examples))
        # Each with the row that it stands before. Training counts them among what the gate keeps out.
        self._broken = broken

    @property
    def _stream(self) -> Stream:
        return self._examples[0].window.stream

    @property
    def rate_hz(self) -> float:
        return self._stream.rate_hz

    @property
    def mains_hz(self) -> float | None:
        return self._stream.mains_hz

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self._stream.channels)

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(channel.unit for channel in self._stream.channels)

    @property
    def simulated(self) -> bool:
        return any(example.window.stream.simulated for example in self._examples)

    @property
    def labels(self) -> list[str]:
        """Each label once, in natural order."""
        return sorted(set(map(str, self.y)), key=natural_order)

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Whether the quality gate finds each window fit to learn from, on all its channels."""
        batches = batches_of(example.window for example in self.rows())
        return np.concatenate(list(on_threads(partial(_usable, batch) for batch in batches)))

    def rows(self) -> list[Example]:
        """From `X`, `y` and `groups` as they are now, so a change to them counts."""
        shape = len(self), len(self.channels), self._stream.window_samples
        if np.shape(self.X) != shape:
            raise InputError(f"X was {shape} and is now {np.shape(self.X)}. Make a new Dataset, or index this one.")
        labels, runs = _texts("y", self.y, len(self), label_key), _texts("groups", self.groups, len(self), str.casefold)
        return [
            replace(example, window=replace(example.window, data=singles(data)), label=label, run=run)
            for example, data, label, run in zip(self._examples, self.X, labels, runs, strict=True)
        ]

    def examples(self, report: Report = unreported) -> Iterable[Example]:
        """The rows, with the broken windows in their places."""
        examples = self.rows()
        for row, example in reversed(self._broken):
            examples.insert(row, example)
        return examples

    def to_dict(self) -> dict[str, list[Any]]:
        return {
            "file": [example.origin for example in self._examples],
            "run": list(map(str, self.groups)),
            "window": [example.window.index for example in self._examples],
            "time": [example.window.time for example in self._examples],
            "label": list(map(str, self.y)),
        }

    def __len__(self) -> int:
        return len(self._examples)

    def __getitem__(self, windows: ArrayLike | slice) -> Self:
        """Some of the windows, as in `d[d.groups != "monday"]`."""
        chosen = np.atleast_1d(np.arange(len(self))[windows])  # type: ignore[index]
        if not len(chosen):
            raise InputError("That chooses no window. Labels and runs are text, so compare them with text.")
        examples, part = self.rows(), self.__new__(type(self))
        part._hold([examples[row] for row in chosen], singles(self.X[chosen]), f"part of {self.source}", self.selectors)
        return part

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.X, dtype, copy=copy)

    def __repr__(self) -> str:
        counts, labels = Counter(map(str, self.y)), self.labels
        classes = [f"{label} ({counts[label]})" for label in labels[:MOST_CLASSES_SHOWN]]
        return (
            f"<Dataset: {len(self):,} {'simulated ' * self.simulated}windows of {self._stream.window_seconds:g} s at "
            f"{self.rate_hz:g} S/s in {len(set(self.groups))} run(s); channels {', '.join(self.channels)}; "
            f"labels {', '.join(classes)}{' ...' * (len(labels) > len(classes))}>"
        )


LabelledData = Dataset | Recordings | PathName | Frame


def load_dataset(manifest: PathName | Frame, **reading: Unpack[Reading]) -> Dataset:
    """Reads a manifest, a folder with a folder for each class, or a data frame with the columns path, label and run.

    The options are those of the command line, such as `rate`, `channels`, `window`, `mains` and `resample`.
    """
    recordings = Recordings.listed(manifest, read_options(reading))
    return Dataset.of_examples(recordings.examples(unreported), recordings.source, recordings.selectors)


def labelled(data: LabelledData, reading: Reading) -> Dataset | Recordings:
    if not isinstance(data, Dataset | Recordings):
        return Recordings.listed(data, read_options(reading))
    refuse_reading(reading)
    return data


def _usable(windows: list[Window]) -> list[bool]:
    return [not quality.unfit_to_learn for quality in inspect_all(windows)]


def _without_samples(example: Example) -> Example:
    return replace(example, window=replace(example.window, data=np.empty((0, 0), np.float32)))


def _texts(name: str, values: ArrayLike, count: int, key: Callable[[str], str]) -> list[str]:
    """Spelled as a manifest's would be."""
    array = np.asarray(values)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"{name} has the shape {array.shape}, and must have one entry for each of {count} windows.")
    texts = list(map(cell_text, array.ravel()))
    if "" in texts:
        raise InputError(f"{name}[{texts.index('')}] is missing. Every window needs one.")
    seen: dict[str, str] = {}
    spellings = {text: one_spelling(text, seen, key) for text in dict.fromkeys(texts)}
    return [spellings[text] for text in texts]


def _in_one_order(examples: Iterable[Example], selectors: tuple[str, ...]) -> Iterator[Example]:
    """With the first file's channels in its order, matched by name as training matches them."""
    first = stream = None
    for example in examples:
        window = example.window
        if first is None:
            first, matcher = example, ChannelMatcher(window.stream, selectors)
            recipe = recipe_for(window.stream, matcher.rows(window.stream), TrainingSettings(), operating=False)
        if window.stream is not stream:
            stream, model = window.stream, first.window.stream
            found = dict(zip(matcher.rows(model), checked_rows(example, first, matcher, recipe), strict=True))
            found |= _other_rows(first, example)
            rows = [found[row] for row in range(len(model.channels))]
            ordered = replace(stream, channels=tuple(stream.channels[row] for row in rows))
        clipped = tuple(window.clipped[row] for row in rows) if window.clipped else ()
        echoes = tuple(echo._replace(row=rows.index(echo.row)) for echo in window.echoes if echo.row in rows)
        yield replace(
            example, window=replace(window, stream=ordered, data=window.data[rows], clipped=clipped, echoes=echoes)
        )
    if first is not None:
        matcher.selectors()


def _other_rows(first: Example, example: Example) -> dict[int, int]:
    """Where each of the first file's supply channels and the like lies in this one."""
    streams = first.window.stream, example.window.stream
    wanted, present = (
        {channel.name: row for row, channel in enumerate(its.channels) if row not in signal_rows(its)}
        for its in streams
    )
    places = places_of(list(wanted), list(present))
    if places is None or streams[0].window_samples != streams[1].window_samples:
        one, other = (f"{its.window_samples} samples of {', '.join(c.name for c in its.channels)}" for its in streams)
        raise InputError(
            f"The windows do not fit one array: {first.origin} has {one}, and {example.origin} has {other}. Choose the "
            "channels that all have, or resample to one rate."
        )
    return dict(zip(wanted.values(), (list(present.values())[place] for place in places), strict=True))
