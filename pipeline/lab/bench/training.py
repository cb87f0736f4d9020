"""The last step of a campaign: train, validate with rounds held out, and write the report."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from humwatch.daq.errors import HumwatchError
from humwatch.pipeline.lab.bench.checks import reference_label
from humwatch.pipeline.lab.bench.entries import FactorScore, Trained
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.settings import BenchSettings
from humwatch.pipeline.lab.bench.status import (
    Progress,
)

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.model import Model

# Takes the model, its score across the second factor, its manifest and the page's path.
ModelPageWriter = Callable[["Model", FactorScore | None, Path, Path], None]

log = logging.getLogger(__name__)


def save_referenced(model: Path, healthy: Path, target: Path) -> str:
    """Saves the model with that recording as its reference, and gives the new id."""
    from humwatch.daq.files.source import read_windows
    from humwatch.pipeline.diagnosis.learning.reference import with_reference
    from humwatch.pipeline.diagnosis.model import load_model

    referenced = with_reference(load_model(model), read_windows(healthy))
    referenced.save(target)
    return referenced.id


class Training(threading.Thread):
    """Leaves `outcome`, for the journal, or else `error`."""

    def __init__(self, bench: BenchSettings, records: Records, write_page: ModelPageWriter) -> None:
        super().__init__(name="training", daemon=True)
        self.progress = Progress("Loading the methods", 0, 0)
        self.outcome: Trained | None = None
        self.error: str | None = None
        self.cancelled = False
        self._bench, self._manifest, self._fingerprint = bench, records.manifest, records.fingerprint
        self._reference = label = reference_label(bench, records.plan)
        # A mounting whose healthy run is excluded or relabelled has no reference.
        self._left_out = {
            run.mounting for run in records.kept if label and not records.references_on(run.mounting, label)
        }
        used = [run for run in records.kept if run.mounting not in self._left_out]
        self._plan, self._levels = records.plan, {str(records.folder / run.path): run.level for run in used}
        self._present = [
            records.folder / run.path for run in records.references_on(records.mounted.mounting, label or "")
        ]
        self._referenced_name = records.referenced(records.manifest).name
        self._folder, self._write_page = records.unused("model{}"), write_page

    def run(self) -> None:
        try:
            self.outcome = self._train(self._folder)
        except (HumwatchError, OSError) as error:
            self.error = str(error)
        except Exception as error:
            log.exception("Training failed.")
            self.error = f"Training failed: {error}"

    def _train(self, folder: Path) -> Trained:
        from humwatch.daq.files.options import ReadOptions
        from humwatch.pipeline.batch.executor.base import on_threads
        from humwatch.pipeline.diagnosis.learning import training
        from humwatch.pipeline.diagnosis.learning.examples import examples_of
        from humwatch.pipeline.diagnosis.learning.manifest import read_manifest
        from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
        from humwatch.pipeline.lab.bench.across import score_across

        for mounting in sorted(self._left_out):
            log.warning("Mounting %d has no healthy run to be its reference, so its runs are left out.", mounting)
        entries = [entry for entry in read_manifest(self._manifest) if str(entry.path) in self._levels]
        method, healthy, report = self._bench.method, self._bench.healthy, self._report
        settings = TrainingSettings(relative=self._reference is not None, severity_unit=self._bench.severity_unit)
        examples = examples_of(entries, ReadOptions(), report)
        table = training.measure(examples, method, settings=settings, report=report, map_tasks=on_threads)
        validated = training.validate(table, method, healthy=healthy, report=report)
        model = training.fit_model(table, method, healthy=healthy, score=validated.score)
        across = score_across(self._plan, self._levels, table, validated, report)
        self._report("Writing the report", 0, 0)
        self._write_page(model, across, self._manifest, folder / "report.html")
        model.save(folder / "bench.model")
        if self._present:
            save_referenced(folder / "bench.model", self._present[0], folder / self._referenced_name)
        return Trained(
            id=model.id,
            path=f"{folder.name}/bench.model",
            report=f"{folder.name}/report.html",
            method=model.method,
            manifest=self._fingerprint,
            text=model.score_text,
            score=validated.score,
            across=across,
        )

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.cancelled:
            raise HumwatchError("Training was stopped.")
        self.progress = Progress(stage, done, total)
