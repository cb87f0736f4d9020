"""Every method, with its title and its cost. Reading this list imports none of them.

To add a method, write a module that holds it as `METHOD`, and list it in `METHODS`. To name classes, build a
`Classifier` from the functions `measure`, `feature_count`, `fit_classes` and `predict`. To learn from healthy data
alone, subclass `Method`. What it learns must be plain NumPy arrays. It is given windows in batches, and `OneByOne`
adapts a function of one window. For `--set`, add its table to `TrainingSettings`, and name it in `settings_table`.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from humwatch.pipeline.diagnosis.methods.interface import Method


@dataclass(frozen=True)
class Cost:
    # When work is split into tasks, one of its windows counts as this many of a quick method.
    weight: int = 1
    # Such a method gets a thread of its own, so that the quick ones never queue behind it.
    takes_every_core: bool = False


@dataclass(frozen=True)
class Listing:
    title: str
    # It holds the method as `METHOD`. A leading dot stands for this package.
    module: str
    cost: Cost = Cost()
    from_paper: bool = False


# `auto` takes the first of the classifiers that score alike, so the cheapest and most robust comes first.
METHODS = {
    "spectral": Listing("Spectral", ".spectral"),
    "vmd-mlp": Listing("VMD + MLP", ".vmd_mlp", from_paper=True),
    "ceemdan-dpc": Listing("CEEMDAN + DPC", ".ceemdan_dpc", Cost(weight=8, takes_every_core=True), from_paper=True),
    "baseline": Listing("Baseline", ".baseline.method"),
}
PAPER_METHODS = tuple(name for name, listing in METHODS.items() if listing.from_paper)


def method_named(name: str) -> "Method":
    if name not in METHODS:
        raise ValueError(f"this humwatch has no method {name!r}")
    method: Method = import_module(METHODS[name].module, __package__).METHOD
    return method


def title_of(name: str) -> str:
    """A name that is no method's, such as that of a damaged model's file, stands for itself."""
    return METHODS[name].title if name in METHODS else name


def cost_of(name: str) -> Cost:
    return METHODS[name].cost if name in METHODS else Cost()
