"""A report. As HTML it is one file with everything in it: no script, no link, and all text escaped."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from humwatch.daq.atomic import write_atomically
from humwatch.daq.errors import InputError

SIGNATURE = b"<footer>Made by humwatch "
PDF_CREATOR = "humwatch report"
SIMULATED = "SIMULATED DATA. These figures prove the software, and say nothing about a real transformer."


@dataclass(frozen=True)
class Tiles:
    kind: ClassVar = "tiles"
    # Name, value and a note under it.
    tiles: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Grid:
    kind: ClassVar = "table"
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Drawn(NamedTuple):
    svg: bytes
    # The numbers that it shows, each row by its columns' titles.
    rows: list[dict[str, object]]


@dataclass(frozen=True)
class Picture:
    kind: ClassVar = "picture"
    caption: str
    # Takes a matplotlib figure, or a part of a PDF's page.
    draw: Callable[[Any], object]
    inches: tuple[float, float] = (9, 3.6)
    # A plot of simulated data says so itself, since plots get copied out of reports.
    simulated: bool = False
    # Such a plot keeps its height, and stretches to any width.
    sets_margins: bool = False

    @cached_property
    def drawn(self) -> Drawn:
        from humwatch.pipeline.reports.figures import drawn

        return drawn(self)

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.drawn.svg).decode()}"


@dataclass(frozen=True)
class Section:
    title: str
    # A string is a paragraph.
    blocks: Sequence[str | Tiles | Grid | Picture]
    # In a PDF.
    begins_page: bool = False


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    warnings: Sequence[str]
    sections: Sequence[Section]

    def html(self) -> str:
        from jinja2 import Environment, StrictUndefined

        source = Path(__file__).with_name("page.html.j2").read_text(encoding="utf-8")
        template = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined).from_string(source)
        return template.render(page=self, version=version("humwatch"))

    def save(self, path: Path) -> None:
        """As HTML or PDF, by the name's ending."""
        check_replaceable(path)
        if path.suffix.lower() == ".pdf":
            from humwatch.pipeline.reports.pdf import pdf_content

            write_atomically(path, pdf_content(self))
        else:
            write_atomically(path, self.html().encode())

    def save_figures(self, folder: Path) -> None:
        from humwatch.pipeline.reports.figure_files import save_figures

        save_figures(self.sections, folder)


def check_replaceable(path: Path) -> None:
    """Only an earlier report, or an empty file, may be written over. Call it before long work too."""
    if path.suffix.lower() not in (".html", ".htm", ".pdf"):
        raise InputError(f"A report is HTML or PDF, so the name {path.name} must end in .html or .pdf.")
    if path.is_file():
        content = path.read_bytes()
        if not content or SIGNATURE in content[-200:] or f"/Creator ({PDF_CREATOR})".encode() in content:
            return
    if path.exists():
        raise InputError(f"{path} exists and is not a humwatch report, so it is left alone. Choose another name.")
