"""What ties a model to a kind of stream, and the check that a stream is of that kind."""

from collections.abc import Sequence
from typing import NamedTuple

from humwatch.daq.errors import InputError
from humwatch.daq.selectors import select
from humwatch.daq.stream import Channel, Stream
from humwatch.daq.tags.tag import Tag
from humwatch.pipeline.diagnosis.channel_names import places_of
from humwatch.pipeline.diagnosis.features.signals import operating_rows, signal_rows
from humwatch.pipeline.diagnosis.methods.interface import Recipe
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.operating_tags import tags_beside

RATE_TOLERANCE = 1e-3


class Misfit(NamedTuple):
    learned: str
    found: str
    fix: str = ""


def recipe_for(
    stream: Stream, rows: list[int], settings: TrainingSettings, *, operating: bool, tags: bool = False
) -> Recipe:
    """`tags` is only for a method that can do without one that fails."""
    supply = operating_rows(stream) if operating else {}
    from_tags = tags_beside(stream, supply) if tags else {}
    told: list[Channel | Tag] = [*(stream.channels[row] for row in supply.values()), *from_tags.values()]
    return Recipe(
        rate_hz=stream.rate_hz,
        window_seconds=stream.window_seconds,
        mains_hz=stream.mains_hz,
        channel_names=tuple(stream.channels[row].name for row in rows),
        units=tuple(stream.channels[row].unit for row in rows),
        operating=(*supply, *from_tags),
        operating_units=tuple(each.unit for each in told),
        operating_names=tuple(each.name for each in told),
        tags=tuple(from_tags),
        excitation=operating,
        settings=settings,
    )


def describe_unit(unit: str) -> str:
    return unit or "an unknown unit"


def timing_misfit(recipe: Recipe, stream: Stream) -> Misfit | None:
    if abs(stream.rate_hz / recipe.rate_hz - 1) > RATE_TOLERANCE:
        return Misfit(
            f"{recipe.rate_hz:g} S/s",
            f"{stream.rate_hz:g} S/s",
            f"Use one rate throughout, or --resample {min(recipe.rate_hz, stream.rate_hz):g}.",
        )
    if abs(stream.window_seconds / recipe.window_seconds - 1) > RATE_TOLERANCE:
        fix = f"Set the window to {recipe.window_seconds:g} s (--window for files)."
        return Misfit(f"windows of {recipe.window_seconds:g} s", f"windows of {stream.window_seconds:g} s", fix)
    if recipe.mains_hz is not None and stream.mains_hz != recipe.mains_hz:
        learned = f"{recipe.mains_hz:g} Hz mains"
        if stream.mains_hz is None:
            return Misfit(learned, "no stated mains frequency", f"Give --mains {recipe.mains_hz:g}.")
        return Misfit(learned, f"{stream.mains_hz:g} Hz mains", "Use one mains frequency throughout.")
    return None


def channel_misfit(recipe: Recipe, stream: Stream, rows: Sequence[int]) -> Misfit | None:
    names = ", ".join(stream.channels[row].name for row in rows)
    if len(rows) != len(recipe.units):
        own = f"{len(recipe.units)} channel(s) ({', '.join(recipe.channel_names)})"
        return Misfit(own, f"{len(rows)} ({names})", "Choose the matching ones with --channels.")
    supply = operating_rows(stream, recipe.supply_names)
    if missing := [role for role in recipe.wired if role not in supply]:
        if others := ", ".join(stream.channels[row].name for row in stream.rows(missing[0])):
            return Misfit(f"the {missing[0]} channel {recipe.supply_names.get(missing[0])}", others, "Name them alike.")
        fix = "Add it, or train on the vibration channels alone with --channels."
        return Misfit(f"a {missing[0]} channel", "none", fix)
    wanted = zip(
        [*rows, *(supply[role] for role in recipe.wired)], (*recipe.units, *recipe.wired.values()), strict=True
    )
    for row, unit in wanted:
        if (channel := stream.channels[row]).unit != unit:
            sides = (f"{channel.name} in {describe_unit(its)}" for its in (unit, channel.unit))
            return Misfit(next(sides), next(sides), "Use one unit throughout.")
    return None


def selected_rows(stream: Stream, selectors: Sequence[str]) -> list[int]:
    """The selectors choose among the channels that can be diagnosed from. Empty if one of them finds nothing."""
    rows = signal_rows(stream)
    try:
        return [rows[place] for place in select([stream.channels[row].name for row in rows], selectors)]
    except InputError:
        return []


def bound_rows(stream: Stream, selectors: Sequence[str], learned: Sequence[str]) -> list[int]:
    """The selected rows in the order of the `learned` names, which a glob alone does not fix. Empty if they differ."""
    rows = selected_rows(stream, selectors)
    if len(rows) != len(learned) or [stream.channels[row].name for row in rows] == list(learned):
        return rows
    bound: list[int] = []
    for selector in selectors:
        group = [row for row in selected_rows(stream, [selector]) if row not in bound]
        wanted = learned[len(bound) : len(bound) + len(group)]
        places = (
            places_of(wanted, [stream.channels[row].name for row in group]) if len(group) > 1 else range(len(group))
        )
        if places is None:
            return []
        bound += [group[place] for place in places]
    return bound


def rows_to_gate(stream: Stream, rows: list[int], recipe: Recipe) -> list[int]:
    supply = operating_rows(stream, recipe.supply_names)
    return rows + [supply[role] for role in recipe.wired]
