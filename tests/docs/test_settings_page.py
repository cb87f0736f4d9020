import runpy
from pathlib import Path

import pytest

from humwatch.daq.settings import Table

WRITER = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "settings_page.py"))


def test_the_page_is_current():
    assert WRITER["PAGE"].read_text(encoding="utf-8") == WRITER["page"](), "Run: python docs/settings_page.py"


def test_a_key_with_no_description_is_refused():
    assert WRITER["description"](Child, "inherited") == "It is described in the base."
    with pytest.raises(LookupError, match=r"Child\.bare has no description"):
        WRITER["key_rows"](Child)


class Base(Table):
    inherited: int = 0
    """It is described in the base."""


class Child(Base):
    bare: int = 0
