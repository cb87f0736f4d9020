"""The `[[tags.modbus]]`, `[[tags.mqtt]]` and `[[tags.opcua]]` tables of a settings file."""

import math
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from humwatch.daq.broker import Broker
from humwatch.daq.files.units import standard_unit
from humwatch.daq.login import Host, Login, Port
from humwatch.daq.settings import Table
from humwatch.daq.settings_paths import SettingsPath
from humwatch.daq.tags.tag import MAX_TAGS, Tag, TagRole


class Point(Table):
    """One tag. Its value in `unit` is the plant's number times `scale`, plus `offset`."""

    role: TagRole
    """What the value is. Each role may be used once, except `other`, whose tags are only recorded."""
    name: str | None = Field(None, min_length=1, max_length=80)
    """What messages call the tag. By default it is the role."""
    unit: str = Field("", max_length=20)
    """The unit, which a load, voltage or temperature must have. kA and kV are converted to A and V. A load may also be
    a power or a percentage."""
    scale: float = 1.0
    """The value is the plant's number times `scale`, plus `offset`."""
    offset: float = 0.0
    """What is added to the number after scaling."""
    least: float | None = None
    """A value below this counts as bad."""
    most: float | None = None
    """A value above this counts as bad."""
    max_age_seconds: float = Field(30.0, ge=0.2, le=1e7)
    """A value older than this counts as stale."""

    @model_validator(mode="after")
    def _can_be_used(self) -> Self:
        if self.role in ("load", "voltage", "temperature") and not self.unit.strip():
            raise ValueError(f"a {self.role} tag needs its unit")
        if self.scale == 0:
            raise ValueError("scale cannot be 0")
        if self.least is not None and self.most is not None and self.least >= self.most:
            raise ValueError("least must be below most")
        return self

    @property
    def tag(self) -> Tag:
        return Tag(self.name or self.role, self.role, standard_unit(self.unit)[0], self.max_age_seconds)

    def scaled(self, number: float) -> float:
        """In the tag's unit, or NaN if it is out of range."""
        value = number * self.scale + self.offset
        if (self.least is not None and value < self.least) or (self.most is not None and value > self.most):
            return math.nan
        return value * standard_unit(self.unit)[1]


class Polled(Table):
    read: Sequence[Point]
    interval_seconds: float = Field(1.0, ge=0.1, le=3600)
    """The time between readings. Each tag's `max_age_seconds` must be at least twice as long."""

    @model_validator(mode="after")
    def _fresh_between_polls(self) -> Self:
        if any(point.max_age_seconds < 2 * self.interval_seconds for point in self.read):
            raise ValueError("each tag's max_age_seconds must be at least twice interval_seconds")
        return self


class Register(Point):
    address: int = Field(ge=0, le=65535)
    """The address, counted from 0, so the register that a manual calls 40001 is 0."""
    area: Literal["holding", "input", "coil", "discrete"] = "holding"
    """The kind of register or bit."""
    type: Literal["int16", "uint16", "int32", "uint32", "float32", "float64"] = "int16"
    """How the number is stored."""
    low_word_first: bool = False
    """Whether a value of several registers has its low word first."""
    bit: int | None = Field(None, ge=0, le=15)
    """The bit to take from a status word, counted from 0 for the lowest."""

    @model_validator(mode="after")
    def _bit_of_a_word(self) -> Self:
        if self.bit is not None and (self.area in ("coil", "discrete") or not self.type.endswith("16")):
            raise ValueError("bit applies to one register of 16 bits")
        return self


class ModbusTags(Polled):
    host: Host
    """The server's name or IP address."""
    port: Port = 502
    """The server's port."""
    unit_id: int = Field(1, ge=0, le=255)
    """The Modbus unit id."""
    read: tuple[Register, ...] = Field(min_length=1)
    """The tags to read from this server."""


class Topic(Point):
    topic: str = Field(pattern=r"^[^+#\x00]+$", max_length=1000)
    """The topic, with no wildcards."""
    key: str | None = Field(None, min_length=1)
    """Where the value is in a JSON payload, with dots between the levels, such as `oil.top`."""
    on_change: bool = False
    """Whether the publisher sends only changes. The last value, even a retained one, then holds for as long as the
    broker is connected, even if the publisher has died."""


class MqttTags(Broker):
    table: ClassVar = "tags.mqtt"

    read: tuple[Topic, ...] = Field(min_length=1)
    """The tags to read from this broker."""


class Node(Point):
    node: str = Field(pattern=r"^(ns=\d{1,5};)?(i=\d{1,10}|[sgb]=.+)$", max_length=4096)
    """The node id, such as `ns=2;s=T1.TapPosition`."""


class OpcUaTags(Login, Polled):
    table: ClassVar = "tags.opcua"

    port: Port = 4840
    """The server's port."""
    path: str = Field("", pattern=r"^[\w./-]*$", max_length=200)
    """What follows the port in the server's URL."""
    encrypt: bool = True
    """Whether to sign and encrypt the connection, with Basic256Sha256. That needs the three files below."""
    cert_file: SettingsPath | None = None
    """The monitor's certificate as PEM or DER, which the server must trust."""
    key_file: SettingsPath | None = None
    """That certificate's private key, as PEM or DER."""
    server_cert_file: SettingsPath | None = None
    """The certificate of the one server that is trusted."""
    read: tuple[Node, ...] = Field(min_length=1)
    """The tags to read from this server."""

    @model_validator(mode="after")
    def _safe(self) -> Self:
        files = self.cert_file, self.key_file, self.server_cert_file
        if self.encrypt and not all(files):
            raise ValueError("give cert_file, key_file and server_cert_file, or set encrypt = false")
        if not self.encrypt and any(files):
            raise ValueError("certificates are given, but encrypt is false")
        if not self.encrypt:
            self.refuse_in_the_clear("encrypt")
        return self


Server = ModbusTags | MqttTags | OpcUaTags


class TagSettings(Table):
    modbus: tuple[ModbusTags, ...] = ()
    """The Modbus TCP servers to read from."""
    mqtt: tuple[MqttTags, ...] = ()
    """The MQTT brokers to read from."""
    opcua: tuple[OpcUaTags, ...] = ()
    """The OPC UA servers to read from. They need the `opcua` extra."""

    @property
    def servers(self) -> tuple[Server, ...]:
        return (*self.modbus, *self.mqtt, *self.opcua)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        tags = [point.tag for server in self.servers for point in server.read]
        if len(tags) > MAX_TAGS:
            raise ValueError(f"there are {len(tags)} tags, and the limit is {MAX_TAGS}")
        roles, names = [tag.role for tag in tags if tag.role != "other"], [tag.name for tag in tags]
        if twice := [role for role in roles if roles.count(role) > 1]:
            raise ValueError(f'two tags have the role {twice[0]}. To record one without using it, set role = "other"')
        if twice_named := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two tags are named {twice_named[0]!r}. Give each its own name")
        return self
