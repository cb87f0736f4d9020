"""`humwatch import`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from humwatch.cli.options import reads_files
from humwatch.daq.files.options import ReadOptions
from humwatch.printing import printable

if TYPE_CHECKING:
    from humwatch.visits.importer import Outcome

commands = typer.Typer()


@commands.command("import")
@reads_files
def import_visits(
    data: Annotated[Path, typer.Option("--data", metavar="DIR", help="The transformer's data folder.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Recordings of one transformer.")
    ] = None,
    date: Annotated[
        str | None, typer.Option("--date", metavar="TIME", help="When one file was taken; UTC if no zone.")
    ] = None,
    settings_name: Annotated[
        str | None, typer.Option("--settings", metavar="TOML", help="Settings for its name, models and alarms.")
    ] = None,
    *,
    options: ReadOptions,
) -> None:
    """Add recordings from periodic visits to a data folder.

    They get the same baseline, trends and report as a live signal. With no files, it judges the visits that were
    waiting for the baseline's approval.
    """
    from contextlib import ExitStack, closing
    from itertools import chain

    from humwatch.daq.errors import InputError
    from humwatch.daq.files.source import FileSource
    from humwatch.daq.folder import DataFolder
    from humwatch.monitor.ownership import Owner, take_possession
    from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
    from humwatch.pipeline.monitor.worker.settings import MonitorSettings
    from humwatch.settings import load_settings
    from humwatch.visits.dates import given_date
    from humwatch.visits.importer import importer_for
    from humwatch.visits.visit import visits_in

    folder, files = DataFolder(data), files or []
    if date is not None and len(files) != 1:
        raise InputError(f"--date dates one file, and there are {len(files)}. Put the dates into their names.")
    if not (files or folder.recordings.is_dir()):
        raise InputError(f"{folder} holds no visits yet. Name the files to import.")
    given = None if date is None else given_date(date)
    settings = load_settings(settings_name) if settings_name else None
    monitor, alarms = (settings.monitor, settings.alarms) if settings else (MonitorSettings(), AlarmSettings())
    with ExitStack() as stack:
        sources = [stack.enter_context(closing(FileSource(file, options))) for file in files]
        visits = [visit for source in sources for visit in visits_in(source, given)]
        importer = stack.enter_context(importer_for(folder, monitor, alarms))
        if settings and settings_name:
            take_possession(folder, Owner.of(settings, settings_name))
        outcome = None
        for outcome in chain(importer.catch_up(), importer.add(visits)):
            print(printable(_in_words(outcome, simulated=folder.is_simulated)))
        if importer.is_learning:
            print(
                f"The baseline is learning; see `humwatch baseline status --data {data}`. Once it is approved, "
                f"`humwatch import --data {data}` judges these visits."
            )
        elif outcome is None:
            print("Every visit is judged already.")


def _in_words(outcome: "Outcome", *, simulated: bool) -> str:
    from humwatch.daq.files.times import utc_text

    counts = ", ".join(f"{count:,} {reading}" for reading, count in outcome.readings.most_common())
    what = f"{counts or 'imported already'}{' (SIMULATED)' * simulated}"
    return f"{utc_text(outcome.time)}  {outcome.name}: {what}. {outcome.message or ''}".strip()
