"""Lists a data set that has a folder for each class in place of a manifest."""

from collections.abc import Iterator
from pathlib import Path

from humwatch.pipeline.diagnosis.learning.classes import natural_order

NO_SIGNALS = ("readme", "license", "licence")


def class_folder_rows(folder: Path) -> Iterator[dict[str, str]]:
    """`worn/monday.wav` and `worn/monday/1.wav` both belong to the run `monday`, as does `healthy/monday.wav`."""
    from humwatch.daq.files.formats import SIGNAL_EXTENSIONS

    for path in sorted(folder.glob("*/**/*"), key=lambda path: natural_order(path.as_posix())):
        label, run, *deeper = parts = path.relative_to(folder).parts
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in parts)
        if (
            path.suffix.lower() in SIGNAL_EXTENSIONS
            and path.is_file()
            and not is_hidden
            and path.stem.lower() not in NO_SIGNALS
        ):
            yield {"path": "/".join(parts), "label": label, "run": run if deeper else path.stem}
