"""A baseline that learns from the live stream, waits for a person's approval, and never changes by itself."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.daq.stream import Stream, Window
from humwatch.pipeline.diagnosis.features.signals import signal_rows
from humwatch.pipeline.diagnosis.judge import judge, refusal
from humwatch.pipeline.diagnosis.learning import baseline_drafts as drafts
from humwatch.pipeline.diagnosis.learning.baseline_collector import Candidate, Collected, Collector
from humwatch.pipeline.diagnosis.learning.baseline_needs import BaselineNeeds
from humwatch.pipeline.diagnosis.learning.baseline_periods import Period, checked_periods
from humwatch.pipeline.diagnosis.learning.baseline_review import BaselineReview, Version
from humwatch.pipeline.diagnosis.learning.baseline_reviewer import Reviewer
from humwatch.pipeline.diagnosis.learning.baseline_store import BaselineStore, Kept, StoredState
from humwatch.pipeline.diagnosis.methods.baseline.features import measure
from humwatch.pipeline.diagnosis.methods.interface import Recipe
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model import Model, load_model
from humwatch.pipeline.diagnosis.model_binding import (
    Misfit,
    channel_misfit,
    recipe_for,
    rows_to_gate,
    selected_rows,
    timing_misfit,
)
from humwatch.pipeline.diagnosis.operating_tags import in_words, signals_for, tag_troubles
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.verdict import Reason, State, Verdict, cannot_assess

IN_SERVICE = BaselineNeeds()
# Candidates are kept at a rate that gives this many over the span that the profile needs.
CANDIDATES_PER_SPAN = 2000
MAX_NOTE_LENGTH = 2000
# How long a person's command, and closing, wait for a database that another program holds.
COMMAND_WAIT_SECONDS, CLOSING_WAIT_SECONDS = 30.0, 3.0
LEARNING = cannot_assess(Reason.LEARNING, "Learning the baseline. It takes effect once a person approves it.")

log = logging.getLogger(__name__)


class LiveBaseline:
    """Threads and processes may share one folder: each notices what the others approve.

    Opening, `model` and judging never wait for the database. A person's commands do, each on a connection of its own.
    """

    method = drafts.METHOD

    def __init__(self, folder: Path | str, needs: BaselineNeeds = IN_SERVICE) -> None:
        self.folder = Path(folder)
        self._path = self.folder / "baseline.sqlite"
        self._collector = Collector(self._path, needs)
        # While the transformer is out of service, its signal is nothing to learn from.
        self.paused = False
        self._reviewer = Reviewer()
        self._candidate_seconds, self._last_candidate = 3600 * needs.hours / CANDIDATES_PER_SPAN, -math.inf
        self._loaded: tuple[Version, Model] | None = None

    def close(self) -> None:
        try:
            if self._collector.backlog:
                with self._store(CLOSING_WAIT_SECONDS) as store:
                    self._collector.write_backlog(store)
        except InputError as error:
            log.warning("The baseline loses its last %d windows. %s", len(self._collector.backlog), error)
            self._collector.backlog.clear()
        self._collector.close()

    @property
    def model(self) -> Model | None:
        """The version in use, or None while learning."""
        return self._model_in(self._collector.refresh())

    @property
    def version(self) -> Version | None:
        """The one in use, or None while learning."""
        return self._collector.refresh().version

    @property
    def collection(self) -> int:
        """Counts the times that learning has started afresh."""
        return self._collector.refresh().collection

    def judge(self, window: Window, quality: Quality) -> Verdict:
        model = self._model_in(state := self._collector.refresh())
        try:
            if model is None:
                return self._collect(state, window, quality)
            verdict = judge(model, window, quality)
            self.keep_if_due(model, window, verdict)
            return verdict
        except InputError as error:
            message = f"{error} If the change is meant, run `humwatch baseline relearn`."
            return cannot_assess(Reason.BASELINE_MISFIT, message)

    def keep_if_due(self, model: Model, window: Window, verdict: Verdict) -> None:
        """Now and then, a usable window that an approved version has judged becomes a candidate for the next."""
        usable = "score" in verdict.details and not verdict.details.keys() & {"channels", "advice", "tags"}
        # Half a window of slack keeps the clock's rounding from skipping one too many.
        due = abs(window.time - self._last_candidate) >= self._candidate_seconds - model.info.window_seconds / 2
        if usable and due and not self.paused:
            self._last_candidate, changed = window.time, verdict.state is State.CHANGED
            self._collector.add_candidate(Candidate(window.time, model.features(window), changed, model.id))

    def review(self) -> BaselineReview:
        self._collector.refresh()
        with self._store() as store, store.transaction() as state:
            windows, candidates = store.windows(), store.candidates()
        in_use = self._model_in(state) if len(candidates.times) else None
        return self._reviewer.review(state, windows, candidates, in_use.info if in_use else None)

    def approve(self, exclude: Iterable[Period] = (), note: str = "", *, force: bool = False) -> Model:
        """Fits the windows outside the excluded periods and puts the result to use. It takes a few seconds."""
        periods = checked_periods(exclude)
        state, windows = self._read(BaselineStore.windows, note)
        return self._put_to_use(state, drafts.first(state, windows, periods, force=force), note)

    def extend(self, exclude: Iterable[Period] = (), note: str = "", *, force: bool = False) -> Model:
        """Adds the candidates, such as those of a new season. The version in use judges until the new one is ready."""
        periods = checked_periods(exclude)
        state, candidates = self._read(BaselineStore.candidates, note)
        return self._put_to_use(state, drafts.extension(*self._in_use(state), candidates, periods, force=force), note)

    def rereference(
        self, sensors: Sequence[str], since: float | None = None, note: str = "", *, force: bool = False
    ) -> Model:
        """Takes the candidates as the way that these sensors read on their new mounts. The others stay as they are."""
        state, candidates = self._read(BaselineStore.candidates, note)
        draft = drafts.new_reference(state, self._in_use(state)[1], candidates, sensors, since, force=force)
        return self._put_to_use(state, draft, note)

    def last_revision(self) -> str:
        """For the audit trail: how the newest version was made."""
        with self._store() as store, store.transaction() as state:
            newest = state.versions[-1]
        return f"{newest.revision}. {newest.note}".strip()

    def relearn(self) -> None:
        """Starts collecting afresh, as after a remounting or a repair. Approved versions stay, for `use`."""
        with self._store() as store, store.transaction(write=True) as state:
            store.forget_windows()
            store.forget_candidates()
            store.change(active=None, collection=state.collection + 1, recipe=None, interval_seconds=0.0)

    def use(self, version: int) -> None:
        with self._store() as store, store.transaction(write=True) as state:
            if version not in (known := [each.version for each in state.versions]):
                raise InputError(
                    f"There is no baseline version {version}. There are: {', '.join(map(str, known)) or 'none'}."
                )
            load_model(self._path_of(state.versions[version - 1]))
            if version != state.active:
                store.forget_candidates()
            store.change(active=version)

    def _read(self, kind: Callable[[BaselineStore], Kept], note: str) -> tuple[StoredState, Kept]:
        if len(note) > MAX_NOTE_LENGTH:
            raise InputError(f"The note has {len(note):,} characters, and the limit is {MAX_NOTE_LENGTH:,}.")
        with self._store() as store:
            self._collector.write_backlog(store)
            with store.transaction() as state:
                return state, kind(store)

    def _in_use(self, state: StoredState) -> tuple[Version, Model]:
        if state.version is None or (model := self._model_in(state)) is None:
            raise InputError("No baseline is approved yet. Approve one with `humwatch baseline approve`.")
        return state.version, model

    def _put_to_use(self, before: StoredState, draft: drafts.Draft, note: str) -> Model:
        model = draft.model
        with self._store() as store, store.transaction(write=True) as now:
            if (now.active, now.collection) != (before.active, before.collection):
                raise InputError("Someone else changed the baseline meanwhile. Review it again.")
            stamp = {"version": len(now.versions) + 1, "id": model.id, "approved_time": time.time(), "note": note}
            version = Version.model_validate(draft.fields | stamp | {"windows": model.info.windows})
            model.save(self._path_of(version))
            store.forget_candidates()
            store.change(active=version.version, versions=(*now.versions, version))
        return model

    def _store(self, wait_seconds: float = COMMAND_WAIT_SECONDS) -> closing[BaselineStore]:
        return closing(BaselineStore(self._path, wait_seconds))

    def _path_of(self, version: Version) -> Path:
        return self.folder / f"baseline-{version.version}-{version.id}.model"

    def _model_in(self, state: StoredState) -> Model | None:
        if (version := state.version) is None:
            return None
        if (loaded := self._loaded) is None or loaded[0] != version:
            self._loaded = loaded = version, load_model(self._path_of(version))
        if not self._path_of(version).exists():
            with suppress(OSError):  # A full disk has its own alarm.
                loaded[1].save(self._path_of(version))
        return loaded[1]

    def _collect(self, state: StoredState, window: Window, quality: Quality) -> Verdict:
        stream = window.stream
        recipe = state.recipe or recipe_for(stream, signal_rows(stream), TrainingSettings(), operating=True, tags=True)
        rows = signal_rows(stream) if state.recipe is None else _fitting_rows(recipe, state.simulated, stream)
        quality = quality.of(stream, rows_to_gate(stream, rows, recipe))
        if doubts := quality.problems or quality.advice:
            return refusal(doubts)
        if self.paused:
            return LEARNING
        if troubles := tag_troubles(window, recipe):
            message = (
                f"Learning waits, as {in_words(troubles)}. To do without, take it out of the settings and relearn."
            )
            return Verdict(State.CANNOT_ASSESS, None, Reason.LEARNING, message, {"tags": troubles})
        last = self._collector.last_time
        # Half a window of slack keeps the clock's rounding from skipping one too many.
        if last is None or abs(window.time - last) >= state.interval_seconds - recipe.window_seconds / 2:
            features = measure([signals_for(window, rows, recipe, centred=quality.centred)], recipe)[0].features
            self._collector.add(Collected(window.time, features, recipe, stream.simulated))
        return LEARNING


def _fitting_rows(recipe: Recipe, simulated: bool, stream: Stream) -> list[int]:
    rows = selected_rows(stream, recipe.channel_names) or signal_rows(stream)
    misfit = timing_misfit(recipe, stream) or channel_misfit(recipe, stream, rows)
    if (names := tuple(stream.channels[row].name for row in rows)) != recipe.channel_names:
        misfit = Misfit(f"the channels {', '.join(recipe.channel_names)}", ", ".join(names))
    if simulated != stream.simulated:
        kinds = "measured data", "simulated data"
        misfit = Misfit(kinds[simulated], kinds[stream.simulated])
    if misfit:
        raise InputError(f"The baseline has been learning from {misfit.learned}, and this signal has {misfit.found}.")
    return rows
