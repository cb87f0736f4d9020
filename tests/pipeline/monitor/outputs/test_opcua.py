import asyncio
import socket
from contextlib import asynccontextmanager, suppress

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256

from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.pipeline.monitor.alarms.outage import Outage
from humwatch.pipeline.monitor.outputs import board, opcua
from humwatch.pipeline.monitor.outputs.board import Storage
from humwatch.pipeline.monitor.outputs.opcua_security import Security
from humwatch.pipeline.monitor.outputs.serving import serving
from humwatch.pipeline.monitor.outputs.settings import OpcUaSettings, OutputSettings

NAME = "bay 2/T1"


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(board, "SILENT_SECONDS", 600)
    monkeypatch.setattr(opcua, "UPDATE_SECONDS", 0.02)
    monkeypatch.setattr(opcua, "RETRY_SECONDS", 0.02)


def run(coroutine):
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(coroutine)


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def identity(folder):
    Security(OpcUaSettings(encrypt=True), DataFolder(folder))
    return folder / "opcua/certificate.der", folder / "opcua/key.pem"


@asynccontextmanager
async def connected(port, files=None):
    client = Client(f"opc.tcp://127.0.0.1:{port}/", timeout=60)
    if files:
        await client.set_security(SecurityPolicyBasic256Sha256, *map(str, files))
    async with client:
        yield client


async def read(client, path, status=None):
    """Once it has this status."""
    node = client.get_node(f"ns=2;s=bay 2%2FT1/{path}")
    async with asyncio.timeout(60):
        while (found := await node.read_data_value(False)).StatusCode.name != (status or found.StatusCode.name):
            await asyncio.sleep(0.01)
    return found


def test_values_carry_status_and_source_time_and_cannot_be_changed(
    port, asset, status_with, eventually, monkeypatch, caplog
):
    async def use(post):
        async with connected(port) as client:
            assert (await read(client, "State")).StatusCode.name == "BadNoCommunication"
            assert (await read(client, "Reason")).Value.Value == "starting"
            alarms = [("gross_level", "unacknowledged", "high"), ("no_hum", "shelved", "medium")]
            post(status_with(asset(NAME, "fault", alarms=alarms, harmonics={"x": {50: 0.5, 100: 0.25}})))
            await read(client, "OutOfService", "Good")
            expected = {
                "State": "fault",
                "Severity": 12.5,
                "Levels/x": 0.5,
                "Harmonics/x": [0.5, 0.25],
                "HarmonicFrequencies": [50, 100],
                "Alarms/Active": ["gross_level"],
                "Alarms/Shelved": ["no_hum"],
                "Alarms/Priority": "high",
                "OutOfService": False,
            }
            assert {path: (await read(client, path, "Good")).Value.Value for path in expected} == expected
            assert (await read(client, "State")).SourceTimestamp.timestamp() == 1_800_000_000.5
            assert (await read(client, "Distance")).StatusCode.name == "BadNoData"

            state = await client.nodes.objects.get_child([ua.QualifiedName(name, 2) for name in (NAME, "State")])
            with pytest.raises(ua.UaStatusCodeError):
                await state.write_value("healthy")
            with pytest.raises(ua.UaStatusCodeError):
                await client.nodes.objects.add_folder(2, "mine")

            outage = Outage(reason="Oil", operator="ann", since=0, until=1)
            post(status_with(asset(NAME, "cannot_assess", "out_of_service", alarms, out_of_service=outage)))
            await read(client, "State", "Uncertain")
            assert (await read(client, "OutOfService")).Value.Value is True

            monkeypatch.setattr(board, "SILENT_SECONDS", -1)
            assert (await read(client, "Alarms/Active", "UncertainLastUsableValue")).Value.Value == ["gross_level"]
            for path in ("State", "Levels/x", "Harmonics/x"):
                assert (await read(client, path, "BadNoCommunication")).Value.Value is None

    holder = socket.create_server(("127.0.0.1", port))
    with holder, serving(OutputSettings(opcua={"port": port}), [NAME]) as post:
        eventually(lambda: "cannot listen" in caplog.text)
        holder.close()
        eventually(lambda: listens(port))
        run(use(post))


def test_an_encrypted_server_serves_only_its_listed_clients(port, tmp_path, eventually):
    friend, stranger, folder = identity(tmp_path / "friend"), identity(tmp_path / "other"), DataFolder(tmp_path)

    async def use():
        endpoints = await Client(f"opc.tcp://127.0.0.1:{port}/", timeout=60).connect_and_get_server_endpoints()
        assert {each.SecurityMode for each in endpoints} == {ua.MessageSecurityMode.SignAndEncrypt}
        async with connected(port, friend) as client:
            assert (await read(client, "Quality")).Value.Value == "bad"
        for files in (stranger, None):
            with pytest.raises(ua.UaError):
                async with connected(port, files):
                    pass
        return endpoints[0].ServerCertificate

    settings = OutputSettings(opcua={"port": port, "client_cert_files": [friend[0]]})
    with serving(settings, [NAME], Storage(folder, folder.asset)):
        eventually(lambda: listens(port))
        assert run(use()) == identity(tmp_path)[0].read_bytes()

    assert Security(OpcUaSettings(encrypt=True), folder).get_user(None, certificate=None) is None
    for cert_file, key_file, complaint in (
        (friend[0], stranger[1], "not the RSA key"),
        (friend[1], friend[1], "is no certificate"),
    ):
        with pytest.raises(InputError, match=complaint):
            Security(OpcUaSettings(cert_file=cert_file, key_file=key_file), None)


def test_beyond_loopback_it_is_always_encrypted():
    assert not OpcUaSettings().encrypted
    assert OpcUaSettings(host="plant.example").encrypted
    with pytest.raises(ValueError, match="only on loopback"):
        OpcUaSettings(host="plant.example", encrypt=False)
