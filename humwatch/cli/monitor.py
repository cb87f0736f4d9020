"""`demo`, `run` and `replay`: the whole monitor under its supervisor."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import (
    Data,
    Json,
    Learn,
    Models,
    Screenshot,
    Seconds,
    SettingsName,
    SourceName,
    Speed,
    reads_files,
)
from humwatch.daq.files.options import ReadOptions

commands = typer.Typer()

Headless = Annotated[bool, typer.Option("--headless", help="Use the terminal in place of the console's window.")]


@commands.command()
def demo(
    profile: Annotated[
        str,
        typer.Argument(
            metavar="[PROFILE]", help="bench (a small test transformer), power (20 MVA), or a settings file."
        ),
    ] = "bench",
    via_nidaqmx: Annotated[
        bool, typer.Option("--via-nidaqmx", help="Read the simulator through NI's nidaqmx library, as a device.")
    ] = False,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the recording and history here.")] = None,
    speed: Speed = "1",
    seconds: Seconds = None,
    headless: Headless = False,
    as_json: Json = False,
    screenshot: Screenshot = None,
) -> None:
    """Watch a simulated transformer develop a fault."""
    from tempfile import TemporaryDirectory

    from humwatch.daq.errors import InputError
    from humwatch.monitor.launch import launch
    from humwatch.monitor.plans.demo import DemoPlan

    with TemporaryDirectory(prefix="humwatch-demo-", ignore_cleanup_errors=True) as scratch:
        plan = DemoPlan.of(profile, "sim", None, data or Path(scratch), speed, seconds)
        if via_nidaqmx and plan.speed != 1:
            raise InputError("--via-nidaqmx keeps the pace of real hardware. Leave out --speed.")
        launch(plan.but(via_nidaqmx=via_nidaqmx, screenshot=screenshot), headless=headless, as_json=as_json)


@commands.command()
def run(
    settings: SettingsName,
    source: SourceName = None,
    fallback: Annotated[
        str | None, typer.Option(metavar="sim", help="Start the simulator if the device is missing at start-up.")
    ] = None,
    model: Models = None,
    learn: Learn = False,
    data: Data = None,
    speed: Speed = "1",
    seconds: Seconds = None,
    headless: Headless = False,
    as_json: Json = False,
    screenshot: Screenshot = None,
) -> None:
    """Watch a transformer live, and record it."""
    from humwatch.monitor.launch import launch
    from humwatch.monitor.plans.live import LivePlan

    plan = LivePlan.of(settings, source, fallback, data, speed, seconds)
    launch(plan.but(models=tuple(model or ()), learn=learn, screenshot=screenshot), headless=headless, as_json=as_json)


@commands.command()
@reads_files
def replay(
    path: Annotated[Path, typer.Argument(help="A data folder, an incident's folder, or a signal file.")],
    model: Models = None,
    reanalyse: Annotated[
        bool, typer.Option("--reanalyse", help="Judge every window afresh, rather than as recorded.")
    ] = False,
    settings: Annotated[
        str | None, typer.Option(metavar="PROFILE_OR_TOML", help="Judge afresh, with the alarm settings of this file.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="WHEN", help="Where to begin: seconds from the start, or 2027-03-01T08:00."),
    ] = None,
    control: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder through which `playback` and `gui` can reach it.")
    ] = None,
    speed: Speed = "1",
    seconds: Seconds = None,
    headless: Headless = False,
    as_json: Json = False,
    screenshot: Screenshot = None,
    *,
    options: ReadOptions,
) -> None:
    """Play a recording back, as if it were live."""
    from tempfile import TemporaryDirectory

    from humwatch.daq.folder import DataFolder
    from humwatch.monitor.launch import launch
    from humwatch.monitor.options import checked_seconds, speed_of
    from humwatch.monitor.plans.replay import ReplayPlan
    from humwatch.pipeline.batch.offline import options_for
    from humwatch.pipeline.diagnosis.model import load_model
    from humwatch.settings import load_settings

    with TemporaryDirectory(prefix="humwatch-replay-", ignore_cleanup_errors=True) as scratch:
        plan = ReplayPlan(
            folder=DataFolder(control or Path(scratch)),
            storage=DataFolder(Path(scratch)),
            path=path,
            options=options_for([load_model(each) for each in model or ()], options),
            # With other options, these windows are not the ones that the live monitor judged.
            reanalyse=reanalyse or options != ReadOptions(),
            alarms=load_settings(settings).alarms if settings else None,
            models=tuple(model or ()),
            speed=speed_of(speed),
            seconds=checked_seconds(seconds),
            screenshot=screenshot,
        )
        launch(plan.starting_from(start), headless=headless, as_json=as_json)
