"""Refuses a plan that the rig could not carry out safely, before anything is opened."""

from humwatch.daq.errors import InputError
from humwatch.daq.settings import AcquisitionSettings
from humwatch.pipeline.diagnosis.learning.classes import classes_of
from humwatch.pipeline.diagnosis.methods.classifier import REFERENCE_WINDOWS
from humwatch.pipeline.lab.bench.entries import Planned
from humwatch.pipeline.lab.bench.settings import BenchSettings, FactorName

# Beyond settling and recording: the wait for a window's edge, and one window to spare.
SPARE_WINDOWS = 2


def healthy_label(bench: BenchSettings) -> str | None:
    return classes_of(bench.labels, bench.healthy).healthy


def reference_label(bench: BenchSettings, plan: Planned) -> str | None:
    """The condition that gives each mounting its reference, if the model is to be relative."""
    return healthy_label(bench) if plan.relative else None


def check_plan(bench: BenchSettings, acquisition: AcquisitionSettings) -> None:
    limits, roles = bench.limits, {channel.role for channel in acquisition.channels}
    if acquisition.mains_hz is None or "vibration" not in roles:
        raise InputError("A campaign needs a vibration channel and acquisition.mains_hz, to tell when the rig is on.")
    if limits.current_limit_amperes is None or (limits.most_amperes is not None and "current" not in roles):
        raise InputError(
            'The current limit needs a channel with role = "current" and bench.limits.current_limit_amperes. '
            'To run with no limit, set current_limit_amperes = "none".'
        )
    needed = (
        bench.settle_seconds + (max(bench.windows, bench.blind_windows) + SPARE_WINDOWS) * acquisition.window_seconds
    )
    if needed > limits.max_energised_seconds:
        raise InputError(
            f"A run needs up to {needed:g} s, and bench.limits.max_energised_seconds is "
            f"{limits.max_energised_seconds:g}. Plan fewer windows in more rounds."
        )
    healthy = healthy_label(bench)
    shares_reference = bench.factor and bench.factor.name is not FactorName.POSITION and bench.relative and healthy
    if shares_reference and bench.windows <= REFERENCE_WINDOWS:
        raise InputError(
            f"bench.windows is {bench.windows}, and must be over {REFERENCE_WINDOWS} with this second factor. The "
            "reference takes that many from the healthy run at the first level, and some must be left to learn."
        )
    if bench.relays is not None:
        if acquisition.source == "serial" and acquisition.serial.port == bench.relays.port:
            raise InputError(f"The sensor and the relay board are both given the port {bench.relays.port}.")
        bare = [label for label in bench.labels if label not in bench.relays.taps]
        if healthy is not None and bare and bare != [healthy]:
            raise InputError(f"bench.relays.taps has no relay for {bare[0]}, and one for the healthy {healthy}.")
