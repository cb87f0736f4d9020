"""`humwatch alarm`: an operator's commands, and the log of them."""

from typing import Annotated

import typer

from humwatch.cli.options import AssetName, Connect, Data, Json, KeyFolder

commands = typer.Typer()
alarm = typer.Typer(no_args_is_help=True)
commands.add_typer(alarm, name="alarm", help="Acknowledge or silence alarms, add notes, and read the log.")

Key = Annotated[str, typer.Argument(metavar="ALARM", help="The alarm's name, as `humwatch status` shows it.")]


@alarm.command()
def acknowledge(
    key: Annotated[
        str | None, typer.Argument(metavar="[ALARM]", help="The alarm's name. Default: every alarm.")
    ] = None,
    data: Data = None,
    connect: Connect = None,
    keys: KeyFolder = None,
    asset: AssetName = None,
) -> None:
    """Say that an alarm has been seen. This does not clear it."""
    from humwatch.monitor.remote import Remote
    from humwatch.pipeline.monitor.commands import Acknowledge

    Remote(data, connect, keys, asset).operate(Acknowledge.given(alarm=key))
    print("Acknowledged.")


@alarm.command()
def shelve(
    key: Key,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The reason, for the alarm log.")],
    hours: Annotated[float, typer.Option(metavar="N", help="How many hours to silence it for.")] = 1.0,
    data: Data = None,
    connect: Connect = None,
    keys: KeyFolder = None,
    asset: AssetName = None,
) -> None:
    """Silence an alarm for a while.

    You can do so before it is raised. It comes back early if things get worse.
    """
    from humwatch.monitor.remote import Remote
    from humwatch.pipeline.monitor.commands import Shelve

    Remote(data, connect, keys, asset).operate(Shelve.given(alarm=key, hours=hours, reason=reason))
    print(f"Shelved for {hours:g} h.")


@alarm.command()
def unshelve(
    key: Key, data: Data = None, connect: Connect = None, keys: KeyFolder = None, asset: AssetName = None
) -> None:
    """Stop silencing an alarm."""
    from humwatch.monitor.remote import Remote
    from humwatch.pipeline.monitor.commands import Unshelve

    Remote(data, connect, keys, asset).operate(Unshelve.given(alarm=key))
    print("No longer shelved.")


@alarm.command()
def out_of_service(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The planned work, for the alarm log.")],
    hours: Annotated[float, typer.Option(metavar="N", help="After this long the alarms come back by themselves.")],
    data: Data = None,
    connect: Connect = None,
    keys: KeyFolder = None,
    asset: AssetName = None,
) -> None:
    """Hold back alarms during planned work.

    Only the alarms gross_level, recording and unwatched are still raised.
    """
    from humwatch.monitor.remote import Remote
    from humwatch.pipeline.monitor.commands import OutOfService

    Remote(data, connect, keys, asset).operate(OutOfService.given(hours=hours, reason=reason))
    print(f"Out of service for {hours:g} h.")


@alarm.command()
def in_service(data: Data = None, connect: Connect = None, keys: KeyFolder = None, asset: AssetName = None) -> None:
    """End the planned work early, and bring the alarms back."""
    from humwatch.monitor.remote import Remote
    from humwatch.pipeline.monitor.commands import InService

    Remote(data, connect, keys, asset).operate(InService())
    print("Back in service.")


@alarm.command()
def note(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What you saw or did.")],
    key: Annotated[str | None, typer.Option("--alarm", metavar="ALARM", help="The alarm that it is about.")] = None,
    data: Data = None,
    connect: Connect = None,
    keys: KeyFolder = None,
    asset: AssetName = None,
) -> None:
    """Add a note to the alarm log."""
    from humwatch.monitor.remote import Remote
    from humwatch.pipeline.monitor.commands import Note

    Remote(data, connect, keys, asset).operate(Note.given(alarm=key, text=text))
    print("Noted.")


@alarm.command()
def log(
    data: Annotated[str, typer.Option(metavar="DIR", help="A data folder or an incident. No monitor need run.")],
    as_json: Json = False,
) -> None:
    """Print every alarm, and what people did about it."""
    from pathlib import Path

    from humwatch.daq.folder import DataFolder
    from humwatch.monitor.wording import event_line
    from humwatch.pipeline.monitor.history.store import History

    with History(DataFolder(Path(data)), read_only=True) as history:
        for event in history.events():
            print(event.as_json() if as_json else event_line(event))
