import json

import pytest

import humwatch
from humwatch.daq.net.endpoints import find

FLEET = """
[network]
keys = "office"
[alarms]
no_data_seconds = 1
[[assets]]
name = "flood"
connect = "{flood}"
key = "yard"
models = ["{model}"]
[[assets]]
name = "steady"
connect = "{steady}"
key = "yard"
models = ["{model}"]
[[assets]]
name = "misfit"
connect = "{misfit}"
models = ["{model}"]
"""


def test_one_worker_watches_several_hosts_behind_keys(start, cli, bench_models, tmp_path):
    for name in ("office", "yard", "stranger"):
        cli("keys", "new", tmp_path / name)
    for owner, name in (("office", "yard"), ("yard", "office"), ("stranger", "office")):
        cli("keys", "allow", tmp_path / owner, name, tmp_path / name / "own.key")
    hosts = {
        name: start("acquire", profile, "--source", "sim", "--speed", speed, "--keys", tmp_path / "yard", data=name)
        for name, profile, speed in (("flood", "bench", "max"), ("steady", "bench", "1"), ("misfit", "power", "1"))
    }
    addresses = {name: host.until(lambda h=host: find(h.data, "acquisition")).address for name, host in hosts.items()}
    (tmp_path / "fleet.toml").write_text(FLEET.format(model=bench_models["spectral"].as_posix(), **addresses))
    damaged = tmp_path / "data" / "assets" / "flood" / "history.sqlite"
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(b"damaged" * 99)
    worker = start("worker", "--fleet", tmp_path / "fleet.toml", "--json")

    def of(name):
        return [result for result in worker.results if result.get("asset") == name]

    def alarms():
        return {asset.name: {each.key: each.state for each in asset.alarms} for asset in worker.client.assets}

    worker.until(lambda: len(of("steady")) >= 3 and of("misfit") and len(of("flood")) > 10)
    assert [(result["window"], result["state"]) for result in of("steady")[:3]] == [(n, "healthy") for n in range(3)]
    assert of("misfit")[0]["reason"] == "model_mismatch"
    worker.until(lambda: "recording" in alarms().get("flood", ()))
    assert [aside.read_bytes() for aside in damaged.parent.glob("history-damaged-*")] == [b"damaged" * 99]

    address, keys = find(worker.data, "worker").address, tmp_path / "office"
    with pytest.raises(humwatch.InputError, match="asset=: flood, steady, misfit"):
        humwatch.connect(address, keys=tmp_path / "yard")
    cli("keys", "allow", keys, "office", keys / "own.key")
    with humwatch.connect(address, asset="misfit", keys=keys) as connection:
        assert next(connection.results()).reason == "model_mismatch"
        assert next(connection.windows()).data.shape == (1, 10_000)

    for host in hosts.values():
        assert host.stop() == 0
    worker.until(lambda: alarms()["steady"].get("no_data") == "unacknowledged")
    assert {asset.name: asset for asset in worker.client.assets}["steady"].condition.state == "cannot_assess"
    acknowledge = ("alarm", "acknowledge", "--asset", "steady", "--connect", address)
    assert "No monitor answered" in cli(*acknowledge, "--keys", tmp_path / "stranger", status=2).stderr
    status = json.loads(cli("status", "--json", "--data", worker.folder).stdout)
    assert [alarm["state"] for alarm in status["assets"][1]["alarms"] if alarm["key"] == "no_data"] == [
        "unacknowledged"
    ]
    cli(*acknowledge, "--keys", tmp_path / "yard")
    worker.until(lambda: alarms()["steady"]["no_data"] == "acknowledged")
    assert all((worker.folder / "assets" / name / "history.sqlite").is_file() for name in hosts)
