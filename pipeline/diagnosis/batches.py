"""Sorts windows into batches that NumPy can take at once. No result may depend on the batch that a window is in."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from humwatch.daq.stream import Window

# Enough that threads seldom meet at the interpreter. A batch takes about 40 bytes a value while it is judged.
VALUES_PER_BATCH = 800_000
# glibc hands a batch's memory back to the system each time, which makes the work half as long again, until it has
# seen a larger block freed. This one is never touched.
np.empty(31 << 20, np.uint8)

T = TypeVar("T")


def places_by_key(keys: Iterable[Hashable]) -> list[list[int]]:
    """The positions of each set of equal keys."""
    groups: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        groups.setdefault(key, []).append(place)
    return list(groups.values())


def gathered(groups: Iterable[list[int]], work: Callable[[list[int]], Iterable[T]]) -> list[T]:
    """`work` answers for each position of a group. The answers come back in the order of the positions."""
    answers = {place: answer for group in groups for place, answer in zip(group, work(group), strict=True)}
    return [answers[place] for place in range(len(answers))]


def in_batches(windows: Sequence[Window], work: Callable[[list[int]], Iterable[T]]) -> list[T]:
    """`work` is given the positions of a few windows that are alike in form, whichever streams they are from."""
    batches = []
    for alike in places_by_key(map(_form_of, windows)):
        size = batch_size(windows[alike[0]])
        batches += [alike[first : first + size] for first in range(0, len(alike), size)]
    return gathered(batches, work)


def batches_of(windows: Iterable[Window]) -> Iterator[list[Window]]:
    """One stream's windows in order, a batch at a time."""
    remaining = iter(windows)
    for first in remaining:
        yield [first, *islice(remaining, batch_size(first) - 1)]


def batch_size(window: Window) -> int:
    # However short a window is, its features and its verdict take room.
    return max(VALUES_PER_BATCH // max(len(window.stream.channels) * window.stream.window_samples, 4000), 1)


def _form_of(window: Window) -> Hashable:
    stream = window.stream
    channels = tuple([(channel.name, channel.unit, channel.role) for channel in stream.channels])
    timing = stream.rate_hz, stream.window_samples, stream.window_seconds, stream.mains_hz
    return channels, timing, stream.simulated, window.data.shape, window.lost_samples > 0
