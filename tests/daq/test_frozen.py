import pytest

from humwatch.daq.lifeline import News


def test_a_changed_copy_refuses_a_misspelled_name():
    assert News().but(windows=3) == News(windows=3)
    with pytest.raises(TypeError, match="News has no windws"):
        News().but(windws=3)
