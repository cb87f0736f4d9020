"""Text for a terminal, and for a pipe whose reader may leave."""

import errno
import os
import sys
from collections.abc import Iterable

# As `head` does. Windows calls it an invalid argument.
READER_LEFT = (errno.EPIPE, errno.EINVAL)


def printable(text: str, keep: str = "") -> str:
    """Names and notes come from users' files, and must not steer a terminal."""
    return "".join(letter if letter.isprintable() or letter in keep else "?" for letter in text)


def aligned(rows: list[list[str]]) -> list[str]:
    """A table for the terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def print_lines(lines: Iterable[str]) -> None:
    print(*map(printable, lines), sep="\n")


def drop_output() -> None:
    """After a write has failed. Python would otherwise try once more on its way out, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
