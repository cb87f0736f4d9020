"""The compiled sift that EMD and its ensembles share. It works in float32, on signals scaled to a peak of 1.

Sifting adds mean envelopes up into a `trend`, and the IMF in the making is `wave - trend`. So what is handed to the
next stage is a sum of splines, free of the rounding errors of the faster and larger IMFs before it.

Maxima and minima alternate, so one list of knots holds both envelopes: a knot's neighbours on its own envelope are
two places away. That lets every pass over the knots run on whole vectors.
"""

from typing import Any

import numpy as np

from humwatch.pipeline.kernels.checks import Singles
from humwatch.pipeline.kernels.compiled import kernel, step
from humwatch.pipeline.kernels.lanes import (
    PICKS_AT_ONCE,
    WIDTH,
    above,
    aligned_rows,
    bits_below,
    count_bits,
    delayed,
    equal,
    floats,
    integers,
    item,
    load,
    pick,
    ramp,
    set_bits,
    store,
    take_ticket,
    to_floats,
)

RESOLUTION = 2.0**-20
"""A swing smaller than this share of the signal's peak is rounding error, and makes no extremum."""
MIN_EXTREMA = 3
SUM_UNIT = 2.0**-36
"""Trials are summed as whole multiples of this. Such sums are exact, so their order cannot matter."""

_PAD = 30  # free places before the first knot, chosen so that vectors of knots are aligned
_ADDED = 4  # knots added at each end
_FIRST = _PAD + _ADDED  # the place of the first true extremum
_WAVE, _TRENDS, _PLACES, _VALUES, _CURVATURES, _SPARE = 0, 1, 3, 4, 5, 6  # rows of the workspace
# Extrema are crowded if they lie fewer samples apart than this. It chooses between two ways to the same numbers.
_CROWDED = 3 * WIDTH if PICKS_AT_ONCE else 0
_WORD = 64  # samples whose marks are the bits of one integer


def workspace(length: int) -> tuple[Singles, Any, Any]:
    """Scratch memory for one thread, the row of it that holds integers, and a bit for each sample."""
    work = aligned_rows(_SPARE + 5, length + 128)
    work[:, length:] = 0
    return work, work[_PLACES].view(np.int32), np.zeros(length // _WORD + 2, np.int64)


@step
def _find_turns(
    wave: Singles, trend: Singles, length: int, crowded: bool, marks: Any, places: Any, values: Singles
) -> tuple[int, bool]:
    """List and mark the samples where the IMF starts or stops rising. Returns the end, and whether any are level."""
    end, level, previous = _FIRST, 0, floats(np.nan)
    for start in range(0, length, _WORD):
        rising = 0
        for part in range(0, _WORD, WIDTH):
            imf = load(wave, start + part) - load(trend, start + part)
            rising |= above(imf, delayed(previous, imf)) << part
            level |= equal(imf, delayed(previous, imf))
            previous = imf
        marks[np.uint64(start // _WORD)] = rising
    marks[0] |= marks[0] >> 1 & 1
    for start in range(0, length, _WORD):
        rising = item(marks, start // _WORD)
        turns = rising ^ (rising >> 1 & ~(-1 << 63) | item(marks, start // _WORD + 1) << 63)
        if length - start <= _WORD:
            turns &= ~(-1 << length - 1 - start)
        marks[np.uint64(start // _WORD)] = turns
        if turns:
            for i in range(start, start + _WORD, WIDTH):
                found = set_bits(turns)
                store(places, end, found + integers(i))
                if crowded:
                    store(values, end, pick(load(wave, i) - load(trend, i), found))
                end += count_bits(turns & (1 << WIDTH) - 1)
                turns >>= WIDTH
    for j in range(_FIRST, _FIRST if crowded else end):
        values[np.uint64(j)] = item(wave, item(places, j)) - item(trend, item(places, j))
    return end, level != 0


@step
def _drop_ripples(places: Any, values: Singles, end: int) -> int:
    """Keep the turns that are both reached and left by more than RESOLUTION."""
    kept, best_place, best, direction = _FIRST, 0, values[_FIRST - 1], 0.0
    for j in range(_FIRST, end + 1):
        place, value = places[j], values[j]
        if (value - best) * direction > 0:
            best_place, best = place, value
        elif abs(value - best) > RESOLUTION:
            if direction != 0:
                places[kept], values[kept] = best_place, best
                kept += 1
            best_place, best, direction = place, value, 1.0 if value > best else -1.0
    return kept


@step
def _find_extrema(
    wave: Singles, trend: Singles, length: int, crowded: bool, marks: Any, places: Any, values: Singles
) -> int:
    """List the alternating maxima and minima from _FIRST on, and mark them if they are crowded.

    A flat top counts once, at its middle. `crowded` is only a guess, from the sift before.
    """
    end, level = _find_turns(wave, trend, length, crowded, marks, places, values)
    places[_FIRST - 1], places[end] = 0, length - 1
    values[_FIRST - 1], values[end] = wave[0] - trend[0], wave[length - 1] - trend[length - 1]
    store(values, end + 1, floats(np.nan))
    ripples = 0
    for j in range(_FIRST, end + 1, WIDTH):
        swing = load(values, j) - load(values, j - 1)
        ripples |= above(floats(2 * RESOLUTION**2), swing * swing)
    if ripples:
        end = _drop_ripples(places, values, end)
    if level:
        for j in range(_FIRST, end):
            left = right = places[j] + 0
            while left > 0 and item(wave, left - 1) - item(trend, left - 1) == values[j]:
                left -= 1
            while item(wave, right + 1) - item(trend, right + 1) == values[j]:
                right += 1
            places[j] = (left + right) >> 1
    if (ripples or level) and length < _CROWDED * (end - _FIRST):
        for word in range(len(marks)):
            marks[word] = 0
        for j in range(_FIRST, end):
            marks[places[j] // _WORD] |= 1 << places[j] % _WORD
    return end


@step
def _mirror(places: Any, values: Singles, outermost: int, outward: int, edge: int, edge_value: float) -> None:
    """Add a knot on the end sample, for the envelope whose turn it is, then three extrema mirrored about it."""
    same_kind = values[outermost - outward]
    beyond = (edge_value - same_kind) * (same_kind - values[outermost]) > 0
    places[outermost + outward] = edge
    values[outermost + outward] = edge_value if beyond else same_kind
    for j in range(_ADDED - 1):
        places[outermost + outward * (j + 2)] = 2 * edge - places[outermost - outward * j]
        values[outermost + outward * (j + 2)] = values[outermost - outward * j]


@step
def _solve_curvatures(places: Any, values: Singles, end: int, work: Singles) -> None:
    """A sixth of each envelope's second derivative at its knots, which lie from _PAD to `end`. Natural ends.

    Each equation reads `m[j] = known[j] + before[j] m[j - reach] + after[j] m[j + reach]`. A round of cyclic
    reduction doubles the reach and squares the coupling. After three, one substitution reaches float32's precision.
    """
    before, after, known = work[_SPARE], work[_SPARE + 1], work[_CURVATURES]
    next_before, next_after, next_known = work[_SPARE + 2], work[_SPARE + 3], work[_SPARE + 4]
    zero, one = floats(0), floats(1)
    first, stop = _PAD + 2, end - 2
    for j in range(first, stop, WIDTH):
        gap_before = to_floats(load(places, j) - load(places, j - 2))
        gap_after = to_floats(load(places, j + 2) - load(places, j))
        rise_before, rise_after = load(values, j) - load(values, j - 2), load(values, j + 2) - load(values, j)
        weight = floats(-0.5) / (gap_before + gap_after)
        store(before, j, gap_before * weight)
        store(after, j, gap_after * weight)
        store(known, j, (rise_before * gap_after - rise_after * gap_before) * weight / (gap_before * gap_after))
    reach = 2
    while True:
        for j in (first - 2 * WIDTH, first - WIDTH, stop, stop + WIDTH, stop + 2 * WIDTH):
            store(before, j, zero)
            store(after, j, zero)
            store(known, j, zero)
        if reach == 16:
            break
        for j in range(first, stop, WIDTH):
            back, forth = load(before, j), load(after, j)
            weight = one / (one - back * load(after, j - reach) - forth * load(before, j + reach))
            pull = load(known, j) + back * load(known, j - reach) + forth * load(known, j + reach)
            far_back, far_forth = back * load(before, j - reach), forth * load(after, j + reach)
            store(next_before, j, far_back * weight)
            store(next_after, j, far_forth * weight)
            store(next_known, j, pull * weight)
        before, next_before = next_before, before
        after, next_after = next_after, after
        known, next_known = next_known, known
        reach *= 2
    for j in range(first, stop, WIDTH):
        pull = load(known, j) + load(before, j) * load(known, j - reach) + load(after, j) * load(known, j + reach)
        store(work[_CURVATURES], j, pull)


@step
def _mean_envelope(places: Any, values: Singles, end: int, work: Singles) -> None:
    """The coefficients of its piece from each knot on. `end` follows the last true extremum."""
    curvatures = work[_CURVATURES]
    constant, linear, square, cube = work[_SPARE], work[_SPARE + 1], work[_SPARE + 2], work[_SPARE + 3]
    half, two, three = floats(0.5), floats(2), floats(3)
    last_linear = last_per_gap = floats(0)
    # Between two neighbouring knots the mean is one cubic: the piece that starts there plus the other envelope's.
    for j in range(_FIRST - 2, end, WIDTH):
        gap = to_floats(load(places, j + 2) - load(places, j))
        here, there, per_gap = load(curvatures, j), load(curvatures, j + 2), floats(1) / gap
        own_linear = (load(values, j + 2) - load(values, j)) * per_gap - gap * (two * here + there)
        own_square, own_cube = three * here, (there - here) * per_gap

        # The other envelope's piece is the one that starts a knot earlier.
        here, there = load(curvatures, j - 1), load(curvatures, j + 1)
        other_linear, other_square = delayed(last_linear, own_linear), three * here
        other_cube = (there - here) * delayed(last_per_gap, per_gap)
        last_linear, last_per_gap = own_linear, per_gap

        shift = to_floats(load(places, j) - load(places, j - 1))
        once = other_cube * shift + other_square
        twice = other_cube * shift + once
        slope = once * shift + other_linear
        level = slope * shift + load(values, j - 1) + load(values, j)
        store(constant, j, level * half)
        store(linear, j, (twice * shift + slope + own_linear) * half)
        store(square, j, (other_cube * shift + twice + own_square) * half)
        store(cube, j, (other_cube + own_cube) * half)


@step
def _add_by_samples(trend: Singles, raised: Singles, places: Any, marks: Any, length: int, work: Singles) -> None:
    """`raised` becomes `trend` plus the mean envelope. Each sample finds its piece by counting the marks up to it."""
    constant, linear, square, cube = work[_SPARE], work[_SPARE + 1], work[_SPARE + 2], work[_SPARE + 3]
    j, samples = _FIRST - 1, ramp()
    for start in range(0, length, _WORD):
        knots = item(marks, start // _WORD)
        for part in range(0, _WORD, WIDTH):
            bits = knots >> part & (1 << WIDTH) - 1
            own, pieces = j + (bits & 1), bits_below(bits >> 1)
            t = to_floats(samples - pick(load(places, own), pieces))
            mean = pick(load(cube, own), pieces) * t + pick(load(square, own), pieces)
            mean = (mean * t + pick(load(linear, own), pieces)) * t + pick(load(constant, own), pieces)
            store(raised, start + part, load(trend, start + part) + mean)
            samples += integers(WIDTH)
            j += count_bits(bits)


@step
def _add_by_pieces(trend: Singles, raised: Singles, places: Any, end: int, work: Singles) -> None:
    """The same, for long pieces. Each is written in whole vectors, and the next one overwrites the excess."""
    constant, linear, square, cube = work[_SPARE], work[_SPARE + 1], work[_SPARE + 2], work[_SPARE + 3]
    places[end] += 1
    for j in range(_FIRST - 1, end):
        a, b, c, d = floats(item(cube, j)), floats(item(square, j)), floats(item(linear, j)), floats(item(constant, j))
        i, stop, t = item(places, j) + 0, item(places, j + 1), to_floats(ramp())
        while True:
            store(raised, i, load(trend, i) + (((a * t + b) * t + c) * t + d))
            i += WIDTH
            if i >= stop:
                break
            t += floats(WIDTH)


@step
def _sift(work: Singles, places: Any, marks: Any, length: int, sifts: int) -> int:
    """Returns the row that holds the wave less its first IMF: the wave's own, if it has too few extrema for one."""
    wave, values, trend, raised = work[_WAVE], work[_VALUES], work[_TRENDS], work[_TRENDS + 1]
    for i in range(0, length + _WORD, WIDTH):
        store(trend, i, floats(0))
    for i in range(length, length + _WORD, WIDTH):
        store(wave, i, floats(np.nan))  # neither rising nor level
    crowded = length < _CROWDED * length
    for done in range(sifts):
        end = _find_extrema(wave, trend, length, crowded, marks, places, values)
        if end - _FIRST < MIN_EXTREMA:
            return _TRENDS + done % 2 if done else _WAVE
        for outermost, outward, edge in ((_FIRST + 0, -1, 0), (end - 1, 1, length - 1)):
            _mirror(places, values, outermost, outward, edge, wave[edge] - trend[edge])
        _solve_curvatures(places, values, end + _ADDED, work)
        _mean_envelope(places, values, end, work)
        crowded = length < _CROWDED * (end - _FIRST)
        if crowded:
            _add_by_samples(trend, raised, places, marks, length, work)
        else:
            _add_by_pieces(trend, raised, places, end, work)
        trend, raised = raised, trend
    return _TRENDS + sifts % 2


@step
def _add_exactly(residue: Singles, sums: Any) -> None:
    for i in range(len(sums)):
        sums[i] += np.int64(residue[i] * np.float32(1 / SUM_UNIT))


@kernel
def peel(rows: Singles, sums: Any, sifts: int, tickets: Any, work: Singles, places: Any, marks: Any) -> int:
    """Remove the first IMF from each row that this thread wins. Returns how many had one.

    What is left is also added to `sums`, which may be empty.
    """
    length, wave, found = rows.shape[1], work[_WAVE], 0
    while True:
        row = take_ticket(tickets)
        if row >= len(rows):
            return found
        for i in range(length):
            wave[i] = rows[row, i]
        left = _sift(work, places, marks, length, sifts)
        found += left != _WAVE
        for i in range(length):
            rows[row, i] = work[left, i]
        _add_exactly(work[left], sums)


@kernel
def peel_noisy(
    signal: Singles,
    noises: Singles,
    gain: float,
    sums: Any,
    sifts: int,
    tickets: Any,
    work: Singles,
    places: Any,
    marks: Any,
) -> int:
    """Add to `sums` what is left of `signal +/- gain * noise` without its first IMF, for each trial won here."""
    length, wave, found = len(signal), work[_WAVE], 0
    while True:
        trial = take_ticket(tickets)
        if trial >= 2 * len(noises):
            return found
        noise, signed = noises[trial >> 1], np.float32(-gain if trial & 1 else gain)
        for i in range(length):
            wave[i] = signal[i] + signed * noise[i]
        left = _sift(work, places, marks, length, sifts)
        found += left != _WAVE
        _add_exactly(work[left], sums)
