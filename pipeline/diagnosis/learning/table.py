"""Gates and measures every example once, and keeps only the features."""

import hashlib
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from operator import call, length_hint
from typing import Any

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Channel, Window
from humwatch.pipeline.diagnosis.batches import batch_size, in_batches
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.channels import ChannelMatcher
from humwatch.pipeline.diagnosis.learning.classes import Classes, label_key, natural_order
from humwatch.pipeline.diagnosis.learning.examples import Example, Report, unreported
from humwatch.pipeline.diagnosis.learning.predictions import COPY, WindowPrediction
from humwatch.pipeline.diagnosis.methods.interface import Integers, Labelled, Measure, Recipe
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.model_binding import Misfit, channel_misfit, recipe_for, rows_to_gate, timing_misfit
from humwatch.pipeline.diagnosis.operating_tags import signals_for, tag_troubles
from humwatch.pipeline.diagnosis.quality.gate import inspect_all
from humwatch.pipeline.diagnosis.verdict import Reason, State

# Gives each task's result, in order, as an executor's `map` does.
MapTasks = Callable[[Iterable[Callable[[], Any]]], Iterable[Any]]
IN_TURN: MapTasks = partial(map, call)
# The array in which a model keeps the digests of the windows that it learned from.
TRAINED_ON = "trained_on"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """One row per window that passed the gate."""

    recipe: Recipe
    selectors: tuple[str, ...]
    simulated: bool
    # By the name of what measured them.
    features: dict[str, Floats]
    labels: list[str]
    run_names: tuple[str, ...]
    runs: Integers
    # How many windows the gate kept out.
    gated: dict[Reason, int]
    # SHA-256 of each run's labels and samples.
    data_hashes: dict[str, str]
    # Every channel of the first window, read or not.
    inputs: tuple[Channel, ...]
    # Every window, with the reason for any that has no row; and for each row, its place among them.
    windows: list[WindowPrediction]
    places: Integers
    # 64 bits of the SHA-256 of each row's samples.
    digests: Integers
    # What numeric labels count, if the data says.
    severity_unit: str
    # How many windows became references, once the features have been made relative.
    reference_windows: int = 0

    def labelled(self, name: str, classes: Classes) -> Labelled:
        healthy = None if classes.healthy is None else classes.healthy_position
        return Labelled(self.features[name], classes.positions(self.labels), self.runs, classes.amounts, healthy)


def measure_examples(
    examples: Iterable[Example],
    measures: Mapping[str, Measure],
    settings: TrainingSettings,
    *,
    operating: bool = False,
    tags: bool = False,
    model: Model | None = None,
    weight: int | None = None,
    report: Report = unreported,
    map_tasks: MapTasks = IN_TURN,
) -> FeatureTable:
    """`operating` says that the measures read current, voltage and temperature, where the windows have them.

    With a `model`, the windows are read as that model reads them, and must fit it. `weight` is that of the
    costliest measure, and sizes the tasks; with none, each window is a task.
    """
    total, remaining = length_hint(examples), iter(examples)
    if (first := next(remaining, None)) is None:
        raise InputError("There are no windows to learn from.")
    stream = first.window.stream
    matcher = ChannelMatcher(stream, () if model else settings.channels)
    recipe = model.info if model else recipe_for(stream, matcher.rows(stream), settings, operating=operating, tags=tags)
    windows: list[WindowPrediction] = []
    places: list[int] = []
    digests = bytearray()
    # These grow in place, where stacking a list of rows would take twice the memory.
    features = {name: bytearray() for name in measures}
    severity_units: set[str] = set()
    gated: dict[str, Counter[Reason]] = {}
    hashes: dict[str, hashlib._Hash] = {}
    spellings: dict[str, str] = {}
    # A copy that is held out while its original is learned would vouch for any model.
    first_seen_in: dict[tuple[str, bytes], str] = {}
    copied: Counter[str] = Counter()
    handed_out: deque[tuple[Example, bytes]] = deque()

    def checked() -> Iterator[tuple[Window, list[int]]]:
        for example in chain([first], remaining):
            rows = _model_rows(example, model) if model else checked_rows(example, first, matcher, recipe)
            example = replace(example, label=spellings.setdefault(label_key(example.label), example.label))
            handed_out.append((example, example.window.data[rows].tobytes()))
            yield example.window, rows

    ready, size = checked(), max(batch_size(first.window) // weight, 1) if weight else 1
    tasks = (partial(_measure, [one, *islice(ready, size - 1)], recipe, measures) for one in ready)
    for done, outcome in enumerate(chain.from_iterable(map_tasks(tasks)), 1):
        example, samples = handed_out.popleft()
        window, label, run, digest = example.window, example.label, example.run, hashlib.sha256(samples).digest()
        entry = WindowPrediction(example.origin, run, window.index, window.time, window.stream.simulated, label)
        severity_units.add(example.severity_unit)
        if first_seen_in.setdefault((label, digest), run) != run:
            copied[run] += 1
            windows.append(entry._replace(reason=COPY))
            continue
        hashes.setdefault(run, hashlib.sha256()).update(label.encode() + samples)
        if isinstance(outcome, Reason):
            gated.setdefault(label, Counter())[outcome] += 1
            windows.append(entry._replace(state=State.CANNOT_ASSESS, reason=outcome))
        else:
            places.append(len(windows))
            windows.append(entry)
            digests += digest[:8]
            for name, row in outcome.items():
                features[name] += np.asarray(row, np.float64).tobytes()
        if total:
            report("Measuring windows", done, max(total, done))

    labels, runs = [windows[place].label for place in places], [windows[place].run for place in places]
    if copied:
        log.warning(
            "%d windows of %s are copies of another run's, and are left out.", copied.total(), ", ".join(copied)
        )
    _tell_of_gated(gated, set(labels), len(windows))
    if len(severity_units := severity_units - {""}) > 1:
        raise InputError(f"The labels count both {' and '.join(sorted(severity_units))}. Give one severity_unit.")
    run_names = {run: place for place, run in enumerate(sorted(set(runs), key=natural_order))}
    return FeatureTable(
        recipe=recipe,
        selectors=model.info.selectors if model else matcher.selectors(),
        simulated=any(entry.simulated for entry in windows),
        features={name: np.frombuffer(its).reshape(len(places), -1) for name, its in features.items()},
        labels=labels,
        run_names=tuple(run_names),
        runs=np.array([run_names[run] for run in runs]),
        gated=dict(sum(gated.values(), Counter())),
        data_hashes={run: digest.hexdigest() for run, digest in hashes.items()},
        inputs=stream.channels,
        windows=windows,
        places=np.array(places),
        digests=np.frombuffer(digests, "<i8"),
        severity_unit="".join(severity_units),
    )


def _model_rows(example: Example, model: Model) -> list[int]:
    try:
        return model.rows(example.window.stream)
    except InputError as error:
        raise InputError(f"{example.origin}: {error}".removeprefix(": ")) from None


def checked_rows(example: Example, first: Example, matcher: ChannelMatcher, recipe: Recipe) -> list[int]:
    stream = example.window.stream
    rows = matcher.rows(stream)
    misfit = timing_misfit(recipe, stream) or channel_misfit(recipe, stream, rows)
    if not rows:
        names = ", ".join(channel.name for channel in stream.channels)
        misfit = Misfit(f"the channels {', '.join(matcher.names)}", names, "Name them alike.")
    if misfit:
        one, other = (each.origin or f"run {each.run} of {each.label}" for each in (first, example))
        learned, found, fix = misfit
        raise InputError(f"The recordings differ: {one} has {learned}, and {other} has {found}. {fix}")
    return rows


def _measure(
    batch: list[tuple[Window, list[int]]], recipe: Recipe, measures: Mapping[str, Measure]
) -> list[dict[str, Floats] | Reason]:
    """Each window's features, or the reason why the gate keeps it out."""
    windows = [window for window, _ in batch]

    def alike(places: list[int]) -> list[dict[str, Floats] | Reason]:
        some, rows = [windows[place] for place in places], batch[places[0]][1]
        gated, signals = rows_to_gate(some[0].stream, rows, recipe), []
        outcomes: list[dict[str, Floats] | Reason] = []
        for window, quality in zip(some, inspect_all(some), strict=True):
            if problems := quality.of(window.stream, gated).unfit_to_learn:
                outcomes.append(next(iter(problems.values())))
            elif tag_troubles(window, recipe):
                outcomes.append(Reason.STALE)
            else:
                outcomes.append({})
                signals.append(signals_for(window, rows, recipe, centred=quality.centred))
        passed = [outcome for outcome in outcomes if isinstance(outcome, dict)]
        for name, measure in measures.items() if passed else ():
            for features, measurement in zip(passed, measure(signals, recipe), strict=True):
                features[name] = measurement.features
        return outcomes

    return in_batches(windows, alike)


def _tell_of_gated(gated: dict[str, Counter[Reason]], labels_kept: set[str], windows: int) -> None:
    def listed(counts: Counter[Reason]) -> str:
        return ", ".join(f"{count} {reason}" for reason, count in counts.most_common())

    for label, counts in gated.items():
        if label not in labels_kept and Reason.STALE in counts:
            raise InputError(
                f"No usable window labelled {label} has all its tags good. `humwatch info` shows which fail."
            )
        if label not in labels_kept:
            raise InputError(
                f"The quality gate rejects every window labelled {label} ({listed(counts)}). Record it again, leave a "
                "bad channel out with --channels, or drop --mains if this is not a transformer's vibration."
            )
    if counts := sum(gated.values(), Counter()):
        log.info("The quality gate keeps out %d of %d windows: %s.", counts.total(), windows, listed(counts))
