"""Turns a plan into the assets that a worker watches, with their models loaded and warm."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

from daq.net.endpoints import Endpoint, find
from daq.net.link import Locate
from humwatch.monitor.plan import Plan, Replay
from humwatch.settings import load_fleet
from pipeline.alarms.settings import AlarmSettings
from pipeline.model import Model, load_model
from pipeline.worker.asset import AssetPlan
from pipeline.worker.loop import Report
from pipeline.worker.replay import ReplayRoster
from pipeline.worker.roster import LiveRoster, Roster
from pipeline.worker.settings import MonitorSettings


def assets_of(plan: Plan, report: Report) -> list[AssetPlan]:
    report("Loading the models", 0, 0)
    # Assets that name the same file share one model.
    load = cache(load_model)
    if plan.fleet is not None:
        return _fleet(plan, plan.fleet, load, report)
    locate = partial(Endpoint, plan.connect) if plan.connect else partial(find, plan.folder, "acquisition")
    monitor = plan.settings.monitor if plan.settings else MonitorSettings()
    models = [load(path) for path in plan.models or monitor.models]
    if plan.replay is not None:
        return [_replayed(plan.replay, plan.storage, locate, models, report)]
    if plan.demo and plan.settings is not None:
        from humwatch.monitor.demo_models import demo_models

        models = demo_models(plan.settings, report)
        monitor = monitor.model_copy(update={"armed": (plan.settings.demo.arm,)})
    monitor = monitor.model_copy(update={"learn_baseline": monitor.learn_baseline or plan.learn})
    alarms = plan.settings.alarms if plan.settings else AlarmSettings()
    return [_watched(monitor, alarms, plan.storage, locate, models, report, alone=True)]


def _fleet(plan: Plan, path: Path, load: Callable[[Path], Model], report: Report) -> list[AssetPlan]:
    fleet = load_fleet(path)
    return [
        _watched(
            asset,
            asset.alarms or fleet.alarms,
            plan.storage / "assets" / asset.name,
            partial(Endpoint, asset.connect, key_name=asset.key),
            [load(model) for model in asset.models],
            report,
            alone=False,
        )
        for asset in fleet.assets
    ]


def _watched(
    monitor: MonitorSettings,
    alarms: AlarmSettings,
    folder: Path,
    locate: Locate,
    models: list[Model],
    report: Report,
    *,
    alone: bool,
) -> AssetPlan:
    baseline = None
    if monitor.learn_baseline:
        from pipeline.learning.live_baseline import LiveBaseline

        baseline = LiveBaseline(folder / "baseline")
    roster = LiveRoster(models, alarms, monitor.armed, baseline)
    _warm_up(models, report)
    return AssetPlan(monitor.name, folder, locate, roster, monitor.history_days, baseline, alone=alone)


def _replayed(replay: Replay, scratch: Path, locate: Locate, models: list[Model], report: Report) -> AssetPlan:
    roster: Roster = LiveRoster(models, replay.alarms or AlarmSettings())
    if replay.recorded_folder is not None:
        roster = ReplayRoster(replay.recorded_folder, models, reanalyse=replay.reanalyse, alarms=replay.alarms)
        models = models or roster.models()
    _warm_up(models, report)
    name, days = replay.path.resolve().name, MonitorSettings().history_days
    return AssetPlan(name, scratch, locate, roster, days, recorded_folder=replay.recorded_folder)


def _warm_up(models: Iterable[Model], report: Report) -> None:
    for model in models:
        report(f"Preparing {model.method}; the first time, its kernels are compiled", 0, 0)
        _warm(model)


@cache
def _warm(model: Model) -> None:
    model.warm_up()
