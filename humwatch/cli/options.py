"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.utc import iso_seconds

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
SettingsName = Annotated[
    str, typer.Argument(metavar="PROFILE_OR_TOML", help="A settings file, or a built-in profile: bench or power.")
]
Models = Annotated[
    list[Path] | None, typer.Option("--model", metavar="FILE", help="A model file to judge with. Repeat for more.")
]
Learn = Annotated[bool, typer.Option("--learn", help="Learn the transformer's normal vibration, as its baseline.")]
SourceName = Annotated[
    str | None,
    typer.Option(
        "--source", metavar="ni|serial|audio|sim", help="Where the signal comes from. Default: as in the settings."
    ),
]
Data = Annotated[
    Path | None, typer.Option("--data", metavar="DIR", help="The folder for the monitor's recordings and history.")
]
Folder = Annotated[Path, typer.Option("--data", metavar="DIR", help="The monitor's data folder.")]
Connect = Annotated[
    str | None, typer.Option("--connect", metavar="ADDRESS", help="Reach it at tcp://HOST:PORT, in place of --data.")
]
KeyFolder = Annotated[
    Path | None, typer.Option("--keys", metavar="DIR", help="This computer's key folder, to talk to another computer.")
]
AssetName = Annotated[
    str | None, typer.Option("--asset", metavar="NAME", help="Which transformer, if there are several.")
]
Speed = Annotated[
    str, typer.Option("--speed", metavar="X|max", help="Play a file or the simulator X times as fast as real time.")
]
Seconds = Annotated[
    float | None, typer.Option("--seconds", metavar="N", help="Stop after this many seconds of signal.")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://HOST:8786.")
]
ReportOutput = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE", help="The report to write: .html or .pdf.")
]
Screenshot = Annotated[
    Path | None,
    typer.Option("--screenshot", metavar="FILE.png", help="Save a picture of the console just before exit."),
]

# The keywords of `ReadOptions.given`, each with its type, the word for its value, and its help.
READ_OPTIONS: dict[str, tuple[type, str, str]] = {
    "rate": (float, "HZ", "The sample rate, for files that state none."),
    "resample": (float, "HZ", "Bring files with a higher sample rate down to this one."),
    "channels": (str, "A,B", "The channels to use, in order: names, or patterns such as 'acc*'."),
    "window": (float, "SECONDS", "The length of signal that gets one verdict. Default: 1."),
    "mains": (int, "50|60", "The mains frequency. Give it for a transformer."),
    "sensitivity": (float, "MV_PER_G", "The sensor's sensitivity, which turns channels in volts into g."),
    "tags": (Path, "FILE", "A CSV file of the load, oil temperature and the like over time."),
    "header_row": (int, "N", "The row that holds a table's titles, from 1; 0 if it has none."),
    "time_column": (str, "NAME|N|none", "The column, channel or variable that holds the time."),
    "time_unit": (str, "UNIT", "The unit of the times, such as s, ms or us."),
    "units": (str, "A,B", "The unit of all the channels, or of each in order."),
    "decimal": (str, "point|comma", "The decimal mark of a table's numbers."),
    "encoding": (str, "NAME", "The encoding of a text file, such as cp1252 or gbk."),
    "sheet": (str, "NAME|N", "The sheet of a workbook."),
    "variable": (str, "NAME", "The variable, TDMS group or JSON key that holds the samples."),
}


def seconds_of(text: str, wrong: str) -> float:
    """Of an ISO time. `wrong` is the message for anything else."""
    try:
        return iso_seconds(text)
    except ValueError:
        raise InputError(wrong) from None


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
