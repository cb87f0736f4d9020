"""`humwatch export`"""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import reads_files
from humwatch.daq.files.options import ReadOptions

RESULT_COLUMNS = (
    *("time", "run", "window", "source", "simulated", "method", "model"),
    *("state", "label", "reason", "message", "latency_ms"),
)

commands = typer.Typer()


@commands.command()
@reads_files
def export(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A signal file, a recording, or a data folder.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A new file: .csv, .wav, .mat or .npz.")
    ],
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="TIME", help="Where to begin: seconds from the start, or 2027-03-01T08:00 (UTC)."
        ),
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="Stop just before this time, written as for --from.")
    ] = None,
    results: Annotated[
        bool, typer.Option("--results", help="Write a data folder's verdicts as CSV, not its signal.")
    ] = False,
    *,
    options: ReadOptions,
) -> None:
    """Write signal or verdicts to a file for other programs."""
    if results:
        _export_results(path, output, start, end)
        return

    from contextlib import closing

    from humwatch.cli.progress import progress_display
    from humwatch.daq.files.export import export_signal
    from humwatch.daq.files.selection import Selection
    from humwatch.daq.files.source import FileSource
    from humwatch.daq.files.times import time_range
    from humwatch.daq.tags.export import tags_beside

    with closing(FileSource(path, options)) as source, progress_display() as report:
        source.open()
        first = source.runs[0]
        selection = Selection(path, source.runs, *time_range(start, end, first.stream.time_of(first.first_sample)))
        with tags_beside(selection, output) as tags_file:
            export_signal(selection, output, report)
    what = f"{selection.exported:,} {'SIMULATED ' * selection.simulated}samples per channel"
    typer.echo(f"Wrote {what} to {output}.", err=True)
    if tags_file:
        typer.echo(f"Wrote the tags to {tags_file}.", err=True)
    if selection.gaps:
        shown_as = "NaN" if output.suffix.lower() == ".wav" else "jumps in the time"
        missing = sum(max(0.0, seconds) for _, seconds in selection.gaps)
        typer.echo(f"Gaps: {len(selection.gaps)}, {missing:.6g} s in all, written as {shown_as}.", err=True)


def _export_results(folder: Path, output: Path, start: str | None, end: str | None) -> None:
    import csv
    import json

    from humwatch.daq.errors import InputError
    from humwatch.daq.files.export import new_file
    from humwatch.daq.files.times import time_range, utc_text
    from humwatch.daq.folder import DataFolder
    from humwatch.daq.spreadsheet import spreadsheet_safe
    from humwatch.pipeline.monitor.history.store import History

    if output.suffix.lower() != ".csv":
        raise InputError(f"Results are written as CSV, so {output} must end in .csv.")
    with History(DataFolder(folder), read_only=True) as history, new_file(output) as draft:
        first = next(history.results(), None) if start or end else None
        span, rows = time_range(start, end, first.time if first else 0.0), 0
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["utc", *RESULT_COLUMNS, "details"])
            for result in history.results(*span):
                cells = (spreadsheet_safe(getattr(result, column)) for column in RESULT_COLUMNS)
                writer.writerow([utc_text(result.time), *cells, json.dumps(result.details)])
                rows += 1
        if not rows:
            raise InputError(f"{folder} has no results in that span. Check --from and --to, which are in UTC.")
    typer.echo(f"Wrote {rows:,} results to {output}.", err=True)
