"""Whether a load or another voltage passes for shorted turns, or hides them, in a model that never saw either."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice, product

from benchmarks.diagnosis_public import Row
from benchmarks.report import met
from humwatch.daq.settings import AcquisitionSettings
from humwatch.daq.stream import Window
from humwatch.daq.windowing import windows_of
from humwatch.pipeline.diagnosis.learning import training
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.reference import with_reference
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model import Passed
from humwatch.settings import Settings, load_settings
from humwatch.sim.source import SimulatorSource

# Development used the units 1 to 3, 301 to 304 and 311 to 314.
UNITS = range(321, 325)
TURNS = range(0, 35, 5)
# 2.8%, 12% and 28% draw about what 5, 10 and 15 shorted turns do.
LOADS = (0.01, 0.028, 0.05, 0.1, 0.12, 0.2, 0.28, 0.5, 1.0)
# The turns, loads and voltages of each trial, and what must never be said of it.
TRIALS = {
    "healthy, unloaded": ([0], [0], [1.0], "fault"),
    "healthy under load": ([0], LOADS, [1.0], "fault"),
    "healthy at +/-5% voltage": ([0], [0], [0.95, 1.05], "fault"),
    "healthy under load at +/-5% voltage": ([0], LOADS, [0.95, 1.05], "fault"),
    "shorted turns, unloaded": (TURNS[1:], [0], [1.0], "healthy"),
    "shorted turns under load or at -5% voltage": ([5, 10, 30], [0, 0.05, 0.5], [0.95, 1.0], "healthy"),
}
# The simulator's condition, whether each round has a new mounting, and whether the voltage is measured.
TRAININGS = {
    "one mounting": ("lab", False, False),
    "remounted": ("lab", True, False),
    "remounted, with a voltage channel": ("lab", True, True),
    "field": ("field", True, False),
    "field, with a voltage channel": ("field", True, True),
}


def with_voltage(acquisition: AcquisitionSettings) -> AcquisitionSettings:
    changes = {"name": "voltage", "input": "ai4", "role": "voltage", "volts_per_unit": 0.02}
    channels = *acquisition.channels, acquisition.channels[-1].model_copy(update=changes)
    return acquisition.model_copy(update={"channels": channels})


class Bench:
    def __init__(self, settings: Settings, unit: int, condition: str, remounted: bool, voltage: bool) -> None:
        self.acquisition = with_voltage(settings.acquisition) if voltage else settings.acquisition
        self.simulator = settings.simulator.model_copy(update={"condition": condition, "seed": unit})
        self.remounted, self.seeds = remounted, count(1000 * unit)

    def record(self, windows: int, mounting: int, **state: float) -> list[Window]:
        changes = {"energised": True, "mounting": mounting * self.remounted} | state
        source = SimulatorSource(
            self.acquisition, self.simulator, seed=next(self.seeds), changes=changes, scenario=False
        )
        source.open()
        return list(islice(windows_of(iter(source.read, None)), windows))


def loads(units: range = UNITS) -> Iterator[Row]:
    settings = load_settings("bench")
    for name, how in TRAININGS.items():
        said: dict[tuple[bool, str], Counter[str]] = defaultdict(Counter)
        for unit in units:
            for relative, trial, state in _verdicts(Bench(settings, unit, *how)):
                said[relative, trial][state] += 1
        for relative, (trial, (*_, never)) in product((False, True), TRIALS.items()):
            states = said[relative, trial]
            measured = ", ".join(f"{states[state]} `{state}`" for state in ("healthy", "unknown", "fault"))
            title = f"Simulated bench, {name}, `spectral{' --relative' * relative}`: {trial}"
            yield title, measured, f"no `{never}`", met(not states[never])


def _verdicts(bench: Bench) -> Iterator[tuple[bool, str, str]]:
    """Trains on five rounds, and judges two further mountings."""
    examples = (
        Example(window, str(turns), str(mounting))
        for mounting, turns in product(range(1, 6), TURNS)
        for window in bench.record(10, mounting, shorted_turns=turns)
    )
    table = training.measure(examples, "spectral")
    recipes = (table.recipe.model_copy(update={"settings": TrainingSettings(relative=its)}) for its in (False, True))
    models = [training.fit_model(replace(table, recipe=recipe), "spectral") for recipe in recipes]
    for mounting in (6, 7):
        reference = bench.record(5, mounting, voltage=1.0)
        referenced = [with_reference(model, reference) for model in models]
        for trial, (*points, _) in TRIALS.items():
            for turns, load, voltage in product(*points):
                (window,) = bench.record(1, mounting, shorted_turns=turns, load=load, voltage=voltage)
                for model in referenced:
                    measured = model.measure([Passed(window)], model.rows(window.stream))
                    (verdict,) = model.verdicts(measured, list(model.info.channel_names))
                    yield model.info.settings.relative, trial, verdict.state
