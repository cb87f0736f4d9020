import json
from datetime import UTC, datetime

import numpy as np
import pytest

import humwatch
from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import describe, read_windows

# Captures, sensors and samples.
DATA = np.random.default_rng(0).normal(size=(3, 2, 100)).round(4)
NOON = datetime(2026, 3, 14, 12, tzinfo=UTC).timestamp()


def published(capture, sensor):
    samples = ",".join(map(str, DATA[capture, sensor]))
    return {"data_time": f"2026-03-14T12:0{capture}:00.000Z", "signal_value": samples, "sensor_id": ("2", "10")[sensor]}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


BY_SENSOR = [published(capture, sensor) for capture in (2, 0, 1) for sensor in (1, 0)]
AXES = [{"ts": (NOON + 60 * n) * 1000, "fs": 100, "x": x, "y": y} for n, (x, y) in enumerate(DATA.tolist())]
NESTED = [
    {"meta": {"time": f"14.03.2026 13:0{n}+01:00", "sample_rate": "100"}, "acc": rows.T.tolist(), "rms": [1, 2]}
    for n, rows in enumerate(DATA)
]
TIMED = [
    {"date": f"2026-03-14 12:0{n}", "t": np.arange(0, 1, 0.01).tolist()} | {k: AXES[n][k] for k in "xy"}
    for n in range(3)
]
SAVED = {
    "a line for each sensor": (lines(BY_SENSOR), ("2", "10"), {"rate": 100}),
    "any key for the sensor": (lines(BY_SENSOR).replace("sensor_id", "probe"), ("2", "10"), {"rate": 100}),
    "Windows": ("\ufeff" + lines(AXES).replace("\n", "\r\n\r\n"), ("x", "y"), {}),
    "nested": (lines(NESTED), ("acc_1", "acc_2"), {}),
    "one document": (json.dumps(AXES, indent=1), ("x", "y"), {}),
    "with times": (lines(TIMED), ("x", "y"), {}),
    "cut short": (lines(AXES) + lines(AXES)[:200], ("x", "y"), {}),
    "a key among several": (lines(it | {"fft": [0] * 64} for it in NESTED), ("acc_1", "acc_2"), {"variable": "acc"}),
    "a date among several": (lines(it | {"sent_at": NOON + 999} for it in AXES), ("x", "y"), {"time_column": "ts"}),
}


@pytest.mark.parametrize("kind", SAVED)
def test_each_date_is_a_run_and_each_sensor_a_channel(tmp_path, kind):
    text, names, options = SAVED[kind]
    (path := tmp_path / "a.jsonl").write_bytes(text.encode())
    windows = list(read_windows(path, ReadOptions.given(**options)))
    assert [window.time for window in windows] == [NOON, NOON + 60, NOON + 120]
    assert {tuple(channel.name for channel in window.stream.channels) for window in windows} == {names}
    assert len({window.stream.run_id for window in windows}) == 3
    np.testing.assert_array_equal([window.data for window in windows], np.float32(DATA))


def test_the_pauses_between_captures_are_gaps_to_read(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(lines(AXES), "utf-16")
    assert humwatch.read(path).gaps == ((1, 59), (61, 59))
    np.testing.assert_array_equal(humwatch.read(path, start=60, end=90).data, np.float32(DATA[1]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(BY_SENSOR), "--rate"),
        (lines(AXES).replace("\n", "\n{oops\n", 1), "line 2 is not JSON"),
        (lines(AXES).replace(str(DATA[1, 0, 5]), '"bad"'), "line 2: 'bad' in 'x'"),
        (lines(it | {"ts": "03/04/2026 12:00"} for it in AXES), "day first or month first"),
        (lines(it | {"sent_at": NOON + 999} for it in AXES), "ts, sent_at.*--time-column"),
        (lines([{"t": 1, "x": 2}] * 9), "holds no captures"),
    ],
    ids=range(6),
)
def test_a_refusal_names_the_line_or_the_option(tmp_path, text, message):
    (path := tmp_path / "a.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        describe(path)
