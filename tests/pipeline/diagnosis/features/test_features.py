import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humwatch.pipeline.diagnosis.features.fingerprint import Layout, fingerprints
from humwatch.pipeline.diagnosis.features.imfs import choose_imfs
from humwatch.pipeline.diagnosis.features.spectrum import line_orders, spectrum_of, track_mains
from humwatch.pipeline.diagnosis.features.statistics import crest_factor, energy, kurtosis

SECONDS = np.arange(6000) / 6000
NOISE = np.random.default_rng(0).normal(0, 1e-3, 6000)
LAYOUT = Layout(1, 6000, 1.0, 60, 64)


def fingerprint(data, layout):
    return fingerprints(data[None], spectrum_of(data[None], layout.rate_hz), layout)[0][0]


def tone(hz, rms=1.0, phase=0.0):
    return rms * np.sqrt(2) * np.sin(2 * np.pi * hz * SECONDS + phase)


def parts_of(signal):
    return LAYOUT.split(fingerprint(signal[None], LAYOUT))


def test_statistics_of_a_sine():
    sine = 3 * np.sin(2 * np.pi * 100 * SECONDS)
    assert (energy(sine), kurtosis(sine), crest_factor(sine)) == pytest.approx((6000 * 9 / 2, 1.5, np.sqrt(2)))
    assert kurtosis(np.ones(10)) == 0


@given(st.floats(59.5, 60.5), st.sets(st.integers(1, 20), min_size=1, max_size=5), st.floats(0, 6))
def test_the_mains_is_found_from_whichever_lines_there_are(mains, orders, phase):
    signal = sum(tone(order * mains, 1 / order, phase * order) for order in orders) + NOISE
    assert track_mains(spectrum_of(signal[None], 6000), 60, line_orders(6000, 1, 60)) == pytest.approx(mains, abs=1e-3)


@pytest.mark.parametrize("mains", [59.6, 59.975, 60, 60.25])
def test_lines_bands_and_indicators_keep_their_values_as_the_mains_drifts(mains):
    lines, bands, indicators = parts_of(tone(2 * mains, 0.4) + tone(4 * mains, 0.3) + tone(20 * mains, 0.01) + NOISE)
    assert np.exp(lines[0, [1, 3, 19]]) == pytest.approx([0.4, 0.3, 0.01], rel=0.003)
    assert np.sqrt(np.exp(2 * bands).sum()) == pytest.approx(1e-3, rel=0.06)
    named = dict(zip(LAYOUT.indicators, indicators[0], strict=True))
    assert np.exp([named["RMS"], named["2f share"], named["THD"]]) == pytest.approx([0.5, 0.64, 0.75], rel=0.01)
    assert named["frequency complexity"] == pytest.approx(-(0.64 * np.log(0.64) + 0.36 * np.log(0.36)), abs=0.01)


def test_odd_lines_raise_the_odd_even_ratio():
    indicators = parts_of(tone(120) + tone(180, 0.5) + NOISE)[2]
    assert np.exp(indicators[0, LAYOUT.indicators.index("odd/even ratio")]) == pytest.approx(0.5, rel=0.05)


@given(
    st.sampled_from([100, 400, 1000, 6000.6, 48000]),
    st.integers(64, 3000),
    st.sampled_from([None, 50, 60]),
    st.integers(1, 4),
)
def test_any_window_gives_the_promised_number_of_finite_features(rate, samples, mains, axes):
    layout = Layout(axes, rate, samples / rate, mains, 64)
    data = np.random.default_rng(samples).normal(size=(axes, samples))
    features = fingerprint(data, layout)
    assert features.shape == (layout.size,) and np.isfinite(features).all()


def test_the_best_correlated_imfs_are_chosen_from_high_frequency_to_low():
    imfs = np.array([tone(900, 0.1), tone(400, 0.5), tone(200, 0.2), tone(100, 1), tone(10, 0.7)])
    choice = choose_imfs(imfs, imfs.sum(axis=0), 3)
    assert choice.positions.tolist() == [1, 3, 4]
    assert choice.correlations == pytest.approx(np.array([0.1, 0.5, 0.2, 1, 0.7]) / np.sqrt(1.79))
    assert choice.over_threshold == 3
    assert choose_imfs(imfs[:1], imfs[0], 3).imfs.shape == (3, 6000)
