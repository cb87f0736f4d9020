"""Everything that can be chosen about training. A model stores the lot."""

from typing import Literal

from pydantic import Field

from humwatch.daq.settings import Table

EngineName = Literal["fast", "reference"]


class VmdMlpSettings(Table):
    modes: int = Field(4, ge=1, le=16)
    """The number of modes on each axis."""
    alpha: float = Field(2000.0, gt=0)
    """VMD's bandwidth penalty. A larger one gives narrower modes."""
    tol: float = Field(1e-7, ge=0)
    """The relative change of the modes at which VMD stops."""
    max_iter: int = Field(500, ge=1, le=10_000)
    """The most iterations that VMD may take."""
    start: Literal["harmonics", "even"] = "harmonics"
    """Where the modes start. `harmonics` means at 2, 4, 6 ... times the mains frequency, if that is known, and `even`
    spreads them evenly."""
    log_features: bool = False
    """Whether to take the logarithms of the energies and kurtoses. A relative model always does."""
    scaling: Literal["relative", "z-score"] = "relative"
    """How features are scaled before PCA. `relative` divides the energies by their common mean and the kurtoses by
    theirs, so that the unit does not matter. A model that is trained with `--relative` ignores this."""
    components: int = Field(3, ge=0)
    """How many components PCA keeps. With 0, PCA is left out."""
    hidden_units: int = Field(8, ge=1, le=256)
    """The size of the network's hidden layer."""
    restarts: int = Field(3, ge=1, le=50)
    """How many times the network is trained from a new start."""


class CeemdanDpcSettings(Table):
    channel: str | None = None
    """The channel to analyse, by name or pattern. By default it is the first."""
    trials: int = Field(100, ge=2, le=1000)
    """The number of noisy copies that CEEMDAN averages."""
    noise: float = Field(0.2, gt=0, le=10)
    """The noise's standard deviation, as a share of the signal's."""
    sifts: int = Field(10, ge=1, le=100)
    """The number of sifts for each IMF."""
    max_imfs: int = Field(11, ge=1, le=20)
    """The most IMFs to extract."""
    chosen_imfs: int = Field(3, ge=1, le=20)
    """How many IMFs to use. Those that correlate best with the signal are chosen."""
    scales: int = Field(10, ge=1, le=50)
    """The number of scales of the dispersion entropy."""
    embedding: int = Field(3, ge=2, le=5)
    """The number of samples in each pattern of the dispersion entropy."""
    entropy_classes: int = Field(6, ge=2, le=10)
    """The number of amplitude classes of the dispersion entropy."""
    scale_by_scatter: bool = True
    """Whether each entropy is divided by its scatter within a class before PCA."""
    components: int = Field(1, ge=1)
    """How many components PCA keeps for each chosen IMF."""
    clusters: int | None = Field(None, ge=1)
    """The number of density peaks. By default the labels decide."""


class SpectralSettings(Table):
    bands: int = Field(64, ge=1, le=512)
    """The most frequency bands to measure on each axis."""


class TrainingSettings(Table):
    engine: EngineName = "fast"
    """Whose decompositions to use. The option `--engine` sets it."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The seed of CEEMDAN's noise, the network's starts and the random split."""
    channels: tuple[str, ...] = ()
    """The names or patterns of the channels, in order, or by default every vibration channel. The option `--channels`
    sets it."""
    relative: bool = False
    """Whether features are compared with a healthy reference of the same mounting. The option `--relative` sets it."""
    ordered: bool | None = None
    """Whether the labels are amounts of one fault. By default three or more numbers are, unless they go up in ones."""
    severity_unit: str | None = Field(None, max_length=40)
    """What ordered labels count, such as `turns`. By default the manifest says."""
    vmd_mlp: VmdMlpSettings = VmdMlpSettings()
    """The settings of the method `vmd-mlp`."""
    ceemdan_dpc: CeemdanDpcSettings = CeemdanDpcSettings()
    """The settings of the method `ceemdan-dpc`."""
    spectral: SpectralSettings = SpectralSettings()
    """The settings of the methods `spectral` and `baseline`."""
