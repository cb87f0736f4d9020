"""Opens a path with the reader for its format."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from humwatch.daq.errors import HumwatchError, InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.recorded import folder_runs, recorded_runs
from humwatch.daq.files.run import Run
from humwatch.daq.files.tracks import foreign_run
from humwatch.daq.recording.reader import scan
from humwatch.daq.stream import Chunk, SourceKind

# Extension: the format's name, and its module and function, imported on first use.
READERS = {
    ".tdms": ("TDMS", "tdms", "read"),
    **dict.fromkeys((".wav", ".rf64", ".w64", ".flac"), ("WAV", "wav", "read")),
    ".mat": ("MATLAB", "arrays", "read_mat"),
    **dict.fromkeys((".npy", ".npz"), ("NumPy", "arrays", "read_numpy")),
    ".lvm": ("LVM", "lvm", "read"),
    **dict.fromkeys((".uff", ".unv", ".uff58", ".uf"), ("UFF", "uff", "read")),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".asc", ".tab"), ("CSV", "text", "read")),
}


def open_runs(path: Path, options: ReadOptions, kind: SourceKind, resources: ExitStack) -> list[Run]:
    """The runs of a file or recording, readable until `resources` is closed."""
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


def _runs(path: Path, options: ReadOptions, kind: SourceKind, resources: ExitStack) -> list[Run]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        with _explained(path, "a recording"):
            return folder_runs(path, options, kind)
    if path.suffix.lower() not in READERS or not path.is_file():
        raise InputError(f"{path} is not a kind of file that humwatch reads. It reads {', '.join(READERS)}.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    format, module, function = READERS[path.suffix.lower()]
    with _explained(path, format):
        if format == "TDMS" and (part := scan(path)):
            return recorded_runs([part], options, kind)
    reader = getattr(import_module(f"humwatch.daq.files.{module}"), function)
    with _explained(path, format):
        run = foreign_run(path, reader(path, resources, options), options, kind)

    def read(first: int, end: int) -> Iterator[Chunk]:
        with _explained(path, format):
            yield from run.read(first, end)

    return [replace(run, read=read)]


@contextmanager
def _explained(path: Path, format: str) -> Iterator[None]:
    """The formats' libraries answer a damaged file with whatever exception they happen to meet."""
    try:
        yield
    except HumwatchError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(f"{path} cannot be read as {format}; it is damaged or of another format ({cause}).") from error
