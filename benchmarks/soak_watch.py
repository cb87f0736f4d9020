"""All that a soak learns from the running monitor: its JSON lines, and what a console would be told."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from humwatch.daq.acquisition.messages import AcquisitionStatus
from humwatch.daq.folder import DataFolder
from humwatch.daq.net.messages import Message
from humwatch.pipeline.diagnosis.verdict import State
from humwatch.pipeline.monitor.alarms.rules import lapse
from humwatch.pipeline.monitor.client import Client
from humwatch.pipeline.monitor.events import Event
from humwatch.pipeline.monitor.messages import AssetStatus, EventMessage, WorkerStatus

METHODS = ("vmd-mlp", "spectral")
FAULT = "condition:spectral"


@dataclass
class Watch:
    # For each run and method, the number and time of each window whose result was printed.
    printed: dict[tuple[str, str], list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    windows: int = 0
    printed_at: float = 0.0
    # On the data's clock.
    printed_time: float = -math.inf
    out_of_order: int = 0
    events: list[Event] = field(default_factory=list)
    asset: AssetStatus | None = None
    acquisition: AcquisitionStatus | None = None
    # For each run, the samples that the recorder says it lost.
    lost: dict[str, int] = field(default_factory=dict)
    # Since the fault was first announced: every status, and those that did not show it.
    statuses: int = 0
    quiet: int = 0

    @property
    def storage_alarm(self) -> str:
        alarms = self.asset.alarms if self.asset else ()
        return next((alarm.message for alarm in alarms if alarm.key == lapse.RECORDING and alarm.active), "")

    def take_line(self, result: dict[str, Any]) -> None:
        self.printed[result["run"], result["method"]].append((result["window"], result["time"]))
        if result["method"] == METHODS[0]:
            self.out_of_order += result["time"] < self.printed_time + 0.999
            self.windows, self.printed_time = self.windows + 1, result["time"]
        self.printed_at = time.monotonic()

    @contextmanager
    def following(self, folder: DataFolder) -> Iterator[None]:
        def follow() -> None:
            with closing(Client(folder, topics=[EventMessage])) as client:
                while not leaving.is_set():
                    for message in client.poll(0.04):
                        self._take(message)

        leaving, thread = threading.Event(), threading.Thread(target=follow)
        thread.start()
        try:
            yield
        finally:
            leaving.set()
            thread.join()

    def _take(self, message: Message) -> None:
        match message:
            case EventMessage(event=event):
                self.events.append(event)
            case AcquisitionStatus(stream=stream, recording=recorder):
                if stream and recorder:
                    self.lost[stream.run_id] = recorder.lost_samples
                self.acquisition = message
            case WorkerStatus(assets=(asset,)):
                self.asset = asset
                stands = any(alarm.key == FAULT and alarm.active and alarm.awaits_operator for alarm in asset.alarms)
                if stands or self.statuses:
                    self.statuses += 1
                    self.quiet += not stands or asset.condition.state == State.HEALTHY
