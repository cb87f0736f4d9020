"""The demo: the simulator, and models that were trained on it."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from humwatch.daq.net.hub import Hub
from humwatch.monitor.plans.live import LivePlan
from humwatch.monitor.plans.worker import WorkerPlan
from humwatch.monitor.sources import Input, stand_in_input

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.model import Model
    from humwatch.pipeline.monitor.worker.loop import Report
    from humwatch.pipeline.monitor.worker.plan import AssetPlan


class DemoPlan(LivePlan):
    ends_with_console: ClassVar = True

    via_nidaqmx: bool = False

    def open_input(self, hub: Hub, stack: ExitStack) -> Input:
        return stand_in_input(self.settings, hub, stack) if self.via_nidaqmx else super().open_input(hub, stack)

    def assets(self, report: "Report", ready_made: "Sequence[Model]" = ()) -> "list[AssetPlan]":
        from humwatch.monitor.demo_models import DemoModels
        from humwatch.pipeline.diagnosis.learning.examples import unreported
        from humwatch.pipeline.monitor.worker.joining import Joining

        demo, store = self.settings.demo, DemoModels(self.settings)
        cached = {method: store.cached(method) for method in demo.windows_per_run}
        # A run that ends or hurries is there for its results, so it waits until every window can have both.
        starts_early = self.real_time and self.seconds is None
        late = [method for method, model in cached.items() if starts_early and not model and method != demo.arm]
        models = [model or store.trained(method, report) for method, model in cached.items() if method not in late]
        monitor = self.settings.monitor.model_copy(update={"armed": (demo.arm,), "models": ()})
        plan = self.but(settings=self.settings.model_copy(update={"monitor": monitor}))
        (asset,) = WorkerPlan.assets(plan, report, models)
        for method in late:
            asset = replace(asset, mode=Joining(asset.mode, method, partial(store.trained, method, unreported)))
        return [asset]
