import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public recordings are not in ../shared/data")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """The installed command, with its caches and default data folder kept out of the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUMWATCH_HOME", str(tmp_path_factory.mktemp("home")))
        yield shutil.which("humwatch", path=sysconfig.get_path("scripts"))


@pytest.fixture(scope="session")
def cli(command):
    """Runs the installed command and checks its exit status."""

    def run(*arguments, status=0, **options):
        done = subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


# Ctrl-C goes to a whole console, so another process joins the job's own to send it.
PRESS_CTRL_C = """
import ctypes, sys
system = ctypes.windll.kernel32
system.FreeConsole()
if system.AttachConsole(int(sys.argv[1])):
    system.SetConsoleCtrlHandler(None, True)
    system.GenerateConsoleCtrlEvent(0, 0)
"""


class Job(subprocess.Popen):
    """A program in a terminal of its own, handled alike on every system."""

    def __init__(self, arguments, **options):
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW} if os.name == "nt" else {"start_new_session": True}
        super().__init__(arguments, **apart, **options)

    def ctrl_c(self):
        if os.name == "nt":
            subprocess.run([sys.executable, "-S", "-c", PRESS_CTRL_C, str(self.pid)], check=True)
        else:
            os.killpg(self.pid, signal.SIGINT)

    def kill_group(self):
        """On Windows the launcher takes the program with it, as when a task is ended."""
        if os.name == "nt":
            self.kill()
        else:
            os.killpg(self.pid, signal.SIGKILL)

    def terminate(self):
        """Asks for a stop. Windows has no SIGTERM, and would kill."""
        if os.name != "nt":
            super().terminate()
        elif self.poll() is None:
            self.ctrl_c()

    def pythons(self):
        """The program and then its descendants, without the launchers and console hosts of Windows."""
        family = [first := psutil.Process(self.pid), *first.children(recursive=True)]
        if os.name != "nt":
            return family
        return [each for each in family if Path(each.cmdline()[0]) == Path(sys._base_executable)]


@pytest.fixture(scope="session")
def job():
    return Job


@pytest.fixture(scope="session")
def eventually():
    """Waits for a condition and returns its value. The limit only ends a test that has already failed."""

    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.01)
        return value

    return wait


@pytest.fixture(scope="session")
def bench_models(tmp_path_factory):
    """Files of small simulated models for the `bench` profile, by method. They know 0, 15 and 30 turns."""
    from humwatch.daq.windowing import windows_of
    from humwatch.pipeline.diagnosis.learning.examples import Example
    from humwatch.pipeline.diagnosis.learning.training import train
    from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
    from humwatch.settings import load_settings
    from humwatch.sim.dataset import labelled_runs

    bench, folder = load_settings("bench"), tmp_path_factory.mktemp("models")
    runs = labelled_runs(bench.acquisition, bench.simulator, runs=4, windows=5)
    examples = [
        Example(window, run.label, run.run, severity_unit=run.severity_unit)
        for run in runs
        if run.label in ("0", "15", "30")
        for window in windows_of(run.chunks())
    ]
    quick = TrainingSettings(ceemdan_dpc={"trials": 4})
    for method in ("vmd-mlp", "ceemdan-dpc", "spectral"):
        train(examples, method, settings=quick).save(folder / method)
    return {method: folder / method for method in ("vmd-mlp", "spectral", "ceemdan-dpc")}


@pytest.fixture
def webhook():
    """A real HTTP server. It answers each path with its entry in `status`, and keeps what it accepted."""
    import json
    import threading
    from http.server import BaseHTTPRequestHandler
    from socketserver import ThreadingTCPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.status.get(self.path, 200)
            (server.taken if status == 200 else server.refused).append(content | {"path": self.path})
            self.send_response(status)
            self.end_headers()

        def log_message(self, *details):
            pass

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.taken, server.refused = {}, [], []
        server.url = f"json://plant:hunter2@127.0.0.1:{server.server_address[1]}"
        server.titles = lambda path="/hunter2": [each["title"] for each in server.taken if each["path"] == path]
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()
