"""`humwatch train`, and the options that it shares with `evaluate`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from humwatch.cli.options import Json, Scheduler, reads_files
from humwatch.daq.files.options import ReadOptions
from humwatch.pipeline.diagnosis.methods.registry import METHODS

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.learning.examples import Report
    from humwatch.pipeline.diagnosis.learning.table import FeatureTable
    from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
    from humwatch.pipeline.diagnosis.model import Model

commands = typer.Typer()
log = logging.getLogger(__name__)

Manifest = Annotated[Path, typer.Argument(metavar="MANIFEST", help="A CSV file with the columns path,label,run.")]
Method = Annotated[str, typer.Option("--method", metavar="NAME", help=f"One of auto, {', '.join(METHODS)}.")]
Healthy = Annotated[
    str | None, typer.Option("--healthy", metavar="LABEL", help="The healthy class. Default: 0, healthy or normal.")
]
Engine = Annotated[
    str, typer.Option("--engine", metavar="NAME", help="fast, or reference for vmdpy and EMD-signal (far slower).")
]
Relative = Annotated[
    bool, typer.Option("--relative", help="Take features relative to each run's first healthy windows.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Change a setting, such as vmd_mlp.log_features=true. Repeatable."
    ),
]


def training_settings(
    engine: str, channels: tuple[str, ...], changes: list[str] | None, *, relative: bool = False
) -> "TrainingSettings":
    from pydantic import ValidationError

    from humwatch.daq.errors import InputError
    from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
    from humwatch.settings import describe_problem, overlay

    tables: dict[str, object] = {"engine": engine, "channels": channels, "relative": relative}
    for change in changes or []:
        name, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set {change} has no value. Write it as NAME=VALUE.")
        table, _, key = name.strip().replace("-", "_").rpartition(".")
        tables = overlay(tables, {table: {key: value.strip()}} if table else {key: value.strip()})
    try:
        return TrainingSettings.model_validate(tables)
    except ValidationError as error:
        raise InputError(
            f"{'; '.join(map(describe_problem, error.errors()))}. The training guide lists the settings."
        ) from None


def measure_manifest(
    manifest: Path,
    options: ReadOptions,
    method: str,
    healthy: str | None,
    settings: "TrainingSettings",
    scheduler: str | None,
    report: "Report",
) -> "FeatureTable":
    from contextlib import closing

    from humwatch.pipeline.batch.executor.choice import start_executor
    from humwatch.pipeline.diagnosis.learning import training
    from humwatch.pipeline.diagnosis.learning.examples import examples_of
    from humwatch.pipeline.diagnosis.learning.manifest import read_manifest

    entries = read_manifest(manifest)
    classes = training.check_labels([entry.label for entry in entries], method, healthy, settings)
    if classes.healthy is None:
        log.warning("No class is named healthy, so every class reads as a fault. Name one with --healthy.")
    with closing(start_executor(scheduler, mostly_python=settings.engine == "reference")) as executor:
        examples = examples_of(entries, options, report)
        return training.measure(examples, method, settings=settings, report=report, map_tasks=executor.map)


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
    """Train a model on labelled recordings, and score it on held-out runs."""
    import json

    from humwatch.cli.progress import progress_display
    from humwatch.pipeline.diagnosis.learning import training

    settings = training_settings(engine, options.channels, changes, relative=relative)
    older = _model_at(output)
    with progress_display() as report:
        table = measure_manifest(manifest, options, method, healthy, settings, scheduler, report)
        model = training.fit_model(table, method, healthy=healthy, report=report)
    if older is not None and older.id != model.id:
        older.save(kept := output.with_stem(f"{output.stem}.{older.id}"))
        log.info("The model that was at %s is kept as %s.", output, kept)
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


def _model_at(output: Path) -> "Model | None":
    """Finds out before the long work whether the output can be written without loss."""
    from humwatch.daq.errors import InputError
    from humwatch.pipeline.diagnosis.model import load_model

    output.parent.mkdir(parents=True, exist_ok=True)
    if not output.exists() or (output.is_file() and not output.stat().st_size):
        return None
    try:
        return load_model(output)
    except InputError:
        raise InputError(f"{output} exists and is not a model, so it is left alone. Choose another name.") from None
