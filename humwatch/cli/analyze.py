"""`analyze`: the live results, offline."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Models, Scheduler, reads_files
from humwatch.daq.files.options import ReadOptions

commands = typer.Typer()
log = logging.getLogger(__name__)


@commands.command()
@reads_files
def analyze(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings or any readable files.")],
    model: Models = None,
    reference: Annotated[
        Path | None,
        typer.Option("--reference", metavar="FILE", help="A healthy recording of this mounting, for relative models."),
    ] = None,
    summary: Annotated[bool, typer.Option("--summary", help="Print each file's summary alone.")] = False,
    engine: Annotated[
        str | None, typer.Option("--engine", metavar="NAME", help="fast or reference. Default: each model's own.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Judge files as fast as the cores allow, with the same results as live.

    If it is interrupted, the same command goes on where it stopped.
    """
    import sys
    from contextlib import ExitStack, closing

    from humwatch.analysis_output import analysis_text, print_all
    from humwatch.cli.progress import progress_display
    from humwatch.pipeline.batch import offline
    from humwatch.pipeline.batch.checkpoint import Checkpoint, job_name
    from humwatch.pipeline.batch.executor.choice import start_executor
    from humwatch.pipeline.diagnosis.learning.examples import unreported
    from humwatch.pipeline.diagnosis.model import load_model
    from humwatch.places import cache_folder

    models = [load_model(path) for path in model or ()]
    offline.check_models(models, engine)
    options = offline.options_for(models, options)
    if reference is not None:
        models = offline.with_references(models, reference, options)
    for each in models:
        if each.info.engine == "reference":
            log.info("The %s model runs on the reference engine, as it was trained. That is far slower.", each.method)
        if each.why_not_armed:
            log.warning("The %s model: %s. %s", each.method, each.score_text, each.why_not_armed)
    with ExitStack() as stack:
        mostly_python = offline.is_mostly_python(files, models)
        executor = stack.enter_context(closing(start_executor(scheduler, mostly_python=mostly_python)))
        checkpoint = Checkpoint(cache_folder() / "analyses", job_name(files, models, options))
        stack.callback(checkpoint.close)
        # On a terminal the results themselves show the progress, and a bar would break into them.
        report = unreported if sys.stdout.isatty() and not summary else stack.enter_context(progress_display())
        judged = offline.analyze(files, models, options, executor, checkpoint=checkpoint, report=report)
        stack.callback(judged.close)
        if print_all(analysis_text(judged, files, as_json=as_json, summary_only=summary)):
            checkpoint.discard()
