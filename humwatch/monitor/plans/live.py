"""Watching a transformer, or the simulator, and recording it."""

import logging
import math
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from humwatch.daq.acquisition.clock import InOrder
from humwatch.daq.acquisition.loop import Acquisition
from humwatch.daq.acquisition.messages import Fetch, Keep, Pin, Unpin
from humwatch.daq.acquisition.outbox import MAX_HELD_WINDOWS, WINDOWS_AHEAD
from humwatch.daq.errors import DeviceError, InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.lifeline import Lifeline
from humwatch.daq.net.hub import Hub
from humwatch.daq.stream import Stream
from humwatch.daq.tags.plant import Plant, Tagged
from humwatch.monitor.options import checked_seconds, speed_of, with_source
from humwatch.monitor.ownership import Owner, default_folder, take_possession
from humwatch.monitor.plans.worker import WorkerPlan
from humwatch.monitor.sources import Input, hardware_source, simulated_input
from humwatch.settings import Settings, load_settings

if TYPE_CHECKING:
    from humwatch.daq.recording.recorder import Recorder

log = logging.getLogger(__name__)


class LivePlan(WorkerPlan):
    settings: Settings

    @classmethod
    def of(
        cls, name: str, source: str | None, fallback: str | None, data: Path | None, speed: str, seconds: float | None
    ) -> Self:
        """Checks what the user asked for, and settles the source and the folders."""
        if fallback not in (None, "sim"):
            raise InputError(f"--fallback is {fallback!r}, and the only choice is sim.")
        settings = with_source(load_settings(name), source)
        simulated = settings.acquisition.source == "sim"
        if speed_of(speed) != 1 and not simulated:
            raise InputError("--speed applies to the simulator only, since hardware keeps its own pace.")
        owner = Owner.of(settings, name)
        folder = storage = DataFolder(data) if data else default_folder(Path(name).stem, owner, simulated=simulated)
        take_possession(folder, owner)
        if fallback and not simulated:
            with folder.owned_by("monitor"):
                trouble = _device_trouble(settings)
            if trouble:
                storage, settings = folder.fallback, with_source(settings, "sim")
                log.warning("%s Falling back to the simulator: everything that follows is SIMULATED.", trouble)
        log.info("Data folder: %s", storage)
        return cls(
            folder=folder,
            storage=storage,
            settings=settings,
            network=settings.network,
            speed=speed_of(speed),
            seconds=checked_seconds(seconds),
        )

    @property
    def real_time(self) -> bool:
        return math.isclose(self.speed, 1)

    def acquisition(self, hub: Hub, lifeline: Lifeline, stack: ExitStack) -> Acquisition:
        given = self.open_input(hub, stack)
        source = (
            Tagged(given.source, stack.enter_context(Plant(self.settings.tags)))
            if self.settings.tags.servers
            else given.source
        )
        return Acquisition(
            InOrder(source, self._end_of_what_is_stored()),
            hub,
            lifeline,
            speed=given.speed,
            live=self.real_time,
            seconds=self.seconds,
            preview=given.preview,
            await_console=self.await_console,
            open_recorder=partial(self._open_recorder, hub),
            amend_status=given.amend_status,
        )

    def open_input(self, hub: Hub, stack: ExitStack) -> Input:
        if self.settings.acquisition.source == "sim":
            return simulated_input(self.settings, self.speed, hub)
        return Input(hardware_source(self.settings.acquisition))

    def _end_of_what_is_stored(self) -> float:
        from humwatch.daq.recording.catalog import parts_in
        from humwatch.pipeline.monitor.history.end_time import end_time_in

        parts = parts_in(self.storage.recordings)
        # A process that was killed may have handed over a little more than it recorded.
        ends = [part.time_span[1] + (part.ending is None) for part in parts if part.spans]
        return max([end_time_in(self.storage), *ends[-1:]])

    def _open_recorder(self, hub: Hub, stream: Stream) -> "Recorder | None":
        self.storage.claim(simulated=stream.simulated)
        if not (recording := self.settings.recording).enabled:
            return None
        from humwatch.daq.acquisition.fetch import Archive
        from humwatch.daq.recording.recorder import Recorder
        from humwatch.daq.recording.store import Neighbours
        from humwatch.monitor.history_size import full_history_bytes

        # An alarm may come from any window that the worker has not finished, and needs the span before that one.
        lead = (1 + (MAX_HELD_WINDOWS if self.real_time else WINDOWS_AHEAD)) * stream.window_seconds
        recording = recording.model_copy(update={"pre_trigger_seconds": recording.pre_trigger_seconds + lead})
        neighbours = Neighbours(self.storage, full_history_bytes(self.settings, self.storage))
        recorder = Recorder(self.storage.recordings, recording, wait=not self.real_time, neighbours=neighbours)
        hub.offer(Keep, lambda keep: recorder.keep(keep.time))
        hub.offer(Fetch, Archive(self.storage.recordings).fetch, slow=True)
        hub.offer(Pin, lambda pin: recorder.pin(pin.start_time, pin.end_time, pin.name))
        hub.offer(Unpin, lambda pin: recorder.unpin(pin.name))
        return recorder


def _device_trouble(settings: Settings) -> str | None:
    try:
        with closing(hardware_source(settings.acquisition)) as source:
            source.open()
    except DeviceError as error:
        return str(error)
    return None
