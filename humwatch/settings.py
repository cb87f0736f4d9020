"""Loads a profile or a user's settings file."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, PositiveInt, ValidationError, model_validator

from humwatch.daq.errors import InputError
from humwatch.daq.net.settings import NetworkSettings
from humwatch.daq.recording.settings import RecordingSettings
from humwatch.daq.settings import AcquisitionSettings, Table
from humwatch.daq.tags.settings import TagSettings
from humwatch.fleet_settings import FleetSettings
from humwatch.pipeline.diagnosis.learning.classes import HEALTHY_SPELLINGS, label_key
from humwatch.pipeline.lab.bench.settings import BenchSettings
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.outputs.settings import OutputSettings
from humwatch.pipeline.monitor.worker.settings import MonitorSettings
from humwatch.places import PACKAGES_FOLDER
from humwatch.sim.settings import SimulatorSettings

PROFILES = ("bench", "power")
PROFILE_FOLDER = PACKAGES_FOLDER / "config"
MAX_SETTINGS_BYTES = 1_000_000

PaperMethod = Literal["vmd-mlp", "ceemdan-dpc"]
AnyTable = TypeVar("AnyTable", bound=Table)


class DemoSettings(Table):
    """What the demo trains on the simulator, and which of the two methods it arms."""

    arm: PaperMethod = "vmd-mlp"
    """The method that the demo arms. The other one is only shown."""
    runs: int = Field(5, ge=1, le=100)
    """How many simulated runs of each class the demo trains on."""
    windows_per_run: dict[PaperMethod, PositiveInt] = Field({"vmd-mlp": 20, "ceemdan-dpc": 6})
    """The length of each of those runs in windows, for each method."""


class Settings(Table):
    profile: str | None = None
    """The profile, `bench` or `power`, that fills in whatever this file leaves out."""
    acquisition: AcquisitionSettings
    """Where the signal comes from, and how it is sampled. See [Hardware](hardware.md)."""
    tags: TagSettings = TagSettings()
    """The slow values that are read from the plant's servers, up to 32 in all. See [Plant tags](tags.md)."""
    recording: RecordingSettings = RecordingSettings()
    """How much signal is kept on disk. See [Recording](recording.md)."""
    simulator: SimulatorSettings | None = None
    """The transformer that `demo`, `simulate` and `--source sim` use. See [The simulator](simulator.md)."""
    monitor: MonitorSettings = MonitorSettings()
    """The transformer's name, and the models that judge it. See [Running the monitor](monitor.md)."""
    alarms: AlarmSettings = AlarmSettings()
    """The delays and limits of the [alarms](alarms.md)."""
    network: NetworkSettings = NetworkSettings()
    """Where the processes listen. See [Fleets and networks](fleet.md)."""
    outputs: OutputSettings = OutputSettings()
    """The [plant outputs](plant-outputs.md) and notifications. Each is off until its table is present."""
    demo: DemoSettings = DemoSettings()
    """What `humwatch demo` trains on the simulator."""
    bench: BenchSettings | None = None
    """The plan of a [bench campaign](bench.md)."""

    @model_validator(mode="after")
    def _outputs_fit(self) -> Self:
        self.outputs.check_assets([self.monitor.name])
        return self


def settings_path(name: str) -> Path:
    if name.casefold() in PROFILES:
        return PROFILE_FOLDER / f"{name.casefold()}.toml"
    if not Path(name).is_file():
        raise InputError(f"{name} is neither a profile ({', '.join(PROFILES)}) nor a settings file.")
    return Path(name)


def load_settings(name: str) -> Settings:
    path = settings_path(name)
    tables = _read_toml(path)
    if (profile := tables.get("profile")) is not None:
        if str(profile).casefold() not in PROFILES:
            raise InputError(f"{path}: profile is {profile!r}, and must be one of {', '.join(PROFILES)}.")
        tables = overlay(_inherited(_read_toml(settings_path(profile)), tables), tables)
    return _checked(Settings, tables, path)


def _inherited(profile: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """The profile, without what it says of its own fault where the file describes another."""
    match own:
        case {"simulator": {"classes": dict(classes)}}:
            profile["simulator"]["classes"] = _kept_classes(profile["simulator"]["classes"], classes)
    match own:
        case {"bench": {"conditions": _}}:
            profile.get("bench", {}).pop("severity_unit", None)
    return profile


def _kept_classes(theirs: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A table with a healthy class is complete. One that gives a label to another fault leaves only the healthy one."""
    if any(label_key(label) in HEALTHY_SPELLINGS for label in own):
        return {}
    shared = [label for label in theirs if isinstance(own.get(label), dict)]
    if any(theirs[label].keys().isdisjoint(own[label]) for label in shared):
        return {label: state for label, state in theirs.items() if label_key(label) in HEALTHY_SPELLINGS}
    return theirs


def load_fleet(path: Path) -> FleetSettings:
    return _checked(FleetSettings, _read_toml(path), path)


def load_outputs(name: str) -> tuple[OutputSettings, list[str]]:
    """Of a settings file or a fleet file, with the assets' names."""
    if "assets" in _read_toml(path := settings_path(name)):
        fleet = load_fleet(path)
        return fleet.outputs, [asset.name for asset in fleet.assets]
    settings = load_settings(name)
    return settings.outputs, [settings.monitor.name]


def _checked(kind: type[AnyTable], tables: dict[str, Any], path: Path) -> AnyTable:
    try:
        return kind.model_validate(tables, context={"folder": path.resolve().parent})
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(map(describe_problem, error.errors()[:5]))}.") from None


def _read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise InputError(f"{path} is over {MAX_SETTINGS_BYTES:,} bytes, too large for a settings file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        backslash = "hex value" in str(error) or "Unescaped" in str(error)
        advice = " Put a Windows path in single quotes, as in 'C:\\data'." if backslash else ""
        raise InputError(f"{path} is not TOML in UTF-8: {error}.{advice}") from None


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key; anything else, lists included, is replaced whole."""
    return base | {
        key: overlay(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def describe_problem(problem: Any) -> str:
    key = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{key} is not a setting"
    # What was given for an output or a tag is not repeated, since it may hold a password.
    if problem["type"] in ("missing", "value_error") or key.startswith(("outputs", "tags")):
        return f"{key or 'settings'}: {problem['msg'].removeprefix('Value error, ')}"
    return f"{key} is {problem['input']!r}: {problem['msg']}"
