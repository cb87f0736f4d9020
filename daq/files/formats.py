"""Opens a path with the reader for its format."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from humwatch.daq.errors import HumwatchError, InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.recorded import folder_runs, recorded_runs
from humwatch.daq.files.run import Run
from humwatch.daq.files.tracks import foreign_runs
from humwatch.daq.files.units import seconds_per
from humwatch.daq.recording.reader import scan
from humwatch.daq.stream import Chunk, SourceKind

log = logging.getLogger(__name__)
# An archive's files share their notes, so each is logged once.
_logged: set[str] = set()


class Format(NamedTuple):
    name: str
    # Imported on first use. Its `read` gives the `Contents` of each run.
    module: str
    extensions: tuple[str, ...]
    # How such a file begins. That counts for more than its name.
    signature: bytes | None = None


TEXT = Format("CSV", "tables.text", (".csv", ".tsv", ".txt", ".dat", ".asc", ".tab", ".log", ".prn"))
EXCEL = Format("Excel", "tables.excel", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), rb"\xd0\xcf\x11\xe0")
COMTRADE = Format("COMTRADE", "comtrade", (".cfg", ".cff"))
FORMATS = (
    Format("TDMS", "tdms", (".tdms",), rb"TDSm"),
    Format("audio", "audio", (".wav", ".rf64", ".w64", ".flac", ".mp3", ".ogg", ".oga", ".opus"), rb"RIFF....WAVE"),
    Format("MATLAB", "matlab", (".mat",), rb"MATLAB \d\.\d MAT"),
    Format("NumPy", "arrays", (".npy", ".npz"), rb"\x93NUMPY"),
    Format("LVM", "lvm", (".lvm",), rb"LabVIEW Measurement\s*[\t,]?\s+Writer_Version"),
    Format(
        "UFF", "uff", (".uff", ".unv", ".uff58", ".uf", ".ufb"), rb"    -1 *\r?\n +(?:15|18|58|82|151|164)(?:b| *\r?\n)"
    ),
    Format("Parquet", "tables.parquet", (".parquet", ".pq"), rb"PAR1\x15"),
    Format("JSON", "captures", (".jsonl", ".ndjson", ".json")),
    EXCEL,
    COMTRADE,
    TEXT,
)
EXTENSIONS = tuple(extension for format in FORMATS for extension in format.extensions)
# Those to pick from a folder. The others are more often found beside a signal than holding one.
SIGNAL_EXTENSIONS = frozenset(EXTENSIONS) - {".cfg", ".json", ".log"}
# The second line of a COMTRADE configuration counts its analogue and digital channels.
_CHANNEL_COUNTS = re.compile(rb"[^\n]*\n\s*\d+\s*,\s*\d+\s*A\s*,\s*\d+\s*D", re.IGNORECASE)


def open_runs(path: Path, options: ReadOptions, kind: SourceKind, resources: ExitStack) -> list[Run]:
    """The runs of a file or recording, readable until `resources` is closed."""
    if options.time_unit and not seconds_per(options.time_unit):
        raise InputError(f"--time-unit is {options.time_unit!r}, and must be ns, us, ms, s, min, h or days.")
    runs = _runs(path, options, kind, resources)
    if options.resample_hz is not None:
        from humwatch.daq.files.resampling import resampled

        runs = [resampled(path, run, options.resample_hz) for run in runs]
    if options.tags is None:
        return runs
    from humwatch.daq.tags.beside import with_tags

    if not (tags := Path(options.tags)).is_file():
        raise InputError(f"--tags is {tags}, which is not a file. Check the path.")
    with _explained(tags, "a historian's CSV"):
        return with_tags(path, runs, tags)


def beside(path: Path, extension: str) -> Path | None:
    """The file of the same name with another extension, in either letter case."""
    return next(filter(Path.is_file, map(path.with_suffix, (extension, extension.upper()))), None)


def _runs(path: Path, options: ReadOptions, kind: SourceKind, resources: ExitStack) -> list[Run]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        with _explained(path, "a recording"):
            return folder_runs(path, options, kind)
    with _explained(path, "a file"):
        format = _format_of(path)
        if format.name == "TDMS" and (part := scan(path)):
            return recorded_runs([part], options, kind)
    reader = import_module(f"humwatch.daq.files.{format.module}")
    with _explained(path, format.name):
        runs = foreign_runs(path, reader.read(path, resources, options), options, kind)
    for note in runs[0].notes:
        if note not in _logged:
            _logged.add(note)
            log.info("%s: %s", path, note)
    return [_with_explained_errors(run, path, format.name) for run in runs]


def _format_of(path: Path) -> Format:
    start, extension = _start_of(path), path.suffix.lower()
    if path.is_file() and not start:
        raise InputError(f"{path} is empty.")
    if (
        extension == ".dat"
        and (configuration := beside(path, ".cfg"))
        and _CHANNEL_COUNTS.match(_start_of(configuration))
    ):
        return COMTRADE
    signed = [format for format in FORMATS if format.signature and re.match(format.signature, start, re.DOTALL)]
    named = [format for format in FORMATS if extension in format.extensions]
    if not (start and signed + named):
        raise InputError(f"{path} is not a kind of file that humwatch reads. It reads {', '.join(EXTENSIONS)}.")
    # Many instruments write text, and name it .xls so that a spreadsheet opens it.
    return TEXT if extension == ".xls" and not signed and not start.startswith(b"PK") else (signed + named)[0]


def _start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(512)


def _with_explained_errors(run: Run, path: Path, format: str) -> Run:
    def read(first: int, end: int) -> Iterator[Chunk]:
        with _explained(path, format):
            yield from run.read(first, end)

    return replace(run, read=read, read_span=run.read_span and _explained(path, format)(run.read_span))


@contextmanager
def _explained(path: Path, format: str) -> Iterator[None]:
    """The formats' libraries answer a damaged file with whatever exception they happen to meet."""
    try:
        yield
    except HumwatchError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except BaseException as error:
        # A panic in a Rust library is no `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(f"{path} cannot be read as {format}; it is damaged or of another format ({cause}).") from error
