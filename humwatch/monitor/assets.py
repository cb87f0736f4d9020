"""Turns settings into an asset that a worker watches, with its models loaded and warm."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.link import Locate
from humwatch.daq.settings import AcquisitionSettings
from humwatch.pipeline.diagnosis.learning.baseline_store import DamagedError
from humwatch.pipeline.diagnosis.learning.live_baseline import LiveBaseline
from humwatch.pipeline.diagnosis.model import Model, load_model
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.history.file import keep_models
from humwatch.pipeline.monitor.incidents.incident import SharedMonitor, SharedSettings
from humwatch.pipeline.monitor.incidents.keeper import IncidentPlan
from humwatch.pipeline.monitor.worker.live import LiveMode
from humwatch.pipeline.monitor.worker.loop import Report
from humwatch.pipeline.monitor.worker.plan import AssetPlan
from humwatch.pipeline.monitor.worker.settings import MonitorSettings
from humwatch.pipeline.monitor.worker.standby import database_is_gone, last_used_baseline

log = logging.getLogger(__name__)

# Assets that name the same file share one model.
_load = cache(load_model)
_warm = cache(Model.warm_up)
# -P keeps a user's own modules in the working folder off the path.
REPORT_COMMAND = (sys.executable, "-P", "-m", "humwatch", "incident", "report")
LOST_BASELINE = (
    "The baseline's database in {folder} is damaged or cannot be opened. Stop the monitor, and put back a copy of "
    "that folder, or move it away and learn afresh. The approved models in it are whole files that --model takes."
)
ADDRESSES = {"ni": {"grpc_address"}, "serial": {"port"}}


def watched_asset(
    monitor: MonitorSettings,
    alarms: AlarmSettings,
    folder: DataFolder,
    locate: Locate,
    report: Report,
    *,
    strict: bool,
    acquisition: AcquisitionSettings | None = None,
    ready_made: Sequence[Model] = (),
) -> AssetPlan:
    """Watches with the models that the settings name, after those given."""
    report("Loading the models", 0, 0)
    models, damaged, baseline, trouble = list(ready_made), {}, None, None

    @contextmanager
    def opening(name: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            if strict:
                raise
            log.warning("%s: %s", monitor.name, error)
            damaged[name] = str(error)

    for path in monitor.models:
        with opening(path.name):
            models.append(_load(path))
    # The folder's own baseline is always used, unless a model that is given takes its place.
    if monitor.learn_baseline or (folder.baseline.is_dir() and LiveBaseline.method not in (m.method for m in models)):
        with opening(LiveBaseline.method):
            try:
                if database_is_gone(folder):
                    raise DamagedError
                baseline = LiveBaseline(folder.baseline, monitor.baseline_needs)
            except (DamagedError, OSError):
                trouble = LOST_BASELINE.format(folder=folder.baseline)
                if standby := last_used_baseline(folder):
                    models.append(standby)
                else:
                    damaged[LiveBaseline.method] = trouble
    learns = monitor.learn_baseline or any(folder.baseline.glob("*.model"))
    mode = LiveMode(folder, models, alarms, monitor.armed, baseline, damaged, learns=learns)
    warm_up(models, report)
    # At the first window this would hold up a fleet's verdicts. If it fails, the history tries again, and says so.
    with suppress(OSError):
        keep_models(folder, models)
    shared = SharedSettings(
        monitor=SharedMonitor(**dict(monitor)),
        alarms=alarms,
        acquisition=acquisition.model_dump(mode="json", exclude=ADDRESSES) if acquisition else None,
    )
    incidents = IncidentPlan(shared, _write_report_text, REPORT_COMMAND)
    return AssetPlan(
        monitor.name,
        folder,
        locate,
        mode,
        monitor.history_days,
        baseline,
        strict=strict,
        incidents=incidents,
        storage_trouble=trouble,
    )


def warm_up(models: Iterable[Model], report: Report) -> None:
    for model in models:
        report(f"Preparing {model.method}; the first time, its kernels are compiled", 0, 0)
        _warm(model)


def _write_report_text(bundle: Path) -> None:
    from humwatch.pipeline.reports.incident.page import write_report

    write_report(bundle, plots=False)
