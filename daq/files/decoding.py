"""Opens a text file in its encoding."""

import codecs
import re
import shutil
from contextlib import ExitStack
from io import TextIOWrapper
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, cast

import charset_normalizer

# A few titles are little text to judge by, so each place in this order counts against an encoding.
ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp932", "euc_kr", "cp1251", "cp1252"]
WESTERN = ["utf_8", "utf_16", "cp1252"]
SAMPLE_BYTES = 16_384
# Western text has its accents and signs one or two at a time.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3}|(?:[\x80-\xff][@-~]?){3}(?![a-z])")


def encoding_of(path: Path, given: str | None = None) -> str:
    if given:
        return given
    with path.open("rb") as file:
        head = file.read(SAMPLE_BYTES) + file.readline(4096)
    if re.match(rb"(?:[^\0]\0){16}", head):
        return "utf_16_le"
    # Lines of numbers fit every encoding alike.
    words = b"\n".join(line for line in head.splitlines() if not line.isascii())
    sample = head[: len(head) // 2 * 2] if head.startswith((codecs.BOM_LE, codecs.BOM_BE)) else words
    likely = ENCODINGS if _OTHER_SCRIPT.search(words) else WESTERN
    fitting = charset_normalizer.from_bytes(sample, steps=1, chunk_size=2048, threshold=9, cp_isolation=likely)
    scores = {m.encoding: m.chaos + likely.index(m.encoding) / 100 - 9 * m.encoding.startswith("utf") for m in fitting}
    return min(scores, key=scores.__getitem__, default="cp1252")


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
