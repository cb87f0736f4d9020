"""A monitor's data folder: what lies where, one owner at a time, and never a mix of simulated and measured data."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from humwatch.daq.errors import InputError
from humwatch.daq.windows_paths import is_device_name, longest_path

# What the deepest file, a recording in an incident, adds to the folder's own path.
LONGEST_PATH_INSIDE = 110


class FolderInUseError(InputError):
    """Another process holds the folder."""


@dataclass(frozen=True)
class DataFolder:
    """A campaign's folder and an incident's are laid out in the same way."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @property
    def recordings(self) -> Path:
        return self.path / "recordings"

    @property
    def history(self) -> Path:
        return self.path / "history.sqlite"

    @property
    def baseline(self) -> Path:
        return self.path / "baseline"

    @property
    def incidents(self) -> Path:
        return self.path / "incidents"

    @property
    def models(self) -> Path:
        """Each model that has watched here, so that a replay can use the same."""
        return self.path / "models"

    @property
    def owner(self) -> Path:
        """Says which transformer the folder belongs to."""
        return self.path / "asset.json"

    @property
    def notifications(self) -> Path:
        return self.path / "notifications.json"

    @property
    def opcua(self) -> Path:
        return self.path / "opcua"

    @property
    def is_simulated(self) -> bool:
        return (self.path / "SIMULATED.txt").exists()

    @property
    def endpoints(self) -> Path:
        return self.path / "endpoints"

    @property
    def fallback(self) -> "DataFolder":
        """Where the simulator stores when it stands in for a missing device."""
        return DataFolder(self.path / "simulated")

    def model(self, model_id: str) -> Path:
        return self.models / f"{model_id}.model"

    def asset(self, name: str) -> "DataFolder":
        """The folder of one asset of a fleet. No name holds an @, so AUX can be kept as @AUX on every system."""
        plain = self.path / "assets" / name
        return DataFolder(plain.with_name(f"@{name}") if is_device_name(name) and not plain.is_dir() else plain)

    def check_length(self) -> None:
        """Otherwise all would go well until the first incident, whose files lie deepest."""
        limit, length = longest_path(), len(str(self.path.absolute()))
        if limit is not None and length > limit - LONGEST_PATH_INSIDE:
            raise InputError(
                f"The path of {self} has {length} characters, and Windows leaves room for "
                f"{limit - LONGEST_PATH_INSIDE}. Give a shorter one with --data, or turn on its LongPathsEnabled."
            )

    def asset_folders(self) -> list["DataFolder"]:
        """Every place in this folder where an asset may have stored something."""
        return [self, self.fallback, *map(DataFolder, sorted(self.path.glob("assets/*")))]

    @staticmethod
    def around(recording: Path) -> list["DataFolder"]:
        """What this path may be: a data folder itself, or among the recordings of one."""
        recording = recording.resolve()
        inner = (recording, *recording.parents[:2])
        return [DataFolder(recording), *(it for path in inner if (it := DataFolder(path.parent)).recordings == path)]

    @contextmanager
    def owned_by(self, part: str) -> Iterator[None]:
        """The system releases the lock when its holder dies, so a crash never leaves the folder blocked."""
        self.endpoints.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.endpoints / f"{part}.lock", thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise FolderInUseError(
                f"Another {part} is already running on {self}. Stop it, or give another folder with --data."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def is_owned_by(self, part: str) -> bool:
        try:
            with self.owned_by(part):
                return False
        except FolderInUseError:
            return True

    def claim(self, *, simulated: bool) -> None:
        """Claim the folder for simulated or for measured data."""
        marks = {True: self.path / "SIMULATED.txt", False: self.path / "MEASURED.txt"}
        held, offered = ("measured", "simulated") if simulated else ("simulated", "measured")
        if marks[not simulated].exists():
            raise InputError(
                f"{self} holds {held} data, and this signal is {offered}. Give another folder with --data."
            )
        if not marks[simulated].exists():
            with suppress(OSError):  # A full disk has its own alarm.
                self.path.mkdir(parents=True, exist_ok=True)
                marks[simulated].write_text(f"Everything in this folder comes from a {offered} signal.\n", "utf-8")
