import json
from contextlib import ExitStack

import pytest

from humwatch.daq.rig.boards import Lcus
from humwatch.daq.rig.rig import Rig
from humwatch.daq.rig.settings import RelaySettings
from humwatch.pipeline.lab.bench.campaign import Campaign
from humwatch.pipeline.lab.bench.records import Records
from humwatch.pipeline.lab.bench.settings import BenchSettings
from humwatch.pipeline.lab.bench.snapshot import status_of
from humwatch.pipeline.lab.bench.status import read_status
from humwatch.pipeline.reports.campaign import PAGE_WRITERS
from humwatch.settings import load_settings
from humwatch.sim.relay_boards import firmware_for
from humwatch.sim.relay_port import StandInBoard
from humwatch.sim.relay_rig import SimulatedBench

PLAN = {
    "conditions": [{"label": 0}, {"label": 10}, {"label": 30, "instruction": "Fit the red link."}],
    "rounds": 2,
    "windows": 2,
    "blind_windows": 2,
    "settle_seconds": 1,
    "method": "spectral",
}
LIMITS = {"max_energised_seconds": 8, "cool_down_seconds": 1, "current_limit_amperes": 25}


class Sitting:
    """A campaign on the simulator and a stand-in on a pty, with a test in the place of the acquisition loop."""

    def __init__(
        self, folder, stack, board="modbus", supply=3, terminal=True, current=True, limits=None, results=list, **plan
    ):
        settings, relays, self.board = load_settings("bench"), None, None
        channels = settings.acquisition.channels[: 4 if current else 3]
        self.source = SimulatedBench(
            settings.acquisition.model_copy(update={"channels": channels}), settings.simulator, ["0", "10", "30"]
        )
        if board:
            relays = RelaySettings(board=board, port="-", taps={"10": 1, "30": 2}, supply=supply)
            self.board = stack.enter_context(StandInBoard(firmware_for(relays), terminal=terminal))
            relays = relays.model_copy(update={"port": self.board.port, "contact_seconds": 0})
            self.source.wire(self.board, relays)
        bench = BenchSettings(**PLAN | plan, limits=LIMITS | (limits or {}), relays=relays)
        self.rig = stack.enter_context(
            Rig(bench.limits, relays, clock=lambda: self.source.signal_seconds, watched=False)
        )
        self.records = Records(folder)
        self.campaign = Campaign(bench, self.records, self.rig, PAGE_WRITERS, rehearsal=True, results=results)
        stack.callback(self.campaign.stop)
        self.campaign.begin(self.source.open())
        self.prompts = []
        self.turn()

    @property
    def status(self):
        """As a view gets it."""
        return read_status(json.loads(status_of(self.campaign, "humwatch run bench").model_dump_json()))

    @property
    def closed(self):
        self.board.catch_up()
        return set(self.board.firmware.closed)

    def turn(self):
        self.campaign.take(self.source.read())
        self.campaign.attend(None)

    def until(self, done, obey=True):
        for _ in range(5000):
            if done():
                return
            if obey and (prompt := self.campaign.procedure.prompt):
                self._obey(prompt)
            self.turn()
        raise AssertionError(self.status)

    def collect(self, obey=True):
        self.campaign.enable("tester")
        self.until(lambda: not self.rig.enabled, obey)

    def reach_recording(self, label):
        self.campaign.enable("tester")
        procedure = self.campaign.procedure
        self.until(lambda: procedure.activity == "recording" and procedure.condition.label == label)

    def _obey(self, prompt):
        if prompt not in self.prompts:
            self.prompts.append(prompt)
        if prompt.kind == "set":
            self.source.set_condition(self.campaign.procedure.condition.label)
        if prompt.kind == "level" and (per_unit := self.campaign.procedure.level.per_unit) is not None:
            self.source.set_level({self.campaign.bench.factor.name: per_unit})
        if prompt.needs_confirming:
            self.campaign.confirm(prompt.id)
        else:
            self.source.switch(prompt.kind == "switch_on")


@pytest.fixture
def sitting(tmp_path, monkeypatch):
    monkeypatch.setattr(Lcus, "gap_seconds", 0.001)
    with ExitStack() as stack:
        yield lambda **options: Sitting(tmp_path, stack, **options)
