"""Uses an installed humwatch as a plant would, with nothing but what a plain installation brings.

Run it with that installation's Python, in an empty folder, after the demo. Its arguments are the port of an MQTT
broker on loopback and that broker's certificate.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from guides import HUMWATCH, follow, humwatch, until
from paho.mqtt import subscribe
from paho.mqtt.enums import MQTTProtocolVersion
from pymodbus.client import ModbusTcpClient

from humwatch.daq.folder import DataFolder

SITE = """
profile = "bench"
acquisition.source = "sim"
simulator.scenario = []
network.keys = "keys"
outputs.modbus.port = {modbus}
outputs.mqtt = {{ host = "127.0.0.1", port = {mqtt}, ca_file = '{certificate}' }}
"""
CAMPAIGN = """
profile = "bench"
[bench]
conditions = [{ label = 10 }, { label = 20 }]
rounds = 2
windows = 4
blind_windows = 2
settle_seconds = 1
limits = { cool_down_seconds = 0, current_limit_amperes = "none" }
"""


def verdicts(lines):
    results = [json.loads(line) for line in lines.splitlines(keepends=True) if line.endswith(b"\n")]
    return {(each["window"], each["method"]): (each["state"], each["label"], each["details"]) for each in results}


def modbus_state(port):
    with ModbusTcpClient("127.0.0.1", port=port) as client:
        return client.connected and client.read_input_registers(4, device_id=255).registers[0]


def mqtt_state(port, certificate):
    tls, protocol = {"ca_certs": certificate}, MQTTProtocolVersion.MQTTv5
    message = subscribe.simple("humwatch/+/state", hostname="127.0.0.1", port=port, tls=tls, protocol=protocol)
    return json.loads(message.payload)


def monitor_kill_and_replay(mqtt, certificate):
    with socket.create_server(("127.0.0.1", 0)) as free:
        modbus = free.getsockname()[1]
    Path("site.toml").write_text(SITE.format(modbus=modbus, mqtt=mqtt, certificate=certificate), "utf-8")
    humwatch("keys", "new", "keys")
    model = next(Path(os.environ["HUMWATCH_HOME"]).rglob("*vmd-mlp*.model"))
    data, printed = DataFolder(Path("Süd data")), Path("live.jsonl")

    def live():
        return verdicts(printed.read_bytes())

    with printed.open("wb") as output:
        arguments = ["run", "site.toml", "--headless", "--json", "--model", model, "--data", data.path]
        monitor = subprocess.Popen([HUMWATCH, *arguments], stdin=subprocess.PIPE, stdout=output)
    try:
        until("A monitor with keys judges", lambda: monitor.poll() is not None or live())
        assert monitor.poll() is None
        until("Modbus says healthy", lambda: modbus_state(modbus) == 1)
        humwatch("inject", "shorted_turns=30", "--data", data.path)
        until("Modbus shows an injected fault", lambda: modbus_state(modbus) == 4)
        until("So does MQTT, over TLS", lambda: mqtt_state(mqtt, certificate)["state"] == "fault")

        worker = json.loads((data.endpoints / "processes.json").read_bytes())["worker"]
        os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))
        before = len(live())
        until("A killed worker is replaced", lambda: len(live()) > before + 6)
    finally:
        monitor.kill()
    until("A killed monitor leaves no process", lambda: not any(map(data.is_owned_by, ("acquisition", "worker"))))
    until("MQTT says so", lambda: mqtt_state(mqtt, certificate)["reason"] == "offline")
    replayed = verdicts(humwatch("replay", data.path, "--headless", "--json", "--speed", "max"))
    assert live().items() <= replayed.items(), (live(), replayed)
    print("The recording replays to the same results", flush=True)


def bench_campaign():
    Path("rig.toml").write_text(CAMPAIGN, "utf-8")
    # This board latches. One that takes pulses rightly stops the rig if a busy computer stalls.
    options = "--simulate", "--board", "numato", "--speed", "max", "--headless", "--json", "--data", "campaign"
    summary = json.loads(humwatch("bench", "rig.toml", *options))
    assert (summary["trouble"], summary["accepted"], summary["blind"]["windows"]) == (None, 16, 4), summary
    print("A simulated bench campaign ends in a model and a blind test", flush=True)


if __name__ == "__main__":
    assert not find_spec("tornado"), "with tornado, pyzmq hides a wrong event loop on Windows"
    monitor_kill_and_replay(int(sys.argv[1]), sys.argv[2])
    bench_campaign()
    follow("commission")
