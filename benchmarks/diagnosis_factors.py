"""The default bench campaign with each second factor, scored by level as its report is."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.diagnosis_campaign import collect
from benchmarks.diagnosis_load import with_voltage
from benchmarks.diagnosis_public import Row
from benchmarks.report import met
from humwatch.pipeline.lab.bench.settings import Factor
from humwatch.pipeline.lab.bench.training import Training
from humwatch.settings import load_settings

# It played no part in development.
UNIT = 321
LEVELS = {
    "load": {"none": 0, "20%": 0.2, "40%": 0.4},
    "voltage": {"100%": 1.0, "95%": 0.95, "105%": 1.05},
    "position": {"A": None, "B": None, "C": None},
}
# The factor, and whether the voltage is measured.
CAMPAIGNS = (("load", False), ("voltage", False), ("voltage", True), ("position", False))
# Fewer and shorter than the profile's, to save time.
WINDOWS, COOL_DOWN_SECONDS = 10, 1


def factors() -> Iterator[Row]:
    settings = load_settings("bench")
    simulator = settings.simulator.model_copy(update={"seed": UNIT})
    limits = settings.bench.limits.model_copy(update={"cool_down_seconds": COOL_DOWN_SECONDS})
    for name, has_voltage in CAMPAIGNS:
        levels, acquisition = LEVELS[name], with_voltage(settings.acquisition) if has_voltage else settings.acquisition
        factor = Factor(name=name, levels=[{"label": label, "per_unit": its} for label, its in levels.items()])
        bench = settings.bench.model_copy(update={"factor": factor, "windows": WINDOWS, "limits": limits})
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            plan = settings.model_copy(update={"acquisition": acquisition, "simulator": simulator, "bench": bench})
            training = Training(bench, collect(plan, Path(folder), stack)[0].records, lambda *_: None)
            training.run()
        for level in training.outcome.across.levels:
            for how, tally in (("seen", level.trained), ("held out", level.held_out)):
                measured = ", ".join(f"{what.replace('_', ' ')} {share}" for what, share in tally)
                is_safe = not (tally.missed_faults.count or tally.false_alarms.count)
                title = f"Simulated campaign{' with a voltage channel' * has_voltage}, {name} {level.level}, {how}"
                yield title, measured, "neither mistake", met(is_safe)
