"""Plots for reports, in one style and in colours that colour-blind readers can tell apart."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from humwatch.pipeline.diagnosis.features.signals import Floats
from humwatch.pipeline.diagnosis.learning.score import percent
from humwatch.pipeline.diagnosis.methods.interface import Integers
from humwatch.pipeline.reports.page import Drawn, Picture

# Okabe and Ito's palette.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000")
MARKERS = "os^Dv"
MOST_CLASSES_NUMBERED, LONGEST_LABEL = 25, 24
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    # Labels are users' text, in which a dollar sign is a dollar sign.
    "text.parse_math": False,
    "svg.hashsalt": "humwatch",
}
# The numbers that each plot shows, for as long as it lives.
_PLOTTED: WeakKeyDictionary[Axes, list[dict[str, Any]]] = WeakKeyDictionary()


@contextmanager
def styled(scale: float = 1.0) -> Iterator[None]:
    sizes: dict[Any, Any] = {"font.size": scale * STYLE["font.size"]}
    with matplotlib.rc_context(STYLE | sizes), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def draw_on(figure: FigureBase, picture: Picture) -> None:
    picture.draw(figure)
    if picture.simulated:
        figure.supxlabel("SIMULATED DATA", x=1, ha="right", fontsize=7, fontweight="bold", color=COLOURS[3])


def drawn(picture: Picture) -> Drawn:
    with styled():
        figure = Figure(picture.inches, layout=None if picture.sets_margins else "constrained")
        draw_on(figure, picture)
        figure.savefig(content := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    rows: list[dict[str, object]] = []
    for number, axes in enumerate(figure.axes, 1):
        panel = {"panel": f"{number} {' '.join(axes.get_title().split())}".strip()} if len(figure.axes) > 1 else {}
        for columns in _PLOTTED.get(axes, ()):
            values = (its.ravel().tolist() for its in np.broadcast_arrays(*columns.values()))
            rows += [panel | dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
    return Drawn(content.getvalue(), rows)


def plotted(axes: Axes, **columns: Any) -> None:
    """Notes the numbers behind a plot, for its CSV file. The columns broadcast against each other."""
    _PLOTTED.setdefault(axes, []).append(columns)


def draw_confusion(axes: Axes, counts: ArrayLike, classes: Sequence[str]) -> None:
    """Right answers in blue and errors in orange, each shaded by its share of the true class."""
    counts, names = np.asarray(counts), shortened(classes)
    plotted(axes, true=np.array(classes)[:, None], named=classes, windows=counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = np.where(counts > 0, 0.15 + 0.7 * shares, 0)
    diagonal = np.eye(len(counts), dtype=bool)
    colours = np.where(
        diagonal[..., None], matplotlib.colormaps["Blues"](shades), matplotlib.colormaps["Oranges"](shades)
    )
    axes.imshow(np.where((counts > 0)[..., None], colours, 0.97), interpolation="none")
    if len(counts) <= MOST_CLASSES_NUMBERED:
        slanted: dict[str, Any] = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 4 else {}
        )
        axes.set_xticks(range(len(names)), names, **slanted)
        axes.set_yticks(range(len(names)), names)
        for true, named in np.argwhere(counts):
            ink = "white" if shades[true, named] > 0.55 else "black"
            axes.text(named, true, counts[true, named], ha="center", va="center", color=ink)
    axes.set(xlabel="Named", ylabel="True")
    axes.spines[:].set_visible(False)


def draw_shares(axes: Axes, shares: Mapping[str, float]) -> None:
    places = range(len(shares))
    plotted(axes, name=list(shares), share=list(shares.values()))
    bars = axes.barh(places, list(shares.values()), height=0.65)
    axes.bar_label(bars, [percent(share) for share in shares.values()], padding=3)
    axes.set_yticks(places, shortened(list(shares)))
    axes.set(xlim=(0, 1.12), xticks=np.linspace(0, 1, 5), ylim=(len(shares) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def draw_map(axes: Axes, points: Floats, classes: Integers, names: Sequence[str], *, legend: bool = True) -> None:
    """The first two components, or the only one against the class."""
    heights = points[:, 1] if points.shape[1] > 1 else classes
    plotted(axes, label=np.array(names)[classes], x=points[:, 0], y=heights)
    marks = [
        axes.scatter(points[classes == one, 0], heights[classes == one], 14, marker=marker, alpha=0.7, rasterized=True)
        for one, marker in zip(range(len(names)), cycle(MARKERS))
    ]
    axes.set(xlabel="Component 1", ylabel="Component 2" if points.shape[1] > 1 else "Class")
    axes.locator_params(nbins=4, axis="x")
    if legend and len(names) <= MOST_CLASSES_NUMBERED:
        axes.legend(marks, shortened(names), loc="center left", bbox_to_anchor=(1, 0.5), ncols=1 + len(names) // 14)


def shortened(names: Sequence[str]) -> list[str]:
    return [name if len(name) <= LONGEST_LABEL else f"\u2026{name[1 - LONGEST_LABEL :]}" for name in names]
