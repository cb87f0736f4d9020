"""Shows a library chosen parts of a file as if they were the whole."""

import io
from bisect import bisect_right
from itertools import accumulate
from typing import Any, BinaryIO


class Spliced(io.RawIOBase):
    """The byte ranges, end to end."""

    def __init__(self, file: BinaryIO, ranges: list[tuple[int, int]]) -> None:
        self._file, self._ranges, self._position = file, ranges, 0
        self._ends = list(accumulate(end - start for start, end in ranges))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._ends[-1])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if (index := bisect_right(self._ends, self._position)) == len(self._ends):
            return 0
        left = self._ends[index] - self._position
        self._file.seek(self._ranges[index][1] - left)
        content = self._file.read(min(left, len(buffer)))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
