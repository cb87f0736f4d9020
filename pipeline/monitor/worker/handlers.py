"""Answers the commands that concern one asset."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, get_args

import numpy as np

from humwatch.daq.acquisition import messages as acquisition
from humwatch.daq.errors import InputError
from humwatch.daq.net.hub import Answer, Hub
from humwatch.pipeline.diagnosis.learning.baseline_review import RELEARNING_TEXT, approval_text, use_text
from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline
from humwatch.pipeline.monitor import commands
from humwatch.pipeline.monitor.asset.inputs import Commanded, Noted
from humwatch.pipeline.monitor.events import ANNOUNCEMENTS, OPERATIONS, EventKind
from humwatch.pipeline.monitor.history.pages import page_of_results
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.history.trends import marks, read_samples, read_trends, trended_harmonics
from humwatch.pipeline.monitor.incidents.incident import incidents_in
from humwatch.pipeline.monitor.journal import OperatorAction
from humwatch.pipeline.monitor.worker.shell import AssetShell

MOST_INCIDENTS = 200

Handler = Callable[[AssetShell, Any], Answer]


def offer_commands(hub: Hub, assets: Mapping[str, AssetShell]) -> None:
    def handle(handler: Handler, command: commands.AssetCommand[Any]) -> Answer:
        if command.asset is None and len(assets) == 1:
            return handler(next(iter(assets.values())), command)
        if command.asset is None or command.asset not in assets:
            raise InputError(f"Name one of the assets with --asset: {', '.join(assets)}.")
        return handler(assets[command.asset], command)

    quick: dict[Any, Handler] = dict.fromkeys(get_args(OperatorAction), _operate) | {commands.Unpin: _unpin}
    slow: dict[Any, Handler] = {
        commands.Explain: _explain,
        commands.Trends: _trends,
        commands.Events: _events,
        commands.Results: lambda asset, wanted: page_of_results(wanted, asset.plan.folder, asset.plan.recorded_folder),
        commands.Incidents: _incidents,
        commands.BaselineReview: lambda asset, _: commands.ReviewReply(**dict(_baseline(asset).review())),
        commands.BaselineApprove: _approve,
        commands.BaselineExtend: _extend,
        commands.BaselineRereference: _rereference,
        commands.BaselineRelearn: _relearn,
        commands.BaselineUse: _use,
    }
    for command, handler in (quick | slow).items():
        hub.offer(command, partial(handle, handler), slow=command in slow)


def _operate(asset: AssetShell, action: OperatorAction) -> Future[None]:
    asset.feed(Commanded(action.but(asset=None), reply := Future[None]()))
    return reply


def _unpin(asset: AssetShell, command: commands.Unpin) -> None:
    if not asset.link.connected:
        raise InputError("Acquisition is not answering, and it holds the pins. Try again once it is back.")
    asset.link.tell(acquisition.Unpin(name=command.name))


def _explain(asset: AssetShell, command: commands.Explain) -> commands.Explanation:
    answer = asset.machine.answers.get(command.method)
    models = {method.name: method.model for method in answer.job.instructions.methods} if answer else {}
    if answer is None or (model := models[command.method]) is None:
        raise InputError(f"{command.method} has no model, or has not judged a window yet.")
    window, failed = answer.job.window, answer.result.details.get("channels", ())
    arrays = {name: np.asarray(array) for name, array in model.explain(window, failed).items()}
    texts = {name: array.tolist() for name, array in arrays.items() if array.dtype.kind in "US"}
    numbers = {name: array.astype(np.float32) for name, array in arrays.items() if name not in texts}
    return commands.Explanation(
        result=answer.result, texts=texts, model=model.info, rate_hz=window.stream.rate_hz, arrays=numbers
    )


def _trends(asset: AssetShell, wanted: commands.Trends) -> commands.TrendsReply:
    if not 0 < wanted.end - wanted.start < 1e10:
        raise InputError("The span must end after it starts, and within 300 years.")
    with _history(asset, recorded=wanted.recorded) as history:
        step, series = (read_samples if wanted.sampled else read_trends)(
            history, wanted.start, wanted.end, wanted.harmonic_hz
        )
        return commands.TrendsReply(
            harmonic_hz=wanted.harmonic_hz,
            sampled=wanted.sampled,
            step_seconds=step,
            span=history.span(),
            alarms=marks(history, wanted.start, wanted.end, ANNOUNCEMENTS),
            events=marks(history, wanted.start, wanted.end, (*OPERATIONS, EventKind.NOTE)),
            harmonics_hz=trended_harmonics(history),
            arrays=series,
        )


def _events(asset: AssetShell, wanted: commands.Events) -> commands.EventsReply:
    with _history(asset, recorded=wanted.recorded) as history:
        return commands.EventsReply(events=history.events(wanted.start, wanted.end, wanted.kinds, wanted.most))


def _incidents(asset: AssetShell, _: commands.Incidents) -> commands.IncidentsReply:
    summaries = [
        commands.IncidentSummary(
            **dict(incident.triggers[0]),
            path=str(bundle.resolve()),
            signal_seconds=incident.signal_seconds,
            remarks=incident.remarks(),
        )
        for bundle, incident in incidents_in(asset.plan.folder)
    ]
    return commands.IncidentsReply(incidents=summaries[-MOST_INCIDENTS:])


def _approve(asset: AssetShell, command: commands.BaselineApprove) -> None:
    _baseline(asset).approve(exclude=list(command.exclude), note=command.note, force=command.force)
    asset.feed_soon(Noted(EventKind.BASELINE, approval_text(command.note, force=command.force), command))


def _extend(asset: AssetShell, command: commands.BaselineExtend) -> None:
    _baseline(asset).extend(command.exclude, command.note, force=command.force)
    asset.feed_soon(Noted(EventKind.BASELINE, _baseline(asset).last_revision(), command))


def _rereference(asset: AssetShell, command: commands.BaselineRereference) -> None:
    _baseline(asset).rereference(command.sensors, command.since, command.note, force=command.force)
    asset.feed_soon(Noted(EventKind.BASELINE, _baseline(asset).last_revision(), command))


def _relearn(asset: AssetShell, command: commands.BaselineRelearn) -> None:
    _baseline(asset).relearn()
    asset.feed_soon(Noted(EventKind.BASELINE, RELEARNING_TEXT, command))


def _use(asset: AssetShell, command: commands.BaselineUse) -> None:
    _baseline(asset).use(command.version)
    asset.feed_soon(Noted(EventKind.BASELINE, use_text(command.version), command))


def _history(asset: AssetShell, *, recorded: bool) -> History:
    return History((recorded and asset.plan.recorded_folder) or asset.plan.folder, read_only=True)


def _baseline(asset: AssetShell) -> LiveBaseline:
    if asset.plan.baseline is None:
        raise InputError("This monitor is not learning a baseline. Start it with --learn.")
    return asset.plan.baseline
