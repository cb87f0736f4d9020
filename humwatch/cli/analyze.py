"""`analyze`: the live results, offline."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Channels, Json, Mains, Models, Rate, WindowSeconds, read_options

commands = typer.Typer()


@commands.command()
def analyze(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings or any readable files.")],
    model: Models = None,
    rate: Rate = None,
    channels: Channels = None,
    window: WindowSeconds = None,
    mains: Mains = None,
    as_json: Json = False,
) -> None:
    """Judge files as fast as the cores allow, with the same results as live."""
    import json

    from daq.files.source import read_windows
    from humwatch.monitor.wording import result_line
    from pipeline import offline
    from pipeline.worker.roster import load_models

    models = load_models(model or [])
    options = offline.options_for(models, read_options(rate, channels, window, mains))
    for path in files:
        for results in offline.analyze(read_windows(path, options), models):
            for result in results:
                print(json.dumps(result | {"file": str(path)}) if as_json else result_line(result))
