"""Reads the certificates and keys of OPC UA, as PEM or DER. `table` names the settings that gave the path."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from humwatch.daq.errors import InputError

Loaded = TypeVar("Loaded")


def read_certificate(table: str, path: Path) -> x509.Certificate:
    return _read(table, path, "certificate", x509.load_pem_x509_certificate, x509.load_der_x509_certificate)


def read_private_key(table: str, path: Path) -> PrivateKeyTypes:
    pem = partial(serialization.load_pem_private_key, password=None)
    der = partial(serialization.load_der_private_key, password=None)
    return _read(table, path, "private key with no passphrase", pem, der)


def uri_in(certificate: x509.Certificate) -> str | None:
    """A peer refuses an application that gives another URI than its certificate does."""
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            return next(iter(extension.value.get_values_for_type(x509.UniformResourceIdentifier)), None)
    return None


def _read(table: str, path: Path, what: str, pem: Callable[[bytes], Loaded], der: Callable[[bytes], Loaded]) -> Loaded:
    try:
        content = path.read_bytes()
        return pem(content) if b"-----BEGIN" in content else der(content)
    except OSError as error:
        raise InputError(f"{table}: cannot read {path}: {error.strerror}.") from None
    except (ValueError, TypeError):
        raise InputError(f"{table}: {path} is no {what} in PEM or DER.") from None
