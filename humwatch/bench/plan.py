"""The plan of a monitor that carries a campaign."""

import math
import signal
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

from humwatch.daq.acquisition.loop import Acquisition
from humwatch.daq.acquisition.messages import Inject
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.lifeline import KEYBOARD_SIGNALS, Lifeline
from humwatch.daq.net.hub import Hub
from humwatch.daq.source import Source
from humwatch.monitor.options import speed_of, with_source
from humwatch.monitor.plans.worker import WorkerPlan
from humwatch.monitor.sources import hardware_source
from humwatch.pipeline.monitor.worker.settings import MonitorSettings
from humwatch.places import data_folder
from humwatch.settings import Settings, load_settings


class BenchPlan(WorkerPlan):
    ends_with_console: ClassVar = True

    settings: Settings
    # The settings as the user named them, for the command that starts `run` with the new model.
    settings_name: str
    simulate: bool = False
    # The simulated rig's board, or "hand". None follows the settings.
    board: str | None = None
    # A simulated operator gives every answer.
    unattended: bool = False

    @classmethod
    def of(cls, name: str, data: Path | None, speed: str, *, simulate: bool, board: str | None) -> Self:
        from humwatch.pipeline.lab.bench.campaign import SIMULATED_SIGNAL
        from humwatch.pipeline.lab.bench.checks import check_plan

        settings = with_source(load_settings(name), "sim" if simulate else None)
        if settings.bench is None:
            raise InputError(f'{name} has no [bench] table. Add one, or start it with profile = "bench".')
        if not simulate and settings.acquisition.source == "sim":
            raise InputError(SIMULATED_SIGNAL)
        if not simulate and (speed_of(speed) != 1 or board):
            raise InputError(
                "--speed and --board apply only with --simulate. A real rig keeps its own pace and its board."
            )
        check_plan(settings.bench, settings.acquisition)
        if simulate:
            from humwatch.bench.rehearsal import simulated_levels

            simulated_levels(settings.bench)
        folder = DataFolder(data or data_folder(f"{Path(name).stem}-campaign{'-simulated' * simulate}"))
        if folder.path.is_file():
            raise InputError(f"{folder} is a file. Give a folder with --data.")
        # The faults are deliberate, so they must raise no condition alarm and reach no plant output.
        own = Settings(
            acquisition=settings.acquisition,
            simulator=settings.simulator,
            monitor=MonitorSettings(name=settings.monitor.name, armed=()),
            alarms=settings.alarms,
            bench=settings.bench,
        )
        plan = cls(
            folder=folder,
            storage=folder,
            settings=own,
            network=settings.network,
            settings_name=name,
            speed=speed_of(speed),
        )
        return plan.but(simulate=simulate, board=board)

    def acquisition(self, hub: Hub, lifeline: Lifeline, stack: ExitStack) -> Acquisition:
        """The relays are opened first of all, and again however `stack` ends."""
        from humwatch.bench.host import Host, LiveResults
        from humwatch.daq.rig.rig import Rig
        from humwatch.pipeline.lab.bench.campaign import Campaign
        from humwatch.pipeline.lab.bench.commands import BenchListening
        from humwatch.pipeline.lab.bench.records import Records
        from humwatch.pipeline.reports.campaign import PAGE_WRITERS

        assert self.settings.bench is not None
        bench, rehearsal = self.settings.bench, None
        # Without a current channel it takes a whole window to hear that the transformer is off.
        dies_within = 1 + 2 * self.settings.acquisition.window_seconds
        if self.simulate:
            from humwatch.bench.rehearsal import Rehearsal

            rehearsal = Rehearsal(self.settings, self.folder, self.board, self.speed, stack, unattended=self.unattended)
            source: Source = rehearsal.source
            bench = rehearsal.bench
            # The stand-in board lives and dies with this process, so it needs no watchdog.
            rig = stack.enter_context(
                Rig(bench.limits, bench.relays, dies_within=dies_within, clock=rehearsal.clock, watched=False)
            )
        else:
            rig = stack.enter_context(Rig(bench.limits, bench.relays, dies_within=dies_within, folder=self.folder.path))
            source = hardware_source(self.settings.acquisition)

        results, records = stack.enter_context(closing(LiveResults(self.folder, self.keys))), Records(self.folder.path)
        campaign = Campaign(bench, records, rig, PAGE_WRITERS, rehearsal=self.simulate, results=results.receive)
        stack.callback(campaign.stop)
        campaign.offer_commands(hub)
        name = f'"{self.settings_name}"' if " " in self.settings_name else self.settings_name
        host = Host(campaign, lifeline, results, f"humwatch run {name}{' --source sim' * self.simulate}")
        hub.offer(BenchListening, lambda _: host.hear_terminal())
        # Ctrl-C reaches this process too, so the relays need not wait for the supervisor.
        for number in KEYBOARD_SIGNALS:
            signal.signal(number, lambda *_: host.interrupt())
        acquisition = Acquisition(
            source,
            hub,
            lifeline,
            speed=self.speed if rehearsal else None,
            live=math.isclose(self.speed, 1),
            await_console=self.await_console,
            amend_status=host.amend_status,
            watcher=host,
        )
        if rehearsal is not None:
            host.each_turn = partial(rehearsal.operate, campaign, acquisition)
            hub.offer(Inject, lambda command: rehearsal.source.inject(command.changes))
        return acquisition
