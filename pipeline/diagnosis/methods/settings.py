"""Everything that can be chosen about training. A model stores the lot."""

from typing import Literal

from pydantic import Field

from humwatch.daq.settings import Table

EngineName = Literal["fast", "reference"]


class VmdMlpSettings(Table):
    modes: int = Field(4, ge=1, le=16)
    alpha: float = Field(2000.0, gt=0)
    tol: float = Field(1e-7, ge=0)
    max_iter: int = Field(500, ge=1, le=10_000)
    # "harmonics" starts the modes at 2f, 4f, 6f ... where the mains frequency is known.
    start: Literal["harmonics", "even"] = "harmonics"
    log_features: bool = False
    # Before PCA. "relative" counts energies in their common mean and kurtoses in theirs, so no unit matters.
    scaling: Literal["relative", "z-score"] = "relative"
    # 0 leaves PCA out.
    components: int = Field(3, ge=0)
    hidden_units: int = Field(8, ge=1, le=256)
    restarts: int = Field(3, ge=1, le=50)


class CeemdanDpcSettings(Table):
    # One of the model's channels, by name or glob. The default is the first.
    channel: str | None = None
    trials: int = Field(100, ge=2, le=1000)
    noise: float = Field(0.2, gt=0, le=10)
    sifts: int = Field(10, ge=1, le=100)
    max_imfs: int = Field(11, ge=1, le=20)
    chosen_imfs: int = Field(3, ge=1, le=20)
    scales: int = Field(10, ge=1, le=50)
    embedding: int = Field(3, ge=2, le=5)
    entropy_classes: int = Field(6, ge=2, le=10)
    # Whether PCA takes each entropy in units of its scatter within a class, or as it is.
    scale_by_scatter: bool = True
    # Per chosen IMF.
    components: int = Field(1, ge=1)
    # The default takes as many as the labels bear out.
    clusters: int | None = Field(None, ge=1)


class SpectralSettings(Table):
    bands: int = Field(64, ge=1, le=512)


class TrainingSettings(Table):
    engine: EngineName = "fast"
    seed: int = Field(0, ge=0, lt=2**31)
    # Names or globs, in order. The default is every vibration channel.
    channels: tuple[str, ...] = ()
    # Whether features are taken relative to a healthy reference of the same mounting.
    relative: bool = False
    # Whether the labels are amounts of one fault. By default numbers are, unless they just count 0, 1, 2 ...
    ordered: bool | None = None
    # What ordered labels count. By default whatever the data set says, if anything.
    severity_unit: str | None = Field(None, max_length=40)
    vmd_mlp: VmdMlpSettings = VmdMlpSettings()
    ceemdan_dpc: CeemdanDpcSettings = CeemdanDpcSettings()
    spectral: SpectralSettings = SpectralSettings()
