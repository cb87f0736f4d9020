"""The compiled iteration that VMD and MVMD share.

Every update is a real filter, so a mode is the spectrum times a gain, and all channels have the same gains. The signal
enters only as the weight of each bin in the sums that move the centres.

Away from the centres the gains are so smooth that 16 bins of a panel of 128 give the others to float32's precision.
Those nodes then stand for the panel, with weights that allow for the bins between them. When a centre comes near, the
panel is opened: its bins are filled in, and all are iterated. It closes again once its nodes are seen to suffice.
"""

from typing import Any

import numpy as np

from humwatch.pipeline.kernels.checks import Floats, Singles
from humwatch.pipeline.kernels.compiled import kernel, step
from humwatch.pipeline.kernels.lanes import WIDTH, aligned_rows, floats, item, load, store, total

_PEAK = 2.0**30  # spectra are scaled to this, so that float32 squares neither overflow nor turn denormal
_PANEL, _NODES = 128, 16
_NEAR = 48  # bins from a centre within which no panel is closed
_ROUNDING = 2e-6  # relative; what float32 gathers in some hundred iterations
_BLOCK = 16  # runs that stay in the cache while every mode passes over them

_BINS = np.arange(_PANEL)
_CHEBYSHEV = np.rint((_PANEL - 1) * np.sin(np.linspace(0, np.pi / 2, _NODES)) ** 2)
# Lagrange's polynomials: how much of each node is in each bin.
_SHARES = np.array(
    [np.prod([(_BINS - b) / (a - b) for b in _CHEBYSHEV if b != a], axis=0) for a in _CHEBYSHEV], np.float32
)
_SHARES_BY_BIN = _SHARES.T.copy()
# A run is _PANEL columns: the bins of one panel, or the nodes of several. These are their places, from its middle.
_SPAN = _PANEL * _PANEL // _NODES
_PLACES = np.array(
    [_BINS - _PANEL // 2, np.add.outer(range(0, _SPAN, _PANEL), _CHEBYSHEV).ravel() - _SPAN // 2], np.float32
)

# The table has a column for each bin, then one for each node. _UNEXPLAINED is 1 - sum(gains) - lambda / 2. After the
# gains comes lambda / 2, unless tau is 0.
_WEIGHT, _CLOSED_WEIGHT, _UNEXPLAINED, _GAINS = range(4)


def filter_bands(
    spectra: Floats, centres: Floats, alpha: float, tau: float, tol: float, max_iter: int
) -> tuple[Singles, Floats, list[int]]:
    """Split spectra of shape (series, channels, bins), and move `centres`, in cycles per sample, to where they settle.

    Returns the bands as (series, channels, modes, bins), and each series' unit and iterations: `max_iter + 1` if that
    was too few.
    """
    (count, channels, length), modes = spectra.shape, centres.shape[1]
    panels = -(-length // _PANEL)
    peaks = np.maximum(spectra.max(axis=(1, 2)), -spectra.min(axis=(1, 2)))
    scaled = np.zeros((channels, panels * _PANEL), np.float32)
    bands = np.empty((count, channels, modes, panels * _PANEL), np.float32)
    # Rows of a whole number of pages would compete for the same places in the cache, hence the 16.
    table = aligned_rows(_GAINS + modes + (tau > 0), (panels + -(-panels * _NODES // _PANEL)) * _PANEL + 16)
    iterations = [0] * count
    for at, peak in enumerate(peaks.tolist()):
        if peak == 0:
            bands[at] = 0
            continue
        scratch = scaled, table, np.zeros((2, 2 * panels), np.int64), np.empty((modes, 3))
        iterations[at] = _solve(spectra[at], peak, centres[at], alpha, tau, tol, max_iter, *scratch, bands[at])
    return bands[..., :length], peaks / _PEAK, iterations


@step
def _lay_out(scaled: Singles, table: Singles) -> None:
    """Empty modes, and every panel closed."""
    bins, stride, weights = scaled.shape[1], table.shape[1], table[_WEIGHT]
    for row in range(len(table)):
        for i in range(bins, stride, WIDTH):
            store(table, row * stride + i, floats(row == _UNEXPLAINED))
    for j in range(0, bins, WIDTH):
        power = floats(0)
        for i in range(j, scaled.size, bins):
            power += load(scaled, i) * load(scaled, i)
        store(weights, j, power)
    for node in range(0, bins // _PANEL * _NODES, WIDTH):
        weight, first = floats(0), node // _NODES * _PANEL
        for start in range(0, _PANEL, 16):
            part = floats(0)
            for j in range(start, start + 16):
                part += floats(item(weights, first + j)) * load(_SHARES_BY_BIN, j * _NODES + node % _NODES)
            weight += part
        store(weights, bins + node, weight)
        store(table[_CLOSED_WEIGHT], bins + node, weight)


@step
def _turn(table: Singles, first: int, first_node: int, opening: bool) -> bool:
    """Open a panel, or close it if its nodes give its bins. Returns whether it is open."""
    stride = table.shape[1]
    for row in range(_UNEXPLAINED * stride, table.size, stride):
        excess = floats(0)
        for j in range(0, _PANEL, WIDTH):
            value = floats(0)
            for node in range(_NODES):
                value += floats(item(table, row + first_node + node)) * load(_SHARES, node * _PANEL + j)
            if opening:
                store(table, row + first + j, value)
            else:
                error = load(table, row + first + j) - value
                excess += error * error - value * value * floats(_ROUNDING**2)
        if total(excess) > 0:
            return True
    for i in range(first_node, first_node + _NODES, WIDTH):
        store(table[_WEIGHT], i, load(table[_CLOSED_WEIGHT], i) * floats(not opening))
    return opening


@step
def _sweep(
    table: Singles,
    runs: Any,
    count: int,
    centres: Floats,
    length: int,
    bins: int,
    alpha: float,
    tau: float,
    sums: Floats,
) -> None:
    """One iteration on some runs of columns. `sums` gains each mode's energy, moment and squared change."""
    weights, unexplained, dual = table[_WEIGHT], table[_UNEXPLAINED], table[len(table) - 1]
    # Frequencies are measured in filter half-widths, so that the filter is 1 / (1 + offset^2).
    half_widths = np.sqrt(alpha)
    bin_width = half_widths / (2 * length)
    for start in range(0, count, _BLOCK):
        stop = start + _BLOCK if start + _BLOCK < count else count
        for k in range(len(centres)):
            gain = table[_GAINS + k]
            energy = moment = change = floats(0)
            for run in range(start, stop):
                first = item(runs, run)
                of_nodes = first >= bins
                middle = (first - bins) * (_SPAN // _PANEL) + _SPAN // 2 if of_nodes else first + _PANEL // 2
                shift = floats(middle * bin_width - centres[k] * half_widths)
                for j in range(0, _PANEL, WIDTH):
                    i, offset = first + j, load(_PLACES, of_nodes * _PANEL + j) * floats(bin_width) + shift
                    old, weight = load(gain, i), load(weights, i)
                    available = load(unexplained, i) + old
                    new = available / (offset * offset + floats(1))
                    store(gain, i, new)
                    store(unexplained, i, available - new)
                    power, moved = weight * new * new, new - old
                    energy += power
                    moment += power * offset
                    change += weight * moved * moved
            sums[k, 0] += total(energy)
            sums[k, 1] += total(moment) / half_widths
            sums[k, 2] += total(change)
        for run in range(start, stop if tau else start):
            for i in range(runs[run], runs[run] + _PANEL, WIDTH):
                ascent = (load(unexplained, i) + load(dual, i)) * floats(tau / 2)
                store(dual, i, load(dual, i) - ascent)
                store(unexplained, i, load(unexplained, i) + ascent)


@kernel
def _solve(
    spectra: Floats,
    peak: float,
    centres: Floats,
    alpha: float,
    tau: float,
    tol: float,
    max_iter: int,
    scaled: Singles,
    table: Singles,
    lists: Any,
    sums: Floats,
    bands: Singles,
) -> int:
    length, modes, bins = spectra.shape[1], len(centres), scaled.shape[1]
    for channel in range(len(spectra)):
        for i in range(length):
            scaled[channel, i] = spectra[channel, i] / peak * _PEAK
    _lay_out(scaled, table)
    # A panel's age is 0 while it is closed. Otherwise it counts from 1 since a centre was near, or is -1 to open it.
    ages, runs = lists[0], lists[1]
    node_runs, iterations, settled = (table.shape[1] - bins) // _PANEL, 0, False
    for run in range(node_runs):
        runs[run] = bins + run * _PANEL
    while True:
        finished, count = settled or iterations == max_iter, node_runs
        for k in range(modes):
            sums[k, 0] = sums[k, 1] = sums[k, 2] = 0.0
            for side in range(-_NEAR, _NEAR + 1, 2 * _NEAR):
                place = centres[k] * 2 * length + side
                if 0 <= place < bins:
                    ages[int(place) // _PANEL] = 1 if ages[int(place) // _PANEL] > 0 else -1
        for panel in range(bins // _PANEL):
            age = ages[panel]
            opening = age < 0 or (age == 0 and finished)
            if opening or (age >= 4 and not age & (age - 1) and not finished):
                age = abs(age) * _turn(table, panel * _PANEL, bins + panel * _NODES, opening)
            ages[panel], runs[count] = age + (age > 0), panel * _PANEL
            count += age > 0
        if finished:
            break
        _sweep(table, runs, count, centres, length, bins, alpha, tau, sums)
        change = 0.0
        for k in range(modes):
            # A mode that holds only rounding error has no centre of its own and never settles.
            if not sums[k, 0] < (1e-10 * _PEAK) ** 2:
                centres[k] += sums[k, 1] / sums[k, 0]
                change += abs(sums[k, 2]) / sums[k, 0]
        iterations, settled = iterations + 1, change < tol

    for band in range(len(spectra) * modes):
        spectrum, gain = scaled[band // modes], table[_GAINS + band % modes]
        for i in range(0, bins, WIDTH):
            store(bands, band * bins + i, load(gain, i) * load(spectrum, i))
    return iterations if settled else max_iter + 1
