"""TDMS, LabVIEW and UFF files, and what holds for every format."""

import csv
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
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import FileSource, describe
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


def test_the_shared_layouts(public_data):
    folder, refusals = public_data / "layouts", {}
    for case in csv.DictReader((folder / "expected.tsv").read_text("utf-8").splitlines(), delimiter="\t"):
        try:
            found = describe(
                folder / case["file"],
                ReadOptions(float(case["rate_hz"]) if case["options"] and case["channels"] else None),
            )
        except InputError as error:
            refusals[case["file"]] = str(error)
            continue
        assert found.rate_hz == pytest.approx(float(case["rate_hz"]), rel=0.03 if found.samples < 64 else 1e-9), case
        assert (found.samples, len(found.channels)) == (int(case["samples"]), case["channels"].count("|") + 1), case
        assert found.channels[0].std == pytest.approx(float(case["std_of_first_channel"]), rel=1e-4), case
        if case["units"].strip("|"):
            assert "|".join(channel.analysed_in for channel in found.channels) == case["units"], case
    causes = {
        "sensors_in_turn.csv": "column 2 (S1, S2, S3)",
        "mat_rate_named_freq.mat": "freq = 8000",
        "mat_object.mat": "MATLAB object",
        "scope_min_max_pairs.csv": "each time appears twice",
    }
    assert refusals.keys() == causes.keys()
    assert all(causes[name] in refusals[name] for name in causes)
