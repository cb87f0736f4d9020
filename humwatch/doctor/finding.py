"""One line of the doctor's report."""

import shutil
import textwrap
from typing import Literal, NamedTuple

Status = Literal["ok", "advice", "problem"]


class Finding(NamedTuple):
    status: Status
    subject: str
    text: str

    def line(self) -> str:
        label = f"{self.status.upper() if self.status == 'problem' else self.status:<8} {self.subject:<8} "
        width = max(shutil.get_terminal_size((120, 24)).columns, 60)
        return textwrap.fill(
            self.text,
            width,
            initial_indent=label,
            subsequent_indent=" " * len(label),
            break_long_words=False,
            break_on_hyphens=False,
        )
