"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from daq.files.options import ReadOptions

Rate = Annotated[float | None, typer.Option("--rate", metavar="HZ", help="The sample rate, for files that state none.")]
Channels = Annotated[str | None, typer.Option("--channels", metavar="A,B", help="Channel names or globs, in order.")]
WindowSeconds = Annotated[float | None, typer.Option("--window", metavar="SECONDS", help="Window length. Default: 1.")]
Mains = Annotated[int | None, typer.Option("--mains", metavar="50|60", help="The mains frequency, if there is one.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
SettingsName = Annotated[str, typer.Argument(metavar="PROFILE_OR_TOML", help="bench, power, or a settings file.")]


def read_options(rate: float | None, channels: str | None, window: float | None, mains: int | None) -> "ReadOptions":
    from daq.files.options import ReadOptions

    selectors = tuple(name.strip() for name in (channels or "").split(",") if name.strip())
    return ReadOptions(rate_hz=rate, channels=selectors, window_seconds=window, mains_hz=mains)
