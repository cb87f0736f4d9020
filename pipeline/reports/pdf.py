"""Sets a report on A4 pages, with matplotlib alone. Lengths are in inches."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from humwatch.pipeline.reports.figures import draw_on, styled
from humwatch.pipeline.reports.page import PDF_CREATOR, SIMULATED, Grid, Page, Picture, Tiles

WIDTH, HEIGHT, MARGIN = 8.27, 11.69, 0.65
ROOM, LEADING, GAP = WIDTH - 2 * MARGIN, 1.4 / 72, 0.14
ROW, TALLEST_PICTURE = 8 * LEADING + 0.08, 9.2
INK, MUTED = "#1c2430", "#566170"


def pdf_content(page: Page) -> bytes:
    metadata = {"Title": page.title, "Creator": PDF_CREATOR}
    with styled(), PdfPages(content := io.BytesIO(), metadata=metadata) as file:
        for figure in pages_of(page):
            file.savefig(figure, dpi=150)
    return content.getvalue()


def pages_of(page: Page) -> list[Figure]:
    sheets = _Sheets(f"{'SIMULATED DATA. ' * (SIMULATED in page.warnings)}Made by humwatch {version('humwatch')}.")
    sheets.paragraph(page.title, 17, bold=True)
    sheets.paragraph(page.subtitle, colour=MUTED)
    for warning in page.warnings:
        sheets.paragraph(warning, 8.5, "#a05a00", bold=True)
    for number, section in enumerate(page.sections):
        if number and section.begins_page:
            sheets.turn()
        if section.title:
            sheets.need(max([1.5, *(0.8 + _size(it)[1] for it in section.blocks[:1] if isinstance(it, Picture))]))
            sheets.top += 0.08
            sheets.paragraph(section.title, 11.5, bold=True)
        for block in section.blocks:
            match block:
                case str():
                    sheets.paragraph(block)
                case Tiles():
                    sheets.tiles(block)
                case Grid():
                    sheets.table(block)
                case Picture():
                    sheets.picture(block)
    return sheets.figures


def _size(picture: Picture) -> tuple[float, float]:
    wide, high = picture.inches
    if picture.sets_margins:
        return ROOM + 0.38, high
    scale = min(ROOM / wide, TALLEST_PICTURE / high, 1)
    return wide * scale, high * scale


class _Sheets:
    def __init__(self, footer: str) -> None:
        self.figures: list[Figure] = []
        self._footer, self.top = footer, MARGIN
        self.turn()

    def turn(self) -> None:
        self.figures.append(Figure((WIDTH, HEIGHT)))
        self.top = MARGIN
        self._write(f"{self._footer} Page {len(self.figures)}.", MARGIN, HEIGHT - 0.5, 7.5, MUTED)

    def need(self, inches: float) -> None:
        if self.top + inches > HEIGHT - MARGIN and self.top > MARGIN:
            self.turn()

    def paragraph(self, text: str, size: float = 9, colour: str = INK, *, bold: bool = False) -> None:
        self._row([text], [ROOM], size, colour, bold)

    def tiles(self, block: Tiles) -> None:
        width = (ROOM + GAP) / len(block.tiles)
        room = width - GAP - 0.2
        notes = [list(_wrapped(note, room, 7.5, False)) for _, _, note in block.tiles]
        height = 0.71 + 7.5 * LEADING * max(map(len, notes))
        self.need(height + 0.1)
        for place, (name, value, _) in enumerate(block.tiles):
            left = MARGIN + place * width
            self._box(left, width - GAP, height, "#f2f5f9")
            self._write(name, left + 0.1, self.top + 0.08, _fitting(name, room, 9, False), INK)
            self._write(value, left + 0.1, self.top + 0.28, _fitting(value, room, 16, True), INK, bold=True)
            for number, line in enumerate(notes[place]):
                self._write(line, left + 0.1, self.top + 0.62 + 7.5 * LEADING * number, 7.5, MUTED)
        self.top += height + 0.1

    def table(self, grid: Grid) -> None:
        rows = [list(map(str, row)) for row in (grid.header, *grid.rows) if row]
        wanted = [max(_width(cell, 8, True) for cell in column) + GAP for column in zip(*rows, strict=True)]
        # Narrow columns get what they want, and the others share the rest.
        widths, left = list(wanted), ROOM
        for done, column in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
            widths[column] = min(wanted[column], left / (len(wanted) - done))
            left -= widths[column]
        self.top += 0.05
        self.need(min(len(rows), 3) * ROW)
        for number, row in enumerate(rows):
            sheet = len(self.figures)
            self.need(ROW)
            if grid.header and len(self.figures) > sheet:
                self._ruled(rows[0], widths, bold=True)
            self._ruled(row, widths, bold=bool(grid.header) and number == 0)
        self.top += 0.05

    def _ruled(self, cells: Sequence[str], widths: Sequence[float], *, bold: bool) -> None:
        self._row(cells, widths, 8, INK, bold)
        self._box(MARGIN, ROOM, 0.006, "#d5dae1")
        self.top += 0.04

    def picture(self, picture: Picture) -> None:
        wide, high = _size(picture)
        self.top += 0.05
        self.need(high + 0.3)
        left = min(MARGIN, (WIDTH - wide) / 2)
        heights, widths = (self.top, high, HEIGHT - self.top - high), (left, wide, WIDTH - left - wide)
        places = self.figures[-1].add_gridspec(3, 3, height_ratios=heights, width_ratios=widths)
        part = self.figures[-1].add_subfigure(places[1, 1], facecolor="none")
        with styled(high / picture.inches[1]):
            draw_on(part, picture)
            if not picture.sets_margins:
                # A layout engine would take the whole page, so it works on a copy of the plot's own size.
                draw_on(alone := Figure((wide, high), layout="constrained"), picture)
                alone.draw_without_rendering()
                for axes, placed in zip(part.axes, alone.axes, strict=True):
                    axes.set_position(placed.get_position(original=True))
        self.top += high
        self.paragraph(picture.caption, 7.5, MUTED)

    def _row(self, cells: Sequence[str], widths: Sequence[float], size: float, colour: str, bold: bool) -> None:
        columns = [list(_wrapped(cell, width - GAP / 2, size, bold)) for cell, width in zip(cells, widths, strict=True)]
        for line in range(max(map(len, columns))):
            self.need(size * LEADING)
            for place, lines in enumerate(columns):
                if line < len(lines):
                    self._write(lines[line], MARGIN + sum(widths[:place]), self.top, size, colour, bold=bold)
            self.top += size * LEADING
        self.top += 0.04

    def _write(self, text: str, left: float, top: float, size: float, colour: str, *, bold: bool = False) -> None:
        weight = "bold" if bold else "normal"
        self.figures[-1].text(
            left / WIDTH, 1 - (top + size / 72) / HEIGHT, text, size=size, color=colour, weight=weight
        )

    def _box(self, left: float, width: float, height: float, colour: str) -> None:
        corner = left / WIDTH, 1 - (self.top + height) / HEIGHT
        self.figures[-1].add_artist(Rectangle(corner, width / WIDTH, height / HEIGHT, color=colour, linewidth=0))


def _wrapped(text: str, room: float, size: float, bold: bool) -> Iterator[str]:
    """A word that is wider than the room is broken."""
    line = ""
    for word in re.findall(r"\S+ ?", " ".join("".join(c if c.isprintable() else " " for c in text).split())):
        for piece in [word] if _width(word, size, bold) <= room else word:
            if line and _width(line + piece.rstrip(), size, bold) > room:
                yield line
                line = ""
            line += piece
    yield line


def _fitting(text: str, room: float, size: float, bold: bool) -> float:
    """The largest size, up to `size`, at which the text fits on one line."""
    return size * room / max(_width(text, size, bold), room)


def _width(text: str, size: float, bold: bool) -> float:
    return sum(_letter_width(letter, bold) for letter in text) * size / 72


@cache
def _letter_width(letter: str, bold: bool) -> float:
    """As a share of the font's size. Its neighbours make its side bearings count."""
    font = FontProperties(size=1, weight="bold" if bold else "normal")
    between, alone = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{letter}|", "||")
    )
    return float(between - alone)
