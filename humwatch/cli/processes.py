"""`acquire`, `worker` and `gui`: one process alone."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import (
    Connect,
    Data,
    Json,
    KeyFolder,
    Learn,
    Models,
    Screenshot,
    Seconds,
    SettingsName,
    SourceName,
    Speed,
)

commands = typer.Typer()
log = logging.getLogger(__name__)

Listen = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Listen on tcp://HOST:PORT. Default: this computer only.")
]


def _given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


@commands.command()
def acquire(
    settings: SettingsName,
    source: SourceName = None,
    data: Data = None,
    listen: Listen = None,
    keys: KeyFolder = None,
    speed: Speed = "1",
    seconds: Seconds = None,
) -> None:
    """Only read and record the signal, for a `worker` to judge.

    Use this and `worker` in place of `run` when they are on different computers.
    """
    from humwatch.monitor.launch import supervise
    from humwatch.monitor.plans.live import LivePlan

    plan = LivePlan.of(settings, source, None, data, speed, seconds)
    network = plan.network.model_copy(update=_given(acquisition=listen, keys=keys))
    supervise(plan.but(network=network), ["acquisition"], "quiet")


@commands.command()
def worker(
    settings: Annotated[
        str | None, typer.Argument(metavar="[PROFILE_OR_TOML]", help="The settings for its models, alarms and outputs.")
    ] = None,
    data: Data = None,
    connect: Connect = None,
    fleet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Watch every transformer that this file lists.")
    ] = None,
    model: Models = None,
    learn: Learn = False,
    listen: Listen = None,
    keys: KeyFolder = None,
    as_json: Json = False,
) -> None:
    """Only judge, from one `acquire` or from many."""
    from humwatch.daq.errors import InputError
    from humwatch.daq.folder import DataFolder
    from humwatch.daq.net.sockets import split_address
    from humwatch.monitor.launch import supervise
    from humwatch.monitor.ownership import Owner, take_possession
    from humwatch.monitor.plans.worker import FleetPlan, WorkerPlan
    from humwatch.places import data_folder
    from humwatch.settings import load_fleet, load_settings

    if fleet and (settings or connect or model or learn):
        raise InputError("With --fleet, the fleet file gives each asset's address, models and settings.")
    if not (data or connect or fleet):
        raise InputError("Say where acquisition is, with --data DIR, --connect ADDRESS or --fleet FILE.")
    if data is None:
        data = data_folder(fleet.stem if fleet else "-".join(map(str, split_address(connect or ""))))
        log.info("Data folder: %s", data)
    folder = DataFolder(data)
    plan: FleetPlan | WorkerPlan
    if fleet:
        plan = FleetPlan(folder=folder, storage=folder, file=fleet, network=load_fleet(fleet).network)
    else:
        plan = WorkerPlan(folder=folder, storage=folder, models=tuple(model or ()), connect=connect, learn=learn)
        if settings:
            plan = plan.but(settings=(loaded := load_settings(settings)), network=loaded.network)
            take_possession(folder, Owner.of(loaded, settings))
    plan = plan.but(network=plan.network.model_copy(update=_given(worker=listen, keys=keys)))
    supervise(plan, ["worker"], "json" if as_json else "text")


@commands.command()
def gui(
    data: Data = None,
    connect: Connect = None,
    keys: KeyFolder = None,
    seconds: Annotated[float | None, typer.Option(metavar="N", help="Close after this many seconds.")] = None,
    screenshot: Screenshot = None,
) -> None:
    """Open the console on a monitor that is running. Closing it stops nothing."""
    from humwatch.monitor.launch import attach_console

    attach_console(data, connect, keys, seconds, screenshot)
