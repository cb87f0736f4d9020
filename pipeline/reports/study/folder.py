"""The folder that a study is written to. Nothing in it is ever written over."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from humwatch.daq.atomic import check_unused, write_atomically
from humwatch.daq.errors import InputError
from humwatch.pipeline.lab.study.study import Study
from humwatch.pipeline.reports.page import Page
from humwatch.pipeline.reports.study.spreadsheets import SHEETS, sheet

PAGE_NAME = "report.html"


@contextmanager
def claimed(asked: Path | None) -> Iterator[Path]:
    """Finds out before the long work that the results can be saved. By default: study, or study-2, and so on."""
    defaults = (Path("study" if number == 1 else f"study-{number}") for number in count(1))
    folder = asked or next(path for path in defaults if not path.exists())
    is_new = not folder.exists()
    check_unused(folder, [PAGE_NAME, *SHEETS])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Nothing can be written in {folder}: {error.strerror}. Give another folder with -o."
        ) from None
    try:
        yield folder
    finally:
        if is_new:
            with suppress(OSError):  # it goes only if it has stayed empty
                folder.rmdir()


def save(study: Study, source: str, folder: Path) -> Page:
    from humwatch.pipeline.reports.study.page import study_page

    for name in SHEETS:
        write_atomically(folder / name, sheet(study, name))
    (page := study_page(study, source)).save(folder / PAGE_NAME)
    return page
