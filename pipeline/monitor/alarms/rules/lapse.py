"""The monitor is not storing, or not watching though windows arrive. A journal entry raises and clears each alarm."""

from typing import Final

from humwatch.pipeline.monitor.alarms.finding import MEDIUM, MILD, Finding, Sign

RECORDING: Final = "recording"
UNWATCHED: Final = "unwatched"
GRAVITY = {RECORDING: MILD, UNWATCHED: MEDIUM}
ADVICE = {
    RECORDING: (
        "Check the disk and the data folder. Free disk space, raise the recording budget, or release incidents that "
        "are dealt with."
    ),
    UNWATCHED: "Check the device and this computer's load, and start the monitor again.",
}
STAND_IN = "The device was missing at the start, so the simulator stands in, and the transformer is not being watched."
STUCK = "A method has stopped answering, and no window gets its verdicts."
# Far longer than any method takes, and shorter than the supervisor's patience.
STUCK_SECONDS = 30.0


def finding(key: str, trouble: str | None) -> Finding:
    if trouble is None:
        return Finding(key, Sign.NORMAL, 0.0)
    return Finding(key, Sign.ABNORMAL, 0.0, GRAVITY[key].but(kinds=frozenset([trouble])), trouble, ADVICE[key])
