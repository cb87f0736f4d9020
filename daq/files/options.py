"""What a user can tell a file reader."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict, Unpack

from humwatch.daq.errors import InputError

# As `time_column`: no column is guessed to be the time, and those titled so are not used.
NO_TIME = "none"
DECIMAL_MARKS = {None: "", "point": ".", "comma": ","}


class LayoutKeywords(TypedDict, total=False):
    """The options that say how a file is laid out. Python and the command line spell them alike."""

    header_row: int | None
    time_column: str | int | None
    time_unit: str | None
    units: str | Sequence[str] | None
    decimal: str | None
    encoding: str | None
    sheet: str | int | None
    variable: str | None


@dataclass(frozen=True)
class ReadOptions:
    """None or empty leaves the matter to the file."""

    rate_hz: float | None = None
    channels: tuple[str, ...] = ()
    window_seconds: float | None = None
    mains_hz: float | None = None
    # Turns channels in volts into g.
    sensitivity_mv_per_g: float | None = None
    # The path of a historian's CSV.
    tags: str | None = None
    # The line or row that holds the titles, counted from 1. With 0 the table has no titles.
    header_row: int | None = None
    # A title, a number counted from 1, or `NO_TIME`.
    time_column: str | None = None
    time_unit: str | None = None
    # One for all the channels that are read, or one for each.
    units: tuple[str, ...] = ()
    # A key of `DECIMAL_MARKS`.
    decimal: str | None = None
    encoding: str | None = None
    # A name, or a number counted from 1.
    sheet: str | None = None
    # The variable, TDMS group or JSON key that holds the samples.
    variable: str | None = None
    # The caller is going to hold the whole signal, so a reader may keep all that it has parsed.
    in_memory: bool = False
    # A lower rate to read the file at.
    resample_hz: float | None = None

    def __post_init__(self) -> None:
        numbers = {"--rate": self.rate_hz, "--window": self.window_seconds, "--sensitivity": self.sensitivity_mv_per_g}
        for option, value in (numbers | {"--resample": self.resample_hz}).items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{option} is {value:g}, and must be a positive number.")
        if self.mains_hz not in (None, 50, 60):
            raise InputError(f"--mains is {self.mains_hz:g}, and must be 50 or 60.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError(f"--header-row is {self.header_row}. Rows count from 1, and 0 means that there is none.")
        if self.decimal not in DECIMAL_MARKS:
            raise InputError(f"--decimal is {self.decimal!r}, and must be point or comma.")
        try:
            "1".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding is {self.encoding!r}. Name one such as utf-8, cp1252 or gbk.") from None

    @classmethod
    def given(
        cls,
        *,
        rate: float | None = None,
        channels: str | Sequence[str] | None = None,
        window: float | None = None,
        mains: float | None = None,
        sensitivity: float | None = None,
        tags: str | os.PathLike[str] | None = None,
        resample: float | None = None,
        **layout: Unpack[LayoutKeywords],
    ) -> Self:
        """From the names that users write, on the command line and in Python."""
        if unknown := sorted(layout.keys() - LayoutKeywords.__annotations__):
            raise TypeError(f"There is no read option {unknown[0]!r}.")
        time_column, sheet = layout.get("time_column"), layout.get("sheet")
        return cls(
            rate_hz=rate,
            channels=_listed(channels),
            window_seconds=window,
            mains_hz=mains,
            sensitivity_mv_per_g=sensitivity,
            tags=None if tags is None else str(Path(tags).absolute()),
            header_row=layout.get("header_row"),
            time_column=None if time_column is None else str(time_column),
            time_unit=layout.get("time_unit"),
            units=_listed(layout.get("units")),
            decimal=layout.get("decimal"),
            encoding=layout.get("encoding"),
            sheet=None if sheet is None else str(sheet),
            variable=layout.get("variable"),
            resample_hz=resample,
        )


def _listed(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())
