from itertools import count, islice, product

import pytest

from humwatch.daq.windowing import windows_of
from humwatch.pipeline.diagnosis.learning.examples import Example
from humwatch.pipeline.diagnosis.learning.reference import with_reference
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.pipeline.diagnosis.model import Model
from humwatch.settings import load_settings
from humwatch.sim.source import SimulatorSource

# 2.8% and 12% draw what 5 and 10 shorted turns do.
LOADS = (0.028, 0.05, 0.1, 0.12, 0.2, 0.5, 1)


@pytest.fixture(scope="module")
def remounted(sim_windows):
    return [
        Example(window, str(turns), str(mounting))
        for mounting, turns in product((1, 2, 3, 4), (0, 5, 10, 15))
        for window in sim_windows(4, seed=100 * mounting + turns, shorted_turns=turns, mounting=mounting)
    ]


@pytest.mark.parametrize("relative", [False, True])
def test_a_load_neither_passes_for_shorted_turns_nor_hides_them(remounted, sim_windows, verdict_of, relative):
    model = train(remounted, "spectral", settings=TrainingSettings(relative=relative))
    model = with_reference(model, sim_windows(5, seed=1, mounting=9))

    def said(**state):
        return verdict_of(model, sim_windows(mounting=9, **state)[0])

    assert [said(shorted_turns=turns).label for turns in (0, 5, 10, 15)] == ["0", "5", "10", "15"]
    assert {said(load=load).state for load in LOADS} == {"unknown"}
    assert {said(voltage=voltage).state for voltage in (0.95, 1.05)} == {"unknown"}
    # At 97% of the voltage, 5 turns leave the flux as it was.
    for (turns, voltage), load in product([(2, 1), (5, 1), (5, 0.97)], (0, 0.5)):
        assert said(shorted_turns=turns, load=load, voltage=voltage).state != "healthy"

    loaded = said(load=0.5)
    assert loaded.details["operating_point"] == {"current": pytest.approx(6.25, rel=0.1)}
    assert f"at a current of {loaded.details['operating_point']['current']:.3g} A" in loaded.message


def test_a_model_that_stored_no_operating_points_infers_them(remounted, sim_windows, verdict_of):
    model = train(remounted, "spectral")
    older = Model.of(model.info, {name: its for name, its in model.arrays.items() if "operating_point" not in name})
    assert {verdict_of(older, sim_windows(mounting=9, load=load)[0]).state for load in LOADS} == {"unknown"}
    assert [verdict_of(older, sim_windows(mounting=9, shorted_turns=n)[0]).label for n in (0, 15)] == ["0", "15"]


def test_a_fault_that_only_the_current_shows_is_unknown_and_leaves_the_model_armed(sim_windows):
    """The voltage varies unmeasured, and by more than 5 turns raise the flux."""
    examples = [
        Example(window, str(turns), str(run))
        for (run, voltage), turns in product(enumerate((0.96, 0.98, 1, 1.02, 1.04)), (0, 5))
        for window in sim_windows(3, seed=10 * run + turns, shorted_turns=turns, voltage=voltage)
    ]
    model = train(examples, "spectral")
    score = model.info.score
    assert score.may_be_load > score.windows / 3 and not score.faults_called_healthy.count
    assert f"{score.may_be_load} could be a load" in score.text
    assert "held-out windows unknown" not in (model.why_not_armed or "")


def test_a_measured_voltage_parts_a_mild_fault_from_a_load_at_overvoltage(verdict_of):
    settings = load_settings("bench")
    *axes, current = settings.acquisition.channels
    voltage = current.model_copy(update={"name": "u", "input": "ai4", "role": "voltage", "volts_per_unit": 0.02})
    acquisition = settings.acquisition.model_copy(update={"channels": (axes[0], current, voltage)})
    seeds = count()

    def windows(many=1, **changes):
        source = SimulatorSource(acquisition, settings.simulator, seed=next(seeds), changes=changes, scenario=False)
        source.open()
        return list(islice(windows_of(iter(source.read, None)), many))

    examples = [
        Example(window, str(turns), str(mounting))
        for mounting, volts, turns in product((1, 2, 3), (0.95, 1, 1.05), (0, 5))
        for window in windows(3, shorted_turns=turns, voltage=volts, mounting=mounting)
    ]
    model = train(examples, "spectral")
    # The two have the same flux, and nearly the same current.
    assert verdict_of(model, windows(shorted_turns=5, mounting=2)[0]).label == "5"
    assert verdict_of(model, windows(load=0.025, voltage=1.031, mounting=2)[0]).state == "unknown"
