"""`humwatch evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Scheduler, reads_files
from humwatch.cli.train import Changes, Engine, Healthy, Manifest, Method, Relative, measure_manifest, training_settings
from humwatch.daq.files.options import ReadOptions

commands = typer.Typer()


@commands.command()
@reads_files
def evaluate(
    manifest: Manifest,
    method: Method = "auto",
    healthy: Healthy = None,
    page: Annotated[Path | None, typer.Option("--report", metavar="FILE.html", help="Write a page with plots.")] = None,
    relative: Relative = False,
    engine: Engine = "fast",
    changes: Changes = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Score a method on labelled recordings, with whole runs held out."""
    from humwatch.cli.progress import progress_display
    from humwatch.pipeline.diagnosis.learning import training
    from humwatch.pipeline.reports.evaluation import evaluation_page, summary_rows, warnings_of
    from humwatch.pipeline.reports.page import check_replaceable

    settings = training_settings(engine, options.channels, changes, relative=relative)
    if page is not None:
        check_replaceable(page)
    with progress_display() as report:
        table = measure_manifest(manifest, options, method, healthy, settings, scheduler, report)
        score = training.score_of(table, method, healthy=healthy, report=report)
        if page is not None:
            model = training.fit_model(table, method, healthy=healthy, score=score)
            evaluation_page(score, model, str(manifest)).save(page)
    if as_json:
        print(score.model_dump_json())
        return
    for warning in warnings_of(score):
        print(warning)
    rows = summary_rows(score) + [("Report", str(page))] * (page is not None)
    for name, value in rows:
        print(f"{name:<{max(len(name) for name, _ in rows)}}  {value}")
    if score.confusion is not None:
        print("\nRows are true classes, and columns the named ones in the same order.")
        for name, counts in zip(score.classes, score.confusion, strict=True):
            cells = (f"{count or '.':>{len(str(score.windows))}}" for count in counts)
            print(f"{name:<{max(map(len, score.classes))}}  {' '.join(cells)}")
