import math
import sys
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from humwatch.daq.folder import DataFolder
from humwatch.daq.lifeline import Lifeline
from humwatch.daq.net.endpoints import find
from humwatch.daq.stream import Channel, Chunk, Stream
from humwatch.monitor import assets
from humwatch.monitor.plans import live
from humwatch.monitor.roles import run_acquisition, run_worker
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents import collector, keeper
from humwatch.pipeline.monitor.incidents.incident import incidents_in
from humwatch.settings import Settings

RATE, WINDOW_SECONDS, MONDAY = 200, 10, 1_800_000_000.0


class Sensor:
    """Stands in for the device. Its hum is over the gross limit during `loud`, and its second channel counts."""

    def __init__(self, loud, start_time, lost):
        channels = Channel("tank <b>", "g"), Channel("counter", "", "counter")
        self._stream = Stream("ni", False, RATE, RATE, channels, start_time, WINDOW_SECONDS)
        self._loud, self._lost, self._next = loud, lost, 0
        self._noise = np.random.default_rng(0)

    def open(self):
        return replace(self._stream)

    def read(self):
        self._next += 5 * RATE * (self._next / RATE in self._lost)
        first, self._next = self._next, self._next + 5 * RATE
        counter = np.arange(first, self._next)
        size = 3.0 if any(start <= first / RATE < end for start, end in self._loud) else 0.1
        hum = size * np.sin(2 * np.pi * 37 * counter / RATE) + self._noise.normal(0, 0.002, len(counter))
        return Chunk(self._stream, first, np.array([hum, counter], np.float32))

    def close(self):
        pass


class Part(threading.Thread):
    def __init__(self, run, plan):
        self.lifeline = Lifeline()
        super().__init__(target=run, args=(plan, self.lifeline))
        self.start()

    def stop(self):
        self.lifeline.stop.set()
        self.join()


class Plant:
    """The real acquisition and worker, on threads so that hours of signal take a moment."""

    def __init__(self, folder, stack, patch, eventually):
        self.folder = self.worker_folder = folder
        self.start_time, self.eventually = MONDAY, eventually
        self._stack, self._patch = stack, patch

    def acquire(self, seconds, loud=(), *, later=0, lost=(), **recording):
        self._patch.setattr(live, "hardware_source", lambda settings: Sensor(loud, MONDAY + later, lost))
        earlier = find(self.folder, "acquisition")
        self.acquisition = self._start(run_acquisition, self.folder, recording, seconds=seconds)
        self.eventually(lambda: find(self.folder, "acquisition") != earlier)

    def work(self):
        remote = self.worker_folder != self.folder
        address = find(self.folder, "acquisition").address if remote else None
        self.worker = self._start(run_worker, self.worker_folder, {}, connect=address)

    def finish_signal(self):
        self.eventually(lambda: self.acquisition.lifeline.news.ended)

    def stop(self):
        self.acquisition.stop()
        self.worker.stop()

    def run(self, *arguments, **options):
        self.acquire(*arguments, **options)
        self.work()
        self.finish_signal()
        self.stop()
        return self.incidents()

    def incidents(self):
        return list(incidents_in(self.worker_folder))

    def completed(self):
        return self.eventually(lambda: [each for each in self.incidents() if each[1].complete])[0]

    def said(self):
        with closing(History(self.worker_folder, read_only=True)) as history:
            return " ".join(event.message for event in history.events(kinds=["incident"]))

    def _start(self, run, folder, recording, **plan):
        settings = Settings(
            acquisition={"rate_hz": RATE, "channels": [{"name": "tank"}], "ni": {"grpc_address": "secret-host:1"}},
            alarms={"gross_on_delay_seconds": 20, "off_delay_seconds": 20, "on_delay_seconds": 1e6},
            recording=recording,
        )
        part = Part(run, live.LivePlan(folder=folder, storage=folder, settings=settings, speed=math.inf, **plan))
        self._stack.callback(part.stop)
        return part


@pytest.fixture
def plant(tmp_path, monkeypatch, eventually):
    # The plots take seconds, and have tests of their own.
    monkeypatch.setattr(assets, "REPORT_COMMAND", (sys.executable, "-S", "-c", ""))
    monkeypatch.setattr(keeper, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(keeper, "STOP_SECONDS", 60)
    monkeypatch.setattr(collector, "RETRY_SECONDS", 0.05)
    with ExitStack() as stack:
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        yield Plant(DataFolder(tmp_path / "data"), stack, monkeypatch, eventually)
