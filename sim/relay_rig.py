"""A simulated bench: the transformer, with its taps and supply wired to a stand-in relay board."""

from collections.abc import Callable, Sequence
from typing import Any

from humwatch.daq.errors import InputError
from humwatch.daq.rig.settings import RelaySettings
from humwatch.daq.settings import AcquisitionSettings
from humwatch.daq.stream import Chunk
from humwatch.sim.draws import random_stream
from humwatch.sim.relay_port import StandInBoard
from humwatch.sim.settings import SimulatorSettings, required
from humwatch.sim.source import SimulatorSource


class SimulatedBench(SimulatorSource):
    """Starts switched off. Each label stands for the class of that name in `[simulator.classes]`."""

    def __init__(
        self,
        acquisition: AcquisitionSettings,
        simulator: SimulatorSettings | None,
        labels: Sequence[str],
        *,
        seed: int = 0,
    ) -> None:
        unit = required(simulator)
        if strangers := [label for label in labels if label not in unit.classes]:
            raise InputError(
                f"The simulator has no class {strangers[0]!r}. Add it to [simulator.classes], which has "
                f"{', '.join(unit.classes)}."
            )
        super().__init__(acquisition, unit, seed=seed, changes={"energised": False}, scenario=False)
        self.signal_seconds = 0.0
        self._classes, self._mounting_seed = {label: unit.classes[label] for label in labels}, unit.seed
        # What one condition changes, every other puts back.
        self._untouched = {name: getattr(self.state, name) for its in self._classes.values() for name in its}
        self._level: dict[str, Any] = {}
        self._catch_up: Callable[[], None] = lambda: None

    def wire(self, board: StandInBoard, relays: RelaySettings) -> None:
        bare = next((label for label in self._classes if label not in relays.taps), None)

        def switched(closed: frozenset[int]) -> None:
            self.set_condition(next((label for label, relay in relays.taps.items() if relay in closed), bare))
            if relays.supply is not None:
                self.switch(relays.supply in closed)

        board.firmware.on_switch, self._catch_up = switched, board.catch_up
        switched(board.firmware.closed)

    def set_condition(self, label: str | None) -> None:
        changes: dict[str, Any] = self._classes[label] if label else {}
        self.inject(self._untouched | changes | self._level)

    def set_level(self, changes: dict[str, Any]) -> None:
        """It holds through every condition."""
        self._level = changes
        self.inject(changes)

    def switch(self, on: bool) -> None:
        self.inject({"energised": on})

    def mount(self, number: int) -> None:
        """The same number is the same mounting, in a resumed campaign too."""
        self.inject({"mounting": int(random_stream("bench mounting", self._mounting_seed, number).integers(1, 2**31))})

    def mount_for_service(self) -> None:
        """As `humwatch run --source sim` has it, so that a model with a reference of this mounting works there."""
        self.inject({"mounting": SimulatorSource(self._acquisition, self._unit).state.mounting})

    def read(self) -> Chunk:
        self._catch_up()
        chunk = super().read()
        self.signal_seconds = chunk.end_sample / chunk.stream.rate_hz
        return chunk
