"""`status`, `playback` and `inject`: talk to a running monitor from a terminal."""

import math
from typing import Annotated

import typer

from humwatch.cli.options import AssetName, Connect, Data, Json, KeyFolder

commands = typer.Typer()


@commands.command()
def status(data: Data = None, connect: Connect = None, keys: KeyFolder = None, as_json: Json = False) -> None:
    """Show a running monitor's verdicts and alarms."""
    from humwatch.monitor.remote import Remote

    with Remote(data, connect, keys).reached() as client:
        if as_json and client.worker_status:
            print(client.worker_status.as_json())
        else:
            from rich.console import Console

            from humwatch.monitor.terminal import picture

            Console().print(picture(client))


@commands.command()
def playback(
    action: Annotated[str, typer.Argument(metavar="pause|play|step|seek|speed", help="What the replay should do.")],
    value: Annotated[str | None, typer.Argument(help="For seek, seconds from the start. For speed, X or max.")] = None,
    data: Data = None,
    connect: Connect = None,
) -> None:
    """Pause, step or seek in a running replay.

    Start the replay with --control DIR, and give that folder here as --data.
    """
    from humwatch.daq.acquisition.messages import Pause, Play, Seek, SetSpeed, Step
    from humwatch.daq.errors import InputError
    from humwatch.daq.net.messages import Command, Done
    from humwatch.monitor.options import speed_of
    from humwatch.monitor.remote import Remote

    command: Command[Done]
    plain = {"pause": Pause(), "play": Play(), "step": Step()}
    if action in plain and value is None:
        command = plain[action]
    elif action == "seek" and value is not None:
        command = Seek.given(seconds=value)
    elif action == "speed" and value is not None:
        command = SetSpeed(speed=None if math.isinf(speed := speed_of(value)) else speed)
    else:
        raise InputError("Give one of: pause, play, step, seek SECONDS, speed X.")
    Remote(data, connect).steer(command)


@commands.command()
def inject(
    changes: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as shorted_turns=10.")],
    data: Data = None,
    connect: Connect = None,
    keys: KeyFolder = None,
    asset: AssetName = None,
) -> None:
    """Give a running simulator a fault or another load.

    It can also break a sensor, as with sensor_y=dead. The simulator's scenario stops where it is.
    """
    from humwatch.daq.acquisition.messages import Inject
    from humwatch.monitor.remote import Remote

    Remote(data, connect, keys, asset).steer(Inject(changes=dict(change.partition("=")[::2] for change in changes)))
