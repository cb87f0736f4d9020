"""`--report` and `--figures`, for the commands that have a page to show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from humwatch.pipeline.reports.page import Page

ReportFile = Annotated[Path | None, typer.Option("--report", metavar="FILE", help="Write a report: .html or .pdf.")]
Figures = Annotated[
    Path | None, typer.Option("--figures", metavar="DIR", help="Save the report's figures as SVG, with their data.")
]


def check_report_files(report: Path | None, figures: Path | None) -> None:
    from humwatch.pipeline.reports.figure_files import check_figure_folder
    from humwatch.pipeline.reports.page import check_replaceable

    if report is not None:
        check_replaceable(report)
    if figures is not None:
        check_figure_folder(figures)


def save_report_files(page: "Page", report: Path | None, figures: Path | None) -> None:
    if report is not None:
        page.save(report)
    if figures is not None:
        page.save_figures(figures)
