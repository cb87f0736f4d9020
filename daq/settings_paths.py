"""A path in a settings file, which is relative to that file and not to the working folder."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


SettingsPath = Annotated[Path, AfterValidator(_beside_settings)]
