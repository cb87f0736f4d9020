import pytest

import humwatch


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", name="signal.csv", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return humwatch.read(tmp_path / name, **options)

    return read
