import pytest
from hypothesis import given
from hypothesis import strategies as st

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.cause import CHECKS, LikelyCause
from humwatch.pipeline.diagnosis.verdict import Verdict
from humwatch.pipeline.monitor.alarms.finding import Evidence
from humwatch.pipeline.monitor.alarms.panel import AlarmPanel, PanelState
from humwatch.pipeline.monitor.alarms.settings import AlarmSettings
from humwatch.pipeline.monitor.commands import Acknowledge, InService, OutOfService, Shelve
from humwatch.pipeline.monitor.journal import Entry, Lapse, Tick

SETTINGS = AlarmSettings(
    on_delay_seconds=5, off_delay_seconds=3, gross_on_delay_seconds=3, not_assessed_hours=20 / 3600
)
KEY = "condition:m"
# One letter for each kind of window: its verdict, its level in g, and the gate's problems.
WINDOWS = {
    "h": (Verdict("healthy", "0"), 0.1, {}),
    "F": (Verdict("fault", "10", message="Like 10 turns."), 0.15, {}),
    "5": (Verdict("fault", "5", message="Like 5 turns."), 0.12, {}),
    "3": (Verdict("fault", "30", message="Like 30 turns."), 0.3, {}),
    "W": (Verdict("fault", "winding"), 0.1, {}),
    "C": (Verdict("fault", "core"), 0.1, {}),
    "c": (Verdict("changed", details={"score": 1.5}), 0.1, {}),
    "k": (Verdict("changed", details={"score": 2.9}), 0.1, {}),
    "K": (Verdict("changed", details={"score": 3.0}), 0.1, {}),
    "X": (Verdict("changed", details={"score": 99.0}), 0.1, {}),
    "e": (Verdict("cannot_assess", reason="model_mismatch", message="Another rate."), 0.1, {}),
    "l": (Verdict("cannot_assess", reason="learning"), 0.1, {}),
    "!": (Verdict("cannot_assess", reason="flat"), 0.0, {"x": "flat", "y": "flat"}),
    "t": (Verdict("healthy", details={"tags": {"load": "stale"}}), 0.1, {}),
    "U": (Verdict("unknown", message="Unlike any class."), 0.1, {}),
    "?": (Verdict("cannot_assess", reason="flat"), 0.0, {"x": "flat"}),
    "o": (Verdict("cannot_assess", reason="de_energised"), 0.001, {"x": "de_energised"}),
    "q": (Verdict("cannot_assess", reason="noise_only"), 0.001, {"x": "noise_only"}),
    "b": (Verdict("cannot_assess", reason="outside_baseline", message="Never seen."), 0.1, {}),
    "G": (Verdict("cannot_assess", reason="clipped"), 1.5, {"x": "clipped"}),
    "d": (Verdict("healthy", "0"), 0.9, {}),
}


class Operator:
    def __init__(self, settings=SETTINGS, sees_supply=True):
        self.sees_supply = sees_supply
        self.panel, self.time, self.events = AlarmPanel(settings), 0, []
        self.panel.armed = ["m"]

    def watch(self, letters):
        for letter in letters:
            verdict, level, problems = WINDOWS[letter]
            self.events += self.panel.observe(
                Evidence(self.time, 1, {"x": level}, problems, {"m": verdict}, self.sees_supply, frozenset("m"))
            )
            self.time += 1
        return self

    def do(self, action, **arguments):
        self.events += self.panel.apply(Entry(self.time, action(operator="op", **arguments)))
        return self

    @property
    def kinds(self):
        return [event.kind for event in self.events]

    @property
    def states(self):
        return {alarm.key: alarm.state for alarm in self.panel.standing()}


def test_an_alarm_says_what_where_how_much_since_when_and_what_to_check():
    (event,) = Operator().watch("hhhFFFFF").events
    assert (event.kind, event.time, event.since, event.priority) == ("raised", 8, 3, "high")
    assert event.message == "m: Like 10 turns. Axis x is at 0.15 g RMS, +50% on its last healthy level."
    assert "dissolved-gas" in event.advice


@pytest.mark.parametrize("letters", ["hFh", "FFFF" + "h" * 24 + "FFFF", "Fhhhhhhh" * 50, "o" * 100, "hGh"])
def test_odd_windows_and_normal_events_raise_nothing(letters):
    assert Operator().watch(letters).events == []


def test_one_window_raises_nothing_even_with_no_delay():
    assert Operator(AlarmSettings(on_delay_seconds=0)).watch("hF" + "h" * 6 + "Fh").events == []


def test_a_fault_that_reads_healthy_now_and_then_still_alarms():
    assert Operator().watch("FFFhFFFhF").states == {KEY: "unacknowledged"}


def test_the_states_of_an_alarm_that_is_acknowledged_before_or_after_it_clears():
    operator = Operator().watch("FFFFF").do(Acknowledge, alarm=KEY)
    assert operator.watch("FFhhFhh").states == {KEY: "acknowledged"}
    assert operator.watch("h").states == {}
    assert operator.watch("FFFFFhhh").states == {KEY: "returned"}
    assert operator.do(Acknowledge, alarm=None).states == {}
    kinds = [event.kind for event in operator.events]
    assert kinds == ["raised", "acknowledged", "cleared", "raised", "cleared", "acknowledged"]


def test_invalid_data_never_clears_and_raises_its_own_alarm():
    operator = Operator().watch("FFFFF" + "?" * 50 + "hh?hh")
    assert operator.states == {KEY: "unacknowledged", "bad_signal": "unacknowledged"}


def test_silence_is_a_bad_signal_only_where_a_supply_channel_rules_out_an_outage():
    assert Operator().watch("q" * 5).states == {"bad_signal": "unacknowledged"}
    assert Operator(sees_supply=False).watch("q" * 19 + "h?h").events == []
    assert Operator(sees_supply=False).watch("q" * 20).states == {"no_hum": "unacknowledged"}
    assert Operator(sees_supply=False).watch("?" * 5).states == {"bad_signal": "unacknowledged"}


def test_switching_off_does_not_clear_a_bad_signal():
    assert Operator().watch("q" * 5 + "o" * 50).states == {"bad_signal": "unacknowledged"}


@pytest.mark.parametrize(("reason", "stands"), [("model_damaged", True), (None, False)])
def test_an_alarm_goes_with_its_method_unless_the_model_is_only_damaged(reason, stands):
    panel = Operator().watch("FFFFF").do(Acknowledge, alarm=KEY).panel
    panel.observe(Evidence(5, 1, {"x": 0.1}, {}, {"other": Verdict("cannot_assess", reason=reason, message="")}))
    assert panel.alarm(KEY).active == stands


def test_missing_data_raises_its_own_alarm_once():
    operator = Operator().watch("FFFFF")
    tick = Entry(20, Tick(silent_since=5))
    assert [event.alarm for event in operator.panel.apply(tick) + operator.panel.apply(tick)] == ["no_data"]
    assert operator.watch("FFF").states == {KEY: "unacknowledged", "no_data": "returned"}


def test_the_gross_level_is_judged_on_a_clipped_signal_and_has_a_deadband():
    operator = Operator().watch("GGG")
    assert operator.events[0].message == "Axis x is at 1.5 g RMS, over the limit of 1 g."
    assert operator.watch("d" * 20 + "????").panel.alarm("gross_level").active
    assert not operator.watch("hhh").panel.alarm("gross_level").active


def test_a_named_fault_is_announced_after_an_acknowledged_unknown():
    operator = Operator().watch("UUUUU").do(Acknowledge, alarm=KEY).watch("FFFFF")
    assert (operator.states, operator.events[-1].kind) == ({KEY: "unacknowledged"}, "escalated")


def test_shelving_needs_a_reason_has_a_limit_and_runs_out():
    operator = Operator().watch("FFFFF")
    with pytest.raises(InputError, match="needs a reason"):
        operator.do(Shelve, alarm=KEY, hours=1, reason=" ")
    with pytest.raises(InputError, match="up to 8 h"):
        operator.do(Shelve, alarm=KEY, hours=9, reason="test")
    assert operator.do(Shelve, alarm=KEY, hours=1 / 360, reason="test").watch("F" * 9).states == {KEY: "shelved"}
    assert operator.watch("F").states == {KEY: "unacknowledged"}


def test_a_long_spell_without_a_judgement_raises_a_notice():
    assert Operator().watch("b" * 19).states == {}
    assert Operator().watch("b" * 20).states == {"not_assessed": "unacknowledged"}


@given(st.text(list(WINDOWS), max_size=60), st.integers(0, 60))
def test_a_restart_from_the_snapshot_changes_nothing(letters, cut):
    letters = "".join(letter * 3 for letter in letters)
    restarted = Operator().watch(letters[:cut])
    restarted.panel = AlarmPanel(SETTINGS, PanelState.model_validate_json(restarted.panel.state().as_json()))
    assert restarted.watch(letters[cut:]).events == Operator().watch(letters).events


@given(st.integers(2, 90), st.integers(1, 120), st.integers(0, 400))
def test_a_fault_that_is_there_a_quarter_of_the_time_alarms_within_ten_on_delays(on_delay, burst, healthy_before):
    operator, pattern = Operator(AlarmSettings(on_delay_seconds=on_delay)), "F" * burst + "h" * 3 * burst
    operator.watch("h" * healthy_before + (pattern * 10 * on_delay)[: 10 * on_delay])
    assert operator.kinds[0] == "raised"


@pytest.mark.parametrize(
    ("before", "after", "announced"),
    [
        ("5", "3", True),
        ("3", "5", False),
        ("c", "K", True),
        ("c", "k", False),
        ("W", "C", True),
        ("5", "U", True),
        ("?", "!", True),
    ],
)
def test_an_acknowledged_alarm_is_announced_again_once_worse_has_held(before, after, announced):
    operator = Operator().watch(before * 5).do(Acknowledge)
    assert operator.watch(after + before * 30 + after * 4).kinds == ["raised", "acknowledged"]
    assert operator.watch(after * 50).kinds == ["raised", "acknowledged"] + ["escalated"] * announced
    assert set(operator.states.values()) == {"unacknowledged" if announced else "acknowledged"}


def test_an_alarms_text_stays_current():
    operator = Operator().watch("33333").do(Acknowledge).watch("5")
    assert operator.panel.alarm(KEY).message.startswith("m: Like 5 turns.")


def test_worse_is_measured_from_what_was_acknowledged_and_not_from_one_odd_window():
    assert Operator().watch("ccccckk").do(Acknowledge).watch("K" * 50).kinds[-1] == "acknowledged"
    assert Operator().watch("cccccX").do(Acknowledge).watch("K" * 5).kinds[-1] == "escalated"
    assert Operator().watch("3333355").do(Acknowledge).watch("3" * 5).kinds[-1] == "escalated"


def test_a_worsening_that_comes_and_goes_is_announced_and_ends_a_shelving():
    operator = Operator().watch("55555").do(Shelve, alarm=KEY, hours=1, reason="Known").watch("3555" * 12)
    assert (operator.kinds[-1], operator.states) == ("escalated", {KEY: "unacknowledged"})


def test_an_alarm_can_be_shelved_in_advance():
    operator = Operator().do(Shelve, alarm=KEY, hours=20 / 3600, reason="Fan work").watch("F" * 19)
    assert (operator.kinds, operator.states) == (["shelved", "raised"], {KEY: "shelved"})
    assert operator.watch("F").states == {KEY: "unacknowledged"}
    assert Operator().do(Shelve, alarm="no_data", hours=1 / 3600, reason="Cable work").watch("hh").states == {}
    with pytest.raises(InputError, match="The alarms are: gross_level, condition:m"):
        operator.do(Shelve, alarm="condition:other", hours=1, reason="Typo")


def test_out_of_service_holds_back_all_but_the_gross_level_and_storage_until_it_runs_out():
    operator = Operator().do(OutOfService, hours=100 / 3600, reason="Oil change").watch("F" * 40 + "?" * 40)
    assert operator.panel.apply(Entry(80, Tick(silent_since=60))) == []
    assert operator.panel.apply(Entry(80, Lapse(key="recording", trouble="Full.")))
    assert list(operator.watch("GGG").states) == ["gross_level", "recording"]
    assert KEY not in operator.watch("F" * 16).states and KEY in operator.watch("F" * 5).states
    assert [(event.kind, event.operator) for event in operator.events if not event.alarm] == [
        ("out_of_service", "op"),
        ("in_service", None),
    ]


def test_out_of_service_needs_a_reason_has_a_limit_and_clears_no_alarm():
    operator = Operator().watch("FFFFF")
    for hours, reason, error in ((1, " ", "needs a reason"), (337, "Work", "up to 336 h"), (0, "Work", "up to")):
        with pytest.raises(InputError, match=error):
            operator.do(OutOfService, hours=hours, reason=reason)
    with pytest.raises(InputError, match="not out of service"):
        operator.do(InService)
    operator.do(OutOfService, hours=1, reason="Work").watch("h" * 50).do(InService)
    assert operator.states == {KEY: "unacknowledged"}


def test_new_trouble_with_storage_is_announced_although_the_old_was_acknowledged():
    operator = Operator()
    for trouble in ("Pins fill the budget.", "Pins fill the budget.", "The history was deleted."):
        operator.events += operator.panel.apply(Entry(0, Lapse(key="recording", trouble=trouble)))
        operator.do(Acknowledge)
    assert operator.kinds == ["raised", "acknowledged", "escalated", "acknowledged"]


def test_a_method_that_cannot_work_alarms_although_another_is_content():
    panel, verdicts = AlarmPanel(SETTINGS), {"good": WINDOWS["h"][0], "bad": WINDOWS["e"][0]}
    (event,) = [event for time in range(5) for event in panel.observe(Evidence(time, 1, {"x": 0.1}, {}, verdicts))]
    assert (event.alarm, event.message) == ("method_failed", "bad is not judging. Another rate.")


def test_a_monitor_with_no_armed_model_says_that_it_is_not_watching():
    panel = AlarmPanel(SETTINGS)
    (event,) = [event for time in range(20) for event in panel.observe(Evidence(time, 1, {"x": 0.1}, {}, {}))]
    assert event.alarm == "not_assessed" and "No model is armed" in event.message


def test_a_baseline_that_nobody_approves_raises_an_alarm():
    settings = SETTINGS.model_copy(update={"learning_days": 30 / 86_400})
    assert Operator(settings).watch("l" * 20 + "o" * 50 + "l" * 10).states == {"still_learning": "unacknowledged"}
    assert Operator(settings).watch("l" * 29 + "h" + "l" * 29).events == []


def test_a_method_that_judges_does_not_hide_one_that_never_does():
    panel, verdicts = AlarmPanel(SETTINGS), {"classifier": WINDOWS["h"][0], "baseline": WINDOWS["b"][0]}
    (event,) = [event for time in range(20) for event in panel.observe(Evidence(time, 1, {"x": 0.1}, {}, verdicts))]
    assert event.alarm == "not_assessed" and event.message.startswith("baseline has not judged")


@pytest.mark.parametrize(("lost", "alarms"), [([8] * 5, ["no_data"]), ([8, *[0] * 9] * 9, []), ([0.1] * 90, [])])
def test_a_signal_that_is_mostly_lost_alarms_though_no_silence_is_long(lost, alarms):
    panel, verdicts = AlarmPanel(SETTINGS), {"m": WINDOWS["h"][0]}
    windows = [Evidence(9 * n, 1, {"x": 0.1}, {}, verdicts, lost_seconds=seconds) for n, seconds in enumerate(lost)]
    assert [event.alarm for window in windows for event in panel.observe(window)] == alarms


def test_a_storage_trouble_that_comes_back_is_told_again_and_one_that_ends_is_not():
    panel, troubles = AlarmPanel(SETTINGS), ["Full.", "Full.", "Full. Deleted.", "Deleted.", "Full."]
    events = [event for trouble in troubles for event in panel.apply(Entry(0, Lapse(key="recording", trouble=trouble)))]
    assert [event.kind for event in events] == ["raised", "escalated", "note", "escalated"]
    assert panel.alarm("recording").message == "Full."


def test_a_tag_that_stays_bad_raises_an_alarm_and_a_short_outage_of_its_server_does_not():
    assert Operator().watch("t" * 899).events == []
    (event,) = Operator().watch("t" * 900).events
    assert event.alarm == "bad_tag" and "the tag load is stale" in event.message


def changed_by(panel, time, name, size=0.2):
    cause = LikelyCause(name=name, likelihood=0.9, evidence="So it seems.", size=size, check=CHECKS[name])
    verdict = Verdict("changed", message=f"Moved. {cause.sentence}", details={"score": 2, "cause": cause.model_dump()})
    return [event.kind for event in panel.observe(Evidence(time, 1, {}, {}, {"m": verdict}))]


def test_an_alarm_names_the_cause_of_most_windows_and_follows_its_growth_across_a_restart():
    panel = AlarmPanel(SETTINGS)
    for second in range(20):
        changed_by(panel, second, "core" if second % 5 == 4 else "winding")
    alarm = panel.alarm(KEY)
    assert (alarm.cause.name, alarm.cause.trend, alarm.advice) == ("winding", "too_early", CHECKS["winding"])
    assert "a loose or moved winding (likelihood 82%)" in alarm.message and "core" not in alarm.message
    for hour in range(1, 12):
        changed_by(panel, 3600 * hour, "winding")
    assert panel.alarm(KEY).cause.trend == "steady"
    panel = AlarmPanel(SETTINGS, PanelState.model_validate_json(panel.state().model_dump_json()))
    for hour in range(12, 40):
        changed_by(panel, 3600 * hour, "winding", size=0.2 * hour / 12)
    assert panel.alarm(KEY).message.endswith("It is growing.")


def test_no_cause_lowers_an_alarm_and_shorted_turns_are_news():
    operator = Operator()
    panel = operator.panel
    assert [kind for second in range(600) for kind in changed_by(panel, second, "sensor")] == ["raised"]
    assert panel.alarm(KEY).priority == Operator().watch("c" * 9).panel.alarm(KEY).priority
    operator.do(Acknowledge)
    assert [kind for second in range(600, 620) for kind in changed_by(panel, second, "shorted_turns")] == ["escalated"]
    assert panel.alarm(KEY).advice.startswith("Act now")
    assert operator.watch("h" * 5).panel.state().courses == {}


def test_a_recording_entry_of_version_1_is_still_read():
    stored = '{"trouble": "Full.", "action": "recording", "time": 5}'
    assert Entry.from_json(stored) == Entry(5, Lapse(key="recording", trouble="Full."))
