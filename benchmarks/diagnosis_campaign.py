"""The default bench campaign in `field` conditions on many simulated units, with and without `--relative`."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.diagnosis_public import Row
from benchmarks.report import met
from humwatch.bench.rehearsal import Rehearsal
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.folder import DataFolder
from humwatch.daq.rig.rig import Rig
from humwatch.daq.stream import Window
from humwatch.daq.windowing import WindowCutter
from humwatch.pipeline.diagnosis.judge import judge
from humwatch.pipeline.diagnosis.learning import training
from humwatch.pipeline.diagnosis.learning.examples import examples_of
from humwatch.pipeline.diagnosis.learning.manifest import read_manifest
from humwatch.pipeline.diagnosis.learning.reference import with_reference
from humwatch.pipeline.diagnosis.learning.score import Share, percent
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.quality.gate import inspect
from humwatch.pipeline.lab.bench.campaign import Campaign
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.reports.campaign import PAGE_WRITERS
from humwatch.settings import Settings, load_settings
from humwatch.sim.relay_rig import SimulatedBench

# Development used the units 1 to 10.
UNITS = range(201, 221)
TARGETS = {"spectral": 0.99, "vmd-mlp": 0.85}
AXES = ReadOptions(channels=("x", "y", "z"))
Trials = list[tuple[str, list[Window]]]


def campaigns(units: range = UNITS) -> Iterator[Row]:
    accuracies, armed, blind = defaultdict(list), defaultdict(list), defaultdict(list)
    for unit in units:
        with tempfile.TemporaryDirectory() as folder:
            trials = _record(unit, Path(folder))
            for method in TARGETS:
                table = training.measure(examples_of(read_manifest(folder), AXES), method)
                for relative in (False, True):
                    recipe = table.recipe.model_copy(update={"settings": TrainingSettings(relative=relative)})
                    model = training.fit_model(replace(table, recipe=recipe), method)
                    accuracies[method, relative].append(model.info.score.accuracy)
                    armed[method, relative].append(model.why_not_armed is None)
                    blind[method, relative] += _answers(model, trials)
    for (method, relative), found in accuracies.items():
        name, least = f"Simulated field campaign, x, y, z, `{method}{' --relative' * relative}`", TARGETS[method]
        measured = (
            f"mean {percent(np.mean(found))}, {percent(min(found))} to {percent(max(found))}; of {len(found)} units, "
            f"{sum(each >= least for each in found)} reach {least:.0%} and {sum(armed[method, relative])} are armed"
        )
        yield name, measured, *((f"{least:.0%}", met(np.mean(found) >= least)) if relative else ("", ""))
        truth, said = np.array(blind[method, relative]).T
        shares = {
            "right": truth == said,
            "unknown": said == "unknown",
            "missed faults": (said == "0")[truth != "0"],
            "false alarms": ~np.isin(said, ["0", "unknown"])[truth == "0"],
        }
        measured = ", ".join(f"{what} {Share(count=its.sum(), of=len(its))}" for what, its in shares.items())
        yield f"{name}, then blind", measured, "", ""


def collect(settings: Settings, folder: Path, stack: ExitStack) -> tuple[Campaign, SimulatedBench]:
    """Records every run, as `bench --simulate` does."""
    rehearsal = Rehearsal(settings, DataFolder(folder), None, 1e9, stack, unattended=True)
    bench, source, records = rehearsal.bench, rehearsal.source, Records(folder)
    rig = stack.enter_context(Rig(bench.limits, bench.relays, clock=rehearsal.clock, watched=False))
    campaign = Campaign(bench, records, rig, PAGE_WRITERS, rehearsal=True)
    campaign.begin(source.open())
    while records.pending() or rig.enabled:
        rehearsal.use_hands(campaign)
        campaign.take(source.read())
        campaign.attend(None)
        if prompt := campaign.procedure.prompt:
            campaign.confirm(prompt.id)
        elif not rig.enabled and records.pending():
            campaign.enable("benchmark")
    return campaign, source


def _record(unit: int, folder: Path) -> Trials:
    """Gives a further mounting's healthy reference, and then its trials."""
    settings = load_settings("bench")
    simulator = settings.simulator.model_copy(update={"condition": "field", "seed": unit})
    with ExitStack() as stack:
        campaign, source = collect(settings.model_copy(update={"simulator": simulator}), folder, stack)
        bench = campaign.bench
        source.mount(campaign.records.mounted.mounting + 1)
        order = ["0", *random.Random(unit).sample(bench.labels, len(bench.labels))]
        return [(label, _trial(source, label, bench.limits.cool_down_seconds, bench.blind_windows)) for label in order]


def _trial(source: SimulatedBench, label: str, cool_seconds: float, count: int) -> list[Window]:
    cutter, windows = WindowCutter(), []
    source.switch(False)
    source.set_condition(label)
    cool = source.signal_seconds + cool_seconds
    while source.signal_seconds < cool:
        source.read()
    source.switch(True)
    while len(windows) < count:
        fresh = cutter.push(source.read())
        windows += [each for each in fresh if source.signal_seconds > cool + 4 and not inspect(each).problems]
    return windows


def _answers(model: Model, trials: Trials) -> list[tuple[str, str]]:
    model = with_reference(model, trials[0][1])
    verdicts = [(label, judge(model, each, inspect(each))) for label, windows in trials[1:] for each in windows]
    return [(label, verdict.label or verdict.state) for label, verdict in verdicts]
