"""Small pieces of English that every part's messages need."""

DAYS_TO_MINUTES = ((86_400, "days"), (3600, "h"), (60, "min"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def in_words(code: str) -> str:
    return code.replace("_", " ").capitalize()


def in_fitting_unit(seconds: float, units: tuple[tuple[float, str], ...] = DAYS_TO_MINUTES) -> tuple[float, str]:
    """In the largest unit of which there are two or more."""
    size, unit = next((each for each in units if seconds >= 2 * each[0]), (1, "s"))
    return seconds / size, unit
