"""Runs the checks in order, ending with a short acquisition."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from humwatch.daq.errors import HumwatchError
from humwatch.daq.settings import AcquisitionSettings, NiSettings
from humwatch.daq.source import Source
from humwatch.daq.stream import Window
from humwatch.daq.windowing import WindowCutter
from humwatch.doctor.channels import check_channels
from humwatch.doctor.computer import check_cards, check_ni, check_ports
from humwatch.doctor.finding import Finding
from humwatch.doctor.sources import LOSS_ADVICE, check_source, scales_of
from humwatch.doctor.storage import check_budget, check_disk
from humwatch.doctor.tags import check_tags
from humwatch.monitor.sources import hardware_source
from humwatch.settings import Settings
from humwatch.sim.source import SimulatorSource

LISTEN_SECONDS = 3.0
# Timing a board's clock to a part in a thousand takes longer.
SERIAL_LISTEN_SECONDS = 10.0


def examine(settings: Settings | None, folder: Path, seconds: float | None) -> Iterator[Finding]:
    acquisition = settings.acquisition if settings else None
    driver = []
    if acquisition is None or acquisition.source == "ni":
        driver = list(check_ni(acquisition.ni if acquisition else NiSettings(), needed=acquisition is not None))
    elif acquisition.source == "audio":
        driver = list(check_cards())
    yield from driver
    yield check_ports()
    yield check_disk(folder, acquisition)
    if settings is not None:
        yield check_budget(folder, settings)
        yield from check_tags(settings.tags, seconds)
    if settings is None or any(finding.status == "problem" for finding in driver):
        return
    usual = SERIAL_LISTEN_SECONDS if settings.acquisition.source == "serial" else LISTEN_SECONDS
    try:
        with closing(_source_of(settings)) as source:
            findings = list(_listen(source, settings.acquisition, seconds or usual))
    except HumwatchError as error:
        findings = [Finding("problem", "signal", str(error))]
    yield from findings


def _source_of(settings: Settings) -> Source:
    if settings.acquisition.source == "sim":
        return SimulatorSource(settings.acquisition, settings.simulator)
    return hardware_source(settings.acquisition)


def _listen(source: Source, acquisition: AcquisitionSettings, seconds: float) -> Iterator[Finding]:
    stream, cutter = source.open(), WindowCutter()
    wanted = max(round(seconds / stream.window_seconds), 1) * stream.window_samples
    windows: list[Window] = []
    end = lost = 0
    while end < wanted and (chunk := source.read()) is not None:
        lost += chunk.first_sample - end
        end = chunk.end_sample
        windows += [window for window in cutter.push(chunk) if not window.lost_samples]

    kind = "SIMULATED signal" if stream.simulated else "Measured signal"
    yield Finding("ok", "signal", f"{kind} from the {acquisition.source} source, at {stream.rate_hz:.1f} S/s.")
    if lost:
        advice = LOSS_ADVICE.get(acquisition.source, "")
        yield Finding("problem", "signal", f"{lost} of {end} samples were lost. {advice}".strip())
    yield from check_source(source, acquisition)
    if windows:
        yield from check_channels(windows, acquisition, scales_of(source, acquisition))
