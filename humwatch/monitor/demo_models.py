"""The demo's two models, trained on the simulator at first use and then cached."""

import hashlib
import logging
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.model import Model, load_model
from humwatch.pipeline.kernels.ahead import compile_on_two_cores
from humwatch.pipeline.monitor.worker.loop import Report
from humwatch.places import PACKAGES_FOLDER, cache_folder
from humwatch.settings import PaperMethod, Settings

log = logging.getLogger(__name__)

# The code that decides what a model holds. When it changes, the cached models are out of date.
TRAINING_CODE = ("sim", "pipeline/kernels", "pipeline/diagnosis")


class DemoModels:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        fingerprint = hashlib.sha256(settings.model_dump_json(include={"acquisition", "simulator", "demo"}).encode())
        for path in sorted(path for folder in TRAINING_CODE for path in (PACKAGES_FOLDER / folder).rglob("*.py")):
            fingerprint.update(path.read_bytes())
        self._fingerprint = fingerprint.hexdigest()[:16]

    def cached(self, method: PaperMethod) -> Model | None:
        try:
            return load_model(self._path(method))
        except (InputError, OSError):
            return None

    def trained(self, method: PaperMethod, report: Report) -> Model:
        prefix = f"First start: training {method} on the simulator"
        report(prefix, 0, 0)
        if method == "ceemdan-dpc":
            compile_on_two_cores()
        from humwatch.pipeline.batch.executor.base import on_threads
        from humwatch.pipeline.diagnosis.learning.training import train
        from humwatch.sim.dataset import labelled_runs
        from humwatch.simulated_data import examples_in

        settings, demo = self._settings, self._settings.demo
        windows = demo.windows_per_run[method]
        runs = labelled_runs(settings.acquisition, settings.simulator, runs=demo.runs, windows=windows)
        model = train(examples_in(runs), method, report=_prefixed(report, prefix), map_tasks=on_threads)
        try:
            model.save(self._path(method))
        except (InputError, OSError) as error:
            log.warning("The demo's model could not be cached, so the next start trains it again: %s", error)
        return model

    def _path(self, method: PaperMethod) -> Path:
        return cache_folder() / "demo" / f"{method}-{self._fingerprint}.model"


def _prefixed(report: Report, prefix: str) -> Report:
    return lambda stage, done, total: report(f"{prefix} ({stage[:1].lower()}{stage[1:]})", done, total)
