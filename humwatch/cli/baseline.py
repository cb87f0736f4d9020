"""`humwatch baseline`: review and approve what a monitor has learned, while it works or after it has stopped."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from humwatch.cli.options import Json

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.learning.baseline_review import BaselineReview, Coverage, Version
    from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline

commands = typer.Typer()
actions = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(actions, name="baseline", help="Review and approve the normal vibration that was learned.")

Folder = Annotated[Path, typer.Option("--data", metavar="DIR", help="The monitor's data folder.")]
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
    import json

    with _baseline_in(data) as baseline:
        review = baseline.review()
    print(json.dumps(review.model_dump(mode="json")) if as_json else "\n".join(_lines(review)))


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


def seconds_of(text: str, wrong: str) -> float:
    from humwatch.daq.errors import InputError

    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(wrong) from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _print_newest(baseline: "LiveBaseline") -> None:
    version = baseline.review().versions[-1]
    print(
        f"Version {version.version} is approved and in use: {version.windows:,} windows.", *_remarks(version), sep="\n"
    )


def _remarks(version: "Version") -> Iterator[str]:
    if version.revision:
        yield f"  {version.revision}."
    if version.missing:
        yield f"  Approved by force. {' '.join(version.missing)}"
    yield from (f"  Left out {each.text}" for each in version.left_out)


def _seen(start: float, end: float, coverage: "dict[str, Coverage | None]") -> Iterator[str]:
    from humwatch.pipeline.diagnosis.learning.baseline_review import time_text
    from humwatch.pipeline.diagnosis.number_text import number_text

    yield f"  From {time_text(start)} to {time_text(end)}"
    for name, its in coverage.items():
        span = f"{number_text(its.lowest, 4)} to {number_text(its.highest, 4)} {its.unit}" if its else "no channel"
        yield f"  {name.capitalize()}: {span}"


def _lines(review: "BaselineReview") -> Iterator[str]:
    from humwatch.pipeline.diagnosis.learning.baseline_review import time_text

    simulated = " (SIMULATED)" * review.simulated
    if review.active_version is not None:
        yield f"Version {review.active_version} is approved and in use{simulated}."
    else:
        yield f"Learning{simulated}: {review.windows:,} windows kept."
        if review.start_time is not None and review.end_time is not None:
            yield from _seen(review.start_time, review.end_time, review.coverage)
        yield from (f"Approval will leave out {each.text}" for each in review.left_out)
        yield from review.advice
        yield review.why_not or "It can be approved with `humwatch baseline approve`."
    if new := review.candidates:
        yield f"Candidates for `humwatch baseline extend`: {new.windows:,} windows, {new.changed:,} of them changed."
        yield from _seen(new.start_time, new.end_time, new.coverage)
    for each in review.versions:
        span = f"{each.windows:,} windows from {time_text(each.start_time)} to {time_text(each.end_time)}"
        yield f"Version {each.version}: {span}, approved {time_text(each.approved_time)}. {each.note}".strip()
        yield from _remarks(each)
