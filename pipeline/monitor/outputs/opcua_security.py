"""The OPC UA server's certificate, and who may open a session."""

import os
import socket
from pathlib import Path
from typing import Any

from asyncua import Server, ua
from asyncua.crypto import cert_gen
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.user_managers import UserManager
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID

from humwatch.daq.atomic import write_atomically
from humwatch.daq.certificates import read_certificate, read_private_key, uri_in
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.pipeline.monitor.outputs.settings import OpcUaSettings

TABLE = "outputs.opcua"
ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
# Nobody is there to renew it.
CERTIFICATE_DAYS = 20 * 365


class Security(UserManager):
    """Reads its files at once, so that a mistake in them stops the start with a message."""

    def __init__(self, settings: OpcUaSettings, folder: DataFolder | None) -> None:
        self._identity: tuple[x509.Certificate, RSAPrivateKey] | None = None
        self._uri = f"urn:{socket.gethostname()}:humwatch"
        self._trusted = {
            read_certificate(TABLE, path).public_bytes(serialization.Encoding.DER)
            for path in settings.client_cert_files
        }
        if not settings.encrypted:
            return
        cert_file, key_file = settings.cert_file, settings.key_file
        if cert_file is None or key_file is None:
            assert folder is not None
            cert_file, key_file = _own_files(folder, self._uri)
        certificate, key = read_certificate(TABLE, cert_file), read_private_key(TABLE, key_file)
        if not isinstance(key, RSAPrivateKey) or key.public_key() != certificate.public_key():
            raise InputError(f"{TABLE}: {key_file} is not the RSA key of {cert_file}.")
        if (uri := uri_in(certificate)) is None:
            raise InputError(f"{TABLE}: {cert_file} needs a URI as a subject alternative name, for OPC UA.")
        self._identity, self._uri = (certificate, key), uri

    async def apply_to(self, server: Server) -> None:
        await server.set_application_uri(self._uri)
        await server.get_node(ua.ObjectIds.Server_ServerArray).write_value([self._uri])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.set_security_policy(ENCRYPTED if self._identity else [ua.SecurityPolicyType.NoSecurity])
        if self._identity:
            server.iserver.certificate, server.iserver.private_key = self._identity

    def get_user(
        self, iserver: Any, username: str | None = None, password: str | None = None, certificate: Any = None
    ) -> User | None:
        """asyncua always opens a plain channel, for discovery. Only an encrypted one has a certificate."""
        if self._identity and (not certificate or (self._trusted and certificate not in self._trusted)):
            return None
        return User(role=UserRole.User)


def _own_files(folder: DataFolder, uri: str) -> tuple[Path, Path]:
    """Made once and kept, since each client is told to trust this certificate."""
    cert_file, key_file = folder.opcua / "certificate.der", folder.opcua / "key.pem"
    if cert_file.exists() and key_file.exists():
        return cert_file, key_file
    key, names = cert_gen.generate_private_key(), [x509.UniformResourceIdentifier(uri)]
    hosts = [x509.DNSName(socket.gethostname().encode("idna").decode())]
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, "humwatch", {}, [*names, *hosts], [ExtendedKeyUsageOID.SERVER_AUTH], CERTIFICATE_DAYS
    )
    try:
        folder.opcua.mkdir(parents=True, exist_ok=True)
        cert_file.unlink(missing_ok=True)
        with open(key_file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(cert_gen.dump_private_key_as_pem(key))
        write_atomically(cert_file, certificate.public_bytes(serialization.Encoding.DER))
    except OSError as error:
        raise InputError(f"The OPC UA certificate cannot be made in {folder.opcua}: {error.strerror}.") from None
    return cert_file, key_file
