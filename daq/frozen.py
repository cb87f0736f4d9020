"""The base of our own messages and stored documents."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Frozen(BaseModel):
    """Checked when it is made, and never changed. Keys that a later release adds are passed over."""

    # Each process uses only some of the types, and builds their validators on first use.
    model_config = ConfigDict(frozen=True, defer_build=True, arbitrary_types_allowed=True, ser_json_inf_nan="constants")

    def as_json(self, **more: object) -> str:
        """One line, with the keys of `more` added."""
        return json.dumps(self.model_dump(mode="json") | more)

    def but(self, **changes: Any) -> Self:
        """A copy with other values, which are not checked. Their names are, since pydantic would let a typo pass."""
        if not changes.keys() <= self.__dict__.keys():
            raise TypeError(f"{type(self).__name__} has no {', '.join(changes.keys() - self.__dict__.keys())}.")
        return self.model_copy(update=changes)


# The default of a key that is left out of the JSON while it has no value.
ABSENT: Any = Field(default=None, exclude_if=lambda value: value is None)


def in_one_line(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'content'}: {first['msg']}."
    return str(error)
