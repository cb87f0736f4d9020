"""Shows long work on standard error: a bar on a terminal, an occasional line elsewhere."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

LINE_EVERY_SECONDS = 3.0


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """Yields `report(stage, done, total)`."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        last_line = time.monotonic()

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last_line
            bar.update(task, description=stage, completed=done, total=total)
            if not console.is_terminal and time.monotonic() - last_line >= LINE_EVERY_SECONDS:
                last_line = time.monotonic()
                console.print(f"{stage}: {done} of {total}")

        yield report
