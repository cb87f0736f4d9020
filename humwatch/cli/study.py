"""`humwatch study`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from humwatch.cli.options import Json, Scheduler, reads_files
from humwatch.cli.report_files import Figures, ReportFile, check_report_files, save_report_files
from humwatch.cli.training_options import Changes, Engine, Manifest, changed_settings
from humwatch.daq.files.options import ReadOptions

if TYPE_CHECKING:
    from humwatch.pipeline.lab.study.study import Study

commands = typer.Typer()
log = logging.getLogger(__name__)


@commands.command()
@reads_files
def study(
    manifest: Manifest,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="The folder for the report and CSV files. Default: study."),
    ] = None,
    page: ReportFile = None,
    figures: Figures = None,
    engine: Engine = "fast",
    changes: Changes = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Repeat the two papers' comparisons on your recordings.

    It scores the decompositions, features and classifiers that the VMD paper and the CEEMDAN paper compare.
    """
    from contextlib import closing

    from humwatch.api.training import training_settings
    from humwatch.cli.progress import progress_display
    from humwatch.pipeline.batch.executor.choice import start_executor
    from humwatch.pipeline.diagnosis.learning.manifest import read_manifest
    from humwatch.pipeline.lab.study.study import check_labels, conduct_study
    from humwatch.pipeline.reports.study import folder as study_folder

    settings = training_settings(engine, options.channels, changed_settings(changes))
    check_report_files(page, figures)
    entries = read_manifest(manifest)
    check_labels(entry.label for entry in entries)
    if settings.engine == "reference":
        log.info("The reference engine can take minutes for one window. --set ceemdan_dpc.trials=10 shortens that.")
    with study_folder.claimed(output) as folder, progress_display() as report:
        with closing(start_executor(scheduler, mostly_python=True)) as executor:
            found = conduct_study(entries, options, settings, executor, report)
        report("Drawing the report", 0, 1)
        save_report_files(study_folder.save(found, str(manifest), folder), page, figures)
    (_print_json if as_json else _print_text)(found, folder / study_folder.PAGE_NAME)


def _print_json(found: "Study", page: Path) -> None:
    import json

    from humwatch.pipeline.reports.study.spreadsheets import score_rows

    facts = {
        "report": str(page),
        "simulated": found.table.simulated,
        "validated": not found.untested_classes,
        "engine": found.table.recipe.settings.engine,
        "classes": found.classes.names,
        "windows": len(found.records),
        "runs": len(found.table.run_names),
        "gated": found.table.gated,
        "scores": list(score_rows(found)),
    }
    print(json.dumps(facts))


def _print_text(found: "Study", page: Path) -> None:
    from humwatch.pipeline.reports.study.page import data_line, headline, warnings_of
    from humwatch.printing import aligned, print_lines

    table = headline(found)
    lines = aligned([[str(cell) for cell in row] for row in (table.header, *table.rows)])
    wrote = f"Wrote {page}, with CSV files beside it."
    print_lines([*warnings_of(found), f"{data_line(found)}.", "", *lines, "", wrote])
