"""Anything but a window that changes the alarms. A replay as recorded applies these again."""

import json
from typing import Literal, NamedTuple, Self, get_args

from pydantic.alias_generators import to_snake

from humwatch.daq.frozen import Frozen
from humwatch.pipeline.monitor.commands import Acknowledge, InService, Note, OutOfService, Shelve, Unshelve


class Tick(Frozen):
    """The clock goes on, and no window comes."""

    # None while none is due.
    silent_since: float | None


class Lapse(Frozen):
    """Raises the alarm of that key or, with no trouble, clears it."""

    # Version 1 knew only the first, and stored it as an action of that name with no key.
    key: Literal["recording", "unwatched"] = "recording"
    trouble: str | None


OperatorAction = Acknowledge | Shelve | Unshelve | Note | OutOfService | InService
Action = Tick | Lapse | OperatorAction
_ACTIONS = {to_snake(kind.__name__): kind for kind in get_args(Action)} | {"recording": Lapse}


class Entry(NamedTuple):
    time: float
    action: Action

    @property
    def name(self) -> str:
        return to_snake(type(self.action).__name__)

    def as_json(self) -> str:
        return self.action.as_json(action=self.name, time=self.time)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(fields.pop("time"), _ACTIONS[fields.pop("action")].model_validate(fields))
