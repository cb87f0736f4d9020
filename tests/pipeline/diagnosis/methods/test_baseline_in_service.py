"""A simulated unit that learned two warm weeks, and then meets a cold season."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.training import train

WEEKS, LATER = np.arange(0, 336, 1.7), np.arange(4000, 4100, 17)
WINTER = {"temperature": 15, "fans": False}
# Without phases the limits are far wider.
GROSS = {"core_loosening": 0.6}
SUPPLY = ("current", "voltage", "temperature")


def learned(windows):
    return train([Example(window, "healthy", "weeks") for window in windows], "baseline")


def with_row(window, row, value):
    data = window.data.copy()
    data[row] = value
    return replace(window, data=data)


@pytest.fixture(scope="module")
def weeks(in_service):
    return in_service(WEEKS)


@pytest.fixture(scope="module")
def model(weeks):
    return learned(weeks)


@pytest.fixture(scope="module")
def states(verdict_of):
    return lambda model, windows: {verdict_of(model, window).state for window in windows}


def test_a_season_never_seen_is_judged(model, in_service, states):
    assert states(model, in_service(LATER, **WINTER) + in_service(LATER, load=1.3)) == {"healthy"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"winding_loosening": 0.3}, "winding"),
        ({"core_loosening": 0.3}, "core"),
        ({"shorted_turns": 12}, "shorted_turns"),
        ({"dc_bias": 0.1}, "dc_bias"),
        ({"fans": True, "fan_wear": 0.6}, "cooling"),
        ({"ground_hum_mv": 5}, "sensor"),
        ({"mounting": 3, "remounted_channel": 2}, "sensor"),
    ],
    ids=str,
)
def test_a_fault_in_that_season_is_a_change_with_its_cause(model, in_service, verdict_of, changes, cause):
    verdicts = [verdict_of(model, window) for window in in_service(LATER, **WINTER | changes)]
    assert {verdict.state for verdict in verdicts} == {"changed"}
    named = [verdict.details["cause"]["name"] for verdict in verdicts]
    assert named.count(cause) > len(named) / 2


@pytest.mark.parametrize("disturbance", [{"dc_bias": 0.1}, {"ground_hum_mv": 5}, {"core_loosening": 0.3}], ids=str)
def test_a_disturbed_day_is_left_out_and_widens_no_limit(model, weeks, in_service, verdict_of, disturbance):
    disturbed = learned(weeks[:90] + in_service(WEEKS[90:100], **disturbance) + weeks[100:])
    assert "10 left out as disturbed" in disturbed.score_text
    for window in in_service(LATER[:2], winding_loosening=0.3):
        assert verdict_of(disturbed, window).details["score"] > 0.8 * verdict_of(model, window).details["score"]


@pytest.mark.parametrize("supply", [each for size in range(3) for each in combinations(SUPPLY, size)], ids=str)
def test_any_subset_of_the_supply_will_do(in_service, states, supply):
    model = learned(in_service(WEEKS[::2], supply))
    assert states(model, in_service(LATER, supply)) == {"healthy"}
    assert states(model, in_service(LATER, supply, **GROSS)) == {"changed"}


def test_with_no_supply_a_line_is_judged_by_the_others_and_not_by_its_own_range(window_of, states):
    random, seconds, orders = np.random.default_rng(0), np.arange(2000) / 2000, np.arange(1, 17)[:, None]
    follows = random.normal(0, 0.12, (16, 1))

    def hum(load, at_300_hz=1.0):
        sizes = np.where(orders % 2, 0.002, 0.02) * np.exp(follows * load + random.normal(0, 0.03, (16, 1)))
        sizes[5] *= at_300_hz
        tones = sizes * np.cos(2 * np.pi * 50 * orders * (seconds + random.random()))
        return window_of(tones.sum(axis=0) + random.normal(0, 1e-4, 2000), rate=2000, mains=50)

    follows[5] = 0.3
    model = learned(hum(load) for load in random.uniform(-1.5, 1.5, 200))
    assert states(model, [hum(load) for load in np.linspace(-1.8, 1.8, 30)]) == {"healthy"}
    # At this load 300 Hz is 1.35 times its median, and it has been as low as 0.64 times.
    assert states(model, [hum(1, at_300_hz=0.55) for _ in range(10)]) == {"changed"}


def test_a_worn_fan_is_named_by_one_sensor_alone(in_service, verdict_of):
    model, worn = learned(in_service(WEEKS[::2], (), axes=1)), in_service(LATER, (), axes=1, fans=True, fan_wear=0.5)
    assert {verdict_of(model, window).details["cause"]["name"] for window in worn} == {"cooling"}


def test_a_current_far_beyond_any_learned_hides_no_shorted_turns(in_service, states):
    light = [window for hour in WEEKS[::2] for window in in_service([hour], axes=1, load=0.15 + hour % 24 / 80)]
    model = learned(light)
    assert states(model, in_service(LATER, axes=1, load=0.4, shorted_turns=25)) == {"changed"}
    assert "changed" not in states(model, in_service(LATER, axes=1, load=1.2))


@pytest.mark.parametrize("mains_hz", [50, None])
def test_meter_readings_or_no_mains_frequency_will_do(weeks, in_service, states, mains_hz):
    def plain(windows):
        for window in windows:
            window = with_row(window, [3, 4], window.data[3:5].std(axis=1, keepdims=True))
            yield replace(window, stream=replace(window.stream, mains_hz=mains_hz))

    model = learned(plain(weeks))
    assert states(model, plain(in_service(LATER))) == {"healthy"}
    assert states(model, plain(in_service(LATER, winding_loosening=0.6))) == {"changed"}


def test_a_voltage_out_of_step_with_the_vibration_gives_no_phases_and_blinds_nothing(weeks, in_service, states):
    def unsynchronised(windows):
        return [with_row(each, 4, np.roll(each.data[4], 37 * place)) for place, each in enumerate(windows)]

    model = learned(unsynchronised(weeks))
    assert states(model, unsynchronised(in_service(LATER))) == {"healthy"}
    assert states(model, unsynchronised(in_service(LATER, **GROSS))) == {"changed"}


@pytest.mark.parametrize(("row", "value"), [(0, 0), (1, np.nan), (3, np.nan), (4, 0), (5, np.nan), (5, -275)])
def test_one_failed_channel_blinds_no_other(model, in_service, verdict_of, row, value):
    sound, loose = (with_row(in_service(LATER[:1], winding_loosening=size)[0], row, value) for size in (0, 0.6))
    name = sound.stream.channels[row].name
    sound, loose = verdict_of(model, sound), verdict_of(model, loose)
    assert (sound.state, loose.state) == ("cannot_assess" if row < 3 else "healthy", "changed")
    assert list(sound.details["channels"]) == list(loose.details["channels"]) == [name]
    assert name not in loose.details["scores"] and f"On {name}, " in loose.message


def test_a_thermometer_that_lies_hides_nothing(model, in_service, states):
    assert states(model, [with_row(each, 5, -25) for each in in_service(LATER, winding_loosening=0.3)]) == {"changed"}


def test_channels_are_bound_by_name(model, in_service, verdict_of):
    (window,) = in_service(LATER[:1])
    stream = replace(window.stream, channels=window.stream.channels[::-1])
    turned = replace(window, stream=stream, data=window.data[::-1], clipped=())
    assert verdict_of(model, turned) == verdict_of(model, window)


def test_a_large_rise_in_level_is_a_change_whatever_was_learned(window_of, verdict_of):
    random = np.random.default_rng(0)
    drifting = learned(window_of(random.normal(0, size, 1000)) for size in np.geomspace(0.1, 1, 40))
    assert verdict_of(drifting, window_of(random.normal(0, 2.5, 1000))).state == "changed"
