"""Keeps text as text when a spreadsheet opens a CSV file."""

FORMULA_STARTS = ("=", "+", "-", "@")


def spreadsheet_safe(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. Numbers pass unchanged."""
    if isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell
