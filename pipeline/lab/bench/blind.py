"""The blind test: each condition once a level, in a secret order and on a new mounting, judged by the worker."""

import secrets
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from humwatch.daq.errors import HumwatchError
from humwatch.pipeline.diagnosis.methods.classifier import REFERENCE_WINDOWS
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.lab.bench.capture import Capture
from humwatch.pipeline.lab.bench.checks import healthy_label
from humwatch.pipeline.lab.bench.entries import (
    BlindScore,
    BlindTrial,
    Trained,
)
from humwatch.pipeline.lab.bench.procedure import Procedure, Work
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.settings import BenchSettings
from humwatch.pipeline.lab.bench.training import save_referenced

# The first start of a method compiles its kernels.
WORKER_PATIENCE_SECONDS = 180.0
VERDICT_PATIENCE_SECONDS = 20.0
NO_VERDICT = "no verdict"

BlindPageWriter = Callable[[BlindScore, Trained, Path], None]


class BlindTest:
    """`results` returns what the worker has published since the last call."""

    def __init__(
        self,
        bench: BenchSettings,
        records: Records,
        procedure: Procedure,
        results: Callable[[], list[Result]],
        write_page: BlindPageWriter,
    ) -> None:
        trained = records.latest(Trained)
        assert trained is not None
        self.trials: list[BlindTrial] = []
        self.worker_ready = False
        # Of the model that is to answer. A relative one has it only once it has this mounting's reference.
        self.model_id = None if trained.score.reference_windows else trained.id
        self._bench, self._records, self._procedure, self._results = bench, records, procedure, results
        self._trained, self._write_page = trained, write_page
        self._answers: dict[tuple[str, int], str] = {}

    def work(self) -> Work:
        for _ in self._steps():
            for result in self._results():
                if self.model_id and result.model == self.model_id:
                    self.worker_ready = True
                    if self._procedure.capture is not None:
                        self._answers[result.run, result.window] = _answer_of(result)
            yield

    def _steps(self) -> Work:
        procedure, records = self._procedure, self._records
        folder = records.unused("blind{}")
        for place, level in enumerate(records.plan.each_level(), 1):
            is_new_mounting = place == 1 or procedure.must_move(level)
            if is_new_mounting:
                yield from procedure.remount(records.mounted.round, level)
            yield from procedure.set_level(level)
            if is_new_mounting and self._trained.score.reference_windows:
                self.model_id, self.worker_ready = None, False
                yield from self._take_reference(folder / f"reference{place if place > 1 else ''}.tdms")
            yield from self._try_each_condition(folder, level)
        yield from procedure.end()
        healthy, trials, report = healthy_label(self._bench), self.trials, f"{folder.name}/report.html"
        score = BlindScore(
            model=self._trained.id,
            simulated=records.plan.simulated,
            report=report,
            trials=trials,
            trials_right=sum(trial.verdict == trial.truth for trial in trials),
            windows=sum(sum(trial.answers.values()) for trial in trials),
            windows_right=sum(trial.answers.get(trial.truth, 0) for trial in trials),
            faults_called_healthy=sum(t.answers.get(healthy, 0) for t in trials if healthy and t.truth != healthy),
        )
        records.add(score)
        self._write_page(score, self._trained, records.folder / report)

    def _try_each_condition(self, folder: Path, level: str | None) -> Work:
        procedure = self._procedure
        yield from _wait(lambda: self.worker_ready, WORKER_PATIENCE_SECONDS)
        if not self.worker_ready:
            raise HumwatchError("The worker gives no verdicts with the new model, so the blind test cannot start.")
        order = secrets.SystemRandom().sample(self._bench.labels, len(self._bench.labels))
        for number, label in enumerate(order, len(self.trials) + 1):
            yield from procedure.make_ready()
            capture = Capture(folder / f"trial{number:02}.tdms", self._bench.blind_windows, number)
            yield from procedure.record(label, capture, hidden=True)
            yield from procedure.await_release()
            yield from self._score(label, level, capture)

    def _take_reference(self, path: Path) -> Work:
        """A recording of its own, so that the healthy trial is as new to the model as the others."""
        bench, procedure, model = self._bench, self._procedure, self._records.folder / self._trained.path
        if (healthy := healthy_label(bench)) is None:
            raise HumwatchError("The model needs a healthy reference, and the plan has no healthy condition.")
        yield from procedure.make_ready()
        yield from procedure.record(healthy, Capture(path, min(bench.windows, REFERENCE_WINDOWS), 0))
        yield from procedure.await_release()
        # Acquisition must not wait for a slow method.
        thread = ThreadPoolExecutor(1)
        saving = thread.submit(save_referenced, model, path, self._records.referenced(model))
        thread.shutdown(wait=False)
        while not saving.done():
            yield
        self.model_id = saving.result()

    def _score(self, truth: str, level: str | None, capture: Capture) -> Work:
        keys = [(capture.run_id, index) for index in capture.accepted]
        self._procedure.capture = capture
        yield from _wait(lambda: keys[-1] in self._answers, VERDICT_PATIENCE_SECONDS)
        answers = Counter(self._answers.get(key, NO_VERDICT) for key in keys)
        self._procedure.capture, self._answers = None, {}
        # A tie is no answer.
        verdict = next((answer for answer, times in answers.items() if 2 * times > len(keys)), "no majority")
        path = capture.path.relative_to(self._records.folder).as_posix()
        self.trials.append(BlindTrial(truth=truth, level=level, verdict=verdict, answers=answers, path=path))


def _answer_of(result: Result) -> str:
    """The class, or else the state in brackets, so that it cannot pass for a label."""
    return str(result.label or f"({result.state.replace('_', ' ')})")


def _wait(done: Callable[[], bool], seconds: float) -> Work:
    deadline = time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        yield
