"""The compiled sift that EMD, EEMD and CEEMDAN share. It works in float32, on signals scaled to a peak of 1.

Maxima and minima alternate, so one list of knots holds both envelopes: a knot's neighbours on its own envelope are
two places away. That lets every pass over the knots run on whole vectors.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.kernels.checks import Floats
from pipeline.kernels.compiled import kernel, step
from pipeline.kernels.lanes import (
    WIDTH,
    above,
    count_bits,
    floats,
    integers,
    item,
    load,
    ramp,
    store,
    take_ticket,
    to_floats,
)

Singles = NDArray[np.float32]

RESOLUTION = 2.0**-20
"""A swing smaller than this share of the signal's peak is rounding error, and makes no extremum."""
MIN_EXTREMA = 3
SUM_UNIT = 2.0**-32
"""Trials are summed as whole multiples of this. Such sums are exact, so their order cannot matter."""

_PAD = 32  # free places before the first knot
_ADDED = 4  # knots added at each end
_FIRST = _PAD + _ADDED  # the place of the first true extremum
_SET_BITS = np.array([sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(256)], np.int32)


def workspace(length: int) -> Singles:
    """Scratch memory for one thread."""
    return np.empty((11, (length + 160) // 16 * 16), np.float32)


@step
def _find_turns(wave: Singles, length: int, places: Any) -> int:
    """List the samples where the wave starts or stops rising. Returns the end of the list."""
    end = _FIRST
    was_rising = 1 if wave[1] > wave[0] else 0
    for start in range(0, length - 1, 32):
        rising = 0
        for part in range(0, 32, WIDTH):
            rising |= above(load(wave, start + part + 1), load(wave, start + part)) << part
        turns = (rising ^ (rising << 1 | was_rising)) & 0xFFFFFFFF
        was_rising = rising >> 31
        if turns:
            for part in range(0, 32, WIDTH):
                byte = turns >> part & 255
                store(places, end, load(_SET_BITS, byte * WIDTH) + integers(start + part))
                end += count_bits(byte)
    while end > _FIRST and places[end - 1] >= length - 1:
        end -= 1
    return end


@step
def _drop_ripples(wave: Singles, length: int, places: Any, values: Singles, end: int) -> int:
    """Keep the turns that the wave both reaches and leaves by more than RESOLUTION."""
    places[end], values[end] = length - 1, wave[length - 1]
    kept, best_place, best, direction = _FIRST, 0, wave[0], 0.0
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
def _find_extrema(wave: Singles, length: int, places: Any, values: Singles) -> int:
    """List the alternating maxima and minima from _FIRST on. A flat top counts once, at its middle."""
    for i in range(length, length + 40):
        wave[i] = wave[length - 1]
    end = _find_turns(wave, length, places)
    flat = False
    for j in range(_FIRST, end):
        place = item(places, j)
        values[j] = item(wave, place)
        flat |= item(wave, place - 1) == item(wave, place + 1)
    values[_FIRST - 1] = wave[0]
    for j in range(WIDTH + 1):
        values[end + j] = wave[length - 1] + 4 * j
    ripples = 0
    for j in range(_FIRST, end + 1, WIDTH):
        swing = load(values, j) - load(values, j - 1)
        ripples |= above(floats(RESOLUTION**2 * 1.001), swing * swing)
    if ripples:
        end = _drop_ripples(wave, length, places, values, end)
    for j in range(_FIRST, end):
        left = right = item(places, j)
        value = item(values, j)
        if (item(wave, left - 1) == value) | (item(wave, right + 1) == value):
            while left > 0 and item(wave, left - 1) == value:
                left -= 1
            while right < length - 1 and item(wave, right + 1) == value:
                right += 1
            places[j] = (left + right) >> 1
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

    Each equation reads `m[j] = right[j] + before[j] m[j - reach] + after[j] m[j + reach]`. A round of cyclic
    reduction doubles the reach and squares the coupling, which after four rounds is below float32's precision.
    """
    before, after, right, next_before, next_after, next_right = work[5], work[6], work[7], work[8], work[9], work[10]
    zero, one = floats(0), floats(1)
    for j in range(_PAD + 2, end - 2, WIDTH):
        gap_before = to_floats(load(places, j) - load(places, j - 2))
        gap_after = to_floats(load(places, j + 2) - load(places, j))
        rise_before, rise_after = load(values, j) - load(values, j - 2), load(values, j + 2) - load(values, j)
        weight = floats(-0.5) / (gap_before + gap_after)
        store(before, j, gap_before * weight)
        store(after, j, gap_after * weight)
        store(right, j, (rise_before * gap_after - rise_after * gap_before) * weight / (gap_before * gap_after))
    reach = 2
    while True:
        for j in (_PAD + 2 - 2 * WIDTH, _PAD + 2 - WIDTH, end - 2, end - 2 + WIDTH, end - 2 + 2 * WIDTH):
            store(before, j, zero)
            store(after, j, zero)
            store(right, j, zero)
        if reach > 16:
            return
        for j in range(_PAD + 2, end - 2, WIDTH):
            back, forth = load(before, j), load(after, j)
            weight = one / (one - back * load(after, j - reach) - forth * load(before, j + reach))
            store(next_before, j, back * load(before, j - reach) * weight)
            store(next_after, j, forth * load(after, j + reach) * weight)
            known = load(right, j) + back * load(right, j - reach) + forth * load(right, j + reach)
            store(next_right, j, known * weight)
        before, after, right, next_before, next_after, next_right = (
            next_before, next_after, next_right, before, after, right,
        )  # fmt: skip
        reach *= 2


@step
def _subtract_mean_envelope(wave: Singles, length: int, places: Any, values: Singles, end: int, work: Singles) -> None:
    _solve_curvatures(places, values, end, work)
    curvatures = work[7]
    mean, constant, linear, square, cube = work[1], work[5], work[6], work[8], work[9]
    half, two, three = floats(0.5), floats(2), floats(3)
    # Between two neighbouring knots the mean is one cubic: the piece that starts there plus the other envelope's.
    for j in range(_FIRST - 1, end - _ADDED, WIDTH):
        gap = to_floats(load(places, j + 2) - load(places, j))
        here, there, per_gap = load(curvatures, j), load(curvatures, j + 2), floats(1) / gap
        own_linear = (load(values, j + 2) - load(values, j)) * per_gap - gap * (two * here + there)
        own_square, own_cube = three * here, (there - here) * per_gap

        gap = to_floats(load(places, j + 1) - load(places, j - 1))
        here, there, per_gap = load(curvatures, j - 1), load(curvatures, j + 1), floats(1) / gap
        other_linear = (load(values, j + 1) - load(values, j - 1)) * per_gap - gap * (two * here + there)
        other_square, other_cube = three * here, (there - here) * per_gap

        shift = to_floats(load(places, j) - load(places, j - 1))
        once = other_cube * shift + other_square
        twice = other_cube * shift + once
        slope = once * shift + other_linear
        store(constant, j, (slope * shift + load(values, j - 1) + load(values, j)) * half)
        store(linear, j, (twice * shift + slope + own_linear) * half)
        store(square, j, (other_cube * shift + twice + own_square) * half)
        store(cube, j, (other_cube + own_cube) * half)
    # Each piece is written in whole vectors and overruns into the next, which then overwrites the excess.
    last = end - _ADDED - 1
    places[last + 1] = length
    for j in range(_FIRST - 1, last + 1):
        a, b, c, d = floats(item(cube, j)), floats(item(square, j)), floats(item(linear, j)), floats(item(constant, j))
        i, stop, t = item(places, j) + 0, item(places, j + 1), ramp()
        while True:
            store(mean, i, ((a * t + b) * t + c) * t + d)
            i += WIDTH
            if i >= stop:
                break
            t += floats(WIDTH)
    for i in range(0, length, WIDTH):
        store(wave, i, load(wave, i) - load(mean, i))


@step
def _sift(work: Singles, places: Any, length: int, sifts: int) -> bool:
    """Turn `work[0]` into its first IMF. Returns False, and leaves it, if it has too few extrema to have one."""
    wave, values = work[0], work[3]
    for done in range(sifts):
        end = _find_extrema(wave, length, places, values)
        if end - _FIRST < MIN_EXTREMA:
            return done > 0
        _mirror(places, values, _FIRST, -1, 0, wave[0])
        _mirror(places, values, end - 1, 1, length - 1, wave[length - 1])
        _subtract_mean_envelope(wave, length, places, values, end + _ADDED, work)
    return True


@kernel
def sift_trials(
    signal: Singles,
    noises: Singles,
    gains: Singles,
    imfs: Singles,
    summed: Floats,
    sifts: int,
    tickets: Any,
    work: Singles,
    places: Any,
) -> int:
    """Take the first IMF of `signal + gain * noise`, for every gain and each row of `noises` that this thread wins.

    The IMFs are added to `summed`, in SUM_UNIT, and stored in the rows of `imfs`; either may be empty.
    Returns how many trials had an IMF.
    """
    length, wave, found = len(signal), work[0], 0
    while True:
        trial = take_ticket(tickets)
        if trial >= len(noises) * len(gains):
            return found
        noise, gain = noises[trial // len(gains)], gains[trial % len(gains)]
        for i in range(length):
            wave[i] = signal[i] + gain * noise[i]
        if _sift(work, places, length, sifts):
            found += 1
            for i in range(len(summed)):
                summed[i] += np.rint(wave[i] * np.float32(1 / SUM_UNIT))
            if len(imfs):
                for i in range(length):
                    imfs[trial, i] = wave[i]
