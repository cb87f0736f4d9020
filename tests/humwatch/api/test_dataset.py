import numpy as np
import polars
import pytest

import humwatch


def tone(hz, seconds, rate=1000):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


def manifest_in(folder, text):
    (folder / "manifest.csv").write_text(text)
    return folder / "manifest.csv"


def test_channels_are_matched_by_name_and_broken_windows_stay_out_of_the_array(tmp_path):
    slow, fast = tone(37, 3), tone(143, 3)
    holed = np.where(np.arange(3000) == 1500, np.nan, slow)
    np.savez(tmp_path / "a.npz", x=slow, y=fast, rate=1000)
    np.savez(tmp_path / "b.npz", y=2 * fast, x=2 * holed, rate=1000)
    d = humwatch.load_dataset(manifest_in(tmp_path, "path,label,run\na.npz,0,mon\nb.npz,5.0,tue"))
    assert (d.X.shape, d.rate_hz, d.channels) == ((5, 2, 1000), 1000, ("x", "y"))
    assert d.X[4] == pytest.approx(2 * np.array([slow, fast])[:, 2000:], abs=1e-6)
    assert d.to_polars().select("label", "run", "window").rows()[2:] == [
        ("0", "mon", 2),
        ("5", "tue", 0),
        ("5", "tue", 2),
    ]
    assert [example.window.index for example in d.examples()] == [0, 1, 2, 0, 1, 2]
    assert "5 windows of 1 s at 1000 S/s in 2 run(s)" in repr(d) and len(d[d.groups == "tue"]) == 2


def test_start_and_end_choose_the_samples(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(10_000.0))
    rows = "path;label;run;start;end\na.npy;ok;1;;2\na.npy;worn;1;2,5;4,9\na.npy;bad;1;9;"
    d = humwatch.load_dataset(manifest_in(tmp_path, rows), rate=1000)
    assert d.X[:, 0, 0].tolist() == [0, 1000, 2500, 3500, 9000] and d.to_dict()["time"] == [0, 1, 2.5, 3.5, 9]
    assert d.y.tolist() == ["ok", "ok", "worn", "worn", "bad"]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("a.npy,ok,1,0,5\na.npy,worn,2,4,6", "line 3 lists a.npy a second time"),
        ("a.npy,ok,1,5,2", "line 2: start 5 is not before end 2"),
        ("a.npy,ok,1,soon,", "line 2: start is 'soon'"),
        ("a.npy,ok,1,-2,", "line 2: start is -2"),
        ("a.npy,ok,1,4000,8000", "It is 10 s long"),
    ],
)
def test_a_span_that_makes_no_sense_is_named(tmp_path, rows, words):
    np.save(tmp_path / "a.npy", tone(37, 10))
    with pytest.raises(humwatch.InputError, match=words):
        humwatch.load_dataset(manifest_in(tmp_path, f"path,label,run,start,end\n{rows}"), rate=1000)


def test_a_folder_for_each_class_or_a_data_frame_stands_for_a_manifest(tmp_path):
    names = ("healthy/mon.npy", "worn/mon.npy", "worn/tue/1.npy", "worn/tue/2.npy", "worn/._mon.npy")
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, tone(37, 1))
    (tmp_path / "worn/README.txt").write_text("Recorded in May.")
    frame = polars.DataFrame({"path": [str(tmp_path / name) for name in names[:4]]}).with_columns(
        label=polars.Series(["healthy", *["worn"] * 3]), run=polars.Series(["mon", "mon", "tue", "tue"])
    )
    for listing in (tmp_path, frame):
        found = humwatch.load_dataset(listing, rate=1000).to_polars()
        assert found.select("file", "label", "run").rows() == frame.rows()


def test_mixed_rates_are_refused_or_resampled_without_aliasing(tmp_path):
    np.save(tmp_path / "a.npy", 1 + tone(37, 3))
    np.save(tmp_path / "b.npy", 1 + tone(37, 3, 4410) + tone(530, 3, 4410))
    manifest = manifest_in(tmp_path, "path,label,run,rate_hz\na.npy,ok,1,\nb.npy,ok,2,4410")
    with pytest.raises(humwatch.InputError, match=r"1000 S/s.*4410 S/s.*--resample 1000"):
        humwatch.load_dataset(manifest, rate=1000)
    with pytest.raises(humwatch.InputError, match="empty band"):
        humwatch.load_dataset(manifest, rate=1000, resample=4410)
    d = humwatch.load_dataset(manifest, rate=1000, resample=1000)
    assert d.X.shape == (6, 1, 1000) and d.X[4] == pytest.approx(d.X[1], abs=1e-3)


NOISE = np.random.default_rng(0).normal(size=(4, 2, 300))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"X": NOISE.swapaxes(1, 2)}, "transposed"),
        ({"X": NOISE[0, 0]}, r"shape \(300,\)"),
        ({"X": NOISE * 1j}, "real numbers"),
        ({"y": [0, 1]}, "one entry for each of 4"),
        ({"y": [0, 1, np.nan, 1]}, r"y\[2\] is missing"),
        ({"rate": 0}, "rate must be"),
        ({"channels": ["x", "x"]}, "different names"),
        ({"units": "m/s^2"}, "by 0.101972"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(changes, words):
    with pytest.raises(humwatch.InputError, match=words):
        humwatch.Dataset(**{"X": NOISE, "y": [0, 1, 0, 1], "rate": 100} | changes)


def test_a_change_to_the_arrays_counts(tones):
    d = tones()
    d.X[3] = 0
    assert np.flatnonzero(~d.usable).tolist() == [3]
    d.X = d.X[:, :1]
    with pytest.raises(humwatch.InputError, match="Make a new Dataset"):
        humwatch.train(d)


def test_classes_of_another_fault_have_no_shorted_turns_and_count_none(tmp_path):
    classes = "".join(f"{torque} = {{ core_loosening = {torque / 20} }}\n" for torque in (0, 5, 10))
    (tmp_path / "bolts.toml").write_text(f'profile = "bench"\n[simulator.classes]\n{classes}')
    d = humwatch.simulate(tmp_path / "bolts.toml", runs=2, windows=2)
    current = d.X[:, d.channels.index("current")].std(axis=1)
    assert d.labels == ["0", "5", "10"] and current.max() < 1.05 * current.min()
    score = humwatch.evaluate(d, "spectral")
    assert score.class_error is not None and score.severity_unit == "" and "turns" not in repr(score)
