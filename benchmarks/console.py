"""The console on a virtual screen, against real acquisition and worker processes.

The console runs in this process, so that its frames can be counted as they are painted. Needs Xvfb.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PyQt5 import sip
from PyQt5.QtCore import QEvent, QObject, QTimer
from PyQt5.QtWidgets import QApplication, QWidget

from benchmarks.fleet import Prepared
from benchmarks.report import met, print_table
from benchmarks.running import bench_models, monitor, wait_for
from humwatch.daq.acquisition.loop import Acquisition
from humwatch.daq.folder import DataFolder
from humwatch.daq.lifeline import Lifeline
from humwatch.daq.net.hub import Hub
from humwatch.daq.windowing import windows_of
from humwatch.gui.app import TOPICS, application, show_console
from humwatch.gui.history.view import SPANS
from humwatch.gui.shell.window import Console
from humwatch.pipeline.monitor.client import Client
from humwatch.pipeline.monitor.history.schema import TREND_SPANS
from humwatch.pipeline.monitor.history.store import History
from humwatch.settings import load_settings
from humwatch.sim.dataset import labelled_runs

Row = tuple[str, str, str, str]
# Plays the user. It yields what it waits for: a condition, or seconds.
Script = Iterator[Callable[[], object] | float]

DEADLINES_MS = {"vmd-mlp": 50, "ceemdan-dpc": 500}
MONTH_WINDOWS, ASSETS = 30 * 86400, 64


class Paints(QObject):
    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self.times: list[float] = []
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Paint:
            self.times.append(time.perf_counter())
        return False


@contextmanager
def virtual_screen() -> Iterator[None]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-terminate"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        os.environ |= {"DISPLAY": f":{server.stdout.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
        try:
            yield
        finally:
            server.terminate()


def drive(folder: Path, script: Callable[[Console], Script]) -> None:
    lifeline, timer = Lifeline(), QTimer()

    def steps() -> Iterator[None]:
        (console,) = (each for each in QApplication.topLevelWidgets() if isinstance(each, Console) and each.isVisible())
        for awaited in script(console):
            until = time.monotonic() + (300 if callable(awaited) else awaited)
            while time.monotonic() < until and not (callable(awaited) and awaited()):
                timer.setInterval(5 if callable(awaited) else 250)
                yield
            if callable(awaited) and time.monotonic() >= until:
                raise RuntimeError("The console never showed what was awaited.")
        lifeline.stop.set()

    stepping = steps()
    timer.timeout.connect(lambda: next(stepping, None))
    timer.start(5)
    with closing(Client(DataFolder(folder), topics=TOPICS)) as client:
        show_console(client, lifeline, screenshot=None)
    timer.stop()


@contextmanager
def demo(folder: Path, results: list[dict[str, Any]]) -> Iterator[None]:
    with monitor(["demo", "--headless", "--data", folder], results.append) as running:
        # At a first start, one model is still being trained.
        wait_for(lambda: len({result["model"] for result in results} - {None}) == 2, running)
        yield


def live(scratch: Path, seconds: float) -> list[Row]:
    results: list[dict[str, Any]] = []
    rows: list[Row] = []

    def script(console: Console) -> Script:
        for title in ("Live", "Why"):
            console.open_view(title)
            yield 12.0 if title == "Live" else 1.0
            if title == "Live":
                paints = Paints(console.view.scope.canvas.viewport())
            else:
                # Its workings cost the worker most.
                console.view.method.show_choice(1)
            first, began, cpu = len(results), time.perf_counter(), time.process_time()
            yield seconds
            took, judged = time.perf_counter() - began, results[first:]
            share = (time.process_time() - cpu) / took
            if title == "Live":
                # A paint within 5 ms of the one before belongs to the same frame.
                rate = (1 + np.count_nonzero(np.diff(paints.times) > 0.005)) / took
                rows.append(("Live: waveform frames a second", f"{rate:.1f}", "30", met(round(rate, 1) >= 30)))
            rows.append((f"{title}: share of a core", f"{share:.0%}", "under 20%", met(share < 0.2)))
            rows.extend(_deadline(title, method, judged) for method in DEADLINES_MS)

    with demo(scratch / "live", results):
        drive(scratch / "live", script)
    return rows


def _deadline(title: str, method: str, results: list[dict[str, Any]]) -> Row:
    its = [result for result in results if result["method"] == method]
    slow, limit = np.percentile([result["latency_ms"] for result in its], 99), DEADLINES_MS[method]
    skipped = sum(result["reason"] == "skipped" for result in its)
    measured = f"{slow:.0f} ms, {skipped} of {len(its)} skipped"
    return (
        f"{title}: `{method}` meanwhile, 99th percentile",
        measured,
        f"{limit} ms",
        met(slow <= limit and not skipped),
    )


def fill_month(folder: Path) -> None:
    """A window for every second of 30 days, their sums, and an alarm a day. Trends read nothing else."""
    times = time.time() // 1 + np.arange(-MONTH_WINDOWS, 0)
    day = 1 + 0.2 * np.sin(times * 2 * np.pi / 86400) + np.random.default_rng(0).normal(0, 0.02, len(times))
    series = {"level:x": 0.1 * day, "level:y": 0.06 * day, "level:z": 0.03 * day, "distance:baseline": 0.5 * day}
    series["condition"] = np.where(times % 86400 < 600, 1.0, 5.0)
    pairs = ", ".join(f"'{name}', ?" for name in series)
    with History(DataFolder(folder)) as history, history.db as db:
        db.execute("INSERT INTO runs VALUES (1, 'month', json_object('window_seconds', 1))")
        columns = (memoryview(column) for column in (times, *series.values()))
        db.executemany(
            f"INSERT INTO windows VALUES (NULL, 1, ?1, ?1, 1, json_object({pairs}))", zip(*columns, strict=True)
        )
        for span in TREND_SPANS:
            starts, firsts, counts = np.unique(times // span * span, return_index=True, return_counts=True)
            for name, values in series.items():
                sums = (how.reduceat(values, firsts) for how in (np.minimum, np.maximum, np.add))
                rows = zip(starts, *sums, counts.tolist(), strict=True)
                db.executemany(f"INSERT INTO trends VALUES ({span}, ?, '{name}', ?, ?, ?, ?)", rows)
        for when in times[times % 86400 == 30]:
            alarm = {"time": when, "since": when - 30, "kind": "raised", "priority": "medium", "message": "Changed."}
            db.execute("INSERT INTO events VALUES (NULL, 0, ?, 'raised', ?)", (when, json.dumps(alarm)))


def month(scratch: Path) -> list[Row]:
    folder, results, rows = scratch / "month", list[dict[str, Any]](), list[Row]()
    fill_month(folder)

    def script(console: Console) -> Script:
        yield lambda: console.session.results
        for name in ("30 days", "7 days", "1 h"):
            began = time.perf_counter()
            console.open_view("History")
            view = console.view
            view.span.show_choice(list(SPANS).index(name))
            view.span.chosen.emit(view.span.current)
            yield lambda view=view, name=name: _covers(view, SPANS[name])
            view.repaint()
            took = time.perf_counter() - began
            what = f"A trend of {name} from {MONTH_WINDOWS / 1e6:.1f} million windows, click to picture"
            rows.append((what, f"{took:.2f} s", "under 0.5 s", met(took < 0.5)))
            yield 1.0

    with monitor(["run", "bench", "--source", "sim", "--headless", "--data", folder], results.append) as running:
        wait_for(lambda: results, running)
        drive(folder, script)
    return rows


def _covers(view: Any, seconds: float) -> bool:
    drawn = view.trends.curves["level:x"][1].xData if "level:x" in view.trends.curves else [0]
    return 0.9 * seconds < np.ptp(drawn) < 1.1 * seconds and view.pane.has_content


def fleet(scratch: Path, seconds: float) -> list[Row]:
    bench, rows, results = load_settings("bench"), list[Row](), list[dict[str, Any]]()
    model = bench_models(scratch, ["spectral"])["spectral"]
    runs = labelled_runs(bench.acquisition, bench.simulator, runs=1, windows=10, seed=1)
    signals = [list(windows_of(run.chunks())) for run in runs]

    def script(console: Console) -> Script:
        yield lambda: console.title == "Overview" and len(results) > 3 * ASSETS
        turns, timer, began, cpu = [], QTimer(), time.perf_counter(), time.thread_time()
        timer.timeout.connect(lambda: turns.append(time.thread_time()))
        timer.start(16)
        yield seconds
        timer.stop()
        # The hosts share this process, so only the console's own thread is counted.
        share, longest = (time.thread_time() - cpu) / (time.perf_counter() - began), 1000 * np.diff(turns).max()
        rows.append((f"Overview of {ASSETS} assets: share of a core", f"{share:.0%}", "under 20%", met(share < 0.2)))
        rows.append(("Overview: longest work without a break", f"{longest:.0f} ms", "under 100 ms", met(longest < 100)))

    with ExitStack() as stack, (scratch / "fleet.toml").open("w") as file:
        for number in range(ASSETS):
            hub, lifeline = stack.enter_context(closing(Hub())), Lifeline()
            source = Prepared(signals[number % len(signals)])
            (host := threading.Thread(target=Acquisition(source, hub, lifeline, speed=1, live=True).run)).start()
            stack.callback(host.join)
            stack.callback(lifeline.stop.set)
            print(f'[[assets]]\nname = "T{number}"\nconnect = "{hub.address}"\nmodels = {[str(model)]}', file=file)
        file.flush()
        with monitor(["worker", "--fleet", file.name, "--data", scratch / "fleet"], results.append) as running:
            wait_for(lambda: results, running)
            drive(scratch / "fleet", script)
            # The hosts stop first, so that the worker has nothing left to finish.
            stack.close()
    return rows


def memory(scratch: Path, minutes: int) -> list[Row]:
    """Every minute visits each view, and every fifth changes the theme, which builds them all again."""
    megabytes: list[float] = []

    def script(console: Console) -> Script:
        for minute in range(minutes):
            for title in ("Why", "History", "Alarms", "Baseline", "Replay", "Live"):
                console.open_view(title)
                if title == "Why":
                    console.view.method.show_choice(minute % 2)
                yield 30.0 if title == "Live" else 6.0
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
            if minute % 5 == 0:
                console.switch_theme()

    with demo(scratch / "memory", []):
        drive(scratch / "memory", script)
    sixth = max(minutes // 6, 1)
    warm, last = np.mean(megabytes[sixth : 2 * sixth]), np.mean(megabytes[-sixth:])
    measured = f"{warm:.0f} MB once warm, {last:.0f} MB at the end ({last / warm - 1:+.1%})"
    return [(f"Memory over {minutes} minutes", measured, "under 5% growth", met(last < 1.05 * warm))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["live", "month", "fleet"], help="any of live, month and fleet")
    parser.add_argument("--seconds", type=float, default=30, help="for each rate and share")
    parser.add_argument("--memory", type=int, nargs="?", const=60, metavar="MINUTES", help="measure memory instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, virtual_screen():
        os.environ.setdefault("HUMWATCH_HOME", folder)
        scratch, app = Path(folder), application()
        parts = {
            "live": lambda: live(scratch, options.seconds),
            "month": lambda: month(scratch),
            "fleet": lambda: fleet(scratch, options.seconds),
        }
        rows = (
            memory(scratch, options.memory) if options.memory else (r for name in options.parts for r in parts[name]())
        )
        print_table(("Console", "Measured", "Target", ""), rows)
        # The screen must outlast its last client.
        sip.delete(app)


if __name__ == "__main__":
    main()
