import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import humwatch
from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import describe, read_windows
from humwatch.daq.files.tables import table
from humwatch.daq.files.tables import text as text_tables

ROWS = 300
X, Y = np.random.default_rng(0).normal(size=(2, ROWS)).round(4)


def rows(pattern, count=ROWS):
    return "".join(
        pattern.format(i=i, t=i / 1000, x=X[i], y=Y[i], clock=f"{i // 1000:02}.{i % 1000:03}") + "\n"
        for i in range(count)
    )


PLAIN = "time,x,y\n" + rows("{t},{x},{y}")


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "signal.csv").write_bytes(text.encode(encoding))
        return path

    return save


SAME_TABLE = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": PLAIN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": "time,x,y\n" + rows('"{t}","{x}","{y}"').replace(".", ","),
    "blanks": "#\n# time x y\n" + rows("  {t:.3f} {x:9.4f} {y:9.4f}"),
    "padded": "time, x, y\n" + rows("{t} , {x} , {y} "),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "empty rows": "\n" + PLAIN.replace("\n0.1,", "\n\n,,\n0.1,") + ",,\n\n",
    "title and footer": "Pump 3,,\nOperator,A. N.\nGain,1,1\n\n" + PLAIN + "Total,1,2\nEnd of data\n",
    "remarks": PLAIN.replace("y\n", "y\n# start\n").replace("\n0.1,", "\n# tap\n0.1,"),
    "typeset minus": PLAIN.replace("-", "\u2212"),
    "milliseconds": "Time [ms],x,y\n" + rows("{i},{x},{y}"),
    "unit in the name": "time_us,x,y\n" + rows("{i}000,{x},{y}"),
    "unit row": "t,x,y\nms,-,-\n" + rows("{i},{x},{y}"),
    "time last": "x,y,time\n" + rows("{x},{y},{t}"),
    "pandas index": ",time,x,y\n" + rows("{i},{t},{x},{y}"),
    "index and a stated rate": "Sample rate: 1 kHz\nn,x,y\n" + rows("{i},{x},{y}"),
    "stated interval": "# dt = 1 ms\nx,y\n" + rows("{x},{y}"),
    "index and increment": "X,x,y,Start,Increment,\nSequence,Volt,Volt,0,1e-3,\n" + rows("{i},{x},{y},"),
    "time of day": "clock,x,y\n" + rows("12:00:{clock},{x},{y}"),
    "text column": "time,x,note,y\n" + rows('{t},{x},"a,\nb",{y}'),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    signal = humwatch.read(saved(text))
    assert (signal.rate_hz, signal.channels, signal.gaps) == (1000, ("x", "y"), ())
    np.testing.assert_array_equal(signal.data, np.float32([X, Y]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_acceleration_becomes_g_in_any_encoding(saved, encoding):
    signal = humwatch.read(saved("t (s),x (m/s²),y (mg)\n" + rows("{t},{x},{y}"), encoding))
    assert signal.units == ("g", "g")
    np.testing.assert_allclose(signal.data, [X / 9.80665, Y / 1000], rtol=1e-6)


@pytest.mark.parametrize(
    ("stamp", "start_time"),
    [
        ("2026-03-14T10:00:{clock}Z", 1773482400),
        ("2026-03-14 12:00:{clock}+02:00", 1773482400),
        ("14.03.2026 10:00:{clock}", 1773482400),
        ("3/14/2026 10:00:{clock} PM", 1773482400 + 12 * 3600),
        ("14 Mar 2026,10:00:{clock}", 1773482400),
        ("1773482400{i:03}", 1773482400),
        ("03/04/2026 10:00:{clock}", None),
    ],
)
def test_dates_give_the_clock_unless_ambiguous(saved, stamp, start_time):
    signal = humwatch.read(saved("date," * ("," in stamp) + "time,x\n" + rows(stamp + ",{x}")))
    assert (signal.rate_hz, signal.channels, signal.start_time) == (1000, ("x",), start_time)


def test_a_time_of_day_runs_on_through_midnight(saved):
    stamps = [f"23:59:59.{i}" for i in range(850, 1000)] + [f"00:00:00.{i:03}" for i in range(150)]
    signal = humwatch.read(saved("time,x\n" + "".join(f"{stamp},{x}\n" for stamp, x in zip(stamps, X, strict=True))))
    assert (signal.rate_hz, signal.gaps, signal.data.shape) == (1000, (), (1, ROWS))


@pytest.mark.parametrize(
    "text",
    [
        rows("{x},{y}"),
        rows("{t},{x},{y}"),
        rows("{i},{x},{y}"),
        ",0,1\n" + rows("{i},{x},{y}"),
        "millis,a,b\n" + rows("{i},{x},{y}"),
    ],
    ids=range(5),
)
def test_an_unnamed_time_or_index_is_no_signal(saved, text):
    np.testing.assert_array_equal(humwatch.read(saved(text), rate=1000).data, np.float32([X, Y]))


def test_a_slow_wave_is_no_time_but_a_jittered_ramp_is(saved):
    waves = "".join(f"{np.cos(i / 100):.6f},{X[i]}\n" for i in range(ROWS))
    assert humwatch.read(saved(waves), rate=1000).channels == ("ch1", "ch2")
    jittered = humwatch.read(saved("".join(f"{(i + Y[i] / 20) / 1000:.6f},{X[i]}\n" for i in range(ROWS))))
    assert (jittered.rate_hz, jittered.data.shape) == (1000, (1, ROWS))


def test_one_column_with_decimal_commas_is_not_two(saved):
    np.testing.assert_array_equal(humwatch.read(saved(rows("{x}").replace(".", ",")), rate=50).data, np.float32([X]))


def test_a_sensitivity_turns_volts_into_g(saved):
    volts = "t (s),x (V),y (mV)\n" + rows("{t},{x},{y}")
    stated = humwatch.read(saved("Sensitivity (mV/g),100,50\n" + volts))
    np.testing.assert_allclose(stated.data, [X * 10, Y / 50], rtol=1e-6)
    assert humwatch.read(saved(volts)).units == ("V", "V")
    np.testing.assert_allclose(humwatch.read(saved(volts), sensitivity=100).data, [X * 10, Y / 100], rtol=1e-6)


def test_roles_follow_the_units_and_leave_something_to_analyse(saved):
    def roles(titles):
        found = describe(saved(f"time,{titles}\n" + rows("{t},{x},{y}")))
        return [(channel.role, channel.analysed_in) for channel in found.channels]

    assert roles("x (g),i (A)") == [("vibration", "g"), ("current", "A")]
    assert roles("a (A),b (mA)") == [("vibration", "A"), ("vibration", "A")]
    assert roles("x (mm/s),phase_a") == [("vibration", "mm/s"), ("vibration", "")]


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#N/A"])
@pytest.mark.parametrize("row", [0, 7, ROWS - 1])
def test_an_empty_cell_is_missing_and_not_zero(saved, cell, row):
    data = humwatch.read(saved(PLAIN.replace(f"{row / 1000},{X[row]},", f"{row / 1000},{cell},"))).data
    assert np.argwhere(np.isnan(data)).tolist() == [[0, row]]
    assert data.shape == (2, ROWS)


REFUSED = {
    "states no sample rate.*--rate": "x,y\n" + rows("{x},{y}"),
    "in what unit 'time'": "time,x\n" + rows("{i},{x}"),
    "line 2: '#DIV/0!'": PLAIN.replace("\n0.0,", "\n#DIV/0!,"),
    "line 2: 'about 0'": PLAIN.replace("\n0.0,", "\nabout 0,"),
    "line 103: '1.2x'": PLAIN.replace(f"\n0.1,{X[100]}", "\n\n0.1,1.2x"),
    "line 102: the row has more cells": PLAIN.replace("\n0.1,", "\n0.1,5,"),
    "line 2: '0.1257 g'.*--channels": "time,x,y\n" + rows("{t},{x} mg,{y}").replace(" mg", " g", 1),
    "backwards at line 302": PLAIN + rows("{t},{x},{y}"),
    "backwards at line 3": "time,x\n" + rows("-{t},{x}"),
    "decimals or thousands.*--decimal": "t\tx\n" + "0\t999\n1\t1,001\n" * 20,
    "2 titles over 4 columns": "x,y\n" + rows("{x:.3f},{y:.3f}").replace(".", ","),
    "first column is a frequency": "Frequency (Hz),level\n" + rows("{i},{x}"),
    "only numbers are times": "time\n" + rows("{t}"),
    "quotation mark": rows("{x}") + '"',
    "no table": "path,label\na.csv,healthy\n",
    "is binary": "\0\1\0\2\0\3\0\4" * 10,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(saved, cause):
    with pytest.raises(InputError, match=cause):
        humwatch.read(saved(REFUSED[cause]))


@pytest.mark.parametrize(("decimal", "second", "columns"), [("comma", 1.001, 1), ("point", 1001, 2)])
def test_the_decimal_mark_can_be_given(saved, decimal, second, columns):
    signal = humwatch.read(saved("x\ty\n" + "5\t990\n5\t1,001\n" * 20), rate=1, decimal=decimal, channels="y")
    assert signal.data[0, 1] == pytest.approx(second)
    assert len(humwatch.read(saved(rows("{x:.0f},{i}7{i}")), rate=1, decimal=decimal).channels) == columns


def test_a_contradicting_rate_is_refused(saved):
    with pytest.raises(InputError, match="sampled at 1000 S/s, but --rate says 2000"):
        humwatch.read(saved(PLAIN), rate=2000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_hole_is_a_gap_also_in_a_file_too_large_to_keep(saved, monkeypatch, encoding):
    monkeypatch.setattr(text_tables, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(table, "MAX_KEPT_BYTES", 0)
    values = np.tile(X, 4)
    text = "time,x\r\n" + "".join(f"{i / 1000},{values[i]}\r\n" for i in range(1200) if not 450 <= i < 600)
    windows = list(read_windows(saved(text, encoding), ReadOptions(window_seconds=0.2)))
    assert [(window.index, window.lost_samples) for window in windows] == [
        (0, 0),
        (1, 0),
        (2, 150),
        (3, 0),
        (4, 0),
        (5, 0),
    ]
    for window in windows:
        np.testing.assert_array_equal(window.data[0], np.float32(values[window.first_sample :][: window.data.shape[1]]))


@given(
    values=st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=8, max_size=30),
    separator=st.sampled_from(",;\t| "),
    decimal_comma=st.booleans(),
)
def test_any_numbers_come_back_exactly(tmp_path_factory, values, separator, decimal_comma):
    text = f"time{separator}x(g)\n" + "".join(f"{i / 100}{separator}{x!r}\n" for i, x in enumerate(values))
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_text(
        text.replace(".", ",") if decimal_comma and separator != "," else text
    )
    np.testing.assert_array_equal(humwatch.read(path).data, np.float32([values]))


@pytest.mark.parametrize(("row", "line"), [(0, "[23]"), (5, "7")])
def test_infinite_times_are_refused_by_their_line(saved, row, line):
    lines = PLAIN.splitlines()
    lines[1 + row : 3 + row] = ["1e999,1,2"] * 2
    with pytest.raises(InputError, match=f"missing or runs backwards at line {line}"):
        describe(saved("\n".join(lines)))


PIECES = ["1", "-0.5", "2,5", "1e999", ",", ";", "\t", " ", "\n", '"', "#", "time", "x (g)", "12:00:01", "fs=9", "nan"]


@given(edits=st.lists(st.tuples(st.integers(0, 250), st.integers(0, 40), st.sampled_from(PIECES)), max_size=6))
def test_a_mangled_table_is_read_or_refused_by_its_own_checks(tmp_path_factory, edits):
    text = "time,x,y\n" + rows("{t},{x},{y}", 12)
    for position, length, piece in edits:
        text = text[:position] + piece + text[position + length :]
    (path := tmp_path_factory.getbasetemp() / "mangled.csv").write_text(text)
    try:
        assert 0 < describe(path).samples <= text.count("\n") + 1
    except InputError as error:
        assert error.__cause__ is None
