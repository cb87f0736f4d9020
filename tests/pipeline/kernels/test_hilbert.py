import modewise
import numpy as np
import pytest
from scipy.signal import hilbert

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels.emd import emd
from humwatch.pipeline.kernels.hilbert import hilbert_spectrum
from humwatch.pipeline.kernels.vmd import mvmd

RATE = 1000


def two_modes(length=1000):
    """A chirp from 53 Hz, and a tone of 311 Hz whose amplitude swings."""
    time = np.arange(length) / RATE
    chirp = 2 * np.cos(2 * np.pi * (53 * time + 40 * time**2))
    return np.array([chirp, (1 + 0.5 * np.sin(9 * time)) * np.cos(2 * np.pi * 311 * time + 1)])


@pytest.mark.parametrize(("length", "hop"), [(3, 1), (200, 1), (1009, 1), (1009, 100), (50, 10**30)])
def test_follows_the_equations(length, hop):
    modes = two_modes(length)
    analytic = hilbert(np.c_[modes, modes[:, ::-1]])[:, :length]
    hertz = np.gradient(np.unwrap(np.angle(analytic)), axis=1) * RATE / (2 * np.pi)
    parts = [slice(start, start + hop) for start in range(0, length, hop)]
    powers = [(hertz[:, part], np.abs(analytic[:, part]) ** 2 / hertz[0, part].size) for part in parts]
    expected = np.transpose([np.histogram(where, 7, (0, 300), weights=power)[0] for where, power in powers])
    result = hilbert_spectrum(modes, rate=RATE, bins=7, max_hz=300, hop=hop)
    assert result.amplitude == pytest.approx(np.abs(analytic), abs=1e-5)
    assert result.instantaneous_hz == pytest.approx(hertz, abs=0.01)
    assert result.power == pytest.approx(expected, abs=1e-4)
    assert result.frequency_hz == pytest.approx(np.linspace(0, 300, 15)[1::2])
    assert result.time_s == pytest.approx([np.arange(length)[part].mean() / RATE for part in parts])


def test_agrees_with_modewise():
    parts = modewise.vmd(two_modes().sum(0)[None], RATE, 2, 200, init="uniform")
    expected = modewise.hilbert_spectrum(modewise.hilbert(parts), 0, RATE / 2, 31)
    result = hilbert_spectrum(parts.modes.swapaxes(0, 1), rate=RATE, bins=31)
    assert result.frequency_hz == pytest.approx(expected.frequencies_hz)
    # It takes the step past the last sample into its mirror image, and we do not.
    assert np.abs(result.power - expected.power)[..., 1:-1].max() < 1e-4


def test_a_chirp_is_followed_through_its_decomposition():
    result = hilbert_spectrum(emd(two_modes().sum(0)), rate=RATE, bins=100, hop=50)
    assert result.frequency_hz[result.power.argmax(0)] == pytest.approx(53 + 80 * result.time_s, abs=5)


def test_a_series_gives_the_same_anywhere_in_a_batch_and_in_any_unit():
    parts = mvmd(np.random.default_rng(0).normal(size=(2, 3, 300)), rate=RATE, modes=5)
    together = hilbert_spectrum(parts, rate=RATE, bins=9)
    assert together.power.shape == (2, 3, 9, 300)
    for index in np.ndindex(2, 3):
        alone = hilbert_spectrum(parts.modes[index] * 2.0**-300, rate=RATE, bins=9, threads=1)
        assert np.array_equal(alone.power * 2.0**600, together.power[index])


@pytest.mark.parametrize("x", [np.zeros(50), emd(np.arange(50.0))])
def test_silence_and_a_series_without_imfs_have_no_power(x):
    result = hilbert_spectrum(x, rate=RATE)
    assert np.array_equal(result.power, np.zeros((128, 50)))
    assert not result.instantaneous_hz.any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 0}, "rate"),
        ({"bins": 0}, "bins"),
        ({"max_hz": -1}, "max_hz"),
        ({"hop": 0.5}, "hop"),
        ({"bins": 10**6}, "Raise hop"),
        ({"x": [1, np.nan, 2]}, r"x\[1\] is nan"),
        ({"x": [1, 1e200, 2]}, "smaller than 1e"),
        ({"x": [1, 2]}, "at least 3 samples"),
    ],
)
def test_bad_arguments_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        hilbert_spectrum(**{"x": two_modes(), "rate": RATE} | settings)
