"""Labelled data from the simulator."""

from humwatch.api.dataset import Dataset, load_dataset
from humwatch.api.paths import PathName, path_of
from humwatch.pipeline.diagnosis.learning.examples import unreported
from humwatch.simulated_data import examples_in, planned_runs, write_runs


def simulate(
    settings: PathName = "bench",
    output: PathName | None = None,
    *,
    runs: int = 5,
    windows: int | None = None,
    seed: int = 0,
    condition: str | None = None,
) -> Dataset:
    """`runs` runs of each class of `bench`, `power` or a settings file, with `windows` windows in each.

    Another `seed` gives other runs of the same unit, and `condition` is "lab" or "field". With an `output` folder,
    the recordings and their manifest are written there too.
    """
    planned = planned_runs(str(path_of("settings", settings)), runs, windows, seed, condition)
    if output is not None:
        return load_dataset(write_runs(planned, path_of("output", output), unreported))
    return Dataset.of_examples(examples_in(planned), f"a simulation of {settings}")
