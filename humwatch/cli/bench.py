"""`humwatch bench`, and `humwatch campaign` for the runs that it has recorded."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Screenshot, SettingsName, Speed
from humwatch.cli.report_files import Figures, check_report_files, save_report_files

commands = typer.Typer()
campaign = typer.Typer(no_args_is_help=True)
commands.add_typer(campaign, name="campaign", help="List, correct or report on what `bench` has recorded.")

Folder = Annotated[Path, typer.Option("--data", metavar="DIR", help="The campaign's folder.")]
Run = Annotated[int, typer.Argument(metavar="RUN", help="Its number in `humwatch campaign list`.")]
Label = Annotated[str, typer.Argument(metavar="LABEL", help="The right label.")]
Note = Annotated[str, typer.Option("--note", metavar="TEXT", help="The reason, for the campaign's history.")]


@commands.command()
def bench(
    settings: SettingsName,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Rehearse on the simulator. No real relay is switched.")
    ] = False,
    board: Annotated[
        str | None, typer.Option(metavar="lcus|numato|modbus|hand", help="With --simulate: the relay board to imitate.")
    ] = None,
    ask: Annotated[
        bool, typer.Option("--ask", help="With --simulate and no console: answer the prompts yourself.")
    ] = False,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The campaign's folder. One that was begun there goes on.")
    ] = None,
    speed: Speed = "1",
    headless: Annotated[bool, typer.Option("--headless", help="Use the terminal in place of the console.")] = False,
    as_json: Json = False,
    screenshot: Screenshot = None,
) -> None:
    """Record faults on a test transformer, and train a model.

    It sets each fault by relay or asks you to, records it, trains and scores a model, and then tests that model on
    faults in a secret order. The software is no safety interlock.
    """
    from humwatch.bench.launch import launch_bench
    from humwatch.bench.plan import BenchPlan

    plan = BenchPlan.of(settings, data, speed, simulate=simulate, board=board)
    launch_bench(plan.but(screenshot=screenshot), ask=ask, headless=headless, as_json=as_json)


@campaign.command("list")
def list_runs(data: Folder, as_json: Json = False) -> None:
    """Show every run, with its label and state."""
    import json

    from humwatch.daq.wording import counted
    from humwatch.logs import printable
    from humwatch.pipeline.lab.bench.records import Records
    from humwatch.pipeline.lab.bench.wording import counts_text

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
    import json

    from humwatch.logs import printable
    from humwatch.pipeline.lab.bench.records import Records
    from humwatch.pipeline.lab.bench.wording import entry_text
    from humwatch.pipeline.monitor.clock_text import clock_text

    for entry in Records.existing(data).entries:
        line = f"{clock_text(entry.time)}  {entry_text(entry)}"
        print(json.dumps(entry.model_dump(mode="json")) if as_json else printable(line))


@campaign.command()
def report(
    data: Folder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The report to write: .html or .pdf.")],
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
    from humwatch.logs import printable
    from humwatch.pipeline.lab.bench.records import Correction

    print(printable(correct(folder, Correction(action), run, note, label)))
