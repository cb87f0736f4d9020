from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from humwatch.daq.net.signals import Delivery
from humwatch.daq.stream import Channel, Stream, Window
from humwatch.pipeline.diagnosis.loaded import LoadedMethod
from humwatch.pipeline.diagnosis.quality.gate import Quality
from humwatch.pipeline.diagnosis.verdict import Verdict
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.asset.effects import Judge, Store
from humwatch.pipeline.monitor.asset.inputs import Judged, Now, WindowArrived
from humwatch.pipeline.monitor.asset.job import Instructions
from humwatch.pipeline.monitor.asset.machine import AssetFacts, AssetMachine
from humwatch.pipeline.monitor.asset.status import status_of
from humwatch.pipeline.monitor.messages import EventMessage
from humwatch.pipeline.monitor.records import Handover

MONDAY = 1_800_000_000.0
STREAM = Stream("ni", False, 100, 100, (Channel("x", "g"),), MONDAY, run_id="run0")


def method(name, *, slow):
    """The machine never calls a method or opens a model, so a description of one will do."""
    cost = SimpleNamespace(takes_every_core=slow)
    model = SimpleNamespace(
        id=name,
        cost=cost,
        validated=True,
        why_not_armed=None,
        score_text="",
        info=SimpleNamespace(score=SimpleNamespace(class_error=0)),
    )
    return LoadedMethod(name, model, True)


class Driver:
    """Stands where the shell does, with a clock that moves only when told."""

    methods = method("quick", slow=False), method("slow", slow=True)

    def __init__(self, **settings):
        self.instructions = Instructions(self.methods, AlarmSettings(**settings))
        self.seconds, self.sent = 0.0, 0
        self.start(Handover())

    def start(self, handover):
        self.machine = AssetMachine(AssetFacts("T1"), self.instructions, handover, self.now)
        self.effects, self.to_judge = [], {method.name: [] for method in self.methods}

    @property
    def now(self):
        return Now(self.seconds, MONDAY + self.seconds)

    def feed(self, happened):
        effects = self.machine.handle(happened, self.now)
        for effect in effects:
            if isinstance(effect, Judge):
                self.to_judge[effect.method.name].append(effect)
        self.effects += effects
        return effects

    def window(self, index, *, run="run0", sequence=None, level=0.1, problem=None, began=0.0):
        stream = replace(STREAM, run_id=run, start_time=STREAM.start_time + began)
        window = Window(stream, index, np.zeros((1, 100), np.float32))
        delivery = Delivery(session=run, sequence=index if sequence is None else sequence, live=True, read_at=MONDAY)
        quality = Quality({"x": problem} if problem else {})
        return WindowArrived(window, delivery, self.instructions, quality, {"x": level})

    def arrive(self, **how):
        self.seconds, self.sent = self.seconds + 1, self.sent + 1
        return self.feed(self.window(self.sent - 1, **how))

    def answer(self, name, verdict):
        asked = self.to_judge[name].pop(0)
        return self.feed(Judged(asked.job, asked.method, verdict if isinstance(verdict, Verdict) else Verdict(verdict)))

    def second(self, verdict="healthy", count=1, **how):
        for _ in range(count):
            self.arrive(**how)
            self.answer("quick", verdict)
            self.answer("slow", "healthy")

    def status(self):
        return status_of(self.machine, self.now)

    def announced(self):
        return [effect.event for effect in self.effects if isinstance(effect, EventMessage) and effect.event.alarm]

    def records(self):
        return [effect.record for effect in self.effects if isinstance(effect, Store)]


@pytest.fixture(scope="session")
def driver():
    return Driver
