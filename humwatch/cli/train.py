"""`humwatch train`, and the options that it shares with `evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Scheduler, reads_files
from humwatch.daq.files.options import ReadOptions
from humwatch.pipeline.diagnosis.methods.registry import METHODS

commands = typer.Typer()

Manifest = Annotated[
    Path,
    typer.Argument(
        metavar="MANIFEST",
        help="A CSV file with the columns path,label,run, or a folder with a subfolder for each label.",
    ),
]
Method = Annotated[str, typer.Option("--method", metavar="NAME", help=f"One of auto, {', '.join(METHODS)}.")]
Healthy = Annotated[
    list[str] | None,
    typer.Option(
        "--healthy", metavar="LABEL", help="A label that means healthy. Repeat for more. Default: 0, healthy or normal."
    ),
]
Engine = Annotated[
    str, typer.Option("--engine", metavar="NAME", help="fast, or reference for vmdpy and EMD-signal (far slower).")
]
Relative = Annotated[
    bool,
    typer.Option("--relative", help="Compare with each run's healthy recording, to cancel the effect of remounting."),
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Change a setting, such as vmd_mlp.log_features=true. Repeat for more."
    ),
]


def changed_settings(changes: list[str] | None) -> dict[str, str]:
    from humwatch.daq.errors import InputError

    if bare := [change for change in changes or [] if "=" not in change]:
        raise InputError(f"--set {bare[0]} has no value. Write it as NAME=VALUE.")
    return {name: value.strip() for name, _, value in (change.partition("=") for change in changes or [])}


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
    else:
        print(f"{model.score_text}.")
        if model.why_not_armed:
            print(f"A monitor will not arm this model by default. {model.why_not_armed}")
        print(
            f"Wrote {output}: {model.method}, from {model.info.windows:,} windows of {', '.join(model.info.classes)}."
        )
