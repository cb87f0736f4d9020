"""Options that `train`, `evaluate` and `study` share."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.methods.registry import METHODS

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
    if bare := [change for change in changes or [] if "=" not in change]:
        raise InputError(f"--set {bare[0]} has no value. Write it as NAME=VALUE.")
    return {name: value.strip() for name, _, value in (change.partition("=") for change in changes or [])}
