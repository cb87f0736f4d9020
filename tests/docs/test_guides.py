"""CI follows the guides themselves, with .ci/guides.py. This checks that it misses none, and that it can fail."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLLOWER = runpy.run_path(str(ROOT / ".ci" / "guides.py"))


def test_every_guide_is_followed_and_every_note_stands_before_a_block():
    guides = [path for path in FOLLOWER["GUIDES"].iterdir() if path.suffix in (".md", ".ipynb")]
    assert {path.name for path in guides} == {name for names in FOLLOWER["JOURNEYS"].values() for name in names}
    for text in (path.read_text("utf-8") for path in guides):
        assert text.count("<!-- ci:") == sum(bool(note) for note, *_ in FOLLOWER["BLOCK"].findall(text))


def test_every_alarm_has_its_row():
    def first_column(name):
        page = (ROOT / "docs" / name).read_text("utf-8")
        table = page[page.index("| Alarm |") :].partition("\n\n")[0]
        return set(re.findall(r"^\| `(.+?)`", table, re.MULTILINE))

    assert first_column("guides/alarm.md") == first_column("alarms.md") != set()


def test_a_command_that_fails_stops_the_guide_whatever_it_prints():
    with FOLLOWER["Reader"]() as reader, pytest.raises(SystemExit, match="ended with 2"):
        reader.follow("```console\n$ humwatch init --no-such-option\n...\n```\n")


@pytest.mark.parametrize(
    ("shown", "printed", "vary", "fits"),
    [
        ("2027-01-02 08:00:00 UTC  in\nsite/x", "2030-05-06 09:10:11 UTC in site\\x\r\n", False, True),
        ("Missed 0 of 60", "Measuring files: 3 of 15\nMissed 0 of 60", False, True),
        ("Missed 0 of 60", "Missed 6 of 60", False, False),
        ("Missed 0 of 60", "Missed 6 of 60", True, True),
        ("HEALTHY", "HEALTHY\nA warning", True, False),
        ("", "A warning", True, False),
        ("T1 ... FAULT\n...", "T1 is at FAULT since noon", False, True),
        ("T1 ... FAULT\n...", "T1 is HEALTHY", True, False),
    ],
)
def test_an_output_fits_only_if_it_says_the_same(shown, printed, vary, fits):
    assert FOLLOWER["fits"](shown, printed, vary=vary) == fits
