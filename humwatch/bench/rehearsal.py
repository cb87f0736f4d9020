"""`bench --simulate`: a simulated transformer, a stand-in board, and the hands of a simulated operator."""

import math
from contextlib import ExitStack
from typing import Any, get_args

from humwatch.daq.acquisition.loop import Acquisition
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.rig.settings import MAX_RELAYS, BoardName, RelaySettings
from humwatch.pipeline.lab.bench.campaign import Campaign
from humwatch.pipeline.lab.bench.checks import healthy_label
from humwatch.pipeline.lab.bench.entries import (
    Task,
)
from humwatch.pipeline.lab.bench.journal import Journal
from humwatch.pipeline.lab.bench.settings import BenchSettings, FactorName, Level
from humwatch.pipeline.lab.bench.status import (
    Action,
    PromptKind,
)
from humwatch.settings import Settings
from humwatch.sim.relay_boards import firmware_for
from humwatch.sim.relay_port import StandInBoard
from humwatch.sim.relay_rig import SimulatedBench
from humwatch.sim.settings import required
from humwatch.sim.state import checked_changes

BOARD_CHOICES = (*get_args(BoardName), "hand")
OPERATOR = "simulated operator"


def stand_in_relays(settings: Settings, board: str | None) -> RelaySettings | None:
    """The settings' wiring with no port. Where they have none, shorted turns get a Modbus board."""
    assert settings.bench is not None
    bench, classes = settings.bench, required(settings.simulator).classes
    if board not in (None, *BOARD_CHOICES):
        raise InputError(f"--board is {board!r}, and must be one of {', '.join(BOARD_CHOICES)}.")
    only_taps = all(classes.get(label, {}).keys() <= {"shorted_turns"} for label in bench.labels)
    board = board or (bench.relays.board if bench.relays else "modbus" if only_taps else "hand")
    if board == "hand":
        return None
    tapped = [label for label in bench.labels if label != healthy_label(bench)]
    wiring: dict[str, Any] = {"taps": {label: relay for relay, label in enumerate(tapped, 1)}}
    wiring["supply"] = len(tapped) + 1 if len(tapped) < MAX_RELAYS else None
    return RelaySettings(**(bench.relays.model_dump() if bench.relays else wiring) | {"board": board, "port": "none"})


def simulated_levels(bench: BenchSettings) -> dict[Level, dict[str, Any]]:
    """What each level changes in the simulator. A position is only another mounting there."""
    if bench.factor is None or bench.factor.name is FactorName.POSITION:
        return {}
    name, levels = bench.factor.name, bench.factor.levels
    if lacking := [level.label for level in levels if level.per_unit is None]:
        raise InputError(f"To simulate the {name} {lacking[0]!r}, give that level of bench.factor a per_unit.")
    return {level: checked_changes({str(name): level.per_unit}) for level in levels}


class Rehearsal:
    """`bench` is the plan with the stand-in's port in place of any real one."""

    def __init__(
        self,
        settings: Settings,
        folder: DataFolder,
        board_name: str | None,
        speed: float,
        stack: ExitStack,
        *,
        unattended: bool,
    ) -> None:
        assert settings.bench is not None
        self._unattended, self._speed, self._resting = unattended, speed, False
        # A resumed campaign must not hear the same noise again.
        seed = len(Journal(folder.path).entries)
        self.source = SimulatedBench(settings.acquisition, settings.simulator, settings.bench.labels, seed=seed)
        if (relays := stand_in_relays(settings, board_name)) is not None:
            board = stack.enter_context(StandInBoard(firmware_for(relays)))
            relays = relays.model_copy(
                update={"port": board.port, "contact_seconds": relays.contact_seconds / max(speed, 1)}
            )
            self.source.wire(board, relays)
        self.bench: BenchSettings = settings.bench.model_copy(update={"relays": relays})
        self._levels = simulated_levels(self.bench)
        self._mounting: int | None = None
        self._level: Level | None = None
        self._tried: set[Action] = set()

    def clock(self) -> float:
        return self.source.signal_seconds

    def operate(self, campaign: Campaign, acquisition: Acquisition) -> None:
        self.use_hands(campaign)
        if self._unattended and campaign.signal.latest is not None:
            self._answer(campaign)
        # Signal that nobody needs would only take the cores from training.
        resting = campaign.offered()[0] != Action.STOP or campaign.training is not None
        if resting != self._resting and self._speed > 1:
            self._resting = resting
            acquisition.set_speed(1.0 if resting else None if math.isinf(self._speed) else self._speed)

    def use_hands(self, campaign: Campaign) -> None:
        prompt, rig = campaign.procedure.prompt, campaign.rig
        if (mounting := max(campaign.records.mounted.mounting, 1)) != self._mounting:
            self._mounting = mounting
            if campaign.blind is None:
                self.source.mount(mounting)
            else:
                self.source.mount_for_service()
        if (level := campaign.procedure.level) is not self._level:
            self._level = level
            if level in self._levels:
                self.source.set_level(self._levels[level])
        if prompt is not None and prompt.kind == PromptKind.SET and campaign.procedure.condition is not None:
            self.source.set_condition(campaign.procedure.condition.label)
        elif prompt is not None and prompt.kind in (PromptKind.SWITCH_ON, PromptKind.SWITCH_OFF):
            self.source.switch(prompt.kind == PromptKind.SWITCH_ON)
        elif rig.relays is None and rig.busy and not rig.enabled:
            self.source.switch(False)

    def _answer(self, campaign: Campaign) -> None:
        """Each task is tried once, so a campaign that has stopped stays stopped."""
        need, prompt = campaign.offered()[0], campaign.procedure.prompt
        if need == Action.CONFIRM and prompt is not None:
            campaign.confirm(prompt.id)
        elif need in (Action.ENABLE, Action.TRAIN, Action.BLIND) and need not in self._tried:
            self._tried.add(need)
            if need == Action.TRAIN:
                campaign.train()
            else:
                campaign.enable(OPERATOR, Task.BLIND if need == Action.BLIND else Task.COLLECT)
        elif need != Action.STOP:
            campaign.operator_done = True
