import os
import subprocess

import pytest

SMALL = """
profile = "power"
[acquisition]
rate_hz = 4000
[demo]
arm = "vmd-mlp"
runs = 3
windows_per_run = { vmd-mlp = 8, ceemdan-dpc = 2 }
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "small.toml"
    path.write_text(SMALL)
    return path


def test_the_demo_trains_once_then_walks_through_the_faults(cli, lines, verdicts, small, tmp_path):
    arguments = ("demo", small, "--headless", "--json", "--speed", "max", "--seconds", 30)
    results = lines(cli(*arguments))
    assert len(results) == 60
    assert all(result["simulated"] for result in results)
    labels = [result["label"] for result in results if result["method"] == "vmd-mlp"]
    commonest = [max(labels[at : at + 10], key=labels[at : at + 10].count) for at in (0, 10, 20)]
    assert commonest == ["normal", "winding loosening", "core loosening"]

    cache = sorted((path, path.stat().st_mtime_ns) for path in small.parents[1].rglob("demo/*.model"))
    through_ni = lines(cli("demo", small, "--headless", "--json", "--via-nidaqmx", "--seconds", 2))
    assert {(result["source"], result["simulated"]) for result in through_ni} == {("ni", True)}
    assert sorted(result["window"] for result in through_ni) == [0, 0, 1, 1]
    assert all(result["latency_ms"] > 0 for result in through_ni)
    assert len(cache) >= 2
    assert cache == sorted((path, path.stat().st_mtime_ns) for path in small.parents[1].rglob("demo/*.model"))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminal")
def test_with_no_display_a_terminal_gets_the_live_view(command):
    environment = {key: value for key, value in os.environ.items() if "DISPLAY" not in key and "QT_" not in key}
    screen, terminal = os.openpty()
    arguments = [command, "run", "bench", "--source", "sim", "--seconds", "2"]
    with subprocess.Popen(arguments, stdout=terminal, stderr=terminal, env=environment | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        try:
            while piece := os.read(screen, 65536):
                shown += piece
        except OSError:
            os.close(screen)
    assert process.returncode == 0
    assert all(word in shown for word in (b"SIMULATED", b"NO MODEL", b"ceemdan-dpc", b"Instrument", b"Ctrl-C"))


def test_an_open_ended_demo_watches_before_its_other_model_is_trained(start, cli, lines, verdicts, tmp_path):
    (path := tmp_path / "smaller.toml").write_text(SMALL.replace("runs = 3", "runs = 2"))
    demo = start("demo", path, "--headless", "--json")
    joined = demo.until(lambda: [its for its in demo.results if its["method"] == "ceemdan-dpc" and its["model"]])
    assert demo.stop() == 0
    live = [result for result in demo.results if result["window"] <= joined[0]["window"]]
    armed, late = ([its for its in live if its["method"] == name] for name in ("vmd-mlp", "ceemdan-dpc"))
    assert [result["window"] for result in armed] == [result["window"] for result in late]
    assert all(result["model"] for result in armed)
    waiting = {(result["state"], result["reason"]) for result in late if not result["model"]}
    assert waiting - {("cannot_assess", "skipped")} == {("cannot_assess", "starting")}

    replayed = lines(cli("replay", demo.folder, "--headless", "--json", "--speed", "max"))
    assert verdicts(replayed)[: len(live)] == verdicts(live)
