"""`humwatch doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json

commands = typer.Typer()


@commands.command()
def doctor(
    settings_name: Annotated[
        str | None,
        typer.Argument(metavar="[PROFILE_OR_TOML]", help="With settings, the wiring of each channel is checked too."),
    ] = None,
    source: Annotated[str | None, typer.Option(metavar="ni|serial|sim", help="Default: as in the settings.")] = None,
    data: Annotated[Path, typer.Option(metavar="DIR", help="The data folder whose disk is checked.")] = Path(),
    seconds: Annotated[
        float | None,
        typer.Option(min=0.1, max=120, metavar="N", help="How long to listen. Default: 3, or 10 (serial)."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the installation and the wiring, and say what to fix."""
    import json
    import math

    from daq.errors import HumwatchError, InputError
    from humwatch.doctor.examination import examine
    from humwatch.settings import load_settings

    settings = None if settings_name is None else load_settings(settings_name)
    if math.isnan(seconds or 0):
        raise InputError("--seconds must be a number.")
    if source is not None:
        if settings is None or source not in ("ni", "serial", "sim"):
            raise InputError("--source takes ni, serial or sim, and needs a profile or a settings file.")
        acquisition = settings.acquisition.model_copy(update={"source": source})
        settings = settings.model_copy(update={"acquisition": acquisition})

    findings = []
    for finding in examine(settings, data, seconds):
        findings.append(finding)
        if not as_json:
            print(finding.line(), flush=True)
    problems = list(dict.fromkeys(finding.subject for finding in findings if finding.status == "problem"))
    if as_json:
        print(json.dumps({"ok": not problems, "findings": [finding._asdict() for finding in findings]}))
    elif settings is None:
        print("To check the wiring too, give a settings file. `humwatch init` writes one.")
    if problems:
        first = next(finding.text for finding in findings if finding.status == "problem")
        raise HumwatchError(f"These need attention: {', '.join(problems)}. First, {problems[0]}: {first}")
