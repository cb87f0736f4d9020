"""`keys`: CURVE keys for monitors that talk across a network."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()
keys = typer.Typer(no_args_is_help=True)
commands.add_typer(keys, name="keys", help="Make the keys that let two computers talk to each other.")

Folder = Annotated[Path, typer.Argument(help="This machine's key folder.")]


@keys.command()
def new(folder: Folder) -> None:
    """Make this machine's key pair."""
    from humwatch.daq.net.keys import Keys

    made = Keys(folder)
    made.create()
    print(f"Copy {made.public_file} to each machine that this one talks to, and there run:")
    print("  humwatch keys allow ITS_KEY_FOLDER THIS_MACHINES_NAME THE_COPY")


@keys.command()
def allow(
    folder: Folder,
    name: Annotated[str, typer.Argument(help="What to call the other machine.")],
    public_key: Annotated[Path, typer.Argument(help="A copy of the other machine's file own.key.")],
) -> None:
    """Allow another machine to connect.

    To withdraw that, delete its file from FOLDER/allowed and restart.
    """
    from humwatch.daq.net.keys import Keys

    Keys(folder).allow(name, public_key)
