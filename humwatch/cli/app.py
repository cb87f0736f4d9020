"""Gathers the commands into one program."""

from importlib import import_module
from typing import Annotated

import typer

from humwatch.logs import log_to_stderr

# Each module has a `commands = typer.Typer()`. This is the order of `--help`.
COMMAND_MODULES: tuple[str, ...] = (
    "monitor",
    "info",
    "analyze",
    "train",
    "evaluate",
    "study",
    "simulate",
    "export",
    "visits",
    "init",
    "doctor",
    "baseline",
    "control",
    "alarm",
    "incident",
    "report",
    "notify",
    "service",
    "bench",
    "campaign",
    "processes",
    "keys",
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in COMMAND_MODULES:
    app.add_typer(import_module(f"humwatch.cli.{module}").commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("humwatch"))
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Tells from a transformer's vibration whether it is healthy.

    To see it work with no hardware, run `humwatch demo`. For the options of a command, run `humwatch COMMAND
    --help`.
    """
    log_to_stderr()
