"""The layout that the console remembers between starts."""

import os
from pathlib import Path
from typing import Any

import platformdirs
from PyQt5.QtCore import QSettings


def layout_file() -> Path:
    home = os.environ.get("HUMWATCH_HOME")
    return (Path(home) if home else platformdirs.user_config_path("humwatch", appauthor=False)) / "console.ini"


class Memory:
    """Only text is stored, since Qt would pickle other Python values. With no file, nothing outlasts the window."""

    def __init__(self, path: Path | None) -> None:
        self._file = None if path is None else QSettings(str(path), QSettings.Format.IniFormat)
        keys = self._file.allKeys() if self._file else []
        self._values: dict[str, Any] = {key: self._file.value(key) for key in keys if self._file}

    def recall(self, key: str, default: str = "") -> str:
        return value if isinstance(value := self._values.get(key), str) else default

    def keep(self, key: str, value: str) -> None:
        self._values[key] = value
        if self._file is not None:
            self._file.setValue(key, value)

    def save(self) -> None:
        if self._file is not None:
            self._file.sync()
