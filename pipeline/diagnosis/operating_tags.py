"""The plant's tags as a part of the operating point. They have no phase, and any of them may fail."""

from collections.abc import Collection, Iterator, Sequence
from math import nan

from humwatch.daq.stream import Role, Stream, Window
from humwatch.daq.tags.tag import Reading, Tag
from humwatch.pipeline.diagnosis.features.centred import Centred
from humwatch.pipeline.diagnosis.features.signals import OPERATING, Signals, signals_of
from humwatch.pipeline.diagnosis.methods.interface import Recipe


def tags_beside(stream: Stream, wired: Collection[Role]) -> dict[Role, Tag]:
    """The tag of each role that has no channel. A channel is quicker, and has a phase."""
    tags = {str(tag.role): tag for tag in stream.tags}
    return {role: tags[word] for role, word in OPERATING.items() if word in tags and role not in wired}


def signals_for(
    window: Window, rows: Sequence[int], recipe: Recipe, failed: Collection[str] = (), centred: Centred | None = None
) -> Signals:
    values = {role: value for role, _, value, _ in _read(window, recipe)}
    return signals_of(window, rows, recipe.mains_hz, recipe.supply_names, failed, values, centred)


def tag_troubles(window: Window, recipe: Recipe) -> dict[str, str]:
    """What is wrong with each of the recipe's tags that this window cannot give, by name."""
    return {name: trouble for _, name, _, trouble in _read(window, recipe) if trouble}


def in_words(troubles: dict[str, str]) -> str:
    return ", and ".join(f"the tag {name} is {trouble}" for name, trouble in troubles.items())


def _read(window: Window, recipe: Recipe) -> Iterator[tuple[Role, str, float, str | None]]:
    """Tags bind by role, since a historian and a live server seldom name them alike."""
    if not recipe.tags:
        return
    readings, tags = dict(zip(window.stream.tags, window.tags, strict=False)), tags_beside(window.stream, ())
    for role in recipe.tags:
        if (tag := tags.get(role)) is None:
            yield role, recipe.supply_names[role], nan, "missing"
            continue
        reading, unit = readings.get(tag, Reading()), recipe.operating_units[recipe.operating.index(role)]
        trouble: str | None = tag.trouble(reading)
        if tag.unit != unit and role not in ("tap", "fans"):
            trouble = f"in {tag.unit or 'no stated unit'}, where the baseline learned {unit or 'none'}"
        value = nan if trouble or reading.value is None else reading.value
        # The windings feel a load alike in either direction.
        yield role, tag.name, abs(value) if role == "current" else value, trouble
