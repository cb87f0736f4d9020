"""Empirical mode decomposition (Huang 1998) and its ensembles EEMD (Wu and Huang 2009) and CEEMDAN (Torres 2011)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline.kernels.checks import Floats, number, signal_rows, whole_number
from pipeline.kernels.sifting import SUM_UNIT, Singles, sift_trials, workspace
from pipeline.kernels.threads import thread_count, together


@dataclass(frozen=True, eq=False)
class EmdResult:
    imfs: Floats
    residual: Floats
    imf_count: Any


class _Sifter:
    def __init__(self, length: int, sifts: int, threads: int) -> None:
        self.sifts, self.threads, self.length = sifts, threads, length
        self.work = [workspace(length) for _ in range(threads)]

    def run(self, signal: Singles, noises: Singles, gains: list[float], keep: bool) -> tuple[int, Any]:
        tickets, found = np.zeros(1, np.int64), [0] * self.threads
        imfs = np.zeros((len(noises) if keep else 0, self.length), np.float32)
        sums = np.zeros((self.threads, 0 if keep else self.length))
        factors = np.array(gains, np.float32)

        def work(slot: int) -> None:
            scratch = self.work[slot]
            found[slot] = sift_trials(
                signal, noises, factors, imfs, sums[slot], self.sifts, tickets, scratch, scratch[2].view(np.int32)
            )

        together(work, min(self.threads, len(noises) * len(gains)))
        return sum(found), imfs if keep else sums.sum(0) * SUM_UNIT

    def peel(self, rows: Singles) -> Iterator[Singles]:
        while True:
            found, imfs = self.run(np.zeros(self.length, np.float32), rows, [1.0], True)
            if not found:
                return
            rows -= imfs
            yield imfs


def _white(pairs: int, length: int, seed: int) -> Singles:
    return np.random.default_rng(seed).standard_normal((pairs, length), np.float32)


@lru_cache(4)
def _noise_modes(pairs: int, length: int, seed: int, sifts: int) -> list[Singles]:
    white = _white(pairs, length, seed)
    modes = [white.copy(), *islice(_Sifter(length, sifts, thread_count(None)).peel(white), 40)]
    return [mode / np.maximum(mode.std(-1, keepdims=True), 1e-30) for mode in modes]


def _decompose(x: ArrayLike, max_imfs: int | None, method: Callable[[Singles], Iterator[Any]]) -> EmdResult:
    rows, leading = signal_rows(x, 5, "Sifting")
    length = rows.shape[1]
    most = 2 * length.bit_length() if max_imfs is None else whole_number("max_imfs", max_imfs, 1)
    found = []
    for row in rows:
        centred = row - row.mean()
        peak = np.abs(centred).max() if row.min() < row.max() else 0
        found.append([imf * peak for imf in islice(method((centred / peak).astype("f4")), most)] if peak else [])
    counts = np.array([len(imfs) for imfs in found])
    padded = np.zeros((len(rows), counts.max(), length))
    for target, imfs in zip(padded, found, strict=True):
        for index, imf in enumerate(imfs):
            target[index] = imf
    return EmdResult(
        padded.reshape(*leading, counts.max(), length),
        (rows - padded.sum(1)).reshape(*leading, length),
        counts.reshape(leading) if leading else counts.item(),
    )


def emd(x: ArrayLike, sifts: int = 10, max_imfs: int | None = None) -> EmdResult:
    sifts = whole_number("sifts", sifts, 1)
    return _decompose(x, max_imfs, lambda signal: (i[0] for i in _Sifter(len(signal), sifts, 1).peel(signal[None])))


def eemd(
    x: ArrayLike,
    trials: int = 100,
    noise: float = 0.2,
    sifts: int = 10,
    max_imfs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> EmdResult:
    trials, sifts = whole_number("trials", trials, 1), whole_number("sifts", sifts, 1)
    noise, seed = number("noise", noise, zero=True), whole_number("seed", seed, 0)

    def method(signal: Singles) -> Iterator[Floats]:
        white = _white(trials // 2, len(signal), seed) * np.float32(noise * signal.std())
        rows = np.concatenate([signal + white, signal - white, signal[None][: trials % 2]])
        for imfs in _Sifter(len(signal), sifts, thread_count(threads)).peel(rows):
            yield imfs.mean(0, np.float64)

    return _decompose(x, max_imfs, method)


def ceemdan(
    x: ArrayLike,
    trials: int = 100,
    noise: float = 0.2,
    sifts: int = 10,
    max_imfs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> EmdResult:
    trials, sifts = whole_number("trials", trials, 1), whole_number("sifts", sifts, 1)
    noise, seed = number("noise", noise, zero=True), whole_number("seed", seed, 0)

    def method(signal: Singles) -> Iterator[Floats]:
        sifter = _Sifter(len(signal), sifts, thread_count(threads))
        residue, silence = signal.astype(np.float64), np.zeros((1, len(signal)), np.float32)
        for noises in chain(_noise_modes(trials // 2, len(signal), seed, sifts), repeat(None)):
            signal, gain = residue.astype(np.float32), noise * float(residue.std())
            found, plain = sifter.run(signal, silence, [0.0], False)
            if not found:
                return
            imf = plain
            if noises is not None:
                imf = (sifter.run(signal, noises, [gain, -gain], False)[1] + plain * (trials % 2)) / trials
            residue -= imf
            yield imf

    return _decompose(x, max_imfs, method)
