"""The option that the offline commands share."""

from typing import Annotated

import typer

Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on a Dask cluster, such as tcp://HOST:8786.")
]
