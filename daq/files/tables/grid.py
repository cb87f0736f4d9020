"""What a format must give for its table to be read."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

import polars as pl
from numpy.typing import NDArray

from humwatch.daq.files.tables.cells import SPREADSHEET_ERROR

# The layout is judged from about this many rows of numbers, which must come within so many rows of any kind.
HEAD_ROWS = 600
MAX_HEAD_ROWS = 5_000
MAX_FOOTER_ROWS = 20
MAX_COLUMNS = 1024
BLOCKS_AHEAD = 3
# In `Cells`, the column that marks each row which has too few cells.
SHORT = "short"

Row = list[str]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Column:
    position: int
    # As written, and then parted into a name and a unit.
    title: str
    name: str
    unit: str
    is_clock: bool
    decimal_mark: str
    # Its first numbers, from which a time or an index is recognised. A clock's count seconds from midnight.
    head: NDArray
    # A signal needs only 32 bits, and a time needs 64.
    is_single: bool = False

    @property
    def dtype(self) -> type[pl.DataType]:
        return pl.Float32 if self.is_single else pl.Float64

    @property
    def label(self) -> str:
        return self.name or f"column {self.position + 1}"


@dataclass(frozen=True)
class Layout:
    # Rows before the first row of data.
    skip: int
    width: int
    columns: list[Column]
    # The positions that most rows fill.
    core: list[int]
    date_position: int | None
    # The title, if any, and the first cells of each column of text.
    texts: dict[int, tuple[str, list[str]]]
    # The header block.
    preamble: list[Row]
    notes: list[str]
    # By position, the pattern of a cell that has a label, a unit or a checksum around its number.
    dressed: dict[int, str] = field(default_factory=dict)


class Cells(NamedTuple):
    """Some rows. Each column is named by its position, and holds numbers, dates or text that is yet to be parsed."""

    frame: pl.DataFrame
    # What `Grid.blocks` takes to give these rows again.
    place: int


class Grid(Protocol):
    # The first rows as text. One that is empty has no cells.
    head: list[Row]
    # What parts the cells of a text file, or else "".
    separator: str
    # The titles, where the format keeps them apart from the rows.
    titles: Row | None
    # The number of rows, where the format states it, or else 0.
    height: int
    # What a message calls a row.
    row_word: str
    # The rows after the table, once `blocks` has reached them.
    footer: list[Row]

    def blocks(self, layout: Layout, columns: list[Column], place: int | None = None) -> Iterator[Cells]:
        """All rows of data, empty ones included, with at least these columns. Given a place, just that block."""


def are_comments(lines: pl.Expr | pl.Series) -> pl.Expr | pl.Series:
    return lines.str.starts_with("#") & ~lines.str.contains(SPREADSHEET_ERROR)


def worked_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Keeps polars busy with the next blocks while the caller checks this one."""
    with ThreadPoolExecutor(BLOCKS_AHEAD) as pool:
        started = ((item, pool.submit(work, item)) for item in items)
        coming = deque(islice(started, BLOCKS_AHEAD))
        while coming:
            item, future = coming.popleft()
            result = future.result()
            coming.extend(islice(started, 1))
            yield item, result
