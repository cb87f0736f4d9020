"""A campaign's status as text for a terminal, and as JSON at its end."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from humwatch.logs import printable
from pipeline.bench.wording import ATTENDED_ONLY, NO_INTERLOCK, Status, blind_text, counts_text, duration, headline

if TYPE_CHECKING:
    from rich.console import RenderableType

# Lines that scroll come this often while a run is recorded.
WINDOWS_PER_LINE = 5
HOW_TO_ANSWER = {
    "arm": "Type arm to start, or quit.",
    "confirm": "Type done when that is so, or stop.",
    "train": "Type train.",
    "blind": "Type arm blind for the blind test, monitor to watch the transformer with this model, or quit.",
    "monitor": "Type monitor to watch the transformer with this model, arm blind for another test, or quit.",
}


def question(status: Status, listens: bool) -> str | None:
    """Printed whenever it changes, so it holds nothing that changes often."""
    (title, detail), need = headline(status), status["offered"][0]
    if status["urgent"]:
        return f"\n{status['urgent']} {detail}"
    if not listens:
        return None
    if status["phase"] == "disarmed":
        if need == "arm" and not status["trouble"]:
            detail = f"{progress_text(status, timed=not status['rig']['seconds_to_cool'])}."
        warnings = [NO_INTERLOCK, *[ATTENDED_ONLY] * status["rig"]["attended_only"]] * (need in ("arm", "blind"))
        return "\n".join(
            ["", f"{'SIMULATED. ' * status['simulated']}{title}. {detail}", *warnings, HOW_TO_ANSWER[need]]
        )
    if status["prompt"]:
        return f"\n{title.upper()}. {detail} {HOW_TO_ANSWER.get(need, '')}".rstrip()
    if status["training"]:
        return f"{status['training']['stage']} ..."
    if status["activity"] == "recording" and (capture := status["capture"]):
        counts = capture | {"accepted": capture["accepted"] // WINDOWS_PER_LINE * WINDOWS_PER_LINE}
        return f"  {title}: {counts_text(counts)}. Type stop to end it."
    return f"  {title}. {detail} {progress_text(status, timed=False)}." if status["activity"] != "waiting" else None


def progress_text(status: Status, *, timed: bool = True) -> str:
    total = len(status["steps"])
    left = f", about {duration(status['seconds_left'])} left" if timed and status["seconds_left"] else ""
    return f"{total - status['steps_left']} of {total} runs recorded{left}"


def rig_text(status: Status) -> str:
    rig = status["rig"]
    parts = [f"Energised {rig['seconds_energised']:.0f} of {rig['most_seconds']:g} s"]
    if rig["amperes"] is not None:
        parts.append(f"{rig['amperes']:.1f} A" + (f" of {rig['most_amperes']:g} A" if rig["most_amperes"] else ""))
    if rig["seconds_to_cool"]:
        parts.append(f"cooling for {duration(rig['seconds_to_cool'])}")
    return ", ".join(parts)


def screen(status: Status) -> "RenderableType":
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    title, detail = headline(status)
    return Group(
        Text.assemble((f" {'SIMULATED  ' * status['simulated']}{title.upper()} ", "reverse"), " ", printable(detail)),
        ProgressBar(len(status["steps"]), len(status["steps"]) - status["steps_left"], width=60),
        Text(f"  {progress_text(status)}"),
        Text(rig_text(status) + (f"; {counts_text(status['capture'])}" if status["capture"] else "")),
    )


def summary(status: Status) -> dict[str, Any]:
    """What `--json` prints."""
    kept = [run for run in status["runs"] if run["state"] == "kept"]
    return {
        "folder": status["folder"],
        "simulated": status["simulated"],
        "runs_kept": len(kept),
        "runs_left": status["steps_left"],
        "accepted": sum(run["accepted"] for run in kept),
        "rejected": dict(sum((Counter(run["rejected"]) for run in kept), Counter())),
        "trouble": status["trouble"],
        "model": status["model"],
        "blind": status["blind"],
    }


def closing_lines(status: Status) -> str:
    totals, model = summary(status), status["model"]
    lines = [
        f"{status['folder']}: {totals['runs_kept']}{' SIMULATED' * status['simulated']} runs, {counts_text(totals)}."
    ]
    if status["steps_left"]:
        lines.append(f"{progress_text(status)}. The same command resumes the campaign.")
    if model and model["current"]:
        lines += [f"{model['method']}: {model['text']}.", f"Report: {model['report']}"]
        lines += [f"Blind test: {blind_text(status['blind'], status['simulated'])}"] if status["blind"] else []
        lines.append(f"Watch the transformer with: {model['command']}")
    return "\n".join(lines)
