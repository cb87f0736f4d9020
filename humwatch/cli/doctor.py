"""`humwatch doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Data, Json, SourceName

commands = typer.Typer()


@commands.command()
def doctor(
    settings_name: Annotated[
        str | None,
        typer.Argument(metavar="[PROFILE_OR_TOML]", help="With settings, the wiring of each channel is checked too."),
    ] = None,
    source: SourceName = None,
    data: Data = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            min=0.1, max=120, metavar="N", help="Seconds to listen for. Default: 3, or 10 for a serial sensor."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the installation and the wiring, and say what to fix."""
    import json

    from humwatch.daq.errors import HumwatchError, InputError
    from humwatch.doctor.examination import examine
    from humwatch.monitor.options import checked_seconds, with_source
    from humwatch.places import data_folder
    from humwatch.settings import load_settings

    if source is not None and settings_name is None:
        raise InputError("--source needs a profile or a settings file, as in `humwatch doctor bench --source sim`.")
    settings = None if settings_name is None else with_source(load_settings(settings_name), source)
    folder = data or data_folder(Path(settings_name or "").stem)

    findings = []
    for finding in examine(settings, folder, checked_seconds(seconds)):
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
