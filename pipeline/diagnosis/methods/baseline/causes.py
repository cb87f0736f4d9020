"""Weighs the causes of one window's change.

The baseline knows which part of each line the load drives and which the core does. Each cause says which parts it
would disturb, by an amount that is not known. A force that changes does so by one ratio on every sensor, and a mode
that shifts moves the line beside it on every sensor, each in its own way. The cause under which the residuals are
most probable is the likely one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from humwatch.pipeline.diagnosis.cause import CHECKS, NAMES, Cause, LikelyCause
from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.methods.baseline.assessment import FAN_HZ, GAIN, Assessment, score_of
from humwatch.pipeline.diagnosis.methods.baseline.regression import Values, squared

LINES = 20
# The amounts that are tried, as shares of the part that a cause acts on.
AMOUNTS = np.array([0.1, 0.2, 0.4, 0.8, 1.6, 3.2])[:, None, None, None]
MISSING_LOAD = np.array([0.2, 0.35, 0.5, 0.65, 0.8, 0.95])[:, None, None, None]
# A shifted mode moves the line beside it far more than the rest: by these multiples, in these shares of the lines.
NEARNESS, NEARNESS_SHARES = np.array([0.3, 1, 3.3, 10])[:, None, None], np.array([0.42, 0.42, 0.12, 0.04])[:, None]
# Each line's residuals follow Student's t.
DEGREES = 5.0
# Core and winding share one structure. Loosening shifts modes, which moves these shares of the core's and load's parts.
CORE_MODES, WINDING_MODES = (0.1, 0.05), (0.1, 0.5)
# A slack core changes its force in the even lines from 4f up, and in the others by the first share of that.
CORE_ELSEWHERE, WINDING_FORCE = 0.15, 0.3
# DC bias adds to the odd lines, at f up to this share of 2f, and moves the even lines too.
BIAS_AT_F, BIAS_AT_EVEN = 0.3, 0.4
# Remounting changes each line's size by about this much, and shifts the modes.
MOUNT_GAIN, MOUNT_MODES = 0.28, (0.1, 0.1)
# Logarithms of odds: for a core that also rattles, and against remounting, since a fault must not be blamed on that.
RATTLE_ODDS, REMOUNTING_ODDS = 30.0, -2.0
# A ground loop puts this share of the change at 1, 3 and 5 times the mains frequency.
GROUND_HUM_SHARE = 0.9
# Lines are not independent witnesses, least of all without phases, so their evidence is divided by this.
DISCOUNT = {True: 2.0, False: 6.0}
LEAST_LIKELIHOOD, MOST_LIKELIHOOD = 0.8, 0.95


class _Explanation(NamedTuple):
    cause: Cause
    evidence: str
    size: float
    log_likelihood: float = 0.0

    def told(self, likelihood: float) -> LikelyCause:
        return LikelyCause(
            name=self.cause,
            likelihood=None if self.cause is Cause.CANNOT_TELL else round(likelihood, 2),
            evidence=self.evidence,
            size=round(self.size, 3),
            check=CHECKS[self.cause],
        )


def likely_cause(found: Assessment, names: list[str]) -> LikelyCause:
    """`found` is of one window that has changed."""
    if not found.seen.lines:
        ratios = found.seen.rms[0] / np.exp(found.lines.predicted[0, :, found.seen.layout.bands].clip(-80, 80))
        why = "With no mains frequency, nothing sets the core apart from the winding."
        return _Explanation(Cause.CANNOT_TELL, why, float(np.nanmax(np.abs(ratios - 1)))).told(0)
    change = _Change(found, names)
    if plain := next(change.plain_cases(), None):
        return plain.told(LEAST_LIKELIHOOD)
    ranked = sorted(change.explanations(), key=lambda each: -each.log_likelihood)
    best = ranked[0]
    odds = np.exp([(each.log_likelihood - best.log_likelihood) / DISCOUNT[found.view.phased] for each in ranked])
    likelihood = float(odds[[each.cause == best.cause for each in ranked]].sum() / odds.sum())
    if likelihood >= LEAST_LIKELIHOOD or best.cause is Cause.CANNOT_TELL:
        return best.told(min(likelihood, MOST_LIKELIHOOD))
    rival = next(each.cause for each in ranked if each.cause != best.cause)
    other = "the core or the winding" if rival is Cause.CANNOT_TELL else NAMES[rival]
    why = f"It could be {NAMES[best.cause]}, and nearly as well {other}."
    return _Explanation(Cause.CANNOT_TELL, why, change.size).told(0)


class _Change:
    """Arrays are shaped (working sensors, lines), and hold powers unless they are complex."""

    def __init__(self, found: Assessment, names: list[str]) -> None:
        lines, working = found.lines, np.flatnonzero(~np.isnan(found.seen.rms[0]))
        self._found, self._working, self._names = found, working, [names[row] for row in working]
        self._predicted, self._by_load = lines.predicted[0, working, :LINES], lines.by_load[0, working, :LINES]
        self._residuals = lines.values[0, working, :LINES] - self._predicted
        self._whole, self._load = squared(self._predicted), squared(self._by_load)
        self._core, self._squares = squared(self._predicted - self._by_load), squared(self._residuals)
        # A factor's unit is about two and a half standard deviations.
        unmeasured = squared(found.view.factors[working, :LINES]).sum(axis=2) / 6
        self._healthy = lines.variance[0, working, :LINES] + unmeasured + GAIN**2 * self._whole
        self._orders = found.seen.layout.orders[:LINES]
        self._odd, self._hum = self._orders % 2 == 1, self._whole.sum(axis=1) + 1e-300
        self._bands, self._low_band = found.bands[0, working], found.seen.layout.band_edges_hz[:-1] < FAN_HZ
        self.size = self._share_of_hum(self._squares)
        changed = [name for name, score in zip(self._names, found.score[0, working], strict=True) if score > 1]
        self._where = (
            f"on all {len(changed)} sensors" if len(changed) == len(working) > 1 else f"on {', '.join(changed)}"
        )

    def plain_cases(self) -> Iterator[_Explanation]:
        """Those that one clue settles."""
        found, working, at_mains = self._found, self._working, self._squares[:, 0]
        if found.uneven_current[0] > 1:
            evidence = "The current has gained even harmonics, as it does when the core saturates on one side."
            yield _Explanation(Cause.DC_BIAS, evidence, self.size)
        if 2 * np.count_nonzero(found.lines.beyond_load[0, working] > 1) > len(working):
            evidence = f"The current has risen, and with it even lines that load leaves alone, {self._where}."
            yield _Explanation(Cause.SHORTED_TURNS, evidence, self.size)
        # An amplitude holds the noise beside it, so a loud fan upsets the pattern of the weak lines.
        hum = found.lines.score[0, working] if found.view.phased else score_of(np.sqrt(self._squares / self._healthy))
        if hum.max() <= 1 < self._bands.max():
            between = np.square(found.seen.bands[0, working])
            if self._low_band[between.sum(axis=0).argmax()]:
                evidence = (
                    f"It is below {FAN_HZ:g} Hz and out of step with the mains, {self._where}. The hum is as before."
                )
                yield _Explanation(Cause.COOLING, evidence, self._share_of_hum(between))
        whole = self._squares.sum()
        if self._squares[:, 0:5:2].sum() > GROUND_HUM_SHARE * whole and at_mains.sum() > whole / 2:
            where = "It is at the mains frequency and its low odd multiples"
            if len(working) == 1:
                yield _Explanation(
                    Cause.CANNOT_TELL, f"{where}, as both DC bias and a ground loop's hum are.", self.size
                )
            # Hum is a voltage, and so much the same on every input, whatever its place.
            elif at_mains.min() > at_mains.max() / 2:
                yield _Explanation(
                    Cause.SENSOR, f"{where}, alike on every input, as a ground loop's hum is.", self.size
                )

    def explanations(self) -> list[_Explanation]:
        return [*self._core_and_winding(), *self._shorted_turns(), self._dc_bias(), *self._mounts()]

    def _core_and_winding(self) -> Iterator[_Explanation]:
        force = np.where(self._odd | (self._orders == 2), CORE_ELSEWHERE, 1) * (self._predicted - self._by_load)
        evidence = f"It is in the even lines that follow voltage and not load, {self._where}."
        slack = self._spread(Cause.CORE, evidence, self._shifted(*CORE_MODES), force)
        if self._bands[:, ~self._low_band].max(initial=0) > max(1, self._bands[:, self._low_band].max()):
            evidence = f"The even lines have moved, and there is a rattle between them, {self._where}."
            yield slack._replace(evidence=evidence, log_likelihood=slack.log_likelihood + RATTLE_ODDS)
        if self._load.any():
            evidence = f"It is in the part of the lines that follows load squared, {self._where}."
            force = WINDING_FORCE * self._by_load
            yield from (slack, self._spread(Cause.WINDING, evidence, self._shifted(*WINDING_MODES), force))
        else:
            evidence = "It is in the hum, and with no measured change of load the core cannot be told from the winding."
            yield slack._replace(cause=Cause.CANNOT_TELL, evidence=evidence, size=self.size)
            yield self._spread(Cause.CANNOT_TELL, evidence, self._shifted(*WINDING_MODES[::-1]))._replace(
                size=self.size
            )

    def _shorted_turns(self) -> Iterator[_Explanation]:
        if self._load.any():
            # The loop's own force makes up a little of what is missing, and the flux rises a little.
            variance = self._healthy + (0.15 * MISSING_LOAD) ** 2 * self._load + 0.05**2 * self._core
            fits = self._fits(self._residuals + MISSING_LOAD * self._by_load, variance)
            missing = -np.vdot(self._by_load / self._healthy, self._residuals).real / (self._load / self._healthy).sum()
            evidence = f"The unit draws more current than its windings show as load, {self._where}."
            yield _Explanation(Cause.SHORTED_TURNS, evidence, max(float(missing), 0), float(fits.max()))

    def _dc_bias(self) -> _Explanation:
        # An odd line takes much the same path as the even lines beside it.
        odd = self._core.copy()
        odd[:, 1:-1] += np.sqrt(self._core[:, :-2] * self._core[:, 2:]) / 4
        odd[:, 0] += BIAS_AT_F**2 * self._core[:, 1]
        shape = np.where(self._odd, odd, BIAS_AT_EVEN**2 * self._whole)
        evidence = f"It is mostly in the odd multiples of the mains frequency, {self._where}."
        return self._spread(Cause.DC_BIAS, evidence, shape)._replace(size=self.size)

    def _mounts(self) -> Iterator[_Explanation]:
        # Each sensor in turn, and then all of them.
        which = np.vstack([np.eye(len(self._names)), np.ones(len(self._names))])[:, None, :, None]
        across = self._healthy + which * self._shifted(*MOUNT_MODES)
        along = across + which * MOUNT_GAIN**2 * self._whole
        if self._found.view.phased:
            turned, variance = self._residuals * np.exp(-1j * np.angle(self._predicted)), np.sqrt(along * across)
            remounted = self._fits(np.sqrt((turned.real**2 / along + turned.imag**2 / across) * variance), variance)
        else:
            remounted = self._fits(self._residuals, along)
        # Without phases a shifted mode looks the same, so it takes other sensors to blame a mount.
        cause = Cause.SENSOR if self._found.view.phased else Cause.CANNOT_TELL
        evidence = f"Every line has moved a little, whatever drives it, {self._where}."
        yield _Explanation(cause, evidence, self.size, float(remounted[-1]) + REMOUNTING_ODDS)
        if len(self._names) > 1:
            anyhow = self._healthy + which[:-1] * AMOUNTS[:, None] ** 2 * self._shifted(0.5, 0.5)
            fits = np.maximum(self._fits(self._residuals, anyhow).max(axis=0), remounted[:-1])
            evidence = f"It is on {self._names[fits.argmax()]} alone, and the other sensors are as before."
            yield _Explanation(Cause.SENSOR, evidence, self.size, float(fits.max()))

    def _shifted(self, of_core: float, of_load: float) -> Floats:
        """The variance that shifted modes add to a line, for each nearness."""
        return NEARNESS**2 * (of_core**2 * self._core + of_load**2 * self._load)

    def _share_of_hum(self, powers: Floats) -> float:
        return float(np.sqrt(powers.sum(axis=1) / self._hum).max())

    def _spread(self, cause: Cause, evidence: str, shape: Floats, force: Values | float = 0.0) -> _Explanation:
        """The cause adds a variance of this shape to each line, and some multiple of `force` to all its sensors."""
        fits = self._fits(self._residuals, self._healthy + AMOUNTS**2 * shape, AMOUNTS * force)
        # The size glides from one amount that was tried to the next.
        weights = np.exp((fits - fits.max()) / (4 * len(self._names)))
        size = np.exp(weights @ np.log(AMOUNTS.ravel()) / weights.sum())
        return _Explanation(cause, evidence, float(size), float(fits.max()))

    def _fits(self, residuals: Values, variance: Floats, common: Values | float = 0.0) -> Floats:
        """The logarithm of the likelihood, over the last three axes: nearness, sensors and lines."""
        parts = 1.0 if self._found.view.phased else 0.5
        spread = 1 + (squared(np.asarray(common)) / variance).sum(axis=-2)
        left = (squared(residuals) / variance).sum(axis=-2)
        left -= squared((np.conj(common) * residuals / variance).sum(axis=-2)) / spread
        lines = -parts * (np.log(variance).sum(axis=-2) + np.log(spread))
        lines -= (DEGREES + parts * len(self._names)) * np.log1p(parts / DEGREES * np.maximum(left, 0))
        return np.logaddexp.reduce(lines + np.log(NEARNESS_SHARES), axis=-2).sum(axis=-1)
