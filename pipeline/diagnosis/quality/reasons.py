"""Every `reason` code that the gate can give, with what it means for a person. docs/results.md lists the same."""

from humwatch.daq.wording import capitalised
from humwatch.pipeline.diagnosis.verdict import Reason

PROBLEMS = {
    Reason.GAP: "samples were lost",
    Reason.NOT_FINITE: "some samples are missing or not numbers",
    Reason.OVERLOAD: "some samples are an instrument's marker for an overload or an error; check the input's range",
    Reason.FLAT: "the signal does not move; check the sensor's power and cable",
    Reason.RAILED: "the input sits at the limit of its range; check the sensor's power and cable",
    Reason.CLIPPED: "the peaks pass the input's range; choose a wider one",
    Reason.WRAPPED: "the values leap between the ends of their range; check whether the counts are signed or unsigned",
    Reason.REPEATED: "a stretch of samples comes again bit for bit; check the device and its driver",
    Reason.IMPLAUSIBLE: "the reading cannot be true of this transformer; check the probe, its cable and its unit",
    Reason.GHOSTING: "the input only copies the channel before it, as an open input does; check its cable",
    Reason.DE_ENERGISED: "the transformer is switched off",
    Reason.NOISE_ONLY: "there is only noise; either the transformer is off or the sensor is not on it",
    Reason.NO_MAINS_LINES: (
        "there is no vibration at even multiples of the mains frequency; check the sensor and its cable"
    ),
    Reason.INRUSH: "the core is saturating on one side, as it does for a while after switching on",
    Reason.DRIFTING: "the sensor's offset is drifting; let it settle, or check its conditioner",
    Reason.UNSTEADY: "a knock or a switching event disturbed this window",
}
ADVICE = {
    Reason.DC_BIAS: "the core is steadily saturating on one side, as it does under DC bias",
    Reason.LOOSE_MOUNT: "something knocks out of step with the mains; check that the sensor is tight",
}
# These say something of the whole window, so a message names no channel.
WINDOW_WIDE = (Reason.GAP, Reason.DE_ENERGISED, Reason.INRUSH, Reason.DC_BIAS)


def sentence(channels: dict[str, Reason]) -> str:
    """Tells of the first reason among these channels."""
    reason = next(iter(channels.values()))
    text = (PROBLEMS | ADVICE)[reason]
    if reason in WINDOW_WIDE:
        return f"{capitalised(text)}."
    return f"On {', '.join(name for name, its in channels.items() if its == reason)}, {text}."
