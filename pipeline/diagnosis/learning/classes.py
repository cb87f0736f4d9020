"""What the labels mean: their order, which is healthy, and whether they are amounts of one fault."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.features.signals import Floats

HEALTHY_SPELLINGS = ("0", "healthy", "normal")
MAX_CLASSES = 200

# One label or several. None stands for the usual spellings.
Healthy = str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Classes:
    names: tuple[str, ...]
    healthy: str | None
    amounts: Floats | None
    # The class of each label that is not itself the name of one, such as a second healthy label.
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def healthy_position(self) -> int:
        """-1 if there is no healthy class, which no position equals."""
        return -1 if self.healthy is None else self.names.index(self.healthy)

    def positions(self, labels: Iterable[str]) -> NDArray[np.int64]:
        position = {name: place for place, name in enumerate(self.names)}
        return np.array([position[self.aliases.get(label, label)] for label in labels], np.int64)


def classes_of(labels: Iterable[str], healthy: Healthy = None, ordered: bool | None = None) -> Classes:
    """Several healthy labels make one class, named after the first."""
    names = sorted(set(labels), key=natural_order)
    if len(names) > MAX_CLASSES:
        raise InputError(f"There are {len(names)} labels, and the limit is {MAX_CLASSES}. A label names a condition.")
    first, *others = healthy_labels(names, healthy) or [""]
    names = [name for name in names if name not in others]
    return Classes(tuple(names), first or None, _amounts(names, ordered), dict.fromkeys(others, first))


def healthy_labels(names: list[str], healthy: Healthy) -> list[str]:
    """Commas part the labels in a text that is not one itself."""
    asked: list[str | None] = [None]
    if healthy is not None:
        texts = [healthy] if isinstance(healthy, str) else healthy
        asked = [label for text in texts for label in ([text] if text in names else text.split(","))]
    return list(dict.fromkeys(filter(None, (_healthy(names, label) for label in asked))))


def is_amount(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", name))


def label_key(name: str) -> str:
    """Equal for the spellings of one label: `Worn` and `worn`, or `5`, `05` and `5.0`."""
    number = re.fullmatch(r"\+?0*([0-9]+)(?:[.,]0*|\.([0-9]*[1-9])0*)?", name := name.strip())
    return ".".join(filter(None, number.groups())) if number else name.casefold()


def natural_order(name: str) -> tuple[list[str | float], str]:
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", name.casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)], name


def _healthy(names: list[str], asked: str | None) -> str | None:
    if asked in names:
        return asked
    spellings = HEALTHY_SPELLINGS if asked is None else (label_key(asked),)
    matches = [name for name in names if label_key(name) in spellings]
    if len(matches) > 1:
        raise InputError(
            f"The labels {' and '.join(matches)} could each be the healthy one. Name one or more with --healthy."
        )
    if asked is not None and not matches:
        raise InputError(f"--healthy is {asked!r}, and the labels are: {', '.join(names)}.")
    return matches[0] if matches else None


def _amounts(names: list[str], ordered: bool | None) -> Floats | None:
    if ordered is False:
        return None
    if not all(map(is_amount, names)):
        if ordered:
            raise InputError(f"Ordered labels must be numbers of 0 or more, and these are: {', '.join(names)}.")
        return None
    amounts = np.array([float(name) for name in names])
    # Labels that count 0, 1, 2 ... are usually codes for faults that have nothing to do with each other.
    return amounts if ordered or (len(names) > 2 and (np.diff(amounts) != 1).any()) else None
