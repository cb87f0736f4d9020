import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import humwatch
from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import read_windows
from humwatch.daq.files.tables import excel, parquet, table
from humwatch.pipeline.diagnosis.learning.examples import examples_of
from humwatch.pipeline.diagnosis.learning.manifest import read_manifest

ROWS = 200
DATA = np.random.default_rng(0).normal(size=(2, ROWS)).round(4)
TIMES = np.arange(ROWS) / 100
NOON = datetime(2026, 3, 14, 12)
BODY = np.column_stack([TIMES, *DATA]).tolist()
TABLE = [["time (s)", "x (g)", "y (g)"], *BODY]


@pytest.fixture(autouse=True)
def small_blocks_that_are_not_kept(monkeypatch):
    monkeypatch.setattr(excel, "BLOCK_CELLS", 250)
    monkeypatch.setattr(parquet, "BLOCK_ROWS", 40)
    monkeypatch.setattr(parquet, "LEAST_BLOCK_ROWS", 100)
    monkeypatch.setattr(parquet, "VALUES_PER_LOAD", 250)
    monkeypatch.setattr(table, "MAX_KEPT_BYTES", 0)


def workbook(path, corner=(0, 0), **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
    return path


def check(path, **options):
    signal = humwatch.read(path, **options)
    assert (signal.rate_hz, signal.channels, signal.units, signal.gaps) == (100, ("x", "y"), ("g", "g"), ())
    np.testing.assert_array_equal(signal.data, np.float32(DATA))
    return signal


def stamped(stamp):
    return [["when", "x (g)", "y (g)"], *([stamp(timedelta(seconds=t)), x, y] for t, x, y in BODY)]


SHEETS = {
    "plain": TABLE,
    "title and totals": [["Pump 3"], ["Date", NOON], [], *TABLE[:90], [], *TABLE[90:], ["Mean", 0.1, 0.2], ["End"]],
    "a row of units": [["t", "x", "y"], ["s", "g", "g"], *BODY],
    "a stated rate": [["Sample rate (Hz)", 100], ["x (g)", "y (g)"], *DATA.T.tolist()],
    "numbers as text": [[str(cell).replace(".", ",") for cell in row] for row in TABLE],
    "a line in each cell": [[",".join(map(str, row))] for row in TABLE],
    "remarks at the side": [[*TABLE[0], None, "Remark"], [*BODY[0], None, "loose bolt"], *BODY[1:]],
    "totals on top": [TABLE[0], ["Max", 3.1, 2.2], ["Min", -3.1, -2.2], *BODY],
    "totals with no label": [*TABLE, [None, 0.1, 0.2]],
    "totals at the side": [[*TABLE[0], None, "Peak"], [*BODY[0], None, 3.1], *BODY[1:]],
    "some numbers as text": [TABLE[0], *([t, x, str(y).replace(".", ",") if y > 0 else y] for t, x, y in BODY)],
    "units in the cells": [["time (s)", "x", "y"], *([t, f"{x} g", f"{y} g"] for t, x, y in BODY)],
    "channels as rows": list(zip(*TABLE, strict=True)),
    "dates": stamped(lambda since: NOON + since),
    "times of day": stamped(lambda since: (NOON + since).time()),
    "dates from midnight": stamped(lambda since: datetime(2026, 3, 14) + since),
}


@pytest.mark.parametrize("rows", SHEETS.values(), ids=SHEETS)
def test_a_sheet_reads_as_its_text_would(tmp_path, rows):
    signal = check(path := workbook(tmp_path / "a.xlsx", data=rows))
    np.testing.assert_array_equal(np.hstack([window.data for window in read_windows(path)]), signal.data)


def test_rows_count_as_on_the_screen(tmp_path):
    check(workbook(tmp_path / "a.xlsx", (4, 2), data=TABLE), header_row=5)
    with pytest.raises(InputError, match="row 105: 'bent' in column 'y'"):
        humwatch.read(workbook(tmp_path / "a.xlsx", (4, 2), data=[*TABLE[:100], [0.99, 1, "bent"], *TABLE[101:]]))


def test_the_one_sheet_with_a_table_is_read_and_two_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Info=[["Gain", 2]], Empty=[], Data=TABLE)
    assert "'Data' was read" in check(path).notes[0]
    workbook(path, Before=[row[:2] for row in TABLE], After=TABLE)
    with pytest.raises(InputError, match=r"both 'Before' and 'After'.*--sheet"):
        humwatch.read(path)
    check(path, sheet="after")
    check(path, sheet=2)


def test_a_manifest_can_name_a_sheet_for_each_class(tmp_path):
    workbook(tmp_path / "a.xlsx", Before=TABLE, After=[[time, 2 * x, y] for time, x, y in BODY])
    rows = ["path,label,run,sheet,header_row,units", "a.xlsx,healthy,1,Before,1,", 'a.xlsx,loose,1,2,0,"mg,g"']
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    examples = list(examples_of(read_manifest(tmp_path), ReadOptions(window_seconds=2, sheet="neither")))
    np.testing.assert_allclose([example.window.data for example in examples], [DATA, DATA * [[0.002], [1]]], rtol=1e-6)


def test_an_open_document_sheet(tmp_path):
    def cell(value):
        kind = (
            f'office:value-type="float" office:value="{value}"'
            if isinstance(value, float)
            else 'office:value-type="string"'
        )
        return f"<table:table-cell {kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in TABLE)

    def saved(rows):
        with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            archive.writestr(
                "content.xml", f'<office:body><table:table table:name="a">{rows}</table:table></office:body>'
            )
        return tmp_path / "a.ods"

    empty = '<table:table-cell table:number-columns-repeated="90"/>'
    rest = f'<table:table-row table:number-rows-repeated="1000000">{empty}</table:table-row>'
    check(saved(rows + rest))
    with pytest.raises(InputError, match="stray cells"):
        humwatch.read(saved(f"{rows}{rest}<table:table-row>{empty}{cell(1.0)}</table:table-row>"))


def test_a_workbook_is_measured_unpacked_and_by_its_cells(tmp_path, monkeypatch):
    path = workbook(tmp_path / "a.xlsx", data=[*TABLE, *[[]] * 9000, [None] * 2000 + [1]])
    with pytest.raises(InputError, match=r"2,001 columns.*stray cells"):
        humwatch.read(path)
    with zipfile.ZipFile(lying := workbook(tmp_path / "b.xlsx", data=TABLE), "a") as archive:
        archive.getinfo("xl/worksheets/sheet1.xml").file_size = 100
        archive.comment = b"rewritten"
    with pytest.raises(InputError, match="damaged"):
        humwatch.read(lying)
    monkeypatch.setattr(excel, "MAX_UNPACKED_BYTES", 2 * path.stat().st_size)
    with pytest.raises(InputError, match="unpacks to over"):
        humwatch.read(path)


@pytest.mark.parametrize(
    "stray",
    [
        '<row r="9001"><c r="BXY9001"><v>1</v></c></row>',
        "<row><c s='0' r='BXY9001'><v>1</v></c></row>",
        '<row r="9001">' + "<c/>" * 2000 + "<c><v>1</v></c></row>",
    ],
    ids=["placed", "placed last", "counted"],
)
def test_a_stray_cell_is_found_before_the_sheet_is_loaded(tmp_path, monkeypatch, stray):
    def with_row(row):
        with zipfile.ZipFile(workbook(tmp_path / "a.xlsx", data=TABLE)) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b"</sheetData>", f"{row}</sheetData>".encode()))
        return path

    path = tmp_path / "b.xlsx"
    check(with_row(stray.replace("<v>1</v>", "")))
    monkeypatch.delattr(excel, "CalamineWorkbook")
    with pytest.raises(InputError, match="9,001 rows of 2,001 columns"):
        humwatch.read(with_row(stray))


SIGNALS = {"x (g)": np.float32(DATA[0]), "y (g)": DATA[1]}
STAMPS = pl.Series([NOON + timedelta(seconds=time) for time in TIMES])
CLOCK = NOON.replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("columns", "start_time"),
    [
        ({"time": TIMES} | SIGNALS, None),
        (SIGNALS | {"__index_level_0__": STAMPS.dt.cast_time_unit("ns")}, CLOCK),
        ({"at": STAMPS.dt.replace_time_zone("Europe/Berlin"), "site": ["T1"] * ROWS} | SIGNALS, CLOCK - 3600),
        ({"at": STAMPS.dt.to_string("%FT%T%.3fZ")} | SIGNALS, CLOCK),
        ({"timestamp": STAMPS.dt.epoch("ns")} | SIGNALS, CLOCK),
        ({"since": STAMPS - NOON} | SIGNALS, None),
        ({"day": STAMPS.dt.date(), "at": STAMPS.dt.time()} | SIGNALS, CLOCK),
    ],
    ids=["seconds", "pandas index", "zone", "text", "unix", "duration", "date and time"],
)
def test_parquet_tells_its_time_in_any_way(tmp_path, columns, start_time):
    pl.DataFrame(columns).write_parquet(path := tmp_path / "run [1].parquet", row_group_size=64)
    assert check(path).start_time == start_time
    np.testing.assert_array_equal(np.hstack([window.data for window in read_windows(path)]), np.float32(DATA))


@pytest.mark.parametrize(
    ("columns", "channels"),
    [
        ({"t": TIMES, "a": DATA.T}, ("a.1", "a.2")),
        ({"t": TIMES, "a": DATA.T.tolist()}, ("a.1", "a.2")),
        ({"t": TIMES, "a": [{"x": x, "y": y} for x, y in DATA.T]}, ("a.x", "a.y")),
        ({"t": TIMES, "x": DATA[0], "y": DATA[1], "__index_level_0__": np.arange(ROWS) * 7 % ROWS}, ("x", "y")),
        ({"at": STAMPS[:1], "fs": 100, "x": DATA[:1], "y": DATA[1:].tolist()}, ("x", "y")),
        ({"at": NOON, "fs": 100, "sensor": ["x", "y"], "v": [",".join(map(str, row)) for row in DATA]}, ("x", "y")),
    ],
    ids=["arrays", "lists", "records", "an index in any order", "captures", "captures as text"],
)
def test_parquet_may_nest_its_samples(tmp_path, columns, channels):
    pl.DataFrame(columns).write_parquet(path := tmp_path / "a.parquet")
    signal = humwatch.read(path)
    assert (signal.rate_hz, signal.channels) == (100, channels)
    np.testing.assert_array_equal(signal.data, np.float32(DATA))


def test_parquet_is_doubted_and_limited_as_text_is(tmp_path, monkeypatch):
    pl.DataFrame({"time": TIMES, "sensor": ["a", "b"] * 100, "x": DATA[0]}).write_parquet(
        path := tmp_path / "a.parquet"
    )
    with pytest.raises(InputError, match="several sensors in turn"):
        humwatch.read(path)
    monkeypatch.setattr(parquet, "MAX_VALUES", 500)
    with pytest.raises(InputError, match="200 rows of 3 columns"):
        humwatch.read(path)
