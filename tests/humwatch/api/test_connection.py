import csv
import subprocess

import pytest

import humwatch


def test_a_monitor_runs_a_model_of_arrays_and_is_followed_to_its_end(three_classes, command, job, eventually, tmp_path):
    d = humwatch.simulate(three_classes, runs=2, windows=3)
    own = humwatch.Dataset(d.X, d.y, d.groups, rate=d.rate_hz, channels=d.channels, units=d.units, mains=60)
    (model := humwatch.train(own, "spectral")).save(tmp_path / "m.model")
    arguments = "--source", "sim", "--model", tmp_path / "m.model", "--data", tmp_path / "site", "--speed", 10
    with job([command, "run", "bench", "--headless", *map(str, arguments)], stdout=subprocess.DEVNULL) as monitor:
        try:
            eventually((tmp_path / "site").is_dir)
            with humwatch.connect(tmp_path / "site", timeout=120) as connection:
                windows, results, both = {}, {}, None
                for item in connection:
                    if isinstance(item, humwatch.Result):
                        results[item.window] = item
                    elif not item.lost_samples:
                        windows[item.index] = item
                    if both is None and (both := max(windows.keys() & results.keys(), default=None)) is not None:
                        assert connection.status.methods[0].method == "spectral"
                        monitor.terminate()
                        # A notebook is busy elsewhere while the monitor ends.
                        monitor.wait(60)
        finally:
            monitor.terminate()
    assert model.analyze(windows[both].data)[0].verdict == results[both].verdict
    assert list(results) == list(range(min(results), max(results) + 1))
    subprocess.run([command, "export", tmp_path / "site", "--results", "-o", tmp_path / "r.csv"], check=True)
    assert max(results) == max(
        int(row["window"]) for row in csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    )


def test_silence_is_an_error(tmp_path):
    with pytest.raises(humwatch.HumwatchError, match="No monitor answered"):
        humwatch.connect(tmp_path, timeout=0.05)
    with pytest.raises(humwatch.InputError, match="neither a data folder"):
        humwatch.connect(tmp_path / "none")
