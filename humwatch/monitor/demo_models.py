"""The demo's two models, trained on the simulator at first use and then cached."""

import contextlib
import hashlib
import logging
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.model import Model, load_model
from humwatch.pipeline.kernels.ahead import compiling_ahead
from humwatch.pipeline.monitor.worker.loop import Report
from humwatch.places import PACKAGES_FOLDER, cache_folder
from humwatch.settings import PaperMethod, Settings

log = logging.getLogger(__name__)

# The code that decides what a model holds. When it changes, the cached models are out of date.
TRAINING_CODE = ("sim", "pipeline/kernels", "pipeline/diagnosis")
# Its kernels take the longest to compile, so it is trained last.
COMPILED_AHEAD = "ceemdan-dpc"


def demo_models(settings: Settings, report: Report) -> list[Model]:
    fingerprint = hashlib.sha256(settings.model_dump_json(include={"acquisition", "simulator", "demo"}).encode())
    for path in sorted(path for folder in TRAINING_CODE for path in (PACKAGES_FOLDER / folder).rglob("*.py")):
        fingerprint.update(path.read_bytes())
    folder, methods = cache_folder() / "demo", settings.demo.windows_per_run
    paths = {method: folder / f"{method}-{fingerprint.hexdigest()[:16]}.model" for method in methods}
    models = {}
    for method, path in paths.items():
        with contextlib.suppress(InputError, OSError):
            models[method] = load_model(path)
    missing = sorted(methods.keys() - models.keys(), key=lambda method: method == COMPILED_AHEAD)
    with compiling_ahead() if len(missing) > 1 else contextlib.nullcontext(lambda: None) as await_kernels:
        for method in missing:
            stage = f"First start: training {method} on the simulator"
            report(stage, 0, 0)
            if method == COMPILED_AHEAD:
                await_kernels()
            models[method] = _trained(method, settings, _prefixed(report, stage), paths[method])
    return [models[method] for method in methods]


def _trained(method: PaperMethod, settings: Settings, report: Report, path: Path) -> Model:
    from humwatch.pipeline.batch.executor.base import on_threads
    from humwatch.pipeline.diagnosis.learning.training import train
    from humwatch.sim.dataset import labelled_runs
    from humwatch.simulated_data import examples_in

    demo = settings.demo
    windows = demo.windows_per_run[method]
    runs = labelled_runs(settings.acquisition, settings.simulator, runs=demo.runs, windows=windows)
    model = train(examples_in(runs), method, report=report, map_tasks=on_threads)
    try:
        model.save(path)
    except (InputError, OSError) as error:
        log.warning("The demo's model could not be cached, so the next start trains it again: %s", error)
    return model


def _prefixed(report: Report, prefix: str) -> Report:
    return lambda stage, done, total: report(f"{prefix} ({stage[:1].lower()}{stage[1:]})", done, total)
