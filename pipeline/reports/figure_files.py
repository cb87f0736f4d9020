"""Saves a page's figures one by one, each with the numbers that it shows."""

from collections.abc import Sequence
from pathlib import Path

from humwatch.daq.atomic import check_unused, write_atomically
from humwatch.daq.spreadsheet import csv_content
from humwatch.pipeline.reports.page import Picture, Section

CAPTIONS = "captions.csv"


def check_figure_folder(folder: Path, names: Sequence[str] = ()) -> None:
    """Call it before long work too."""
    check_unused(folder, [CAPTIONS, *names], "for the figures")


def save_figures(sections: Sequence[Section], folder: Path) -> None:
    files: dict[str, bytes] = {}
    captions: list[tuple[str, ...]] = []
    for section in sections:
        for picture in (block for block in section.blocks if isinstance(block, Picture)):
            name, (svg, rows) = f"figure-{len(captions) + 1:02}", picture.drawn
            titles = list(dict.fromkeys(title for row in rows for title in row))
            cells = ([*map(row.get, titles), picture.simulated] for row in rows)
            files |= {f"{name}.svg": svg, f"{name}.csv": csv_content([*titles, "simulated"], cells)}
            captions.append((name, section.title, picture.caption))
    check_figure_folder(folder, list(files))
    for name, content in (files | {CAPTIONS: csv_content(("figure", "section", "caption"), captions)}).items():
        write_atomically(folder / name, content)
