from contextlib import closing

import comtrade
import numpy as np
import pytest

import humwatch
from humwatch.daq.errors import InputError
from humwatch.daq.files.source import FileSource, describe

COUNTS = np.random.default_rng(0).integers(-9000, 9000, (200, 2))
TYPES = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}
START = 1741944413.25


def record(kind, rates="1\n1000,200", ending=""):
    cfg = (
        f"Site,Relay,{2013 if ending else 1999}\n3,2A,1D\n1,IA,A,,A,0.01,0.5,0,-32767,32767,400,1,S\n"
        f"2,UA,A,,kV,0.002,0,0,-32767,32767,1,1,P\n1,TRIP,,,0\n50\n{rates}\n14/03/2025,09:26:53.250000\n"
        f"14/03/2025,09:26:53.300000\n{kind}\n2\n{ending}"
    )
    rows = [(n + 1, n * 500, *counts, n > 99) for n, counts in enumerate(COUNTS)]
    if kind == "ASCII":
        return cfg, "".join(",".join(f"{value:d}" for value in row) + "\r\n" for row in rows).encode() + b"\x1a"
    return cfg, np.array(rows, f"<u4,<u4,{TYPES[kind]},{TYPES[kind]},<u2").tobytes()


def saved(folder, cfg, data):
    (folder / "A.CFG").write_text(cfg)
    (folder / "A.DAT").write_bytes(data)
    return folder / "A.CFG"


@pytest.mark.parametrize("kind", ["ASCII", *TYPES])
@pytest.mark.parametrize("rates", ["1\n1000,200", "0\n0,200"])
def test_each_type_reads_as_the_library_reads_it(tmp_path, kind, rates):
    cfg, data = record(kind, rates)
    expected = np.array(comtrade.load(str(saved(tmp_path, cfg, data))).analog) * [[1], [1000]]
    single = f"--- file type: CFG ---\n{cfg}--- file type: HDR ---\nhi\n--- file type: DAT {kind}: {len(data)} ---\n"
    (tmp_path / "a.cff").write_bytes(single.encode() + data)
    for name in ("A.CFG", "A.DAT", "a.cff"):
        signal = humwatch.read(tmp_path / name)
        assert (signal.rate_hz, signal.channels, signal.units, signal.start_time) == (
            1000,
            ("IA", "UA"),
            ("A", "V"),
            START,
        )
        np.testing.assert_allclose(signal.data, expected, rtol=1e-6)


def test_a_cut_record_gains_no_zeros_and_a_marked_sample_is_missing(tmp_path):
    cfg, data = record("BINARY", ending="-5h30,-5h30\nB,3\n")
    found = describe(saved(tmp_path, cfg, data[:8] + b"\x00\x80" + data[10 : 14 * 150 + 5]))
    assert (found.samples, found.cut_short, found.channels[0].missing) == (150, True, 1)
    assert found.start_time == START + 5.5 * 3600


def test_the_first_revision_marks_a_missing_sample_with_six_nines(tmp_path):
    cfg, data = record("ASCII")
    cfg = cfg.replace(",1999", "").replace("14/03/2025", "03/14/25")
    data = data.replace(b"1,0,%d," % COUNTS[0, 0], b"1,0,999999,", 1)
    assert np.argwhere(np.isnan(humwatch.read(saved(tmp_path, cfg, data)).data)).tolist() == [[0, 0]]


def test_each_rate_is_a_run(tmp_path):
    with closing(FileSource(saved(tmp_path, *record("BINARY", "3\n1000,50\n1000,100\n250,200")))) as source:
        runs = [(run.stream.rate_hz, run.samples, round(run.stream.start_time - START, 3)) for run in source.runs]
        assert runs == [(1000, 100, 0), (250, 100, 0.1)]
        np.testing.assert_allclose(next(source.runs[1].read(0, 100)).data[1], COUNTS[100:, 1] * 2)


def test_samples_that_do_not_fit_the_configuration_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not fit"):
        describe(saved(tmp_path, record("BINARY")[0], record("BINARY32")[1]))
