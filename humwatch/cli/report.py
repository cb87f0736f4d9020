"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import AssetName, ReportOutput, seconds_of

commands = typer.Typer()


@commands.command()
def report(
    data: Annotated[
        Path, typer.Option("--data", metavar="DIR", help="The data folder of one transformer, or a fleet.")
    ],
    output: ReportOutput,
    since: Annotated[
        str | None, typer.Option("--since", metavar="TIME", help="The period's start, such as 2027-03-01 (UTC).")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", metavar="TIME", help="The period's end. Default: the latest signal.")
    ] = None,
    asset: AssetName = None,
) -> None:
    """Write a report on a transformer's condition.

    It says whether the transformer is healthy, what changed, how much of the time it was watched, and what should
    be done.
    """
    from humwatch.daq.errors import InputError
    from humwatch.daq.folder import DataFolder
    from humwatch.pipeline.reports.condition.document import write_report

    start, end = _time("--since", since), _time("--until", until)
    if start is not None and end is not None and start >= end:
        raise InputError(f"--since {since} is not before --until {until}.")
    write_report(DataFolder(data), output, start, end, asset)
    print(output)


def _time(option: str, text: str | None) -> float | None:
    wrong = f"{option} is {text!r}. Write it like 2027-03-01 or 2027-03-01T08:00."
    return None if text is None else seconds_of(text, wrong)
