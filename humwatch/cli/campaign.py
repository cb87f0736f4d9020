"""`humwatch campaign`, for the runs that `bench` has recorded."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, ReportOutput
from humwatch.cli.report_files import Figures, check_report_files, save_report_files

commands = typer.Typer()
campaign = typer.Typer(no_args_is_help=True)
commands.add_typer(campaign, name="campaign", help="List, correct or report on what `bench` has recorded.")

Folder = Annotated[Path, typer.Option("--data", metavar="DIR", help="The campaign's folder.")]
Run = Annotated[int, typer.Argument(metavar="RUN", help="Its number in `humwatch campaign list`.")]
Label = Annotated[str, typer.Argument(metavar="LABEL", help="The right label.")]
Note = Annotated[str, typer.Option("--note", metavar="TEXT", help="The reason, for the campaign's history.")]


@campaign.command("list")
def list_runs(data: Folder, as_json: Json = False) -> None:
    """Show every run, with its label and state."""
    import json

    from humwatch.daq.wording import counted
    from humwatch.pipeline.lab.bench.records import Records
    from humwatch.pipeline.lab.bench.wording import counts_text
    from humwatch.printing import printable

    records = Records.existing(data)
    plan, runs = records.plan, records.runs.values()
    if as_json:
        print(json.dumps({"simulated": plan.simulated, "runs": [run.model_dump(mode="json") for run in runs]}))
        return
    width, factor = max(map(len, ["Label", *plan.conditions])), (plan.factor or "").capitalize()
    level_width = max(map(len, [factor, *plan.levels])) + 2 if plan.levels else 0
    print(f"Run  Round  {factor:<{level_width}}{'Label':<{width}}  State      Windows")
    for run in runs:
        cells = f"{run.number:>3}  {run.round:>5}  {run.level or '':<{level_width}}{run.label:<{width}}  {run.state:<9}"
        print(printable(f"{cells}  {counts_text(run)}. {run.note}".rstrip()))
    print(f"{'SIMULATED. ' * plan.simulated}{counted(len(records.pending()), 'run')} still to record.")


@campaign.command()
def history(data: Folder, as_json: Json = False) -> None:
    """Print everything that has happened to the campaign."""

    from humwatch.pipeline.lab.bench.records import Records
    from humwatch.pipeline.lab.bench.wording import entry_text
    from humwatch.pipeline.monitor.clock_text import clock_text
    from humwatch.printing import printable

    for entry in Records.existing(data).entries:
        line = f"{clock_text(entry.time)}  {entry_text(entry)}"
        print(entry.as_json() if as_json else printable(line))


@campaign.command()
def report(
    data: Folder,
    output: ReportOutput,
    figures: Figures = None,
) -> None:
    """Write the latest model's report, with its blind tests."""
    from humwatch.pipeline.lab.bench.records import Records
    from humwatch.pipeline.reports.campaign import campaign_page

    check_report_files(output, figures)
    save_report_files(campaign_page(Records.existing(data)), output, figures)
    print(output)


@campaign.command()
def relabel(run: Run, label: Label, data: Folder, note: Note = "") -> None:
    """Give a run another of the campaign's labels."""
    _correct(data, "relabel", run, note, label)


@campaign.command()
def exclude(run: Run, data: Folder, note: Note = "") -> None:
    """Leave a run out of training. Its file stays."""
    _correct(data, "exclude", run, note)


@campaign.command()
def include(run: Run, data: Folder, note: Note = "") -> None:
    """Put an excluded run back."""
    _correct(data, "include", run, note)


@campaign.command()
def redo(run: Run, data: Folder, note: Note = "") -> None:
    """Leave a run out, and record it again.

    It is recorded when the rig is next enabled.
    """
    _correct(data, "redo", run, note)


def _correct(folder: Path, action: str, run: int, note: str, label: str | None = None) -> None:
    from humwatch.bench.corrections import correct
    from humwatch.pipeline.lab.bench.records import Correction
    from humwatch.printing import printable

    print(printable(correct(folder, Correction(action), run, note, label)))
