"""`humwatch service`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Data, Learn, Models, SettingsName
from humwatch.service.choices import Manager, Part

commands = typer.Typer()


@commands.command()
def service(
    settings: SettingsName,
    data: Data = None,
    model: Models = None,
    learn: Learn = False,
    part: Annotated[
        Part, typer.Option(metavar="|".join(Part), help="What the service runs. For fleet, give a fleet file.")
    ] = Part.MONITOR,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The service's name.")] = "humwatch",
    user: Annotated[str | None, typer.Option(metavar="ACCOUNT", help="Run as this account. Default: yours.")] = None,
    manager: Annotated[
        Manager | None,
        typer.Option("--for", metavar="|".join(Manager), help="The system to write it for. Default: this computer's."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The file to write. Default: NAME.service or NAME.xml."),
    ] = None,
) -> None:
    """Write a service that keeps a monitor running.

    That is a systemd unit or a Windows task. It installs nothing, and prints the commands that do.
    """
    from humwatch.daq.errors import InputError
    from humwatch.service import systemd, task
    from humwatch.service.definition import service_for

    definition = service_for(settings, part, name=name, user=user, data=data, models=model or (), learn=learn)
    on_windows = manager == Manager.WINDOWS if manager else sys.platform == "win32"
    form = task if on_windows else systemd
    output = output or Path(name + form.SUFFIX)
    if output.exists():
        raise InputError(f"{output} exists already, and is never overwritten. Give another file with -o.")
    output.write_bytes(form.content(definition))
    print(f"Wrote {output}. It runs as {definition.account}, with its data in {definition.data}. To start it:")
    print(form.how_to_install(definition, output))
