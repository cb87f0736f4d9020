"""Counts the pairs of patterns that match, for sample entropy, hundreds of pairs at a time.

The samples that match a given one form a range of ranks. Runs are numbered by the rank of their first sample and
taken in groups. For each place in a pattern, a table holds the members with the lowest 0, 1, 2 ... ranks at that
place as bit sets, so that the members within any range of ranks are the difference of two entries.
"""

from typing import Any

import numpy as np

from humwatch.pipeline.kernels.checks import Floats
from humwatch.pipeline.kernels.compiled import kernel, step
from humwatch.pipeline.kernels.lanes import WIDTH, bitsets, count_bits, item, load, store

_GROUP = 64 * WIDTH
# Row b has bit b in its middle word, so a vector loaded from it can have that bit in any lane.
_ONE_BIT = np.pad((1 << np.arange(64))[:, None], ((0, 0), (WIDTH, WIDTH - 1)))


def count_matches(series: Floats, m: int, r: float) -> tuple[int, int]:
    """How many pairs of the `len(series) - m` patterns agree within `r` for `m` samples, and for `m + 1`."""
    length, order = len(series), series.argsort()
    return _count(
        series[order],
        order,
        r,
        np.empty((3, length), np.uint32),
        np.empty((length, m + 1, 2), np.uint32),
        np.empty((m + 1, length), np.int32),
        np.empty((m + 1, length + 1), np.uint16),
        np.zeros((m + 1, _GROUP + 1, WIDTH), np.int64),
    )


@step
def _rank_ranges(ascending: Floats, order: Any, r: float, scratch: Any, ranges: Any, owners: Any) -> None:
    """`ranges[pattern, place]` bounds the ranks that match there. `owners[place, rank]` has it there, or is -1."""
    length, m = len(order), len(owners) - 1
    rank, lowest, beyond = scratch[0], scratch[1], scratch[2]
    low = k = 0
    while k < length:  # a merge with no branch, since none could be predicted
        lowest[np.uint64(k)], too_far = low, item(ascending, k) - item(ascending, low) > r
        beyond[np.uint64(low)] = k
        low, k = low + too_far, k + 1 - too_far
    for k in range(length):
        rank[order[k]] = k
        if k >= low:
            beyond[k] = length
    for k in range(length):
        for place in range(m + 1):
            first = order[k] - place
            owners[place, k] = np.int64(rank[first]) if 0 <= first < length - m else -1
            sample = order[k] + place if order[k] + place < length else 0
            ranges[k, place, 0], ranges[k, place, 1] = lowest[rank[sample]], beyond[rank[sample]]
        ranges[k, 0, 0] = k + 1  # so that each pair counts once


@step
def _tabulate(owners: Any, group: int, listed: Any, members_below: Any, table: Any) -> None:
    members, bits = 0, bitsets(0)
    for rank in range(len(owners)):
        member = owners[rank] - group
        members_below[rank], listed[np.uint64(members)] = members, member
        members += 1 if np.uint64(member) < np.uint64(_GROUP) else 0
    members_below[len(owners)] = members
    for k in range(members):
        bits += load(_ONE_BIT, (listed[k] & 63) * 2 * WIDTH + WIDTH - (listed[k] >> 6))
        store(table, (k + 1) * WIDTH, bits)


@kernel
def _count(
    ascending: Floats, order: Any, r: float, scratch: Any, ranges: Any, owners: Any, members_below: Any, tables: Any
) -> tuple[int, int]:
    length, m = len(order), len(owners) - 1
    _rank_ranges(ascending, order, r, scratch, ranges, owners)
    shorter = longer = earliest = 0
    for group in range(0, length, _GROUP):
        for place in range(m + 1):
            _tabulate(owners[place], group, scratch[0], members_below[place], tables[place])
        while ranges[earliest, 0, 1] <= group:
            earliest += 1
        for pattern in range(earliest, group + _GROUP if group + _GROUP < length else length):
            if owners[0, pattern] < 0:
                continue
            matching = before = bitsets(-1)
            for place in range(m + 1):
                low, high = (
                    members_below[place, ranges[pattern, place, 0]],
                    members_below[place, ranges[pattern, place, 1]],
                )
                before = matching
                matching &= load(tables[place], high * WIDTH) - load(tables[place], low * WIDTH)
            shorter += count_bits(before)
            longer += count_bits(matching)
    return shorter, longer
