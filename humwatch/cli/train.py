"""`humwatch train`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Scheduler, reads_files
from humwatch.cli.training_options import Changes, Engine, Healthy, Manifest, Method, Relative, changed_settings
from humwatch.daq.files.options import ReadOptions
from humwatch.printing import print_lines

commands = typer.Typer()


@commands.command()
@reads_files
def train(
    manifest: Manifest,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the model.")],
    method: Method = "auto",
    healthy: Healthy = None,
    relative: Relative = False,
    engine: Engine = "fast",
    changes: Changes = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Train a model on labelled recordings.

    It is scored on runs that were kept out of training. With healthy recordings alone, use --method baseline.
    """
    import json

    from humwatch.api import training
    from humwatch.api.model import model_at
    from humwatch.api.recordings import Recordings
    from humwatch.cli.progress import progress_display

    settings = changed_settings(changes)
    model_at(output)
    with progress_display() as progress:
        model = training.train(
            Recordings.listed(manifest, options),
            method,
            healthy=healthy or None,
            relative=relative,
            engine=engine,
            settings=settings,
            scheduler=scheduler,
            progress=progress,
        )
    model.save(output)
    if as_json:
        facts = {"path": str(output), "id": model.id, "why_not_armed": model.why_not_armed}
        print(json.dumps(facts | model.info.model_dump(mode="json")))
        return
    lines = [f"{model.score_text}."]
    if model.why_not_armed:
        lines.append(f"A monitor will not arm this model by default. {model.why_not_armed}")
    lines.append(
        f"Wrote {output}: {model.method}, from {model.info.windows:,} windows of {', '.join(model.info.classes)}."
    )
    print_lines(lines)
