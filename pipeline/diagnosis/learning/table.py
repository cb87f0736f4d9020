"""Gates and measures every example once, and keeps only the features."""

import hashlib
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import call, length_hint
from typing import Any

import numpy as np

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.channels import ChannelMatcher
from humwatch.pipeline.diagnosis.learning.classes import Classes, label_key, natural_order
from humwatch.pipeline.diagnosis.learning.examples import Example, Report, unreported
from humwatch.pipeline.diagnosis.methods.interface import Integers, Labelled, Measure, Recipe
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model_binding import Misfit, channel_misfit, recipe_for, rows_to_gate, timing_misfit
from humwatch.pipeline.diagnosis.operating_tags import signals_for, tag_troubles
from humwatch.pipeline.diagnosis.quality.gate import inspect
from humwatch.pipeline.diagnosis.verdict import Reason

# Gives each task's result, in order, as an executor's `map` does.
MapTasks = Callable[[Iterable[Callable[[], Any]]], Iterable[Any]]
IN_TURN: MapTasks = partial(map, call)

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
    # How many windows became references, once the features have been made relative.
    reference_windows: int = 0

    def labelled(self, name: str, classes: Classes) -> Labelled:
        position = {label: place for place, label in enumerate(classes.names)}
        named, healthy = np.array([position[x] for x in self.labels]), position.get(classes.healthy or "")
        return Labelled(self.features[name], named, self.runs, classes.amounts, healthy)


def measure_examples(
    examples: Iterable[Example],
    measures: Mapping[str, Measure],
    settings: TrainingSettings,
    *,
    operating: bool = False,
    tags: bool = False,
    report: Report = unreported,
    map_tasks: MapTasks = IN_TURN,
) -> FeatureTable:
    """`operating` says that the measures read current, voltage and temperature, where the windows have them."""
    total, remaining = length_hint(examples), iter(examples)
    if (first := next(remaining, None)) is None:
        raise InputError("There are no windows to learn from.")
    matcher = ChannelMatcher(first.window.stream, settings.channels)
    recipe = recipe_for(
        first.window.stream, matcher.rows(first.window.stream), settings, operating=operating, tags=tags
    )
    kept: list[tuple[str, str, dict[str, Floats]]] = []
    gated: dict[str, Counter[Reason]] = {}
    hashes: dict[str, hashlib._Hash] = {}
    spellings: dict[str, str] = {}
    # A copy that is held out while its original is learned would vouch for any model.
    first_seen_in: dict[bytes, str] = {}
    copied: Counter[str] = Counter()
    simulated, done = False, 0
    handed_out: deque[tuple[Example, bytes]] = deque()

    def tasks() -> Iterator[Callable[[], dict[str, Floats] | Reason]]:
        for example in chain([first], remaining):
            rows = _checked_rows(example, first, matcher, recipe)
            example = replace(example, label=spellings.setdefault(label_key(example.label), example.label))
            handed_out.append((example, example.label.encode() + example.window.data[rows].tobytes()))
            yield partial(_measure, example.window, rows, recipe, measures)

    for done, outcome in enumerate(map_tasks(tasks()), 1):
        example, content = handed_out.popleft()
        simulated |= example.window.stream.simulated
        if first_seen_in.setdefault(hashlib.sha256(content).digest(), example.run) != example.run:
            copied[example.run] += 1
            continue
        hashes.setdefault(example.run, hashlib.sha256()).update(content)
        if isinstance(outcome, Reason):
            gated.setdefault(example.label, Counter())[outcome] += 1
        else:
            kept.append((example.label, example.run, outcome))
        if total:
            report("Measuring windows", done, max(total, done))

    labels, runs = [label for label, _, _ in kept], [run for _, run, _ in kept]
    if copied:
        log.warning(
            "%d windows of %s are copies of another run's, and are left out.", copied.total(), ", ".join(copied)
        )
    _tell_of_gated(gated, set(labels), done)
    run_names = {run: place for place, run in enumerate(sorted(set(runs), key=natural_order))}
    return FeatureTable(
        recipe=recipe,
        selectors=matcher.selectors(),
        simulated=simulated,
        features={name: np.array([features[name] for _, _, features in kept]) for name in measures},
        labels=labels,
        run_names=tuple(run_names),
        runs=np.array([run_names[run] for run in runs]),
        gated=dict(sum(gated.values(), Counter())),
        data_hashes={run: digest.hexdigest() for run, digest in hashes.items()},
    )


def _checked_rows(example: Example, first: Example, matcher: ChannelMatcher, recipe: Recipe) -> list[int]:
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
    window: Window, rows: list[int], recipe: Recipe, measures: Mapping[str, Measure]
) -> dict[str, Floats] | Reason:
    """The features, or the reason why the gate keeps this window out."""
    if problems := inspect(window).of(window.stream, rows_to_gate(window.stream, rows, recipe)).unfit_to_learn:
        return next(iter(problems.values()))
    if tag_troubles(window, recipe):
        return Reason.STALE
    signals = signals_for(window, rows, recipe)
    return {name: measure([signals], recipe)[0].features for name, measure in measures.items()}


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
