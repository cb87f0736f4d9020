from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.source import read_windows
from humwatch.daq.stream import Channel, Chunk
from humwatch.daq.windowing import WindowCutter, windows_of
from humwatch.pipeline.diagnosis.quality.gate import Quality, inspect, inspect_all
from humwatch.pipeline.diagnosis.quality.reasons import ADVICE, PROBLEMS
from humwatch.settings import load_settings
from humwatch.sim.source import SimulatorSource

SECONDS = np.arange(6000) / 6000
HUM = np.sin(2 * np.pi * 120.03 * SECONDS)
NOISE = np.random.default_rng(0).normal(0, 0.01, 6000)


@pytest.mark.parametrize("profile", ["bench", "power"])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"shorted_turns": 30},
        {"core_loosening": 0.4},
        {"core_loosening": 1},
        {"winding_loosening": 1, "load": 1.1},
        {"fans": True},
    ],
    ids=str,
)
def test_faults_of_the_transformer_pass(sim_windows, profile, changes):
    assert [inspect(window) for window in sim_windows(5, profile, **changes)] == [Quality()] * 5


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ("dead", "flat"),
        ("noise_only", "noise_only"),
        ("hum_only", "no_mains_lines"),
        ("railed", "railed"),
        ("clipping", "clipped"),
        ("ghosting", "ghosting"),
        ("offset_drift", "drifting"),
    ],
)
def test_a_failed_sensor_is_named_and_the_others_pass(sim_windows, failure, reason):
    assert inspect(sim_windows(sensor_y=failure)[0]) == Quality({"y": reason})


def test_a_loose_mount_is_advice(sim_windows):
    assert inspect(sim_windows(sensor_z="loose_mount")[0]) == Quality(advice={"z": "loose_mount"})


@pytest.mark.parametrize(("fans", "reason"), [(False, "noise_only"), (True, "no_mains_lines")])
def test_only_a_supply_channel_can_say_de_energised(sim_windows, fans, reason):
    assert set(inspect(sim_windows(energised=False, fans=fans)[0]).problems.values()) == {"de_energised"}
    assert inspect(sim_windows(1, "power", energised=False, fans=fans)[0]).problems == {"tank": reason}


@pytest.mark.parametrize(("profile", "seconds", "hidden"), [("bench", 4, 1), ("power", 28, 10)])
def test_inrush_is_held_back_until_it_has_died_away(profile, seconds, hidden):
    settings, cutter = load_settings(profile), WindowCutter()
    source = SimulatorSource(settings.acquisition, settings.simulator, changes={"energised": False}, scenario=False)
    source.open()
    cutter.push(source.read())
    source.inject({"energised": True})
    found = [
        set(inspect(window).problems.values()) for _ in range(10 * seconds) for window in cutter.push(source.read())
    ]
    assert all(found[:hidden]) and found[hidden - 1] == {"inrush"}
    assert not found[-1]


def test_steady_odd_lines_are_not_inrush(window_of):
    assert inspect(window_of(HUM + np.sin(2 * np.pi * 180.045 * SECONDS) + NOISE, rate=6000, mains=60)) == Quality()


@pytest.mark.parametrize("place", [0, 3000, 5995])
def test_a_knock_anywhere_in_the_window_is_found(window_of, place):
    knocked = HUM + NOISE + 3 * (np.arange(6000) == place)
    assert inspect(window_of(knocked, rate=6000, mains=60)).problems == {"x": "unsteady"}


@pytest.mark.parametrize("kept", [0, 10, 6000])
def test_a_gap_stands_under_every_channel(sim_windows, kept):
    window = sim_windows()[0]
    quality = inspect(replace(window, data=window.data[:, :kept], lost_samples=7))
    assert quality.problems == dict.fromkeys(["x", "y", "z", "current"], "gap")


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.where(SECONDS == 0.5, np.nan, HUM), "not_finite"),
        (np.where(SECONDS == 0.5, -np.inf, HUM), "not_finite"),
        (np.where(SECONDS > 0.7, 0, HUM), "flat"),
        (np.minimum(HUM + NOISE, 0.9), "clipped"),
        (np.sign(HUM + NOISE), "clipped"),
        (HUM, None),
        (np.sin(2 * np.pi * 120 * SECONDS), None),
        (np.round(20 * HUM), None),
        (1e-12 * (HUM + NOISE), None),
    ],
)
@pytest.mark.parametrize("mains", [None, 60])
def test_a_file_that_cannot_tell_what_was_clipped(window_of, samples, reason, mains):
    assert inspect(window_of(samples, rate=6000, mains=mains)).problems.get("x") == reason


def test_axes_that_share_one_strong_line_are_not_ghosts(window_of):
    assert inspect(window_of([HUM + NOISE, 0.9 * HUM + NOISE[::-1]], rate=6000, mains=60)) == Quality()


def test_noise_passes_when_no_mains_frequency_is_known(window_of):
    assert inspect(window_of(NOISE, rate=6000)) == Quality()


@given(
    arrays(np.float32, st.tuples(st.integers(1, 3), st.integers(64, 700)), elements=st.floats(width=32)),
    st.sampled_from([100, 333, 1000, 6000]),
    st.sampled_from([None, 50, 60]),
)
def test_any_samples_give_known_reasons(window_of, data, rate, mains):
    noisy = data + np.random.default_rng(0).normal(size=data.shape).astype(np.float32)
    for samples in (data, noisy):
        assert set(inspect(window_of(samples, rate=rate, mains=mains)).problems.values()) <= set(PROBLEMS)


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("cwru/IR014_1.mat", ReadOptions(12000)),
        ("format-tdms/nitdms/cooling_tower_pump.tdms", ReadOptions()),
        ("itsc-motor-current/SC_HLT/SC_HLT_001.csv", ReadOptions(1000, mains_hz=60)),
        ("transformer-hum/joedeshon_electrical_hum_60hz.wav", ReadOptions(mains_hz=60)),
    ],
)
def test_measured_recordings_pass(public_data, path, options):
    qualities = [inspect(window) for window in read_windows(public_data / path, options)]
    assert qualities and all(quality == Quality() for quality in qualities)


def test_every_reason_is_documented():
    page = (Path(__file__).parents[4] / "docs" / "results.md").read_text(encoding="utf-8")
    verdicts = ("learning", "baseline_misfit", "outside_baseline", "unlike_training", "no_reference")
    assert [code for code in (*PROBLEMS, *ADVICE, *verdicts) if f"| `{code}` |" not in page] == []


def with_row(window, row, samples):
    data = window.data.copy()
    data[row] = samples
    return replace(window, data=data)


@pytest.mark.parametrize("bias", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("seconds", [0.1, 1])
def test_a_steady_bias_is_advice_and_not_inrush(sim_windows, bias, seconds):
    for whole in sim_windows(6, dc_bias=bias):
        window = replace(whole, stream=replace(whole.stream, window_seconds=seconds))
        quality = inspect(replace(window, data=whole.data[:, -window.stream.window_samples :]))
        assert quality == Quality(advice=dict.fromkeys(["x", "y", "z", "current"], "dc_bias"))


@pytest.mark.parametrize("mains", [59.5, 60, 60.3])
@pytest.mark.parametrize(
    ("envelope", "inrush"),
    [(1, False), (1 + 0.05 * SECONDS, False), (np.exp(-SECONDS / 15), True), (SECONDS > 0.1, True)],
    ids=["steady", "growing", "decaying", "switched on"],
)
def test_only_saturation_that_decays_or_has_just_begun_is_inrush(window_of, mains, envelope, inrush):
    angle = 2 * np.pi * mains * SECONDS
    current = np.sin(angle) + 5 * envelope * np.maximum(np.cos(angle), 0) ** 8 + NOISE[::-1]
    channels = ["x", Channel("i", "A", "current")]
    quality = inspect(window_of([np.sin(2 * angle) + NOISE, current], channels, rate=6000, mains=60))
    assert (quality.problems.get("x"), quality.advice.get("x")) == (("inrush", None) if inrush else (None, "dc_bias"))


@pytest.mark.parametrize("seconds", [0.1, 0.15, 0.2, 0.3, 0.5])
@pytest.mark.parametrize(("rate", "mains", "unit"), [(10000, 50, "g"), (6000, 60, ""), (2000, 50, "g")])
def test_noise_is_no_hum_in_short_windows(window_of, seconds, rate, mains, unit):
    random, time = np.random.default_rng(0), np.arange(round(rate * seconds)) / rate
    for _ in range(30):
        noise = random.normal(size=(3, len(time)))
        assert len(inspect(window_of(noise, rate=rate, mains=mains, unit=unit)).problems) == 3
    assert inspect(window_of(noise + 9 * np.sin(4.01 * np.pi * mains * time), rate=rate, mains=mains)) == Quality()


def spoiled(start, length, values):
    samples = HUM + NOISE
    samples[start : start + length] = values
    return samples


COUNTS = np.round(3000 * (HUM + NOISE))
BAD_SAMPLES = {
    "a buffer over and over": (np.tile((HUM + NOISE)[:600], 10), "repeated"),
    "a buffer of counts over and over": (np.resize(COUNTS[:1024], 6000), "repeated"),
    "one buffer twice": (spoiled(3100, 500, (HUM + NOISE)[2600:3100]), "repeated"),
    "a stale buffer": (spoiled(5000, 250, (HUM + NOISE)[1000:1250]), "repeated"),
    "a fifth zero": (spoiled(800, 1200, 0), "flat"),
    "a fifth held": (spoiled(800, 1200, HUM[799]), "flat"),
    "a short dropout": (spoiled(800, 100, 0), "flat"),
    "an overload marker": (spoiled(800, 1, 9.9e37), "overload"),
    "many of them": (spoiled(800, 3000, -9.9e37), "overload"),
    "a logger's marker": (spoiled(800, 3, -9999), "overload"),
    "signed as unsigned": (COUNTS % 2**16, "wrapped"),
    "the same, loud and scaled": (8 * COUNTS % 2**16 / 4096, "wrapped"),
    "the same, seldom negative": ((COUNTS + 2900) % 2**16, "wrapped"),
    "the same, with the offset taken off": (COUNTS % 2**16 - 2**15, "wrapped"),
    "noise as unsigned": (np.round(3000 * NOISE) % 2**12, "wrapped"),
}


@pytest.mark.parametrize("case", BAD_SAMPLES)
@pytest.mark.parametrize("mains", [None, 60])
def test_samples_that_no_sensor_gave(window_of, case, mains):
    samples, reason = BAD_SAMPLES[case]
    assert inspect(window_of([samples, HUM + NOISE[::-1]], rate=6000, mains=mains)) == Quality({"x": reason})


def repeats_in(samples, stream, chunk):
    data = np.float32(samples)[None]
    chunks = (Chunk(stream, first, data[:, first : first + chunk]) for first in range(0, len(samples), chunk))
    return [quality.problems.get("x") == "repeated" for quality in inspect_all(list(windows_of(chunks)))]


@given(st.integers(200, 2000), st.integers(0, 999), st.sampled_from([77, 1000, 6000]), st.sampled_from([0, 1000]))
@example(1000, 0, 1000, 0)
@example(2000, 0, 77, 1000)
@example(600, 0, 6000, 0)
def test_a_buffer_of_any_length_that_comes_twice_is_found_however_the_signal_is_cut(window_of, size, at, chunk, steps):
    samples, copy = np.round(steps * (HUM + NOISE)) if steps else HUM + NOISE, 2000 + at
    samples[copy : copy + size] = samples[copy - size : copy]
    found = repeats_in(samples, window_of(NOISE[:1000]).stream, chunk)
    copied = [min(copy + size, first + 1000) - max(copy, first) for first in range(0, 6000, 1000)]
    assert [its for its, count in zip(found, copied, strict=True) if count >= 128] == [True] * sum(
        np.array(copied) >= 128
    )
    assert not any(its for its, count in zip(found, copied, strict=True) if count < 64)


def test_a_one_second_buffer_is_found_in_windows_of_a_tenth(window_of):
    stream = window_of(NOISE[:600], rate=6000).stream
    assert repeats_in(np.tile(HUM + NOISE, 2), stream, 600) == [False] * 10 + [True] * 10


@pytest.mark.parametrize("lines", [[120], [121], [120.5, 241], range(60, 2000, 60), range(7, 2900, 97)], ids=str)
@pytest.mark.parametrize("steps", [0, 1000])
def test_a_computed_signal_may_come_again_in_every_window(window_of, lines, steps):
    samples = sum(np.sin(2 * np.pi * hz * np.arange(24000) / 6000) for hz in lines)
    stream = window_of(NOISE, rate=6000).stream
    assert repeats_in(np.round(steps * samples) if steps else samples, stream, 6000) == [False] * 4


@pytest.mark.parametrize("hz", [120, 1000, 1500, 1999, 2000])
@pytest.mark.parametrize("phase", [0.1, 0.7, 0.785])
def test_tones_in_step_with_the_converter_are_neither_wrapped_nor_repeated(window_of, hz, phase):
    tone = np.sin(2 * np.pi * hz * SECONDS + phase)
    for samples in (tone + NOISE, np.round(2048 + 1000 * (tone + NOISE))):
        assert inspect(window_of(samples, rate=6000)) == Quality()


@pytest.mark.parametrize(
    ("reading", "unit", "good"),
    [
        (-275, "degC", False),
        (850, "degC", False),
        (-40, "degC", True),
        (280, "degF", True),
        (-127, "degF", False),
        (330, "K", True),
        (20, "K", False),
        (330, "", True),
        (-275, "", False),
    ],
)
def test_a_thermometer_is_judged_in_its_own_unit_and_alone(window_of, reading, unit, good):
    channels = ["x", Channel("oil", unit, "temperature")]
    quality = inspect(window_of([HUM + NOISE, np.full(6000, reading)], channels, rate=6000, mains=60))
    assert quality == Quality({} if good else {"oil": "implausible"})


MAINS = np.sin(2 * np.pi * 60.015 * SECONDS) + NOISE[::-1]


@pytest.mark.parametrize(
    ("role", "samples", "reason"),
    [
        ("current", np.where(SECONDS == 0.5, 9.9e37, MAINS), "overload"),
        ("current", np.round(3000 * MAINS) % 2**16 - 2**15, "wrapped"),
        ("current", np.minimum(MAINS, 0.2), "clipped"),
        ("current", np.where(SECONDS > 0.8, 0, MAINS), "flat"),
        ("current", np.tile(MAINS[:600], 10), "repeated"),
        ("current", 0.9 * HUM + NOISE[::-1], "implausible"),
        ("current", NOISE[::-1], None),
        ("current", np.full(6000, 40), None),
        ("voltage", NOISE[::-1], "implausible"),
        ("voltage", np.zeros(6000), "implausible"),
        ("voltage", np.full(6000, 35e3), None),
    ],
)
def test_a_failed_supply_channel_is_named_alone(window_of, role, samples, reason):
    quality = inspect(window_of([HUM + NOISE, samples], ["x", Channel("supply", "", role)], rate=6000, mains=60))
    assert quality == Quality({"supply": reason} if reason else {})


@pytest.mark.parametrize("supply", [[np.full(6000, np.nan)], [np.full(6000, 40)], [NOISE[::-1], MAINS]])
def test_a_fallen_sensor_is_no_outage_unless_the_supply_says_so(window_of, supply):
    channels = ["x", *(Channel(f"i{number}", "A", "current") for number in range(len(supply)))]
    assert inspect(window_of([NOISE, *supply], channels, rate=6000, mains=60)).problems["x"] == "noise_only"


def test_a_recording_of_current_alone_passes(window_of):
    assert inspect(window_of(MAINS, rate=6000, mains=60, unit="A")) == Quality()
