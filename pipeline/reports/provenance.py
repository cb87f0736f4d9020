"""What the reports of an evaluation and of a study both say of their data."""

from collections.abc import Mapping

from humwatch.daq.wording import counted
from humwatch.pipeline.diagnosis.methods.interface import Recipe
from humwatch.pipeline.diagnosis.model_binding import describe_unit
from humwatch.pipeline.diagnosis.verdict import Reason


def size_text(windows: int, runs: int, classes: int) -> str:
    return f"{windows:,} windows in {counted(runs, 'run')}, {classes} classes"


def gated_text(gated: Mapping[Reason, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in gated.items())


def signal_facts(recipe: Recipe) -> list[tuple[str, str]]:
    channels = (
        f"{name} ({describe_unit(unit)})" for name, unit in zip(recipe.channel_names, recipe.units, strict=True)
    )
    return [
        ("Signal", f"{recipe.rate_hz:g} S/s, windows of {recipe.window_seconds:g} s"),
        ("Mains", f"{recipe.mains_hz:g} Hz" if recipe.mains_hz else "not stated"),
        ("Channels", ", ".join([*channels, *recipe.operating])),
    ]
