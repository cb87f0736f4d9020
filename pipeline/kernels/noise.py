"""The noise that the ensembles add. It depends on no signal, so it is kept for the next call."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from humwatch.pipeline.kernels.checks import Singles
from humwatch.pipeline.kernels.sifter import Sifter

Stage = Iterable[Singles]
"""A row of noise for each pair of trials, in blocks of rows."""
Kind = Callable[[Sifter, int, int], Iterator[Stage]]

CACHE_BYTES = 256 << 20
_cache: OrderedDict[tuple[object, ...], list[list[Singles]]] = OrderedDict()
_cache_lock = threading.Lock()


def noise_stages(kind: Kind, sifter: Sifter, rows: int, seed: int, stages: int) -> Iterable[Stage]:
    """Ends after `stages`, or when the noise has no IMF left. Use each stage whole before taking the next."""
    key = (kind, sifter.length, sifter.sifts, rows, seed, stages)
    with _cache_lock:
        if key in _cache:
            _cache.move_to_end(key)
            return _cache[key]
    fresh = islice(kind(sifter, rows, seed), stages)
    if 4 * rows * sifter.length * min(stages, sifter.length.bit_length() + 2) > CACHE_BYTES:
        return fresh
    kept = [list(stage) for stage in fresh]
    with _cache_lock:
        _cache[key] = kept
        while cached_bytes() > CACHE_BYTES or len(_cache) > 64:
            _cache.popitem(last=False)
    return kept


def cached_bytes() -> int:
    return sum(block.nbytes for stages in _cache.values() for stage in stages for block in stage)


def white(sifter: Sifter, rows: int, seed: int) -> Iterator[Stage]:
    """One stage of standard normal noise. The block size does not change its rows."""
    generator, sizes = np.random.default_rng(seed), np.diff([*range(0, rows, sifter.block), rows])
    yield (generator.standard_normal((size, sifter.length), np.float32) for size in sizes)


def torres(sifter: Sifter, rows: int, seed: int) -> Iterator[Stage]:
    """White noise, then its first IMFs, its second ... at unit variance."""
    residues = list(next(white(sifter, rows, seed)))
    yield (block.copy() for block in residues)
    for stage in _imfs(sifter, residues):
        yield map(_standardised, stage)


def colominas(sifter: Sifter, rows: int, seed: int) -> Iterator[Stage]:
    """White noise's first IMFs at unit variance, then its later ones as they are."""
    for number, stage in enumerate(_imfs(sifter, list(next(white(sifter, rows, seed))))):
        yield stage if number else map(_standardised, stage)


def _imfs(sifter: Sifter, residues: list[Singles]) -> Iterator[Stage]:
    def peeled(block: Singles) -> Singles:
        imfs = block.copy()
        sifter.peel(block)
        imfs -= block
        return imfs

    while any(sifter.has_imf(row) for block in residues for row in block):
        yield map(peeled, residues)


def _standardised(block: Singles) -> Singles:
    for row in block:
        row *= np.float32(1 / (row.std(dtype=np.float64) or 1))
    return block
