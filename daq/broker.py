"""The settings that reach an MQTT broker, whether to publish or to read."""

import ssl
from typing import Self

from pydantic import model_validator

from humwatch.daq.errors import InputError
from humwatch.daq.login import Login, Port
from humwatch.daq.settings_paths import SettingsPath

# OpenSSL's codes for the checks that VERIFY_X509_STRICT adds, such as an authority with no key usage.
STRICT_CHECKS = range(78, 95)


def why_not_connected(error: BaseException | None) -> str:
    if isinstance(error, ssl.SSLCertVerificationError) and error.verify_code in STRICT_CHECKS:
        return (
            f"its certificate or its authority's does not follow RFC 5280 ({error.verify_message}), which Python "
            "demands from 3.13 on. Have that certificate issued again with this mended, or run humwatch on Python 3.12"
        )
    return str(error)


class Broker(Login):
    port: Port | None = None
    """The broker's port. By default it is 8883 with TLS, and 1883 without."""
    tls: bool = True
    """Whether to encrypt the connection. The broker's certificate and name are then always verified."""
    ca_file: SettingsPath | None = None
    """The certificate authority to trust, as PEM. By default the system's authorities are trusted."""
    cert_file: SettingsPath | None = None
    """A client certificate, as PEM."""
    key_file: SettingsPath | None = None
    """The client certificate's private key, as PEM with no passphrase."""

    @model_validator(mode="after")
    def _safe(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError("certificates are given, but tls is false")
        if not self.tls:
            self.refuse_in_the_clear("tls")
        return self

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)

    def tls_context(self) -> ssl.SSLContext | None:
        """It checks the broker's certificate and name, and no setting turns that off."""
        if not self.tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise InputError(f"{self.table}.ca_file: {self.ca_file} is no PEM certificate: {error.strerror}.") from None
        if self.cert_file is not None:
            try:
                # The empty password keeps OpenSSL from asking for one on the terminal.
                context.load_cert_chain(self.cert_file, self.key_file, password="")
            except OSError as error:
                raise InputError(
                    f"{self.table}.cert_file and key_file must be a PEM certificate and its key, with no passphrase: "
                    f"{error.strerror}."
                ) from None
        return context
