"""Watches at once, while one more method, which is not armed, gets its model."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace

from humwatch.daq.stream import Window
from humwatch.pipeline.diagnosis.loaded import LoadedMethod
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.verdict import Reason, cannot_assess
from humwatch.pipeline.monitor.asset.job import Instructions
from humwatch.pipeline.monitor.worker.plan import Mode

log = logging.getLogger(__name__)

STARTING = cannot_assess(Reason.STARTING, "Its model is being trained, and joins when it is ready.")


class Joining:
    """`train` is called at the first window, so that it does not hold up the start."""

    def __init__(self, mode: Mode, method: str, train: Callable[[], Model]) -> None:
        self._mode, self._method = mode, LoadedMethod(method, None, armed=False).always(STARTING)
        self.watches_transformer, self.refusal = mode.watches_transformer, mode.refusal
        self._training = threading.Thread(target=self._get_model, args=(train,), name="training", daemon=True)

    def instructions_for(self, window: Window | None) -> Instructions:
        instructions = self._mode.instructions_for(window)
        instructions = replace(instructions, methods=(*instructions.methods, self._method))
        if window is not None and self._training.ident is None:
            self._training.start()
        return instructions

    def _get_model(self, train: Callable[[], Model]) -> None:
        name = self._method.name
        try:
            self._method = LoadedMethod(name, train(), armed=False)
        except Exception as error:
            log.error("%s could not be trained: %s", name, error)
            self._method = self._method.always(cannot_assess(Reason.ERROR, f"Its model could not be trained: {error}"))
