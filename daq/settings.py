"""The `[acquisition]` table of a settings file."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator

from humwatch.daq.hardware.usb6211 import MAX_TOTAL_RATE_HZ, TIMEBASE_HZ
from humwatch.daq.stream import MAX_CHANNELS, Channel, ChannelRole

DEFAULT_UNITS = {"vibration": "g", "current": "A", "voltage": "V", "temperature": "degC"}


class Table(BaseModel):
    """A table of a settings file. Unknown keys are refused, so a typo cannot pass for a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ChannelSettings(Table):
    name: str = Field(min_length=1, max_length=80)
    """The channel's name. A model finds its channels by name."""
    role: ChannelRole = "vibration"
    """What the channel measures. Vibration is in g, current in A, voltage in V and temperature in degC."""
    volts_per_unit: float = Field(default=1.0, gt=0)
    """The sensor's sensitivity, such as 0.1 for 100 mV/g. The value is (volts - `offset_volts`) / `volts_per_unit`."""
    offset_volts: float = 0.0
    """The voltage that the sensor gives for a value of zero."""
    range_volts: float = Field(default=5.0, gt=0, le=60)
    """The largest voltage to expect. An NI device takes its smallest range that covers it, which is 0.2, 1, 5 or 10 V
    on the USB-6211. A sample at that range counts as clipped."""
    dc_coupled: bool = False
    """Whether the sensor reads gravity, as a DC accelerometer does and a piezo one does not."""
    input: str | None = None
    """The input that it is wired to, such as `ai0` on an NI device, or `left`, `right` or a number from `"1"` on a
    sound card. By default it follows from the channel's place in the list."""
    terminal: Literal["diff", "pseudo_diff", "rse", "nrse"] = "diff"
    """How an NI input is wired. On the USB-6211, `diff` measures `ai0` to `ai7` against the pin that is 8 higher. A
    sound and vibration device needs `pseudo_diff`."""
    iepe: bool = False
    """Whether the NI input powers a piezo sensor. It then supplies its smallest current."""
    coupling: Literal["ac", "dc"] | None = None
    """The coupling of an NI input. By default it is `ac` with `iepe`, and otherwise `dc`."""
    counts_per_unit: float = Field(default=1.0, ge=1e-6, le=1e12)
    """The scale of a serial sensor. The value is (number - `offset_counts`) / `counts_per_unit`."""
    offset_counts: float = Field(default=0.0, ge=-1e12, le=1e12)
    """The number that a serial sensor sends for a value of zero."""

    @model_validator(mode="after")
    def _coupling_fits(self) -> Self:
        if self.iepe and self.coupling == "dc":
            raise ValueError("an IEPE sensor's bias needs AC coupling, so leave coupling out")
        if (self.iepe or self.coupling == "ac") and (self.dc_coupled or self.role == "temperature"):
            raise ValueError("iepe and AC coupling block a steady level, such as gravity or a temperature")
        return self

    def channel(self) -> Channel:
        unit = DEFAULT_UNITS.get(self.role, "")
        return Channel(self.name, unit, self.role, self.volts_per_unit, self.offset_volts)


class NiSettings(Table):
    device: str | None = Field(default=None, min_length=1, max_length=255)
    """The device's name in NI MAX. By default it is the only device that has analogue inputs."""
    grpc_address: str | None = Field(default=None, min_length=1, max_length=255)
    """The `HOST:PORT` of an NI gRPC Device Server, to use in place of this computer's driver. The connection is not
    encrypted."""
    oversample: int | None = Field(default=None, ge=1, le=64)
    """How many times faster than `rate_hz` the converter runs. By default humwatch chooses, and 1 turns the anti-alias
    filter off."""
    buffer_seconds: float = Field(default=20.0, ge=1, le=120)
    """The length of the driver's buffer."""
    max_total_rate_hz: float = Field(default=MAX_TOTAL_RATE_HZ, gt=0, le=2_000_000)
    """The most samples a second that a multiplexed device can take over all its channels."""
    timebase_hz: float = Field(default=TIMEBASE_HZ, ge=1_000_000)
    """The clock that a multiplexed device divides to get its sample rate."""


class SerialSettings(Table):
    port: str | None = Field(default=None, min_length=1, max_length=255)
    """The port, such as `COM3` or `/dev/serial/by-id/...`, or a pyserial URL."""
    baud: int = Field(default=921_600, ge=300, le=20_000_000)
    """The speed of the line, which has 8 data bits, no parity and 1 stop bit."""
    format: Literal["binary", "text"] = "binary"
    """Whether the board sends binary frames or lines of text."""
    counter_bits: Literal[0, 8, 16, 32] = 0
    """The width of the sample counter that starts each line of text, or 0 if there is none."""
    full_scale_counts: float | None = Field(default=None, gt=0)
    """A number this large counts as clipped. By default it is 32767 in frames, and text has no limit."""
    true_rate_hz: float | None = Field(default=None, ge=50, le=500_000)
    """The board's real sample rate, as `humwatch doctor` measures it. By default `rate_hz` is trusted."""
    check_rate: bool = True
    """Whether to compare the board's rate with this computer's clock."""

    @property
    def limit_counts(self) -> float:
        return self.full_scale_counts or (32767 if self.format == "binary" else float("inf"))


class AudioSettings(Table):
    device: str | None = Field(default=None, min_length=1, max_length=255)
    """The card's name as `humwatch doctor` lists it, or a part of the name. By default it is the system's default
    input. On Windows, WASAPI is used unless the name says otherwise."""
    full_scale_volts: float | None = Field(default=None, ge=1e-6, le=1e6)
    """The peak voltage that the card reads as full scale. Without it the card is not calibrated, and 1 V is assumed."""
    card_rate_hz: float | None = Field(default=None, ge=1000, le=768_000)
    """The rate at which the card records, before the signal is filtered down to `rate_hz`. By default it is the card's
    usual rate."""
    buffer_seconds: float = Field(default=20.0, ge=1, le=120)
    """How far the monitor may fall behind the card before samples are lost."""

    @property
    def limit_volts(self) -> float:
        return self.full_scale_volts or 1.0


class AcquisitionSettings(Table):
    source: Literal["ni", "serial", "audio", "sim"] = "ni"
    """An NI device, a board on a serial port, a sound card or the simulator."""
    rate_hz: float = Field(ge=100, le=250_000)
    """The number of samples a second on each channel."""
    window_seconds: float = Field(default=1.0, ge=0.1, le=60)
    """The length of signal that one verdict rests on."""
    # A number in quotes is taken as that number, as it is for every other key.
    mains_hz: Annotated[Literal[50, 60], BeforeValidator(TypeAdapter(int).validate_python)] | None = None
    """The mains frequency. Give it for a transformer, and leave it out for other machines."""
    channels: tuple[ChannelSettings, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    """The sensors. For a serial board, list them in the order in which it sends them."""
    ni: NiSettings = NiSettings()
    """The settings of an NI device."""
    serial: SerialSettings = SerialSettings()
    """The settings of a board on a serial port."""
    audio: AudioSettings = AudioSettings()
    """The settings of a sound card."""

    @property
    def for_delta_sigma(self) -> bool:
        """Whether a channel asks for something that only NI's sound and vibration inputs have."""
        return any(it.iepe or it.coupling == "ac" or it.terminal == "pseudo_diff" for it in self.channels)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [channel.name for channel in self.channels]
        if len(set(names)) < len(names):
            raise ValueError(f"two channels share a name: {', '.join(names)}")
        return self
