"""Scores of predicted against true classes."""

from dataclasses import dataclass

import numpy as np

from humwatch.pipeline.diagnosis.methods.interface import Integers

Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Confusion:
    # Rows are true classes and columns predicted ones.
    counts: Integers

    @classmethod
    def of(cls, true: Integers, predicted: Integers, classes: int) -> "Confusion":
        return cls(np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes))

    @property
    def windows(self) -> int:
        return int(self.counts.sum())

    @property
    def errors(self) -> int:
        return self.windows - int(self.counts.trace())

    @property
    def accuracy(self) -> float:
        return 1 - self.errors / self.windows

    @property
    def average_accuracy(self) -> float:
        """The VMD paper's Eq. 11. It counts true negatives, so it is always above plain accuracy."""
        return 1 - 2 * self.errors / (self.windows * len(self.counts))

    @property
    def macro_precision(self) -> float:
        """Eq. 12, over the classes that were tested. A class that is never predicted counts as 0."""
        return self._mean_share_of(self.counts.sum(axis=0))

    @property
    def macro_recall(self) -> float:
        """Eq. 13, over the classes that were tested."""
        return self._mean_share_of(self.counts.sum(axis=1))

    def _mean_share_of(self, totals: Integers) -> float:
        return float((self.counts.diagonal() / np.maximum(totals, 1))[self.counts.any(axis=1)].mean())


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a share of independent trials."""
    pull = Z_95**2 / trials
    half = Z_95 * np.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    centre = share + pull / 2
    # At 0 and 1, rounding would leave the share just outside.
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def clustered_interval(right: np.ndarray, recordings: Integers) -> tuple[float, float]:
    """The 95% interval of the share of `right`, given that the windows of one recording tend to fail together.

    It is Wilson's, on the number of independent windows that the spread between recordings implies (Kish's design
    effect). With no error at all there is no spread to go by, so each recording counts once. The low end always
    allows for that much, since the next recording may fail whole although none of these did.
    """
    _, recording, sizes = np.unique(recordings, return_inverse=True, return_counts=True)
    share, count = float(right.mean()), len(sizes)
    if share in (0, 1) or count == 1:
        return wilson_interval(share, count)
    variance = np.square(np.bincount(recording, right) - share * sizes).sum() / len(right) ** 2 * count / (count - 1)
    low, high = wilson_interval(share, np.clip(share * (1 - share) / max(variance, 1e-300), count, len(right)))
    return min(low, share * wilson_interval(1, count)[0]), high
