"""The `humwatch` command's entry point."""

import atexit
import gc
import io
import os
import sys

from humwatch.daq.errors import HumwatchError


def main() -> None:
    # Our matrices are small, and idle BLAS threads spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The collector would spend a quarter of a short command going through the libraries, as they load and at the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the console's code page lacks must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    from humwatch.cli.app import app

    try:
        app(prog_name="humwatch")
    except (HumwatchError, OSError) as error:
        print(f"humwatch: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
