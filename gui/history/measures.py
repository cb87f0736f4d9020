"""Which series the History view shows, on which plot, and in what words."""

from collections.abc import Mapping, Sequence

from humwatch.pipeline.diagnosis.methods.registry import title_of
from humwatch.pipeline.diagnosis.number_text import number_text
from humwatch.pipeline.monitor.history.series import hertz_of, kind_of, subject_of
from humwatch.pipeline.monitor.history.trends import Series
from humwatch.pipeline.monitor.records import OPERATING_KINDS

OF_SENSORS = ("level", "harmonic", "sensor_distance")
LABELS = {"level": "Level (RMS)", "severity": "Severity", "distance": "Distance / limit"}
MOST_SERIES = 8


def chosen(series: Series, axes: Sequence[str], *, harmonic: bool) -> Series:
    """The measures of vibration. Sensors keep their own order, so that each has the colour that it has under Live."""
    places = {axis: place for place, axis in enumerate(axes)}
    shown: Series = {}
    for kind in ("harmonic" if harmonic else "level", "severity", "sensor_distance", "distance"):
        names = [name for name in series if kind_of(name) == kind]
        names.sort(key=lambda name: places.get(subject_of(name), len(places)))
        # A lone sensor's distance is the baseline's.
        if kind != "sensor_distance" or len(names) > 1:
            shown |= {name: series[name] for name in names[:MOST_SERIES]}
    return shown


def plot_of(name: str) -> str:
    return {"harmonic": "level", "sensor_distance": "distance"}.get(kind_of(name), kind_of(name))


def label_of(name: str, units: Mapping[str, str]) -> str:
    kind = kind_of(name)
    if kind in OPERATING_KINDS:
        words, unit = kind.capitalize(), subject_of(name)
    else:
        words = f"{hertz_of(name)} Hz" if kind == "harmonic" else LABELS[plot_of(name)]
        unit = units.get(plot_of(name), "")
    return f"{words}, {unit}" if unit else words


def subject_words(name: str) -> str:
    if kind_of(name) in OPERATING_KINDS:
        return kind_of(name).capitalize()
    return subject_of(name) if kind_of(name) in OF_SENSORS else title_of(subject_of(name))


def value_text(name: str, value: float) -> str:
    number = f"{value:,.0f}" if abs(value) >= 100 else number_text(value)
    if kind_of(name) in OPERATING_KINDS:
        return f"{number} {subject_of(name)}"
    return f"{subject_words(name)} {'' if plot_of(name) == 'level' else f'{plot_of(name)} '}{number}"
