"""Tells from a transformer's vibration whether it is healthy.

Each public name is imported on first use, which keeps `import humwatch` and the command line quick.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# A checkout keeps daq, gui, pipeline and sim beside this folder. Where it has no links to them, look there.
if not Path(__path__[0], "daq").is_dir():
    __path__.append(str(Path(__path__[0]).parent))

if TYPE_CHECKING:
    from humwatch.api.analysis import analyze as analyze
    from humwatch.api.connection import Connection as Connection
    from humwatch.api.connection import connect as connect
    from humwatch.api.dataset import Dataset as Dataset
    from humwatch.api.dataset import load_dataset as load_dataset
    from humwatch.api.evaluation import Evaluation as Evaluation
    from humwatch.api.model import Model as Model
    from humwatch.api.model import load_model as load_model
    from humwatch.api.simulation import simulate as simulate
    from humwatch.api.training import evaluate as evaluate
    from humwatch.api.training import train as train
    from humwatch.api.transformers import CeemdanFeatures as CeemdanFeatures
    from humwatch.api.transformers import SpectralFeatures as SpectralFeatures
    from humwatch.api.transformers import VmdFeatures as VmdFeatures
    from humwatch.api.verdicts import Analysis as Analysis
    from humwatch.daq.errors import HumwatchError as HumwatchError
    from humwatch.daq.errors import InputError as InputError
    from humwatch.daq.files.signal import Signal as Signal
    from humwatch.daq.files.signal import read as read
    from humwatch.daq.stream import Window as Window
    from humwatch.pipeline.diagnosis.learning.score import Score as Score
    from humwatch.pipeline.diagnosis.results import Result as Result
    from humwatch.pipeline.kernels.density_peaks import DensityPeaks as DensityPeaks
    from humwatch.pipeline.kernels.emd import EmdResult as EmdResult
    from humwatch.pipeline.kernels.emd import ceemdan as ceemdan
    from humwatch.pipeline.kernels.emd import eemd as eemd
    from humwatch.pipeline.kernels.emd import emd as emd
    from humwatch.pipeline.kernels.emd import iceemdan as iceemdan
    from humwatch.pipeline.kernels.entropy import multiscale_dispersion_entropy as multiscale_dispersion_entropy
    from humwatch.pipeline.kernels.entropy import multiscale_permutation_entropy as multiscale_permutation_entropy
    from humwatch.pipeline.kernels.entropy import multiscale_sample_entropy as multiscale_sample_entropy
    from humwatch.pipeline.kernels.hilbert import HilbertSpectrum as HilbertSpectrum
    from humwatch.pipeline.kernels.hilbert import hilbert_spectrum as hilbert_spectrum
    from humwatch.pipeline.kernels.vmd import VmdResult as VmdResult
    from humwatch.pipeline.kernels.vmd import mvmd as mvmd
    from humwatch.pipeline.kernels.vmd import vmd as vmd

_HOMES = {
    "analyze": "humwatch.api.analysis",
    "Connection": "humwatch.api.connection",
    "connect": "humwatch.api.connection",
    "Dataset": "humwatch.api.dataset",
    "load_dataset": "humwatch.api.dataset",
    "Evaluation": "humwatch.api.evaluation",
    "Model": "humwatch.api.model",
    "load_model": "humwatch.api.model",
    "simulate": "humwatch.api.simulation",
    "evaluate": "humwatch.api.training",
    "train": "humwatch.api.training",
    "CeemdanFeatures": "humwatch.api.transformers",
    "SpectralFeatures": "humwatch.api.transformers",
    "VmdFeatures": "humwatch.api.transformers",
    "Analysis": "humwatch.api.verdicts",
    "Window": "humwatch.daq.stream",
    "Result": "humwatch.pipeline.diagnosis.results",
    "Score": "humwatch.pipeline.diagnosis.learning.score",
    "HumwatchError": "humwatch.daq.errors",
    "InputError": "humwatch.daq.errors",
    "Signal": "humwatch.daq.files.signal",
    "read": "humwatch.daq.files.signal",
    "DensityPeaks": "humwatch.pipeline.kernels.density_peaks",
    "EmdResult": "humwatch.pipeline.kernels.emd",
    "ceemdan": "humwatch.pipeline.kernels.emd",
    "eemd": "humwatch.pipeline.kernels.emd",
    "emd": "humwatch.pipeline.kernels.emd",
    "iceemdan": "humwatch.pipeline.kernels.emd",
    "multiscale_dispersion_entropy": "humwatch.pipeline.kernels.entropy",
    "multiscale_permutation_entropy": "humwatch.pipeline.kernels.entropy",
    "multiscale_sample_entropy": "humwatch.pipeline.kernels.entropy",
    "HilbertSpectrum": "humwatch.pipeline.kernels.hilbert",
    "hilbert_spectrum": "humwatch.pipeline.kernels.hilbert",
    "VmdResult": "humwatch.pipeline.kernels.vmd",
    "mvmd": "humwatch.pipeline.kernels.vmd",
    "vmd": "humwatch.pipeline.kernels.vmd",
}
__version__: str

# Hidden from type checkers, which would otherwise accept any misspelled name, and cannot follow a computed `__all__`.
if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            globals()[name] = import_module("importlib.metadata").version("humwatch")
        elif name in _HOMES:
            globals()[name] = getattr(import_module(_HOMES[name]), name)
        else:
            raise AttributeError(f"module 'humwatch' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted([*__all__, "__version__"])
