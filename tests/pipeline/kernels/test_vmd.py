import modewise
import numpy as np
import pytest
import scipy.io
from vmdpy import VMD

from humwatch.daq.errors import InputError
from humwatch.pipeline.kernels.vmd import mvmd, vmd

HERTZ = np.array([120, 240, 360, 480])


def tones(length=2000, rate=2000, noise=0.0, hertz=HERTZ):
    time = (np.arange(length) + 0.5) / rate
    waves = np.cos(2 * np.pi * np.outer(hertz, time)) / np.arange(1, len(hertz) + 1)[:, None]
    return waves, waves.sum(0) + noise * np.random.default_rng(0).standard_normal(length)


def by_the_equations(x, alpha, tau, centres, iterations):
    """Algorithm 2 of the VMD paper, and for channels that of MVMD, on the complex spectrum of the mirrored signal."""
    length, half = x.shape[-1], x.shape[-1] // 2
    spectrum = np.fft.rfft(np.concatenate([x[..., :half][..., ::-1], x, x[..., half:][..., ::-1]], -1))[..., :length]
    frequency, centres = np.arange(length) / (2 * length), np.array(centres, float)
    modes, dual = np.zeros((len(centres), *x.shape), complex), 0
    for _ in range(iterations):
        for k in range(len(centres)):
            others = modes.sum(0) - modes[k]
            modes[k] = (spectrum - others + dual / 2) / (1 + alpha * (frequency - centres[k]) ** 2)
            centres[k] = (frequency * np.abs(modes[k]) ** 2).sum() / (np.abs(modes[k]) ** 2).sum()
        dual = dual + tau * (spectrum - modes.sum(0))
    waves = np.fft.irfft(modes[centres.argsort()], 2 * length)[..., half : half + length]
    return np.moveaxis(waves, 0, -2), np.sort(centres)


def assert_agrees_with_vmdpy(x, rate, modes, tau=0):
    expected, _, centres = VMD(x, 2000, tau, modes, 0, 1, 1e-11)
    assert len(centres) < 499, "vmdpy did not converge"
    result = vmd(x, rate=rate, modes=modes, tau=tau, tol=1e-11)
    assert result.converged
    assert np.abs(result.modes - expected[centres[-1].argsort()]).max() < 1e-4 * np.abs(x).max()
    assert result.center_hz == pytest.approx(np.sort(centres[-1]) * rate, abs=0.02)


@pytest.mark.parametrize(("noise", "tau"), [(0.05, 0), (0, 0.5)])
def test_agrees_with_vmdpy(noise, tau):
    assert_agrees_with_vmdpy(tones(noise=noise)[1], 2000, 4, tau)


def test_agrees_with_vmdpy_on_a_measured_bearing(public_data):
    x = scipy.io.loadmat(public_data / "cwru" / "IR007_0.mat")["X105_DE_time"][:3000, 0]
    assert_agrees_with_vmdpy(x, 12000, 4)


@pytest.mark.parametrize("length", [9, 1000, 1009, 2049, 5001])
@pytest.mark.parametrize("tau", [0, 0.3])
def test_follows_the_equations_at_any_length(length, tau):
    x = tones(length, noise=0.2)[1] + 0.3
    result = vmd(x, rate=2000, modes=3, alpha=700, tau=tau, start_hz=[400, 100, 250], tol=0, max_iter=25)
    modes, centres = by_the_equations(x, 700, tau, [0.2, 0.05, 0.125], 25)
    assert (result.iterations, result.converged) == (25, False)
    assert np.abs(result.modes - modes).max() < 1e-5 * np.abs(x).max()
    assert result.center_hz == pytest.approx(centres * 2000, abs=0.01)


def test_a_long_series_follows_the_equations_on_any_number_of_threads():
    x = tones(270_000, noise=0.2)[1]
    one, two = (vmd(x, rate=2000, modes=2, tau=0.3, tol=0, max_iter=4, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.modes, two.modes)
    assert np.abs(one.modes - by_the_equations(x, 2000, 0.3, [0, 0.25], 4)[0]).max() < 1e-5 * np.abs(x).max()
    assert vmd(x, rate=2000, start_hz=HERTZ).converged


@pytest.mark.parametrize(
    ("starts", "alpha", "tau"),
    [
        ([0, 0.125, 0.25, 0.375], 2000, 0),  # centres creep through most of the spectrum
        ([0.05, 0.055, 0.06, 0.3], 50, 0),  # wide filters, and several modes on one line
        ([0.058, 0.119, 0.3], 1e6, 0),  # filters of a few bins
        ([0.05, 0.1, 0.2], 2000, 1),
    ],
)
def test_the_bins_that_are_left_out_change_nothing(starts, alpha, tau):
    x = tones(3000, noise=0.05)[1]
    result = vmd(x, rate=1, modes=len(starts), alpha=alpha, tau=tau, start_hz=starts, tol=0, max_iter=120)
    modes, centres = by_the_equations(x, alpha, tau, starts, 120)
    assert np.abs(result.modes - modes).max() < 1e-5 * np.abs(x).max()
    assert result.center_hz == pytest.approx(centres, abs=1e-6)


def test_a_faint_tone_beside_a_loud_one_keeps_its_own_precision():
    waves, _ = tones(3000, hertz=[120, 700])
    x = waves[0] + 1e-4 * waves[1]
    result = vmd(x, rate=2000, modes=2, start_hz=[120, 650], tol=0, max_iter=60)
    assert np.abs(result.modes[1] - by_the_equations(x, 2000, 0, [0.06, 0.325], 60)[0][1]).max() < 1e-8


def axes(length=1500, seed=0):
    """Three channels that hold the same tones in different shares. The last lacks the first tone."""
    shares = np.array([[1, 0.5, 1], [-0.3, 2, 0.4], [0, 1, -1]])
    noise = np.random.default_rng(seed).normal(0, 0.05, (3, length))
    return shares @ tones(length, hertz=[120, 360, 700])[0] + noise


@pytest.mark.parametrize(("length", "tau"), [(31, 0), (1500, 0), (2049, 0.3)])
def test_mvmd_follows_the_equations(length, tau):
    x = axes(length)
    result = mvmd(x, rate=2000, modes=3, alpha=700, tau=tau, start_hz=[800, 100, 300], tol=0, max_iter=25)
    modes, centres = by_the_equations(x, 700, tau, [0.4, 0.05, 0.15], 25)
    assert np.abs(result.modes - modes).max() < 1e-5 * np.abs(x).max()
    assert result.center_hz == pytest.approx(centres * 2000, abs=0.01)
    assert np.abs(result.modes.sum(-2) + result.residual - x).max() < 1e-10


def test_mvmd_agrees_with_modewise():
    x = axes()
    expected = modewise.mvmd(x, 2000, 3, 2000, init="uniform", tau=0, tolerance=1e-300, max_iterations=100)
    result = mvmd(x, rate=2000, modes=3, tol=1e-11)
    assert result.converged is True
    assert result.center_hz == pytest.approx(expected.centre_frequencies_hz, abs=0.02)
    assert np.abs(result.modes - expected.modes.swapaxes(0, 1)).max() < 1e-4 * np.abs(x).max()


def test_mvmd_of_one_channel_is_vmd_and_a_silent_channel_changes_nothing():
    x = axes()[0]
    result, expected = mvmd([x, 0 * x], rate=2000), vmd(x, rate=2000)
    assert result.iterations == expected.iterations
    assert np.abs(result.modes[0] - expected.modes).max() < 1e-6
    assert not result.modes[1].any()


def test_mvmd_treats_each_window_of_a_batch_alone():
    batch = np.array([axes(seed=seed) for seed in range(4)])
    together = mvmd(batch, rate=2000, modes=2)
    assert (together.center_hz.shape, together.iterations.shape) == ((4, 2), (4,))
    for window, modes in zip(batch, together.modes, strict=True):
        assert np.array_equal(mvmd(window, rate=2000, modes=2).modes, modes)


def test_mvmd_asks_for_channels():
    with pytest.raises(InputError, match=r"shaped \(channels, samples\), not \(1500,\)"):
        mvmd(axes()[0], rate=2000)


def test_clean_tones_come_apart_and_leave_no_residual():
    waves, x = tones()
    result = vmd(x, rate=2000, start_hz=HERTZ[::-1] + 15)
    assert result.converged is True
    assert result.center_hz == pytest.approx(HERTZ, abs=0.01)
    assert np.abs(result.modes - waves).max() < 1e-3
    assert np.abs(result.residual).max() < 1e-5
    assert (result.modes**2).sum(1) == pytest.approx(len(x) / 2 / np.arange(1, 5) ** 2, rel=1e-3)


def test_more_modes_than_tones_still_converges():
    result = vmd(tones(hertz=[250])[1], rate=2000)
    assert result.converged
    assert np.abs(result.residual).max() < 1e-5


def test_each_series_reports_its_own_convergence():
    x = np.stack([tones()[1], np.random.default_rng(0).standard_normal(2000)])
    result = vmd(x, rate=2000, start_hz=HERTZ, max_iter=30)
    assert result.converged.tolist() == [True, False]
    assert result.iterations[0] < result.iterations[1] == 30


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 0}, "rate"),
        ({"rate": "6k"}, "rate"),
        ({"modes": 0}, "modes"),
        ({"modes": 2.5}, "modes"),
        ({"alpha": np.nan}, "alpha"),
        ({"tau": -1}, "tau"),
        ({"tol": -1e-7}, "tol"),
        ({"max_iter": 0}, "max_iter"),
        ({"threads": 0}, "threads"),
        ({"start_hz": [1, 2]}, "each of the 4 modes, but has 2"),
        ({"start_hz": [1, 2, 3, 1001]}, "0 to 1000 Hz"),
        ({"start_hz": [1, 2, 3, np.nan]}, "0 to 1000 Hz"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        vmd(tones()[1], **{"rate": 2000} | settings)
