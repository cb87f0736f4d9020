"""Lines that a program printed rather than tabulated, such as `09:26:53.120 -> x: 0.12, y: 0.31 g`.

They are read by their form: the words around the values must be the same in every line.
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from humwatch.daq.errors import InputError
from humwatch.daq.files.tables.grid import Row, are_comments
from humwatch.daq.files.units import is_known_unit, seconds_per

_STAMP = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ])?\d\d?:\d\d:\d\d(?:[.:]\d+)?(?:Z|[-+]\d\d:\d\d| ?[AP]M)?"
_NUMBER = r"[-+]?(?:\d+(?:MARK\d*)?(?:[eE][-+]?\d+)?|nan|inf|ovf)"
_LABEL = re.compile(r"""([^\W\d][\w/^ ]*?)\s*(?:[(\[]([^()\[\]]*)[)\]])?["']?\s*[:=]\s*$""")
_AFTER_STAMP = re.compile(r"\s*(?:\]:?|-*>|:|-)\s*")
# Marks around a line, which would make text of its first or last number.
_FRAMED = re.compile(r"[(\[{<>]|[^;]*,[^;]*,[^;]*;\s*$")
_UNIT = re.compile(r"\s*[(\[]?([^\s,;|()\[\]{}]+)[)\]]?")


@dataclass(frozen=True)
class LogForm:
    # It has a group for each value.
    pattern: str
    # None if the values have no labels, so that a line above may name them.
    titles: Row | None

    def split(self, line: str) -> Row:
        if found := re.match(self.pattern, line):
            return list(found.groups())
        if self.titles is not None:
            return [line.strip()]
        # It may be the titles, which the terminal has stamped too.
        words = re.sub(rf"^\W*{_STAMP}(?:{_AFTER_STAMP.pattern})?", "", line).strip()
        row = ["time"] * (_STAMP in self.pattern) + re.split(
            r"\s*[,;\t]\s*" if re.search("[,;\t]", words) else " +", words
        )
        return row if len(row) == re.compile(self.pattern).groups and words else [line.strip()]

    def cells(self, lines: pl.Series) -> pl.DataFrame:
        """A line of another form comes whole in the first column, where it is reported as no number."""
        frame = lines.str.extract_groups(self.pattern).struct.unnest()
        frame.columns = list(map(str, range(frame.width)))
        return frame.with_columns(pl.col("0").fill_null(pl.when(~are_comments(lines)).then(lines.str.strip_chars())))


def log_form(path: Path, lines: list[str]) -> LogForm | None:
    """None for the rows of a plain table."""
    if sum(":" in line or "=" in line or bool(_FRAMED.match(line)) for line in lines) * 2 <= len(lines):
        return None
    for mark in (",", r"\."):
        number = _NUMBER.replace("MARK", mark)
        value = re.compile(rf"(?<![\w^.+-])(?:{_STAMP}|{number}(?![a-z]*\d*[:=]))")
        forms = Counter(tuple(" ".join(gap.split()) for gap in value.split(line)) for line in lines)
        gaps, count = forms.most_common(1)[0]
        example = next(line for line in lines if tuple(" ".join(gap.split()) for gap in value.split(line)) == gaps)
        is_stamp = [bool(re.fullmatch(_STAMP, found)) for found in value.findall(example)]
        labels = [_LABEL.search(gap) for gap in gaps[:-1]]
        numbers = [label for label, stamp in zip(labels, is_stamp, strict=True) if not stamp]
        # A comma is a decimal mark only if that leaves every number with its label.
        if mark == "," and not (numbers and all(numbers) and "." not in "".join(gaps) and count * 2 > len(lines)):
            continue
        # In a table, a name such as "d4:1f" looks like a label and its value, but that never changes.
        varies = [len(set(values)) > 1 for values in zip(*map(value.findall, lines), strict=False)]
        is_labelled = any(numbers) and (all(numbers) or any(map(all, zip(labels, varies, strict=False))))
        is_framed = _FRAMED.match(example) and not any(is_stamp) and not re.search(r"\w", "".join(gaps))
        if not (is_labelled or is_framed or _is_stamped(gaps, is_stamp, value.findall(example))):
            return None
        if count < 0.7 * len(lines):
            if len(forms) > 8:
                return None
            raise InputError(
                f"{path} has lines of several forms in turn, such as {example.strip()[:60]!r}. They may be of several "
                "sensors. Keep the lines of one form, or print all values of a sample on one line."
            )
        groups = [f"({_STAMP if stamp else number})" for stamp in is_stamp] + ["$"]
        pattern = "^" + "".join(_literal(gap, inner=0 < at < len(is_stamp)) + groups[at] for at, gap in enumerate(gaps))
        return LogForm(pattern, _titles(gaps, is_stamp) if any(numbers) else None)
    return None


def _is_stamped(gaps: tuple[str, ...], is_stamp: list[bool], values: list[str]) -> bool:
    """Whether a terminal has put its time before each line, parted otherwise than the values are."""
    if len(is_stamp) < 2 or not is_stamp[0] or len(set(gaps[2:-1])) > 1:
        return False
    # After a blank, "0,5" alone is one number.
    has_several = len(values) > 3 or (len(values) == 3 and "." in values[1])
    return bool(_AFTER_STAMP.fullmatch(gaps[1]) or (not gaps[1] and has_several and gaps[2] in (",", ";")))


def _literal(gap: str, *, inner: bool) -> str:
    if not gap:
        return r"\s+" if inner else r"\s*"
    return r"\s*".join(["", *(re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", word) for word in gap.split()), ""])


def _titles(gaps: tuple[str, ...], is_stamp: list[bool]) -> Row:
    units, labels = [], []
    for at, gap in enumerate(gaps):
        # What follows a value is its unit, unless it is the next label: "g" in "g: 0.1".
        found = _UNIT.match(gap) if at else None
        is_unit = found and is_known_unit(found[1]) and not re.match(r"\s*[:=]", gap[found.end() :])
        units.append(found[1] if found and is_unit else "")
        labels.append(_LABEL.search(gap[found.end() :] if found and is_unit else gap))
    # A single unit at the end of the line is that of all its values.
    shared = units[-1] if not any(units[:-1]) and not seconds_per(units[-1]) else ""
    titles = []
    for label, unit, stamp in zip(labels, units[1:], is_stamp, strict=False):
        name = label[1] if label else ""
        is_time = stamp or name.casefold() in ("t", "time") or seconds_per(name)
        unit = unit or (label and label[2]) or ("" if is_time else shared)
        titles.append(f"{name} ({unit})" if unit and name else name)
    # A label before several bare values, as in "acc: 1, 2, 3", is not the name of the first alone.
    is_bare = [not label and not stamp for label, stamp in zip(labels, is_stamp, strict=False)]
    return ["" if bare else title for title, bare in zip(titles, [*is_bare[1:], False], strict=True)]
