"""The `[outputs]` tables of a settings or fleet file. An output whose table is left out is off."""

import re
from collections.abc import Sequence
from datetime import time
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from humwatch.daq.broker import Broker
from humwatch.daq.errors import InputError
from humwatch.daq.login import Host, Port
from humwatch.daq.settings import Table
from humwatch.daq.settings_paths import SettingsPath
from humwatch.pipeline.monitor.outputs.output import Closable, Output

if TYPE_CHECKING:
    from humwatch.pipeline.monitor.outputs.board import Board

LAST_UNIT = 247
# Each has a connection of its own, and paho's select() takes only the first 1,024 file descriptors.
MAX_MQTT_ASSETS = 100


def _literal_topic(prefix: str) -> str:
    if not prefix.isprintable() or not re.fullmatch(r"[^/+#$][^/+#]*(/[^/+#]+)*", prefix):
        raise ValueError("a topic cannot hold + or #, start with $, or have an empty level")
    return prefix


def _local_time(at: object) -> object:
    if isinstance(at, str) and re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?", at):
        return f"0{at}" if at[1] == ":" else at
    if not isinstance(at, time):
        raise ValueError('give a time of day on this computer\'s clock, such as "08:00"')
    return at


class ModbusSettings(Output):
    host: Host = "127.0.0.1"
    """The address to listen on. Modbus has no authentication, so by default only this computer is served."""
    port: Port = 5020
    """The port to listen on. Port 502 needs privileges on Linux."""
    units: dict[str, Annotated[int, Field(ge=1, le=LAST_UNIT)]] = Field(default_factory=dict)
    """Each asset's name with its unit id, which a fleet must give. An asset that is left out is not served. A lone
    asset is unit 1, and also answers units 0 and 255."""

    def check_assets(self, names: Sequence[str]) -> None:
        self.assets_by_unit(names)

    def start(self, names: Sequence[str], board: "Board") -> Closable:
        from humwatch.pipeline.monitor.outputs.modbus import ModbusOutput

        return ModbusOutput(self, names, board)

    def assets_by_unit(self, names: Sequence[str]) -> dict[int, str]:
        if not self.units and len(names) > 1:
            # Ids taken from the file's order would move to other transformers when an asset is removed.
            example = ", ".join(f'"{name}" = {unit}' for unit, name in enumerate(names[:2], 1))
            raise ValueError(f"outputs.modbus needs each asset's unit id, as in units = {{ {example} }}")
        if strangers := sorted(self.units.keys() - set(names)):
            raise ValueError(f"outputs.modbus.units names {strangers[0]!r}, and the assets are {', '.join(names)}")
        if len(set(self.units.values())) < len(self.units):
            raise ValueError("outputs.modbus.units gives two assets the same unit id")
        return {unit: name for name, unit in self.units.items()} or {1: names[0]}


class MqttSettings(Output, Broker):
    table: ClassVar = "outputs.mqtt"

    topic: Annotated[str, Field(max_length=200), AfterValidator(_literal_topic)] = "humwatch"
    """The start of the topic. The state goes to `TOPIC/ASSET/state`."""
    interval_seconds: float = Field(5.0, ge=0.2, le=3600)
    """The time between messages. A change of state, quality, instrument status or alarms is sent at once."""

    def check_assets(self, names: Sequence[str]) -> None:
        if len(names) > MAX_MQTT_ASSETS:
            raise ValueError(f"outputs.mqtt takes up to {MAX_MQTT_ASSETS} assets. Split the fleet between workers")

    def start(self, names: Sequence[str], board: "Board") -> Closable:
        from humwatch.pipeline.monitor.outputs.mqtt import MqttOutput

        return MqttOutput(self, names, board)


class NotifySettings(Output):
    # The URLs are never settings themselves, so nothing that copies or prints settings can hold one.
    urls_file: SettingsPath
    """A file with one apprise URL on each line."""
    repeat_minutes: float = Field(60.0, ge=0, le=10_080)
    """The time between reminders of an unacknowledged alarm. With 0, none is sent."""
    daily_at: Annotated[time, BeforeValidator(_local_time)] | None = None
    """When to send the daily message, on this computer's clock, such as `"08:00"`. By default none is sent."""
    most_per_hour: int = Field(60, ge=1, le=36_000)
    """The most messages an hour for each URL, after a first burst of up to 10."""
    silent_seconds: float = Field(60.0, ge=1, le=3600)
    """How long the worker may be silent before `NOT WATCHING` is sent."""

    def start(self, names: Sequence[str], board: "Board") -> Closable:
        from humwatch.pipeline.monitor.outputs.notify.output import NotifyOutput

        return NotifyOutput(self, names, board)


class PrometheusSettings(Output):
    host: Host = "127.0.0.1"
    """The address to listen on. There is no authentication or encryption."""
    port: Port = 9877
    """The port to listen on."""

    def start(self, names: Sequence[str], board: "Board") -> Closable:
        from humwatch.pipeline.monitor.outputs.prometheus import PrometheusOutput

        return PrometheusOutput(self, names, board)


class OpcUaSettings(Output):
    host: Host = "127.0.0.1"
    """The address to listen on."""
    port: Port = 4840
    """The port to listen on."""
    encrypt: bool | None = None
    """Whether to encrypt. Encryption is always on beyond loopback or when a certificate is given, and otherwise it is
    off by default."""
    cert_file: SettingsPath | None = None
    """The server's RSA certificate as PEM or DER, with a URI among its alternative names. By default the monitor makes
    one, in `opcua/` of the data folder."""
    key_file: SettingsPath | None = None
    """That certificate's private key, with no passphrase."""
    client_cert_files: tuple[SettingsPath, ...] = ()
    """The only client certificates that may open a session. By default any client may read."""

    @property
    def encrypted(self) -> bool:
        from humwatch.daq.net.sockets import is_loopback

        return bool(self.encrypt or self.cert_file or self.client_cert_files or not is_loopback(self.host))

    @model_validator(mode="after")
    def _safe(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("give both cert_file and key_file, or neither")
        if self.encrypt is False and self.encrypted:
            raise ValueError("encrypt can be false only on loopback, and with no certificates")
        return self

    def start(self, names: Sequence[str], board: "Board") -> Closable:
        if find_spec("asyncua") is None:
            raise InputError('outputs.opcua needs the asyncua library. Run: pip install "humwatch[opcua]"')
        from humwatch.pipeline.monitor.outputs.opcua import OpcUaOutput

        return OpcUaOutput(self, names, board)


class OutputSettings(Table):
    mqtt: MqttSettings | None = None
    """Publishes each asset's state to a broker that speaks MQTT 5."""
    modbus: ModbusSettings | None = None
    """Serves each asset's state over Modbus TCP."""
    notify: NotifySettings | None = None
    """Sends [notifications](alarms.md#notifications) by mail, chat, SMS gateway or webhook."""
    prometheus: PrometheusSettings | None = None
    """Serves metrics for Prometheus."""
    opcua: OpcUaSettings | None = None
    """Serves each asset's state over OPC UA. It needs the `opcua` extra."""

    @property
    def enabled(self) -> list[Output]:
        return [output for _, output in self if output is not None and output.enabled]

    def check_assets(self, names: Sequence[str]) -> None:
        for output in self.enabled:
            output.check_assets(names)
