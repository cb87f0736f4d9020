"""What `incident.json` says, and which alarms share an incident."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat, JsonValue

from humwatch.daq.atomic import write_atomically
from humwatch.daq.errors import InputError
from humwatch.daq.folder import DataFolder
from humwatch.daq.frozen import ABSENT, Frozen, in_one_line
from humwatch.daq.utc import name_stamp
from humwatch.pipeline.diagnosis.cause import Cause
from humwatch.pipeline.monitor.alarms.extent import Priority
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.events import EventKind

log = logging.getLogger(__name__)

VERSION = 1
MANIFEST = "incident.json"
REPORT = "report.html"

BEFORE_SECONDS = AFTER_SECONDS = 300.0
LONGEST_SECONDS = 1200.0

# Within the bundle, whoever wrote the manifest.
Member = Annotated[str, Field(pattern=r"^(\w+/)?\w[\w.-]*$")]


class Trigger(Frozen):
    """An alarm's announcement, and the window that brought it."""

    alarm: str
    kind: EventKind
    priority: Priority
    time: FiniteFloat
    since: FiniteFloat
    message: str
    advice: str
    cause: Cause | None = ABSENT
    run: str
    window: int


class _Version(BaseModel):
    version: int


class SharedMonitor(Frozen):
    name: str
    armed: tuple[str, ...] | None
    learn_baseline: bool


class SharedSettings(Frozen):
    """Those that bear on a verdict. An incident may be sent to anyone, so no address, path or credential is here."""

    monitor: SharedMonitor
    alarms: AlarmSettings
    acquisition: dict[str, JsonValue] | None = ABSENT


class Incident(Frozen):
    version: int = VERSION
    software: str
    name: str
    asset: str
    simulated: bool
    triggers: tuple[Trigger, ...] = Field(min_length=1)
    settings: SharedSettings
    # What acquisition has been told to keep. Empty once released.
    pins: dict[str, tuple[FiniteFloat, FiniteFloat]] = Field(default_factory=dict)
    # The whole span has passed, and nothing more will be added.
    complete: bool = False
    signal_seconds: float = 0.0
    # Judged by the monitor, but not in the bundle's recordings.
    missing_seconds: float = 0.0
    trouble: str | None = None
    sha256: dict[Member, str] = Field(default_factory=dict)

    @property
    def start(self) -> float:
        return self.triggers[0].time - BEFORE_SECONDS

    @property
    def end(self) -> float:
        return self.triggers[-1].time + AFTER_SECONDS

    def has_room_for(self, trigger: Trigger) -> bool:
        soon_after = self.triggers[-1].time <= trigger.time < self.end
        return soon_after and trigger.time + AFTER_SECONDS - self.start <= LONGEST_SECONDS

    def remarks(self) -> list[str]:
        """Whatever a reader must know about what the bundle lacks."""
        remarks = [self.trouble] if self.trouble else []
        if self.missing_seconds and self.signal_seconds:
            remarks.append(f"{self.missing_seconds:.4g} s of the signal were lost, or have not been fetched.")
        if not self.complete:
            remarks.append(f"The {AFTER_SECONDS / 60:g} minutes after the alarm are not all here yet.")
        return remarks

    def save(self, bundle: Path) -> None:
        write_atomically(bundle / MANIFEST, self.model_dump_json(indent=1).encode())


class DamagedManifestError(InputError):
    """The rest of the bundle may still be of use."""


def name_for(trigger: Trigger) -> str:
    return f"{name_stamp(trigger.time)}-{re.sub(r'[^a-z]+', '-', trigger.alarm)}"


def load_incident(bundle: Path) -> Incident:
    path = bundle / MANIFEST
    try:
        content = path.read_bytes()
        if (version := _Version.model_validate_json(content).version) <= VERSION:
            return Incident.model_validate_json(content)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{bundle} holds no {MANIFEST}. Give a folder that `humwatch incident list` shows.") from None
    except ValueError as error:
        raise DamagedManifestError(f"{path} is damaged ({in_one_line(error).rstrip('.')}).") from None
    raise InputError(
        f"{bundle} is in incident format {version}, and this release reads up to {VERSION}. Upgrade humwatch."
    )


def incidents_in(folder: DataFolder) -> Iterator[tuple[Path, Incident]]:
    """Each bundle of an asset's data folder, oldest first. One that cannot be read is named and passed over."""
    for manifest in sorted(folder.incidents.glob(f"*/{MANIFEST}")):
        try:
            yield manifest.parent, load_incident(manifest.parent)
        except (InputError, OSError) as error:
            log.warning("%s", error)
