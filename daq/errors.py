"""The errors that a user can cause and fix. Their text is shown as it is, with no traceback."""


class HumwatchError(Exception):
    """Something a user can put right. The message names the cause and the fix."""


class InputError(HumwatchError, ValueError):
    """A bad argument, setting, file or message."""


class DeviceError(HumwatchError):
    """Hardware that is missing, busy or has stopped delivering."""


def cause_of(error: Exception) -> str:
    """For the middle of a sentence: with no error number, file name or full stop."""
    return ((error.strerror if isinstance(error, OSError) else None) or str(error)).rstrip(".")
