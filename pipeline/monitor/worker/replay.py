"""Judges a recording's windows as the live monitor did, or afresh beside what it recorded."""

from collections.abc import Sequence
from dataclasses import replace

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.stream import Stream, Window
from humwatch.pipeline.diagnosis.loaded import LoadedMethod
from humwatch.pipeline.diagnosis.model import Model, load_model
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.diagnosis.verdict import Reason, cannot_assess
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.asset.job import Instructions
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.records import RecordedWindow
from humwatch.pipeline.monitor.worker.live import streaming_methods

# These came from the state of the live computer, which no recording of the signal holds.
NOT_FROM_THE_SIGNAL = {
    Reason.SKIPPED,
    Reason.STARTING,
    Reason.LEARNING,
    Reason.ERROR,
    Reason.MODEL_DAMAGED,
    Reason.BASELINE_MISFIT,
}
NEVER_JUDGED = cannot_assess(
    Reason.SKIPPED, "The live monitor did not judge this window. --reanalyse takes every window."
)


class _Replay:
    """Only ever reads the recorded history, and its scratch folder takes any stream."""

    watches_transformer = False

    def __init__(self, history: History | None) -> None:
        self._history = history

    def refusal(self, stream: Stream) -> str | None:
        return None

    def _recorded(self, window: Window | None) -> RecordedWindow | None:
        if self._history is None or window is None:
            return None
        recorded = self._history.recorded(window.stream.run_id, window.index)
        return recorded if recorded and recorded.window_seconds == window.stream.window_seconds else None


class Reanalysed(_Replay):
    def __init__(
        self, history: History | None, models: Sequence[Model], alarms: AlarmSettings, armed: Sequence[str] | None
    ) -> None:
        super().__init__(history)
        self.models, self._instructions = models, Instructions(streaming_methods(models, armed), alarms)

    def instructions_for(self, window: Window | None) -> Instructions:
        return replace(self._instructions, recorded=self._recorded(window))


class AsRecorded(_Replay):
    def __init__(self, history: History, folder: DataFolder) -> None:
        super().__init__(history)
        setups = history.setups() or [Instructions(streaming_methods([], None), AlarmSettings()).setup]
        ids = {model_id for setup in setups for model_id in setup.models.values() if model_id}
        self._models = {model_id: _stored_model(folder, model_id) for model_id in ids}
        self.models, self._setup = list(self._models.values()), setups[0]

    def instructions_for(self, window: Window | None) -> Instructions:
        if (recorded := self._recorded(window)) is not None:
            self._setup = recorded.setup
        results = recorded.results if recorded else {}
        methods = tuple(self._method(name, results.get(name)) for name in self._setup.models)
        return Instructions(methods, self._setup.alarms, recorded, as_recorded=True)

    def _method(self, name: str, recorded: Result | None) -> LoadedMethod:
        model = self._models.get(self._setup.models[name] or "")
        method = LoadedMethod(name, model, armed=name in self._setup.armed)
        if recorded is None:
            return method.always(NEVER_JUDGED)
        return method.always(recorded.verdict) if recorded.reason in NOT_FROM_THE_SIGNAL else method


def replay_of(
    folder: DataFolder, models: Sequence[Model], alarms: AlarmSettings | None, *, reanalyse: bool
) -> AsRecorded | Reanalysed:
    """Models or alarm settings mean re-analysing too. Whichever are not given are the last that the folder used."""
    history = History(folder, read_only=True)
    if not (models or alarms or reanalyse):
        return AsRecorded(history, folder)
    armed = None
    for latest in history.setups()[-1:]:
        alarms = alarms or latest.alarms
        if not models:
            models = [_stored_model(folder, model_id) for model_id in latest.models.values() if model_id]
            armed = latest.armed
    return Reanalysed(history, models, alarms or AlarmSettings(), armed)


def _stored_model(folder: DataFolder, model_id: str) -> Model:
    if not model_id.isalnum() or not folder.model(model_id).is_file():
        raise InputError(f"The model {model_id} that judged this recording is not in {folder}. Give one with --model.")
    return load_model(folder.model(model_id))
