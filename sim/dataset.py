"""Labelled runs of every class, for training and scoring."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from humwatch.daq.errors import InputError
from humwatch.daq.recording.pieces import trimmed
from humwatch.daq.settings import AcquisitionSettings
from humwatch.daq.stream import Chunk
from humwatch.sim.draws import random_stream
from humwatch.sim.settings import Condition, SimulatorSettings, required
from humwatch.sim.source import SimulatorSource
from humwatch.sim.state import Changes


@dataclass(frozen=True)
class LabelledRun:
    """One energisation of one class. Runs with the same `run` are a round, and share a mounting."""

    label: str
    run: str
    acquisition: AcquisitionSettings
    simulator: SimulatorSettings
    seed: int
    changes: Changes
    windows: int

    @property
    def severity_unit(self) -> str:
        """Only labels that are the numbers of shorted turns are known to count something."""
        turns = {label: f"{changes.get('shorted_turns', 0):g}" for label, changes in self.simulator.classes.items()}
        return "turns" if all(label == count for label, count in turns.items()) else ""

    def chunks(self) -> Iterator[Chunk]:
        """Exactly `windows` windows in a steady state; the same samples at each call."""
        source = SimulatorSource(self.acquisition, self.simulator, seed=self.seed, changes=self.changes, scenario=False)
        end = self.windows * source.open().window_samples
        while (chunk := source.read()).end_sample < end:
            yield chunk
        if chunk.first_sample < end:
            yield trimmed(chunk, chunk.first_sample, end)


def labelled_runs(
    acquisition: AcquisitionSettings,
    simulator: SimulatorSettings | None,
    *,
    runs: int,
    windows: int,
    seed: int = 0,
    condition: str | None = None,
) -> list[LabelledRun]:
    """`runs` rounds, each with one run of `windows` windows per class. Another seed gives runs never seen."""
    simulator = required(simulator)
    if condition is not None:
        if condition not in get_args(Condition):
            raise InputError(f"The condition is {condition!r}, and must be lab or field.")
        simulator = simulator.model_copy(update={"condition": condition})
    if runs < 1 or windows < 1 or seed < 0:
        raise InputError(f"Runs and windows must be 1 or more, and the seed 0 or more: got {runs}, {windows}, {seed}.")
    labelled = []
    for number in range(1, runs + 1):
        random = random_stream("round", seed, number)
        mounting = int(random.integers(1, 2**31)) if simulator.condition == "field" else 0
        for label, changes in simulator.classes.items():
            held = {"energised": True, "mounting": mounting} | changes
            run_seed = int(random.integers(2**62))
            name = f"seed{seed}-round{number}"
            labelled.append(LabelledRun(label, name, acquisition, simulator, run_seed, held, windows))
    return labelled
