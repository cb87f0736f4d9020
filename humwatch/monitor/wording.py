"""Results, events and progress as lines of text."""

from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.monitor.clock_text import clock_text
from humwatch.pipeline.monitor.display import state_text
from humwatch.pipeline.monitor.events import Event
from humwatch.pipeline.monitor.messages import Progress
from humwatch.printing import printable


def result_line(result: Result, asset: str | None = None) -> str:
    parts = [
        *([asset] if asset else []),
        f"{result.window:>6}",
        clock_text(result.time),
        *(["SIMULATED"] if result.simulated else []),
        f"{result.method:<11}",
        f"{state_text(result.state, result.reason):<13}",
        result.message or result.label or "",
    ]
    if (recorded := result.recorded) and not recorded.same:
        was = f"{state_text(recorded.state, recorded.reason)} {recorded.label or ''}"
        parts.append(f"(recorded: {was.rstrip()})")
    return printable("  ".join(parts).rstrip())


def event_line(event: Event, asset: str | None = None) -> str:
    what = f"alarm {event.alarm} {event.kind}" if event.alarm else event.kind
    who = f" ({event.sender})" if event.sender else ""
    return printable(f"{f'{asset}  ' if asset else ''}{clock_text(event.time)}  {what}{who}: {event.message}")


def progress_line(progress: Progress) -> str:
    return progress.stage + (f": {progress.done} of {progress.total}" if progress.total else " ...")
