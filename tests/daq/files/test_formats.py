import struct
from itertools import pairwise

import numpy as np
import pytest
import scipy.io
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsFile, TdmsWriter

import humwatch
from humwatch.daq.errors import InputError
from humwatch.daq.files import tracks
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import FileSource, describe, read_windows
from humwatch.daq.source import Seekable, chunks_of

DATA = np.random.default_rng(1).normal(size=(3, 2500)).astype(np.float32)
TIMES = np.arange(2500) / 1000
WAVEFORM = {"wf_increment": 0.001, "unit_string": "g"}


def write_tdms(path, *segments):
    with TdmsWriter(path) as writer:
        for channels in segments:
            writer.write_segment([ChannelObject("run", *channel) for channel in channels])
    return path


@pytest.fixture
def tdms(tmp_path):
    return write_tdms(tmp_path / "a.tdms", [(name, row, WAVEFORM) for name, row in zip("xyz", DATA, strict=True)])


def test_a_file_is_a_seekable_source_with_a_stable_identity(tdms):
    source = FileSource(tdms, ReadOptions(channels=("z", "X")), kind="replay")
    stream = source.open()
    assert isinstance(source, Seekable)
    assert (stream.source, stream.start_time, source.duration_seconds) == ("replay", 0, 2.5)
    source.seek(1.7)
    assert source.position_seconds == 1
    np.testing.assert_array_equal(source.read().data, DATA[[2, 0], 1000:1100])
    source.seek(99)
    assert source.read() is None
    source.close()
    chunks = list(chunks_of(source))
    assert {chunk.stream for chunk in chunks} == {stream}
    np.testing.assert_array_equal(np.hstack([chunk.data for chunk in chunks]), DATA[[2, 0]])


def test_a_tdms_time_channel_gives_the_rate(tmp_path):
    stamps = np.datetime64("2026-03-14T10:00:00", "us") + np.arange(2500) * np.timedelta64(1, "ms")
    signal = humwatch.read(write_tdms(tmp_path / "a.tdms", [("Time", stamps), ("x", DATA[0])]))
    assert (signal.channels, signal.rate_hz, signal.start_time) == (("x",), 1000, 1773482400)


def test_tdms_volts_become_g_where_the_sensitivity_is_stated(tmp_path):
    stated = WAVEFORM | {"unit_string": "Volts", "Sensitivity": 100.0, "Sensitivity units": "mV/g"}
    signal = humwatch.read(write_tdms(tmp_path / "a.tdms", [("x", DATA[0], stated)]))
    np.testing.assert_allclose(signal.data, DATA[:1] * 10, rtol=1e-6)


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("cut", [0, 1001])
@pytest.mark.parametrize("chunks", [1, 3])
def test_large_tdms_chunks_are_sliced_as_nptdms_reads_them(tmp_path, monkeypatch, interleaved, cut, chunks):
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Linear"}
    scale |= {"NI_Scale[0]_Linear_Slope": 0.5, "NI_Scale[0]_Linear_Y_Intercept": 1.0}
    channels = [("raw", (DATA[0] * 100).astype(np.int16), WAVEFORM | scale), ("x", DATA[1], WAVEFORM)]
    content = bytearray(write_tdms(tmp_path / "a.tdms", channels).read_bytes())
    contents, version, length, offset = struct.unpack_from("<IIQQ", content, 4)
    if interleaved:
        content[28 + offset :] = np.rec.fromarrays([values for _, values, _ in channels]).tobytes()
    struct.pack_into("<IIQ", content, 4, contents | 32 * interleaved, version, offset + (length - offset) * chunks)
    content += content[28 + offset :] * (chunks - 1)
    (path := tmp_path / "b.tdms").write_bytes((content * 4)[: 4 * len(content) - cut])
    with monkeypatch.context() as patch:
        # Were we to fall back on npTDMS's own slicing, the test would compare it with itself.
        patch.delattr("nptdms.TdmsChannel.__getitem__")
        signal = humwatch.read(path, start=0.7)
    for row, channel in zip(signal.data, TdmsFile.read(path)["run"].channels(), strict=True):
        np.testing.assert_array_equal(row[: len(channel) - 700], np.float32(channel[700:]))
        assert np.isnan(row[len(channel) - 700 :]).all()
    assert describe(path).cut_short == bool(cut)


def test_wav_marks_full_scale_as_clipped_and_reports_a_cut(tmp_path):
    counts = (DATA[0] * 1000).astype(np.int16)
    counts[[5, 6, 1500]] = 32767, -32768, 32767
    soundfile.write(path := tmp_path / "a.WAV", counts, 1000)
    assert [window.clipped for window in read_windows(path)] == [(2,), (1,)]
    assert not describe(path).cut_short
    path.write_bytes(path.read_bytes()[:-1000])
    assert (describe(path).samples, describe(path).cut_short) == (2000, True)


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


def lvm(starts):
    text = "LabVIEW Measurement\t\nWriter_Version\t0.92\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n"
    for start in starts:
        text += f"\t\nChannels\t1\t\nY_Unit_Label\tg\t\nX0\t{start}\t\nDelta_X\t0,010000\t\n***End_of_Header***\t\t\n"
        text += "X_Value\tx\tComment\n" + "\t0,5\n" * 100
    return text


def test_lvm_segments_are_joined_and_a_pause_is_a_gap(tmp_path):
    (tmp_path / "a.lvm").write_text(lvm(["0,0", "1,0", "2,5"]))
    signal = humwatch.read(tmp_path / "a.lvm")
    assert (signal.rate_hz, signal.gaps, np.nansum(signal.data)) == (100, ((2, 0.5),), 150)
    assert [path.name for path in tmp_path.iterdir()] == ["a.lvm"]


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("declared", [0, 1200])
def test_a_wav_is_read_past_a_header_that_was_never_finished(tmp_path, subtype, declared):
    soundfile.write(path := tmp_path / "a.wav", DATA.T / 9, 1000, subtype)
    content, expected = bytearray(path.read_bytes()), humwatch.read(path).data
    for following in (b"LIST" + struct.pack("<I", 200) + bytes(range(200)), b"TAG" + b"x" * 125, bytes(512)):
        path.write_bytes(content + following)
        assert humwatch.read(path).data.shape == DATA.shape
    start = content.index(b"data") + 8
    struct.pack_into("<I", content, 4, start - 8 + declared * 3)
    struct.pack_into("<I", content, start - 4, declared * 3)
    (path := tmp_path / "a.rec").write_bytes(content)
    np.testing.assert_array_equal(humwatch.read(path).data, expected)
    assert "never finished" in describe(path).notes[0]


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_a_lossy_file_says_so_and_reads_alike_whole_and_in_pieces(tmp_path, monkeypatch, name):
    soundfile.write(path := tmp_path / name, np.tile(DATA[:2], 16).T / 9, 16_000)
    whole = soundfile.read(path, dtype="float32")[0].T
    assert "is lossy" in humwatch.read(path).notes[0]
    np.testing.assert_allclose(humwatch.read(path).data, whole, atol=1e-6)
    np.testing.assert_allclose(humwatch.read(path, start=1.7).data, whole[:, 27_200:], atol=1e-6)
    monkeypatch.setattr(tracks, "VALUES_PER_READ", 6000)
    np.testing.assert_allclose(np.hstack([window.data for window in read_windows(path)]), whole[:, :32_000], atol=1e-6)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    assert describe(path).cut_short
    assert np.isfinite(humwatch.read(path).data).all()


def test_an_mp3_that_states_no_length_is_read_to_its_end(tmp_path):
    soundfile.write(path := tmp_path / "a.mp3", np.r_[np.tile(DATA[0], 4) / 9, np.zeros(70_000)], 16_000)
    content = path.read_bytes()
    path.write_bytes(content[content.index(content[:2], 100) :])
    assert 80_000 <= humwatch.read(path).data.shape[1] < 83_000


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_recordings_that_were_joined_are_not_cut_to_the_first(tmp_path, name):
    path, parts = tmp_path / name, []
    for row in DATA[:2]:
        soundfile.write(path, np.tile(row, 4) / 9, 16_000)
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="several recordings end to end"):
        humwatch.read(path)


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


def test_a_force_a_velocity_and_a_rectified_wave_are_no_spectrum(tmp_path):
    np.savez(tmp_path / "a.npz", F=DATA[0], w=np.sin(TIMES), y=abs(np.sin(2 * np.pi * 2.8 * TIMES)), fs=1000)
    assert humwatch.read(tmp_path / "a.npz").channels == ("F", "w", "y")


def test_a_variable_scales_counts(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.int16(DATA[0] * 1000), t=TIMES, scale=0.001)
    np.testing.assert_allclose(humwatch.read(tmp_path / "a.npz").data, DATA[:1], atol=1e-3)


def test_an_lvm_that_an_editor_trimmed_and_renamed_keeps_its_channels(tmp_path):
    (tmp_path / "a.txt").write_text(
        "LabVIEW Measurement\nWriter_Version\t2\nX_Columns\tMulti\n***End_of_Header***\n\nChannels\t2\n"
        "Y_Unit_Label\tg\t\tV\nDelta_X\t0.01\t\t0.01\n***End_of_Header***\nX_Value\ta\tX_Value\tb\tComment\n"
        + "".join(f"{n / 100}\t{a}\t{n / 100}\t{b}\n" for n, (a, b) in enumerate(DATA[:2, :99].T))
    )
    signal = humwatch.read(tmp_path / "a.txt")
    assert (signal.rate_hz, signal.channels, signal.units) == (100, ("a", "b"), ("g", "V"))


def test_tdms_logic_lines_are_left_out(tmp_path):
    path = write_tdms(tmp_path / "a.tdms", [("x", DATA[0]), ("port0/line1", np.uint8(DATA[1] > 0))])
    assert humwatch.read(path, rate=1).channels == ("x",)


def test_tdms_previews_are_left_out_and_a_group_can_be_chosen(tmp_path):
    with TdmsWriter(path := tmp_path / "a.tdms") as writer:
        for group, every in (("small", 50), ("all", 1)):
            writer.write_segment([ChannelObject(group, "x", DATA[0, ::every].copy(), {"wf_increment": every / 1000})])
    signal = humwatch.read(path)
    assert (signal.channels, signal.notes) == (("all/x",), ("Left out, as a preview at a lower rate: small/x.",))
    assert humwatch.read(path, channels="small/x").rate_hz == humwatch.read(path, variable="small").rate_hz == 20


@given(lengths=st.lists(st.sampled_from([0, 3, 3, 3, 7]), min_size=1, max_size=12), start=st.integers(0, 8))
def test_tdms_segments_that_repeat_are_read_as_nptdms_reads_them(tmp_path_factory, lengths, start):
    cuts = np.cumsum([0, 9, *lengths])
    segments = [[("x", DATA[0, a:b]), ("y", DATA[1, a:b].astype(float))] for a, b in pairwise(cuts)]
    path = write_tdms(tmp_path_factory.getbasetemp() / "segments.tdms", *segments)
    np.testing.assert_array_equal(humwatch.read(path, rate=1, start=start).data, DATA[:2, start : cuts[-1]])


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


@pytest.mark.parametrize(("times", "rate"), [(np.tile(TIMES[:500], 5), 1000), (TIMES * 4, 250)])
def test_lvm_times_that_restart_or_contradict_the_header_are_noted(tmp_path, times, rate):
    text = "LabVIEW Measurement\t\nDecimal_Separator\t.\n***End_of_Header***\t\n\t\nChannels\t1\t\nDelta_X\t0.001\t\n"
    text += "***End_of_Header***\t\t\nX_Value\tx\tComment\n" + "".join(f"{time:f}\t0.5\n" for time in times)
    (tmp_path / "a.lvm").write_text(text)
    signal = humwatch.read(tmp_path / "a.lvm")
    assert (signal.rate_hz, signal.data.shape, signal.gaps) == (rate, (1, 2500), ())
    assert "X_Value" in signal.notes[0]


@pytest.fixture(scope="module")
def one_of_each(tmp_path_factory):
    folder, values = tmp_path_factory.mktemp("each"), DATA[0, :80]
    write_tdms(folder / "a.tdms", [("x", values, WAVEFORM)])
    soundfile.write(folder / "a.wav", values / 9, 1000)
    scipy.io.savemat(folder / "a.mat", {"x": values, "fs": 1000})
    np.savez(folder / "a.npz", x=values, fs=1000)
    (folder / "a.lvm").write_text(lvm(["0,0"]))
    return {path.suffix: path.read_bytes() for path in folder.iterdir()}


@given(suffix=st.sampled_from([".tdms", ".wav", ".mat", ".npz", ".lvm"]), share=st.floats(0, 1))
def test_a_cut_file_is_read_in_part_or_refused(tmp_path_factory, one_of_each, suffix, share):
    content = one_of_each[suffix]
    (path := tmp_path_factory.getbasetemp() / f"cut{suffix}").write_bytes(content[: int(share * len(content))])
    try:
        assert 0 < describe(path).samples <= 100
    except InputError as error:
        assert str(path) in str(error)


# The rate, the samples, and the first channel's name, unit and first value in that unit; or why the file is declined.
PUBLIC = {
    "csv/phyphox/2_2asztal1_130cm.csv": (100, 166, "Linear Acceleration x", "m/s^2", -2.781153202),
    "csv/phyphox/ios_export/Raw Data.csv": (100.0116, 3602, "Linear Acceleration x", "m/s^2", -3.049845558e-2),
    "csv/phyphox/ios_export/meta/device.csv": "no time history",
    "csv/phyphox/ios_export/meta/time.csv": "no time history",
    "csv/scope/DS1052E.csv": (5e8, 8192, "Voltage", "V", 1.72),
    "csv/scope/DS1054Z-A.csv": (2e9, 1200, "CH1", "Volt", 3.28),
    "csv/scope/DS1102E-D.csv": (5e5, 600, "CH1", "Volt", -1.28),
    "csv/scope/DS4024-A.csv": (5e5, 1356, "CH1", "Volt", 0.03125),
    "csv/scope/TEK0000.CSV": (5e5, 2500, "CH2", "V", -0.86),
    "csv/scope/rs_rtp_02.Wfm.csv": "--rate",
    "csv/scope/tek_analog_waveform.csv": (2.5e10, 50_000, "REF7", "V", -0.148),
    "lvm/long_single_header_multi_ch.lvm": (1024, 16_384, "F", "g", 0.05253),
    "lvm/multi_time_column.lvm": (51_200, 3, "Voltage", "Volts", -0.035229),
    "lvm/no_decimal_separator.lvm": (4000, 4, "ax", "g", -0.008807),
    "lvm/short.lvm": (25_600, 10, "Excitation (Trigger)", "Newtons", 0.914018),
    "lvm/with_comments.lvm": "not evenly sampled",
    "lvm/with_empty_fields.lvm": (1000, 7, "Dev0/Ai0", "", -0.011923),
    "mat/cwru/105_0.mat": "--rate",
    "mat/mat73/testfile5.mat": "hardly a time history",
    "tdms/nitdms/channeldata_2groups.tdms": "--rate",
    "tdms/nitdms/cooling_tower_pump.tdms": (5000, 10_000, "MIH", "g", None),
    "tdms/nitdms/example.tdms": (200_000, 4000, "NI_9775/ai0", "Volts", None),
    "tdms/nptdms/Digital_Input.tdms": (
        2000,
        20_000,
        "07/09/2012 06:58:23 PM - Digital Input - All Data/Dev1_port3_line7 - line 0",
        "",
        0,
    ),
    "uff58/pyuff/MPSTD_Set001_2024_10_08_10_27_07.uff": (3200, 222_400, "1+Z", "m/s2", None),
    "uff58/pyuff/Sample_UFF58b_bin.uff": (65_536, 79_292, "Mic 01", "Pa", None),
    "uff58/pyuff/dataset_milestone_in_header.uff": "declares 2,508,876 points and holds 42",
    "uff58/pyuff/non_ascii_header.uff": "a frequency response",
    "uff58/pyuff/sample_dataset58_psd.uff": "a power spectral density",
    "uff58/pyuff/uff55_translation.uff": "type 55",
    "wav/scipy/test-8000Hz-le-3ch-5S-24bit-rf64.wav": (8000, 5, "ch1", "", -1),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files(public_data, name):
    path = public_data / f"format-{name}"
    if isinstance(PUBLIC[name], str):
        with pytest.raises(InputError, match=PUBLIC[name]):
            describe(path)
        return
    rate, samples, channel, unit, first_value = PUBLIC[name]
    found = describe(path)
    assert (found.rate_hz, found.samples, found.gaps) == (pytest.approx(rate, rel=1e-6), samples, [])
    assert (found.channels[0].name, found.channels[0].unit) == (channel, unit)
    values = humwatch.read(path).data[0] * (9.80665 if unit.startswith("m/s") else 1)
    assert found.channels[0].std == pytest.approx(values.std(dtype=float), rel=1e-5)
    assert first_value is None or values[0] == pytest.approx(first_value)


def test_a_uff_file_needs_no_last_line_end_and_a_cut_one_says_so(public_data, tmp_path):
    content = (public_data / "format-uff58/pyuff/time-history-not-all-columns-filled.uff").read_bytes() * 2
    (path := tmp_path / "a.any").write_bytes(content.rstrip(b"\r\n"))
    assert (len(describe(path).channels), describe(path).cut_short) == (2, False)
    path.write_bytes(content[:-150])
    assert (len(describe(path).channels), describe(path).cut_short) == (1, True)


@pytest.mark.parametrize("name", ["testdouble_7.4_GLNX86.mat", "testhdf5_7.4_GLNX86.mat"])
def test_matlab_5_and_7_3_agree(public_data, name):
    data = humwatch.read(public_data / "format-mat" / "scipy" / name, rate=1).data
    np.testing.assert_allclose(data, [np.arange(9) * np.pi / 4], rtol=1e-6)
