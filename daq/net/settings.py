"""The `[network]` table of a settings file. Left out, everything stays on loopback."""

from humwatch.daq.settings import Table
from humwatch.daq.settings_paths import SettingsPath


class NetworkSettings(Table):
    acquisition: str | None = None
    """Where acquisition listens, as `tcp://HOST:PORT`. By default it takes a free loopback port."""
    worker: str | None = None
    """Where the worker listens, as `tcp://HOST:PORT`. By default it takes a free loopback port."""
    keys: SettingsPath | None = None
    """The key folder, which any address beyond loopback needs."""
