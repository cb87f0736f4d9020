"""Results as data frames and CSV files."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from humwatch.api.paths import PathName, path_of
from humwatch.daq.atomic import write_atomically
from humwatch.daq.errors import HumwatchError, InputError
from humwatch.daq.spreadsheet import csv_content

if TYPE_CHECKING:
    import polars


class Tabular(ABC):
    """A result that has a row for each window."""

    @abstractmethod
    def to_dict(self) -> dict[str, list[Any]]:
        """Each column's name and values."""

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.to_dict(), strict=False)

    def to_pandas(self) -> Any:
        try:
            import pandas
        except ImportError:
            raise HumwatchError("to_pandas needs pandas. Install it, or use to_polars.") from None
        return pandas.DataFrame(self.to_dict())

    def to_csv(self, path: PathName) -> None:
        """Text stays text in a spreadsheet. Only an earlier file of the same kind is written over."""
        columns, path = self.to_dict(), path_of("path", path)
        check_csv_replaceable(path, list(columns))
        write_atomically(path, csv_content(columns, zip(*columns.values(), strict=True)))


def check_csv_replaceable(path: Path, columns: list[str]) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV, so the name {path.name} must end in .csv.")
    if path.is_file():
        with path.open("rb") as file:
            if file.readline(10_000).strip() in (b"", ",".join(columns).encode()):
                return
    if path.exists():
        raise InputError(f"{path} exists and holds something else, so it is left alone. Choose another name.")


def plain(value: Any) -> Any:
    """A state or a reason becomes ordinary text."""
    return str(value) if isinstance(value, str) else value
