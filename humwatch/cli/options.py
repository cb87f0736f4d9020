"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from humwatch.daq.files.options import ReadOptions

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
SettingsName = Annotated[str, typer.Argument(metavar="PROFILE_OR_TOML", help="bench, power, or a settings file.")]
Models = Annotated[list[Path] | None, typer.Option("--model", metavar="FILE", help="A model. Repeat for more.")]
Learn = Annotated[bool, typer.Option("--learn", help="Learn a baseline from the live signal.")]
SourceName = Annotated[
    str | None, typer.Option("--source", metavar="ni|serial|audio|sim", help="Overrides the settings.")
]
Data = Annotated[Path | None, typer.Option("--data", metavar="DIR", help="The monitor's data folder.")]
Connect = Annotated[str | None, typer.Option("--connect", metavar="ADDRESS", help="The monitor's tcp://HOST:PORT.")]
KeyFolder = Annotated[Path | None, typer.Option("--keys", metavar="DIR", help="Keys, needed beyond loopback.")]
AssetName = Annotated[str | None, typer.Option("--asset", metavar="NAME", help="Which asset of a fleet.")]
Speed = Annotated[str, typer.Option("--speed", metavar="X|max", help="Times real time, for a file or the simulator.")]
Seconds = Annotated[float | None, typer.Option("--seconds", metavar="N", help="Stop after this much signal.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://HOST:8786.")
]
Screenshot = Annotated[
    Path | None, typer.Option("--screenshot", metavar="FILE.png", help="Save the console just before exit.")
]

# The keywords of `ReadOptions.given`, each with its type, the word for its value, and its help.
READ_OPTIONS: dict[str, tuple[type, str, str]] = {
    "rate": (float, "HZ", "The sample rate, for files that state none."),
    "resample": (float, "HZ", "Read faster files at this rate."),
    "channels": (str, "A,B", "Channel names or globs, in order."),
    "window": (float, "SECONDS", "Window length. Default: 1."),
    "mains": (int, "50|60", "The mains frequency, if there is one."),
    "sensitivity": (float, "MV_PER_G", "Turn channels in volts into g."),
    "tags": (Path, "FILE", "A historian's CSV of load, oil temperature and the like."),
    "header_row": (int, "N", "The row that holds a table's titles, from 1; 0 if it has none."),
    "time_column": (str, "NAME|N|none", "The column, channel or variable that holds the time."),
    "time_unit": (str, "UNIT", "The unit of the times, such as s, ms or us."),
    "units": (str, "A,B", "The unit of all the channels, or of each in order."),
    "encoding": (str, "NAME", "The encoding of a text file, such as cp1252 or gbk."),
    "sheet": (str, "NAME|N", "The sheet of a workbook."),
    "variable": (str, "NAME", "The variable, TDMS group or JSON key that holds the samples."),
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command every read option. It gets them in its keyword-only parameter `options`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in READ_OPTIONS}
        for name in ("channels", "units"):
            given[name] = [part.strip() for part in (given[name] or "").split(",") if part.strip()]
        command(**arguments, options=ReadOptions.given(**given))

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
    for name, (kind, metavar, help) in READ_OPTIONS.items():
        option = Annotated[kind | None, typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=help)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option))
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
