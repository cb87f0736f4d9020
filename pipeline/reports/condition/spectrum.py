"""The latest harmonics of each sensor, beside what they should be."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.recorded import folder_runs
from humwatch.daq.folder import DataFolder
from humwatch.pipeline.diagnosis.model import load_model
from humwatch.pipeline.monitor.clock_text import clock_text
from humwatch.pipeline.monitor.history.series import hertz_of, kind_of, subject_of
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.history.trends import Series
from humwatch.pipeline.reports.incident.comparison import recorded_window

# The recorder may be a little behind the worker, so the newest window is not the only one tried.
_JUDGED = """
SELECT runs.run, number, model FROM (SELECT * FROM windows WHERE time >= ? AND time < ? ORDER BY time DESC LIMIT 4000)
AS latest JOIN runs ON runs.id = latest.run JOIN results ON window_id = latest.id
WHERE method = 'baseline' AND state IN ('healthy', 'changed') AND details NOT LIKE '%"channels"%' ORDER BY time DESC
"""


@dataclass(frozen=True)
class Spectra:
    caption: str
    reference: str
    # By sensor: rows of frequency, reference and latest RMS.
    lines: dict[str, NDArray[np.float64]]


def against_baseline(folder: DataFolder, history: History, start: float, end: float) -> Spectra | None:
    """It takes a window that a baseline judged, and that is still recorded."""
    judged = history.db.execute(_JUDGED, (start, end)).fetchall()
    with suppress(InputError, OSError):
        runs = folder_runs(folder.path, ReadOptions(), None) if judged else []
        for run, number, model_id in judged:
            if window := recorded_window(runs, run, number):
                model = load_model(folder.model(model_id))
                shown = model.explain(window)
                names = [window.stream.channels[row].name for row in model.rows(window.stream)]
                lines = {
                    name: np.array([shown["line_hz"], expected, measured])
                    for name, expected, measured in zip(names, shown["healthy_lines"], shown["lines"], strict=True)
                }
                when = clock_text(window.time)
                return Spectra(f"The lines at {when}, and what the baseline expects at that load.", "baseline", lines)
    return None


def against_start(samples: Series) -> Spectra | None:
    lines: dict[str, list[tuple[float, float, float]]] = {}
    for name, points in samples.items():
        if kind_of(name) == "harmonic":
            part = max(len(points) // 10, 1)
            first, last = np.median(points[:part, 2]), np.median(points[-part:, 2])
            lines.setdefault(subject_of(name), []).append((hertz_of(name), float(first), float(last)))
    caption = (
        "No recorded window of this span's end was judged by a baseline, so these are the lines of its last tenth "
        "and of its first. The load may differ between them."
    )
    return Spectra(caption, "at first", {name: np.array(its).T for name, its in lines.items()}) if lines else None
