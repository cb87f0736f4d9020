"""`humwatch baseline`: review and approve what a monitor has learned, while it works or after it has stopped."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from humwatch.cli.options import Folder, Json, seconds_of
from humwatch.printing import print_lines

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline

commands = typer.Typer()
actions = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(actions, name="baseline", help="Review and approve the normal vibration that was learned.")

Note = Annotated[
    str, typer.Option("--note", metavar="TEXT", help="A remark to keep with this version of the baseline.")
]
Periods = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude",
        metavar="START/END",
        help="Leave out a period, such as 2027-03-01T08:00/2027-03-01T14:30 (UTC if no zone). Repeat for more.",
    ),
]


@actions.command()
def status(data: Folder, as_json: Json = False) -> None:
    """Show what has been learned, and the approved versions."""
    from humwatch.baseline_output import review_lines

    with _baseline_in(data) as baseline:
        review = baseline.review()
    if as_json:
        print(review.as_json())
    else:
        print_lines(review_lines(review))


@actions.command()
def approve(
    data: Folder,
    exclude: Periods = None,
    note: Note = "",
    force: Annotated[
        bool, typer.Option("--force", help="Approve even if it has seen too little time or load.")
    ] = False,
) -> None:
    """Start judging against what has been learned.

    A baseline means "as found", not "proven healthy".
    """
    from humwatch.pipeline.diagnosis.learning.baseline_review import approval_text

    with _baseline_in(data) as baseline:
        baseline.approve([_period(text) for text in exclude or []], note, force=force)
        _audit(data, approval_text(note, force=force))
        _print_newest(baseline)


@actions.command()
def extend(
    data: Folder,
    exclude: Periods = None,
    note: Note = "",
    force: Annotated[bool, typer.Option("--force", help="Also learn the signal that was judged as changed.")] = False,
) -> None:
    """Add a new season or new loads to the baseline.

    It adds the signal that was collected since the approval. Judging goes on throughout.
    """
    with _baseline_in(data) as baseline:
        baseline.extend([_period(text) for text in exclude or []], note, force=force)
        _audit(data, baseline.last_revision())
        _print_newest(baseline)


@actions.command()
def rereference(
    sensors: Annotated[list[str], typer.Argument(metavar="SENSOR...", help="The channels that were remounted.")],
    data: Folder,
    since: Annotated[
        str | None,
        typer.Option("--since", metavar="TIME", help="When they were remounted. Default: when they changed."),
    ] = None,
    note: Note = "",
    force: Annotated[
        bool, typer.Option("--force", help="Even if little time has passed, or other sensors changed too.")
    ] = False,
) -> None:
    """Adjust the baseline to sensors that were remounted.

    All that was learned is kept.
    """
    start = None if since is None else seconds_of(since, f"--since is {since!r}. Write it like 2027-03-01T08:00.")
    with _baseline_in(data) as baseline:
        baseline.rereference(sensors, start, note, force=force)
        _audit(data, baseline.last_revision())
        _print_newest(baseline)


@actions.command()
def relearn(data: Folder) -> None:
    """Start learning afresh, as after a repair.

    Approved versions are kept.
    """
    from humwatch.pipeline.diagnosis.learning.baseline_review import RELEARNING_TEXT

    with _baseline_in(data) as baseline:
        baseline.relearn()
    _audit(data, RELEARNING_TEXT)
    print("Learning afresh. `humwatch baseline use VERSION` brings an approved version back.")


@actions.command()
def use(
    version: Annotated[int, typer.Argument(metavar="VERSION", help="Its number in `baseline status`.")], data: Folder
) -> None:
    """Go back to a version that was approved earlier."""
    from humwatch.pipeline.diagnosis.learning.baseline_review import use_text

    with _baseline_in(data) as baseline:
        baseline.use(version)
    _audit(data, use_text(version))
    print(f"Version {version} is in use.")


@contextmanager
def _baseline_in(data: Path) -> "Iterator[LiveBaseline]":
    from humwatch.daq.errors import InputError
    from humwatch.daq.folder import DataFolder
    from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline

    if not DataFolder(data).baseline.is_dir():
        raise InputError(f"{data} holds no baseline. Start one with `humwatch run SETTINGS --learn --data {data}`.")
    with closing(LiveBaseline(DataFolder(data).baseline)) as baseline:
        yield baseline


def _audit(data: Path, message: str) -> None:
    from humwatch.daq.folder import DataFolder
    from humwatch.pipeline.monitor.events import EventKind
    from humwatch.pipeline.monitor.history.audit import audit

    audit(DataFolder(data), EventKind.BASELINE, message)


def _period(text: str) -> tuple[float, float]:
    start, _, end = text.partition("/")
    wrong = f"--exclude is {text!r}. Write it like 2027-03-01T08:00/2027-03-01T14:30."
    return seconds_of(start, wrong), seconds_of(end, wrong)


def _print_newest(baseline: "LiveBaseline") -> None:
    from humwatch.baseline_output import approval_lines

    print_lines(approval_lines(baseline.review().versions[-1]))
