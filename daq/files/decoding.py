"""Opens a text file in its encoding."""

import codecs
import shutil
from contextlib import ExitStack
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, cast

import charset_normalizer

# Of those that fit, the earliest is taken: a few titles are too little text to rank them by.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "gb18030"]
SAMPLE_BYTES = 16_384


def encoding_of(path: Path, given: str | None = None) -> str:
    if given:
        return given
    with path.open("rb") as file:
        head = file.read(SAMPLE_BYTES) + file.readline(4096)
    fitting = charset_normalizer.from_bytes(
        head[: len(head) // 2 * 2], steps=1, chunk_size=2048, threshold=1, cp_isolation=ENCODINGS
    )
    return min((match.encoding for match in fitting), key=ENCODINGS.index, default=ENCODINGS[0])


def open_lines(path: Path, given: str | None, resources: ExitStack) -> tuple[BinaryIO, str]:
    """The file as bytes in which digits and line feeds are ASCII, and the encoding of those bytes.

    Numbers are then parsed without being decoded. UTF-16, or lines that end in a bare CR, need a temporary copy.
    """
    file, encoding = resources.enter_context(path.open("rb")), encoding_of(path, given)
    head = file.read(SAMPLE_BYTES)
    file.seek(0)
    if "1\n".encode(encoding).endswith(b"1\n") and (b"\n" in head or b"\r" not in head):
        return file, encoding
    copy = resources.enter_context(TemporaryFile())  # noqa: SIM115
    with TextIOWrapper(file, encoding, "replace") as text:
        shutil.copyfileobj(text, codecs.getwriter("utf_8")(copy))
    copy.seek(0)
    return cast(BinaryIO, copy), "utf_8"


def encoding_notes(encoding: str, given: str | None) -> list[str]:
    if given or encoding.startswith("utf"):
        return []
    return [f"The text is not Unicode, and was read as {encoding}. If its names look wrong, give --encoding."]
