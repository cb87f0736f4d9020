"""MATLAB and NumPy files."""

import numpy as np
import pytest
import scipy.io

import humwatch
from humwatch.daq.errors import InputError

DATA = np.random.default_rng(1).normal(size=(3, 2500)).astype(np.float32)
TIMES = np.arange(2500) / 1000


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"v": DATA, "Fs": 1000, "gains": [1.0, 2, 3]}, ("v_1", "v_2", "v_3")),
        ({"v": np.column_stack([TIMES, *DATA])}, ("v_2", "v_3", "v_4")),
        ({"run": {"t": TIMES, "acc": dict(zip("xyz", DATA, strict=True))}}, ("run.acc.x", "run.acc.y", "run.acc.z")),
        ({"s": {"data": DATA.T, "dt": 0.001, "channels": np.array(["x", "y", "z"], object)}}, ("x", "y", "z")),
        (
            {f"{k}_{name}": v for name, row in zip("xyz", DATA, strict=True) for k, v in (("time", TIMES), ("a", row))},
            ("a_x", "a_y", "a_z"),
        ),
        (
            {"S": {"x": {"increment": 0.001}, "y": {"v": DATA}, "info": {"name": np.array(["a", "b", "c"], object)}}},
            ("a", "b", "c"),
        ),
    ],
)
def test_matlab_signals_are_found_with_their_rate(tmp_path, variables, names):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    signal = humwatch.read(tmp_path / "a.mat")
    assert (signal.rate_hz, signal.channels) == (1000, names)
    np.testing.assert_array_equal(signal.data, DATA)


def test_numpy_files_are_read_but_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", DATA.T)
    np.testing.assert_array_equal(humwatch.read(tmp_path / "a.npy", rate=10).data, DATA)
    np.savez(tmp_path / "a.npz", x=DATA[0], short=DATA[1, :900], fs=np.array("unknown"))
    with pytest.raises(InputError, match=r"different lengths.*--channels"):
        humwatch.read(tmp_path / "a.npz", rate=10)
    np.savez(tmp_path / "b.npz", x=np.array([{}]))
    with pytest.raises(InputError, match="allow_pickle"):
        humwatch.read(tmp_path / "b.npz")


@pytest.mark.parametrize(
    "beside",
    [
        {"fs": "1000,0", "spectrum": DATA[1]},
        {"t1": np.arange(DATA.shape[1]) / 1000},
        {"time": np.datetime64("2026-03-14", "ms") + np.arange(DATA.shape[1])},
    ],
)
def test_arrays_may_have_dates_a_rate_as_text_or_a_spectrum_beside_them(tmp_path, beside):
    np.savez(tmp_path / "a.npz", x=DATA[0], **beside)
    signal = humwatch.read(tmp_path / "a.npz")
    assert (signal.rate_hz, signal.channels) == (1000, ("x",))


TONE = np.sin(2 * np.pi * 50 * TIMES)
BINS = np.arange(2500) * 0.4


@pytest.mark.parametrize("signal", [DATA[0], TONE], ids=["noise", "tone"])
@pytest.mark.parametrize(
    "spectrum",
    [
        lambda transform: {"f": BINS, "X": abs(transform)},
        lambda transform: {"f": BINS, "X": transform},
        lambda transform: {"f": BINS[:1251], "P1": abs(transform[:1251])},
        lambda transform: {"k": BINS[:1251], "level": 20 * np.log10(abs(transform[:1251]) + 1)},
        lambda transform: {"w": BINS - 500, "X": np.fft.fftshift(abs(transform) ** 2)},
        lambda transform: {"f": np.fft.fftfreq(2500, 0.001), "X": abs(transform), "phase": np.angle(transform)},
        lambda transform: {"f": np.arange(5000) / 10, "X": np.repeat(abs(transform), 2) + 50},
        lambda transform: {"X": abs(transform)},
    ],
)
def test_a_spectrum_beside_the_signal_is_left_out(tmp_path, signal, spectrum):
    scipy.io.savemat(tmp_path / "a.mat", {"x": signal, "fs": 1000} | spectrum(np.fft.fft(signal)))
    found = humwatch.read(tmp_path / "a.mat")
    np.testing.assert_array_equal(found.data, np.float32([signal]))
    assert "a spectrum or its frequencies" in found.notes[-1]


@pytest.mark.parametrize("beside", [{"f": BINS, "y": DATA[1]}, {"P1": abs(DATA[1, :1251])}])
def test_what_may_be_a_spectrum_needs_a_choice(tmp_path, beside):
    np.savez(path := tmp_path / "a.npz", x=DATA[0], fs=1000, **beside)
    with pytest.raises(InputError, match="--channels"):
        humwatch.read(path)
    np.testing.assert_array_equal(humwatch.read(path, channels="x").data, DATA[:1])


def test_a_variable_scales_counts(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.int16(DATA[0] * 1000), t=TIMES, scale=0.001)
    np.testing.assert_allclose(humwatch.read(tmp_path / "a.npz").data, DATA[:1], atol=1e-3)


def test_a_matlab_variable_can_be_chosen_and_an_object_is_no_signal(tmp_path):
    handle = np.array([0xDD000000, 2, 1, 1, 1, 1], np.uint32)
    scipy.io.savemat(
        path := tmp_path / "a.mat", {"a": DATA[0], "b": DATA[1, :99], "T": TIMES + 20, "t": TIMES, "tt": handle}
    )
    signal = humwatch.read(path, variable="a")
    assert (signal.rate_hz, signal.channels) == (1000, ("a",))
    assert signal.notes == ("Left out, as MATLAB objects, which only MATLAB can open: tt.",)
    assert humwatch.read(path, channels=["a", "T"]).channels == ("a", "T")
    scipy.io.savemat(path, {"run": {"tt": handle}, "gains": [1.0, 2.0]})
    with pytest.raises(InputError, match=r"run\.tt is a MATLAB object"):
        humwatch.read(path, rate=1000)


def test_a_matlab_unit_with_a_factor_beside_it_is_left_open(tmp_path):
    quantity = {"label": "g", "unit_transformation": {"factor": 0.102}}
    x_values = {"increment": 0.001, "quantity": {"label": "s"}}
    scipy.io.savemat(
        path := tmp_path / "a.mat", {"S": {"x_values": x_values, "y": {"v": DATA[0], "quantity": quantity}}}
    )
    assert (humwatch.read(path).units, humwatch.read(path, units="m/s2").units) == (("",), ("g",))
    scipy.io.savemat(path, {"S": {"x_values": x_values | {"quantity": {"label": "Hz"}}, "v": DATA[0]}})
    with pytest.raises(InputError, match="over frequency"):
        humwatch.read(path)


@pytest.mark.parametrize("name", "ijkn")
def test_a_letter_is_an_index_only_if_it_counts(tmp_path, name):
    np.savez(tmp_path / "counts.npz", x=DATA[0], fs=1000, **{name: np.arange(len(TIMES))})
    np.savez(tmp_path / "axis.npz", x=DATA[0], fs=1000, **{name: DATA[1]})
    assert humwatch.read(tmp_path / "counts.npz").channels == ("x",)
    assert humwatch.read(tmp_path / "axis.npz").channels == ("x", name)


def test_a_force_a_velocity_and_a_rectified_wave_are_no_spectrum(tmp_path):
    np.savez(tmp_path / "a.npz", F=DATA[0], w=np.sin(TIMES), y=abs(np.sin(2 * np.pi * 2.8 * TIMES)), fs=1000)
    assert humwatch.read(tmp_path / "a.npz").channels == ("F", "w", "y")
