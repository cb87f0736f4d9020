"""A campaign's status as text for a terminal."""

from typing import TYPE_CHECKING

from humwatch.daq.rig.rig import BY_HAND
from humwatch.pipeline.lab.bench.status import (
    Action,
    Activity,
    CampaignStatus,
    Phase,
)
from humwatch.pipeline.lab.bench.wording import (
    across_text,
    blind_text,
    cautions,
    counts_text,
    duration,
    headline,
    level_table,
    progress_text,
)
from humwatch.printing import aligned, printable

if TYPE_CHECKING:
    from rich.console import RenderableType

# Lines that scroll come this often while a run is recorded.
WINDOWS_PER_LINE = 5
HOW_TO_ANSWER = {
    Action.ENABLE: "Type arm to start, or quit. Once the rig is enabled, stop or Ctrl-C opens every relay.",
    Action.CONFIRM: "Type done when that is so, or stop.",
    Action.TRAIN: "Type train.",
    Action.BLIND: "Type arm blind for the blind test, monitor to watch the transformer with this model, or quit.",
    Action.MONITOR: "Type monitor to watch the transformer with this model, arm blind for another test, or quit.",
}


def question(status: CampaignStatus, listens: bool) -> str | None:
    """Printed whenever it changes, so it holds nothing that changes often."""
    (title, detail), need = headline(status), status.offered[0]
    if status.rig.needs_switching_off:
        return f"\n{BY_HAND} {detail}" + f"\n{HOW_TO_ANSWER.get(need, '')}" * listens
    if status.training:
        return f"{status.training.stage} ..."
    if not listens:
        return None
    if status.phase == Phase.DISABLED:
        if need == Action.ENABLE and not status.trouble:
            detail = f"{progress_text(status, timed=not status.runs)}."
        warnings = cautions(status.settings) * (need in (Action.ENABLE, Action.BLIND))
        return "\n".join(["", f"{'SIMULATED. ' * status.simulated}{title}. {detail}", *warnings, HOW_TO_ANSWER[need]])
    if status.prompt:
        return f"\n{title.upper()}. {detail} {HOW_TO_ANSWER.get(need, '')}".rstrip()
    if status.activity == Activity.RECORDING and (capture := status.capture):
        counts = capture.but(accepted=capture.accepted // WINDOWS_PER_LINE * WINDOWS_PER_LINE)
        return f"  {title}: {counts_text(counts)}."
    return f"  {title}. {detail}" if status.activity in (Activity.COOLING, Activity.SETTLING) else None


def live_figures(status: CampaignStatus) -> str:
    """Figures that are printed with a question, though they change in between."""
    if not status.rig_enabled or status.prompt:
        return ""
    return f" {rig_text(status) if status.activity == Activity.RECORDING else progress_text(status)}."


def rig_text(status: CampaignStatus) -> str:
    rig, limits = status.rig, status.settings.limits
    parts = [f"Energised {rig.seconds_energised:.0f} of {limits.max_energised_seconds:g} s"]
    if rig.amperes is not None:
        parts.append(f"{rig.amperes:.1f} A" + (f" of {limits.most_amperes:g} A" if limits.most_amperes else ""))
    if rig.seconds_to_cool:
        parts.append(f"cooling for {duration(rig.seconds_to_cool)}")
    return ", ".join(parts)


def screen(status: CampaignStatus) -> "RenderableType":
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    title, detail = headline(status)
    return Group(
        Text.assemble((f" {'SIMULATED  ' * status.simulated}{title.upper()} ", "reverse"), " ", printable(detail)),
        ProgressBar(len(status.steps), len(status.steps) - status.runs_left, width=30),
        Text(f"  {progress_text(status)}"),
        Text(rig_text(status) + (f"; {counts_text(status.capture)}" if status.capture else "")),
    )


def closing_lines(status: CampaignStatus) -> str:
    model, relays = status.model, status.settings.relays
    lines = [f"{status.folder}: {status.runs_kept}{' SIMULATED' * status.simulated} runs, {counts_text(status)}."]
    if status.runs_left:
        lines.append(f"{progress_text(status)}. The same command resumes the campaign.")
    if model and model.current:
        lines.append(f"{model.method}: {model.text}.")
        lines += [across_text(model.across), *aligned(level_table(model.across))] if model.across else []
        lines.append(f"Report: {model.report}")
        lines += [f"Blind test: {blind_text(status.blind)}"] if status.blind else []
        lines.append(f"Watch the transformer with: {model.command}")
    by_hand = relays is None or relays.supply is None
    if status.rig.needs_switching_off or (by_hand and status.rig.energised and not status.simulated):
        lines.append(f"{BY_HAND} It may still be energised.")
    return "\n".join(lines)
