"""`humwatch simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import SettingsName
from humwatch.daq.wording import counted

commands = typer.Typer()


@commands.command()
def simulate(
    settings_name: SettingsName,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    runs: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many recordings of each condition.")] = 5,
    windows: Annotated[
        int | None,
        typer.Option(
            min=1, max=100_000, metavar="N", help="Windows (of 1 s) in each. Default: 20 (bench) or 6 (power)."
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Another seed gives other recordings of the same transformer.")
    ] = 0,
    condition: Annotated[
        str | None,
        typer.Option(
            metavar="lab|field",
            help="lab is steady; field varies the load, taps and fans. Default: as in the settings.",
        ),
    ] = None,
) -> None:
    """Write simulated recordings to practise on.

    Their labels go into manifest.csv, which `train`, `evaluate` and `study` read.
    """
    from humwatch.cli.progress import progress_display
    from humwatch.simulated_data import planned_runs, write_runs

    planned = planned_runs(settings_name, runs, windows, seed, condition)
    with progress_display() as report:
        manifest = write_runs(planned, output, report)
    simulator = planned[0].simulator
    size = f"{len(simulator.classes)} classes x {counted(runs, 'run')} x {planned[0].windows} windows"
    print(f"Simulated {size} ({simulator.condition}): {manifest}")
