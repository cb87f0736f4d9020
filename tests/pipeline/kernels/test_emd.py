import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PyEMD import CEEMDAN, EMD
from scipy.interpolate import CubicSpline
from scipy.signal import find_peaks

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels import noise, sifter
from humwatch.pipeline.kernels.emd import ceemdan, eemd, emd, iceemdan


def extrema(x):
    return find_peaks(x)[0], find_peaks(-x)[0]


def count_extrema(x):
    return sum(map(len, extrema(x)))


def envelope(x, own, other, outer):
    """Through one kind of extrema. `outer` is max for the upper envelope and min for the lower."""
    last = len(x) - 1
    knots = dict(zip(own, x[own], strict=True))
    turns = np.sort(np.r_[own, other])
    for edge, nearest in ((0, turns[:3]), (last, turns[::-1][:3])):
        knots |= {2 * edge - place: x[place] for place in nearest if place in own}
        if nearest[0] in other:
            knots[edge] = outer(x[edge], x[nearest[1]])
    places = sorted(knots)
    return CubicSpline(places, [knots[place] for place in places], bc_type="natural")(np.arange(len(x)))


def first_imf(x, sifts):
    if count_extrema(x) < 3:
        return np.zeros_like(x)
    for _ in range(sifts):
        if count_extrema(x) >= 3:
            maxima, minima = extrema(x)
            x = x - (envelope(x, maxima, minima, max) + envelope(x, minima, maxima, min)) / 2
    return x


def plain_emd(x, sifts, count):
    imfs = []
    for _ in range(count):
        imfs.append(first_imf(x - sum(imfs), sifts))
    return np.array(imfs)


def signed_white(trials, length, seed):
    white = np.random.default_rng(seed).standard_normal((trials // 2, length), np.float32).astype(float)
    return [*white, *-white, *np.zeros((trials % 2, length))]


def mixture(length, seed=0):
    n = np.arange(length)
    return np.sin(0.31 * n) + 2 * np.sin(0.043 * n + 1) + 0.3 * np.random.default_rng(seed).standard_normal(length)


@given(st.integers(5, 400), st.integers(0, 1000), st.sampled_from([0, 1, 2]), st.booleans())
def test_one_sift_follows_the_equations(length, seed, integrations, quantised):
    x = np.random.default_rng(seed).standard_normal(length)
    for _ in range(integrations):
        x = np.cumsum(x - x.mean())
    x = np.round(2 * x / x.std()) if quantised else x
    result = emd(x, sifts=1, max_imfs=1)
    expected = first_imf(x, 1)
    assert np.abs(result.imfs.sum(0) - expected).max() <= 1e-5 * max(np.abs(x).max(), np.abs(expected).max())


def test_very_uneven_knots_follow_the_equations():
    gaps = np.tile(np.round(1.45 ** np.r_[0:18, 18:0:-1]).astype(int), 2)
    places = np.cumsum(gaps)
    heights = np.random.default_rng(0).uniform(0.2, 1, len(places)) * (-1) ** np.arange(len(places))
    x = np.interp(np.arange(places[-1]), places, heights)
    expected = first_imf(x, 1)
    assert np.abs(emd(x, 1, 1).imfs[0] - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize("length", [64, 997, 2000])
def test_emd_follows_the_equations(length):
    errors = []
    for seed in range(8):
        x = mixture(length, seed)
        result = emd(x)
        errors.append(np.abs(result.imfs - plain_emd(x, 10, result.imf_count)).max(1))
        assert errors[-1][:3].max() < 1e-5
    # On a slow, flat crest float32 may pick the neighbouring sample, and all later IMFs then differ a little.
    assert np.mean(np.concatenate(errors) < 1e-5) > 0.75


@pytest.mark.parametrize("trials", [4, 5])
def test_eemd_follows_the_equations(trials):
    x = mixture(400)
    result = eemd(x, trials, 0.3, 4, None, 7)
    copies = [x + 0.3 * x.std() * white for white in signed_white(trials, len(x), 7)]
    expected = np.mean([plain_emd(copy, 4, result.imf_count + 1) for copy in copies], axis=0)
    assert np.abs(result.imfs - expected[:-1]).max() < 1e-4
    assert not expected[-1].any()


@pytest.mark.parametrize("trials", [4, 5])
def test_ceemdan_follows_the_equations(trials):
    residue = x = mixture(400)
    noises = [
        [white, *(mode / (mode.std() or 1) for mode in plain_emd(white, 4, 4))]
        for white in signed_white(trials, len(x), 7)
    ]
    result = ceemdan(x, trials, 0.3, 4, 5, 7)
    assert result.imf_count == 5
    for stage, imf in enumerate(result.imfs):
        expected = np.mean([first_imf(residue + 0.3 * residue.std() * each[stage], 4) for each in noises], axis=0)
        assert np.abs(imf - expected).max() < 1e-4
        residue = residue - expected


@pytest.mark.parametrize("trials", [4, 5])
def test_iceemdan_follows_the_equations(trials):
    residue = x = mixture(400)
    noises = [plain_emd(white, 4, 5) for white in signed_white(trials, len(x), 7)]
    result = iceemdan(x, trials, 0.3, 4, 5, 7)
    assert result.imf_count == 5
    for stage, imf in enumerate(result.imfs):
        betas = [0.3 * residue.std() / ((each[0].std() or 1) if stage == 0 else 1) for each in noises]
        copies = [residue + beta * each[stage] for beta, each in zip(betas, noises, strict=True)]
        local_mean = np.mean([copy - first_imf(copy, 4) for copy in copies], axis=0)
        assert np.abs(imf - (residue - local_mean)).max() < 1e-4
        residue = local_mean


def test_iceemdan_agrees_with_emd_signal_away_from_the_ends():
    x = mixture(4000)
    peer = CEEMDAN(4, 0.2, EMD(FIXE=10), parallel=False, beta_progress=False)
    # It scales all of the noise's IMFs or none, and the paper scales the first alone.
    noises = [plain_emd(white, 10, 3) for white in signed_white(4, len(x), 0)]
    peer._decompose_noise = lambda: [np.vstack([imfs[0] / imfs[0].std(), imfs[1:]]) for imfs in noises]
    errors = np.abs(iceemdan(x, 4, max_imfs=3).imfs - peer(x, max_imf=3)[:3])[:, 1000:-1000]
    # Where two samples nearly tie, float32 may pick the other as the extremum.
    assert np.quantile(errors, 0.9, axis=1).max() < 1e-4
    assert errors.max() < 0.02


def test_agrees_with_emd_signal_away_from_the_ends():
    x = mixture(6000)
    expected = EMD(FIXE=10).emd(x, max_imf=3)[:3]
    assert np.abs(emd(x).imfs[:3] - expected)[:, 1000:-1000].max() < 1e-4


def test_a_sine_is_one_imf_and_a_ramp_is_none():
    x = np.sin(np.arange(2000) * 2 * np.pi / 40)
    result = emd(x + 5)
    assert result.imfs.shape == (1, 2000)
    assert np.abs(result.imfs[0] - x).max() < 1e-6
    ramp = emd(np.arange(100.0))
    assert ramp.imfs.shape == (0, 100)
    assert np.array_equal(ramp.residual, np.arange(100.0))


@pytest.mark.parametrize("method", [emd, eemd, ceemdan, iceemdan])
def test_the_papers_test_signal_leaves_a_slow_trend(method):
    time = np.arange(4000) / 1000
    clean = np.sin(20 * np.pi * time) + np.sin(30 * np.pi * time) + np.exp(-2 * time) * np.sin(50 * np.pi * time)
    x = clean + np.random.default_rng(1).normal(0, 0.6, len(time)) + time
    result = method(x)
    assert np.abs(result.imfs.sum(0) + result.residual - x).max() < 1e-10
    assert count_extrema(result.residual) <= 2
    assert np.corrcoef(result.residual, time)[0, 1] > 0.95


def test_rounding_error_makes_no_extrema_in_the_slow_imfs_of_a_long_series():
    result = emd(np.random.default_rng(0).standard_normal(300_000))
    counts = np.array([count_extrema(imf) for imf in result.imfs])
    assert 14 <= len(counts) <= 19
    assert np.all(np.diff(counts[:12]) < 0)
    assert count_extrema(result.residual) <= 2


def test_ceemdan_parts_a_burst_from_its_carrier_where_emd_mixes_them():
    n = np.arange(2000)
    carrier = np.sin(2 * np.pi * n / 200)
    x = carrier + 0.2 * np.sin(2 * np.pi * n / 8) * (n % 500 < 80)

    def best_match(result):
        return max(np.corrcoef(imf, carrier)[0, 1] for imf in result.imfs)

    assert best_match(ceemdan(x)) > 0.99 > 0.9 > best_match(emd(x))


@pytest.mark.parametrize("method", [emd, eemd, ceemdan, iceemdan])
def test_max_imfs_only_cuts_the_list_short(method):
    x = mixture(1000)
    assert np.array_equal(method(x, max_imfs=3).imfs, method(x).imfs[:3])


@pytest.mark.parametrize("method", [eemd, ceemdan, iceemdan])
def test_the_seed_alone_fixes_the_noise(method, monkeypatch):
    x = mixture(700)
    expected = method(x, trials=21, seed=3, threads=1).imfs
    assert not np.array_equal(method(x, trials=21, seed=4).imfs[0], expected[0])
    assert np.array_equal(method(x, trials=21, seed=3, threads=2).imfs, expected)
    # As for a long series: the noise is not kept, and the trials run a few at a time.
    noise._cache.clear()
    monkeypatch.setattr(noise, "CACHE_BYTES", 0)
    monkeypatch.setattr(sifter, "BLOCK_BYTES", 1)
    for threads in (1, 2):
        assert np.array_equal(method(x, trials=21, seed=3, threads=threads).imfs, expected)
    assert noise.cached_bytes() == 0


def test_the_noise_cache_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr(noise, "CACHE_BYTES", 300_000)
    for seed in range(100, 108):
        ceemdan(mixture(500), trials=10, seed=seed)
        assert 0 < noise.cached_bytes() <= 300_000


def test_a_batch_is_padded_to_its_longest_list():
    result = emd([mixture(500), np.ones(500)])
    assert result.imf_count.tolist() == [result.imfs.shape[1], 0]
    assert not result.imfs[1].any()


@pytest.mark.parametrize(
    "settings", [{"trials": 0}, {"noise": -0.1}, {"sifts": 0}, {"max_imfs": 0}, {"seed": -1}, {"threads": 1.5}]
)
@pytest.mark.parametrize("method", [eemd, ceemdan, iceemdan])
def test_bad_settings_are_named(method, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        method(mixture(100), **settings)


def test_too_much_work_is_refused():
    with pytest.raises(InputError, match="fewer trials"):
        ceemdan(np.zeros(100_000), trials=100_000)
