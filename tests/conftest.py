import os
import subprocess
import sys
from pathlib import Path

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
        yield str(Path(sys.executable).with_name("humwatch"))


@pytest.fixture(scope="session")
def cli(command):
    """Runs the installed command and checks its exit status."""

    def run(*arguments, status=0, **options):
        done = subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
