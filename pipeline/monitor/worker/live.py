"""Watches a transformer with the models that were given, and the baseline that it learns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.stream import Stream, Window
from humwatch.pipeline.diagnosis.learning.live_baseline import LEARNING, LiveBaseline
from humwatch.pipeline.diagnosis.learning.live_reference import LiveReference
from humwatch.pipeline.diagnosis.loaded import LoadedMethod, methods_of
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.verdict import Reason, Verdict, cannot_assess
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.asset.job import Instructions

NOT_LIVE = "That address plays a recording, which must not reach a live history. Use `humwatch replay`."


class LiveMode:
    watches_transformer = True

    def __init__(
        self,
        folder: DataFolder,
        models: Sequence[Model],
        alarm_settings: AlarmSettings,
        armed: Sequence[str] | None = None,
        baseline: LiveBaseline | None = None,
        damaged: Mapping[str, str] | None = None,
        *,
        learns: bool = True,
    ) -> None:
        """`damaged` names the files that would not load, and why. Each keeps the headline from reading healthy.

        Unless it `learns`, the baseline counts only once it has been approved.
        """
        names = [model.method for model in models] + ([baseline.method] if baseline else [])
        if baseline and names.count(baseline.method) > 1:
            raise InputError("A baseline model is given while one is being learnt. Leave out one of the two.")
        if not damaged and (idle := sorted(set(armed or ()) - set(names))):
            raise InputError(f"monitor.armed names {', '.join(idle)}, but no such model is given.")
        methods = streaming_methods(models, armed) if models else ()
        methods += tuple(_damaged(name, why) for name, why in (damaged or {}).items())
        self._fixed = self._latest = Instructions(methods, alarm_settings)
        self._without_baseline = self._fixed if methods else Instructions(methods_of([]), alarm_settings)
        self._folder, self._baseline, self._armed, self._learns = folder, baseline, armed, learns
        self._reference = LiveReference(folder.baseline)

    def refusal(self, stream: Stream) -> str | None:
        if stream.source in ("replay", "file"):
            return NOT_LIVE
        try:
            self._folder.claim(simulated=stream.simulated)
        except InputError as error:
            return str(error)
        return None

    def instructions_for(self, window: Window | None) -> Instructions:
        learnt = self._learnt(self._baseline) if self._baseline else None
        self._learns |= learnt is not None and learnt.model is not None
        if learnt is None or not self._learns:
            return self._without_baseline
        # Instructions remember what is worked out from them, so they are kept while they hold.
        if (methods := (*map(self._referenced, self._fixed.methods), learnt)) != self._latest.methods:
            self._latest = replace(self._fixed, methods=methods)
        return self._latest

    def _referenced(self, method: LoadedMethod) -> LoadedMethod:
        if not (self._baseline and method.model and method.model.info.settings.relative):
            return method
        model = self._reference.referenced(method.model, self._baseline.version)
        return LoadedMethod(method.name, model, armed=method.armed)

    def _learnt(self, baseline: LiveBaseline) -> LoadedMethod:
        def learn(window: Window, quality: Quality) -> Verdict:
            # An approval counts from the next window, so that each result names the model that gave it.
            verdict = baseline.judge(window, quality)
            if verdict.reason is Reason.LEARNING and not (baseline.paused or quality.problems):
                self._reference.offer(window, baseline.collection)
            return verdict if baseline.model is None else LEARNING

        try:
            model = baseline.model
        except InputError as error:
            return _damaged(baseline.method, str(error))
        method = LoadedMethod(baseline.method, model, armed=self._armed is None or baseline.method in self._armed)
        return replace(method, afterwards=baseline.keep_if_due) if model else replace(method, instead=learn)


def streaming_methods(models: Sequence[Model], armed: Sequence[str] | None) -> tuple[LoadedMethod, ...]:
    for model in models:
        if model.info.engine != "fast":
            raise InputError(
                f"The {model.method} model was trained with --engine {model.info.engine}, which is too slow for "
                "a stream. Use it with `humwatch analyze`, or train it again with the default engine."
            )
    return methods_of(models, armed)


def _damaged(name: str, why: str) -> LoadedMethod:
    return LoadedMethod(name, None, armed=True).always(cannot_assess(Reason.MODEL_DAMAGED, why))
