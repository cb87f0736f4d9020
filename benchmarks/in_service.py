"""A baseline through a measured year of load and oil temperature: `python -m benchmarks.in_service`.

The vibration is simulated. Units 100 to 123 and 1,000 to 1,059 served in development, and later ones did not.
"""

import argparse
import os
import sys

# As the humwatch command does, before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.report import PUBLIC_DATA, met, print_table
from humwatch.daq.settings import AcquisitionSettings
from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.cause import Cause, LikelyCause
from humwatch.pipeline.diagnosis.cause_course import Course
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.quality.gate import inspect
from humwatch.pipeline.diagnosis.verdict import State, Verdict
from humwatch.pipeline.monitor.alarms.finding import Evidence
from humwatch.pipeline.monitor.alarms.panel import AlarmPanel
from humwatch.pipeline.monitor.alarms.rules import condition
from humwatch.settings import load_settings
from humwatch.sim.settings import HistorySettings
from humwatch.sim.sparse import sparse_windows
from humwatch.sim.state import Changes
from humwatch.sim.week import FieldWeeks

POWER = load_settings("power")
ETT = PUBLIC_DATA / "ett-load-and-oil" / "ETTh1.csv"
RIG = AcquisitionSettings(
    rate_hz=5000,
    mains_hz=50,
    channels=[
        *({"name": name, "volts_per_unit": 0.1, "range_volts": 1} for name in "xyz"),
        {"name": "current", "role": "current", "volts_per_unit": 0.005},
        {"name": "voltage", "role": "voltage", "volts_per_unit": 0.0001},
        {"name": "oil", "role": "temperature", "volts_per_unit": 0.01, "offset_volts": 0.5},
    ],
)
# The file's oil never passes 46 degC. So the fans run in summer, and a baseline from winter has never heard them.
FANS_ABOVE_DEGC = 30
YEAR, LEARNED_HOURS, WATCHED_WINDOWS, FAULTY_WINDOWS, LEAST_LOAD = 8760, 672, 600, 12, 0.3
FULL, DISTURBED, ONE, ALONE = "3 sensors and supply", "The same, 5% disturbed", "1 sensor and supply", "1 sensor alone"
DISTURBANCES = ({"dc_bias": 0.1}, {"ground_hum_mv": 5}, {"core_loosening": 0.3}, {"winding_loosening": 0.6})
# The size that the target names, and the others that are tried.
FAULTS = {
    "winding_loosening": (0.3, (0.1, 0.2, 0.6)),
    "core_loosening": (0.3, (0.2, 0.4, 0.6)),
    "shorted_turns": (10, (8, 14, 20)),
}
CAUSES = {
    "30% winding loosening": (Cause.WINDING, {"winding_loosening": 0.3}),
    "30% core loosening": (Cause.CORE, {"core_loosening": 0.3}),
    "10 shorted turns": (Cause.SHORTED_TURNS, {"shorted_turns": 10}),
    "DC bias of 0.1": (Cause.DC_BIAS, {"dc_bias": 0.1}),
    "A half-worn fan": (Cause.COOLING, {"fan_wear": 0.5, "fans": True}),
    "One sensor remounted": (Cause.SENSOR, {"mounting": 7, "remounted_channel": 1}),
    "Every sensor remounted": (Cause.SENSOR, {"mounting": 7}),
}
Tally = defaultdict[tuple[object, ...], Counter[str]]


class Site:
    """One unit, with a baseline for each set of channels."""

    def __init__(self, seed: int) -> None:
        history = HistorySettings(path=ETT, time="date", load=("HUFL", "HULL"), temperature="OT")
        changes = {"seed": seed, "history": history, "fans_above_degc": FANS_ABOVE_DEGC}
        self._unit, self._random = POWER.simulator.model_copy(update=changes), np.random.default_rng(seed)
        self._weeks = FieldWeeks(self._unit)
        # The golden ratio spreads any run of units over the seasons.
        start = seed * 0.618034 % 1 * (YEAR - 100)
        self.first_hour, hours = start + LEARNED_HOURS, start + np.arange(0, LEARNED_HOURS, 2)
        clean = list(self.windows(hours, {}))
        odd = slice(first := self._random.integers(len(hours) * 19 // 20), first + len(hours) // 20 + 1)
        disturbed = clean.copy()
        disturbed[odd] = self.windows(hours[odd], DISTURBANCES[seed % len(DISTURBANCES)])
        learned = {FULL: clean, DISTURBED: disturbed, ONE: clean, ALONE: map(_alone, clean)}
        self._models = {
            name: train(
                (Example(window, "healthy", "weeks") for window in windows),
                "baseline",
                settings=TrainingSettings(channels=("x",) if name == ONE else ()),
            )
            for name, windows in learned.items()
        }

    def windows(self, hours: Iterable[float], changes: Changes) -> Iterator[Window]:
        return sparse_windows(RIG, self._unit, hours, changes=changes, seed=int(self._random.integers(2**31)))

    def verdicts(self, window: Window) -> dict[str, Verdict]:
        quality, alone = inspect(window), _alone(window)
        verdicts = {name: judge(self._models[name], window, quality) for name in (FULL, DISTURBED, ONE)}
        return verdicts | {ALONE: judge(self._models[ALONE], alone, inspect(alone))}

    def hours(self, count: int, least_load: float = 0) -> list[float]:
        """Spread over the watched year, each moved on to the next at which the unit is energised and so loaded."""
        hours = []
        for hour in self.first_hour + YEAR / count * (np.arange(count) + self._random.uniform()):
            while not ((now := self._weeks.changes_at(hour))["energised"] and now["load"] >= least_load):
                hour += 0.5
            hours.append(hour)
        return hours

    def alarms_at(self, hour: float, name: str) -> bool:
        """Whether three on-delays of unbroken signal from then raise the alarm."""
        panel, seconds = AlarmPanel(POWER.alarms), round(3 * POWER.alarms.on_delay_seconds)
        for window in self.windows(hour + np.arange(seconds) / 3600, {}):
            window = _alone(window) if name == ALONE else window
            verdict = judge(self._models[name], window, quality := inspect(window))
            panel.observe(Evidence(window.time, 1, {}, quality.problems, {"baseline": verdict}))
            if panel.alarm(condition.PREFIX + "baseline").active:
                return True
        return False


def _alone(window: Window) -> Window:
    stream = replace(window.stream, channels=window.stream.channels[:1])
    return replace(window, stream=stream, data=window.data[:1], clipped=window.clipped[:1])


def watch(site: Site, tally: Tally) -> None:
    for window in site.windows(site.hours(WATCHED_WINDOWS), {}):
        for name, verdict in site.verdicts(window).items():
            tally["year", name][verdict.state] += 1
            if verdict.state is State.CHANGED:
                tally["alarms", name]["raised"] += site.alarms_at(window.time / 3600, name)
    for fault, (named, others) in FAULTS.items():
        for size in (named, *others):
            hours = site.hours(FAULTY_WINDOWS * (4 if size == named else 1), LEAST_LOAD)
            for window in site.windows(hours, {fault: size}):
                for name, verdict in site.verdicts(window).items():
                    tally[fault, size, name][verdict.state] += 1


def name_causes(site: Site, tally: Tally) -> None:
    """Each trouble lasts a day in each season, sampled every three hours."""
    for case, (true, changes) in CAUSES.items():
        for start in site.hours(4):
            courses: dict[str, Course] = {}
            for window in site.windows(start + np.arange(0, 24, 3), changes):
                for name, verdict in site.verdicts(window).items():
                    if cause := LikelyCause.among(verdict.details):
                        tally["window", case, name][_outcome(cause, true)] += 1
                        courses[name] = courses.get(name, Course()).after(cause, window.time)
            for name, course in courses.items():
                tally["day", case, name][_outcome(course.likely(), true)] += 1


def _outcome(cause: LikelyCause, true: Cause) -> str:
    return "right" if cause.name is true else "cannot tell" if cause.name is Cause.CANNOT_TELL else "wrong"


def _share(counts: Counter[str], key: str) -> float:
    return counts[key] / max(counts.total(), 1)


def _found(counts: Counter[str]) -> float:
    """Of the windows that were not refused for a knock or the like, which an alarm's on-delay passes over."""
    return counts[State.CHANGED] / max(counts.total() - counts[State.CANNOT_ASSESS], 1)


def detection_rows(tally: Tally, units: int) -> Iterator[list[str]]:
    names = FULL, DISTURBED, ONE, ALONE

    def row(what: str, target: str, figures: list[tuple[str, bool]]) -> list[str]:
        return [what, target, *(f"{text}, {met(good)}" for text, good in figures)]

    years = [tally["year", name] for name in names]
    shares = [_share(year, State.HEALTHY) for year in years]
    yield row("Energised time `healthy`", "97%", [(f"{share:.2%}", share >= 0.97) for share in shares])
    counts = [(f"{each[State.CHANGED]} of {each.total():,}", _share(each, State.CHANGED) < 0.001) for each in years]
    yield row("Healthy time `changed`", "under 0.1%", counts)
    # Each window stands for hours. Counting an alarm for each of them takes every episode to last an hour.
    rates = [tally["alarms", name]["raised"] * YEAR / WATCHED_WINDOWS / units for name in names]
    yield row("False alarms a unit-year", "at most 1", [(f"{rate:.1f}", rate <= 1) for rate in rates])
    for fault, (named, others) in FAULTS.items():
        what, sizes = fault.replace("_", " ").capitalize(), sorted((named, *others))
        shares = [_share(tally[fault, named, name], State.CHANGED) for name in names]
        yield row(f"{what} of {named}: `changed`", "99%", [(f"{share:.1%}", share >= 0.99) for share in shares])
        found = [[_found(tally[fault, size, name]) for size in sizes] for name in names]
        each = [" / ".join(f"{share:.0%}" for share in shares) for shares in found]
        yield [f"{what} of {' / '.join(map(str, sizes))}: `changed`, of the windows that were judged", "", *each]
        smallest = [next((s for n, s in enumerate(sizes) if min(its[n:]) >= 0.99), "none of them") for its in found]
        yield [f"{what}: the smallest with 99% of those", "", *map(str, smallest)]


def cause_rows(tally: Tally) -> Iterator[list[str]]:
    columns = [("day", FULL), ("window", FULL), ("day", ONE), ("day", ALONE)]

    def text(counts: Counter[str]) -> str:
        return f"{_share(counts, 'right'):.1%} / {_share(counts, 'wrong'):.1%} of {counts.total():,}"

    for case in CAUSES:
        yield [case, *(text(tally[span, case, name]) for span, name in columns)]
    totals = [sum((tally[span, case, name] for case in CAUSES), Counter[str]()) for span, name in columns]
    judged = [met(_share(each, "right") >= 0.9 and _share(each, "wrong") <= 0.03) for each in totals]
    yield ["All (target 90% / at most 3%)", *(f"{text(a)}, {b}" for a, b in zip(totals, judged, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=20)
    parser.add_argument("--first-unit", type=int, default=1060)
    options = parser.parse_args()
    if not ETT.is_file():
        sys.exit(f"The measured load and oil temperature are not at {ETT}.")
    tally: Tally = defaultdict(Counter)
    for seed in range(options.first_unit, options.first_unit + options.units):
        print(f"Unit {seed}", file=sys.stderr, flush=True)
        watch(site := Site(seed), tally)
        name_causes(site, tally)
    print_table(("Simulated", "Target", FULL, DISTURBED, ONE, ALONE), detection_rows(tally, options.units))
    header = "Likely cause: right / wrong", f"{FULL}, after a day", "The same, one window", ONE, ALONE
    print_table(header, cause_rows(tally))


if __name__ == "__main__":
    main()
