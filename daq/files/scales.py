"""A scale factor that a file states beside its samples is applied or refused, or else a note tells of it."""

import re
from dataclasses import replace
from pathlib import Path

from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.tracks import Track
from humwatch.daq.files.units import is_any_unit

_FACTOR = re.compile(r"(?i)(?<![a-z])(?:(?:scal(?:e|ing)|cal\w*|conversion)[ _]?factors?|multipliers?)")
# These may as well be settings of the screen or the amplifier, which the samples already allow for.
_SETTING = re.compile(r"(?i)scal(?:e|ing)|^factor|gain|lsb|counts?(?:/| per)|(?:/|per[ _])count")
_OTHER = re.compile(r"(?i)div|full|time|horiz|crest|power|(?<![a-z])[hx][ _.]?(?:scal|fac|mul)")
_PER_COUNT = re.compile(r"(?i)([^\s(\[]+) ?(?:/|per[ _]) ?(?:lsb|counts?|bit|digit)")
_COUNTS_PER = re.compile(r"(?i)(?:lsb|counts?) ?(?:/|per[ _]) ?([^\s)\]]+)")


def scaled(
    path: Path,
    tracks: list[Track],
    settings: list[tuple[str, list[float]]],
    options: ReadOptions,
    notes: list[str],
    *,
    are_counts: bool,
) -> list[Track]:
    """Each setting has its words and its numbers. `are_counts` says that the samples are whole numbers."""
    found = [
        (words, numbers)
        for words, numbers in settings
        if (_FACTOR.search(words) or _SETTING.search(words)) and not _OTHER.search(words) and set(numbers) - {0, 1}
    ]
    if not found:
        return tracks
    words, numbers = max(found, key=lambda setting: bool(_FACTOR.search(setting[0])))
    stated = repr(" ".join([words, *map("{:g}".format, numbers)])[:80])
    times, over = _PER_COUNT.search(words), _COUNTS_PER.search(words)
    has_offset = any(re.search("(?i)offset|zero|intercept", text) and any(values) for text, values in settings)
    # With no unit to say so, only a factor below 1 is sure to multiply counts and not to divide them.
    has_sense = times or over or (max(map(abs, numbers)) < 1 and (_FACTOR.search(words) or words.lower() == "scale"))
    if are_counts and has_sense and len(found) == 1 and len(numbers) in (1, len(tracks)) and not has_offset:
        notes.append(f"The samples are whole numbers, and {stated} was applied to them.")
        unit = per[1] if (per := times or over) and is_any_unit(per[1]) else ""
        return [
            replace(track, scale=1 / number if over and number else number, unit=unit or track.unit)
            for track, number in zip(tracks, numbers * len(tracks), strict=False)
        ]
    # A factor as small as one count has been applied to samples that are not whole.
    is_open = _FACTOR.search(words) and (are_counts or max(map(abs, numbers)) > 0.01)
    claims_unit = are_counts and any(track.unit for track in tracks) and "gain" not in words.lower()
    if (is_open or claims_unit) and not options.units:
        raise InputError(
            f"{path} states {stated}, and does not show whether or how that applies to its samples. Save them scaled, "
            "or give --units with the unit that they are stored in, such as counts."
        )
    notes.append(f"The file's {stated} is not applied: the samples are read as they are stored.")
    return tracks
