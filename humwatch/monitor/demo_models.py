"""The demo's two models, trained on the simulator at first use and then cached."""

import contextlib
import hashlib
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from humwatch.daq.errors import InputError
from humwatch.daq.windowing import windows_of
from humwatch.pipeline.diagnosis.model import Model, load_model
from humwatch.pipeline.monitor.worker.loop import Report
from humwatch.places import PACKAGES_FOLDER, cache_folder
from humwatch.settings import Settings

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.learning.examples import Example

log = logging.getLogger(__name__)

# The code that decides what a model holds. When it changes, the cached models are out of date.
TRAINING_CODE = ("sim", "pipeline/kernels", "pipeline/diagnosis")


def demo_models(settings: Settings, report: Report) -> list[Model]:
    fingerprint = hashlib.sha256(settings.model_dump_json(include={"acquisition", "simulator", "demo"}).encode())
    for path in sorted(path for folder in TRAINING_CODE for path in (PACKAGES_FOLDER / folder).rglob("*.py")):
        fingerprint.update(path.read_bytes())
    models = []
    for method, windows in settings.demo.windows_per_run.items():
        path = cache_folder() / "demo" / f"{method}-{fingerprint.hexdigest()[:16]}.model"
        with contextlib.suppress(InputError, OSError):
            models.append(load_model(path))
            continue
        from humwatch.pipeline.batch.executor.base import on_threads
        from humwatch.pipeline.diagnosis.learning.training import train

        stage = f"First start: training {method} on the simulator"
        report(stage, 0, 0)
        models.append(
            train(_examples(settings, windows), method, report=_prefixed(report, stage), map_tasks=on_threads)
        )
        try:
            models[-1].save(path)
        except (InputError, OSError) as error:
            log.warning("The demo's model could not be cached, so the next start trains it again: %s", error)
    return models


def _prefixed(report: Report, prefix: str) -> Report:
    return lambda stage, done, total: report(f"{prefix} ({stage[:1].lower()}{stage[1:]})", done, total)


def _examples(settings: Settings, windows: int) -> "Iterator[Example]":
    from humwatch.pipeline.diagnosis.learning.examples import Example
    from humwatch.sim.dataset import labelled_runs

    for run in labelled_runs(settings.acquisition, settings.simulator, runs=settings.demo.runs, windows=windows):
        for window in windows_of(run.chunks()):
            yield Example(window, run.label, run.run, severity_unit=run.severity_unit)
