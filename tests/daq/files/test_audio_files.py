import struct

import numpy as np
import pytest
import soundfile

import humwatch
from humwatch.daq.errors import InputError
from humwatch.daq.files import tracks
from humwatch.daq.files.source import describe, read_windows

DATA = np.random.default_rng(1).normal(size=(3, 2500)).astype(np.float32)


def test_wav_marks_full_scale_as_clipped_and_reports_a_cut(tmp_path):
    counts = (DATA[0] * 1000).astype(np.int16)
    counts[[5, 6, 1500]] = 32767, -32768, 32767
    soundfile.write(path := tmp_path / "a.WAV", counts, 1000)
    assert [window.clipped for window in read_windows(path)] == [(2,), (1,)]
    assert not describe(path).cut_short
    path.write_bytes(path.read_bytes()[:-1000])
    assert (describe(path).samples, describe(path).cut_short) == (2000, True)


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
