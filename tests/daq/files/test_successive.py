"""Rows of successive samples are refused, and channels that only resemble each other are not."""

import numpy as np
import pytest

import humwatch
from humwatch.daq.errors import InputError


def hum(times, phases=0.0, tones=3):
    wave = sum(np.sin(n * (2 * np.pi * 100 * times + phases) + n) / n for n in range(1, tones + 1))
    return (wave + np.random.default_rng(0).normal(0, 0.003, wave.shape)).round(4)


def table(values, titles=""):
    return "\n".join([titles, *(",".join(map(str, row)) for row in values)])


@pytest.mark.parametrize(("width", "rate", "tones"), [(10, 1000, 2), (20, 1000, 3), (20, 2001, 3), (60, 6000, 5)])
def test_rows_of_whole_periods_are_no_channels(read, tmp_path, width, rate, tones):
    values = hum(np.arange(100 * width).reshape(-1, width) / rate, tones=tones)
    two_axes = np.stack([values, 1 - values / 3], axis=2).reshape(100, -1)
    for text in (table(values), table(two_axes, ",".join(f"x{n},y{n}" for n in range(width)))):
        with pytest.raises(InputError, match=f"{width} successive samples.*--channels"):
            read(text, rate=rate)
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=f"{width} successive samples"):
        humwatch.read(tmp_path / "a.npy", rate=rate)
    np.testing.assert_array_equal(read(table(values), rate=rate, channels="*").data, np.float32(values.T))


@pytest.mark.parametrize("count", [2, 4, 6, 9, 12, 16])
@pytest.mark.parametrize("rate", [1000, 6000, 50_000])
def test_correlated_channels_are_not_doubted(read, count, rate):
    times, places = np.arange(150)[:, None] / rate, np.arange(count)
    along_a_wall = hum(times, 0.05 * places)
    one_mode = hum(times, 0 * places) * np.sin(np.pi * (places + 1) / (count + 1))
    with_gravity = 0.02 * hum(times, places) + (places % 3 == 2)
    three_phases = hum(times, 2 * np.pi / 3 * places, tones=1)
    for values in (along_a_wall, one_mode, with_gravity, three_phases):
        signal = read(table(values), rate=rate, time_column="none")
        np.testing.assert_array_equal(signal.data, np.float32(values.T))
