"""The public names, in fresh processes and unfriendly places."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import humwatch
from humwatch.pipeline.kernels import ahead, lanes

ROOT = Path(humwatch.__file__).parent.parent
USE_EVERYTHING = """
import json
import humwatch, numpy as np

n = np.arange(1001)
x = np.sin(0.3 * n) + 2 * np.sin(0.04 * n) + 0.2 * np.sin(0.001 * n**2)
results = [
    humwatch.vmd(x, rate=1000, tol=0, max_iter=40).modes,
    humwatch.emd(x, max_imfs=2).imfs,
    humwatch.eemd(x, trials=4, max_imfs=2).imfs,
    humwatch.ceemdan(x, trials=4, max_imfs=2).imfs,
    humwatch.multiscale_dispersion_entropy(x),
    humwatch.multiscale_permutation_entropy(x),
    humwatch.multiscale_sample_entropy(x),
    humwatch.DensityPeaks().fit(x[:1000].reshape(-1, 2)).rho_,
]
"""
REPORT = "print(json.dumps([each.tolist() for each in results]))\n"


def run(script, **environment):
    done = subprocess.run(
        [sys.executable, "-W", "error", script.name],
        cwd=script.parent,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_same_as_here(output):
    here = {}
    exec(USE_EVERYTHING, here)
    for theirs, ours in zip(json.loads(output), here["results"], strict=True):
        assert np.abs(theirs - ours).max() < 1e-4


def test_a_generic_cpu_with_nowhere_to_cache(tmp_path):
    site, blocked = tmp_path / "site", tmp_path / "a file"
    packages = ("daq", "sim", "pipeline", "gui")
    for package in ("humwatch", *packages):
        # As a checkout that has no symbolic links.
        shutil.copytree(ROOT / package, site / package, ignore=shutil.ignore_patterns("__pycache__", *packages))
    # A file where a folder is wanted stops root too, which permissions would not.
    blocked.touch()
    (site / "pipeline" / "kernels" / "__pycache__").touch()
    script = tmp_path / "script.py"
    script.write_text(USE_EVERYTHING + REPORT + f"assert humwatch.__file__.startswith({str(site)!r})")
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert_same_as_here(run(script, PYTHONPATH=str(site), NUMBA_CPU_NAME="generic", **homes))
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.skipif(lanes.WIDTH == 8, reason="Without AVX-512, every test runs on vectors of eight.")
def test_avx2_sifts_as_avx512_does(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import humwatch\nprint(humwatch.emd([n**3 % 1009 for n in range(999)]).imfs.tolist())")
    output = run(script, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx2,+fma")
    assert np.abs(json.loads(output) - humwatch.emd([n**3 % 1009 for n in range(999)]).imfs)[:4].max() < 1e-2


def test_the_process_that_compiles_ahead_may_die(monkeypatch, eventually):
    monkeypatch.setattr(ahead, "thread_count", lambda _: 2)
    before = set(multiprocessing.active_children())
    compiling = threading.Thread(target=ahead.compile_on_two_cores)
    compiling.start()
    (helper,) = eventually(lambda: set(multiprocessing.active_children()) - before)
    helper.kill()
    compiling.join()
    assert set(multiprocessing.active_children()) <= before


def test_a_script_named_pipeline_beside_the_users_own_daq(tmp_path):
    (tmp_path / "daq.py").write_text("OWNER = 'user'")
    script = tmp_path / "pipeline.py"
    script.write_text(
        "assert __name__ == '__main__'\nimport daq\n"
        + USE_EVERYTHING
        + REPORT
        + "import daq as again\nassert again is daq and daq.OWNER == 'user'"
    )
    assert_same_as_here(run(script))


def test_the_cache_is_written_and_read_beside_the_users_own_modules(tmp_path):
    for name in ("pipeline", "daq"):
        (tmp_path / f"{name}.py").write_text("print('imported')\nOWNER = 'user'")
    script = tmp_path / "sim.py"
    script.write_text(
        "import daq\nimport humwatch\nhumwatch.vmd(range(99), rate=1)\nprint('done')\n"
        "import pipeline, daq\nassert pipeline.OWNER == daq.OWNER == 'user'"
    )
    for action in ("saved", "loaded"):
        output = run(script, NUMBA_CACHE_DIR=str(tmp_path / "cache"), NUMBA_DEBUG_CACHE="1")
        assert f"data {action}" in output
        assert output.split("done")[0].count("imported") == 1


def test_functions_and_results_cross_to_a_worker_process(tmp_path):
    script = tmp_path / "pipeline.py"
    script.write_text(
        "from concurrent.futures import ProcessPoolExecutor\nfrom multiprocessing import get_context\n"
        "import humwatch\n"
        "if __name__ == '__main__':\n"
        "    with ProcessPoolExecutor(1, get_context('spawn')) as pool:\n"
        "        print(pool.submit(humwatch.emd, [0, 1] * 20).result().imfs.shape)"
    )
    assert run(script).strip() == "(1, 40)"
