"""Text as instruments save it. Each kind is written in several ways, and all hold the same two signals."""

import csv
import re

import numpy as np
import pytest

from humwatch.daq.errors import InputError
from humwatch.daq.files.tables import text as text_tables

ROWS = 700
X, Y = np.random.default_rng(0).normal(size=(2, ROWS)).round(3)


def rows(pattern, count=ROWS, start_ms=0):
    """At 1,000 S/s. The clock starts at 09:26:59."""

    def fields(i):
        whole, ms = divmod(start_ms + i, 1000)
        m, s = divmod(26 * 60 + 59 + whole, 60)
        clock = {"m": m, "s": s, "ms": ms, "whole": whole, "hms": f"09:{m}:{s:02}", "stamp": f"09:{m}:{s:02}.{ms:03}"}
        return clock | {
            "i": i,
            "t": i / 1000,
            "x": X[i % ROWS],
            "y": Y[i % ROWS],
            "crc": i * 7919 % 256,
            "bit": i // 50 % 2,
            "T": 20 + i / 1000,
        }

    return "".join(pattern.format(**fields(i)) + "\n" for i in range(count))


TXY = rows("{t},{x},{y}")
RATE = {"rate": 1000}
# The text, the channels with their units, and any options.
READ = {
    "numbered over units": ("x-axis,1,3\nsecond,Volt,Volt\n" + TXY, "1 V|3 V"),
    "numbered with no unit for the time": ("Time;1;2\n;V;V\n" + TXY.replace(",", ";"), "1 V|2 V"),
    "keyed rows": ("Channel name,top,side\nUnit,g,g\nCoupling,AC,DC\n" + TXY, "top g|side g"),
    "keyed rows with units last": (
        "Model,Q\nName,top,side\nY Unit,g,g\nX Unit,ms,ms\n" + rows("{i}.0,{x},{y}"),
        "top g|side g",
    ),
    "keyed rows and no times": (
        "Trace name\tA\tB\nPoints\t700\t700\nUnit\tV\tV\nSample rate\t1000\t1000\nOffset\t0.5\t0.5\n"
        + rows("\t{x}\t{y}"),
        "A V|B V",
    ),
    "keyed remarks": ("# Channels: a,b\n# Units: g,g\n# Sample rate: 1000\n" + rows("{x},{y}"), "a g|b g"),
    "a row for each channel": ("No,Name,Range,Unit\n1,top,5,g\n2,side,5,V\n\ntime,top,side\n" + TXY, "top g|side V"),
    "announced titles": ("#Fields: time x y\n" + rows("{t} {x} {y}"), "x|y"),
    "announced titles and no time": ("Columns,x,y\n" + rows("{x},{y}"), "x|y", RATE),
    "titles after a mark": ("#,t,x,y\n" + TXY, "x|y"),
    "no title over the time": ("x,y\n" + TXY, "x|y"),
    "no title over the clock": ("x\ty\n" + rows("{stamp}\t{x}\t{y}"), "x|y"),
    "a title that is a unit too": ("Gain,1,2\ntime,A,B\n" + TXY, "A|B"),
    "an index and an empty last column": (",time,x,y,note\n" + rows("{i},{t},{x},{y},"), "x|y"),
    "a label and an empty last column": ("label,time,x,y,note\n" + rows("ok,{t},{x},{y}"), "x|y"),
    "an index before the units": ("No,Aika,x,y\n,ms,,\n" + rows("{i},1{i:03},{x},{y}"), "x|y"),
    "a first T that fits the rate": ("T,x,y\n" + rows("{T},{x},{y}"), "x|y", RATE),
    "units that we do not convert": ("t,x,y\n,mm/s,Pa\n" + TXY, "x mm/s|y Pa"),
    "keyed rows with numbers last": ("CH,A,B\nMode,DC,DC\nUnit,V,V\nRatio,1.0,1.0\n" + TXY, "A V|B V"),
    "keys beside no column": ("Name,a,b\nUnit,g,g\nSample rate,1000,1000\n" + rows("{x},{y}"), "a g|b g"),
    "stamps and a blank": (rows("{stamp} {x},{y}"), "ch1|ch2"),
    "a clock from midnight": (rows("0,0,{whole},{ms}000,{x},{y}"), "ch1|ch2"),
    "an empty last column": ("time,x,y,comment\n" + TXY, "x|y"),
    "units after a stroke": ("t/s;U1/V;I / A\n" + TXY.replace(",", ";"), "U1/V V|I / A A"),
    "a wrong title over ms": ("Frequency [ms],x,y\n" + rows("{i},{x},{y}"), "x|y"),
    "logic beside volts": ("t,a (V),go,b (V),stop\n" + rows("{t},{x},{bit},{y},0"), "a V|b V"),
    "logic by its name": ("t,x,y,Trigger,D0\n" + rows("{t},{x},{y},{bit},1"), "x|y"),
    "milliseconds apart": ("Date,Time,ms,x,y\n" + rows("2025-03-14,{hms},{ms},{x},{y}", start_ms=700), "x|y"),
    "milliseconds untitled": (rows("{hms},{ms},{x},{y}", start_ms=700), "ch1|ch2"),
    "nanoseconds apart": ("sec,nanosec,x,y\n" + rows("174194441{whole},{ms}000000,{x},{y}", start_ms=700), "x|y"),
    "a counter that runs on": ("Time,millis,x,y\n" + rows("{hms},{i},{x},{y}", start_ms=350), "x|y"),
    "a clock in four": (rows("9;{m};{s};{ms}000;{x};{y}", start_ms=700), "ch1|ch2"),
    "a clock in three": ("hour,min,sec,x,y\n" + rows("9,{m},{s}.{ms:03},{x},{y}", start_ms=700), "x|y"),
    "a clock in seven": (rows("2025 3 14 9 {m} {s} {ms} {x} {y}", start_ms=700), "ch1|ch2"),
    "a clock in whole seconds": (rows("9,{m},{s},{x},{y}"), "ch1|ch2", RATE),
    "days of a spreadsheet": (
        "time,x,y\n" + "".join(f"{45730.4 + i / 864e5!r},{X[i]},{Y[i]}\n" for i in range(ROWS)),
        "x|y",
    ),
    "blanks after signs": (rows("{t}; {x:=+8.3f}; {y:=+8.3f}").replace(".", ","), "ch1|ch2"),
    "blanks after signs and between": (rows("{t} {x:=+8.3f} {y:=+8.3f}"), "ch1|ch2"),
    "stamps and an arrow": ("09:26:58.100 -> Ready\n" + rows("{stamp} -> {x}\t{y}"), "ch1|ch2"),
    "stamps over titles": ("09:26:58.100 -> x,y\n" + rows("{stamp} -> {x},{y}"), "x|y"),
    "stamps in brackets": (rows("[2025-03-14 {stamp}] {x}, {y}"), "ch1|ch2"),
    "labels": ("Starting\n" + rows("ax={x} ay={y}") + "ax=0.", "ax|ay", RATE),
    "labels with digits": (rows("t_ms:{i},a1:{x},a2:{y}"), "a1|a2"),
    "labels and units": (rows("{stamp} -> Accel X: {x} g | Y: {y} g"), "Accel X g|Y g"),
    "labels and decimal commas": (rows("x: {x}; y: {y}").replace(".", ","), "x|y", RATE),
    "one label for all": (rows("acc: {x}, {y}"), "ch1|ch2", RATE),
    "JSON for each sample": (rows('{{"t": {t}, "x": {x}, "y": {y}}}'), "x|y", {"name": "a.jsonl"}),
    "JSON with dates": (rows('{{"at": "2025-03-14T{stamp}Z", "x": {x}, "y": {y}}}'), "x|y", {"name": "a.jsonl"}),
    "a time for each channel": ("time1 (s),x,time2 (s),y\n" + rows("{t},{x},{t},{y}"), "x|y"),
    "a header row": ("1,2,3\n" * 900 + "time,x,y\n(s),(g),(g)\n" + TXY, "x g|y g", {"header_row": 901}),
    "numbers as titles": ("0,101,102\n" + TXY, "101|102", {"header_row": 1}),
    "no header row": ("Rig,A,B\n" + TXY, "ch1|ch2", {"header_row": 0}),
    "a time column by name": ("x,y,T\n" + rows("{x},{y},{T}"), "x|y", {"time_column": "T"}),
    "a time column by number": (rows("{x},{i},{y}"), "ch1|ch2", {"time_column": 2, "time_unit": "ms"}),
    "a wrong time unit": ("t (s),x,y\n" + rows("{i},{x},{y}"), "x|y", {"time_unit": "ms"}),
    "times that are of no use": ("time,x,y\n" + rows("-{t},{x},{y}"), "x|y", RATE | {"time_column": "none"}),
    "units given": ("t,x (mg),y\n" + TXY, "x g|y V", {"units": ["g", "V"]}),
    "Chinese": ("时间,通道1(V),通道2(V)\n" + TXY, "通道1 V|通道2 V", {"saved_as": "gbk"}),
    "Japanese": ("時間,振動,電圧\n" + TXY, "振動|電圧", {"saved_as": "cp932", "encoding": "cp932"}),
    "Big5": ("時間(s),振動(g),電壓(V)\n" + TXY, "振動 g|電壓 V", {"saved_as": "big5", "encoding": "big5"}),
    "Korean": ("시간,진동,전압\n" + TXY, "진동|전압", {"saved_as": "euc_kr", "encoding": "euc_kr"}),
    "Cyrillic": (
        "Время, мс;Крышка;Стенка\n" + rows("{i};{x};{y}"),
        "Крышка|Стенка",
        {"saved_as": "cp1251", "encoding": "cp1251"},
    ),
    "Western": ("t,Größe,Öl °C\n" + TXY, "Größe|Öl °C degC", {"saved_as": "cp1252"}),
    "UTF-16 with no mark": ("time,x,y\n" + TXY, "x|y", {"saved_as": "utf-16-le"}),
    "a time unit in camel case": ("timeMs,x,y\n" + rows("{i},{x},{y}"), "x|y"),
    "a rate with a blank in it": ("Sample rate: 1 000 Hz\nx;y\n" + rows("{x};{y}"), "x|y"),
    "a rate under its name": ("Device,Rate (Hz),Range\nQ,1000,16\nx,y\n" + rows("{x},{y}"), "x|y"),
    "units under any key": ("Name,a,b\nEinheit,g,g\n" + TXY, "a g|b g"),
    "units after their channels": ("Vertical Units,CH1:V CH2:V\nSource,a,b\nSecond,Value,Value\n" + TXY, "a V|b V"),
    "a row after the units": ("TIMESTAMP,x,y\nTS,g,g\n,Smp,Smp\n" + rows("{stamp},{x},{y}"), "x g|y g"),
    "units in columns": (rows("{t},{x},V,{y},g"), "ch1 V|ch2 g"),
    "units after the time": ("t,unit,x,y\n" + rows("{t},V,{x},{y}"), "x|y"),
    "titles with blanks": ("Time [s]   Acc X [g]   Acc Y [g]\n" + rows("{t} {x} {y}"), "Acc X g|Acc Y g"),
    "titles that cannot be parted": ("Time Acc X Acc Y\n" + rows("{t} {x} {y}"), "ch1|ch2"),
    "one title over date and time": ("Time x y\n" + rows("2025-03-14 {stamp} {x} {y}"), "x|y"),
    "a second time": ("time,seconds_elapsed,x,y\n" + rows("1741944413{ms:03},5.{ms:03},{x},{y}"), "x|y"),
    "a coarse clock before a fine one": ("PC,dev,chip,x,y\n" + rows("{hms},W(c4:1f),{stamp},{x},{y}"), "x|y"),
    "a counter of microseconds last": (rows("{x},{y},51{ms:03}000"), "ch1|ch2", RATE),
    "milliseconds that are not padded": ("time,x,y\n" + rows("{hms}:{ms},{x},{y}"), "x|y"),
    "a clock as one number": ("Date,Time,x,y\n" + rows("20250314,9{m}{s:02}.{ms:03},{x},{y}", start_ms=700), "x|y"),
    "days and a time": (",x,y\n" + rows("0 days {stamp},{x},{y}"), "x|y"),
    "labels and settings": ("device_id,t,x,y,class,sample_rate\n" + rows("7,{t},{x},{y},{whole},1000"), "x|y"),
    "lines in brackets": ("x, y\n" + rows("({x}, {y})"), "x|y", RATE),
    "lines that end in a mark": (rows("{t},{x},{y};"), "ch1|ch2"),
    "figures that stand apart": ("x,y\n" + rows("{x},{y}") + ",\n0.1,0.2\n", "x|y", RATE),
    "a mode that is named as a total": ("t,x,y,mode\n" + rows("{t},{x},{y},RMS"), "x|y"),
    "letters before the numbers": (rows("X{x},Y{y}"), "X|Y", RATE),
    "a checksum after the last": (rows("$ACC,{t},{x},{y}*{crc:02X}"), "ch1|ch2"),
    "a column of checksums": (rows("{t},{x},{y},{crc:02x}"), "ch1|ch2"),
    "a decimal checksum": ("t,x,y,CRC\n" + rows("{t},{x},{y},{crc}"), "x|y"),
    "units in the cells": ("t,x,y\n" + rows("{i} ms,{x} g,{y}kN"), "x g|y kN"),
    "names that end in a number": ("t,x,y,file\n" + rows("{t},{x},{y},run{i}"), "x|y"),
    "Fortran exponents": (rows("{t:.5E} {x:.5E} {y:.5E}").replace("E", "D"), "ch1|ch2"),
    "channels as rows": ("\n".join(" ".join(map(str, row)) for row in (X, Y)), "ch1|ch2", RATE),
    "named rows and their times": (
        "Rig 3\n" + "\n".join(",".join(row) for row in zip(*csv.reader(["t,x (g),y", *TXY.split()]), strict=True)),
        "x g|y",
    ),
    "a spectrum at the side": ("t,x,y,f,X\n" + rows("{t},{x},{y},{i}e-1,{T}"), "x|y"),
    "gains over the units": ("Gain,10,10\ntime,x,y\ns,V,V\n" + TXY, "x V|y V"),
    "a scale that was applied": ("Scale factor,0.001\nt,x,y\n" + TXY, "x|y"),
    "a damaged column": (
        "t,x,z,y\n" + rows("{t},{x},{x},{y}").replace(",0.126,0.126", ",0.126,?"),
        "x|y",
        {"channels": ["x", "y"]},
    ),
    "text named as a workbook": (rows("{t}\t{x}\t{y}"), "ch1|ch2", {"name": "signal.xls"}),
}


@pytest.mark.parametrize("kind", READ)
def test_each_kind_gives_the_same_signal(read, kind):
    text, channels, *options = READ[kind]
    signal = read(text, **dict(*options))
    found = "|".join(f"{name} {unit}".strip() for name, unit in zip(signal.channels, signal.units, strict=True))
    assert (found, signal.rate_hz, signal.gaps) == (channels, 1000, ())
    np.testing.assert_array_equal(signal.data, np.float32([X, Y]))


def in_turn(labels, pattern):
    return "".join(pattern.format(t=i / 1000, label=labels[i % len(labels)], x=X[i]) + "\n" for i in range(ROWS))


REFUSED = {
    "named sensors": (r"in turn: column 2 \(lid, tank\)", "t,Ort,x\n" + in_turn(["tank", "lid"], "{t},{label},{x}")),
    "sensors first": ("in turn: column 1", in_turn("ABC", "{label},{x},{x}")),
    "sensors unevenly": ("in turn: column 2", in_turn(["ACC", "ACC", "GYR", "ACC", "MAG"], "{t};{label};{x}")),
    "numbered sensors": ("in turn: column 2", "t,sensor,x\n" + in_turn([3, 7], "{t},{label},{x}")),
    "numbers under any title": ("in turn: column 2", "t,Kanal,x\n" + in_turn([1, 2], "{t},{label},{x}")),
    "untitled numbers": ("in turn: column 2", in_turn([0, 1, 2, 3], "{t},{label},{x}")),
    "labelled sensors": ("several forms in turn", in_turn(["S1", "S2"], "{label} x:{x}")),
    "a label out of place": ("line 701: 'y:1,x:2'", rows("x:{x},y:{y}") + "y:1,x:2\n" + rows("x:{x},y:{y}")),
    "minimum and maximum": ("each time appears twice", "t,x\n" + rows("{t},{x}5\n{t},9")),
    "three rows a time": (
        "appears 3 times.*--time-column none",
        "".join(f"{i // 3 * 4e-3},{X[i]}\n" for i in range(ROWS)),
    ),
    "sensors in bursts": ("in turn: column 2", "t,type,x\n" + in_turn(["ACC"] * 8 + ["GYR"] * 5, "{t},{label},{x}")),
    "sensors by address": ("in turn: column 2", "t,address,x\n" + in_turn([29, 83], "{t},{label},{x}")),
    "a unit that changes": ("unit of x changes", "t,x,unit\n" + in_turn(["mV"] * 400 + ["V"] * 400, "{t},{x},{label}")),
    "a time unit that is unknown": ("--time-unit", "t (ticks),x,y\n" + TXY),
    "a rate for each channel": ("--rate", "Sample rate,1000,500\nx,y\n" + rows("{x},{y}")),
    "a rate that a comma parts": ("--rate", "Sample rate: 25,600 Hz\nx,y\n" + rows("{x},{y}")),
    "commas for everything": ("decimal marks and between", rows("{x},{y}").replace(".", ",")),
    "a spectrum": ("is a frequency", "Hz,g\n" + rows("{t},{x}")),
    "samples along the rows": (
        "5 successive samples.*--channels",
        "\n".join(",".join(map(str, row)) for row in np.sin(np.arange(ROWS) / 9).round(3).reshape(-1, 5)),
    ),
    "sensors with a point in their names": ("in turn: column 2", in_turn(["P1.1", "P1.2", "P1.3"], "{t},{label},{x}")),
    "letters in turn": ("like the others", "t,v\n" + in_turn("XXXY", "{t},{label}{x}")),
    "a factor that may divide": ("'Scale factor 4096'.*--units", "Scale factor,4096\nt,x\n" + rows("{t},{x:.0f}")),
    "a scale with an offset": ("'Scale 0.1'.*--units", "Scale,0.1\nOffset,512\nt,x (g)\n" + rows("{t},{x:.0f}")),
    "a factor that may be applied": ("'Multiplier 10'.*--units", "Multiplier,10\nt,x,y\n" + TXY),
    "time or temperature": ("time or a temperature.*--time-column T", "T,x\n" + rows("{T},{x}")),
    "two rates": ("mixed rates.*--time-column", "time1 (s),x,time2 (s),y\n" + rows("{t},{x},{t}e1,{y}")),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_could_be_misread_is_refused(read, kind):
    with pytest.raises(InputError, match=REFUSED[kind][0]):
        read(REFUSED[kind][1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_column": "Zeit"}, "no column 'Zeit'.*t, x, y"),
        ({"time_unit": "weeks"}, "--time-unit is 'weeks'"),
        ({"units": ["g"] * 3}, "3 units.*2 channels"),
        ({"header_row": 9000}, "nothing in that line"),
        ({"decimal": "dot"}, "point or comma"),
        ({"encoding": "base64"}, "--encoding is 'base64'"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read("t,x,y\n" + TXY, **options)


@pytest.mark.parametrize("titles", ["x,T", "x,T_oil", "x,oil", "time,x,T"])
@pytest.mark.parametrize("warming", [20 + np.arange(ROWS) / 1000, (30 - 9 * np.exp(-np.arange(ROWS) / 500)).round(1)])
def test_a_rising_temperature_is_no_time(read, titles, warming):
    lines = (f"{f'{i / 1000},' * ('time' in titles)}{X[i]},{warming[i]}\n" for i in range(ROWS))
    signal = read(f"{titles}\n{''.join(lines)}", rate=1000)
    np.testing.assert_array_equal(signal.data, np.float32([X, warming]))


@pytest.mark.parametrize("mark", ["+++++++", "-------", "+OVER", "Overflow", "OL", "*****", "9.9E+37", "-9999", "∞"])
def test_a_sample_beyond_the_range_is_missing_and_counted(read, mark):
    signal = read("t,x,y\n" + TXY.replace(f"\n0.3,{X[300]},", f"\n0.3,{mark},"))
    assert np.argwhere(np.isnan(signal.data)).tolist() == [[0, 300]]
    assert signal.notes == ("Samples that are marked as beyond the range read as missing: 1 in x.",)


def test_every_column_that_is_no_channel_is_named_and_a_dead_one_stays(read):
    text = rows("{i},{t},ok,{x},0,{y}")
    signal = read(text)
    assert len(signal.channels) == 3
    assert all(f"column {number}" in " ".join(signal.notes) for number in (1, 2, 3))
    assert read("t,x (V),gate\n" + rows("{t},{x},{bit}"), channels=["*", "gate"]).channels == ("x", "gate")


def test_what_an_untimed_table_skips_or_leaves_unscaled_is_told(read):
    assert "from line 701 on" in read(rows("{x}") + "# Channel 2\n" + rows("{y}"), rate=1000).notes[0]
    signal = read("Scale factor,4096\nx,y\n" + rows("{x:.0f},{y:.0f}"), rate=1000, units="counts")
    assert "'Scale factor 4096' is not applied" in signal.notes[0]
    np.testing.assert_array_equal(signal.data, np.round([X, Y]))


@pytest.mark.parametrize(
    ("header", "factors"),
    [
        ("Scale,0.001", 1),
        ("Sensitivity,1000 LSB/g", 1),
        ("Resolution (mg/LSB),2", 2),
        ("# fs=1000, scale=1e-3", 1),
        ("Scale factor,0.001,0.002", [[1], [2]]),
        ("Name,Scale\nx,0.001\ny,0.002\n", [[1], [2]]),
        ("Full scale,2 g", 1000),
    ],
)
def test_a_header_scales_counts(read, header, factors):
    counts = "".join(f"{x * 1000:.0f},{y * 1000:.0f}\n" for x, y in zip(X, Y, strict=True))
    np.testing.assert_allclose(
        read(f"{header}\nx,y\n{counts}", rate=1000).data, np.multiply([X, Y], factors), rtol=1e-6
    )


@pytest.mark.parametrize("pattern", ["{x},{y},{x}", "{x} {y} {x}", "{x}\t{y}\t{x}\t", "X{x},Y{y},Z{x}"])
def test_a_short_row_is_missing_in_every_channel(read, pattern):
    lines, expected = rows(pattern).splitlines(), np.float32([X, Y, X])
    lines[400], expected[:, 400] = re.sub(rf"Y?{Y[400]}.", "", lines[400]).replace("Z", "Y"), np.nan
    signal = read("\n".join(lines), rate=1000)
    np.testing.assert_array_equal(signal.data, expected)
    assert signal.notes[0].startswith("Rows with too few cells: 1, from line 401 on.")


def test_a_channel_that_ends_early_or_has_an_empty_cell_costs_the_others_nothing(read):
    signal = read(rows("{x},{y}") + rows("{x}", 100), rate=1000)
    np.testing.assert_array_equal(signal.data, np.float32([np.r_[X, X[:100]], np.r_[Y, [np.nan] * 100]]))
    signal = read("x,y\n" + rows("{x},{y}").replace(f"\n{X[9]},", "\n,", 1), rate=1000, channels="x")
    np.testing.assert_array_equal(signal.data[0, 8:11], np.float32([X[8], np.nan, X[10]]))


@pytest.mark.parametrize(
    ("labels", "remedy", "options", "count"),
    [([1, 2], r"--channels '\*'", {"channels": "*"}, 2), ("HL", "--time-column none", {"time_column": "none"}, 1)],
)
def test_the_option_that_a_doubt_names_settles_it(read, labels, remedy, options, count):
    text = "x,k\n" + in_turn(labels, "{x},{label}")
    for habit in ({}, {"channels": "x"}):
        with pytest.raises(InputError, match=f"in turn.*{remedy}"):
            read(text, rate=1000, **habit)
    data = read(text, rate=1000, **options).data
    np.testing.assert_array_equal(data, np.float32([X, 1 + np.arange(ROWS) % 2])[:count])


def test_times_that_are_rounded_in_pairs_are_no_minima_and_maxima(read):
    signal = read("time,x,oil\n" + "".join(f"{i // 2 / 1000},{X[i]},{20 + i // 99}\n" for i in range(ROWS)))
    assert (signal.rate_hz, signal.channels) == (2000, ("x", "oil"))


@pytest.mark.parametrize(("titles", "pattern"), [("x,T", "{x},{i}e-2"), ("time,x,T", "{t},{x},{i}e-2")])
def test_a_temperature_may_rise_from_zero(read, titles, pattern):
    assert read(f"{titles}\n{rows(pattern)}", rate=1000).channels == ("x", "T")


def test_small_counts_beside_whole_seconds_are_no_fraction(read):
    assert read("time (s),x\n" + "".join(f"{i},{abs(X[i]) * 9:.0f}\n" for i in range(ROWS))).channels == ("x",)


def test_a_guessed_time_is_checked_to_the_end(read, monkeypatch):
    monkeypatch.setattr(text_tables, "BLOCK_BYTES", 5000)
    with pytest.raises(InputError, match=r"line 701.*--time-column none"):
        read(TXY * 2)
    assert read(TXY * 2, time_column="none", rate=50).data.shape == (3, 2 * ROWS)


@pytest.mark.parametrize("titles", ["Unnamed: 0", "Unnamed: 0.1,Unnamed: 0", ",Unnamed: 0", "k"])
def test_the_title_of_an_index_costs_no_other_title(read, titles):
    signal = read(f"{titles},x,y\n" + rows("{i}," * len(titles.split(",")) + "{x},{y}"), rate=1000)
    assert signal.channels == ("x", "y")
    np.testing.assert_allclose(signal.data, [X, Y], atol=1e-6)
