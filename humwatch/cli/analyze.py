"""`analyze`: the live results, offline."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Models, Scheduler, reads_files
from humwatch.daq.files.options import ReadOptions

commands = typer.Typer()


@commands.command()
@reads_files
def analyze(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The signal files to judge.")],
    model: Models = None,
    reference: Annotated[
        Path | None,
        typer.Option("--reference", metavar="FILE", help="For a --relative model: a healthy recording, mounted alike."),
    ] = None,
    summary: Annotated[bool, typer.Option("--summary", help="Print only a summary of each file.")] = False,
    engine: Annotated[
        str | None, typer.Option("--engine", metavar="NAME", help="fast or reference. Default: each model's own.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Judge signal files, with the same results as live.

    With no model, it checks only whether the signal is usable. If it is interrupted, the same command goes on where it
    stopped.
    """
    import sys
    from contextlib import nullcontext

    from humwatch.analysis_output import analysis_text, print_all
    from humwatch.api.analysis import analysing
    from humwatch.cli.progress import progress_display
    from humwatch.pipeline.diagnosis.learning.examples import unreported
    from humwatch.pipeline.diagnosis.model import load_model

    models = [load_model(path) for path in model or ()]
    # On a terminal the results themselves show the progress, and a bar would break into them.
    with (
        nullcontext(unreported) if sys.stdout.isatty() and not summary else progress_display() as report,
        analysing(files, models, options, reference, engine, scheduler, report, resumable=True) as judged,
    ):
        print_all(analysis_text(judged, files, as_json=as_json, summary_only=summary))
