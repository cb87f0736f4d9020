"""The worker's loop. It answers consoles from its first moment, while the models load or train."""

import gc
import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from humwatch.daq.lifeline import Lifeline
from humwatch.daq.net.hub import Hub
from humwatch.daq.net.keys import Keys
from humwatch.pipeline.monitor.commands import Status
from humwatch.pipeline.monitor.messages import EveryResult, Progress, Stopped, WorkerStatus
from humwatch.pipeline.monitor.worker.lanes import QUICK_BATCH, QUICK_LANE, QUICK_TASKS, Lane
from humwatch.pipeline.monitor.worker.pacing import Pacing

if TYPE_CHECKING:
    from humwatch.pipeline.monitor.worker.plan import AssetPlan
    from humwatch.pipeline.monitor.worker.shell import AssetShell

Report = Callable[[str, int, int], None]

# In a fleet of any size, since a plant's watchdog follows the heartbeat that each status counts up.
STATUS_SECONDS = 0.5
HOUSEKEEPING_SECONDS = 0.04
# A window costs several times as much alone as in a batch, so those of a source that can wait are left to gather.
GATHER_SECONDS = 0.012
# What is read later in a turn counts as having arrived by then. So a loop that is behind makes methods skip, and its
# backlog cannot grow unseen in the sockets.
LONG_TURN_SECONDS = 1.0
STUCK_LANE_SECONDS = 120.0
FINISH_SECONDS = 2.0
VIEWER_WAIT_SECONDS = 3.0


class Worker:
    """`prepare` runs on another thread and returns the assets."""

    def __init__(
        self,
        prepare: "Callable[[Report], Sequence[AssetPlan]]",
        hub: Hub,
        lifeline: Lifeline,
        *,
        keys: Keys | None = None,
        await_viewer: bool = False,
    ) -> None:
        self._prepare, self._hub, self._lifeline, self._keys = prepare, hub, lifeline, keys
        self._await_viewer = await_viewer
        self._ready_at, self._pacing = math.inf, Pacing.of(0)
        self._assets: dict[str, AssetShell] = {}
        self._lanes: dict[str, Lane] = {}
        self._plans: Sequence[AssetPlan] | None = None
        self._progress: Progress | None = Progress(stage="Starting")
        self._status_at = self._housekeeping_at = self._next_turn_at = 0.0
        hub.offer(Status, lambda _: self.status())
        hub.on_join = self._publish_status

    def run(self) -> None:
        # A kernel that returns must get the interpreter back at once, not after the default 5 ms.
        sys.setswitchinterval(0.001)
        # A fleet's status alone is thousands of objects, and none of them is in a cycle.
        gc.set_threshold(50_000)
        threading.Thread(target=self._get_ready, name="prepare", daemon=True).start()
        try:
            while not self._lifeline.stop.is_set():
                if self._plans and not self._assets and self._may_start():
                    self._watch(self._plans)
                self._turn()
            deadline = time.monotonic() + FINISH_SECONDS
            while any(asset.machine.jobs for asset in self._assets.values()) and time.monotonic() < deadline:
                self._hub.serve(HOUSEKEEPING_SECONDS)
        finally:
            gc.unfreeze()
            for lane in self._lanes.values():
                lane.close()
            for asset in self._assets.values():
                asset.close()
            for asset in self._assets.values():
                if asset.incidents is not None:
                    asset.incidents.wait()
            self._hub.publish(Stopped())

    def status(self) -> WorkerStatus:
        for asset in self._assets.values():
            asset.tick()
        assets = tuple(asset.status() for asset in self._assets.values())
        return WorkerStatus(address=self._hub.address, progress=self._progress, assets=assets)

    def _may_start(self) -> bool:
        """A viewer whose output is blocked says no hello, and must not keep the transformer unwatched."""
        self._ready_at = min(self._ready_at, time.monotonic())
        overdue = time.monotonic() - self._ready_at > VIEWER_WAIT_SECONDS
        cannot_wait = overdue and all(plan.mode.watches_transformer for plan in self._plans or ())
        return not self._await_viewer or bool(self._hub.listeners(EveryResult)) or cannot_wait

    def _get_ready(self) -> None:
        def report(stage: str, done: int, total: int) -> None:
            self._progress = Progress(stage=stage, done=done, total=total)

        try:
            self._plans = self._prepare(report)
        except Exception as error:
            self._hub.call_soon(partial(_raise, error))
        self._hub.call_soon(lambda: None)

    def _watch(self, plans: "Sequence[AssetPlan]") -> None:
        from humwatch.pipeline.monitor.worker.handlers import offer_commands
        from humwatch.pipeline.monitor.worker.shell import AssetShell

        self._pacing = Pacing.of(len(plans))
        for plan in plans:
            self._assets[plan.name] = AssetShell(plan, self._hub, self._lane, self._keys, self._pacing)
        offer_commands(self._hub, self._assets)
        # The collector would otherwise go through the libraries and the models again and again.
        gc.freeze()
        self._progress = None
        self._publish_status()

    def _lane(self, method: str) -> Lane:
        from humwatch.pipeline.diagnosis.loaded import answers

        if method not in self._lanes:
            self._lanes[method] = Lane(method, answers, QUICK_TASKS if method == QUICK_LANE else 1)
        return self._lanes[method]

    def _turn(self) -> None:
        if (wait := self._next_turn_at - time.monotonic()) > 0:
            time.sleep(wait)
        by_socket = {asset.link.socket: asset for asset in self._assets.values() if asset.has_room}
        ready = self._hub.serve(self._housekeeping_at + HOUSEKEEPING_SECONDS - time.monotonic(), by_socket)
        self._next_turn_at = time.monotonic() + self._pacing.turn
        self._receive([by_socket[socket] for socket in ready])
        if time.monotonic() - self._housekeeping_at >= HOUSEKEEPING_SECONDS:
            self._keep_house()

    def _receive(self, assets: "list[AssetShell]") -> None:
        if not assets:
            return
        from humwatch.pipeline.monitor.worker.shell import gated_batches

        live: list[bool] = []
        lane, found_at = self._lane(QUICK_LANE), time.monotonic()
        wait_until = (lane.busy_since or found_at) + self._pacing.judging
        for batch in gated_batches(assets):
            arrived = min(time.monotonic(), found_at + LONG_TURN_SECONDS)
            with lane.gathering(wait_until):
                for asset, message, window, quality in batch:
                    asset.take_window(message, window, quality, arrived)
                    live.append(message.live)
            self._hub.serve(0)
            if time.monotonic() - self._status_at >= STATUS_SECONDS:
                self._publish_status()
        if 0 < len(live) < QUICK_BATCH // 2 and not any(live):
            self._next_turn_at = max(self._next_turn_at, time.monotonic() + GATHER_SECONDS)

    def _keep_house(self) -> None:
        now = self._housekeeping_at = time.monotonic()
        self._receive([asset for asset in self._assets.values() if asset.link.needs_attention])
        changed = any(asset.changed for asset in self._assets.values())
        if now - self._status_at >= min(STATUS_SECONDS, self._pacing.quickest_status if changed else math.inf):
            self._publish_status()
        # A lane that never returns stops the beat, and the supervisor then starts a new worker.
        if all(now - (lane.busy_since or now) < STUCK_LANE_SECONDS for lane in self._lanes.values()):
            self._lifeline.beat(started=any(asset.machine.newest for asset in self._assets.values()))

    def _publish_status(self) -> None:
        self._status_at = time.monotonic()
        self._hub.publish(self.status())


def _raise(error: Exception) -> None:
    raise error
