"""How the settings name another system's server, and our account on it."""

import os
import re
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from humwatch.daq.errors import InputError
from humwatch.daq.settings import Table
from humwatch.daq.settings_paths import SettingsPath


def bare_host(host: str) -> str:
    # The message leaves the value out, since a URL may hold a password.
    if host.count(":") == 1 or not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}|[\da-f:.]{2,45}", host, re.A | re.I):
        raise ValueError("give a host name or an IP address alone, with no scheme, user or port")
    return "127.0.0.1" if host.casefold() == "localhost" else host


Host = Annotated[str, Field(max_length=253), AfterValidator(bare_host)]
Port = Annotated[int, Field(ge=1, le=65535)]


class Login(Table):
    # Where it stands in a settings file, for messages.
    table: ClassVar[str]

    host: Annotated[str, Field(max_length=253)]
    """The server's name or IP address."""
    username: str | None = Field(None, min_length=1, max_length=1000, repr=False)
    """The account on the server. It is refused on an unencrypted connection, except to this computer."""
    # The password itself is never a setting, so nothing that copies or prints settings can hold it.
    password_file: SettingsPath | None = None
    """A file that holds the account's password."""
    password_env: str | None = Field(None, min_length=1)
    """An environment variable that holds the password, in place of `password_file`."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        bare_host(self.host)
        if self.password_file and self.password_env:
            raise ValueError("give password_file or password_env, not both")
        if (self.password_file or self.password_env) and not self.username:
            raise ValueError("a password needs a username")
        return self

    def refuse_in_the_clear(self, switch: str) -> None:
        # Imported here, so that loading settings does not load ZeroMQ.
        from humwatch.daq.net.sockets import is_loopback

        if self.username and not is_loopback(bare_host(self.host)):
            raise ValueError(f"credentials would cross the network in the clear. Set {switch} = true")

    def read_password(self) -> str | None:
        """The messages quote no value, in case the password was put where its file's or variable's name belongs."""
        if self.password_env is not None:
            if not (password := os.environ.get(self.password_env)):
                raise InputError(f"The environment variable that {self.table}.password_env names is not set.")
            return password
        if self.password_file is None:
            return None
        try:
            return self.password_file.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not text in UTF-8"
            raise InputError(f"Cannot read the file that {self.table}.password_file names: {cause}.") from None
