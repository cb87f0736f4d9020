"""Checks that need no signal: the NI driver and devices, sound cards and serial ports."""

from collections.abc import Iterator

from humwatch.daq.errors import DeviceError, HumwatchError
from humwatch.daq.hardware.audio_cards import list_cards
from humwatch.daq.hardware.ni_driver import Driver, plain_errors
from humwatch.daq.settings import NiSettings
from humwatch.doctor.finding import Finding, Status


def check_ni(settings: NiSettings, *, needed: bool) -> Iterator[Finding]:
    missing: Status = "problem" if needed else "advice"
    try:
        with plain_errors(settings), Driver(settings) as driver:
            version, devices = driver.version(), [driver.facts(name) for name in driver.device_names()]
    except DeviceError as error:
        yield Finding(missing, "driver", str(error))
        return
    yield Finding("ok", "driver", f"NI-DAQmx {version} on {settings.grpc_address or 'this computer'}.")
    if not devices:
        yield Finding(missing, "devices", "No NI device is connected. Check its USB cable, and that NI MAX lists it.")
    for name, abilities, simulated in devices:
        article = "an" if abilities.product.startswith("NI") else "a"
        yield Finding("ok", "devices", f"{name} is {article} {abilities.product}{', SIMULATED' * simulated}.")
        yield Finding("ok", "devices", f"It has {abilities.describe()}.")


def check_cards() -> Iterator[Finding]:
    try:
        cards = list_cards()
    except HumwatchError as error:
        yield Finding("problem", "driver", str(error))
        return
    for card in cards:
        default = ", the default" * card.is_default
        yield Finding("ok", "devices", f"{card.full_name}: {card.inputs} inputs at {card.rate_hz:g} S/s{default}.")


def check_ports() -> Finding:
    """Only lists them: opening an unknown port could reset a board or move a relay."""
    try:
        from serial.tools.list_ports import comports
    # On import, pyserial binds system functions that not every Windows has.
    except AttributeError as error:
        return Finding("advice", "ports", f"This system cannot list its serial ports ({error}).")
    ports = [f"{port.device} ({port.description})" for port in sorted(comports())]
    return Finding("ok", "ports", f"Serial ports: {', '.join(ports) or 'none'}.")
