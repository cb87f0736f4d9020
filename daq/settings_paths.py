"""A path in a settings file, which is relative to that file and not to the working folder."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / os.path.expanduser(path)  # noqa: PTH111 (Path's own raises)


SettingsPath = Annotated[Path, AfterValidator(_beside_settings)]
