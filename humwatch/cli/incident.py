"""`incident list`, `release` and `report`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from humwatch.cli.options import Folder, Json

if TYPE_CHECKING:
    from humwatch.pipeline.monitor.incidents.release import Kept

commands = typer.Typer()
incident = typer.Typer(no_args_is_help=True)
commands.add_typer(incident, name="incident", help="Manage the signal and reports that alarms have saved.")


@incident.command("list")
def list_incidents(data: Folder, as_json: Json = False) -> None:
    """Show each incident and its folder.

    "Pinned" means that its signal is also held in the routine recording, until you release it.
    """
    from humwatch.daq.folder import DataFolder
    from humwatch.pipeline.monitor.incidents.release import kept_in
    from humwatch.printing import printable

    kept = kept_in(DataFolder(data))
    for each in kept:
        print(json.dumps(_facts(each)) if as_json else "\n  ".join(map(printable, _lines(each))))
    if not kept and not as_json:
        print(f"{data} holds no incident.")


@incident.command()
def release(
    data: Folder,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME...]", help="The incidents, as `list` names them.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every incident that is not being collected.")] = False,
) -> None:
    """Free the disk space that incidents hold in the recording.

    Each incident's own folder stays, with its copy of the signal.
    """
    from humwatch.daq.errors import InputError
    from humwatch.daq.folder import DataFolder
    from humwatch.pipeline.monitor.incidents.release import release
    from humwatch.printing import printable

    if bool(names) == everything:
        raise InputError("Give either the names of incidents, or --all.")
    release(
        DataFolder(data),
        None if everything else [Path(name).name for name in names or ()],
        lambda line: print(printable(line)),
    )


@incident.command()
def report(path: Annotated[Path, typer.Argument(metavar="INCIDENT", help="An incident's folder.")]) -> None:
    """Draw an incident's report.html again."""
    from humwatch.pipeline.reports.incident.page import write_report

    print(write_report(path))


def _facts(kept: "Kept") -> dict[str, object]:
    facts = {"name": kept.name, "path": kept.bundle and str(kept.bundle), "pinned": bool(kept.pins)}
    hidden = {"name", "pins", "settings", "sha256"}
    return facts | (kept.incident.model_dump(mode="json", exclude=hidden) if kept.incident else {})


def _lines(kept: "Kept") -> list[str]:
    from humwatch.pipeline.monitor.clock_text import clock_text

    pinned = "pinned" if kept.pins else "not pinned"
    if (incident := kept.incident) is None:
        return [f"{kept.name}  {pinned}", "Its bundle is not in this folder."]
    first, more = incident.triggers[0], len(incident.triggers) - 1
    marks = [incident.asset, *["SIMULATED"] * incident.simulated, f"{incident.signal_seconds:.0f} s of signal", pinned]
    alarm = f"{clock_text(first.time)}  {first.message}{f' (and {more} more)' if more else ''}"
    return [f"{kept.name}  {', '.join(marks)}", alarm, *incident.remarks(), str(kept.bundle)]
