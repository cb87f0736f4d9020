"""Logs go to standard error, in every process."""

import logging
import sys

from humwatch.printing import printable


class _Stderr(logging.Handler):
    """Looks the stream up at each line, so that a live terminal view can take it over."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(printable(self.format(record), keep="\n"), file=sys.stderr, flush=True)
        except OSError:
            self.handleError(record)


def log_to_stderr() -> None:
    logging.basicConfig(format="%(message)s", handlers=[_Stderr()])
    logging.getLogger("humwatch").setLevel(logging.INFO)
