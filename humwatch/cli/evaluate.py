"""`humwatch evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Scheduler, reads_files
from humwatch.cli.report_files import Figures, ReportFile, check_report_files
from humwatch.cli.training_options import Changes, Engine, Healthy, Manifest, Method, Relative, changed_settings
from humwatch.daq.files.options import ReadOptions

commands = typer.Typer()


@commands.command()
@reads_files
def evaluate(
    manifest: Manifest,
    method: Method = "auto",
    healthy: Healthy = None,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="FILE", help="Score this trained model in place of a method.")
    ] = None,
    report: ReportFile = None,
    figures: Figures = None,
    predictions: Annotated[
        Path | None,
        typer.Option("--predictions", metavar="FILE.csv", help="Write the verdict on every window to this file."),
    ] = None,
    relative: Relative = False,
    engine: Engine = "fast",
    changes: Changes = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Score a method or a model on labelled recordings.

    A method is trained on some runs and tested on the others, in turn. A run is one sitting, or one mounting of the
    sensor. No model is saved.
    """
    from humwatch.api import training
    from humwatch.api.frames import check_csv_replaceable
    from humwatch.api.recordings import Recordings
    from humwatch.cli.progress import progress_display
    from humwatch.pipeline.diagnosis.learning.predictions import WindowPrediction
    from humwatch.pipeline.reports.evaluation import evaluation_lines
    from humwatch.printing import print_lines

    check_report_files(report, figures)
    if predictions is not None:
        check_csv_replaceable(predictions, list(WindowPrediction._fields))
    with progress_display() as progress:
        evaluation = training.evaluate(
            Recordings.listed(manifest, options),
            method,
            model=model,
            healthy=healthy or None,
            relative=relative,
            engine=engine,
            settings=changed_settings(changes),
            scheduler=scheduler,
            progress=progress,
        )
        if predictions is not None:
            evaluation.to_csv(predictions)
        if report is not None:
            evaluation.save_report(report)
        if figures is not None:
            evaluation.save_figures(figures)
    if as_json:
        print(evaluation.model_dump_json())
        return
    written = {"Report": report, "Figures": figures, "Predictions": predictions}
    lines = evaluation_lines(evaluation, [(name, str(path)) for name, path in written.items() if path is not None])
    print_lines(lines)
