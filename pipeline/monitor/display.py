"""The words in which every view shows a state, and the order in which it lists assets."""

import re
from collections.abc import Iterable

from humwatch.pipeline.diagnosis.verdict import WORST_FIRST, Reason, State
from humwatch.pipeline.monitor.messages import AssetStatus

# These reasons say more to an operator than `cannot_assess` does.
_OWN_WORDS = {
    Reason.LEARNING: "LEARNING",
    Reason.DE_ENERGISED: "DE-ENERGISED",
    Reason.INRUSH: "INRUSH",
    Reason.DC_BIAS: "DC BIAS",
    Reason.OUTSIDE_BASELINE: "OUTSIDE BASELINE",
    Reason.NO_DATA: "NO DATA",
    Reason.SKIPPED: "SKIPPED",
    Reason.STARTING: "STARTING",
    Reason.OUT_OF_SERVICE: "OUT OF SERVICE",
    Reason.NO_CONTACT: "NO CONTACT",
}


def state_text(state: State, reason: Reason | None) -> str:
    return _OWN_WORDS[reason] if reason in _OWN_WORDS else state.replace("_", " ").upper()


def worst_first(assets: Iterable[AssetStatus]) -> list[AssetStatus]:
    """By condition, then those that wait for an operator, then those with any alarm."""

    def rank(asset: AssetStatus) -> tuple[int, bool, bool, str]:
        # Padded, so that T2 comes before T10.
        name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), asset.name.casefold())
        waiting = any(alarm.awaits_operator for alarm in asset.alarms)
        return WORST_FIRST.index(asset.condition.state), not waiting, not asset.alarms, name

    return sorted(assets, key=rank)
