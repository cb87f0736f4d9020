"""Polls an OPC UA server. It calls the Read service, and no other that touches a node."""

import asyncio
import logging
import math

from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from cryptography.hazmat.primitives import serialization

from humwatch.daq.certificates import read_certificate, read_private_key, uri_in
from humwatch.daq.errors import InputError
from humwatch.daq.tags.numbers import number_in
from humwatch.daq.tags.reader import TIMEOUT_SECONDS, Reader
from humwatch.daq.tags.settings import OpcUaTags

# A small controller has few sessions, so one that we lose must soon be free again.
SESSION_MILLISECONDS = 30_000


class OpcUaReader(Reader):
    def __init__(self, settings: OpcUaTags) -> None:
        super().__init__("OPC UA", (settings.host, settings.port), settings.read)
        self._settings, self._password = settings, settings.read_password()
        # It logs every failed try, and at its lower levels the requests themselves.
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)
        try:
            self._nodes = [ua.NodeId.from_string(point.node) for point in settings.read]
        except ua.UaError as error:
            raise InputError(f"tags.opcua names a node wrongly: {error}.") from None
        self._identity: tuple[bytes, bytes, bytes] | None = None
        self._uri = "urn:humwatch"
        if settings.cert_file and settings.key_file and settings.server_cert_file:
            own = read_certificate(settings.table, settings.cert_file)
            trusted = read_certificate(settings.table, settings.server_cert_file)
            key, der = read_private_key(settings.table, settings.key_file), serialization.Encoding.DER
            key_bytes = key.private_bytes(der, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
            self._identity = own.public_bytes(der), key_bytes, trusted.public_bytes(der)
            self._uri = uri_in(own) or self._uri

    def session(self) -> None:
        try:
            asyncio.run(self._session())
        except TimeoutError:
            # A server cannot even read a request that was encrypted for another.
            advice = ". If it is running, check that server_cert_file is its certificate" * self._settings.encrypt
            raise TimeoutError(f"it does not answer{advice}") from None

    async def _session(self) -> None:
        settings = self._settings
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        client = Client(f"opc.tcp://{host}:{settings.port}/{settings.path.lstrip('/')}", TIMEOUT_SECONDS)
        client.name = client.description = "humwatch"
        client.application_uri, client.session_timeout = self._uri, SESSION_MILLISECONDS
        if self._identity:
            own, key, trusted = self._identity
            await client.set_security(SecurityPolicyBasic256Sha256, own, key, server_certificate=trusted)
        if settings.username:
            client.set_user(settings.username)
            client.set_password(self._password or "")
        async with client:
            while not self.closing.is_set():
                for index, found in enumerate(await client.read_attributes(map(client.get_node, self._nodes))):
                    if found.StatusCode is None or found.StatusCode.is_good():
                        self.hear(index, number_in(found.Value and found.Value.Value))
                    else:
                        self.hear(index, math.nan, f"its status is {found.StatusCode.name}")
                self.answered()
                # In short sleeps, since the client must go on serving its connection and we must see `closing`.
                for _ in range(steps := math.ceil(settings.interval_seconds / 0.25)):
                    if not self.closing.is_set():
                        await asyncio.sleep(settings.interval_seconds / steps)
